//! The traits and plain data of Texelle, a GPU texture API for compute programs.
//!
//! A [`Device`] makes four kinds of resource, [`Texture`], [`Sampler`], [`MipChain`] and
//! [`PitchedVolume`], and runs operations and [`Kernel`]s on them. This crate knows no driver: an
//! engine that is generic over `D: Device` needs nothing else, and runs on every backend.
//!
//! ```
//! use texelle_core::{Device, Format, Result, SamplerDesc, TextureDesc};
//!
//! fn halfway<D: Device>(device: &D) -> Result<f32> {
//!     let ramp = device.texture_from(&TextureDesc::d1(2, Format::R32Float), &[10.0f32, 20.0])?;
//!     let linear = device.sampler(&SamplerDesc::linear())?;
//!     Ok(device.sample_to_vec(&ramp, &linear, &[1.0])?[0][0]) // 15
//! }
//! ```
//!
//! Axes are x (fastest), y, z. Positions and extents count texels; pitches count bytes.

mod array;
pub mod backend;
mod device;
mod device_info;
mod error;
mod exact;
mod format;
mod geometry;
mod kernel;
mod memory;
#[cfg(feature = "ndarray")]
pub mod ndarray_017;
mod operations;
mod queue;
mod resources;
mod separable;

pub use bytemuck::{self, Pod};
pub use half::{bf16, f16};

pub use array::{Array, ArrayView, ArrayViewMut, Axes, Number, Rounding, Scalar};
pub use device::Device;
pub use device_info::{DeviceInfo, DeviceKind, Limits, Support, Usage};
pub use error::{Error, Result};
pub use format::{Element, Encoding, Format};
pub use geometry::coordinates::Coordinates;
pub use geometry::extent::{Axis, Extent};
pub use geometry::shape::{Face, Shape};
pub use kernel::{Kernel, KernelBuilder, KernelType, Launch, Splat};
pub use operations::Operation;
pub use operations::backward::Backward;
pub use operations::host::{HostData, HostDataMut};
pub use operations::map::Map;
pub use operations::operand::{Input, Output};
pub use operations::points::Points;
pub use operations::prefilter::Prefilter;
pub use operations::resize::Resize;
pub use operations::transform::Transform;
pub use operations::window::{Source, Target};
pub use queue::event::Event;
pub use queue::transfer::{Pinned, Transfer, TransferError};
pub use resources::edges::{Address, Outside, Ties};
pub use resources::filter::{Filter, KeysParameter};
pub use resources::mip_chain::{Levels, MipChain, MipFilter, MipOptions};
pub use resources::pitched_volume::{PitchedVolume, VolumeDesc};
pub use resources::region::{Region, TextureRegion};
pub use resources::sampler::{LevelFilter, Precision, Sampler, SamplerDesc};
pub use resources::spline::{Spline, SplineSource};
pub use resources::table::Table;
pub use resources::texture::{Texture, TextureDesc};
pub use resources::view::{View, ViewMut};
pub use resources::{Info, Resource, Storage};
