//! Writing NRRD, with the header attached.

use std::io::Write;

use texelle_core::Encoding;

use super::TYPES;
use super::header::GRID_SPACE;
use crate::codes::codes_without_halves;
use crate::error::{Step, ensure, unsupported};
use crate::output::gzip_if;
use crate::{Geometry, HostTexture, Space};

pub fn write(texture: &HostTexture, compress: bool, out: &mut dyn Write) -> Step<()> {
    let (array, format) = (codes_without_halves(texture)?, texture.format());
    let (channels, axes) = (format.channels(), texture.extent().dimensions());
    let names = TYPES.iter().find(|row| row.0 == array.scalar);
    let name = names.ok_or_else(|| unsupported!("NRRD has no type for {format}"))?.1[0];
    // A field with an entry for each axis, and one before those for the channels, if there are several.
    let per_axis = |channel: &str, entry: &dyn Fn(usize) -> String| {
        let entries = (channels > 1).then(|| channel.to_string()).into_iter().chain((0..axes).map(entry));
        entries.collect::<Vec<_>>().join(" ")
    };
    let kind = match (format.encoding(), channels) {
        (Encoding::Srgb | Encoding::Unorm, 3) => "RGB-color",
        (Encoding::Srgb | Encoding::Unorm, 4) => "RGBA-color",
        _ => "vector",
    };
    writeln!(out, "NRRD0004\ntype: {name}\ndimension: {}", axes + usize::from(channels > 1))?;
    writeln!(out, "sizes: {}", per_axis(&channels.to_string(), &|axis| array.sizes[1 + axis].to_string()))?;
    writeln!(out, "kinds: {}", per_axis(kind, &|_| "domain".into()))?;

    if let Some(geometry) = texture.geometry() {
        let unit = geometry.unit.as_ref().map(|unit| quoted_unit(unit)).transpose()?;
        if geometry.is_spacing_alone() {
            writeln!(out, "spacings: {}", per_axis("nan", &|axis| geometry.spacing()[axis].to_string()))?;
            if let Some(unit) = unit {
                writeln!(out, "units: {}", per_axis("\"\"", &|_| unit.clone()))?;
            }
        } else {
            let parts = write_space(geometry, axes, out)?;
            let vector = |v: [f64; 3]| format!("({})", v.map(|n| (n + 0.0).to_string())[..parts].join(","));
            writeln!(
                out,
                "space directions: {}",
                per_axis("none", &|axis| vector(geometry.directions[axis]))
            )?;
            writeln!(out, "space origin: {}", vector(geometry.origin))?;
            if let Some(unit) = unit {
                writeln!(out, "space units: {}", vec![unit; parts].join(" "))?;
            }
            if geometry.space == Space::Grid {
                writeln!(out, "{GRID_SPACE}")?;
            }
        }
    }
    writeln!(out, "endian: little\nencoding: {}\n", if compress { "gzip" } else { "raw" })?;
    gzip_if(compress, out, |out| Ok(out.write_all(&array.bytes)?))
}

/// Names the space, and gives the number of parts that its vectors have.
fn write_space(geometry: &Geometry, axes: usize, out: &mut dyn Write) -> Step<usize> {
    if !matches!(geometry.space, Space::Grid | Space::Unnamed) {
        writeln!(out, "space: {}", geometry.space.name())?;
        return Ok(3);
    }
    let mut vectors = geometry.directions[..axes].iter().chain([&geometry.origin]);
    let parts = if vectors.all(|vector| vector[axes..].iter().all(|&n| n == 0.0)) { axes } else { 3 };
    writeln!(out, "space dimension: {parts}")?;
    Ok(parts)
}

fn quoted_unit(unit: &str) -> Step<String> {
    let plain = !unit.contains(|c: char| c.is_control() || c == '"' || c == '\\');
    ensure!(plain, "its unit, {unit:?}, has characters that an NRRD header cannot hold");
    // Headers are ASCII, and micrometres are the one common unit that is not.
    Ok(format!("\"{}\"", unit.replace(['µ', 'μ'], "u")))
}
