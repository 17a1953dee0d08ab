//! From the texels of a warp's target to positions in its source.

use std::array;

use texelle_core::backend::exact::{Affine, Knots, Matrix, Projective};
use texelle_core::backend::{Mapping, Matrices, Operand};
use texelle_core::{Extent, Result};

use super::affine::Stepper;
use super::field::{Field, FieldReader};
use super::{AxisPositions, Positions, entry_axis};
use crate::elements::Elements;
use crate::lanes::{Float, LANES, Lanes, Mask, mask_where};
use crate::patch::{Index, Patch, PatchShape};
use crate::simd::vectorized;

/// A warp's map, with the memory that it reads. All threads share it.
pub struct Map<'a> {
    pub mapping: Mapping<'a>,
    pub field: Option<Field<'a>>,
    matrices: Option<Elements<'a>>,
    source: Extent,
    /// The size of the target, with its batch.
    pub target: Index,
    /// The axis of the target that counts its entries, and the entry at its start.
    entries: (usize, u32),
}

impl<'a> Map<'a> {
    /// `read` gives the elements of the field and the matrices.
    pub fn new(
        mapping: Mapping<'a>,
        from: &Operand<'_>,
        to: &Operand<'_>,
        read: impl Fn(&Operand<'a>) -> Result<Elements<'a>>,
    ) -> Result<Self> {
        let (source, [width, height, depth]) = (from.extent(), to.size());
        let field = mapping
            .field
            .map(|field| read(&field).map(|elements| Field::new(&mapping, field, elements, source)));
        let matrices = match mapping.matrices {
            Matrices::Device { array, .. } => Some(read(&Operand::Array(array))?),
            _ => None,
        };
        let entries = if entry_axis(from, to) == 2 { (2, mapping.origin[2]) } else { (3, 0) };
        let target = [width, height, depth, to.batch()].map(|n| n as usize);
        Ok(Self { mapping, field: field.transpose()?, matrices, source, target, entries })
    }

    /// The entry that a texel of the target belongs to.
    pub fn entry(&self, texel: Index) -> usize {
        texel[self.entries.0] + self.entries.1 as usize
    }

    /// The same map, with its entries counted along this axis of the target, from `first`.
    pub fn with_entries(self, axis: usize, first: u32) -> Self {
        Self { entries: (axis, first), ..self }
    }

    /// The axis of the target that counts its entries.
    pub fn entry_axis(&self) -> usize {
        self.entries.0
    }

    /// Whether all entries have the same matrix.
    pub fn has_one_matrix(&self) -> bool {
        matches!(self.mapping.matrices, Matrices::One(_))
            || self.matrices.is_some_and(|all| all.size()[3] == 1)
    }

    /// A shape for the patches of a tile, in each of which all texels have the same matrix.
    pub fn patch_shape(&self, mut tile: Index) -> PatchShape {
        if !self.has_one_matrix() {
            tile[self.entries.0] = 1;
        }
        PatchShape::new(tile)
    }

    /// The matrix of an entry, and its exact form if it takes that route.
    pub fn matrix(&self, entry: usize) -> (Matrix, Option<Affine>) {
        let (source, target) = (self.source, array::from_fn(|axis| self.target[axis] as u32));
        let (matrix, has_w) = match (self.mapping.matrices, &self.matrices) {
            (Matrices::One(transform), _) => (self.mapping.matrix(&transform, source, target), false),
            (Matrices::Host(all), _) => (self.mapping.matrix(&all[entry], source, target), false),
            (Matrices::Device { reversed, .. }, Some(all)) => {
                let (rows, coordinates) =
                    (read_rows(all, entry, source.dimensions(), reversed), self.mapping.coordinates);
                (
                    Matrix { rows, coordinates, source: source.to_array(), target },
                    all.size()[1] > source.dimensions(),
                )
            }
            _ => unreachable!("core has no other matrices"),
        };
        (matrix, matrix.affine().filter(|_| !has_w))
    }
}

/// Where a row or column of a matrix with so many axes lies among four. The last is for w, or for the translation.
pub fn place_in_rows(index: usize, axes: usize, reversed: bool) -> usize {
    match index < axes {
        true if reversed => axes - 1 - index,
        true => index,
        false => 3,
    }
}

/// The rows x, y, z and w of an entry's matrix, for a source with so many axes.
fn read_rows(matrices: &Elements<'_>, entry: usize, axes: usize, reversed: bool) -> [[f64; 4]; 4] {
    let place = |index, axes| place_in_rows(index, axes, reversed);
    let ([width, height, ..], mut rows) =
        (matrices.size(), [[0.0; 4], [0.0; 4], [0.0; 4], [0.0, 0.0, 0.0, 1.0]]);
    for y in 0..height {
        let mut given = [0.0; 4];
        matrices.load_row([0, y, 0, entry], 0, &mut given[..width]);
        (0..width).for_each(|x| rows[place(y, axes)][place(x, width - 1)] = given[x]);
    }
    rows
}

/// How a matrix is applied.
#[expect(clippy::large_enum_variant, reason = "there is one for each thread, on its stack")]
pub enum Route<P> {
    Exact(Stepper),
    Rounded(Projective<P>),
}

/// Follows a map for one patch after another, all of one shape.
pub struct Mapper<'a, P> {
    pub map: &'a Map<'a>,
    pub field: Option<FieldReader<'a, P>>,
    /// The matrix of the latest patch, and the entry that it was made for.
    pub matrix: Matrix,
    pub route: Route<P>,
    entry: usize,
    /// The field's displacements in the latest patch, in texels.
    pub displacements: [Lanes<P>; 3],
    /// Its texel coordinates before those, if the route is rounded.
    pub projected: [Lanes<P>; 3],
}

