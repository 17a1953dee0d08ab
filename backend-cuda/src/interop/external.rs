//! Vulkan's images, buffers and semaphores, imported by file descriptor.

use std::os::fd::OwnedFd;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUexternalMemory, CUexternalSemaphore, CUmipmappedArray, CUstream};
use texelle_common::interop::{ExternalMemory, SemaphoreKind, give_descriptor, laid_out_levels};
use texelle_common::{Handle, Memory};
use texelle_core::{Error, Levels, Result, Source, TextureDesc, VolumeDesc};

use super::images::wrap;
use crate::api::ArrayDescriptor;
use crate::context::Owned;
use crate::driver::Cuda;
use crate::image::Backing;
use crate::{CudaDevice, CudaMipChain, CudaVolume, conv};

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`, and with no size or flags `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct HandleDesc {
    kind: u32,
    padding: u32,
    fd: [i32; 4],
    size: u64,
    flags: u32,
    reserved: [u32; 17],
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`: offset and size, then zeros.
#[repr(C)]
pub(crate) struct BufferDesc([u64; 2], [u32; 17]);

/// `CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC`: offset, array and levels, then zeros.
#[repr(C)]
pub(crate) struct ChainDesc(u64, ArrayDescriptor, u32, [u32; 16]);

/// `CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS` and `…SIGNAL_PARAMS`: a value, then zeros.
#[repr(C)]
pub(crate) struct Value(u64, [u64; 17]);

const _: () = {
    assert!(size_of::<HandleDesc>() == size_of::<sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC>());
    assert!(size_of::<BufferDesc>() == size_of::<sys::CUDA_EXTERNAL_MEMORY_BUFFER_DESC>());
    assert!(size_of::<ChainDesc>() == size_of::<sys::CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC>());
    assert!(size_of::<Value>() == size_of::<sys::CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS>());
    assert!(size_of::<Value>() == size_of::<sys::CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS>());
};

optional_functions!(Functions {
    cuImportExternalMemory(*mut CUexternalMemory, *const HandleDesc);
    cuExternalMemoryGetMappedBuffer(*mut u64, CUexternalMemory, *const BufferDesc);
    cuExternalMemoryGetMappedMipmappedArray(*mut CUmipmappedArray, CUexternalMemory, *const ChainDesc);
    cuDestroyExternalMemory(CUexternalMemory);
    cuImportExternalSemaphore(*mut CUexternalSemaphore, *const HandleDesc);
    cuWaitExternalSemaphoresAsync(*const CUexternalSemaphore, *const Value, u32, CUstream);
    cuSignalExternalSemaphoresAsync(*const CUexternalSemaphore, *const Value, u32, CUstream);
    cuDestroyExternalSemaphore(CUexternalSemaphore);
});

const OPAQUE_FD: u32 = 1;

impl CudaDevice {
    /// Imports an image with optimal tiling, as a chain whose levels are its textures.
    ///
    /// # Safety
    ///
    /// `memory` is true of an allocation on this GPU, and `desc` and `levels` of the image there. Whenever
    /// Texelle uses the image, it is in `VK_IMAGE_LAYOUT_GENERAL` and Vulkan leaves it alone. No other thread
    /// exports or imports the allocation during this call.
    pub unsafe fn import_image(
        &self,
        memory: ExternalMemory,
        desc: &TextureDesc,
        levels: Levels,
    ) -> Result<CudaMipChain> {
        const COLOR_ATTACHMENT: u32 = 0x20;
        let (info, image) = self.0.describe_import(&memory, desc, levels)?;
        let mut chain = ChainDesc(memory.offset, conv::array(&image), laid_out_levels(&image), [0; 16]);
        chain.1.flags |= if memory.color_attachment { COLOR_ATTACHMENT } else { 0 };
        // SAFETY: the caller vouches for both descriptions, and the storage keeps the import.
        unsafe {
            let (import, mut array) = (self.import(memory)?, null_mut());
            ask!(self, cuExternalMemoryGetMappedMipmappedArray(&mut array, import.raw, &chain))?;
            let array = self.owned(array, self.api().cuMipmappedArrayDestroy);
            let handle = wrap(&info, image, Backing::mipmapped(array, info.levels)?).within(import);
            Ok(CudaMipChain::from_parts(self.clone(), info, handle))
        }
    }

    /// Imports a buffer as a volume. A layout with no pitches is tight.
    ///
    /// # Safety
    ///
    /// `memory` is true of an allocation on this GPU. Whenever Texelle uses the buffer, Vulkan leaves it alone.
    /// No other thread exports or imports the allocation during this call.
    pub unsafe fn import_buffer(&self, memory: ExternalMemory, layout: &VolumeDesc) -> Result<CudaVolume> {
        let (offset, whole) = (memory.offset, BufferDesc([0, memory.size], [0; 17]));
        let info = self.0.describe_buffer(layout, memory.size.saturating_sub(offset))?;
        // SAFETY: the layout is within the allocation, which the caller vouches for and the storage keeps.
        unsafe {
            let (import, mut pointer) = (self.import(memory)?, 0);
            ask!(self, cuExternalMemoryGetMappedBuffer(&mut pointer, import.raw, &whole))?;
            let buffer = self.owned(pointer, self.api().cuMemFree_v2);
            let handle = Handle::<Cuda>::new(info.clone(), Memory::Buffer(buffer), offset).within(import);
            Ok(CudaVolume::from_parts(self.clone(), info, handle))
        }
    }

    /// # Safety
    ///
    /// As for [`import_buffer`](Self::import_buffer).
    unsafe fn import(&self, memory: ExternalMemory) -> Result<Owned<CUexternalMemory>> {
        let ExternalMemory { fd, size, dedicated, .. } = memory;
        let (destroy, mut raw) = (Functions::get()?.cuDestroyExternalMemory, null_mut());
        let desc = |fd| HandleDesc { size, flags: dedicated.into(), ..HandleDesc::new(OPAQUE_FD, fd) };
        // SAFETY: the caller vouches for the description.
        unsafe { give_descriptor(fd, |fd| ask!(self, cuImportExternalMemory(&mut raw, &desc(fd))))? };
        Ok(self.owned(raw, destroy))
    }

    /// Imports a semaphore, for this device's queue. It takes the descriptor as the import of
    /// [`ExternalMemory`] does.
    ///
    /// # Safety
    ///
    /// `fd` is an opaque descriptor of a semaphore of this kind on this GPU. A binary one is waited for only
    /// after its signal has been submitted, and signalled only while it is not. No other thread exports or
    /// imports it during this call.
    pub unsafe fn import_semaphore(&self, fd: OwnedFd, kind: SemaphoreKind) -> Result<Semaphore> {
        const TIMELINE_FD: u32 = 9;
        let (destroy, mut raw) = (Functions::get()?.cuDestroyExternalSemaphore, null_mut());
        let desc =
            |fd| HandleDesc::new(if kind == SemaphoreKind::Timeline { TIMELINE_FD } else { OPAQUE_FD }, fd);
        // SAFETY: the caller vouches for the descriptor.
        unsafe { give_descriptor(fd, |fd| ask!(self, cuImportExternalSemaphore(&mut raw, &desc(fd))))? };
        Ok(Semaphore { raw: self.owned(raw, destroy), device: self.clone() })
    }

    /// Takes an imported resource over from Vulkan, after a [wait](Semaphore::wait). Other queues then follow
    /// this one in using it.
    pub fn acquire<'a>(&self, resource: impl Into<Source<'a>>) -> Result<()> {
        self.0.hand_over(&resource.into(), |_, _| Ok(()))
    }

    /// Hands an imported resource back to Vulkan, before a [signal](Semaphore::signal). This queue then
    /// follows the work of all others on it.
    pub fn release<'a>(&self, resource: impl Into<Source<'a>>) -> Result<()> {
        self.acquire(resource)
    }
}

impl HandleDesc {
    fn new(kind: u32, fd: i32) -> Self {
        Self { kind, fd: [fd, 0, 0, 0], ..Self::default() }
    }
}

/// An imported semaphore. Dropping it waits for its device's queue.
pub struct Semaphore {
    raw: Owned<CUexternalSemaphore>,
    device: CudaDevice,
}

impl Semaphore {
    /// Holds the queue's later work back until the semaphore is signalled, or reaches `value`.
    pub fn wait(&self, value: u64) -> Result<()> {
        let (device, raw, value) = (&self.device, &self.raw.raw, Value(value, [0; 17]));
        // SAFETY: the semaphore outlasts the queued wait, and its importer vouches for the order.
        device.0.submit(&[], &[], |_, stream| unsafe {
            ask!(device, cuWaitExternalSemaphoresAsync(raw, &value, 1, stream.cu_stream()))
        })
    }

    /// Signals the semaphore, or raises it to `value`, after the queue's earlier work.
    pub fn signal(&self, value: u64) -> Result<()> {
        let (device, raw, value) = (&self.device, &self.raw.raw, Value(value, [0; 17]));
        // SAFETY: as in `wait`.
        device.0.submit(&[], &[], |_, stream| unsafe {
            ask!(device, cuSignalExternalSemaphoresAsync(raw, &value, 1, stream.cu_stream()))
        })
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        self.device.0.drain();
    }
}
