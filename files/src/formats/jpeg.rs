//! JPEG.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};

use image::metadata::Orientation;
use texelle_core::TextureDesc;
use texelle_core::backend::zeroed;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, PlaneInfo, RawImcuRowStatus};

use super::picture_format;
use crate::error::{Step, unsupported};
use crate::input::{Input, SMALL, could_hold};
use crate::job::Job;
use crate::{Cause, HostTexture};

type Decoder<'a> = JpegDecoder<&'a mut BufReader<File>>;

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let (length, start) = (input.length, input.reader.stream_position()?);
    let mut decoder = open(input)?;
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
    let size = job.allow_texture(&desc, 1)?;
    // A block of 8×8 takes at least a bit.
    could_hold(length, size, 512 * channels as u64)?;

    // A progressive decoder holds two bytes for each stored sample until its last row is out, which with
    // the texels makes three times their size, unless chroma is subsampled.
    let known = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let whole = |plane: &PlaneInfo| (plane.width, plane.height) == (info.width.into(), info.height.into());
    let full = decoder.raw_output().layout().is_some_and(|planes| planes[..channels].iter().all(whole));
    if size > SMALL && known && full && decoder.buffers_all_coefficients() == Some(true) {
        match through_file(decoder, info.width.into(), channels, size) {
            // Having no temporary file costs memory, and is no reason to refuse a picture.
            Err(Cause::Io(_)) => input.go_to(start)?,
            decoded => return Ok(HostTexture::new(&desc, vec![decoded?])?.with_grey(channels == 1)),
        }
        decoder = open(input)?;
    }
    let mut bytes = zeroed(size)?;
    decoder.decode_into(&mut bytes).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![bytes])?.with_grey(channels == 1))
}

/// A decoder that has read the headers, and gives grey or RGB.
fn open(input: &mut Input) -> Step<Decoder<'_>> {
    // Cameras leave stray bytes between headers, so strictness starts after those. Without it, the decoder
    // paints what a truncated file lacks grey.
    let options = DecoderOptions::default().set_strict_mode(false).set_max_width(65535).set_max_height(65535);
    let mut decoder = JpegDecoder::new_with_options(&mut input.reader, options);
    decoder.decode_headers().map_err(refused)?;
    let grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colors = if grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(colors));
    Ok(decoder)
}

/// Decodes planes of full size into a nameless temporary file, and reads that back once the decoder's memory
/// is free. The decoder's own RGB rows are no help: to give those, it keeps its coefficients twice.
fn through_file(mut decoder: Decoder<'_>, width: usize, channels: usize, size: u64) -> Step<Vec<u8>> {
    let (mut file, mut session) = (tempfile::tempfile().map_err(Cause::Io)?, decoder.raw_output());
    // A band is at most four blocks tall.
    let (mut planes, mut texels) = (vec![vec![0; 32 * width]; channels], Vec::new());
    loop {
        let mut bands = Vec::from_iter(planes.iter_mut().map(Vec::as_mut_slice));
        match session.decode_next_imcu_row(&mut bands, &[width; 3][..channels]).map_err(refused)? {
            RawImcuRowStatus::RowReady { rows_written: [rows, ..] } => {
                texels.resize(rows * width * channels, 0);
                for (channel, plane) in planes.iter().enumerate() {
                    texels
                        .chunks_exact_mut(channels)
                        .zip(plane)
                        .for_each(|(texel, code)| texel[channel] = *code);
                }
            }
            RawImcuRowStatus::Complete => break,
            _ => return Err(Cause::truncated()),
        }
        if channels == 3 {
            ycbcr_to_rgb(&mut texels);
        }
        file.write_all(&texels).map_err(Cause::Io)?;
    }
    drop(session);
    drop(decoder);
    let mut bytes = zeroed(size)?;
    file.rewind()?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Applies the matrix of ITU-T T.871, which defines JFIF, in 16 bits of fraction.
pub fn ycbcr_to_rgb(texels: &mut [u8]) {
    for texel in texels.as_chunks_mut::<3>().0 {
        let [y, b, r] = texel.map(i32::from);
        let (b, r) = (b - 128, r - 128);
        let offsets = [91_881 * r, -22_554 * b - 46_802 * r, 116_130 * b];
        *texel = offsets.map(|offset| (y + ((offset + (1 << 15)) >> 16)).clamp(0, 255) as u8);
    }
}

pub fn refused(error: DecodeErrors) -> Cause {
    match error {
        DecodeErrors::Unsupported(scheme) => {
            unsupported!("Texelle does not read this kind of JPEG: {scheme:?}")
        }
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
