//! Long runs leave memory and the driver's handles flat.

use std::any::Any;
use std::thread;
use std::time::Instant;

use texelle::prelude::*;
use texelle::{AnyDevice, Backend, DeviceKind, Result, Shape};

use crate::driver::{Controls, Driver};
use crate::steps::PICK;
use crate::{Test, open, quick_or_full};

/// Makes a resource of about `side` × `side` texels, and queues work on it.
type Make = fn(&AnyDevice, u32) -> Result<Box<dyn Any>>;

const FORMAT: Format = Format::Rgba8Unorm;

const KINDS: [(&str, Make); 7] = [
    ("textures", |device, side| sampled(device, device.texture(&TextureDesc::d2(side, side, FORMAT))?)),
    ("mip-chains", |device, side| {
        sampled(device, device.mip_chain(&TextureDesc::d2(side, side, FORMAT), Levels::Count(2))?)
    }),
    ("volumes", |device, side| sampled(device, device.volume(Extent::d2(side.max(64), side), FORMAT)?)),
    ("tables", table),
    ("pinned", |device, side| Ok(Box::new(device.pinned::<u32>((side * side) as usize)?))),
    ("events", |device, _| Ok(Box::new(device.record()?))),
    ("queues", |device, _| Ok(Box::new(device.fork()?))),
];

/// Resources are dropped so many at a time, because each wait for a shared GPU can take a time slice.
const BATCH: u32 = 50;

pub fn tests(backend: Backend) -> Vec<Test> {
    let kind = |(name, make): (&str, Make)| {
        Test::on_device(backend, &format!("leaks/{name}"), move |device| {
            expect_flat(quick_or_full(1000, 100_000), 0, &mut |rounds| churn(device, make, 4, rounds))
        })
    };
    let mut tests = Vec::from(KINDS.map(kind));
    tests.push(Test::on_device(backend, "leaks/samplers", |device| {
        expect_flat(quick_or_full(10_000, 2_000_000), 0, &mut samplers(device)?)
    }));
    tests.push(Test::on_device(backend, "leaks/never-waiting", never_waiting));
    if backend != Backend::Cpu {
        let alone = Test::on_device(backend, "alone/device-memory", device_memory);
        tests.push(alone.only_if(|info| gauge(info).is_some() && quick_or_full(false, true)));
    }
    tests
}

pub fn driver_tests(driver: Driver) -> Vec<Test> {
    vec![Test::on_driver(driver, "leaks/handles", handles)]
}

/// Sampling makes the driver's objects for a resource.
fn sampled(device: &AnyDevice, resource: impl Resource) -> Result<Box<dyn Any>> {
    let mut out = device.volume(Extent::d1(1), FORMAT)?;
    device.warp(
        &resource,
        &device.sampler(&SamplerDesc::linear())?,
        &Transform::scale([1.0; 3]),
        &mut out,
    )?;
    Ok(Box::new((resource, out)))
}

fn table(device: &AnyDevice, side: u32) -> Result<Box<dyn Any>> {
    let (mut table, mut out) = (device.table(Shape::D2, 2)?, device.volume(Extent::d1(2), FORMAT)?);
    let texture = device.texture(&TextureDesc::d2(side, side, FORMAT))?;
    table.set(0, &texture, &device.sampler(&SamplerDesc::linear())?)?;
    if device.info().kernels {
        let launch =
            device.launch(&PICK).table("table", &table).small_array("picks", &[0, 1]).output("out", &mut out);
        // SAFETY: the body reaches memory through `tx_` functions alone.
        unsafe { launch.run(Extent::d1(2))? };
    }
    Ok(Box::new((table, out)))
}

fn churn(device: &AnyDevice, make: Make, side: u32, rounds: u32) -> Result<()> {
    for _ in 0..rounds.div_ceil(BATCH) {
        (0..BATCH).map(|_| make(device, side)).collect::<Result<Vec<_>>>()?;
    }
    device.finish()
}

/// Rounds that each sample one texture with a border colour that no round has had.
fn samplers(device: &AnyDevice) -> Result<impl FnMut(u32) -> Result<()>> {
    const THREADS: u32 = 4;
    let (texture, mut next) = (device.texture(&TextureDesc::d2(4, 4, Format::R32Float))?, 0);
    let (outside, desc) =
        (Transform::translation([-9.0; 3]), SamplerDesc::linear().address(Address::ClampToBorder));
    Ok(move |rounds: u32| {
        let (first, each) = (next, rounds.div_ceil(THREADS));
        next += each * THREADS;
        let work = |first: u32| {
            let mut out = device.volume(Extent::d2(1, 1), Format::R32Float)?;
            for colour in first..first + each {
                device.warp(
                    &texture,
                    &device.sampler(&desc.border([colour as f32; 4]))?,
                    &outside,
                    &mut out,
                )?;
            }
            let (got, last) = (out.to_vec::<f32>()?[0], (first + each - 1) as f32);
            assert!(got == last || device.info().name == "stand-in", "the border is {got}, not {last}");
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> =
                (0..THREADS).map(|index| scope.spawn(move || work(first + index * each))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("the thread's result is right"))
        })
    })
}

