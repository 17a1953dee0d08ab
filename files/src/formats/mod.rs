//! A reader for each kind of file, and a writer for some.

pub mod dds;
pub mod exr;
mod gpu_formats;
pub mod hdr;
mod image_codec;
pub mod jpeg;
pub mod ktx;
pub mod nifti;
pub mod npy;
pub mod nrrd;
pub mod png;
pub mod pnm;
pub mod raw;
pub mod tiff;

use texelle_core::{Encoding, Format};

use crate::error::{Step, unsupported};

/// The format of a picture with unsigned codes: sRGB if it is 8-bit colour, else unorm.
fn picture_format(channels: usize, bits: u32) -> Step<Format> {
    let encoding = if channels >= 3 && bits == 8 { Encoding::Srgb } else { Encoding::Unorm };
    let format = Format::from_channels(channels, bits, encoding);
    format.ok_or_else(|| unsupported!("no texture holds its {channels} channels of {bits} bits"))
}

/// Whether a palette's entry has no colour. A picture whose palette is all such is a grey one.
fn is_grey(entry: &[u8]) -> bool {
    entry.iter().all(|&part| part == entry[0])
}
