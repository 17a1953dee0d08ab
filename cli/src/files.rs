//! The file that a command reads, and the one it writes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::Args;
use texelle::files::{FloatArray, HostTexture, RawDesc, ReadOptions, WriteOptions};
use texelle::{Extent, Format, Shape, TextureDesc};

use crate::parse;
use crate::progress::{Interruptible, Progress};
use crate::terminal::note;

const READING: &str = "Reading IN";

#[derive(Args)]
pub struct Input {
    /// PNG, JPEG, TIFF, PNM, HDR, EXR, KTX2, DDS, NIfTI, NRRD, NPY or raw
    #[arg(id = "input", value_name = "IN")]
    path: PathBuf,
    /// The last axis of an NPY array (the first of an NRRD array) holds channels
    #[arg(long, help_heading = READING)]
    channels: bool,
    /// 8-bit colour is linear, not sRGB
    #[arg(long, help_heading = READING)]
    linear: bool,
    /// 8-bit colour is sRGB, whatever the file says
    #[arg(long, conflicts_with = "linear", help_heading = READING)]
    srgb: bool,
    /// Take the slowest axis as layers or faces: 1d-array, 2d-array, cube or cube-array
    #[arg(long, value_parser = parse::shape, help_heading = READING)]
    shape: Option<Shape>,
    /// The frame of a 4D scan, page of a TIFF or part of an EXR, from 0
    #[arg(long, value_name = "N", help_heading = READING)]
    frame: Option<u64>,
    /// IN is bare texels of this size and format, such as 256x256x128:r16uint
    #[arg(long, value_name = "SIZE:FORMAT", value_parser = raw_layout, help_heading = READING)]
    raw: Option<(Extent, Format)>,
    /// The bytes before the first raw texel
    #[arg(long, value_name = "BYTES", requires = "raw", help_heading = READING)]
    offset: Option<u64>,
    /// The raw texels are big-endian
    #[arg(long, requires = "raw", help_heading = READING)]
    big_endian: bool,
    /// Refuse files and results of more bytes than this
    #[arg(long, value_name = "BYTES", default_value = "16GiB", value_parser = parse::bytes, help_heading = READING)]
    limit: u64,
}

fn raw_layout(text: &str) -> Result<(Extent, Format), String> {
    let (size, format) = text.split_once(':').ok_or("write it like 256x256x128:r16uint")?;
    Ok((parse::size(size)?, parse::format(format)?))
}

impl Input {
    pub fn read(&self) -> Result<HostTexture> {
        let mut options = self.options();
        if self.channels {
            options = options.channels();
        }
        if self.linear || self.srgb {
            options = if self.srgb { options.srgb() } else { options.linear() };
        }
        if let Some(shape) = self.shape {
            options = options.shape(shape);
        }
        if let Some(frame) = self.frame {
            options = options.frame(frame);
        }
        if let Some((extent, format)) = self.raw {
            let raw = RawDesc::new(extent, format).offset(self.offset.unwrap_or(0));
            options = options.raw(if self.big_endian { raw.big_endian() } else { raw });
        }
        read(&options, &self.path)
    }

    /// The bytes in a result, unless they are over the limit, as a mistyped size makes them.
    pub fn check_result(&self, desc: &TextureDesc, levels: u32) -> Result<u64> {
        let image = (0..levels).map(|level| desc.format.size_of(desc.extent.level(level)));
        let images = u64::from(desc.layers * desc.shape.faces());
        self.check_result_bytes(image.fold(0, u64::saturating_add).saturating_mul(images))
    }

    pub fn check_result_bytes(&self, bytes: u64) -> Result<u64> {
        let (size, limit) = (ByteSize(bytes), ByteSize(self.limit));
        ensure!(size <= limit, "the result would take {size}, over the --limit of {limit}");
        Ok(bytes)
    }

    /// The options for this and any other file that the command reads.
    pub fn options(&self) -> ReadOptions {
        let options = ReadOptions::new().limit(self.limit).spelling(|option| format!("--{option}"));
        // SAFETY: the command only ever replaces files, and its manual says that others must leave its
        // inputs alone while it runs.
        unsafe { options.mapped() }
    }
}

pub fn read(options: &ReadOptions, path: &Path) -> Result<HostTexture> {
    let texture = {
        let _progress = Progress::new("reading");
        options.open(path)?
    };
    report(path, texture.notes());
    Ok(texture)
}

pub fn report(path: &Path, notes: &[String]) {
    notes.iter().for_each(|text| note(format_args!("{path:?}: {text}")));
}

#[derive(Args)]
pub struct Output {
    /// .png, .exr, .ktx2, .nii, .nii.gz, .nrrd, .npy or .raw
    #[arg(id = "output", value_name = "OUT")]
    pub path: PathBuf,
    /// Compress NRRD with gzip, and KTX2 with zlib
    #[arg(long, display_order = 900)]
    compress: bool,
}

impl Output {
    /// Fails before the work is done if its result could not be written.
    pub fn check(&self, desc: &TextureDesc, levels: u32) -> Result<()> {
        WriteOptions::new().check(desc, levels, &self.path)?;
        Ok(())
    }

    pub fn write(&self, texture: &HostTexture) -> Result<()> {
        let notes = watched(|options| {
            let options = if self.compress { options.compressed() } else { options };
            options.save(texture, &self.path)
        })?;
        report(&self.path, &notes);
        Ok(())
    }
}

pub fn write_array(array: &FloatArray, path: &Path) -> Result<()> {
    Ok(watched(|options| options.save_array(array, path))?)
}

/// Writes with progress, and so that Ctrl-C leaves nothing half done.
fn watched<T>(write: impl FnOnce(WriteOptions<'_>) -> T) -> T {
    let (_progress, interruptible) = (Progress::new("writing"), Interruptible::new());
    write(WriteOptions::new().progress(&|_| interruptible.check()))
}