fn never_waiting(device: &AnyDevice) -> Result<()> {
    /// Room for the commands that a queue holds at one time.
    const BACKLOG: i64 = 2 << 20;
    let texture = device.texture(&TextureDesc::d2(64, 64, FORMAT))?;
    let (mut out, linear) =
        (device.volume(texture.extent(), FORMAT)?, device.sampler(&SamplerDesc::linear())?);
    expect_flat(quick_or_full(20_000, 100_000), BACKLOG, &mut |rounds| {
        (0..rounds).try_for_each(|_| {
            device.warp(&texture, &linear, &Transform::rotation(texture.extent(), 1.0), &mut out)?;
            device.copy(&out, &texture)
        })
    })
}

/// Bytes that `malloc` has given out, to drivers too, and bytes that are resident.
fn host_memory() -> [i64; 2] {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        let status = std::fs::read_to_string("/proc/self/status").expect("Linux has it");
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
        // SAFETY: it has no preconditions.
        let heap = unsafe { libc::mallinfo2() };
        [
            (heap.uordblks + heap.hblkhd) as i64,
            1024 * resident.and_then(|kib| kib.parse::<i64>().ok()).expect("VmRSS"),
        ]
    }
    #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
    unreachable!("the tests are ignored here")
}

/// Runs the rounds in four parts, after some to fill caches. A driver's pool may grow in some
/// part, but a leak grows in all of them: by 32 bytes a round at least, which is `malloc`'s smallest block.
fn expect_flat(rounds: u32, slack: i64, run: &mut dyn FnMut(u32) -> Result<()>) -> Result<()> {
    const MOST_RESIDENT: i64 = 32 << 20;
    /// A pool of Intel's runtime grows ever more slowly for about a thousand launches, to 60 KiB.
    const FILLS_POOLS: u32 = 3000;
    run(FILLS_POOLS.max(rounds / 10))?;
    let mut marks = [host_memory(); 5];
    for mark in &mut marks[1..] {
        run(rounds / 4)?;
        *mark = host_memory();
    }
    let [heap, resident] = [0, 1].map(|which| marks[4][which] - marks[0][which]);
    println!(
        "after {rounds} rounds, the heap grew by {} KiB and resident memory by {} KiB",
        heap / 1024,
        resident / 1024
    );
    let leaks = marks.windows(2).all(|pair| pair[1][0] - pair[0][0] > slack + 16 * i64::from(rounds / 4));
    assert!(!leaks && resident < MOST_RESIDENT, "bytes on the heap, and resident: {marks:?}");
    Ok(())
}

/// The CUDA device that tells how much of this one's memory is free, since OpenCL does not.
fn gauge(device: &texelle::DeviceInfo) -> Option<String> {
    let same = |other: &texelle::DeviceInfo| device.kind == DeviceKind::Gpu && other.name == device.name;
    Backend::Cuda.devices().ok()?.into_iter().find(same).map(|gauge| gauge.id)
}

/// Free memory is the whole GPU's, so nothing else may run on it.
fn device_memory(device: &AnyDevice) -> Result<()> {
    const MOST_LOST: i64 = 16 << 20;
    /// Rounds, and the side of their resources: 1 MiB, and 16 KiB, which drivers cut from larger blocks.
    const RUNS: [(u32, u32); 2] = [(200, 512), (100_000, 64)];
    let gauge = texelle::open(&gauge(device.info()).expect("the test suits the device"))?;
    let free = || Ok::<_, texelle::Error>(gauge.free_memory()?.expect("CUDA tells") as i64);
    // Only these four have texels on the device.
    for &(name, make) in &KINDS[..4] {
        for (rounds, side) in RUNS {
            let bytes = FORMAT.size_of(Extent::d2(side, side)) as i64;
            // While one lives, the driver need not map a new block for each batch.
            let _anchor = make(device, side)?;
            churn(device, make, side, BATCH)?;
            let (before, start) = (free()?, Instant::now());
            churn(device, make, side, rounds)?;
            let (lost, time) = (before - free()?, start.elapsed());
            println!(
                "{rounds} {name} of {} KiB left {} KiB less free, in {time:.1?}",
                bytes >> 10,
                lost >> 10
            );
            assert!(lost < MOST_LOST, "{name}");

            let kept = (0..4 * MOST_LOST / bytes).map(|_| make(device, side)).collect::<Result<Vec<_>>>()?;
            device.finish()?;
            assert!(before - free()? >= MOST_LOST, "a leak of {} {name} would not show", kept.len());
        }
    }
    Ok(())
}

fn handles() -> Result<()> {
    let (controls, device) = (Controls::new(), open()?);
    let stays_flat = |name: &str, run: &mut dyn FnMut(u32) -> Result<()>| {
        run(BATCH)?;
        let before = controls.ledger().live;
        run(quick_or_full(4 * BATCH, 100_000))?;
        // A queue keeps one event to pace itself, from its 512th command on.
        assert!(
            controls.ledger().live <= before + 1,
            "{name}: {before} handles, then {}",
            controls.ledger().live
        );
        Ok::<_, texelle::Error>(())
    };
    for (name, make) in KINDS {
        stays_flat(name, &mut |rounds| churn(&device, make, 4, rounds))?;
    }
    stays_flat("samplers", &mut samplers(&device)?)?;
    println!("an idle device holds {} handles", controls.ledger().live);
    drop(device);
    assert_eq!(controls.ledger().live, 0);
    Ok(())
}
