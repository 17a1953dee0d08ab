//! Cases with answers worked out by hand from the contract, which owe nothing to the oracle.

use itertools::Itertools;
use texelle_core::Address::{ClampToBorder, MirrorRepeat, Repeat};
use texelle_core::*;

use crate::case::Need;
use crate::failure::{Check, ensure, ensure_eq};
use crate::fixtures::{Grid, PRECISIONS, precision_name};
use crate::subject::Subject;
use crate::trial::{Query, Trial};
use crate::{Case, Coverage};

const NEAREST: SamplerDesc = SamplerDesc::nearest();
const LINEAR: SamplerDesc = SamplerDesc::linear();

type Answers = &'static [(f32, f32)];

/// Samplers, positions in [10, 20, 30, 40], and the values there. All weights are halves, so a texture unit
/// has no more excuse than exact mode.
const RAMP: &[(&str, SamplerDesc, Answers)] = &[
    ("centres", LINEAR, &[(0.5, 10.0), (1.0, 15.0), (1.5, 20.0), (3.5, 40.0)]),
    ("repeat-in-texels", NEAREST.address(Repeat), &[(4.5, 10.0)]),
    ("edge", LINEAR, &[(0.0, 10.0), (-3.0, 10.0)]),
    ("zero-border", LINEAR.address(ClampToBorder), &[(0.0, 5.0), (-3.0, 0.0)]),
    ("repeat-seam", LINEAR.address(Repeat).normalized(), &[(0.0, 25.0), (1.0, 25.0)]),
    ("border-colour", NEAREST.address(ClampToBorder).border([7.0; 4]), &[(-1.0, 7.0)]),
    ("mirror", NEAREST.address(MirrorRepeat).normalized(), &[(1.125, 40.0), (1.375, 30.0)]),
    ("past-the-integers", NEAREST, &[(3e9, 40.0), (-3e9, 10.0)]),
];

/// Checks one worked case with this precision.
type Sampled = fn(&Subject, Precision) -> Check;

pub fn cases(_: Coverage) -> Vec<Case> {
    let sampled: [(&str, Sampled); 5] = [
        ("missing-channels", missing_channels),
        ("filtered-integers", filtered_integers),
        ("three-channels", three_channels),
        ("layers", layers),
        ("lod-range", lod_range),
    ];
    let mut cases = vec![
        Case::new("sample/worked/exact-weights", exact_weights),
        Case::new("sample/worked/centre-beside-nan", centre_beside_nan),
        Case::new("sample/worked/spline-interpolates", spline_interpolates),
        Case::new("volume/worked/box-of-doubles", box_of_doubles),
        Case::new("mips/worked/sizes", chain_sizes),
        Case::new("mips/worked/odd-box", odd_box),
        Case::new("mips/worked/linear-light", linear_light),
        Case::new("copy/worked/block-sizes", block_sizes),
        Case::new("copy/worked/over-4-gib", over_4_gib).needs(Need::Device(lacks_room_for_4_gib)),
    ];
    for precision in PRECISIONS {
        let name = |name| format!("sample/worked/{name}/{}", precision_name(precision));
        cases.extend(
            sampled
                .map(|(label, check)| Case::new(name(label), move |trial| check(&trial.device, precision))),
        );
        cases.extend(RAMP.iter().map(|&(label, sampler, answers)| {
            Case::new(name(label), move |trial| {
                let ramp = trial
                    .device
                    .texture_from(&TextureDesc::d1(4, Format::R32Float), &[10f32, 20.0, 30.0, 40.0])?;
                let (positions, values): (Vec<f32>, Vec<f32>) = answers.iter().copied().unzip();
                ensure_eq!(reds(&trial.device, &ramp, sampler.precision(precision), &positions)?, values);
                Ok(())
            })
        }));
    }
    cases
}

fn sample<'a>(
    device: &Subject,
    from: impl Into<Source<'a>>,
    sampler: SamplerDesc,
    points: impl Into<Points<'a>>,
) -> Result<Vec<[f32; 4]>> {
    device.sample_to_vec(from, &device.sampler(&sampler)?, points)
}

fn reds<'a>(
    device: &Subject,
    from: impl Into<Source<'a>>,
    sampler: SamplerDesc,
    points: impl Into<Points<'a>>,
) -> Result<Vec<f32>> {
    Ok(sample(device, from, sampler, points)?.iter().map(|texel| texel[0]).collect())
}

fn missing_channels(device: &Subject, precision: Precision) -> Check {
    for (format, alpha) in [(Format::Rg32Float, 1.0), (Format::Rgba32Float, 0.0)] {
        let texture = device.texture_from(&TextureDesc::d2(1, 1, format), &vec![5f32; format.channels()])?;
        ensure_eq!(
            sample(device, &texture, LINEAR.address(ClampToBorder).precision(precision), &[[-4.0, 0.5]])?,
            [[0.0, 0.0, 0.0, alpha]]
        );
    }
    Ok(())
}

