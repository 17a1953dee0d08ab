//! TIFF. Pages of one size and type make a stack, as the first page's description arranges them.

mod chunks;
mod image;
mod imagej;
mod ome;
mod page;
mod stack;
mod survey;
mod write;

use std::io::Read;

use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format};
use tiff::decoder::Limits;
use tiff::tags::{ByteOrder, Tag};

pub use write::write;

use super::picture_format;
use crate::array::{Array, product, split_channels};
use crate::error::{Step, ensure};
use crate::input::{Input, expect_within};
use crate::job::Job;
use crate::reader::Opened;
use crate::scalar::Numbers;
use crate::scalar::{Scalar, swap_bytes};
use crate::{Alpha, Curve, Frame, Header, Palette, Texel, profile};
use image::Image;
use page::{Color, Decoder, refused};
use stack::Stack;
use survey::Survey;

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let (survey, length) = (Survey::of(&mut input)?, input.length);
    let mut limits = Limits::default();
    // A strip or a tag's values cannot be longer than the file, though values widen as they are parsed.
    limits.intermediate_buffer_size = usize::try_from(length).unwrap_or(usize::MAX);
    limits.decoding_buffer_size = limits.intermediate_buffer_size.saturating_mul(32);
    let mut decoder = Decoder::new(survey.as_grey(input)?).map_err(refused)?.with_limits(limits);

    let image = image::choose(&mut decoder, &survey, job)?;
    let (page, color) = (image.page, image.page.color(image.tinted)?);
    if let Some(start) = image.unlisted {
        let told = image.pages();
        let (bytes, left) = (page.bytes.saturating_mul(told), length.saturating_sub(start));
        ensure!(bytes <= left, "it is truncated: its {told} images take {bytes} bytes where {left} remain");
    }
    let mut reading =
        Reading { stack: Stack::new(&image.axes, page.samples, job)?, palettes: Vec::new(), color, image };
    reading.check_pages(&mut decoder, length)?;
    if color == Color::Inverted {
        job.note("it has white at zero, and its codes are inverted to have black there");
    }
    decoder.seek_to_image(reading.image.directories[0]).map_err(refused)?;
    let stored = reading.header(decoder.get_tag_u8_vec(Tag::IccProfile).ok().as_deref())?;
    Ok(Opened::new(page.orientation.header(&stored), move |_, index, job| {
        let array = reading.frame(&mut decoder, index, stored.texel.scalar(), job)?;
        page.orientation.upright(Frame::from_levels(stored.clone(), vec![array.bytes])?)
    }))
}

/// An image, and how its pages become frames.
struct Reading {
    image: Image,
    stack: Stack,
    color: Color,
    /// The palette of each page, or one for all.
    palettes: Vec<Palette>,
}

impl Reading {
    /// Gathers the palettes, and fails if uncompressed pages take more than the file's `length`.
    fn check_pages(&mut self, decoder: &mut Decoder, length: u64) -> Step<()> {
        let (page, mut stored) = (&self.image.page, 0u64);
        for &directory in &self.image.directories {
            decoder.seek_to_image(directory).map_err(refused)?;
            if chunks::is_plain(decoder)? {
                stored = stored.saturating_add(page.bytes);
            }
            if self.color == Color::Palette {
                self.palettes.push(page::palette(decoder, page.bits)?);
            }
        }
        if self.palettes.windows(2).all(|pair| pair[0] == pair[1]) {
            self.palettes.truncate(1);
        }
        expect_within(length, stored)
    }

    /// The channels that a page gives. Indices cannot be kept if each page has its own palette.
    fn samples(&self) -> u64 {
        if self.palettes.len() > 1 { 3 } else { self.image.page.samples }
    }

