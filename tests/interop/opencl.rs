//! An `opencl3` program's queue, buffers, images, samplers and kernels.

use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};
use opencl3::kernel::ExecuteKernel;
use opencl3::memory::*;
use opencl3::program::Program;
use opencl3::types::{cl_image_desc, cl_image_format};
use texelle_core::{
    Address, Device, DeviceKind, Element, Encoding, Extent, Format, Levels, MipChain, PitchedVolume, Region,
    Sampler as _, SamplerDesc, Texture, TextureDesc, VolumeDesc,
};
use texelle_opencl::OpenClDevice;
use texelle_opencl::interop::{PitchedBuffer, opencl3};

use crate::{Outcome, ramp, refused};

crate::tests![
    joins_a_queue,
    views_a_buffer_with_any_pitches,
    views_a_sub_buffer,
    refuses_unfit_buffers,
    keeps_in_order_with_other_queues,
    adopts_images_of_every_shape,
    counts_references,
    takes_the_encoding_and_rights_of_an_image,
    adopts_samplers,
    launches_an_existing_kernel,
    refuses_raw_handles_of_what_is_emulated,
];

/// The first GPU, or else the first device.
pub fn open() -> Outcome<OpenClDevice> {
    let index = OpenClDevice::list()?.iter().position(|device| device.kind == DeviceKind::Gpu);
    Ok(OpenClDevice::new(index.unwrap_or(0))?)
}

/// A context and queue that Texelle did not make, and a device on them.
fn engine() -> Outcome<(Context, CommandQueue, OpenClDevice)> {
    let context = Context::from_device(&open()?.context()?.default_device().into())?;
    let queue = queue_of(&context, 0)?;
    let device = OpenClDevice::from_queue(&queue)?;
    Ok((context, queue, device))
}

fn queue_of(context: &Context, properties: u64) -> Outcome<CommandQueue> {
    Ok(CommandQueue::create_default(context, properties)?)
}

fn buffer(context: &Context, flags: u64, values: &[f32]) -> Outcome<Buffer<f32>> {
    // SAFETY: the values are copied before the call returns.
    Ok(unsafe { Buffer::create(context, flags | CL_MEM_COPY_HOST_PTR, values.len(), values.as_ptr() as _)? })
}

fn read(queue: &CommandQueue, buffer: &Buffer<f32>) -> Outcome<Vec<f32>> {
    let mut values = vec![0.0; buffer.size()? / 4];
    // SAFETY: the read blocks.
    unsafe { queue.enqueue_read_buffer(buffer, 1, 0, &mut values, &[])? };
    Ok(values)
}

/// An RGBA8 image of 4 × 3 × 2, less the axes that its type lacks, whose bytes count up.
fn image(context: &Context, flags: u64, image_type: u32) -> Outcome<Image> {
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    // SAFETY: zeros are a valid description, and the bytes cover the largest image.
    unsafe {
        let (image_width, image_height, image_depth, image_array_size) = (4, 3, 2, 2);
        let desc = cl_image_desc {
            image_type,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            ..std::mem::zeroed()
        };
        let mut bytes: Vec<u8> = (0..96).collect();
        Ok(Image::create(context, flags | CL_MEM_COPY_HOST_PTR, &format, &desc, bytes.as_mut_ptr().cast())?)
    }
}

fn joins_a_queue() -> Outcome {
    let (context, queue, device) = engine()?;
    assert_eq!((device.context()?.get(), device.queue()?.get()), (context.get(), queue.get()));
    assert_eq!(device.info().id, open()?.info().id);

    let second = queue_of(&context, 0)?;
    assert_eq!(device.on_queue(&second)?.queue()?.get(), second.get());
    refused(open()?.on_queue(&second), "another context");
    // Not every runtime can make one.
    if let Ok(unordered) = queue_of(&context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        refused(OpenClDevice::from_queue(&unordered), "out-of-order");
    }
    drop((context, queue));
    assert_eq!(device.volume_from(Extent::d1(3), Format::R32Float, &ramp(3))?.to_vec::<f32>()?, ramp(3));
    Ok(())
}

