//! Users' kernels: the rate of their fetches, and the cost of a launch.

use anyhow::Result;
use texelle::prelude::*;
use texelle::{AnyVolume, Precision};

use super::pattern::{Color, Pattern, add, check, decode};
use super::row::Row;
use super::timing::{Bench, Clock};

const NO_KERNELS: &str = "this device runs no kernels";

/// A ray for each texel of `image`, through a volume that holds `pattern`.
pub struct March {
    pub pattern: Pattern,
    pub image: Extent,
    pub steps: i32,
}

impl March {
    pub const DIRECTION: [f32; 3] = [0.2, 0.1, 0.975];

    pub fn wanted(&self, [x, y, _]: [u32; 3], steps: i32) -> Color {
        let start = [0.5 * f64::from(x), 0.5 * f64::from(y), 0.5];
        mean(steps, &|t| {
            let at = std::array::from_fn(|axis| start[axis] + t * f64::from(Self::DIRECTION[axis]));
            self.pattern.sample(Filter::Linear, at)
        })
    }

    pub fn tolerance(&self) -> f64 {
        self.pattern.tolerance(Precision::Hardware)
    }
}

/// A long mean of noise is near a half wherever it is taken, so kernels are also checked over this many steps.
pub const FEW_STEPS: i32 = 2;

fn mean(steps: i32, sample: &dyn Fn(f64) -> Color) -> Color {
    let mut sum = [0.0; 4];
    (0..steps).for_each(|i| add(&mut sum, 1.0 / f64::from(steps), sample(i.into())));
    sum
}

/// Times a kernel that stores a mean of `steps` fetches in each texel of an image.
fn measure_fetches(
    bench: &Bench,
    (image, steps): (Extent, i32),
    run: &dyn Fn(&mut AnyVolume, i32) -> texelle::Result<()>,
    wanted: &dyn Fn([u32; 3], i32) -> Color,
    tolerance: f64,
) -> Result<Row> {
    let device = &bench.device;
    let row = bench.measure(
        Clock::Device,
        &mut device.volume(image, Format::R32Float)?,
        |out| run(out, steps),
        |out| {
            check(device, (&*out).into(), tolerance, &|at| wanted(at, steps))?;
            run(out, FEW_STEPS)?;
            check(device, (&*out).into(), tolerance, &|at| wanted(at, FEW_STEPS))
        },
    )?;
    let fetches = image.count() * steps as u64;
    let rate = row.seconds.map_or(0.0, |seconds| fetches as f64 / seconds / 1e9);
    Ok(row.detail("fetches", fetches).note(format_args!("{rate:.2} G fetches/s")))
}

pub fn ray_march(bench: &Bench, extent: Extent) -> Result<Row> {
    let (device, extent) = (&bench.device, bench.scaled(extent));
    if !device.info().kernels {
        return Ok(Row::skipped(NO_KERNELS));
    }
    let (pattern, image) =
        (Pattern::new(extent, Format::R32Float), Extent::d2(2 * extent.width(), 2 * extent.height()));
    let march = March { pattern, image, steps: extent.depth() as i32 };
    let kernel = Kernel::builder("ray_march").sampled("volume").output("out");
    let kernel = kernel.scalar::<[f32; 3]>("direction").scalar::<i32>("steps");
    let kernel = kernel.body(include_str!("ray_march.c")).build()?;
    let (volume, linear) = (pattern.texture(device)?, device.sampler(&SamplerDesc::linear())?);
    let run = |out: &mut AnyVolume, steps: i32| {
        let launch = device.launch(&kernel).sampled("volume", &volume, &linear).output("out", out);
        // SAFETY: the body ends, and touches memory through `tx_` functions alone.
        unsafe { launch.scalar("direction", March::DIRECTION).scalar("steps", steps).run(image) }
    };
    let wanted = |at, steps| march.wanted(at, steps);
    let row = measure_fetches(bench, (image, march.steps), &run, &wanted, march.tolerance())?;
    let row = row.work(format_args!("{image} rays through {extent} r32float"));
    Ok(bench.with_driver(row, |driver| driver.ray_march(&march)))
}

/// Trilinear fetches from a mip chain, where neighbours have nearly the same LOD.
pub fn varying_lod(bench: &Bench, extent: Extent) -> Result<Row> {
    const LEVELS_CROSSED: u32 = 4;
    let (device, extent) = (&bench.device, bench.scaled(extent));
    if !device.info().kernels {
        return Ok(Row::skipped(NO_KERNELS));
    }
    let pattern = |level| Pattern::new(extent.level(level), Format::Rgba8Unorm);
    let chain = device.mip_chain(&TextureDesc::new(extent, Format::Rgba8Unorm), Levels::Full)?;
    for level in 0..LEVELS_CROSSED + 2 {
        pattern(level).write(device, (&chain.level(level)?).into())?;
    }
    let kernel = Kernel::builder("varying_lod").sampled("chain").output("out");
    let kernel = kernel.scalar::<f32>("slope").scalar::<i32>("steps");
    let kernel = kernel.body(include_str!("varying_lod.c")).build()?;
    let (image, linear) = (extent.level(1), device.sampler(&SamplerDesc::linear())?);
    let slope = LEVELS_CROSSED as f32 / extent.width() as f32;
    let run = |out: &mut AnyVolume, steps: i32| {
        let launch = device.launch(&kernel).sampled("chain", &chain, &linear).output("out", out);
        // SAFETY: the body ends, and touches memory through `tx_` functions alone.
        unsafe { launch.scalar("slope", slope).scalar("steps", steps).run(image) }
    };
    let wanted = |at: [u32; 3], steps| {
        let [x, y, _] = at.map(f64::from);
        mean(steps, &|t| {
            let (at, lod) = ([2.0 * x + 0.75 * t, 2.0 * y + 0.25 * t, 0.0], f64::from(slope) * (x + y + t));
            let on = |level: u32| {
                let texel = pattern(level).sample(Filter::Linear, at.map(|p| p / f64::from(1 << level)));
                texel.iter().sum::<f64>() / 4.0
            };
            [(1.0 - lod.fract()) * on(lod as u32) + lod.fract() * on(lod as u32 + 1), 0.0, 0.0, 0.0]
        })
    };
    // A texture unit's LOD may be two of its 256 steps off.
    let tolerance = pattern(0).tolerance(Precision::Hardware) + 2.0 / 256.0;
    let row = measure_fetches(bench, (image, 64), &run, &wanted, tolerance)?;
    Ok(row.work(format_args!("{image} threads on {extent} rgba8unorm")))
}

/// Binds and launches one thread that stores one value.
pub fn launch(bench: &Bench) -> Result<Row> {
    const VALUE: f32 = 0.3;
    let (device, one) = (&bench.device, Extent::d1(1));
    if !device.info().kernels {
        return Ok(Row::skipped(NO_KERNELS));
    }
    let kernel = Kernel::builder("store").output("out").scalar::<f32>("value");
    let kernel = kernel.body("tx_store(out, tx_id, value);").build()?;
    let row = bench.measure(
        Clock::Host,
        &mut device.volume(one, Format::R32Float)?,
        // SAFETY: the body is one `tx_store`.
        |out| unsafe { device.launch(&kernel).output("out", out).scalar("value", VALUE).run(one) },
        |out| check(device, (&*out).into(), 0.0, &|_| decode(Format::R32Float, VALUE.to_bits())),
    )?;
    Ok(bench.with_driver(row.work("one thread, two bindings"), |driver| driver.launch_one(VALUE)))
}
