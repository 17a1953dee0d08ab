//! TIFF. Pages of one size and type make a volume, with ImageJ's spacing where it is given.

use std::fs::File;
use std::io::{BufReader, Seek};

use texelle_core::Encoding;
use texelle_core::backend::zeroed;
use tiff::decoder::Limits;
use tiff::decoder::ifd::Value;
use tiff::tags::{SampleFormat, Tag};
use tiff::{ColorType, TiffError};

use super::{ANY_RATIO, picture_format};
use crate::array::{product, split_channels};
use crate::error::{Step, ensure, quoted, unsupported};
use crate::input::{Input, could_hold};
use crate::job::Job;
use crate::narrower::Narrower;
use crate::scalar::Scalar;
use crate::{Cause, Geometry, HostTexture};

type Decoder<'a> = tiff::decoder::Decoder<&'a mut BufReader<File>>;

/// What the pages of a stack must share.
#[derive(Clone, Copy, PartialEq)]
struct Page {
    width: u64,
    height: u64,
    color: ColorType,
    samples: SampleFormat,
    planes: u64,
    /// Its bytes as the decoder gives them.
    bytes: u64,
}

impl Page {
    fn current(decoder: &mut Decoder<'_>) -> Step<Self> {
        let ((width, height), color) = (decoder.dimensions()?, decoder.colortype()?);
        let layout = decoder.image_buffer_layout()?;
        let (planes, bytes) = (layout.planes as u64, layout.complete_len as u64);
        Ok(Self {
            width: width.into(),
            height: height.into(),
            color,
            samples: layout.sample_format,
            planes,
            bytes,
        })
    }

    fn scalar(&self) -> Step<Scalar> {
        use ColorType::*;
        let (color, samples, bits) = (self.color, self.samples, u32::from(self.color.bit_depth()));
        let scalar = match (color, samples) {
            (Gray(1 | 2 | 4), SampleFormat::Uint) => Some(Scalar::U8),
            (Palette(_) | CMYK(_) | CMYKA(_) | YCbCr(_) | Lab(_), _) => None,
            (_, SampleFormat::Uint) => Scalar::new(Encoding::Uint, bits),
            (_, SampleFormat::Int) => Scalar::new(Encoding::Sint, bits),
            (_, SampleFormat::IEEEFP) => Scalar::new(Encoding::Float, bits),
            _ => None,
        };
        scalar.ok_or_else(|| unsupported!("Texelle does not read TIFF of {color:?} {samples:?}"))
    }
}

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    check_first_directory(input)?;
    let length = input.length;
    let mut limits = Limits::default();
    // A strip or a tag's values cannot be longer than the file, though values widen as they are parsed.
    limits.intermediate_buffer_size = usize::try_from(length).unwrap_or(usize::MAX);
    limits.decoding_buffer_size = limits.intermediate_buffer_size.saturating_mul(32);
    let mut decoder = Decoder::new(&mut input.reader)?.with_limits(limits);
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let geometry = imagej_geometry(&mut decoder, &description);

    let mut pages = list_pages(&mut decoder)?;
    if job.options.frame.is_some() || pages.iter().any(|(_, page)| *page != pages[0].1) {
        pages = vec![pages[job.pick_frame(pages.len() as u64, "page")? as usize]];
    } else if let Some(images) = imagej(&description, "images").filter(|n| n.parse() != Ok(pages.len())) {
        let images = quoted(images);
        return Err(unsupported!("ImageJ gave it {images} images, but only {} are TIFF pages", pages.len()));
    } else if imagej(&description, "hyperstack").is_some() {
        job.note("it is an ImageJ hyperstack: its channels, slices and frames all lie along z");
    }

    let (page, depth) = (pages[0].1, pages.len() as u64);
    let (scalar, channels) = (page.scalar()?, u64::from(page.color.num_samples()));
    let sizes = [channels, page.width, page.height, depth];
    split_channels(&sizes, true)?;
    let mut narrower = Narrower::new(scalar, None, product(&sizes));
    job.allow(narrower.total)?;
    could_hold(length, page.bytes.saturating_mul(depth), ANY_RATIO)?;
    let mut stored = zeroed::<u8>(page.bytes)?;
    for (index, _) in pages {
        decoder.seek_to_image(index)?;
        decoder.read_image_bytes(&mut stored)?;
        match page.color.bit_depth() {
            bits @ ..8 => {
                for row in stored.chunks((page.bytes / page.height) as usize) {
                    narrower.push(&unpacked(row, bits, page.width as usize))?;
                }
            }
            _ => narrower.push(&stored)?,
        }
    }
    drop(stored);

    let axes = if depth > 1 { 4 } else { 3 };
    let array = match page.planes {
        1 => narrower.finish(sizes.into(), job).permuted(&[0, 1, 2, 3][..axes])?,
        _ => narrower
            .finish(vec![page.width, page.height, channels, depth], job)
            .permuted(&[2, 0, 1, 3][..axes])?,
    };
    let mut texture = array.into_texture(true)?.with_geometry(geometry);
    if matches!(scalar, Scalar::U8 | Scalar::U16) {
        texture.desc.format = picture_format(channels as usize, scalar.bits())?;
    }
    Ok(texture)
}

