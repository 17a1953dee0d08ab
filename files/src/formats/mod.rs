//! A reader for each kind of file, and a writer for some.

pub mod dds;
pub mod exr;
mod gpu_formats;
pub mod hdr;
mod image_codec;
pub mod jpeg;
pub mod ktx;
pub mod meta_image;
pub mod nifti;
pub mod npy;
pub mod nrrd;
pub mod png;
pub mod pnm;
pub mod raw;
pub mod tiff;

use texelle_core::{Encoding, Extent, Format};

use crate::error::{Step, unsupported};
use crate::{Header, Metadata};

/// The format of a picture with unsigned codes: sRGB if it is 8-bit colour, else unorm.
fn picture_format(channels: usize, bits: u32) -> Step<Format> {
    let encoding = if channels >= 3 && bits == 8 { Encoding::Srgb } else { Encoding::Unorm };
    let format = Format::from_channels(channels, bits, encoding);
    format.ok_or_else(|| unsupported!("no texture holds its {channels} channels of {bits} bits"))
}

/// The header of such a picture, as far as nothing in its file says otherwise.
fn picture(width: u32, height: u32, channels: usize, bits: u32) -> Step<Header> {
    let header = Header::new(Extent::d2(width, height), picture_format(channels, bits)?);
    Ok(Header { metadata: Metadata::picture(channels), ..header })
}
