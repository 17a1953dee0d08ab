//! Where each texel of a target comes from, as `kernels/operations/map.h` takes it: points, or matrices and a field.

use std::array::from_fn;

use texelle_core::backend::exact::{Affine, Fixed, Knots, Matrix, Real};
use texelle_core::backend::{Mapping, Matrices, Operand, Strided};
use texelle_core::{
    Coordinates, Error, Filter, KernelType, Precision, Result, SamplerDesc, Scalar, Transform,
};

use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::launch::Launch;
use crate::storage::array::{LocatedArray, LocatedOperand};
use crate::storage::scratch::Scratch;

static MATRICES: Builtin =
    builtin!("matrices", helpers: ["reals.h", "fixed.h", "matrices.h"], body: "matrices.c");
static STORE_WORDS: Builtin = builtin!("store_words", body: "store_words.c");

// A matrix in memory is 64-bit words: its steps, and then the parts that start at these. `fixed.h` has their twins.
const ROWS_WORD: usize = 24;
const EXACT_WORD: usize = 40;
/// Whether it is [tame](is_tame).
const TAME_WORD: usize = 41;
const MATRIX_WORDS: usize = 42;

/// The points or the map of one call, ready for any of its kernels.
pub(super) struct DeviceMap<'a, D: Driver> {
    places: Places<'a, D>,
    /// The one matrix, or else the identity. Either way it has the coordinates, and the sizes that they count.
    matrix: Matrix,
    /// The axes of the source.
    axes: usize,
    field: Option<Field<'a, D>>,
    /// Where the target lies in the whole output.
    origin: [u32; 3],
    /// Whether positions are found in doubles.
    pub doubles: bool,
}

enum Places<'a, D: Driver> {
    /// With whether each has a layer.
    Points(LocatedArray<'a, D>, bool),
    /// The one matrix, with its exact form if it has one.
    Matrix(Option<Affine>),
    /// Each has [`MATRIX_WORDS`]. With `affine`, most are likely to be exact and tame.
    Matrices { words: Scratch<'a, D>, count: u32, affine: bool },
}

struct Field<'a, D: Driver> {
    values: LocatedOperand<'a, D>,
    scale: f64,
    /// The filter of a coarse one, and the map to it.
    coarse: Option<(Filter, Affine)>,
}

/// Fixed-point numbers as pairs of words.
pub(super) fn words_of<const N: usize>(values: &[Fixed]) -> [u64; N] {
    from_fn(|i| (values[i / 2] >> (i % 2 * 64)) as u64)
}

/// One past the last index of a target at `origin`, with a margin for the tiles that overhang it.
fn far_corner(matrix: &Matrix, origin: [u32; 3]) -> [u32; 3] {
    from_fn(|axis| origin[axis] + matrix.target[axis] + 64)
}

/// Whether an exact matrix keeps a target well within the limit of coordinates. Positions then need no clamping.
fn is_tame(affine: &Affine, far: [u32; 3]) -> bool {
    let reach = |row: &[Fixed; 4]| (0..3).map(|axis| row[axis].abs() * Fixed::from(far[axis])).sum::<Fixed>();
    affine.rows.iter().all(|row| (reach(row) + row[3].abs()) >> 64 < 1 << 30)
}

fn matrix_words(matrix: &Matrix, far: [u32; 3], doubles: bool) -> [u64; MATRIX_WORDS] {
    let mut words = [0; MATRIX_WORDS];
    if let Some(affine) = matrix.affine() {
        words[..ROWS_WORD].copy_from_slice(&words_of::<ROWS_WORD>(affine.rows.as_flattened()));
        (words[EXACT_WORD], words[TAME_WORD]) = (1, is_tame(&affine, far).into());
    }
    match doubles {
        true => words[ROWS_WORD..EXACT_WORD].copy_from_slice(bytemuck::cast_slice(&matrix.rows)),
        false => {
            let rows: [u64; 8] = bytemuck::cast(matrix.rounded::<f32>().rows);
            words[ROWS_WORD..][..8].copy_from_slice(&rows);
        }
    }
    words
}

