//! The values in a frame, and how they are stored in another format.

use anyhow::Result;
use texelle::files::{Alpha, Curve, FileKind, Frame, Header, Metadata, Texel};
use texelle::{Encoding, Format, Scalar, f16};

use crate::terminal::{note, note_on, require};

/// The value of `--format`.
#[derive(Clone, Copy)]
pub enum Wanted {
    Format(Format),
    /// As many channels as the source has.
    Numbers(Scalar),
}

/// The finite values of one channel.
#[derive(Clone, Copy)]
pub struct Statistics {
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    pub count: u64,
    /// Whether any is no whole number.
    pub fractions: bool,
}

/// Adds the values of level 0 to the statistics of each channel.
pub fn tally(frame: &Frame, channels: &mut Vec<Statistics>) -> Result<()> {
    let empty = Statistics { min: f64::NAN, max: f64::NAN, sum: 0.0, count: 0, fractions: false };
    channels.resize(frame.header().texel.channels(), empty);
    Ok(frame.for_each_texel(|values| {
        for (channel, &value) in channels.iter_mut().zip(values).filter(|pair| pair.1.is_finite()) {
            (channel.min, channel.max) = (channel.min.min(value), channel.max.max(value));
            (channel.sum, channel.count) = (channel.sum + value, channel.count + 1);
            channel.fractions |= value.fract() != 0.0;
        }
    })?)
}

/// Whether its codes lie on the sRGB curve.
fn is_srgb(header: &Header) -> bool {
    header.texel.encoding() == Encoding::Srgb || header.has_hidden_curve()
}

/// Whether its codes stand for fractions from 0 to 1, as a picture's do.
pub fn is_coded(texel: Texel) -> bool {
    matches!(texel.encoding(), Encoding::Unorm | Encoding::Srgb)
}

fn is_picture(kind: Option<FileKind>) -> bool {
    matches!(kind, Some(FileKind::Png | FileKind::Jpeg | FileKind::Tiff))
}

/// The texel that NumPy's name for a type asks for. For a picture's fractions, an integer type is a depth.
fn texel_of(scalar: Scalar, source: &Header, kind: Option<FileKind>) -> Result<Texel> {
    let (old, channels) = (source.texel.decompressed(), source.texel.channels());
    if !scalar.is_integer() || !is_coded(old) {
        return Ok(Texel::numbers(scalar, channels));
    } else if scalar == old.scalar() && old != Format::Rgb10a2Unorm.into() {
        return Ok(old);
    }
    let format = match scalar {
        Scalar::U8 if channels >= 3 && is_srgb(source) => Format::from_channels(channels, 8, Encoding::Srgb),
        Scalar::U8 | Scalar::U16 => {
            Format::from_channels(channels, 8 * scalar.bytes() as u32, Encoding::Unorm)
        }
        _ => None,
    };
    let format = format.filter(|_| is_picture(kind));
    require!(
        format.is_some(),
        "{old} holds fractions from 0 to 1, which that --format would round; without it the codes are kept, and float32 keeps the fractions"
    );
    Ok(format.map_or(old, Texel::from))
}

/// A palette picture's indices and their header, if bytes are `wanted`: those are its only whole numbers.
pub fn as_indices(frame: &Frame, wanted: Option<Wanted>) -> Result<Option<(Frame, Header)>> {
    let bytes = matches!(wanted, Some(Wanted::Numbers(Scalar::U8) | Wanted::Format(Format::R8Uint)));
    if !bytes || frame.header().metadata.palette.is_none() {
        return Ok(None);
    }
    let mut indices = frame.header().clone();
    indices.metadata = Metadata::default();
    Ok(Some((frame.with_header(indices.clone())?, indices)))
}

/// A frame that is ready to be stored as `wanted` in a kind of file, and the header that it will then have. It has
/// no palette, its grey is spread if the format has colours, and its profile is applied unless the format can keep it.
pub fn recoding(frame: &Frame, wanted: Option<Wanted>, kind: Option<FileKind>) -> Result<(Frame, Header)> {
    let mut frame = frame.without_palette()?;
    let old = frame.header().clone();
    let texel = match wanted {
        Some(Wanted::Format(format)) => format.into(),
        Some(Wanted::Numbers(scalar)) => texel_of(scalar, &old, kind)?,
        None => old.texel.decompressed(),
    };
    if texel == old.texel.decompressed() {
        return Ok((frame, old.with_texel(texel)));
    }
    // PNG and TIFF take deep colour as sRGB, and viewers take grey so. A device takes any other unorm as linear.
    let (colour, picture) = (texel.channels() >= 3, is_picture(kind));
    let stays_curved = texel.encoding() == Encoding::Unorm
        && is_srgb(&old)
        && if colour { picture && texel.scalar() == Scalar::U16 } else { old.metadata.grey && picture };
    let same_colours = colour != old.metadata.grey && (stays_curved || texel.encoding() == Encoding::Srgb);
    if !same_colours {
        frame = frame.without_profile()?;
    }
    let frame = fit_channels(&frame, texel)?;

    let mut header = frame.header().with_texel(texel);
    let (metadata, old) = (&mut header.metadata, frame.header());
    let is_light = is_srgb(old) || old.texel.encoding() != Encoding::Unorm || old.metadata.curve.is_some();
    metadata.curve = if stays_curved { Some(Curve::Srgb) } else { is_light.then_some(Curve::Linear) };
    metadata.grey &= texel.channels() <= old.texel.channels();
    metadata.alpha = match (kind, metadata.alpha) {
        _ if texel.channels() != old.texel.channels() => Alpha::None,
        // This is done before the values are rounded, rather than by the writer afterwards.
        (Some(FileKind::Exr), Alpha::Straight) if !texel.is_integer() => Alpha::Premultiplied,
        (_, Alpha::Premultiplied) if picture && texel.encoding() != Encoding::Float => Alpha::Straight,
        (_, alpha) => alpha,
    };
    Ok((frame, header))
}

