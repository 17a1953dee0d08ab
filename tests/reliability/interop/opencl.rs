//! An opencl3 engine's use of Texelle, in steps for the sweep, and what is refused.

use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use texelle::opencl::OpenClDevice;
use texelle::opencl::interop::opencl3;
use texelle::opencl::interop::opencl3::command_queue::CommandQueue;
use texelle::opencl::interop::opencl3::context::Context;
use texelle::opencl::interop::opencl3::memory::{self as cl, Buffer, Image};
use texelle::opencl::interop::opencl3::types::{cl_image_desc, cl_image_format};
use texelle::prelude::*;
use texelle::{AnyDevice, Result};

use super::{BYTES, Check, Engines, desc, exercise, imports, layout, refused};
use crate::driver::Controls;
use crate::steps::{Step, noise};

pub const STEPS: &[(&str, Step)] = &[
    ("joining", joining),
    ("buffers", buffers),
    ("adopting", adopting),
    ("arguments", arguments),
    ("imports", |device| imports!(opencl(device), texelle::opencl::interop, Levels::Count(1))),
];

pub const CHECKS: &[Check] = &[("unchecked-sampler", unchecked_sampler)];

fn opencl(device: &AnyDevice) -> OpenClDevice {
    device.clone().try_into().expect("it is OpenCL's")
}

/// opencl3 panics if a release fails.
fn held<T>(object: T) -> Engines<T> {
    Engines::new(object, |object| Controls::new().spare(|| drop(object)))
}

/// Makes an object of the engine's, in the device's context.
fn made<T>(device: &OpenClDevice, make: impl FnOnce(&Context) -> opencl3::Result<T>) -> Engines<T> {
    Controls::new()
        .spare(|| held(make(&device.context().expect("it has one")).expect("the engine's calls succeed")))
}

fn buffer(device: &OpenClDevice, bytes: &[u8]) -> Engines<Buffer<u8>> {
    // SAFETY: the bytes are copied before the call returns.
    made(device, |context| unsafe {
        Buffer::create(context, cl::CL_MEM_COPY_HOST_PTR, bytes.len(), bytes.as_ptr() as _)
    })
}

fn joining(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = opencl(device);
    let queue = made(&device, |context| CommandQueue::create_default(context, 0));
    exercise(&device, &device.on_queue(&queue)?.texture(&desc())?)?;
    let joined = OpenClDevice::from_queue(&queue)?;
    let (_context, own) = (held(joined.context()?), held(joined.queue()?));
    assert_eq!(own.get(), queue.get());
    joined.volume_from(Extent::d1(4), Format::R8Uint, &noise(2, 4))?.to_vec()
}

fn buffers(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = opencl(device);
    let (from, mut to) = (buffer(&device, &noise(3, BYTES)), buffer(&device, &[0; BYTES]));
    let other = device.fork()?;
    device.with_buffer(&from, &layout(), |from| {
        device.with_buffer_mut(&mut to, &layout(), |to| other.copy(from, to))
    })?;
    assert_eq!(device.with_buffer(&to, &layout(), |view| view.to_vec::<u8>())?, noise(3, BYTES));
    Ok(Vec::new())
}

fn adopting(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = opencl(device);
    let format =
        cl_image_format { image_channel_order: cl::CL_RGBA, image_channel_data_type: cl::CL_UNORM_INT8 };
    // SAFETY: zeros are a valid description, and nothing else uses the image or the buffer.
    let (texture, mut volume) = unsafe {
        let (image_type, image_width, image_height) = (cl::CL_MEM_OBJECT_IMAGE2D, 8, 4);
        let shape = cl_image_desc { image_type, image_width, image_height, ..std::mem::zeroed() };
        let image = made(&device, |context| Image::create(context, 0, &format, &shape, null_mut()));
        (device.adopt_image(&image, None)?, device.adopt_buffer(&buffer(&device, &[0; BYTES]), &layout())?)
    };
    exercise(&device, &texture)?;
    device.copy(&texture, &mut volume)?;
    let _given = (held(texture.image()?), held(volume.buffer()?));
    let linear = device.sampler(&SamplerDesc::linear())?;
    assert_eq!(device.adopt_sampler(&held(linear.sampler()?))?.desc(), linear.desc());
    volume.to_vec()
}

fn arguments(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = opencl(device);
    let (other, nearest) = (device.fork()?, device.sampler(&SamplerDesc::nearest())?);
    let object = device.texture_object(&other.texture(&desc())?, &nearest)?;
    let (target, mut volume) = (other.texture(&desc())?, other.volume_with(&layout())?);
    let mut arguments = device.arguments();
    arguments.texture(&object).and_then(|_| arguments.surface(&target))?;
    let mut raw = ManuallyDrop::new(Buffer::new(arguments.view_mut(&mut volume)?.buffer));
    // SAFETY: the volume is tight.
    let mut fill =
        |queue: &CommandQueue| unsafe { queue.enqueue_fill_buffer(&mut raw, &[7u8], 0, BYTES, &[]) };
    arguments.submit(|queue| made(&device, |_| fill(queue)))?;
    assert_eq!(volume.to_vec::<u8>()?, [7; BYTES]);
    Ok(Vec::new())
}

fn unchecked_sampler() -> Result<()> {
    let device = opencl(&crate::open()?);
    let careless = SamplerDesc::nearest().lod_bias(f32::NAN);
    refused(device.texture_object(&device.texture(&desc())?, &careless), "NaN");
    Ok(())
}
