//! A cudarc program's stream, slices, arrays and kernels.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUarray_format};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, LaunchConfig, PushKernelArg, result};
use texelle_core::*;
use texelle_cuda::CudaDevice;
use texelle_cuda::interop::{Ownership, PitchedPtr, cudarc};

use crate::warp::{Engine, capture};
use crate::{Outcome, ramp, refused, same};

crate::tests![
    joins_a_stream,
    warps_a_frame_and_replays_it_in_a_graph,
    replays_hardware_filtering_of_a_slice,
    replays_after_scratch_memory_has_grown,
    views_a_slice_at_any_offset_and_pitches,
    keeps_in_order_with_other_streams,
    adopts_pointers,
    adopts_arrays_of_every_shape,
    takes_the_encoding_and_rights_of_an_array,
    destroys_only_what_it_owns,
    launches_an_existing_kernel,
    makes_objects_that_sample_as_texelle_does,
    refuses_objects_of_what_is_emulated,
];

pub const ONE_THREAD: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

pub fn engine() -> Outcome<(Arc<CudaStream>, CudaDevice)> {
    let stream = CudaContext::new(0)?.new_stream()?;
    let device = CudaDevice::from_stream(&stream)?;
    Ok((stream, device))
}

fn joins_a_stream() -> Outcome {
    let (stream, device) = engine()?;
    let (context, default) = (stream.context(), stream.context().default_stream());
    assert!(Arc::ptr_eq(device.stream(), &stream));
    let texture = device.texture_from(&TextureDesc::d1(3, Format::R32Float), &ramp(3))?;
    let joined = device.on_stream(&default)?;
    assert_eq!(joined.sample_to_vec(&texture, &joined.sampler(&SamplerDesc::linear())?, &[2.0])?[0][0], 1.5);
    refused(CudaDevice::from_stream(&context.per_thread_stream()), "each thread");
    refused(CudaDevice::new(0)?.on_stream(&stream), "another `CudaContext`");
    Ok(())
}

fn warps_a_frame_and_replays_it_in_a_graph() -> Outcome {
    let mut engine = Engine::new()?;
    let stream = engine.stream.clone();
    engine.by_hand()?;
    let by_hand = stream.clone_dtoh(&engine.turned)?;
    stream.memset_zeros(&mut engine.turned)?;
    engine.by_texelle()?;
    let direct = stream.clone_dtoh(&engine.turned)?;
    // Neighbours differ by up to 1, and the two may round a position near 2048 by two ulps on each axis.
    let worst = direct.iter().zip(&by_hand).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!(worst <= 4.0 * 2048.0 * f32::EPSILON, "{worst}");

    let graph = capture(&stream, || engine.by_texelle())?;
    stream.memset_zeros(&mut engine.turned)?;
    graph.launch()?;
    same(&stream.clone_dtoh(&engine.turned)?, &direct, "the replay");
    stream.memset_zeros(&mut engine.frame)?;
    graph.launch()?;
    assert!(stream.clone_dtoh(&engine.turned)?.iter().all(|&value| value == 0.0));
    Ok(())
}

/// The graph holds a texture object on the slice, long after the scope that made it.
fn replays_hardware_filtering_of_a_slice() -> Outcome {
    let stream = Engine::new()?.stream;
    let (device, layout) =
        (CudaDevice::from_stream(&stream)?, VolumeDesc::new(Extent::d2(8, 2), Format::R32Float));
    let (linear, half) = (device.sampler(&SamplerDesc::linear())?, Transform::translation([0.5, 0.0, 0.0]));
    assert_eq!(
        device.support(Shape::D2, Format::R32Float, Usage::SampleVolume(*linear.desc())),
        Support::Native
    );
    let (from, mut to) = (stream.clone_htod(&ramp(16))?, device.volume(Extent::d2(2, 2), Format::R32Float)?);
    let mut warp = |slice: &CudaSlice<f32>| {
        device.with_slice(slice.as_view(), &layout, |view| device.warp(view, &linear, &half, &mut to))
    };
    warp(&from)?;
    let graph = capture(&stream, || Ok(warp(&from)?))?;
    let others = (0..8).map(|_| stream.alloc_zeros::<f32>(16)).collect::<Result<Vec<_>, _>>()?;
    others.iter().try_for_each(warp)?;
    graph.launch()?;
    assert_eq!(to.to_vec::<f32>()?, [0.5, 1.5, 8.5, 9.5]);
    Ok(())
}

