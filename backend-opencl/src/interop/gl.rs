//! OpenGL's textures, mapped for a scope through `cl_khr_gl_sharing`.

use std::marker::PhantomData;
use std::ptr::null;

use cl3::error_codes::CL_INVALID_CONTEXT;
use cl3::gl::{create_from_gl_texture, enqueue_acquire_gl_objects, enqueue_release_gl_objects};
use cl3::memory::CL_MEM_READ_WRITE;
use parking_lot::Mutex;
use texelle_core::{Encoding, Error, Result};

use super::memory::retain;
use crate::api::Owned;
use crate::device::Properties;
use crate::{OpenClDevice, OpenClMipChain};

/// An OpenGL texture that is shared with OpenCL. It stays on the thread of its OpenGL context.
pub struct GlTexture {
    levels: Vec<Owned>,
    encoding: Option<Encoding>,
    /// Held while it is mapped, which OpenCL does not check.
    mapped: Mutex<()>,
    device: OpenClDevice,
    thread: PhantomData<*const ()>,
}

impl OpenClDevice {
    /// Shares a texture to sample and write. `target` is such as `GL_TEXTURE_2D`, and `encoding` is as for
    /// [`adopt_image`](Self::adopt_image).
    ///
    /// It is [`Error::Unsupported`] unless the device is [from a queue](Self::from_queue) whose context was
    /// made with `CL_GL_CONTEXT_KHR`.
    ///
    /// # Safety
    ///
    /// That OpenGL context is current on this thread now, at each map, and at the drop. Until then, the
    /// texture keeps its storage.
    pub unsafe fn register_gl_texture(
        &self,
        name: u32,
        target: u32,
        encoding: impl Into<Option<Encoding>>,
    ) -> Result<GlTexture> {
        let (driver, refuse) =
            (self.0.driver(), |reason| Err(Error::unsupported("share an OpenGL texture", reason)));
        if !Properties(driver.device()).has_extension("cl_khr_gl_sharing")? {
            return refuse("the device has no cl_khr_gl_sharing");
        }
        // SAFETY: the caller vouches for the context, and the driver checks the rest.
        let level = |level| unsafe {
            create_from_gl_texture(driver.context.raw, CL_MEM_READ_WRITE, target, level, name)
        };
        let mut levels = match level(0) {
            Err(CL_INVALID_CONTEXT) => return refuse("the context was not made with CL_GL_CONTEXT_KHR"),
            first => vec![Owned::memory(first, "clCreateFromGLTexture")?],
        };
        // The driver tells how many levels there are only by refusing the next.
        let (first, _) = self.wrap_images(vec![retain(levels[0].raw)?], None)?;
        let rest = 1..first.extent.level_count() as i32;
        levels.extend(rest.map_while(|index| Owned::memory(level(index), "clCreateFromGLTexture").ok()));
        Ok(GlTexture {
            levels,
            encoding: encoding.into(),
            mapped: Mutex::new(()),
            device: self.clone(),
            thread: PhantomData,
        })
    }
}

impl GlTexture {
    /// Maps the texture for a scope, as a chain of all its levels. Call `glFinish` first, unless the device has
    /// `cl_khr_gl_event`. The scope's work is done on return, and OpenGL must leave the texture alone meanwhile.
    ///
    /// It is unmapped however the scope ends, and a clone or level that is kept answers [`Error::NotMapped`].
    /// A second map is [`Error::AlreadyMapped`].
    pub fn map<R>(&self, scope: impl FnOnce(&OpenClMipChain) -> Result<R>) -> Result<R> {
        let _mapped = self.mapped.try_lock().ok_or(Error::AlreadyMapped)?;
        let (gpu, raw): (_, Vec<_>) = (&self.device.0, self.levels.iter().map(|level| level.raw).collect());
        let levels = raw.iter().copied().map(retain).collect::<Result<_>>()?;
        let (info, handle) = self.device.wrap_images(levels, self.encoding)?;
        gpu.submit(&[], &[&handle], |_, queue| {
            // SAFETY: the images are OpenGL's, and the list has this length.
            let queued = unsafe {
                enqueue_acquire_gl_objects(queue.queue.raw, raw.len() as u32, raw.as_ptr(), 0, null())
            };
            Owned::event(queued, "clEnqueueAcquireGLObjects")
        })?;
        // SAFETY: the description is the driver's, and the levels of a texture halve.
        let chain = unsafe { OpenClMipChain::from_parts(self.device.clone(), info, handle) };
        let result = gpu.scoped(
            &chain.storage,
            || scope(&chain),
            |_, queue| {
                // SAFETY: as above.
                let queued = unsafe {
                    enqueue_release_gl_objects(queue.queue.raw, raw.len() as u32, raw.as_ptr(), 0, null())
                };
                Owned::event(queued, "clEnqueueReleaseGLObjects").map(drop)
            },
        );
        let finished = gpu.finish();
        result.and_then(|value| finished.map(|()| value))
    }
}
