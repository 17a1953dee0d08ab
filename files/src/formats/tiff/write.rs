//! Writing TIFF: one uncompressed strip a page, and ImageJ's description wherever there is more to tell.

use tiff::TiffResult;
use tiff::encoder::{DirectoryEncoder, Rational, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{Tag, Type};

use super::imagej;
use crate::array::product;
use crate::codes::{codes_without_halves, without_halves};
use crate::error::{Step, ensure, unsupported};
use crate::output::Output;
use crate::scalar::Numbers;
use crate::write::Frames;
use crate::{Alpha, Header};

pub fn write(header: &Header, frames: Frames<'_>, out: &mut Output<'_>) -> Step<()> {
    let (channels, metadata) = (header.texel.channels() as u64, &header.metadata);
    // The channels of a picture share a page. ImageJ wants any others on pages of their own.
    let picture = metadata.grey
        || metadata.alpha != Alpha::None
        || matches!(channels, 3 | 4) && !metadata.channel_pages;
    let [width, height, depth] = header.extent.to_array().map(u64::from);
    let samples = if picture { channels } else { 1 };
    let page_bytes = product(&[width, height, samples, without_halves(header.texel.scalar()).bytes() as u64]);
    let pages =
        Pages { header, samples, page_bytes, count: product(&[channels / samples, depth, header.frames]) };
    // A directory takes well under 512 bytes, and the first one's profile and description come on top.
    let texts = metadata.profile.as_ref().map_or(0, |profile| profile.len() as u64) + (1 << 20);
    match product(&[pages.count, page_bytes.saturating_add(512)]) < u64::from(u32::MAX).saturating_sub(texts)
    {
        true => pages.write::<TiffKindStandard>(frames, out),
        false => pages.write::<TiffKindBig>(frames, out),
    }
}

struct Pages<'a> {
    header: &'a Header,
    /// The channels on one page.
    samples: u64,
    page_bytes: u64,
    count: u64,
}

impl Pages<'_> {
    fn write<K: TiffKind>(&self, frames: Frames<'_>, out: &mut Output<'_>) -> Step<()> {
        let (header, failed) = (self.header, |error| unsupported!("{error}"));
        let apart = header.texel.channels() as u64 / self.samples;
        let description = imagej::description(header, apart)?;
        let spacing = header.geometry.as_ref().map_or([1.0; 3], |geometry| geometry.spacing());
        let resolution = [resolution(spacing[0])?, resolution(spacing[1])?];

        let mut encoder = TiffEncoder::<_, K>::new_generic(out).map_err(failed)?;
        let (mut first, mut start) = (encoder.image_directory().map_err(failed)?, None);
        // ImageJ takes all pages to lie end to end, so the directories come after them.
        for _ in 0..header.frames {
            let array = codes_without_halves(&frames()?)?;
            let array = if apart > 1 { array.permuted(&[1, 2, 0, 3])? } else { array };
            start.get_or_insert(first.write_data(&array.bytes[..]).map_err(failed)?);
        }
        let start = start.unwrap_or_default();
        if self.count > 1 || header.geometry.is_some() {
            first.write_tag(Tag::ImageDescription, &description[..]).map_err(failed)?;
        }
        if let Some(profile) = &header.metadata.profile {
            let entry = first.write_entry_bytes(Type::UNDEFINED, profile).map_err(failed)?;
            first.extend_from(&tiff::Directory::from_iter([(Tag::IccProfile, entry)]));
        }
        self.finish(first, start, &resolution).map_err(failed)?;
        for page in 1..self.count {
            let directory = encoder.image_directory().map_err(failed)?;
            self.finish(directory, start + page * self.page_bytes, &resolution).map_err(failed)?;
        }
        Ok(())
    }

    /// Writes the directory of the page whose samples are at `offset`.
    fn finish<K: TiffKind>(
        &self,
        mut page: DirectoryEncoder<'_, &mut Output<'_>, K>,
        offset: u64,
        resolution: &[Rational; 2],
    ) -> TiffResult<()> {
        let (Header { extent, metadata, .. }, samples) = (self.header, self.samples as usize);
        let scalar = without_halves(self.header.texel.scalar());
        let numbers: u16 = match scalar.encoding() {
            texelle_core::Encoding::Uint => 1,
            texelle_core::Encoding::Sint => 2,
            _ => 3,
        };
        // Tags and their values start at even offsets.
        if page.write_data(0u8)?.is_multiple_of(2) {
            page.write_data(0u8)?;
        }
        page.write_tag(Tag::ImageWidth, extent.width())?;
        page.write_tag(Tag::ImageLength, extent.height())?;
        page.write_tag(Tag::BitsPerSample, &vec![scalar.bits() as u16; samples][..])?;
        page.write_tag(Tag::SampleFormat, &vec![numbers; samples][..])?;
        page.write_tag(Tag::SamplesPerPixel, samples as u16)?;
        // No compression, and RGB or else black at zero.
        page.write_tag(Tag::Compression, 1u16)?;
        page.write_tag(Tag::PhotometricInterpretation, if samples >= 3 { 2u16 } else { 1 })?;
        if samples.is_multiple_of(2) {
            let kind: u16 = match metadata.alpha {
                Alpha::Premultiplied => 1,
                Alpha::None if !metadata.grey => 0,
                _ => 2,
            };
            page.write_tag(Tag::ExtraSamples, kind)?;
        }
        page.write_tag(Tag::RowsPerStrip, extent.height())?;
        page.write_tag(Tag::StripOffsets, K::convert_offset(offset)?)?;
        page.write_tag(Tag::StripByteCounts, K::convert_offset(self.page_bytes)?)?;
        page.write_tag(Tag::XResolution, &resolution[0])?;
        page.write_tag(Tag::YResolution, &resolution[1])?;
        // The description names the unit.
        page.write_tag(Tag::ResolutionUnit, 1u16)?;
        page.finish()
    }
}

/// The texels in one unit of length. With a power of ten above the line, a step such as 0.65 is exact.
fn resolution(step: f64) -> Step<Rational> {
    let texels = (0..=9)
        .rev()
        .map(|power| 10u32.pow(power))
        .find(|&texels| f64::from(texels) * step <= u32::MAX.into());
    let length = f64::from(texels.unwrap_or(0)) * step;
    ensure!(length >= 1e3 || length.fract() == 0.0 && length > 0.0, "TIFF cannot hold the spacing {step}");
    Ok(Rational { n: texels.unwrap_or(0), d: length.round() as u32 })
}
