//! Linear memory: yours as a volume, and a volume's as a pointer.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{
    CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceRepr, DeviceSlice, SyncOnDrop,
};
use parking_lot::Mutex;
use texelle_common::{Handle, ImageDesc, Memory};
use texelle_core::{Element, Error, Extent, Info, Pod, Result, Source, View, ViewMut, VolumeDesc};

use super::{Ownership, disown};
use crate::api::call;
use crate::context::Context;
use crate::driver::Cuda;
use crate::image::{Backing, Image};
use crate::{CudaDevice, CudaVolume};

optional_functions!(Functions {
    cuCtxSynchronize();
});

/// What every allocation's address is a multiple of, as the planners assume of a buffer's start.
const ALIGNMENT: u64 = 512;

/// A view as CUDA's `cudaPitchedPtr`, which a kernel can take by value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct PitchedPtr {
    /// The view's first element.
    pub ptr: CUdeviceptr,
    /// Bytes from one row to the next.
    pub pitch: usize,
    /// Bytes in a row of the view.
    pub xsize: usize,
    /// Rows from one slice to the next.
    pub ysize: usize,
}

// SAFETY: it is plain data with C's layout.
unsafe impl DeviceRepr for PitchedPtr {}

impl PitchedPtr {
    /// The raw form of a view, which is an error if its slices are no whole number of rows apart. It orders
    /// nothing: [`Arguments`](super::Arguments) does.
    pub fn of<'a>(view: impl Into<Source<'a>>) -> Result<Self> {
        let view = view.into();
        let (buffer, offset) = Handle::<Cuda>::raw_buffer(&view)?;
        let ([row, rows, slices], [mut pitch, slice_pitch]) = (view.window().span(), view.pitches());
        if slices > 1 && !slice_pitch.is_multiple_of(pitch) {
            if rows > 1 {
                let limit = format_args!("is no multiple of the row pitch, {pitch}");
                return Err(Error::invalid("make a pitched pointer", "slice pitch", slice_pitch, limit));
            }
            pitch = slice_pitch;
        }
        let [pitch, xsize, ysize] = [pitch, row, rows.max(slice_pitch / pitch)].map(|n| n as usize);
        Ok(Self { ptr: buffer.raw + offset, pitch, xsize, ysize })
    }
}

