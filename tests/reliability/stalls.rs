//! Drops do not wait for the queue, and repeated calls do not allocate.

use texelle::prelude::*;
use texelle::{AnyDevice, Result, Source, Target, VolumeDesc};

use crate::driver::{Controls, Driver};
use crate::{Test, open};

pub fn tests(driver: Driver) -> Vec<Test> {
    vec![
        Test::on_driver(driver, "stalls/drop", drops_release_late),
        Test::on_driver(driver, "stalls/temporaries", temporaries_are_reused),
        Test::on_driver(driver, "stalls/never-waiting", dropped_storage_is_bounded),
    ]
}

/// A texture and a volume with work queued on them, both too large to be kept once idle.
fn drop_busy_storage(device: &AnyDevice) -> Result<()> {
    let texture = device.texture(&TextureDesc::d2(2048, 520, Format::Rgba32Float))?;
    device.copy(
        &texture,
        &mut device.volume_with(&VolumeDesc::new(texture.extent(), Format::Rgba32Float).tight())?,
    )
}

fn drops_release_late() -> Result<()> {
    let (controls, device) = (Controls::new(), open()?);
    drop_busy_storage(&device)?;
    device.finish()?;
    let idle = controls.ledger();

    drop_busy_storage(&device)?;
    let first = controls.ledger();
    assert!(first.live >= idle.live + 2, "busy storage was released");
    drop_busy_storage(&device)?;
    assert_eq!(controls.ledger().allocations, first.allocations, "the queue did not reuse its storage");
    assert_eq!(controls.ledger().waits, idle.waits, "a drop waited");
    device.finish()?;
    assert_eq!(controls.ledger().live, idle.live, "storage is left after its work");

    // Another queue would have to wait for busy storage, so it gets its own.
    drop_busy_storage(&device)?;
    let before = controls.ledger().allocations;
    drop_busy_storage(&device.fork()?)?;
    assert_eq!(controls.ledger().allocations, before + 2);
    Ok(())
}

fn temporaries_are_reused() -> Result<()> {
    let (controls, device) = (Controls::new(), open()?);
    let (linear, desc) = (device.sampler(&SamplerDesc::linear())?, TextureDesc::d2(40, 30, Format::R32Float));
    let texture = device.texture_from(&desc, &[7f32; 1200])?;
    let round = |points: usize| {
        let values = device.sample_to_vec(&texture, &linear, &vec![[1.5f32; 2]; points])?;
        assert!(values.iter().all(|value| value[0] == 7.0) || device.info().name == "stand-in");
        // A copy within one texture goes through scratch memory.
        let size = [8, 8, 1];
        device
            .copy(Source::from(&texture).part([0; 3], size)?, Target::from(&texture).part([16, 16, 0], size)?)
    };
    // An upload may take each of four pinned buffers in turn.
    [1000; 4].into_iter().try_for_each(round)?;
    let warm = controls.ledger().allocations;
    [1000, 900, 1000].into_iter().try_for_each(round)?;
    assert_eq!(controls.ledger().allocations, warm);
    Ok(())
}

/// No size comes twice, so nothing can be reused.
fn dropped_storage_is_bounded() -> Result<()> {
    let (controls, device) = (Controls::new(), open()?);
    let before = controls.ledger().live;
    for round in 0..3000 {
        device.texture(&TextureDesc::d2(1 + round % 60, 1 + round / 60, Format::R8Unorm))?;
        assert!(controls.ledger().live < before + 1100, "storage piles up");
    }
    Ok(())
}
