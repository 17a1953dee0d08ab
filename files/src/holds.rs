//! What each kind of file holds: what it refuses, what it takes in other terms, and what it loses.

use std::path::Path;

use texelle_core::{Encoding, Format};

use crate::error::{Step, ensure, unsupported};
use crate::formats::{nifti, nrrd};
use crate::kind::has_extension;
use crate::{Alpha, Curve, FileKind, Frame, Geometry, Header, Metadata, Scalar, Space};

/// The kind that a path names, if it is written and can hold such frames.
pub fn kind_for(header: &Header, path: &Path) -> Step<FileKind> {
    use FileKind::*;
    let kind = FileKind::from_extension(path).filter(|_| !has_extension(path, "nhdr"));
    let Some(kind) = kind.filter(|kind| !matches!(kind, Pnm | Hdr | Dds)) else {
        return Err(unsupported!(
            "Texelle writes .png, .jpg, .tif, .exr, .ktx2, .nii, .nii.gz, .nrrd, .mha, .mhd, .npy and .raw"
        ));
    };
    ensure!(
        header.geometry.as_ref().is_none_or(|place| place.is_finite()),
        "its position in the world is not finite"
    );
    let stored = header.without_palette().texel;
    let (texel, scalar, packed) =
        (stored.decompressed(), stored.scalar(), stored == Format::Rgb10a2Unorm.into());
    let (lost, holders) = match kind {
        Png | Jpeg | Exr | Ktx2 if header.frames > 1 => (
            format!("{} frames", header.frames),
            "NIfTI, NRRD, MetaImage, TIFF and NPY can, or pick one frame",
        ),
        _ if scalar == Scalar::Bf16 && kind != Raw => (texel.to_string(), "convert it to float32"),
        Png | Jpeg | Exr | Ktx2 if texel.channels() > 4 => {
            (texel.to_string(), "NIfTI, NRRD, MetaImage, TIFF and NPY can")
        }
        Ktx2 if texel != stored && header.shape.dimensions() == 1 => {
            ("compressed blocks in 1D".into(), "it can once they are decompressed")
        }
        Ktx2 => return Ok(kind),
        _ if header.levels > 1 => (format!("{} mip levels", header.levels), "KTX2 can"),
        Npy | Raw => return Ok(kind),
        _ if header.images() > 1 => (format!("a {} texture", header.shape), "KTX2 and NPY can"),
        Png | Jpeg | Exr if header.extent.depth() > 1 => {
            ("a 3D texture".into(), "NIfTI, NRRD, TIFF, NPY and KTX2 can, or pick one slice")
        }
        Exr if scalar == Scalar::I32 => (texel.to_string(), "NRRD, NPY and KTX2 can"),
        Jpeg if scalar == Scalar::U16 && texel.is_integer() => {
            (texel.to_string(), "PNG and TIFF can, or convert it to 8 bits, with a window on its values")
        }
        Png | Jpeg if !scalar.is_integer() && texel.channels() >= 3 => (
            texel.to_string(),
            "EXR, TIFF, NRRD, NPY and KTX2 can, or convert it to rgb8unormsrgb or rgba8unormsrgb",
        ),
        Png | Jpeg if packed || !matches!(scalar, Scalar::U8 | Scalar::U16) => (
            texel.to_string(),
            "EXR, TIFF, NRRD, NPY and KTX2 can, or convert it to 8 bits, with a window on its values",
        ),
        Tiff if packed => (texel.to_string(), "EXR and KTX2 can"),
        Jpeg if scalar != Scalar::U8 && texel.channels() == 1 => {
            (texel.to_string(), "PNG and TIFF can, or convert it to the format r8unorm")
        }
        Jpeg if scalar != Scalar::U8 || texel.channels().is_multiple_of(2) => {
            (texel.to_string(), "PNG and TIFF can, or convert it to the format rgb8unormsrgb")
        }
        Jpeg if header.extent.to_array().iter().any(|&n| n > 65535) => {
            (format!("{} texels", header.extent), "PNG can")
        }
        _ => return Ok(kind),
    };
    Err(unsupported!("{kind} cannot hold {lost}; {holders}"))
}

