//! The values in a texture, and whether another format can hold them.

use anyhow::Result;
use texelle::files::HostTexture;
use texelle::{Address, Encoding, Format, SamplerDesc, f16};

use crate::terminal::note;

/// The finite values of one channel.
#[derive(Clone, Copy)]
pub struct Statistics {
    pub min: f32,
    pub max: f32,
    pub sum: f64,
    pub count: u64,
    /// Whether any is no whole number.
    pub fractions: bool,
}

/// The statistics of each channel of level 0, as it samples.
pub fn statistics(texture: &HostTexture) -> Result<Vec<Statistics>> {
    let texture = texture.level(0)?.decompressed()?;
    let (format, empty) =
        (texture.format(), Statistics { min: f32::NAN, max: f32::NAN, sum: 0.0, count: 0, fractions: false });
    let mut channels = vec![empty; format.channels()];
    for texel in texture.as_bytes().chunks_exact(format.bytes()) {
        for (channel, value) in
            channels.iter_mut().zip(format.decode(texel)?).filter(|pair| pair.1.is_finite())
        {
            (channel.min, channel.max) = (channel.min.min(value), channel.max.max(value));
            (channel.sum, channel.count) = (channel.sum + f64::from(value), channel.count + 1);
            channel.fractions |= value.fract() != 0.0;
        }
    }
    Ok(channels)
}

/// The texture, with grey spread over red, green and blue if the format has those. Tells the user of channels
/// that the format drops or leaves empty.
pub fn fit_channels(texture: &HostTexture, to: Format) -> Result<HostTexture> {
    let from = texture.format();
    let (count, colours) = (from.channels(), to.channels() >= 3);
    if texture.is_grey() && count == 2 && to.channels() % 2 == 1 {
        note(format_args!("{to} has no channel for alpha, which is left out"));
    } else if to.channels() < count {
        note(format_args!("{to} keeps {} of the {count} channels of {from}", to.channels()));
    } else if !texture.is_grey() && count < 3 && colours {
        note(format_args!("{to} has the channels of {from} first, and zero for the other colours"));
    }
    let grey = texture.is_grey() && to.channels() <= count;
    Ok(match texture.is_grey() && colours {
        true => texture.swizzled(&[0, 0, 0, 1][..2 + count])?,
        // A new second channel holds zeros, which are no alpha.
        false => texture.clone().with_grey(grey),
    })
}

/// Tells the user if the texture's values, taken as of the first format, will not be the same in the second.
pub fn note_losses(texture: &HostTexture, [from, to]: [Format; 2]) -> Result<()> {
    let encodings = [from, to].map(Format::encoding);
    if encodings.contains(&Encoding::Srgb) && encodings.contains(&Encoding::Unorm) {
        note(
            "sRGB and unorm hold the same light in other codes; `texelle convert --same-codes` keeps the codes",
        );
    }
    if to.is_integer() && matches!(from.encoding(), Encoding::Unorm | Encoding::Snorm | Encoding::Srgb) {
        note(format_args!("{from} has no values above 1, and {to} rounds them to whole numbers"));
    }
    let ([low, high], [least, most]) = (range(from), range(to));
    let rounds = to.is_integer() && from.encoding() == Encoding::Float;
    if low < least || high > most || rounds {
        let mut kept = statistics(texture)?;
        kept.truncate(to.channels());
        let (min, max) =
            kept.iter().fold((f32::NAN, f32::NAN), |(min, max), c| (min.min(c.min), max.max(c.max)));
        if min < least || max > most {
            note(format_args!("values run from {min} to {max}, and {to} holds only {least} to {most}"));
        }
        if rounds && kept.iter().any(|channel| channel.fractions) {
            note(format_args!("values run from {min} to {max}, and {to} rounds them to whole numbers"));
        }
        let texels = texture.extent().count() * u64::from(texture.layers() * texture.shape().faces());
        if to.encoding() != Encoding::Float && kept.iter().any(|channel| channel.count < texels) {
            note(format_args!("some values are NaN or infinite, which {to} does not hold"));
        }
    }
    Ok(())
}

/// Tells the user if a border that shows is beyond the format's range.
pub fn note_border(sampler: &SamplerDesc, to: Format) {
    let [least, most] = range(to);
    let beyond = |value: &f32| value.is_finite() && !(least..=most).contains(value);
    if sampler.address.contains(&Address::ClampToBorder)
        && sampler.border_f32()[..to.channels()].iter().any(beyond)
    {
        note(format_args!("--border saturates, since {to} holds only {least} to {most}"));
    }
}

/// The least and the greatest finite value of a format.
fn range(format: Format) -> [f32; 2] {
    let codes = 2f32.powi(format.bits() as i32);
    match format.encoding() {
        Encoding::Float if format.bits() == 16 => [f16::MIN.into(), f16::MAX.into()],
        Encoding::Float => [f32::MIN, f32::MAX],
        Encoding::Uint => [0.0, codes - 1.0],
        Encoding::Sint => [-codes / 2.0, codes / 2.0 - 1.0],
        Encoding::Snorm => [-1.0, 1.0],
        _ => [0.0, 1.0],
    }
}
