//! Slips that core refuses for every backend, before one is called.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use texelle::backend::{Backend, Frame};
use texelle::cpu::{CpuDevice, CpuVolume};
use texelle::f16;
use texelle::prelude::*;
use texelle::{Info, KernelType, Result, Shape, Source, VolumeDesc};

use crate::common::refused;

#[test]
fn bare_integer_literals_fit_only_a_format_of_i32s() -> Result<()> {
    let texture = |format| CpuDevice::new().texture(&TextureDesc::d1(1, format));
    refused(texture(Format::R32Float)?.write(&[1]), "item type i32");
    refused(texture(Format::Rg32Float)?.write(&[[1, 2]]), "item type [i32; 2]");
    refused(texture(Format::Rgba8Unorm)?.fill(255), "item type i32");
    refused(texture(Format::R32Float)?.to_vec::<i32>(), "item type i32");
    refused(texture(Format::Rg32Float)?.write(&[[1.0; 1]]), "item type [f64; 1]");

    let (integers, floats) = (texture(Format::R32Sint)?, texture(Format::R32Float)?);
    integers.fill(-7)?;
    floats.fill(1.5f32.to_bits())?;
    assert_eq!((integers.to_vec::<i32>()?, floats.to_vec::<f32>()?), (vec![-7], vec![1.5]));
    Ok(())
}

#[test]
fn signed_integers_and_halves_fit_only_their_own_formats() -> Result<()> {
    let texture = |format| CpuDevice::new().texture(&TextureDesc::d1(1, format));
    refused(texture(Format::R16Uint)?.write(&[-1i16]), "item type i16");
    refused(texture(Format::R16Float)?.write(&[1i16]), "item type i16");
    refused(texture(Format::Rg8Unorm)?.write(&[[-1i8, 1]]), "item type [i8; 2]");
    refused(texture(Format::R8Uint)?.fill(-1i8), "item type i8");
    refused(texture(Format::R16Snorm)?.to_vec::<i8>(), "item type i8");
    refused(texture(Format::R16Unorm)?.write(&[f16::ONE]), "f16 is not");
    refused(texture(Format::Rgb10a2Unorm)?.write(&[[f16::ONE; 2]]), "f16; 2] is not");

    let (shorts, halves) = (texture(Format::R16Snorm)?, texture(Format::R16Float)?);
    shorts.fill(-7i16)?;
    halves.fill(f16::ONE)?;
    assert_eq!((shorts.to_vec::<u16>()?, halves.to_vec::<u16>()?), (vec![0xfff9], vec![0x3c00]));
    Ok(())
}

#[test]
fn an_overlapping_copy_names_both_places() -> Result<()> {
    let device = CpuDevice::new();
    let texture = device.texture(&TextureDesc::d2(8, 8, Format::R8Unorm))?;
    let at = |x| texture.region(Region::new([x, 2, 0], Extent::d2(4, 3)));
    refused(device.copy(at(0)?, at(3)?), "4×3 at [3, 2, 0] overlaps the source at [0, 2, 0]");
    refused(device.warp(at(0)?, &SamplerDesc::linear(), &Transform::IDENTITY, at(4)?), "only a copy");
    device.copy(at(0)?, at(4)?)
}

fn bind_array<T: KernelType>(element: impl Into<Element>) -> Result<()> {
    let (device, kernel) = (CpuDevice::new(), Kernel::builder("sum").array::<T>("terms").build()?);
    let terms = device.volume(Extent::d1(4), element)?;
    device.launch(&kernel).array("terms", &terms).with_call(Extent::d1(4), |_| Ok(()))
}

#[test]
fn an_array_of_floats_is_not_one_of_integers() -> Result<()> {
    refused(bind_array::<f32>(Format::R32Uint), "bind \"terms\"");
    refused(bind_array::<f32>(Format::Rgba8Unorm), "does not hold float");
    refused(bind_array::<[i32; 2]>(Format::Rg32Float), "does not hold int2");
    bind_array::<[f32; 3]>(Format::Rgb32Float)?;
    bind_array::<u32>(Format::Rgba8Unorm)?;
    bind_array::<f32>(Element::of::<u32>())
}

