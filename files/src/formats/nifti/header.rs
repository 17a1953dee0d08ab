//! The fields of a NIfTI header. Versions 1 and 2 differ only in where they are, and how wide.

use std::io::Read;

use crate::error::{Step, ensure, unsupported};
use crate::scalar::Numbers;
use crate::scalar::Scalar::{self, *};

/// A field's offset and type in NIfTI-1, and in NIfTI-2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field([(usize, Scalar); 2]);

const HEADER_SIZE: Field = Field([(0, I32), (0, I32)]);
pub const DIM: Field = Field([(40, I16), (16, I64)]);
pub const INTENT: Field = Field([(68, I16), (504, I32)]);
pub const DATATYPE: Field = Field([(70, I16), (12, I16)]);
pub const BITPIX: Field = Field([(72, I16), (14, I16)]);
pub const PIXDIM: Field = Field([(76, F32), (104, F64)]);
pub const VOX_OFFSET: Field = Field([(108, F32), (168, I64)]);
/// The slope, then the intercept.
pub const SCALE: Field = Field([(112, F32), (176, F64)]);
pub const UNITS: Field = Field([(123, U8), (500, I32)]);
/// Text, which is empty if its first byte is zero.
pub const DESCRIPTION: Field = Field([(148, U8), (240, U8)]);
/// The three parameters of the intent.
pub const INTENT_PARAMETERS: Field = Field([(56, F32), (80, F64)]);
pub const INTENT_NAME: Field = Field([(328, U8), (508, U8)]);
pub const AUX_FILE: Field = Field([(228, U8), (320, U8)]);
/// The values that are shown as white and as black.
pub const DISPLAY_RANGE: Field = Field([(124, F32), (192, F64)]);
pub const TIME_OFFSET: Field = Field([(136, F32), (216, F64)]);
/// Which axes are those of frequency, phase and slices; the first and last slice, their order and duration.
pub const SLICE_TIMING: [Field; 5] = [
    Field([(39, U8), (524, U8)]),
    Field([(74, I16), (224, I64)]),
    Field([(120, I16), (232, I64)]),
    Field([(122, U8), (496, I32)]),
    Field([(132, F32), (208, F64)]),
];
/// The qform's code, then the sform's.
pub const FORM_CODES: Field = Field([(252, I16), (344, I32)]);
/// The quaternion's b, c and d, then the offset's x, y and z.
pub const QFORM: Field = Field([(256, F32), (352, F64)]);
/// Three rows of four.
pub const SFORM: Field = Field([(280, F32), (400, F64)]);

const SIZES: [usize; 2] = [348, 540];
const MAGIC: [(usize, &[u8]); 2] = [(344, b"n+1\0"), (4, b"n+2\0\r\n\x1A\n")];

pub struct Header {
    pub bytes: Vec<u8>,
    pub big_endian: bool,
    /// 0 for NIfTI-1, and 1 for NIfTI-2.
    version: usize,
}

impl Header {
    /// An empty little-endian header, with the four bytes that say that no extension follows.
    pub fn new(wide: bool) -> Self {
        let version = usize::from(wide);
        let mut header = Self { bytes: vec![0; SIZES[version] + 4], big_endian: false, version };
        let (at, magic) = MAGIC[version];
        header.bytes[at..][..magic.len()].copy_from_slice(magic);
        header.set(HEADER_SIZE, &[SIZES[version] as f64]);
        header.set(VOX_OFFSET, &[header.bytes.len() as f64]);
        header
    }

    pub fn read(stream: &mut dyn Read) -> Step<Self> {
        let mut start = [0; 4];
        stream.read_exact(&mut start)?;
        let big_endian = start[0] == 0;
        let size = if big_endian { u32::from_be_bytes(start) } else { u32::from_le_bytes(start) } as usize;
        ensure!(SIZES.contains(&size), "it does not begin as NIfTI does");
        let mut bytes = start.to_vec();
        bytes.resize(size, 0);
        stream.read_exact(&mut bytes[4..])?;
        let header = Self { bytes, big_endian, version: usize::from(size == SIZES[1]) };
        match header.magic() {
            [b'n', b'+' | b'i', b'1' | b'2', ..] => Ok(header),
            _ => Err(unsupported!(
                "it lacks NIfTI's mark, so it may be Analyze 7.5, which Texelle does not read"
            )),
        }
    }

    fn magic(&self) -> &[u8] {
        &self.bytes[MAGIC[self.version].0..]
    }

    /// Whether the data is in an `.img` file beside it.
    pub fn is_detached(&self) -> bool {
        self.magic()[1] == b'i'
    }

    /// Whether it is NIfTI-2.
    pub fn is_wide(&self) -> bool {
        self.version == 1
    }

    pub fn get<const N: usize>(&self, field: Field) -> [f64; N] {
        let (offset, scalar) = field.0[self.version];
        std::array::from_fn(|index| {
            let mut number = self.bytes[offset + index * scalar.bytes()..][..scalar.bytes()].to_vec();
            if self.big_endian {
                number.reverse();
            }
            scalar.value(&number)
        })
    }

    pub fn set(&mut self, field: Field, values: &[f64]) {
        let (offset, scalar) = field.0[self.version];
        for (to, &value) in self.bytes[offset..].chunks_mut(scalar.bytes()).zip(values) {
            let bits = match scalar {
                F32 => (value as f32).to_bits().into(),
                F64 => value.to_bits(),
                _ => value as i64 as u64,
            };
            to.copy_from_slice(&bits.to_le_bytes()[..scalar.bytes()]);
        }
    }
}
