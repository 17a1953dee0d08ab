//! A cudarc engine's use of Texelle, in steps for the sweep.

use std::ptr::null_mut;

use texelle::cuda::CudaDevice;
use texelle::cuda::interop::cudarc::driver::{CudaSlice, DriverError, result, sys};
use texelle::cuda::interop::{GlTexture, Ownership};
use texelle::prelude::*;
use texelle::{AnyDevice, Encoding, Result};

use super::{BYTES, Engines, SIZE, desc, exercise, imports, layout};
use crate::driver::Controls;
use crate::steps::{Step, noise};

pub const STEPS: &[(&str, Step)] = &[
    ("joining", joining),
    ("slices", slices),
    ("borrowed", |device| adopting(&cuda(device), Ownership::Borrowed)),
    ("owned", |device| adopting(&cuda(device), Ownership::Owned)),
    ("arguments", arguments),
    ("references", references),
    ("gl", gl),
    ("imports", |device| imports!(cuda(device), texelle::cuda::interop, Levels::Count(2))),
];

pub fn cuda(device: &AnyDevice) -> CudaDevice {
    device.clone().try_into().expect("it is CUDA's")
}

/// Runs the engine's own calls in the device's context.
pub fn engine<T>(device: &CudaDevice, calls: impl FnOnce() -> Result<T, DriverError>) -> T {
    let controls = Controls::new();
    controls.spare(|| {
        let before = controls.swap_context(device.context().cu_ctx() as usize);
        // cudarc would answer with the failure that it has kept of an earlier drop.
        device.context().check_err().ok();
        let result = calls().expect("the engine's calls succeed");
        controls.swap_context(before);
        result
    })
}

/// Makes an object of the engine's.
fn made<T: 'static>(
    device: &CudaDevice,
    make: impl FnOnce() -> Result<T, DriverError>,
    release: fn(T) -> sys::CUresult,
) -> Engines<T> {
    let (object, device) = (engine(device, make), device.clone());
    Engines::new(object, move |object| engine(&device, || release(object).result()))
}

fn dropped<T>(_: T) -> sys::CUresult {
    sys::CUresult::CUDA_SUCCESS
}

/// A slice on a stream of its own, so that only its events keep it for Texelle's work.
pub fn slice(device: &CudaDevice, bytes: &[u8]) -> Engines<CudaSlice<u8>> {
    made(device, || device.context().new_stream()?.clone_htod(bytes), dropped)
}

pub fn registered(device: &CudaDevice) -> Result<GlTexture> {
    // SAFETY: the stand-in needs no OpenGL.
    unsafe { device.register_gl_texture(1, 0, Encoding::Unorm) }
}

fn joining(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = cuda(device);
    let stream = made(&device, || device.context().new_stream(), dropped);
    exercise(&device, &device.on_stream(&stream)?.texture(&desc())?)?;
    // A loss that a drop has kept quiet shows here, and not as a driver that does not start.
    device.finish()?;
    CudaDevice::from_stream(&stream)?.texture_from(&desc(), &noise(2, BYTES))?.to_vec()
}

fn slices(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = cuda(device);
    let (other, linear) = (device.fork()?, device.sampler(&SamplerDesc::linear())?);
    let (from, mut to) = (slice(&device, &noise(3, BYTES)), slice(&device, &[0; BYTES]));
    let texture = device.texture(&desc())?;
    device.with_slice(from.as_view(), &layout(), |from| {
        device.warp(from, &linear, &Transform::translation([0.5, 0.0, 0.0]), &texture)?;
        device.with_slice_mut(to.as_view_mut(), &layout(), |to| other.copy(from, to))
    })?;
    // Nothing waits for the copy, so the release of `from` has only its event to go by.
    drop(from);
    assert_eq!(engine(&device, || to.stream().clone_dtoh(&*to)), noise(3, BYTES));
    Ok(Vec::new())
}

