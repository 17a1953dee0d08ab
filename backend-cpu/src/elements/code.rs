//! One channel's numbers, between their bytes and their taps.
//!
//! A *tap* is a number in code units (see `docs/exact-arithmetic.md`): 255 for the brightest unorm8, whose *value*
//! is 1.

use std::array;
use std::sync::LazyLock;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use texelle_core::backend::exact::{srgb_thresholds, srgb_values};
use texelle_core::{Encoding, Format, Rounding, Scalar};

use crate::lanes::{Float, LANES};
use crate::simd::vectorized;

/// How the bits of a channel are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// As the number that they are. Unorm codes are among these.
    Number(Scalar),
    Snorm8,
    Snorm16,
    Srgb,
    /// One of the four fields of an RGB10A2 word, by its first bit.
    Field(u32),
}

impl Code {
    /// That of a channel of an uncompressed format.
    pub fn of(format: Format, channel: usize) -> Self {
        match (format.encoding(), Scalar::stored_in(format)) {
            (_, None) => Self::Field(10 * channel as u32),
            (Encoding::Srgb, _) if channel < 3 => Self::Srgb,
            (Encoding::Snorm, Some(Scalar::I8)) => Self::Snorm8,
            (Encoding::Snorm, _) => Self::Snorm16,
            (_, Some(scalar)) => Self::Number(scalar),
        }
    }

