//! Positions along one axis, as a whole texel and a fraction, and what a sampler's edges do to them.

use super::{COORDINATE_LIMIT, Real};
use crate::{Address, Coordinates, Filter, Outside, Ties};

/// Where a filter's pieces join: at the texels' centres if it has an even count of taps, and else at their edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knots {
    /// A fraction of 0 is a texel's centre.
    Centres,
    /// A fraction of 0 is a texel's lower edge.
    Edges,
}

impl Knots {
    /// Those of a sampler's filter.
    #[inline(always)]
    pub const fn of(filter: Filter) -> Self {
        if filter.taps().is_multiple_of(2) { Self::Centres } else { Self::Edges }
    }

    /// The fraction at a texel's centre.
    #[inline(always)]
    pub fn centre<R: Real>(self) -> R {
        R::of(if self == Self::Edges { 0.5 } else { 0.0 })
    }
}

/// A position on an axis, counted from the [`Knots`] of a filter, whose first tap is `texel − (taps − 1) / 2`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position<R> {
    /// The knot at or before it, within [`COORDINATE_LIMIT`] and a few texels.
    pub texel: i32,
    /// How far past that knot it is, from 0 to 1.
    pub fraction: R,
}

/// A number with 64 bits after the point.
pub type Fixed = i128;

/// One half, as a [`Fixed`].
pub const HALF: Fixed = 1 << 63;

impl<R: Real> Position<R> {
    /// A distance from knot 0. NaN counts as the lower limit.
    #[inline(always)]
    pub fn split(distance: R) -> Self {
        let limit = R::of(COORDINATE_LIMIT.into());
        let distance = distance.max(-limit).min(limit);
        Self { texel: distance.floor().to_texel(), fraction: distance - distance.floor() }
    }

    /// A point's coordinate on an axis of `length` texels.
    #[inline(always)]
    pub fn of_coordinate(coordinate: R, coordinates: Coordinates, length: u32, knots: Knots) -> Self {
        let (scale, offset) = coordinates.to_index(length);
        let (scaled, offset) = (coordinate * R::of(scale), R::of(offset) + knots.centre());
        match coordinates {
            Coordinates::Texels | Coordinates::Normalized => Self::split(scaled + offset),
            _ => Self::split(scaled).moved(offset),
        }
    }

    /// An index in fixed point, where texel `i` has its centre at `i`.
    ///
    /// The matrix that made it was rounded to `f64`, so one a hair from a centre or an edge is put on it: in
    /// `f32` by rounding to the fraction's 24 bits, and in `f64` if it is within 2⁻²⁸.
    #[inline(always)]
    pub fn of_fixed(index: Fixed, knots: Knots) -> Self {
        let distance = index + if knots == Knots::Edges { HALF } else { 0 };
        let (distance, dropped) = if size_of::<R>() == 4 {
            (distance + (1 << 39), 40)
        } else {
            let nearest = (distance + HALF / 2) & -HALF;
            (if (distance - nearest).abs() < 1 << 36 { nearest } else { distance }, 11)
        };
        let fraction = (distance as u64 >> dropped) as f64 / (1u64 << (64 - dropped)) as f64;
        Self { texel: limited((distance >> 64) as i64), fraction: R::of(fraction) }
    }

    /// This many texels further on, with no loss of the fraction however far out it is.
    #[inline(always)]
    #[must_use]
    pub fn moved(self, texels: R) -> Self {
        let step = Self::split(texels);
        let sum = self.fraction + step.fraction;
        let (texel, limit) =
            (self.texel.saturating_add(step.texel + sum.floor().to_texel()), COORDINATE_LIMIT as i32);
        Self { texel: texel.clamp(-limit, limit), fraction: sum - sum.floor() }
    }

    /// The same position with its fraction in the type that blends.
    #[inline(always)]
    pub fn narrowed<T: Real>(self) -> Position<T> {
        Position { texel: self.texel, fraction: T::of(self.fraction.to_f64()) }
    }

