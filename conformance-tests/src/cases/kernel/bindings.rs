//! Every kind of binding, and the `tx_` functions that take them.

use itertools::Itertools;
use texelle_core::*;

use super::{Checks, case};
use crate::Case;
use crate::failure::{Check, ensure_eq};
use crate::trial::Trial;

kernel_struct! {
    /// OpenCL would pad each of these vectors to 16 bytes.
    #[derive(Debug, PartialEq)]
    struct Ray {
        origin: [f32; 3],
        direction: [f32; 3],
        id: u32,
    }
}

kernel_struct! {
    struct Scene {
        flags: [u8; 4],
        weights: [f32; 5],
        rays: [Ray; 2],
    }
}

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        case("kernel/bind/values", values),
        case("kernel/bind/many-sources", many_sources),
        case("kernel/functions/stores", stores),
    ];
    // rusticl inlines every sample before it folds anything, and one kernel for all of these takes it minutes.
    for (name, body) in [
        ("samples", include_str!("c/samples.c")),
        ("gradients", include_str!("c/gradients.c")),
        ("loads", include_str!("c/loads.c")),
        ("handles", include_str!("c/handles.c")),
    ] {
        cases.push(case(format!("kernel/functions/{name}"), move |trial| sources(trial, body)));
    }
    cases
}

fn ray(id: u32) -> Ray {
    Ray { origin: [1.0, 2.0, id as f32], direction: [-(id as f32), 0.5, 1.0], id }
}

/// Scalars, constants and arrays, of numbers, vectors, matrices and structs.
fn values(trial: &mut Trial) -> Check {
    let builder = Kernel::builder("values")
        .scalar::<i8>("tiny")
        .scalar::<u16>("word")
        .scalar::<i64>("wide")
        .scalar::<[f32; 3]>("tint")
        .scalar::<[u64; 2]>("pair")
        .scalar::<[[f32; 4]; 3]>("matrix")
        .scalar::<Scene>("scene")
        .constant::<i32>("COUNT")
        .constant::<u32>("MASK")
        .constant::<f32>("GAIN")
        .small_array::<[f32; 3]>("lights", 3)
        .array::<u16>("box")
        .array::<Ray>("rays")
        .array_mut::<Ray>("reversed")
        .helpers(include_str!("c/values.h"));
    let (device, checks) = (&trial.device, Checks::new(builder, include_str!("c/values.c"))?);

    let numbers = device.volume_from(Extent::d3(4, 4, 4), Format::R16Uint, &(0..64u16).collect_vec())?;
    let rays = device.volume_from(Extent::d1(5), Element::of::<Ray>(), &(0..5).map(ray).collect_vec())?;
    let mut reversed = device.volume_from(Extent::d1(7), Element::of::<Ray>(), &[ray(50); 7])?;
    let scene = Scene { flags: [1, 2, 3, 4], weights: [1.0, 2.0, 3.0, 4.0, 5.0], rays: [ray(10), ray(11)] };
    let launch = device
        .launch(&checks.kernel)
        .scalar("tiny", -3i8)
        .scalar("word", u16::MAX)
        .scalar("wide", -5_000_000_000i64)
        .scalar("tint", [1f32, 2.0, 3.0])
        .scalar("pair", [1u64, 1 << 40])
        .scalar("matrix", [0f32, 4.0, 8.0].map(|row| [1.0, 2.0, 3.0, 4.0].map(|column| row + column)))
        .scalar("scene", scene)
        .constant("COUNT", -2)
        .constant("MASK", u32::MAX)
        .constant("GAIN", 0.1f32)
        .small_array("lights", &[[1f32, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]])
        .array("box", numbers.view().sub([1; 3], Extent::d3(2, 3, 2))?)
        .array("rays", &rays)
        .array_mut("reversed", reversed.view_mut().sub([1, 0, 0], Extent::d1(5))?);
    checks.run(device, launch, Extent::d1(5))?;

    let turned = (0..5).map(ray).map(|Ray { origin, direction, id }| Ray {
        origin: [0, 1, 2].map(|axis| origin[axis] + direction[axis]),
        direction: direction.map(|x| -x),
        id: id + 100,
    });
    ensure_eq!(reversed.to_vec::<Ray>()?, itertools::chain!([ray(50)], turned, [ray(50)]).collect_vec());
    Ok(())
}

