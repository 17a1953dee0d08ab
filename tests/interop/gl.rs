//! An OpenGL program with no window.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use glow::HasContext;
use khronos_egl as egl;
use texelle_core::*;
use texelle_cuda::CudaDevice;
use texelle_cuda::interop::Ownership;
use texelle_cuda::interop::cudarc::driver::{CudaContext, sys};

use crate::graphics::{EXTENT, desc, expected, pixels, without_growth, work};
use crate::{Outcome, refused, same};

crate::tests![
    the_driver_alone_shares_a_texture,
    cuda_shares_a_texture,
    cuda_ends_a_mapping_with_its_scope,
    cuda_maps_what_is_already_registered,
    opencl_says_that_it_cannot,
];

type Egl = egl::DynamicInstance<egl::EGL1_5>;
type RegisterImage = unsafe extern "system" fn(*mut sys::CUgraphicsResource, u32, u32, u32) -> i32;

pub fn is_installed() -> bool {
    // SAFETY: the library is the system's EGL.
    unsafe { Egl::load_required().is_ok() }
}

/// A context on the first GPU, current on this thread.
struct Gl {
    calls: glow::Context,
    context: egl::Context,
    display: egl::Display,
    egl: Egl,
}

impl Gl {
    fn new() -> Outcome<Self> {
        const PLATFORM_DEVICE: u32 = 0x313f;
        type QueryDevices = unsafe extern "system" fn(i32, *mut *mut c_void, *mut i32) -> u32;
        // SAFETY: the library is the system's EGL, which the result keeps loaded, and the type is the extension's.
        unsafe {
            let (egl, mut gpu) = (Egl::load_required()?, null_mut());
            let query = egl.get_proc_address("eglQueryDevicesEXT").ok_or("EGL lists no devices")?;
            std::mem::transmute::<extern "system" fn(), QueryDevices>(query)(1, &mut gpu, &mut 0);
            let display = egl.get_platform_display(PLATFORM_DEVICE, gpu, &[egl::ATTRIB_NONE])?;
            egl.initialize(display)?;
            egl.bind_api(egl::OPENGL_API)?;
            let wanted =
                [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, egl::OPENGL_BIT, egl::NONE];
            let config = egl.choose_first_config(display, &wanted)?.ok_or("EGL has no OpenGL")?;
            let context = egl.create_context(display, config, None, &[egl::NONE])?;
            egl.make_current(display, None, None, Some(context))?;
            let calls = glow::Context::from_loader_function(|name| {
                egl.get_proc_address(name).map_or(null(), |f| f as _)
            });
            Ok(Self { calls, context, display, egl })
        }
    }

    /// Makes and binds a texture with all its levels, and returns its name.
    fn texture(&self, target: u32, format: u32, extent: Extent) -> Outcome<u32> {
        let ([width, height, depth], levels) =
            (extent.to_array().map(|n| n as i32), extent.level_count() as i32);
        // SAFETY: the context is current.
        unsafe {
            let texture = self.calls.create_texture()?;
            self.calls.bind_texture(target, Some(texture));
            match extent.dimensions() {
                2 => self.calls.tex_storage_2d(target, levels, format, width, height),
                _ => self.calls.tex_storage_3d(target, levels, format, width, height, depth),
            }
            Ok(texture.0.get())
        }
    }

    /// Fills level 0 of the bound texture, lets `shared` work on it, and reads each level.
    fn round(&self, pixels: &[u32], shared: impl FnOnce() -> Outcome) -> Outcome<Vec<Vec<u32>>> {
        let [width, height, _] = EXTENT.to_array().map(|n| n as i32);
        let (target, order, kind) = (glow::TEXTURE_2D, glow::RGBA, glow::UNSIGNED_BYTE);
        let data = glow::PixelUnpackData::Slice(Some(bytemuck::cast_slice(pixels)));
        // SAFETY: the context is current, and the pixels cover level 0.
        unsafe { self.calls.tex_sub_image_2d(target, 0, 0, 0, width, height, order, kind, data) };
        shared()?;
        let read = |level| {
            let mut found = vec![0u32; EXTENT.level(level).count() as usize];
            let data = glow::PixelPackData::Slice(Some(bytemuck::cast_slice_mut(&mut found)));
            // SAFETY: the context is current, and the vector covers the level.
            unsafe { self.calls.get_tex_image(target, level as i32, order, kind, data) };
            found
        };
        Ok((0..EXTENT.level_count()).map(read).collect())
    }
}

impl Drop for Gl {
    fn drop(&mut self) {
        self.egl.make_current(self.display, None, None, None).unwrap();
        self.egl.destroy_context(self.display, self.context).unwrap();
    }
}

/// The rounds of [`cuda_shares_a_texture`] with no call of Texelle's in them: what grows here is the driver's.
fn the_driver_alone_shares_a_texture() -> Outcome {
    const SURFACE_LDST: u32 = 4;
    let (gl, stream) = (Gl::new()?, CudaContext::new(0)?.new_stream()?);
    let name = gl.texture(glow::TEXTURE_2D, glow::RGBA8, EXTENT)?;
    // SAFETY: the type is the driver's, and both contexts stay current.
    unsafe {
        let cuda = libloading::Library::new("libcuda.so.1")?;
        let register = cuda.get::<RegisterImage>("cuGraphicsGLRegisterImage")?;
        without_growth("the driver alone", |round| {
            let (pixels, mut raw) = (pixels(round), null_mut());
            assert_eq!(register(&mut raw, name, glow::TEXTURE_2D, SURFACE_LDST), 0);
            let found = gl.round(&pixels, || {
                sys::cuGraphicsMapResources(1, &mut raw, stream.cu_stream()).result()?;
                sys::cuGraphicsResourceGetMappedMipmappedArray(&mut null_mut(), raw).result()?;
                sys::cuGraphicsUnmapResources(1, &mut raw, stream.cu_stream()).result()?;
                Ok(stream.synchronize()?)
            })?;
            same(&found[0], &pixels, round);
            Ok(sys::cuGraphicsUnregisterResource(raw).result()?)
        })
    }
}

