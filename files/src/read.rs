//! Reading any file: the options, and the choice of a reader.

use std::io::BufRead;
use std::panic::catch_unwind;
use std::path::Path;

use texelle_core::{Encoding, Format, Shape};

use crate::error::{Step, invalid};
use crate::formats::{dds, exr, hdr, jpeg, ktx, nifti, npy, nrrd, png, pnm, raw, tiff};
use crate::input::Input;
use crate::job::Job;
use crate::{Cause, Error, FileKind, HostTexture, RawDesc, Result};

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
    pub(crate) mapped: bool,
    srgb: Option<bool>,
    shape: Option<Shape>,
    raw: Option<RawDesc>,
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
            mapped: false,
            srgb: None,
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

    /// Refuses a file that decodes to more bytes than this, before decoding it.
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

    /// Takes 8-bit colour as sRGB, whatever the file says. The bytes stay as they are.
    pub const fn srgb(self) -> Self {
        Self { srgb: Some(true), ..self }
    }

    /// Takes 8-bit colour as linear, whatever the file says. The bytes stay as they are.
    pub const fn linear(self) -> Self {
        Self { srgb: Some(false), ..self }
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

    /// Reads a file of any [`FileKind`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<HostTexture> {
        let path = path.as_ref();
        // The decoders are other people's, and damaged files make some of them panic.
        let read =
            catch_unwind(|| self.read(path)).unwrap_or_else(|_| Err(Cause::damaged("its decoder panicked")));
        read.map_err(|cause| Error::reading(path, cause))
    }

    fn read(&self, path: &Path) -> Step<HostTexture> {
        let header = nifti::header_of(path).filter(|_| self.raw.is_none());
        let path = header.as_deref().unwrap_or(path);
        let (input, mut job) = (&mut Input::open(path)?, Job::new(self));
        let mut texture = match self.raw {
            Some(desc) => raw::read(input, desc, &job)?,
            None => {
                // Editors on Windows put a byte order mark before a text header.
                if input.reader.fill_buf()?.starts_with("\u{FEFF}".as_bytes()) {
                    input.skip(3)?;
                }
                let job = &mut job;
                match FileKind::identify(path, input.reader.fill_buf()?, job)? {
                    FileKind::Png => png::read(input, job),
                    FileKind::Jpeg => jpeg::read(input, job),
                    FileKind::Tiff => tiff::read(input, job),
                    FileKind::Pnm => pnm::read(input, job),
                    FileKind::Hdr => hdr::read(input, job),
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

/// The format with the same bytes that is, or is not, sRGB.
fn with_srgb(format: Format, srgb: bool) -> Step<Format> {
    if srgb == (format.encoding() == Encoding::Srgb) {
        return Ok(format);
    }
    let name = format.to_string().replace("uint", "unorm");
    let twin = if srgb { name + "srgb" } else { name.replace("srgb", "") };
    twin.parse().map_err(|_| invalid!("its format, {format}, cannot be sRGB: only 8-bit colour can"))
}
