//! OME-TIFF, whose first page's description is XML that lists each image and the page of each of its planes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::image::Image;
use super::imagej::spacing_in_one_unit;
use super::page::{Decoder, Page};
use super::survey::Survey;
use crate::TimeStep;
use crate::array::product;
use crate::error::{Step, ensure, invalid, unsupported};
use crate::job::Job;

type Attributes = HashMap<String, String>;

/// The attributes of a `Pixels` element, and of the `TiffData` elements in it.
struct Pixels {
    own: Attributes,
    runs: Vec<Run>,
}

/// Planes that lie on pages which follow each other.
struct Run {
    attributes: Attributes,
    /// Whether those are another file's.
    elsewhere: bool,
}

/// The image that the options ask for, unless the file is no OME-TIFF.
pub fn choose(decoder: &mut Decoder, survey: &Survey, job: &mut Job) -> Step<Option<Image>> {
    let name = job.files[0].file_name().unwrap_or_default().to_string_lossy().into_owned();
    let Some(mut images) = parse(&survey.description, &name) else { return Ok(None) };
    images.retain(|pixels| pixels.runs.is_empty() || pixels.runs.iter().any(|run| !run.elsewhere));
    if images.is_empty() {
        return Ok(None);
    }
    let pixels = &images[job.pick_part(images.len() as u64, "image")? as usize];
    let first = pixels.runs.iter().find(|run| !run.elsewhere).and_then(|run| number(&run.attributes, "IFD"));
    let page = Page::at(decoder, survey, first.unwrap_or(0) as usize)?;

    let letters = pixels.own.get("DimensionOrder").map_or("ZCT", |order| order.get(2..).unwrap_or_default());
    let letters: [char; 3] = Vec::from_iter(letters.chars())
        .try_into()
        .map_err(|_| invalid!("its OME DimensionOrder is malformed"))?;
    let lengths = letters.map(|letter| {
        let length = number(&pixels.own, &format!("Size{letter}")).unwrap_or(1);
        // Its channels include the samples of a page.
        if letter == 'C' { length / page.samples } else { length }.max(1)
    });
    let planes = planes(pixels, letters, lengths, survey.directories.len() as u64)?;
    // One file of a set holds some of the channels, slices or times, and all that go with those.
    let here = [2, 1, 0].map(|at| BTreeSet::from_iter(planes.keys().map(|place| place[at])).len() as u64);
    let (told, found) = (product(&lengths), planes.len() as u64);
    if product(&here) != found || found == 0 {
        return Err(unsupported!(
            "it has {found} of the {told} planes that it tells of, and those make no whole stack"
        ));
    } else if found < told {
        job.note(format!("it tells of {told} images but has {found}, which alone are read"));
    }
    for &directory in planes.values() {
        ensure!(
            Page::at(decoder, survey, directory)? == page,
            "the pages of one of its OME images differ in size or type"
        );
    }

    let mut image = Image::new(page, planes.into_values().collect());
    image.axes = letters.into_iter().zip(here).collect();
    let measure = |name: &str| pixels.own.get(name)?.parse::<f64>().ok().filter(|step| step.is_normal());
    let unit =
        |name: &str, usual: &str| pixels.own.get(&format!("{name}Unit")).map_or(usual.into(), String::clone);
    let names = ["PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"];
    if measure(names[0]).is_some() {
        image.geometry = Some(spacing_in_one_unit(names.map(measure), names.map(|name| unit(name, "µm")))?);
    }
    image.time_step =
        measure("TimeIncrement").map(|step| TimeStep::new(step, Some(&unit("TimeIncrement", "s"))));
    Ok(Some(image))
}

/// The directory of each plane that is in this file, by its place along the axes, slowest first.
fn planes(
    pixels: &Pixels,
    letters: [char; 3],
    lengths: [u64; 3],
    directories: u64,
) -> Step<BTreeMap<[u64; 3], usize>> {
    let (whole, mut planes, mut steps) =
        ([Run { attributes: Attributes::new(), elsewhere: false }], BTreeMap::new(), 0);
    let (total, runs) = (product(&lengths), if pixels.runs.is_empty() { &whole[..] } else { &pixels.runs });
    ensure!(total < u64::MAX, "its OME sizes overflow");
    for Run { attributes, .. } in runs.iter().filter(|run| !run.elsewhere) {
        let start = letters.map(|letter| number(attributes, &format!("First{letter}")).unwrap_or(0));
        // ImageJ leaves such runs behind when it crops a stack.
        if start.iter().zip(lengths).any(|(&start, length)| start >= length) {
            continue;
        }
        let (first, directory) =
            (start[0] + lengths[0] * (start[1] + lengths[1] * start[2]), number(attributes, "IFD"));
        let count =
            number(attributes, "PlaneCount").or(number(attributes, "NumPlanes")).filter(|&count| count > 0);
        let count = count.unwrap_or(if directory.is_some() { 1 } else { directories });
        for (plane, directory) in (first..total).zip(directory.unwrap_or(0)..directories).take(count as usize)
        {
            let place =
                [plane / (lengths[0] * lengths[1]), plane / lengths[0] % lengths[1], plane % lengths[0]];
            planes.insert(place, directory as usize);
            steps += 1;
        }
        ensure!(steps <= directories + runs.len() as u64, "its OME planes share pages");
    }
    Ok(planes)
}

fn number(attributes: &Attributes, name: &str) -> Option<u64> {
    attributes.get(name)?.trim().parse().ok()
}

/// Each image, unless the text is no XML. `name` is that of the file.
fn parse(text: &str, name: &str) -> Option<Vec<Pixels>> {
    let (mut reader, mut images, mut own_id) = (Reader::from_str(text), Vec::<Pixels>::new(), None);
    // The name and the UUID of the file that each run lies in.
    let mut files = Vec::new();
    loop {
        let (tag, has_content) = match reader.read_event().ok()? {
            Event::Start(tag) => (tag, true),
            Event::Empty(tag) => (tag, false),
            Event::Eof => break,
            _ => continue,
        };
        match tag.local_name().into_inner() {
            "OME" => own_id = attributes(&tag).remove("UUID"),
            "Pixels" => images.push(Pixels { own: attributes(&tag), runs: Vec::new() }),
            "TiffData" => {
                images.last_mut()?.runs.push(Run { attributes: attributes(&tag), elsewhere: false })
            }
            "UUID" if has_content => {
                let id = reader.read_text(tag.name()).ok()?.trim().to_string();
                let run = (images.len().checked_sub(1)?, images.last()?.runs.len().checked_sub(1)?);
                files.push((run, attributes(&tag).remove("FileName"), id));
            }
            _ => {}
        }
    }
    // A file that gives no UUID of its own is known by its name, or else is the first that is named.
    let named = files.iter().find(|file| file.1.as_deref() == Some(name)).or(files.first());
    let own_id =
        own_id.filter(|id| files.iter().any(|file| file.2 == *id)).or(named.map(|file| file.2.clone()));
    for ((image, run), _, id) in files {
        images[image].runs[run].elsewhere = Some(id) != own_id;
    }
    Some(images)
}

fn attributes(tag: &BytesStart<'_>) -> Attributes {
    let pairs = tag.attributes().flatten().filter_map(|pair| {
        Some((
            pair.key.into_inner().to_string(),
            pair.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned(),
        ))
    });
    pairs.collect()
}
