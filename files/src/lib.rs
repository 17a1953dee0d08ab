//! Images, texture containers and volumes, between files and any Texelle device.
//!
//! Every kind of file reads into a [`HostTexture`], which goes to a device in one call, and back.
//!
//! ```no_run
//! use texelle_core::{Device, SamplerDesc, Transform};
//! use texelle_files::HostTexture;
//!
//! fn turn<D: Device>(device: &D) -> Result<(), Box<dyn std::error::Error>> {
//!     let scan = HostTexture::open("head.nii.gz")?;
//!     let turn = Transform::rotation(scan.extent(), 0.1);
//!     let turned = device.texture(scan.desc())?;
//!     device.warp(&scan.upload(device)?, &device.sampler(&SamplerDesc::linear())?, &turn, &turned)?;
//!
//!     let geometry = scan.geometry().and_then(|geometry| geometry.warped(&turn));
//!     HostTexture::download(&turned)?.with_geometry(geometry).save("turned.nrrd")?;
//!     Ok(())
//! }
//! ```
//!
//! [`FileKind`] lists what is read and written.

mod array;
mod codes;
mod error;
mod float_array;
mod formats;
mod geometry;
mod host_texture;
mod input;
mod job;
mod kind;
mod layout;
mod narrower;
mod output;
mod read;
mod scalar;
mod write;

pub use error::{Cause, Error, Result};
pub use float_array::FloatArray;
pub use formats::raw::RawDesc;
pub use geometry::{Geometry, Space};
pub use host_texture::HostTexture;
pub use kind::FileKind;
pub use read::ReadOptions;
pub use write::WriteOptions;
