//! Texelle's OpenCL backend, for OpenCL 1.2 and up: images, samplers, and kernels built at run time.
//!
//! It builds with no OpenCL installed. The loader is found when a device is listed or opened.
//!
//! ```no_run
//! use texelle_core::{Device, Format, TextureDesc};
//!
//! let device = texelle_opencl::OpenClDevice::new(0)?;
//! let texture = device.texture(&TextureDesc::d3(256, 256, 256, Format::R32Float))?;
//! # Ok::<(), texelle_core::Error>(())
//! ```

mod api;
mod compiler;
mod conv;
mod device;
mod driver;
mod image;
pub mod interop;
mod memory;
mod quirks;

pub use compiler::check;
pub use device::{OpenClDevice, OpenClMipChain, OpenClSampler, OpenClTexture, OpenClVolume};
