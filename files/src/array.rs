//! Arrays of plain numbers, which NPY, NRRD, NIfTI, MetaImage and TIFF all hold.

use texelle_core::Extent;
use texelle_core::backend::zeroed;

use crate::error::{Step, invalid, unsupported};
use crate::input::Bytes;
use crate::scalar::Numbers;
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
        self.picked(order, 0)
    }

    /// The part that starts at the number `first` and runs along these of its axes, fastest first.
    pub fn picked(self, order: &[usize], first: u64) -> Step<Self> {
        let (sizes, item) = (Vec::from_iter(order.iter().map(|&axis| self.sizes[axis])), self.scalar.bytes());
        let long: Vec<usize> = order.iter().copied().filter(|&axis| self.sizes[axis] > 1).collect();
        let length = product(&sizes) * item as u64;
        if long.is_sorted() && length == self.bytes.len() as u64 || length == 0 {
            return Ok(Self { sizes, ..self });
        }
        let axis = |&axis: &usize| (self.sizes[axis] as usize, product(&self.sizes[..axis]) as usize * item);
        let axes: Vec<(usize, usize)> = long.iter().map(axis).collect();
        let (from, mut bytes) = (&self.bytes[first as usize * item..], zeroed::<u8>(length)?);
        match item {
            1 => gather::<1>(from, &mut bytes, &axes),
            2 => gather::<2>(from, &mut bytes, &axes),
            4 => gather::<4>(from, &mut bytes, &axes),
            _ => gather::<8>(from, &mut bytes, &axes),
        }
        Ok(Self { sizes, bytes: bytes.into(), ..self })
    }

    /// What `map` makes of each number, in another type.
    pub fn mapped(self, scalar: Scalar, map: impl Fn(f64) -> f64) -> Step<Self> {
        let numbers = self.bytes.chunks_exact(self.scalar.bytes());
        let mut bytes = zeroed::<u8>(numbers.len() as u64 * scalar.bytes() as u64)?;
        for (to, from) in bytes.chunks_exact_mut(scalar.bytes()).zip(numbers) {
            scalar.store(map(self.scalar.value(from)), to);
        }
        Ok(Self { scalar, bytes: bytes.into(), ..self })
    }

    /// Arrays of one size and type, along a further axis that is the slowest.
    pub fn stacked(count: u64, mut next: impl FnMut() -> Step<Self>) -> Step<Self> {
        let mut first = next()?;
        first.sizes.push(count);
        if count == 1 {
            return Ok(first);
        }
        let length = first.bytes.len();
        let mut bytes = zeroed::<u8>(count.saturating_mul(length as u64))?;
        bytes[..length].copy_from_slice(&first.bytes);
        for part in bytes.chunks_mut(length).skip(1) {
            part.copy_from_slice(&next()?.bytes);
        }
        Ok(Self { bytes: bytes.into(), ..first })
    }
}

/// The channel count and the extent of an array with these sizes, fastest first, if a frame can hold it.
pub fn split_channels(sizes: &[u64], channels: bool) -> Step<(usize, Extent)> {
    let (channels, axes) = match sizes {
        [count, axes @ ..] if channels => (*count, axes),
        _ => (1, sizes),
    };
    if !(1..=Extent::MAX_AXIS.into()).contains(&channels) {
        return Err(unsupported!(
            "it has {channels} channels, outside the limits of 1 to {}",
            Extent::MAX_AXIS
        ));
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
        [] => to.copy_from_slice(&from[..N]),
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
