//! The rules of `sample` and `warp`, and of the sources and targets that every sampling verb has.

use std::fmt::Display;

use super::map::{Mapping, Matrices};
use super::operand::Operand;
use super::points::{Fetch, Lod, Records};
use super::{Op, Operation, check_storable};
use crate::array::Strided;
use crate::error::require;
use crate::exact::{Polynomials, Probes, length2};
use crate::{
    Coordinates, Element, Error, Extent, Filter, Format, Input, Map, Output, Points, Precision, Result,
    Sampler, SamplerDesc, Scalar, Storage, Transform,
};

impl<'a> Operation<'a> {
    /// See [`Device::sample`](crate::Device::sample). The points must be on the device.
    pub fn sample(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        Self::checked(plan_sample(from.into().0, *sampler.desc(), points.into(), to.into().0)?)
    }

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

pub(crate) fn plan_sample<'a>(
    from: Operand<'a>,
    mut sampler: SamplerDesc,
    points: Points<'a>,
    to: Operand<'a>,
) -> Result<Op<'a>> {
    const OPERATION: &str = "sample";
    let Records::Device(records) = points.records else {
        return Err(Error::invalid(
            OPERATION,
            "points",
            "on the host",
            "can only be given to `Device::sample`",
        ));
    };
    let (lod, fetch) = (points.lod, points.fetch);
    let sampler_counts = if sampler.normalized { Coordinates::Normalized } else { Coordinates::Texels };
    let coordinates = points.coordinates.filter(|_| !from.shape().is_cube()).unwrap_or(sampler_counts);
    sampler.normalized = coordinates == Coordinates::Normalized;
    check_query(&from, &sampler, lod, fetch)?;
    check_ends(OPERATION, &from, &to, [0; 3])?;
    let points = check_records(records, &from, lod)?;
    check_covers(OPERATION, "points'", &points, &to)?;
    let moves = fetch == Fetch::Texel || fetch == Fetch::Value && sampler.picks(from.levels());
    sampler.precision = working_precision(&from, sampler.precision, moves, &to);
    Ok(Op::Sample { from, sampler, points, coordinates, lod, fetch, to })
}

pub(crate) fn plan_warp<'a>(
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

