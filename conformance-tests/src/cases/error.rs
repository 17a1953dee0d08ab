//! `error/`: a bad call is refused in words that name its field and value, and the device still works.

use texelle_core::*;

use crate::failure::{Check, Failure, ensure, ensure_eq};
use crate::subject::{Subject, SubjectTexture};
use crate::trial::Trial;
use crate::{Case, Coverage};

/// A bad call, given a 4×4 `R32Float` texture that it must leave alone.
type Misuse = fn(&Subject, &SubjectTexture) -> Result<()>;

const R32: Format = Format::R32Float;

/// A name, words that the error must have, and the call.
const MISUSES: &[(&str, &str, Misuse)] = &[
    ("texture/empty", "height 0", |device, _| device.texture(&TextureDesc::d2(4, 0, R32)).map(drop)),
    ("texture/no-layers", "layers 0", |device, _| {
        device.texture(&TextureDesc::d2_array(4, 4, 0, R32)).map(drop)
    }),
    ("texture/oblong-cube", "cubes are square", |device, _| {
        device.texture(&TextureDesc::with_shape(Shape::Cube, Extent::d2(4, 5), 1, R32)).map(drop)
    }),
    ("texture/tight-blocks", "is compressed", |device, _| {
        device.texture(&TextureDesc::d2(4, 4, Format::Bc1RgbaUnorm).tight()).map(drop)
    }),
    ("volume/too-many-bytes", "size in bytes", |device, _| {
        device.volume(Extent::new([Extent::MAX_AXIS; 3], 3), R32).map(drop)
    }),
    ("volume/short-pitch", "row pitch 15", |device, _| {
        device.volume_with(&VolumeDesc::new(Extent::d2(4, 4), R32).pitches(15, 64)).map(drop)
    }),
    ("volume/view-outside", "not within 4×4", |device, _| {
        device.volume(Extent::d2(4, 4), R32)?.view().sub([2, 0, 0], Extent::d2(3, 1)).map(drop)
    }),
    ("region/outside", "not within 4×4", |_, texture| {
        texture.region(Region::new([3, 3, 0], Extent::d2(2, 1)))?.fill(0f32)
    }),
    ("region/layer", "layer range 1..2", |_, texture| texture.region(Region::ALL.layer(1))?.fill(0f32)),
    ("write/short-data", "length in bytes 60", |_, texture| texture.write(&[0f32; 15])),
    ("write/wrong-type", "item type f64", |_, texture| texture.write(&[0f64; 8])),
    ("write/cut-block", "x range 2..6", |device, _| {
        let blocks = device.texture(&TextureDesc::d2(8, 8, Format::Bc1RgbaUnorm))?;
        blocks.region(Region::new([2, 0, 0], Extent::d2(4, 4)))?.write(&[0u8; 8])
    }),
    ("write/short-pinned", "length in bytes 12", |device, texture| {
        Ok(device.upload(device.pinned::<f32>(3)?, texture).map(drop)?)
    }),
    ("copy/overlap", "is also read", |device, texture| {
        let at = |x| texture.region(Region::new([x, 0, 0], Extent::d2(3, 3)));
        device.copy(at(0)?, at(1)?)
    }),
    ("copy/other-size", "source size 4×3×1", |device, texture| {
        device.copy(&device.volume(Extent::d2(4, 3), R32)?, texture)
    }),
    ("copy/other-element", "use `convert`", |device, texture| {
        device.copy(&device.volume(Extent::d2(4, 4), Format::R8Unorm)?, texture)
    }),
    ("sampler/anisotropy", "anisotropy 17", |device, _| {
        device.sampler(&SamplerDesc::linear().anisotropy(17)).map(drop)
    }),
    ("sampler/lod-range", "min_lod 2", |device, _| {
        device.sampler(&SamplerDesc::linear().lod_range(2.0..=1.0)).map(drop)
    }),
    ("sample/point-length", "point length 3", |device, texture| {
        device.sample_to_vec(texture, &device.sampler(&SamplerDesc::linear())?, &[[0.0; 3]]).map(drop)
    }),
    ("warp/in-place", "is also read", |device, texture| {
        device.warp(texture, &device.sampler(&SamplerDesc::linear())?, &Transform::IDENTITY, texture)
    }),
    ("warp/nan-matrix", "is not finite", |device, texture| {
        let (source, sampler) = (device.texture(&texture.desc())?, device.sampler(&SamplerDesc::linear())?);
        device.warp(&source, &sampler, &Transform::scale([f64::NAN; 3]), texture)
    }),
    ("store/compressed", "refuses stores", |device, texture| {
        device.convert(texture, &device.texture(&TextureDesc::d2(4, 4, Format::Bc7RgbaUnorm))?)
    }),
    ("mips/level", "level 3", |device, texture| {
        device.mip_chain(&texture.desc(), Levels::Full)?.level(3).map(drop)
    }),
    ("mips/sigma", "sigma 0", |device, texture| {
        device.mip_chain(&texture.desc(), Levels::Full)?.generate(MipFilter::Gaussian { sigma: 0.0 })
    }),
];

