//! The positions of an affine map, which are sums of integers.

use std::array;

use texelle_core::backend::exact::{Affine, COORDINATE_LIMIT, Fixed, HALF, Knots, Position};

use super::AxisPositions;
use crate::lanes::{Float, LANES, Lanes};
use crate::patch::PatchShape;
use crate::simd::vectorized;

/// An affine map, with the step from a patch's first texel to each of its others.
pub struct Stepper {
    pub affine: Affine,
    axes: [Steps; 3],
}

/// A [`Fixed`] for each lane, in two parts that vectorise.
#[repr(C, align(64))]
struct Steps {
    fractions: Lanes<u64>,
    /// The low bits, which are right if a sum fits.
    wholes: Lanes<i32>,
    /// No step's magnitude is as great.
    bound: Fixed,
    /// The steps along x, y and z.
    row: [Fixed; 3],
    shape: PatchShape,
}

impl Stepper {
    pub fn new(affine: Affine, shape: PatchShape) -> Self {
        Self { affine, axes: affine.rows.map(|[x, y, z, _]| Steps::new([x, y, z], shape)) }
    }

    /// Sets the positions along some axes, for the patch that starts at a texel of the whole target.
    pub fn find<P: Float>(&self, start: [u32; 3], knots: Knots, axes: &mut [AxisPositions<P>]) {
        for (axis, (positions, steps)) in axes.iter_mut().zip(&self.axes).enumerate() {
            let first = self.affine.index(axis, start);
            if first.abs() + steps.bound < Fixed::from(COORDINATE_LIMIT as i32 - 2) << 64 {
                vectorized!(Steps::add::<P>, steps, first, knots, &mut *positions);
            } else {
                (0..LANES)
                    .for_each(|lane| positions.set(lane, Position::of_fixed(first + steps.to(lane), knots)));
            }
        }
    }
}

impl Steps {
    fn new(row: [Fixed; 3], shape: PatchShape) -> Self {
        let bound = row.iter().map(|step| step.abs() * LANES as Fixed).sum();
        let mut steps = Self { fractions: [0; _], wholes: [0; _], bound, row, shape };
        // Each bit of a lane's number adds a step of its own.
        let mut sums: Lanes<Fixed> = [0; _];
        let of_bit: [_; LANES.ilog2() as usize] = array::from_fn(|bit| steps.to(1 << bit));
        for lane in 1..LANES {
            sums[lane] = sums[lane & (lane - 1)] + of_bit[lane.trailing_zeros() as usize];
            (steps.wholes[lane], steps.fractions[lane]) = ((sums[lane] >> 64) as i32, sums[lane] as u64);
        }
        steps
    }

    fn to(&self, lane: usize) -> Fixed {
        (0..3).map(|axis| self.row[axis] * Fixed::from(self.shape.offset(lane, axis))).sum()
    }

    /// [`Position::of_fixed`] of `first` plus each step, where no sum is beyond the limit.
    #[inline(always)]
    fn add<P: Float>(&self, first: Fixed, knots: Knots, positions: &mut AxisPositions<P>) {
        // With this added, rounding a position, or putting it on a centre or an edge, only clears bits.
        let (single, half) = (size_of::<P>() == 4, HALF as u64);
        let bias: u64 = if single { 1 << 39 } else { (1 << 36) - 1 };
        let first = first + Fixed::from(bias) + if knots == Knots::Edges { HALF } else { 0 };
        for lane in 0..LANES {
            let fraction = self.fractions[lane].wrapping_add(first as u64);
            let carry = i32::from(fraction < first as u64);
            positions.texels[lane] = self.wholes[lane] + (first >> 64) as i32 + carry;
            positions.fractions[lane] = if single {
                P::of(((fraction >> 40) as i32).into()) * P::of(1.0 / f64::from(1 << 24))
            } else {
                let snapped = if fraction % half <= 2 * bias { fraction & half } else { fraction - bias };
                P::of_u64(snapped >> 11) * P::of(1.0 / (1u64 << 53) as f64)
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::positions::Positions;

    fn check<P: Float>(row: [Fixed; 4], knots: Knots) {
        let (affine, shape) = (Affine { rows: [row; 3] }, PatchShape::new([8, 4, 2, 1], 8));
        let mut positions = Positions::<P>::new();
        Stepper::new(affine, shape).find([0, 0, 0], knots, &mut positions.axes[..1]);
        for lane in 0..LANES {
            let index = affine.index(0, array::from_fn(|axis| shape.offset(lane, axis)));
            assert_eq!(positions.axes[0].get(lane), Position::of_fixed(index, knots));
        }
    }

    /// A sum of a few powers of two, give or take one, which is where rounding and snapping change.
    fn fixed() -> impl Strategy<Value = Fixed> {
        let power = || (prop::sample::select(&[0, 11, 36, 39, 40, 63, 64, 70, 90, 95][..]), -2..3i128);
        [power(), power(), power()].prop_map(|powers| powers.iter().map(|&(bit, times)| times << bit).sum())
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(2000))]

        #[test]
        fn stepping_gives_the_positions_of_core(row in [fixed(), fixed(), fixed(), fixed()]) {
            for knots in [Knots::Centres, Knots::Edges] {
                check::<f32>(row, knots);
                check::<f64>(row, knots);
            }
        }
    }
}
