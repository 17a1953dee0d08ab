//! Texelle's CPU backend, which needs no driver.
//!
//! It does every operation in exact arithmetic, whatever the sampler's precision, on all cores and with
//! the SIMD instructions that it finds at run time. A call is done when it returns. It runs no kernels.
//!
//! ```
//! use texelle_core::{Device, Format, SamplerDesc, TextureDesc};
//! use texelle_cpu::CpuDevice;
//!
//! let device = CpuDevice::new();
//! let ramp = device.texture_from(&TextureDesc::d1(2, Format::R32Float), &[10.0f32, 20.0])?;
//! let linear = device.sampler(&SamplerDesc::linear())?;
//! assert_eq!(device.sample_to_vec(&ramp, &linear, &[1.0])?, [[15.0, 0.0, 0.0, 1.0]]);
//! # Ok::<(), texelle_core::Error>(())
//! ```
//!
//! All CPU devices of a process share one pool of threads, whose size [`set_thread_count`] sets. A forked child
//! starts a pool of its own.

mod addressing;
mod codec;
mod device;
mod elements;
mod grid;
mod lanes;
mod memory;
mod ops;
mod patch;
mod positions;
mod rows;
mod sampling;
mod simd;
mod taps;
#[cfg(test)]
mod tests;
mod threads;

pub use device::{CpuDevice, CpuMipChain, CpuSampler, CpuTexture, CpuVolume};
pub use threads::{set_thread_count, thread_count};
