//! One texel on the host: between its bytes, its codes and its value.

use half::f16;

use super::{Encoding, Format, Layout};
use crate::error::require;
use crate::{Result, exact};

impl Format {
    /// Returns the stored number that stands for 1 in a channel: 255 for unorm8, 127 for snorm8, and 1 for
    /// integers, floats and sRGB colour, which are filtered as their values.
    #[inline]
    pub const fn unit_code(self, channel: usize) -> f32 {
        match self.encoding() {
            Encoding::Unorm if matches!(self, Self::Rgb10a2Unorm) && channel == 3 => 3.0,
            Encoding::Unorm => ((1u32 << self.bits()) - 1) as f32,
            Encoding::Snorm => ((1u32 << (self.bits() - 1)) - 1) as f32,
            Encoding::Srgb if channel == 3 => 255.0,
            _ => 1.0,
        }
    }

    /// Returns the value of a texel's bytes, as a load does. Missing channels are (0, 0, 0, 1).
    ///
    /// It fails if the format is compressed, or `texel` is not one texel long.
    ///
    /// ```
    /// # use texelle_core::Format;
    /// assert_eq!(Format::Rg8Snorm.decode(&[127, 128])?, [1.0, -1.0, 0.0, 1.0]);
    /// # Ok::<(), texelle_core::Error>(())
    /// ```
    #[inline]
    pub fn decode(self, texel: &[u8]) -> Result<[f32; 4]> {
        self.check_texel("decode a texel", texel.len())?;
        let mut value = [0.0, 0.0, 0.0, 1.0];
        for (channel, value) in value.iter_mut().enumerate().take(self.channels()) {
            let code = self.code(texel, channel);
            let signed = (code << (32 - self.bits())) as i32 >> (32 - self.bits());
            let unit = self.unit_code(channel);
            *value = match self.encoding() {
                Encoding::Srgb if channel < 3 => exact::srgb_values()[code as usize],
                Encoding::Unorm | Encoding::Srgb => code as f32 * (1.0 / unit),
                Encoding::Snorm => (signed as f32).max(-unit) * (1.0 / unit),
                Encoding::Uint => code as f32,
                Encoding::Sint => signed as f32,
                Encoding::Float if self.bits() == 16 => f16::from_bits(code as u16).to_f32(),
                Encoding::Float => f32::from_bits(code),
            };
        }
        Ok(value)
    }

    /// Writes the bytes that a store of `value` leaves: saturated, and rounded to nearest even.
    ///
    /// It fails if the format is compressed, or `texel` is not one texel long.
    #[inline]
    pub fn encode(self, value: [f32; 4], texel: &mut [u8]) -> Result<()> {
        self.check_texel("encode a texel", texel.len())?;
        texel.fill(0);
        let top = u32::MAX >> (32 - self.bits());
        for (channel, value) in value.into_iter().enumerate().take(self.channels()) {
            let unit = self.unit_code(channel);
            // Casts saturate, and turn NaN into 0.
            let code = match self.encoding() {
                Encoding::Srgb if channel < 3 => {
                    exact::srgb_thresholds().partition_point(|&t| t <= value) as u32
                }
                Encoding::Unorm | Encoding::Srgb => (value.clamp(0.0, 1.0) * unit).round_ties_even() as u32,
                Encoding::Snorm => (value.clamp(-1.0, 1.0) * unit).round_ties_even() as i32 as u32,
                Encoding::Uint => (value.round_ties_even() as u32).min(top),
                Encoding::Sint => {
                    (value.round_ties_even() as i32).clamp(!(top >> 1) as i32, (top >> 1) as i32) as u32
                }
                Encoding::Float if self.bits() == 16 => f16::from_f32(value).to_bits().into(),
                Encoding::Float => value.to_bits(),
            };
            let (byte, shift) = self.place(channel);
            let bytes = ((code & top) << shift).to_le_bytes();
            texel[byte..].iter_mut().zip(bytes).for_each(|(to, from)| *to |= from);
        }
        Ok(())
    }

    /// The byte, and the bit within it, at which a channel starts.
    #[inline]
    fn place(self, channel: usize) -> (usize, u32) {
        match self.row().layout {
            Layout::Rgb10a2 => (0, 10 * channel as u32),
            Layout::Bgra => ([2, 1, 0, 3][channel], 0),
            _ => (channel * self.bits() as usize / 8, 0),
        }
    }

    #[inline]
    fn code(self, texel: &[u8], channel: usize) -> u32 {
        let (byte, shift) = self.place(channel);
        let mut word = [0; 4];
        word.iter_mut().zip(&texel[byte..]).for_each(|(to, from)| *to = *from);
        (u32::from_le_bytes(word) >> shift) & (u32::MAX >> (32 - self.bits()))
    }

    #[inline]
    fn check_texel(self, operation: &str, bytes: usize) -> Result<()> {
        require!(
            !self.is_compressed(),
            operation,
            "format",
            self,
            "is compressed, and has only whole blocks"
        );
        require!(
            bytes == self.bytes(),
            operation,
            "length",
            bytes,
            "is not the {} bytes of {self}",
            self.bytes()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(format: Format, value: [f32; 4]) -> Vec<u8> {
        let mut texel = vec![0xAA; format.bytes()];
        format.encode(value, &mut texel).unwrap();
        texel
    }

    #[test]
    fn every_narrow_code_survives_a_round_trip() {
        for format in [Format::R16Unorm, Format::R16Uint, Format::R16Sint, Format::Rg8Unorm, Format::Rg8Sint]
        {
            for code in 0..=u16::MAX {
                let texel = code.to_le_bytes();
                assert_eq!(encoded(format, format.decode(&texel).unwrap()), texel, "{format}");
            }
        }
        for code in 0..=u8::MAX {
            let texel = [code, !code, 7, code];
            for format in [Format::Bgra8UnormSrgb, Format::Rgb10a2Unorm] {
                assert_eq!(encoded(format, format.decode(&texel).unwrap()), texel, "{format}");
            }
        }
    }

    #[test]
    fn stores_saturate_and_round_to_even() {
        assert_eq!(encoded(Format::Rgba8Uint, [0.5, 1.5, 300.0, f32::NAN]), [0, 2, 255, 0]);
        assert_eq!(encoded(Format::Rgba8Sint, [-2.5, -300.0, 300.0, f32::NAN]), [254, 128, 127, 0]);
        assert_eq!(encoded(Format::Rg8Snorm, [-2.0, 0.5, 0.0, 0.0]), [129, 64]);
        assert_eq!(encoded(Format::Bgra8UnormSrgb, [0.5, f32::NAN, 2.0, 0.5]), [255, 0, 188, 128]);
        assert_eq!(encoded(Format::R32Sint, [3e9; 4]), i32::MAX.to_le_bytes());
    }

    #[test]
    fn names_parse_back() {
        for &format in Format::ALL {
            assert_eq!(format.to_string().parse(), Ok(format));
        }
        assert_eq!("rgba8unorm-srgb".parse(), Ok(Format::Rgba8UnormSrgb));
        assert!("rgba9".parse::<Format>().is_err());
    }
}
