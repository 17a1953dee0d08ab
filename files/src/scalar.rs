//! Numbers as files store them.

use bytemuck::pod_read_unaligned;
pub use texelle_core::Scalar;
use texelle_core::{Encoding, Format, Rounding, bf16, f16};

/// The type of a channel's codes in an uncompressed format, once packed words are unpacked.
pub fn scalar_of(format: Format) -> Scalar {
    Scalar::stored_in(format).unwrap_or(Scalar::U16)
}

/// The type with this meaning and width. Of the two halves it is IEEE's.
pub fn scalar_with(encoding: Encoding, bits: u32) -> Option<Scalar> {
    Scalar::ALL.into_iter().find(|scalar| (scalar.encoding(), scalar.bits()) == (encoding, bits))
}

/// Reading and writing one little-endian number of a type.
pub trait Numbers: Copy {
    fn bits(self) -> u32;
    fn encoding(self) -> Encoding;
    /// NumPy's name, such as `uint8`.
    fn name(self) -> String;
    fn value(self, bytes: &[u8]) -> f64;
    /// Writes the nearest number. Integers saturate, round to even, and take NaN as 0.
    fn store(self, value: f64, bytes: &mut [u8]);
    /// The least and the greatest number of an integer type.
    fn limits(self) -> [i128; 2];
    /// The number of an integer type, exactly.
    fn integer(self, bytes: &[u8]) -> i128;
    /// Writes the nearest number of an integer type.
    fn store_integer(self, value: i128, bytes: &mut [u8]);
}

impl Numbers for Scalar {
    fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    fn encoding(self) -> Encoding {
        match (self.is_integer(), self.is_signed()) {
            (true, false) => Encoding::Uint,
            (true, true) => Encoding::Sint,
            (false, _) => Encoding::Float,
        }
    }

    fn name(self) -> String {
        let family = match self.encoding() {
            Encoding::Uint => "uint",
            Encoding::Sint => "int",
            _ if self == Self::Bf16 => "bfloat",
            _ => "float",
        };
        format!("{family}{}", self.bits())
    }

    #[inline]
    fn value(self, bytes: &[u8]) -> f64 {
        match self {
            Self::U8 => bytes[0].into(),
            Self::I8 => (bytes[0] as i8).into(),
            Self::U16 => pod_read_unaligned::<u16>(bytes).into(),
            Self::I16 => pod_read_unaligned::<i16>(bytes).into(),
            Self::U32 => pod_read_unaligned::<u32>(bytes).into(),
            Self::I32 => pod_read_unaligned::<i32>(bytes).into(),
            Self::U64 => pod_read_unaligned::<u64>(bytes) as f64,
            Self::I64 => pod_read_unaligned::<i64>(bytes) as f64,
            Self::F16 => pod_read_unaligned::<f16>(bytes).into(),
            Self::Bf16 => pod_read_unaligned::<bf16>(bytes).into(),
            Self::F32 => pod_read_unaligned::<f32>(bytes).into(),
            _ => pod_read_unaligned(bytes),
        }
    }

    #[inline]
    fn store(self, value: f64, bytes: &mut [u8]) {
        bytes.copy_from_slice(&self.encode(value, Rounding::TiesToEven).to_le_bytes()[..self.bytes()]);
    }

    fn limits(self) -> [i128; 2] {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        [least, least + (1 << self.bits()) - 1]
    }

    #[inline]
    fn integer(self, bytes: &[u8]) -> i128 {
        match self {
            Self::U64 => pod_read_unaligned::<u64>(bytes).into(),
            Self::I64 => pod_read_unaligned::<i64>(bytes).into(),
            _ => (self.value(bytes) as i64).into(),
        }
    }

    #[inline]
    fn store_integer(self, value: i128, bytes: &mut [u8]) {
        let [least, greatest] = self.limits();
        bytes.copy_from_slice(&value.clamp(least, greatest).to_le_bytes()[..self.bytes()]);
    }
}

/// Changes the byte order of each item.
pub fn swap_bytes(bytes: &mut [u8], item: usize) {
    fn swap<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|item| item.reverse());
    }
    match item {
        2 => swap::<2>(bytes),
        4 => swap::<4>(bytes),
        8 => swap::<8>(bytes),
        _ => {}
    }
}
