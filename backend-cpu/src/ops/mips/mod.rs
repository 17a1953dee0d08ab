//! One mip level from the level before it.

use std::array;
use std::ops::Range;

use arrayvec::ArrayVec;
use texelle_core::backend::exact;
use texelle_core::{MipFilter, Result};

use crate::codec::Codec;
use crate::grid::{Grid, GridMut};
use crate::simd::vectorized;
use crate::threads::with_scratch;

/// The shape of the output that one thread takes at a time.
const TILE: [usize; 3] = [128, 32, 8];

/// Floats in an alpha-weighted tap: the weighted colour, alpha, and the plain texel.
const WEIGHTED: usize = 8;

/// A level, and how to halve it.
pub struct Reduction<'a> {
    pub from: Grid<'a>,
    pub codec: Codec,
    /// Whether z counts layers and faces, which are not filtered.
    pub layered: bool,
    pub filter: MipFilter,
    pub alpha_weighted: bool,
}

/// The source texels under one output texel along an axis, and their shares of `total`.
struct Area {
    texels: Range<usize>,
    shares: [usize; 3],
    total: usize,
}

/// The taps of one output texel along an axis.
struct Weights {
    /// The first tap, before it is clamped to the edge.
    first: isize,
    /// Three sigma of 8 to each side.
    weights: ArrayVec<f32, 49>,
    last_texel: usize,
}

impl Weights {
    #[inline(always)]
    fn texel(&self, tap: usize) -> usize {
        ((self.first + tap as isize).max(0) as usize).min(self.last_texel)
    }
}

