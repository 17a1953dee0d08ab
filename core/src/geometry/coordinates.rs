//! The units that positions are given in.

/// What the numbers of points, fields and matrices mean. On an axis of `n` texels:
///
/// | | the lower edge | the first centre | the last centre | the upper edge | as in |
/// |---|---|---|---|---|---|
/// | `Texels` | 0 | 0.5 | n − 0.5 | n | CUDA, OpenCL |
/// | `Indices` | −0.5 | 0 | n − 1 | n − 0.5 | SciPy, OpenCV, ITK |
/// | `Normalized` | 0 | | | 1 | graphics |
/// | `Signed` | −1 | | | 1 | PyTorch, `align_corners=False` |
/// | `SignedCentres` | | −1 | 1 | | PyTorch, `align_corners=True` |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coordinates {
    /// Texel `i` has its centre at `i + 0.5`.
    #[default]
    Texels,
    /// Texel `i` has its centre at `i`.
    Indices,
    /// The outer edges are 0 and 1.
    Normalized,
    /// The outer edges are −1 and 1.
    Signed,
    /// The outer centres are −1 and 1.
    SignedCentres,
}

impl Coordinates {
    /// The scale and offset that take a coordinate to an index, on an axis of `length` texels.
    #[inline(always)]
    pub fn to_index(self, length: u32) -> (f64, f64) {
        let (n, middle) = (f64::from(length), (f64::from(length) - 1.0) / 2.0);
        match self {
            Self::Texels => (1.0, -0.5),
            Self::Indices => (1.0, 0.0),
            Self::Normalized => (n, -0.5),
            Self::Signed => (n / 2.0, middle),
            Self::SignedCentres => (middle, middle),
        }
    }

    /// `[a, b, c]`, for which index `i` on an axis of `length` texels has the coordinate `(a · i + b) / c`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of_index(self, length: u32) -> [i64; 3] {
        let n = i64::from(length.max(1));
        match self {
            Self::Texels => [2, 1, 2],
            Self::Indices => [1, 0, 1],
            Self::Normalized => [2, 1, 2 * n],
            Self::Signed => [2, 1 - n, n],
            Self::SignedCentres => [2, 1 - n, (n - 1).max(1)],
        }
    }
}
