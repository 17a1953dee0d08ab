//! Bounds on where a box of the output samples the source.
//!
//! They hold for a device's rounded results, and not just for real numbers.

use std::array;

use texelle_core::backend::Frame;
use texelle_core::backend::exact::{COORDINATE_LIMIT, Matrix};
use texelle_core::{Address, Outside, SamplerDesc};

/// More than the error of a row of a matrix in `f32`, as a share of the sum of its terms' magnitudes.
const ROUNDING: f64 = 4.0 * f32::EPSILON as f64;

/// A box of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its first texel.
    pub origin: [u32; 3],
    /// Its size, of which no axis is 0.
    pub size: [u32; 3],
}

impl Block {
    /// The number of its texels.
    pub fn count(&self) -> u64 {
        texelle_core::Extent::new(self.size, 3).count()
    }

    /// Its longest axis, which is the one to halve for tiles that stay compact.
    pub fn longest_axis(&self) -> usize {
        (0..3).max_by_key(|&axis| self.size[axis]).unwrap_or(0)
    }

    /// Its two halves along an axis that is longer than 1.
    pub fn halves(self, axis: usize) -> [Self; 2] {
        let (mut low, mut high) = (self, self);
        low.size[axis] /= 2;
        high.origin[axis] += low.size[axis];
        high.size[axis] -= low.size[axis];
        [low, high]
    }

    /// The least and the greatest product of a matrix's row with the centres of its texels.
    pub(super) fn times(&self, row: [f64; 4]) -> Bounds {
        let terms = (0..3).map(|axis| {
            let first = f64::from(self.origin[axis]) + 0.5;
            Bounds::of([first, first + f64::from(self.size[axis] - 1)].map(|centre| centre * row[axis]))
        });
        terms.chain([Bounds::at(row[3])]).map(Bounds::rounded).fold(Bounds::at(0.0), Bounds::plus)
    }
}

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds(pub f64, pub f64);

impl Bounds {
    /// The bounds of no number.
    pub const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    /// The bounds of one number. NaN counts as far below zero, as it does in a position.
    pub fn at(x: f64) -> Self {
        let x = x.max(f32::MIN.into()).min(f32::MAX.into());
        Self(x, x)
    }

    /// The bounds of some numbers.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().map(Self::at).fold(Self::EMPTY, Self::or)
    }

    /// The bounds of both.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    /// The bounds of a sum of one of each.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    /// With all that is within `distance` of them.
    #[must_use]
    pub fn widened(self, distance: f64) -> Self {
        Self(self.0 - distance, self.1 + distance)
    }

    /// With the error that arithmetic in `f32` may add.
    #[must_use]
    pub fn rounded(self) -> Self {
        if self.is_empty() {
            self
        } else {
            Self(self.0 - ROUNDING * self.0.abs(), self.1 + ROUNDING * self.1.abs())
        }
    }

    /// Rounded, and held within the limit of positions as a device holds them.
    fn limited(self) -> Self {
        let (Self(least, most), limit) = (self.rounded(), f64::from(COORDINATE_LIMIT));
        if self.is_empty() { self } else { Self(least.clamp(-limit, limit), most.clamp(-limit, limit)) }
    }

    pub(super) fn over(self, w: Self) -> Self {
        Self::of([self.0 / w.0, self.0 / w.1, self.1 / w.0, self.1 / w.1]).rounded()
    }

    pub(super) fn abs(self) -> Self {
        Self(self.0.max(-self.1).max(0.0), self.1.max(-self.0))
    }

    /// Whether they bound no number.
    pub fn is_empty(self) -> bool {
        self.0 > self.1
    }
}

/// Bounds on some positions in a source, in its texel coordinates along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Positions(pub [Bounds; 3]);

impl Positions {
    /// No position.
    pub const NONE: Self = Self([Bounds::EMPTY; 3]);

    /// Where a matrix in texel coordinates takes the centres of a block.
    pub fn of_matrix(matrix: &Matrix, block: Block) -> Self {
        let w = positive_w(matrix, block);
        if w.is_empty() { Self::NONE } else { Self(array::from_fn(|r| block.times(matrix.rows[r]).over(w))) }
    }

    /// The bounds of both.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self(array::from_fn(|axis| self.0[axis].or(other.0[axis])))
    }

    /// Each of them displaced by each of `shifts`.
    #[must_use]
    pub fn displaced(self, shifts: [Bounds; 3]) -> Self {
        Self(array::from_fn(|axis| self.0[axis].limited().plus(shifts[axis].limited())))
    }

    /// Whether a sample of one level of `image` at any of them is the border, and so needs no texel. Leaving such
    /// positions out keeps marks for missing data, like NaN or −9999, from stretching a tile.
    #[inline]
    pub fn are_all_border(&self, image: &Frame, sampler: &SamplerDesc) -> bool {
        /// More than a spline's padding, the reach of its prefilter, and its taps.
        const FAR: f64 = 64.0;
        (0..image.extent.dimensions()).any(|axis| {
            let Bounds(least, most) = self.0[axis];
            let bordered = match sampler.outside[axis] {
                Outside::Extend => sampler.address[axis] == Address::ClampToBorder,
                outside => matches!(outside, Outside::Fill | Outside::FillBeyondCentres),
            };
            bordered && (most < -FAR || least > f64::from(image.extent.to_array()[axis]) + FAR)
        })
    }
}

/// The values of w over a block, where it is positive.
pub(super) fn positive_w(matrix: &Matrix, block: Block) -> Bounds {
    let Bounds(least, most) = block.times(matrix.rows[3]);
    Bounds(least.max(0f32.next_up().into()), most)
}
