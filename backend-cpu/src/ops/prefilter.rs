//! B-spline coefficients: along x from the source, then along y and z in place.

use std::array;

use texelle_core::backend::exact::{PREFILTER_REACH as REACH, PREFILTER_TAPS, prefilter_constant};
use texelle_core::{Address, Result, SamplerDesc, Shape};

use crate::codec::Codec;
use crate::grid::{Grid, GridMut};
use crate::simd::vectorized;
use crate::threads::with_scratch;

/// One pass of the filter.
#[derive(Clone, Copy)]
struct Pass {
    mode: Address,
    /// Texels of the source along the axis.
    length: usize,
    padding: usize,
    /// What the passes before have made of the border.
    border: [f32; 4],
    channels: usize,
}

impl Pass {
    /// The source texel at `index` of the input of coefficient 0, which starts a reach before it.
    fn source(&self, index: usize) -> Option<usize> {
        let texel = index as i64 - (self.padding + REACH) as i64;
        self.mode.resolve(texel, self.length as u32).map(|texel| texel as usize)
    }

    fn fill_with_border(&self, values: &mut [f32]) {
        values
            .chunks_mut(self.channels)
            .for_each(|value| value.copy_from_slice(&self.border[..self.channels]));
    }
}

pub fn prefilter(
    (from, codec): (Grid<'_>, Codec),
    shape: Shape,
    sampler: &SamplerDesc,
    mut to: GridMut<'_>,
) -> Result<()> {
    let passes: [Pass; 3] = array::from_fn(|axis| Pass {
        mode: sampler.address[axis],
        length: from.size()[axis],
        padding: (to.size()[axis] - from.size()[axis]) / 2,
        border: (0..axis).fold(sampler.border_f32(), |border, _| border.map(prefilter_constant)),
        channels: codec.channels,
    });
    for (axis, pass) in passes.iter().enumerate().take(shape.dimensions()) {
        // Until an axis has had its pass, its padding holds nothing.
        let origin = array::from_fn(|other| if other > axis { passes[other].padding } else { 0 });
        let size = array::from_fn(|other| if other > axis { from.size()[other] } else { to.size()[other] });
        let to = to.part(origin, size);
        if axis == 0 { filter_rows(pass, from, &codec, to)? } else { filter_columns(pass, axis, to)? }
    }
    Ok(())
}

fn filter_rows(pass: &Pass, from: Grid<'_>, codec: &Codec, mut to: GridMut<'_>) -> Result<()> {
    to.for_tiles(to.strip(8192), 32, &|[left, top, front], mut tile| {
        let (inputs, channels) = (left..left + tile.size()[0] + 2 * REACH, pass.channels);
        // The inputs that are the source's own texels, in order.
        let lead = pass.padding + REACH;
        let inner = inputs.start.max(lead)..inputs.end.min(lead + pass.length);
        with_scratch(inputs.len() * channels, |line| {
            for (y, z) in tile.rows() {
                let texels = |first: usize, count: usize| from.run(first..first + count, top + y, front + z);
                let values =
                    |first: usize, count: usize| (first - left) * channels..(first - left + count) * channels;
                codec.load_values(
                    texels(inner.start - lead, inner.len()),
                    &mut line[values(inner.start, inner.len())],
                );
                for index in (inputs.start..inner.start).chain(inner.end..inputs.end) {
                    match pass.source(index) {
                        Some(x) if inner.contains(&(x + lead)) => {
                            line.copy_within(values(x + lead, 1), (index - left) * channels);
                        }
                        Some(x) => codec.load_values(texels(x, 1), &mut line[values(index, 1)]),
                        None => pass.fill_with_border(&mut line[values(index, 1)]),
                    }
                }
                convolve(line, channels, tile.row(y, z));
            }
        })
    })
}

/// Each tile is a narrow band that runs the whole length of the axis.
fn filter_columns(pass: &Pass, axis: usize, mut to: GridMut<'_>) -> Result<()> {
    let length = to.size()[axis];
    let shape = array::from_fn(|other| match other {
        0 => LANES,
        _ if other == axis => length,
        _ => 1,
    });
    let place = |index: usize| if axis == 1 { (index, 0) } else { (0, index) };
    to.for_tiles(shape, 32, &|_, mut band| {
        let width = band.size()[0] * pass.channels;
        with_scratch((length + 2 * REACH) * width, |lines| {
            for (index, line) in lines.chunks_mut(width).enumerate() {
                match pass.source(index).map(|texel| place(texel + pass.padding)) {
                    Some((y, z)) => bytemuck::cast_slice_mut(line).copy_from_slice(band.row(y, z)),
                    None => pass.fill_with_border(line),
                }
            }
            for index in 0..length {
                let (y, z) = place(index);
                convolve(&lines[index * width..], width, band.row(y, z));
            }
        })
    })
}

/// Sums that are computed side by side: enough to hide the latency of a fused multiply-add.
const LANES: usize = 64;

/// Filters `values`, whose taps are `stride` apart, into the bytes of `f32`s.
fn convolve(values: &[f32], stride: usize, to: &mut [u8]) {
    let to = to.as_chunks_mut().0;
    match to.len() {
        LANES.. => vectorized!(convolve_by::<LANES>, values, stride, to),
        8.. => vectorized!(convolve_by::<8>, values, stride, to),
        _ => vectorized!(convolve_by::<1>, values, stride, to),
    }
}

#[inline(always)]
fn convolve_by<const N: usize>(values: &[f32], stride: usize, to: &mut [[u8; 4]]) {
    for start in (0..to.len()).step_by(N) {
        // The last group steps back to be whole, and computes some sums again.
        let start = start.min(to.len() - N);
        let taps = |tap: usize| &values[start + tap * stride..][..N];
        let mut sums = [0f32; N];
        for k in (1..=REACH).rev() {
            let (before, after) = (taps(REACH - k), taps(REACH + k));
            for lane in 0..N {
                sums[lane] = PREFILTER_TAPS[k].mul_add(before[lane] + after[lane], sums[lane]);
            }
        }
        for ((to, &centre), sum) in to[start..][..N].iter_mut().zip(taps(REACH)).zip(sums) {
            *to = PREFILTER_TAPS[0].mul_add(centre, sum).to_ne_bytes();
        }
    }
}
