//! Runs of texels, between their bytes and their taps.
//!
//! A tap is a texel in code units (see `docs/exact-arithmetic.md`). A run of taps has the format's own
//! number of channels, interleaved in R, G, B, A order.

use std::array;
use std::sync::LazyLock;

use half::f16;
use half::slice::HalfFloatSliceExt;
use texelle_core::backend::exact::{srgb_thresholds, srgb_values};
use texelle_core::{Encoding, Format};

use crate::simd::vectorized;

/// What the missing channels of a format read as.
const MISSING: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

/// How the bits of a channel are read.
#[derive(Clone, Copy, PartialEq)]
enum Code {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F16,
    F32,
    Srgb,
    Rgb10a2,
}

/// An uncompressed format, with what its loops need worked out.
#[derive(Clone, Copy)]
pub struct Codec {
    pub format: Format,
    pub channels: usize,
    pub bytes: usize,
    /// The code that stands for 1 in each channel.
    pub unit: [f32; 4],
    /// What turns a tap into a value.
    pub per_unit: [f32; 4],
    code: Code,
    /// The least code of a signed format of 8 or 16 bits.
    pub least: f32,
}

impl Codec {
    /// The codec of a format, or of the texels that its blocks decode to.
    pub fn new(format: Format) -> Self {
        let format = format.decompressed();
        let code = match (format.encoding(), format.bits()) {
            (Encoding::Srgb, _) => Code::Srgb,
            (Encoding::Float, 16) => Code::F16,
            (Encoding::Float, _) => Code::F32,
            (Encoding::Snorm | Encoding::Sint, 8) => Code::I8,
            (Encoding::Snorm | Encoding::Sint, 16) => Code::I16,
            (Encoding::Sint, _) => Code::I32,
            (_, 8) => Code::U8,
            (_, 10) => Code::Rgb10a2,
            (_, 16) => Code::U16,
            _ => Code::U32,
        };
        let unit = array::from_fn(|channel| format.unit_code(channel));
        let snorm = format.encoding() == Encoding::Snorm;
        let least = if snorm { -unit[0] } else { -((1u32 << (format.bits() - 1)) as f32) };
        let (channels, bytes) = (format.channels(), format.bytes());
        Self { format, channels, bytes, unit, per_unit: unit.map(|unit| 1.0 / unit), code, least }
    }

    /// Reads texels as taps.
    pub fn load_taps(&self, texels: &[u8], taps: &mut [f32]) {
        vectorized!(Self::load_inline, self, texels, taps);
    }

    #[inline(always)]
    fn load_inline(&self, texels: &[u8], taps: &mut [f32]) {
        match self.code {
            Code::U8 => load(texels, taps, |[code]| code.into()),
            Code::I8 => load(texels, taps, |code| at_least(i8::from_le_bytes(code).into(), self.least)),
            Code::U16 => load(texels, taps, |code| u16::from_le_bytes(code).into()),
            Code::I16 => load(texels, taps, |code| at_least(i16::from_le_bytes(code).into(), self.least)),
            Code::U32 => load(texels, taps, |code| u32::from_le_bytes(code) as f32),
            Code::I32 => load(texels, taps, |code| i32::from_le_bytes(code) as f32),
            Code::F32 => load(texels, taps, f32::from_le_bytes),
            Code::F16 => {
                let mut halves = [f16::ZERO; 64];
                for (texels, taps) in texels.chunks(2 * halves.len()).zip(taps.chunks_mut(halves.len())) {
                    load(texels, &mut halves, f16::from_le_bytes);
                    halves[..taps.len()].convert_to_f32_slice(taps);
                }
            }
            Code::Srgb => {
                let table = srgb_values();
                let linear = |code: u8| table[usize::from(code)];
                if self.channels == 4 {
                    let tap = |[r, g, b, a]: [u8; 4]| [linear(r), linear(g), linear(b), a.into()];
                    load(texels, taps.as_chunks_mut().0, tap);
                } else {
                    load(texels, taps, |[code]| linear(code));
                }
            }
            Code::Rgb10a2 => load(texels, taps.as_chunks_mut().0, |texel| {
                [0, 10, 20, 30].map(|shift| (u32::from_le_bytes(texel) >> shift & 1023) as f32)
            }),
        }
        if self.format.is_bgra() {
            taps.as_chunks_mut::<4>().0.iter_mut().for_each(|tap| tap.swap(0, 2));
        }
    }

