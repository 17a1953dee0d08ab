//! NumPy's NPY. Arrays are indexed [layer or face, z, y, x, channel], without the axes they lack.

use std::io::Write;

use py_literal::Value;

use crate::HostTexture;
use crate::array::{Array, split_channels};
use crate::codes::codes;
use crate::error::{Step, ensure, invalid, quoted, unsupported};
use crate::host_texture::images;
use crate::input::Input;
use crate::job::Job;
use crate::layout::{Layout, Stream};
use crate::scalar::Scalar;

const SIGNATURE: &[u8] = b"\x93NUMPY";

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let (layout, order) = read_header(input)?;
    let (channels, option) = (job.options.channels, job.option("channels"));
    let sizes = Vec::from_iter(order.iter().map(|&axis| layout.sizes[axis]));
    if !channels && matches!(sizes[..], [..=4, _, _, _]) {
        return Err(unsupported!(
            "it has 4 axes, and a texture has 1 to 3; if the last holds channels, give {option}"
        ));
    }
    split_channels(&sizes, channels)?;
    let texture = layout.read(Stream::Plain(input), job)?.permuted(&order)?.into_texture(channels)?;
    let [width, height, depth] = texture.extent().to_array();
    if !channels && (3..=4).contains(&width) && height.min(depth) > 4 {
        job.note(format!("it is taken as a volume {width} wide; if it is a picture, give {option}"));
    }
    Ok(texture)
}

/// The layout in the file, and the order of axes that puts NumPy's last first.
pub fn read_header(input: &mut Input) -> Step<(Layout, Vec<usize>)> {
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
        code => Scalar::ALL.into_iter().find(|&scalar| type_code(scalar) == code),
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
    Ok((Layout::new(sizes, scalar, dtype.starts_with('>')), order))
}

/// `u1`, `f4` and so on.
fn type_code(scalar: Scalar) -> String {
    format!("{:.1}{}", scalar.name(), scalar.bytes())
}

pub fn write(texture: &HostTexture, out: &mut dyn Write) -> Step<()> {
    let (Array { scalar, bytes, .. }, shape, channels) =
        (codes(texture)?, texture.shape(), texture.format().channels());
    let mut sizes =
        Vec::from_iter((shape.is_array() || shape.is_cube()).then(|| images(texture.desc()).into()));
    sizes.extend(texture.extent().to_array()[..shape.dimensions()].iter().rev().map(|&n| u64::from(n)));
    sizes.extend((channels > 1).then_some(channels as u64));
    write_array(&sizes, scalar, &bytes, out)
}

pub fn write_array(shape: &[u64], scalar: Scalar, bytes: &[u8], out: &mut dyn Write) -> Step<()> {
    let shape: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let fields =
        format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({shape}), }}", type_code(scalar));
    // Spaces and a newline bring the data to a multiple of 64 bytes; 10 come before the header.
    let width = (fields.len() + 11).next_multiple_of(64) - 11;
    let header = format!("{fields:width$}\n");
    out.write_all(&[SIGNATURE, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes()].concat())?;
    Ok(out.write_all(bytes)?)
}
