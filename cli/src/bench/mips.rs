//! Whole-image filters: mip generation and the B-spline prefilter.

use std::array::from_fn;

use anyhow::{Context, Result};
use texelle::prelude::*;
use texelle::{AnyDevice, AnyMipChain, Operation, Source};

use super::pattern::{Color, Pattern, SPOTS, blend, check, compare, index, read, spots, step};
use super::row::Row;
use super::sampling::from_texture;
use super::timing::{Bench, Clock};

/// A full chain of box mips.
pub fn generate(bench: &Bench, extent: Extent, format: Format) -> Result<Row> {
    let (device, extent) = (&bench.device, bench.scaled(extent));
    let pattern = Pattern::new(extent, format);
    let mut chain = device.mip_chain(&TextureDesc::new(extent, format), Levels::Full)?;
    pattern.write(device, (&chain.level(0)?).into())?;
    let check_levels = |chain: &mut AnyMipChain| {
        check(device, (&chain.level(0)?).into(), 0.0, &|at| pattern.texel(at))?;
        (1..chain.levels())
            .try_for_each(|n| check_level(device, chain, n).with_context(|| format!("level {n}")))
    };
    let row =
        bench.measure(Clock::Device, &mut chain, |chain| chain.generate(MipFilter::Box), check_levels)?;
    let row = row.work(format_args!("{extent} {format}"));
    let traffic = (0..chain.levels()).map(|level| format.size_of(extent.level(level))).sum();
    bench.with_ceiling(row.detail("size", extent.to_array()).detail("format", format.to_string()), traffic)
}

/// Holds a level to the means by area of the one before it.
fn check_level(device: &AnyDevice, chain: &AnyMipChain, level: u32) -> Result<()> {
    let (before, after) = (chain.level(level - 1)?, chain.level(level)?);
    let (from, to) = (before.extent().to_array(), after.extent().to_array());
    let srgb = chain.format() == Format::Rgba8UnormSrgb;
    let colors = |texel: Color, curve: fn(f64) -> f64| {
        from_fn(|c| if srgb && c < 3 { curve(texel[c]) } else { texel[c] })
    };
    // Half a code, and the roundings of f32 that can tip a near tie.
    let tolerance = if chain.format() == Format::R32Float { step(chain.format()) } else { 0.501 / 255.0 };

    spots(to, SPOTS / 8).try_for_each(|at| {
        let taps: [_; 3] = from_fn(|axis| {
            let (n, i, whole) = (f64::from(to[axis]), f64::from(at[axis]), f64::from(from[axis]));
            match from[axis] {
                1 => vec![(0, 1.0)],
                length if length % 2 == 0 => vec![(0, 0.5), (1, 0.5)],
                _ => vec![(0, (n - i) / whole), (1, n / whole), (2, (i + 1.0) / whole)],
            }
        });
        let size = from_fn(|axis| taps[axis].len() as u32);
        let texels = read(device, (&before).into(), at.map(|i| 2 * i), size)?;
        let mean = blend(&taps, &|tap| colors(texels[index(tap, size)], to_light));
        compare(at, read(device, (&after).into(), at, [1; 3])?[0], colors(mean, from_light), tolerance)
    })
}

fn to_light(code: f64) -> f64 {
    if code <= 0.04045 { code / 12.92 } else { ((code + 0.055) / 1.055).powf(2.4) }
}

fn from_light(light: f64) -> f64 {
    if light <= 0.003_130_8 { light * 12.92 } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 }
}

/// The spline of a volume with edge clamping, computed again into storage that exists.
pub fn prefilter(bench: &Bench, extent: Extent) -> Result<Row> {
    let device = &bench.device;
    let pattern = Pattern::new(bench.scaled(extent), Format::R32Float);
    let sampler = device.sampler(&SamplerDesc::new(Filter::BSpline))?;
    let row = from_texture(bench, pattern, sampler.desc(), &|source| {
        bench.measure(
            Clock::Device,
            &mut None,
            |spline| match spline {
                None => device.prefilter(source, &sampler).map(|made| *spline = Some(made)),
                Some(spline) => device.run(Operation::prefilter(source, &sampler, spline)?),
            },
            |spline| {
                let spline = spline.as_ref().context("no spline was made")?;
                spline.coefficients().fill(0f32)?;
                device.run(Operation::prefilter(source, &sampler, spline)?)?;
                check_spline(device, spline.coefficients().into(), pattern)
            },
        )
    })?;
    bench.with_ceiling(row, 2 * pattern.bytes())
}

/// A spline passes through the texels, within the contract's share of their range.
fn check_spline(device: &AnyDevice, coefficients: Source<'_>, pattern: Pattern) -> Result<()> {
    let padding = (coefficients.window().size[0] - pattern.extent.width()) / 2;
    let taps = from_fn(|_| vec![(0, 1.0 / 6.0), (1, 4.0 / 6.0), (2, 1.0 / 6.0)]);
    spots(pattern.extent.to_array(), SPOTS).try_for_each(|at| {
        let around = read(device, coefficients, at.map(|i| i + padding - 1), [3; 3])?;
        compare(at, blend(&taps, &|tap| around[index(tap, [3; 3])]), pattern.texel(at), 1e-5)
    })
}