impl Reduction<'_> {
    pub fn run(&self, mut to: GridMut<'_>) -> Result<()> {
        let even = (0..3).all(|axis| self.area(axis, 0).total <= 2);
        // Eighths of 16-bit integers add up exactly in an `f32`.
        let floats_round = self.codec.format.is_integer() && (self.codec.is_wide_integer() || !even);
        let exact: Option<fn(&Self, &_) -> _> = match self.filter {
            MipFilter::Min => Some(|this, areas| this.extreme(areas, |tap, least| tap < least)),
            MipFilter::Max => Some(|this, areas| this.extreme(areas, |tap, most| tap > most)),
            MipFilter::Box if floats_round && !self.alpha_weighted => Some(Self::integer_mean),
            _ => None,
        };
        to.for_tiles(TILE, 64, &|origin, mut tile| {
            let Some(reduce) = exact else { return self.blend(origin, tile) };
            for (y, z) in tile.rows() {
                for (x, texel) in tile.row(y, z).chunks_mut(self.codec.bytes).enumerate() {
                    let areas = array::from_fn(|axis| self.area(axis, origin[axis] + [x, y, z][axis]));
                    self.codec.store_exact_tap(reduce(self, &areas), texel);
                }
            }
            Ok(())
        })
    }

    fn area(&self, axis: usize, i: usize) -> Area {
        let n = self.from.size()[axis];
        if n == 1 || (axis == 2 && self.layered) {
            Area { texels: i..i + 1, shares: [1; 3], total: 1 }
        } else if n.is_multiple_of(2) {
            Area { texels: 2 * i..2 * i + 2, shares: [1; 3], total: 2 }
        } else {
            Area { texels: 2 * i..2 * i + 3, shares: [n / 2 - i, n / 2, i + 1], total: n }
        }
    }

    /// Visits the box's taps with x fastest, each with its share.
    fn visit(&self, [across, down, deep]: &[Area; 3], mut visit: impl FnMut([f64; 4], u64)) {
        for (z, z_share) in deep.texels.clone().zip(deep.shares) {
            for (y, y_share) in down.texels.clone().zip(down.shares) {
                for (x, x_share) in across.texels.clone().zip(across.shares) {
                    let share = x_share as u64 * y_share as u64 * z_share as u64;
                    visit(self.codec.exact_tap(self.from.element([x, y, z])), share);
                }
            }
        }
    }

    fn extreme(&self, areas: &[Area; 3], beats: impl Fn(f64, f64) -> bool) -> [f64; 4] {
        let mut best = [f64::NAN; 4];
        self.visit(areas, |tap, _| {
            best =
                array::from_fn(|c| if beats(tap[c], best[c]) || best[c].is_nan() { tap[c] } else { best[c] });
        });
        best
    }

    fn integer_mean(&self, areas: &[Area; 3]) -> [f64; 4] {
        let mut sums = [0i128; 4];
        self.visit(areas, |tap, share| {
            sums = array::from_fn(|c| sums[c] + i128::from(tap[c] as i64) * i128::from(share));
        });
        let total: i128 = areas.iter().map(|area| area.total as i128).product();
        sums.map(|sum| {
            let floor = sum.div_euclid(total);
            let rounds_up = 2 * (sum - floor * total) + (floor & 1) > total;
            (floor as i64 + i64::from(rounds_up)) as f64
        })
    }

    fn weights(&self, axis: usize, i: usize) -> Weights {
        let (area, n) = (self.area(axis, i), self.from.size()[axis]);
        let mut taps =
            Weights { first: area.texels.start as isize, weights: ArrayVec::new(), last_texel: n - 1 };
        let total = match self.filter {
            MipFilter::Gaussian { sigma } if area.total > 1 => {
                let phase = if n.is_multiple_of(2) { 0.0 } else { (2 * i + 1) as f32 / (n - 1) as f32 };
                let (reach, exponent) = (3.0 * sigma, exact::gaussian_exponent(sigma));
                let distance = |k: isize| (k as f32 - 0.5) - phase;
                let near =
                    (-(reach as isize) - 1..reach as isize + 3).filter(|&k| distance(k).abs() <= reach);
                taps.first += near.clone().next().unwrap_or(0);
                taps.weights.extend(near.map(distance).map(|d| exact::exp2(exponent * (d * d))));
                taps.weights.iter().sum()
            }
            _ => {
                taps.weights.extend(area.shares[..area.texels.len()].iter().map(|&share| share as f32));
                area.total as f32
            }
        };
        taps.weights.iter_mut().for_each(|weight| *weight *= 1.0 / total);
        taps
    }

    /// Filters a tile along x, then y, then z, which is the nested sum with its inner sums shared.
    fn blend(&self, origin: [usize; 3], mut tile: GridMut<'_>) -> Result<()> {
        let [width, height, depth] = tile.size();
        let mut weights = [const { ArrayVec::<Weights, { TILE[0] }>::new_const() }; 3];
        for (axis, weights) in weights.iter_mut().enumerate() {
            weights.extend((0..tile.size()[axis]).map(|i| self.weights(axis, origin[axis] + i)));
        }
        let [xs, ys, zs] = weights.each_ref().map(|weights| {
            let last = &weights[weights.len() - 1];
            weights[0].texel(0)..last.texel(last.weights.len() - 1) + 1
        });
        let lanes = if self.alpha_weighted { WEIGHTED } else { self.codec.channels };
        let line = width * lanes;

        with_scratch(xs.len() * lanes + line * (1 + ys.len() + height * zs.len()), |scratch| {
            let (taps, scratch) = scratch.split_at_mut(xs.len() * lanes);
            let (result, scratch) = scratch.split_at_mut(line);
            let (rows, slices) = scratch.split_at_mut(line * ys.len());
            for (z, slice) in zs.clone().zip(slices.chunks_mut(line * height)) {
                for (y, row) in ys.clone().zip(rows.chunks_mut(line)) {
                    self.load(self.from.run(xs.clone(), y, z), taps);
                    self.sum_along_row(lanes, &weights[0], xs.start, taps, row);
                }
                for (weights, sum) in weights[1].iter().zip(slice.chunks_mut(line)) {
                    sum_lines(weights, |y| &rows[(y - ys.start) * line..], sum);
                }
            }
            for (z, weights) in weights[2].iter().enumerate().take(depth) {
                for y in 0..height {
                    sum_lines(weights, |z| &slices[((z - zs.start) * height + y) * line..], result);
                    self.store(result, tile.row(y, z));
                }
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

    /// `taps` starts at texel `start`.
    fn sum_along_row(&self, lanes: usize, weights: &[Weights], start: usize, taps: &[f32], sums: &mut [f32]) {
        let halves = self.filter == MipFilter::Box && self.area(0, 0).total == 2;
        let sum = match lanes {
            1 => sum_along_row::<1>,
            2 => sum_along_row::<2>,
            3 => sum_along_row::<3>,
            4 => sum_along_row::<4>,
            _ => sum_along_row::<WEIGHTED>,
        };
        sum((!halves).then_some(weights), start, taps, sums);
    }
}

/// With no `weights`, each sum is the mean of a pair. No weight of a mip filter is zero.
fn sum_along_row<const N: usize>(weights: Option<&[Weights]>, start: usize, taps: &[f32], sums: &mut [f32]) {
    let (taps, sums) = (taps.as_chunks::<N>().0, sums.as_chunks_mut::<N>().0);
    vectorized!(match weights {
        None => {
            for (sum, [left, right]) in sums.iter_mut().zip(taps.as_chunks().0) {
                for c in 0..N {
                    sum[c] = 0.5f32.mul_add(right[c], 0.5 * left[c]);
                }
            }
        }
        Some(weights) => {
            for (result, weights) in sums.iter_mut().zip(weights) {
                let mut sum = [-0.0; N];
                for (k, weight) in weights.weights.iter().enumerate() {
                    for (sum, &tap) in sum.iter_mut().zip(&taps[weights.texel(k) - start]) {
                        *sum = weight.mul_add(tap, *sum);
                    }
                }
                *result = sum;
            }
        }
    });
}

/// The ordered sum of whole lines, which `line` finds by their texel.
fn sum_lines<'a>(weights: &Weights, line: impl Fn(usize) -> &'a [f32], sums: &mut [f32]) {
    vectorized!({
        for (sum, tap) in sums.iter_mut().zip(line(weights.texel(0))) {
            *sum = weights.weights[0] * tap;
        }
        for (k, weight) in weights.weights.iter().enumerate().skip(1) {
            for (sum, &tap) in sums.iter_mut().zip(line(weights.texel(k))) {
                *sum = weight.mul_add(tap, *sum);
            }
        }
    });
}
