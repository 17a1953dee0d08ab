//! Writing any file: what each kind holds, and replacing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format, TextureDesc};

use crate::array::{Array, Scalar};
use crate::error::{Step, ensure, unsupported};
use crate::formats::{exr, ktx, nifti, npy, nrrd, png};
use crate::host_texture::images;
use crate::kind::has_extension;
use crate::{Cause, Error, FileKind, HostTexture, Result};

impl HostTexture {
    /// Writes the [`FileKind`] that the path's extension names. [`WriteOptions::save`] tells the rules.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Vec<String>> {
        WriteOptions::new().save(self, path)
    }
}

type Progress<'a> = &'a dyn Fn(u64) -> ControlFlow<()>;

/// How to write a file.
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct WriteOptions<'a> {
    compress: bool,
    pub(crate) progress: Option<Progress<'a>>,
}

impl<'a> WriteOptions<'a> {
    /// The options of [`HostTexture::save`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Compresses NRRD with gzip, and KTX2 with zlib. Other kinds are compressed always or never.
    pub fn compress(self, compress: bool) -> Self {
        Self { compress, ..self }
    }

    /// Tells `progress` how many bytes are in the file so far. If it breaks, the write is undone.
    pub fn progress(self, progress: &'a dyn Fn(u64) -> ControlFlow<()>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// Fails now if [`save`](Self::save) would refuse such a texture or path, so that no work is wasted.
    pub fn check(&self, desc: &TextureDesc, levels: u32, path: impl AsRef<Path>) -> Result<FileKind> {
        let path = path.as_ref();
        let checked = kind_for(desc, levels, path).and_then(|kind| staging_file(path).map(|_| kind));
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
            FileKind::Png => png::write(texture, out),
            FileKind::Exr => exr::write(texture, out),
            FileKind::Ktx2 => ktx::write(texture, self.compress, out),
            FileKind::Nifti => {
                gzip_if(has_extension(path, "gz"), out, |out| nifti::write(texture, &mut notes, out))
            }
            FileKind::Nrrd => nrrd::write(texture, self.compress, out),
            FileKind::Npy => npy::write(texture, out),
            _ => Ok(out.write_all(texture.bytes())?),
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
        Png if !unsigned => {
            (format.to_string(), "EXR, NRRD, NPY and KTX2 can, or convert it to 8- or 16-bit unorm")
        }
        _ => return Ok(kind),
    };
    Err(unsupported!("{kind} cannot hold {lost}; {holders}"))
}

/// The codes of level 0 in R, G, B, A order and whole bytes, with the axes channel, x, y, and z or image.
pub(crate) fn codes(texture: &HostTexture) -> Step<Array> {
    let plain = texture.decompressed()?;
    let (format, [width, height, depth]) = (plain.format(), plain.extent().to_array());
    let bytes = if format.is_bgra() {
        remap(plain.bytes(), |[b, g, r, a]| [r, g, b, a])?.into()
    } else if format == Format::Rgb10a2Unorm {
        let unpack = |word| [0, 10, 20, 30].map(|shift| (u32::from_le_bytes(word) >> shift) as u16 & 1023);
        remap::<4, 8>(plain.bytes(), |word| bytemuck::cast(unpack(word)))?.into()
    } else {
        plain.levels[0].clone()
    };
    let sizes = [format.channels() as u32, width, height, depth * images(plain.desc())];
    Ok(Array { sizes: sizes.map(u64::from).into(), scalar: Scalar::of(format), bytes })
}

/// As [`codes`], for the kinds that have no halves.
pub(crate) fn codes_without_halves(texture: &HostTexture) -> Step<Array> {
    let array = codes(texture)?;
    if (texture.format().encoding(), array.scalar.bits()) != (Encoding::Float, 16) {
        return Ok(array);
    }
    let bytes = remap(&array.bytes, |half| texelle_core::f16::from_le_bytes(half).to_f32().to_le_bytes())?;
    Ok(Array { scalar: Scalar::F32, bytes: bytes.into(), ..array })
}

/// Turns each `N` bytes into `M`.
pub(crate) fn remap<const N: usize, const M: usize>(
    from: &[u8],
    map: impl Fn([u8; N]) -> [u8; M],
) -> Step<Vec<u8>> {
    let mut to = zeroed::<u8>((from.len() / N) as u64 * M as u64)?;
    to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0).for_each(|(to, &from)| *to = map(from));
    Ok(to)
}

pub(crate) fn gzip_if(
    gzip: bool,
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> Step<()>,
) -> Step<()> {
    if !gzip {
        return write(out);
    }
    let mut encoder = GzEncoder::new(out, Compression::new(3));
    write(&mut encoder)?;
    Ok(encoder.try_finish()?)
}

/// A file being written.
pub(crate) type Output<'a> = BufWriter<Watched<'a>>;

/// A file that reports its growth, and fails once it is told to stop.
pub(crate) struct Watched<'a> {
    file: &'a File,
    written: u64,
    progress: Option<Progress<'a>>,
    cancelled: bool,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancelled =
            self.cancelled || self.progress.is_some_and(|report| report(self.written).is_break());
        if self.cancelled {
            return Err(io::Error::other(Cause::Cancelled));
        }
        let count = self.file.write(&bytes[..bytes.len().min(1 << 24)])?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

/// Writes a file beside `path`, and renames it to that once it is whole and on the disk.
pub(crate) fn replace(
    path: &Path,
    progress: Option<Progress<'_>>,
    write: impl FnOnce(&mut Output<'_>) -> Step<()>,
) -> Step<()> {
    // A link keeps pointing at the file that it named.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let staged = staging_file(path)?;
    let watched = Watched { file: staged.as_file(), written: 0, progress, cancelled: false };
    let mut out = BufWriter::with_capacity(1 << 16, watched);
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    if out.into_parts().0.cancelled {
        return Err(Cause::Cancelled);
    }
    written?;
    staged.as_file().sync_all()?;
    staged.persist(path).map_err(|failed| Cause::Io(failed.error))?;
    Ok(())
}

/// A new file beside `path`, with the permissions that writing to `path` would leave.
fn staging_file(path: &Path) -> Step<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "the folder {folder:?} does not exist");
    let create = |name: &Path| File::create_new(name);
    let staged = tempfile::Builder::new().prefix(".texelle-").make_in(folder, create).map_err(Cause::Io)?;
    if let Ok(old) = path.metadata() {
        ensure!(old.is_file(), "it is not a regular file");
        ensure!(!old.permissions().readonly(), "it is read-only");
        staged.as_file().set_permissions(old.permissions())?;
    }
    Ok(staged)
}
