//! Work that streams through a device stays within its stated memory. On the CPU backend all of that is
//! on the heap, which the whole process shares: hence one test.
#![cfg(feature = "cpu")]

use peak_alloc::PeakAlloc;
use texelle::cpu::CpuDevice;
use texelle::prelude::*;
use texelle::{Result, TiledWarp};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The most bytes that `work` holds at once.
fn peak(work: impl FnOnce() -> Result<()>) -> Result<usize> {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    work()?;
    Ok(HEAP.peak_usage() - before)
}

#[test]
fn streaming_is_bounded_and_a_warm_warp_allocates_nothing() -> Result<()> {
    const BUDGET: usize = 1 << 20;
    let (a, b) = (CpuDevice::new(), CpuDevice::new());
    let desc = TextureDesc::d2(1500, 1500, Format::R32Float);
    let (source, mut output) = (vec![1f32; 1500 * 1500], vec![0f32; 1500 * 1500]);
    let (linear, turn) = (SamplerDesc::linear(), Transform::rotation(desc.extent, 0.7));
    let warp = TiledWarp::new(&desc, &source, &linear, &turn).memory(BUDGET as u64);
    // The device's part, and pinned buffers that are up to an eighth larger.
    let held = peak(|| warp.run(&a, &desc, &mut output))?;
    assert!((BUDGET / 2..BUDGET * 9 / 4).contains(&held), "a tiled warp held {held} bytes");

    let large = TextureDesc::d2(4000, 4000, Format::R32Float);
    let (from, to) = (a.texture(&large)?, b.texture(&large)?);
    let held = peak(|| texelle::copy_across(&a, &from, &b, &to))?;
    assert!((8 << 20..(16 << 20) + 65536).contains(&held), "a copy between devices held {held} bytes");

    let (sampler, small) = (a.sampler(&linear)?, a.texture(&TextureDesc::d2(64, 64, Format::R32Float))?);
    assert_eq!(peak(|| a.warp(&from, &sampler, &turn, &small))?, 0);
    Ok(())
}
