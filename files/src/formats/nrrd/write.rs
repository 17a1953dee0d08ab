//! Writing NRRD, with the header attached.

use std::io::Write;

use texelle_core::Encoding;

use super::TYPES;
use super::header::GRID_SPACE;
use crate::array::Array;
use crate::codes::{codes_without_halves, without_halves};
use crate::error::{Step, ensure};
use crate::output::gzip_if;
use crate::write::Frames;
use crate::{Geometry, Header, Space};

/// What an axis of the file counts.
#[derive(Clone, Copy, PartialEq)]
enum Axis {
    Channels,
    Space(usize),
    Frames,
}

pub fn write(header: &Header, frames: Frames<'_>, compress: bool, out: &mut dyn Write) -> Step<()> {
    let (entries, channels) = (header.metadata.nrrd.as_ref(), header.texel.channels());
    let (series, time) = (header.frames > 1, header.time_step.as_ref().filter(|_| header.frames > 1));
    // A geometry that takes more than a spacing. ITK wants as many axes as its space has dimensions.
    let placed = header.geometry.as_ref().filter(|geometry| !geometry.is_spacing_alone());
    let dimensions = match placed {
        Some(geometry) if time.is_some() || !is_flat(geometry) || header.extent.dimensions() != 2 => 3,
        _ => header.extent.dimensions(),
    };
    let frames_first =
        series && channels == 1 && time.is_none() && entries.is_some_and(|entries| entries.frames_first);
    let mut axes = Vec::from_iter(
        (channels > 1).then_some(Axis::Channels).into_iter().chain((0..dimensions).map(Axis::Space)),
    );
    if series {
        axes.insert(if frames_first { 0 } else { axes.len() }, Axis::Frames);
    }

    let scalar = without_halves(header.texel.scalar());
    let name = TYPES.iter().find(|row| row.0 == scalar).expect("NRRD has every type but halves").1[0];
    writeln!(out, "NRRD0004\ntype: {name}\ndimension: {}", axes.len())?;
    let size = |axis: usize| header.extent.to_array()[axis].to_string();
    write_field(out, "sizes", &axes, &channels.to_string(), size, &header.frames.to_string())?;
    write_field(
        out,
        "kinds",
        &axes,
        channel_kind(header),
        |_| "domain".into(),
        if time.is_some() { "time" } else { "list" },
    )?;
    match placed {
        Some(geometry) => write_place(header, geometry, &axes, dimensions, out)?,
        None => write_spacings(header, &axes, out)?,
    }
    for (name, line) in entries.iter().flat_map(|entries| entries.lines_for(header.frames)) {
        // A measurement frame has a vector for each of the space's dimensions.
        let suits = placed.is_some() && time.is_none() && line.matches('(').count() == 3 && dimensions == 3;
        if suits || !name.to_ascii_lowercase().starts_with("measurement") {
            writeln!(out, "{line}")?;
        }
    }
    writeln!(out, "endian: little\nencoding: {}\n", if compress { "gzip" } else { "raw" })?;
    gzip_if(compress, out, |out| {
        let mut next = || codes_without_halves(&frames()?);
        if frames_first {
            return Ok(out.write_all(&Array::stacked(header.frames, next)?.permuted(&[4, 1, 2, 3])?.bytes)?);
        }
        (0..header.frames).try_for_each(|_| Ok(out.write_all(&next()?.bytes)?))
    })
}

fn channel_kind(header: &Header) -> &str {
    let (channels, entries) = (header.texel.channels(), header.metadata.nrrd.as_ref());
    // These say nothing, so the axis would not read back as channels.
    let vague = |kind: &str| {
        ["domain", "space", "time", "???", "none"].contains(&&*kind.to_lowercase()) || kind.contains('\r')
    };
    match (entries.and_then(|entries| entries.channel_kind.as_ref()), header.texel.encoding(), channels) {
        (Some((count, kind)), ..) if *count == channels && !vague(kind) => kind,
        (_, Encoding::Srgb | Encoding::Unorm, 3) => "RGB-color",
        (_, Encoding::Srgb | Encoding::Unorm, 4) => "RGBA-color",
        _ => "vector",
    }
}

