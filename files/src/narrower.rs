//! Wide and scaled numbers, brought to a type that a texture holds.

use texelle_core::backend::zeroed;

use crate::array::Array;
use crate::error::Step;
use crate::job::Job;
use crate::scalar::Scalar::{self, *};

/// Collects numbers in a type of at most 32 bits, without ever holding both types whole.
pub struct Narrower {
    from: Scalar,
    to: Scalar,
    scale: Option<[f64; 2]>,
    bytes: Vec<u8>,
    /// How many of the bytes hold numbers so far.
    filled: usize,
    /// The bytes that all the numbers will take.
    pub total: u64,
    overflows: u64,
}

impl Narrower {
    pub fn new(from: Scalar, scale: Option<[f64; 2]>, count: u64) -> Self {
        let to = match from {
            _ if scale.is_some() => F32,
            U64 => U32,
            I64 => I32,
            F64 => F32,
            narrow => narrow,
        };
        Self {
            from,
            to,
            scale,
            bytes: Vec::new(),
            filled: 0,
            total: count.saturating_mul(to.bytes() as u64),
            overflows: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.from == self.to && self.scale.is_none_or(|scale| scale == [1.0, 0.0])
    }

    /// Takes the memory for all the numbers.
    pub fn reserve(&mut self) -> Step<()> {
        self.bytes = zeroed(self.total)?;
        Ok(())
    }

    /// Adds these numbers.
    pub fn push(&mut self, numbers: &[u8]) {
        if self.is_idle() {
            self.bytes[self.filled..][..numbers.len()].copy_from_slice(numbers);
            self.filled += numbers.len();
        } else {
            numbers.chunks_exact(self.from.bytes()).for_each(|number| self.convert(number));
        }
    }

    /// Adds a number in 32 bits. The first integer that does not fit turns all into floats.
    #[inline]
    fn convert(&mut self, number: &[u8]) {
        let value = self.from.value(number);
        let value = self.scale.map_or(value, |[slope, intercept]| value * slope + intercept);
        let (earlier, rest) = self.bytes.split_at_mut(self.filled);
        self.filled += 4;
        if self.to != F32 {
            // A 64-bit integer that fits 32 bits is its own low half.
            if self.to.value(&number[..4]) == value {
                return rest[..4].copy_from_slice(&number[..4]);
            }
            for integer in earlier.as_chunks_mut::<4>().0 {
                *integer = (self.to.value(integer) as f32).to_le_bytes();
            }
            self.to = F32;
        }
        self.overflows += u64::from(value.is_finite() && (value as f32).is_infinite());
        rest[..4].copy_from_slice(&(value as f32).to_le_bytes());
    }

    pub fn finish(self, sizes: Vec<u64>, job: &mut Job<'_>) -> Array {
        let (from, to) = (self.from.name(), self.to.name());
        match (self.scale, self.to) {
            (Some([slope, intercept]), _) if [slope, intercept] != [1.0, 0.0] => {
                job.note(format!("its {from} values are scaled to {to}, as value × {slope} + {intercept}"));
            }
            _ if self.from.bytes() < 8 => {}
            (_, F32) => {
                job.note(format!("its {from} values are converted to {to}, which keeps about 7 digits"))
            }
            _ => job.note(format!("its {from} values are converted to {to}, which holds them all")),
        }
        if self.overflows > 0 {
            job.note(format!("{} of its values are too large for {to}, and became infinite", self.overflows));
        }
        Array { sizes, scalar: self.to, bytes: self.bytes.into() }
    }
}
