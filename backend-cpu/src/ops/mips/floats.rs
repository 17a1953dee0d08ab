//! Mip filters on taps.

use std::ops::Range;

use texelle_core::backend::exact;
use texelle_core::{MipFilter, Result};

use super::Reduction;
use crate::grid::GridMut;
use crate::ops::separable::{self, Fold, Separable};
use crate::rows::Rows;

/// Floats in an alpha-weighted tap: the weighted colour, alpha, and the plain texel.
const WEIGHTED: usize = 8;

/// A weighted sum that stays finite if its taps are. Rounded weights can add up to a little over 1.
pub struct SaturatingSum;

impl Fold for SaturatingSum {
    const START: f32 = -0.0;

    #[inline(always)]
    fn fold(sum: f32, weight: f32, tap: f32) -> f32 {
        let next = weight.mul_add(tap, sum);
        if next.is_infinite() & tap.is_finite() & sum.is_finite() { f32::MAX.copysign(next) } else { next }
    }
}

impl Reduction<'_> {
    pub(super) fn filter_axes<F: Fold>(&self, origin: [usize; 3], tile: GridMut<'_>) -> Result<()> {
        separable::filter::<F>(self, origin, tile)
    }

    /// The sigma of the Gaussian along an axis, if there is one.
    fn sigma(&self, axis: usize) -> Option<f32> {
        match self.filter {
            MipFilter::Gaussian { sigma } if self.area(axis, 0).total > 1 => Some(sigma),
            _ => None,
        }
    }
}

impl Separable for Reduction<'_> {
    fn lanes(&self) -> usize {
        if self.alpha_weighted { WEIGHTED } else { self.codec.channels }
    }

    fn count(&self, axis: usize) -> usize {
        // The hundredth is for distances that are rounded into reach.
        self.sigma(axis).map_or(self.area(axis, 0).texels.len(), |sigma| (6.0 * sigma + 0.01) as usize + 1)
    }

    fn weigh(&self, axis: usize, i: usize, weights: &mut [f32]) -> i64 {
        let (area, n) = (self.area(axis, i), self.from.size()[axis]);
        let Some(sigma) = self.sigma(axis) else {
            let per_share = 1.0 / area.total as f32;
            weights
                .iter_mut()
                .zip(area.shares)
                .for_each(|(weight, share)| *weight = share as f32 * per_share);
            return area.texels.start as i64;
        };
        let phase = if n.is_multiple_of(2) { 0.0 } else { (2 * i + 1) as f32 / (n - 1) as f32 };
        let (reach, exponent) = (3.0 * sigma, exact::gaussian_exponent(sigma));
        let distance = |k: i64| (k as f32 - 0.5) - phase;
        let first = (-(reach as i64) - 1..).find(|&k| distance(k) >= -reach).unwrap_or(0);
        for (weight, d) in weights.iter_mut().zip((first..).map(distance)) {
            *weight = if d <= reach { exact::exp2(exponent * (d * d)) } else { 0.0 };
        }
        let per_total = 1.0 / weights.iter().sum::<f32>();
        weights.iter_mut().for_each(|weight| *weight *= per_total);
        area.texels.start as i64 + first
    }

    fn load(&self, x: Range<i64>, y: i64, z: i64, taps: &mut [f32]) {
        let count = taps.len() / self.lanes();
        Rows::clamped(self.from).load(
            &self.codec,
            [0.0; 4],
            x,
            [y, z],
            &mut taps[..count * self.codec.channels],
        );
        for i in (0..count).rev().take_while(|_| self.alpha_weighted) {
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
