//! Filtering a batch of any format and address mode, on any CPU.
//!
//! The work goes in stages, each a short loop over all lanes: find the taps, gather their bytes, decode
//! those, and sum. Only the gather is scalar, and only the decoding knows formats.

use std::array;

use texelle_core::Address;

use super::Image;
use super::batch::{LANES, Values, paint};
use super::lanes::AxisLanes;
use super::taps::Ruler;
use crate::grid::Grid;
use crate::simd::vectorized;

/// What one stage hands to the next.
#[repr(C, align(64))]
pub struct Stages {
    /// The bytes of up to four taps along x, one tap after the other.
    texels: [u8; 4 * 16 * LANES],
    /// The terms of the sums along x, y and z, one term after the other.
    terms: [[f32; 4 * 4 * LANES]; 3],
    found: [Found; 3],
}

/// The taps of one axis, found in a grid.
#[repr(C, align(64))]
struct Found {
    /// Bytes from the first stored texel to each tap. A tap of the border lies at the nearest edge.
    offsets: [[usize; LANES]; 4],
    /// The weight of each tap, repeated for each channel.
    weights: [Values; 4],
    /// For each tap, a bit for each lane where it is the border.
    border: [u64; 4],
    count: usize,
}

impl Stages {
    pub fn new() -> Self {
        Self {
            texels: [0; _],
            terms: [[0.0; _]; 3],
            found: [const { Found { offsets: [[0; _]; 4], weights: [[0.0; _]; 4], border: [0; 4], count: 0 } };
                3],
        }
    }

    /// Copies the bytes of each lane's one tap, and gives the mask of lanes that are the border instead.
    pub fn nearest(
        &mut self,
        image: &Image<'_>,
        level: usize,
        axes: &[AxisLanes; 3],
        texels: &mut [u8],
    ) -> u64 {
        let border = self.find(image, level, axes);
        gather(&image.levels[level].grid, &self.found, [0, 0], texels);
        border
    }

    /// Sets each lane's value, and gives the mask of lanes that are the border itself instead.
    pub fn filter(
        &mut self,
        image: &Image<'_>,
        level: usize,
        axes: &[AxisLanes; 3],
        values: &mut Values,
    ) -> u64 {
        let (codec, border) = (&image.codec, self.find(image, level, axes));
        if border == u64::MAX {
            return border;
        }
        for (found, axis) in self.found.iter_mut().zip(axes).filter(|(_, axis)| axis.count > 1) {
            match codec.channels {
                1 => vectorized!(repeat::<1>, axis, &mut found.weights),
                2 => vectorized!(repeat::<2>, axis, &mut found.weights),
                3 => vectorized!(repeat::<3>, axis, &mut found.weights),
                _ => vectorized!(repeat::<4>, axis, &mut found.weights),
            }
        }
        let (run, Self { texels, terms: [taps, rows, slices], found }) = (codec.channels * LANES, self);
        sum(&found[2], slices, &mut values[..run], |slices| {
            for k in 0..found[2].count {
                sum(&found[1], rows, &mut slices[k * run..][..run], |rows| {
                    for j in 0..found[1].count {
                        gather(&image.levels[level].grid, found, [j, k], texels);
                        let row = &mut rows[j * run..][..run];
                        sum(&found[0], taps, row, |taps| decode(image, found, [j, k], texels, taps));
                    }
                });
            }
        });
        codec.scale(&mut values[..run], codec.per_unit);
        border
    }

    fn find(&mut self, image: &Image<'_>, level: usize, axes: &[AxisLanes; 3]) -> u64 {
        let (level, mut border) = (&image.levels[level], 0);
        for (axis, found) in self.found.iter_mut().enumerate() {
            vectorized!(
                Found::find,
                &mut *found,
                &axes[axis],
                level.rulers[axis],
                level.grid.strides()[axis]
            );
            border |= found.border[..found.count].iter().fold(u64::MAX, |all, tap| all & tap);
        }
        border
    }
}

impl Found {
    /// [`Ruler::find`] for each tap.
    #[inline(always)]
    fn find(&mut self, lanes: &AxisLanes, ruler: Ruler, stride: usize) {
        let [padded, origin, stored] = [ruler.padded as i32, ruler.origin as i32, ruler.stored as i32];
        let inside = lanes.least >= 0 && lanes.most < padded;
        (self.count, self.border) = (lanes.count, [0; 4]);
        if stored == 1 && lanes.count == 1 && ruler.mode != Address::ClampToBorder {
            return self.offsets[0].fill(0);
        }
        for tap in 0..lanes.count {
            let mut indices = [0; LANES];
            let taps = indices.iter_mut().zip(&lanes.first).map(|(index, first)| (index, first + tap as i32));
            match ruler.mode {
                Address::Repeat if !inside => taps.for_each(|(index, tap)| *index = modulo(tap, padded)),
                Address::MirrorRepeat if !inside => taps.for_each(|(index, tap)| {
                    let phase = modulo(tap, 2 * padded);
                    *index = phase.min(2 * padded - 1 - phase);
                }),
                _ => taps.for_each(|(index, tap)| *index = tap.max(0).min(padded - 1)),
            }
            if ruler.mode == Address::ClampToBorder && !inside {
                for (lane, (&index, first)) in indices.iter().zip(&lanes.first).enumerate() {
                    self.border[tap] |= u64::from(index != first + tap as i32) << lane;
                }
            }
            for (offset, &index) in self.offsets[tap].iter_mut().zip(&indices) {
                let index = if index < origin { index - origin + padded } else { index - origin };
                // This unsigned limit is what keeps every read within the grid.
                *offset = (index as u32).min(stored as u32 - 1) as usize * stride;
            }
        }
    }
}

