//! JPEG.

mod codes;
mod markers;
mod planes;
mod recode;
mod scans;
mod split;

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};

use image::metadata::Orientation;
use texelle_core::TextureDesc;
use texelle_core::backend::zeroed;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{JpegDecoder, ScanlineReadStatus};

use self::planes::Picture;
use super::picture_format;
use crate::error::{Step, unsupported};
use crate::input::{Input, proof};
use crate::job::Job;
use crate::{Cause, HostTexture};

type Decoder<'a> = JpegDecoder<&'a mut BufReader<File>>;

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let start = input.reader.stream_position()?;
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
    let size = job.allow_texture(&desc, 1)?;
    let picture = Picture::of(&mut decoder);
    input.go_to(start)?;
    let texels = match picture {
        Some(picture) if picture.is_heavy => picture.decode(&mut input.reader),
        // Decoding components apart is slower where they share a scan, so the decoder has the first try.
        Some(picture) if picture.is_unusual() => decode(input, size).or_else(|_| {
            input.go_to(start)?;
            picture.decode(&mut input.reader)
        }),
        _ => decode(input, size),
    }?;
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

/// Fails unless there is data for `bytes` of samples. It holds no more than a band of them.
pub fn rehearse(mut stream: impl BufRead + Seek, bytes: u64) -> Step<()> {
    let start = stream.stream_position()?;
    let mut decoder = open(&mut stream)?;
    let info = decoder.info().unwrap_or_default();
    let mut rows = bytes.div_ceil((u64::from(info.width) * u64::from(info.components)).max(1));
    if rows > info.height.into() {
        return Err(Cause::truncated());
    }
    // These give no row before they have room for all.
    if info.sof.is_lossless() || decoder.buffers_all_coefficients() == Some(true) {
        stream.seek(SeekFrom::Start(start))?;
        return scans::check_first(&mut stream);
    }
    keep_colors(&mut decoder);
    let mut session = decoder.scanline_output();
    session.start().map_err(refused)?;
    while rows > 0 {
        match session.skip_scanlines(rows as usize).map_err(refused)? {
            ScanlineReadStatus::RowsProcessed { rows: skipped } => rows -= skipped as u64,
            _ => return Err(Cause::truncated()),
        }
    }
    Ok(())
}

fn decode(input: &mut Input, size: u64) -> Step<Vec<u8>> {
    let start = input.reader.stream_position()?;
    rehearse(&mut input.reader, proof(size))?;
    input.go_to(start)?;
    let mut decoder = open(&mut input.reader)?;
    if let Some(plane) = planes::large_grey(&mut decoder) {
        match planes::grey(decoder, &plane) {
            // Having no temporary file costs memory, and is no reason to refuse a picture.
            Err(Cause::Io(_)) => input.go_to(start)?,
            decoded => return decoded,
        }
        decoder = open(&mut input.reader)?;
    }
    let mut bytes = zeroed(size)?;
    decoder.decode_into(&mut bytes).map_err(refused)?;
    Ok(bytes)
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
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
