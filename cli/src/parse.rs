//! The values of options.

use texelle::{Extent, Format, Scalar, Shape};

use crate::values::Wanted;

/// `W`, `WxH` or `WxHxD`.
pub fn size(text: &str) -> Result<Extent, String> {
    let axis = |part: &str| part.trim().parse().ok().filter(|n| (1..=Extent::MAX_AXIS).contains(n));
    match text.split(['x', 'X', '×']).map(axis).collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[width]) => Ok(Extent::d1(width)),
        Some(&[width, height]) => Ok(Extent::d2(width, height)),
        Some(&[width, height, depth]) => Ok(Extent::d3(width, height, depth)),
        _ => Err(format!(
            "write it like 640x480 or 256x256x128, with each axis from 1 to {}",
            Extent::MAX_AXIS
        )),
    }
}

pub fn format(text: &str) -> Result<Format, String> {
    let names = || Format::ALL.iter().map(Format::to_string).collect::<Vec<_>>().join(", ");
    text.parse().map_err(|_| format!("the formats are {}", names()))
}

/// A format, or NumPy's name for a type of number.
pub fn wanted(text: &str) -> Result<Wanted, String> {
    use Scalar::*;
    const TYPES: [(&str, Scalar); 11] = [
        ("uint8", U8),
        ("int8", I8),
        ("uint16", U16),
        ("int16", I16),
        ("uint32", U32),
        ("int32", I32),
        ("uint64", U64),
        ("int64", I64),
        ("float16", F16),
        ("float32", F32),
        ("float64", F64),
    ];
    if let Some(&(_, scalar)) = TYPES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
        return Ok(Wanted::Numbers(scalar));
    }
    match format(text)
        .map_err(|formats| format!("the types are {}, and {formats}", TYPES.map(|row| row.0).join(", ")))?
    {
        format if format.is_compressed() => Err("it is compressed, and Texelle only decodes those".into()),
        format => Ok(Wanted::Format(format)),
    }
}

pub fn shape(text: &str) -> Result<Shape, String> {
    let names = || Shape::ALL.iter().map(|shape| shape.name()).collect::<Vec<_>>().join(", ");
    let shape = Shape::ALL.iter().find(|shape| shape.name().eq_ignore_ascii_case(text));
    shape.copied().ok_or_else(|| format!("the shapes are {}", names()))
}

/// `512MiB`, `2 GB` and so on.
pub fn bytes(text: &str) -> Result<u64, String> {
    let size = text.parse::<bytesize::ByteSize>().ok().map(|size| size.0).filter(|&bytes| bytes > 0);
    size.ok_or_else(|| "write a positive size like 512MiB or 2GB".into())
}

/// A number that is finite, in `f32` too.
pub fn finite(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|&number: &f64| (number as f32).is_finite());
    number.ok_or_else(|| format!("{text:?} is not a finite number"))
}

/// Numbers with commas between them.
#[derive(Clone)]
pub struct Numbers(pub Vec<f64>);

/// Finite numbers, as many as one of `counts`.
pub fn numbers(text: &str, counts: &[usize], expected: &str) -> Result<Numbers, String> {
    let numbers = text.split(',').map(finite).collect::<Result<Vec<_>, _>>()?;
    match numbers.len() {
        count if counts.contains(&count) => Ok(Numbers(numbers)),
        count => Err(format!("it has {count} numbers, not {expected}")),
    }
}

/// The text in a file that a user saved, in UTF-8 or, with its byte order mark, UTF-16.
pub fn text_of(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n").replace('−', "-")
}
