//! A volume renderer: a transfer function, shading by cubic gradients, and empty space skipped through a
//! mip chain of maxima.
//!
//! `cargo run --example render --features files -- --size 128 --width 400 --picture render.png`

#[path = "../common/mod.rs"]
mod common;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use texelle::files::HostTexture;
use texelle::prelude::*;

/// Renders a scan.
#[derive(Parser)]
struct Options {
    /// A NIfTI or NRRD file, in place of the phantom
    scan: Option<PathBuf>,
    /// Voxels along each side of the cube that the scan is fitted into, rounded up to a multiple of 16
    #[arg(long, default_value_t = 64)]
    size: u16,
    /// Pixels along each side of the picture
    #[arg(long, default_value_t = 64)]
    width: u32,
    /// Where to write the picture
    #[arg(long)]
    picture: Option<PathBuf>,
}

texelle::kernel_struct! {
    /// Three unit vectors.
    struct Camera {
        forward: [f32; 3],
        right: [f32; 3],
        up: [f32; 3],
    }
}

const CAMERA: Camera =
    Camera { forward: [0.2688, 0.9216, -0.28], right: [0.96, -0.28, 0.0], up: [0.0784, 0.2688, 0.96] };
/// Values up to this one are clear.
const FAINTEST: f32 = 0.08;
/// The level of the largest cells that are skipped.
const COARSEST: u32 = 4;

/// A value's colour, and the opacity of one sample.
fn classify(value: f32) -> [f32; 4] {
    match value {
        ..0.19 => [0.2, 0.5, 1.0, 0.035],
        ..0.44 => [0.9, 0.1, 0.05, 0.0],
        ..0.6 => [0.9, 0.16, 0.06, 0.3],
        _ => [1.0, 0.85, 0.55, 0.9],
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = texelle::open_for_kernels("auto")?;
    let size = u32::from(options.size).next_multiple_of(1 << COARSEST);
    let scan = common::scan_or_phantom(&device, options.scan.as_deref(), size)?;
    let peaks = device.mip_chain(&scan.desc(), Levels::Count(COARSEST + 1))?;
    device.copy(&scan, &peaks)?;
    peaks.generate(MipFilter::Max)?;
    let colors: Vec<_> = (0..64).map(|i| classify((i as f32 + 0.5) / 64.0)).collect();
    let transfer = device.texture_from(&TextureDesc::d1(64, Format::Rgba32Float), &colors)?;

    let kernel = Kernel::builder("render")
        .sampled("scan")
        .sampled("smoothed")
        .sampled("peaks")
        .sampled("transfer")
        .output("picture")
        .output("samples")
        .scalar::<Camera>("camera")
        .scalar::<f32>("faintest")
        .scalar::<i32>("coarsest")
        .helpers(include_str!("render.h"))
        .body(include_str!("render.c"))
        .build()?;
    let render = |coarsest: u32| -> Result<(HostTexture, u64)> {
        let extent = Extent::d2(options.width, options.width);
        let picture = device.texture(&TextureDesc::new(extent, Format::Rgb8UnormSrgb))?;
        let mut samples = device.volume(extent, Format::R32Uint)?;
        let launch = device
            .launch(&kernel)
            .sampled("scan", &scan, &common::IN_AIR)
            .sampled("smoothed", &scan, &SamplerDesc::new(Filter::BSpline))
            .sampled("peaks", &peaks, &SamplerDesc::nearest())
            .sampled("transfer", &transfer, &SamplerDesc::linear().normalized())
            .output("picture", &picture)
            .output("samples", &mut samples)
            .scalar("camera", CAMERA)
            .scalar("faintest", FAINTEST)
            .scalar("coarsest", coarsest as i32);
        // SAFETY: the body touches memory through `tx_` functions alone, and each pass of its loop moves on.
        unsafe { launch.run(extent)? };
        Ok((HostTexture::download(&picture)?, samples.to_vec::<u32>()?.into_iter().map(u64::from).sum()))
    };

    let ((picture, taken), (plain, all)) = (render(COARSEST)?, render(0)?);
    println!("{}: skipping left {taken} of {all} samples", device.info().name);
    if let Some(path) = options.picture {
        picture.save(path)?;
    }
    ensure!(picture.as_bytes() == plain.as_bytes(), "skipping changed the picture");
    if options.scan.is_none() {
        let pixels = picture.to_vec::<[u8; 3]>()?;
        let (skin, dense) = (|[r, _, b]: &[u8; 3]| *b > 60 && b > r, |[r, _, b]: &[u8; 3]| *r > 150 && r > b);
        ensure!(pixels.iter().any(skin) && pixels.iter().any(dense), "a part of the phantom is missing");
        ensure!(taken < all, "nothing was skipped");
    }
    Ok(())
}