/// Millions of points are sorted in scratch memory, and twice as many need more of it.
fn replays_after_scratch_memory_has_grown() -> Outcome {
    const COUNT: u32 = 1 << 22;
    let stream = Engine::new()?.stream;
    let device = CudaDevice::from_stream(&stream)?;
    let texture = device.texture_from(&TextureDesc::d3(256, 256, 256, Format::R32Float), &ramp(1 << 24))?;
    let texels = Vec::from_iter((0..2 * COUNT).map(|n| n.wrapping_mul(0x9e37_79b1) >> 8));
    let centres =
        Vec::from_iter(texels.iter().map(|n| [0, 8, 16].map(|bits| (n >> bits & 255) as f32 + 0.5)));
    let points = device.volume_from(Extent::d1(2 * COUNT), Format::Rgb32Float, &centres)?;
    let (nearest, half) = (device.sampler(&SamplerDesc::nearest())?, Extent::d1(COUNT));
    let mut values = device.volume(points.extent(), Format::R32Float)?;
    let mut sample = |line: Extent| {
        device.sample(
            &texture,
            &nearest,
            points.view().sub([0; 3], line)?,
            values.view_mut().sub([0; 3], line)?,
        )
    };
    sample(half)?;
    let graph = capture(&stream, || Ok(sample(half)?))?;
    sample(points.extent())?;

    // These would take the place of the smaller scratch, if it had been freed.
    let others =
        (0..8).map(|_| stream.alloc_zeros::<u8>(14 * COUNT as usize)).collect::<Result<Vec<_>, _>>()?;
    values.fill(0f32)?;
    graph.launch()?;
    let right = Vec::from_iter(texels[..COUNT as usize].iter().map(|&n| n as f32));
    same(&values.view().sub([0; 3], half)?.to_vec::<f32>()?, &right, "the replay");
    for other in &others {
        assert!(stream.clone_dtoh(other)?.iter().all(|&byte| byte == 0));
    }
    Ok(())
}

fn views_a_slice_at_any_offset_and_pitches() -> Outcome {
    let (stream, device) = engine()?;
    let (mut values, linear) = (stream.clone_htod(&ramp(13))?, device.sampler(&SamplerDesc::linear())?);
    let layout = VolumeDesc::new(Extent::d3(2, 2, 2), Format::R32Float).pitches(12, 28);
    let centre = device
        .with_slice(values.slice(1..), &layout, |view| device.sample_to_vec(view, &linear, &[1.0; 3]))?;
    assert_eq!(centre[0][0], 6.5);
    device.with_slice_mut(values.slice_mut(1..), &layout, |view| {
        refused(PitchedPtr::of(&view), "no multiple of the row pitch");
        view.sub([1, 0, 0], None)?.fill(-1.0f32)
    })?;
    assert_eq!(stream.clone_dtoh(&values)?, [0., 1., -1., 3., 4., -1., 6., 7., 8., -1., 10., 11., -1.]);
    refused(device.with_slice(values.slice(2..), &layout, |_| Ok(())), "44 is under the 48");
    refused(CudaDevice::new(0)?.with_slice(values.as_view(), &layout, |_| Ok(())), "another `CudaContext`");

    let tight = VolumeDesc::new(Extent::d2(8, 1), Format::R32Float);
    let escaped = device.with_slice(values.as_view(), &tight, |view| device.texture_object(view, &linear))?;
    let mut arguments = device.arguments();
    arguments.texture(&escaped)?;
    assert_eq!(arguments.submit(|_| ()), Err(Error::NotMapped));
    Ok(())
}