impl CudaDevice {
    /// Views all or part of a `CudaSlice` as a volume, for a scope. A layout with no pitches is tight.
    ///
    /// The scope's work follows earlier writes to the slice, and later writes and the slice's release follow
    /// that work, all by cudarc's own events. Nothing waits on the host, so a graph can capture it.
    ///
    /// Other implementations of `DevicePtr` go through [`adopt_pointer`](Self::adopt_pointer), because that
    /// trait is safe to implement with any address:
    ///
    /// ```compile_fail,E0308
    /// # use texelle_cuda::{CudaDevice, interop::cudarc::driver::DevicePtr};
    /// fn view(device: &CudaDevice, anything: impl DevicePtr<u8>, layout: &texelle_core::VolumeDesc) {
    ///     device.with_slice(anything, layout, |_| Ok(()));
    /// }
    /// ```
    pub fn with_slice<T: Pod, R>(
        &self,
        slice: CudaView<'_, T>,
        layout: &VolumeDesc,
        scope: impl FnOnce(View<'_>) -> Result<R>,
    ) -> Result<R> {
        let info = self.describe_slice(&slice, layout)?;
        // SAFETY: the slice is long enough, and the guard records its event.
        unsafe { self.lend(|| slice.device_ptr(self.stream()), info, |view| scope(view.into())) }
    }

    /// As [`with_slice`](Self::with_slice), to write too.
    pub fn with_slice_mut<T: Pod, R>(
        &self,
        mut slice: CudaViewMut<'_, T>,
        layout: &VolumeDesc,
        scope: impl FnOnce(ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let (info, slice) = (self.describe_slice(&slice, layout)?, &mut slice);
        // SAFETY: as in `with_slice`.
        unsafe { self.lend(move || slice.device_ptr_mut(self.stream()), info, scope) }
    }

    fn describe_slice<T>(&self, slice: &impl DeviceSlice<T>, layout: &VolumeDesc) -> Result<Info> {
        self.check_context("slice", slice.stream())?;
        self.0.describe_buffer(layout, slice.num_bytes() as u64)
    }

    /// # Safety
    ///
    /// The memory that `borrow` gives holds what `info` describes, until the stream has done all that it has
    /// when the guard is dropped.
    unsafe fn lend<'a, R>(
        &self,
        borrow: impl FnOnce() -> (CUdeviceptr, SyncOnDrop<'a>),
        info: Info,
        scope: impl FnOnce(ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        // cudarc keeps the failure of its wait or its record for its next call.
        let succeeded = || {
            let kept = self.context().check_err();
            self.0.call(|_| kept.map_err(|error| self.api().error("cudarc", error.0 as i32)))
        };
        // Not `self.enter`, which would take another device's loss in the scope for this one's.
        self.0.driver().context.enter(|_| {
            let (pointer, guard) = borrow();
            // SAFETY: the caller vouches for the memory, and `KeptImages` has its texture objects.
            let result = succeeded().and_then(|()| unsafe {
                self.0.lend(self.wrap_pointer(pointer, info, Ownership::Borrowed), scope)
            });
            drop(guard);
            // With no event, nothing else would keep the slice for the work.
            let recorded = succeeded().inspect_err(|_| self.0.drain());
            result.and_then(|value| recorded.map(|()| value))
        })
    }

    /// As [`with_slice_mut`](Self::with_slice_mut), for memory that a stream-ordered allocator owns.
    ///
    /// # Safety
    ///
    /// The memory is this context's and holds the layout. Until the stream has done all that it holds on return, it
    /// stays allocated, and your own work on it is ordered with Texelle's.
    pub unsafe fn with_pointer<R>(
        &self,
        pointer: CUdeviceptr,
        layout: &VolumeDesc,
        scope: impl FnOnce(ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let info = self.0.describe_buffer(layout, u64::MAX)?;
        // SAFETY: the caller vouches for the memory, and `KeptImages` has its texture objects.
        unsafe { self.0.lend(self.wrap_pointer(pointer, info, Ownership::Borrowed), scope) }
    }

    /// As [`on_stream`](Self::on_stream), with all scratch memory from an allocator of yours, such as a tensor
    /// library's. `allocate` takes a count of bytes, and gives their address and a value that frees them when it is
    /// dropped, which is as soon as the work on them is queued.
    ///
    /// # Safety
    ///
    /// The memory is this context's, and nothing else uses it until the stream has done all that it holds at that drop.
    pub unsafe fn on_stream_with_allocator<T: Send + Sync + 'static>(
        &self,
        stream: &Arc<CudaStream>,
        allocate: impl Fn(u64) -> Result<(CUdeviceptr, T)> + Send + Sync + 'static,
    ) -> Result<Self> {
        self.check_context("stream", stream)?;
        let device = self.clone();
        let lend = move |bytes: u64| {
            let blocks = u32::try_from(bytes.div_ceil(ALIGNMENT).max(1)).unwrap_or(u32::MAX);
            let layout = VolumeDesc::new(Extent::d1(blocks), Element::Plain(ALIGNMENT as u32));
            let info = device.0.describe_buffer(&layout, u64::MAX)?;
            let (pointer, owner) = allocate(info.bytes() + ALIGNMENT)?;
            let buffer = device.borrowed(pointer.next_multiple_of(ALIGNMENT));
            Ok(Handle::<Cuda>::new(info, Memory::Buffer(buffer), 0).within(owner))
        };
        // SAFETY: the caller vouches for the allocator.
        Ok(Self(unsafe { self.0.with_lender(super::queue(self.api(), stream)?, Box::new(lend)) }))
    }

    /// Makes a volume of device memory. A layout with no pitches is tight, and one that runs past the end of
    /// the allocation is an error. An owned pointer is freed with `cuMemFree`.
    ///
    /// # Safety
    ///
    /// The memory is this context's, and stays allocated while the volume lives. No other volume overlaps it,
    /// and your own work on it is ordered with Texelle's.
    pub unsafe fn adopt_pointer(
        &self,
        pointer: CUdeviceptr,
        layout: &VolumeDesc,
        ownership: Ownership,
    ) -> Result<CudaVolume> {
        let [start, size, _] = self.0.call(|driver| allocation(&driver.context, pointer))?;
        let refuse =
            |limit| Err(Error::invalid("adopt memory", "pointer", format_args!("{pointer:#x}"), limit));
        if size == 0 {
            return refuse("is in no allocation that the driver knows");
        }
        if ownership == Ownership::Owned && (pointer != start || !pointer.is_multiple_of(ALIGNMENT)) {
            return refuse("is not the start of an allocation, so it cannot be owned");
        }
        let info = self.0.describe_buffer(layout, start + size - pointer)?;
        // SAFETY: the layout is within the allocation, which the caller vouches for.
        Ok(unsafe { self.wrap_pointer(pointer, info, ownership) })
    }

    /// # Safety
    ///
    /// The memory holds what `info` describes. If owned, the pointer is an allocation's.
    unsafe fn wrap_pointer(&self, pointer: u64, info: Info, ownership: Ownership) -> CudaVolume {
        let offset = pointer % ALIGNMENT;
        let buffer = self.adopted(pointer - offset, self.api().cuMemFree_v2, ownership);
        let handle = Handle::<Cuda>::new(info.clone(), Memory::Buffer(buffer), offset);
        // SAFETY: the caller vouches for the description.
        unsafe { CudaVolume::from_parts(self.clone(), info, handle) }
    }
}

impl CudaVolume {
    /// The address of its first element.
    pub fn pointer(&self) -> Result<CUdeviceptr> {
        Handle::<Cuda>::raw_buffer(&self.into()).map(|(buffer, offset)| buffer.raw + offset)
    }

    /// Makes its memory yours to free with `cuMemFree`, after the volume is dropped.
    pub fn disown(&mut self) -> Result<CUdeviceptr> {
        let Memory::Buffer(buffer) = Handle::<Cuda>::memory_mut(&mut self.allocation)? else {
            unreachable!("a volume is a buffer")
        };
        disown(buffer)
    }
}

/// The start, size and unique number of the allocation that a pointer is in; zeros if there is none.
fn allocation(context: &Context, pointer: u64) -> Result<[u64; 3]> {
    const RANGE_START_SIZE_AND_BUFFER_ID: [i32; 3] = [11, 12, 7];
    let mut values = [0u64; 3];
    let places = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
    // SAFETY: each attribute has eight bytes. The pointer is not read.
    context.enter(|api| unsafe {
        call!(
            api,
            cuPointerGetAttributes(3, RANGE_START_SIZE_AND_BUFFER_ID.as_ptr(), places.as_ptr(), pointer)
        )
    })?;
    Ok(values)
}

/// The images that have lain on borrowed memory. Their texture objects outlive the borrow, because queued
/// work and captured graphs hold them, and serve the next borrow of the same memory.
#[derive(Default)]
pub(crate) struct KeptImages(Mutex<Vec<(KeptKey, Image)>>);

/// An allocation's number, an address and a row pitch, and the image there.
type KeptKey = ([u64; 3], ImageDesc);

impl KeptImages {
    pub fn get(&self, context: &Context, pointer: u64, row_pitch: u64, desc: &ImageDesc) -> Result<Image> {
        const KEPT: usize = 1024;
        let key = ([allocation(context, pointer)?[2], pointer, row_pitch], *desc);
        let new = || Image::new(*desc, Backing::Pitched(pointer, row_pitch));
        let mut images = self.0.lock();
        // The most recently used come last.
        let known = images.iter().rposition(|(known, _)| *known == key).map(|index| images.remove(index).1);
        // A known image never waits, because a graph may be capturing it.
        if known.is_none() && images.len() >= KEPT {
            // Chosen before the wait: one that another thread lets go of later may have later work.
            let idle = |(_, image): &mut (_, Image)| Arc::strong_count(&image.objects) == 1;
            let idle: Vec<_> = images.extract_if(..KEPT / 2, idle).collect();
            // SAFETY: it has no preconditions.
            if let Err(error) = unsafe { ask!(context, cuCtxSynchronize()) } {
                images.splice(..0, idle);
                return Err(error);
            }
        }
        let (kept, mut image) = (known.unwrap_or_else(new), new());
        image.objects = kept.objects.clone();
        images.push((key, kept));
        Ok(image)
    }
}
