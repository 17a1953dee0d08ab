//! NRRD, after <https://teem.sourceforge.net/nrrd/format.html>.

mod axes;
mod header;
mod text;
mod write;

use std::io::{self, BufRead, Read, Seek};
use std::path::Path;

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;

pub use write::write;

use crate::HostTexture;
use crate::array::split_channels;
use crate::error::{Step, ensure, quoted, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::layout::{Layout, Stream};
use crate::scalar::Scalar::{self, *};
use axes::Axes;
use header::Header;
use text::Text;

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

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Raw,
    Text,
    Hex,
    Gzip,
    Bzip2,
}

pub fn read(input: &mut Input, path: &Path, job: &mut Job<'_>) -> Step<HostTexture> {
    let header = Header::read(&mut input.reader)?;
    let field = header.require("encoding")?;
    let encoding = match field.lowercase().as_str() {
        "raw" => Encoding::Raw,
        "txt" | "text" | "ascii" => Encoding::Text,
        "hex" => Encoding::Hex,
        "gz" | "gzip" => Encoding::Gzip,
        "bz2" | "bzip2" => Encoding::Bzip2,
        _ => return Err(field.error("is none of raw, text, hex, gzip and bzip2")),
    };
    let mut layout = layout(&header, encoding)?;
    let axes = Axes::of(&header, &layout.sizes, job.options.channels)?;
    let order: Vec<usize> = axes.channels.iter().chain(&axes.space).copied().collect();
    split_channels(
        &order.iter().map(|&axis| layout.sizes[axis]).collect::<Vec<_>>(),
        axes.channels.is_some(),
    )?;
    let geometry = axes.geometry(&header, &layout.sizes)?;
    layout.frame_axis = axes.frames;
    job.note_left_out("header's entries", &header.left_out);

    let mut detached = header.get("data file").map(|field| open_data(&field.text, path)).transpose()?;
    let stream = find_data(detached.as_mut().unwrap_or(input), &header, encoding, &layout, job)?;
    let texture = layout.read(stream, job)?.permuted(&order)?.into_texture(axes.channels.is_some())?;
    Ok(texture.with_geometry(geometry))
}

fn layout(header: &Header, encoding: Encoding) -> Step<Layout> {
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
    let big_endian = scalar.bytes() > 1 && encoding != Encoding::Text && {
        let field = header.require("endian")?;
        match field.lowercase().as_str() {
            "little" => false,
            "big" => true,
            _ => return Err(field.error("is neither little nor big")),
        }
    };
    Ok(Layout::new(sizes.unwrap_or_default(), scalar, big_endian))
}

fn open_data(name: &str, header: &Path) -> Step<Input> {
    let words: Vec<&str> = name.split_whitespace().collect();
    if words.first() == Some(&"LIST") || words.len() >= 4 && words[0].contains('%') {
        let name = quoted(name);
        return Err(unsupported!(
            "its data is in many files, {name}, and Texelle reads one; `unu save` joins them"
        ));
    }
    Input::open_data(&header.with_file_name(name))
}

/// Skips to the data. Lines are skipped in the file, and bytes after decompression.
fn find_data<'a>(
    input: &'a mut Input,
    header: &Header,
    encoding: Encoding,
    layout: &Layout,
    job: &Job<'_>,
) -> Step<Stream<'a>> {
    let lines: u64 = header.get("line skip").map_or(Ok(0), |field| field.number())?;
    for _ in 0..lines {
        ensure!(
            input.reader.skip_until(b'\n')? > 0,
            "it is truncated: it ends within its {lines} skipped lines"
        );
    }
    let compressed = matches!(encoding, Encoding::Gzip | Encoding::Bzip2);
    let skip = match header.get("byte skip").map(|field| (field, field.number::<i64>())) {
        None => 0,
        Some((_, Ok(skip @ 0..))) => skip as u64,
        // The data is the last of the bytes, so those have to be counted.
        Some((_, Ok(-1))) if encoding == Encoding::Raw => {
            input.remaining()?.saturating_sub(layout.stored_bytes()?)
        }
        Some((_, Ok(-1))) if compressed => {
            let (start, stored) = (input.reader.stream_position()?, layout.stored_bytes()?);
            // More than this before the data is a stream that inflates past its header.
            let most = job.allow(stored)? + (16 << 20);
            let length =
                io::copy(&mut decoded(input, encoding, layout.scalar).reader().take(most), &mut io::sink())?;
            input.go_to(start)?;
            length.saturating_sub(stored)
        }
        Some((field, _)) => return Err(field.error("is neither a count of bytes nor, for binary data, -1")),
    };
    if !compressed {
        input.skip(skip)?;
    }
    let mut stream = decoded(input, encoding, layout.scalar);
    if compressed {
        stream.skip(job.allow(skip)?)?;
    }
    Ok(stream)
}

fn decoded(input: &mut Input, encoding: Encoding, scalar: Scalar) -> Stream<'_> {
    Stream::Packed(match encoding {
        Encoding::Raw => return Stream::Plain(input),
        Encoding::Text => Box::new(Text::new(&mut input.reader, Some(scalar))),
        Encoding::Hex => Box::new(Text::new(&mut input.reader, None)),
        Encoding::Gzip => Box::new(MultiGzDecoder::new(&mut input.reader)),
        Encoding::Bzip2 => Box::new(MultiBzDecoder::new(&mut input.reader)),
    })
}
