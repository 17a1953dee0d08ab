//! PNG. Grey of under 8 bits is expanded; it is one channel, or two with alpha.

use std::io::{BufRead, Seek, Write};

use png::{
    BitDepth, ColorType, DecodingError, EncodingError, Info, ScaledFloat, SrgbRenderingIntent,
    Transformations,
};
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format};

use super::picture;
use crate::codes::codes;
use crate::error::{Step, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::orientation::Orientation;
use crate::reader::Opened;
use crate::scalar::Numbers;
use crate::scalar::swap_bytes;
use crate::{Alpha, Cause, Curve, Frame, Header, Palette, profile};

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let start = input.reader.stream_position()?;
    let reader = decoder(&mut input.reader)?;
    let (stored, orientation) =
        (describe(&reader)?, Orientation::of_exif(reader.info().exif_metadata.as_deref()));
    // ITU-T H.273 numbers sRGB's primaries 1, and the linear and the sRGB curve 8 and 13.
    let points = reader
        .info()
        .coding_independent_code_points
        .map(|points| (points.color_primaries, points.transfer_function));
    if stored.metadata.profile.is_none()
        && job.options.curve.is_none()
        && !matches!(points, None | Some((1, 8 | 13)))
    {
        return Err(unsupported!(
            "its cICP chunk names colours other than sRGB, and it has no ICC profile to convert by; {} takes its codes as they are",
            job.option("linear")
        ));
    }
    if reader.info().is_animated() {
        job.note("it is animated, and this is its first picture");
    }
    Ok(Opened::new(orientation.header(&stored), move |_, _, job| {
        input.go_to(start)?;
        let (mut reader, mut bytes) = (decoder(&mut input.reader)?, zeroed(stored.frame_bytes())?);
        let rows = reader.next_frame(&mut bytes).map_err(refused)?;
        reader.finish().map_err(refused)?;
        job.note_left_out("texts", &keywords(reader.info()));
        match rows.bit_depth as usize {
            bits @ ..8 => unpack_indices(&mut bytes, rows.width as usize, rows.line_size, bits),
            bits => swap_bytes(&mut bytes, bits / 8),
        }
        // EXIF may follow the texels.
        let orientation = Orientation::of_exif(reader.info().exif_metadata.as_deref());
        orientation.upright(Frame::new(stored.clone(), vec![bytes])?)
    }))
}

/// A decoder that has read the headers, and gives a palette's indices or else whole bytes.
fn decoder<R: BufRead + Seek>(file: R) -> Step<png::Reader<R>> {
    let mut decoder = png::Decoder::new(file);
    if decoder.read_header_info().map_err(refused)?.color_type != ColorType::Indexed {
        decoder.set_transformations(Transformations::EXPAND);
    }
    decoder.read_info().map_err(refused)
}

fn describe(reader: &png::Reader<impl BufRead + Seek>) -> Step<Header> {
    let ((color, depth), info) = (reader.output_color_type(), reader.info());
    let mut header = picture(info.width, info.height, color.samples(), (depth as u32).max(8))?;
    let metadata = &mut header.metadata;
    let mut channels = color.samples();
    if color == ColorType::Indexed {
        let colours =
            info.palette.as_deref().ok_or_else(|| Cause::damaged("it has no palette for its indices"))?;
        let palette =
            Palette { colours: colours.as_chunks().0.into(), alphas: info.trns.as_deref().map(Vec::from) };
        channels = palette.channels().len();
        (header.texel, metadata.palette) = (Format::R8Uint.into(), Some(palette));
    }
    // These are the linear and the sRGB transfer function of ITU-T H.273.
    metadata.curve = match info.coding_independent_code_points.map(|points| points.transfer_function) {
        Some(8) => Some(Curve::Linear),
        Some(13) => Some(Curve::Srgb),
        None if info.srgb.is_some() => Some(Curve::Srgb),
        None if info.gama_chunk == Some(ScaledFloat::new(1.0)) => Some(Curve::Linear),
        _ => (channels >= 3).then_some(Curve::Srgb),
    };
    metadata.profile = profile::suited(info.icc_profile.as_deref(), channels);
    // A gamma near 2.2 is how older programs say sRGB. Any other becomes a profile, and so is carried or applied.
    let gamma =
        info.gama_chunk.filter(|_| info.srgb.is_none() && info.coding_independent_code_points.is_none());
    if let Some(gamma) =
        gamma.map(|gamma| 1.0 / gamma.into_value()).filter(|gamma| (1.1..10.0).contains(gamma))
        && !(2.15..2.25).contains(&gamma)
        && channels >= 3
        && metadata.profile.is_none()
    {
        metadata.profile = profile::with_gamma(gamma);
    }
    if metadata.curve == Some(Curve::Linear) && header.texel.encoding() == Encoding::Srgb {
        header.texel = if channels == 3 { Format::Rgb8Unorm } else { Format::Rgba8Unorm }.into();
    }
    Ok(header)
}

/// Gives each index a byte, from the last, so that none is overwritten before it is read.
fn unpack_indices(bytes: &mut [u8], width: usize, row_bytes: usize, bits: usize) {
    for at in (0..bytes.len()).rev() {
        let (row, bit) = (at / width, at % width * bits);
        bytes[at] = bytes[row * row_bytes + bit / 8] << (bit % 8) >> (8 - bits);
    }
}

fn keywords<'a>(info: &'a Info<'_>) -> Vec<&'a str> {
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

pub fn write(frame: &Frame, notes: &mut Vec<String>, out: &mut dyn Write) -> Step<()> {
    let (array, Header { extent, texel, metadata, .. }) = (codes(frame)?, &frame.header);
    if texel.channels() == 2 && !metadata.grey && metadata.alpha == Alpha::None {
        notes.push(
            "PNG shows two channels as grey and alpha; in a format of three, they stay red and green".into(),
        );
    }
    let mut info = Info::with_size(extent.width(), extent.height());
    let colors = [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    info.color_type = colors[texel.channels() - 1];
    info.bit_depth = if array.scalar.bits() == 8 { BitDepth::Eight } else { BitDepth::Sixteen };
    if let Some(palette) = &metadata.palette {
        // An index past the palette's end would make the file invalid.
        let greatest = usize::from(array.bytes.iter().copied().max().unwrap_or(0));
        let mut colours = palette.colours.clone();
        colours.resize(colours.len().max(greatest + 1), [0; 3]);
        (info.color_type, info.palette) = (ColorType::Indexed, Some(colours.into_flattened().into()));
        info.trns = palette.alphas.clone().map(Into::into);
    }
    let colour = frame.header.without_palette().texel.channels() >= 3;
    match (texel.encoding(), metadata.curve, &metadata.profile) {
        (_, _, Some(profile)) => info.icc_profile = Some(profile[..].into()),
        (Encoding::Srgb, ..) | (_, Some(Curve::Srgb), _) => info.srgb = Some(SrgbRenderingIntent::Perceptual),
        // Unmarked, colour would read back as sRGB.
        (_, Some(Curve::Linear), _) if colour => info.source_gamma = Some(ScaledFloat::new(1.0)),
        (Encoding::Unorm, ..) if colour && array.scalar.bits() == 8 => {
            info.source_gamma = Some(ScaledFloat::new(1.0))
        }
        _ => {}
    }
    let failed = |error| match error {
        EncodingError::IoError(error) => error.into(),
        other => unsupported!("{other}"),
    };
    let mut encoder = png::Encoder::with_info(out, info).map_err(failed)?;
    encoder.set_compression(png::Compression::Fast);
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
