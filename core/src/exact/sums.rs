//! Sums whose bits do not depend on the device: of integers in any order, and of floats in a fixed tree.

use super::Real;

/// The magnitudes of the terms of an integer sum add up to at most 2 to this power.
///
/// The sum is an `i64` that holds them times 4. Its two lowest bits are [`marks`], and its highest two are for the
/// sign and for the terms' rounding.
pub const SUM_BITS: i32 = 60;

/// The bits that a term sets in its sum if it is not finite: 1 for +∞, 2 for −∞, and both for NaN.
///
/// The other terms are multiples of 4, so they change neither bit.
#[inline(always)]
pub fn marks<R: Real>(term: R) -> i64 {
    let zero = R::of(0.0);
    if term > zero { 1 } else { 2 + i64::from(term.partial_cmp(&zero).is_none()) }
}

/// The power of two that takes floats to the terms of an integer sum.
///
/// It can be beyond the range of `R`, so it is applied as two factors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale<R> {
    /// What a float is multiplied by, one after the other.
    pub up: [R; 2],
    down: [R; 2],
}

impl<R: Real> Scale<R> {
    /// For finite values up to `largest`, whose weights add up to at most `2^weight_bits`.
    pub fn new(largest: R, weight_bits: u32) -> Self {
        // Denormals count as the least normal number's half.
        let least = if size_of::<R>() == 4 { -126 } else { -1022 };
        let value_bits = ((largest.to_f64().abs().to_bits() >> 52) as i32 - 1022).max(least);
        let exponent = SUM_BITS - weight_bits as i32 - value_bits;
        let halves = [exponent / 2, exponent - exponent / 2];
        let power = |exponent: i32| R::of(f64::from_bits(((exponent + 1023) as u64) << 52));
        Self { up: halves.map(power), down: halves.map(|half| power(-half)) }
    }

    /// The float that a sum stands for, given its bits above the marks as the nearest `R`.
    #[inline(always)]
    pub fn narrow(&self, sum: i64, nearest: R) -> R {
        match sum & 3 {
            0 => nearest * self.down[0] * self.down[1],
            1 => R::of(f64::INFINITY),
            2 => R::of(f64::NEG_INFINITY),
            _ => R::of(f64::NAN),
        }
    }
}

/// The weights that texel `index` of `length` has in the box means of the next level: in that at `index / 2 − 1`,
/// and in that at `index / 2`.
#[inline(always)]
pub fn box_weights<R: Real>(index: u32, length: u32) -> [R; 2] {
    let (half, means) = (index / 2, length / 2);
    let shares = match (length % 2, index % 2) {
        _ if length == 1 => [0, 1],
        (0, _) => return [R::of(0.0), R::of(0.5)],
        (_, 0) => [half, means - half],
        _ => [0, means],
    };
    shares.map(|share| R::of(share.into()) * (R::of(1.0) / R::of(length.into())))
}

/// The running sums that a matrix's gradient starts with, and which are then added by [`tree_sum`].
pub const TREE_LEAVES: usize = 64;

/// The width and height of the blocks that a target of this height is cut into for a matrix's gradient, and then of
/// the [`TREE_LEAVES`] texels that are taken from a block at a time.
pub const fn tree_blocks(height: u32) -> [[u32; 2]; 2] {
    if height == 1 { [[2048, 1], [64, 1]] } else { [[64, 32], [16, 4]] }
}

/// Adds the second half of the leaves to the first, until one is left.
#[inline]
pub fn tree_sum<R: Real>(mut leaves: [R; TREE_LEAVES]) -> R {
    for half in (0..TREE_LEAVES.ilog2()).rev().map(|bits| 1 << bits) {
        (0..half).for_each(|leaf| leaves[leaf] = leaves[leaf] + leaves[leaf + half]);
    }
    leaves[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_finite_value_fills_a_sum_and_comes_back() {
        for largest in [f32::MAX, 1.0, 0.999, f32::MIN_POSITIVE] {
            for weight_bits in [0, 20, 36] {
                let scale = Scale::new(largest, weight_bits);
                let term = (largest * scale.up[0] * scale.up[1]) as i64;
                assert_eq!((term << weight_bits).ilog2() as i32, SUM_BITS - 1, "{largest}");
                assert_eq!(scale.narrow(4 * term, term as f32), largest);
            }
        }
    }

    #[test]
    fn marks_combine_as_floats_add() {
        let narrow =
            |terms: &[f64]| Scale::new(1.0, 0).narrow(terms.iter().fold(-8, |sum, &t| sum | marks(t)), 0f64);
        let infinity = f64::INFINITY;
        assert_eq!([narrow(&[infinity; 2]), narrow(&[-infinity])], [infinity, -infinity]);
        assert!(narrow(&[infinity, -infinity]).is_nan() && narrow(&[f64::NAN]).is_nan());
    }
}