fn views_a_buffer_with_any_pitches() -> Outcome {
    let (context, queue, device) = engine()?;
    let mut values = buffer(&context, CL_MEM_READ_WRITE, &ramp(12))?;
    let layout = VolumeDesc::new(Extent::d3(2, 2, 2), Format::R32Float).pitches(12, 28);
    let (linear, other_queue) = (device.sampler(&SamplerDesc::linear().exact())?, device.fork()?);
    let centre =
        device.with_buffer(&values, &layout, |view| device.sample_to_vec(view, &linear, &[1.0; 3]))?;
    assert_eq!(centre[0][0], 5.5);

    let sevens = device.volume_from(Extent::d3(1, 2, 2), Format::R32Float, &[70.0f32, 71.0, 72.0, 73.0])?;
    let handle = values.get();
    device.with_buffer_mut(&mut values, &layout, |view| {
        let right = view.sub([1, 0, 0], None)?;
        let raw = PitchedBuffer::of(&right)?;
        assert_eq!((raw.buffer, raw.offset, raw.row_pitch, raw.slice_pitch), (handle, 4, 12, 28));
        other_queue.copy(&sevens, right)
    })?;
    assert_eq!(read(&queue, &values)?, [0., 70., 2., 3., 71., 5., 6., 7., 72., 9., 10., 73.]);
    Ok(())
}

/// The engine's fill is held back until the copy on another queue has had time to overtake it.
fn keeps_in_order_with_other_queues() -> Outcome {
    let (context, queue, device) = engine()?;
    let (other, layout) = (device.fork()?, VolumeDesc::new(Extent::d1(4), Format::R32Float));
    let (mut values, mut copy) = (buffer(&context, 0, &ramp(4))?, other.volume_with(&layout)?);
    let gate = Event::new(create_user_event(context.get()).map_err(ClError)?);
    // SAFETY: the range is the buffer.
    unsafe { queue.enqueue_fill_buffer(&mut values, &[9.0], 0, 16, &[gate.get()])? };
    device.with_buffer(&values, &layout, |view| other.copy(view, &mut copy))?;
    std::thread::sleep(std::time::Duration::from_millis(50));
    set_user_event_status(gate.get(), CL_COMPLETE).map_err(ClError)?;
    assert_eq!(copy.to_vec::<f32>()?, [9.0; 4]);
    Ok(())
}

fn views_a_sub_buffer() -> Outcome {
    let (context, _queue, device) = engine()?;
    let whole = buffer(&context, CL_MEM_READ_WRITE, &ramp(8192))?;
    // SAFETY: the region is within the buffer.
    let half = unsafe { whole.create_sub_buffer(0, 4096, 4096)? };
    let (layout, linear) = (VolumeDesc::new(Extent::d2(1024, 4), Format::R32Float), SamplerDesc::linear());
    let found = device.with_buffer(&half, &layout, |view| {
        device.sample_to_vec(view.sub([0, 1, 0], None)?, &device.sampler(&linear)?, &[1.0, 0.5])
    })?;
    assert_eq!(found[0][0], 5120.5);
    Ok(())
}

fn refuses_unfit_buffers() -> Outcome {
    let (context, _queue, device) = engine()?;
    let layout = VolumeDesc::new(Extent::d2(2, 2), Element::of::<f32>());
    let fill = |device: &OpenClDevice, flags, layout: &VolumeDesc| -> Outcome<_> {
        Ok(device
            .with_buffer_mut(&mut buffer(&context, flags, &ramp(4))?, layout, |mut view| view.fill(1.0f32)))
    };
    fill(&device, CL_MEM_READ_WRITE, &layout)??;
    refused(fill(&device, CL_MEM_READ_WRITE, &layout.clone().pitches(12, 0))?, "16 is under the 20");
    refused(fill(&device, CL_MEM_READ_ONLY, &layout)?, "read-only");
    refused(fill(&device, CL_MEM_WRITE_ONLY, &layout)?, "CL_MEM_WRITE_ONLY");
    refused(fill(&open()?, CL_MEM_READ_WRITE, &layout)?, "another context");
    Ok(())
}

