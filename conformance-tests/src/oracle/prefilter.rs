//! The coefficients whose cubic B-spline interpolates an image.

use texelle_core::{Address, Encoding, Format, SamplerDesc};

use super::filter::address;
use super::image::{Level, Texel};
use super::{Image, ROUNDING};
use crate::fixtures::positions;

const PADDING: u32 = 12;
/// A device stops at this tap, so all that lies beyond counts as its error.
const DEVICE_REACH: i64 = 14;
/// The taps beyond this one are lost in `f64`.
const REACH: i64 = 28;

/// The coefficients of level 0, extended by the sampler's address modes.
pub fn prefilter(image: &Image, sampler: &SamplerDesc) -> Image {
    let (mut level, mut padding) = (image.levels[0].clone(), [0; 3]);
    let border = Texel::border(image.format, sampler.border_f32());
    for (axis, padding) in padding.iter_mut().enumerate().take(image.shape.dimensions()) {
        let mode = sampler.address[axis];
        *padding = if matches!(mode, Address::ClampToEdge | Address::ClampToBorder) { PADDING } else { 0 };
        // Each earlier pass has also rounded the border.
        let border = Texel { slack: border.value.map(|v| 16.0 * axis as f64 * ROUNDING * v.abs()), ..border };
        level = pass(&level, axis, *padding, mode, &border);
    }
    let format = Format::from_channels(image.format.channels(), 32, Encoding::Float).expect("a float format");
    Image { shape: image.shape, format, padding, levels: vec![level] }
}

fn pass(source: &Level, axis: usize, padding: u32, mode: Address, border: &Texel) -> Level {
    // The inverse of (1, 4, 1) / 6 decays by its root inside the unit circle.
    let pole = 3f64.sqrt() - 2.0;
    let weights: Vec<f64> = (0..=REACH).map(|k| 3f64.sqrt() * pole.powi(k as i32)).collect();
    let mut size = source.size;
    size[axis] += 2 * padding;
    let coefficient = |at: [u32; 3]| {
        let (mut sum, mut index) = (Texel::default(), at.map(i64::from));
        for k in -REACH..=REACH {
            let found = address(mode, i64::from(at[axis]) - i64::from(padding) + k, source.size[axis].into());
            let tap = found.map_or(border, |i| {
                index[axis] = i;
                source.get(index)
            });
            // A tap is rounded in its pair, in its weight, and in each partial sum from there to the centre.
            let error = if k.abs() > DEVICE_REACH { 1.0 } else { (k.abs() + 3) as f64 * ROUNDING };
            let weight = weights[k.unsigned_abs() as usize];
            for c in 0..4 {
                sum.value[c] += weight * tap.value[c];
                sum.slack[c] += weight.abs() * (tap.slack[c] + error * tap.value[c].abs());
            }
        }
        sum
    };
    Level { size, texels: positions(size).map(coefficient).collect() }
}
