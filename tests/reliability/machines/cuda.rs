//! Old drivers and small GPUs. The stand-in ends the process if it is given what they lack.

use texelle::prelude::*;
use texelle::{Result, Shape, Support, Usage};
use texelle_conformance::{Coverage, select};

use super::is_loaded;
use crate::driver::Driver;
use crate::{Test, cases, open};

pub fn tests() -> Vec<Test> {
    let test =
        |name, body: fn() -> Result<()>| Test::on_driver(Driver::StandIn, &format!("machines/{name}"), body);
    vec![
        test("cuda-11.4", || blocks_and_cubes([false, false])).with(&[("CUDA_VERSION", 11040)]),
        test("cuda-11.5", || blocks_and_cubes([true, false])).with(&[("CUDA_VERSION", 11050)]),
        test("cuda-11.6", || blocks_and_cubes([true, true])).with(&[("CUDA_VERSION", 11060)]),
        test("gather-limit", gathers_within_the_limit).with(&[("CUDA_GATHER_SIDE", 256)]),
        test("launch-bounds", large_groups_have_bounds),
        test("small-kernel-groups", built_in_groups_shrink)
            .with(&[("CUDA_KERNEL_THREADS", "64"), ("TEXELLE_TUNING", "small")]),
        test("auto-loads-no-opencl", || {
            assert_eq!(texelle::open("auto")?.info().id, "cuda:0");
            assert!(is_loaded("libcuda") && !is_loaded("libOpenCL"));
            Ok(())
        })
        .with(&[("TEXELLE_DEVICE", "")]),
    ]
}

fn blocks_and_cubes(native: [bool; 2]) -> Result<()> {
    let (device, linear) = (open()?, SamplerDesc::linear());
    let uses = [(Shape::D2, Format::Bc1RgbaUnorm), (Shape::Cube, Format::Rgba8Unorm)];
    let support = uses.map(|(shape, format)| device.support(shape, format, Usage::Sample(linear)));
    assert_eq!(support.map(|support| support == Support::Native), native);
    let mut cases = select("sample/", Coverage::Pairs)?;
    cases.retain(|case| ["/cube", "/bc"].iter().any(|part| case.name().contains(part)));
    cases.iter().for_each(|case| assert_eq!(case.rehearse(&device), Ok(()), "{case:?}"));
    Ok(())
}

fn gathers_within_the_limit() -> Result<()> {
    let (device, kernel) = (open()?, Kernel::builder("probe").sampled("image").build()?);
    let exact = device.sampler(&SamplerDesc::linear().exact())?;
    let source = |side| {
        let texture = device.texture(&TextureDesc::d2(side, side, Format::R32Float).tight())?;
        device.launch(&kernel).sampled("image", &texture, &exact).source(Extent::d1(1))
    };
    assert!(
        source(128)? == source(256)? && source(256)? != source(512)?,
        "the kernel changes past the limit"
    );
    Ok(())
}

/// Without them the compiler may take so many registers that the group cannot be launched.
fn large_groups_have_bounds() -> Result<()> {
    let (device, kernel) = (open()?, Kernel::builder("large").build()?);
    let source = device.launch(&kernel).group([32, 16, 1]).source(Extent::d2(32, 16))?;
    assert!(source.contains("__launch_bounds__") && source.contains("TX_GROUP_OF(32, 16, 1)"));
    Ok(())
}

fn built_in_groups_shrink() -> Result<()> {
    let (device, mut cases) = (open()?, cases(23, 0)?);
    cases.retain(|case| !case.name().contains("kernel/"));
    cases.iter().for_each(|case| assert_eq!(case.rehearse(&device), Ok(()), "{case:?}"));
    Ok(())
}
