//! The types of number that an array can hold.

use std::fmt::{self, Display};

use bytemuck::Pod;
use half::{bf16, f16};

use crate::{Encoding, Format};

/// The type of an array's elements. Integers are sampled as the numbers that they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the Rust type of its name")]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    /// Every type.
    pub const ALL: [Self; 12] = {
        use Scalar::*;
        [U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64]
    };

    /// The size of one element in bytes.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether it is an integer, signed or not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        !matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether it has negative values.
    #[inline]
    pub const fn is_signed(self) -> bool {
        !matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// The type that a format's channels are stored as, unless they are packed or compressed.
    pub fn stored_in(format: Format) -> Option<Self> {
        let float = format.encoding() == Encoding::Float;
        let signed = float || matches!(format.encoding(), Encoding::Sint | Encoding::Snorm);
        let wanted = (format.bits() as usize, !float, signed);
        let found = Self::ALL.into_iter().find(|s| (8 * s.bytes(), s.is_integer(), s.is_signed()) == wanted);
        found.filter(|_| !format.is_compressed())
    }

    /// The type of a format's channels, if they are sampled as they are stored: integers and floats.
    pub fn of_format(format: Format) -> Option<Self> {
        Self::stored_in(format).filter(|_| format.is_integer() || format.encoding() == Encoding::Float)
    }

    /// The bits that a store of `value` leaves, in the low bytes. Integers saturate, and take NaN as 0.
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        let bits = 8 * self.bytes() as u32;
        match self {
            Self::F16 => f16::from_f32(value as f32).to_bits().into(),
            Self::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
            _ => {
                let whole =
                    if rounding == Rounding::TiesAway { value.round() } else { value.round_ties_even() };
                let least = if self.is_signed() { -1i128 << (bits - 1) } else { 0 };
                (whole as i128).clamp(least, least + (1 << bits) - 1) as u64 & (u64::MAX >> (64 - bits))
            }
        }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_ascii_lowercase())
    }
}

/// Which integer a value halfway between two is stored as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The even one, as a texture stores it.
    #[default]
    TiesToEven,
    /// The one further from zero, as SciPy stores it.
    TiesAway,
}

/// A Rust type that arrays can hold.
pub trait Number: Pod + Send + Sync + sealed::Sealed {
    /// Its name among the types of arrays.
    const SCALAR: Scalar;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($type:ty => $scalar:ident),*) => {$(
        impl sealed::Sealed for $type {}
        impl Number for $type {
            const SCALAR: Scalar = Scalar::$scalar;
        }
    )*};
}

numbers!(u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64, i64 => I64);
numbers!(f16 => F16, bf16 => Bf16, f32 => F32, f64 => F64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stores_round_and_saturate() {
        let even = |scalar: Scalar, value| scalar.encode(value, Rounding::TiesToEven);
        assert_eq!([2.5, -3.0, 300.0, f64::NAN].map(|v| even(Scalar::U8, v)), [2, 0, 255, 0]);
        assert_eq!([-1.0, -1e9].map(|v| even(Scalar::I16, v)), [0xffff, 0x8000]);
        assert_eq!([even(Scalar::I32, 99999999.0), even(Scalar::U64, 1e30)], [99999999, u64::MAX]);
        assert_eq!(Scalar::I8.encode(-2.5, Rounding::TiesAway), 0xfd);
    }

    #[test]
    fn only_integer_and_float_formats_are_arrays() {
        assert_eq!(Scalar::of_format(Format::Rg16Float), Some(Scalar::F16));
        assert_eq!(Scalar::of_format(Format::R8Snorm), None);
        assert_eq!(Scalar::stored_in(Format::R8Snorm), Some(Scalar::I8));
        assert_eq!([Format::Rgb10a2Unorm, Format::Bc6hRgbFloat].map(Scalar::stored_in), [None; 2]);
    }
}
