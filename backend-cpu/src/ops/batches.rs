//! Dealing the texels of a tile out to the lanes of batches.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::grid::{Grid, GridMut};
use crate::sampling::{Batch, LANES};
use crate::simd::prefetch;

/// Texels that follow each other in a row of the target, and in a batch.
pub struct Run {
    /// The first texel's place in the target.
    pub start: [usize; 3],
    pub lanes: Range<usize>,
}

impl Run {
    /// The same elements of a grid that has the target's size.
    pub fn of<'a>(&self, grid: &Grid<'a>) -> &'a [u8] {
        let [x, y, z] = self.start;
        grid.run(x..x + self.lanes.len(), y, z)
    }
}

/// Fills the tile at `corner` of the target. `texels` computes the texels of some runs, lane by lane.
/// Short rows share a batch.
pub fn fill_in_batches(
    [left, top, front]: [usize; 3],
    mut tile: GridMut<'_>,
    texels: &dyn for<'b> Fn(&'b mut Batch, &[Run]) -> &'b [u8],
) {
    let (width, bytes, rows) = (tile.size()[0], tile.element_bytes(), tile.rows());
    let (mut batch, mut runs) = (Batch::new(), ArrayVec::<Run, LANES>::new());
    let mut flush = |runs: &mut ArrayVec<Run, LANES>| {
        // A tile's rows are too short for the CPU to foresee these writes.
        for Run { start: [x, y, z], lanes } in &*runs {
            prefetch(tile.run(x - left..x - left + lanes.len(), y - top, z - front));
        }
        let texels = texels(&mut batch, runs);
        for Run { start: [x, y, z], lanes } in runs.drain(..) {
            let to = tile.run(x - left..x - left + lanes.len(), y - top, z - front);
            to.copy_from_slice(&texels[lanes.start * bytes..lanes.end * bytes]);
        }
    };
    for (y, z) in rows {
        let mut x = 0;
        while x < width {
            let used = runs.last().map_or(0, |run| run.lanes.end);
            let count = (width - x).min(LANES - used);
            runs.push(Run { start: [left + x, top + y, front + z], lanes: used..used + count });
            x += count;
            if used + count == LANES {
                flush(&mut runs);
            }
        }
    }
    if !runs.is_empty() {
        flush(&mut runs);
    }
}
