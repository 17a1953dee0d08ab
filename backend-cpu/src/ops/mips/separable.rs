//! Mip filters on taps, along x, then y, then z. That is the nested sum, with its inner sums shared.

use std::array;
use std::ops::Range;

use texelle_core::backend::exact;
use texelle_core::{MipFilter, Result};

use super::Reduction;
use crate::grid::GridMut;
use crate::simd::vectorized;
use crate::threads::with_scratch;

/// Floats in an alpha-weighted tap: the weighted colour, alpha, and the plain texel.
const WEIGHTED: usize = 8;

/// How a filter takes in one tap after another.
pub trait Fold {
    /// What any tap replaces.
    const START: f32;

    fn fold(so_far: f32, weight: f32, tap: f32) -> f32;
}

pub struct Sum;
pub struct Least;
pub struct Greatest;

impl Fold for Sum {
    const START: f32 = -0.0;

    /// No weight of a mip filter is zero.
    #[inline(always)]
    fn fold(sum: f32, weight: f32, tap: f32) -> f32 {
        weight.mul_add(tap, sum)
    }
}

impl Fold for Least {
    const START: f32 = f32::NAN;

    #[inline(always)]
    fn fold(least: f32, _: f32, tap: f32) -> f32 {
        if (tap < least) | least.is_nan() { tap } else { least }
    }
}

impl Fold for Greatest {
    const START: f32 = f32::NAN;

    #[inline(always)]
    fn fold(greatest: f32, _: f32, tap: f32) -> f32 {
        if (tap > greatest) | greatest.is_nan() { tap } else { greatest }
    }
}

/// The taps of a tile's outputs along one axis. Output `i` has a record of floats: its first tap counted
/// from `texels.start` before any clamping, how many it has, and their weights.
struct Taps<'a> {
    /// All the source texels that they read.
    texels: Range<usize>,
    records: &'a [f32],
    record: usize,
}

impl Taps<'_> {
    /// Each tap of output `i`: its texel, counted from `texels.start`, and its weight.
    #[inline(always)]
    fn of(&self, i: usize) -> impl Iterator<Item = (usize, f32)> {
        let record = &self.records[i * self.record..][..self.record];
        let (first, last) = (record[0] as i32, self.texels.len() as i32 - 1);
        (first..)
            .zip(&record[2..][..record[1] as u32 as usize])
            .map(move |(tap, &w)| (tap.max(0).min(last) as usize, w))
    }
}