    /// The size of one, or of the word that holds it.
    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::Number(scalar) => scalar.bytes(),
            Self::Snorm8 | Self::Srgb => 1,
            Self::Snorm16 => 2,
            Self::Field(_) => 4,
        }
    }

    /// Reads codes that follow each other as taps.
    pub fn decode<R: Float>(self, bytes: &[u8], taps: &mut [R]) {
        vectorized!(Self::decode_inline::<R>, self, bytes, taps);
    }

    #[inline(always)]
    fn decode_inline<R: Float>(self, bytes: &[u8], taps: &mut [R]) {
        macro_rules! exactly {
            ($type:ty) => {
                each_from(bytes, taps, |code| R::of(<$type>::from_le_bytes(code).into()))
            };
        }
        match self {
            Self::Number(Scalar::U8) => exactly!(u8),
            Self::Number(Scalar::I8) => exactly!(i8),
            Self::Number(Scalar::U16) => exactly!(u16),
            Self::Number(Scalar::I16) => exactly!(i16),
            Self::Number(Scalar::U32) => exactly!(u32),
            Self::Number(Scalar::I32) => exactly!(i32),
            Self::Number(Scalar::F32) => exactly!(f32),
            Self::Number(Scalar::U64) => each_from(bytes, taps, |code| R::of_u64(u64::from_le_bytes(code))),
            Self::Number(Scalar::I64) => each_from(bytes, taps, |code| R::of_i64(i64::from_le_bytes(code))),
            Self::Number(Scalar::Bf16) => {
                each_from(bytes, taps, |[low, high]| R::of(f32::from_le_bytes([0, 0, low, high]).into()))
            }
            Self::Number(Scalar::F16) => {
                let (mut halves, mut floats) = ([f16::ZERO; LANES], [0.0; LANES]);
                for (bytes, taps) in bytes.chunks(2 * LANES).zip(taps.chunks_mut(LANES)) {
                    each_from(bytes, &mut halves, f16::from_le_bytes);
                    halves[..taps.len()].convert_to_f32_slice(&mut floats[..taps.len()]);
                    taps.iter_mut().zip(floats).for_each(|(tap, float)| *tap = R::of(float.into()));
                }
            }
            Self::Number(_) => exactly!(f64),
            Self::Snorm8 => each_from(bytes, taps, |code| R::of(i8::from_le_bytes(code).max(-127).into())),
            Self::Snorm16 => {
                each_from(bytes, taps, |code| R::of(i16::from_le_bytes(code).max(-32767).into()))
            }
            Self::Srgb => {
                let table = srgb_values();
                each_from(bytes, taps, |[code]| R::of(table[usize::from(code)].into()));
            }
            Self::Field(shift) => {
                each_from(bytes, taps, |word| {
                    R::of(((u32::from_le_bytes(word) >> shift & 1023) as i32).into())
                });
            }
        }
    }

    /// Writes taps as codes: rounded to nearest even, and saturated. A field leaves the rest of its word alone.
    pub fn encode<R: Float>(self, taps: &[R], bytes: &mut [u8]) {
        vectorized!(Self::encode_inline::<R>, self, taps, bytes);
    }

    #[inline(always)]
    fn encode_inline<R: Float>(self, taps: &[R], bytes: &mut [u8]) {
        macro_rules! wide {
            ($type:ty) => {
                each_to(taps, bytes, |tap| (tap.round_ties_even().to_f64() as $type).to_le_bytes())
            };
        }
        match self {
            Self::Number(Scalar::U8) => each_to(taps, bytes, |tap| [unsigned(tap, 255) as u8]),
            Self::Number(Scalar::U16) => {
                each_to(taps, bytes, |tap| (unsigned(tap, 65535) as u16).to_le_bytes())
            }
            Self::Number(Scalar::I8) | Self::Snorm8 => {
                let least = -128 + i32::from(self == Self::Snorm8);
                each_to(taps, bytes, |tap| [signed(tap, least, 127) as u8]);
            }
            Self::Number(Scalar::I16) | Self::Snorm16 => {
                let least = -32768 + i32::from(self == Self::Snorm16);
                each_to(taps, bytes, |tap| (signed(tap, least, 32767) as u16).to_le_bytes());
            }
            Self::Number(Scalar::U32) => wide!(u32),
            Self::Number(Scalar::I32) => wide!(i32),
            Self::Number(Scalar::U64) => wide!(u64),
            Self::Number(Scalar::I64) => wide!(i64),
            Self::Number(Scalar::Bf16) => {
                each_to(taps, bytes, |tap| bf16::from_f32(narrow(tap)).to_le_bytes())
            }
            Self::Number(Scalar::F16) => {
                let (mut halves, mut floats) = ([f16::ZERO; LANES], [0.0; LANES]);
                for (taps, bytes) in taps.chunks(LANES).zip(bytes.chunks_mut(2 * LANES)) {
                    floats.iter_mut().zip(taps).for_each(|(float, &tap)| *float = narrow(tap));
                    halves[..taps.len()].convert_from_f32_slice(&floats[..taps.len()]);
                    each_to(&halves[..taps.len()], bytes, f16::to_le_bytes);
                }
            }
            Self::Number(Scalar::F32) => each_to(taps, bytes, |tap| narrow(tap).to_le_bytes()),
            Self::Number(_) => each_to(taps, bytes, |tap| tap.to_f64().to_le_bytes()),
            Self::Srgb => {
                let srgb = &*SRGB;
                each_to(taps, bytes, |tap| [srgb.encode(narrow(tap))]);
            }
            Self::Field(shift) => {
                let most = (u32::MAX >> shift).min(1023);
                for (word, &tap) in bytes.as_chunks_mut().0.iter_mut().zip(taps) {
                    let others = u32::from_le_bytes(*word) & !(most << shift);
                    *word = (others | unsigned(tap, most as i32) << shift).to_le_bytes();
                }
            }
        }
    }
}

/// Some bytes of every texel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    /// Bytes from the texel's place to them.
    pub offset: isize,
    pub bytes: usize,
}

/// Where a channel is in a texel, and what its bits mean.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    pub part: Part,
    pub code: Code,
    /// The tap that stands for a value of 1.
    pub unit: f32,
    pub rounding: Rounding,
}

impl Channel {
    /// Its type, if its values are the numbers that are stored.
    pub fn scalar(&self) -> Option<Scalar> {
        if let (Code::Number(scalar), 1.0) = (self.code, self.unit) { Some(scalar) } else { None }
    }

    /// Whether it stores a value as a texture does.
    pub fn rounds_to_even(&self) -> bool {
        self.rounding == Rounding::TiesToEven || !self.scalar().is_some_and(Scalar::is_integer)
    }

    /// Turns taps, or sums of them, into values.
    #[inline(always)]
    pub fn to_values<R: Float>(self, taps: &mut [R]) {
        if self.unit != 1.0 {
            scale(taps, R::ONE / R::of(self.unit.into()));
        }
    }

