//! Between texels whose channels lie together, and a row of lanes for each channel.

use crate::lanes::LANES;
use crate::simd::vectorized;

/// The lanes of one channel. Only its start is used, unless the channel has 8 bytes.
pub type Plane = [u8; 8 * LANES];

/// The texels of a patch, with up to four channels.
pub type Texels = [u8; 4 * 8 * LANES];

/// Calls a function with a type of a channel's size and the count of channels.
macro_rules! with_layout {
    ($bytes:expr, $channels:expr, $function:ident $arguments:tt) => {
        with_layout!(@ ($bytes, $channels), $function $arguments, u8 2, u8 3, u8 4, u16 2, u16 3, u16 4, u32 2, u32 3, u32 4, u64 2, u64 3, u64 4)
    };
    (@ $layout:expr, $function:ident ($from:expr, $to:expr), $($type:ident $count:literal),*) => {
        match $layout {
            $((bytes, $count) if bytes == size_of::<$type>() => vectorized!($function::<$type, $count>, $from, $to),)*
            layout => unreachable!("no texel has the layout {layout:?}"),
        }
    };
}

/// Deals out texels of two to four channels of so many `bytes`.
pub fn split(texels: &Texels, bytes: usize, planes: &mut [Plane]) {
    #[inline(always)]
    fn sized<T: Copy, const C: usize>(texels: &Texels, planes: &mut [Plane]) {
        let planes = &mut planes[..C];
        for lane in 0..LANES {
            for (channel, plane) in planes.iter_mut().enumerate() {
                let size = size_of::<T>();
                plane[lane * size..][..size].copy_from_slice(&texels[(lane * C + channel) * size..][..size]);
            }
        }
    }
    with_layout!(bytes, planes.len(), sized(texels, planes));
}

/// The reverse of [`split`].
pub fn join(planes: &[Plane], bytes: usize, texels: &mut Texels) {
    #[inline(always)]
    fn sized<T: Copy, const C: usize>(planes: &[Plane], texels: &mut Texels) {
        let planes = &planes[..C];
        for lane in 0..LANES {
            for (channel, plane) in planes.iter().enumerate() {
                let size = size_of::<T>();
                texels[(lane * C + channel) * size..][..size].copy_from_slice(&plane[lane * size..][..size]);
            }
        }
    }
    with_layout!(bytes, planes.len(), sized(planes, texels));
}