/// A name, the field, its limit on a device, and a texture with a given value in that field.
type Limit = (&'static str, &'static str, fn(&Limits) -> u32, fn(u32) -> TextureDesc);

const LIMITS: &[Limit] = &[
    ("1d", "width", |limits| limits.d1, |n| TextureDesc::d1(n, Format::R8Unorm)),
    ("2d", "height", |limits| limits.d2[1], |n| TextureDesc::d2(1, n, Format::R8Unorm)),
    ("3d", "height", |limits| limits.d3[1], |n| TextureDesc::d3(1, n, 1, Format::R8Unorm)),
    ("layer", "width", |limits| limits.layer_side, |n| TextureDesc::d2_array(n, 1, 2, Format::R8Unorm)),
    ("layers", "layers", |limits| limits.layers, |n| TextureDesc::d2_array(1, 1, n, Format::R8Unorm)),
];

pub fn cases(_: Coverage) -> Vec<Case> {
    let misuses = MISUSES.iter().map(|&(name, words, misuse)| {
        Case::new(format!("error/{name}"), move |trial| expect_refusal(trial, &[words], &misuse))
    });
    let limits = LIMITS
        .iter()
        .map(|&limit| Case::new(format!("error/limit/{}", limit.0), move |trial| at_the_limit(trial, limit)));
    misuses.chain(limits).collect()
}

fn expect_refusal(
    trial: &Trial,
    words: &[&str],
    misuse: &dyn Fn(&Subject, &SubjectTexture) -> Result<()>,
) -> Check {
    let values: [f32; 16] = std::array::from_fn(|i| i as f32 + 1.0);
    let texture = trial.device.texture_from(&TextureDesc::d2(4, 4, R32), &values)?;
    let error = misuse(&trial.device, &texture).err().ok_or(Failure::new("the call was accepted"))?;
    let explains = matches!(error, Error::InvalidArgument { .. })
        && words.iter().all(|word| error.to_string().contains(word));
    ensure!(explains, "the error is not an invalid argument that says {words:?}: {error}");
    ensure_eq!(texture.to_vec::<f32>()?, values);
    Ok(())
}

/// One more than a limit is refused, and the limit itself works.
fn at_the_limit(trial: &mut Trial, (_, field, limit, desc): Limit) -> Check {
    let most = limit(&trial.device.info().limits);
    let words = [&*format!("{field} {}", most + 1), &format!("limit of {most}")];
    expect_refusal(trial, &words, &|device, _| device.texture(&desc(most + 1)).map(drop))?;

    // A device in host memory has limits that no small machine could reach.
    let texture = trial.device.texture(&desc(most.min(1 << 17)))?;
    let last = texture.info().grid(0).map(|n| n - 1);
    trial.device.run(Operation::write(&[9u8], Target::from(&texture).part(last, [1; 3])?)?)?;
    ensure_eq!(texture.to_vec::<u8>()?.pop(), Some(9));
    Ok(())
}
