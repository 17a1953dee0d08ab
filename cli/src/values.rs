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
}

/// The statistics of each channel of level 0, as it samples.
pub fn statistics(texture: &HostTexture) -> Result<Vec<Statistics>> {
    let texture = texture.level(0)?.decompressed()?;
    let (format, empty) = (texture.format(), Statistics { min: f32::NAN, max: f32::NAN, sum: 0.0, count: 0 });
    let mut channels = vec![empty; format.channels()];
    for texel in texture.as_bytes().chunks_exact(format.bytes()) {
        for (channel, value) in
            channels.iter_mut().zip(format.decode(texel)?).filter(|pair| pair.1.is_finite())
        {
            (channel.min, channel.max) = (channel.min.min(value), channel.max.max(value));
            (channel.sum, channel.count) = (channel.sum + f64::from(value), channel.count + 1);
        }
    }
    Ok(channels)
}

/// Tells the user if the format has too few channels or too small a range for the texture, or will make it
/// look different.
pub fn note_losses(texture: &HostTexture, to: Format) -> Result<()> {
    let from = texture.format();
    if to.channels() < from.channels() {
        note(format_args!("{to} keeps {} of the {} channels of {from}", to.channels(), from.channels()));
    }
    if from.channels() < 3 && to.channels() >= 3 {
        note(format_args!(
            "{to} has the channels of {from} first, and zero for the other colours, so grey is red"
        ));
    }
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
    if low < least || high > most {
        let kept = statistics(texture)?.into_iter().take(to.channels());
        let (min, max) = kept.fold((f32::NAN, f32::NAN), |(min, max), c| (min.min(c.min), max.max(c.max)));
        if min < least || max > most {
            note(format_args!("values run from {min} to {max}, and {to} holds only {least} to {most}"));
        }
    }
    Ok(())
}

/// Tells the user if a border that shows is beyond the format's range.
pub fn note_border(sampler: &SamplerDesc, to: Format) {
    let [least, most] = range(to);
    let beyond = |value: &f32| value.is_finite() && !(least..=most).contains(value);
    if sampler.address.contains(&Address::ClampToBorder) && sampler.border[..to.channels()].iter().any(beyond)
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
