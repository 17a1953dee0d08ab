//! Extents, variants, and the order and lifetime of what a launch uses.

use itertools::Itertools;
use texelle_core::*;

use super::{case, run};
use crate::Case;
use crate::failure::{Check, ensure, ensure_eq};
use crate::fixtures::positions;
use crate::trial::Trial;

pub fn cases() -> Vec<Case> {
    vec![
        case("kernel/launch/extents", extents),
        case("kernel/launch/prepare", prepare),
        case("kernel/launch/two-outputs-in-a-level", two_outputs),
        case("kernel/worked/layers", layers),
        case("kernel/worked/drop-in-flight", drop_in_flight),
    ]
}

/// Each position runs once and none outside does, also past CUDA's 65,535 groups along y and z.
fn extents(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let kernel = Kernel::builder("count")
        .array_mut::<u32>("visits")
        .body("tx_atomic_add(visits, tx_id, 1u);")
        .build()?;
    let (small, long) =
        ([[1, 1, 1], [1001, 1, 1], [17, 33, 1], [5, 3, 67]], [[3, 70_000, 1], [1, 1, 70_000]]);
    for (size, group) in
        itertools::chain(small.map(|size| (size, None)), long.map(|size| (size, Some([2, 1, 1]))))
    {
        let room = size.map(|n| n + 1);
        let mut visits =
            device.volume_with(&VolumeDesc::new(Extent::new(room, 3), Format::R32Uint).tight())?;
        let launch = device.launch(&kernel).array_mut("visits", &mut visits);
        run(group.into_iter().fold(launch, Launch::group), Extent::new(size, 3))?;
        let right = |at: [u32; 3]| u32::from((0..3).all(|axis| at[axis] < size[axis]));
        let wrong = positions(room).zip(visits.to_vec::<u32>()?).find(|&(at, count)| count != right(at));
        ensure!(wrong.is_none(), "over {size:?}, a position and its visits are {wrong:?}");
    }
    Ok(())
}

/// Compiling and printing run nothing, and each value of a constant is a variant of its own.
fn prepare(trial: &mut Trial) -> Check {
    const BODY: &str = "tx_store(out, tx_id, (float)VALUE);";
    let (device, extent) = (&trial.device, Extent::d1(1));
    let kernel = Kernel::builder("variants").output("out").constant::<i32>("VALUE").body(BODY).build()?;
    let out = device.texture(&TextureDesc::new(extent, Format::R32Float))?;
    let launch = |value: i32| device.launch(&kernel).output("out", &out).constant("VALUE", value);
    launch(5).prepare(extent)?;
    ensure!(launch(5).source(extent)?.contains(BODY), "the generated source lacks the body");
    ensure_eq!(out.to_vec::<f32>()?, [0.0]);
    for value in [5, i32::MIN, 5] {
        run(launch(value), extent)?;
        ensure_eq!(out.to_vec::<f32>()?, [value as f32]);
    }
    Ok(())
}

/// Two regions of one level are written while another level is read.
fn two_outputs(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let kernel = Kernel::builder("halves")
        .sampled("from")
        .output("left")
        .output("right")
        .body("tx_store(left, tx_id, tx_load(from, 0).x); tx_store(right, tx_id, 2.0f * tx_load(from, 0).x);")
        .build()?;
    let chain = device.mip_chain(&TextureDesc::d2(4, 1, Format::R32Float), Levels::Full)?;
    let (to, from) = (chain.level(0)?, chain.level(1)?);
    from.fill(3f32)?;
    let half = |x| to.region(Region::new([x, 0, 0], Extent::d2(2, 1)));
    let launch = device.launch(&kernel).sampled("from", &from, &device.sampler(&SamplerDesc::nearest())?);
    run(launch.output("left", half(0)?).output("right", half(2)?), Extent::d1(4))?;
    ensure_eq!(to.to_vec::<f32>()?, [3.0, 3.0, 6.0, 6.0]);
    Ok(())
}

fn layers(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let body = "tx_store(layers, tx_id, 100.0f * tx_id.z + 7.0f);";
    let kernel = Kernel::builder("layers").output("layers").body(body).build()?;
    let layers = device.texture(&TextureDesc::d2_array(2, 2, 6, Format::R32Float))?;
    run(device.launch(&kernel).output("layers", &layers), Extent::d3(2, 2, 6))?;

    let right = [7.0, 107.0, 207.0, 307.0, 407.0, 507.0];
    ensure_eq!(layers.to_vec::<f32>()?, right.map(|value| [value; 4]).concat());
    let points = (0..6).map(|layer| [1.0, 1.0, layer as f32]).collect_vec();
    for points in [Points::from(&points), Points::from(&points).texels()] {
        let got = device.sample_to_vec(&layers, &device.sampler(&SamplerDesc::linear())?, points)?;
        ensure_eq!(got.iter().map(|color| color[0]).collect_vec(), right);
    }
    Ok(())
}

fn drop_in_flight(trial: &mut Trial) -> Check {
    let (device, desc) = (&trial.device, TextureDesc::d2(64, 64, Format::R32Float));
    // Each sample waits for the one before it.
    let body = "float value = 0.0f;
        for (int i = 0; i < 50000; ++i) value = tx_sample(image, make_float2(value)).x;
        tx_store(out, tx_id, value);";
    let kernel = Kernel::builder("slow").sampled("image").output("out").body(body).build()?;
    let mut out = device.volume(Extent::d1(1), Format::R32Float)?;
    let image = device.texture_from(&desc, &[42f32; 64 * 64])?;
    let launch = device.launch(&kernel).sampled("image", &image, &device.sampler(&SamplerDesc::nearest())?);
    run(launch.output("out", &mut out), Extent::d1(1))?;
    drop(image);
    let _in_its_place = device.texture_from(&desc, &[7f32; 64 * 64])?;
    ensure_eq!(out.to_vec::<f32>()?, [42.0]);
    Ok(())
}
