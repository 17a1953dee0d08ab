//! The gradient by the source: an integer sum for each of its elements, which all threads add to.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{Mutex, PoisonError};
use std::{array, slice};

use arrayvec::ArrayVec;
use texelle_core::Result;
use texelle_core::backend::Adjoint;
use texelle_core::backend::exact::{Scale, box_weights, marks};

use super::scatter::Scatter;
use super::{Job, put};
use crate::elements::ElementsMut;
use crate::lanes::{Float, LANES, Lanes, lanes_of, mask_where, paint};
use crate::memory::{MAX_LEVELS, zeroed_in_huge_pages};
use crate::patch::{Index, Patch, PatchShape};
use crate::sampling::Visit;
use crate::simd::vectorized;
use crate::threads;

/// The most channels of a texel that lie together. They fill a line of the cache, and are called a *block*.
const BLOCK: usize = 8;

/// The most locks of a block.
const MOST_SLABS: usize = 128;

/// Atomic additions would take longer than all else. So each block is cut into *slabs*, and a thread locks those that
/// its patch reaches. Those of a smooth map are one or two.
pub struct Sums<R> {
    /// Block by block, then level by level, with x fastest and each texel's channels together.
    cells: Vec<i64>,
    first: *const AtomicI64,
    /// The first cell of each level within a block, and its size.
    levels: ArrayVec<(usize, Index), MAX_LEVELS>,
    channels: usize,
    /// The channels in a block, and its cells.
    width: usize,
    block_cells: usize,
    /// One for all entries, or one for each.
    scales: Vec<Scale<R>>,
    locks: Vec<Mutex<()>>,
    slabs: usize,
}

// SAFETY: `first` stands for a `&[AtomicI64]`.
unsafe impl<R: Sync> Sync for Sums<R> {}

impl<R: Float> Sums<R> {
    pub fn new(job: &Job<'_, R>) -> Result<Self> {
        let channels = job.adjoint.channels as usize;
        let (width, mut block_cells) = (channels.min(BLOCK), 0usize);
        let levels = job.sampling.image.levels.iter().map(|level| {
            let (start, size) = (block_cells, level.elements().size());
            block_cells = size.into_iter().fold(width, usize::saturating_mul).saturating_add(start);
            (start, size)
        });
        let (levels, blocks) = (levels.collect(), channels.div_ceil(width));
        let mut cells = zeroed_in_huge_pages::<i64>(block_cells.saturating_mul(blocks) as u64)?;
        let slabs = (8 * (threads::thread_count() - 1)).clamp(1, MOST_SLABS);
        let (first, locks) =
            (cells.as_mut_ptr().cast(), (0..blocks * slabs).map(|_| Mutex::new(())).collect());
        Ok(Self { cells, first, levels, channels, width, block_cells, scales: scales(job)?, locks, slabs })
    }

    fn block(&self, index: usize) -> &[AtomicI64] {
        const { assert!(align_of::<AtomicI64>() == align_of::<i64>()) };
        // SAFETY: the two types have one layout, and the vector is reached only through here.
        let all = unsafe { slice::from_raw_parts(self.first, self.cells.len()) };
        &all[index * self.block_cells..][..self.block_cells]
    }

    /// Cells from one texel of a level to the next, along each axis.
    fn strides(&self, level: usize) -> Index {
        array::from_fn(|axis| self.levels[level].1[..axis].iter().product::<usize>() * self.width)
    }

    fn scale(&self, entry: usize) -> &Scale<R> {
        &self.scales[entry.min(self.scales.len() - 1)]
    }