/// The slices are written and read on one stream, lent to a device on a second, and copied on a third.
fn keeps_in_order_with_other_streams() -> Outcome {
    const COUNT: usize = 32 << 20;
    let (stream, device) = engine()?;
    let (mine, third) = (stream.context().new_stream()?, device.fork()?);
    let (mut from, mut to) = (mine.alloc_zeros::<u32>(COUNT)?, mine.alloc_zeros::<u32>(COUNT)?);
    let layout = VolumeDesc::new(Extent::d1(COUNT as u32), Format::R32Uint);
    for round in 1..=50 {
        (0..4).try_for_each(|_| mine.memset_zeros(&mut from))?;
        mine.memcpy_htod(&[round], &mut from.slice_mut(COUNT - 1..))?;
        device.with_slice(from.as_view(), &layout, |from| {
            device.with_slice_mut(to.as_view_mut(), &layout, |to| third.copy(from, to))
        })?;
        assert_eq!(mine.clone_dtoh(&to.slice(COUNT - 1..))?, [round]);
    }
    Ok(())
}

fn adopts_pointers() -> Outcome {
    let (stream, device) = engine()?;
    let (values, layout) =
        (stream.clone_htod(&ramp(8))?, VolumeDesc::new(Extent::d2(2, 2), Format::R32Float));
    let (pointer, _read) = values.device_ptr(&stream);
    // SAFETY: the slice outlives each volume, and has their stream.
    let adopt =
        |pointer, layout: &VolumeDesc, ownership| unsafe { device.adopt_pointer(pointer, layout, ownership) };
    let mut volume = adopt(pointer + 16, &layout, Ownership::Borrowed)?;
    assert_eq!((volume.pointer()?, volume.to_vec::<f32>()?), (pointer + 16, vec![4.0, 5.0, 6.0, 7.0]));
    let corner = PitchedPtr::of(volume.view().sub([1, 1, 0], None)?)?;
    assert_eq!(corner, PitchedPtr { ptr: pointer + 28, pitch: 8, xsize: 4, ysize: 2 });
    refused(volume.disown(), "borrowed");
    refused(adopt(pointer + 16, &layout, Ownership::Owned), "not the start");
    refused(
        adopt(pointer, &layout.clone().pitches(1 << 30, 0), Ownership::Borrowed),
        "that the layout spans",
    );
    refused(adopt(ramp(4).as_ptr() as u64, &layout, Ownership::Borrowed), "no allocation");
    Ok(())
}

fn adopts_arrays_of_every_shape() -> Outcome {
    let (_stream, device) = engine()?;
    for &shape in Shape::ALL {
        let layers = if shape.is_array() { 3 } else { 1 };
        let desc = TextureDesc::with_shape(
            shape,
            Extent::new([8, 8, 2], shape.dimensions()),
            layers,
            Format::Rg16Snorm,
        );
        let (mut texture, mut chain) = (device.texture(&desc)?, device.mip_chain(&desc, Levels::Count(3))?);
        texture.fill([5i16, -5])?;
        refused(chain.clone().disown(), "still shares");
        let raw = (texture.disown()?, chain.disown()?);
        drop((texture, chain));
        // SAFETY: the arrays are now ours.
        let (texture, chain) = unsafe {
            let texture = device.adopt_array(raw.0, Encoding::Snorm, Ownership::Owned)?;
            (texture, device.adopt_mipmapped_array(raw.1, Encoding::Snorm, Ownership::Owned)?)
        };
        assert_eq!((texture.desc(), chain.desc(), chain.levels()), (desc.clone(), desc, 3));
        assert_eq!((texture.array()?, chain.mipmapped_array()?), raw);
        device.copy(&texture, &chain.level(0)?)?;
        chain.generate(MipFilter::Box)?;
        assert!(chain.level(2)?.to_vec::<[i16; 2]>()?.iter().all(|&texel| texel == [5, -5]), "{shape}");
    }
    Ok(())
}

/// An array of RGBA bytes with no surface access.
fn array(side: usize) -> Outcome<sys::CUarray> {
    let (format, mut raw) = (CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8, null_mut());
    let desc = sys::CUDA_ARRAY_DESCRIPTOR { Width: side, Height: side, Format: format, NumChannels: 4 };
    // SAFETY: the pointers are to locals.
    unsafe { sys::cuArrayCreate_v2(&mut raw, &desc).result()? };
    Ok(raw)
}

