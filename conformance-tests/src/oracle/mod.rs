//! The sampling contract in `f64`: for each result, the interval that a right device stays within.
//!
//! Nothing here is shared with a backend or with core's codec, and no bound is a flat tolerance. Positions
//! and LODs go through interval arithmetic that rounds outwards to `f32`, so a step that is exact on a
//! device is exact here; filters are then evaluated over the whole box of possible positions.

mod blocks;
mod cube;
mod filter;
mod image;
mod interval;
mod mips;
mod prefilter;
mod sample;
mod texel;
mod warp;
#[cfg(test)]
mod witnesses;

pub use image::{Decoder, Image};
pub use interval::Interval;
pub use mips::next_level;
pub use prefilter::prefilter;
pub use sample::{Oracle, Probe};
pub use texel::{codes, convert, store, unit};
pub use warp::Warp;

/// What each of R, G, B and A may be.
pub type Allowed = [Interval; 4];

/// The greatest relative error of one rounding to `f32`.
const ROUNDING: f64 = 1.0 / (1 << 24) as f64;

/// What any of the alternatives allows.
fn any_of(alternatives: impl IntoIterator<Item = Allowed>) -> Allowed {
    alternatives.into_iter().fold([Interval::EMPTY; 4], |a, b| std::array::from_fn(|c| a[c].union(b[c])))
}
