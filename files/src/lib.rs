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
//! [`FileKind`] lists what is read and written. A [`Reader`] gives what no texture holds: the frames of a series,
//! more than four channels, and 64-bit numbers. A [`Registration`] is what ITK and ANTs write of how two scans align.

mod array;
mod array_view;
mod codes;
mod error;
mod float_array;
mod formats;
mod frame;
mod geometry;
mod header;
mod holds;
mod host_texture;
mod input;
mod job;
mod kind;
mod labels;
mod layout;
mod metadata;
mod orientation;
mod output;
mod profile;
mod read;
mod reader;
mod registration;
mod scalar;
mod text;
mod values;
mod write;

pub use error::{Cause, Error, Result};
pub use float_array::{DoubleArray, FloatArray};
pub use formats::raw::RawDesc;
pub use frame::Frame;
pub use geometry::{Geometry, Space};
pub use header::{Header, Texel, TimeStep};
pub use host_texture::HostTexture;
pub use kind::FileKind;
pub use metadata::{Alpha, Curve, Metadata, Palette};
pub use read::ReadOptions;
pub use reader::Reader;
pub use registration::{Registration, TexelMap};
use texelle_core::Scalar;
pub use write::WriteOptions;