/// The frame with the same meaning in the terms that a kind of file has.
pub fn fitted(mut frame: Frame, kind: FileKind) -> Step<Frame> {
    use FileKind::*;
    // A swizzle may have made colour of grey, which its profile does not describe.
    let channels = frame.header.without_palette().texel.channels();
    frame.header.metadata.profile =
        crate::profile::suited(frame.header.metadata.profile.as_deref(), channels);
    if kind != Png {
        frame = frame.without_palette()?;
    }
    if matches!(kind, Exr | Ktx2) {
        frame = frame.without_profile()?;
    }
    let (texel, metadata) = (frame.header.texel.decompressed(), frame.header.metadata.clone());
    if matches!(kind, Png | Tiff)
        && metadata.alpha == Alpha::Premultiplied
        && texel.encoding() != Encoding::Float
    {
        frame = frame.converted(texel, &Metadata { alpha: Alpha::Straight, ..metadata })?;
    } else if matches!(kind, Nrrd | MetaImage) && frame.header.has_ras_vectors() {
        frame = frame
            .adjusted(texel, &metadata, |vector| vector[..2].iter_mut().for_each(|part| *part = -*part))?;
    }
    // These have no other way to say that colours are not sRGB.
    let (texel, metadata) = (frame.header.texel, &mut frame.header.metadata);
    let colour = texel.encoding() == Encoding::Unorm && texel.channels() >= 3 && !metadata.channel_pages;
    if matches!(kind, Jpeg | Tiff)
        && colour
        && metadata.curve == Some(Curve::Linear)
        && metadata.profile.is_none()
    {
        metadata.profile = crate::profile::with_gamma(1.0);
    }
    Ok(frame)
}

/// Notes on what a kind of file does not keep.
pub fn losses(header: &Header, kind: FileKind) -> Vec<String> {
    use FileKind::*;
    let (metadata, geometry) = (&header.metadata, header.geometry.as_ref());
    let (scan, array) = (matches!(kind, Nifti | Nrrd | MetaImage), matches!(kind, Npy | Raw));
    let is_oriented = |own: &Geometry| {
        own.space != Space::Grid || own.directions != Geometry::from_spacing(own.spacing()).directions
    };
    let mut entries = Vec::new();
    entries.extend(metadata.nifti.iter().filter(|_| kind != Nifti).flat_map(nifti::Entries::names));
    entries.extend(metadata.nrrd.iter().filter(|_| kind != Nrrd).flat_map(nrrd::Entries::names));
    let entries = crate::error::quoted(&entries.join(", "));
    let notes = [
        (
            geometry.is_some() && !scan && kind != Tiff,
            "does not keep spacing and position; NIfTI and NRRD do".into(),
        ),
        (
            kind == Tiff && geometry.is_some_and(is_oriented),
            "keeps the spacing, but not the position and orientation; NIfTI and NRRD do".into(),
        ),
        (
            kind != Nifti && scan && geometry.is_some_and(|geometry| geometry.has_two_places()),
            "keeps one position, the sform's, and not the qform, which differs".into(),
        ),
        (array && header.time_step.is_some(), "does not keep the time step".into()),
        (entries != "\"\"", format!("does not keep these entries of the source's header: {entries}")),
        (
            metadata.profile.is_some() && (scan || array),
            "gets the colours' codes, and does not keep their ICC profile; PNG, JPEG and TIFF do".into(),
        ),
        (
            metadata.alpha == Alpha::Premultiplied && (scan || array),
            "does not tell that the colours are premultiplied by alpha, as they are".into(),
        ),
        (
            matches!(kind, Nrrd | MetaImage) && header.has_ras_vectors(),
            "gets the displacements with x and y negated, since ITK takes them as left and back there".into(),
        ),
    ];
    notes.into_iter().filter(|note| note.0).map(|(_, text): (_, String)| format!("{kind} {text}")).collect()
}
