//! JPEG.

use std::io::{BufRead, Seek, Write};

use jpeg_encoder::{ChromaSubsamplingMethod, ColorType, Encoder, SamplingFactor};
use texelle_core::backend::zeroed;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::picture;
use crate::codes::codes;
use crate::error::{Step, ensure, unsupported};
use crate::input::Input;
use crate::orientation::Orientation;
use crate::reader::Opened;
use crate::{Cause, Frame, profile};

pub fn open(mut input: Input) -> Step<Opened> {
    let start = input.reader.stream_position()?;
    let headers = decoder(&mut input.reader)?;
    let (info, colors) = (headers.info().unwrap_or_default(), headers.options().jpeg_get_out_colorspace());
    // The decoder's name for the bits in a sample.
    let bits = info.pixel_density;
    if bits != 8 {
        return Err(unsupported!("it is JPEG of {bits} bits a sample, and Texelle reads 8"));
    }
    let orientation = Orientation::of_exif(headers.exif().map(Vec::as_slice));
    let (mut stored, icc) =
        (picture(info.width.into(), info.height.into(), colors.num_components(), 8)?, headers.icc_profile());
    stored.metadata.profile = profile::suited(icc.as_deref(), colors.num_components());
    let ink_profile = icc.filter(|icc| profile::space(icc) == b"CMYK" && info.components == 4);
    Ok(Opened::new(orientation.header(&stored), move |_, _, _| {
        input.go_to(start)?;
        let (mut decoder, mut texels) = (decoder(&mut input.reader)?, zeroed(stored.frame_bytes())?);
        match &ink_profile {
            Some(icc) => {
                profile::inks_to_srgb(icc, &decode_inks(decoder, stored.extent.count())?, &mut texels)?
            }
            None => decoder.decode_into(&mut texels).map_err(refused)?,
        }
        orientation.upright(Frame::new(stored.clone(), vec![texels])?)
    }))
}

/// The four inks of each texel, where 255 is full ink.
fn decode_inks(mut decoder: JpegDecoder<impl BufRead + Seek>, count: u64) -> Step<Vec<u8>> {
    keep_colors(&mut decoder);
    let mut inks = zeroed::<[u8; 4]>(count)?;
    decoder.decode_into(inks.as_flattened_mut()).map_err(refused)?;
    // Adobe stores the light that each ink leaves, but takes luma and chroma from the inks themselves.
    let chroma = decoder.input_colorspace() == Some(ColorSpace::YCCK);
    for texel in &mut inks {
        let [first @ .., black] = *texel;
        let [c, m, y] = if chroma { ycbcr_to_rgb(first) } else { first.map(|left| !left) };
        *texel = [c, m, y, !black];
    }
    Ok(inks.into_flattened())
}

/// A decoder that has read the headers, and gives grey or RGB.
pub fn decoder<R: BufRead + Seek>(stream: R) -> Step<JpegDecoder<R>> {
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

/// Writes grey or RGB of 8 bits, with sides of at most 65535.
pub fn write(frame: &Frame, quality: u8, out: &mut dyn Write) -> Step<()> {
    ensure!((1..=100).contains(&quality), "the quality {quality} is outside the limits of 1 to 100");
    let (array, [width, height, _]) = (codes(frame)?, frame.header.extent.to_array().map(|n| n as u16));
    let (mut encoder, failed) = (Encoder::new(out, quality), |error| unsupported!("{error}"));
    // At a high quality, halving the resolution of colour would be the greater loss.
    encoder.set_sampling_factor(if quality >= 90 {
        SamplingFactor::R_4_4_4
    } else {
        SamplingFactor::R_4_2_0
    });
    encoder.set_chroma_subsampling_method(ChromaSubsamplingMethod::Average);
    if let Some(profile) = &frame.header.metadata.profile {
        encoder.add_icc_profile(profile).map_err(failed)?;
    }
    let color = if frame.header.texel.channels() == 1 { ColorType::Luma } else { ColorType::Rgb };
    encoder.encode(&array.bytes, width, height, color).map_err(failed)
}