impl<'a, D: Driver> Operations<'a, D> {
    /// The map of the points at which `from` is sampled.
    pub(super) fn map_of_points(
        &self,
        from: &Operand<'_>,
        points: &Operand<'a>,
        coordinates: Coordinates,
        doubles: bool,
    ) -> Result<DeviceMap<'a, D>> {
        let (source, target) = (from.extent().to_array(), points.size());
        let points = self.gpu.locate_array(&points.as_array(Scalar::F32)?)?;
        Ok(DeviceMap {
            places: Places::Points(points, from.shape().is_array()),
            matrix: Matrix { rows: Transform::IDENTITY.rows(), coordinates, source, target },
            axes: from.shape().dimensions(),
            field: None,
            origin: [0; 3],
            doubles,
        })
    }

    /// The map of a warp from `from` to a target of some size. For several matrices, or those on the device, it queues
    /// the work that gets them ready.
    pub(super) fn map_of_warp(
        &self,
        from: &Operand<'_>,
        mapping: &Mapping<'a>,
        target: [u32; 3],
        doubles: bool,
    ) -> Result<DeviceMap<'a, D>> {
        let (source, axes) = (from.extent(), from.shape().dimensions());
        let of = |transform: &Transform| mapping.matrix(transform, source, target);
        let matrix = of(if let Matrices::One(transform) = &mapping.matrices {
            transform
        } else {
            &Transform::IDENTITY
        });
        let far = far_corner(&matrix, mapping.origin);
        let places = match mapping.matrices {
            Matrices::One(_) => Places::Matrix(matrix.affine()),
            Matrices::Host(transforms) => self.store_matrices(
                transforms.iter().map(|transform| matrix_words(&of(transform), far, doubles)),
            )?,
            Matrices::Device { array, reversed } => {
                self.convert_matrices(&array, reversed, (&matrix, far), axes, doubles)?
            }
            _ => return Err(Error::unsupported("warp", "this backend is older than the map")),
        };
        let coarse = mapping.coarse_matrix().and_then(|(filter, matrix)| Some((filter, matrix.affine()?)));
        let values = mapping.field.as_ref().map(|field| self.gpu.locate_operand(field)).transpose()?;
        let field = values.map(|values| Field { values, scale: mapping.field_scale, coarse });
        Ok(DeviceMap { places, matrix, axes, field, origin: mapping.origin, doubles })
    }

    fn store_matrices(
        &self,
        mut all: impl ExactSizeIterator<Item = [u64; MATRIX_WORDS]>,
    ) -> Result<Places<'a, D>> {
        /// So many fit the values of one launch.
        const EACH: usize = 6;
        let (count, bytes) = (all.len(), 8 * MATRIX_WORDS);
        let (scratch, mut exact) = (self.gpu.scratch((count * bytes) as u64)?, 0);
        for first in (0..count).step_by(EACH) {
            let words: [_; EACH] = from_fn(|_| all.next().unwrap_or([0; MATRIX_WORDS]));
            exact += words.iter().filter(|words| words[EXACT_WORD] == 1).count();
            self.launch(&STORE_WORDS)
                .small_array("words", words.as_flattened())
                .pointer_mut::<u64>("to", scratch.pointer((first * bytes) as u64))
                .run([(EACH.min(count - first) * MATRIX_WORDS) as u32, 1, 1])?;
        }
        Ok(Places::Matrices { words: scratch, count: count as u32, affine: 2 * exact >= count })
    }

    /// `like` has their coordinates and sizes.
    fn convert_matrices(
        &self,
        given: &Strided<'_>,
        reversed: bool,
        (like, far): (&Matrix, [u32; 3]),
        axes: usize,
        doubles: bool,
    ) -> Result<Places<'a, D>> {
        let (given, count) = (self.gpu.locate_array(given)?, given.axes.batch);
        let scratch = self.gpu.scratch(u64::from(count) * 8 * MATRIX_WORDS as u64)?;
        let to_index =
            like.source.map(|n| <[f64; 2]>::from(like.coordinates.to_index(n)).map(|x| (2.0 * x) as i64));
        self.launch(&MATRICES)
            .reals(false, doubles)
            .strided("given", &given)
            .pointer_mut::<u64>("matrices", scratch.pointer(0))
            .scalar::<[i64; 6]>("to_index", bytemuck::cast(to_index))
            .scalar::<[i64; 9]>("of_index", bytemuck::cast(like.target.map(|n| like.coordinates.of_index(n))))
            .scalar("far", far.map(|n| n as f32))
            .scalar("axes", axes as i32)
            .scalar("reversed", i32::from(reversed))
            .run([count, 1, 1])?;
        Ok(Places::Matrices { words: scratch, count, affine: given.axes.extent.height() as usize == axes })
    }
}

impl<'a, D: Driver> DeviceMap<'a, D> {
    /// Its exact form, if it is one affine matrix and nothing more.
    pub fn affine(&self) -> Option<&Affine> {
        if let (Places::Matrix(affine), None) = (&self.places, &self.field) { affine.as_ref() } else { None }
    }

    pub fn is_points(&self) -> bool {
        matches!(self.places, Places::Points(..))
    }

