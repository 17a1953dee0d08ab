//! The contract between [`Gpu`](crate::Gpu) and a driver.

use std::ops::Range;
use std::time::Duration;

use texelle_core::backend::HostMemory;
use texelle_core::{Element, Extent, Format, Result, Shape};

use crate::Capabilities;

/// The calls of one context of a driver. Each may come from any thread, and returns the driver's error if it fails.
/// None waits for queued work unless it says that it blocks.
///
/// Handles release themselves when dropped, without panicking, and may outlive the driver. None is
/// dropped while queued work uses it.
pub trait Driver: Send + Sync + Sized + 'static {
    /// Linear memory, whose start is aligned for anything.
    type Buffer: Send + Sync;
    /// Tiled memory with all its levels.
    type Image: Send + Sync;
    /// An in-order queue.
    type Queue: Send + Sync;
    /// A point in a queue.
    type Event: Send + Sync;
    /// A compiled kernel.
    type Program: Send + Sync;

    /// Returns what the device can do, which never changes.
    fn capabilities(&self) -> &Capabilities;

    /// Returns how many bytes of device memory are free, if the driver tells.
    fn free_memory(&self) -> Result<Option<u64>>;

    /// Allocates linear memory.
    fn buffer(&self, bytes: u64) -> Result<Self::Buffer>;

    /// Allocates an image that can be read and, unless compressed, written.
    fn image(&self, desc: &ImageDesc) -> Result<Self::Image>;

    /// Makes a 2D image that shares a buffer's memory, as [`Capabilities::buffer_images`] allows.
    ///
    /// # Safety
    ///
    /// `offset + row_pitch × height` is within the buffer, which outlives the image.
    unsafe fn image_on_buffer(
        &self,
        buffer: &Self::Buffer,
        offset: u64,
        row_pitch: u64,
        desc: &ImageDesc,
    ) -> Result<Self::Image>;

    /// Returns the handle by which a kernel reaches levels of an image, where that is a plain value (CUDA's
    /// texture and surface objects). It lasts as long as the image.
    fn object(&self, _image: &Self::Image, _levels: Range<u32>, _access: Access) -> Result<u64> {
        Ok(0)
    }

    /// Allocates page-locked host memory.
    fn pinned(&self, bytes: usize) -> Result<Box<dyn HostMemory>>;

    /// Compiles the entry point `entry` of `source`. `kernel` is its name in errors.
    fn compile(&self, kernel: &str, entry: &str, source: &str) -> Result<Self::Program>;

    /// Returns a program as bytes for [`load`](Self::load), or `None` if caching those would save no time.
    fn binary(&self, program: &Self::Program) -> Option<Vec<u8>>;

    /// Loads a program that an earlier run compiled.
    ///
    /// # Safety
    ///
    /// `binary` is from [`binary`](Self::binary), of a driver with the same [`Capabilities::compiler`].
    unsafe fn load(&self, entry: &str, binary: &[u8]) -> Result<Self::Program>;

    /// The most threads in a group of this program, where that can be under [`Capabilities::max_group`].
    fn max_group(&self, _program: &Self::Program) -> Result<u32> {
        Ok(u32::MAX)
    }

    /// Makes a queue that runs its work in order.
    fn queue(&self) -> Result<Self::Queue>;

    /// Whether a queue's work is being recorded, to be replayed at any later time.
    fn is_capturing(&self, _queue: &Self::Queue) -> Result<bool> {
        Ok(false)
    }

    /// Queues `groups` groups of `group` threads.
    ///
    /// # Safety
    ///
    /// The parameters are the program's, and it is sound with them.
    unsafe fn launch(
        &self,
        queue: &Self::Queue,
        program: &Self::Program,
        params: &[Param<'_, Self>],
        groups: [u32; 3],
        group: [u32; 3],
    ) -> Result<()>;

    /// Queues a copy of a box of `size` elements.
    ///
    /// # Safety
    ///
    /// The box is within both places, which do not overlap and are not both the host. An image's format
    /// has the size of `element`, and two images have one format. Row pitches are under 2³¹ or tight, and
    /// divide slice pitches. [`Capabilities::tight_image_copies`] is heeded. A copy between a 1D array and
    /// an image of another shape has one layer. Host memory stays valid until the copy is done, unless
    /// [`stages_uploads`](Self::stages_uploads) says otherwise.
    unsafe fn copy(
        &self,
        queue: &Self::Queue,
        from: Place<'_, Self>,
        to: Place<'_, Self>,
        size: [u32; 3],
        element: Element,
    ) -> Result<()>;

    /// Whether [`copy`](Self::copy) from this host memory is done with it on return.
    fn stages_uploads(&self, _from: &[u8]) -> bool {
        false
    }

    /// Queues the zeroing of a buffer.
    ///
    /// # Safety
    ///
    /// The buffer has at least `bytes`.
    unsafe fn zero(&self, queue: &Self::Queue, buffer: &Self::Buffer, bytes: u64) -> Result<()>;

    /// Returns an event after all work in a queue so far, and flushes that work so that the event will pass.
    fn record(&self, queue: &Self::Queue) -> Result<Self::Event>;

    /// Makes later work in a queue wait, on the device, for an event of this context.
    fn wait_for(&self, queue: &Self::Queue, event: &Self::Event) -> Result<()>;

    /// Blocks until a queue is empty.
    fn finish(&self, queue: &Self::Queue) -> Result<()>;

    /// Blocks until an event has passed.
    fn wait(&self, event: &Self::Event) -> Result<()>;

    /// Whether an event has passed.
    fn is_done(&self, event: &Self::Event) -> Result<bool>;

    /// Returns the time between two events that have passed; zero if they are out of order.
    fn elapsed(&self, earlier: &Self::Event, later: &Self::Event) -> Result<Duration>;
}

