//! Rows of texels, between their bytes and their taps, with all channels at once.
//!
//! A row of taps has the format's own number of channels, interleaved in R, G, B, A order.

use std::array;

use texelle_core::backend::exact::srgb_values;
use texelle_core::{Encoding, Format, Scalar};

use crate::elements::code::{SRGB, each_from, each_to, unsigned};
use crate::elements::{Code, missing_channel};
use crate::simd::vectorized;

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
    /// That of the first channel. Only in sRGB with alpha and in RGB10A2 do the others differ.
    code: Code,
}

impl Codec {
    /// The codec of a format, or of the texels that its blocks decode to.
    pub fn new(format: Format) -> Self {
        let format = format.decompressed();
        let (unit, code) = (array::from_fn(|channel| format.unit_code(channel)), Code::of(format, 0));
        let (channels, bytes) = (format.channels(), format.bytes());
        Self { format, channels, bytes, unit, per_unit: unit.map(|unit| 1.0 / unit), code }
    }

    /// Reads texels as taps.
    pub fn load_taps(&self, texels: &[u8], taps: &mut [f32]) {
        #[inline(always)]
        fn load_srgb(texels: &[u8], taps: &mut [[f32; 4]]) {
            let table = srgb_values();
            let linear = |code: u8| table[usize::from(code)];
            each_from(texels, taps, |[r, g, b, a]| [linear(r), linear(g), linear(b), a.into()]);
        }

        match (self.code, self.channels) {
            (Code::Srgb, 4) => vectorized!(load_srgb, texels, taps.as_chunks_mut::<4>().0),
            (Code::Field(_), _) => each_from(texels, taps.as_chunks_mut().0, |texel| {
                [0, 10, 20, 30].map(|shift| (u32::from_le_bytes(texel) >> shift & 1023) as f32)
            }),
            (code, _) => code.decode(texels, taps),
        }
        if self.format.is_bgra() {
            taps.as_chunks_mut::<4>().0.iter_mut().for_each(|tap| tap.swap(0, 2));
        }
    }

    /// Writes taps as texels: rounded to nearest even, and saturated.
    pub fn store_taps(&self, taps: &[f32], texels: &mut [u8]) {
        #[inline(always)]
        fn store_srgb(taps: &[[f32; 4]], texels: &mut [u8]) {
            let srgb = &*SRGB;
            each_to(
                taps,
                texels,
                #[inline(always)]
                |[r, g, b, a]| [srgb.encode(r), srgb.encode(g), srgb.encode(b), unsigned(a, 255) as u8],
            );
        }

        match (self.code, self.channels) {
            (Code::Srgb, 4) => vectorized!(store_srgb, taps.as_chunks::<4>().0, &mut *texels),
            (Code::Field(_), _) => each_to(taps.as_chunks().0, texels, |[r, g, b, a]: [f32; 4]| {
                (unsigned(r, 1023) | unsigned(g, 1023) << 10 | unsigned(b, 1023) << 20 | unsigned(a, 3) << 30)
                    .to_le_bytes()
            }),
            (code, _) => code.encode(taps, texels),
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
    pub fn scale(&self, row: &mut [f32], factors: [f32; 4]) {
        if factors[..self.channels].iter().any(|&factor| factor != 1.0) {
            vectorized!(scale, row, if self.channels == 4 { factors } else { [factors[0]; 4] });
        }
    }

    /// The tap of one texel. Missing channels are zero.
    pub fn tap(&self, texel: &[u8]) -> [f32; 4] {
        let mut tap = [0.0; 4];
        self.load_taps(texel, &mut tap[..self.channels]);
        tap
    }

    /// Whether every texel keeps its bits when its value is stored again. Snorm has two codes for −1, and
    /// arithmetic changes a signalling NaN.
    pub fn round_trips(&self) -> bool {
        !self.is_wide_integer() && !matches!(self.format.encoding(), Encoding::Snorm | Encoding::Float)
    }

    /// Whether each channel is a byte that holds its tap.
    #[cfg(target_arch = "x86_64")]
    pub fn is_unsigned_bytes(&self) -> bool {
        self.code == Code::Number(Scalar::U8)
    }

    /// Whether an `f32` is too narrow for its codes.
    pub fn is_wide_integer(&self) -> bool {
        matches!(self.code, Code::Number(Scalar::U32) | Code::Number(Scalar::I32))
    }

    /// Reads texels of an integer format exactly.
    pub fn load_integers(&self, texels: &[u8], codes: &mut [i64]) {
        match self.code {
            Code::Number(Scalar::U8) => each_from(texels, codes, |[code]| code.into()),
            Code::Number(Scalar::I8) => each_from(texels, codes, |code| i8::from_le_bytes(code).into()),
            Code::Number(Scalar::U16) => each_from(texels, codes, |code| u16::from_le_bytes(code).into()),
            Code::Number(Scalar::I16) => each_from(texels, codes, |code| i16::from_le_bytes(code).into()),
            Code::Number(Scalar::U32) => each_from(texels, codes, |code| u32::from_le_bytes(code).into()),
            _ => each_from(texels, codes, |code| i32::from_le_bytes(code).into()),
        }
    }

    /// Writes texels of an integer format, saturated.
    pub fn store_integers(&self, codes: &[i64], texels: &mut [u8]) {
        let count = 1i64 << self.format.bits();
        let least = if self.format.encoding() == Encoding::Sint { -count / 2 } else { 0 };
        let saturate = |code: i64| code.clamp(least, least + count - 1);
        match self.format.bits() {
            8 => each_to(codes, texels, |code| [saturate(code) as u8]),
            16 => each_to(codes, texels, |code| (saturate(code) as u16).to_le_bytes()),
            _ => each_to(codes, texels, |code| (saturate(code) as u32).to_le_bytes()),
        }
    }
}

/// Values of `have` channels as values of `want`, in `spare` if the two differ.
pub fn with_channels<'a>(
    values: &'a mut [f32],
    have: usize,
    spare: &'a mut [f32],
    want: usize,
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
            to.for_each(|to| *to = missing_channel(channel) as f32);
        }
    }
    spare
}

#[inline(always)]
fn scale(row: &mut [f32], factors: [f32; 4]) {
    let (groups, rest) = row.as_chunks_mut::<32>();
    for group in groups {
        for (i, channel) in group.iter_mut().enumerate() {
            *channel *= factors[i % 4];
        }
    }
    rest.iter_mut().enumerate().for_each(|(i, channel)| *channel *= factors[i % 4]);
}

#[cfg(test)]
mod tests {
    use texelle_core::backend::exact::srgb_thresholds;

    use super::*;

    impl Codec {
        fn value(&self, texel: &[u8]) -> [f32; 4] {
            let mut value = [0.0, 0.0, 0.0, 1.0];
            self.load_values(texel, &mut value[..self.channels]);
            value
        }

        fn store_value(&self, mut value: [f32; 4], texel: &mut [u8]) {
            self.store_values(&mut value[..self.channels], texel);
        }
    }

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
