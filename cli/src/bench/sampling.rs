//! Warps, and sampling at scattered points.

use anyhow::{Context, Result};
use rayon::prelude::*;
use texelle::prelude::*;
use texelle::{Source, VolumeDesc};

use super::pattern::{Pattern, check, random};
use super::row::{Row, duration};
use super::timing::{Bench, Clock};

#[derive(Clone, Copy)]
pub enum Motion {
    /// By so many degrees about the centre; a volume turns off every axis.
    Turn(f64),
    Halve,
    Double,
}

/// A warp into a volume, where the larger of source and target has the extent.
pub fn warp(bench: &Bench, extent: Extent, format: Format, motion: Motion, desc: SamplerDesc) -> Result<Row> {
    let (device, extent) = (&bench.device, bench.scaled(extent));
    let (from, to) = match motion {
        Motion::Turn(_) => (extent, extent),
        Motion::Halve => (extent, extent.level(1)),
        Motion::Double => (extent.level(1), extent),
    };
    let axis = if extent.dimensions() == 3 { [1.0, 2.0, 3.0] } else { [0.0, 0.0, 1.0] };
    let map = match motion {
        Motion::Turn(degrees) => Transform::rotation_about(extent, axis, degrees.to_radians()),
        Motion::Halve | Motion::Double => Transform::resize(from, to),
    };
    let (pattern, sampler) = (Pattern::new(from, format), device.sampler(&desc)?);
    let wanted = |at: [u32; 3]| pattern.sample(desc.mag_filter, map.apply(at.map(|i| f64::from(i) + 0.5)));
    let row = better_storage(bench, pattern, &|source| {
        bench.measure(
            Clock::Device,
            &mut device.volume(to, format)?,
            |result| device.warp(source, &sampler, &map, result),
            |result| check(device, (&*result).into(), pattern.tolerance(desc.precision), &wanted),
        )
    })?;
    let row = row.detail("output_size", to.to_array()).detail("matrix", &map.rows()[..3]);
    bench.with_ceiling(row, pattern.bytes() + format.size_of(to))
}

/// Samples at uniformly random points, which are on the device already.
pub fn points(bench: &Bench, extent: Extent, count: u32, desc: SamplerDesc) -> Result<Row> {
    let (device, extent) = (&bench.device, bench.scaled(extent));
    let line = Extent::d1(if bench.is_gpu() { count } else { count / 16 });
    let (pattern, sampler) = (Pattern::new(extent, Format::R32Float), device.sampler(&desc)?);
    let [width, height, depth] = extent.to_array().map(|n| n as f32);
    let point = |i: u32| [width * random(3 * i), height * random(3 * i + 1), depth * random(3 * i + 2)];
    let points: Vec<_> = (0..line.width()).into_par_iter().map(point).collect();
    let points = device.volume_from(line, Format::Rgb32Float, &points)?;
    let wanted = |[i, ..]: [u32; 3]| pattern.sample(desc.mag_filter, point(i).map(f64::from));
    let row = better_storage(bench, pattern, &|source| {
        bench.measure(
            Clock::Device,
            &mut device.volume(line, Format::R32Float)?,
            |result| device.sample(source, &sampler, &points, result),
            |result| check(device, (&*result).into(), pattern.tolerance(desc.precision), &wanted),
        )
    })?;
    let work = format!("{line} points in {}", row.work);
    bench.with_ceiling(row.work(work).detail("points", line.count()), pattern.bytes() + 16 * line.count())
}

/// Measures with the pattern in each kind of storage, and gives the fastest with a note of the others.
pub fn better_storage(
    bench: &Bench,
    pattern: Pattern,
    measure: &dyn Fn(Source<'_>) -> Result<Row>,
) -> Result<Row> {
    let (device, Pattern { extent, format }) = (&bench.device, pattern);
    let in_volume = |desc| pattern.volume_with(device, &desc).and_then(|volume| measure((&volume).into()));
    let in_texture =
        |desc| pattern.texture_with(device, &desc).and_then(|texture| measure((&texture).into()));
    let mut kinds = vec![
        ("texture", in_texture(TextureDesc::new(extent, format))),
        ("volume", in_volume(VolumeDesc::new(extent, format))),
    ];
    if bench.is_gpu() {
        kinds.push(("tight texture", in_texture(TextureDesc::new(extent, format).tight())));
    }
    if bench.is_gpu() && extent.dimensions() == 3 {
        kinds.push(("staggered volume", in_volume(VolumeDesc::new(extent, format).staggered())));
    }
    let seconds = |row: &Result<Row>| row.as_ref().ok().and_then(|row| row.seconds).unwrap_or(f64::INFINITY);
    kinds.sort_by(|a, b| seconds(&a.1).total_cmp(&seconds(&b.1)));

    let (kind, best) = kinds.remove(0);
    let row = best.with_context(|| format!("from a {kind}"))?.work(format_args!("{extent} {format} {kind}"));
    let row =
        row.detail("size", extent.to_array()).detail("format", format.to_string()).detail("storage", kind);
    Ok(kinds.into_iter().fold(row, |row, (kind, other)| match (seconds(&other), other) {
        (seconds, Ok(_)) => row
            .detail(&format!("{}_seconds", kind.replace(' ', "_")), seconds)
            .note(format_args!("{kind} {}", duration(seconds))),
        (_, Err(error)) => Row { error: Some(format!("from a {kind}: {error:#}")), ..row },
    }))
}
