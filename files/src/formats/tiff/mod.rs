//! TIFF. Pages of one size and type make a volume, as the first page's description arranges them.

mod chunks;
mod description;
mod page;
mod stack;
mod survey;

use std::io::Read;

use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format};
use tiff::decoder::Limits;
use tiff::decoder::ifd::Value;
use tiff::tags::{ByteOrder, CompressionMethod, Tag};

use super::{is_grey, picture_format};
use crate::HostTexture;
use crate::array::{product, split_channels};
use crate::error::{Step, ensure};
use crate::input::{Input, expect_within};
use crate::job::Job;
use crate::narrower::Narrower;
use crate::scalar::{Scalar, swap_bytes};
use description::Description;
use page::{Color, Decoder, Page, compression, palette, refused};
use stack::Stack;
use survey::Survey;

/// Where the pages are.
enum Pages {
    /// In the directories of these numbers.
    Listed(Vec<usize>),
    /// End to end from this position, with a directory for the first alone. ImageJ saves so past 4 GiB.
    Unlisted(u64),
}

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let (survey, length) = (Survey::of(input)?, input.length);
    let mut limits = Limits::default();
    // A strip or a tag's values cannot be longer than the file, though values widen as they are parsed.
    limits.intermediate_buffer_size = usize::try_from(length).unwrap_or(usize::MAX);
    limits.decoding_buffer_size = limits.intermediate_buffer_size.saturating_mul(32);
    let decoder = &mut Decoder::new(survey.as_grey(input)?).map_err(refused)?.with_limits(limits);

    let (mut listed, steps) = (list_pages(decoder, &survey)?, resolution(decoder)?);
    let mut description = Description::parse(&survey.description, &listed[0].1, steps);
    if listed.iter().any(|(_, page)| *page != listed[0].1) {
        listed = vec![listed[job.pick_frame(listed.len() as u64, "page")? as usize]];
        description = Description { tinted: description.tinted, ..Description::default() };
    }
    let (index, page) = listed[0];
    let (scalar, mut color) = (page.scalar()?, page.color(description.tinted)?);
    if color == Color::Palette && palettes_are_grey(decoder, &listed)? {
        color = Color::GreyPalette;
    }
    decoder.seek_to_image(index).map_err(refused)?;
    note_tags(decoder, color, job);
    // Extra samples of kinds 1 and 2 are alpha.
    let alpha = matches!(decoder.get_tag_u16_vec(Tag::ExtraSamples).as_deref(), Ok([1 | 2]));

    let (told, found) = (description.pages(), listed.len() as u64);
    let packed = compression(decoder) != CompressionMethod::None;
    let mut pages = Pages::Listed(listed.into_iter().map(|(index, _)| index).collect());
    if found == 1
        && told > 1
        && description.unlisted
        && let Some(start) = unlisted_start(decoder, &page, color)
    {
        let (bytes, left) = (page.bytes.saturating_mul(told), length.saturating_sub(start));
        ensure!(bytes <= left, "it is truncated: its {told} images take {bytes} bytes where {left} remain");
        pages = Pages::Unlisted(start);
    } else if told != found {
        if told > 1 {
            job.note(format!("it tells of {told} images but has {found} pages, which are taken as slices"));
        }
        description.axes = vec![('Z', found)];
    }
    let samples = if color == Color::Palette { 3 } else { page.samples };
    let stack = if job.framed { Stack::single() } else { Stack::pick(&description.axes, samples, job)? };

    let (channels, depth) = (samples * stack.channels(), stack.depth());
    let sizes = [channels, page.width, page.height, depth];
    split_channels(&sizes, true)?;
    let mut narrower = Narrower::new(scalar, None, product(&sizes));
    job.allow(narrower.total)?;
    if !packed {
        expect_within(length, product(&[page.bytes, stack.channels(), depth]))?;
    }
    narrower.reserve()?;
    for number in stack.pages() {
        match &pages {
            Pages::Listed(directories) => {
                decoder.seek_to_image(directories[number as usize]).map_err(refused)?;
                page.read(decoder, color, &mut narrower, job)?;
            }
            Pages::Unlisted(start) => {
                let mut stored = zeroed(page.bytes)?;
                decoder.goto_offset_u64(start + number * page.bytes)?;
                decoder.inner().read_exact(&mut stored)?;
                if decoder.byte_order() == ByteOrder::BigEndian {
                    swap_bytes(&mut stored, scalar.bytes());
                }
                color.apply(&mut stored);
                narrower.push(&stored);
            }
        }
    }

    let axes = if depth > 1 { 4 } else { 3 };
    let array = if page.planar || stack.channels() > 1 {
        narrower
            .finish(vec![page.width, page.height, channels, depth], job)
            .permuted(&[2, 0, 1, 3][..axes])?
    } else {
        narrower.finish(sizes.into(), job).permuted(&[0, 1, 2, 3][..axes])?
    };
    let mut texture = array.into_texture(true)?.with_geometry(description.geometry);
    if matches!(scalar, Scalar::U8 | Scalar::U16) {
        // Measurements are no colours, however many channels they have.
        let measured = Format::from_channels(channels as usize, scalar.bits(), Encoding::Unorm);
        texture.desc.format = match measured {
            Some(format) if color == Color::Plain => format,
            _ => picture_format(channels as usize, scalar.bits())?,
        };
    }
    Ok(texture.with_grey(channels == 1 || alpha))
}