/// `rem_euclid` for a positive period, in a form that vectorises. The quotient of two `i32`s is never
/// rounded across an integer in `f64`, and the other steps are exact.
#[inline(always)]
fn modulo(index: i32, period: i32) -> i32 {
    let (index, period) = (f64::from(index), f64::from(period));
    // SAFETY: the remainder lies from 0 to the period.
    unsafe { (index - (index / period).floor() * period).to_int_unchecked() }
}

#[inline(always)]
fn repeat<const N: usize>(axis: &AxisLanes, repeated: &mut [Values; 4]) {
    for (weights, repeated) in axis.weights.iter().zip(repeated).take(axis.count) {
        for (repeated, &weight) in repeated.as_chunks_mut().0.iter_mut().zip(weights) {
            *repeated = [weight; N];
        }
    }
}

/// Copies the bytes of every tap along x, for one tap along y and one along z. All were found in `grid`.
fn gather(grid: &Grid<'_>, found: &[Found; 3], row: [usize; 2], texels: &mut [u8]) {
    fn sized<const N: usize>(grid: &Grid<'_>, found: &[Found; 3], row: [usize; 2], texels: &mut [u8]) {
        match found[0].count {
            1 => counted::<N, 1>(grid, found, row, texels),
            2 => counted::<N, 2>(grid, found, row, texels),
            _ => counted::<N, 4>(grid, found, row, texels),
        }
    }

    fn counted<const N: usize, const K: usize>(
        grid: &Grid<'_>,
        [x, y, z]: &[Found; 3],
        [j, k]: [usize; 2],
        texels: &mut [u8],
    ) {
        let taps = &mut texels.as_chunks_mut::<N>().0.as_chunks_mut::<LANES>().0[..K];
        for (lane, (y, z)) in y.offsets[j].iter().zip(&z.offsets[k]).enumerate() {
            for (tap, x) in taps.iter_mut().zip(&x.offsets) {
                // SAFETY: `find` limits each offset to its axis of the grid, whose elements have `N` bytes.
                tap[lane] = unsafe { grid.read_at(x[lane] + y + z) };
            }
        }
    }

    match grid.strides()[0] {
        1 => sized::<1>(grid, found, row, texels),
        2 => sized::<2>(grid, found, row, texels),
        3 => sized::<3>(grid, found, row, texels),
        4 => sized::<4>(grid, found, row, texels),
        6 => sized::<6>(grid, found, row, texels),
        8 => sized::<8>(grid, found, row, texels),
        12 => sized::<12>(grid, found, row, texels),
        16 => sized::<16>(grid, found, row, texels),
        bytes => unreachable!("no format has {bytes} bytes"),
    }
}

/// Turns gathered bytes into taps, and puts in the border's.
fn decode(image: &Image<'_>, [x, y, z]: &[Found; 3], [j, k]: [usize; 2], texels: &[u8], taps: &mut [f32]) {
    let codec = &image.codec;
    codec.load_taps(&texels[..x.count * codec.bytes * LANES], taps);
    for (i, border) in x.border[..x.count].iter().enumerate() {
        let tap = &mut taps[i * codec.channels * LANES..];
        paint(border | y.border[j] | z.border[k], &image.border_tap, codec.channels, tap);
    }
}

/// The ordered sum along an axis. `compute` writes its terms, one after the other, in a part of `room`.
#[inline(always)]
fn sum(axis: &Found, room: &mut [f32], sums: &mut [f32], compute: impl FnOnce(&mut [f32])) {
    // A sum of one term is that term.
    compute(if axis.count == 1 { &mut *sums } else { &mut room[..axis.count * sums.len()] });
    match axis.count {
        1 => {}
        2 => vectorized!(add_up::<2>, &axis.weights, &*room, sums),
        _ => vectorized!(add_up::<4>, &axis.weights, &*room, sums),
    }
}

#[inline(always)]
fn add_up<const K: usize>(weights: &[Values; 4], terms: &[f32], sums: &mut [f32]) {
    let (length, sums) = (sums.len(), sums.as_chunks_mut::<LANES>().0);
    for (part, sums) in sums.iter_mut().enumerate() {
        let taps: [_; K] = array::from_fn(|k| {
            (&weights[k].as_chunks::<LANES>().0[part], &terms[k * length..].as_chunks::<LANES>().0[part])
        });
        for (i, result) in sums.iter_mut().enumerate() {
            let mut sum = -0.0;
            for (weights, terms) in taps {
                let with_term = weights[i].mul_add(terms[i], sum);
                sum = if weights[i] == 0.0 { sum } else { with_term };
            }
            *result = sum;
        }
    }
}