    /// The texel of [`Filter::Nearest`].
    #[inline(always)]
    pub fn nearest(self, ties: Ties) -> i32 {
        self.texel - i32::from(ties == Ties::Even && self.fraction == R::of(0.0) && self.texel & 1 == 1)
    }

    /// Applies a rule for positions on an axis of `length` texels. It gives the new position, and how fast that
    /// moves with the old one: 1, 0 or −1. `None` is the border.
    #[inline(always)]
    pub fn confined(
        mut self,
        outside: Outside,
        address: Address,
        length: u32,
        knots: Knots,
    ) -> Option<(Self, i8)> {
        let (zero, half, last) = (R::of(0.0), R::of(0.5), length as i32 - 1);
        let centre = |texel| Self { texel, fraction: knots.centre() };
        // A fraction that has rounded up to 1 is on the next knot for the rule, and so must be for the taps.
        if outside != Outside::Extend && self.fraction == R::of(1.0) {
            self = Self { texel: self.texel + 1, fraction: zero };
        }
        let (mut position, mut slope) = (self, 1);
        match outside {
            Outside::Extend => {}
            Outside::Fill if self.past(0, -half, knots) < zero || self.past(last, half, knots) >= zero => {
                return None;
            }
            Outside::Fill => {}
            Outside::FillBeyondCentres | Outside::Wrap => {
                let (below, above) = (self.past(0, zero, knots) < zero, self.past(last, zero, knots) > zero);
                if (below || above) && outside == Outside::FillBeyondCentres {
                    return None;
                } else if (below || above) && last == 0 {
                    (position, slope) = (centre(0), 0);
                } else if below || above {
                    // The first centre and the last are one place. From below, it is the last.
                    position.texel = self.texel.rem_euclid(last);
                    let past = position.past(0, zero, knots);
                    position.texel += if past < zero || below && past == zero { last } else { 0 };
                }
            }
            Outside::Clamp | Outside::Reflect => {
                if outside == Outside::Reflect {
                    (position, slope) = self.reflected(address == Address::MirrorAtCentre, length, knots);
                }
                if position.past(0, zero, knots) <= zero {
                    (position, slope) = (centre(0), 0);
                } else if position.past(last, zero, knots) >= zero {
                    (position, slope) = (centre(last), 0);
                }
            }
        }
        Some((position, slope))
    }

    /// A number with the sign of its distance past the place `offset` from the centre of `texel`.
    #[inline(always)]
    fn past(self, texel: i32, offset: R, knots: Knots) -> R {
        let whole = (i64::from(self.texel) - i64::from(texel)).clamp(-2, 2);
        (R::of(whole as f64) - (offset + knots.centre())) + self.fraction
    }

    /// Folded into the axis by mirrors at its outer centres, or else at its outer edges.
    #[inline(always)]
    fn reflected(self, at_centres: bool, length: u32, knots: Knots) -> (Self, i8) {
        // Twice the distance of each mirror from knot 0.
        let low = i64::from(knots == Knots::Edges) - i64::from(!at_centres);
        let period = 2 * (i64::from(length) - i64::from(at_centres)).max(1);
        let twice_past = |texel: i64, mirror: i64| {
            R::of((2 * texel - mirror).clamp(-4, 4) as f64) + (self.fraction + self.fraction)
        };
        let mut texel = i64::from(self.texel).rem_euclid(period);
        texel -= if twice_past(texel, low + period) > R::of(0.0) { period } else { 0 };
        if twice_past(texel, low) >= R::of(0.0) {
            return (Self { texel: texel as i32, ..self }, 1);
        }
        (Self { texel: (low - texel) as i32, fraction: R::of(0.0) }.moved(-self.fraction), -1)
    }
}

#[inline(always)]
fn limited(texel: i64) -> i32 {
    texel.clamp(-COORDINATE_LIMIT as i64, COORDINATE_LIMIT as i64) as i32
}

