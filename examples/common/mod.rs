//! The input of the examples that work on a scan: a file, or else a phantom.

mod phantom;

use std::path::Path;

use anyhow::{Result, ensure};
use texelle::files::HostTexture;
use texelle::prelude::*;
use texelle::{AnyDevice, AnyTexture, Shape};

/// A cube of values from 0 to 1, which are 0 outside the largest ball in it.
pub fn scan_or_phantom(device: &AnyDevice, file: Option<&Path>, size: u32) -> Result<AnyTexture> {
    let cube = device.texture(&TextureDesc::d3(size, size, size, Format::R32Float))?;
    match file {
        Some(file) => fit(device, &HostTexture::open(file)?, &cube)?,
        None => cube.write(&phantom::voxels(size as usize))?,
    }
    Ok(cube)
}

/// A sampler that finds empty space around a scan.
pub const IN_AIR: SamplerDesc = SamplerDesc::linear().address(Address::ClampToBorder);

fn fit(device: &AnyDevice, scan: &HostTexture, cube: &AnyTexture) -> Result<()> {
    ensure!(scan.shape() == Shape::D3, "the scan is {}, not 3D", scan.shape());
    let chain = device.mip_chain(&TextureDesc::new(scan.extent(), Format::R32Float), Levels::Full)?;
    let voxels = chain.level(0)?;
    device.convert(&scan.upload(device)?, &voxels)?;
    let mut values: Vec<f32> = voxels.to_vec()?;
    let (least, most) = values.iter().fold((f32::MAX, f32::MIN), |(low, high), &v| (low.min(v), high.max(v)));
    ensure!(least < most && (most - least).is_finite(), "the scan's values run from {least} to {most}");
    // `max` takes NaN, which marks a missing voxel, to 0.
    values.iter_mut().for_each(|value| *value = ((*value - least) / (most - least)).max(0.0));
    voxels.write(&values)?;
    chain.generate(MipFilter::Box)?;

    let spacing = scan.geometry().map_or([1.0; 3], |geometry| geometry.spacing());
    let (counts, size) = (scan.extent().to_array().map(f64::from), f64::from(cube.extent().width()));
    let diagonal = (0..3).map(|axis| counts[axis] * spacing[axis]).fold(0.0, f64::hypot);
    let place = Transform::translation([-size / 2.0; 3])
        .then(Transform::scale(spacing.map(|spacing| diagonal / size / spacing)))
        .then(Transform::translation(counts.map(|count| count / 2.0)));
    Ok(device.warp(&chain, &IN_AIR.exact(), &place, cube)?)
}
