//! Warps and their gradients, resizes, and sampling at scattered points.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use texelle::prelude::*;
use texelle::{AnyVolume, Operation, Resize, Source};

use super::pattern::{Pattern, check, random};
use super::row::Row;
use super::timing::{Bench, Clock};

const OFF_EVERY_AXIS: [f64; 3] = [1.0, 2.0, 3.0];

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
    let axis = if extent.dimensions() == 3 { OFF_EVERY_AXIS } else { [0.0, 0.0, 1.0] };
    let map = match motion {
        Motion::Turn(degrees) => Transform::rotation_about(extent, axis, degrees.to_radians()),
        Motion::Halve | Motion::Double => Transform::resize(from, to),
    };
    let (pattern, sampler) = (Pattern::new(from, format), device.sampler(&desc)?);
    let wanted = |at: [u32; 3]| pattern.sample(desc.mag_filter, map.apply(at.map(|i| f64::from(i) + 0.5)));
    let row = from_texture(bench, pattern, &desc, &|source| {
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

/// The gradient of a volume's turn by its source.
pub fn gradient(bench: &Bench, extent: Extent, desc: SamplerDesc) -> Result<Row> {
    let (device, extent, format) = (&bench.device, bench.scaled(extent), Format::R32Float);
    let (pattern, sampler) = (Pattern::new(extent, format), device.sampler(&desc)?);
    let map = Transform::rotation_about(extent, OFF_EVERY_AXIS, 30f64.to_radians());
    let (x, mut turned) = (pattern.volume(device)?, device.volume(extent, format)?);
    device.warp(&x, &sampler, &map, &mut turned)?;
    let dot_x = |other: &AnyVolume| -> Result<f64> {
        let pairs = x.to_vec::<f32>()?.into_iter().zip(other.to_vec::<f32>()?);
        Ok(pairs.map(|(a, b)| f64::from(a) * f64::from(b)).sum())
    };
    let row = bench.measure(
        Clock::Device,
        &mut device.volume(extent, format)?,
        |gradient| device.run(Operation::warp_backward(&x, &sampler, &map, &x)?.to_source(gradient)?),
        |gradient| {
            // The gradient is the transpose of the warp.
            let (found, wanted) = (dot_x(gradient)?, dot_x(&turned)?);
            let is_right = (found / wanted - 1.0).abs() <= f32::EPSILON.into();
            ensure!(is_right, "wrong result: ⟨x, Aᵀx⟩ is {found}, but ⟨Ax, x⟩ is {wanted}");
            Ok(())
        },
    )?;
    bench.with_ceiling(row.work(format_args!("{extent} {format}")), 2 * pattern.bytes())
}

/// A resize of a volume without antialiasing.
pub fn resize(bench: &Bench, from: Extent, to: Extent, desc: SamplerDesc) -> Result<Row> {
    let (device, from, to, format) = (&bench.device, bench.scaled(from), bench.scaled(to), Format::R32Float);
    let (pattern, sampler, map) =
        (Pattern::new(from, format), device.sampler(&desc)?, Transform::resize(from, to));
    let wanted = |at: [u32; 3]| pattern.sample(desc.mag_filter, map.apply(at.map(|i| f64::from(i) + 0.5)));
    let source = pattern.volume(device)?;
    let row = bench.measure(
        Clock::Device,
        &mut device.volume(to, format)?,
        |result| device.resize_with(&source, &sampler, &Resize::new().antialias(false), result),
        |result| check(device, (&*result).into(), pattern.tolerance(desc.precision), &wanted),
    )?;
    bench
        .with_ceiling(row.work(format_args!("{from} {format} to {to}")), pattern.bytes() + format.size_of(to))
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
    let row = from_texture(bench, pattern, &desc, &|source| {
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

/// Measures with the pattern in a texture that is made as the guide makes one.
pub fn from_texture(
    bench: &Bench,
    pattern: Pattern,
    sampler: &SamplerDesc,
    measure: &dyn Fn(Source<'_>) -> Result<Row>,
) -> Result<Row> {
    let Pattern { extent, format } = pattern;
    let texture =
        pattern.texture_with(&bench.device, &TextureDesc::new(extent, format).sampled_by(sampler))?;
    let row = measure((&texture).into())?.work(format_args!("{extent} {format}"));
    Ok(row.detail("size", extent.to_array()).detail("format", format.to_string()))
}
