//! What each texel holds, and where.

use texelle_core::{Encoding, Format, Rounding, Scalar};

use super::{Channel, Code, Part};

/// The channels of a texel.
#[derive(Clone, Copy)]
pub struct Contents {
    pub count: usize,
    /// All of its bytes, if it has no gaps.
    pub texel: Option<Part>,
    /// The uncompressed format, unless it is an array's.
    format: Option<Format>,
    /// The first channels, and bytes from each later one to the next.
    channels: [Channel; 4],
    between: isize,
}

impl Contents {
    pub fn of_format(format: Format) -> Self {
        let channels = std::array::from_fn(|index| {
            let (code, place) =
                (Code::of(format, index), if format.is_bgra() { [2, 1, 0, 3][index] } else { index });
            let offset = if matches!(code, Code::Field(_)) { 0 } else { place * code.bytes() };
            let part = Part { offset: offset as isize, bytes: code.bytes() };
            Channel { part, code, unit: format.unit_code(index), rounding: Rounding::TiesToEven }
        });
        let texel = Some(Part { offset: 0, bytes: format.bytes() });
        Self { format: Some(format), count: format.channels(), channels, between: 0, texel }
    }

    /// Numbers that lie `between` bytes apart, or else touch.
    pub fn of_numbers(scalar: Scalar, count: usize, between: Option<isize>, rounding: Rounding) -> Self {
        let (code, bytes) = (Code::Number(scalar), scalar.bytes());
        let between = between.filter(|_| count > 1).unwrap_or(bytes as isize);
        let channel = |index| Channel {
            part: Part { offset: between.wrapping_mul(index), bytes },
            code,
            unit: 1.0,
            rounding,
        };
        let texel = (between == bytes as isize).then_some(Part { offset: 0, bytes: bytes * count });
        Self { format: None, count, channels: [0, 1, 2, 3].map(channel), between, texel }
    }

    /// The same bytes as numbers of another type. Channels that lie apart must keep their size.
    pub fn as_numbers(&self, scalar: Scalar) -> Self {
        let Channel { part, rounding, .. } = self.channels[0];
        match self.texel {
            Some(texel) => Self::of_numbers(scalar, texel.bytes / scalar.bytes(), None, rounding),
            None if part.bytes == scalar.bytes() => {
                Self::of_numbers(scalar, self.count, Some(self.between), rounding)
            }
            None => *self,
        }
    }

    #[inline(always)]
    pub fn channel(&self, index: usize) -> Channel {
        assert!(index < self.count);
        let mut channel = self.channels[index.min(3)];
        channel.part.offset += index.saturating_sub(3) as isize * self.between;
        channel
    }

    /// The bytes of two to four channels from `first` on, if they touch and share none.
    #[inline(always)]
    pub fn interleaved(&self, first: usize, count: usize) -> Option<Part> {
        let size = self.channels[0].part.bytes;
        // Only all the channels of BGRA lie together.
        let apart = self.texel?.bytes == self.count * size
            && (count == self.count || self.channels[0].part.offset == 0);
        let part = Part { offset: (first * size) as isize, bytes: count * size };
        (apart && matches!(count, 2..=4) && first + count <= self.count).then_some(part)
    }

    /// The format that it has, if there is one.
    pub fn format(&self) -> Option<Format> {
        self.format.or_else(|| {
            let scalar =
                self.texel.and(self.channels[0].scalar()).filter(|&scalar| scalar != Scalar::Bf16)?;
            let integers = if scalar.is_signed() { Encoding::Sint } else { Encoding::Uint };
            let encoding = if scalar.is_integer() { integers } else { Encoding::Float };
            Format::from_channels(self.count, 8 * scalar.bytes() as u32, encoding)
        })
    }

    /// Whether some bytes are among its own.
    #[inline(always)]
    pub fn has(&self, part: Part) -> bool {
        if let Some(texel) = self.texel {
            return part.offset >= 0 && part.offset as usize + part.bytes <= texel.bytes;
        }
        let index = part.offset.checked_div(self.between).unwrap_or(0);
        part.bytes == self.channels[0].part.bytes
            && index * self.between == part.offset
            && (index as usize) < self.count
    }
}