    /// Writes taps as texels: rounded to nearest even, and saturated.
    pub fn store_taps(&self, taps: &[f32], texels: &mut [u8]) {
        vectorized!(Self::store_inline, self, taps, texels);
    }

    #[inline(always)]
    fn store_inline(&self, taps: &[f32], texels: &mut [u8]) {
        match self.code {
            Code::U8 => store(taps, texels, |tap| [unsigned(tap, 255.0) as u8]),
            Code::I8 => store(taps, texels, |tap| [signed(tap, self.least, 127.0) as u8]),
            Code::U16 => store(taps, texels, |tap| (unsigned(tap, 65535.0) as u16).to_le_bytes()),
            Code::I16 => store(taps, texels, |tap| (signed(tap, self.least, 32767.0) as u16).to_le_bytes()),
            Code::U32 => store(taps, texels, |tap| (tap.round_ties_even() as u32).to_le_bytes()),
            Code::I32 => store(taps, texels, |tap| (tap.round_ties_even() as i32).to_le_bytes()),
            Code::F32 => store(taps, texels, f32::to_le_bytes),
            Code::F16 => {
                let mut halves = [f16::ZERO; 64];
                for (taps, texels) in taps.chunks(halves.len()).zip(texels.chunks_mut(2 * halves.len())) {
                    halves[..taps.len()].convert_from_f32_slice(taps);
                    store(&halves, texels, f16::to_le_bytes);
                }
            }
            Code::Srgb => {
                let srgb = &*SRGB;
                if self.channels == 4 {
                    store(
                        taps.as_chunks().0,
                        texels,
                        #[inline(always)]
                        |[r, g, b, a]| {
                            [srgb.encode(r), srgb.encode(g), srgb.encode(b), unsigned(a, 255.0) as u8]
                        },
                    );
                } else {
                    store(taps, texels, |tap| [srgb.encode(tap)]);
                }
            }
            Code::Rgb10a2 => store(taps.as_chunks::<4>().0, texels, |tap| {
                let code = |channel: usize| unsigned(tap[channel], self.unit[channel]) << (10 * channel);
                (code(0) | code(1) | code(2) | code(3)).to_le_bytes()
            }),
        }
        if self.format.is_bgra() {
            texels.as_chunks_mut::<4>().0.iter_mut().for_each(|texel| texel.swap(0, 2));
        }
    }

    /// Reads texels as values.
    pub fn load_values(&self, texels: &[u8], values: &mut [f32]) {
        self.load_taps(texels, values);
        self.scale(values, self.per_unit);
    }

    /// Writes values as texels, and leaves `values` in code units.
    pub fn store_values(&self, values: &mut [f32], texels: &mut [u8]) {
        // Saturating the product gives the code that clamping the value first would.
        self.scale(values, self.unit);
        self.store_taps(values, texels);
    }

    /// Multiplies each channel by its factor. Only alpha's can differ from the others.
    pub fn scale(&self, run: &mut [f32], factors: [f32; 4]) {
        if factors[..self.channels].iter().any(|&factor| factor != 1.0) {
            vectorized!(scale, run, if self.channels == 4 { factors } else { [factors[0]; 4] });
        }
    }

    /// The tap of one texel. Missing channels are zero.
    pub fn tap(&self, texel: &[u8]) -> [f32; 4] {
        // Each arm is the loop over a run, cut down to one texel.
        let mut tap = [0.0; 4];
        match self.channels {
            _ if self.code == Code::F16 => load(texel, &mut tap, |code| f16::from_le_bytes(code).to_f32()),
            1 => self.load_inline(texel, &mut tap[..1]),
            2 => self.load_inline(texel, &mut tap[..2]),
            3 => self.load_inline(texel, &mut tap[..3]),
            _ => self.load_inline(texel, &mut tap),
        }
        tap
    }

    /// The value of one texel.
    pub fn value(&self, texel: &[u8]) -> [f32; 4] {
        self.complete(self.tap_to_value(self.tap(texel)))
    }

    #[inline(always)]
    pub fn tap_to_value(&self, tap: [f32; 4]) -> [f32; 4] {
        array::from_fn(|channel| tap[channel] * self.per_unit[channel])
    }

    /// Sets the channels that the format lacks.
    #[inline(always)]
    pub fn complete(&self, value: [f32; 4]) -> [f32; 4] {
        array::from_fn(|channel| if channel < self.channels { value[channel] } else { MISSING[channel] })
    }

