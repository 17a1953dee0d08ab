//! Vulkan's images, buffers and semaphores, imported through `cl_khr_external_memory` and
//! `cl_khr_external_semaphore`.

use std::ffi::{CStr, c_void};
use std::os::fd::OwnedFd;
use std::ptr::{null, null_mut};

use cl3::device::CL_DEVICE_PLATFORM;
use cl3::ext::{
    CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR,
    CL_SEMAPHORE_TYPE_KHR,
};
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer_with_properties, create_image_with_properties};
use texelle_common::interop::{ExternalMemory, SemaphoreKind, give_descriptor};
use texelle_common::{Handle, Memory};
use texelle_core::{Error, Levels, Result, Source, TextureDesc, VolumeDesc};

use crate::api::{During, Owned};
use crate::device::Properties;
use crate::image::Image;
use crate::{OpenClDevice, OpenClMipChain, OpenClVolume, conv};

type Raw = *mut c_void;
type Transfer = unsafe extern "system" fn(Raw, u32, *const Raw, u32, *const Raw, *mut Raw) -> i32;
type Create = unsafe extern "system" fn(Raw, *const u64, *mut i32) -> Raw;
type Enqueue = unsafe extern "system" fn(Raw, u32, *const Raw, *const u64, u32, *const Raw, *mut Raw) -> i32;
type Release = unsafe extern "system" fn(Raw) -> i32;

const MEMORY: &str = "cl_khr_external_memory_opaque_fd";
const SEMAPHORES: &str = "cl_khr_external_semaphore_opaque_fd";

fn check(status: i32, call: &'static CStr) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(status).during(call.to_str().unwrap_or_default()) }
}

impl OpenClDevice {
    /// Imports an image with optimal tiling, as a chain whose level is its texture. OpenCL imports only images
    /// of one level, at the start of their allocation.
    ///
    /// # Safety
    ///
    /// `memory` is true of an allocation on this GPU, and `desc` and `levels` of the image there. Texelle uses
    /// the image only between [`acquire`](Self::acquire) and [`release`](Self::release), while it is in
    /// `VK_IMAGE_LAYOUT_GENERAL` and Vulkan leaves it alone. No other thread exports or imports the allocation
    /// during this call.
    pub unsafe fn import_image(
        &self,
        memory: ExternalMemory,
        desc: &TextureDesc,
        levels: Levels,
    ) -> Result<OpenClMipChain> {
        let (info, image) = self.0.describe_import(&memory, desc, levels)?;
        let format = conv::image_format(image.format).filter(|_| info.levels == 1 && memory.offset == 0);
        let format = format.ok_or_else(|| {
            Error::unsupported(format_args!("import a {info}"), "OpenCL imports one level, at offset 0")
        })?;
        let level = conv::level(&image, 0);
        // SAFETY: the caller vouches for both descriptions, and for the descriptor.
        let level = unsafe {
            self.import(memory.fd, "clCreateImageWithProperties", |context, properties| {
                create_image_with_properties(
                    context,
                    properties,
                    CL_MEM_READ_WRITE,
                    &format,
                    &level,
                    null_mut(),
                )
            })?
        };
        let handle = Handle::new(info.clone(), Memory::Image(Image::new(vec![level]), image), 0);
        // SAFETY: the image was made of this description.
        Ok(unsafe { OpenClMipChain::from_parts(self.clone(), info, handle) })
    }

    /// Imports a buffer as a volume. A layout with no pitches is tight.
    ///
    /// # Safety
    ///
    /// `memory` is true of an allocation on this GPU. Texelle uses the buffer only between
    /// [`acquire`](Self::acquire) and [`release`](Self::release), while Vulkan leaves it alone. No other thread
    /// exports or imports the allocation during this call.
    pub unsafe fn import_buffer(&self, memory: ExternalMemory, layout: &VolumeDesc) -> Result<OpenClVolume> {
        let ExternalMemory { fd, size, offset, .. } = memory;
        let info = self.0.describe_buffer(layout, size.saturating_sub(offset))?;
        // SAFETY: the caller vouches for the size, and for the descriptor.
        let buffer = unsafe {
            self.import(fd, "clCreateBufferWithProperties", |context, properties| {
                create_buffer_with_properties(
                    context,
                    properties,
                    CL_MEM_READ_WRITE,
                    size as usize,
                    null_mut(),
                )
            })?
        };
        let handle = Handle::new(info.clone(), Memory::Buffer(buffer), offset);
        // SAFETY: the layout is within the buffer.
        Ok(unsafe { OpenClVolume::from_parts(self.clone(), info, handle) })
    }

    /// # Safety
    ///
    /// As for [`give_descriptor`].
    unsafe fn import(
        &self,
        fd: OwnedFd,
        call: &'static str,
        create: impl FnOnce(Raw, *const u64) -> Result<Raw, i32>,
    ) -> Result<Owned> {
        self.require(MEMORY)?;
        let import = |fd| {
            let properties = [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(), fd as u64, 0];
            self.0.call(|driver| Owned::memory(create(driver.context.raw, properties.as_ptr()), call))
        };
        // SAFETY: the two functions have one contract.
        unsafe { give_descriptor(fd, import) }
    }

