//! BC1 to BC7, as the Khronos Data Format Specification defines them.
//!
//! BC1 to BC5 are defined in real numbers, which decoders approximate. BC6H and BC7 are defined to the
//! bit; only their single-partition modes 11 and 6 are decoded here, and the fixtures make no others.

use std::array::from_fn;

use texelle_core::{Encoding, Format, f16};

use super::{Allowed, Decoder, Interval};

/// The codes that texel `index` of a block, counted row by row, may decode to.
pub fn decode(format: Format, block: &[u8], index: u32, decoder: Decoder) -> Allowed {
    use Format::*;
    let word = block.iter().rev().fold(0u128, |word, &byte| word << 8 | u128::from(byte));
    let block = Block { word, index, decoder };
    let (zero, signed) = (Interval::of(0), format.encoding() == Encoding::Snorm);
    let with_alpha = |[r, g, b, _]: Allowed, alpha| [r, g, b, alpha];
    match format {
        Bc1RgbaUnorm | Bc1RgbaUnormSrgb => block.colour(0, true),
        Bc2RgbaUnorm | Bc2RgbaUnormSrgb => {
            with_alpha(block.colour(64, false), Interval::of(17 * block.field(4 * index, 4)))
        }
        Bc3RgbaUnorm | Bc3RgbaUnormSrgb => with_alpha(block.colour(64, false), block.ramp(0, false)),
        Bc4RUnorm | Bc4RSnorm => [block.ramp(0, signed), zero, zero, zero],
        Bc5RgUnorm | Bc5RgSnorm => [block.ramp(0, signed), block.ramp(64, signed), zero, zero],
        Bc6hRgbUfloat | Bc6hRgbFloat => {
            with_alpha(from_fn(|c| block.bc6h(c as u32 % 3, format == Bc6hRgbFloat)), zero)
        }
        _ => from_fn(|channel| block.bc7(channel as u32)),
    }
}

struct Block {
    word: u128,
    index: u32,
    decoder: Decoder,
}

impl Block {
    fn field(&self, first: u32, bits: u32) -> i32 {
        (self.word >> first) as i32 & ((1 << bits) - 1)
    }

    fn signed_field(&self, first: u32, bits: u32) -> i32 {
        self.field(first, bits) << (32 - bits) >> (32 - bits)
    }

    /// A share of the way between two endpoints, within one code; a GPU also gets Direct3D 11's 3% of
    /// the distance between them.
    fn between(&self, [a, b]: [f64; 2], share: f64) -> Interval {
        let loose = if self.decoder == Decoder::Gpu { 0.03 * (b - a).abs() } else { 0.0 };
        Interval::of(a + share * (b - a)).widen(1.0 + loose)
    }

    fn colour(&self, at: u32, has_holes: bool) -> Allowed {
        let four = !has_holes || self.field(at, 16) > self.field(at + 16, 16);
        let share = match (self.field(at + 32 + 2 * self.index, 2), four) {
            (end @ (0 | 1), _) => f64::from(end),
            (choice, true) => f64::from(choice - 1) / 3.0,
            (2, false) => 0.5,
            _ => return [Interval::of(0); 4],
        };
        let [r, g, b] = [(11, 5), (5, 6), (0, 5)].map(|(first, bits)| {
            let end = |at| 255.0 * f64::from(self.field(at + first, bits)) / f64::from((1 << bits) - 1);
            // Direct3D measures from endpoints that are widened to 8 bits by repeating their top bits.
            let widening = if self.decoder == Decoder::Gpu { 0.75 } else { 0.0 };
            self.between([end(at), end(at + 16)], share).widen(widening)
        });
        [r, g, b, Interval::of(255)]
    }

    fn ramp(&self, at: u32, signed: bool) -> Interval {
        let [a, b] = [at, at + 8].map(|at| if signed { self.signed_field(at, 8) } else { self.field(at, 8) });
        let (least, most) = if signed { (-127, 127) } else { (0, 255) };
        let share = match (self.field(at + 16 + 3 * self.index, 3), a > b) {
            (end @ (0 | 1), _) => f64::from(end),
            (choice, true) => f64::from(choice - 1) / 7.0,
            (6, false) => return Interval::of(least),
            (7, false) => return Interval::of(most),
            (choice, false) => f64::from(choice - 1) / 5.0,
        };
        self.between([a, b].map(|end| end.max(least).into()), share)
    }

    /// Blends two endpoints by this texel's 4-bit index, of which the first texel stores three bits.
    fn blend(&self, [a, b]: [i32; 2]) -> i32 {
        let choice = if self.index == 0 { self.field(65, 3) } else { self.field(64 + 4 * self.index, 4) };
        let weight = (64 * choice + 7) / 15;
        (a * (64 - weight) + b * weight + 32) >> 6
    }

    fn bc6h(&self, channel: u32, signed: bool) -> Interval {
        assert_eq!(self.field(0, 5), 0b00011, "the oracle decodes BC6H mode 11 alone");
        let (bits, top) = if signed { (9, 0x7fff) } else { (10, 0xffff) };
        let blended = self.blend([5, 35].map(|at| {
            let at = at + 10 * channel;
            let end = if signed { self.signed_field(at, 10) } else { self.field(at, 10) };
            end.signum() * if end.abs() >= (1 << bits) - 1 { top } else { 64 * end.abs() + 32 }
        }));
        let half = f16::from_bits(((blended.abs() * 31) >> (bits - 4)) as u16);
        Interval::of(f64::from(half) * f64::from(blended.signum()))
    }

    fn bc7(&self, channel: u32) -> Interval {
        assert_eq!(self.field(0, 7), 1 << 6, "the oracle decodes BC7 mode 6 alone");
        let end = |end: u32| 2 * self.field(7 + 14 * channel + 7 * end, 7) + self.field(63 + end, 1);
        Interval::of(self.blend([end(0), end(1)]))
    }
}
