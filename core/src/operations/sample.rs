//! The rules of `sample`.

use std::fmt::Display;

use super::operand::Operand;
use super::points::{Fetch, Lod, Records};
use super::sampling::{check_covers, check_ends, check_filtered_at_points, check_floats, working_precision};
use super::{Op, Operation};
use crate::error::require;
use crate::{
    Axes, Coordinates, Device, Element, Error, Extent, Filter, Format, Input, Output, Points, Result,
    Sampler, SamplerDesc, Storage,
};

impl<'a> Operation<'a> {
    /// See [`Device::sample`]. The points must be on the device.
    pub fn sample(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        Self::checked(plan_sample(from.into().0, *sampler.desc(), points.into(), to.into().0)?)
    }
}

/// Runs a `sample`, whose points are first uploaded if they are on the host.
pub(crate) fn upload_and_sample<'a>(
    device: &impl Device,
    from: Input<'a>,
    sampler: &SamplerDesc,
    points: Points<'a>,
    to: Output<'a>,
) -> Result<()> {
    let Records::Host(floats, _) = points.records else {
        return device.run(Operation::sample(from, sampler, points, to)?);
    };
    let (count, size) = (points.size(from.0.shape())?.count(), Extent::new(to.0.size(), 3));
    let batch = if count == size.count() { 1 } else { to.0.batch() };
    let wanted = size.count().saturating_mul(batch.into());
    require!(count == wanted, "sample", "point count", count, "is not the {wanted} of the {size} target");
    let record = points.lod.record_length(from.0.shape()) as u32;
    let run = |uploaded: Input<'_>| {
        device.run(Operation::sample(
            from,
            sampler,
            Points { records: Records::Device(uploaded.0), ..points },
            to,
        )?)
    };
    if matches!(from.0, Operand::Texels(_)) && batch == 1 && count > 0 {
        run((&device.volume_from(size, Element::Plain(4 * record), floats)?).into())
    } else {
        run((&device.array_from(Axes::interleaved(batch, record, size), floats)?).into())
    }
}

/// Checks a `sample`, and settles its coordinates and its precision.
pub(super) fn plan_sample<'a>(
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

/// The points, if each is a record that a source like `from` takes.
fn check_records<'a>(points: Operand<'a>, from: &Operand<'_>, lod: Lod) -> Result<Operand<'a>> {
    let (shape, floats) = (from.shape(), lod.record_length(from.shape()));
    let mut points = match points {
        Operand::Texels(points) => points,
        Operand::Array(array) => {
            check_floats("sample", "points'", &points)?;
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