    /// Imports a binary semaphore, for this device's queue; OpenCL has no other kind. It takes the
    /// descriptor as the import of [`ExternalMemory`] does.
    ///
    /// # Safety
    ///
    /// `fd` is an opaque descriptor of a semaphore of this kind on this GPU. It is waited for only after its
    /// signal has been submitted, and signalled only while it is not. No other thread exports or imports it
    /// during this call.
    pub unsafe fn import_semaphore(&self, fd: OwnedFd, kind: SemaphoreKind) -> Result<Semaphore> {
        if kind != SemaphoreKind::Binary {
            return Err(Error::unsupported("import a semaphore", "OpenCL has only binary ones"));
        }
        self.require(SEMAPHORES)?;
        const CREATE: &CStr = c"clCreateSemaphoreWithPropertiesKHR";
        let [name, binary, handle] =
            [CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR];
        // SAFETY: the types are the extension's, and the caller vouches for the descriptor.
        let (release, raw) = unsafe {
            let (release, create) =
                (self.function::<Release>(c"clReleaseSemaphoreKHR")?, self.function::<Create>(CREATE)?);
            let import = |fd| {
                let (properties, mut status) = ([name.into(), binary.into(), handle.into(), fd as u64, 0], 0);
                self.0.call(|driver| {
                    let raw = create(driver.context.raw, properties.as_ptr(), &mut status);
                    check(status, CREATE).map(|()| raw)
                })
            };
            (release, give_descriptor(fd, import)?)
        };
        Ok(Semaphore { raw: raw as usize, release, device: self.clone() })
    }

    /// Takes an imported resource over from Vulkan, after a [wait](Semaphore::wait). Other queues then follow
    /// this one in using it.
    pub fn acquire<'a>(&self, resource: impl Into<Source<'a>>) -> Result<()> {
        self.transfer(&resource.into(), c"clEnqueueAcquireExternalMemObjectsKHR")
    }

    /// Hands an imported resource back to Vulkan, before a [signal](Semaphore::signal). This queue then
    /// follows the work of all others on it.
    pub fn release<'a>(&self, resource: impl Into<Source<'a>>) -> Result<()> {
        self.transfer(&resource.into(), c"clEnqueueReleaseExternalMemObjectsKHR")
    }

    fn transfer(&self, resource: &Source<'_>, call: &'static CStr) -> Result<()> {
        // SAFETY: both functions have this type.
        let transfer = unsafe { self.function::<Transfer>(call)? };
        self.0.hand_over(resource, |queue, memory| {
            let raw = match memory {
                Memory::Buffer(buffer) => buffer.raw,
                Memory::Image(image, _) => image.levels[0].raw,
            };
            // SAFETY: the object is alive, and the driver checks that it is imported.
            check(unsafe { transfer(queue.queue.raw, 1, &raw, 0, null(), null_mut()) }, call)
        })
    }

    fn require(&self, extension: &str) -> Result<()> {
        let found = self.0.call(|driver| Properties(driver.device()).has_extension(extension))?;
        found.then_some(()).ok_or_else(|| {
            Error::unsupported("share with Vulkan", format_args!("the device has no {extension}"))
        })
    }

    /// An extension's function, which only the platform knows: the loader does not export it.
    ///
    /// # Safety
    ///
    /// `F` is its type.
    unsafe fn function<F>(&self, name: &CStr) -> Result<F> {
        let platform =
            self.0.call(|driver| Properties(driver.device()).get::<isize>(CL_DEVICE_PLATFORM))? as Raw;
        let loader = cl3::load_library().as_ref().ok();
        let address = loader
            .and_then(|loader| loader.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()));
        let missing =
            || Error::unsupported("share with Vulkan", format_args!("the platform has no {name:?}"));
        // SAFETY: the caller vouches for the type, and the address is not null.
        address
            .filter(|address| !address.is_null())
            .map(|address| unsafe { std::mem::transmute_copy(&address) })
            .ok_or_else(missing)
    }
}

/// An imported semaphore. Dropping it waits for its device's queue.
pub struct Semaphore {
    raw: usize,
    release: Release,
    device: OpenClDevice,
}

impl Semaphore {
    /// Holds the queue's later work back until the semaphore is signalled. A binary one ignores `value`.
    pub fn wait(&self, value: u64) -> Result<()> {
        self.enqueue(c"clEnqueueWaitSemaphoresKHR", value)
    }

    /// Signals the semaphore after the queue's earlier work. A binary one ignores `value`.
    pub fn signal(&self, value: u64) -> Result<()> {
        self.enqueue(c"clEnqueueSignalSemaphoresKHR", value)
    }

    fn enqueue(&self, call: &'static CStr, value: u64) -> Result<()> {
        // SAFETY: both functions have this type.
        let (enqueue, raw) = (unsafe { self.device.function::<Enqueue>(call)? }, self.raw as Raw);
        self.device.0.submit(&[], &[], |_, queue| {
            // SAFETY: the semaphore is alive, and its importer vouches for the order.
            check(unsafe { enqueue(queue.queue.raw, 1, &raw, &value, 0, null(), null_mut()) }, call)?;
            // Vulkan may wait only for a signal that has reached the device.
            cl3::command_queue::flush(queue.queue.raw).during("clFlush")
        })
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        self.device.0.drain();
        // SAFETY: the reference is ours, and is not used again.
        unsafe { (self.release)(self.raw as Raw) };
    }
}
