//! The images in a TIFF file: which pages belong together, and along which axes they lie.

use serde_json::Value;
use tiff::decoder::ifd;
use tiff::tags::Tag;

use super::imagej::{self, Calibration};
use super::page::{Decoder, Page, refused};
use super::survey::Survey;
use super::{chunks, ome};
use crate::array::product;
use crate::error::Step;
use crate::job::Job;
use crate::{Geometry, TimeStep};

/// The letter and length of each axis along which pages lie, fastest first. C counts channels, Z slices and T times.
pub type Axes = Vec<(char, u64)>;

/// Pages that belong together.
pub struct Image {
    /// What they share.
    pub page: Page,
    /// The directory of each, by its place in the file's chain.
    pub directories: Vec<usize>,
    /// Where they lie end to end, if only the first has a directory. ImageJ saves so past 4 GiB.
    pub unlisted: Option<u64>,
    pub axes: Axes,
    pub geometry: Option<Geometry>,
    pub time_step: Option<TimeStep>,
    pub calibration: Option<Calibration>,
    /// Whether a palette only tints measurements for display, as in ImageJ.
    pub tinted: bool,
}

impl Image {
    /// A stack of slices, of which nothing else is known.
    pub fn new(page: Page, directories: Vec<usize>) -> Self {
        let axes = vec![('Z', directories.len() as u64)];
        Self {
            page,
            directories,
            unlisted: None,
            axes,
            geometry: None,
            time_step: None,
            calibration: None,
            tinted: false,
        }
    }

    /// How many pages its axes tell of.
    pub fn pages(&self) -> u64 {
        count(&self.axes)
    }

    /// Takes these axes, if the pages are there. With `may_follow`, they may follow the first without directories.
    pub fn arrange(
        &mut self,
        axes: Axes,
        may_follow: bool,
        decoder: &mut Decoder,
        job: &mut Job,
    ) -> Step<()> {
        let (told, found) = (count(&axes), self.directories.len() as u64);
        if found == 1 && told > 1 && may_follow && chunks::is_plain(decoder)? {
            self.unlisted =
                decoder.get_tag_u64_vec(Tag::StripOffsets).ok().and_then(|starts| starts.first().copied());
        }
        if told == found || self.unlisted.is_some() {
            self.axes = axes;
        } else if told > 1 {
            job.note(format!("it tells of {told} images but has {found} pages, which are taken as slices"));
        }
        Ok(())
    }
}

fn count(axes: &Axes) -> u64 {
    axes.iter().map(|axis| axis.1).fold(1, u64::saturating_mul)
}

/// The image that the options ask for.
pub fn choose(decoder: &mut Decoder, survey: &Survey, job: &mut Job) -> Step<Image> {
    if let Some(image) = ome::choose(decoder, survey, job)? {
        return Ok(image);
    }
    let pages = survey.pages().map(|directory| Ok((directory, Page::at(decoder, survey, directory)?)));
    let pages = pages.collect::<Step<Vec<_>>>()?;
    let mut images = group(decoder, &pages)?;
    let mut image = if job.options.frame.is_some()
        && job.options.part.is_none()
        && pages.iter().any(|other| other.1 != pages[0].1)
    {
        let (directory, page) = pages[job.pick_frame(pages.len() as u64, "page")? as usize];
        Image::new(page, vec![directory])
    } else {
        images.swap_remove(job.pick_part(images.len() as u64, "image")? as usize)
    };

    decoder.seek_to_image(image.directories[0]).map_err(refused)?;
    image.geometry = resolution_as_spacing(decoder, &image.page);
    image.tinted = imagej::wrote(&survey.description);
    if image.tinted && image.directories[0] == 0 {
        let axes = imagej::describe(&survey.description, steps(decoder), &mut image)?;
        image.arrange(axes, true, decoder, job)?;
    } else if let Some((axes, truncated)) = shape(decoder, &image.page).filter(|_| !job.framed) {
        image.arrange(axes, truncated, decoder, job)?;
    }
    Ok(image)
}

/// Each stack whose shape tifffile has recorded, and then all other pages by their size and type.
fn group(decoder: &mut Decoder, mut pages: &[(usize, Page)]) -> Step<Vec<Image>> {
    let mut images = Vec::new();
    while let [(directory, page), ..] = *pages {
        decoder.seek_to_image(directory).map_err(refused)?;
        let told = shape(decoder, &page).map_or(0, |(axes, _)| count(&axes) as usize);
        let Some(stack) =
            pages.get(..told).filter(|stack| told > 1 && stack.iter().all(|other| other.1 == page))
        else {
            break;
        };
        images.push(Image::new(page, stack.iter().map(|other| other.0).collect()));
        pages = &pages[told..];
    }
    let mut places = std::collections::HashMap::new();
    for &(directory, page) in pages {
        let place = *places.entry(page).or_insert(images.len());
        if place == images.len() {
            images.push(Image::new(page, Vec::new()));
        }
        images[place].directories.push(directory);
        images[place].axes[0].1 += 1;
    }
    Ok(images)
}

/// The axes in tifffile's description of the current page, and whether the other pages lack directories. It is JSON
/// with the shape of a NumPy array, whose last axes are those of a page, and perhaps their letters.
fn shape(decoder: &mut Decoder, page: &Page) -> Option<(Axes, bool)> {
    let json: Value =
        serde_json::from_str(&decoder.get_tag_ascii_string(Tag::ImageDescription).ok()?).ok()?;
    let letters = json["axes"].as_str().unwrap_or_default().chars().chain(std::iter::repeat('Q'));
    // No NumPy array has more axes.
    let shape = json["shape"].as_array().filter(|shape| shape.len() <= 64)?;
    let axes = letters.zip(shape).map(|(letter, length)| Some((letter, length.as_u64()?)));
    let (mut axes, mut within) = (axes.collect::<Option<Axes>>()?, 1u64);
    while within != product(&[page.width, page.height, page.samples]) {
        within = within.saturating_mul(axes.pop()?.1);
    }
    axes.reverse();
    Some((axes, json["truncated"] == true))
}

/// The width and height of the current page's texels, in the unit of its resolution.
fn steps(decoder: &mut Decoder) -> [f64; 2] {
    [Tag::XResolution, Tag::YResolution].map(|tag| match decoder.get_tag(tag) {
        Ok(ifd::Value::Rational(texels @ 1.., length @ 1..)) => f64::from(length) / f64::from(texels),
        _ => 1.0,
    })
}

/// The spacing in millimetres that the resolution gives, as ITK writes and reads it. In a colour picture, or at a
/// screen's 72 or 96 to the inch, the resolution only suggests a size for printing.
fn resolution_as_spacing(decoder: &mut Decoder, page: &Page) -> Option<Geometry> {
    let ([x, y], unit) = (steps(decoder), decoder.get_tag_unsigned::<u16>(Tag::ResolutionUnit).ok()?);
    let millimetres = [25.4, 10.0].get(usize::from(unit).checked_sub(2)?)?;
    let itk =
        decoder.get_tag_ascii_string(Tag::Software).is_ok_and(|name| name.starts_with("InsightToolkit"));
    let for_print = page.is_colour() || x == y && [1.0, 72.0, 96.0].contains(&(1.0 / x as f32));
    let spacing = [x, y].map(|step| f64::from((step * millimetres) as f32));
    (itk || !for_print).then(|| Geometry {
        unit: Some("mm".into()),
        ..Geometry::from_spacing([spacing[0], spacing[1], 1.0])
    })
}
