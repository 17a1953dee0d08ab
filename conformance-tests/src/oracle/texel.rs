//! What the bytes of a texel mean, and which codes a store may leave.

use texelle_core::{Encoding, Format, f16};

use super::{Allowed, Float, Interval, ROUNDING};

/// The channels that a format lacks.
pub const MISSING: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

fn bits(format: Format, channel: usize) -> u32 {
    if format == Format::Rgb10a2Unorm && channel == 3 { 2 } else { format.bits() }
}

/// The encoding of one channel: sRGB's alpha is unorm.
pub fn encoding(format: Format, channel: usize) -> Encoding {
    match format.encoding() {
        Encoding::Srgb if channel == 3 => Encoding::Unorm,
        encoding => encoding,
    }
}

/// The least and greatest code that a store leaves in a channel that is no float.
pub fn code_range(format: Format, channel: usize) -> (f64, f64) {
    let count = (1u64 << bits(format, channel)) as f64;
    match format.encoding() {
        Encoding::Snorm => (1.0 - count / 2.0, count / 2.0 - 1.0),
        Encoding::Sint => (-count / 2.0, count / 2.0 - 1.0),
        _ => (0.0, count - 1.0),
    }
}

/// The code that stands for 1.
pub fn unit(format: Format, channel: usize) -> f64 {
    match format.encoding() {
        Encoding::Unorm | Encoding::Snorm | Encoding::Srgb => code_range(format, channel).1,
        _ => 1.0,
    }
}

/// The numbers stored in an uncompressed texel, as R, G, B, A; 0 where it has no channel.
pub fn codes(format: Format, texel: &[u8]) -> [f64; 4] {
    let word = texel.iter().rev().fold(0u128, |word, &byte| word << 8 | u128::from(byte));
    let mut codes = [0.0; 4];
    for (channel, code) in codes.iter_mut().enumerate().take(format.channels()) {
        let place = if format.is_bgra() && channel < 3 { 2 - channel } else { channel };
        let spare = 32 - bits(format, channel);
        let topmost = ((word >> (place as u32 * format.bits())) as u32) << spare;
        *code = match format.encoding() {
            Encoding::Snorm | Encoding::Sint => (topmost as i32 >> spare).into(),
            Encoding::Float if spare == 0 => f32::from_bits(topmost).into(),
            Encoding::Float => f16::from_bits((topmost >> spare) as u16).into(),
            _ => (topmost >> spare).into(),
        };
    }
    codes
}

/// The sRGB curve and its inverse, from IEC 61966-2-1.
fn to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn from_linear(linear: f64) -> f64 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The real number that a code stands for.
pub fn value(format: Format, channel: usize, code: f64) -> f64 {
    match encoding(format, channel) {
        Encoding::Unorm | Encoding::Snorm => (code / unit(format, channel)).clamp(-1.0, 1.0),
        Encoding::Srgb => to_linear((code / 255.0).clamp(0.0, 1.0)),
        _ => code,
    }
}

/// What a load may give for a code.
pub fn load(format: Format, channel: usize, code: Interval) -> Interval {
    let value = code.map(|code| value(format, channel, code));
    match encoding(format, channel) {
        // The reciprocal of the unit is rounded, and so is the product with it.
        Encoding::Unorm | Encoding::Snorm => value.widen_relative(2.0 * ROUNDING),
        _ => value.rounded(),
    }
}

/// One step of the format near `magnitude`. The contract counts 4 ulp as a step of `f32`.
pub fn step(format: Format, channel: usize, magnitude: f64) -> f64 {
    let binade = |least: f64| magnitude.max(least).log2().floor().exp2();
    let of_f32 = || 8.0 * ROUNDING * binade(f32::MIN_POSITIVE.into());
    match encoding(format, channel) {
        Encoding::Unorm | Encoding::Snorm => 1.0 / unit(format, channel),
        Encoding::Srgb => {
            let encoded = from_linear(magnitude.min(1.0));
            to_linear(encoded + 1.0 / 255.0) - to_linear(encoded)
        }
        Encoding::Float if format.bits() == 16 => binade(f16::MIN_POSITIVE.into()) / 1024.0,
        Encoding::Float => of_f32(),
        _ => of_f32().max(1.0),
    }
}

/// The codes that numbers in code units round to: nearest even, saturated, and 0 for NaN.
pub fn round_code(format: Format, channel: usize, code: Interval) -> Interval {
    if code == Interval::ANY {
        return code;
    }
    let (least, most) = code_range(format, channel);
    let numbers = Interval { nan: false, ..code }.map(f64::round_ties_even).clamp(least, most);
    if code.nan { numbers.union(Interval::of(0)) } else { numbers }
}

/// The codes that a store of `value` may leave in one channel.
pub fn store_channel(format: Format, channel: usize, value: Interval) -> Interval {
    let value = value.map(|v| (v as f32).into());
    let code = match encoding(format, channel) {
        _ if value == Interval::ANY => return value,
        Encoding::Float if format.bits() == 16 => return value.map(|v| f16::from_f32(v as f32).into()),
        Encoding::Float => return value,
        Encoding::Srgb => value.clamp(0.0, 1.0).map(|v| 255.0 * from_linear(v)).widen(1e-9),
        _ => (value * Interval::of(unit(format, channel))).rounded(),
    };
    round_code(format, channel, code)
}

/// The codes that a store of `value` may leave.
pub fn store(format: Format, value: Allowed) -> Allowed {
    std::array::from_fn(|channel| store_channel(format, channel, value[channel]))
}

/// As [`store`], for a value in this type. Only integers take more than an `f32`.
pub fn store_from(float: Float, format: Format, value: Allowed) -> Allowed {
    if float == Float::Double && format.is_integer() {
        std::array::from_fn(|channel| round_code(format, channel, value[channel]))
    } else {
        store(format, value)
    }
}

/// The codes that a loaded texel may leave in another format. Between integers, no float comes in.
pub fn convert(from: Format, to: Format, exact: [f64; 4], loaded: Allowed) -> Allowed {
    if from.is_integer() && to.is_integer() {
        std::array::from_fn(|channel| round_code(to, channel, Interval::of(exact[channel])))
    } else {
        store(to, loaded)
    }
}
