//! The rules of `warp`.

use std::fmt::Display;

use super::map::{Mapping, Matrices};
use super::operand::Operand;
use super::sampling::{
    check_batch, check_covers, check_ends, check_entries, check_filtered_at_points, check_floats,
    check_sampled, working_precision,
};
use super::{Op, Operation};
use crate::array::Strided;
use crate::error::require;
use crate::exact::{Polynomials, Probes, length2};
use crate::{Coordinates, Extent, Input, Map, Output, Precision, Result, Sampler, SamplerDesc, Transform};

impl<'a> Operation<'a> {
    /// See [`Device::warp`](crate::Device::warp).
    pub fn warp(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        map: impl Into<Map<'a>>,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        Self::checked(plan_warp(from.into().0, *sampler.desc(), map.into().0, to.into().0)?)
    }
}

/// Checks a `warp`, and settles its levels and its precision.
pub(super) fn plan_warp<'a>(
    mut from: Operand<'a>,
    mut sampler: SamplerDesc,
    mapping: Mapping<'a>,
    to: Operand<'a>,
) -> Result<Op<'a>> {
    const OPERATION: &str = "warp";
    sampler.normalized = false;
    check_filtered_at_points(OPERATION, &from, &sampler)?;
    let (shape, origin) = (from.shape(), mapping.origin);
    let advice = "is sampled by direction: warp one face, or use `sample`";
    require!(!shape.is_cube(), OPERATION, "source shape", shape, "{advice}");
    Extent::new(std::array::from_fn(|axis| origin[axis].saturating_add(to.size()[axis]).max(1)), 3)
        .check("warp a tile")?;
    require!(
        origin == [0; 3] || matches!(mapping.coordinates, Coordinates::Texels | Coordinates::Indices),
        "warp a tile",
        "coordinates",
        format_args!("{:?}", mapping.coordinates),
        "depend on the size of the whole output: give the map in texels or indices"
    );
    check_ends(OPERATION, &from, &to, origin)?;
    if let (true, Operand::Array(_)) = (shape.is_array(), to) {
        check_entries(OPERATION, "layer count", from.size()[2] as usize, &from, &to, origin)?;
    }
    check_matrices(&mapping, &from, &to)?;
    check_field(&mapping, &from, &to)?;
    if sampler.precision != Precision::Hardware && stays_in_level_0(&from, &sampler, &mapping, &to) {
        (from, sampler.min_filter) = (from.first_level(), sampler.mag_filter);
    }
    sampler.precision = working_precision(&from, sampler.precision, sampler.picks(from.levels()), &to);
    Ok(Op::Warp { from, sampler, mapping, to })
}

/// Whether a warp from a chain shrinks nowhere. From one level its positions keep all their bits.
fn stays_in_level_0(
    from: &Operand<'_>,
    sampler: &SamplerDesc,
    mapping: &Mapping<'_>,
    to: &Operand<'_>,
) -> bool {
    let Mapping { matrices: Matrices::One(transform), field: None, coordinates: Coordinates::Texels, .. } =
        mapping
    else {
        return false;
    };
    if from.levels() == 1 || !transform.is_affine() || from.frame().is_some_and(|frame| frame.first_level > 0)
    {
        return false;
    }
    let rows = transform.rows();
    let gradients = [0, 1, 2].map(|axis| [0, 1, 2].map(|row| rows[row][axis] as f32));
    let length = |gradient| length2(gradient, from.shape().dimensions());
    let probes = Probes::new(&gradients[..to.shape().dimensions()], sampler.anisotropy, length);
    probes.count == 1 && (probes.lod + sampler.lod_bias).max(sampler.min_lod).min(sampler.max_lod) <= 0.0
}

fn check_matrices(mapping: &Mapping<'_>, from: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
    let check_finite = |transform: &Transform| {
        let rows = transform.rows();
        let finite = rows.as_flattened().iter().all(|&m| (m as f32).is_finite());
        require!(finite, "warp", "matrix", format_args!("{rows:?}"), "is not finite in f32");
        Ok(())
    };
    let count = match mapping.matrices {
        Matrices::One(transform) => return check_finite(&transform),
        Matrices::Host(transforms) => {
            transforms.iter().try_for_each(check_finite).map(|()| transforms.len())?
        }
        Matrices::Device { array, .. } => {
            check_matrix_layout("warp", &array, from, to)?;
            array.axes.batch as usize
        }
    };
    check_entries("warp", "matrix count", count, from, to, mapping.origin)
}

/// Checks that an array has the rows and columns of matrices that lead from `to` to `from`.
pub(super) fn check_matrix_layout(
    operation: &str,
    array: &Strided<'_>,
    from: &Operand<'_>,
    to: &Operand<'_>,
) -> Result<()> {
    check_floats(operation, "matrices'", &Operand::Array(*array))?;
    let (rows, columns) = (from.shape().dimensions() as u32, to.shape().dimensions() as u32 + 1);
    let [width, height, depth] = array.axes.extent.to_array();
    // The z of a volume may count layers, which need no column.
    let layered = matches!(to, Operand::Texels(_)) && rows < 3 && columns == 4 && width == 3;
    require!(
        (width == columns || layered)
            && (rows..=rows + 1).contains(&height)
            && [depth, array.axes.channels] == [1; 2],
        operation,
        "matrix layout",
        format_args!("({})", array.axes),
        "is not one channel of {columns}×{rows}, or of {columns}×{} with a row for w",
        rows + 1
    );
    Ok(())
}

fn check_field(mapping: &Mapping<'_>, from: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
    let Some(field) = &mapping.field else {
        let plain = mapping.coarse.is_none() && mapping.field_scale == 1.0;
        require!(plain, "warp", "map", "with no field", "cannot be scaled or coarse");
        return Ok(());
    };
    let (axes, scale) = (from.shape().dimensions(), mapping.field_scale);
    let (name, holds): (_, &dyn Display) = match field {
        Operand::Texels(field) => ("field format", &field.format("warp")?),
        Operand::Array(array) => {
            check_floats("warp", "field", field)?;
            ("field layout", &array.axes)
        }
    };
    require!(
        field.channels() as usize >= axes,
        "warp",
        name,
        holds,
        "has fewer channels than the source's {axes} axes"
    );
    require!((scale as f32).is_finite(), "warp", "field scale", scale, "is not finite in f32");
    let Some((filter, matrix)) = mapping.coarse_matrix() else {
        return check_covers("warp", "field", field, to);
    };
    let name = format_args!("{filter:?}");
    let blends = !filter.picks() && Polynomials::of(filter).is_some();
    require!(blends, "warp", "coarse field's filter", name, "does not blend at any position");
    check_sampled("warp", field, &SamplerDesc::new(filter))?;
    let rows = format_args!("{:?}", matrix.rows);
    require!(
        matrix.affine().is_some(),
        "warp",
        "map to the coarse field",
        rows,
        "is not affine, or is far too large"
    );
    require!(!field.shape().is_cube(), "warp", "field shape", field.shape(), "is sampled by direction");
    require!(!field.is_empty() || to.is_empty(), "warp", "coarse field", field.extent(), "is empty");
    let (layers, depth) = (field.size()[2], to.size()[2]);
    require!(
        !field.shape().is_array() || layers == depth,
        "warp",
        "field's layer count",
        layers,
        "is not the target's {depth}"
    );
    check_batch("warp", "field", field, to)
}
