//! What outlives a scope on CUDA, what is refused, and what long runs leave behind.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use texelle::cuda::CudaDevice;
use texelle::cuda::interop::ExternalMemory;
use texelle::cuda::interop::cudarc::driver::{DriverError, sys};
use texelle::prelude::*;
use texelle::{AnyDevice, Error, Result, Shape, VolumeDesc};

use super::cuda::{STEPS, cuda, engine, registered, slice};
use super::{BYTES, Check, desc, exported, layout, refused};
use crate::driver::Controls;
use crate::open;
use crate::steps::pick;

pub const CHECKS: &[Check] = &[
    ("panic-in-a-map", panic_in_a_map),
    ("table-after-a-failed-unmap", table_after_a_failed_unmap),
    ("escaped-from-a-slice", escaped_from_a_slice),
    ("slice-with-no-event", slice_with_no_event),
    ("kept-objects", kept_objects),
    ("level-of-a-layered-chain", level_of_a_layered_chain),
    ("chain-over-the-limit", chain_over_the_limit),
    ("unchecked-sampler", unchecked_sampler),
    ("volume-sampled-and-written", volume_sampled_and_written),
    ("flat", flat),
];

fn is_idle(device: &CudaDevice) -> bool {
    // SAFETY: the stream is alive.
    engine(device, || Ok(unsafe { sys::cuStreamQuery(device.stream().cu_stream()) }.result().is_ok()))
}

fn panic_in_a_map() -> Result<()> {
    let device = cuda(&open()?);
    let (shared, source, mut kept) = (registered(&device)?, device.texture(&desc())?, None);
    let scope = AssertUnwindSafe(|| {
        shared.map::<()>(|chain| {
            device.copy(&source, &*kept.insert(chain.level(0)?))?;
            assert!(!is_idle(&device));
            resume_unwind(Box::new(7))
        })
    });
    assert_eq!(catch_unwind(scope).expect_err("it panics").downcast_ref(), Some(&7));
    assert!(is_idle(&device));
    assert_eq!(kept.expect("it was kept").to_vec::<u8>(), Err(Error::NotMapped));
    shared.map(|_| Ok(()))
}

/// Whichever call fails as a scope ends, a table that has sampled the chain must not do so again.
fn table_after_a_failed_unmap() -> Result<()> {
    let (controls, device) = (Controls::new(), open()?);
    let (shared, other) = (registered(&cuda(&device))?, device.fork()?);
    let (source, nearest) = (other.texture(&desc())?, device.sampler(&SamplerDesc::nearest())?);
    for nth in 1.. {
        let mut table = device.table(Shape::D2, 1)?;
        let ended = shared.map(|chain| {
            table.set(0, &chain.level(0)?, &nearest)?;
            pick(&device, &table, [0, 0])?;
            other.copy(&chain.level(0)?, &source)?;
            pick(&device, &table, [0, 0])?;
            controls.fail(nth, 999, false);
            Ok(())
        });
        let failed = controls.failed().is_some();
        controls.fail(0, 0, false);
        assert_eq!(pick(&device, &table, [0, 0]), Err(Error::NotMapped), "after {ended:?}");
        if !failed {
            break;
        }
    }
    Ok(())
}

/// An object is kept, and the slice is freed after a panic.
fn escaped_from_a_slice() -> Result<()> {
    let device = cuda(&open()?);
    let (bytes, linear) = (slice(&device, &[0; BYTES]), device.sampler(&SamplerDesc::linear())?);
    let (target, mut kept) = (device.texture(&desc())?, None);
    let scope = AssertUnwindSafe(|| {
        device.with_slice::<_, ()>(bytes.as_view(), &layout(), |view| {
            kept = Some(device.texture_object(view, &linear)?);
            device.copy(view, &target)?;
            // With this, cudarc does not record the slice's event.
            device.context().record_err::<()>(Err(DriverError(sys::CUresult::CUDA_ERROR_UNKNOWN)));
            resume_unwind(Box::new(()))
        })
    });
    catch_unwind(scope).expect_err("it panics");
    drop(bytes);
    let (object, mut arguments) = (kept.expect("it was kept"), device.arguments());
    arguments.texture(&object)?;
    assert_eq!(arguments.submit(|_| panic!("it was launched")), Err::<(), _>(Error::NotMapped));
    Ok(())
}

fn slice_with_no_event() -> Result<()> {
    let device = cuda(&open()?);
    let (bytes, target) = (slice(&device, &[0; BYTES]), device.texture(&desc())?);
    let result = device.with_slice(bytes.as_view(), &layout(), |view| {
        device.context().record_err::<()>(Err(DriverError(sys::CUresult::CUDA_ERROR_UNKNOWN)));
        device.copy(view, &target)
    });
    assert!(matches!(result, Err(Error::Driver { code: 999, .. })) && is_idle(&device), "{result:?}");
    Ok(())
}

