//! Arrays of plain numbers, which NPY, NRRD, NIfTI and TIFF all hold.

use texelle_core::backend::zeroed;
use texelle_core::{Extent, Format, TextureDesc};

use crate::HostTexture;
use crate::error::{Step, invalid, unsupported};
use crate::input::Bytes;
use crate::scalar::Scalar;

/// Little-endian numbers in memory.
pub struct Array {
    /// The length of each axis, fastest first.
    pub sizes: Vec<u64>,
    pub scalar: Scalar,
    pub bytes: Bytes,
}

impl Array {
    /// The array whose axes are these of its own, fastest first. An axis of length 1 may be left out.
    pub fn permuted(self, order: &[usize]) -> Step<Self> {
        let (sizes, item) = (order.iter().map(|&axis| self.sizes[axis]).collect(), self.scalar.bytes());
        let long: Vec<usize> = order.iter().copied().filter(|&axis| self.sizes[axis] > 1).collect();
        if long.is_sorted() || self.bytes.is_empty() {
            return Ok(Self { sizes, ..self });
        }
        let axis = |&axis: &usize| (self.sizes[axis] as usize, product(&self.sizes[..axis]) as usize * item);
        let axes: Vec<(usize, usize)> = long.iter().map(axis).collect();
        let mut bytes = zeroed::<u8>(self.bytes.len() as u64)?;
        match item {
            1 => gather::<1>(&self.bytes, &mut bytes, &axes),
            2 => gather::<2>(&self.bytes, &mut bytes, &axes),
            _ => gather::<4>(&self.bytes, &mut bytes, &axes),
        }
        Ok(Self { sizes, bytes: bytes.into(), ..self })
    }

    /// The texture of numbers in their own units. With `channels`, the fastest axis holds those.
    pub fn into_texture(self, channels: bool) -> Step<HostTexture> {
        let (channels, axes) = split_channels(&self.sizes, channels)?;
        let format = Format::from_channels(channels, self.scalar.bits(), self.scalar.encoding());
        let format = format.ok_or_else(|| unsupported!("no texture holds {} values", self.scalar.name()))?;
        Ok(HostTexture::from_levels(TextureDesc::new(axes, format), vec![self.bytes])?)
    }
}

/// The channel count and the extent of an array with these sizes, fastest first, if a texture can hold it.
pub fn split_channels(sizes: &[u64], channels: bool) -> Step<(usize, Extent)> {
    let (channels, axes) = match sizes {
        [count, axes @ ..] if channels => (*count, axes),
        _ => (1, sizes),
    };
    if !(1..=4).contains(&channels) {
        return Err(unsupported!("it has {channels} channels, and a texture has 1 to 4"));
    }
    if !(1..=3).contains(&axes.len()) {
        return Err(unsupported!("it has {} axes, and a texture has 1 to 3", axes.len()));
    }
    let (mut size, most) = ([1; 3], Extent::MAX_AXIS);
    for (to, &n) in size.iter_mut().zip(axes) {
        let fits = u32::try_from(n).ok().filter(|n| (1..=most).contains(n));
        *to =
            fits.ok_or_else(|| invalid!("it has an axis of size {n}, outside the limits of 1 to {most}"))?;
    }
    Ok((channels as usize, Extent::new(size, axes.len())))
}

/// Fills `to` in order from items of `N` bytes that lie along `axes`: lengths and strides, fastest first.
fn gather<const N: usize>(from: &[u8], to: &mut [u8], axes: &[(usize, usize)]) {
    match *axes {
        [] => {}
        [(_, stride)] => {
            for (to, from) in to.chunks_exact_mut(N).zip(from.chunks(stride)) {
                to.copy_from_slice(&from[..N]);
            }
        }
        [ref faster @ .., (length, stride)] => {
            let part = to.len() / length;
            for (index, to) in to.chunks_exact_mut(part).enumerate() {
                gather::<N>(&from[index * stride..], to, faster);
            }
        }
    }
}

/// The product, or `u64::MAX` if that is more.
pub fn product(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}
