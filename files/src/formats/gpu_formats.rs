//! The formats of KTX2 and DDS. Vulkan's and DXGI's names are derived from Texelle's table, and a few
//! formats that it lacks are unpacked into ones that it has.

use std::io::Read;

use texelle_core::{Encoding, Format, f16};

use crate::Alpha;
use crate::error::Step;
use crate::job::Job;

/// Vulkan's name, such as `R8G8B8A8_SRGB`.
pub fn vulkan_name(format: Format) -> String {
    let numbers = match format.encoding() {
        _ if format == Format::Bc6hRgbUfloat => "UFLOAT",
        Encoding::Unorm => "UNORM",
        Encoding::Snorm => "SNORM",
        Encoding::Uint => "UINT",
        Encoding::Sint => "SINT",
        Encoding::Srgb => "SRGB",
        _ => "SFLOAT",
    };
    match channel_names(format).as_str() {
        "R10G10B10A10" => "A2B10G10R10_UNORM_PACK32".into(),
        "BC1" => format!("BC1_RGBA_{numbers}_BLOCK"),
        channels if format.is_compressed() => format!("{channels}_{numbers}_BLOCK"),
        channels => format!("{channels}_{numbers}"),
    }
}

/// DXGI's name, such as `R8G8B8A8_UNORM_SRGB`.
pub fn dxgi_name(format: Format) -> String {
    match format {
        Format::Rgb10a2Unorm => "R10G10B10A2_UNORM".into(),
        Format::Bc6hRgbUfloat => "BC6H_UF16".into(),
        Format::Bc6hRgbFloat => "BC6H_SF16".into(),
        _ => {
            let name = vulkan_name(format).replace("_BLOCK", "").replace("_RGBA", "");
            name.replace("SRGB", "UNORM_SRGB").replace("SFLOAT", "FLOAT")
        }
    }
}

/// `R8G8`, `B8G8R8A8`, `BC6H` and so on.
fn channel_names(format: Format) -> String {
    if format.is_compressed() {
        return format.to_string().to_ascii_uppercase().split('R').take(1).collect();
    }
    let order = if format.is_bgra() { "BGRA" } else { "RGBA" };
    order.chars().take(format.channels()).map(|channel| format!("{channel}{}", format.bits())).collect()
}

/// What the alpha of a texture means, where its file has only a flag for premultiplied colours.
pub fn alpha_of(format: Format, grey: bool, premultiplied: bool) -> Alpha {
    match format.channels() {
        _ if format.is_integer() || format.encoding() == Encoding::Snorm => Alpha::None,
        2 if !grey => Alpha::None,
        2 | 4 if premultiplied => Alpha::Premultiplied,
        2 | 4 => Alpha::Straight,
        _ => Alpha::None,
    }
}

/// How a file stores its texels.
#[derive(Clone, Copy)]
pub enum Stored {
    /// As a texture does.
    Native(Format),
    /// In words of some bytes, with a mask of bits for each channel of an 8-bit format.
    Masks { bytes: usize, masks: [u32; 4], format: Format },
    /// Unsigned floats of 11, 11 and 10 bits.
    SmallFloats,
    /// Three mantissas of 9 bits that share an exponent.
    SharedExponent,
    /// As `rgb10a2unorm`, with blue where that has red.
    Bgr10a2,
}

