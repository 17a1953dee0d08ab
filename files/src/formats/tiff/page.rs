//! One page of a TIFF file: its layout, and its samples as those of a texture.

use texelle_core::Encoding;
use tiff::TiffError;
use tiff::tags::{CompressionMethod, PhotometricInterpretation, SampleFormat, Tag};

use super::chunks;
use super::survey::AsGrey;
use crate::Cause;
use crate::error::{Step, ensure, unsupported};
use crate::formats::jpeg;
use crate::job::Job;
use crate::narrower::Narrower;
use crate::scalar::Scalar;

pub type Decoder<'a> = tiff::decoder::Decoder<AsGrey<'a>>;

/// What the samples of a page mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Color {
    /// Grey, or any measurements.
    Plain,
    /// Grey with white at zero.
    Inverted,
    Rgb,
    /// JPEG's luma and chroma.
    YCbCr,
    /// Places in a palette.
    Palette,
    /// Places in a palette that has only greys.
    GreyPalette,
}

/// What the pages of a stack must share.
#[derive(Clone, Copy, PartialEq)]
pub struct Page {
    pub width: u64,
    pub height: u64,
    pub samples: u64,
    /// Whether each sample has a plane of its own.
    pub planar: bool,
    /// Its bytes as they are stored, but for compression.
    pub bytes: u64,
    pub bits: u8,
    numbers: SampleFormat,
    photometric: u16,
    pub jpeg: bool,
}

impl Page {
    pub fn current(decoder: &mut Decoder<'_>, photometric: u16) -> Step<Self> {
        let (width, height) = decoder.dimensions().map_err(refused)?;
        let color = decoder.colortype().map_err(refused)?;
        let layout = decoder.image_buffer_layout().map_err(refused)?;
        Ok(Self {
            width: width.into(),
            height: height.into(),
            samples: color.num_samples().into(),
            planar: layout.planes > 1,
            bytes: layout.complete_len as u64,
            bits: color.bit_depth(),
            numbers: layout.sample_format,
            photometric,
            jpeg: compression(decoder) == CompressionMethod::ModernJPEG,
        })
    }

    /// The type of its numbers once they fill whole bytes.
    pub fn scalar(&self) -> Step<Scalar> {
        let (bits, numbers) = (u32::from(self.bits), self.numbers);
        let scalar = match numbers {
            SampleFormat::Uint if matches!(bits, 1 | 2 | 4) && self.samples == 1 => Some(Scalar::U8),
            SampleFormat::Uint => Scalar::new(Encoding::Uint, bits),
            SampleFormat::Int => Scalar::new(Encoding::Sint, bits),
            SampleFormat::IEEEFP => Scalar::new(Encoding::Float, bits),
            _ => {
                return Err(unsupported!(
                    "it is TIFF of complex or untyped samples, and Texelle reads real ones"
                ));
            }
        };
        scalar.ok_or_else(|| unsupported!("Texelle does not read TIFF of {bits}-bit {numbers:?} samples"))
    }

    /// With `tinted`, a palette is for display alone.
    pub fn color(&self, tinted: bool) -> Step<Color> {
        use PhotometricInterpretation::*;
        let (scalar, grey) = (self.scalar()?, self.samples == 1);
        let name = match PhotometricInterpretation::from_u16(self.photometric) {
            Some(WhiteIsZero) if grey && matches!(scalar, Scalar::U8 | Scalar::U16) => {
                return Ok(Color::Inverted);
            }
            Some(WhiteIsZero | BlackIsZero) => return Ok(Color::Plain),
            Some(RGB) => return Ok(Color::Rgb),
            Some(RGBPalette) if tinted => return Ok(Color::Plain),
            Some(RGBPalette) if grey && scalar == Scalar::U8 => return Ok(Color::Palette),
            Some(YCbCr) if self.jpeg && !self.planar && (self.samples, self.bits) == (3, 8) => {
                return Ok(Color::YCbCr);
            }
            Some(other) => format!("{other:?}"),
            None => format!("photometric interpretation {}", self.photometric),
        };
        Err(unsupported!("Texelle does not read TIFF of {}-bit {name}", self.bits))
    }

    /// Whether its samples are places in a table of texels, and not numbers as they stand.
    pub fn is_indexed(&self, color: Color) -> bool {
        matches!(color, Color::Palette | Color::GreyPalette) || self.bits < 8
    }

    /// Adds the decoder's current page, which is like this one.
    pub fn read(
        &self,
        decoder: &mut Decoder<'_>,
        color: Color,
        to: &mut Narrower,
        job: &Job<'_>,
    ) -> Step<()> {
        let mut stored = chunks::decode(decoder, self, job)?;
        color.apply(&mut stored);
        if !self.is_indexed(color) {
            to.push(&stored);
            return Ok(());
        }

        let (bits, top) = (self.bits, u8::MAX >> (8 - self.bits));
        let table: Vec<Vec<u8>> = match color {
            Color::Palette => palette(decoder, bits)?,
            Color::GreyPalette => palette(decoder, bits)?.iter().map(|entry| vec![entry[0]]).collect(),
            _ => (0..=top).map(|code| vec![code * (255 / top)]).collect(),
        };
        let mut texels = Vec::new();
        for row in stored.chunks((self.bytes / self.height) as usize) {
            let codes =
                row.iter().flat_map(|byte| (0..8 / bits).rev().map(move |at| (byte >> (at * bits)) & top));
            texels.clear();
            texels.extend(codes.take(self.width as usize).flat_map(|code| &table[usize::from(code)]));
            to.push(&texels);
        }
        Ok(())
    }
}

impl Color {
    /// Makes zero black, and luma and chroma RGB.
    pub fn apply(self, samples: &mut [u8]) {
        match self {
            Self::Inverted => samples.iter_mut().for_each(|byte| *byte = !*byte),
            Self::YCbCr => {
                samples.as_chunks_mut().0.iter_mut().for_each(|texel| *texel = jpeg::ycbcr_to_rgb(*texel))
            }
            _ => {}
        }
    }
}

/// The RGB of each code of these bits. The file has all reds, then greens, then blues, in 16 bits.
pub fn palette(decoder: &mut Decoder<'_>, bits: u8) -> Step<Vec<Vec<u8>>> {
    let (map, count) = (decoder.get_tag_u16_vec(Tag::ColorMap).map_err(refused)?, 1 << bits);
    ensure!(map.len() == 3 * count, "its palette has {} values for {count} colours", map.len());
    Ok((0..count).map(|code| map[code..].iter().step_by(count).map(|n| (n >> 8) as u8).collect()).collect())
}

pub fn compression(decoder: &mut Decoder<'_>) -> CompressionMethod {
    decoder
        .get_tag_unsigned(Tag::Compression)
        .map_or(CompressionMethod::None, CompressionMethod::from_u16_exhaustive)
}

pub fn refused(error: TiffError) -> Cause {
    match error {
        TiffError::IoError(error) => error.into(),
        TiffError::UnsupportedError(what) => unsupported!("Texelle does not read this kind of TIFF: {what}"),
        TiffError::LimitsExceeded => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
