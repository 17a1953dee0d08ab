//! Outputs that other people's programs made: NVIDIA's CUDA samples, SPM and Khronos's KTX tools.

use std::path::PathBuf;

use itertools::Itertools;
use texelle_core::*;
use texelle_files::HostTexture;

use crate::case::{Need, data_folder};
use crate::failure::{Check, Failure, ensure_eq};
use crate::fixtures::{Grid, PRECISIONS, positions, precision_name};
use crate::oracle::{self, Interval};
use crate::trial::Trial;
use crate::{Case, Coverage};

/// The size of each of NVIDIA's pictures.
const PICTURE: [u32; 3] = [512, 512, 1];

const BICUBIC: [(&str, Filter); 5] = [
    ("0_nearest", Filter::Nearest),
    ("1_bilinear", Filter::Linear),
    ("2_bicubic", Filter::BSpline),
    ("3_fastbicubic", Filter::BSpline),
    ("4_catmull-rom", Filter::CatmullRom),
];

pub fn cases(_: Coverage) -> Vec<Case> {
    let mut cases = vec![Case::new("warp/reference/spm", spm)];
    for precision in PRECISIONS {
        let name =
            |subject, source: &str| format!("{subject}/reference/{source}/{}", precision_name(precision));
        cases.push(Case::new(name("warp", "simpleTexture"), move |trial| simple_texture(trial, precision)));
        cases.push(Case::new(name("sample", "simpleTexture3D"), move |trial| {
            simple_texture_3d(trial, precision)
        }));
        cases.extend(BICUBIC.map(|(file, filter)| {
            let sampler = SamplerDesc::new(filter).precision(precision);
            Case::new(name("warp", &format!("bicubicTexture/{file}")), move |trial| {
                bicubic(trial, file, sampler)
            })
        }));
    }
    // Khronos takes each level from level 0, and rounds once.
    for (format, within) in [("R8G8B8A8_UNORM", 1.0), ("R8G8B8A8_SRGB", 1.0), ("R32G32B32A32_SFLOAT", 1e-6)] {
        cases.push(Case::new(format!("mips/reference/khronos/{format}"), move |trial| {
            khronos(trial, format, within)
        }));
    }
    cases.into_iter().map(|case| case.needs(Need::Data)).collect()
}

pub(super) fn data(path: &str) -> PathBuf {
    data_folder().unwrap_or_default().join(path)
}

pub(super) fn read_data(path: &str) -> Check<Vec<u8>> {
    std::fs::read(data(path)).map_err(|error| Failure::new(format!("cannot read {:?}: {error}", data(path))))
}

/// The first channel of a picture.
fn grey(path: &str) -> Check<Vec<u8>> {
    let picture = HostTexture::open(data(path))?;
    Ok(picture.as_bytes().iter().copied().step_by(picture.format().bytes()).collect())
}

/// NVIDIA's samples multiply by 255 and truncate. A result may then be one code from theirs.
fn expect_picture(trial: &mut Trial, got: &Grid, codes: &[u8], precision: Precision) -> Check {
    ensure_eq!(codes.len(), got.positions().count());
    let near = |code: u8| [Interval::of(f64::from(code) + 0.5).widen(1.5).map(|code| code / 255.0); 4];
    let allowed = codes.iter().copied().map(near).collect_vec();
    trial.expect(got, &allowed, precision, &|i| format!("NVIDIA's picture has code {}", codes[i]))
}

fn warp(trial: &Trial, source: &str, sampler: SamplerDesc, matrix: Transform, size: Extent) -> Check<Grid> {
    let (device, mut output) = (&trial.device, trial.device.volume(size, Format::R32Float)?);
    device.warp(
        &HostTexture::open(data(source))?.upload(device)?,
        &device.sampler(&sampler)?,
        &matrix,
        &mut output,
    )?;
    Grid::read(device, &output)
}

/// The samples' own maps start from an output's index, not from its centre.
const INDEX: Transform = Transform::translation([-0.5; 3]);

fn simple_texture(trial: &mut Trial, precision: Precision) -> Check {
    // Half a radian.
    let (sin, cos) = (0.479_425_538_604_203, 0.877_582_561_890_372_8);
    let turn = INDEX.then(Transform::affine_2d([[cos, -sin, 0.0], [sin, cos, 0.0]]).about([256.0; 3]));
    let sampler = SamplerDesc::linear().address(Address::Repeat).precision(precision);
    let got =
        warp(trial, "cuda-samples/simpleTexture/teapot512.pgm", sampler, turn, Extent::new(PICTURE, 2))?;
    expect_picture(trial, &got, &grey("cuda-samples/simpleTexture/ref_rotated.pgm")?, precision)
}

