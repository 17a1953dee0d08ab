//! Buffers: yours as a volume, and a volume's as a raw handle.

use cl3::info_type::InfoType;
use cl3::memory::*;
use opencl3::memory::{Buffer, ClMem};
use texelle_common::{Handle, Memory};
use texelle_core::{Error, Pod, Result, Source, View, ViewMut, VolumeDesc};

use crate::api::{During, Owned};
use crate::driver::OpenCl;
use crate::{OpenClDevice, OpenClVolume};

/// A view as a buffer and a place in it. It holds no reference: the volume does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PitchedBuffer {
    /// The buffer. For a volume in a sub-buffer, it is that one's parent.
    pub buffer: cl_mem,
    /// Bytes from the buffer's start to the view's first element.
    pub offset: u64,
    /// Bytes from one row to the next.
    pub row_pitch: u64,
    /// Bytes from one slice to the next.
    pub slice_pitch: u64,
}

impl PitchedBuffer {
    /// The raw form of a view. It orders nothing: [`Arguments`](super::Arguments) does.
    pub fn of<'a>(view: impl Into<Source<'a>>) -> Result<Self> {
        let view = view.into();
        let ((buffer, offset), [row_pitch, slice_pitch]) =
            (Handle::<OpenCl>::raw_buffer(&view)?, view.pitches());
        Ok(Self { buffer: buffer.raw, offset, row_pitch, slice_pitch })
    }
}

impl OpenClDevice {
    /// Views a buffer as a volume, for a scope. A layout with no pitches is tight.
    ///
    /// The scope's work is in order with yours on the device's queue, and nothing waits on the host. Writing
    /// memory that is also viewed through another handle, such as a sub-buffer, gives unspecified values.
    pub fn with_buffer<T: Pod, R>(
        &self,
        buffer: &Buffer<T>,
        layout: &VolumeDesc,
        scope: impl FnOnce(View<'_>) -> Result<R>,
    ) -> Result<R> {
        self.lend(buffer.get(), layout, |volume| scope(volume.into()))
    }

    /// As [`with_buffer`](Self::with_buffer), to write too, unless the buffer is `CL_MEM_READ_ONLY`.
    pub fn with_buffer_mut<T: Pod, R>(
        &self,
        buffer: &mut Buffer<T>,
        layout: &VolumeDesc,
        scope: impl FnOnce(ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        self.lend(buffer.get(), layout, scope)
    }

    /// Makes a volume of a buffer, for as long as you like. A layout with no pitches is tight.
    ///
    /// # Safety
    ///
    /// No other volume overlaps it, and your own work on it is ordered with Texelle's.
    pub unsafe fn adopt_buffer<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        layout: &VolumeDesc,
    ) -> Result<OpenClVolume> {
        self.0.call(|_| self.wrap_buffer(buffer.get(), layout))
    }

    fn lend<R>(
        &self,
        buffer: cl_mem,
        layout: &VolumeDesc,
        scope: impl FnOnce(ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let volume = self.0.call(|_| self.wrap_buffer(buffer, layout))?;
        // SAFETY: OpenCL keeps a memory object until the commands that use it are done.
        unsafe { self.0.lend(volume, scope) }
    }

    fn wrap_buffer(&self, buffer: cl_mem, layout: &VolumeDesc) -> Result<OpenClVolume> {
        let writable = self.check_memory(buffer)?;
        if ask::<u32>(buffer, CL_MEM_TYPE)? != CL_MEM_OBJECT_BUFFER {
            return Err(Error::invalid(
                "adopt a buffer",
                "memory object",
                format_args!("{buffer:?}"),
                "is no buffer",
            ));
        }
        let mut info = self.0.describe_buffer(layout, ask::<usize>(buffer, CL_MEM_SIZE)? as u64)?;
        info.writable = writable;
        // Sampling in place may take a sub-buffer, which a sub-buffer cannot have.
        let parent = ask::<isize>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT)? as cl_mem;
        let (buffer, offset) =
            if parent.is_null() { (buffer, 0) } else { (parent, ask::<usize>(buffer, CL_MEM_OFFSET)?) };

        // A CPU runtime uses host memory in place, where kernels count on the alignment of an allocation.
        let start = ask::<isize>(buffer, CL_MEM_HOST_PTR)? as u64;
        let terms = self.0.capabilities().buffer_images;
        let needed = terms
            .map_or(0, |terms| terms.base[1] * layout.element.bytes().min(16).next_power_of_two() as u64)
            .max(16);
        if !start.is_multiple_of(needed) {
            let limit = format_args!("is not a multiple of {needed}");
            return Err(Error::invalid("adopt a buffer", "host pointer", format_args!("{start:#x}"), limit));
        }
        let handle = Handle::<OpenCl>::new(info.clone(), Memory::Buffer(retain(buffer)?), offset as u64);
        // SAFETY: the layout is within the size that the driver gave.
        Ok(unsafe { OpenClVolume::from_parts(self.clone(), info, handle) })
    }

    /// Checks that kernels of this context may read a memory object, and tells whether they may write it.
    pub(super) fn check_memory(&self, memory: cl_mem) -> Result<bool> {
        let refuse =
            |limit| Err(Error::invalid("adopt memory", "memory object", format_args!("{memory:?}"), limit));
        let flags = ask::<u64>(memory, CL_MEM_FLAGS)?;
        if ask::<isize>(memory, CL_MEM_CONTEXT)? != self.0.driver().context.raw as isize {
            refuse("is from another context: make the device with `from_queue`")
        } else if flags & CL_MEM_WRITE_ONLY != 0 {
            refuse("is CL_MEM_WRITE_ONLY, and Texelle's kernels read")
        } else {
            Ok(flags & CL_MEM_READ_ONLY == 0)
        }
    }
}

impl OpenClVolume {
    /// Its buffer, with a reference of your own, and the bytes from the buffer's start to its first element.
    pub fn buffer(&self) -> Result<(Buffer<u8>, u64)> {
        let place = PitchedBuffer::of(self)?;
        Ok((Buffer::new(give(retain(place.buffer)?)), place.offset))
    }
}

pub(super) fn ask<T: From<InfoType>>(memory: cl_mem, name: u32) -> Result<T> {
    get_mem_object_info(memory, name).during("clGetMemObjectInfo").map(T::from)
}

/// Leaves the release of a reference to the caller.
pub(super) fn give(reference: Owned) -> *mut std::ffi::c_void {
    std::mem::ManuallyDrop::new(reference).raw
}

pub(super) fn retain(memory: cl_mem) -> Result<Owned> {
    // SAFETY: every caller's handle is from an object that holds a reference.
    Owned::memory(unsafe { retain_mem_object(memory) }.map(|()| memory), "clRetainMemObject")
}
