//! Safe code that implements Texelle's safe traits carelessly, or forgets a value, reaches no freed memory.

use texelle::backend::Type;
use texelle::prelude::*;
use texelle::{AnyDevice, Backend, Error, KernelType, Result, bytemuck};

use crate::Test;
use crate::steps::noise;

pub fn tests(backend: Backend) -> Vec<Test> {
    let mut tests = vec![
        Test::on_device(backend, "misuse/forgotten-transfer", forgotten_transfer),
        Test::on_device(backend, "misuse/unchecked-sampler", unchecked_sampler),
    ];
    if backend == Backend::Cpu {
        tests.push(Test::on_device(backend, "misuse/false-kernel-type", |_| false_kernel_type()));
    }
    tests
}

const BYTES: usize = 16 << 20;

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
    let sampler = SamplerDesc::linear().anisotropy(u32::MAX);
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
