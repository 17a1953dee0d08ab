//! The constants and small steps of exact arithmetic, which every backend takes from here so that their bits agree.
//!
//! `docs/exact-arithmetic.md` gives the order of every operation that uses them.

mod matrix;
mod polynomials;
mod position;
mod real;
mod sums;

use std::sync::LazyLock;

pub use matrix::{Affine, Matrix, Projective};
pub use polynomials::{MAX_TAPS, Polynomials, prefilter_taps, weights, weights_alone_in_border};
pub use position::{Fixed, HALF, Knots, Position, label_weights};
pub use real::{HEADROOM, Real, after_overflow};
pub use sums::{SUM_BITS, Scale, TREE_LEAVES, box_weights, marks, tree_blocks, tree_sum};

/// Positions are clamped to this many texels either way, so that every tap's index fits an `i32`.
pub const COORDINATE_LIMIT: f32 = 2.1e9;

/// `log2(1 + f) = f · P(f)` on [0, 1), within 3e-8. Highest power first.
#[expect(clippy::approx_constant, reason = "a fitted coefficient, which only comes close to log2(e)")]
pub const LOG2_POLYNOMIAL: [f32; 9] = [
    0.007395402,
    -0.04194501,
    0.111832075,
    -0.19623895,
    0.2752212,
    -0.35829908,
    0.4806789,
    -0.7213395,
    1.442695,
];

/// `2^f = 1 + f · Q(f)` on [0, 1), within 2e-8. Highest power first.
pub const EXP2_POLYNOMIAL: [f32; 6] =
    [0.00020817915, 0.0012692166, 0.0096521955, 0.055496022, 0.24022721, std::f32::consts::LN_2];

/// Texels of coefficients that the prefilter adds at each end of an edge or border axis.
pub const PREFILTER_PADDING: u32 = 12;

/// The factor `g` for which a Gaussian of width `sigma` weighs distance `d` by `exp2(g · d²)`.
pub fn gaussian_exponent(sigma: f32) -> f32 {
    (-0.5 * std::f64::consts::LOG2_E / f64::from(sigma).powi(2)) as f32
}

#[inline]
fn horner(polynomial: &[f32], x: f32) -> f32 {
    polynomial[1..].iter().fold(polynomial[0], |sum, &c| sum.mul_add(x, c))
}

/// The fixed base-2 logarithm. `x` is clamped to [2⁻¹⁰⁰, 2¹⁰⁰]; NaN counts as the low end.
#[inline]
pub fn log2(x: f32) -> f32 {
    let (low, high) = (f32::from_bits(27 << 23), f32::from_bits(227 << 23));
    let bits = if x >= low { x.min(high) } else { low }.to_bits();
    let fraction = f32::from_bits(bits & 0x7f_ffff | 0x3f80_0000) - 1.0;
    fraction.mul_add(horner(&LOG2_POLYNOMIAL, fraction), ((bits >> 23) as i32 - 127) as f32)
}

/// The fixed base-2 exponential, for `x` in [−100, 0].
#[inline]
pub fn exp2(x: f32) -> f32 {
    let whole = x.floor();
    let fraction = x - whole;
    fraction.mul_add(horner(&EXP2_POLYNOMIAL, fraction), 1.0)
        * f32::from_bits(((whole as i32 + 127) as u32) << 23)
}

/// The squared length of a vector's first `dimensions` components.
#[inline(always)]
pub fn length2([x, y, z]: [f32; 3], dimensions: usize) -> f32 {
    match dimensions {
        1 => x * x,
        2 => y.mul_add(y, x * x),
        _ => z.mul_add(z, y.mul_add(y, x * x)),
    }
}

/// The samples that some gradients call for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Probes {
    /// How many there are.
    pub count: u32,
    /// The longest gradient, which they lie along.
    pub along: [f32; 3],
    /// Their LOD, before the sampler's bias and range.
    pub lod: f32,
}

impl Probes {
    /// For one or more gradients, whose squared lengths in level-0 texels are given by `length2`.
    #[inline(always)]
    pub fn new(gradients: &[[f32; 3]], anisotropy: u32, length2: impl Fn([f32; 3]) -> f32) -> Self {
        let (mut along, mut long, mut short) = (gradients[0], length2(gradients[0]), 0f32);
        for &gradient in &gradients[1..] {
            let length = length2(gradient);
            if length > long {
                (along, long, short) = (gradient, length, long);
            } else {
                short = short.max(length);
            }
        }
        let limit = if gradients.len() == 1 { 1 } else { anisotropy };
        let count = (1..limit).find(|n| (n * n) as f32 * short >= long).unwrap_or(limit);
        let shared = if count == 1 { 0.0 } else { log2((count * count) as f32) };
        Self { count, along, lod: 0.5 * (log2(long) - shared) }
    }
}

/// The sRGB curve of IEC 61966-2-1, from a code between 0 and 1 to light.
#[inline]
pub fn srgb_to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

/// The linear value of each sRGB code.
#[inline]
pub fn srgb_values() -> &'static [f32; 256] {
    static VALUES: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|c| srgb_to_linear(c as f64 / 255.0) as f32));
    &VALUES
}

/// Entry `c` is the least value that encodes to an sRGB code above `c`.
#[inline]
pub fn srgb_thresholds() -> &'static [f32; 255] {
    static THRESHOLDS: LazyLock<[f32; 255]> = LazyLock::new(|| {
        std::array::from_fn(|c| {
            let halfway = srgb_to_linear((c as f64 + 0.5) / 255.0);
            if f64::from(halfway as f32) < halfway { (halfway as f32).next_up() } else { halfway as f32 }
        })
    });
    &THRESHOLDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polynomials_follow_the_real_functions() {
        for step in 0..10_000 {
            let x = 1.0 + step as f32 / 10_000.0;
            assert!((f64::from(log2(x)) - f64::from(x).log2()).abs() < 2e-7, "log2({x})");
            assert!((f64::from(exp2(x - 2.0)) - f64::from(x - 2.0).exp2()).abs() < 1e-7, "exp2({x} - 2)");
        }
        assert_eq!(
            [log2(0.25), log2(0.0), log2(f32::NAN), log2(f32::INFINITY)],
            [-2.0, -100.0, -100.0, 100.0]
        );
    }
}