/// The decoder reads the first directory before it takes any limits, and allocates what each tag asks.
fn check_first_directory(input: &mut Input) -> Step<()> {
    let start = input.reader.stream_position()?;
    let [order, _, version @ ..] = input.array::<4>()?;
    let number = |input: &mut Input, width: u64| -> Step<u64> {
        let mut bytes = input.vec(width)?;
        if order == b'I' {
            bytes.reverse();
        }
        Ok(bytes.into_iter().fold(0, |number, byte| number << 8 | u64::from(byte)))
    };
    // BigTIFF has wider offsets and counts.
    let (word, tally) = if version.contains(&43) { (8, 8) } else { (4, 2) };
    input.go_to(word)?;
    let directory = number(input, word)?;
    input.go_to(directory)?;
    for _ in 0..number(input, tally)? {
        input.skip(4)?;
        let values = number(input, word)?;
        ensure!(values <= input.length, "it is truncated: a tag promises {values} values");
        input.skip(word)?;
    }
    input.go_to(start)
}

/// The index and layout of each page, leaving out thumbnails and the smaller levels of a pyramid.
fn list_pages(decoder: &mut Decoder<'_>) -> Step<Vec<(usize, Page)>> {
    let mut pages = vec![(0, Page::current(decoder)?)];
    for index in 1.. {
        if !decoder.more_images() {
            break;
        }
        decoder.next_image()?;
        if decoder.find_tag_unsigned::<u32>(Tag::NewSubfileType)?.unwrap_or(0) & 1 == 0 {
            pages.push((index, Page::current(decoder)?));
        }
    }
    Ok(pages)
}

/// A row of codes of 1, 2 or 4 bits, stretched to bytes.
fn unpacked(row: &[u8], bits: u8, width: usize) -> Vec<u8> {
    let top = (1 << bits) - 1;
    let codes =
        row.iter().flat_map(|byte| (0..8 / bits).rev().map(move |place| (byte >> (place * bits)) & top));
    codes.take(width).map(|code| code * (255 / top)).collect()
}

/// A value from the `key=value` lines that ImageJ keeps in the description.
fn imagej<'a>(description: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = description.strip_prefix("ImageJ=")?.lines();
    lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
}

fn imagej_geometry(decoder: &mut Decoder<'_>, description: &str) -> Option<Geometry> {
    let unit = imagej(description, "unit")?.replace("\\u00B5", "µ");
    let [x, y] = [Tag::XResolution, Tag::YResolution].map(|tag| match decoder.get_tag(tag) {
        Ok(Value::Rational(texels, length)) => f64::from(length) / f64::from(texels),
        _ => 1.0,
    });
    let z = imagej(description, "spacing").and_then(|spacing| spacing.parse().ok()).unwrap_or(1.0);
    Some(Geometry { unit: Some(unit), ..Geometry::from_spacing([x, y, z]) })
}

impl From<TiffError> for Cause {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(what) => {
                unsupported!("Texelle does not read this kind of TIFF: {what}")
            }
            TiffError::LimitsExceeded => Self::truncated(),
            other => Self::damaged(other),
        }
    }
}