    /// Writes one value.
    pub fn store_value(&self, mut value: [f32; 4], texel: &mut [u8]) {
        self.store_values(&mut value[..self.channels], texel);
    }

    /// Whether every texel keeps its bits when its value is stored again. Snorm has two codes for −1, and
    /// arithmetic changes a signalling NaN.
    pub fn round_trips(&self) -> bool {
        !self.is_wide_integer() && !matches!(self.format.encoding(), Encoding::Snorm | Encoding::Float)
    }

    /// Whether each channel is a byte that holds its tap.
    #[cfg(target_arch = "x86_64")]
    pub fn is_unsigned_bytes(&self) -> bool {
        self.code == Code::U8
    }

    /// Whether an `f32` is too narrow for its codes.
    pub fn is_wide_integer(&self) -> bool {
        matches!(self.code, Code::U32 | Code::I32)
    }

    /// Reads texels of an integer format exactly.
    pub fn load_integers(&self, texels: &[u8], codes: &mut [i64]) {
        match self.code {
            Code::U8 => load(texels, codes, |[code]| code.into()),
            Code::I8 => load(texels, codes, |code| i8::from_le_bytes(code).into()),
            Code::U16 => load(texels, codes, |code| u16::from_le_bytes(code).into()),
            Code::I16 => load(texels, codes, |code| i16::from_le_bytes(code).into()),
            Code::U32 => load(texels, codes, |code| u32::from_le_bytes(code).into()),
            _ => load(texels, codes, |code| i32::from_le_bytes(code).into()),
        }
    }

    /// Writes texels of an integer format, saturated.
    pub fn store_integers(&self, codes: &[i64], texels: &mut [u8]) {
        let count = 1i64 << self.format.bits();
        let least = if self.format.encoding() == Encoding::Sint { -count / 2 } else { 0 };
        let saturate = |code: i64| code.clamp(least, least + count - 1);
        match self.format.bits() {
            8 => store(codes, texels, |code| [saturate(code) as u8]),
            16 => store(codes, texels, |code| (saturate(code) as u16).to_le_bytes()),
            _ => store(codes, texels, |code| (saturate(code) as u32).to_le_bytes()),
        }
    }

    /// Converts one texel between integer formats, with no rounding.
    pub fn convert_integers(&self, from: &[u8], target: &Self, to: &mut [u8]) {
        let mut codes = MISSING.map(|value| value as i64);
        self.load_integers(from, &mut codes);
        target.store_integers(&codes, to);
    }
}

/// Values of `have` channels as values of `want`, in `spare` if the two differ.
pub fn with_channels<'a>(
    values: &'a mut [f32],
    have: usize,
    spare: &'a mut [f32],
    want: usize,
    missing_alpha: f32,
) -> &'a mut [f32] {
    if have == want {
        return values;
    }
    let spare = &mut spare[..values.len() / have * want];
    for channel in 0..want {
        let to = spare.chunks_exact_mut(want).map(|value| &mut value[channel]);
        if channel < have {
            to.zip(values.chunks_exact(have)).for_each(|(to, from)| *to = from[channel]);
        } else {
            to.for_each(|to| *to = if channel == 3 { missing_alpha } else { 0.0 });
        }
    }
    spare
}

#[inline(always)]
fn scale(run: &mut [f32], factors: [f32; 4]) {
    let (groups, rest) = run.as_chunks_mut::<32>();
    for group in groups {
        for (i, channel) in group.iter_mut().enumerate() {
            *channel *= factors[i % 4];
        }
    }
    rest.iter_mut().enumerate().for_each(|(i, channel)| *channel *= factors[i % 4]);
}

#[inline(always)]
fn load<const N: usize, T>(bytes: &[u8], items: &mut [T], decode: impl Fn([u8; N]) -> T) {
    for (item, &bytes) in items.iter_mut().zip(bytes.as_chunks().0) {
        *item = decode(bytes);
    }
}

#[inline(always)]
fn store<const N: usize, T: Copy>(items: &[T], bytes: &mut [u8], encode: impl Fn(T) -> [u8; N]) {
    for (bytes, &item) in bytes.as_chunks_mut().0.iter_mut().zip(items) {
        *bytes = encode(item);
    }
}

/// `x.max(least)` for a `least` that is not NaN, in one instruction.
#[inline(always)]
pub fn at_least(x: f32, least: f32) -> f32 {
    if x > least { x } else { least }
}

