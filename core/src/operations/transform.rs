//! Where each output texel of a warp comes from.

use crate::error::require;
use crate::{Extent, Result, Source};

/// A projective map from output positions to source positions, both in texel coordinates, where
/// texel `i` has its centre at `i + 0.5`.
///
/// It is a 4×4 matrix on (x, y, z, 1), composed in `f64` and rounded to `f32` when a warp runs. A 2D
/// transform leaves z alone, so it turns each slice of a volume, or each layer of an array.
///
/// ```
/// # use texelle_core::{Extent, Transform};
/// let halve = Transform::resize(Extent::d2(8, 8), Extent::d2(4, 4));
/// assert_eq!(halve.apply([0.5, 1.5, 0.0]), [1.0, 3.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform([[f64; 4]; 4]);

impl Transform {
    /// Each output texel comes from the same place in the source.
    pub const IDENTITY: Self = Self::scale([1.0; 3]);

    /// A 2D affine map: `source = rows · (x, y, 1)`.
    pub const fn affine_2d([x, y]: [[f64; 3]; 2]) -> Self {
        Self::projective_2d([x, y, [0.0, 0.0, 1.0]])
    }

    /// A homography: `source = (rows · (x, y, 1)) / w`.
    pub const fn projective_2d([x, y, w]: [[f64; 3]; 3]) -> Self {
        Self([
            [x[0], x[1], 0.0, x[2]],
            [y[0], y[1], 0.0, y[2]],
            [0.0, 0.0, 1.0, 0.0],
            [w[0], w[1], 0.0, w[2]],
        ])
    }

    /// A 3D affine map: `source = rows · (x, y, z, 1)`.
    pub const fn affine_3d([x, y, z]: [[f64; 4]; 3]) -> Self {
        Self([x, y, z, [0.0, 0.0, 0.0, 1.0]])
    }

    /// A 3D projective map: `source = (rows · (x, y, z, 1)) / w`.
    pub const fn projective_3d(rows: [[f64; 4]; 4]) -> Self {
        Self(rows)
    }

    /// `source = output + offset`.
    pub const fn translation([x, y, z]: [f64; 3]) -> Self {
        Self::affine_3d([[1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, y], [0.0, 0.0, 1.0, z]])
    }

    /// `source = output × factors`, so factors above 1 shrink the picture.
    pub const fn scale([x, y, z]: [f64; 3]) -> Self {
        Self::affine_3d([[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, z, 0.0]])
    }

    /// Stretches a source of extent `from` over an output of extent `to`.
    pub fn resize(from: Extent, to: Extent) -> Self {
        Self::scale(std::array::from_fn(|axis| {
            f64::from(from.to_array()[axis]) / f64::from(to.to_array()[axis])
        }))
    }

    /// Turns the picture about the centre of `extent`, counter-clockwise when row 0 is shown on top.
    pub fn rotation(extent: Extent, radians: f64) -> Self {
        Self::rotation_about(extent, [0.0, 0.0, 1.0], radians)
    }

    /// Turns output positions right-handedly about a line through the centre of `extent`.
    pub fn rotation_about(extent: Extent, axis: [f64; 3], radians: f64) -> Self {
        let length = axis.iter().map(|a| a * a).sum::<f64>().sqrt();
        let [x, y, z] = axis.map(|a| a / length);
        let (sin, cos) = radians.sin_cos();
        let t = 1.0 - cos;
        // The diagonal is written so that the axis itself is kept exactly.
        let turn = Self::affine_3d([
            [1.0 - t * (y * y + z * z), t * x * y - sin * z, t * x * z + sin * y, 0.0],
            [t * x * y + sin * z, 1.0 - t * (x * x + z * z), t * y * z - sin * x, 0.0],
            [t * x * z - sin * y, t * y * z + sin * x, 1.0 - t * (x * x + y * y), 0.0],
        ]);
        turn.about(extent.to_array().map(|n| f64::from(n) / 2.0))
    }

    /// The warp of OpenCV's `warpAffine(src, M)`: a forward matrix with integer texel centres.
    pub fn from_opencv_affine(matrix: [[f64; 3]; 2]) -> Result<Self> {
        Self::affine_2d(matrix).about([0.5, 0.5, 0.0]).inverse()
    }

    /// The warp of OpenCV's `warpPerspective(src, M)`: a forward matrix with integer texel centres.
    pub fn from_opencv_perspective(matrix: [[f64; 3]; 3]) -> Result<Self> {
        // OpenCV takes M and −M alike; here w must be positive, so make it so at the source's origin.
        let sign = 1f64.copysign(matrix[2][2]);
        Self::projective_2d(matrix.map(|row| row.map(|m| m * sign))).about([0.5, 0.5, 0.0]).inverse()
    }

    /// The warp of SciPy's `affine_transform(input, matrix, offset)` in one, two or three dimensions:
    /// output to source, with integer texel centres and axes in NumPy's order, x last.
    pub fn from_scipy<const N: usize>(matrix: [[f64; N]; N], offset: [f64; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a transform has one to three axes") };
        let mut rows = Self::IDENTITY.0;
        for (row, (from, offset)) in rows.iter_mut().zip(matrix.into_iter().zip(offset).rev()) {
            row.iter_mut().zip(from.into_iter().rev()).for_each(|(to, m)| *to = m);
            row[3] = offset;
        }
        Self(rows).about([0.5; 3])
    }

    /// The same map with its origin moved to `centre`, in the output and the source alike.
    #[must_use]
    pub fn about(self, centre: [f64; 3]) -> Self {
        Self::translation(centre.map(|c| -c)).then(self).then(Self::translation(centre))
    }

    /// Maps a position by `self`, and the result by `next`.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        Self(next.0.map(|row| std::array::from_fn(|column| (0..4).map(|k| row[k] * self.0[k][column]).sum())))
    }

