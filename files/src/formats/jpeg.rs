//! JPEG.

use std::io::{BufRead, Seek};

use image::metadata::Orientation;
use texelle_core::TextureDesc;
use texelle_core::backend::zeroed;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::picture_format;
use crate::error::{Step, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::{Cause, HostTexture};

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let mut decoder = open(&mut input.reader)?;
    let (info, colors) = (decoder.info().unwrap_or_default(), decoder.options().jpeg_get_out_colorspace());
    // The decoder's name for the bits in a sample.
    let bits = info.pixel_density;
    if bits != 8 {
        return Err(unsupported!("it is JPEG of {bits} bits a sample, and Texelle reads 8"));
    }
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    if let Some(turn) = orientation.filter(|&turn| turn != Orientation::NoTransforms) {
        job.note(format!("its EXIF orientation, {turn:?}, is not applied: rows are as they are stored"));
    }

    let channels = colors.num_components();
    let desc = TextureDesc::d2(info.width.into(), info.height.into(), picture_format(channels, 8)?);
    let mut texels = zeroed(job.allow_texture(&desc, 1)?)?;
    decoder.decode_into(&mut texels).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![texels])?.with_grey(channels == 1))
}

/// A decoder that has read the headers, and gives grey or RGB.
pub fn open<R: BufRead + Seek>(stream: R) -> Step<JpegDecoder<R>> {
    // Cameras leave stray bytes between headers, so strictness starts after those. Without it, the decoder
    // paints what a truncated file lacks grey.
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(65535).set_max_height(65535);
    let mut decoder = JpegDecoder::new_with_options(stream, options);
    decoder.decode_headers().map_err(refused)?;
    let grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colors = if grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colors));
    Ok(decoder)
}

/// Has a decoder give the samples as they are stored.
pub fn keep_colors<R: BufRead + Seek>(decoder: &mut JpegDecoder<R>) {
    let stored = decoder.input_colorspace().unwrap_or(ColorSpace::RGB);
    decoder.set_options(decoder.options().jpeg_set_out_colorspace(stored));
}

/// Applies the matrix of ITU-T T.871, which defines JFIF, in 16 bits of fraction.
#[inline]
pub fn ycbcr_to_rgb(texel: [u8; 3]) -> [u8; 3] {
    let [y, b, r] = texel.map(i32::from);
    let (b, r) = (b - 128, r - 128);
    let offsets = [91_881 * r, -22_554 * b - 46_802 * r, 116_130 * b];
    offsets.map(|offset| (y + ((offset + (1 << 15)) >> 16)).clamp(0, 255) as u8)
}

pub fn refused(error: DecodeErrors) -> Cause {
    match error {
        DecodeErrors::Unsupported(scheme) => {
            unsupported!("Texelle does not read this kind of JPEG: {scheme:?}")
        }
        DecodeErrors::Format(words) if words.contains("not a power of two(3)") => {
            unsupported!("it is JPEG with a horizontal sampling factor of 3, and Texelle reads 1, 2 and 4")
        }
        DecodeErrors::Format(_) | DecodeErrors::FormatStatic(_)
            if ["Missing samples", "component dimensions"]
                .iter()
                .any(|words| error.to_string().contains(words)) =>
        {
            unsupported!("Texelle does not read JPEG with its sampling factors")
        }
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