/// The engine destroys each handle unless Texelle has taken it. The stand-in notices if both do, or neither.
fn adopting(device: &CudaDevice, ownership: Ownership) -> Result<Vec<u8>> {
    fn taken<T, R>(handle: &mut Engines<T>, ownership: Ownership, adopted: R) -> R {
        handle.0.take_if(|_| ownership == Ownership::Owned);
        adopted
    }
    let bytes = sys::CUDA_ARRAY3D_DESCRIPTOR {
        Width: 8,
        Height: 4,
        Depth: 0,
        Format: sys::CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        NumChannels: 4,
        Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
    };
    // SAFETY: each handle is new, is adopted once, and outlives its resource.
    unsafe {
        let (mut array, mut mipmapped) = (null_mut(), null_mut());
        let new = || sys::cuArray3DCreate_v2(&mut array, &bytes).result().map(|()| array);
        let mut array = made(device, new, |array| sys::cuArrayDestroy(array));
        let new = || sys::cuMipmappedArrayCreate(&mut mipmapped, &bytes, 3).result().map(|()| mipmapped);
        let mut mipmapped = made(device, new, |array| sys::cuMipmappedArrayDestroy(array));
        let mut pointer = made(device, || result::malloc_sync(BYTES), |pointer| sys::cuMemFree_v2(pointer));

        let texture = device.adopt_array(*array, Encoding::Unorm, ownership)?;
        let texture = taken(&mut array, ownership, texture);
        let chain = device.adopt_mipmapped_array(*mipmapped, Encoding::Unorm, ownership)?;
        let chain = taken(&mut mipmapped, ownership, chain);
        let volume = device.adopt_pointer(*pointer, &layout(), ownership)?;
        let mut volume = taken(&mut pointer, ownership, volume);
        assert_eq!((texture.desc(), chain.desc(), chain.levels()), (desc(), desc(), 3));
        exercise(device, &texture)?;
        device.copy(&texture, &chain.level(0)?)?;
        device.copy(&chain, &mut volume)?;
        let copied = volume.to_vec();
        // The drops must wait for this.
        device.copy(&volume, &texture).and(copied)
    }
}

fn arguments(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = cuda(device);
    let (other, linear) = (device.fork()?, device.sampler(&SamplerDesc::linear())?);
    let object = device.texture_object(&other.texture(&desc())?, &linear)?;
    let (target, mut volume) = (other.texture(&desc())?, other.volume_with(&layout())?);
    let mut arguments = device.arguments();
    arguments.texture(&object).and_then(|_| arguments.surface(&target))?;
    let view = arguments.view_mut(&mut volume)?;
    // SAFETY: the volume is tight.
    let fill = |stream| unsafe { result::memset_d8_async(view.ptr, 7, BYTES, stream) };
    arguments.submit(|stream| engine(&device, || fill(stream.cu_stream())))?;
    assert_eq!(volume.to_vec::<u8>()?, [7; BYTES]);
    Ok(Vec::new())
}

fn references(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = cuda(device);
    let (chain, plane) = (device.mip_chain(&desc(), Levels::Count(2))?, device.volume_with(&layout())?);
    let function = made(&device, || device.context().load_module("".into())?.load_function("f"), dropped);
    let mut reference = device.texture_reference(&function, "image")?;
    reference.set_sampler(&SamplerDesc::linear())?;
    let (level, line) = (chain.level(1)?, plane.view().sub([1, 0, 0], Extent::d1(SIZE.width() - 1))?);
    for source in [texelle::Source::from(&chain), (&level).into(), (&plane).into(), line.into()] {
        reference.bind(source).and_then(|_| reference.binding())?;
    }
    reference.format().and_then(|_| reference.sampler())?;
    let mut arguments = device.arguments();
    arguments.reference(&reference)?;
    arguments.submit(|_| Vec::new())
}

/// The stand-in ends the process if a texture is unregistered while it is mapped.
fn gl(device: &AnyDevice) -> Result<Vec<u8>> {
    let device = cuda(device);
    let (mut shared, other) = (registered(&device)?, device.fork()?);
    let source = other.texture(&desc())?;
    shared.map(|chain| {
        assert_eq!((chain.desc(), chain.levels()), (desc(), 2));
        exercise(&device, &chain.level(0)?)?;
        chain.generate(MipFilter::Box)?;
        other.copy(&source, &chain.level(0)?)
    })?;
    let raw = shared.disown()?;
    drop(shared);
    // SAFETY: the registration is ours now, and goes to one owner at a time.
    let adopt = |ownership| unsafe { device.adopt_graphics_resource(raw, None, ownership) };
    let borrowed = adopt(Ownership::Borrowed)?.map(|_| Ok(Vec::new()));
    adopt(Ownership::Owned).and(borrowed)
}