    /// The map from source positions to output positions.
    pub fn inverse(self) -> Result<Self> {
        // Gauss-Jordan elimination with partial pivoting.
        let (mut left, mut right) = (self.0, Self::IDENTITY.0);
        for column in 0..4 {
            let pivot = (column..4)
                .max_by(|&a, &b| left[a][column].abs().total_cmp(&left[b][column].abs()))
                .unwrap_or(column);
            left.swap(column, pivot);
            right.swap(column, pivot);
            let divisor = left[column][column];
            (left[column], right[column]) =
                (left[column].map(|m| m / divisor), right[column].map(|m| m / divisor));
            for row in (0..4).filter(|&row| row != column) {
                let factor = left[row][column];
                left[row] = std::array::from_fn(|k| left[row][k] - factor * left[column][k]);
                right[row] = std::array::from_fn(|k| right[row][k] - factor * right[column][k]);
            }
        }
        let finite = right.as_flattened().iter().all(|m| m.is_finite());
        require!(finite, "invert a transform", "matrix", format_args!("{:?}", self.0), "is singular");
        Ok(Self(right))
    }

    /// The source position of an output position.
    pub fn apply(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let [x, y, z, w] = self.0.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]);
        [x / w, y / w, z / w]
    }

    /// The matrix, row by row.
    pub const fn rows(&self) -> [[f64; 4]; 4] {
        self.0
    }

    /// Whether w is always 1.
    pub fn is_affine(&self) -> bool {
        self.0[3] == [0.0, 0.0, 0.0, 1.0]
    }
}

/// What a warp follows: a `&`[`Transform`], or a [field](Map::field) of displacements.
#[derive(Clone, Copy, Debug)]
pub struct Map<'a> {
    pub(crate) mapping: Mapping<'a>,
    pub(crate) origin: [u32; 3],
}

/// A [`Map`] as a backend sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Mapping<'a> {
    /// Three rows of a matrix.
    Affine([[f32; 4]; 3]),
    /// Four rows of a matrix.
    Projective([[f32; 4]; 4]),
    /// A displacement for each output texel, in its first channels.
    Field(Source<'a>),
}

impl<'a> Map<'a> {
    /// Each output texel comes from its own centre plus the field's texel at the same place. The field
    /// has the output's size, and a channel for each of the source's axes, x first, in texels.
    pub fn field(field: impl Into<Source<'a>>) -> Self {
        Self { mapping: Mapping::Field(field.into().first_level()), origin: [0; 3] }
    }

    /// Makes the target the tile at `origin` of a larger output, with the bits it has in the whole.
    /// A field still covers the tile alone.
    #[must_use]
    pub fn at(self, origin: [u32; 3]) -> Self {
        Self { origin, ..self }
    }
}

impl From<&Transform> for Map<'_> {
    fn from(transform: &Transform) -> Self {
        let rows @ [x, y, z, _] = transform.0.map(|row| row.map(|m| m as f32));
        let mapping =
            if transform.is_affine() { Mapping::Affine([x, y, z]) } else { Mapping::Projective(rows) };
        Self { mapping, origin: [0; 3] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_libraries_have_integer_centres() {
        let double = Transform::from_opencv_affine([[2.0, 0.0, 1.0], [0.0, 2.0, 0.0]]).unwrap();
        assert_eq!(double.apply([7.5, 4.5, 0.5]), [3.5, 2.5, 0.5]);
        let scipy = Transform::from_scipy([[2.0, 0.0], [1.0, 3.0]], [10.0, 20.0]);
        assert_eq!(scipy.apply([1.5, 2.5, 0.5]), [25.5, 14.5, 0.5]);
    }

    #[test]
    fn opencv_takes_a_homography_and_its_negative_alike() {
        // OpenCV's source texel (4, 2) goes to (2, 1).
        let matrix = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.25, 0.0, 1.0]];
        let [plain, negative] = [1.0, -1.0]
            .map(|sign| Transform::from_opencv_perspective(matrix.map(|row| row.map(|m| m * sign))).unwrap());
        assert_eq!(plain.rows(), negative.rows());
        assert_eq!(plain.apply([2.5, 1.5, 0.0])[..2], [4.5, 2.5]);
    }

    #[test]
    fn an_inverse_undoes_a_homography_and_a_singular_matrix_has_none() {
        let map = Transform::projective_2d([[0.0, 2.0, 1.0], [1.0, 0.5, -3.0], [0.01, 0.02, 1.0]]);
        let back = map.inverse().unwrap().apply(map.apply([3.0, 4.0, 0.0]));
        assert!((back[0] - 3.0).abs() < 1e-12 && (back[1] - 4.0).abs() < 1e-12);
        assert!(Transform::scale([1.0, 0.0, 1.0]).inverse().is_err());
    }

    #[test]
    fn rotation_is_counter_clockwise() {
        // What was at the right edge is now at the top.
        let from = Transform::rotation(Extent::d2(4, 4), std::f64::consts::FRAC_PI_2).apply([2.0, 0.0, 0.5]);
        assert_eq!(from.map(|p| (p * 1e9).round() / 1e9), [4.0, 2.0, 0.5]);
    }
}