/// The weights of a label's two taps, which add up to 2²¹. Their products over three axes are exact in a `u64`, so
/// a tie is one in any order.
#[inline(always)]
pub fn label_weights<R: Real>(fraction: R) -> [u64; 2] {
    let second = (fraction * R::of(f64::from(1 << 21))).round_ties_even().to_i32() as u64;
    [(1 << 21) - second, second]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A rule on an axis of five texels, from and to indices.
    fn confine(index: f64, outside: Outside, address: Address) -> Option<(f64, i8)> {
        let [centres, edges] = [Knots::Centres, Knots::Edges].map(|knots| {
            let position = Position::of_coordinate(index, Coordinates::Indices, 5, knots);
            let (position, slope) = position.confined(outside, address, 5, knots)?;
            Some((f64::from(position.texel) + position.fraction - knots.centre::<f64>(), slope))
        });
        assert_eq!(centres, edges, "{index} under {outside:?}");
        centres
    }

    #[test]
    fn each_rule_moves_positions_as_its_peer_does() {
        let check = |outside, address, cases: &[(f64, Option<(f64, i8)>)]| {
            for &(index, wanted) in cases {
                assert_eq!(confine(index, outside, address), wanted, "{index} under {outside:?}");
            }
        };
        let (edge, centre) = (Address::MirrorRepeat, Address::MirrorAtCentre);
        check(
            Outside::Fill,
            edge,
            &[(-0.75, None), (-0.5, Some((-0.5, 1))), (4.25, Some((4.25, 1))), (4.5, None)],
        );
        check(Outside::FillBeyondCentres, edge, &[(-0.25, None), (0.0, Some((0.0, 1))), (4.25, None)]);
        check(Outside::Clamp, edge, &[(0.0, Some((0.0, 0))), (0.25, Some((0.25, 1))), (9e9, Some((4.0, 0)))]);
        let wrapped = [(-0.25, 3.75), (-4.0, 4.0), (4.0, 4.0), (4.25, 0.25), (8.0, 0.0), (7.75, 3.75)];
        check(Outside::Wrap, edge, &wrapped.map(|(from, to)| (from, Some((to, 1)))));
        let at_edges = [(-0.25, 0.0, 0), (-1.5, 0.5, -1), (5.25, 3.75, -1), (9.75, 0.0, 0), (11.0, 1.0, 1)];
        check(Outside::Reflect, edge, &at_edges.map(|(from, to, slope)| (from, Some((to, slope)))));
        let at_centres =
            [(-0.25, 0.25, -1), (4.25, 3.75, -1), (7.75, 0.25, -1), (8.25, 0.25, 1), (-5.0, 3.0, 1)];
        check(Outside::Reflect, centre, &at_centres.map(|(from, to, slope)| (from, Some((to, slope)))));
    }

    #[test]
    fn a_position_that_rounds_onto_the_edge_has_the_taps_of_the_edge() {
        let position = Position::of_coordinate(-1e-9f32, Coordinates::Texels, 5, Knots::Edges);
        let (position, _) = position.confined(Outside::Fill, Address::Repeat, 5, Knots::Edges).unwrap();
        assert_eq!(position.nearest(Ties::Up), 0);
    }

    #[test]
    fn a_hair_from_a_centre_or_an_edge_is_on_it() {
        for hair in [-1 << 30, 1 << 30] {
            let index = (9_000_001 << 64) + hair;
            assert_eq!(
                Position::of_fixed(index, Knots::Centres),
                Position { texel: 9_000_001, fraction: 0f32 }
            );
            assert_eq!(
                Position::of_fixed(index + HALF, Knots::Edges),
                Position { texel: 9_000_002, fraction: 0f64 }
            );
        }
    }

    #[test]
    fn ties_go_up_or_to_even() {
        let at = |index: f32, ties| {
            Position::of_coordinate(index, Coordinates::Indices, 9, Knots::Edges).nearest(ties)
        };
        assert_eq!([-0.5, 0.5, 1.5, 8_388_609.0].map(|index| at(index, Ties::Up)), [0, 1, 2, 8_388_609]);
        assert_eq!([-1.5, -0.5, 0.5, 1.5, 1.0].map(|index| at(index, Ties::Even)), [-2, 0, 0, 2, 1]);
    }
}
