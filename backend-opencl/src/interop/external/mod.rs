//! Vulkan's images, buffers and semaphores, imported through `cl_khr_external_memory` and
//! `cl_khr_external_semaphore`.

mod loan;
mod semaphore;

use std::ffi::{CStr, c_void};
use std::os::fd::OwnedFd;
use std::ptr::null_mut;

use cl3::device::CL_DEVICE_PLATFORM;
use cl3::ext::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR;
use cl3::memory::{CL_MEM_READ_WRITE, create_buffer_with_properties, create_image_with_properties};
use cl3::types::cl_image_desc;
use loan::Loan;
pub use semaphore::Semaphore;
use texelle_common::interop::{ExternalMemory, give_descriptor, laid_out_levels};
use texelle_common::{Handle, Memory};
use texelle_core::{Error, Levels, Result, TextureDesc, VolumeDesc};

use crate::api::{During, Owned};
use crate::device::Properties;
use crate::driver::OpenCl;
use crate::image::Image;
use crate::{OpenClDevice, OpenClMipChain, OpenClVolume, conv};

type Raw = *mut c_void;
const MEMORY: &str = "cl_khr_external_memory_opaque_fd";

fn check(status: i32, call: &'static CStr) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(status).during(call.to_str().unwrap_or_default()) }
}

impl OpenClDevice {
    /// Imports an image with optimal tiling, at the start of its allocation, as a chain whose first level is
    /// its texture.
    ///
    /// An image of one level is shared, and on NVIDIA so is the first of several, unless it has layers. Kernels
    /// cannot reach the others, so the chain has its own, which [`acquire`](Self::acquire) and
    /// [`release`](Self::release) copy from and to the image on the device.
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
        let format = conv::image_format(image.format).filter(|_| memory.offset == 0);
        let format = format.ok_or_else(|| {
            Error::unsupported(format_args!("import a {info}"), "OpenCL imports images only at offset 0")
        })?;
        let import = |fd, num_mip_levels| {
            let desc = cl_image_desc { num_mip_levels, ..conv::level(&image, 0) };
            // SAFETY: the caller vouches for both descriptions, and for the descriptor.
            unsafe {
                self.import(fd, "clCreateImageWithProperties", |context, properties| {
                    create_image_with_properties(
                        context,
                        properties,
                        CL_MEM_READ_WRITE,
                        &format,
                        &desc,
                        null_mut(),
                    )
                })
            }
        };

        let (shared, mipmapped) = if info.levels == 1 {
            (Some(import(memory.fd, 0)?), None)
        } else if self.0.driver().is_nvidia {
            // NVIDIA's runtime does not list the extension, but copies between images as it says. Nothing else
            // works on a mipmapped image there, but its first level also imports as an image of its own.
            let second_fd = memory.fd.try_clone().ok().filter(|_| info.layers == 1);
            let mipmapped = import(memory.fd, laid_out_levels(&image))?;
            (second_fd.map(|fd| import(fd, 0)).transpose()?, Some(mipmapped))
        } else {
            self.require("cl_khr_mipmap_image")?;
            (None, Some(import(memory.fd, info.levels)?))
        };
        let loan = Loan::new(self, shared.as_ref(), mipmapped)?;
        let levels =
            self.0.call(|driver| Image::complete(&driver.context, &image, Vec::from_iter(shared)))?;
        let handle = Handle::<OpenCl>::new(info.clone(), Memory::Image(levels, image), 0).within(loan);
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
        let loan = Loan::new(self, Some(&buffer), None)?;
        let handle = Handle::<OpenCl>::new(info.clone(), Memory::Buffer(buffer), offset).within(loan);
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
