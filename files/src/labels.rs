//! Telling a map of labels from a measurement, where its file does not.

use std::collections::HashMap;

use crate::Frame;
use crate::scalar::Numbers;

/// About so many texels are looked at, in whole rows.
const SAMPLE: usize = 1 << 20;

/// What the texels of one value are like.
#[derive(Default)]
struct Tally {
    texels: u64,
    /// Those that have a neighbour of the same value on every axis.
    flat: u64,
}

impl Frame {
    /// Whether it is plainly made of regions that each have one integer value, as a segmentation is.
    ///
    /// A value is a region's if at least half of its texels have a neighbour of that value on every axis. Over half
    /// of all values must be. Counting values rather than texels keeps a scan's blank background from deciding. A
    /// slow ramp, whose many values differ by 1 where they meet, is none; nor is a scan that was enlarged by
    /// repeating its texels, whose regions are tiny and have hundreds of values.
    ///
    /// Floats count if they are whole numbers within 32 bits, and of three values or more: what blending makes of a
    /// mask is the share of each texel that it covers.
    pub fn is_piecewise_constant(&self) -> bool {
        let (texel, scalar) = (self.header.texel, self.header.texel.scalar());
        if texel.channels() > 1 || texel.decompressed() != texel {
            return false;
        }
        let size @ [width, height, _] = self.header.extent.to_array().map(|n| n as usize);
        let (bytes, item, strides) = (self.as_bytes(), scalar.bytes(), [1, width, width * height]);
        let is_whole = |number: &[u8]| scalar.value(number) == f64::from(scalar.value(number) as i32);
        if !scalar.is_integer() && !bytes.chunks(item).all(is_whole) {
            return false;
        }
        let value = |at: usize| scalar.integer(&bytes[at * item..][..item]);
        let mut tallies = HashMap::<i128, Tally>::new();
        let (mut neighbours, mut edges, mut steps_of_one) = (0u64, 0u64, 0u64);
        // An odd step meets rows at all heights of a volume whose sides are powers of two.
        for row in (0..bytes.len() / item / width).step_by((bytes.len() / item / SAMPLE) | 1) {
            for at in (row * width..).take(width.min(SAMPLE)) {
                let (own, mut flat) = (value(at), true);
                for (length, stride) in size.into_iter().zip(strides).filter(|axis| axis.0 > 1) {
                    let place = at / stride % length;
                    let next = (place + 1 < length).then(|| value(at + stride));
                    flat &= next == Some(own) || place > 0 && value(at - stride) == own;
                    if let Some(next) = next.filter(|&next| own != 0 || next != 0) {
                        neighbours += 1;
                        edges += u64::from(next != own);
                        steps_of_one += u64::from(next.abs_diff(own) == 1);
                    }
                }
                let tally = tallies.entry(own).or_default();
                (tally.texels, tally.flat) = (tally.texels + 1, tally.flat + u64::from(flat));
            }
        }
        let (values, regions) =
            (tallies.len(), tallies.values().filter(|tally| 2 * tally.flat >= tally.texels).count());
        let ramp = values > 8 && 10 * steps_of_one >= 9 * edges;
        let enlarged = values > 128 && 10 * edges > 3 * neighbours;
        let least = if scalar.is_integer() { 2 } else { 3 };
        values >= least && 2 * regions > values && !ramp && !enlarged
    }
}
