//! PNG. Palettes and depths under 8 bits are expanded; grey is one channel, or two with alpha.

use std::io::Write;

use png::{
    BitDepth, ColorType, DecodingError, EncodingError, ScaledFloat, SrgbRenderingIntent, Transformations,
};
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format, TextureDesc};

use super::{is_grey, picture_format};
use crate::codes::codes;
use crate::error::{Step, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::scalar::swap_bytes;
use crate::{Cause, HostTexture};

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let mut decoder = png::Decoder::new(&mut input.reader);
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(refused)?;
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
    let texels = u64::from(info.width) * u64::from(info.height);
    let mut bytes = zeroed(if grey_palette { texels * color.samples() as u64 } else { size })?;
    reader.next_frame(&mut bytes).map_err(refused)?;
    reader.finish().map_err(refused)?;
    job.note_left_out("texts", &keywords(reader.info()));
    if grey_palette {
        // Without red and green, grey and any alpha are left.
        let mut places = (0..color.samples()).cycle();
        bytes.retain(|_| places.next() >= Some(2));
    }
    swap_bytes(&mut bytes, depth as usize / 8);
    Ok(HostTexture::new(&desc, vec![bytes])?.with_grey(format.channels() <= 2))
}

fn keywords<'a>(info: &'a png::Info<'_>) -> Vec<&'a str> {
    let compressed = info.compressed_latin1_text.iter().map(|text| &*text.keyword);
    let plain = info.uncompressed_latin1_text.iter().map(|text| &*text.keyword);
    compressed.chain(plain).chain(info.utf8_text.iter().map(|text| &*text.keyword)).collect()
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
