//! `queue/`: order within and between queues, lifetimes, events and pinned transfers.

use itertools::Itertools;
use texelle_core::*;

use crate::failure::{Check, Failure, ensure, ensure_eq};
use crate::fixtures::Grid;
use crate::subject::{Subject, SubjectTexture, SubjectVolume};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    vec![
        Case::new("queue/upload-then-sample-on-another", upload_then_sample),
        Case::new("queue/read-then-overwrite-on-another", read_then_overwrite),
        Case::new("queue/drop-in-flight", drop_in_flight),
        Case::new("queue/host-memory-is-free-at-once", host_memory_is_free),
        Case::new("queue/events", events),
        Case::new("queue/pinned", pinned),
        Case::new("queue/prepare-writes-nothing", prepare_writes_nothing),
        Case::new("queue/threads", threads),
    ]
}

const SIDE: u32 = 128;
const TEXELS: usize = (SIDE * SIDE) as usize;

fn flat(device: &Subject, value: f32) -> Result<SubjectTexture> {
    device.texture_from(&TextureDesc::d2(SIDE, SIDE, Format::R32Float), &vec![value; TEXELS])
}

/// Queues enough reads of the texture that a device is still busy with them when this returns.
fn read_slowly(device: &Subject, texture: &SubjectTexture) -> Result<SubjectVolume> {
    let (sampler, mut output) = (
        device.sampler(&SamplerDesc::linear().exact())?,
        device.volume(Extent::d2(512, 512), Format::R32Float)?,
    );
    (0..4).try_for_each(|_| device.warp(texture, &sampler, &Transform::IDENTITY, &mut output))?;
    Ok(output)
}

fn expect_all(what: &str, values: &[f32], right: f32) -> Check {
    let wrong = values.iter().find_position(|&&value| value != right);
    ensure!(wrong.is_none(), "{what}: the element and value {wrong:?} should be {right}");
    Ok(())
}

fn upload_then_sample(trial: &mut Trial) -> Check {
    let (uploader, reader) = (&trial.device, trial.device.fork()?);
    let (texture, sampler) = (flat(uploader, -1.0)?, reader.sampler(&SamplerDesc::linear().exact())?);
    // Nothing is allocated or waited for between the upload and the sample, which could hide a race.
    let corners =
        reader.volume_from(Extent::d1(2), Format::Rg32Float, &[[0.5f32; 2], [SIDE as f32 - 0.5; 2]])?;
    let (mut seen, mut buffer) =
        (reader.volume(Extent::d1(2), Format::Rgba32Float)?, uploader.pinned::<f32>(TEXELS)?);
    for round in 0..1000 {
        buffer.fill(round as f32);
        if round % 2 == 0 {
            let transfer = uploader.upload(buffer, &texture)?;
            reader.sample(&texture, &sampler, &corners, &mut seen)?;
            buffer = transfer.wait()?;
        } else {
            texture.write(&*buffer)?;
            reader.sample(&texture, &sampler, &corners, &mut seen)?;
        }
        ensure_eq!(seen.to_vec::<[f32; 4]>()?, [[round as f32, 0.0, 0.0, 1.0]; 2]);
    }
    Ok(())
}

fn read_then_overwrite(trial: &mut Trial) -> Check {
    let (reader, texture) = (trial.device.fork()?, flat(&trial.device, 0.0)?);
    for round in 0..10 {
        let output = read_slowly(&reader, &texture)?;
        texture.fill(round as f32 + 1.0)?;
        expect_all("a warp that was queued before the fill", &output.to_vec()?, round as f32)?;
    }
    Ok(())
}

fn drop_in_flight(trial: &mut Trial) -> Check {
    for on_a_fork in [false, true, false, true] {
        let (texture, queue) =
            (flat(&trial.device, 42.0)?, if on_a_fork { trial.device.fork()? } else { trial.device.clone() });
        let output = read_slowly(&queue, &texture)?;
        std::thread::scope(|scope| drop(scope.spawn(move || drop((texture, queue)))));
        let successor = flat(&trial.device, 7.0)?;
        expect_all("a warp of the dropped texture", &output.to_vec()?, 42.0)?;
        expect_all("the texture made after it", &successor.to_vec()?, 7.0)?;
    }
    Ok(())
}

