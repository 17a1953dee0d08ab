//! NumPy's NPY. Arrays are indexed [frame, layer or face, z, y, x, channel], without the axes they lack.

use std::io::Write;

use py_literal::Value;

use crate::Header;
use crate::codes::codes;
use crate::error::{Step, ensure, invalid, quoted, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::layout::Layout;
use crate::reader::Opened;
use crate::scalar::Numbers;
use crate::scalar::Scalar;
use crate::write::Frames;

const SIGNATURE: &[u8] = b"\x93NUMPY";

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let (mut layout, option) = (read_header(&mut input)?, job.option("channels"));
    if job.options.channels && !layout.space.is_empty() {
        layout.channels = Some(layout.space.remove(0));
    }
    if let [last, _, _, first] = layout.space[..] {
        if !job.options.channels && layout.sizes[last] <= 4 {
            return Err(unsupported!(
                "it has 4 axes, and the last is too short for a series of volumes; if that holds channels, give {option}"
            ));
        }
        (layout.frames, _) = (Some(first), layout.space.pop());
    }
    let header = layout.header()?;
    let [width, height, depth] = header.extent.to_array();
    if !job.options.channels && (3..=4).contains(&width) && height.min(depth) > 4 {
        job.note(format!("it is taken as a volume {width} wide; if it is a picture, give {option}"));
    }
    layout.open(header, input, job)
}

/// The layout in the file, whose axes in space are all of NumPy's, the last first.
pub fn read_header(input: &mut Input) -> Step<Layout> {
    let [signature @ .., major, _] = input.array::<8>()?;
    ensure!(signature == SIGNATURE, "it does not begin as NPY does");
    let length = match major {
        1 => u16::from_le_bytes(input.array()?).into(),
        2 | 3 => u32::from_le_bytes(input.array()?),
        _ => return Err(unsupported!("it is NPY version {major}, and Texelle reads 1 to 3")),
    };
    ensure!(length <= 10_000, "its header of {length} bytes is over NumPy's own limit of 10000");
    let text = input.vec(length.into())?;
    // Python 2 marked long integers with an L.
    let text = String::from_utf8_lossy(&text).trim().replace("L,", ",").replace("L)", ")");
    // A plain array's header has one dictionary and one tuple. Deep nesting would stall the parser.
    if text.matches(['{', '(', '[']).count() > 2 {
        return Err(unsupported!("it is a structured array, and Texelle reads plain numbers"));
    }

    let malformed = || invalid!("its header is malformed: {}", quoted(&text));
    let header: Value = text.parse().map_err(|_| malformed())?;
    let field = |name: &str| {
        let entry = header.as_dict()?.iter().find(|(key, _)| key.as_string().is_some_and(|key| key == name));
        entry.map(|(_, value)| value)
    };
    let fields = || {
        let sizes = field("shape")?.as_tuple()?.iter().map(|size| size.as_integer()?.try_into().ok());
        let sizes: Vec<u64> = sizes.collect::<Option<_>>()?;
        Some((sizes, field("descr")?.as_string()?, field("fortran_order")?.as_boolean()?))
    };
    let (mut sizes, dtype, fortran) = fields().ok_or_else(malformed)?;
    let scalar = match dtype.trim_start_matches(['<', '>', '|', '=']) {
        "b1" => Some(Scalar::U8),
        code => Scalar::ALL.into_iter().find(|&scalar| scalar != Scalar::Bf16 && type_code(scalar) == code),
    };
    let scalar = scalar.ok_or_else(|| {
        unsupported!("its dtype is {}, and Texelle reads booleans, integers and real floats", quoted(dtype))
    })?;
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    if fortran {
        order.reverse()
    } else {
        sizes.reverse()
    }
    Ok(Layout { space: order, ..Layout::new(sizes, scalar, dtype.starts_with('>')) })
}

/// `u1`, `f4` and so on.
fn type_code(scalar: Scalar) -> String {
    format!("{:.1}{}", scalar.name(), scalar.bytes())
}

pub fn write(header: &Header, frames: Frames<'_>, out: &mut dyn Write) -> Step<()> {
    let (shape, channels) = (header.shape, header.texel.channels());
    let mut sizes = Vec::from_iter((header.frames > 1).then_some(header.frames));
    sizes.extend((shape.is_array() || shape.is_cube()).then(|| u64::from(header.images())));
    sizes.extend(header.extent.to_array()[..shape.dimensions()].iter().rev().map(|&n| u64::from(n)));
    sizes.extend((channels > 1).then_some(channels as u64));
    write_header(&sizes, header.texel.scalar(), out)?;
    (0..header.frames).try_for_each(|_| Ok(out.write_all(&codes(&frames()?)?.bytes)?))
}

pub fn write_header(shape: &[u64], scalar: Scalar, out: &mut dyn Write) -> Step<()> {
    let shape: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let fields =
        format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({shape}), }}", type_code(scalar));
    // Spaces and a newline bring the data to a multiple of 64 bytes; 10 come before the header.
    let width = (fields.len() + 11).next_multiple_of(64) - 11;
    let header = format!("{fields:width$}\n");
    Ok(out
        .write_all(&[SIGNATURE, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes()].concat())?)
}
