//! A texture's stored codes as an array of plain numbers, for the kinds of file that hold those.

use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Format};

use crate::HostTexture;
use crate::array::Array;
use crate::error::Step;
use crate::host_texture::images;
use crate::scalar::Scalar;

/// The codes of level 0 in R, G, B, A order and whole bytes, with the axes channel, x, y, and z or image.
pub fn codes(texture: &HostTexture) -> Step<Array> {
    let plain = texture.decompressed()?;
    let (format, [width, height, depth]) = (plain.format(), plain.extent().to_array());
    let bytes = if format.is_bgra() {
        remap(plain.as_bytes(), |[b, g, r, a]| [r, g, b, a])?.into()
    } else if format == Format::Rgb10a2Unorm {
        let unpack = |word| [0, 10, 20, 30].map(|shift| (u32::from_le_bytes(word) >> shift) as u16 & 1023);
        remap::<4, 8>(plain.as_bytes(), |word| bytemuck::cast(unpack(word)))?.into()
    } else {
        plain.levels[0].clone()
    };
    let sizes = [format.channels() as u32, width, height, depth * images(plain.desc())];
    Ok(Array { sizes: sizes.map(u64::from).into(), scalar: Scalar::of(format), bytes })
}

/// As [`codes`], for the kinds that have no halves.
pub fn codes_without_halves(texture: &HostTexture) -> Step<Array> {
    let array = codes(texture)?;
    if (texture.format().encoding(), array.scalar.bits()) != (Encoding::Float, 16) {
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