    /// Adds a patch's upstream values to the taps of a visit.
    pub fn add(&self, job: &Job<'_, R>, patch: &Patch, visit: &mut Visit<'_, R>) {
        visit.taps.locate(visit.level, !(visit.taps.inside | visit.taps.border));
        let scatter =
            vectorized!(Scatter::new, &*visit, self.levels[visit.index].0, self.strides(visit.index));
        let reach = if self.slabs == 1 { [0; 2] } else { vectorized!(Scatter::reach, &scatter) };
        let mut values = [[R::ZERO; LANES]; BLOCK];
        // Threads start at different blocks, so that those with scattered points do not all wait for one.
        let (blocks, turn) = (self.channels.div_ceil(self.width), rayon::current_thread_index().unwrap_or(0));
        for block in (0..blocks).map(|block| (block + turn) % blocks) {
            let (first, mut marked) = (block * self.width, [[0; LANES]; BLOCK]);
            let (values, mut any_marked) = (&mut values[..(self.channels - first).min(self.width)], false);
            for (channel, values) in values.iter_mut().enumerate() {
                job.upstream.load(patch, first + channel, values);
                any_marked |= vectorized!(Self::prepare, self, &*visit, values, &mut marked[channel]);
            }
            let mut locked = ArrayVec::<_, MOST_SLABS>::new();
            for lock in self.locks(block, reach) {
                locked.push(lock.lock().unwrap_or_else(PoisonError::into_inner));
            }
            vectorized!(Scatter::add, &scatter, self.block(block), &*values);
            if any_marked {
                scatter.mark(self.block(block), &marked[..values.len()]);
            }
        }
    }

    /// The locks of a block's first and last cell and of all between, in the one order that they are taken in.
    fn locks(&self, block: usize, cells: [usize; 2]) -> &[Mutex<()>] {
        let [first, last] =
            cells.map(|cell| block * self.slabs + cell / self.block_cells.div_ceil(self.slabs));
        &self.locks[first..=last]
    }

    /// Scales values, and moves those that are not finite to `marked`, as their signs. It says whether there are any.
    #[inline(always)]
    fn prepare(&self, visit: &Visit<'_, R>, values: &mut Lanes<R>, marked: &mut Lanes<i8>) -> bool {
        let odd = !mask_where(
            #[inline(always)]
            |lane| values[lane].abs() <= R::MAX,
        );
        for lane in lanes_of(odd) {
            if visit.shares[lane] != R::ZERO {
                marked[lane] = marks(values[lane] * visit.shares[lane]) as i8;
            }
            values[lane] = R::ZERO;
        }
        let scaled = |lane: usize, value: R, [a, b]: [R; 2]| {
            if visit.shares[lane] == R::ZERO { R::ZERO } else { value * a * b * visit.shares[lane] }
        };
        let (layers, first) = (&visit.taps.layers, self.scale(visit.taps.layers[0] as usize).up);
        if self.scales.len() == 1 || layers.iter().fold(true, |same, &layer| same & (layer == layers[0])) {
            (0..LANES).for_each(|lane| values[lane] = scaled(lane, values[lane], first));
        } else {
            (0..LANES).for_each(|lane| {
                values[lane] = scaled(lane, values[lane], self.scale(layers[lane] as usize).up)
            });
        }
        odd != 0
    }

    /// Turns the sums into floats, and hands those of each further level down to the first.
    pub fn narrow(&self, adjoint: &Adjoint<'_>, mut to: ElementsMut<'_>) -> Result<()> {
        for (level, &(_, size)) in self.levels.iter().enumerate().skip(1).rev() {
            let gain = R::of(adjoint.gain(level as u32, None));
            threads::for_tiles(size, [LANES, 1, 1, 1], 256, &|at, [count, ..]| {
                for channel in 0..self.channels {
                    let values = &mut [R::ZERO; LANES][..count];
                    self.narrow_row((level, gain), at, channel, values);
                    // From here on, the level's cells hold floats.
                    let cell = self.row(level, at, channel);
                    for (x, value) in values.iter().enumerate() {
                        cell(x).store(value.to_f64().to_bits() as i64, Relaxed);
                    }
                }
                Ok(())
            })?;
        }
        let (tiles, gain) = (to.tile_shape([1; 4], 8192), R::of(adjoint.gain(0, None)));
        to.for_tiles(tiles, 16 * to.channels(), &|mut tile| {
            for patch in tile.patches(PatchShape::new(tiles)) {
                for channel in 0..tile.channels() {
                    let mut values = [R::ZERO; LANES];
                    if channel < self.channels {
                        patch.for_rows(|at, lane| {
                            self.narrow_row((0, gain), at, channel, &mut values[lane..][..patch.size[0]])
                        });
                    }
                    put(&mut tile, &patch, channel, &mut values, adjoint.accumulate);
                }
            }
            Ok(())
        })
    }