fn adopts_images_of_every_shape() -> Outcome {
    let (context, _queue, device) = engine()?;
    let format = Format::Rgba8Unorm;
    for (kind, desc) in [
        (CL_MEM_OBJECT_IMAGE1D, TextureDesc::d1(4, format)),
        (CL_MEM_OBJECT_IMAGE2D, TextureDesc::d2(4, 3, format)),
        (CL_MEM_OBJECT_IMAGE3D, TextureDesc::d3(4, 3, 2, format)),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, TextureDesc::d1_array(4, 2, format)),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, TextureDesc::d2_array(4, 3, 2, format)),
    ] {
        let image = image(&context, CL_MEM_READ_WRITE, kind)?;
        // SAFETY: nothing else uses the image.
        let adopted = unsafe { device.adopt_image(&image, None) };
        if device.texture(&desc)?.image().is_err() {
            refused(adopted, "emulates");
            continue;
        }
        let texture = adopted?;
        assert_eq!((texture.desc(), texture.image()?.get()), (desc.clone(), image.get()));
        let count = 4 * desc.extent.count() as u8 * desc.layers as u8;
        assert_eq!(texture.to_vec::<u8>()?, Vec::from_iter(0..count), "{}", desc.shape);
    }
    Ok(())
}

fn counts_references() -> Outcome {
    let (context, queue, device) = engine()?;
    let (image, values) =
        (image(&context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D)?, buffer(&context, 0, &ramp(4))?);
    let counts = || -> Outcome<_> { Ok([image.reference_count()?, values.reference_count()?]) };
    // SAFETY: nothing else uses them.
    let adopted = unsafe {
        (
            device.adopt_image(&image, None)?,
            device.adopt_buffer(&values, &VolumeDesc::new(Extent::d1(4), Format::R32Float))?,
        )
    };
    assert_eq!(counts()?, [2, 2]);
    drop(adopted);
    assert_eq!(counts()?, [1, 1]);

    let (given, offset) = device.volume_from(Extent::d1(4), Format::R32Float, &ramp(4))?.buffer()?;
    let mut bytes = [0; 16];
    // SAFETY: the read blocks.
    unsafe { queue.enqueue_read_buffer(&given, 1, offset as usize, &mut bytes, &[])? };
    assert_eq!(texelle_core::bytemuck::cast::<_, [f32; 4]>(bytes), [0.0, 1.0, 2.0, 3.0]);
    Ok(())
}

fn takes_the_encoding_and_rights_of_an_image() -> Outcome {
    let (context, _queue, device) = engine()?;
    let adopt = |flags, encoding: Encoding| -> Outcome<_> {
        // SAFETY: the texture is left with the only reference.
        Ok(unsafe { device.adopt_image(&image(&context, flags, CL_MEM_OBJECT_IMAGE2D)?, encoding) })
    };
    let (srgb, nearest) =
        (adopt(CL_MEM_READ_ONLY, Encoding::Srgb)??, device.sampler(&SamplerDesc::nearest())?);
    assert_eq!(
        device.sample_to_vec(&srgb, &nearest, &[3.5, 2.5])?,
        [Format::Rgba8UnormSrgb.decode(&[44, 45, 46, 47])?]
    );
    refused(srgb.fill([0u8; 4]), "read-only");
    refused(adopt(CL_MEM_READ_WRITE, Encoding::Uint)?, "reports as rgba8unorm");
    refused(adopt(CL_MEM_READ_WRITE, Encoding::Float)?, "reports as rgba8unorm");
    Ok(())
}

fn adopts_samplers() -> Outcome {
    let (context, _queue, device) = engine()?;
    for (normalized, mode, filter, desc) in [
        (0, CL_ADDRESS_NONE, CL_FILTER_NEAREST, SamplerDesc::nearest()),
        (0, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, SamplerDesc::linear().address(Address::ClampToBorder)),
        (1, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, SamplerDesc::linear().address(Address::Repeat).normalized()),
        (
            1,
            CL_ADDRESS_MIRRORED_REPEAT,
            CL_FILTER_NEAREST,
            SamplerDesc::nearest().address(Address::MirrorRepeat).normalized(),
        ),
    ] {
        let adopted = device.adopt_sampler(&Sampler::create(&context, normalized, mode, filter)?)?;
        assert_eq!(adopted.desc(), &desc);
        assert_eq!(device.adopt_sampler(&adopted.sampler()?)?.desc(), &desc);
    }
    Ok(())
}

