//! The kinds of file, by name and by signature.

use std::fmt::{self, Display};
use std::path::Path;

use crate::error::{Step, ensure, invalid, unsupported};
use crate::job::Job;

/// A kind of file. All are read; those that are written say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// `.png`. Written too.
    Png,
    /// `.jpg`, `.jpeg`. Written too.
    Jpeg,
    /// `.tif`, `.tiff`. A stack of pages is a volume. Written too.
    Tiff,
    /// `.pbm`, `.pgm`, `.ppm`, `.pnm`, `.pam`.
    Pnm,
    /// Radiance's `.hdr`.
    Hdr,
    /// OpenEXR's `.exr`. Written too.
    Exr,
    /// `.ktx2`. Written too, and holds every texture.
    Ktx2,
    /// `.dds`.
    Dds,
    /// NIfTI-1 and NIfTI-2: `.nii`, `.nii.gz`, or `.hdr` beside `.img`. The first two are written too.
    Nifti,
    /// `.nrrd`, or a detached `.nhdr`. The first is written too.
    Nrrd,
    /// NumPy's `.npy`. Written too.
    Npy,
    /// `.raw`: bare texels, read with a [`RawDesc`](crate::RawDesc). Written too.
    Raw,
    /// MetaImage: `.mha`, or `.mhd` beside its data. Written too.
    MetaImage,
}

type Signatures = &'static [&'static [u8]];

const KINDS: &[(FileKind, &str, &[&str], Signatures)] = &[
    (FileKind::Png, "PNG", &["png"], &[b"\x89PNG"]),
    (FileKind::Jpeg, "JPEG", &["jpg", "jpeg"], &[b"\xFF\xD8\xFF"]),
    (FileKind::Tiff, "TIFF", &["tif", "tiff"], &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]),
    (
        FileKind::Pnm,
        "PNM",
        &["pnm", "pbm", "pgm", "ppm", "pam"],
        &[b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"P7"],
    ),
    (FileKind::Hdr, "Radiance HDR", &["hdr"], &[b"#?"]),
    (FileKind::Exr, "EXR", &["exr"], &[b"\x76\x2F\x31\x01"]),
    (FileKind::Ktx2, "KTX2", &["ktx2"], &[b"\xABKTX 20"]),
    (FileKind::Dds, "DDS", &["dds"], &[b"DDS "]),
    // The header's length, 348 or 540, in either byte order.
    (
        FileKind::Nifti,
        "NIfTI",
        &["nii", "nii.gz"],
        &[b"\x5C\x01\0\0", b"\0\0\x01\x5C", b"\x1C\x02\0\0", b"\0\0\x02\x1C"],
    ),
    (FileKind::Nrrd, "NRRD", &["nrrd", "nhdr"], &[b"NRRD"]),
    (FileKind::Npy, "NPY", &["npy"], &[b"\x93NUMPY"]),
    (FileKind::Raw, "raw", &["raw"], &[]),
    (FileKind::MetaImage, "MetaImage", &["mha", "mhd"], &[b"ObjectType", b"NDims"]),
];

pub(crate) const GZIP: &[u8] = b"\x1F\x8B";

pub(crate) const DICOM: &str = "DICOM, which `dcm2niix` converts to NIfTI";

pub(crate) const CAMERA_RAW: &str =
    "a camera's raw picture, which darktable or `dcraw -T` develops into TIFF";

/// Files that only their extensions tell apart. Most cameras' files begin as TIFF does.
const NAMED_STRANGERS: &[(&[&str], &str)] = &[
    (&["3fr", "arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2", "srw"], CAMERA_RAW),
    (&["mgh", "mgz"], "a FreeSurfer volume, which `mri_convert` converts to NIfTI"),
];