fn filtered_integers(device: &Subject, precision: Precision) -> Check {
    let texture = device.texture_from(&TextureDesc::d1(2, Format::R8Uint), &[0u8, 255])?;
    let halfway = reds(device, &texture, LINEAR.precision(precision), &[1.0])?[0];
    // The hardware bound: a 256th of a texel, two 256ths of the spread, and two codes.
    let bound = if precision == Precision::Exact { 0.0 } else { 3.0 * 255.0 / 256.0 + 2.0 };
    ensure!((halfway - 127.5).abs() <= bound, "halfway from 0 to 255 is {halfway}");
    Ok(())
}

fn three_channels(device: &Subject, precision: Precision) -> Check {
    let bytes: [u8; 18] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 255, 0, 255];
    let texture = device.texture_from(&TextureDesc::d2(3, 2, Format::Rgb8Unorm), &bytes)?;
    ensure_eq!(
        sample(device, &texture, NEAREST.precision(precision), &[[2.5, 1.5]])?,
        [[1.0, 0.0, 1.0, 1.0]]
    );
    ensure_eq!(texture.to_vec::<u8>()?, bytes);
    Ok(())
}

fn layers(device: &Subject, precision: Precision) -> Check {
    let values = [7f32, 107.0, 207.0, 307.0, 407.0, 507.0];
    let array = device.texture(&TextureDesc::d2_array(1, 1, 6, Format::R32Float))?;
    device.convert(
        &device.volume_from(Extent::d3(1, 1, 6), Format::R16Uint, &values.map(|v| v as u16))?,
        &array,
    )?;
    let points = (0..6).map(|layer| [0.5, 0.5, layer as f32]).collect_vec();
    ensure_eq!(array.to_vec::<f32>()?, values);
    ensure_eq!(reds(device, &array, LINEAR.precision(precision), &points)?, values);
    ensure_eq!(reds(device, &array, NEAREST, Points::from(&points).texels())?, values);
    ensure_eq!(
        reds(device, &array, LINEAR.precision(precision), &[[0.5, 0.5, -1.0], [0.5, 0.5, 6.0]])?,
        [7.0, 507.0]
    );
    Ok(())
}

fn lod_range(device: &Subject, precision: Precision) -> Check {
    let chain = device.mip_chain(&TextureDesc::d2(4, 4, Format::R32Float), Levels::Full)?;
    (0..3).try_for_each(|level| chain.level(level)?.fill(level as f32))?;
    let points = [0.5, 2.0, 9.0].map(|lod| [1.0, 3.0, lod]);
    ensure_eq!(
        reds(device, &chain, LINEAR.precision(precision), Points::from(&points).with_lods())?,
        [0.5, 2.0, 2.0]
    );
    Ok(())
}

fn exact_weights(trial: &mut Trial) -> Check {
    let texture = trial.device.texture_from(&TextureDesc::d1(2, Format::R32Float), &[0f32, 1000.0])?;
    // The nearest `f32` to 0.8 is a little above it, and so is the answer.
    ensure_eq!(reds(&trial.device, &texture, LINEAR.exact(), &[0.8])?, [1000.0 * (0.8f32 - 0.5)]);
    Ok(())
}

fn centre_beside_nan(trial: &mut Trial) -> Check {
    let texture =
        trial.device.texture_from(&TextureDesc::d1(3, Format::R32Float), &[f32::INFINITY, 5.0, f32::NAN])?;
    ensure_eq!(reds(&trial.device, &texture, LINEAR.exact(), &[1.5, 0.5])?, [5.0, f32::INFINITY]);
    Ok(())
}

fn spline_interpolates(trial: &mut Trial) -> Check {
    let (device, values) = (&trial.device, [0f32, 1.0, 0.25, 0.9, 0.0, 0.0, 1.0, 0.5]);
    let texture = device.texture_from(&TextureDesc::d1(8, Format::R32Float), &values)?;
    for address in crate::fixtures::ADDRESSES {
        let sampler = SamplerDesc::new(Filter::BSpline).exact().address(address);
        let spline = device.prefilter(&texture, &device.sampler(&sampler)?)?;
        let got = reds(device, &spline, sampler, &(0..8).map(|i| i as f32 + 0.5).collect_vec())?;
        ensure!(
            got.iter().zip(values).all(|(got, value)| (got - value).abs() <= 1e-5),
            "{address:?}: {got:?} at the centres of {values:?}"
        );
    }
    Ok(())
}

fn box_of_doubles(trial: &mut Trial) -> Check {
    let volume = trial.device.volume_from(
        Extent::d3(4, 4, 4),
        Element::of::<f64>(),
        &(0..64).map(f64::from).collect_vec(),
    )?;
    ensure_eq!(
        volume.view().sub([1, 0, 0], Extent::d3(1, 4, 4))?.to_vec::<f64>()?,
        (1..64).step_by(4).map(f64::from).collect_vec()
    );
    let nested = volume.view().sub([1; 3], None)?.sub([1; 3], None)?;
    ensure_eq!((nested.offset(), nested.to_vec::<f64>()?[0]), ([2; 3], 42.0));
    Ok(())
}

