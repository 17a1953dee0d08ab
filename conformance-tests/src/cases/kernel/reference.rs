//! The pictures of NVIDIA's two samples that take kernels of their own.

use itertools::Itertools;
use texelle_core::*;
use texelle_files::HostTexture;

use super::{case, run};
use crate::Case;
use crate::case::Need;
use crate::cases::reference::{data, read_data};
use crate::failure::{Check, ensure_eq};
use crate::fixtures::Grid;
use crate::oracle::Interval;
use crate::subject::Subject;
use crate::trial::Trial;

const SAMPLER: SamplerDesc = SamplerDesc::linear().normalized().exact();

pub fn cases() -> Vec<Case> {
    let cases = [
        case("kernel/reference/volumeRender", volume_render),
        case("table/reference/bindlessTexture", bindless),
    ];
    cases.map(|case| case.needs(Need::Data)).into()
}

/// Draws the picture, and holds it within one code of NVIDIA's, whose pixels start with red, green and blue.
fn expect_picture(trial: &mut Trial, launch: Launch<'_, Subject>, right: &[u8], channels: usize) -> Check {
    let extent = Extent::d2(512, 512);
    let mut picture = trial.device.volume(extent, Format::Rgb8Uint)?;
    run(launch.output("picture", &mut picture), extent)?;
    ensure_eq!(right.len(), 512 * 512 * channels);
    let near = |pixel: &[u8]| [0, 1, 2, 2].map(|channel| Interval::of(pixel[channel]).widen(1.0));
    let (got, allowed) =
        (Grid::read(&trial.device, &picture)?, right.chunks(channels).map(near).collect_vec());
    // The kernels' own divisions and square roots differ between devices, so there is no digest.
    trial.expect(&got, &allowed, Precision::Hardware, &|_| "NVIDIA's picture, within one code".into())
}

fn volume_render(trial: &mut Trial) -> Check {
    const TRANSFER: [[f32; 4]; 9] = [
        [0.0, 0.0, 0.0, 0.0],
        [1.0, 0.0, 0.0, 1.0],
        [1.0, 0.5, 0.0, 1.0],
        [1.0, 1.0, 0.0, 1.0],
        [0.0, 1.0, 0.0, 1.0],
        [0.0, 1.0, 1.0, 1.0],
        [0.0, 0.0, 1.0, 1.0],
        [1.0, 0.0, 1.0, 1.0],
        [0.0, 0.0, 0.0, 0.0],
    ];
    let (device, voxels) = (trial.device.clone(), read_data("cuda-samples/volumeRender/Bucky.raw")?);
    let kernel = Kernel::builder("volume_render").sampled("volume").sampled("transfer").output("picture");
    let kernel = kernel.body(include_str!("c/volume_render.c")).build()?;
    let volume = device.texture_from(&TextureDesc::d3(32, 32, 32, Format::R8Unorm), &voxels)?;
    let transfer = device.texture_from(&TextureDesc::d1(9, Format::Rgba32Float), &TRANSFER)?;
    let sampler = device.sampler(&SAMPLER)?;
    let launch =
        device.launch(&kernel).sampled("volume", &volume, &sampler).sampled("transfer", &transfer, &sampler);
    expect_picture(
        trial,
        launch,
        HostTexture::open(data("cuda-samples/volumeRender/volume.ppm"))?.as_bytes(),
        3,
    )
}

fn bindless(trial: &mut Trial) -> Check {
    const TILES: [i32; 16] = [2, 1, 1, 1, 2, 0, 0, 2, 1, 1, 1, 2, 1, 1, 2, 1];
    let device = trial.device.clone();
    let mip = Kernel::builder("corner_mip").sampled("above").output("below");
    let mip = mip.body(include_str!("c/corner_mip.c")).build()?;
    let (sampler, mut images) = (device.sampler(&SAMPLER)?, device.table(Shape::D2, 3)?);
    for (slot, name) in (0..).zip(["flower", "person", "sponge"]) {
        let file = HostTexture::open(data(&format!("cuda-samples/bindlessTexture/{name}.ppm")))?;
        let chain =
            device.mip_chain(&TextureDesc::new(file.extent(), Format::Rgb8Unorm), Levels::Count(2))?;
        let (above, below) = (chain.level(0)?, chain.level(1)?);
        above.write(file.as_bytes())?;
        run(device.launch(&mip).sampled("above", &above, &sampler).output("below", &below), below.extent())?;
        images.set(slot, &chain, &sampler)?;
    }
    let kernel =
        Kernel::builder("bindless").table("images").small_array::<i32>("tiles", 16).output("picture");
    let kernel = kernel.body(include_str!("c/bindless.c")).build()?;
    let launch = device.launch(&kernel).table("images", &images).small_array("tiles", &TILES);
    expect_picture(trial, launch, &read_data("cuda-samples/bindlessTexture/ref_bindlessTexture.bin")?, 4)
}