#[test]
fn points_lie_on_whole_floats() -> Result<()> {
    let (device, extent) = (CpuDevice::new(), Extent::d2(2, 2));
    let line = device.texture(&TextureDesc::d1(4, Format::R32Float))?;
    let points = device.volume_with(&VolumeDesc::new(extent, Format::R32Float).pitches(9, 18))?;
    let mut results = device.volume(extent, Format::R32Float)?;
    refused(device.sample(&line, &SamplerDesc::linear(), points.view(), &mut results), "pitches [9, 18]");
    Ok(())
}

#[test]
fn a_descriptor_is_checked_where_it_serves_as_a_sampler() -> Result<()> {
    let device = CpuDevice::new();
    let line = device.texture(&TextureDesc::d1(4, Format::R32Float))?;
    let bad = SamplerDesc::linear().anisotropy(0);
    refused(device.sample_to_vec(&line, &bad, &[0.5]), "anisotropy 0");
    refused(device.prefilter(&line, &bad), "anisotropy 0");
    Ok(())
}

#[test]
fn a_frame_has_no_more_padding_than_a_spline() -> Result<()> {
    let device = CpuDevice::new();
    let line = device.texture(&TextureDesc::d1(4, Format::R32Float))?;
    let mut frame = Frame::new(line.extent());
    frame.padding[0] = 1 << 29;
    let framed = Source::from(&line).in_frame(&frame);
    refused(device.sample_to_vec(framed, &SamplerDesc::linear(), &[0.5]), "frame padding");
    Ok(())
}

#[test]
fn a_frame_holds_levels_that_its_image_has() -> Result<()> {
    let (device, linear) = (CpuDevice::new(), SamplerDesc::linear());
    let chain = device.mip_chain(&TextureDesc::d1(4, Format::R32Float), Levels::Full)?;
    let sample =
        |source: Source<'_>, frame: Frame| device.sample_to_vec(source.in_frame(&frame), &linear, &[0.5]);
    let (source, image) = (Source::from(&chain), Frame::new(Extent::d1(16)));
    sample(source, image.from_level(2).at([3, 0, 0]))?;
    refused(sample(source, image.from_level(2).at([4, 0, 0])), "frame origin");
    refused(sample(source, image.from_level(3)), "frame level range 3..6");
    refused(sample(source, image.from_level(u32::MAX)), "frame level range");
    refused(sample(source.first_level(), image.from_level(1)), "needs a second level");
    refused(sample(source, Frame::spline(image.extent, &linear)), "does not suit a mip chain");
    Ok(())
}

/// A user's own handle to a volume.
#[derive(Clone, Debug)]
struct Shared(Arc<CpuVolume>);

// SAFETY: it forwards everything to one volume.
unsafe impl Resource for Shared {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn raw(&self) -> &dyn Any {
        self.0.raw()
    }

    fn backend(&self) -> &dyn Backend {
        self.0.backend()
    }
}

#[test]
fn a_table_holds_no_volume_even_if_that_is_clone() -> Result<()> {
    let device = CpuDevice::new();
    let volume = Shared(Arc::new(device.volume(Extent::d1(4), Format::R32Float)?));
    refused(device.table(Shape::D1, 1)?.set(0, &volume, &SamplerDesc::linear()), "is not a texture");
    Ok(())
}

#[test]
fn a_chain_as_a_target_is_its_first_level() -> Result<()> {
    let (device, desc) = (CpuDevice::new(), TextureDesc::d1(2, Format::R8Unorm));
    let chain = device.mip_chain(&desc, Levels::Full)?;
    refused(device.copy(&chain, &chain), "is also read");
    device.copy(&device.texture_from(&desc, &[3u8, 5])?, &chain)?;
    assert_eq!([chain.level(0)?.to_vec::<u8>()?, chain.level(1)?.to_vec()?], [vec![3, 5], vec![0]]);
    Ok(())
}
