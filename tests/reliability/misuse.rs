//! Safe code that implements Texelle's safe traits carelessly, or forgets a value, reaches no freed memory.

use std::sync::Arc;

use texelle::backend::{Contents, Op, Type};
use texelle::prelude::*;
use texelle::{
    AnyDevice, AnyMipChain, AnySampler, AnyTexture, AnyVolume, Backend, DeviceInfo, Error, Info, KernelType,
    Result, Shape, Support, Usage, bytemuck,
};

use crate::Test;
use crate::steps::noise;

pub fn tests(backend: Backend) -> Vec<Test> {
    let mut tests = vec![
        Test::on_device(backend, "misuse/device-without-events", device_without_events),
        Test::on_device(backend, "misuse/forgotten-transfer", forgotten_transfer),
        Test::on_device(backend, "misuse/unchecked-sampler", unchecked_sampler),
    ];
    if backend == Backend::Cpu {
        tests.push(Test::on_device(backend, "misuse/false-kernel-type", |_| false_kernel_type()));
    }
    tests
}

/// A user's device that writes only the required methods, so its events pass at once.
#[derive(Clone, Debug)]
struct Bare(AnyDevice);

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        unsafe fn $name(&self, $($argument: $type),*) -> Result<$result> {
            // SAFETY: the two methods have one contract.
            unsafe { self.0.$name($($argument),*) }
        }
    )*};
}

impl Device for Bare {
    type Texture = AnyTexture;
    type Sampler = AnySampler;
    type MipChain = AnyMipChain;
    type Volume = AnyVolume;

    fn info(&self) -> &Arc<DeviceInfo> {
        self.0.info()
    }

    fn support_unchecked(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        self.0.support_unchecked(shape, format, usage)
    }

    fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<AnySampler> {
        self.0.sampler_unchecked(desc)
    }

    forward! {
        texture_unchecked(info: Info, contents: Contents) -> AnyTexture;
        mip_chain_unchecked(info: Info, contents: Contents) -> AnyMipChain;
        volume_unchecked(info: Info, contents: Contents) -> AnyVolume;
        run_unchecked(op: Op<'_>) -> ();
    }
}

const BYTES: usize = 16 << 20;

fn device_without_events(device: &AnyDevice) -> Result<()> {
    let (bare, bytes) = (Bare(device.clone()), noise(8, BYTES));
    let (mut volume, mut buffer) =
        (bare.volume(Extent::d1(BYTES as u32), Format::R8Uint)?, device.pinned(BYTES)?);
    buffer.copy_from_slice(&bytes);
    let mut buffer = bare.upload(buffer, &mut volume)?.wait()?;
    buffer.fill(0u8);
    assert!(bare.download(&volume, buffer)?.wait()?[..] == bytes);
    Ok(())
}

fn forgotten_transfer(device: &AnyDevice) -> Result<()> {
    let (other, bytes) = (device.fork()?, noise(9, BYTES));
    let (mut volume, mut buffer) =
        (device.volume(Extent::d1(BYTES as u32), Format::R8Uint)?, other.pinned(BYTES)?);
    buffer.copy_from_slice(&bytes);
    std::mem::forget(other.upload(buffer, &mut volume)?);
    std::mem::forget(other);
    assert!(volume.to_vec::<u8>()? == bytes);
    Ok(())
}

fn unchecked_sampler(device: &AnyDevice) -> Result<()> {
    let (texture, mut out) = (
        device.texture(&TextureDesc::d1(2, Format::R8Unorm))?,
        device.volume(Extent::d1(2), Format::R8Unorm)?,
    );
    let sampler = device.sampler_unchecked(SamplerDesc::linear().anisotropy(u32::MAX))?;
    let refused = device.warp(&texture, &sampler, &Transform::scale([1.0; 3]), &mut out);
    assert!(matches!(refused, Err(Error::InvalidArgument { .. })), "{refused:?}");
    Ok(())
}

fn false_kernel_type() -> Result<()> {
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    struct Narrow(f32);
    // SAFETY: it is an `f32`.
    unsafe impl bytemuck::Zeroable for Narrow {}
    // SAFETY: it is an `f32`.
    unsafe impl bytemuck::Pod for Narrow {}
    impl KernelType for Narrow {
        const TYPE: Type = Type::Number("double", 4);
    }

    let refused =
        Kernel::builder("wide").array::<Narrow>("numbers").build().expect_err("a double has 8 bytes");
    assert!(refused.to_string().contains("type double is no number of 4 bytes"), "{refused}");
    Ok(())
}
