//! Wide and scaled numbers, brought to a type that a texture holds.

use crate::array::Array;
use crate::error::Step;
use crate::input::grow;
use crate::job::Job;
use crate::scalar::Scalar::{self, *};

/// Collects numbers in a type of at most 32 bits, without ever holding all the wide ones.
pub struct Narrower {
    from: Scalar,
    to: Scalar,
    scale: Option<[f64; 2]>,
    bytes: Vec<u8>,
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
            total: count.saturating_mul(to.bytes() as u64),
            overflows: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.from == self.to && self.scale.is_none_or(|scale| scale == [1.0, 0.0])
    }

    /// Makes room for all the numbers, and `spare` bytes more.
    pub fn reserve(&mut self, spare: u64) -> Step<()> {
        let room = self.total.saturating_add(spare);
        grow(&mut self.bytes, usize::try_from(room).unwrap_or(usize::MAX), room)
    }

    pub fn push(&mut self, numbers: &[u8]) -> Step<()> {
        grow(&mut self.bytes, numbers.len() / self.from.bytes() * self.to.bytes(), self.total)?;
        if self.is_idle() {
            self.bytes.extend_from_slice(numbers);
            return Ok(());
        }
        for number in numbers.chunks_exact(self.from.bytes()) {
            let value = self.from.value(number);
            let value = self.scale.map_or(value, |[slope, intercept]| value * slope + intercept);
            // A 64-bit integer that fits 32 bits is its own low half.
            if self.to != F32 && self.to.value(&number[..4]) == value {
                self.bytes.extend_from_slice(&number[..4]);
                continue;
            }
            if self.to != F32 {
                for earlier in self.bytes.as_chunks_mut::<4>().0 {
                    *earlier = (self.to.value(earlier) as f32).to_le_bytes();
                }
                self.to = F32;
            }
            self.overflows += u64::from(value.is_finite() && (value as f32).is_infinite());
            self.bytes.extend_from_slice(&(value as f32).to_le_bytes());
        }
        Ok(())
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