const KERNEL: &str = "
kernel void shift(read_only image2d_t from, sampler_t sampler, write_only image2d_t to, global char *bytes, ulong offset) {
    const int x = get_global_id(0);
    const float4 texel = read_imagef(from, sampler, (float2)(x + 1.0f, 0.5f));
    write_imagef(to, (int2)(x, 0), texel);
    ((global float *)(bytes + offset))[x] = texel.y;
}";

fn launches_an_existing_kernel() -> Outcome {
    let (context, _queue, device) = engine()?;
    let kernel = opencl3::kernel::Kernel::create(
        &Program::create_and_build_from_source(&context, KERNEL, "")?,
        "shift",
    )?;
    // These are made, and so written and read, on another queue than the kernel's.
    let (other, desc) = (device.fork()?, TextureDesc::d2(2, 1, Format::Rgba32Float));
    // Every runtime filters unorm16 natively; those on CPUs do not filter floats.
    let codes = ramp(8).iter().map(|&value| value as u16 * 4369).collect::<Vec<_>>();
    let source = other.texture_from(&TextureDesc::d2(2, 1, Format::Rgba16Unorm), &codes)?;
    let object = device.texture_object(&source, &device.sampler(&SamplerDesc::linear())?)?;
    drop(source);
    let (chain, mut line) = (
        other.mip_chain(&TextureDesc::d2(4, 2, desc.format), Levels::Full)?,
        other.volume(Extent::d1(3), Format::R32Float)?,
    );
    let level = chain.level(1)?;

    let mut arguments = device.arguments();
    let ((from, sampler), to) = (arguments.texture(&object)?, arguments.surface(&level)?);
    let view = arguments.view_mut(line.view_mut().sub([1, 0, 0], None)?)?;
    assert_eq!((from, sampler), object.raw());
    // SAFETY: the arguments are the kernel's, and each has two texels.
    arguments.submit(|queue| unsafe {
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&from).set_arg(&sampler).set_arg(&to).set_arg(&view.buffer).set_arg(&view.offset);
        launch.set_global_work_size(2).enqueue_nd_range(queue)
    })??;
    drop(arguments);
    drop(object);
    let fifteenths = |values: Vec<f32>| values.iter().map(|value| (15.0 * value).round()).collect::<Vec<_>>();
    assert_eq!(fifteenths(level.to_vec()?), [2.0, 3.0, 4.0, 5.0, 4.0, 5.0, 6.0, 7.0]);
    assert_eq!(fifteenths(line.to_vec()?), [0.0, 3.0, 5.0]);
    Ok(())
}

fn refuses_raw_handles_of_what_is_emulated() -> Outcome {
    let (device, linear) = (open()?, SamplerDesc::linear());
    let (desc, sampler) = (TextureDesc::d2(4, 4, Format::Rgba16Unorm), device.sampler(&linear)?);
    let texture = device.texture(&desc)?;
    for (desc, words) in [
        (linear.exact(), "exact"),
        (linear.address(Address::Repeat), "texel coordinates"),
        (linear.address(Address::ClampToBorder).border([1.0; 4]), "border"),
        (
            linear.address_per_axis([Address::ClampToBorder, Address::ClampToEdge, Address::ClampToEdge]),
            "each axis",
        ),
    ] {
        refused(device.texture_object(&texture, &device.sampler(&desc)?), words);
    }
    refused(device.texture_object(&device.mip_chain(&desc, Levels::Full)?, &sampler), "mip chains");
    refused(device.texture_object(texture.region(Region::at([1, 0, 0]))?, &sampler), "region");
    refused(open()?.texture_object(&texture, &sampler), "another context");
    for desc in [TextureDesc::d2(4, 4, Format::Rgb32Float), TextureDesc::cube(4, desc.format)] {
        refused(device.texture(&desc)?.image(), "emulated");
    }

    let (object, mut arguments) = (device.texture_object(&texture, &sampler)?, device.arguments());
    arguments.texture(&object)?;
    arguments.surface(&texture)?;
    refused(arguments.submit(|_| panic!("it was launched")), "both read and written");
    Ok(())
}
