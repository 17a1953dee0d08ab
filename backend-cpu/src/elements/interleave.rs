//! Between texels whose channels lie together, and *planes*: all lanes of one channel, and then of the next.

use crate::lanes::LANES;
use crate::simd::vectorized;

/// Calls a function with the size of a channel and the count of them as its constant parameters.
macro_rules! with_layout {
    ($layout:expr, $function:ident $arguments:tt) => {
        with_layout!(@ $layout, $function $arguments, 1 2, 1 3, 1 4, 2 2, 2 3, 2 4, 4 2, 4 3, 4 4, 8 2, 8 3, 8 4)
    };
    (@ $layout:expr, $function:ident ($from:expr, $to:expr), $($bytes:literal $count:literal),*) => {
        match $layout {
            $(($bytes, $count) => vectorized!($function::<$bytes, $count>, $from, $to),)*
            layout => unreachable!("no texel has the layout {layout:?}"),
        }
    };
}

/// Deals out texels of two to four `channels` of so many `bytes`.
pub fn split(texels: &[u8], (bytes, channels): (usize, usize), planes: &mut [u8]) {
    #[inline(always)]
    fn sized<const N: usize, const C: usize>(texels: &[u8], planes: &mut [u8]) {
        let (texels, planes) = (&texels[..N * C * LANES], &mut planes[..N * C * LANES]);
        for lane in 0..LANES {
            for channel in 0..C {
                planes[(channel * LANES + lane) * N..][..N]
                    .copy_from_slice(&texels[(lane * C + channel) * N..][..N]);
            }
        }
    }
    with_layout!((bytes, channels), sized(texels, planes));
}

/// The reverse of [`split`].
pub fn join(planes: &[u8], (bytes, channels): (usize, usize), texels: &mut [u8]) {
    #[inline(always)]
    fn sized<const N: usize, const C: usize>(planes: &[u8], texels: &mut [u8]) {
        let (planes, texels) = (&planes[..N * C * LANES], &mut texels[..N * C * LANES]);
        for lane in 0..LANES {
            for channel in 0..C {
                texels[(lane * C + channel) * N..][..N]
                    .copy_from_slice(&planes[(channel * LANES + lane) * N..][..N]);
            }
        }
    }
    with_layout!((bytes, channels), sized(planes, texels));
}
