//! The matrix of a warp.

use crate::error::require;
use crate::{Extent, Result};

/// A projective map from output positions to source positions, both in texel coordinates, where
/// texel `i` has its centre at `i + 0.5`.
///
/// It is a 4×4 matrix on (x, y, z, 1), in `f64`. A 2D transform leaves z alone, so it turns each slice of a
/// volume, or each layer of an array. Where w is not positive, a warp gives the border.
///
/// ```
/// # use texelle_core::{Extent, Transform};
/// let halve = Transform::resize(Extent::d2(8, 8), Extent::d2(4, 4));
/// assert_eq!(halve.apply([0.5, 1.5, 0.0]), [1.0, 3.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    rows: [[f64; 4]; 4],
    /// Whether it stands for its negation too, so that a warp picks the sign.
    is_homography: bool,
}

impl Transform {
    /// Each output texel comes from the same place in the source.
    pub const IDENTITY: Self = Self::scale([1.0; 3]);

    /// A 2D affine map: `source = rows · (x, y, 1)`.
    pub const fn affine_2d([x, y]: [[f64; 3]; 2]) -> Self {
        Self::affine_3d([[x[0], x[1], 0.0, x[2]], [y[0], y[1], 0.0, y[2]], [0.0, 0.0, 1.0, 0.0]])
    }

    /// A homography: `source = (rows · (x, y, 1)) / w`.
    ///
    /// A matrix and its negation are one homography. A warp takes the one whose w is positive where the source's
    /// centre is seen; see [`seeing`](Self::seeing).
    pub const fn projective_2d([x, y, w]: [[f64; 3]; 3]) -> Self {
        let rows =
            [[x[0], x[1], 0.0, x[2]], [y[0], y[1], 0.0, y[2]], [0.0, 0.0, 1.0, 0.0], [w[0], w[1], 0.0, w[2]]];
        Self { rows, is_homography: true }
    }

    /// A 3D affine map: `source = rows · (x, y, z, 1)`.
    pub const fn affine_3d([x, y, z]: [[f64; 4]; 3]) -> Self {
        Self::projective_3d([x, y, z, [0.0, 0.0, 0.0, 1.0]])
    }

    /// A 3D projective map: `source = (rows · (x, y, z, 1)) / w`. Its sign is kept, as a camera's must be.
    pub const fn projective_3d(rows: [[f64; 4]; 4]) -> Self {
        Self { rows, is_homography: false }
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

    /// The warp of OpenCV's `warpAffine(src, M)`: a forward matrix with integer texel centres. It fails if
    /// the matrix is singular.
    pub fn from_opencv_affine(matrix: [[f64; 3]; 2]) -> Result<Self> {
        Self::affine_2d(matrix).about([0.5, 0.5, 0.0]).inverse()
    }

    /// The warp of OpenCV's `warpPerspective(src, M)`: a forward matrix with integer texel centres. It fails if
    /// the matrix is singular.
    pub fn from_opencv_perspective(matrix: [[f64; 3]; 3]) -> Result<Self> {
        Self::projective_2d(matrix).about([0.5, 0.5, 0.0]).inverse()
    }

    /// The warp of SciPy's `affine_transform(input, matrix, offset)` in one, two or three dimensions:
    /// output to source, with integer texel centres and axes in NumPy's order, x last.
    pub fn from_scipy<const N: usize>(matrix: [[f64; N]; N], offset: [f64; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a transform has one to three axes") };
        let mut rows = Self::IDENTITY.rows;
        for (row, (from, offset)) in rows.iter_mut().zip(matrix.into_iter().zip(offset).rev()) {
            row.iter_mut().zip(from.into_iter().rev()).for_each(|(to, m)| *to = m);
            row[3] = offset;
        }
        Self::projective_3d(rows).about([0.5; 3])
    }

    /// The same map with its origin moved to `centre`, in the output and the source alike.
    #[must_use]
    pub fn about(self, centre: [f64; 3]) -> Self {
        Self::translation(centre.map(|c| -c)).then(self).then(Self::translation(centre))
    }

    /// Maps a position by `self`, and the result by `next`.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        let times =
            |row: [f64; 4]| std::array::from_fn(|column| (0..4).map(|k| row[k] * self.rows[k][column]).sum());
        let keeps_sign = |step: Self| !step.is_homography && !step.is_affine();
        let is_homography =
            (self.is_homography || next.is_homography) && !keeps_sign(self) && !keeps_sign(next);
        Self { rows: next.rows.map(times), is_homography }
    }

    /// A homography with the sign that makes w positive where the source position `seen` appears in the output. That
    /// sign is then kept. Any other transform is as it was.
    #[must_use]
    pub fn seeing(self, seen: [f64; 2]) -> Self {
        let [x, y, _, w] = self.rows;
        // By Cramer's rule, w there is the ratio of two determinants that differ in their last column.
        let determinant = |[a, b, c]: [f64; 3]| {
            a * (y[0] * w[1] - y[1] * w[0]) - b * (x[0] * w[1] - x[1] * w[0])
                + c * (x[0] * y[1] - x[1] * y[0])
        };
        let signs = [[x[3], y[3], w[3]], [seen[0], seen[1], 1.0]].map(determinant);
        // Where that says nothing, as for a singular matrix, the output's origin decides.
        let behind = if signs.contains(&0.0) { w[3] < 0.0 } else { (signs[0] < 0.0) != (signs[1] < 0.0) };
        let signed = |row: [f64; 4]| if self.is_homography && behind { row.map(|m| 0.0 - m) } else { row };
        Self::projective_3d([signed(x), signed(y), self.rows[2], signed(w)])
    }

    /// The map from source positions to output positions. It fails if the matrix is singular.
    pub fn inverse(self) -> Result<Self> {
        // Gauss-Jordan elimination with partial pivoting.
        let (mut left, mut right) = (self.rows, Self::IDENTITY.rows);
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
        require!(finite, "invert a transform", "matrix", format_args!("{:?}", self.rows), "is singular");
        Ok(Self { rows: right, ..self })
    }

    /// The source position of an output position.
    pub fn apply(&self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let [x, y, z, w] = self.rows.map(|row| row[0] * x + row[1] * y + row[2] * z + row[3]);
        [x / w, y / w, z / w]
    }

    /// The matrix, row by row.
    pub const fn rows(&self) -> [[f64; 4]; 4] {
        self.rows
    }

    /// Whether w is always 1.
    pub fn is_affine(&self) -> bool {
        self.rows[3] == [0.0, 0.0, 0.0, 1.0]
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
        assert_eq!(plain.seeing([4.0; 2]).rows(), negative.seeing([4.0; 2]).rows());
        assert_eq!(plain.apply([2.5, 1.5, 0.0])[..2], [4.5, 2.5]);
    }

    #[test]
    fn a_homography_sees_its_source_and_a_camera_keeps_its_sign() {
        let floor = [[-4.0, -2.0, 20.0], [0.0, -6.0, 24.0], [0.0, -0.5, 1.0]];
        for sign in [1.0, -1.0] {
            let homography = Transform::projective_2d(floor.map(|row| row.map(|m| m * sign)));
            assert_eq!(homography.seeing([4.0; 2]).rows()[3], [0.0, 0.5, 0.0, -1.0]);
            let camera = Transform::projective_3d(homography.rows());
            assert_eq!(camera.seeing([4.0; 2]), camera);
        }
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
