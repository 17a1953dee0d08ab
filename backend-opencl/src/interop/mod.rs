//! Sharing a device with code that calls OpenCL itself, with no copies. `docs/interop.md` is the guide.
//!
//! OpenCL counts references. Texelle takes one of its own to whatever it adopts, and what it gives out has
//! one of yours: to hand ownership over in either direction, drop the other.
//!
//! | to | call |
//! |---|---|
//! | work on your queue | [`OpenClDevice::from_queue`], [`on_queue`](OpenClDevice::on_queue) |
//! | view your memory | [`OpenClDevice::with_buffer`], [`with_buffer_mut`](OpenClDevice::with_buffer_mut), [`adopt_buffer`](OpenClDevice::adopt_buffer) |
//! | use your images and samplers | [`OpenClDevice::adopt_image`], [`adopt_sampler`](OpenClDevice::adopt_sampler) |
//! | give resources to your kernels | [`OpenClDevice::arguments`], [`TextureObject`] |
//! | share with Vulkan (feature `external-memory`, Unix) | `OpenClDevice::import_image`, `import_buffer`, `import_semaphore` |
//!
//! ```no_run
//! use texelle_core::{Extent, Format, Result, VolumeDesc};
//! use texelle_opencl::interop::opencl3::{command_queue::CommandQueue, memory::Buffer};
//!
//! fn whiten_a_corner(queue: &CommandQueue, frame: &mut Buffer<u8>) -> Result<()> {
//!     let device = texelle_opencl::OpenClDevice::from_queue(queue)?;
//!     let layout = VolumeDesc::new(Extent::d2(1920, 1080), Format::Rgb8Unorm);
//!     device.with_buffer_mut(frame, &layout, |all| all.sub([0; 3], Extent::d2(64, 64))?.fill_color([1.0; 4]))
//! }
//! ```

mod arguments;
#[cfg(all(feature = "external-memory", unix))]
mod external;
#[cfg(feature = "gl")]
mod gl;
mod images;
mod memory;

use std::ffi::c_void;

pub use arguments::{Arguments, TextureObject};
use cl3::command_queue::*;
use cl3::context::{release_context, retain_context};
use cl3::device::CL_DEVICE_PARENT_DEVICE;
#[cfg(all(feature = "external-memory", unix))]
pub use external::Semaphore;
pub use memory::PitchedBuffer;
pub use opencl3;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use texelle_common::Gpu;
#[cfg(all(feature = "external-memory", unix))]
pub use texelle_common::interop::{ExternalMemory, SemaphoreKind};
use texelle_core::{Error, Result};

use crate::OpenClDevice;
use crate::api::{During, Owned};
use crate::device::{Properties, connect, devices};
use crate::driver::Queue;

impl OpenClDevice {
    /// A device whose work goes to your queue, in its context. An out-of-order queue is an error, and events
    /// can be timed only if the queue has profiling on.
    pub fn from_queue(queue: &CommandQueue) -> Result<Self> {
        let (queue, [context, device]) = share_queue(queue)?;
        // SAFETY: the queue keeps its context alive.
        let context = Owned::new(
            unsafe { retain_context(context) }.map(|()| context),
            "clRetainContext",
            release_context,
        )?;
        let (driver, info) = connect(context, device, index_of(device)?)?;
        Gpu::new(driver, queue, info).map(Self)
    }

    /// As [`fork`](texelle_core::Device::fork), onto another of your queues.
    pub fn on_queue(&self, queue: &CommandQueue) -> Result<Self> {
        let ((shared, place), driver) = (self.0.call(|_| share_queue(queue))?, self.0.driver());
        if place != [driver.context.raw, driver.device()] {
            let queue = format_args!("{:?}", queue.get());
            return Err(Error::invalid("use a queue", "queue", queue, "is of another context or device"));
        }
        Ok(Self(self.0.with_queue(shared)))
    }

    /// The queue that its work goes to.
    pub fn queue(&self) -> Result<CommandQueue> {
        let queue = self.0.queue().queue.raw;
        // SAFETY: the device keeps the queue alive, and the new reference is the result's.
        unsafe { retain_command_queue(queue) }.during("clRetainCommandQueue")?;
        Ok(CommandQueue::new(queue, 3))
    }

    /// Its context.
    pub fn context(&self) -> Result<Context> {
        let driver = self.0.driver();
        // SAFETY: the device keeps the context alive, and the new reference is the result's.
        unsafe { retain_context(driver.context.raw) }.during("clRetainContext")?;
        Ok(Context::new(driver.context.raw, &[driver.device()]))
    }
}

/// Another reference to an in-order queue, and its context and device.
fn share_queue(queue: &CommandQueue) -> Result<(Queue, [*mut c_void; 2])> {
    let raw = queue.get();
    let ask = |name| get_command_queue_info(raw, name).during("clGetCommandQueueInfo");
    if u64::from(ask(CL_QUEUE_PROPERTIES)?) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
        return Err(Error::invalid(
            "use a queue",
            "execution mode",
            "out-of-order",
            "is not in-order, as a device's is",
        ));
    }
    let place = [ask(CL_QUEUE_CONTEXT)?, ask(CL_QUEUE_DEVICE)?].map(|handle| isize::from(handle) as _);
    // SAFETY: the queue is alive.
    let shared = Owned::new(
        unsafe { retain_command_queue(raw) }.map(|()| raw),
        "clRetainCommandQueue",
        release_command_queue,
    )?;
    Ok((Queue::new(shared), place))
}

/// The index of a device, or of the one that a sub-device is a part of.
fn index_of(device: *mut c_void) -> Result<usize> {
    match devices()?.iter().position(|&listed| listed == device) {
        Some(index) => Ok(index),
        None => index_of(Properties(device).get::<isize>(CL_DEVICE_PARENT_DEVICE)? as _),
    }
}
