//! The contract of a backend, and the types that it is written in. Programs that only use a device need none of it.
//!
//! A call goes down once: a method of [`Device`](crate::Device) validates its arguments, and hands them to the
//! [`Backend`], which trusts them. `docs/writing-a-backend.md` walks through a whole backend.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use crate::{DeviceInfo, Error, Event, Format, Info, Result, Shape, Source, Support, Usage};

pub use crate::array::{Memory, Strided};
pub use crate::declare_resources as resources;
pub use crate::kernel::{Arg, Binding, Call, KernelDesc, Type};
pub use crate::memory::zeroed;
pub use crate::operations::adjoint::{Adjoint, Places};
pub use crate::operations::frame::{Fit, Frame};
pub use crate::operations::map::{Mapping, Matrices};
pub use crate::operations::operand::Operand;
pub use crate::operations::points::{Fetch, Lod};
pub use crate::operations::window::{Window, chunks};
pub use crate::operations::{Host, Op};
pub use crate::queue::event::RawEvent;
pub use crate::queue::transfer::HostMemory;
pub use crate::resources::declare::Wrap;
pub use crate::resources::table::table_state;
pub use crate::separable::{Alpha, Band, Line, Method, Reach, Separable, Tap};

/// The constants of exact arithmetic, which every backend takes from here so that their bits agree.
pub mod exact {
    pub use crate::exact::*;
}

/// A context and one in-order queue: all that a backend does.
///
/// Four methods are required. The defaults of the others suit a device that runs no kernels, and whose calls are
/// done when they return.
///
/// # Safety
///
/// - [`info`](Self::info) always gives the same `Arc`, and an allocation holds all that its [`Info`] describes.
/// - An allocation outlives the queued work that uses it, and work on it from two queues is ordered.
/// - Host memory is not used after the call that was given it, except as [`start`](Self::start) allows.
pub unsafe trait Backend: Send + Sync {
    /// Returns the device's name, limits and abilities. All queues of one context share this `Arc`.
    fn info(&self) -> &Arc<DeviceInfo>;

    /// Says whether a valid use of a shape and format is native or emulated. There is no third answer.
    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support;

    /// Allocates the storage of a texture, mip chain or volume.
    ///
    /// # Safety
    ///
    /// `info` is fresh from `Info::texture` or `Info::volume` for this device. With [`Contents::Overwritten`],
    /// nothing reads the storage before all of it is written.
    unsafe fn allocate(&self, info: &Info, contents: Contents) -> Result<Allocation>;

    /// Queues an operation. A read into host memory that is not [pinned](Host::pinned) also waits for it.
    ///
    /// # Safety
    ///
    /// An [`Operation`](crate::Operation) could hold `op`, and its resources are on this device.
    unsafe fn run(&self, op: Op<'_>) -> Result<()>;

    /// Compiles and allocates what `op` needs, and writes nothing.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn prepare(&self, _op: Op<'_>) -> Result<()> {
        Ok(())
    }

    /// Queues the write or read of a [`Transfer`](crate::Transfer), and returns the event at its end.
    ///
    /// The backend may use the host memory until a wait for that event returns, whether or not the wait
    /// succeeds. After an error here, it may not.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and the host memory stays alive and untouched for that long.
    unsafe fn start(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: this method asks for no less.
        unsafe { self.run(op)? };
        self.record()
    }

    /// Queues a user's kernel.
    ///
    /// # Safety
    ///
    /// A [`Launch`](crate::Launch) on this device made `call`, and its source is as
    /// [`Launch::run`](crate::Launch::run) asks.
    unsafe fn launch(&self, call: &Call<'_>) -> Result<()> {
        Err(runs_no_kernels(self.info(), call))
    }

    /// Compiles what [`launch`](Self::launch) would run.
    ///
    /// # Safety
    ///
    /// A [`Launch`](crate::Launch) on this device made `call`.
    unsafe fn compile(&self, call: &Call<'_>) -> Result<()> {
        Err(runs_no_kernels(self.info(), call))
    }

    /// Returns the text that [`compile`](Self::compile) would give to the compiler.
    ///
    /// # Safety
    ///
    /// As for [`compile`](Self::compile).
    unsafe fn source(&self, call: &Call<'_>) -> Result<String> {
        Err(runs_no_kernels(self.info(), call))
    }

    /// Returns an event that passes when all work queued so far is done.
    fn record(&self) -> Result<Event> {
        Ok(Event::new(Instant::now()))
    }

    /// Holds later work back until `event`, which may be any device's, has passed.
    fn wait_for(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    /// Blocks until all work of this queue is done.
    fn finish(&self) -> Result<()> {
        self.record()?.wait()
    }

    /// Allocates host memory that the device can copy to and from while the host goes on.
    fn pinned(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(Box::new(zeroed::<u8>(bytes as u64)?))
    }

    /// Returns how many bytes of the device's memory are free, if the driver tells.
    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(None)
    }
}

/// The storage behind a resource, in a type of the backend's choice. [`allocation`] gives it back.
pub type Allocation = Arc<dyn Any + Send + Sync>;

/// What a new allocation must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contents {
    /// Zero bytes.
    Zeros,
    /// Anything: all of it is written before any of it is read.
    Overwritten,
}

/// Returns what [`Backend::allocate`] made for a source or target. It fails if that is not a `T`.
#[inline]
pub fn allocation<'a, T: Any>(source: &Source<'a>) -> Result<&'a T> {
    let foreign = || Error::invalid("use a resource", "resource", source.info(), "is from another backend");
    source.resource().raw().downcast_ref().ok_or_else(foreign)
}

fn runs_no_kernels(device: &DeviceInfo, call: &Call<'_>) -> Error {
    Error::unsupported(
        format_args!("launch kernel {:?}", call.kernel.name),
        format_args!(
            "the device {} runs no C. To run kernels without a GPU, install an OpenCL CPU runtime (on Debian and \
             Ubuntu, the package pocl-opencl-icd), turn on the feature `opencl`, and open \"opencl:cpu\"",
            device.id
        ),
    )
}