    /// The cell of a channel, for each count of texels on from one along x.
    fn row<'a>(&'a self, level: usize, at: Index, channel: usize) -> impl Fn(usize) -> &'a AtomicI64 {
        let (start, size) = self.levels[level];
        let texel = (0..4).rev().fold(0, |flat, axis| flat * size[axis] + at[axis]);
        let (cells, width) = (self.block(channel / self.width), self.width);
        let cells = &cells[start + texel * width + channel % width..];
        move |x| &cells[x * width]
    }

    /// The gradient by some texels of a row: their own sums, and their share of the next level's gradient.
    fn narrow_row(&self, (level, gain): (usize, R), at: Index, channel: usize, values: &mut [R]) {
        let (scale, cell) = (*self.scale(at[3]), self.row(level, at, channel));
        for (x, value) in values.iter_mut().enumerate() {
            let sum = cell(x).load(Relaxed);
            *value = scale.narrow(sum, R::of_i64(sum >> 2)) * gain;
        }
        if level + 1 == self.levels.len() {
            return;
        }
        for (x, value) in (at[0]..).zip(values) {
            let at = [x, at[1], at[2], at[3]];
            let [wx, wy, wz] =
                array::from_fn(|axis| box_weights::<R>(at[axis] as u32, self.levels[level].1[axis] as u32));
            for [i, j, k] in (0..8).map(|corner| [corner & 1, corner >> 1 & 1, corner >> 2]) {
                let weight = wz[k] * wy[j] * wx[i];
                if weight != R::ZERO {
                    let mean = [at[0] / 2 + i - 1, at[1] / 2 + j - 1, at[2] / 2 + k - 1, at[3]];
                    let bits = self.row(level + 1, mean, channel)(0).load(Relaxed);
                    *value = weight.mul_add(R::of(f64::from_bits(bits as u64)), *value);
                }
            }
        }
    }
}

/// The scale for each entry of the source, or for all of it, from the largest finite upstream value.
fn scales<R: Float>(job: &Job<'_, R>) -> Result<Vec<Scale<R>>> {
    #[inline(always)]
    fn raise<R: Float>(values: &Lanes<R>, largest: &mut Lanes<R>) {
        for (largest, value) in largest.iter_mut().zip(values) {
            *largest = if value.abs() <= R::MAX { value.abs().at_least(*largest) } else { *largest };
        }
    }

    let (adjoint, size) = (job.adjoint, job.upstream.size());
    let largest: Vec<_> = (0..adjoint.from.batch()).map(|_| AtomicU64::new(0)).collect();
    let mut tiles = job.tile_shape(size);
    if adjoint.scales_each_entry() {
        tiles[job.entry_axis] = 1;
    }
    threads::for_tiles(size, tiles, 8 * adjoint.channels as usize, &|start, size| {
        let (mut values, mut most) = ([R::ZERO; LANES], [R::ZERO; LANES]);
        for channel in 0..adjoint.channels as usize {
            for patch in PatchShape::new(size).cover(start, size) {
                job.upstream.load(&patch, channel, &mut values);
                paint(patch.idle(), R::ZERO, &mut values);
                vectorized!(raise::<R>, &values, &mut most);
            }
        }
        let entry = start[job.entry_axis] + adjoint.first_layer.unwrap_or(0) as usize;
        // Floats without a sign are ordered as their bits are.
        largest[entry.min(largest.len() - 1)]
            .fetch_max(most.into_iter().fold(R::ZERO, R::max).to_f64().to_bits(), Relaxed);
        Ok(())
    })?;
    let weight_bits = adjoint.weight_bits();
    Ok(largest
        .into_iter()
        .map(|bits| Scale::new(R::of(f64::from_bits(bits.into_inner())), weight_bits))
        .collect())
}