impl<'a, P: Float> Mapper<'a, P> {
    /// For patches of a shape from [`Map::patch_shape`], the first of which starts at `start`.
    pub fn new(map: &'a Map<'a>, shape: PatchShape, start: Index) -> Self {
        let (entry, field) =
            (map.entry(start), map.field.as_ref().map(|field| FieldReader::new(field, shape)));
        let (matrix, route) = Self::route(map, entry, shape);
        Self {
            map,
            field,
            matrix,
            route,
            entry,
            displacements: [[P::ZERO; _]; _],
            projected: [[P::ZERO; _]; _],
        }
    }

    fn route(map: &Map<'_>, entry: usize, shape: PatchShape) -> (Matrix, Route<P>) {
        match map.matrix(entry) {
            (matrix, Some(affine)) => (matrix, Route::Exact(Stepper::new(affine, shape))),
            (matrix, None) => (matrix, Route::Rounded(matrix.rounded())),
        }
    }

    #[cold]
    fn turn_to(&mut self, entry: usize, shape: PatchShape) {
        (self.entry, (self.matrix, self.route)) = (entry, Self::route(self.map, entry, shape));
    }

    /// Sets the positions of a patch, which are not yet confined. Those whose w is not positive are the border.
    #[inline]
    pub fn find(&mut self, patch: &Patch, knots: Knots, positions: &mut Positions<P>) {
        let (map, entry) = (self.map, self.map.entry(patch.start));
        if entry != self.entry && !map.has_one_matrix() {
            self.turn_to(entry, patch.shape);
        }
        let (axes, origin) = (&mut positions.axes[..map.source.dimensions()], map.mapping.origin);
        positions.border = patch.idle();
        match &self.route {
            Route::Exact(stepper) => {
                stepper.find(array::from_fn(|a| patch.start[a] as u32 + origin[a]), knots, axes)
            }
            Route::Rounded(projective) => {
                let (target, coordinates) = ((patch, origin), &mut self.projected);
                positions.border |= match axes.len() {
                    1 => vectorized!(project::<P, 1>, projective, target, knots, coordinates, &mut *axes),
                    2 => vectorized!(project::<P, 2>, projective, target, knots, coordinates, &mut *axes),
                    _ => vectorized!(project::<P, 3>, projective, target, knots, coordinates, &mut *axes),
                };
            }
        }
        if let Some(field) = &mut self.field {
            field.read(patch, &mut self.displacements);
            for (positions, texels) in axes.iter_mut().zip(&self.displacements) {
                vectorized!(AxisPositions::<P>::shift, &mut *positions, texels);
            }
        }
        vectorized!(Patch::indices, patch, map.entries.0, map.entries.1, &mut positions.layers);
    }
}

/// Sets the coordinates of the centre of each lane's texel, in a patch of a target that lies at `origin`.
#[inline(always)]
pub fn centres<P: Float>(
    matrix: &Projective<P>,
    patch: &Patch,
    origin: [u32; 3],
    centres: &mut [Lanes<P>; 3],
) {
    for (axis, centres) in centres.iter_mut().enumerate() {
        let ([scale, offset], first) = (matrix.of_index[axis], patch.start[axis] as u32 + origin[axis]);
        let centre = |texel: u32| P::of((texel as i32).into()).mul_add(scale, offset);
        if patch.size[axis] == 1 {
            *centres = [centre(first); LANES];
        } else {
            (0..LANES).for_each(|lane| centres[lane] = centre(first + patch.shape.offset(lane, axis)));
        }
    }
}

/// Sets the texel coordinates and the positions that a matrix in floats gives along `N` axes, and returns the lanes whose
/// w is not positive.
#[inline(always)]
fn project<P: Float, const N: usize>(
    matrix: &Projective<P>,
    (patch, origin): (&Patch, [u32; 3]),
    knots: Knots,
    coordinates: &mut [Lanes<P>; 3],
    positions: &mut [AxisPositions<P>],
) -> Mask {
    let mut w = [P::ZERO; LANES];
    centres(matrix, patch, origin, coordinates);
    for (lane, w) in w.iter_mut().enumerate() {
        let centre = [coordinates[0][lane], coordinates[1][lane], coordinates[2][lane]];
        *w = matrix.product(3, centre).0;
        for (axis, coordinates) in coordinates[..N].iter_mut().enumerate() {
            coordinates[lane] = matrix.texel_coordinate(axis, centre).unwrap_or(P::ZERO);
        }
    }
    for (positions, coordinates) in positions[..N].iter_mut().zip(coordinates) {
        positions.set_texel_coordinates(coordinates, P::ONE, knots);
    }
    !mask_where(
        #[inline(always)]
        |lane| w[lane] > P::ZERO,
    )
}