fn chain_sizes(trial: &mut Trial) -> Check {
    for sizes in [&[(5, 3), (2, 1), (1, 1)][..], &[(8, 2), (4, 1), (2, 1), (1, 1)]] {
        let chain = trial
            .device
            .mip_chain(&TextureDesc::d2(sizes[0].0, sizes[0].1, Format::R8Unorm), Levels::Count(99))?;
        let extents: Vec<Extent> =
            (0..chain.levels()).map(|level| chain.level(level).map(|level| level.extent())).try_collect()?;
        ensure_eq!(extents, sizes.iter().map(|&(width, height)| Extent::d2(width, height)).collect_vec());
    }
    Ok(())
}

/// The bytes of each level after the first of a row's box mips.
fn box_mips(device: &Subject, format: Format, row: &[u8]) -> Result<Vec<Vec<u8>>> {
    let chain =
        device.mip_chain(&TextureDesc::d2((row.len() / format.bytes()) as u32, 1, format), Levels::Full)?;
    chain.level(0)?.write(row)?;
    chain.generate(MipFilter::Box)?;
    (1..chain.levels()).map(|level| chain.level(level)?.to_vec()).collect()
}

fn odd_box(trial: &mut Trial) -> Check {
    ensure_eq!(
        box_mips(&trial.device, Format::Rgba8Unorm, &[[0; 4], [0; 4], [0; 4], [0; 4], [10; 4]].concat())?,
        [[[0; 4], [4; 4]].concat(), vec![2; 4]]
    );
    Ok(())
}

fn linear_light(trial: &mut Trial) -> Check {
    ensure_eq!(
        box_mips(&trial.device, Format::Rgba8UnormSrgb, &[[0; 4], [255; 4]].concat())?,
        [[188, 188, 188, 128]]
    );
    Ok(())
}

fn block_sizes(trial: &mut Trial) -> Check {
    // White blocks, but for the last column of them, which is half outside the texture: red, red, blue, blue.
    let mut blocks =
        Grid::new(Format::Bc1RgbaUnorm, [250, 250, 1], [255, 255, 0, 0, 0, 0, 0, 0].repeat(63 * 63));
    blocks.put(
        [248, 0, 0],
        &Grid::new(Format::Bc1RgbaUnorm, [2, 250, 1], [0, 0xf8, 0x1f, 0, 0x50, 0x50, 0x50, 0x50].repeat(63)),
    );
    let texture =
        trial.device.texture_from(&TextureDesc::d2(250, 250, Format::Bc1RgbaUnorm), &blocks.bytes)?;
    ensure_eq!(texture.to_vec::<u8>()?.len(), 31_752);
    let image = trial.image(Shape::D2, &[blocks]);
    trial.expect_samples(
        (&texture).into(),
        &image,
        &LINEAR.normalized(),
        &Query::values(vec![1.0, 0.5, 0.994, 1.0, 0.99, 0.5]),
    )?;

    let chain = trial.device.mip_chain(&TextureDesc::d2(4, 4, Format::Bc7RgbaUnorm), Levels::Full)?;
    (0..3).try_for_each(|level| chain.level(level)?.write(&[0x40 + level as u8; 16]))?;
    for level in 0..3 {
        ensure_eq!(chain.level(level)?.to_vec::<u8>()?, [0x40 + level as u8; 16]);
    }
    Ok(())
}

const HUGE: Extent = Extent::d3(2048, 2048, 1025);

fn lacks_room_for_4_gib(device: &DeviceInfo) -> Option<String> {
    let fits = device.limits.bytes >= HUGE.count()
        && HUGE.to_array().into_iter().zip(device.limits.d3).all(|(n, most)| n <= most);
    // Other cases run beside it.
    let roomy = device.memory == 0 || device.memory >= 3 * HUGE.count();
    (!(fits && roomy)).then(|| "the device has no room for a 3D texture of over 4 GiB".into())
}

fn over_4_gib(trial: &mut Trial) -> Check {
    let texture = trial.device.texture(&TextureDesc::new(HUGE, Format::R8Uint))?;
    let slice = |z| texture.region(Region::new([0, 0, z], Extent::d3(2048, 2048, 1)));
    slice(0)?.fill(1u8)?;
    slice(1024)?.write(&vec![2u8; 2048 * 2048])?;
    for (z, value) in [(0, 1), (1023, 0), (1024, 2)] {
        ensure_eq!(slice(z)?.to_vec::<u8>()?.into_iter().dedup().collect_vec(), [value]);
        ensure_eq!(
            reds(&trial.device, &texture, NEAREST.exact(), &[[2047.5, 2047.5, z as f32 + 0.5]])?,
            [f32::from(value)]
        );
    }
    Ok(())
}
