//! OpenGL's textures, mapped for a scope.

use std::marker::PhantomData;
use std::ptr::null_mut;

use cudarc::driver::sys::{CUgraphicsResource, CUmipmappedArray, CUstream};
use texelle_core::{Encoding, Error, MipChain, Result};

use super::Ownership;
use crate::context::Owned;
use crate::{CudaDevice, CudaMipChain};

optional_functions!(Functions {
    cuGraphicsGLRegisterImage(*mut CUgraphicsResource, u32, u32, u32);
    cuGraphicsUnregisterResource(CUgraphicsResource);
    cuGraphicsMapResources(u32, *const CUgraphicsResource, CUstream);
    cuGraphicsUnmapResources(u32, *const CUgraphicsResource, CUstream);
    cuGraphicsResourceGetMappedMipmappedArray(*mut CUmipmappedArray, CUgraphicsResource);
});

/// An OpenGL texture that is registered with CUDA. It stays on the thread of its OpenGL context.
pub struct GlTexture {
    resource: Owned<CUgraphicsResource>,
    encoding: Option<Encoding>,
    device: CudaDevice,
    thread: PhantomData<*const ()>,
}

impl CudaDevice {
    /// Registers a texture to sample and write. `target` is such as `GL_TEXTURE_2D`, and `encoding` is as for
    /// [`adopt_array`](Self::adopt_array): `Unorm` for `GL_RGBA8`.
    ///
    /// # Safety
    ///
    /// The texture's OpenGL context is current on this thread now, at each map, and at the drop. Until then,
    /// the texture keeps its storage. When the scope of a map ends, no other thread is in a call that uses the
    /// chain, or a table that holds it.
    pub unsafe fn register_gl_texture(
        &self,
        name: u32,
        target: u32,
        encoding: impl Into<Option<Encoding>>,
    ) -> Result<GlTexture> {
        const SURFACE_LDST: u32 = 4;
        let mut raw = null_mut();
        // SAFETY: the caller vouches for the context, and the registration is new.
        unsafe {
            ask!(self, cuGraphicsGLRegisterImage(&mut raw, name, target, SURFACE_LDST))?;
            self.adopt_graphics_resource(raw, encoding, Ownership::Owned)
        }
    }

    /// Takes a resource that you have registered. Without `CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST`, it is
    /// read-only.
    ///
    /// # Safety
    ///
    /// It is registered in this context, and stays so while the result lives. The rest is as for
    /// [`register_gl_texture`](Self::register_gl_texture).
    pub unsafe fn adopt_graphics_resource(
        &self,
        resource: CUgraphicsResource,
        encoding: impl Into<Option<Encoding>>,
        ownership: Ownership,
    ) -> Result<GlTexture> {
        let resource = self.adopted(resource, Functions::get()?.cuGraphicsUnregisterResource, ownership);
        Ok(GlTexture { resource, encoding: encoding.into(), device: self.clone(), thread: PhantomData })
    }
}

impl GlTexture {
    /// The registration.
    pub fn raw(&self) -> CUgraphicsResource {
        self.resource.raw
    }

    /// Makes the registration yours to undo, after this is dropped.
    pub fn disown(&mut self) -> Result<CUgraphicsResource> {
        super::disown(&mut self.resource)
    }

    /// Maps the texture for a scope, as a chain of all its levels. The scope's work follows OpenGL's, and is
    /// done on return. OpenGL must leave the texture alone meanwhile.
    ///
    /// It is unmapped however the scope ends, and a clone or level that is kept answers [`Error::NotMapped`].
    /// A second map is [`Error::AlreadyMapped`], that of a buffer is [`Error::NotMappedAsArray`], and that of a
    /// cube is [`Error::Unsupported`].
    pub fn map<R>(&self, scope: impl FnOnce(&CudaMipChain) -> Result<R>) -> Result<R> {
        let (device, raw, stream) = (&self.device, self.raw(), self.device.stream().cu_stream());
        // SAFETY: the resource is registered, and its OpenGL context is current.
        unsafe { ask!(device, cuGraphicsMapResources(1, &raw, stream))? };
        // SAFETY: as above.
        let unmap = || unsafe { ask!(device, cuGraphicsUnmapResources(1, &raw, stream)) };

        // The array can be another at each map.
        let mut array = null_mut();
        // SAFETY: the array lasts until the unmap, which ends all use of the chain.
        let chain = unsafe {
            ask!(device, cuGraphicsResourceGetMappedMipmappedArray(&mut array, raw))
                .and_then(|()| device.adopt_mipmapped_array(array, self.encoding, Ownership::Borrowed))
        };
        // Driver 580 gives each level of a cube as its first face alone.
        let chain = chain.and_then(|chain| match chain.shape().is_cube() {
            true => Err(Error::unsupported("map an OpenGL texture", "the driver maps a cube face by face")),
            false => Ok(chain),
        });
        let chain = chain.inspect_err(|_| drop(unmap()))?;
        let result = device.0.scoped(texelle_common::Handle::of(&(&chain).into())?, || scope(&chain), unmap);
        let finished = device.0.finish().inspect_err(|_| device.0.drain());
        result.and_then(|value| finished.map(|()| value))
    }
}