impl Reduction<'_> {
    /// How far before and after an output's area its taps may lie.
    fn spread(&self, axis: usize) -> usize {
        match self.filter {
            MipFilter::Gaussian { sigma } if self.area(axis, 0).total > 1 => (3.0 * sigma) as usize + 1,
            _ => 0,
        }
    }

    /// Writes the weights of output `i`, and gives its first tap and how many there are.
    #[inline(always)]
    fn weigh(&self, axis: usize, i: usize, weights: &mut [f32]) -> (isize, usize) {
        let (area, n) = (self.area(axis, i), self.from.size()[axis]);
        let (mut first, mut count) = (area.texels.start as isize, area.texels.len());
        let total = match self.filter {
            MipFilter::Gaussian { sigma } if area.total > 1 => {
                let phase = if n.is_multiple_of(2) { 0.0 } else { (2 * i + 1) as f32 / (n - 1) as f32 };
                let (spread, exponent) = (self.spread(axis) as isize, exact::gaussian_exponent(sigma));
                let distance = |k: isize| (k as f32 - 0.5) - phase;
                let near = (-spread..count as isize + spread).filter(|&k| distance(k).abs() <= 3.0 * sigma);
                (first, count) = (first + near.clone().next().unwrap_or(0), near.clone().count());
                for (weight, d) in weights.iter_mut().zip(near.map(distance)) {
                    *weight = exact::exp2(exponent * (d * d));
                }
                weights[..count].iter().sum()
            }
            _ => {
                weights.iter_mut().zip(area.shares).for_each(|(weight, share)| *weight = share as f32);
                area.total as f32
            }
        };
        weights[..count].iter_mut().for_each(|weight| *weight *= 1.0 / total);
        (first, count)
    }

    pub(super) fn filter_axes<F: Fold>(&self, origin: [usize; 3], mut tile: GridMut<'_>) -> Result<()> {
        let size @ [width, height, depth] = tile.size();
        let texels: [_; 3] = array::from_fn(|axis| {
            let (first, last) =
                (self.area(axis, origin[axis]), self.area(axis, origin[axis] + size[axis] - 1));
            let end = self.from.size()[axis].min(last.texels.end + self.spread(axis));
            first.texels.start.saturating_sub(self.spread(axis))..end
        });
        let in_pairs = self.spread(0) == 0 && self.area(0, 0).total == 2;
        let (outputs, record) =
            ([if in_pairs { 0 } else { width }, height, depth], |axis| 5 + 2 * self.spread(axis));
        let lanes = if self.alpha_weighted { WEIGHTED } else { self.codec.channels };
        let (line, [columns, rows, slices]) = (width * lanes, texels.each_ref().map(Range::len));
        let parts = [columns * lanes, line, line * rows, line * height * slices];
        let tables: [_; 3] = array::from_fn(|axis| outputs[axis] * record(axis));

        with_scratch(parts.iter().chain(&tables).sum(), |mut scratch| {
            let mut take = |length| scratch.split_off_mut(..length).unwrap_or_default();
            let [loaded, result, rows, slices] = parts.map(&mut take);
            let [across, down, deep] = array::from_fn(|axis| {
                let records = take(tables[axis]);
                for (i, record) in (origin[axis]..).zip(records.chunks_mut(record(axis))) {
                    let (first, count) = vectorized!(Self::weigh, self, axis, i, &mut record[2..]);
                    record[..2]
                        .copy_from_slice(&[(first - texels[axis].start as isize) as f32, count as f32]);
                }
                Taps { texels: texels[axis].clone(), records, record: record(axis) }
            });
            let fold_row = match lanes {
                1 => fold_row::<F, 1>,
                2 => fold_row::<F, 2>,
                3 => fold_row::<F, 3>,
                4 => fold_row::<F, 4>,
                _ => fold_row::<F, WEIGHTED>,
            };

            let flat = self.area(2, 0).total == 1;
            for (k, slice) in slices.chunks_mut(line * height).enumerate() {
                for (y, row) in down.texels.clone().zip(rows.chunks_mut(line)) {
                    self.load(self.from.run(across.texels.clone(), y, deep.texels.start + k), loaded);
                    fold_row((!in_pairs).then_some(&across), loaded, row);
                }
                for (y, sums) in slice.chunks_mut(line).enumerate() {
                    let sums = if flat { &mut *result } else { sums };
                    vectorized!(fold_lines::<F>, &down, y, &*rows, line, &mut *sums);
                    if flat {
                        self.store(sums, tile.row(y, k));
                    }
                }
            }
            for (y, z) in tile.rows().filter(|_| !flat) {
                vectorized!(fold_lines::<F>, &deep, z, &slices[y * line..], line * height, &mut *result);
                self.store(result, tile.row(y, z));
            }
        })
    }

    fn load(&self, texels: &[u8], taps: &mut [f32]) {
        if !self.alpha_weighted {
            return self.codec.load_taps(texels, taps);
        }
        let count = taps.len() / WEIGHTED;
        self.codec.load_taps(texels, &mut taps[..4 * count]);
        for i in (0..count).rev() {
            let [r, g, b, a] = taps.as_chunks().0[i];
            taps.as_chunks_mut::<WEIGHTED>().0[i] = [r * a, g * a, b * a, a, r, g, b, a];
        }
    }

    fn store(&self, sums: &mut [f32], texels: &mut [u8]) {
        if !self.alpha_weighted {
            return self.codec.store_taps(sums, texels);
        }
        let count = sums.len() / WEIGHTED;
        for i in 0..count {
            let [r, g, b, a, plain @ ..] = sums.as_chunks::<WEIGHTED>().0[i];
            sums.as_chunks_mut().0[i] = if a == 0.0 { plain } else { [r / a, g / a, b / a, a] };
        }
        self.codec.store_taps(&sums[..4 * count], texels);
    }
}

/// Filters a row of texels of `N` floats. With no `taps`, each output has a pair of equal weight.
fn fold_row<F: Fold, const N: usize>(taps: Option<&Taps<'_>>, texels: &[f32], results: &mut [f32]) {
    let (texels, results) = (texels.as_chunks::<N>().0, results.as_chunks_mut::<N>().0);
    match taps {
        None => vectorized!(fold_pairs::<F, N>, texels, results),
        Some(taps) => vectorized!(fold_texels::<F, N>, taps, texels, results),
    }
}

#[inline(always)]
fn fold_pairs<F: Fold, const N: usize>(texels: &[[f32; N]], results: &mut [[f32; N]]) {
    for (result, [left, right]) in results.iter_mut().zip(texels.as_chunks().0) {
        for c in 0..N {
            result[c] = F::fold(F::fold(F::START, 0.5, left[c]), 0.5, right[c]);
        }
    }
}

#[inline(always)]
fn fold_texels<F: Fold, const N: usize>(taps: &Taps<'_>, texels: &[[f32; N]], results: &mut [[f32; N]]) {
    for (i, result) in results.iter_mut().enumerate() {
        let mut so_far = [F::START; N];
        for (texel, weight) in taps.of(i) {
            for (so_far, &tap) in so_far.iter_mut().zip(&texels[texel]) {
                *so_far = F::fold(*so_far, weight, tap);
            }
        }
        *result = so_far;
    }
}

/// Filters whole lines, which lie `stride` apart, into output `i`.
#[inline(always)]
fn fold_lines<F: Fold>(taps: &Taps<'_>, i: usize, lines: &[f32], stride: usize, results: &mut [f32]) {
    results.fill(F::START);
    for (line, weight) in taps.of(i) {
        let line = &lines[line * stride..][..results.len()];
        for (so_far, &tap) in results.iter_mut().zip(line) {
            *so_far = F::fold(*so_far, weight, tap);
        }
    }
}
