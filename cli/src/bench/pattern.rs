//! The data of the workloads, and what they must make of it, in `f64`.
//!
//! The conformance suite's oracle holds every texel on the host, which gigabytes rule out. Here a texel
//! is a formula of its position, so any part of a result can be checked by itself.

use std::array::from_fn;

use anyhow::{Result, ensure};
use texelle::prelude::*;
use texelle::{AnyDevice, AnyTexture, AnyVolume, Operation, Precision, Source, Target};

/// Channels from 0 to 1. sRGB is left encoded.
pub type Color = [f64; 4];

/// How many texels of a result are checked.
pub const SPOTS: u32 = 256;

/// The greatest code of a scan in `R16Sint`.
const CT_RANGE: u32 = 4095;

/// White noise in `R32Float`, `R16Sint` or four bytes. It repeats with a prime period, so the device can tile it.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub extent: Extent,
    pub format: Format,
}

impl Pattern {
    pub fn new(extent: Extent, format: Format) -> Self {
        Self { extent, format }
    }

    pub fn bytes(&self) -> u64 {
        self.format.size_of(self.extent)
    }

    fn period(&self) -> u32 {
        if self.extent.dimensions() == 3 { 37 } else { 251 }
    }

    fn bits(&self, [x, y, z]: [u32; 3]) -> u32 {
        let period = self.period();
        let index = x % period + period * (y % period + period * (z % period));
        // The width sets the levels of a chain apart.
        let seed = index ^ self.extent.width().rotate_right(14);
        match self.format {
            Format::R32Float => random(seed).to_bits(),
            Format::R16Sint => hash(seed) % (CT_RANGE + 1),
            _ => hash(seed),
        }
    }

    pub fn texel(&self, at: [u32; 3]) -> Color {
        decode(self.format, self.bits(at))
    }

    /// One period, and its size.
    pub fn tile(&self) -> (Vec<u32>, [u32; 3]) {
        let size = self.extent.to_array().map(|n| n.min(self.period()));
        (positions(size).map(|at| self.bits(at)).collect(), size)
    }

    /// Uploads one period, and repeats it along each axis in turn.
    pub fn write(&self, device: &AnyDevice, mut to: Target<'_>) -> Result<()> {
        let (whole, last) = (self.extent.to_array(), self.extent.dimensions() - 1);
        let (tile, mut size) = self.tile();
        let tile: Vec<u8> =
            tile.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.format.bytes())).collect();
        let mut done = device.volume_from(Extent::new(size, last + 1), self.format, &tile)?;
        for axis in 0..last {
            size[axis] = whole[axis];
            let mut longer = device.volume(Extent::new(size, last + 1), self.format)?;
            repeat(device, &done, axis, &mut Target::from(&mut longer))?;
            done = longer;
        }
        repeat(device, &done, last, &mut to)
    }

    pub fn texture(&self, device: &AnyDevice) -> Result<AnyTexture> {
        self.texture_with(device, &TextureDesc::new(self.extent, self.format))
    }

    pub fn texture_with(&self, device: &AnyDevice, desc: &TextureDesc) -> Result<AnyTexture> {
        let texture = device.texture(desc)?;
        self.write(device, (&texture).into())?;
        Ok(texture)
    }

    pub fn volume(&self, device: &AnyDevice) -> Result<AnyVolume> {
        let mut volume = device.volume(self.extent, self.format)?;
        self.write(device, (&mut volume).into())?;
        Ok(volume)
    }

    /// The linear or B-spline sample at a position in texels, with edge clamping.
    pub fn sample(&self, filter: Filter, at: [f64; 3]) -> Color {
        let taps = from_fn(|axis| {
            if axis >= self.extent.dimensions() {
                return vec![(0, 1.0)];
            }
            let (left, last) = ((at[axis] - 0.5).floor(), f64::from(self.extent.to_array()[axis] - 1));
            let (t, s) = (at[axis] - 0.5 - left, left + 1.5 - at[axis]);
            let inner = |d: f64| 2.0 / 3.0 - d * d * (1.0 - d / 2.0);
            let weights = match filter {
                Filter::Linear => vec![(0.0, s), (1.0, t)],
                _ => vec![(-1.0, s.powi(3) / 6.0), (0.0, inner(t)), (1.0, inner(s)), (2.0, t.powi(3) / 6.0)],
            };
            weights
                .into_iter()
                .map(|(step, weight)| ((left + step).clamp(0.0, last) as u32, weight))
                .collect()
        });
        blend(&taps, &|at| self.texel(at))
    }

    /// How far from [`sample`](Self::sample) the sampling contract lets a result be, where neighbours
    /// differ by up to 1: for its position on each axis, the texture unit's weights, and the format.
    pub fn tolerance(&self, precision: Precision) -> f64 {
        let axes = &self.extent.to_array()[..self.extent.dimensions()];
        let (weight, steps) = if precision == Precision::Exact { (0.0, 0.5) } else { (1.0 / 256.0, 2.5) };
        let position: f64 = axes.iter().map(|&n| weight + f64::from(n) / 4_194_304.0).sum();
        position + 2.0 * weight + steps * step(self.format)
    }
}

