//! MetaImage, as ITK, elastix and RTK write it: lines of `Name = value`, and then the data or the name of its file.

use std::collections::HashMap;
use std::io::{BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use crate::codes::{codes_without_halves, without_halves};
use crate::error::{Step, ensure, invalid, quoted, unsupported};
use crate::geometry::dot;
use crate::input::Input;
use crate::job::Job;
use crate::kind::has_extension;
use crate::layout::{Codec, Layout, Skip};
use crate::output::Output;
use crate::reader::Opened;
use crate::scalar::Scalar::{self, *};
use crate::write::Frames;
use crate::{Geometry, Header, Space, TimeStep};

/// Each type's name after `MET_`, with the one that is written first.
const TYPES: [(Scalar, &str); 12] = [
    (I8, "CHAR"),
    (U8, "UCHAR"),
    (I16, "SHORT"),
    (U16, "USHORT"),
    (I32, "INT"),
    (U32, "UINT"),
    (I64, "LONG_LONG"),
    (U64, "ULONG_LONG"),
    (F32, "FLOAT"),
    (F64, "DOUBLE"),
    (I32, "LONG"),
    (U32, "ULONG"),
];

/// The fields that say nothing beyond what the others do.
const REDUNDANT: [&str; 5] =
    ["ObjectType", "CompressedDataSize", "CenterOfRotation", "AnatomicalOrientation", "ElementSize"];

/// The line and the value of each field that has not been taken yet.
struct Fields(HashMap<String, (usize, String)>);

impl Fields {
    /// Reads up to and including the field that names the data, which is the last.
    fn read(input: &mut Input) -> Step<Self> {
        let (mut text, mut fields) = ((&mut input.reader).take(16 << 20), HashMap::new());
        for number in 1.. {
            let mut bytes = Vec::new();
            ensure!(
                text.read_until(b'\n', &mut bytes)? > 0,
                "it is truncated: its header ends before `ElementDataFile`"
            );
            let line = String::from_utf8_lossy(bytes.trim_ascii());
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let malformed = || invalid!("its line {number}, {}, is not `Name = value`", quoted(&line));
            let (name, value) = line.split_once('=').ok_or_else(malformed)?;
            fields.insert(name.trim().to_string(), (number, value.trim().to_string()));
            if name.trim() == "ElementDataFile" {
                break;
            }
        }
        Ok(Self(fields))
    }

    /// The `count` words of a field that has any of these names, if it is there.
    fn take<T: FromStr>(&mut self, names: &[&str], count: usize) -> Step<Option<Vec<T>>> {
        let found = Vec::from_iter(names.iter().filter_map(|&name| Some((name, self.0.remove(name)?))));
        let Some((name, (line, text))) = found.first() else { return Ok(None) };
        let words =
            text.to_lowercase().split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<T>>>();
        let hint = if text.contains(',') { ", with spaces between them and points for decimals" } else { "" };
        let malformed = || {
            invalid!("its line {line} gives {name} as {}, not as {count} of its values{hint}", quoted(text))
        };
        words.filter(|words| words.len() == count).ok_or_else(malformed).map(Some)
    }

    fn one<T: FromStr>(&mut self, names: &[&str]) -> Step<Option<T>> {
        Ok(self.take(names, 1)?.and_then(|mut words| words.pop()))
    }

    fn flag(&mut self, names: &[&str]) -> Step<Option<bool>> {
        Ok(self.one::<String>(names)?.map(|word| word.starts_with(['t', '1'])))
    }
}

pub fn open(mut input: Input, path: &Path, job: &mut Job) -> Step<Opened> {
    let mut fields = Fields::read(&mut input)?;
    let mut layout = layout(&mut fields)?;
    let mut header = layout.header()?;
    let axes = layout.sizes.len() - 1;
    let spacing = fields.take(&["ElementSpacing", "ElementSize"], axes)?.unwrap_or(vec![1.0; axes]);
    let origin = fields.take(&["Offset", "Origin", "Position"], axes)?.unwrap_or_default();
    // Each run of this matrix is the direction of one axis.
    let matrix = fields.take::<f64>(&["TransformMatrix", "Rotation", "Orientation"], axes * axes)?;
    let mut geometry =
        Geometry { space: Space::Lps, unit: Some("mm".into()), ..Geometry::from_spacing([1.0; 3]) };
    for axis in 0..axes.min(3) {
        geometry.origin[axis] = origin.get(axis).copied().unwrap_or(0.0);
        for part in 0..axes.min(3) {
            let cosine = matrix.as_ref().map_or(f64::from(axis == part), |matrix| matrix[axis * axes + part]);
            geometry.directions[axis][part] = cosine * spacing[axis];
        }
    }
    header.geometry = Some(geometry);
    header.time_step = spacing.get(3).filter(|_| header.frames > 1).map(|&step| TimeStep::new(step, None));

    let (_, name) = fields.0.remove("ElementDataFile").unwrap_or_default();
    let words = Vec::from_iter(name.split_whitespace());
    if words.first() == Some(&"LIST") || words.len() >= 3 && words[0].contains('%') {
        return Err(unsupported!("its data is in many files, {}, and Texelle reads one", quoted(&name)));
    } else if !name.eq_ignore_ascii_case("LOCAL") {
        input = job.open_data(&path.with_file_name(name), path)?;
    }
    match fields.one::<i64>(&["HeaderSize"])? {
        Some(-1) if layout.codec == Codec::Raw => layout.skip = Skip::AllButTheArray,
        Some(position @ 1..) => input.go_to(position as u64)?,
        _ => {}
    }
    let mut others = Vec::from_iter(
        fields
            .0
            .keys()
            .map(String::as_str)
            .filter(|name| !REDUNDANT.contains(name) && !name.starts_with("ITK_")),
    );
    others.sort_unstable();
    job.note_left_out("header's entries", &others);
    layout.open(header, input, job)
}

/// The array, whose first axis holds the channels.
fn layout(fields: &mut Fields) -> Step<Layout> {
    let lacks = |name| invalid!("its header lacks the field `{name}`");
    let axes: usize = fields.one(&["NDims"])?.ok_or_else(|| lacks("NDims"))?;
    if !(1..=4).contains(&axes) {
        return Err(unsupported!("it has {axes} axes, and Texelle reads 1 to 3 of space, and one of frames"));
    }
    let mut sizes = fields.take(&["DimSize"], axes)?.ok_or_else(|| lacks("DimSize"))?;
    sizes.insert(0, fields.one(&["ElementNumberOfChannels"])?.unwrap_or(1));
    let name = fields.one::<String>(&["ElementType"])?.ok_or_else(|| lacks("ElementType"))?.to_uppercase();
    let found = TYPES.iter().find(|row| name.trim_end_matches("_ARRAY").strip_prefix("MET_") == Some(row.1));
    let scalar = found
        .ok_or_else(|| unsupported!("its ElementType is {}, which Texelle does not read", quoted(&name)))?
        .0;
    let codec = match (fields.flag(&["BinaryData"])?, fields.flag(&["CompressedData"])?) {
        (Some(false), _) => Codec::Text,
        (_, Some(true)) => Codec::Zlib,
        _ => Codec::Raw,
    };
    let big_endian = fields.flag(&["BinaryDataByteOrderMSB", "ElementByteOrderMSB"])? == Some(true)
        && codec != Codec::Text;
    let (space, frames) = ((1..=axes.min(3)).collect(), (axes == 4).then_some(4));
    Ok(Layout { codec, channels: Some(0), space, frames, ..Layout::new(sizes, scalar, big_endian) })
}

/// The file for the data, if `path` names a detached header. It fails if that would replace another's data.
pub fn data_file(path: &Path, compress: bool) -> Step<Option<PathBuf>> {
    if !has_extension(path, "mhd") {
        return Ok(None);
    }
    let data = path.with_extension(if compress { "zraw" } else { "raw" });
    let name = data.file_name().and_then(|name| name.to_str());
    let name =
        name.filter(|name| !name.contains(char::is_control) && !name.contains('%') && name.trim() == *name);
    let name = name.ok_or_else(|| invalid!("a header cannot hold the name of its data file; write .mha"))?;
    let is_its_own =
        || Some(Fields::read(&mut Input::open(path).ok()?).ok()?.0.remove("ElementDataFile")?.1 == name);
    ensure!(
        !data.exists() || is_its_own() == Some(true),
        "its data would replace {data:?}, which is not its own"
    );
    Ok(Some(data))
}

/// Writes the header and the data in one file.
pub fn write(header: &Header, frames: Frames<'_>, compress: bool, out: &mut Output<'_>) -> Step<()> {
    write_header(header, None, compress.then_some(0), out)?;
    let length = write_data(header, frames, compress, out)?;
    if compress {
        out.rewind()?;
        write_header(header, None, Some(length), out)?;
    }
    Ok(())
}

/// Writes all frames, and gives the bytes that they took.
pub fn write_data(header: &Header, frames: Frames<'_>, compress: bool, out: &mut Output<'_>) -> Step<u64> {
    let start = out.stream_position()?;
    let mut write = |out: &mut dyn Write| -> Step<()> {
        (0..header.frames).try_for_each(|_| Ok(out.write_all(&codes_without_halves(&frames()?)?.bytes)?))
    };
    if compress {
        let mut encoder = ZlibEncoder::new(&mut *out, Compression::new(3));
        write(&mut encoder)?;
        encoder.try_finish()?;
    } else {
        write(out)?;
    }
    Ok(out.stream_position()? - start)
}

/// The header is as long for any `compressed` length, so that it can be written again once that is known.
pub fn write_header(
    header: &Header,
    data: Option<&Path>,
    compressed: Option<u64>,
    out: &mut dyn Write,
) -> Step<()> {
    let geometry =
        header.geometry.as_ref().map_or(Geometry::from_spacing([1.0; 3]), |own| own.in_lps().in_unit("mm"));
    let own = header.extent.dimensions();
    let mut vectors = geometry.directions[..own].iter().chain([&geometry.origin]);
    let within_own_axes = vectors.all(|vector| vector[own..].iter().all(|&part| part == 0.0));
    let axes = if header.frames > 1 {
        4
    } else if within_own_axes {
        own
    } else {
        3
    };
    let words = |[x, y, z]: [f64; 3], t: f64| [x, y, z, t].map(|n| (n + 0.0).to_string())[..axes].join(" ");
    let mut matrix =
        Vec::from_iter(geometry.directions.map(|step| words(step.map(|n| n / dot(step, step).sqrt()), 0.0)));
    matrix.push(words([0.0; 3], 1.0));
    let step = header.time_step.as_ref().map(|time| time.in_seconds().step).filter(|step| step.is_normal());
    let scalar = without_halves(header.texel.scalar());

    writeln!(out, "ObjectType = Image\nNDims = {axes}\nBinaryData = True\nBinaryDataByteOrderMSB = False")?;
    match compressed {
        Some(length) => writeln!(out, "CompressedData = True\nCompressedDataSize = {length:<20}")?,
        None => writeln!(out, "CompressedData = False")?,
    }
    writeln!(
        out,
        "TransformMatrix = {}\nOffset = {}",
        matrix[..axes].join(" "),
        words(geometry.origin, 0.0)
    )?;
    writeln!(out, "ElementSpacing = {}", words(geometry.spacing(), step.unwrap_or(1.0)))?;
    writeln!(out, "DimSize = {}", words(header.extent.to_array().map(f64::from), header.frames as f64))?;
    writeln!(out, "ElementNumberOfChannels = {}", header.texel.channels())?;
    let name = TYPES.iter().find(|row| row.0 == scalar).expect("MetaImage has every type but halves").1;
    let data = data.and_then(Path::file_name).map_or("LOCAL".into(), |name| name.to_string_lossy());
    Ok(writeln!(out, "ElementType = MET_{name}\nElementDataFile = {data}")?)
}