fn palettes_are_grey(decoder: &mut Decoder<'_>, pages: &[(usize, Page)]) -> Step<bool> {
    for (index, page) in pages {
        decoder.seek_to_image(*index).map_err(refused)?;
        if !palette(decoder, page.bits)?.iter().all(|entry| is_grey(entry)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The directory and layout of each page, leaving out thumbnails and the smaller levels of a pyramid.
fn list_pages(decoder: &mut Decoder<'_>, survey: &Survey) -> Step<Vec<(usize, Page)>> {
    let mut pages = Vec::new();
    for (index, &photometric) in survey.photometrics.iter().enumerate() {
        decoder.seek_to_image(index).map_err(refused)?;
        if index == 0 || decoder.get_tag_unsigned::<u32>(Tag::NewSubfileType).unwrap_or(0) & 1 == 0 {
            pages.push((index, Page::current(decoder, photometric)?));
        }
    }
    ensure!(!pages.is_empty(), "it has no page");
    Ok(pages)
}

/// The width and height of the first page's texels.
fn resolution(decoder: &mut Decoder<'_>) -> Step<[f64; 2]> {
    decoder.seek_to_image(0).map_err(refused)?;
    Ok([Tag::XResolution, Tag::YResolution].map(|tag| match decoder.get_tag(tag) {
        Ok(Value::Rational(texels, length)) => f64::from(length) / f64::from(texels),
        _ => 1.0,
    }))
}

/// Where the current page starts, if it is stored so plainly that others could follow it.
fn unlisted_start(decoder: &mut Decoder<'_>, page: &Page, color: Color) -> Option<u64> {
    let plain = compression(decoder) == CompressionMethod::None && !page.is_indexed(color);
    decoder.get_tag_u64_vec(Tag::StripOffsets).ok()?.first().copied().filter(|_| plain)
}

fn note_tags(decoder: &mut Decoder<'_>, color: Color, job: &mut Job<'_>) {
    if color == Color::Inverted {
        job.note("it has white at zero, and its codes are inverted to have black there");
    }
    if let Ok(turn @ 2..) = decoder.get_tag_unsigned::<u16>(Tag::Orientation) {
        job.note(format!("its orientation, {turn}, is not applied: rows are as they are stored"));
    }
    // An extra sample of kind 1 is associated alpha.
    if decoder.get_tag_u16_vec(Tag::ExtraSamples).is_ok_and(|kinds| kinds.contains(&1)) {
        job.note("its colours are premultiplied by alpha, and stay so");
    }
}
