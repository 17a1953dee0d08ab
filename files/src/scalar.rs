//! The types of number that files hold.

use bytemuck::pod_read_unaligned;
use texelle_core::{Encoding, Format, f16};

/// The type of a number in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    F32,
    F64,
}

use Scalar::*;

impl Scalar {
    pub const ALL: [Self; 11] = [U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64];

    /// The type of a channel's codes, in an uncompressed format of whole bytes.
    pub fn of(format: Format) -> Self {
        let encoding = match format.encoding() {
            Encoding::Float => Encoding::Float,
            Encoding::Snorm | Encoding::Sint => Encoding::Sint,
            _ => Encoding::Uint,
        };
        Self::new(encoding, format.bits()).unwrap_or(U16)
    }

    pub fn new(encoding: Encoding, bits: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|scalar| (scalar.encoding(), scalar.bits()) == (encoding, bits))
    }

    pub const fn bytes(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 | F16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub const fn encoding(self) -> Encoding {
        match self {
            U8 | U16 | U32 | U64 => Encoding::Uint,
            I8 | I16 | I32 | I64 => Encoding::Sint,
            F16 | F32 | F64 => Encoding::Float,
        }
    }

    /// NumPy's name, such as `uint8`.
    pub fn name(self) -> String {
        let family = match self.encoding() {
            Encoding::Uint => "uint",
            Encoding::Sint => "int",
            _ => "float",
        };
        format!("{family}{}", self.bits())
    }

    #[inline]
    pub fn value(self, bytes: &[u8]) -> f64 {
        match self {
            U8 => bytes[0].into(),
            I8 => (bytes[0] as i8).into(),
            U16 => pod_read_unaligned::<u16>(bytes).into(),
            I16 => pod_read_unaligned::<i16>(bytes).into(),
            U32 => pod_read_unaligned::<u32>(bytes).into(),
            I32 => pod_read_unaligned::<i32>(bytes).into(),
            U64 => pod_read_unaligned::<u64>(bytes) as f64,
            I64 => pod_read_unaligned::<i64>(bytes) as f64,
            F16 => pod_read_unaligned::<f16>(bytes).into(),
            F32 => pod_read_unaligned::<f32>(bytes).into(),
            F64 => pod_read_unaligned(bytes),
        }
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