fn host_memory_is_free(trial: &mut Trial) -> Check {
    let (device, busy) = (&trial.device, flat(&trial.device, 0.0)?);
    for count in [1, 1000, 300_000] {
        let mut volumes: Vec<_> =
            (0..8).map(|_| device.volume(Extent::d1(count), Format::R32Float)).try_collect()?;
        let (_output, mut host) = (read_slowly(device, &busy)?, vec![0f32; count as usize]);
        for (value, volume) in (1..).zip(&mut volumes) {
            host.fill(value as f32);
            volume.write(&host)?;
        }
        host.fill(-1.0);
        (1..).zip(&volumes).try_for_each(|(value, volume)| {
            expect_all("a write from reused memory", &volume.to_vec()?, value as f32)
        })?;
    }
    Ok(())
}

fn events(trial: &mut Trial) -> Check {
    let (first, second, texture) = (&trial.device, trial.device.fork()?, flat(&trial.device, 3.0)?);
    let start = first.record()?;
    let _output = read_slowly(first, &texture)?;
    let end = first.record()?;
    second.wait_for(&end)?;
    second.finish()?;
    ensure!(start.is_done()? && end.is_done()?, "a queue got past an event that it waited for");
    end.since(&start)?;
    first.time(|| read_slowly(first, &texture).map(drop))?;
    Ok(())
}

fn pinned(trial: &mut Trial) -> Check {
    let device = trial.device.clone();
    // Three channels, which a texture may hold widened, and rows that a volume pads.
    for format in [Format::Rgba8Unorm, Format::Rgb8Unorm, Format::Rgb32Float] {
        let (extent, texels) = (Extent::d3(101, 37, 5), Grid::noise(&mut trial.rng, format, [101, 37, 5]));
        let (texture, mut volume) = (
            device.texture(&TextureDesc::new(extent, format))?,
            device.volume(Extent::d3(103, 40, 6), format)?,
        );
        for mut target in [Target::from(&texture), volume.view_mut().sub([2, 3, 1], None)?.into()] {
            trial.scene = format!("{:?}", *target);
            let (mut out, back) =
                (device.pinned::<u8>(texels.bytes.len())?, device.pinned::<u8>(texels.bytes.len())?);
            ensure!(out.iter().all(|&byte| byte == 0), "new pinned memory is not zero");
            out.copy_from_slice(&texels.bytes);
            let (upload, download) =
                (device.upload(out, target.reborrow())?, device.download(*target, back)?);
            Grid::new(format, texels.size, download.wait()?.to_vec()).expect("the download", &texels)?;
            Grid::new(format, texels.size, upload.wait()?.to_vec())
                .expect("the buffer that was uploaded", &texels)?;
        }
    }
    Ok(())
}

fn prepare_writes_nothing(trial: &mut Trial) -> Check {
    let (device, source) = (&trial.device, flat(&trial.device, 5.0)?);
    let (sampler, mut output) =
        (device.sampler(&SamplerDesc::linear().exact())?, device.volume(source.extent(), Format::R32Float)?);
    device.prepare(Operation::warp(&source, &sampler, &Transform::IDENTITY, &mut output)?)?;
    device.prepare(Operation::copy(&source, &mut output)?)?;
    device.prepare(Operation::fill(&mut output, &1f32)?)?;
    expect_all("the target of prepared operations", &output.to_vec()?, 0.0)?;
    device.run(Operation::warp(&source, &sampler, &Transform::IDENTITY, &mut output)?)?;
    expect_all("the target of the warp", &output.to_vec()?, 5.0)
}

/// Threads share one queue or have their own, and launch one kernel with different arguments.
fn threads(trial: &mut Trial) -> Check {
    let values = |thread: u32| (0..40).map(move |round| (100 * thread + round) as f32);
    let work = |thread: u32| -> Check<Vec<f32>> {
        let device = if thread < 2 { trial.device.clone() } else { trial.device.fork()? };
        let sampler = device.sampler(&SamplerDesc::linear().exact())?;
        let sample = |value| Ok(device.sample_to_vec(&flat(&device, value)?, &sampler, &[[3.5, 9.5]])?[0][0]);
        values(thread).map(sample).collect()
    };
    std::thread::scope(|scope| {
        let threads = (0..4).map(|thread| (thread, scope.spawn(move || work(thread)))).collect_vec();
        for (thread, running) in threads {
            let sampled = running.join().map_err(|panic| Failure::from_panic(&*panic))??;
            ensure_eq!(sampled, values(thread).collect_vec());
        }
        Ok(())
    })
}
