//! One GPU texture API for compute programs, over CUDA, OpenCL and the CPU.
//!
//! [`open`] gives a [`Device`], which makes textures, samplers, mip chains and volumes, and runs work on
//! them. Drivers load at run time, so one binary serves machines with and without them.
//!
//! ```no_run
//! use texelle::prelude::*;
//!
//! let device = texelle::open("auto")?;
//! let image = device.texture_from(&TextureDesc::d2(2, 1, Format::R32Float), &[10.0f32, 20.0])?;
//! let linear = device.sampler(&SamplerDesc::linear())?;
//!
//! let mut wider = device.volume(Extent::d2(4, 1), Format::R32Float)?;
//! device.resize(&image, &linear, &mut wider)?;
//! assert_eq!(wider.to_vec::<f32>()?, [10.0, 12.5, 17.5, 20.0]);
//! # Ok::<(), texelle::Error>(())
//! ```
//!
//! # Features
//!
//! They add up: any backend works alone, and all work in one binary.
//!
//! | feature | default | gives |
//! |---|---|---|
//! | `cpu` | yes | `texelle::cpu`, which needs no driver |
//! | `cuda` | yes | `texelle::cuda`, for NVIDIA's GPUs |
//! | `opencl` | yes | `texelle::opencl`, for any OpenCL runtime from 1.2 on |
//! | `files` | no | `texelle::files`, which reads and writes images, texture containers and volumes |
//! | `ndarray` | no | `texelle::ndarray_017`, which reads and writes the arrays of `ndarray` 0.17 |
//! | `gl` | no | OpenGL's textures, in the GPU backends' `interop` modules |
//! | `external-memory` | no | Vulkan's images, buffers and semaphores, likewise |

mod across;
mod any;
mod backends;
mod select;
mod tiled;

pub use texelle_core::*;
#[cfg(feature = "cpu")]
pub use texelle_cpu as cpu;
#[cfg(feature = "cuda")]
pub use texelle_cuda as cuda;
#[cfg(feature = "files")]
pub use texelle_files as files;
#[cfg(feature = "opencl")]
pub use texelle_opencl as opencl;

pub use across::{copy_across, copy_chain_across};
pub use any::{AnyDevice, AnyMipChain, AnySampler, AnyTexture, AnyVolume};
pub use backends::{Backend, check_kernel, check_kernel_on, devices};
pub use select::{open, open_for_kernels};
pub use tiled::{HostMap, TiledWarp};

/// The geometry of tiles, for schedulers that cut a job up themselves, as the Python package does for Dask.
#[doc(hidden)]
pub mod tiles {
    pub use crate::tiled::{Block, Bounds, Footprint, Positions};
}

/// The traits, and the types that most programs name.
pub mod prelude {
    pub use texelle_core::{
        Address, Device, Element, Extent, Filter, Format, Kernel, Levels, MipChain, MipFilter, PitchedVolume,
        Region, Resource, Sampler, SamplerDesc, Texture, TextureDesc, Transform,
    };
}

#[cfg(doctest)]
#[doc = include_str!("aliasing.md")]
mod aliasing {}

#[cfg(all(doctest, feature = "cpu"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/kernels.md")]
#[cfg_attr(feature = "files", doc = include_str!("../docs/files.md"))]
#[cfg_attr(
    all(unix, feature = "cuda", feature = "gl", feature = "external-memory"),
    doc = include_str!("../docs/interop.md")
)]
mod manual {}