fn takes_the_encoding_and_rights_of_an_array() -> Outcome {
    let (_stream, device) = engine()?;
    let raw = array(1)?;
    // SAFETY: one texture has the array at a time, and the last destroys it.
    unsafe {
        let bytes = [128u8, 0, 255, 51];
        let mut source = device.texture_from(&TextureDesc::d2(1, 1, Format::Rgba8Uint), &bytes)?;
        device.finish()?;
        sys::cuMemcpyAtoA_v2(raw, 0, source.array()?, 0, 4).result()?;
        device.context().synchronize()?;
        refused(device.adopt_array(raw, Encoding::Snorm, Ownership::Owned), "reports as rgba8uint");
        assert_eq!(device.adopt_array(raw, None, Ownership::Borrowed)?.format(), Format::Rgba8Uint);
        source = device.adopt_array(raw, Encoding::Srgb, Ownership::Owned)?;
        let found = device.sample_to_vec(&source, &device.sampler(&SamplerDesc::nearest())?, &[0.5, 0.5])?;
        assert_eq!(found, [Format::Rgba8UnormSrgb.decode(&bytes)?]);
        refused(source.fill(bytes), "read-only");
        refused(device.arguments().surface(&source), "read-only");
    }
    Ok(())
}

fn destroys_only_what_it_owns() -> Outcome {
    const BYTES: usize = 64 << 20;
    let (_stream, device) = engine()?;
    let layout = VolumeDesc::new(Extent::d1(BYTES as u32), Format::R8Uint);
    // SAFETY: each is adopted by one resource at a time, and owned by the last.
    unsafe {
        let (array, pointer) = (array(4096)?, result::malloc_sync(BYTES)?);
        for (ownership, freed) in [(Ownership::Borrowed, 0), (Ownership::Owned, 2 * BYTES)] {
            let adopted = (
                device.adopt_array(array, None, ownership)?,
                device.adopt_pointer(pointer, &layout, ownership)?,
            );
            let before = result::mem_get_info()?.0;
            drop(adopted);
            assert_eq!(result::mem_get_info()?.0 - before, freed, "{ownership:?}");
        }
    }
    Ok(())
}

const KERNELS: &str = r#"
struct Pitched { char *ptr; size_t pitch, xsize, ysize; };
extern "C" __global__ void shift(cudaTextureObject_t from, cudaSurfaceObject_t to, Pitched view) {
    for (int x = 0; x < 2; x++) {
        const float texel = tex2D<float>(from, x + 1.0f, 0.5f);
        surf2Dwrite(texel, to, 4 * x, 0);
        *(float *)(view.ptr + x * view.ysize * view.pitch) = texel;
    }
}
extern "C" __global__ void sample(cudaTextureObject_t from, float x, float y, float lod, float *to) {
    *to = lod < 0 ? tex1Dfetch<float>(from, (int)x) : tex2DLod<float>(from, x, y, lod);
}"#;

fn launches_an_existing_kernel() -> Outcome {
    let (stream, device) = engine()?;
    let kernel =
        stream.context().load_module(cudarc::nvrtc::compile_ptx(KERNELS)?)?.load_function("shift")?;
    // These are made, and so written and read, on another stream than the kernel's.
    let (other, format) = (device.fork()?, Format::R32Float);
    let texture = other.texture_from(&TextureDesc::d2(3, 1, format), &ramp(3))?;
    let object = device.texture_object(&texture, &device.sampler(&SamplerDesc::linear())?)?;
    let level = other.mip_chain(&TextureDesc::d2(4, 2, format), Levels::Full)?.level(1)?;
    let mut volume = other.volume(Extent::d3(2, 2, 2), format)?;
    drop(texture);

    let mut arguments = device.arguments();
    let (from, to) = (arguments.texture(&object)?, arguments.surface(&level)?);
    let view = arguments.view_mut(volume.view_mut().sub([1, 1, 0], None)?)?;
    // SAFETY: the arguments are the kernel's, and each has the two texels that it writes.
    arguments.submit(|stream| unsafe {
        stream.launch_builder(&kernel).arg(&from).arg(&to).arg(&view).launch(ONE_THREAD)
    })??;
    drop(arguments);
    drop(object);
    assert_eq!(level.to_vec::<f32>()?, [0.5, 1.5]);
    assert_eq!(volume.to_vec::<f32>()?, [0., 0., 0., 0.5, 0., 0., 0., 1.5]);
    Ok(())
}

