//! A frame's stored codes as an array of plain numbers, for the kinds of file that hold those.

use texelle_core::Format;
use texelle_core::backend::zeroed;

use crate::Frame;
use crate::array::Array;
use crate::error::Step;
use crate::scalar::Scalar;

/// The codes of level 0 in R, G, B, A order and whole bytes, with the axes channel, x, y, and z or image.
pub fn codes(frame: &Frame) -> Step<Array> {
    let plain = frame.decompressed()?;
    let (texel, [width, height, depth]) = (plain.header.texel, plain.header.extent.to_array());
    let bytes = match texel.format() {
        Some(format) if format.is_bgra() => remap(plain.as_bytes(), |[b, g, r, a]| [r, g, b, a])?.into(),
        Some(Format::Rgb10a2Unorm) => {
            let unpack =
                |word| [0, 10, 20, 30].map(|shift| (u32::from_le_bytes(word) >> shift) as u16 & 1023);
            remap::<4, 8>(plain.as_bytes(), |word| bytemuck::cast(unpack(word)))?.into()
        }
        _ => plain.levels[0].clone(),
    };
    let slices = u64::from(depth) * u64::from(plain.header.images());
    Ok(Array {
        sizes: vec![texel.channels() as u64, width.into(), height.into(), slices],
        scalar: texel.scalar(),
        bytes,
    })
}

/// The type that the kinds without halves write.
pub fn without_halves(scalar: Scalar) -> Scalar {
    if scalar == Scalar::F16 { Scalar::F32 } else { scalar }
}

/// As [`codes`], for the kinds that have no halves.
pub fn codes_without_halves(frame: &Frame) -> Step<Array> {
    let array = codes(frame)?;
    if array.scalar != Scalar::F16 {
        return Ok(array);
    }
    let bytes = remap(&array.bytes, |half| texelle_core::f16::from_le_bytes(half).to_f32().to_le_bytes())?;
    Ok(Array { scalar: Scalar::F32, bytes: bytes.into(), ..array })
}

/// Turns each `N` bytes into `M`.
pub fn remap<const N: usize, const M: usize>(from: &[u8], map: impl Fn([u8; N]) -> [u8; M]) -> Step<Vec<u8>> {
    let mut to = zeroed::<u8>((from.len() / N) as u64 * M as u64)?;
    to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0).for_each(|(to, &from)| *to = map(from));
    Ok(to)
}
