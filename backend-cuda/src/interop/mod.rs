//! Sharing a GPU with code that calls CUDA itself, with no copies. `docs/interop.md` is the guide.
//!
//! | to | call |
//! |---|---|
//! | work on your stream | [`CudaDevice::from_stream`], [`on_stream`](CudaDevice::on_stream), [`on_stream_with_allocator`](CudaDevice::on_stream_with_allocator) |
//! | view your memory | [`CudaDevice::with_slice`], [`with_slice_mut`](CudaDevice::with_slice_mut), [`with_pointer`](CudaDevice::with_pointer), [`adopt_pointer`](CudaDevice::adopt_pointer) |
//! | use your arrays | [`CudaDevice::adopt_array`], [`adopt_mipmapped_array`](CudaDevice::adopt_mipmapped_array) |
//! | give resources to your kernels | [`CudaDevice::arguments`], [`TextureObject`], [`TextureReference`] |
//! | share with OpenGL (feature `gl`) | `CudaDevice::register_gl_texture` |
//! | share with Vulkan (feature `external-memory`, Unix) | `CudaDevice::import_image`, `import_buffer`, `import_semaphore` |
//!
//! ```no_run
//! use texelle_core::{Device, Extent, Format, SamplerDesc, Transform, VolumeDesc};
//! use texelle_cuda::{CudaDevice, interop::cudarc::driver::CudaContext};
//!
//! let stream = CudaContext::new(0)?.new_stream()?;
//! let frame = stream.alloc_zeros::<f32>(1920 * 1080 * 3)?;
//! let mut turned = stream.alloc_zeros::<f32>(1920 * 1080 * 3)?;
//!
//! let device = CudaDevice::from_stream(&stream)?;
//! let layout = VolumeDesc::new(Extent::d2(1920, 1080), Format::Rgb32Float);
//! let (linear, turn) = (device.sampler(&SamplerDesc::linear())?, Transform::rotation(layout.extent, 0.3));
//! device.with_slice(frame.as_view(), &layout, |from| {
//!     device.with_slice_mut(turned.as_view_mut(), &layout, |to| device.warp(from, &linear, &turn, to))
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// Declares a table of driver functions that is loaded at its first use, so that a driver without them
/// still opens.
macro_rules! optional_functions {
    ($table:ident $functions:tt) => {
        crate::api::functions!($table $functions);

        impl $table {
            fn get() -> Result<&'static Self> {
                static TABLE: std::sync::LazyLock<Result<$table>> = std::sync::LazyLock::new(|| {
                    $table::load(crate::api::library()?).map_err(|symbol| {
                        Error::unavailable(format_args!("CUDA's driver has no {symbol}"), "install one that has")
                    })
                });
                TABLE.as_ref().map_err(Error::clone)
            }
        }
    };
}

/// Calls a function of the module's table, with a device's context current.
macro_rules! ask {
    ($device:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $device.enter(|api| api.check(stringify!($name), (Functions::get()?.$name)($($argument),*)))
    };
}

mod arguments;
#[cfg(all(feature = "external-memory", unix))]
mod external;
#[cfg(feature = "gl")]
mod gl;
mod images;
mod memory;
mod references;
mod sampler;

use std::sync::Arc;

pub use arguments::{Arguments, TextureObject};
pub use cudarc;
use cudarc::driver::{CudaContext, CudaStream};
#[cfg(all(feature = "external-memory", unix))]
pub use external::Semaphore;
#[cfg(feature = "gl")]
pub use gl::GlTexture;
pub(crate) use memory::KeptImages;
pub use memory::PitchedPtr;
pub use references::{Binding, TextureReference};
use texelle_common::Gpu;
#[cfg(all(feature = "external-memory", unix))]
pub use texelle_common::interop::{ExternalMemory, SemaphoreKind};
use texelle_core::{Error, Result};

use crate::CudaDevice;
use crate::api::{Api, api};
use crate::context::{Destroy, Foreign, Owned};
use crate::device::connect;

/// Who destroys an adopted handle. After a failed adoption, it is the caller's either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ownership {
    /// The caller, once every resource made of it has been dropped.
    Borrowed,
    /// Texelle, when the last such resource is dropped.
    Owned,
}

impl CudaDevice {
    /// A device whose work goes to your stream, in its context.
    pub fn from_stream(stream: &Arc<CudaStream>) -> Result<Self> {
        let api = api()?;
        let queue = queue(api, stream)?;
        let (driver, info) = connect(api, Foreign::new(api, "", || Ok(stream.context().clone()))?)?;
        Gpu::new(driver, queue, info).map(Self)
    }

    /// As [`fork`](texelle_core::Device::fork), onto another of your streams.
    pub fn on_stream(&self, stream: &Arc<CudaStream>) -> Result<Self> {
        self.check_context("stream", stream)?;
        Ok(Self(self.0.with_queue(queue(self.api(), stream)?)))
    }

    /// The stream that its work goes to.
    pub fn stream(&self) -> &Arc<CudaStream> {
        self.0.queue()
    }

    /// Its context.
    pub fn context(&self) -> &Arc<CudaContext> {
        self.stream().context()
    }

    fn api(&self) -> &'static Api {
        self.0.driver().context.api
    }

    /// Runs driver calls with its context current, unless that is lost.
    fn enter<R>(&self, calls: impl FnOnce(&Api) -> Result<R>) -> Result<R> {
        self.0.call(|cuda| cuda.context.enter(calls))
    }

    /// cudarc orders streams only within one `CudaContext` value, even where two name the same context.
    fn check_context(&self, what: &str, stream: &CudaStream) -> Result<()> {
        if Arc::ptr_eq(stream.context(), self.context()) {
            return Ok(());
        }
        let limit = "is from another `CudaContext`: make the device with `from_stream`";
        Err(Error::invalid(
            format_args!("use a {what}"),
            what,
            format_args!("on GPU {}", stream.context().ordinal()),
            limit,
        ))
    }

    fn borrowed<T: Copy>(&self, raw: T) -> Owned<T> {
        Owned { raw, destroy: None, context: self.0.driver().context.clone() }
    }

    fn owned<T: Copy>(&self, raw: T, destroy: Destroy<T>) -> Owned<T> {
        self.adopted(raw, destroy, Ownership::Owned)
    }

    /// Nothing may fail after this, or a failed adoption would destroy the caller's handle.
    fn adopted<T: Copy>(&self, raw: T, destroy: Destroy<T>, ownership: Ownership) -> Owned<T> {
        let mut handle = self.borrowed(raw);
        handle.destroy = (ownership == Ownership::Owned).then_some(destroy);
        handle
    }
}

fn queue(api: &'static Api, stream: &Arc<CudaStream>) -> Result<Foreign<Arc<CudaStream>>> {
    const PER_THREAD: usize = 2;
    if stream.cu_stream() as usize == PER_THREAD {
        let limit = "is another stream on each thread, and a device has one for all";
        return Err(Error::invalid("use a stream", "stream", "CU_STREAM_PER_THREAD", limit));
    }
    Foreign::new(api, "", || Ok(stream.clone()))
}

/// Makes a handle the caller's to destroy.
fn disown<T: Copy>(handle: &mut Owned<T>) -> Result<T> {
    let owned = handle.destroy.take().map(|_| handle.raw);
    owned.ok_or_else(|| Error::unsupported("give up ownership", "the handle is borrowed"))
}
