//! Asking for the source's texels before they are needed, since the CPU cannot foresee a walk that crosses rows.

use super::Image;
use crate::lanes::Lanes;
use crate::memory::MAX_LEVELS;
use crate::simd::prefetch_line;

/// It takes a later patch to have the taps of the present one, moved by a [drift](super::Places::drift).
pub struct Lookahead {
    /// For each level that has one, the place that its first texel is moved to.
    moved: [Option<*const u8>; MAX_LEVELS],
}

impl Lookahead {
    pub fn new(image: &Image<'_>, drift: Option<[f32; 3]>) -> Self {
        let moved = std::array::from_fn(|index| {
            let (drift, level) = (drift?, image.levels.get(index).filter(|level| level.is_small())?);
            let along = |axis: usize| {
                // Of a lane's taps, the one that leads the way is the first to meet new texels.
                let leading = if drift[axis] > 0.0 { image.sampler.min_filter.taps() - 1 } else { 0 };
                let texels = (drift[axis] * image.level_scale(index, axis) + leading as f32).round() as isize;
                texels.wrapping_mul(level.elements().strides()[axis])
            };
            Some(
                (0..level.axes().len())
                    .map(along)
                    .fold(level.elements().as_ptr(), <*const u8>::wrapping_offset),
            )
        });
        Self { moved }
    }

    /// `starts` are the offsets of the present patch's first taps in a level.
    #[inline(always)]
    pub fn prefetch(&self, level: usize, starts: &Lanes<i32>) {
        if let Some(moved) = self.moved[level] {
            // Lanes this close share their lines of the cache, with each other or with the next rows'.
            for [start, ..] in starts.as_chunks::<4>().0 {
                prefetch_line(moved.wrapping_offset(*start as isize));
            }
        }
    }
}
