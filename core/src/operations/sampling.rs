//! The rules that every sampling verb has: between its source, its sampler and its target.

use std::fmt::Display;

use super::check_storable;
use super::operand::Operand;
use crate::error::require;
use crate::{Extent, Filter, Precision, Result, SamplerDesc, Scalar};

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
    let needs_doubles =
        [source, target].contains(&Some(Scalar::F64)) || wide_integers && may_widen(from, asked);
    let as_they_are = moves && (source == target || integers);
    if needs_doubles && !as_they_are {
        Precision::Double
    } else if asked == Precision::Hardware && matches!(from, Operand::Array(_)) {
        Precision::Exact
    } else {
        asked
    }
}

/// Whether work on `from` that would lose digits in `f32` is done in `f64`. A device without doubles then refuses it,
/// unless nobody asked for exact results: there it does its best in `f32`.
pub(super) fn may_widen(from: &Operand<'_>, asked: Precision) -> bool {
    asked != Precision::Hardware || from.device().is_none_or(|device| device.doubles)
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
pub(super) fn check_entries(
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
pub(super) fn check_covers(
    operation: &str,
    whose: &str,
    given: &Operand<'_>,
    to: &Operand<'_>,
) -> Result<()> {
    let (size, wanted) = (Extent::new(given.size(), 3), Extent::new(to.size(), 3));
    require!(size == wanted, operation, format_args!("{whose} size"), size, "is not the target's {wanted}");
    check_batch(operation, whose, given, to)
}

/// Checks that points or displacements are shared by all entries of the target, or are given for each.
pub(super) fn check_batch(operation: &str, whose: &str, given: &Operand<'_>, to: &Operand<'_>) -> Result<()> {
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

/// Checks that values are floats. `whose` they are goes into the error.
pub(super) fn check_floats(operation: &str, whose: &str, values: &Operand<'_>) -> Result<()> {
    let holds: &dyn Display = match values {
        Operand::Texels(texels) => &texels.window.element,
        Operand::Array(array) => &array.scalar,
    };
    let floats = values.scalar().is_some_and(|scalar| !scalar.is_integer());
    require!(floats, operation, format_args!("{whose} type"), holds, "is not a float");
    Ok(())
}
