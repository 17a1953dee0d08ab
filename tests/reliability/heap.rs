//! What Texelle takes from Rust's heap: a stated amount for work that streams, and nothing for a warm call.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use peak_alloc::PeakAlloc;
use texelle::cpu::CpuDevice;
use texelle::prelude::*;
use texelle::{AnyDevice, Backend, Result, Shape, TiledWarp};

use crate::Test;

pub fn tests(backend: Backend) -> Vec<Test> {
    vec![match backend {
        // Only the CPU backend has a device's memory on the heap.
        Backend::Cpu => Test::on_device(backend, "heap/streaming", |_| streaming_is_bounded()),
        _ => Test::on_device(backend, "heap/warm-calls", warm_calls_allocate_nothing)
            .only_if(|device| device.kernels),
    }]
}

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

/// Counts each thread's allocations, on top of the process's bytes that `PeakAlloc` counts.
struct Counting;

#[global_allocator]
static HEAP: Counting = Counting;

// SAFETY: each call is passed on as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { PeakAlloc.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { PeakAlloc.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { PeakAlloc.dealloc(pointer, layout) }
    }
}

/// The most bytes that `work` holds at once.
fn peak(work: impl FnOnce() -> Result<()>) -> Result<usize> {
    PeakAlloc.reset_peak_usage();
    let before = PeakAlloc.current_usage();
    work()?;
    Ok(PeakAlloc.peak_usage() - before)
}

fn streaming_is_bounded() -> Result<()> {
    const BUDGET: usize = 1 << 20;
    let (a, b) = (CpuDevice::new(), CpuDevice::new());
    let desc = TextureDesc::d2(1500, 1500, Format::R32Float);
    let (source, mut output) = (vec![1f32; 1500 * 1500], vec![0f32; 1500 * 1500]);
    let (linear, turn) = (SamplerDesc::linear(), Transform::rotation(desc.extent, 0.7));
    let warp = TiledWarp::new(&desc, &source, &linear, &turn).memory(BUDGET as u64);
    let held = peak(|| warp.run(&a, &desc, &mut output))?;
    assert!(held < BUDGET / 4, "a warp in place held {held} bytes");
    // The device's part, pinned buffers that are up to an eighth larger, and the prefilter's weights.
    let cubic = SamplerDesc::new(Filter::BSpline);
    let warp = TiledWarp::new(&desc, &source, &cubic, &turn).prefiltered().memory(4 * BUDGET as u64);
    let held = peak(|| warp.run(&a, &desc, &mut output))?;
    assert!((BUDGET..9 * BUDGET).contains(&held), "a tiled warp held {held} bytes");

    let large = TextureDesc::d2(4000, 4000, Format::R32Float);
    let (from, to) = (a.texture(&large)?, b.texture(&large)?);
    let held = peak(|| texelle::copy_across(&a, &from, &b, &to))?;
    assert!((8 << 20..(16 << 20) + 65536).contains(&held), "a copy between devices held {held} bytes");

    let (sampler, small) = (a.sampler(&linear)?, a.texture(&TextureDesc::d2(64, 64, Format::R32Float))?);
    assert_eq!(peak(|| a.warp(&from, &sampler, &turn, &small))?, 0);
    Ok(())
}

fn warm_calls_allocate_nothing(device: &AnyDevice) -> Result<()> {
    let extent = Extent::d2(32, 32);
    let desc = TextureDesc::new(extent, Format::Rgba8Unorm);
    let (chain, texture) = (device.mip_chain(&desc, Levels::Full)?, device.texture(&desc)?);
    let (base, linear) = (chain.level(0)?, device.sampler(&SamplerDesc::linear())?);
    let (mut floats, points) =
        (device.volume(extent, Format::Rgba32Float)?, device.volume(extent, Format::Rg32Float)?);
    let mut table = device.table(Shape::D2, 4)?;
    table.set(1, &chain, &linear)?;
    let kernel = Kernel::builder("everything")
        .sampled("image")
        .table("images")
        .array::<[f32; 2]>("points")
        .small_array::<f32>("gains", 2)
        .scalar::<f32>("lod")
        .constant::<i32>("SLOT")
        .output("out")
        .body(
            "const float2 p = tx_get(points, tx_id);
             const float4 sum = tx_sample(image, p) + tx_sample_lod(tx_entry(images, SLOT), p, lod);
             tx_store(out, tx_id, tx_get(gains, 1) * sum);",
        )
        .build()?;

    let mut calls = || {
        let mut counts = Vec::new();
        let mut count = |name: &'static str, call: &mut dyn FnMut() -> Result<()>| {
            let before = ALLOCATIONS.get();
            call().expect(name);
            let made = ALLOCATIONS.get() - before;
            counts.push((name, made));
        };
        count("copy", &mut || device.copy(&texture, &base));
        count("generate", &mut || chain.generate(MipFilter::Box));
        count("fill", &mut || texture.fill([1u8, 2, 3, 4]));
        count("convert", &mut || device.convert(&texture, &mut floats));
        count("warp", &mut || device.warp(&chain, &linear, &Transform::rotation(extent, 0.3), &texture));
        count("sample", &mut || device.sample(&texture, &linear, &points, &mut floats));
        count("launch", &mut || {
            let launch = device.launch(&kernel).sampled("image", &texture, &linear).table("images", &table);
            let launch = launch.array("points", &points).small_array("gains", &[1f32, 2.0]);
            // SAFETY: the body touches memory through `tx_` functions alone.
            unsafe { launch.scalar("lod", 0.5f32).constant("SLOT", 1).output("out", &mut floats).run(extent) }
        });
        counts.retain(|&(_, allocations)| allocations > 0);
        counts
    };
    assert!(!calls().is_empty(), "compiling allocates, so the counter must have seen it");
    assert_eq!(calls(), []);
    device.finish()
}
