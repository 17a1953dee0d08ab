//! An engine that is generic over its device runs on a concrete one and on `AnyDevice`.

use texelle::cpu::CpuDevice;
use texelle::prelude::*;
use texelle::{AnyDevice, Backend, Error, Result};

/// Shrinks 4×2 frames to 2×1, through their mips.
struct Engine<D: Device> {
    device: D,
    frame: D::Texture,
    pyramid: D::MipChain,
    sampler: D::Sampler,
    thumbnail: D::Volume,
}

impl<D: Device> Engine<D> {
    fn new(device: D) -> Result<Self> {
        let desc = TextureDesc::d2(4, 2, Format::R32Float);
        Ok(Self {
            frame: device.texture(&desc)?,
            pyramid: device.mip_chain(&desc, Levels::Full)?,
            sampler: device.sampler(&SamplerDesc::linear().exact())?,
            thumbnail: device.volume(Extent::d2(2, 1), Format::R32Float)?,
            device: device.fork()?,
        })
    }

    fn shrink(&mut self, pixels: &[f32]) -> Result<Vec<f32>> {
        self.frame.write(pixels)?;
        self.device.copy(&self.frame, &self.pyramid.level(0)?)?;
        self.pyramid.generate(MipFilter::Max)?;
        let halve = Transform::resize(self.frame.extent(), self.thumbnail.extent());
        self.device.warp(&self.pyramid, &self.sampler, &halve, &mut self.thumbnail)?;
        self.thumbnail.to_vec()
    }
}

fn shrinks_on<D: Device>(device: D) -> Result<()> {
    let mut engine = Engine::new(device)?;
    let elsewhere = std::thread::spawn(move || engine.shrink(&[1.0, 2.0, 3.0, 9.0, 5.0, 6.0, 7.0, 8.0]));
    assert_eq!(elsewhere.join().unwrap()?, [6.0, 9.0]);
    Ok(())
}

#[test]
fn on_a_concrete_device() -> Result<()> {
    shrinks_on(CpuDevice::new())
}

#[test]
fn on_every_listed_device() -> Result<()> {
    let devices = texelle::devices();
    assert_eq!(devices.last().unwrap().id, Backend::Cpu.devices()?[0].id);
    for info in devices.iter().filter(|info| info.kernels || info.id == "cpu") {
        let device = texelle::open(&info.id)?;
        assert_eq!(device.info().name, info.name);
        shrinks_on(device)?;
    }
    Ok(())
}

#[test]
fn any_device_keeps_the_context_that_it_wraps() -> Result<()> {
    let concrete = CpuDevice::new();
    let any = AnyDevice::from(concrete.clone());
    let from = concrete.texture_from(&TextureDesc::d1(2, Format::R8Uint), &[4u8, 2])?;
    let to = any.texture(&from.desc())?;
    to.device().copy(&from, &to)?;
    assert_eq!(to.to_vec::<u8>()?, [4, 2]);

    let refused = texelle::open("cpu")?.copy(&from, &to).unwrap_err();
    assert!(refused.to_string().contains("another context"), "{refused}");
    assert!(matches!(texelle::open_for_kernels("cpu"), Err(Error::Unavailable { .. })));
    Ok(())
}
