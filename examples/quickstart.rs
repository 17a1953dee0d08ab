//! Lays a chequerboard on a floor, on the best device present, and writes the picture.
//!
//! `cargo run --example quickstart --features files -- floor.png`

use texelle::files::HostTexture;
use texelle::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).unwrap_or("floor.png".into());
    let device = texelle::open("auto")?;

    let squares: Vec<[u8; 3]> =
        (0..64 * 64).map(|i| if (i % 64 < 32) == (i / 64 < 32) { [0; 3] } else { [255; 3] }).collect();
    let board = device.mip_chain(&TextureDesc::d2(64, 64, Format::Rgb8UnormSrgb), Levels::Full)?;
    board.level(0)?.write(&squares)?;
    board.generate(MipFilter::Box)?;

    // From a pixel to a place on the board. The horizon is the top edge.
    let floor = Transform::projective_2d([[96.0, 0.0, -96.0 * 240.0], [0.0, 0.0, 30_000.0], [0.0, 1.0, 0.0]]);
    let sampler = device.sampler(&SamplerDesc::linear().address(Address::Repeat).anisotropy(16))?;
    let picture = device.texture(&TextureDesc::d2(480, 200, Format::Rgb8UnormSrgb))?;
    device.warp(&board, &sampler, &floor, &picture)?;

    // Far away the squares blend in linear light, where half of white is 188 and not 128.
    let pixels: Vec<[u8; 3]> = picture.to_vec()?;
    assert!(pixels[240][0].abs_diff(188) <= 1 && pixels.contains(&[0; 3]) && pixels.contains(&[255; 3]));

    HostTexture::download(&picture)?.save(&path)?;
    println!("{} wrote {path}", device.info().name);
    Ok(())
}
