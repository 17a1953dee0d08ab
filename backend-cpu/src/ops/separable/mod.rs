//! Filters that work along x, then y, then z. That is the nested sum, with its inner sums shared.

#[cfg(target_arch = "x86_64")]
pub mod avx2;
mod fold;
mod table;

use std::array;
use std::ops::Range;

use texelle_core::Result;

pub use self::fold::{Fold, Greatest, Least, Sum, Terms};
use self::fold::{GROUP, fold_lines, fold_row};
use self::table::TapTable;
use crate::grid::GridMut;
use crate::simd::prefetch;
use crate::threads::with_scratch;

/// The most taps that an output may have along an axis: those of the widest Gaussian.
const MOST_TAPS: usize = 49;

/// The CPU prefetches a row of more bytes than this by itself.
const FORESEEN: usize = 4096;

/// A filter whose taps along an axis depend only on the output's index along that axis.
pub trait Separable {
    /// Floats in a tap: 1 to 4, or 8.
    fn lanes(&self) -> usize;

    /// Taps that each output has along an axis. They follow each other, and a weight of zero skips one.
    fn count(&self, axis: usize) -> usize;

    /// Gives the first tap of output `i`, and writes as many of its weights as there is room for. From one
    /// output to the next, first taps only rise or only fall.
    fn weigh(&self, axis: usize, i: usize, weights: &mut [f32]) -> i64;

    /// Reads some taps of a row, which may lie outside the source.
    fn load(&self, x: Range<i64>, y: i64, z: i64, taps: &mut [f32]);

    /// Writes a row of results, and may overwrite them.
    fn store(&self, results: &mut [f32], texels: &mut [u8]);

    /// Folds lines and writes the results in one pass, and says whether it could.
    fn fold_and_store(&self, _: Terms<'_>, _texels: &mut [u8]) -> bool {
        false
    }

    /// All the taps of some outputs along an axis.
    fn span(&self, axis: usize, outputs: Range<usize>) -> Range<i64> {
        let [a, b] = [outputs.start, outputs.end - 1].map(|i| self.weigh(axis, i, &mut []));
        a.min(b)..a.max(b) + self.count(axis) as i64
    }
}

/// Fills the tile at `corner` of the target.
pub fn filter<F: Fold>(work: &dyn Separable, corner: [usize; 3], mut tile: GridMut<'_>) -> Result<()> {
    let size @ [width, height, depth] = tile.size();
    let outputs = |axis: usize| corner[axis]..corner[axis] + size[axis];
    let (lanes, columns) = (work.lanes(), work.span(0, outputs(0)));
    let (loads, results) = ((columns.end - columns.start) as usize * lanes, width * lanes);
    let (line, flat) = (results.next_multiple_of(GROUP), work.count(2) == 1);

    let slices = if flat { 0 } else { work.count(2) * height * line };
    let parts = [loads + GROUP, line, work.count(1) * line, slices];
    let table_sizes: [_; 3] = array::from_fn(|axis| TapTable::size(work, axis, size[axis]));
    with_scratch(parts.iter().chain(&table_sizes).sum(), |mut scratch| {
        let mut take = |length| scratch.split_off_mut(..length).unwrap_or_default();
        let [loaded, result, rows, slices] = parts.map(&mut take);
        let [across, down, deep] =
            array::from_fn(|axis| TapTable::new(work, axis, outputs(axis), take(table_sizes[axis])));

        let mut rows = Ring::new(down, rows);
        let mut filter_row = |y: usize, z: i64, finish: &mut dyn FnMut(Terms<'_>)| {
            if y == 0 {
                rows.clear();
            }
            finish(rows.terms(y, |y, row| {
                work.load(columns.clone(), y, z, &mut loaded[..loads]);
                fold_row::<F>(&across, lanes, loaded, row);
            }));
        };
        let mut slices = Ring::new(deep, slices);
        for z in 0..depth {
            let only = slices.table.first(z);
            let terms = (!flat).then(|| {
                slices.terms(z, |z, slice| {
                    for (y, sums) in slice.chunks_mut(line).enumerate() {
                        filter_row(y, z, &mut |terms| fold_lines::<F>(terms, sums));
                    }
                })
            });
            for y in 0..height {
                let texels = tile.row(y, z);
                if texels.len() <= FORESEEN {
                    prefetch(texels);
                }
                let mut finish = |terms: Terms<'_>| {
                    if !work.fold_and_store(terms, texels) {
                        fold_lines::<F>(terms, result);
                        work.store(&mut result[..results], texels);
                    }
                };
                match terms {
                    Some(terms) => finish(terms.skip(y * line)),
                    None => filter_row(y, only, &mut finish),
                }
            }
        }
    })
}

/// The filtered rows or slices of an axis's latest taps, which its next output is likely to share.
struct Ring<'a> {
    table: TapTable<'a>,
    /// A line for each tap of an output.
    lines: &'a mut [f32],
    /// The tap that each line holds.
    held: [Option<i64>; MOST_TAPS],
}

impl<'a> Ring<'a> {
    fn new(table: TapTable<'a>, lines: &'a mut [f32]) -> Self {
        Self { table, lines, held: [None; _] }
    }

    fn clear(&mut self) {
        self.held[..self.table.count].fill(None);
    }

    /// The terms of output `i`. `compute` fills in the line of each tap that is needed, and not yet held.
    fn terms(&mut self, i: usize, mut compute: impl FnMut(i64, &mut [f32])) -> Terms<'_> {
        let (count, weights) = (self.table.count, self.table.of(i));
        let (stride, first) = (self.lines.len() / count, self.table.offsets[i] as usize % count);
        for ((line, tap), &weight) in (first..count).chain(0..first).zip(self.table.first(i)..).zip(weights) {
            if weight != 0.0 && self.held[line].replace(tap) != Some(tap) {
                compute(tap, &mut self.lines[line * stride..][..stride]);
            }
        }
        Terms { weights, lines: self.lines, stride, first }
    }
}
