//! The options for reading a file.

use std::path::Path;

use texelle_core::Shape;

use crate::reader::guarded;
use crate::{Alpha, Curve, HostTexture, RawDesc, Reader, Result};

impl HostTexture {
    /// Reads a file of any [`FileKind`](crate::FileKind). [`ReadOptions`] gives more say.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().open(path)
    }
}

/// What a file does not say of itself, and how large it may be.
///
/// ```no_run
/// # use texelle_files::ReadOptions;
/// let normals = ReadOptions::new().linear().open("normals.png")?;
/// let tenth = ReadOptions::new().frame(9).limit(1 << 30).open("bold.nii.gz")?;
/// # Ok::<(), texelle_files::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ReadOptions {
    pub(crate) limit: u64,
    pub(crate) channels: bool,
    pub(crate) frame: Option<u64>,
    pub(crate) part: Option<u64>,
    pub(crate) mapped: bool,
    pub(crate) indexed: bool,
    pub(crate) any_data_file: bool,
    pub(crate) curve: Option<Curve>,
    pub(crate) alpha: Option<Alpha>,
    pub(crate) shape: Option<Shape>,
    pub(crate) raw: Option<RawDesc>,
    pub(crate) spell: fn(&str) -> String,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl ReadOptions {
    /// The default [`limit`](Self::limit): 16 GiB.
    pub const DEFAULT_LIMIT: u64 = 16 << 30;

    /// The options of [`HostTexture::open`].
    pub const fn new() -> Self {
        Self {
            limit: Self::DEFAULT_LIMIT,
            channels: false,
            frame: None,
            part: None,
            mapped: false,
            indexed: false,
            any_data_file: false,
            curve: None,
            alpha: None,
            shape: None,
            raw: None,
            spell: |method| format!("the `{method}` option"),
        }
    }

    /// Has errors and notes call an option what the program's user calls it. `spell` gets the name of its
    /// method, such as `raw`, and might give `--raw`.
    pub const fn spelling(self, spell: fn(&str) -> String) -> Self {
        Self { spell, ..self }
    }

    /// Refuses a file, or a frame of a series, that decodes to more bytes than this, before decoding it.
    pub const fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// Says that the last axis of an NPY array, or the first of an NRRD array, holds channels.
    pub const fn channels(self) -> Self {
        Self { channels: true, ..self }
    }

    /// Picks a frame of a 4D scan or a TIFF hyperstack, a page of another TIFF file or a part of an EXR
    /// file, from 0.
    pub const fn frame(self, frame: u64) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Picks one of the separate images in a TIFF or EXR file, such as a series of an OME-TIFF, from 0.
    pub const fn part(self, part: u64) -> Self {
        Self { part: Some(part), ..self }
    }

    /// Takes 8-bit colour as sRGB, whatever the file says. The bytes stay as they are.
    pub const fn srgb(self) -> Self {
        Self { curve: Some(Curve::Srgb), ..self }
    }

    /// Takes a picture's codes as linear, whatever the file says. The bytes stay as they are.
    pub const fn linear(self) -> Self {
        Self { curve: Some(Curve::Linear), ..self }
    }

    /// Gives the last of two or four channels this meaning, whatever the file says. The bytes stay as they are.
    pub const fn alpha(self, alpha: Alpha) -> Self {
        Self { alpha: Some(alpha), ..self }
    }

    /// Gives a palette picture as its indices, in `r8uint`, with the palette in its [`Metadata`](crate::Metadata).
    pub const fn indexed(self) -> Self {
        Self { indexed: true, ..self }
    }

    /// Lets a detached header name a data file outside its own folder. A stranger's header can then have any file
    /// that the process may read taken as its texels.
    pub const fn any_data_file(self) -> Self {
        Self { any_data_file: true, ..self }
    }

    /// Gives the texture this shape, as [`HostTexture::reshaped`] does.
    pub const fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Reads the file as bare texels, whatever its name.
    pub const fn raw(self, raw: RawDesc) -> Self {
        Self { raw: Some(raw), ..self }
    }

    /// Maps texels into memory, rather than reading them, where they are 64 MiB or more and lie in the
    /// file as they do in a texture. The file may then be larger than the host's memory.
    ///
    /// # Safety
    ///
    /// Nothing may change or shorten the file while the texture or a clone of it lives. Saving over it
    /// with this crate is safe, since that replaces the file.
    pub const unsafe fn mapped(self) -> Self {
        Self { mapped: true, ..self }
    }

    /// Reads a file's header, and decodes no texels yet.
    ///
    /// It fails if the header is damaged, if a frame is over the limit, or if uncompressed data is truncated.
    pub fn reader(&self, path: impl AsRef<Path>) -> Result<Reader> {
        Reader::open(path.as_ref(), self)
    }

    /// Reads a file of any [`FileKind`](crate::FileKind) as a texture.
    ///
    /// It gets one frame of a series, and 64-bit numbers in 32 bits, each with a [note](HostTexture::notes).
    /// More than four channels count as frames. [`reader`](Self::reader) gives all of these as they are.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<HostTexture> {
        let path = path.as_ref();
        let mut reader = Self { frame: None, ..self.clone() }.reader(path);
        let channels = reader.as_ref().map_or(1, |reader| reader.header().texel.channels() as u64);
        if channels <= 4 && self.frame.is_some() {
            reader = self.reader(path);
        }
        let mut reader = reader?;
        let (apart, frames) = (if channels > 4 { channels } else { 1 }, reader.header().frames);
        let job = &mut reader.job;
        (job.options.frame, job.one_frame) = (self.frame, true);
        let index = match job.framed {
            true if apart == 1 => 0,
            _ => guarded(path, || job.pick_frame(frames.saturating_mul(apart), "frame"))?,
        };
        let frame = reader.read(index / apart)?;
        guarded(path, || {
            let frame = if apart > 1 { frame.swizzled(&[(index % apart) as usize])? } else { frame };
            let label = path.file_name().unwrap_or_default().to_string_lossy();
            if frame.header().has_hidden_curve() {
                let texel = frame.header().texel;
                reader.job.note(format!(
                    "its codes are sRGB, and {texel} samples them as they are; `linearized` gives the light"
                ));
            }
            Ok(HostTexture::labelled(&frame, &label, reader.notes())?)
        })
    }
}
