//! NIfTI-1 and NIfTI-2. The fourth axis counts frames, and the fifth channels.

mod header;
mod pair;
mod placement;

use std::io::{BufRead, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

pub use pair::header_of;

use crate::HostTexture;
use crate::array::split_channels;
use crate::codes::codes_without_halves;
use crate::error::{Step, ensure, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::kind::{GZIP, has_extension};
use crate::layout::{Layout, Stream};
use crate::scalar::Scalar::{self, *};
use header::{BITPIX, DATATYPE, DESCRIPTION, DIM, Header, INTENT, PIXDIM, SCALE, VOX_OFFSET};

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

const VECTOR_INTENT: f64 = 1007.0;

pub fn read(input: &mut Input, path: &Path, job: &mut Job<'_>) -> Step<HostTexture> {
    let mut data;
    let mut stream = unzipped(input)?;
    let header = Header::read(stream.reader())?;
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
    let order = &[if packed > 1 { 0 } else { 5 }, 1, 2, 3][..1 + axes.min(3)];
    split_channels(&[packed * planes, x, y, z], true)?;

    let mut layout = Layout::new(vec![packed, x, y, z, frames, planes], scalar, header.big_endian);
    layout.frame_axis = Some(4);
    // A slope of zero or NaN means no scaling, and colours are never scaled.
    let scale @ [slope, intercept] = header.get(SCALE);
    if slope.is_finite() && slope != 0.0 && scale != [1.0, 0.0] && packed < 3 {
        ensure!(intercept.is_finite(), "its scl_inter is {intercept}");
        layout.scale = Some(scale);
    }

    let [offset] = header.get(VOX_OFFSET);
    ensure!(offset >= 0.0, "its vox_offset is {offset}");
    let mut flag = [0];
    // The first byte after the header tells whether extensions follow. A detached header may end before it.
    let extended = stream.reader().read(&mut flag)? == 1 && flag != [0];
    job.note_left_out("header's entries", &unkept(&header, extended));
    if header.is_detached() {
        let path = pair::sibling(path, "img");
        data = Input::open_data(&path)?;
        // Bare texels may begin as gzip does, so the name decides.
        stream = if has_extension(&path, "gz") { unzipped(&mut data)? } else { Stream::Plain(&mut data) };
        stream.skip(offset as u64)?;
    } else {
        // Data never starts before the four bytes that follow the header.
        let extensions = (offset as u64).saturating_sub(header.bytes.len() as u64).max(4);
        stream.skip(job.allow(extensions.saturating_sub(4))? + 3)?;
    }
    let texture = layout.read(stream, job)?.permuted(order)?.into_texture(true)?;
    Ok(texture.with_geometry(Some(placement::read(&header))))
}

/// The entries that tell something which no texture keeps.
fn unkept(header: &Header, extended: bool) -> Vec<&'static str> {
    let described = header.get(DESCRIPTION) != [0.0];
    let intended = ![[0.0], [VECTOR_INTENT]].contains(&header.get(INTENT));
    let entries = [(described, "descrip"), (intended, "intent_code"), (extended, "extensions")];
    entries.into_iter().filter_map(|(present, name)| present.then_some(name)).collect()
}

fn unzipped(input: &mut Input) -> Step<Stream<'_>> {
    Ok(match input.reader.fill_buf()?.starts_with(GZIP) {
        true => Stream::Packed(Box::new(MultiGzDecoder::new(&mut input.reader))),
        false => Stream::Plain(input),
    })
}

pub fn write(texture: &HostTexture, notes: &mut Vec<String>, out: &mut dyn Write) -> Step<()> {
    let mut array = codes_without_halves(texture)?;
    let (channels, size) = (array.sizes[0], texture.extent().to_array());
    let packed = if array.scalar == U8 && channels >= 3 { channels } else { 1 };
    let datatype = DATATYPES.iter().find(|row| (row.1, row.2) == (array.scalar, packed));
    let datatype = datatype.ok_or_else(|| unsupported!("NIfTI has no type for {}", texture.format()))?.0;

    let mut header = Header::new(size.iter().any(|&n| n > i16::MAX as u32));
    let ([x, y, z], mut axes) = (size.map(f64::from), texture.extent().dimensions());
    if channels > packed {
        (axes, array) = (5, array.permuted(&[1, 2, 3, 0])?);
        header.set(INTENT, &[VECTOR_INTENT]);
    }
    header.set(DIM, &[axes as f64, x, y, z, 1.0, (channels / packed) as f64, 1.0, 1.0]);
    header.set(DATATYPE, &[datatype.into()]);
    header.set(BITPIX, &[f64::from(array.scalar.bits()) * packed as f64]);
    header.set(SCALE, &[1.0, 0.0]);
    header.set(PIXDIM, &[1.0; 8]);
    if let Some(geometry) = texture.geometry() {
        placement::write(geometry, &mut header, notes);
    }
    out.write_all(&header.bytes)?;
    Ok(out.write_all(&array.bytes)?)
}