fn repeat(device: &AnyDevice, from: &AnyVolume, axis: usize, to: &mut Target<'_>) -> Result<()> {
    let (period, length) = (from.extent().to_array(), to.window().size[axis]);
    for start in (0..length).step_by(period[axis] as usize) {
        let (mut origin, mut size) = ([0; 3], period);
        (origin[axis], size[axis]) = (start, period[axis].min(length - start));
        device.copy(Source::from(from).part([0; 3], size)?, to.part(origin, size)?)?;
    }
    Ok(())
}

/// Mixes bits by multiplying with the golden ratio and folding, three times over.
pub fn hash(seed: u32) -> u32 {
    let a = seed.wrapping_add(1).wrapping_mul(0x9E37_79B1);
    let b = (a ^ (a >> 15)).wrapping_mul(0x9E37_79B1);
    let c = (b ^ (b >> 13)).wrapping_mul(0x9E37_79B1);
    c ^ (c >> 16)
}

/// A number from 0 up to 1.
pub fn random(seed: u32) -> f32 {
    (hash(seed) >> 8) as f32 / 16_777_216.0
}

/// The gap between a format's values; for floats, eight of them near 1.
pub fn step(format: Format) -> f64 {
    match format {
        Format::R32Float => 4.0 * f64::from(f32::EPSILON),
        Format::R16Sint => 1.0 / f64::from(CT_RANGE),
        _ => 1.0 / 255.0,
    }
}

pub fn decode(format: Format, bits: u32) -> Color {
    if format == Format::R32Float {
        return [f32::from_bits(bits).into(), 0.0, 0.0, 0.0];
    } else if format == Format::R16Sint {
        return [f64::from(bits) / f64::from(CT_RANGE), 0.0, 0.0, 0.0];
    }
    let [r, g, b, a] = bits.to_ne_bytes();
    [r as f64 / 255.0, g as f64 / 255.0, b as f64 / 255.0, a as f64 / 255.0]
}

/// The weighted sum over a box, given each axis's texels and their weights.
pub fn blend([xs, ys, zs]: &[Vec<(u32, f64)>; 3], texel: &dyn Fn([u32; 3]) -> Color) -> Color {
    let mut sum = [0.0; 4];
    for &(z, far) in zs {
        for &(y, down) in ys {
            for &(x, across) in xs {
                add(&mut sum, across * down * far, texel([x, y, z]));
            }
        }
    }
    sum
}

pub fn add(sum: &mut Color, weight: f64, [r, g, b, a]: Color) {
    *sum = [sum[0] + weight * r, sum[1] + weight * g, sum[2] + weight * b, sum[3] + weight * a];
}

fn positions([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..width * height * depth).map(move |i| [i % width, i / width % height, i / width / height])
}

/// Where a position lies in tight data of this size.
pub fn index([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> usize {
    x as usize + width as usize * (y as usize + height as usize * z as usize)
}

/// The corners of a box, and then positions all over it.
pub fn spots(size: [u32; 3], count: u32) -> impl Iterator<Item = [u32; 3]> {
    (0..count).map(move |i| {
        from_fn(|axis| {
            if i < 8 { (i >> axis & 1) * (size[axis] - 1) } else { hash(3 * i + axis as u32) % size[axis] }
        })
    })
}

/// A box of texels, read from the device.
pub fn read(device: &AnyDevice, from: Source<'_>, origin: [u32; 3], size: [u32; 3]) -> Result<Vec<Color>> {
    let format = from.window().element.format().unwrap_or(Format::R32Float);
    let mut bytes = vec![0u8; format.size_of(Extent::new(size, 3)) as usize];
    device.run(Operation::read(from.part(origin, size)?, &mut bytes)?)?;
    let bits = |texel: &[u8]| texel.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
    Ok(bytes.chunks(format.bytes()).map(|texel| decode(format, bits(texel))).collect())
}

pub fn compare(at: [u32; 3], found: Color, wanted: Color, tolerance: f64) -> Result<()> {
    ensure!(
        (0..4).all(|c| (found[c] - wanted[c]).abs() <= tolerance),
        "wrong result at {at:?}: {found:.6?} is not within {tolerance:.1e} of {wanted:.6?}"
    );
    Ok(())
}

/// Holds a result to `wanted` at spread-out texels.
pub fn check(
    device: &AnyDevice,
    result: Source<'_>,
    tolerance: f64,
    wanted: &dyn Fn([u32; 3]) -> Color,
) -> Result<()> {
    spots(result.window().size, SPOTS)
        .try_for_each(|at| compare(at, read(device, result, at, [1; 3])?[0], wanted(at), tolerance))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_passes_the_pattern_and_fails_it_when_shifted_by_a_twentieth_of_a_texel() {
        let device = texelle::open("cpu").unwrap();
        for (extent, format) in
            [(Extent::d3(80, 40, 50), Format::R32Float), (Extent::d2(600, 300), Format::Rgba8Unorm)]
        {
            let pattern = Pattern::new(extent, format);
            let texture = pattern.texture(&device).unwrap();
            let shifted = |shift: f64| {
                let wanted =
                    |at: [u32; 3]| pattern.sample(Filter::Linear, at.map(|i| f64::from(i) + 0.5 + shift));
                check(&device, (&texture).into(), pattern.tolerance(Precision::Hardware), &wanted)
            };
            assert!(shifted(0.0).is_ok() && shifted(0.05).is_err());
        }
    }
}