    /// Whether it reads a point or a field for each texel of the target.
    pub fn reads_for_each_texel(&self) -> bool {
        self.is_points() || self.field.is_some()
    }

    pub fn origin(&self) -> [i32; 3] {
        self.origin.map(|n| n as i32)
    }

    /// Declares all that `map.h` takes but [`Launch::reals`], for positions that count from these knots. It comes
    /// after a source that `source.h` is to reach.
    pub fn declare<'l>(&'l self, launch: &mut Launch<'l, D>, knots: Knots) {
        let coordinates = self.matrix.coordinates;
        let tame = match &self.places {
            Places::Matrix(Some(affine)) => is_tame(affine, far_corner(&self.matrix, self.origin)),
            Places::Matrices { affine, .. } => *affine,
            _ => false,
        };
        launch
            .scalar("origin", self.origin())
            .define("AXES", self.axes)
            .define("ON_EDGES", knots == Knots::Edges)
            .define("IN_TEXELS", coordinates == Coordinates::Texels)
            .define("FROM_EDGE", matches!(coordinates, Coordinates::Texels | Coordinates::Normalized))
            .define("POINTS_HAVE_LAYERS", matches!(self.places, Places::Points(_, true)))
            .define("TAME", tame);
        if self.doubles {
            self.declare_floats::<f64>(launch, knots)
        } else {
            self.declare_floats::<f32>(launch, knots)
        }

        match &self.places {
            Places::Points(points, _) => launch.define_as("MAP", "BY_POINTS").strided("points", points),
            Places::Matrix(affine) => {
                let is_identity = |affine: &Affine| {
                    (0..self.axes)
                        .all(|axis| affine.rows[axis] == from_fn(|column| Fixed::from(column == axis) << 64))
                };
                let kind = match affine {
                    Some(affine) if self.field.is_some() && is_identity(affine) => "BY_IDENTITY",
                    Some(_) => "BY_EXACT_MATRIX",
                    None => "BY_ROUNDED_MATRIX",
                };
                let steps = affine.as_ref().map_or([0; 24], |affine| words_of(affine.rows.as_flattened()));
                launch.define_as("MAP", kind).scalar("steps", steps)
            }
            Places::Matrices { words, count, .. } => launch
                .define_as("MAP", "BY_MATRICES")
                .pointer::<u64>("matrices", words.pointer(0))
                .scalar("last_matrix", *count as i32 - 1),
        };
        match &self.field {
            Some(field) => field.declare(launch, self.doubles),
            None => _ = launch.define("FIELD", 0),
        }
    }

    /// `units` is in the order of `map.h`.
    fn declare_floats<P: Real + KernelType>(&self, launch: &mut Launch<'_, D>, knots: Knots) {
        let (matrix, rounded) = (&self.matrix, self.matrix.rounded::<P>());
        let to_index = matrix.source.map(|n| matrix.coordinates.to_index(n));
        let field_scale = self.field.as_ref().map_or(1.0, |field| field.scale);
        let units = [
            rounded.to_texels.map(|[scale, _]| scale),
            to_index.map(|(_, offset)| P::of(offset) + knots.centre()),
            rounded.to_texels.map(|[_, offset]| offset),
            rounded.of_index.map(|[scale, _]| scale),
            rounded.of_index.map(|[_, offset]| offset),
            to_index.map(|(scale, _)| P::of(field_scale * scale)),
        ];
        launch.scalar::<[P; 18]>("units", from_fn(|i| units[i / 3][i % 3]));
        if let Places::Matrix(_) = self.places {
            launch.scalar::<[P; 16]>("rows", from_fn(|i| rounded.rows[i / 4][i % 4]));
        }
    }
}

impl<D: Driver> Field<'_, D> {
    fn declare<'l>(&'l self, launch: &mut Launch<'l, D>, doubles: bool) {
        let filter = self.coarse.map_or(Filter::Nearest, |(filter, _)| filter);
        let sampler =
            SamplerDesc::new(filter).precision(if doubles { Precision::Double } else { Precision::Exact });
        let has_slices = matches!(&self.values, LocatedOperand::Texels(texels) if self.coarse.is_none() || texels.shape.is_array());
        launch
            .source("field", &self.values, &sampler, doubles)
            .define("FIELD_IS_ARRAY", matches!(self.values, LocatedOperand::Array(_)))
            .define("FIELD_HAS_SLICES", has_slices);
        match &self.coarse {
            Some((_, affine)) => launch
                .define_as("FIELD", "COARSE_FIELD")
                .scalar("coarse_steps", words_of::<24>(affine.rows.as_flattened())),
            None => launch.define_as("FIELD", "DENSE_FIELD"),
        };
    }
}
