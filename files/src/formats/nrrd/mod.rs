//! NRRD, after <https://teem.sourceforge.net/nrrd/format.html>.

mod axes;
mod entries;
mod header;
mod write;

use std::io::BufRead;
use std::path::Path;

pub use entries::Entries;
pub use write::write;

use crate::error::{Step, ensure, quoted, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::layout::{Codec, Layout, Skip};
use crate::reader::Opened;
use crate::scalar::Scalar::{self, *};
use axes::Axes;
use header::Header;

/// Each type's spellings, the one that is written first.
const TYPES: &[(Scalar, &[&str])] = &[
    (I8, &["int8", "int8_t", "signed char"]),
    (U8, &["uint8", "uint8_t", "uchar", "unsigned char"]),
    (I16, &["int16", "int16_t", "short", "short int", "signed short", "signed short int"]),
    (U16, &["uint16", "uint16_t", "ushort", "unsigned short", "unsigned short int"]),
    (I32, &["int32", "int32_t", "int", "signed int"]),
    (U32, &["uint32", "uint32_t", "uint", "unsigned int"]),
    (
        I64,
        &[
            "int64",
            "int64_t",
            "longlong",
            "long long",
            "long long int",
            "signed long long",
            "signed long long int",
        ],
    ),
    (U64, &["uint64", "uint64_t", "ulonglong", "unsigned long long", "unsigned long long int"]),
    (F32, &["float", "float32"]),
    (F64, &["double", "float64"]),
];

pub fn open(mut input: Input, path: &Path, job: &mut Job) -> Step<Opened> {
    let nrrd = Header::read(&mut input.reader)?;
    let mut layout = layout(&nrrd)?;
    // The first of a segmentation's four axes holds layers of labels, however many there are.
    let labels =
        nrrd.carried.iter().any(|(key, _)| key.starts_with("Segmentation_") || key.starts_with("Segment0_"));
    let axes = Axes::of(&nrrd, &layout.sizes, job.options.channels || labels && layout.sizes.len() == 4)?;
    (layout.channels, layout.space, layout.frames) = (axes.channels, axes.space.clone(), axes.frames);
    let mut header = layout.header()?;
    header.geometry = axes.geometry(&nrrd, &layout.sizes)?;
    header.time_step = axes.time_step(&nrrd, layout.sizes.len())?.filter(|_| header.frames > 1);
    header.metadata.labels = labels;
    header.metadata.nrrd = Some(Entries {
        lines: nrrd.carried.clone(),
        frames: header.frames,
        frames_first: axes.frames == Some(0),
        channel_kind: axes
            .channels
            .zip(nrrd.get("kinds"))
            .map(|(axis, kinds)| (header.texel.channels(), kinds.words()[axis].into())),
    });
    job.note_left_out("header's entries", &nrrd.left_out);

    if let Some(field) = nrrd.get("data file") {
        input = job.open_data(&path.with_file_name(one_file(&field.text)?), path)?;
    }
    layout.skip = skip(&mut input, &nrrd, layout.codec)?;
    layout.open(header, input, job)
}

fn layout(header: &Header) -> Step<Layout> {
    let field = header.require("encoding")?;
    let codec = match field.lowercase().as_str() {
        "raw" => Codec::Raw,
        "txt" | "text" | "ascii" => Codec::Text,
        "hex" => Codec::Hex,
        "gz" | "gzip" => Codec::Gzip,
        "bz2" | "bzip2" => Codec::Bzip2,
        _ => return Err(field.error("is none of raw, text, hex, gzip and bzip2")),
    };
    let field = header.require("type")?;
    let name = field.lowercase();
    let scalar = match TYPES.iter().find(|(_, names)| names.contains(&name.as_str())) {
        Some(&(scalar, _)) => scalar,
        None if name == "block" => {
            return Err(unsupported!("its type is `block`, and Texelle reads numbers"));
        }
        None => return Err(field.error("names no type of NRRD's")),
    };
    let field = header.require("dimension")?;
    let count @ 1..=16 = field.number()? else { return Err(field.error("is outside the limits of 1 to 16")) };
    header.require("sizes")?;
    let sizes = header.per_axis("sizes", count, |word| word.parse().ok().filter(|&size: &u64| size > 0))?;
    let big_endian = scalar.bytes() > 1 && codec != Codec::Text && {
        let field = header.require("endian")?;
        match field.lowercase().as_str() {
            "little" => false,
            "big" => true,
            _ => return Err(field.error("is neither little nor big")),
        }
    };
    Ok(Layout { codec, ..Layout::new(sizes.unwrap_or_default(), scalar, big_endian) })
}

/// The name of the data file, unless it stands for many.
fn one_file(name: &str) -> Step<&str> {
    let words: Vec<&str> = name.split_whitespace().collect();
    if words.first() == Some(&"LIST") || words.len() >= 4 && words[0].contains('%') {
        let name = quoted(name);
        return Err(unsupported!(
            "its data is in many files, {name}, and Texelle reads one; `unu save` joins them"
        ));
    }
    Ok(name)
}

/// Skips what is skipped in the file, and tells what is skipped after decompression.
fn skip(input: &mut Input, header: &Header, codec: Codec) -> Step<Skip> {
    let lines: u64 = header.get("line skip").map_or(Ok(0), |field| field.number())?;
    for _ in 0..lines {
        ensure!(
            input.reader.skip_until(b'\n')? > 0,
            "it is truncated: it ends within its {lines} skipped lines"
        );
    }
    let text = matches!(codec, Codec::Text | Codec::Hex);
    match header.get("byte skip").map(|field| (field, field.number::<i64>())) {
        None => Ok(Skip::Bytes(0)),
        Some((_, Ok(bytes @ 0..))) if text => input.skip(bytes as u64).map(|()| Skip::Bytes(0)),
        Some((_, Ok(bytes @ 0..))) => Ok(Skip::Bytes(bytes as u64)),
        Some((_, Ok(-1))) if !text => Ok(Skip::AllButTheArray),
        Some((field, _)) => Err(field.error("is neither a count of bytes nor, for binary data, -1")),
    }
}
