//! What ImageJ, OME-TIFF and tifffile say of a stack, in its first page's description.

use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};
use serde_json::Value;

use super::page::Page;
use crate::Geometry;
use crate::array::product;

/// How the pages make a stack.
#[derive(Default)]
pub struct Description {
    /// The letter and length of each axis along which pages lie, fastest first. C counts channels, Z slices
    /// and T times.
    pub axes: Vec<(char, u64)>,
    pub geometry: Option<Geometry>,
    /// Whether a palette only tints measurements for display, as in ImageJ.
    pub tinted: bool,
    /// Whether images may follow the first page without directories of their own.
    pub unlisted: bool,
}

impl Description {
    /// `steps` is the size of a texel by the resolution tags.
    pub fn parse(text: &str, page: &Page, steps: [f64; 2]) -> Self {
        let known = imagej(text, steps).or_else(|| ome(text, page)).or_else(|| tifffile(text, page));
        let mut description = known.unwrap_or_default();
        description.axes.retain(|&(_, length)| length > 1);
        description
    }

    /// How many pages it tells of.
    pub fn pages(&self) -> u64 {
        self.axes.iter().map(|axis| axis.1).fold(1, u64::saturating_mul)
    }
}

/// Lines of `key=value`.
fn imagej(text: &str, [x, y]: [f64; 2]) -> Option<Description> {
    let lines = text.strip_prefix("ImageJ=")?;
    let value = |key: &str| lines.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    let count = |key| value(key).and_then(|count| count.parse().ok()).unwrap_or(1);
    let lengths = ["channels", "slices", "frames"].map(count);
    let lengths = if product(&lengths) == count("images") { lengths } else { [1, count("images"), 1] };
    let z = value("spacing").and_then(|spacing| spacing.parse().ok()).unwrap_or(1.0);
    let geometry = value("unit").map(|unit| Geometry {
        unit: Some(unit.replace("\\u00B5", "µ")),
        ..Geometry::from_spacing([x, y, z])
    });
    Some(Description { axes: "CZT".chars().zip(lengths).collect(), geometry, tinted: true, unlisted: true })
}

/// XML whose first `Pixels` element tells all.
fn ome(text: &str, page: &Page) -> Option<Description> {
    let mut reader = Reader::from_str(text);
    let pixels = loop {
        match reader.read_event().ok()? {
            Event::Start(tag) | Event::Empty(tag) if tag.local_name().into_inner() == "Pixels" => break tag,
            Event::Eof => return None,
            _ => {}
        }
    };
    let value = |name: &str| {
        Some(
            pixels
                .try_get_attribute(name)
                .ok()??
                .normalized_value(XmlVersion::Implicit1_0)
                .ok()?
                .into_owned(),
        )
    };
    let axis = |letter: char| {
        let length: u64 = value(&format!("Size{letter}"))?.parse().ok()?;
        // Its channels include the samples of a page.
        Some((letter, if letter == 'C' { length / page.samples } else { length }))
    };
    let axes = value("DimensionOrder")?.chars().skip(2).take(3).map(axis).collect::<Option<_>>()?;

    let steps = ['X', 'Y', 'Z'].map(|axis| value(&format!("PhysicalSize{axis}"))?.parse::<f64>().ok());
    let units = ['X', 'Y', 'Z'].map(|axis| value(&format!("PhysicalSize{axis}Unit")).unwrap_or("µm".into()));
    let one_unit = steps.iter().zip(&units).all(|(step, unit)| step.is_none() || *unit == units[0]);
    let geometry = (steps[0].is_some() && one_unit).then(|| Geometry {
        unit: Some(units[0].clone()),
        ..Geometry::from_spacing(steps.map(|step| step.unwrap_or(1.0)))
    });
    Some(Description { axes, geometry, ..Description::default() })
}

/// JSON with the shape of a NumPy array, whose last axes are those of a page, and perhaps their letters.
fn tifffile(text: &str, page: &Page) -> Option<Description> {
    let json: Value = serde_json::from_str(text).ok()?;
    let letters = json["axes"].as_str().unwrap_or_default().chars().chain(std::iter::repeat('Q'));
    // No NumPy array has more axes.
    let shape = json["shape"].as_array().filter(|shape| shape.len() <= 64)?;
    let axes = letters.zip(shape).map(|(letter, length)| Some((letter, length.as_u64()?)));
    let (mut axes, mut within) = (axes.collect::<Option<Vec<_>>>()?, 1u64);
    while within != product(&[page.width, page.height, page.samples]) {
        within = within.saturating_mul(axes.pop()?.1);
    }
    axes.reverse();
    Some(Description { axes, unlisted: json["truncated"] == true, ..Description::default() })
}