fn bicubic(trial: &mut Trial, file: &str, sampler: SamplerDesc) -> Check {
    let zoom = INDEX.then(Transform::affine_2d([[0.125, 0.0, 214.625], [0.0, 0.125, 123.0]]));
    let got =
        warp(trial, "cuda-samples/bicubicTexture/teapot512.pgm", sampler, zoom, Extent::new(PICTURE, 2))?;
    expect_picture(trial, &got, &grey(&format!("cuda-samples/bicubicTexture/{file}.ppm"))?, sampler.precision)
}

fn simple_texture_3d(trial: &mut Trial, precision: Precision) -> Check {
    let (device, voxels) = (trial.device.clone(), read_data("cuda-samples/simpleTexture3D/Bucky.raw")?);
    let bucky = device.texture_from(&TextureDesc::d3(32, 32, 32, Format::R8Unorm), &voxels)?;
    let sampler =
        device.sampler(&SamplerDesc::linear().address(Address::Repeat).normalized().precision(precision))?;
    let points = positions(PICTURE).map(|[x, y, _]| [x as f32 / 512.0, y as f32 / 512.0, 0.5]).collect_vec();
    let mut output = device.volume(Extent::new(PICTURE, 2), Format::R32Float)?;
    device.sample(&bucky, &sampler, &points, &mut output)?;
    let words = read_data("cuda-samples/simpleTexture3D/ref_texture3D.bin")?;
    expect_picture(
        trial,
        &Grid::read(&device, &output)?,
        &words.into_iter().step_by(4).collect_vec(),
        precision,
    )
}

fn spm(trial: &mut Trial) -> Check {
    let voxel_to_voxel = Transform::affine_3d([
        [1.950_340_7, -0.307_584, 0.637_380_3, 4.845_091_5],
        [0.195_686_8, 1.889_405, 1.251_967_3, -2.984_663_5],
        [-0.397_338_7, -0.579_259, 3.745_173_5, 14.911_820_4],
    ]);
    let (scan, right) =
        ("nibabel/anatomical.nii", HostTexture::open(data("nibabel/resampled_anat_moved.nii"))?);
    let got =
        warp(trial, scan, SamplerDesc::linear().exact(), voxel_to_voxel.about([0.5; 3]), right.extent())?;

    // SPM extrapolates in its own way, so only voxels with all eight taps inside count.
    let last = HostTexture::open(data(scan))?.extent().to_array().map(|n| f64::from(n - 1));
    let inside = |at: [u32; 3]| {
        voxel_to_voxel
            .apply(at.map(f64::from))
            .into_iter()
            .zip(last)
            .all(|(x, last)| (0.0..=last).contains(&x))
    };
    ensure_eq!(got.positions().filter(|&at| inside(at)).count(), 916);
    let near =
        |(at, value): (_, f32)| [if inside(at) { Interval::of(value).widen(0.1) } else { Interval::ANY }; 4];
    let allowed = got.positions().zip(right.to_vec()?).map(near).collect_vec();
    trial.expect(&got, &allowed, Precision::Exact, &|_| "SPM's trilinear value, within 0.1".into())
}

fn khronos(trial: &mut Trial, format: &str, within: f64) -> Check {
    let file = HostTexture::open(data(&format!("ktx-cts/genmip/{format}_levels5_box_scale10_clamp.ktx2")))?;
    let chain = trial.device.mip_chain(file.desc(), Levels::Full)?;
    ensure_eq!(chain.levels(), file.levels());
    chain.level(0)?.write(file.level(0)?.as_bytes())?;
    chain.generate(MipFilter::Box)?;
    for level in 1..file.levels() {
        let (got, right) = (Grid::read(&trial.device, &chain.level(level)?)?, file.level(level)?);
        let near = |texel| oracle::codes(file.format(), texel).map(|code| Interval::of(code).widen(within));
        let allowed = right.as_bytes().chunks(file.format().bytes()).map(near).collect_vec();
        trial.expect(&got, &allowed, Precision::Exact, &|_| format!("level {level} of Khronos's chain"))?;
    }
    Ok(())
}