    /// Writes values as codes, and may overwrite them.
    pub fn encode_values<R: Float>(&self, values: &mut [R], bytes: &mut [u8]) {
        #[inline(always)]
        fn to_taps<R: Float>(values: &mut [R], unit: f32) {
            // Saturating the product gives the code that clamping the value first would.
            values.iter_mut().for_each(|value| *value = R::of((narrow(*value) * unit).into()));
        }
        #[inline(always)]
        fn round_away<R: Float>(values: &mut [R]) {
            values.iter_mut().for_each(|value| *value = value.round());
        }

        if self.unit != 1.0 {
            vectorized!(to_taps::<R>, &mut *values, self.unit);
        } else if !self.rounds_to_even() {
            vectorized!(round_away::<R>, &mut *values);
        }
        self.code.encode(values, bytes);
    }
}

/// Multiplies each number by a factor.
pub fn scale<R: Float>(numbers: &mut [R], factor: R) {
    #[inline(always)]
    fn inline<R: Float>(numbers: &mut [R], factor: R) {
        numbers.iter_mut().for_each(|number| *number = *number * factor);
    }
    vectorized!(inline::<R>, numbers, factor);
}

/// Converts integers from one type to another, exactly but for saturation.
pub fn convert_integers((from, source): (&[u8], Scalar), (to, target): (&mut [u8], Scalar)) {
    let count = 1i128 << (8 * target.bytes());
    let least = if target.is_signed() { -count / 2 } else { 0 };
    let (mut integers, saturate) = ([0; LANES], |integer: i128| integer.clamp(least, least + count - 1));
    for (from, to) in from.chunks(LANES * source.bytes()).zip(to.chunks_mut(LANES * target.bytes())) {
        macro_rules! widen {
            ($($scalar:pat => $type:ty),*) => {
                match source {
                    $($scalar => each_from(from, &mut integers, |code| <$type>::from_le_bytes(code).into()),)*
                }
            };
        }
        use Scalar::*;
        widen!(U8 => u8, I8 => i8, U16 => u16, I16 => i16, U32 => u32, I32 => i32, U64 => u64, _ => i64);
        match target.bytes() {
            1 => each_to(&integers, to, |integer| [saturate(integer) as u8]),
            2 => each_to(&integers, to, |integer| (saturate(integer) as u16).to_le_bytes()),
            4 => each_to(&integers, to, |integer| (saturate(integer) as u32).to_le_bytes()),
            _ => each_to(&integers, to, |integer| (saturate(integer) as u64).to_le_bytes()),
        }
    }
}

#[inline(always)]
pub fn each_from<const N: usize, T>(bytes: &[u8], items: &mut [T], decode: impl Fn([u8; N]) -> T) {
    for (item, &bytes) in items.iter_mut().zip(bytes.as_chunks().0) {
        *item = decode(bytes);
    }
}

#[inline(always)]
pub fn each_to<const N: usize, T: Copy>(items: &[T], bytes: &mut [u8], encode: impl Fn(T) -> [u8; N]) {
    for (bytes, &item) in bytes.as_chunks_mut().0.iter_mut().zip(items) {
        *bytes = encode(item);
    }
}

#[inline(always)]
fn narrow<R: Float>(number: R) -> f32 {
    number.to_f64() as f32
}

#[inline(always)]
pub fn unsigned<R: Float>(tap: R, most: i32) -> u32 {
    tap.at_least(R::ZERO).at_most(R::of(most.into())).nearest_short() & 0xffff
}

#[inline(always)]
fn signed<R: Float>(tap: R, least: i32, most: i32) -> u32 {
    let tap = if tap.to_f64().is_nan() { R::ZERO } else { tap };
    tap.at_least(R::of(least.into())).at_most(R::of(most.into())).nearest_short()
}

/// Counts the sRGB thresholds at or below a value with one comparison. The top 16 bits of a float pick
/// a bucket, which is too narrow to hold two thresholds.
pub struct SrgbEncoder {
    /// The code at the start of each bucket, and the threshold after it.
    buckets: [(u8, f32); Self::BUCKETS],
}

pub static SRGB: LazyLock<SrgbEncoder> = LazyLock::new(|| SrgbEncoder {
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
    pub fn encode(&self, value: f32) -> u8 {
        let value = value.at_least(Self::LEAST).at_most(1.0);
        let (code, threshold) = self.buckets[((value.to_bits() - Self::LEAST.to_bits()) >> 16) as usize];
        code + u8::from(threshold <= value)
    }
}
