//! What a warp follows: matrices, a field of displacements, or one after the other.

use super::operand::Operand;
use crate::array::Strided;
use crate::exact::Matrix;
use crate::{ArrayView, Coordinates, Extent, Filter, Input, Transform};

/// Takes the centre of each texel of a warp's target to a position in its source: through a matrix, and then by a
/// field's displacement, if it has one.
///
/// A `&`[`Transform`] is a map, and so is a slice of them, with one for each entry of the target's batch, or for each
/// of its layers.
///
/// ```
/// use texelle_core::{ArrayView, Extent, Filter, Map, Transform};
///
/// /// An affine alignment, refined by B-spline control points that are 8 texels apart.
/// fn refined<'a>(alignment: &Transform, control_points: ArrayView<'a>) -> Map<'a> {
///     let to_controls = Transform::scale([1.0 / 8.0; 3]).then(Transform::translation([1.5; 3]));
///     Map::from(alignment).with_field(control_points).coarse(Filter::BSpline, &to_controls)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Map<'a>(pub(crate) Mapping<'a>);

/// A [`Map`] as a backend sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Mapping<'a> {
    /// Its matrix or matrices.
    pub matrices: Matrices<'a>,
    /// Displacements in the first channels, which are added to what the matrix gives.
    pub field: Option<Operand<'a>>,
    /// What the displacements are multiplied by.
    pub field_scale: f64,
    /// The filter of a coarse field, and the affine map from the target's texel coordinates to its own.
    pub coarse: Option<(Filter, Transform)>,
    /// What the matrix takes and gives, and the unit of the displacements.
    pub coordinates: Coordinates,
    /// Where the target lies in the whole output.
    pub origin: [u32; 3],
}

/// The matrices of a [`Mapping`]. A single one serves all entries.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Matrices<'a> {
    /// One, which is finite.
    One(Transform),
    /// A finite one for each entry.
    Host(&'a [Transform]),
    /// One for each entry of the array's batch, with its columns along x and its rows along y. There is a column for
    /// each axis of the target and then one for 1, and a row for each axis of the source and then perhaps one for w.
    Device {
        /// The floats.
        array: Strided<'a>,
        /// Whether the axes are listed from the last to the first.
        reversed: bool,
    },
}

impl<'a> Map<'a> {
    fn new(matrices: Matrices<'a>) -> Self {
        let coordinates = Coordinates::Texels;
        Self(Mapping { matrices, field: None, field_scale: 1.0, coarse: None, coordinates, origin: [0; 3] })
    }

    /// Matrices in an array of floats, so that they need not leave the device: a batch of 2D images of one channel.
    ///
    /// Each has a row for every axis of the source, x first, and then one for w if it is projective. It has a column
    /// for every axis of the target, and then one for the translation.
    pub fn matrices(matrices: ArrayView<'a>) -> Self {
        Self::new(Matrices::Device { array: matrices.strided(), reversed: false })
    }

    /// As [`matrices`](Self::matrices), with the axes of the rows and columns in NumPy's order, x last.
    pub fn matrices_x_last(matrices: ArrayView<'a>) -> Self {
        Self::new(Matrices::Device { array: matrices.strided(), reversed: true })
    }

    /// Each output texel comes from its own centre plus the field's texel at the same place. The field has the
    /// output's size, and a channel for each of the source's axes, x first. A batch of one is shared by all entries.
    pub fn field(field: impl Into<Input<'a>>) -> Self {
        Self::from(&Transform::IDENTITY).with_field(field)
    }

    /// Adds a [field](Self::field)'s displacement to where the matrix takes each texel.
    #[must_use]
    pub fn with_field(self, field: impl Into<Input<'a>>) -> Self {
        Self(Mapping { field: Some(field.into().0.first_level()), ..self.0 })
    }

    /// Multiplies the field's displacements, as by the time step of a flow.
    #[must_use]
    pub fn scaled(self, field_scale: f64) -> Self {
        Self(Mapping { field_scale, ..self.0 })
    }

    /// Lets the field lie on a grid of its own, from which it is sampled with its edges clamped: by
    /// [`Filter::Linear`], or by a B-spline whose control points it holds.
    ///
    /// `to_field` is affine, and takes the target's texel coordinates to the field's. [`Transform::resize`] makes
    /// the one that stretches the field over the target.
    #[must_use]
    pub fn coarse(self, filter: Filter, to_field: &Transform) -> Self {
        Self(Mapping { coarse: Some((filter, *to_field)), ..self.0 })
    }

    /// Sets what the matrix takes and gives, and the unit of the displacements. The default is texels.
    #[must_use]
    pub fn coordinates(self, coordinates: Coordinates) -> Self {
        Self(Mapping { coordinates, ..self.0 })
    }

    /// Makes the target the tile at `origin` of a larger output, with the bits it has in the whole. A field covers
    /// the tile alone, unless it is coarse. The coordinates must be texels or indices.
    #[must_use]
    pub fn at(self, origin: [u32; 3]) -> Self {
        Self(Mapping { origin, ..self.0 })
    }
}

impl<'a> Mapping<'a> {
    /// Its matrices, if they are an array.
    pub(crate) fn device_matrices(&self) -> Option<Operand<'a>> {
        if let Matrices::Device { array, .. } = self.matrices { Some(Operand::Array(array)) } else { None }
    }

    /// The matrix of a transform of this map, between a source and a target of these sizes.
    pub fn matrix(&self, transform: &Transform, source: Extent, target: [u32; 3]) -> Matrix {
        let (scale, offset) = self.coordinates.to_index(source.width());
        let (scale_y, offset_y) = self.coordinates.to_index(source.height());
        let middle = |n: u32, scale: f64, offset| ((f64::from(n) - 1.0) / 2.0 - offset) / scale.max(0.5);
        let centre = [middle(source.width(), scale, offset), middle(source.height(), scale_y, offset_y)];
        let mut rows = transform.seeing(centre).rows();
        if let [0.0, 0.0, 0.0, w] = rows[3]
            && w > 0.0
        {
            rows = rows.map(|row| row.map(|m| m / w));
        }
        rows[source.dimensions()..3].fill([0.0; 4]);
        Matrix { rows, coordinates: self.coordinates, source: source.to_array(), target }
    }

    /// The filter of a coarse field, and the matrix that leads to its texels.
    pub fn coarse_matrix(&self) -> Option<(Filter, Matrix)> {
        let ((filter, to_field), field) = self.coarse.zip(self.field)?;
        Some((filter, Matrix::in_texels(&to_field, field.extent())))
    }
}

impl Matrix {
    /// The matrix of a transform between texel coordinates, into a source of this extent.
    pub fn in_texels(transform: &Transform, source: Extent) -> Self {
        Map::from(transform).0.matrix(transform, source, [1; 3])
    }
}

impl From<&Transform> for Map<'_> {
    fn from(transform: &Transform) -> Self {
        Self::new(Matrices::One(*transform))
    }
}

impl<'a> From<&'a [Transform]> for Map<'a> {
    fn from(transforms: &'a [Transform]) -> Self {
        if let [one] = transforms { one.into() } else { Self::new(Matrices::Host(transforms)) }
    }
}

impl<'a> From<&'a Vec<Transform>> for Map<'a> {
    fn from(transforms: &'a Vec<Transform>) -> Self {
        transforms[..].into()
    }
}

impl<'a, const N: usize> From<&'a [Transform; N]> for Map<'a> {
    fn from(transforms: &'a [Transform; N]) -> Self {
        transforms[..].into()
    }
}
