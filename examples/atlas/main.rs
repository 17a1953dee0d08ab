//! A bindless atlas: hundreds of mipmapped images of different sizes on a receding plane, in one launch,
//! with anisotropic filtering.
//!
//! `cargo run --example atlas --features files -- --width 640 --picture atlas.png`

use std::f32::consts::TAU;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use texelle::files::HostTexture;
use texelle::prelude::*;
use texelle::{AnyDevice, AnyMipChain, Shape};

/// Draws a floor whose tiles are all different images.
#[derive(Parser)]
struct Options {
    /// How many images there are
    #[arg(long, default_value_t = 300)]
    images: u32,
    /// The picture's width in pixels
    #[arg(long, default_value_t = 160)]
    width: u32,
    /// Where to write the picture
    #[arg(long)]
    picture: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let device = texelle::open_for_kernels("auto")?;
    let mut table = device.table(Shape::D2, options.images)?;
    let images = (0..options.images).map(|seed| image(&device, seed)).collect::<Result<Vec<_>>>()?;
    let kernel = Kernel::builder("plane")
        .table("images")
        .output("picture")
        .scalar::<i32>("rays")
        .body(include_str!("plane.c"))
        .build()?;

    let mut draw = |anisotropy: u32, rays: i32| -> Result<HostTexture> {
        let sampler = device.sampler(&SamplerDesc::linear().normalized().anisotropy(anisotropy))?;
        (0..).zip(&images).try_for_each(|(slot, image)| table.set(slot, image, &sampler))?;
        let picture =
            device.texture(&TextureDesc::d2(options.width, options.width * 2 / 5, Format::Rgb8UnormSrgb))?;
        let launch =
            device.launch(&kernel).table("images", &table).output("picture", &picture).scalar("rays", rays);
        // SAFETY: the body touches memory through `tx_` functions alone.
        unsafe { launch.run(picture.extent())? };
        Ok(HostTexture::download(&picture)?)
    };

    let (picture, trilinear, truth) = (draw(16, 1)?, draw(1, 1)?, draw(1, 6)?);
    let (error, blur) = (distance(&picture, &truth), distance(&trilinear, &truth));
    let name = &device.info().name;
    println!(
        "{name}: one sample a pixel is {error:.1} codes from the mean of 36, and {blur:.1} without anisotropy"
    );
    if let Some(path) = options.picture {
        picture.save(path)?;
    }
    ensure!(error < 0.8 * blur, "anisotropic filtering should come much closer");
    Ok(())
}

/// Squares, rings or stripes in a frame, with a size and colour of their own.
fn image(device: &AnyDevice, seed: u32) -> Result<AnyMipChain> {
    let (width, height, repeats) = (96 + seed * 37 % 97, 96 + seed * 53 % 89, (2 + seed % 5) as f32);
    let ink = [0.0, 1.0, 2.0]
        .map(|channel| (120.0 + 100.0 * (seed as f32 * 2.4 + channel * TAU / 3.0).cos()) as u8);
    let texel = |i: u32| {
        let [x, y] =
            [(i % width, width), (i / width, height)].map(|(i, n)| (i as f32 + 0.5) / n as f32 - 0.5);
        let wave = |t: f32| (TAU * repeats * t).sin();
        match [wave(x) * wave(y), wave(1.5 * x.hypot(y)), wave(x + y), wave(x)][seed as usize % 4] {
            _ if x.abs().max(y.abs()) > 0.47 => [60, 60, 70, 255],
            0.0.. => [ink[0], ink[1], ink[2], 255],
            _ => [245, 240, 230, 255u8],
        }
    };
    let chain = device.mip_chain(&TextureDesc::d2(width, height, Format::Rgba8UnormSrgb), Levels::Full)?;
    chain.level(0)?.write(&(0..width * height).map(texel).collect::<Vec<_>>())?;
    chain.generate(MipFilter::Box)?;
    Ok(chain)
}

/// The mean difference in codes.
fn distance(a: &HostTexture, b: &HostTexture) -> f64 {
    a.as_bytes().iter().zip(b.as_bytes()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>()
        / a.as_bytes().len() as f64
}
