//! Where in its source each lane is sampled: at points, or where a map takes a patch of the target.

mod affine;
mod field;
mod map;

use texelle_core::backend::Operand;
use texelle_core::backend::exact::{Knots, Position};
use texelle_core::{Coordinates, Outside};

pub use self::map::{Map, Mapper, Route, centres, place_in_rows};
use crate::addressing::{Addressing, Level};
use crate::lanes::{Float, LANES, Lanes, Mask, lanes_of, mask_within};
use crate::simd::vectorized;

/// The axis of a target that counts its entries: the batch, or else z if that is free to count layers.
pub fn entry_axis(from: &Operand<'_>, to: &Operand<'_>) -> usize {
    if matches!(to, Operand::Texels(_)) && from.shape().dimensions() < 3 { 2 } else { 3 }
}

/// A [`Position`] in each lane.
#[repr(C, align(64))]
pub struct AxisPositions<P> {
    pub fractions: Lanes<P>,
    pub texels: Lanes<i32>,
    /// How fast each moves with the position that it had before it was confined: 1, 0 or −1.
    pub slopes: Lanes<i8>,
}

/// A place in a source for each lane.
pub struct Positions<P> {
    pub axes: [AxisPositions<P>; 3],
    /// The layer, face or batch entry. One past the last counts as the last.
    pub layers: Lanes<u32>,
    /// The lanes whose sample is the border itself, and those that are idle.
    pub border: Mask,
}

impl<P: Float> Positions<P> {
    pub const fn new() -> Self {
        let axes = [const { AxisPositions { fractions: [P::ZERO; _], texels: [0; _], slopes: [1; _] } }; 3];
        Self { axes, layers: [0; _], border: 0 }
    }

    /// Takes other positions, and rounds their fractions.
    #[inline(always)]
    pub fn copy_from<Q: Float>(&mut self, other: &Positions<Q>) {
        (self.layers, self.border) = (other.layers, other.border);
        for (own, other) in self.axes.iter_mut().zip(&other.axes) {
            (own.texels, own.slopes) = (other.texels, other.slopes);
            (0..LANES).for_each(|lane| own.fractions[lane] = P::of(other.fractions[lane].to_f64()));
        }
    }

    /// Applies a level's rules for positions.
    #[inline]
    pub fn confine(&mut self, level: &Level<'_>, knots: Knots) {
        for (positions, axis) in self.axes.iter_mut().zip(level.axes()) {
            if axis.outside != Outside::Extend {
                self.border =
                    vectorized!(AxisPositions::<P>::confine, &mut *positions, axis, knots, self.border);
            }
        }
    }
}

impl<P: Float> AxisPositions<P> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Position<P> {
        Position { texel: self.texels[lane], fraction: self.fractions[lane] }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, position: Position<P>) {
        (self.texels[lane], self.fractions[lane]) = (position.texel, position.fraction);
    }

    /// Sets each lane to [`Position::of_coordinate`].
    #[inline(always)]
    pub fn set_coordinates(&mut self, given: &Lanes<P>, coordinates: Coordinates, length: u32, knots: Knots) {
        // With a constant, each loop has only the arithmetic of its own coordinates.
        match coordinates {
            Coordinates::Texels => self.set_each(given, P::ONE, Coordinates::Texels, length, knots),
            Coordinates::Signed => self.set_each(given, P::ONE, Coordinates::Signed, length, knots),
            other => self.set_each(given, P::ONE, other, length, knots),
        }
    }

    /// The same for coordinates that count texels once they are multiplied by `scale`.
    #[inline(always)]
    pub fn set_texel_coordinates(&mut self, given: &Lanes<P>, scale: P, knots: Knots) {
        self.set_each(given, scale, Coordinates::Texels, 0, knots);
    }

    #[inline(always)]
    fn set_each(&mut self, given: &Lanes<P>, scale: P, coordinates: Coordinates, length: u32, knots: Knots) {
        for (lane, &coordinate) in given.iter().enumerate() {
            self.set(lane, Position::of_coordinate(coordinate * scale, coordinates, length, knots));
        }
    }

    /// Moves each lane on by so many texels.
    #[inline(always)]
    fn shift(&mut self, texels: &Lanes<P>) {
        (0..LANES).for_each(
            #[inline(always)]
            |lane| self.set(lane, self.get(lane).moved(texels[lane])),
        );
    }

    /// Gives `border` with the lanes that the rule adds to it.
    #[inline(always)]
    fn confine(&mut self, axis: &Addressing, knots: Knots, mut border: Mask) -> Mask {
        // The whole texel settles all but the lanes near an end.
        let last = i64::from(axis.length) - 1;
        let near = !mask_within(&self.texels, 1..last - 1);
        self.slopes = [1; LANES];
        if near & !border != 0 && matches!(axis.outside, Outside::Fill | Outside::FillBeyondCentres) {
            border |= !mask_within(&self.texels, -1..last + 2);
        }
        for lane in lanes_of(near & !border) {
            match self.get(lane).confined(axis.outside, axis.mode, axis.length, knots) {
                Some((position, slope)) => {
                    self.set(lane, position);
                    self.slopes[lane] = slope;
                }
                None => border |= 1 << lane,
            }
        }
        border
    }
}
