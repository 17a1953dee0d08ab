//! Registration: moves a scan by a known affine transform, and finds that transform again, coarse to fine
//! over mip chains.
//!
//! `cargo run --example register --features files -- --size 160 --picture register.png`

#[path = "../common/mod.rs"]
mod common;

use std::array::from_fn;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use texelle::files::HostTexture;
use texelle::prelude::*;
use texelle::{AnyDevice, AnyMipChain, AnyTexture};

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

/// How far a transform moves a voxel, as a matrix on its position scaled to [−1, 1].
type Shift = [[f64; 4]; 3];

fn main() -> Result<()> {
    let options = Options::parse();
    let device = texelle::open_for_kernels("auto")?;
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

/// The warp that takes `moving` to `fixed`.
fn register(device: &AnyDevice, fixed: &AnyMipChain, moving: &AnyMipChain) -> Result<Transform> {
    let kernel = Kernel::builder("normal_equations")
        .sampled("fixed")
        .sampled("moving")
        .sampled("slopes")
        .array_mut::<f32>("sums")
        .scalar::<[[f32; 4]; 3]>("shift")
        .scalar::<i32>("level")
        .body(include_str!("normal_equations.c"))
        .build()?;
    // The texture units' weights have 8 bits, which would show in the result.
    let linear = device.sampler(&common::IN_AIR.exact())?;
    let cubic = device.sampler(&SamplerDesc::new(Filter::CatmullRom).address(Address::ClampToBorder))?;
    let mut sums = device.volume(Extent::d1(13 * 14 / 2), Format::R32Float)?;
    let mut shift = Shift::default();
    for level in (0..fixed.levels()).rev() {
        for _ in 0..20 {
            sums.fill(0f32)?;
            // SAFETY: the body keeps within its arrays, and all threads reach each of its group sums.
            unsafe {
                device
                    .launch(&kernel)
                    .sampled("fixed", fixed, &linear)
                    .sampled("moving", moving, &cubic)
                    .sampled("slopes", moving, &linear)
                    .array_mut("sums", &mut sums)
                    .scalar("shift", shift.map(|row| row.map(|entry| entry as f32)))
                    .scalar("level", level as i32)
                    .run(Extent::new(fixed.extent().level(level).to_array(), 2))?;
            }
            let step = solve(&sums.to_vec()?);
            shift.as_flattened_mut().iter_mut().zip(step).for_each(|(entry, step)| *entry += step);
            if step.iter().all(|step| step.abs() < 0.002 * f64::from(1 << level)) {
                break;
            }
        }
    }
    let radius = f64::from(fixed.extent().width()) / 2.0;
    let entry =
        |i: usize, j: usize| if j < 3 { f64::from(i == j) + shift[i][j] / radius } else { shift[i][j] };
    Ok(Transform::affine_3d(from_fn(|i| from_fn(|j| entry(i, j)))).about([radius; 3]))
}

/// Solves the normal equations, whose right-hand side is the triangle's last row. They are positive
/// definite, so elimination needs no pivots.
fn solve(triangle: &[f32]) -> [f64; 12] {
    let entry = |i: usize, j: usize| f64::from(triangle[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)]);
    let mut rows: [[f64; 13]; 12] = from_fn(|i| from_fn(|j| entry(i, j)));
    for i in 0..12 {
        let unit = rows[i].map(|entry| entry / rows[i][i]);
        rows = rows.map(|row| from_fn(|j| row[j] - row[i] * unit[j]));
        rows[i] = unit;
    }
    rows.map(|row| row[12])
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
