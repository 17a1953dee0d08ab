//! The sampling contract in `f64`: for each result, the interval that a right device stays within.
//!
//! Nothing here is shared with a backend or with core's codec, and no bound is a flat tolerance. Positions
//! and LODs go through interval arithmetic that rounds outwards to `f32`, so a step that is exact on a
//! device is exact here; filters are then evaluated over the whole box of possible positions.

mod array;
mod blocks;
mod cube;
mod filter;
mod gradient;
mod image;
mod interval;
mod mips;
mod near;
pub mod position;
mod prefilter;
mod sample;
pub mod scalar;
mod separable;
mod texel;
mod warp;
mod weights;
#[cfg(test)]
mod witnesses;

pub use array::{ArrayOracle, working_float};
pub use gradient::Scene;
pub use image::{Decoder, Image};
pub use interval::Interval;
pub use mips::next_level;
pub use near::Near;
pub use prefilter::{prefilter, with_unstored};
pub use sample::{Oracle, Probe};
pub use separable::{Matrix, Placement, Separable};
pub use texel::{codes, convert, store, store_from, unit};
pub use warp::{Canvas, Warp};

/// What each of R, G, B and A may be.
pub type Allowed = [Interval; 4];

/// The greatest relative error of one rounding to `f32`.
const ROUNDING: f64 = 1.0 / (1 << 24) as f64;

/// A type that a device computes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Float {
    Single,
    Double,
}

impl Float {
    /// The greatest relative error of one rounding. In doubles the oracle rounds as often as the device.
    fn rounding(self) -> f64 {
        if self == Self::Single { ROUNDING } else { f64::EPSILON }
    }

    /// What holds the result of one operation, if `value` holds the oracle's result of the same.
    pub fn round(self, value: Interval) -> Interval {
        if self == Self::Single { value.rounded() } else { value }
    }
}

/// What any of the alternatives allows.
fn any_of(alternatives: impl IntoIterator<Item = Allowed>) -> Allowed {
    alternatives.into_iter().fold([Interval::EMPTY; 4], |a, b| std::array::from_fn(|c| a[c].union(b[c])))
}