/// The precision that a call works in. With `moves`, each result is one texel of the source.
pub(crate) fn working_precision(
    from: &Operand<'_>,
    asked: Precision,
    moves: bool,
    to: &Operand<'_>,
) -> Precision {
    let (source, target) = (from.scalar(), to.scalar());
    let integers = source.is_some_and(Scalar::is_integer) && target.is_some_and(Scalar::is_integer);
    let wide_integers = integers && source.is_some_and(|scalar| scalar.bytes() >= 4);
    // Where nobody asked for exact results, a device without doubles does its best in `f32`.
    let can = asked != Precision::Hardware || from.device().is_none_or(|device| device.doubles);
    let as_they_are = moves && (source == target || integers);
    if !as_they_are && ([source, target].contains(&Some(Scalar::F64)) || wide_integers && can) {
        Precision::Double
    } else if asked == Precision::Hardware && matches!(from, Operand::Array(_)) {
        Precision::Exact
    } else {
        asked
    }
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

/// The rules between a source and its sampler.
pub(crate) fn check_sampled(
    operation: impl Display + Copy,
    from: &Operand<'_>,
    sampler: &SamplerDesc,
) -> Result<()> {
    // A `Sampler` is a safe trait, so its descriptor cannot be taken on trust.
    sampler.check()?;
    let holds: &dyn Display = match from {
        Operand::Texels(source) => &source.format(operation)?,
        Operand::Array(array) => &array.scalar,
    };
    if [sampler.mag_filter, sampler.min_filter].contains(&Filter::Label) {
        let integers = from.scalar().is_some_and(Scalar::is_integer);
        require!(
            integers,
            operation,
            "source type",
            holds,
            "is not an integer, which the label filter needs"
        );
        require!(
            !from.shape().is_cube(),
            operation,
            "source shape",
            from.shape(),
            "does not take the label filter"
        );
    }
    let channels = from.channels();
    require!(
        !sampler.straight_alpha || matches!(channels, 2 | 4),
        operation,
        "channel count",
        channels,
        "is not the 2 or 4 that have an alpha"
    );
    from.frame().map_or(Ok(()), |frame| frame.check(operation, from, sampler))
}

/// As [`check_sampled`], for a verb or kernel that filters at any position.
pub(crate) fn check_filtered_at_points(
    operation: impl Display + Copy,
    from: &Operand<'_>,
    sampler: &SamplerDesc,
) -> Result<()> {
    for filter in [sampler.mag_filter, sampler.min_filter] {
        let resizes_only = matches!(filter, Filter::Box | Filter::Lanczos);
        require!(!resizes_only, operation, "filter", format_args!("{filter:?}"), "is only for `resize`");
    }
    check_sampled(operation, from, sampler)
}

/// The rules between a source and a target that lies at `origin` in the whole output.
pub(crate) fn check_ends(
    operation: &str,
    from: &Operand<'_>,
    to: &Operand<'_>,
    origin: [u32; 3],
) -> Result<()> {
    let (have, wanted) = (from.channels(), to.channels());
    match (from, to) {
        (Operand::Array(_), Operand::Array(_)) => {
            require!(
                have == wanted,
                operation,
                "source's channel count",
                have,
                "is not the target's {wanted}"
            );
        }
        _ => {
            let most = have.max(wanted);
            require!(
                most <= 4,
                operation,
                "channel count",
                most,
                "is over the 4 of a texel: use arrays at both ends"
            );
        }
    }
    if let Operand::Texels(target) = to {
        check_storable(operation, target)?;
    }
    if let Operand::Array(array) = from {
        require!(
            !from.is_empty() || to.is_empty(),
            operation,
            "source",
            array.axes,
            "is empty, and the target is not"
        );
        check_entries(operation, "source's batch", array.axes.batch as usize, from, to, origin)?;
    }
    Ok(())
}

/// Checks that `count` things are one for all entries of the target, or one for each.
///
/// The entries of an array are its batch. Those of texels are their layers, unless the source is 3D.
fn check_entries(
    operation: &str,
    field: &str,
    count: usize,
    from: &Operand<'_>,
    to: &Operand<'_>,
    origin: [u32; 3],
) -> Result<()> {
    let layered = matches!(to, Operand::Texels(_)) && from.shape().dimensions() < 3;
    let entries = if layered { origin[2] + to.size()[2] } else { to.batch() } as usize;
    // A tile need not end with the last layer.
    let suits = count == 1 || count == entries || layered && count > entries;
    require!(suits, operation, field, count, "is neither 1 nor the target's {entries} entries");
    Ok(())
}

/// Checks that points or displacements are one for each texel of the target.
fn check_covers(operation: &str, whose: &str, given: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
    let (size, wanted) = (Extent::new(given.size(), 3), Extent::new(to.size(), 3));
    require!(size == wanted, operation, format_args!("{whose} size"), size, "is not the target's {wanted}");
    check_batch(operation, whose, given, to)
}

fn check_batch(operation: &str, whose: &str, given: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
    let (batch, wanted) = (given.batch(), to.batch());
    let field = format_args!("{whose} batch");
    require!(
        batch == 1 || batch == wanted,
        operation,
        field,
        batch,
        "is neither 1 nor the target's {wanted}"
    );
    Ok(())
}

fn check_floats(operation: &str, field: &str, scalar: Scalar) -> Result<()> {
    require!(!scalar.is_integer(), operation, field, scalar, "is not a float");
    Ok(())
}

/// The points, if each is a record that a source like `from` takes.
fn check_records<'a>(points: Operand<'a>, from: &Operand<'_>, lod: Lod) -> Result<Operand<'a>> {
    let (shape, floats) = (from.shape(), lod.record_length(from.shape()));
    let mut points = match points {
        Operand::Texels(points) => points,
        Operand::Array(array) => {
            check_floats("sample", "points' type", array.scalar)?;
            require!(
                array.axes.channels as usize == floats,
                "sample",
                "points' channel count",
                array.axes.channels,
                "is not the {floats} numbers that a point in a {shape} source takes here"
            );
            return Ok(points);
        }
    };
    let element = points.window.element;
    require!(
        element.format().is_none_or(Format::holds_f32) && element.bytes() == 4 * floats,
        "sample",
        "point element",
        element,
        "is not the {floats} f32s that a point in a {shape} source takes here"
    );
    let pitches = points.pitches();
    require!(
        (0..2).all(|axis| points.window.size[axis + 1] == 1 || pitches[axis] % 4 == 0)
            && points.start() % 4 == 0,
        "sample",
        "points' pitches",
        format_args!("{pitches:?}"),
        "are not multiples of an f32's 4 bytes"
    );
    debug_assert!(points.info().storage != Storage::Opaque, "only volumes convert into points");
    points.window.element = Element::Plain(4 * floats as u32);
    Ok(Operand::Texels(points))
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
    check_floats(operation, "matrices' type", array.scalar)?;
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
            check_floats("warp", "field type", array.scalar)?;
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

/// The rules of `sample` that do not depend on the points or the target.
pub(crate) fn check_query(from: &Operand<'_>, sampler: &SamplerDesc, lod: Lod, fetch: Fetch) -> Result<()> {
    check_filtered_at_points("sample", from, sampler)?;
    let (shape, name) = (from.shape(), format_args!("{fetch:?}"));
    let refuse = |limit: &dyn Display| Err(Error::invalid("sample", "fetch", name, limit));
    if matches!(from, Operand::Array(_)) {
        let fixed = matches!(lod, Lod::Fixed(_));
        require!(
            fixed,
            "sample",
            "points",
            "with LODs or gradients",
            "need mip levels, which an array has not"
        );
    }
    match fetch {
        Fetch::Value => Ok(()),
        _ if lod == Lod::Gradients => refuse(&"takes no gradients"),
        Fetch::Derivative(orders)
            if shape.is_cube() || orders[shape.dimensions()..].iter().any(|&n| n > 0) =>
        {
            refuse(&format_args!("has no such axis in a {shape} source"))
        }
        Fetch::Derivative(_) if sampler.mag_filter == Filter::Label => refuse(&"has no meaning for labels"),
        Fetch::Derivative(_) if sampler.straight_alpha => {
            refuse(&"needs colour that is multiplied by its alpha")
        }
        Fetch::Gather(_) | Fetch::Texel if matches!(from, Operand::Array(_)) => {
            refuse(&"needs a texture or volume")
        }
        Fetch::Gather(_) if shape.dimensions() != 2 => {
            refuse(&format_args!("needs a 2D or cube source, not {shape}"))
        }
        Fetch::Gather(channel @ 4..) => {
            Err(Error::invalid("sample", "gather channel", channel, "is over the limit of 3"))
        }
        Fetch::Gather(_) if lod != Lod::Fixed(0.0) => {
            refuse(&"takes no LOD: gather from one level of the chain")
        }
        Fetch::Texel if from.frame().is_some() => refuse(&"needs a plain source, not a spline or tile"),
        _ => Ok(()),
    }
}
