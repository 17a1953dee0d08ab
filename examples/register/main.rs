//! Registration: moves a scan by a known affine transform, and finds that transform again, coarse to fine
//! over mip chains. It follows the gradient by the warp's matrix, and ends on the same bits on every device.
//!
//! `cargo run --example register --features files -- --size 160 --picture register.png`

#[path = "../common/mod.rs"]
mod common;
mod minimise;

use std::array::from_fn;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use texelle::files::HostTexture;
use texelle::prelude::*;
use texelle::{AnyDevice, AnyMipChain, AnyTexture, Axes, Coordinates, Map, Operation, Scalar};

use crate::minimise::Search;

/// Recovers a known affine transform between two scans.
#[derive(Parser)]
struct Options {
    /// A NIfTI or NRRD file, in place of the phantom
    scan: Option<PathBuf>,
    /// Voxels along each side of the cube that the scan is fitted into
    #[arg(long, default_value_t = 48)]
    size: u32,
    /// Where to write a slice of both scans, in two colours, before and after
    #[arg(long)]
    picture: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = texelle::open("auto")?;
    let moving = common::scan_or_phantom(&device, options.scan.as_deref(), options.size)?;
    let size = f64::from(options.size);
    let truth = Transform::rotation_about(moving.extent(), [1.0, 2.0, 1.5], 0.15)
        .then(Transform::scale([1.06, 0.97, 1.03]).about([size / 2.0; 3]))
        .then(Transform::translation([0.04 * size, -0.02 * size, 0.03 * size]));
    let fixed = moved(&device, &moving, &truth)?;

    let found = register(&device, &pyramid(&device, &fixed)?, &pyramid(&device, &moving)?)?;
    // Two affine maps are furthest apart at a corner.
    let corners = (0..8).map(|corner| from_fn(|axis| size * f64::from(corner >> axis & 1)));
    let apart = |p| (0..3).map(|axis| found.apply(p)[axis] - truth.apply(p)[axis]).fold(0.0, f64::hypot);
    let error = corners.map(apart).max_by(f64::total_cmp).unwrap_or_default();
    println!("{}: no voxel is more than {error:.4} voxels from its place", device.info().name);
    println!("matrix: {:?}", &found.rows()[..3]);
    if let Some(path) = options.picture {
        overlay(&fixed, [&moving, &moved(&device, &moving, &found)?])?.save(path)?;
    }
    ensure!(error < 0.05, "that is over 0.05");
    Ok(())
}

/// By a spline: another filter than the registration's, whose errors then cannot cancel.
fn moved(device: &AnyDevice, scan: &AnyTexture, transform: &Transform) -> Result<AnyTexture> {
    let cubic = device.sampler(&SamplerDesc::new(Filter::BSpline).address(Address::ClampToBorder).exact())?;
    let moved = device.texture(&scan.desc())?;
    device.warp(&device.prefilter(scan, &cubic)?, &cubic, transform, &moved)?;
    Ok(moved)
}

/// Its last level has 8 to 15 voxels a side.
fn pyramid(device: &AnyDevice, scan: &AnyTexture) -> Result<AnyMipChain> {
    let chain =
        device.mip_chain(&scan.desc(), Levels::Count(scan.extent().level_count().saturating_sub(3)))?;
    device.copy(scan, &chain)?;
    chain.generate(MipFilter::GAUSSIAN)?;
    Ok(chain)
}

/// The warp that takes `moving` to `fixed`, which has the least sum of squared differences.
fn register(device: &AnyDevice, fixed: &AnyMipChain, moving: &AnyMipChain) -> Result<Transform> {
    let cubic = SamplerDesc::new(Filter::CatmullRom).address(Address::ClampToBorder).exact();
    let transform = |matrix: &[f64; 12]| Transform::affine_3d(from_fn(|i| from_fn(|j| matrix[4 * i + j])));
    let mut search = Search::starting_at(from_fn(|i| f64::from(i / 4 == i % 4)));
    let mut gradient = device.array(Scalar::F32, Axes::planar(1, 1, Extent::d2(4, 3)))?;
    for level in (0..fixed.levels()).rev() {
        let (wanted, moving) = (fixed.level(level)?.to_vec::<f32>()?, moving.level(level)?);
        let mut image = device.volume(moving.extent(), Format::R32Float)?;
        let energy: f64 = wanted.iter().map(|&value| f64::from(value * value)).sum();
        search.minimise(0.001 / f64::from(moving.extent().width()), |matrix| {
            // From −1 to 1, a matrix means the same on every level.
            let map = Map::from(&transform(matrix)).coordinates(Coordinates::Signed);
            device.warp(&moving, &cubic, map, &mut image)?;
            let differences: Vec<_> =
                image.to_vec::<f32>()?.iter().zip(&wanted).map(|(a, b)| a - b).collect();
            // They are the gradient of half their squares' sum by the warped image.
            image.write(&differences)?;
            device.run(
                Operation::warp_backward(&moving, &cubic, map, &image)?.to_matrix(gradient.view_mut())?,
            )?;
            let (loss, slopes) =
                (differences.iter().map(|&d| f64::from(d * d) / 2.0).sum::<f64>(), gradient.to_vec::<f32>()?);
            Ok((loss / energy, from_fn(|i| f64::from(slopes[i]) / energy)))
        })?;
    }
    let radius = f64::from(fixed.extent().width()) / 2.0;
    let to_texels = Transform::translation([1.0; 3]).then(Transform::scale([radius; 3]));
    Ok(to_texels.inverse()?.then(transform(&search.x)).then(to_texels))
}

/// The middle slice across y of `fixed` in orange, under that of each other scan in blue. Where they agree, it is grey.
fn overlay(fixed: &AnyTexture, others: [&AnyTexture; 2]) -> Result<HostTexture> {
    let size = fixed.extent().width();
    let middle = Region::new([0, size / 2, 0], Extent::d3(size, 1, size));
    let slice = |scan: &AnyTexture| scan.region(middle)?.to_vec::<f32>();
    let (fixed, others, n) = (slice(fixed)?, [slice(others[0])?, slice(others[1])?], size as usize);
    let pixel = |i: usize| {
        let voxel = i % n + n * (n - 1 - i / (2 * n));
        let (orange, blue) = (fixed[voxel], others[i / n % 2][voxel]);
        [orange, (orange + blue) / 2.0, blue].map(|value| (255.0 * value).round() as u8)
    };
    let pixels: Vec<_> = (0..2 * n * n).map(pixel).collect();
    Ok(HostTexture::from_texels(&TextureDesc::d2(2 * size, size, Format::Rgb8Unorm), &pixels)?)
}
