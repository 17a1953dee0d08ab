//! Whole rows of taps, for filters that work one axis at a time.

use std::ops::Range;

use crate::addressing::Addressing;
use crate::codec::Codec;
use crate::grid::Grid;
use crate::simd::prefetch;

/// A grid, and how its axes are addressed.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub grid: Grid<'a>,
    pub axes: [Addressing; 3],
}

impl<'a> Rows<'a> {
    /// A whole grid, with edge clamping.
    #[inline]
    pub fn clamped(grid: Grid<'a>) -> Self {
        Self { grid, axes: grid.size().map(Addressing::clamped) }
    }

    /// Reads some taps of a row, wherever they lie.
    #[inline]
    pub fn load(&self, codec: &Codec, border: [f32; 4], x: Range<i64>, [y, z]: [i64; 2], taps: &mut [f32]) {
        let ([across, down, deep], channels) = (&self.axes, codec.channels);
        let (row, direct) = (down.find(y).zip(deep.find(z)), across.direct());
        let place = |tap: i64| (tap - x.start) as usize * channels;
        let mut inside = x.start.max(direct.start)..x.end.min(direct.end);
        match row {
            Some((y, z)) if !inside.is_empty() => {
                let stored = (inside.start - direct.start) as usize..(inside.end - direct.start) as usize;
                // A tile's rows are too short for the CPU to foresee the next ones.
                prefetch(self.grid.segment(stored.clone(), (y + 2).min(self.grid.size()[1] - 1), z));
                codec.load_taps(
                    self.grid.segment(stored, y, z),
                    &mut taps[place(inside.start)..place(inside.end)],
                );
            }
            _ => inside = x.end..x.end,
        }
        for tap in (x.start..inside.start).chain(inside.end..x.end) {
            let found = row.zip(across.find(tap)).map(|((y, z), x)| codec.tap(self.grid.element([x, y, z])));
            taps[place(tap)..][..channels].copy_from_slice(&found.unwrap_or(border)[..channels]);
        }
    }
}
