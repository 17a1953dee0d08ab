//! An antialiased warp takes the sources and targets that a plain one does.

use texelle::prelude::*;
use texelle::{Axes, Error, Result, Scalar};

use crate::common::{self, refused};
use crate::tiled::limited::Limited;

const THIRD: Transform = Transform::scale([3.0, 1.0, 1.0]);

#[test]
fn an_array_takes_the_first_channels_of_texels() -> Result<()> {
    let (device, extent) = (texelle::open("cpu")?, Extent::d2(4, 3));
    for format in [Format::Rg8Unorm, Format::Rgba8Unorm] {
        let from =
            device.texture_from(&TextureDesc::d2(12, 3, format), &common::texels(format, [12, 3, 1]))?;
        for sampler in [SamplerDesc::linear(), SamplerDesc::new(Filter::BSpline)] {
            for sampler in [sampler, sampler.straight_alpha()] {
                let mut texels = device.volume(extent, Format::Rgba32Float)?;
                device.warp_antialiased(&from, &sampler, &THIRD, &mut texels)?;
                let texels = texels.to_vec::<[f32; 4]>()?;
                for channels in 1..=4 {
                    let mut array = device.array(Scalar::F32, Axes::interleaved(1, channels, extent))?;
                    device.warp_antialiased(&from, &sampler, &THIRD, &mut array)?;
                    let first = texels.iter().flat_map(|texel| &texel[..channels as usize]);
                    assert!(array.to_vec::<f32>()?.iter().eq(first), "{channels} of {format} by {sampler:?}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn wide_integers_need_doubles_only_on_their_way_to_integers() -> Result<()> {
    fn warp<T: texelle::Pod>(device: &impl Device, filter: Filter, format: Format) -> Result<Vec<T>> {
        let from = device.texture_from(&TextureDesc::d1(6, Format::R32Sint), &[123_456_789; 6])?;
        let mut to = device.volume(Extent::d1(2), format)?;
        device.warp_antialiased(&from, &SamplerDesc::new(filter).exact(), &THIRD, &mut to)?;
        to.to_vec()
    }

    let without = Limited::described(|info| info.doubles = false);
    for filter in [Filter::Linear, Filter::BSpline] {
        assert_eq!(warp::<i32>(&Limited::new(), filter, Format::R32Sint)?, [123_456_789; 2]);
        assert!(matches!(warp::<i32>(&without, filter, Format::R32Sint), Err(Error::Unsupported { .. })));
        let floats = warp::<f32>(&without, filter, Format::R32Float)?;
        assert!(floats.iter().all(|value| (value / 123_456_789.0 - 1.0).abs() < 1e-6), "{floats:?}");
    }
    Ok(())
}

#[test]
fn a_projective_map_and_a_filter_of_resize_alone_are_refused() -> Result<()> {
    let device = texelle::open("cpu")?;
    let [from, to] =
        [12, 4].map(|width| device.texture(&TextureDesc::d2(width, 3, Format::R8Unorm)).unwrap());
    let tilt = Transform::projective_2d([[3.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.1, 0.0, 1.0]]);
    refused(device.warp_antialiased(&from, &SamplerDesc::linear(), &tilt, &to), "mip chain");
    refused(device.warp_antialiased(&from, &SamplerDesc::new(Filter::Box), &THIRD, &to), "only for `resize`");
    Ok(())
}
