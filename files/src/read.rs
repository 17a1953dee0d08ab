//! Reading any file: the options, and what all readers share.

use std::io::BufRead;
use std::panic::catch_unwind;
use std::path::Path;

use texelle_core::{Encoding, Extent, Format, Shape, TextureDesc};

use crate::array::swap_bytes;
use crate::error::{Step, ensure, invalid};
use crate::formats::{dds, exr, jpeg, ktx, nifti, npy, nrrd, plain_pictures, png, tiff};
use crate::host_texture::{check_layout, level_bytes};
use crate::input::Input;
use crate::{Cause, Error, FileKind, HostTexture, Result};

impl HostTexture {
    /// Reads a file of any [`FileKind`]. [`ReadOptions`] gives more say.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().open(path)
    }
}

/// What a file does not say of itself, and how large it may be.
///
/// ```no_run
/// # use texelle_files::ReadOptions;
/// let normals = ReadOptions::new().srgb(false).open("normals.png")?;
/// let tenth = ReadOptions::new().frame(9).limit(1 << 30).open("bold.nii.gz")?;
/// # Ok::<(), texelle_files::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ReadOptions {
    pub(crate) limit: u64,
    pub(crate) channels: bool,
    pub(crate) frame: Option<u64>,
    pub(crate) mapped: bool,
    srgb: Option<bool>,
    shape: Option<Shape>,
    raw: Option<Raw>,
}

/// The layout of a file of bare texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Raw {
    /// Its size.
    pub extent: Extent,
    /// Its format.
    pub format: Format,
    /// The bytes before the first texel.
    pub offset: u64,
    /// Whether the most significant byte of a channel comes first.
    pub big_endian: bool,
}

impl Raw {
    /// Little-endian texels from the first byte to the last.
    pub const fn new(extent: Extent, format: Format) -> Self {
        Self { extent, format, offset: 0, big_endian: false }
    }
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
        let limit = Self::DEFAULT_LIMIT;
        Self { limit, channels: false, frame: None, mapped: false, srgb: None, shape: None, raw: None }
    }

    /// Refuses a file that decodes to more bytes than this, before decoding it.
    pub const fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// Says that the last axis of an NPY array, or the first of an NRRD array, holds channels.
    pub const fn channels(self, channels: bool) -> Self {
        Self { channels, ..self }
    }

    /// Picks a frame of a 4D NIfTI or NRRD file, a page of a TIFF file or a part of an EXR file, from 0.
    pub const fn frame(self, frame: u64) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Takes 8-bit colour as sRGB or as linear, whatever the file says. The bytes stay as they are.
    pub const fn srgb(self, srgb: bool) -> Self {
        Self { srgb: Some(srgb), ..self }
    }

    /// Gives the texture this shape, as [`HostTexture::reshaped`] does.
    pub const fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Reads the file as bare texels, whatever its name.
    pub const fn raw(self, raw: Raw) -> Self {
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

    /// Reads a file of any [`FileKind`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<HostTexture> {
        let path = path.as_ref();
        // The decoders are other people's, and damaged files make some of them panic.
        let read =
            catch_unwind(|| self.read(path)).unwrap_or_else(|_| Err(Cause::damaged("its decoder panicked")));
        read.map_err(|cause| Error::reading(path, cause))
    }

    fn read(&self, path: &Path) -> Step<HostTexture> {
        let (input, mut job) = (&mut Input::open(path)?, Job::new(self));
        let mut texture = match self.raw {
            Some(raw) => read_raw(input, raw, &job)?,
            None => {
                // Editors on Windows put a byte order mark before a text header.
                if input.reader.fill_buf()?.starts_with("\u{FEFF}".as_bytes()) {
                    input.skip(3)?;
                }
                let job = &mut job;
                match FileKind::identify(path, input.reader.fill_buf()?)? {
                    FileKind::Png => png::read(input, job),
                    FileKind::Jpeg => jpeg::read(input, job),
                    FileKind::Tiff => tiff::read(input, job),
                    FileKind::Pnm => plain_pictures::read_pnm(input, job),
                    FileKind::Hdr => plain_pictures::read_hdr(input, job),
                    FileKind::Exr => exr::read(input, job),
                    FileKind::Ktx2 => ktx::read(input, job),
                    FileKind::Dds => dds::read(input, job),
                    FileKind::Nifti => nifti::read(input, path, job),
                    FileKind::Nrrd => nrrd::read(input, path, job),
                    FileKind::Npy => npy::read(input, job),
                    FileKind::Raw => unreachable!("no signature marks a raw file"),
                }?
            }
        };
        if !job.framed {
            job.pick_frame(1, "frame")?;
        }
        if texture.geometry.take_if(|geometry| !geometry.is_finite()).is_some() {
            job.note("its position in the world is not finite, and is left out");
        }
        if let Some(srgb) = self.srgb {
            texture.desc.format = with_srgb(texture.format(), srgb)?;
        }
        if let Some(shape) = self.shape {
            texture = texture.reshaped(shape)?;
        }
        texture.desc.label = path.file_name().unwrap_or_default().to_string_lossy().into();
        texture.notes = job.notes;
        Ok(texture)
    }
}

