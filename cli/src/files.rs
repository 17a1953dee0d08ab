//! The files that a command reads, and the one it writes.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use texelle::files::{
    Alpha, DoubleArray, FileKind, Frame, Header, RawDesc, ReadOptions, Reader, WriteOptions,
};
use texelle::{Extent, Format, Shape};

use crate::parse;
use crate::progress::{Interruptible, Progress, check_signal};
use crate::terminal::{note, require};

const READING: &str = "Reading IN";

#[derive(Args)]
pub struct Input {
    /// NIfTI, NRRD, MetaImage, TIFF, PNG, JPEG, PNM, HDR, EXR, KTX2, DDS, NPY or raw
    #[arg(id = "input", value_name = "IN")]
    path: PathBuf,
    /// The last axis of an NPY array (the first of an NRRD array) holds channels
    #[arg(long, help_heading = READING)]
    channels: bool,
    /// A picture's codes are linear, not sRGB
    #[arg(long, help_heading = READING)]
    linear: bool,
    /// 8-bit colour is sRGB, whatever the file says
    #[arg(long, conflicts_with = "linear", help_heading = READING)]
    srgb: bool,
    /// What the last of two or four channels is, whatever the file says
    #[arg(long, value_enum, help_heading = READING)]
    alpha: Option<AlphaName>,
    /// Take the slowest axis as layers or faces: 1d-array, 2d-array, cube or cube-array
    #[arg(long, value_parser = parse::shape, help_heading = READING)]
    shape: Option<Shape>,
    /// This frame of a series, or page of a TIFF, alone, from 0
    #[arg(long, value_name = "N", help_heading = READING)]
    frame: Option<u64>,
    /// This one of the separate images in a TIFF or EXR file, from 0
    #[arg(long, value_name = "N", help_heading = READING)]
    part: Option<u64>,
    /// Let a detached header name a data file outside its own folder
    #[arg(long, help_heading = READING)]
    any_data_file: bool,
    /// IN is bare texels of this size and format, such as 256x256x128:r16uint
    #[arg(long, value_name = "SIZE:FORMAT", value_parser = raw_layout, help_heading = READING)]
    raw: Option<(Extent, Format)>,
    /// The bytes before the first raw texel
    #[arg(long, value_name = "BYTES", requires = "raw", help_heading = READING)]
    offset: Option<u64>,
    /// The raw texels are big-endian
    #[arg(long, requires = "raw", help_heading = READING)]
    big_endian: bool,
    /// Refuse files and results whose frames have more bytes than this [default: 16GiB]
    #[arg(long, value_name = "BYTES", value_parser = parse::bytes, help_heading = READING)]
    limit: Option<u64>,
    /// All files that the command has read, none of which it may replace.
    #[arg(skip)]
    sources: RefCell<Vec<PathBuf>>,
}

#[derive(Clone, Copy, ValueEnum)]
enum AlphaName {
    /// Opacity, which weights the colours when they are blended
    Straight,
    /// Opacity that the colours are already multiplied by
    Premultiplied,
    /// A channel like the others
    None,
}

fn raw_layout(text: &str) -> Result<(Extent, Format), String> {
    let (size, format) = text.split_once(':').ok_or("write it like 256x256x128:r16uint")?;
    Ok((parse::size(size)?, parse::format(format)?))
}

impl Input {
    /// Opens IN. A palette picture comes as its indices.
    pub fn open(&self) -> Result<Source> {
        let options = self.options_for_in();
        self.open_other(&if self.alpha.is_none() { options.indexed() } else { options }, &self.path)
    }

    /// Opens IN to be described. Unless its texels are to be `decoded`, it may be of any size by default.
    pub fn open_to_describe(&self, decoded: bool) -> Result<Source> {
        let options = self.options_for_in();
        self.open_other(
            &if decoded || self.limit.is_some() { options } else { options.limit(u64::MAX) },
            &self.path,
        )
    }

    fn options_for_in(&self) -> ReadOptions {
        let mut options = self.options();
        options = match self.alpha {
            Some(AlphaName::Straight) => options.alpha(Alpha::Straight),
            Some(AlphaName::Premultiplied) => options.alpha(Alpha::Premultiplied),
            Some(AlphaName::None) => options.alpha(Alpha::None),
            None => options,
        };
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
        if let Some(part) = self.part {
            options = options.part(part);
        }
        if let Some((extent, format)) = self.raw {
            let raw = RawDesc::new(extent, format).offset(self.offset.unwrap_or(0));
            options = options.raw(if self.big_endian { raw.big_endian() } else { raw });
        }
        options
    }

    /// The options for this and any other file that the command reads.
    pub fn options(&self) -> ReadOptions {
        let options = ReadOptions::new()
            .limit(self.limit())
            .spelling(|option| format!("--{}", option.replace('_', "-")));
        let options = if self.any_data_file { options.any_data_file() } else { options };
        // SAFETY: the command never changes a file in place, and its manual says that others must leave its
        // inputs alone while it runs.
        unsafe { options.mapped() }
    }

