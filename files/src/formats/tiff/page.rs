//! One page of a TIFF file: its layout, and its samples as those of a texture.

use texelle_core::Encoding;
use texelle_core::backend::zeroed;
use tiff::tags::{CompressionMethod, PhotometricInterpretation, SampleFormat, Tag};
use tiff::{TiffError, TiffFormatError};

use super::survey::{AsGrey, Survey};
use crate::array::Array;
use crate::error::{Step, ensure, invalid, unsupported};
use crate::formats::jpeg;
use crate::orientation::Orientation;
use crate::scalar::{Numbers, scalar_with};
use crate::{Alpha, Cause, Palette, Scalar};

pub type Decoder = tiff::decoder::Decoder<AsGrey>;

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
}

/// What the pages of a stack must share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Page {
    pub width: u64,
    pub height: u64,
    pub samples: u64,
    /// Whether each sample has a plane of its own.
    pub planar: bool,
    /// Its bytes as they are stored, but for compression.
    pub bytes: u64,
    pub bits: u8,
    pub orientation: Orientation,
    numbers: SampleFormat,
    photometric: u16,
    /// What the first sample after the colours is: 1 for premultiplied alpha, and 2 for straight.
    extra: Option<u16>,
    pub jpeg: bool,
}

impl Page {
    /// Makes this directory the decoder's current one, and describes its page.
    pub fn at(decoder: &mut Decoder, survey: &Survey, index: usize) -> Step<Self> {
        let directory = survey
            .directories
            .get(index)
            .ok_or_else(|| invalid!("it is truncated: it lacks page {index}"))?;
        decoder.seek_to_image(index).map_err(refused)?;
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
            orientation: Orientation(decoder.get_tag_unsigned(Tag::Orientation).unwrap_or(1)),
            photometric: directory.photometric,
            extra: decoder.get_tag_u16_vec(Tag::ExtraSamples).ok().and_then(|kinds| kinds.first().copied()),
            jpeg: compression(decoder) == CompressionMethod::ModernJPEG,
        })
    }

    /// The type of its numbers once they fill whole bytes.
    pub fn scalar(&self) -> Step<Scalar> {
        let (bits, numbers) = (u32::from(self.bits), self.numbers);
        let scalar = match numbers {
            SampleFormat::Uint if matches!(bits, 1 | 2 | 4) && self.samples == 1 => Some(Scalar::U8),
            SampleFormat::Uint => scalar_with(Encoding::Uint, bits),
            SampleFormat::Int => scalar_with(Encoding::Sint, bits),
            SampleFormat::IEEEFP => scalar_with(Encoding::Float, bits),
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
            Some(WhiteIsZero)
                if (grey || self.alpha(Color::Plain) != Alpha::None)
                    && matches!(scalar, Scalar::U8 | Scalar::U16) =>
            {
                return Ok(Color::Inverted);
            }
            Some(WhiteIsZero | BlackIsZero) => return Ok(Color::Plain),
            Some(RGB) if self.samples >= 3 => return Ok(Color::Rgb),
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

    /// Whether it says that it is RGB, a palette of colours, or YCbCr.
    pub fn is_colour(&self) -> bool {
        matches!(self.photometric, 2 | 3 | 6)
    }

    /// What its last sample is.
    pub fn alpha(&self, color: Color) -> Alpha {
        match (self.samples, color == Color::Rgb, self.extra) {
            (2, false, Some(1)) | (4, true, Some(1)) => Alpha::Premultiplied,
            (2, false, Some(2)) | (4, true, Some(2) | None) => Alpha::Straight,
            _ => Alpha::None,
        }
    }

    /// The stored samples in whole bytes, with zero as black, and luma and chroma as RGB.
    pub fn unpacked(&self, mut stored: Vec<u8>, color: Color) -> Step<Vec<u8>> {
        if color == Color::YCbCr {
            stored.as_chunks_mut().0.iter_mut().for_each(|texel| *texel = jpeg::ycbcr_to_rgb(*texel));
        } else if color == Color::Inverted {
            // Alpha stays, whether it follows each sample or their plane.
            let run = if self.planar { stored.len() / 2 } else { self.scalar()?.bytes() };
            stored.chunks_mut(run).step_by(self.samples as usize).flatten().for_each(|byte| *byte = !*byte);
        }
        let bits @ ..8 = self.bits else { return Ok(stored) };
        let top = u8::MAX >> (8 - bits);
        let (mut samples, stretch) =
            (zeroed::<u8>(self.width * self.height)?, if color == Color::Palette { 1 } else { 255 / top });
        for (to, row) in
            samples.chunks_mut(self.width as usize).zip(stored.chunks((self.bytes / self.height) as usize))
        {
            let codes =
                row.iter().flat_map(|byte| (0..8 / bits).rev().map(move |at| (byte >> (at * bits)) & top));
            to.iter_mut().zip(codes).for_each(|(to, code)| *to = code * stretch);
        }
        Ok(samples)
    }
}

/// Divides unsigned colours by their alpha. TIFF multiplies the codes themselves, and not the light that they stand for.
pub fn with_straight_alpha(array: Array) -> Step<Array> {
    let (scalar, mut bytes) = (array.scalar, zeroed::<u8>(array.bytes.len() as u64)?);
    let (item, [_, top]) = (scalar.bytes(), scalar.limits());
    bytes.copy_from_slice(&array.bytes);
    for texel in bytes.chunks_mut(array.sizes[0] as usize * item) {
        let (colours, alpha) = texel.split_at_mut(texel.len() - item);
        for code in colours.chunks_mut(item) {
            let straight = (scalar.integer(code) * top).checked_div(scalar.integer(alpha));
            scalar.store_integer(straight.unwrap_or(0), code);
        }
    }
    Ok(Array { bytes: bytes.into(), ..array })
}

/// The current page's colour for each code of these bits. The file has all reds, then greens, then blues.
pub fn palette(decoder: &mut Decoder, bits: u8) -> Step<Palette> {
    let (map, count) = (decoder.get_tag_u16_vec(Tag::ColorMap).map_err(refused)?, 1 << bits);
    ensure!(map.len() == 3 * count, "its palette has {} values for {count} colours", map.len());
    // The values should have 16 bits, but some writers give 8.
    let shift = if map.iter().all(|&value| value < 256) { 0 } else { 8 };
    let colour = |code: usize| [0, 1, 2].map(|channel| (map[channel * count + code] >> shift) as u8);
    Ok(Palette { colours: (0..count).map(colour).collect(), alphas: None })
}

pub fn compression(decoder: &mut Decoder) -> CompressionMethod {
    decoder
        .get_tag_unsigned(Tag::Compression)
        .map_or(CompressionMethod::None, CompressionMethod::from_u16_exhaustive)
}

pub fn refused(error: TiffError) -> Cause {
    match error {
        TiffError::IoError(error) => error.into(),
        TiffError::UnsupportedError(what) => unsupported!("Texelle does not read this kind of TIFF: {what}"),
        TiffError::FormatError(TiffFormatError::UnknownPredictor(code)) => {
            unsupported!("Texelle does not read TIFF with the predictor {code}")
        }
        TiffError::FormatError(TiffFormatError::StripTileTagConflict) => {
            unsupported!(
                "Texelle does not read TIFF that lacks the offsets or byte counts of its strips or tiles, or mixes the two"
            )
        }
        TiffError::LimitsExceeded => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
