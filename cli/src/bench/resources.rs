//! What Texelle costs before any work: memory for a texture, and time to start.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use texelle::AnyDevice;
use texelle::prelude::*;

use super::driver::Driver;
use super::row::{Row, duration};
use super::this_command;
use super::timing::Bench;

/// The driver counts in large pages, which several textures can share.
const COUNT: u32 = 8;

/// The device memory that a texture or chain takes, tiled and tight, against the bytes of its texels. The time is
/// the tiled one's creation.
pub fn memory(bench: &Bench, extent: Extent, format: Format, levels: Levels) -> Result<Row> {
    let (device, desc) = (&bench.device, TextureDesc::new(bench.scaled(extent), format));
    if device.free_memory()?.is_none() {
        return Ok(Row::skipped("this device does not tell its free memory"));
    }
    let (tiled, seconds) = cost(device, &desc, levels)?;
    let (tight, _) = cost(device, &desc.clone().tight(), levels)?;

    let texels: u64 =
        (0..levels.count(desc.extent)).map(|level| format.size_of(desc.extent.level(level))).sum();
    let times = |bytes: u64| bytes as f64 / texels as f64;
    let row = Row { seconds: Some(seconds), ..Row::default() }.work(format_args!("{} {format}", desc.extent));
    let row =
        row.note(format_args!("takes {:.3}× its texels' bytes, tight {:.3}×", times(tiled), times(tight)));
    let row = row.detail("bytes", tiled).detail("tight_bytes", tight).detail("texel_bytes", texels);
    if levels != Levels::Count(1) {
        return Ok(row);
    }
    let add = |row: Row, bytes: u64| {
        row.detail("driver_bytes", bytes).note(format_args!("the driver's own array {:.3}×", times(bytes)))
    };
    Ok(bench.beside_driver(row, |driver| driver.array_bytes(desc.extent, COUNT), add))
}

/// The bytes and seconds that making one more takes.
fn cost(device: &AnyDevice, desc: &TextureDesc, levels: Levels) -> Result<(u64, f64)> {
    let free = || device.finish().and_then(|()| device.free_memory()).map(Option::unwrap_or_default);
    let create = || -> texelle::Result<Box<dyn Resource>> {
        Ok(match levels {
            Levels::Count(1) => Box::new(device.texture(desc)?),
            _ => Box::new(device.mip_chain(desc, levels)?),
        })
    };
    // The first may load a kernel, which takes memory too.
    let _first = create()?;
    let (before, start) = (free()?, Instant::now());
    let _held = (0..COUNT).map(|_| create()).collect::<Result<Vec<_>, _>>()?;
    let taken = before.saturating_sub(free()?);
    Ok((taken / u64::from(COUNT), start.elapsed().as_secs_f64() / f64::from(COUNT)))
}

/// Seconds from the first call of a process.
#[derive(Serialize, Deserialize)]
pub struct Start {
    /// Until the driver had a context, where it can be started alone.
    driver: Option<f64>,
    opened: f64,
    result: f64,
}

/// The time from opening the device to a first result, in fresh processes. The first warms the disk cache.
pub fn start(bench: &Bench) -> Result<Row> {
    let fresh = |_| -> Result<Start> {
        let output = this_command(&bench.device.info().id)?.arg("--fresh").output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        String::from_utf8_lossy(&output.stdout)
            .lines()
            .find_map(|line| serde_json::from_str(line).ok())
            .context("the fresh process gave no times")
    };
    let (first, mut warm) = (fresh(0)?, (0..3).map(fresh).collect::<Result<Vec<_>>>()?);
    let own = |start: &Start| start.result - start.driver.unwrap_or(0.0);
    warm.sort_by(|a, b| own(a).total_cmp(&own(b)));
    let median = &warm[1];

    let row = Row { seconds: Some(median.result), first_call_seconds: Some(first.result), ..Row::default() };
    let row = row.work("open, upload, warp and read").detail("open_seconds", median.opened);
    Ok(match median.driver {
        Some(driver) => {
            row.against("driver", driver).note(format_args!("Texelle adds {}", duration(own(median))))
        }
        None => row.note(format_args!("opening takes {}", duration(median.opened))),
    })
}

/// What a fresh process does. The driver's start varies by more than Texelle adds, so both are timed in one.
pub fn first_result(id: &str) -> Result<Start> {
    let start = Instant::now();
    let driver =
        Driver::index(id).map(Driver::context).transpose()?.map(|context| (context, start.elapsed()));
    let device = texelle::open(id)?;
    let opened = start.elapsed().as_secs_f64();

    let ramp = device.texture_from(&TextureDesc::d2(2, 1, Format::R32Float), &[10f32, 20.0])?;
    let mut wider = device.volume(Extent::d2(4, 1), Format::R32Float)?;
    let stretch = Transform::resize(ramp.extent(), wider.extent());
    device.warp(&ramp, &device.sampler(&SamplerDesc::linear().exact())?, &stretch, &mut wider)?;
    let found = wider.to_vec::<f32>()?;
    let result = start.elapsed().as_secs_f64();
    ensure!(found == [10.0, 12.5, 17.5, 20.0], "wrong result: [10, 20] was stretched to {found:?}");
    Ok(Start { driver: driver.map(|(_, time)| time.as_secs_f64()), opened, result })
}
