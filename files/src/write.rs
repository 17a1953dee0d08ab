//! Writing any file: the options, and the choice of a writer.

use std::fmt::{self, Debug};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use texelle_core::TextureDesc;

use crate::error::{Step, ensure};
use crate::formats::{exr, jpeg, ktx, meta_image, nifti, npy, nrrd, png, tiff};
use crate::holds::{fitted, kind_for, losses};
use crate::kind::has_extension;
use crate::output::{Progress, gzip_if};
use crate::{Cause, Error, FileKind, Frame, Header, HostTexture, Result};

/// Gives the next frame each time that a writer calls it.
pub type Frames<'a> = &'a mut dyn FnMut() -> Step<Frame>;

impl HostTexture {
    /// Writes the [`FileKind`] that the path's extension names. [`WriteOptions::save`] tells the rules.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        WriteOptions::new().save(self, path)
    }
}

/// How to write a file.
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct WriteOptions<'a> {
    compressed: bool,
    quality: Option<u8>,
    pub(crate) sources: &'a [PathBuf],
    pub(crate) progress: Option<Progress<'a>>,
}

impl Debug for WriteOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WriteOptions").field("compressed", &self.compressed).finish_non_exhaustive()
    }
}

impl<'a> WriteOptions<'a> {
    /// The options of [`HostTexture::save`].
    pub const fn new() -> Self {
        Self { compressed: false, quality: None, sources: &[], progress: None }
    }

    /// Compresses NRRD with gzip, and KTX2 and MetaImage with zlib. Other kinds are compressed always or never.
    pub const fn compressed(self) -> Self {
        Self { compressed: true, ..self }
    }

    /// Sets the quality of JPEG, from 1 to 100. The default is 95.
    pub const fn quality(self, quality: u8) -> Self {
        Self { quality: Some(quality), ..self }
    }

    /// Refuses to replace any of these files, by whatever path or link. [`Reader::files`](crate::Reader::files)
    /// lists those that a result is made from.
    pub const fn sparing(self, sources: &'a [PathBuf]) -> Self {
        Self { sources, ..self }
    }

    /// Tells `progress` how many bytes are in the file so far. If it breaks, the write is undone.
    pub const fn progress(self, progress: &'a dyn Fn(u64) -> ControlFlow<()>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Fails now if [`save`](Self::save) would refuse such a texture or path, so that no work is wasted.
    pub fn check(&self, desc: &TextureDesc, levels: u32, path: impl AsRef<Path>) -> Result<()> {
        self.check_header(&Header::of_texture(desc, levels), path)
    }

    /// Fails now if [`save_frames`](Self::save_frames) would refuse frames with this header, or the path.
    pub fn check_header(&self, header: &Header, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let check = || {
            kind_for(header, path)?;
            meta_image::data_file(path, self.compressed)?.map_or(Ok(()), |data| self.check_path(&data))?;
            self.check_path(path)
        };
        check().map_err(|cause| Error::writing(path, cause))
    }

    /// Writes the [`FileKind`] that the path's extension names, and gives notes for the user.
    ///
    /// Texels, layers or levels that the kind cannot hold are an error; a geometry, a note. After any
    /// failure, a file that was there is as it was.
    pub fn save(&self, texture: &HostTexture, path: impl AsRef<Path>) -> Result<Vec<String>> {
        self.save_frames(path, |_| Ok(texture.frame().clone()))
    }

    /// As [`save`](Self::save), for a series. It asks `frame` for each in turn, from 0, until it has as many as the
    /// first one's header tells of, and writes each before it asks for the next.
    ///
    /// It fails with the first error of `frame`, or if frames differ in size or type.
    pub fn save_frames<E: From<Error>>(
        &self,
        path: impl AsRef<Path>,
        mut frame: impl FnMut(u64) -> Result<Frame, E>,
    ) -> Result<Vec<String>, E> {
        let (path, first, mut failure) = (path.as_ref(), frame(0)?, None);
        let written = self.write(path, first, &mut |index| {
            frame(index).map_err(|error| {
                failure = Some(error);
                Cause::Cancelled
            })
        });
        written.map_err(|cause| failure.unwrap_or_else(|| Error::writing(path, cause).into()))
    }

    fn write(
        &self,
        path: &Path,
        first: Frame,
        later: &mut dyn FnMut(u64) -> Step<Frame>,
    ) -> Step<Vec<String>> {
        let kind = kind_for(&first.header, path)?;
        let mut notes = losses(&first.header, kind);
        let first =
            if matches!(kind, FileKind::Exr | FileKind::Ktx2) { first.narrowed(&mut notes)? } else { first };
        let first = kind_for(&first.header, path).and_then(|_| fitted(first, kind))?;
        let (header, mut first, mut index) = (&first.header.clone(), Some(first), 0);
        let frames = &mut || {
            let frame = first.take().map_or_else(|| fitted(later(index)?, kind), Ok)?;
            let layout =
                |header: &Header| (header.shape, header.extent, header.layers, header.levels, header.texel);
            ensure!(
                layout(&frame.header) == layout(header),
                "its frame {index} is {}, not {header}",
                frame.header
            );
            index += 1;
            Ok(frame)
        };

        if let Some(data) = meta_image::data_file(path, self.compressed)? {
            let mut length = 0;
            let staged_data = self.stage(&data, |out| {
                meta_image::write_data(header, frames, self.compressed, out).map(|written| length = written)
            })?;
            let length = self.compressed.then_some(length);
            let staged =
                self.stage(path, |out| meta_image::write_header(header, Some(&data), length, out))?;
            return staged_data.commit().and_then(|()| staged.commit()).map(|()| notes);
        }
        let staged = self.stage(path, |out| match kind {
            FileKind::Png => png::write(&frames()?, &mut notes, out),
            FileKind::Jpeg => jpeg::write(&frames()?, self.quality.unwrap_or(95), out),
            FileKind::Exr => exr::write(&frames()?, out),
            FileKind::Ktx2 => ktx::write(&frames()?, self.compressed, out),
            FileKind::Tiff => tiff::write(header, frames, out),
            FileKind::Nifti => {
                gzip_if(has_extension(path, "gz"), out, |out| nifti::write(header, frames, &mut notes, out))
            }
            FileKind::Nrrd => nrrd::write(header, frames, self.compressed, out),
            FileKind::MetaImage => meta_image::write(header, frames, self.compressed, out),
            FileKind::Npy => npy::write(header, frames, out),
            _ => (0..header.frames).try_for_each(|_| Ok(out.write_all(frames()?.as_bytes())?)),
        });
        staged?.commit().map(|()| notes)
    }
}
