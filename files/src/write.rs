//! Writing any file: the options, and what each kind holds.

use std::fmt::{self, Debug};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

use texelle_core::{Format, TextureDesc};

use crate::error::{Step, ensure, unsupported};
use crate::formats::{exr, ktx, nifti, npy, nrrd, png};
use crate::host_texture::images;
use crate::kind::has_extension;
use crate::output::{Progress, gzip_if, replace, staging_file};
use crate::scalar::Scalar;
use crate::{Error, FileKind, HostTexture, Result};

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
        Self { compressed: false, progress: None }
    }

    /// Compresses NRRD with gzip, and KTX2 with zlib. Other kinds are compressed always or never.
    pub const fn compressed(self) -> Self {
        Self { compressed: true, ..self }
    }

    /// Tells `progress` how many bytes are in the file so far. If it breaks, the write is undone.
    pub const fn progress(self, progress: &'a dyn Fn(u64) -> ControlFlow<()>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Fails now if [`save`](Self::save) would refuse such a texture or path, so that no work is wasted.
    pub fn check(&self, desc: &TextureDesc, levels: u32, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let checked = kind_for(desc, levels, path).and_then(|_| staging_file(path)).map(drop);
        checked.map_err(|cause| Error::writing(path, cause))
    }

    /// Writes the [`FileKind`] that the path's extension names, and gives notes for the user.
    ///
    /// Texels, layers or levels that the kind cannot hold are an error; a geometry, a note. After any
    /// failure, a file that was there is as it was.
    pub fn save(&self, texture: &HostTexture, path: impl AsRef<Path>) -> Result<Vec<String>> {
        let path = path.as_ref();
        self.write(texture, path).map_err(|cause| Error::writing(path, cause))
    }

    fn write(&self, texture: &HostTexture, path: &Path) -> Step<Vec<String>> {
        let (kind, mut notes) = (kind_for(texture.desc(), texture.levels(), path)?, Vec::new());
        if let Some(geometry) = texture.geometry() {
            ensure!(geometry.is_finite(), "its position in the world is not finite");
            if !matches!(kind, FileKind::Nifti | FileKind::Nrrd) {
                notes.push(format!("{kind} does not keep spacing and position; NIfTI and NRRD do"));
            }
        }
        replace(path, self.progress, |out| match kind {
            FileKind::Png => png::write(texture, &mut notes, out),
            FileKind::Exr => exr::write(texture, out),
            FileKind::Ktx2 => ktx::write(texture, self.compressed, out),
            FileKind::Nifti => {
                gzip_if(has_extension(path, "gz"), out, |out| nifti::write(texture, &mut notes, out))
            }
            FileKind::Nrrd => nrrd::write(texture, self.compressed, out),
            FileKind::Npy => npy::write(texture, out),
            _ => Ok(out.write_all(texture.as_bytes())?),
        })?;
        Ok(notes)
    }
}

/// The kind that a path names, if it is written and can hold such a texture.
fn kind_for(desc: &TextureDesc, levels: u32, path: &Path) -> Step<FileKind> {
    use FileKind::*;
    let kind = FileKind::from_extension(path).filter(|_| !has_extension(path, "nhdr"));
    let Some(kind @ (Png | Exr | Ktx2 | Nifti | Nrrd | Npy | Raw)) = kind else {
        return Err(unsupported!("Texelle writes .png, .exr, .ktx2, .nii, .nii.gz, .nrrd, .npy and .raw"));
    };
    let format = desc.format.decompressed();
    let unsigned = matches!(Scalar::of(format), Scalar::U8 | Scalar::U16) && format != Format::Rgb10a2Unorm;
    let (lost, holders) = match kind {
        Ktx2 if desc.format.is_compressed() && desc.shape.dimensions() == 1 => {
            ("compressed blocks in 1D".into(), "it can once they are decompressed")
        }
        Ktx2 => return Ok(kind),
        _ if levels > 1 => (format!("{levels} mip levels"), "KTX2 can"),
        Png | Exr | Nifti | Nrrd if images(desc) > 1 => {
            (format!("a {} texture", desc.shape), "KTX2 and NPY can")
        }
        Png | Exr if desc.extent.depth() > 1 => ("a 3D texture".into(), "NIfTI, NRRD, NPY and KTX2 can"),
        Png | Exr if Scalar::of(format) == Scalar::I32 => (format.to_string(), "NRRD, NPY and KTX2 can"),
        Png if !unsigned => (
            format.to_string(),
            "EXR, NRRD, NPY and KTX2 can, or convert it to unorm, with a window on its values",
        ),
        _ => return Ok(kind),
    };
    Err(unsupported!("{kind} cannot hold {lost}; {holders}"))
}