impl Stored {
    /// Looks a name up among those that `name_of` gives, and then among the packed formats, which
    /// Vulkan names from the highest bit and DXGI from the lowest.
    pub fn named(name: &str, name_of: fn(Format) -> String) -> Option<Self> {
        const BGR: [u32; 4] = [0xFF_0000, 0xFF00, 0xFF, 0];
        let masks = |bytes, masks, format| Self::Masks { bytes, masks, format };
        Some(match name {
            "B10G11R11_UFLOAT_PACK32" | "R11G11B10_FLOAT" => Self::SmallFloats,
            "E5B9G9R9_UFLOAT_PACK32" | "R9G9B9E5_SHAREDEXP" => Self::SharedExponent,
            "B8G8R8_UNORM" => masks(3, BGR, Format::Rgb8Unorm),
            "B8G8R8_SRGB" => masks(3, BGR, Format::Rgb8UnormSrgb),
            "B8G8R8X8_UNORM" => masks(4, BGR, Format::Rgb8Unorm),
            "B8G8R8X8_UNORM_SRGB" => masks(4, BGR, Format::Rgb8UnormSrgb),
            "R5G6B5_UNORM_PACK16" | "B5G6R5_UNORM" => masks(2, [0xF800, 0x7E0, 0x1F, 0], Format::Rgb8Unorm),
            "A1R5G5B5_UNORM_PACK16" | "B5G5R5A1_UNORM" => {
                masks(2, [0x7C00, 0x3E0, 0x1F, 0x8000], Format::Rgba8Unorm)
            }
            "A4R4G4B4_UNORM_PACK16" | "B4G4R4A4_UNORM" => {
                masks(2, [0xF00, 0xF0, 0xF, 0xF000], Format::Rgba8Unorm)
            }
            "A2R10G10B10_UNORM_PACK32" => Self::Bgr10a2,
            "A8_UNORM" => Self::Native(Format::R8Unorm),
            _ => Self::Native(Format::ALL.iter().copied().find(|&format| name_of(format) == name)?),
        })
    }

    /// The format of the texture. Halves hold both kinds of packed float exactly.
    pub fn format(self) -> Format {
        match self {
            Self::Native(format) | Self::Masks { format, .. } => format,
            Self::SmallFloats | Self::SharedExponent => Format::Rgb16Float,
            Self::Bgr10a2 => Format::Rgb10a2Unorm,
        }
    }

    /// The bytes in the file for this many in the texture.
    pub fn stored_bytes(self, unpacked: u64) -> u64 {
        let word = match self {
            Self::Native(format) => format.bytes(),
            Self::Masks { bytes, .. } => bytes,
            Self::SmallFloats | Self::SharedExponent | Self::Bgr10a2 => 4,
        };
        (unpacked / self.format().bytes() as u64).saturating_mul(word as u64)
    }

    /// Notes that the texture's format is not the file's, if so.
    pub fn note(self, job: &mut Job) {
        if !matches!(self, Self::Native(_)) {
            job.note(format!("its packed texels are unpacked to {}", self.format()));
        }
    }

    /// Fills `texels` from a stream, unpacking a few at a time.
    pub fn read(self, stream: &mut dyn Read, texels: &mut [u8]) -> Step<()> {
        if let Self::Native(_) = self {
            return Ok(stream.read_exact(texels)?);
        }
        let texel = self.format().bytes();
        let (word, mut packed) = (self.stored_bytes(texel as u64) as usize, [0; 4096]);
        for texels in texels.chunks_mut(packed.len() / word * texel) {
            let packed = &mut packed[..texels.len() / texel * word];
            stream.read_exact(packed)?;
            for (texel, word) in texels.chunks_mut(texel).zip(packed.chunks(word)) {
                self.unpack(word.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)), texel);
            }
        }
        Ok(())
    }

    fn unpack(self, word: u32, texel: &mut [u8]) {
        let halves = match self {
            Self::Native(_) => unreachable!("native texels are read as they are"),
            // These are halves without the sign and the lowest bits.
            Self::SmallFloats => {
                [(word & 0x7FF) << 4, (word >> 11 & 0x7FF) << 4, word >> 22 << 5].map(|half| half as u16)
            }
            Self::SharedExponent => {
                let scale = f32::from_bits(((word >> 27) + 127 - 24) << 23);
                [0, 9, 18].map(|shift| f16::from_f32((word >> shift & 0x1FF) as f32 * scale).to_bits())
            }
            Self::Bgr10a2 => {
                let swapped = word & 0xC00F_FC00 | (word & 0x3FF) << 20 | word >> 20 & 0x3FF;
                return texel.copy_from_slice(&swapped.to_le_bytes());
            }
            Self::Masks { masks, .. } => {
                for (code, mask) in texel.iter_mut().zip(masks.map(u64::from)) {
                    *code = ((u64::from(word) & mask) * 255 + mask / 2).checked_div(mask).unwrap_or(0) as u8;
                }
                return;
            }
        };
        texel.copy_from_slice(bytemuck::bytes_of(&halves));
    }
}
