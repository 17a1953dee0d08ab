//! A module with texture references.

use cudarc::driver::{CudaFunction, DeviceRepr, PushKernelArg};
use texelle_core::*;
use texelle_cuda::CudaDevice;
use texelle_cuda::interop::{Binding, TextureReference, cudarc};

use crate::cuda::{ONE_THREAD, engine};
use crate::{Outcome, ramp, refused};

crate::tests![bind_to_arrays_and_pitched_memory, bind_to_unaligned_linear_memory, read_their_state_back];

fn load(kernel: &str, reference: &str) -> Outcome<(CudaDevice, CudaFunction, TextureReference)> {
    let (stream, device) = engine()?;
    let kernel =
        stream.context().load_module(include_str!("references.ptx").into())?.load_function(kernel)?;
    let reference = device.texture_reference(&kernel, reference)?;
    Ok((device, kernel, reference))
}

fn run(
    device: &CudaDevice,
    kernel: &CudaFunction,
    reference: &TextureReference,
    values: &[impl DeviceRepr],
) -> Outcome<f32> {
    let (mut arguments, mut to) = (device.arguments(), device.stream().alloc_zeros::<f32>(1)?);
    arguments.reference(reference)?;
    arguments.submit(|stream| {
        let mut launch = stream.launch_builder(kernel);
        // SAFETY: the values are the kernel's.
        unsafe {
            values.iter().fold(launch.arg(&mut to), |launch, value| launch.arg(value)).launch(ONE_THREAD)
        }
    })??;
    Ok(device.stream().clone_dtoh(&to)?[0])
}

fn bind_to_arrays_and_pitched_memory() -> Outcome {
    let (device, kernel, mut image) = load("sample", "image")?;
    refused(device.texture_reference(&kernel, "other"), "\"other\" is not in the module");
    refused(device.arguments().reference(&image), "is not bound");
    assert_eq!(image.binding()?, None);
    image.set_sampler(&SamplerDesc::linear())?;

    let texture = device.texture_from(&TextureDesc::d2(2, 1, Format::R8Unorm), &[0u8, 255])?;
    assert_eq!((image.bind(&texture)?, image.binding()?), (0, Some(Binding::Array(texture.array()?))));
    drop(texture);
    assert_eq!(run(&device, &kernel, &image, &[1.5f32, 0.5, 0.0])?, 1.0);

    let plane = device.volume_from(Extent::d2(8, 2), Format::R32Float, &ramp(16))?;
    assert_eq!((image.bind(&plane)?, image.binding()?), (0, Some(Binding::Address(plane.pointer()?))));
    refused(image.bind(plane.view().sub([1, 0, 0], None)?), "multiple of 512");
    drop(plane);
    assert_eq!(run(&device, &kernel, &image, &[2.5f32, 1.0, 0.0])?, 6.0);

    let chain = device.mip_chain(&TextureDesc::d2(2, 2, Format::R32Float), Levels::Full)?;
    chain.level(1)?.write(&[8.0f32])?;
    image.set_sampler(&SamplerDesc::linear().normalized())?;
    assert_eq!(
        (image.bind(&chain)?, image.binding()?),
        (0, Some(Binding::MipmappedArray(chain.mipmapped_array()?)))
    );
    drop(chain);
    assert_eq!(run(&device, &kernel, &image, &[0.5f32, 0.5, 0.5])?, 4.0);
    Ok(())
}

fn bind_to_unaligned_linear_memory() -> Outcome {
    let (device, kernel, mut line) = load("fetch", "line")?;
    let values = device.volume_from(Extent::d1(200), Format::R32Float, &ramp(200))?;
    let offset = line.bind(values.view().sub([131, 0, 0], None)?)?;
    assert_eq!(offset, 131 * 4 % 512);
    assert_eq!(run(&device, &kernel, &line, &[offset as i32 / 4 + 68])?, 199.0);
    Ok(())
}

fn read_their_state_back() -> Outcome {
    let (_device, _kernel, mut image) = load("sample", "image")?;
    let modes = [Address::MirrorRepeat, Address::ClampToBorder, Address::Repeat];
    let unusual = SamplerDesc::linear().normalized().address_per_axis(modes).border([1.0, 2.0, 3.0, 4.0]);
    for sampler in [SamplerDesc::nearest(), unusual.lod_bias(0.5).lod_range(1.0..=3.0)] {
        image.set_sampler(&sampler)?;
        for format in
            [Format::R8Uint, Format::Rg16Snorm, Format::Rgba8UnormSrgb, Format::R16Float, Format::Rg32Sint]
        {
            image.set_format(format)?;
            assert_eq!((image.format()?, image.sampler()?), (format, sampler));
        }
    }
    assert_eq!(image.flags()?, 3);
    image.set_flags(1)?;
    assert!(!image.sampler()?.normalized);
    refused(image.set_format(Format::Rgb8Unorm), "no textures of rgb8unorm");
    refused(image.set_sampler(&SamplerDesc::linear().exact()), "exact");
    Ok(())
}
