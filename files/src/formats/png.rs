//! PNG. Palettes and depths under 8 bits are expanded; grey is one channel, or two with alpha.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use flate2::write::ZlibDecoder;
use png::{
    BitDepth, ColorType, DecodingError, EncodingError, InterlaceInfo, ScaledFloat, SrgbRenderingIntent,
    Transformations,
};
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format, TextureDesc};

use super::{is_grey, picture_format};
use crate::codes::codes;
use crate::error::{Step, ensure, unsupported};
use crate::input::{Input, PROOF, SMALL};
use crate::job::Job;
use crate::scalar::swap_bytes;
use crate::{Cause, HostTexture};

type Reader<'a> = png::Reader<&'a mut BufReader<File>>;

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let start = input.reader.stream_position()?;
    let reader = open(input)?;
    let ((color, depth), info) = (reader.output_color_type(), reader.info());
    let palette = info.palette.as_deref().filter(|_| info.color_type == ColorType::Indexed);
    let grey_palette = palette.is_some_and(|colors| colors.chunks(3).all(is_grey));
    let mut format = picture_format(color.samples() - if grey_palette { 2 } else { 0 }, depth as u32)?;
    let linear = match info.coding_independent_code_points {
        // 8 is the linear transfer function of ITU-T H.273.
        Some(points) => points.transfer_function == 8,
        None => info.srgb.is_none() && info.gama_chunk == Some(ScaledFloat::new(1.0)),
    };
    if linear {
        format = Format::from_channels(format.channels(), format.bits(), Encoding::Unorm).unwrap_or(format);
    }
    if info.is_animated() {
        job.note("it is animated, and this is its first picture");
    }
    let desc = TextureDesc::d2(info.width, info.height, format);
    let size = job.allow_texture(&desc, 1)?;
    let row = (u64::from(info.width) * info.bits_per_pixel() as u64).div_ceil(8);
    let needed = if size > SMALL { row * u64::from(info.height) / PROOF } else { 0 };
    input.go_to(start)?;
    job.note_left_out("texts", &survey(input, needed)?);
    input.go_to(start)?;
    let mut reader = open(input)?;
    let mut bytes = zeroed(size)?;
    if grey_palette {
        read_greys(&mut reader, format.channels(), &mut bytes)?;
    } else {
        reader.next_frame(&mut bytes).map_err(refused)?;
    }
    reader.finish().map_err(refused)?;
    swap_bytes(&mut bytes, depth as usize / 8);
    Ok(HostTexture::new(&desc, vec![bytes])?.with_grey(format.channels() <= 2))
}

/// A decoder that has read the headers.
fn open(input: &mut Input) -> Step<Reader<'_>> {
    let mut decoder = png::Decoder::new(&mut input.reader);
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.read_info().map_err(refused)
}

/// Fails unless the picture's data inflates to `bytes`, and gives the keyword of each text.
/// The decoder wants room for a whole row to do the first, and holds the texts to do the second.
fn survey(input: &mut Input, bytes: u64) -> Step<Vec<String>> {
    let (mut rows, mut keywords) = (ZlibDecoder::new(io::sink()), Vec::new());
    input.skip(8)?;
    loop {
        let (length, kind) = (u32::from_be_bytes(input.array()?), input.array()?);
        input.expect(length.into())?;
        let mut chunk = (&mut input.reader).take(length.into());
        match &kind {
            b"IDAT" => {
                while rows.total_out() < bytes && chunk.limit() > 0 {
                    let taken = rows.write(chunk.fill_buf()?)?;
                    ensure!(taken > 0, "it is truncated: its data ends before its rows do");
                    chunk.consume(taken);
                }
            }
            b"tEXt" | b"zTXt" | b"iTXt" => {
                // A keyword is at most 79 bytes of Latin-1.
                let keyword = (&mut chunk).take(80).split(0).next().transpose()?.unwrap_or_default();
                keywords.push(keyword.into_iter().map(char::from).collect());
            }
            b"IEND" if rows.total_out() >= bytes => return Ok(keywords),
            b"IEND" => return Err(Cause::truncated()),
            _ => {}
        }
        // A checksum ends the chunk.
        let rest = chunk.limit() + 4;
        input.skip(rest)?;
    }
}

/// Decodes RGB or RGBA without red and green, which leaves grey and any alpha.
fn read_greys(reader: &mut Reader<'_>, channels: usize, bytes: &mut [u8]) -> Step<()> {
    let (stride, mut greys, mut at) = (reader.info().width as usize * channels, Vec::new(), 0);
    while let Some(row) = reader.next_interlaced_row().map_err(refused)? {
        greys.clear();
        greys.extend(row.data().chunks(2 + channels).flat_map(|texel| &texel[2..]));
        if let InterlaceInfo::Adam7(pass) = row.interlace() {
            png::expand_interlaced_row(bytes, stride, &greys, pass, 8 * channels as u8);
        } else {
            bytes[at..][..greys.len()].copy_from_slice(&greys);
            at += stride;
        }
    }
    Ok(())
}

fn refused(error: DecodingError) -> Cause {
    match error {
        DecodingError::IoError(error) => error.into(),
        other => Cause::damaged(other),
    }
}

pub fn write(texture: &HostTexture, notes: &mut Vec<String>, out: &mut dyn Write) -> Step<()> {
    let (array, format, extent) = (codes(texture)?, texture.format(), texture.extent());
    if format.channels() == 2 && !texture.is_grey() {
        notes.push(
            "PNG shows two channels as grey and alpha; in a format of three, they stay red and green".into(),
        );
    }
    let mut encoder = png::Encoder::new(out, extent.width(), extent.height());
    let colors = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    encoder.set_color(colors[format.channels() - 1]);
    encoder.set_depth(if format.bits() == 8 { BitDepth::Eight } else { BitDepth::Sixteen });
    encoder.set_compression(png::Compression::Fast);
    match format.encoding() {
        Encoding::Srgb => encoder.set_source_srgb(SrgbRenderingIntent::Perceptual),
        // Unmarked, it would read back as sRGB.
        Encoding::Unorm if format.channels() >= 3 && format.bits() == 8 => {
            encoder.set_source_gamma(ScaledFloat::new(1.0));
        }
        _ => {}
    }
    let failed = |error| match error {
        EncodingError::IoError(error) => error.into(),
        other => unsupported!("{other}"),
    };
    let mut writer = encoder.write_header().map_err(failed)?;
    let mut rows = writer.stream_writer_with_size(1 << 16).map_err(failed)?;
    for part in array.bytes.chunks(1 << 16) {
        let mut part = part.to_vec();
        swap_bytes(&mut part, array.scalar.bytes());
        rows.write_all(&part)?;
    }
    rows.finish().map_err(failed)?;
    writer.finish().map_err(failed)
}
