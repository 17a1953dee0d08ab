//! Separable operations: resizing, the prefilter and their backward passes.
//!
//! Each is a sparse matrix for every axis. A [`Line`] describes one in a few numbers, and gives any of its rows as
//! a [`Band`]. A backend only multiplies by bands, so it knows no filter and no address mode.

mod band;
mod boxes;
mod line;
mod profile;
mod reach;

use std::ops::Range;

pub use band::{Band, Tap};
pub use line::Line;
pub(crate) use line::Weights;
pub use reach::Reach;

use crate::exact::Real;

/// What a separable operation does. Sizes are those of one entry: of a batch, or of the layers of texels.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Separable {
    /// The verb for it, in errors.
    pub name: &'static str,
    /// The matrices of x, y and z.
    pub lines: [Line; 3],
    /// The row of each matrix that the target's first texel is.
    pub origin: [u32; 3],
    /// The size of the target.
    pub size: [u32; 3],
    /// The column of each matrix that the source's first texel is.
    pub source_origin: [u32; 3],
    /// How many entries the source and the target have. Texels count theirs along z.
    pub entries: u32,
    /// How many channels are read. A target with more takes the others from (0, 0, 0, 1).
    pub channels: u32,
    /// The value of a border tap. Channels after the fourth take the fourth's.
    pub border: [f64; 4],
    /// How the taps of a row become a value.
    pub method: Method,
    /// What is done about alpha, when taps are blended.
    pub alpha: Alpha,
    /// Whether it blends in `f64`.
    pub double: bool,
    /// Whether results are added to the target, which is then an array of floats.
    pub accumulates: bool,
}

/// How the taps of a row become a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// By a weighted sum, which is tried again with headroom if it overflows.
    Blend,
    /// By a weighted sum that is left to overflow, as a gradient must be.
    Sum,
    /// Each row has one tap, which is moved as it is.
    Move,
    /// Each row has one or two taps with whole weights, and the label with the most weight is moved.
    Vote,
}

/// What a blend does about the last channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alpha {
    /// Nothing.
    Plain,
    /// Colour is multiplied by it before, and divided after. The plain colour is blended too, in further channels,
    /// and stands where alpha is not above 0.
    Straight,
    /// Colour is multiplied by it before.
    Multiply,
    /// Colour is divided by it after, and is 0 where it is not above 0.
    Divide,
}

impl Separable {
    /// The axes that take a pass, in order; there is at least one. Those that shrink come first, from z to x, so
    /// that nothing between two passes is larger than both ends. The others follow from x to z.
    pub fn passes(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let mut moves = self.lines.map(|line| !line.is_kept());
        moves[0] |= moves == [false; 3];
        let grows = self.lines.map(|line| line.scale() < 1.0);
        let shrinking = (0..3).rev().filter(move |&axis| !grows[axis]);
        shrinking.chain((0..3).filter(move |&axis| grows[axis])).filter(move |&axis| moves[axis])
    }

    /// How many channels are blended.
    pub fn blended_channels(&self) -> u32 {
        if self.alpha == Alpha::Straight { 2 * self.channels - 1 } else { self.channels }
    }

    /// The value of a border tap in one of the [blended channels](Self::blended_channels).
    pub fn blended_border<R: Real>(&self, channel: u32) -> R {
        let of = |channel: u32| R::of(self.border[channel.min(3) as usize]);
        match self.alpha {
            Alpha::Plain => of(channel),
            _ if channel + 1 < self.channels => of(channel) * of(self.channels - 1),
            _ => of(channel % self.channels),
        }
    }

    /// The rows of an axis's matrix for a range of the target.
    pub fn rows(&self, axis: usize, target: Range<u32>) -> Range<u32> {
        self.origin[axis] + target.start..self.origin[axis] + target.end
    }

    /// Where a reach starts in the source. Its later texels follow, and go on from 0 at [`Line::columns`].
    ///
    /// A tile need not hold those that no tap takes.
    pub fn stored(&self, axis: usize, reach: Reach) -> u32 {
        let columns = self.lines[axis].columns();
        if reach.length == 0 { 0 } else { (reach.start + (columns - self.source_origin[axis])) % columns }
    }
}
