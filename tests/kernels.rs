//! What needs a compiler or an OpenCL CPU runtime. A test shows as ignored where its need is not met.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use texelle::prelude::*;
use texelle::{Backend, Error, Result, Shape};

fn main() -> ExitCode {
    let compilers = match check("tx_store(image, tx_id, 1.0f);") {
        Err(Error::Unavailable { .. }) => Vec::new(),
        checked => checked.expect("every compiler takes a portable kernel"),
    };
    let refuses = |backend: Backend, foreign: &'static str| {
        Trial::test(format!("check_refuses_{foreign}_with_{backend}"), move || refused(foreign))
            .with_ignored_flag(!compilers.contains(&backend))
    };
    let trials = vec![
        refuses(Backend::Cuda, "get_global_id(0)"),
        refuses(Backend::Cuda, "tx_id.xy.x"),
        refuses(Backend::OpenCl, "threadIdx.x"),
        refuses(Backend::OpenCl, "sinf(1.0f)"),
        Trial::test("check_names_what_to_install", names_a_remedy).with_ignored_flag(!compilers.is_empty()),
        Trial::test("warm_calls_allocate_nothing", warm_calls_allocate_nothing)
            .with_ignored_flag(texelle::open("opencl:cpu").is_err()),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Checks a launch that is bound on the CPU backend.
fn check(body: &str) -> Result<Vec<Backend>> {
    let device = texelle::open("cpu")?;
    let kernel = Kernel::builder("probe").output("image").body(body).build()?;
    let image = device.texture(&TextureDesc::d2(1, 1, Format::R32Float))?;
    texelle::check_kernel(&device.launch(&kernel).output("image", &image), image.extent())
}

fn refused(foreign: &str) -> Result<(), Failed> {
    match check(&format!("tx_store(image, tx_id, (float){foreign});")) {
        Err(Error::Compile { log, .. }) if log.contains("body") => Ok(()),
        other => Err(format!("{other:?}").into()),
    }
}

fn names_a_remedy() -> Result<(), Failed> {
    match check("") {
        Err(Error::Unavailable { remedy, .. }) if remedy.contains("OpenCL") => Ok(()),
        other => Err(format!("{other:?}").into()),
    }
}

fn warm_calls_allocate_nothing() -> Result<(), Failed> {
    let (device, extent) = (texelle::open("opencl:cpu")?, Extent::d2(32, 32));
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
            counts.push((name, allocation_counter::measure(|| call().expect(name)).count_total));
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
    Ok(device.finish()?)
}
