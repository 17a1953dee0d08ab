//! Texelle's CUDA backend: arrays, texture and surface objects, and kernels compiled by NVRTC.
//!
//! It builds with no CUDA toolkit. The driver and NVRTC are loaded when a device is opened; without NVRTC,
//! transfers, copies and fills still work.
//!
//! ```no_run
//! use texelle_core::{Device, Format, TextureDesc};
//!
//! let device = texelle_cuda::CudaDevice::new(0)?;
//! let texture = device.texture(&TextureDesc::d3(256, 256, 256, Format::R32Float))?;
//! # Ok::<(), texelle_core::Error>(())
//! ```

mod api;
mod compiler;
mod context;
mod conv;
mod device;
mod driver;
mod image;
mod installed;
pub mod interop;
mod memory;
mod quirks;

pub use compiler::check;
pub use device::{CudaDevice, CudaMipChain, CudaSampler, CudaTexture, CudaVolume};
pub use installed::search_for_nvrtc_in;
