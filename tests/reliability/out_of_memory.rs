//! Asking for more than the device has, in one allocation, so that other processes lose nothing.

use texelle::prelude::*;
use texelle::{AnyDevice, Backend, Error, Operation, Result};

use crate::driver::{Controls, Driver};
use crate::steps::TRANSFERS;
use crate::{Test, open};

const OUT_OF_MEMORY: i32 = 2;

pub fn tests(backend: Backend) -> Vec<Test> {
    vec![Test::on_device(backend, "out-of-memory", refuses_and_recovers)]
}

pub fn driver_tests(driver: Driver) -> Vec<Test> {
    let mut tests = vec![Test::on_driver(driver, "out-of-memory", || refuses_and_recovers(&open()?))];
    if driver == Driver::StandIn {
        tests.push(Test::on_driver(driver, "no-room-to-sort", samples_without_scratch));
        tests.push(Test::on_driver(driver, "idle-scratch-is-given-up", allocates_in_place_of_scratch));
    }
    tests
}

/// So many points in so large a texture are sorted in scratch memory, if there is any.
fn samples_without_scratch() -> Result<()> {
    let (device, controls, line) = (open()?, Controls::new(), Extent::d1(1 << 22));
    let texture = device.texture(&TextureDesc::d3(256, 256, 256, Format::R32Float))?;
    let (points, mut values) =
        (device.volume(line, Format::Rgb32Float)?, device.volume(line, Format::R32Float)?);
    let linear = device.sampler(&SamplerDesc::linear())?;
    for nth in 1.. {
        // Each try makes the same calls: its queue has no scratch yet, and no context is left current.
        let queue = controls.spare(|| device.fork())?;
        controls.spare(|| controls.swap_context(0));
        controls.fail(nth, OUT_OF_MEMORY, false);
        let sampled = queue.sample(&texture, &linear, &points, &mut values);
        if controls.failed().expect("scratch memory is asked for") == "cuMemAlloc_v2" {
            assert_eq!(sampled, Ok(()));
            break;
        }
    }
    Ok(())
}

/// A gradient leaves its scratch with the queue. That is all there is to free, so only then is the driver asked again.
fn allocates_in_place_of_scratch() -> Result<()> {
    let (controls, extent) = (Controls::new(), Extent::d2(256, 256));
    for nth in 1.. {
        let device = controls.spare(open)?;
        let volume = || device.volume(extent, Format::R32Float);
        let _held = controls.spare(|| -> Result<_> {
            let (source, mut gradient) = (volume()?, volume()?);
            let backward =
                Operation::warp_backward(&source, &SamplerDesc::linear(), &Transform::IDENTITY, &source)?;
            device.run(backward.to_source(&mut gradient)?)?;
            Ok((source, gradient))
        })?;
        controls.fail(nth, OUT_OF_MEMORY, false);
        let allocated = volume().map(drop);
        if controls.failed().expect("memory is asked for") == "cuMemAlloc_v2" {
            return allocated;
        }
    }
    unreachable!("the loop has no end")
}

fn refuses_and_recovers(device: &AnyDevice) -> Result<()> {
    let (info, format) = (device.info(), Format::Rgba32Float);
    // Twice its memory, or if that is unknown the largest texture, up to 512 TiB so that its size is valid.
    let largest = info.limits.d3.map(|n| n.min(info.limits.mip_chain).min(1 << 15));
    let side = (2.0 * info.memory as f64 / format.bytes() as f64).cbrt() as u32;
    let extent = Extent::new(largest.map(|most| if side == 0 { most } else { most.min(side) }), 3);
    let desc = TextureDesc::new(extent, format);
    let requests: [(&str, &dyn Fn() -> Result<()>); 4] = [
        ("texture", &|| device.texture(&desc).map(drop)),
        ("mip chain", &|| device.mip_chain(&desc, Levels::Full).map(drop)),
        ("volume", &|| device.volume(extent, format).map(drop)),
        ("pinned buffer", &|| device.pinned::<u8>(1 << 50).map(drop)),
    ];
    for (name, request) in requests {
        let error = request().expect_err(name);
        // OpenCL states its largest allocation, so that is refused before the driver is asked.
        let over_limit = matches!(&error, Error::InvalidArgument { field, .. } if field == "size in bytes");
        assert!(over_limit || matches!(error, Error::OutOfMemory { .. }), "{name}: {error}");
        println!("{name}: {error}");
        TRANSFERS[0].1(device)?;
    }
    Ok(())
}