/// One read in progress.
pub(crate) struct Job<'a> {
    pub options: &'a ReadOptions,
    pub notes: Vec<String>,
    /// Whether the reader has heeded the `frame` option.
    framed: bool,
}

impl<'a> Job<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self { options, notes: Vec::new(), framed: false }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Checks a decoded size, which saturates where it overflows, against the limit.
    pub fn allow(&self, bytes: u64) -> Step<u64> {
        let limit = self.options.limit;
        ensure!(bytes <= i64::MAX as u64, "its sizes overflow: no memory could hold them");
        if bytes <= limit { Ok(bytes) } else { Err(Cause::TooLarge { bytes, limit }) }
    }

    /// Checks a texture before it is decoded, and gives its bytes.
    pub fn allow_texture(&self, desc: &TextureDesc, levels: u32) -> Step<u64> {
        check_layout(desc, levels as usize)?;
        self.allow((0..levels).map(|level| level_bytes(desc, level)).fold(0, u64::saturating_add))
    }

    /// Which of `count` frames, pages or parts to read.
    pub fn pick_frame(&mut self, count: u64, noun: &str) -> Step<u64> {
        self.framed = true;
        if self.options.frame.is_none() && count > 1 {
            self.note(format!("this is {noun} 0 of {count}; the `frame` option picks another"));
        }
        let frame = self.options.frame.unwrap_or(0);
        ensure!(frame < count, "it has no {noun} {frame}: it has {count}, counted from 0");
        Ok(frame)
    }
}

fn read_raw(input: &mut Input, raw: Raw, job: &Job<'_>) -> Step<HostTexture> {
    let Raw { extent, format, offset, big_endian } = raw;
    let desc = TextureDesc::new(extent, format);
    let (needed, held) = (job.allow_texture(&desc, 1)?, input.length.saturating_sub(offset));
    ensure!(held == needed, "it holds {held} bytes of texels, where {extent} {format} takes {needed}");
    input.skip(offset)?;
    let bytes = if big_endian && !format.is_compressed() {
        let mut bytes = input.vec(needed)?;
        swap_bytes(&mut bytes, if format == Format::Rgb10a2Unorm { 4 } else { format.bits() as usize / 8 });
        bytes.into()
    } else {
        input.bytes(needed, job.options)?
    };
    Ok(HostTexture::from_levels(desc, vec![bytes])?)
}

/// The format with the same bytes that is, or is not, sRGB.
fn with_srgb(format: Format, srgb: bool) -> Step<Format> {
    if srgb == (format.encoding() == Encoding::Srgb) {
        return Ok(format);
    }
    let name = format.to_string().replace("uint", "unorm");
    let twin = if srgb { name + "srgb" } else { name.replace("srgb", "") };
    twin.parse().map_err(|_| invalid!("its format, {format}, cannot be sRGB: only 8-bit colour can"))
}
