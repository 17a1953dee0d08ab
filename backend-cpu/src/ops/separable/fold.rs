//! The inner loops: folding the taps within a row, and whole lines into one.

use super::table::TapTable;
use crate::simd::vectorized;

/// Floats that are folded together. Lines are padded to a multiple of it.
pub const GROUP: usize = 32;

/// A line for each weight.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub weights: &'a [f32],
    /// The lines start `stride` apart. The first weight has line `first`, and the rest follow in a circle.
    pub lines: &'a [f32],
    pub stride: usize,
    pub first: usize,
}

impl<'a> Terms<'a> {
    /// Each weight that is not zero, in order, and the floats from the start of its line on.
    #[cfg(target_arch = "x86_64")]
    pub fn weighted(self) -> impl Iterator<Item = (f32, &'a [f32])> {
        let lines = (self.first..self.weights.len()).chain(0..self.first);
        let terms = self.weights.iter().zip(lines).filter(|&(&weight, _)| weight != 0.0);
        terms.map(move |(&weight, line)| (weight, &self.lines[line * self.stride..]))
    }

    /// The same lines, without their first `floats`.
    pub fn skip(self, floats: usize) -> Self {
        Self { lines: &self.lines[floats..], ..self }
    }
}

/// How a filter takes in one tap after another.
pub trait Fold {
    /// What any tap replaces.
    const START: f32;
    /// Whether it is the weighted sum, which has kernels of its own.
    #[cfg(target_arch = "x86_64")]
    const SUMS: bool = false;

    fn fold(so_far: f32, weight: f32, tap: f32) -> f32;
}

pub struct Sum;
pub struct Least;
pub struct Greatest;

impl Fold for Sum {
    const START: f32 = -0.0;
    #[cfg(target_arch = "x86_64")]
    const SUMS: bool = true;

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

/// Folds whole lines into one.
pub fn fold_lines<F: Fold>(terms: Terms<'_>, results: &mut [f32]) {
    #[inline(always)]
    fn fold<F: Fold>(Terms { weights, lines, stride, first }: Terms<'_>, results: &mut [[f32; GROUP]]) {
        for (group, results) in results.iter_mut().enumerate() {
            let (mut so_far, mut line) = ([F::START; GROUP], first);
            for &weight in weights {
                if weight != 0.0 {
                    for (so_far, &tap) in
                        so_far.iter_mut().zip(&lines[line * stride + group * GROUP..][..GROUP])
                    {
                        *so_far = F::fold(*so_far, weight, tap);
                    }
                }
                line = if line + 1 == weights.len() { 0 } else { line + 1 };
            }
            *results = so_far;
        }
    }
    vectorized!(fold::<F>, terms, results.as_chunks_mut().0);
}

/// Filters a row of taps of `lanes` floats, which has a [`GROUP`] to spare at its end.
pub fn fold_row<F: Fold>(table: &TapTable<'_>, lanes: usize, taps: &[f32], results: &mut [f32]) {
    if table.step == Some(1) {
        return fold_lines::<F>(
            Terms { weights: table.of(0), lines: taps, stride: lanes, first: 0 },
            results,
        );
    }
    #[cfg(target_arch = "x86_64")]
    if F::SUMS && super::avx2::sum_doubled(table, lanes, taps, results) {
        return;
    }
    match lanes {
        1 => vectorized!(fold_texels::<F, 1>, table, taps, results),
        2 => vectorized!(fold_texels::<F, 2>, table, taps, results),
        3 => vectorized!(fold_texels::<F, 3>, table, taps, results),
        4 => vectorized!(fold_texels::<F, 4>, table, taps, results),
        _ => vectorized!(fold_texels::<F, 8>, table, taps, results),
    }
}

#[inline(always)]
fn fold_texels<F: Fold, const N: usize>(table: &TapTable<'_>, taps: &[f32], results: &mut [f32]) {
    let (taps, results) = (taps.as_chunks::<N>().0, results.as_chunks_mut::<N>().0);
    match (table.count, table.step, table.skips) {
        (2, Some(2), false) => {
            let weights = [table.weights[0], table.weights[1]];
            for (result, pair) in results.iter_mut().zip(taps.as_chunks::<2>().0) {
                *result = fold_texel::<F, N>(&weights, false, pair);
            }
        }
        (_, Some(2), _) => {
            results.fill([F::START; N]);
            for (k, &weight) in table.of(0).iter().enumerate().filter(|&(_, &weight)| weight != 0.0) {
                for (result, [tap, _]) in results.iter_mut().zip(taps[k..].as_chunks().0) {
                    result
                        .iter_mut()
                        .zip(tap)
                        .for_each(|(so_far, &tap)| *so_far = F::fold(*so_far, weight, tap));
                }
            }
        }
        // Each of these unrolls for its count.
        (2, _, false) => fold_each::<F, N>(table, 2, false, taps, results),
        (3, _, false) => fold_each::<F, N>(table, 3, false, taps, results),
        (4, _, false) => fold_each::<F, N>(table, 4, false, taps, results),
        (2, _, true) => fold_each::<F, N>(table, 2, true, taps, results),
        (4, _, true) => fold_each::<F, N>(table, 4, true, taps, results),
        (count, ..) => fold_each::<F, N>(table, count, true, taps, results),
    }
}

#[inline(always)]
fn fold_each<F: Fold, const N: usize>(
    table: &TapTable<'_>,
    count: usize,
    skips: bool,
    taps: &[[f32; N]],
    results: &mut [[f32; N]],
) {
    let outputs = table.offsets.iter().map(|&offset| offset as usize).zip(table.weights.chunks_exact(count));
    for (result, (first, weights)) in results.iter_mut().zip(outputs) {
        *result = fold_texel::<F, N>(weights, skips, &taps[first..first + count]);
    }
}

#[inline(always)]
pub fn fold_texel<F: Fold, const N: usize>(weights: &[f32], skips: bool, taps: &[[f32; N]]) -> [f32; N] {
    let mut so_far = [F::START; N];
    for (&weight, tap) in weights.iter().zip(taps) {
        if !skips || weight != 0.0 {
            for (so_far, &tap) in so_far.iter_mut().zip(tap) {
                *so_far = F::fold(*so_far, weight, tap);
            }
        }
    }
    so_far
}