fn cuda_shares_a_texture() -> Outcome {
    let (gl, device) = (Gl::new()?, CudaDevice::new(0)?);
    let name = gl.texture(glow::TEXTURE_2D, glow::RGBA8, EXTENT)?;
    without_growth("Texelle and the driver", |round| {
        // SAFETY: the context stays current.
        let shared = unsafe { device.register_gl_texture(name, glow::TEXTURE_2D, Encoding::Unorm)? };
        let pixels = pixels(round);
        let found = gl.round(&pixels, || Ok(shared.map(work)?))?;
        for (level, expected) in expected(&device, &desc(), Levels::Full, &pixels)?.iter().enumerate() {
            same(&found[level], expected, (round, level));
        }
        Ok(())
    })
}

fn cuda_ends_a_mapping_with_its_scope() -> Outcome {
    let (gl, device) = (Gl::new()?, CudaDevice::new(0)?);
    let linear = device.sampler(&SamplerDesc::linear())?;
    for (target, format, desc) in [
        (glow::TEXTURE_2D, glow::SRGB8_ALPHA8, TextureDesc::d2(8, 4, Format::Rgba8UnormSrgb)),
        (glow::TEXTURE_3D, glow::R32F, TextureDesc::d3(8, 4, 2, Format::R32Float)),
        (glow::TEXTURE_2D_ARRAY, glow::RG16F, TextureDesc::d2_array(8, 4, 3, Format::Rg16Float)),
        (glow::TEXTURE_2D, glow::R16, TextureDesc::d2(8, 8, Format::R16Unorm)),
    ] {
        let extent = if desc.layers > 1 { Extent::d3(8, 4, desc.layers) } else { desc.extent };
        // SAFETY: the context stays current.
        let shared = unsafe {
            device.register_gl_texture(gl.texture(target, format, extent)?, target, desc.format.encoding())?
        };
        let point = &[1.0; 3][..desc.shape.coordinates() + usize::from(desc.shape.is_array())];
        let kept = shared.map(|chain| {
            assert_eq!((chain.desc(), chain.levels()), (desc.clone(), 4));
            assert_eq!(shared.map(|_| Ok(())), Err(Error::AlreadyMapped));
            chain.level(0)?.fill_color([1.0; 4])?;
            chain.generate(MipFilter::Box)?;
            assert_eq!(device.sample_to_vec(&chain.level(3)?, &linear, point)?[0][0], 1.0);
            chain.level(0)
        })?;
        assert_eq!(kept.to_vec::<u8>(), Err(Error::NotMapped));
        assert_eq!(device.sample_to_vec(&kept, &linear, point), Err(Error::NotMapped));
        let unwind = |_: &_| -> Result<()> { std::panic::resume_unwind(Box::new(())) };
        assert!(catch_unwind(AssertUnwindSafe(|| shared.map(unwind))).is_err());
        assert_eq!(shared.map(|_| Ok(kept.array()))?, Err(Error::NotMapped));
    }
    let name = gl.texture(glow::TEXTURE_CUBE_MAP, glow::R32F, Extent::d2(8, 8))?;
    // SAFETY: the context stays current.
    let cube = unsafe { device.register_gl_texture(name, glow::TEXTURE_CUBE_MAP, None)? };
    refused(cube.map(|_| Ok(())), "face by face");
    Ok(())
}

fn cuda_maps_what_is_already_registered() -> Outcome {
    type RegisterBuffer = unsafe extern "system" fn(*mut sys::CUgraphicsResource, u32, u32) -> i32;
    let (gl, device, mut raw) = (Gl::new()?, CudaDevice::new(0)?, null_mut());
    device.context().bind_to_thread()?;
    // SAFETY: the types are the driver's, and both contexts stay current.
    unsafe {
        let (cuda, name) =
            (libloading::Library::new("libcuda.so.1")?, gl.texture(glow::TEXTURE_2D, glow::R32F, EXTENT)?);
        assert_eq!(
            cuda.get::<RegisterImage>("cuGraphicsGLRegisterImage")?(&mut raw, name, glow::TEXTURE_2D, 0),
            0
        );
        let shared = device.adopt_graphics_resource(raw, None, Ownership::Borrowed)?;
        refused(shared.map(|chain| chain.generate(MipFilter::Box)), "read-only");
        drop(shared);
        sys::cuGraphicsUnregisterResource(raw).result()?;

        let buffer = gl.calls.create_buffer()?;
        gl.calls.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.calls.buffer_data_size(glow::ARRAY_BUFFER, 64, glow::STATIC_DRAW);
        assert_eq!(cuda.get::<RegisterBuffer>("cuGraphicsGLRegisterBuffer")?(&mut raw, buffer.0.get(), 0), 0);
        let shared = device.adopt_graphics_resource(raw, None, Ownership::Owned)?;
        assert_eq!([(); 2].map(|()| shared.map(|_| Ok(()))), [const { Err(Error::NotMappedAsArray) }; 2]);
    }
    Ok(())
}

fn opencl_says_that_it_cannot() -> Outcome {
    let answer = crate::opencl::open()?.register_gl_texture(1, glow::TEXTURE_2D, None);
    assert!(matches!(answer, Err(Error::Unsupported { .. })));
    Ok(())
}