fn makes_objects_that_sample_as_texelle_does() -> Outcome {
    let (stream, device) = engine()?;
    let kernel =
        stream.context().load_module(cudarc::nvrtc::compile_ptx(KERNELS)?)?.load_function("sample")?;
    let sample = |source: Source<'_>, sampler: SamplerDesc, [x, y, lod]: [f32; 3]| -> Outcome<f32> {
        let (object, mut to) =
            (device.texture_object(source, &device.sampler(&sampler)?)?, stream.alloc_zeros::<f32>(1)?);
        let mut arguments = device.arguments();
        let from = arguments.texture(&object)?;
        // SAFETY: the arguments are the kernel's.
        arguments.submit(|stream| unsafe {
            stream
                .launch_builder(&kernel)
                .arg(&from)
                .arg(&x)
                .arg(&y)
                .arg(&lod)
                .arg(&mut to)
                .launch(ONE_THREAD)
        })??;
        Ok(stream.clone_dtoh(&to)?[0])
    };
    let (linear, format) = (SamplerDesc::linear(), Format::R32Float);
    let chain = device.mip_chain(&TextureDesc::d2(2, 2, format), Levels::Full)?;
    let (level, plane) = (chain.level(0)?, device.volume_from(Extent::d2(8, 2), format, &ramp(16))?);
    level.write(&ramp(4))?;
    chain.level(1)?.write(&[8.0f32])?;
    let (wrapping, bordered) =
        (linear.normalized().address(Address::Repeat), linear.address(Address::ClampToBorder));
    assert_eq!(sample((&level).into(), wrapping, [1.0, 0.75, 0.0])?, 2.5);
    assert_eq!(
        sample((&level).into(), linear.normalized().address(Address::MirrorRepeat), [1.75, 0.75, 0.0])?,
        2.0
    );
    assert_eq!(sample((&level).into(), bordered.border([9.0; 4]), [2.0, 0.5, 0.0])?, 5.0);
    assert_eq!(sample((&chain).into(), wrapping.lod_bias(0.25), [0.75, 0.75, 0.25])?, 5.5);
    assert_eq!(sample((&plane).into(), linear, [2.5, 1.0, 0.0])?, 6.0);
    let (line, fetch) =
        (plane.view().sub([0; 3], Extent::d1(4))?, SamplerDesc::nearest().address(Address::ClampToBorder));
    assert_eq!(
        [sample(line.into(), fetch, [3.0, 0.0, -1.0])?, sample(line.into(), fetch, [4.0, 0.0, -1.0])?],
        [3.0, 0.0]
    );
    Ok(())
}

fn refuses_objects_of_what_is_emulated() -> Outcome {
    let (device, linear) = (CudaDevice::new(0)?, SamplerDesc::linear());
    for (format, sampler, words) in [
        (Format::Rgb32Float, linear, "emulated as rgba32float"),
        (Format::Bgra8Unorm, linear, "emulated as rgba8unorm"),
        (Format::R8Uint, linear, "filtering integers"),
        (Format::R8Unorm, linear.address(Address::ClampToBorder).border([0.3; 4]), "border"),
        (Format::R32Float, linear.address(Address::Repeat), "texel coordinates"),
        (Format::R32Float, SamplerDesc::new(Filter::BSpline), "cubic"),
    ] {
        let texture = device.texture(&TextureDesc::d2(4, 4, format))?;
        refused(device.texture_object(&texture, &device.sampler(&sampler)?), words);
    }
    let (plane, linear) = (device.volume(Extent::d2(8, 2), Format::R32Float)?, device.sampler(&linear)?);
    refused(device.texture_object(plane.view().sub([1, 0, 0], None)?, &linear), "multiple of 512");
    let chain = device.mip_chain(&TextureDesc::d2(4, 4, Format::R32Float), Levels::Full)?;
    refused(device.texture_object(&chain, &linear), "mip chain with texel coordinates");
    Ok(())
}
