//! The CPU backend under threads, and at the limits of memory.

use std::thread;

use rayon::prelude::*;
use texelle_core::*;
use texelle_cpu::CpuDevice;

/// Large enough that each operation is spread over the backend's threads.
const SIDE: u32 = 768;

#[test]
fn crossing_copies_from_within_rayon_neither_deadlock_nor_tear() -> Result<()> {
    let device = CpuDevice::new();
    let desc = TextureDesc::d2(SIDE, SIDE, Format::R32Uint);
    let textures = [device.texture(&desc)?, device.texture(&desc)?];
    let callers = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    callers.install(|| {
        (0..64usize).into_par_iter().try_for_each(|round| {
            let (from, to) = (&textures[round % 2], &textures[1 - round % 2]);
            from.fill(round as u32)?;
            device.copy(from, to)?;
            let texels: Vec<u32> = to.to_vec()?;
            assert!(texels.iter().all(|&texel| texel == texels[0]), "round {round} saw half of a write");
            Ok(())
        })
    })
}

#[test]
fn threads_write_interleaved_views_of_one_volume() -> Result<()> {
    let device = CpuDevice::new();
    let mut volume = device.volume(Extent::d2(5, 3), Format::R8Uint)?;
    let (mut left, mut right) = volume.view_mut().split_at(Axis::X, 2)?;
    thread::scope(|scope| {
        scope.spawn(|| (0..=200u8).try_for_each(|value| left.fill(value)).unwrap());
        scope.spawn(|| (0..=100u8).try_for_each(|value| right.fill(value)).unwrap());
    });
    assert_eq!(volume.to_vec::<u8>()?, [200, 200, 100, 100, 100].repeat(3));
    Ok(())
}

#[test]
fn too_much_memory_is_an_error_and_the_device_still_works() -> Result<()> {
    let device = CpuDevice::new();
    for format in [Format::Rgba32Float, Format::Bc1RgbaUnorm] {
        let huge = device.texture(&TextureDesc::d3(1 << 20, 1 << 20, 1 << 18, format));
        assert!(matches!(huge, Err(Error::OutOfMemory { .. })), "{huge:?}");
    }
    assert_eq!(device.texture(&TextureDesc::d1(2, Format::R8Unorm))?.to_vec::<u8>()?, [0, 0]);
    Ok(())
}

/// Pages that are never touched take no memory, so this needs only address space.
#[test]
#[cfg(target_pointer_width = "64")]
fn texels_past_four_billion_are_reached() -> Result<()> {
    let device = CpuDevice::new();
    let texture = device.texture(&TextureDesc::d3(2048, 2048, 1026, Format::R8Uint))?;
    texture.region(Region::new([5, 6, 1025], Extent::d3(2, 1, 1)))?.write(&[10u8, 20])?;
    let linear = device.sampler(&SamplerDesc::linear())?;
    let samples = device.sample_to_vec(&texture, &linear, &[[6.0, 6.5, 1025.5], [6.0, 6.5, 1.5]])?;
    assert_eq!([samples[0][0], samples[1][0]], [15.0, 0.0]);

    let mut row = device.volume(Extent::d3(64, 1, 1), Format::R8Uint)?;
    device.warp(&texture, &linear, &Transform::translation([4.5, 6.0, 1025.0]), &mut row)?;
    assert_eq!(row.to_vec::<u8>()?[..4], [5, 15, 10, 0]);
    Ok(())
}
