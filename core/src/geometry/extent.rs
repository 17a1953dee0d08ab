//! Sizes in texels, and the axes they lie along.

use std::fmt::{self, Display};

use crate::Result;
use crate::error::require;

/// One of the three axes. X varies fastest in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// Along a row.
    X,
    /// From row to row.
    Y,
    /// From slice to slice.
    Z,
}

impl Axis {
    /// X, Y and Z. An axis cast to `usize` is its place here.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// The size of a line, rectangle or box, in texels or elements.
///
/// An extent knows how many dimensions it has: a 4×4×1 box is not a 4×4 rectangle, because it is
/// sampled with three coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    size: [u32; 3],
    dimensions: u8,
}

impl Extent {
    /// The longest axis of any resource, so that every position fits a kernel's `int`.
    pub const MAX_AXIS: u32 = 2_000_000_000;

    pub(crate) const AXIS_NAMES: [&str; 3] = ["width", "height", "depth"];

    /// Makes the extent of a line.
    pub const fn d1(width: u32) -> Self {
        Self { size: [width, 1, 1], dimensions: 1 }
    }

    /// Makes the extent of a rectangle.
    pub const fn d2(width: u32, height: u32) -> Self {
        Self { size: [width, height, 1], dimensions: 2 }
    }

    /// Makes the extent of a box.
    pub const fn d3(width: u32, height: u32, depth: u32) -> Self {
        Self { size: [width, height, depth], dimensions: 3 }
    }

    /// Makes an extent of the first `dimensions` (clamped to 1, 2 or 3) axes of `size`.
    pub const fn new(size: [u32; 3], dimensions: usize) -> Self {
        match dimensions {
            0 | 1 => Self::d1(size[0]),
            2 => Self::d2(size[0], size[1]),
            _ => Self::d3(size[0], size[1], size[2]),
        }
    }

    /// Returns the size along x.
    pub const fn width(self) -> u32 {
        self.size[0]
    }

    /// Returns the size along y, which is 1 for a line.
    pub const fn height(self) -> u32 {
        self.size[1]
    }

    /// Returns the size along z, which is 1 for a line or rectangle.
    pub const fn depth(self) -> u32 {
        self.size[2]
    }

    /// Returns the number of axes: 1, 2 or 3.
    pub const fn dimensions(self) -> usize {
        self.dimensions as usize
    }

    /// Returns the width, height and depth.
    pub const fn to_array(self) -> [u32; 3] {
        self.size
    }

    /// Returns the number of texels, or `u64::MAX` if that is more.
    pub const fn count(self) -> u64 {
        (self.size[0] as u64 * self.size[1] as u64).saturating_mul(self.size[2] as u64)
    }

    /// Returns the extent of a mip level: `max(1, n >> level)` on each axis.
    pub fn level(self, level: u32) -> Self {
        Self { size: self.size.map(|n| n.checked_shr(level).unwrap_or(0).max(1)), ..self }
    }

    /// Returns the number of levels in a full mip chain of this extent.
    pub fn level_count(self) -> u32 {
        1 + self.size.into_iter().fold(1, u32::max).ilog2()
    }

    /// Fails if an axis is 0 or over [`MAX_AXIS`](Self::MAX_AXIS).
    pub(crate) fn check(self, operation: impl Display) -> Result<()> {
        for (name, n) in Self::AXIS_NAMES.into_iter().zip(self.size) {
            require!(n >= 1, operation, name, n, "is under the least size of 1");
            require!(n <= Self::MAX_AXIS, operation, name, n, "is over the limit of {}", Self::MAX_AXIS);
        }
        Ok(())
    }
}

impl Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.size[0])?;
        self.size[1..self.dimensions()].iter().try_for_each(|n| write!(f, "×{n}"))
    }
}
