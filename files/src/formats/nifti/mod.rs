//! NIfTI-1 and NIfTI-2. The fourth axis counts frames, and the fifth channels.

mod entries;
mod header;
mod pair;
mod placement;

use std::io::{BufRead, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

pub use entries::Entries;
pub use pair::header_of;

use crate::TimeStep;
use crate::array::Array;
use crate::codes::{codes_without_halves, without_halves};
use crate::error::{Step, ensure, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::kind::{GZIP, has_extension};
use crate::layout::{Codec, Layout, Skip};
use crate::reader::Opened;
use crate::scalar::Numbers;
use crate::scalar::Scalar::{self, *};
use crate::write::Frames;
use header::{BITPIX, DATATYPE, DIM, Header, PIXDIM, SCALE, UNITS, VOX_OFFSET};

/// Each datatype's code, its type of number, and how many of those make a voxel.
const DATATYPES: &[(u16, Scalar, u64)] = &[
    (2, U8, 1),
    (4, I16, 1),
    (8, I32, 1),
    (16, F32, 1),
    (32, F32, 2),
    (64, F64, 1),
    (128, U8, 3),
    (256, I8, 1),
    (512, U16, 1),
    (768, U32, 1),
    (1024, I64, 1),
    (1280, U64, 1),
    (1792, F64, 2),
    (2304, U8, 4),
];

/// The units of the fourth axis, whose codes are 8, 16 and so on.
const TIME_UNITS: [&str; 6] = ["s", "ms", "us", "Hz", "ppm", "rad/s"];

pub fn open(mut input: Input, path: &Path, job: &mut Job) -> Step<Opened> {
    let zipped = input.reader.fill_buf()?.starts_with(GZIP);
    let file = &mut input.reader;
    let mut stream: Box<dyn Read> = if zipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let nifti = Header::read(&mut stream)?;
    let mut layout = layout(&nifti)?;
    let [offset] = nifti.get(VOX_OFFSET);
    ensure!(offset >= 0.0, "its vox_offset is {offset}");
    // Data never starts before the four bytes that follow the header.
    let offset = (offset as u64).max(if nifti.is_detached() { 0 } else { nifti.bytes.len() as u64 + 4 });
    let rest_length = if nifti.is_detached() { 16 << 20 } else { offset - nifti.bytes.len() as u64 };
    let mut rest = Vec::new();
    stream.take(job.allow_scratch(rest_length)?).read_to_end(&mut rest)?;

    let mut header = layout.header()?;
    let entries = Entries::of(&nifti, &rest, [header.texel.channels() as u64, layout.sizes[0]]);
    header.geometry = Some(placement::read(&nifti));
    (header.metadata.labels, header.metadata.nifti) = (entries.holds_labels(), Some(entries));
    if header.frames > 1 {
        let unit = TIME_UNITS.get((nifti.get::<1>(UNITS)[0] as usize >> 3 & 7).wrapping_sub(1));
        header.time_step = Some(TimeStep::new(nifti.get::<5>(PIXDIM)[4], unit.copied()));
    }

    let (data, zipped) = if nifti.is_detached() {
        let name = pair::sibling(path, "img");
        // Bare texels may begin as gzip does, so the name decides.
        (job.open_data(&name, path)?, has_extension(&name, "gz"))
    } else {
        (input.again(0)?, zipped)
    };
    (layout.codec, layout.skip) = (if zipped { Codec::Gzip } else { Codec::Raw }, Skip::Bytes(offset));
    layout.open(header, data, job)
}

/// The array, whose axes are the numbers that a datatype packs, x, y, z, frames, and channels that lie in planes.
fn layout(header: &Header) -> Step<Layout> {
    let [code] = header.get(DATATYPE);
    let Some(&(_, scalar, packed)) = DATATYPES.iter().find(|row| f64::from(row.0) == code) else {
        return Err(unsupported!("its datatype is {code}, which Texelle does not read"));
    };
    let [axes, dim @ ..] = header.get::<8>(DIM);
    ensure!((1.0..=7.0).contains(&axes), "its dim[0] is {axes}, outside the limits of 1 to 7");
    let (axes, dim) = (axes as usize, &dim[..axes as usize]);
    ensure!(dim.iter().all(|&size| size >= 1.0), "its sizes {dim:?} are not all positive");
    let [x, y, z, frames, planes, rest @ ..]: [u64; 7] =
        std::array::from_fn(|a| dim.get(a).map_or(1, |&n| n as u64));
    if rest != [1, 1] || packed > 1 && planes > 1 {
        return Err(unsupported!("its sizes {dim:?} have more axes than space, time and channels"));
    }
    let mut layout = Layout::new(vec![packed, x, y, z, frames, planes], scalar, header.big_endian);
    (layout.channels, layout.frames) = (Some(if packed > 1 { 0 } else { 5 }), Some(4));
    layout.space = (1..=axes.min(3)).collect();
    // A slope of zero or NaN means no scaling, and colours are never scaled.
    let scale @ [slope, intercept] = header.get(SCALE);
    if slope.is_finite() && slope != 0.0 && scale != [1.0, 0.0] && packed < 3 {
        ensure!(intercept.is_finite(), "its scl_inter is {intercept}");
        layout.scale = Some(scale);
    }
    Ok(layout)
}

pub fn write(
    series: &crate::Header,
    frames: Frames<'_>,
    notes: &mut Vec<String>,
    out: &mut dyn Write,
) -> Step<()> {
    let (scalar, channels) = (without_halves(series.texel.scalar()), series.texel.channels() as u64);
    let (entries, [x, y, z]) = (series.metadata.nifti.as_ref(), series.extent.to_array().map(u64::from));
    let datatype = |packed| DATATYPES.iter().find(|row| (row.1, row.2) == (scalar, packed));
    // Colours and complex numbers have datatypes of their own. Any other channels lie in planes.
    let packed = entries.and_then(|entries| entries.packed(channels)).unwrap_or(if scalar == U8 {
        channels
    } else {
        1
    });
    let &(datatype, _, packed) = datatype(packed).or(datatype(1)).expect("NIfTI has every type but halves");
    let planes = channels / packed;

    let sizes = [x, y, z, series.frames, planes];
    let mut header = Header::new(
        sizes.iter().any(|&n| n > i16::MAX as u64) || entries.is_some_and(|entries| entries.wide),
    );
    let axes = if planes > 1 {
        5
    } else if series.frames > 1 {
        4
    } else {
        series.extent.dimensions() as u64
    };
    header.set(DIM, &[axes, x, y, z, series.frames, planes, 1, 1].map(|n| n as f64));
    header.set(DATATYPE, &[datatype.into()]);
    header.set(BITPIX, &[f64::from(scalar.bits()) * packed as f64]);
    header.set(SCALE, &[1.0, 0.0]);
    header.set(PIXDIM, &[1.0; 8]);
    if let Some(time) = &series.time_step {
        let code = |time: &TimeStep| TIME_UNITS.iter().position(|&unit| time.unit.as_deref() == Some(unit));
        let time = if code(time).is_some() { time.clone() } else { time.in_seconds() };
        header.set(PIXDIM, &[1.0, 1.0, 1.0, 1.0, time.step]);
        header.set(UNITS, &[code(&time).map_or(0.0, |index| 8.0 * (index + 1) as f64)]);
    }
    if let Some(geometry) = &series.geometry {
        placement::write(geometry, &mut header, notes);
    }
    entries::write(series, planes > 1, &mut header)?;
    out.write_all(&header.bytes)?;

    let mut next = || codes_without_halves(&frames()?);
    if planes > 1 {
        // Each plane runs through all frames, so those have to be there at once.
        return Ok(out.write_all(&Array::stacked(series.frames, next)?.permuted(&[1, 2, 3, 4, 0])?.bytes)?);
    }
    (0..series.frames).try_for_each(|_| Ok(out.write_all(&next()?.bytes)?))
}