    /// The header of the frames as they are stored.
    fn header(&self, icc: Option<&[u8]>) -> Step<Header> {
        let (Image { page, calibration, .. }, depth) = (&self.image, self.stack.depth());
        let sizes = [self.samples() * self.stack.channels(), page.width, page.height, depth];
        let (channels, extent) = split_channels(&sizes[..if depth > 1 { 4 } else { 3 }], true)?;
        let (scalar, alpha) = (page.scalar()?, page.alpha(self.color));
        let colour =
            channels <= 4 && (matches!(self.color, Color::Rgb | Color::YCbCr) || self.palettes.len() > 1);
        let texel = match (scalar, calibration) {
            (Scalar::U8 | Scalar::U16, Some(calibration)) if !colour => {
                Texel::numbers(calibration.scalar(scalar), channels)
            }
            _ if self.palettes.len() == 1 => Texel::numbers(scalar, channels),
            (Scalar::U8 | Scalar::U16, _) if colour || alpha != Alpha::None => {
                picture_format(channels, scalar.bits())?.into()
            }
            // One page of 8-bit grey is mostly a picture. A stack, or deeper grey, is an instrument's counts.
            (Scalar::U8, _) if self.image.pages() == 1 => Format::from_channels(channels, 8, Encoding::Unorm)
                .map_or(Texel::numbers(scalar, channels), Texel::from),
            _ => Texel::numbers(scalar, channels),
        };

        let mut header = Header {
            frames: self.stack.frames(),
            geometry: self.image.geometry.clone(),
            ..Header::new(extent, texel)
        };
        header.time_step = self.image.time_step.clone().filter(|_| header.frames > 1);
        let (metadata, coded) =
            (&mut header.metadata, matches!(texel.encoding(), Encoding::Unorm | Encoding::Srgb));
        metadata.grey = channels == 1 || channels == 2 && alpha != Alpha::None;
        metadata.alpha = if coded && alpha != Alpha::None { Alpha::Straight } else { alpha };
        metadata.curve = (colour && coded).then_some(Curve::Srgb);
        metadata.channel_pages = !colour && !metadata.grey;
        if let [palette] = &self.palettes[..] {
            metadata.profile = profile::suited(icc, palette.channels().len());
            metadata.palette = Some(palette.clone());
        } else if coded && !metadata.channel_pages {
            metadata.profile = profile::suited(icc, channels);
        }
        Ok(header)
    }

    /// The numbers of one frame, channels fastest, as the `scalar` that the header has.
    fn frame(&self, decoder: &mut Decoder, index: u64, scalar: Scalar, job: &Job) -> Step<Array> {
        let (page, stack, stored) = (&self.image.page, &self.stack, self.image.page.scalar()?);
        let (width, height, samples) = (page.width, page.height, self.samples());
        let page_bytes = product(&[width, height, samples, stored.bytes() as u64]);
        let mut bytes = Vec::new();
        if stack.channels() * stack.depth() > 1 {
            bytes = zeroed::<u8>(product(&[page_bytes, stack.channels(), stack.depth()]))?;
        }
        for (at, number) in stack.pages(index).enumerate() {
            let numbers = self.page(decoder, number, job)?;
            match bytes.is_empty() {
                true => bytes = numbers,
                false => bytes[at * numbers.len()..][..numbers.len()].copy_from_slice(&numbers),
            }
        }
        let (channels, planes) = (samples * stack.channels(), page.planar || stack.channels() > 1);
        let (sizes, order) = match planes {
            true => (vec![width, height, channels, stack.depth()], [2, 0, 1, 3]),
            false => (vec![channels, width, height, stack.depth()], [0, 1, 2, 3]),
        };
        let mut array = Array { sizes, scalar: stored, bytes: bytes.into() }.permuted(&order)?;
        if page.alpha(self.color) == Alpha::Premultiplied && matches!(stored, Scalar::U8 | Scalar::U16) {
            array = page::with_straight_alpha(array)?;
        }
        match &self.image.calibration {
            Some(calibration) if scalar != stored => array.mapped(scalar, |code| calibration.value(code)),
            _ => Ok(array),
        }
    }

    /// The samples of the page with this number, in whole bytes.
    fn page(&self, decoder: &mut Decoder, number: u64, job: &Job) -> Step<Vec<u8>> {
        let page = &self.image.page;
        let stored = if let Some(start) = self.image.unlisted {
            let mut stored = zeroed(page.bytes)?;
            decoder.goto_offset_u64(start + number * page.bytes)?;
            decoder.inner().read_exact(&mut stored)?;
            if decoder.byte_order() == ByteOrder::BigEndian {
                swap_bytes(&mut stored, page.scalar()?.bytes());
            }
            stored
        } else {
            decoder.seek_to_image(self.image.directories[number as usize]).map_err(refused)?;
            chunks::decode(decoder, page, job)?
        };
        let samples = page.unpacked(stored, self.color)?;
        let Some(palette) = self.palettes.get(number as usize).filter(|_| self.palettes.len() > 1) else {
            return Ok(samples);
        };
        crate::codes::remap::<1, 3>(&samples, |[index]| {
            let [colour @ .., _] = palette.colour(index);
            colour
        })
    }
}