/// More parameters than most OpenCL devices take, and nearly all that CUDA does. The scalars need padding.
fn many_sources(trial: &mut Trial) -> Check {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n"];
    let builder = Kernel::builder("many_sources").scalar::<i8>("tiny").scalar::<[f32; 3]>("tint");
    let builder = names.into_iter().fold(builder, KernelBuilder::sampled);
    let builder = builder.table("rest").small_array::<u16>("words", 3).scalar::<i64>("wide");
    let (device, checks) = (&trial.device, Checks::new(builder, include_str!("c/many_sources.c"))?);

    let line = |width: u32| {
        device.texture_from(&TextureDesc::d1(width, Format::R32Float), &vec![width as f32; width as usize])
    };
    let lines: Vec<_> = (1..=15).map(line).try_collect()?;
    let sampler = device.sampler(&SamplerDesc::nearest())?;
    let mut rest = device.table(Shape::D1, 2)?;
    rest.set(1, &lines[14], &sampler)?;
    let launch = device
        .launch(&checks.kernel)
        .scalar("tiny", -3i8)
        .scalar("tint", [1f32, 2.0, 3.0])
        .table("rest", &rest)
        .small_array("words", &[7u16, 8, 9])
        .scalar("wide", -5_000_000_000i64);
    let launch =
        names.iter().zip(&lines).fold(launch, |launch, (name, line)| launch.sampled(name, line, &sampler));
    checks.run(device, launch, Extent::d1(1))
}

/// The functions on sources, with results that can be worked by hand from `sources.h`.
fn sources(trial: &mut Trial, body: &str) -> Check {
    let names = ["chain", "ramp", "ring", "box", "cubes"];
    let builder = names.into_iter().fold(Kernel::builder("sources"), KernelBuilder::sampled);
    let (device, checks) = (&trial.device, Checks::new(builder.helpers(include_str!("c/sources.h")), body)?);

    let chain = device.mip_chain(&TextureDesc::d2(4, 4, Format::R32Float), Levels::Full)?;
    chain.level(0)?.write(&(0..16u8).map(f32::from).collect_vec())?;
    chain.level(1)?.fill(100f32)?;
    chain.level(2)?.fill(200f32)?;
    let ramp = device.texture_from(&TextureDesc::d1(4, Format::R32Float), &[10f32, 20.0, 30.0, 40.0])?;
    let ring = device.volume_from(Extent::d1(16), Format::R16Sint, &(0..16i16).map(|i| -i).collect_vec())?;
    let numbers = device.texture_from(&TextureDesc::d3(4, 4, 4, Format::R8Uint), &(0..64u8).collect_vec())?;
    let faces = (0..48u8).map(|i| f32::from(i / 4)).collect_vec();
    let cubes = device.texture_from(&TextureDesc::cube_array(2, 2, Format::R32Float), &faces)?;

    let linear = SamplerDesc::linear().exact();
    let launch = device
        .launch(&checks.kernel)
        .sampled("chain", &chain, &device.sampler(&linear.address(Address::ClampToBorder).border([7.0; 4]))?)
        .sampled("ramp", &ramp, &device.sampler(&linear)?)
        .sampled("ring", ring.view(), &device.sampler(&linear.address(Address::Repeat))?)
        .sampled("box", &numbers, &device.sampler(&linear)?)
        .sampled("cubes", &cubes, &device.sampler(&SamplerDesc::nearest())?);
    checks.run(device, launch, Extent::d1(1))
}

fn stores(trial: &mut Trial) -> Check {
    let helper =
        "TX_FN void put(TX_ENV, tx_output image, int x, float4 value) { tx_store(image, x, value); }";
    let builder = Kernel::builder("stores").output("bytes").output("shorts").helpers(helper);
    let (device, checks) = (&trial.device, Checks::new(builder, include_str!("c/stores.c"))?);
    let bytes = device.texture(&TextureDesc::d1(8, Format::Rgba8Unorm))?;
    let mut shorts = device.volume(Extent::d1(3), Format::Rg16Sint)?;
    let launch = device.launch(&checks.kernel).output("bytes", &bytes).output("shorts", &mut shorts);
    checks.run(device, launch, Extent::d1(1))?;

    let stored = [[0, 128, 255, 0], [51, 0, 0, 255], [51, 102, 0, 255], [1, 2, 3, 4]];
    ensure_eq!(bytes.to_vec::<[u8; 4]>()?, [stored, [5, 6, 7, 8].map(|red| [red, 0, 0, 0])].concat());
    ensure_eq!(shorts.to_vec::<[i16; 2]>()?, [[i16::MIN, 123], [i16::MAX, 0], [2, -4]]);
    Ok(())
}
