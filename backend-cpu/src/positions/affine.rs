//! The positions of an affine map, which are sums of integers.

use std::array;

use texelle_core::backend::exact::{Affine, COORDINATE_LIMIT, Fixed, HALF, Knots, Position};

use super::AxisPositions;
use crate::lanes::{Float, LANES, Lanes};
use crate::patch::PatchShape;
use crate::simd::vectorized;

/// An affine map, with the step from a patch's first texel to each of its others.
pub struct Stepper {
    affine: Affine,
    shape: PatchShape,
    axes: [Steps; 3],
}

/// A [`Fixed`] for each lane, in parts that vectorise.
#[repr(C, align(64))]
struct Steps {
    /// The low bits of the whole part, which are right if a sum fits.
    wholes: Lanes<i32>,
    fractions: Lanes<u64>,
    /// The fractions again, as their [`limbs`].
    limbs: [Lanes<i32>; 3],
    /// While the first texel is fewer whole texels than this from 0, no other is beyond the limit.
    safe_distance: i64,
}

/// The 24 bits of a fraction that an `f32` keeps, and the two halves of the rest.
#[inline(always)]
fn limbs(fraction: u64) -> [i32; 3] {
    [(fraction >> 40) as i32, (fraction >> 20) as i32 & LIMB, fraction as i32 & LIMB]
}

const LIMB: i32 = (1 << 20) - 1;

impl Stepper {
    pub fn new(affine: Affine, shape: PatchShape) -> Self {
        let mut stepper = Self {
            affine,
            shape,
            axes: [const { Steps { wholes: [0; _], fractions: [0; _], limbs: [[0; _]; 3], safe_distance: 0 } };
                3],
        };
        for axis in (0..3).filter(|&axis| affine.rows[axis] != [0; 4]) {
            // Each bit of a lane's number adds a step of its own.
            let of_bit: [_; LANES.ilog2() as usize] = array::from_fn(|bit| stepper.step(axis, 1 << bit));
            let (steps, mut sums) = (&mut stepper.axes[axis], [0; LANES]);
            for lane in 1..LANES {
                sums[lane] = sums[lane & (lane - 1)] + of_bit[lane.trailing_zeros() as usize];
                (steps.wholes[lane], steps.fractions[lane]) = ((sums[lane] >> 64) as i32, sums[lane] as u64);
                [steps.limbs[0][lane], steps.limbs[1][lane], steps.limbs[2][lane]] = limbs(sums[lane] as u64);
            }
            steps.safe_distance = -(of_bit.iter().map(|step| step.abs()).sum::<Fixed>() >> 64) as i64;
        }
        stepper.axes.iter_mut().for_each(|steps| steps.safe_distance += COORDINATE_LIMIT as i64 - 4);
        stepper
    }

    fn step(&self, axis: usize, lane: usize) -> Fixed {
        (0..3).map(|along| self.affine.rows[axis][along] * Fixed::from(self.shape.offset(lane, along))).sum()
    }

    /// Sets the positions along some axes, for the patch that starts at a texel of the whole target.
    #[inline]
    pub fn find<P: Float>(&self, start: [u32; 3], knots: Knots, axes: &mut [AxisPositions<P>]) {
        vectorized!(Self::find_inline::<P>, self, start, knots, axes);
    }

    #[inline(always)]
    fn find_inline<P: Float>(&self, start: [u32; 3], knots: Knots, axes: &mut [AxisPositions<P>]) {
        for (axis, (positions, steps)) in axes.iter_mut().zip(&self.axes).enumerate() {
            let first = self.affine.index(axis, start);
            if ((first >> 64) as i64).abs() >= steps.safe_distance {
                self.find_far(axis, first, knots, positions);
                continue;
            }
            let first = first + if knots == Knots::Edges { HALF } else { 0 };
            if size_of::<P>() == 4 {
                steps.add_singly(first, positions)
            } else {
                steps.add_doubly(first, positions)
            }
        }
    }

    #[cold]
    fn find_far<P: Float>(&self, axis: usize, first: Fixed, knots: Knots, positions: &mut AxisPositions<P>) {
        (0..LANES)
            .for_each(|lane| positions.set(lane, Position::of_fixed(first + self.step(axis, lane), knots)));
    }
}

/// [`Position::of_fixed`] of a distance from knot 0 plus each step, where no sum is beyond the limit.
impl Steps {
    #[inline(always)]
    fn add_singly<P: Float>(&self, first: Fixed, positions: &mut AxisPositions<P>) {
        // With this added, rounding only drops bits.
        let first = first + (1 << 39);
        let (whole, [high, middle, low]) = ((first >> 64) as i32, limbs(first as u64));
        for lane in 0..LANES {
            let carry = i32::from(self.limbs[2][lane] > LIMB - low);
            let carry = i32::from(self.limbs[1][lane] + carry > LIMB - middle);
            let sum = self.limbs[0][lane] + high + carry;
            positions.texels[lane] = self.wholes[lane] + whole + (sum >> 24);
            positions.fractions[lane] = P::of((sum & 0xff_ffff).into()) * P::of(1.0 / f64::from(1 << 24));
        }
    }

    #[inline(always)]
    fn add_doubly<P: Float>(&self, first: Fixed, positions: &mut AxisPositions<P>) {
        // With this added, putting a position on a centre or an edge only clears bits.
        const HAIR: u64 = (1 << 36) - 1;
        let (first, half) = (first + Fixed::from(HAIR), HALF as u64);
        for lane in 0..LANES {
            let fraction = self.fractions[lane].wrapping_add(first as u64);
            positions.texels[lane] =
                self.wholes[lane] + (first >> 64) as i32 + i32::from(fraction < first as u64);
            let kept =
                if (fraction % half) as i64 <= 2 * HAIR as i64 { fraction & half } else { fraction - HAIR };
            // AVX2 converts no 64-bit integers. The top 52 bits fit a float from 1 to 2, and the 53rd is added to it.
            let top = f64::from_bits(1f64.to_bits() | kept >> 12) - 1.0;
            positions.fractions[lane] =
                P::of(top + if kept & 1 << 11 != 0 { f64::EPSILON / 2.0 } else { 0.0 });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::positions::Positions;

    fn check<P: Float>(row: [Fixed; 4], knots: Knots) {
        let (affine, shape) = (Affine { rows: [row; 3] }, PatchShape::new([8, 4, 2, 1]));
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