/// Whether a device's loads and stores turn frames with one header into frames with the other.
pub fn device_can_recode(from: &Header, to: &Header) -> bool {
    let plain = |header: &Header| header.texel.format().is_some() && !header.has_hidden_curve();
    plain(from) && plain(to) && (to.metadata.alpha == from.metadata.alpha || to.metadata.alpha == Alpha::None)
}

/// The frame, with grey spread over red, green and blue if `to` has those. Tells the user of channels that `to` drops
/// or leaves empty.
fn fit_channels(frame: &Frame, to: Texel) -> Result<Frame> {
    let (from, grey) = (frame.header().texel, frame.header().metadata.grey);
    let (count, colours) = (from.channels(), to.channels() >= 3);
    if grey && count == 2 && to.channels() % 2 == 1 {
        note(format_args!("{to} has no channel for alpha, which is left out"));
    } else if to.channels() < count {
        note(format_args!("{to} keeps {} of the {count} channels of {from}", to.channels()));
    } else if !grey && count < 3 && colours {
        note(format_args!("{to} has the channels of {from} first, and zero for the other colours"));
    }
    Ok(if grey && colours { frame.swizzled(&[0, 0, 0, 1][..2 + count])? } else { frame.clone() })
}

/// Tells the user if the frame's values will not be the same under another header.
pub fn note_losses(frame: &Frame, result: &Header) -> Result<()> {
    let (header, from, to) = (frame.header(), frame.header().texel, result.texel);
    if is_coded(from) && is_coded(to) && is_srgb(header) != is_srgb(result) {
        note(
            "sRGB and unorm hold the same light in other codes; `texelle convert --same-codes` keeps the codes",
        );
    }
    if to.is_integer() && (is_coded(from) || from.encoding() == Encoding::Snorm) {
        note(format_args!("{from} has no values above 1, and {to} rounds them to whole numbers"));
    }
    let ([low, high], [least, most]) = (range(from), range(to));
    let rounds = to.is_integer() && from.encoding() == Encoding::Float;
    if low < least || high > most || rounds {
        let mut kept = Vec::new();
        tally(frame, &mut kept)?;
        kept.truncate(to.channels());
        let (min, max) =
            kept.iter().fold((f64::NAN, f64::NAN), |(min, max), c| (min.min(c.min), max.max(c.max)));
        let values = format!("values run from {} to {}", min as f32, max as f32);
        if min < least || max > most {
            note_on(
                "range",
                format_args!("{values}, and {to} holds only {} to {}", least as f32, most as f32),
            );
        }
        if rounds && kept.iter().any(|channel| channel.fractions) {
            note_on("rounding", format_args!("{values}, and {to} rounds them to whole numbers"));
        }
        let texels = header.extent.count() * u64::from(header.images());
        if to.encoding() != Encoding::Float && kept.iter().any(|channel| channel.count < texels) {
            note(format_args!("some values are NaN or infinite, which {to} does not hold"));
        }
    }
    Ok(())
}

/// Tells the user if a border is beyond what a result can hold.
pub fn note_border(border: [f64; 4], to: Texel) {
    let [least, most] = range(to);
    let border = &border[..to.channels().min(4)];
    if to.encoding() != Encoding::Float && border.iter().any(|value| !value.is_finite()) {
        note(format_args!("--border is not finite, which {to} does not hold; --format float32 does"));
    } else if border.iter().any(|value| value.is_finite() && !(least..=most).contains(value)) {
        note(format_args!("--border saturates, since {to} holds only {least} to {most}"));
    }
}

/// The least and the greatest finite value of a texel's channels.
fn range(texel: Texel) -> [f64; 2] {
    let codes = 256f64.powi(texel.scalar().bytes() as i32);
    match (texel.encoding(), texel.scalar()) {
        (Encoding::Float, Scalar::F16) => [f16::MIN.into(), f16::MAX.into()],
        (Encoding::Float, Scalar::F64) => [f64::MIN, f64::MAX],
        (Encoding::Float, _) => [f32::MIN.into(), f32::MAX.into()],
        (Encoding::Uint, _) => [0.0, codes - 1.0],
        (Encoding::Sint, _) => [-codes / 2.0, codes / 2.0 - 1.0],
        (Encoding::Snorm, _) => [-1.0, 1.0],
        _ => [0.0, 1.0],
    }
}