    pub fn open_other(&self, options: &ReadOptions, path: &Path) -> Result<Source> {
        let reader = options.reader(path)?;
        self.sources.borrow_mut().extend_from_slice(reader.files());
        self.spare(path);
        report(path, reader.notes());
        Ok(Source { reader, path: path.into(), first: None })
    }

    pub fn read_doubles(&self, path: &Path) -> Result<DoubleArray> {
        self.spare(path);
        Ok(self.options().open_doubles(path)?)
    }

    /// The text in a file or a pipe.
    pub fn read_text(&self, path: &Path) -> Result<String> {
        self.spare(path);
        let (mut bytes, limit) = (Vec::new(), self.limit());
        let read =
            File::open(path).and_then(|file| file.take(limit.saturating_add(1)).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {path:?}"))?;
        ensure!(bytes.len() as u64 <= limit, "{path:?} is over the --limit of {}", ByteSize(limit));
        Ok(parse::text_of(&bytes))
    }

    /// Keeps the command from replacing a file that it reads.
    pub fn spare(&self, path: &Path) {
        self.sources.borrow_mut().extend(path.is_file().then(|| path.into()));
    }

    fn limit(&self) -> u64 {
        self.limit.unwrap_or(ReadOptions::DEFAULT_LIMIT)
    }

    /// Fails if a result is over the limit, as a mistyped size makes it.
    pub fn check_result_bytes(&self, bytes: u64) -> Result<()> {
        let (size, limit) = (ByteSize(bytes), ByteSize(self.limit()));
        ensure!(size <= limit, "the result would take {size}, over the --limit of {limit}");
        Ok(())
    }

    /// Has `write` use options that replace no file which was read, and that stop and clean up at a signal.
    pub fn writing<T>(&self, write: impl FnOnce(WriteOptions<'_>) -> T) -> T {
        let sources = self.sources.borrow().clone();
        write(WriteOptions::new().sparing(&sources).progress(&|_| check_signal()))
    }
}

/// An open file.
pub struct Source {
    pub reader: Reader,
    path: PathBuf,
    /// Frame 0, from when it is looked at until it is taken.
    first: Option<Frame>,
}

impl Source {
    /// Frame 0, which the next [`take`](Self::take) then need not decode.
    pub fn first(&mut self) -> Result<Frame> {
        let frame = self.take(0)?;
        Ok(self.first.insert(frame).clone())
    }

    pub fn take(&mut self, index: u64) -> Result<Frame> {
        if let Some(first) = self.first.take().filter(|_| index == 0) {
            return Ok(first);
        }
        let progress = (index == 0).then(|| Progress::new("reading"));
        let frame = self.reader.read(index)?;
        drop(progress);
        report(&self.path, self.reader.notes());
        Ok(frame)
    }
}

pub fn report(path: &Path, notes: &[String]) {
    notes.iter().for_each(|text| note(format_args!("{path:?}: {text}")));
}

#[derive(Args)]
pub struct Output {
    /// .nii, .nii.gz, .nrrd, .mha, .mhd, .tif, .png, .jpg, .exr, .ktx2, .npy or .raw
    #[arg(id = "output", value_name = "OUT")]
    path: PathBuf,
    /// Compress NRRD, MetaImage or KTX2
    #[arg(long, display_order = 900)]
    compress: bool,
    /// The quality of JPEG, from 1 to 100 [default: 95]
    #[arg(long, value_name = "N", display_order = 901, value_parser = clap::value_parser!(u8).range(1..=100))]
    quality: Option<u8>,
}

impl Output {
    pub fn kind(&self) -> Option<FileKind> {
        FileKind::from_extension(&self.path)
    }

    fn options<'a>(&self, options: WriteOptions<'a>) -> WriteOptions<'a> {
        let options = if self.compress { options.compressed() } else { options };
        self.quality.map_or(options, |quality| options.quality(quality))
    }

    /// Fails before the work is done if such a result is over the limit, or could not be written.
    pub fn check(&self, input: &Input, header: &Header) -> Result<()> {
        require!(self.quality.is_none() || self.kind() == Some(FileKind::Jpeg), "--quality is for JPEG");
        input.check_result_bytes(header.frame_bytes())?;
        let _interruptible = Interruptible::new();
        Ok(input.writing(|options| self.options(options).check_header(header, &self.path))?)
    }

    /// Writes each frame as `frame` makes it.
    pub fn write(&self, input: &Input, mut frame: impl FnMut(u64) -> Result<Frame>) -> Result<()> {
        // Until the first frame is made there is no file to clean up, so a signal may end the process at once.
        let mut started = None;
        let watched = |index| {
            let made = frame(index)?;
            let (progress, _) =
                started.get_or_insert_with(|| (Progress::new("writing"), Interruptible::new()));
            if made.header().frames > 1 {
                progress.set(index, made.header().frames);
            }
            anyhow::Ok(made)
        };
        let notes = input.writing(|options| self.options(options).save_frames(&self.path, watched));
        drop(started);
        notes.map(|notes| report(&self.path, &notes))
    }
}