/// Writes a field with a word for each axis.
fn write_field(
    out: &mut dyn Write,
    name: &str,
    axes: &[Axis],
    channels: &str,
    space: impl Fn(usize) -> String,
    frames: &str,
) -> Step<()> {
    let word = |axis: &Axis| match *axis {
        Axis::Channels => channels.into(),
        Axis::Space(index) => space(index),
        Axis::Frames => frames.into(),
    };
    Ok(writeln!(out, "{name}: {}", Vec::from_iter(axes.iter().map(word)).join(" "))?)
}

/// Whether the first two axes lie in the world's plane z = 0.
fn is_flat(geometry: &Geometry) -> bool {
    [geometry.directions[0], geometry.directions[1], geometry.origin].iter().all(|vector| vector[2] == 0.0)
}

/// The step from frame to frame, in seconds if it can be, and its quoted unit.
fn time_of(header: &Header) -> Step<Option<(f64, String)>> {
    let time = header.time_step.as_ref().filter(|_| header.frames > 1).map(|time| time.in_seconds());
    time.map(|time| Ok((time.step, quoted_unit(time.unit.as_deref())?))).transpose()
}

fn write_spacings(header: &Header, axes: &[Axis], out: &mut dyn Write) -> Step<()> {
    let (geometry, none) = (header.geometry.as_ref(), quoted_unit(None)?);
    let unit = quoted_unit(geometry.and_then(|geometry| geometry.unit.as_deref()))?;
    // NRRD has no step of zero.
    let (step, time_unit) =
        time_of(header)?.filter(|time| time.0.is_normal()).unwrap_or((f64::NAN, none.clone()));
    if geometry.is_some() || !step.is_nan() {
        let spacing =
            |axis: usize| geometry.map_or("nan".into(), |geometry| geometry.spacing()[axis].to_string());
        write_field(out, "spacings", axes, "nan", spacing, &step.to_string().to_lowercase())?;
    }
    if unit != none || time_unit != none {
        write_field(out, "units", axes, &none, |_| unit.clone(), &time_unit)?;
    }
    Ok(())
}

fn write_place(
    header: &Header,
    geometry: &Geometry,
    axes: &[Axis],
    dimensions: usize,
    out: &mut dyn Write,
) -> Step<()> {
    let time = time_of(header)?;
    let parts = dimensions + usize::from(time.is_some());
    // In other than three dimensions, ITK takes every space as its own.
    let geometry = if parts == 3 { geometry.clone() } else { geometry.in_lps() };
    match (geometry.space, parts) {
        (Space::Grid | Space::Unnamed, _) | (_, 2) => writeln!(out, "space dimension: {parts}")?,
        (space, _) => writeln!(out, "space: {space}{}", if parts == 4 { "-time" } else { "" })?,
    }
    let vector = |[x, y, z]: [f64; 3], t: f64| {
        format!("({})", [x, y, z, t].map(|n| (n + 0.0).to_string())[..parts].join(","))
    };
    let step = time
        .as_ref()
        .map_or("none".into(), |time| vector([0.0; 3], if time.0.is_normal() { time.0 } else { 1.0 }));
    write_field(out, "space directions", axes, "none", |axis| vector(geometry.directions[axis], 0.0), &step)?;
    writeln!(out, "space origin: {}", vector(geometry.origin, 0.0))?;
    let mut units = vec![quoted_unit(geometry.unit.as_deref())?; dimensions];
    units.extend(time.map(|time| time.1));
    if units.iter().any(|unit| unit != "\"\"") {
        writeln!(out, "space units: {}", units.join(" "))?;
    }
    if geometry.space == Space::Grid {
        writeln!(out, "{GRID_SPACE}")?;
    }
    Ok(())
}

fn quoted_unit(unit: Option<&str>) -> Step<String> {
    let unit = unit.unwrap_or_default();
    let plain = !unit.contains(|c: char| c.is_control() || c == '"' || c == '\\');
    ensure!(plain, "its unit, {unit:?}, has characters that an NRRD header cannot hold");
    // Headers are ASCII, and micrometres are the one common unit that is not.
    Ok(format!("\"{}\"", unit.replace(['µ', 'μ'], "u")))
}
