//! The taps and weights of a tile's outputs along one axis.

use std::ops::Range;

use super::Separable;

pub struct TapTable<'a> {
    /// The least tap of all.
    least: i64,
    /// Each output's first tap, counted from the least.
    pub offsets: &'a [u32],
    /// `count` for each output.
    pub weights: &'a [f32],
    pub count: usize,
    /// Whether any weight is zero.
    pub skips: bool,
    /// If all outputs have the same weights, and lie evenly: how many taps apart.
    pub step: Option<u32>,
    /// Whether each output has the weights of the one two before it, and lies one tap after that.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub doubles: bool,
}

impl<'a> TapTable<'a> {
    /// The floats that [`new`](Self::new) needs for so many outputs.
    pub fn size(work: &dyn Separable, axis: usize, outputs: usize) -> usize {
        outputs * (1 + work.count(axis))
    }

    pub fn new(work: &dyn Separable, axis: usize, outputs: Range<usize>, scratch: &'a mut [f32]) -> Self {
        let (least, count) = (work.span(axis, outputs.clone()).start, work.count(axis));
        let (offsets, weights) = scratch.split_at_mut(outputs.len());
        let offsets: &mut [u32] = bytemuck::cast_slice_mut(offsets);
        for ((i, offset), weights) in outputs.zip(&mut *offsets).zip(weights.chunks_mut(count)) {
            *offset = (work.weigh(axis, i, weights) - least) as u32;
        }
        let step = offsets.get(1).copied().filter(|&step| {
            offsets.iter().zip(0..).all(|(&offset, i)| Some(offset) == step.checked_mul(i))
                && weights[count..] == weights[..weights.len() - count]
        });
        let doubles = matches!(offsets, [0, 0 | 1, _, ..])
            && offsets.iter().zip(&offsets[2..]).all(|(&offset, &later)| later == offset + 1)
            && weights[2 * count..] == weights[..weights.len() - 2 * count];
        Self { least, offsets, weights, count, skips: weights.contains(&0.0), step, doubles }
    }

    pub fn first(&self, i: usize) -> i64 {
        self.least + i64::from(self.offsets[i])
    }

    /// The weights of output `i`.
    pub fn of(&self, i: usize) -> &'a [f32] {
        &self.weights[i * self.count..][..self.count]
    }
}