/// The objects on borrowed memory are bounded, and a known one never waits, which would break a capture.
fn kept_objects() -> Result<()> {
    let (controls, device) = (Controls::new(), cuda(&open()?));
    let (bytes, linear) = (slice(&device, &[0; 32 * 1100]), device.sampler(&SamplerDesc::linear())?);
    let target = device.texture(&desc())?;
    let warp = |rows| {
        let layout = VolumeDesc::new(Extent::d2(8, rows), Format::Rgba8Unorm);
        let shift = Transform::translation([0.5, 0.0, 0.0]);
        device.with_slice(bytes.as_view(), &layout, |view| device.warp(view, &linear, &shift, &target))?;
        Ok::<_, Error>(controls.ledger().live)
    };
    let first = warp(2)?;
    let handles = (3..1100).map(|rows| {
        let handles = warp(rows)?;
        assert_eq!(warp(rows)?, handles, "the second warp of {rows} rows");
        Ok(handles - first + 1)
    });
    let kept = handles.collect::<Result<Vec<_>>>()?;
    assert_eq!((kept.iter().max(), kept.last()), (Some(&1024), Some(&(1098 - 512))));
    Ok(())
}

fn level_of_a_layered_chain() -> Result<()> {
    let (device, format) = (cuda(&open()?), Format::Rgba8Unorm);
    let linear = device.sampler(&SamplerDesc::linear().normalized())?;
    for desc in [
        TextureDesc::d1_array(4, 2, format),
        TextureDesc::d2_array(4, 4, 2, format),
        TextureDesc::cube(4, format),
    ] {
        let chain = device.mip_chain(&desc, Levels::Count(2))?;
        for level in 0..2 {
            refused(device.texture_object(&chain.level(level)?, &linear), "one level of a layered chain");
        }
        device.texture_object(&chain, &linear)?;
        device.texture_object(&device.mip_chain(&desc, Levels::Count(1))?.level(0)?, &linear)?;
    }
    for desc in [TextureDesc::d3(4, 4, 4, format), TextureDesc::d2_array(4, 4, 1, format)] {
        device.texture_object(&device.mip_chain(&desc, Levels::Count(2))?.level(1)?, &linear)?;
    }
    Ok(())
}

/// Texelle would keep a chain of its own in a buffer at this size, where the driver copies to the wrong place.
fn chain_over_the_limit() -> Result<()> {
    let (device, desc) = (cuda(&open()?), TextureDesc::d2(16384, 16384, Format::Rgba32Float));
    // SAFETY: the stand-in imports any descriptor.
    let import = |fd| unsafe { device.import_image(ExternalMemory::new(fd, 8 << 30), &desc, Levels::Full) };
    refused(exported(import), "first level of over 2147483648 bytes");
    Ok(())
}

fn unchecked_sampler() -> Result<()> {
    let device = cuda(&open()?);
    let careless = SamplerDesc::nearest().lod_bias(f32::NAN);
    refused(device.texture_object(&device.texture(&desc())?, &careless), "NaN");
    Ok(())
}

/// An object does not borrow its volume, so the borrow checker cannot refuse this.
fn volume_sampled_and_written() -> Result<()> {
    let device = cuda(&open()?);
    let (mut volume, linear) = (device.volume_with(&layout())?, device.sampler(&SamplerDesc::linear())?);
    let top = device.texture_object(volume.view().sub([0; 3], Extent::d2(8, 2))?, &linear)?;
    let mut write_from = |row| {
        let mut arguments = device.arguments();
        arguments.texture(&top)?;
        arguments.view_mut(volume.view_mut().sub([0, row, 0], None)?)?;
        arguments.submit(|_| ())
    };
    refused(write_from(1), "both read and written");
    write_from(2)
}

/// With the stand-in's few bytes for each live handle, the heap is all Texelle's.
fn flat() -> Result<()> {
    const ROUNDS: usize = 500;
    let (controls, device) = (Controls::new(), open()?);
    let shared = registered(&cuda(&device))?;
    let map = |_: &AnyDevice| shared.map(|chain| chain.generate(MipFilter::Box)).map(|()| Vec::new());
    let stays_flat = |name: &str, round: &dyn Fn(&AnyDevice) -> Result<Vec<u8>>| {
        let run = |rounds| {
            (0..rounds).try_for_each(|_| round(&device).map(drop))?;
            Ok::<_, Error>((controls.ledger().live, controls.heap() as i64))
        };
        let (before, after) = (run(ROUNDS / 10)?, run(ROUNDS)?);
        let (handles, bytes) = (after.0 - before.0, after.1 - before.1);
        println!("{ROUNDS} rounds of {name} left {handles} handles and {bytes} bytes");
        // A list that gained a byte a round would have grown by this much.
        assert!(handles == 0 && bytes < ROUNDS as i64, "{name}");
        Ok::<_, Error>(())
    };
    stays_flat("mapping", &map)?;
    let mut graphics = STEPS.iter().filter(|(name, _)| ["gl", "imports"].contains(name));
    graphics.try_for_each(|(name, step)| stays_flat(name, step))
}