/// Files that people mistake for ours: where the signature is, what it is, and what it means.
const STRANGERS: &[(usize, &[u8], &str)] = &[
    (0, b"\xABKTX 11", "KTX 1, which `ktx2ktx2` converts to KTX2"),
    (0, b"\x13\xAB\xA1\x5C", "ASTC"),
    (0, b"sB", "Basis Universal"),
    (0, b"PK\x03\x04", "a ZIP or NPZ archive"),
    (0, GZIP, "a gzip stream"),
    (0, b"BZh", "a bzip2 stream"),
    (0, b"\xFF\x0A", "JPEG XL"),
    (4, b"JXL ", "JPEG XL"),
    (4, b"jP  ", "JPEG 2000"),
    (0, b"GIF8", "GIF"),
    (0, b"BM", "BMP"),
    (0, b"PF\n", "PFM"),
    (0, b"Pf\n", "PFM"),
    (8, b"WEBP", "WebP"),
    (4, b"ftyp", "HEIF, AVIF or MP4"),
    // DICOM without a preamble begins with a tag of group 2 or 8.
    (0, b"\x02\0\0\0UL", DICOM),
    (0, b"\x08\0\0\0", DICOM),
    (0, b"\x08\0\x05\0", DICOM),
    (0, b"version https://git-lfs", "a Git LFS pointer, whose file `git lfs pull` fetches"),
    (0, b"\xFF\xFE", "UTF-16 text"),
    (0, b"\xFE\xFF", "UTF-16 text"),
];

impl FileKind {
    /// The kind that a path's extension names, in any case.
    pub fn from_extension(path: impl AsRef<Path>) -> Option<Self> {
        let named = |extensions: &[&str]| extensions.iter().any(|e| has_extension(path.as_ref(), e));
        KINDS.iter().find(|(_, _, extensions, _)| named(extensions)).map(|row| row.0)
    }

    /// The kind of the file that begins with `start`. An extension that names another kind is an error.
    pub(crate) fn identify(path: &Path, start: &[u8], job: &Job) -> Step<Self> {
        ensure!(!start.is_empty(), "it is empty");
        let named = Self::from_extension(path);
        let found = KINDS.iter().find(|row| row.3.iter().any(|signature| start.starts_with(signature)));
        let stranger =
            STRANGERS.iter().find(|(at, bytes, _)| start.get(*at..).is_some_and(|s| s.starts_with(bytes)));
        // DICOM's preamble is free, and often looks like the start of a TIFF file.
        let marked = start.get(128..132) == Some(b"DICM") && found.is_none_or(|row| row.0 == Self::Tiff);
        if marked || found.is_none() && ["dcm", "dicom", "ima"].iter().any(|name| has_extension(path, name)) {
            return Err(unsupported!("Texelle does not read what it holds: {DICOM}"));
        }
        if let Some((_, what)) =
            NAMED_STRANGERS.iter().find(|row| row.0.iter().any(|name| has_extension(path, name)))
        {
            return Err(unsupported!("Texelle does not read what it holds: {what}"));
        }
        match (named, found) {
            // Its fields come in any order.
            (Some(Self::MetaImage), None) if stranger.is_none() => Ok(Self::MetaImage),
            (Some(Self::Raw), _) => {
                Err(invalid!("a raw file does not tell its size and format: give {}", job.option("raw")))
            }
            (Some(Self::Nifti), None) if start.starts_with(GZIP) => Ok(Self::Nifti),
            (None, None) if start.starts_with(GZIP) && has_extension(path, "hdr.gz") => Ok(Self::Nifti),
            (Some(Self::Hdr), Some((Self::Nifti, ..))) => Ok(Self::Nifti),
            (Some(named), Some((found, _, extensions, _))) if named != *found => {
                Err(invalid!("it is named as {named} but holds {found}: rename it to .{}", extensions[0]))
            }
            (_, Some((found, ..))) => Ok(*found),
            _ => Err(match (stranger, named) {
                (Some((_, _, what)), _) => unsupported!("Texelle does not read what it holds: {what}"),
                (None, Some(named)) => invalid!("it is named as {named}, but does not begin as {named} does"),
                (None, None) => {
                    let known = KINDS.iter().filter(|row| row.0 != Self::Raw).map(|row| row.1);
                    let known = known.collect::<Vec<_>>().join(", ");
                    unsupported!("it is none of {known}; for bare texels, give {}", job.option("raw"))
                }
            }),
        }
    }
}

impl Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(KINDS[*self as usize].1)
    }
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'))
}