/// An image as the driver holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageDesc {
    /// The image's shape. It is a cube only if [`Capabilities::formats`] has some for cubes.
    pub shape: Shape,
    /// The extent of one layer or face of level 0.
    pub extent: Extent,
    /// The count of layers, times 6 for cubes.
    pub slices: u32,
    /// The count of mip levels.
    pub levels: u32,
    /// One of [`Capabilities::formats`].
    pub format: Format,
    /// Whether kernels gather from it by PTX, through its [`Access::Load`].
    pub gathered: bool,
}

impl ImageDesc {
    /// Describes an image that kernels do not gather from.
    pub fn new(shape: Shape, extent: Extent, slices: u32, levels: u32, format: Format) -> Self {
        Self { shape, extent, slices, levels, format, gathered: false }
    }
}

/// What a kernel does with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Loads codes at integer positions.
    Load,
    /// Filters linearly, within and between levels.
    Filter(HardwareSampler),
    /// Loads and stores the bytes of one level.
    Surface,
}

/// The linear samplers that kernels ask the hardware for. They are few, so a driver can keep them all:
/// borders, LOD ranges and mixed address modes are the kernel's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct HardwareSampler {
    /// The mode of every axis.
    pub address: HardwareAddress,
    /// Whether coordinates run from 0 to 1.
    pub normalized: bool,
}

impl HardwareSampler {
    /// Describes a linear sampler with one address mode for all axes.
    pub const fn new(address: HardwareAddress, normalized: bool) -> Self {
        Self { address, normalized }
    }
}

/// An address mode that all hardware has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HardwareAddress {
    /// Positions outside read the nearest edge texel.
    Edge,
    /// Positions outside read zeros.
    Zero,
    /// The texture repeats. This always comes with normalized coordinates.
    Repeat,
}

/// One parameter of a program.
pub enum Param<'a, D: Driver> {
    /// The bytes of a number or struct that is passed by value.
    Bytes(&'a [u8]),
    /// An array in constant memory: a value in CUDA, a `__constant` pointer in OpenCL.
    Constants(&'a [u8]),
    /// A pointer to the start of a buffer.
    Buffer(&'a D::Buffer),
    /// One level of an image (OpenCL).
    Image(&'a D::Image, u32),
    /// A sampler (OpenCL).
    Sampler(HardwareSampler),
}

/// One end of a copy.
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Place<'a, D: Driver> {
    /// Host memory, with its row and slice pitch.
    Host { start: *mut u8, pitches: [u64; 2] },
    /// A buffer from a byte offset on, with its row and slice pitch.
    Buffer { buffer: &'a D::Buffer, offset: u64, pitches: [u64; 2] },
    /// A level of an image from a texel on, where z counts depth, or else layers and faces.
    Image { image: &'a D::Image, shape: Shape, level: u32, origin: [u32; 3] },
}

impl<D: Driver> Clone for Place<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for Place<'_, D> {}

impl<D: Driver> Place<'_, D> {
    /// Returns the row and slice pitch of linear memory, or `None` for an image.
    pub fn pitches(&self) -> Option<[u64; 2]> {
        match *self {
            Self::Host { pitches, .. } | Self::Buffer { pitches, .. } => Some(pitches),
            Self::Image { .. } => None,
        }
    }

    /// Whether a box of this [span](Element::span) lies here without gaps.
    pub fn is_tight(&self, [row, rows, slices]: [u64; 3]) -> bool {
        self.pitches().is_some_and(|[row_pitch, slice_pitch]| {
            (rows == 1 || row_pitch == row) && (slices == 1 || slice_pitch == row * rows)
        })
    }

    /// Returns the place that lies `by` elements further along each axis.
    pub fn moved(mut self, by: [u32; 3], element: Element) -> Self {
        let [x, y, z] = element.span(by);
        let bytes = self.pitches().map_or(0, |[row_pitch, slice_pitch]| x + y * row_pitch + z * slice_pitch);
        match &mut self {
            Self::Host { start, .. } => *start = start.wrapping_add(bytes as usize),
            Self::Buffer { offset, .. } => *offset += bytes,
            Self::Image { origin, .. } => *origin = std::array::from_fn(|axis| origin[axis] + by[axis]),
        }
        self
    }

    /// Returns the same place, with tight pitches on each axis along which a box of this span is one row or slice
    /// long. Drivers check those pitches too, though they never step by them.
    pub fn for_span(mut self, [row, rows, slices]: [u64; 3]) -> Self {
        if let Self::Host { pitches, .. } | Self::Buffer { pitches, .. } = &mut self {
            if rows == 1 {
                pitches[0] = if slices == 1 { row } else { pitches[1] };
            }
            if slices == 1 {
                pitches[1] = pitches[0] * rows;
            }
        }
        self
    }
}