/// `x.min(most)` for a `most` that is not NaN, in one instruction.
#[inline(always)]
pub fn at_most(x: f32, most: f32) -> f32 {
    if x < most { x } else { most }
}

/// Adding this rounds a float below 2²² to an integer, which is then the low bits of the sum. Unlike
/// a saturating cast, that vectorises.
const ROUNDER: f32 = (3 << 22) as f32;

#[inline(always)]
fn unsigned(tap: f32, most: f32) -> u32 {
    (at_most(at_least(tap, 0.0), most) + ROUNDER).to_bits() & 0xffff
}

#[inline(always)]
fn signed(tap: f32, least: f32, most: f32) -> u32 {
    if tap.is_nan() { 0 } else { (at_most(at_least(tap, least), most) + ROUNDER).to_bits() }
}

/// Counts the sRGB thresholds at or below a value with one comparison. The top 16 bits of a float pick
/// a bucket, which is too narrow to hold two thresholds.
struct SrgbEncoder {
    /// The code at the start of each bucket, and the threshold after it.
    buckets: [(u8, f32); Self::BUCKETS],
}

static SRGB: LazyLock<SrgbEncoder> = LazyLock::new(|| SrgbEncoder {
    buckets: array::from_fn(|bucket| {
        let start = f32::from_bits(SrgbEncoder::LEAST.to_bits() + ((bucket as u32) << 16));
        let code = srgb_thresholds().partition_point(|&threshold| threshold <= start);
        (code as u8, srgb_thresholds().get(code).copied().unwrap_or(f32::INFINITY))
    }),
});

impl SrgbEncoder {
    /// A power of two below the first threshold.
    const LEAST: f32 = 1.0 / 8192.0;
    const BUCKETS: usize = 1 + ((1f32.to_bits() - Self::LEAST.to_bits()) >> 16) as usize;

    #[inline(always)]
    fn encode(&self, value: f32) -> u8 {
        let value = at_most(at_least(value, Self::LEAST), 1.0);
        let (code, threshold) = self.buckets[((value.to_bits() - Self::LEAST.to_bits()) >> 16) as usize];
        code + u8::from(threshold <= value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain_formats() -> impl Iterator<Item = Format> {
        Format::ALL.iter().copied().filter(|format| !format.is_compressed())
    }

    #[test]
    fn loads_agree_with_core() {
        for format in plain_formats() {
            let codec = Codec::new(format);
            for seed in (0..4096u128).chain([0x8080 << 8, 0x8000]) {
                let bytes =
                    if seed < 4096 { seed.wrapping_mul(u128::MAX / 1021 + 0x9e37_79b9) } else { seed };
                let texel = &bytes.to_le_bytes()[..codec.bytes];
                let bits = |value: [f32; 4]| value.map(|v| (!v.is_nan()).then_some(v.to_bits()));
                assert_eq!(
                    bits(codec.value(texel)),
                    bits(format.decode(texel).unwrap()),
                    "{format} {texel:?}"
                );
            }
        }
    }

    #[test]
    fn the_formats_that_round_trip_are_known() {
        for codec in plain_formats().map(Codec::new) {
            // Each channel of up to 16 bits takes every code.
            let keeps = |bits: u16| {
                let (texel, mut again) =
                    (&[bits.to_le_bytes(); 8].as_flattened()[..codec.bytes].to_vec(), [0; 16]);
                codec.store_value(codec.value(texel), &mut again[..codec.bytes]);
                again.starts_with(texel)
            };
            // Whether a NaN changes depends on the CPU.
            if codec.format.encoding() != Encoding::Float {
                assert_eq!((0..=u16::MAX).all(keeps), codec.round_trips(), "{}", codec.format);
            }
        }
    }

    #[test]
    fn stores_agree_with_core() {
        let edges = srgb_thresholds().iter().flat_map(|&edge| [edge.next_down(), edge]);
        let ties = (-600..600).flat_map(|n| [2.0, 254.0, 510.0].map(|unit| n as f32 / unit));
        let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 1e-7, 32767.5, 65520.0, 3e9, -3e9, 5e9];
        for value in edges.chain(ties).chain(wild) {
            let value = [value, -value, value * 0.5, value];
            for format in plain_formats() {
                let (mut ours, mut theirs) = ([0; 16], [0; 16]);
                Codec::new(format).store_value(value, &mut ours[..format.bytes()]);
                format.encode(value, &mut theirs[..format.bytes()]).unwrap();
                assert_eq!(ours, theirs, "{format} {value:?}");
            }
        }
    }
}
