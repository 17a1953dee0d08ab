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

pub mod backend;
mod device;
mod device_info;
mod error;
mod event;
mod exact;
mod extent;
mod format;
mod frame;
mod host;
mod kernel;
mod mip_chain;
#[cfg(feature = "ndarray")]
pub mod ndarray_017;
mod operation;
mod pitched_volume;
mod points;
mod region;
mod resource;
mod sampler;
mod shape;
mod spline;
mod table;
mod texture;
mod transfer;
mod transform;
mod view;
mod window;

pub use bytemuck::{self, Pod};
pub use half::f16;

pub use device::Device;
pub use device_info::{DeviceInfo, DeviceKind, Limits, Support, Usage};
pub use error::{Error, Result};
pub use event::Event;
pub use extent::{Axis, Extent};
pub use format::{Element, Encoding, Format};
pub use host::{HostData, HostDataMut};
pub use kernel::{Kernel, KernelBuilder, KernelType, Launch};
pub use mip_chain::{Levels, MipChain, MipFilter, MipOptions};
pub use operation::Operation;
pub use pitched_volume::{PitchedVolume, VolumeDesc};
pub use points::Points;
pub use region::{Region, TextureRegion};
pub use resource::{Info, Resource, Storage};
pub use sampler::{Address, Filter, LevelFilter, Precision, Sampler, SamplerDesc};
pub use shape::{Face, Shape};
pub use spline::Spline;
pub use table::Table;
pub use texture::{Texture, TextureDesc};
pub use transfer::{Pinned, Transfer, TransferError};
pub use transform::{Map, Transform};
pub use view::{View, ViewMut};
pub use window::{Source, Target};
