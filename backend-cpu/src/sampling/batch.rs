//! Sampling many points at once, with the bits that [`Image`] gives for each alone.

use std::array;

use texelle_core::Filter;

use super::lanes::AxisLanes;
use super::stages::Stages;
use super::{Detail, Footprint, Image};
use crate::codec::{Codec, with_channels};
use crate::memory::MAX_LEVELS;
use crate::simd::vectorized;

/// Points in a batch: one for each bit of a mask.
pub const LANES: usize = u64::BITS as usize;

/// A tap or value for each lane, with the source's channels interleaved.
pub type Values = [f32; 4 * LANES];

/// Points to sample, and the room to do it in. Lanes that the caller leaves alone are sampled too.
#[repr(C, align(64))]
pub struct Batch {
    /// The coordinates along x, y and z.
    pub positions: [[f32; LANES]; 3],
    /// Layers, which are clamped to the last.
    pub layers: [u32; LANES],
    /// The result, and two for the terms of its sums.
    values: [Values; 3],
    texels: [u8; 16 * LANES],
    axes: [AxisLanes; 3],
    #[cfg(target_arch = "x86_64")]
    room: super::avx2::Room,
    /// It is large, so it is cleared only if it is needed.
    stages: Option<Stages>,
}

impl Batch {
    pub fn new() -> Self {
        Self {
            positions: [[0.0; _]; 3],
            layers: [0; _],
            values: [[0.0; _]; 3],
            texels: [0; _],
            axes: [AxisLanes::EMPTY; 3],
            #[cfg(target_arch = "x86_64")]
            room: super::avx2::Room::new(),
            stages: None,
        }
    }

    /// Whether batches can sample an image.
    pub fn suits(image: &Image<'_>) -> bool {
        !image.shape.is_cube() && image.levels[0].rulers.iter().all(AxisLanes::suits)
    }

    /// The bytes of the nearest texel in each lane. Lanes in the mask `behind` are the border.
    pub fn copy_nearest(&mut self, image: &Image<'_>, level: usize, behind: u64) -> &[u8] {
        self.place(image, level, Filter::Nearest, None);
        let border = behind
            | self.stages.get_or_insert_with(Stages::new).nearest(image, level, &self.axes, &mut self.texels);
        if border != 0 {
            let (bytes, mut texel) = (image.codec.bytes, [0; 16]);
            image.codec.store_value(image.border(), &mut texel[..bytes]);
            lanes_of(border)
                .for_each(|lane| self.texels[lane * bytes..][..bytes].copy_from_slice(&texel[..bytes]));
        }
        &self.texels
    }

    /// The sample in each lane, as a texel of `target`. Lanes in the mask `behind` are the border.
    pub fn sample(&mut self, image: &Image<'_>, footprint: &Footprint, behind: u64, target: &Codec) -> &[u8] {
        if footprint.count > 1 {
            return self.sample_each(image, &[*footprint; LANES], behind, target);
        }
        #[cfg(target_arch = "x86_64")]
        if let (Detail { filter: Filter::Linear, levels }, 0) = (footprint.detail, behind)
            && levels.weights[1] == 0.0
            && super::avx2::bilinear(
                image,
                levels.first as usize,
                &self.positions,
                &mut self.room,
                target,
                &mut self.texels,
            )
        {
            return &self.texels;
        }
        self.blend_levels(image, footprint.detail, None);
        paint(behind, &image.sampler.border_f32(), image.codec.channels, &mut self.values[0]);
        self.store(image, 1.0, target)
    }

    /// As [`sample`](Self::sample), with a footprint for each lane that is in use.
    pub fn sample_each(
        &mut self,
        image: &Image<'_>,
        footprints: &[Footprint],
        behind: u64,
        target: &Codec,
    ) -> &[u8] {
        match image.codec.channels {
            1 => vectorized!(Self::average::<1>, &mut *self, image, footprints),
            2 => vectorized!(Self::average::<2>, &mut *self, image, footprints),
            3 => vectorized!(Self::average::<3>, &mut *self, image, footprints),
            _ => vectorized!(Self::average::<4>, &mut *self, image, footprints),
        }
        paint(behind, &image.sampler.border_f32(), image.codec.channels, &mut self.values[0]);
        self.store(image, 1.0, target)
    }

    /// The derivative along an axis in each lane, as a texel of `target`.
    pub fn derivative(&mut self, image: &Image<'_>, detail: Detail, axis: usize, target: &Codec) -> &[u8] {
        self.blend_levels(image, detail, Some(axis));
        self.store(image, 0.0, target)
    }

    fn store(&mut self, image: &Image<'_>, missing_alpha: f32, target: &Codec) -> &[u8] {
        let ([values, spare, _], channels) = (&mut self.values, image.codec.channels);
        let values =
            with_channels(&mut values[..channels * LANES], channels, spare, target.channels, missing_alpha);
        target.store_values(values, &mut self.texels[..target.bytes * LANES]);
        &self.texels
    }

    /// The whole batch is filtered at each level that any lane needs, and each lane takes what it does.
    #[inline(always)]
    fn average<const C: usize>(&mut self, image: &Image<'_>, footprints: &[Footprint]) {
        let filters = [image.sampler.mag_filter, image.sampler.min_filter];
        let (mut users, mut most) = ([[0u64; 2]; MAX_LEVELS + 1], 1);
        for (lane, Footprint { detail: Detail { filter, levels }, count, .. }) in
            footprints.iter().enumerate()
        {
            let (level, filter) = (levels.first as usize, usize::from(*filter != filters[0]));
            users[level][filter] |= 1 << lane;
            users[level + 1][filter] |= u64::from(levels.weights[1] != 0.0) << lane;
            most = most.max(*count);
        }

        let centres = self.positions;
        self.values[0].fill(-0.0);
        for k in 0..most {
            let mut active = 0;
            for (lane, footprint) in
                footprints.iter().enumerate().filter(|(_, footprint)| k < footprint.count)
            {
                active |= 1 << lane;
                for axis in (0..3).filter(|_| footprint.count > 1) {
                    self.positions[axis][lane] = footprint.shifted(k, axis, centres[axis][lane]);
                }
            }
            self.values[1].fill(-0.0);
            for (level, users) in users.iter().enumerate() {
                for (filter, users) in
                    filters.into_iter().zip(users).filter(|&(_, users)| users & active != 0)
                {
                    self.filter(image, level, filter, None, 2);
                    let [_, blends, values] =
                        self.values.each_mut().map(|values| values.as_chunks_mut::<C>().0);
                    for lane in lanes_of(users & active) {
                        let levels = &footprints[lane].detail.levels;
                        let weight = levels.weights[level - levels.first as usize];
                        for c in 0..C {
                            blends[lane][c] = weight.mul_add(values[lane][c], blends[lane][c]);
                        }
                    }
                }
            }
            // A lane that is done adds −0, which changes nothing.
            let [sums, blends, _] = &mut self.values;
            sums.iter_mut().zip(blends).take(C * LANES).for_each(|(sum, blend)| *sum += *blend);
        }
        for (sums, footprint) in
            self.values[0].as_chunks_mut::<C>().0.iter_mut().zip(footprints).filter(|_| most > 1)
        {
            sums.iter_mut().for_each(|sum| *sum *= 1.0 / footprint.count as f32);
        }
    }

    fn blend_levels(&mut self, image: &Image<'_>, detail: Detail, slope: Option<usize>) {
        #[inline(always)]
        fn blend(near: f32, finer: &mut Values, far: f32, coarser: &Values) {
            for (value, &coarser) in finer.iter_mut().zip(coarser) {
                *value = far.mul_add(coarser, near * *value);
            }
        }

        let (level, [near, far, ..]) = (detail.levels.first as usize, detail.levels.weights);
        self.filter(image, level, detail.filter, slope, 0);
        // The fraction is under 1, so the nearer level always has a weight.
        if far != 0.0 {
            self.filter(image, level + 1, detail.filter, slope, 1);
            let [finer, coarser, _] = &mut self.values;
            vectorized!(blend, near, finer, far, &*coarser);
        }
    }

    /// Sets `values[into]`.
    fn filter(&mut self, image: &Image<'_>, level: usize, filter: Filter, slope: Option<usize>, into: usize) {
        if slope.is_some() && filter == Filter::Nearest {
            return self.values[into].fill(0.0);
        }
        self.place(image, level, filter, slope);
        let (codec, values) = (&image.codec, &mut self.values[into]);
        #[cfg(target_arch = "x86_64")]
        let fused = super::avx2::filter(image, level, &self.axes, values);
        #[cfg(not(target_arch = "x86_64"))]
        let fused = false;
        let border = if fused {
            0
        } else {
            self.stages.get_or_insert_with(Stages::new).filter(image, level, &self.axes, values)
        };
        if let Some(axis) = slope {
            codec.scale(&mut values[..codec.channels * LANES], [image.levels[level].rulers[axis].scale; 4]);
        }
        paint(
            border,
            &if slope.is_some() { [0.0; 4] } else { image.sampler.border_f32() },
            codec.channels,
            values,
        );
    }

    fn place(&mut self, image: &Image<'_>, level: usize, filter: Filter, slope: Option<usize>) {
        let (rulers, axes) = (&image.levels[level].rulers, image.shape.dimensions());
        for (axis, lanes) in self.axes[..axes].iter_mut().enumerate() {
            vectorized!(
                AxisLanes::place,
                &mut *lanes,
                &rulers[axis],
                filter,
                slope == Some(axis),
                &self.positions[axis]
            );
        }
        if image.layers > 1 {
            let last = image.layers as u32 - 1;
            let (z, layers) = (&mut self.axes[2], self.layers.map(|layer| layer.min(last) as i32));
            (z.first, z.least, z.most) =
                (layers, layers.into_iter().fold(i32::MAX, i32::min), layers.into_iter().fold(0, i32::max));
        }
    }
}

/// The lanes that a mask has a bit for.
fn lanes_of(mask: u64) -> impl Iterator<Item = usize> {
    let masks = std::iter::successors(Some(mask), |mask| Some(mask & mask.wrapping_sub(1)));
    masks.take_while(|&mask| mask != 0).map(|mask| mask.trailing_zeros() as usize)
}

/// Sets the lanes in a mask to a colour.
#[inline(always)]
pub fn paint(mask: u64, color: &[f32; 4], channels: usize, values: &mut [f32]) {
    fn with<const N: usize>(mask: u64, color: &[f32; 4], values: &mut [f32]) {
        let (color, values) = (array::from_fn(|channel| color[channel]), values.as_chunks_mut::<N>().0);
        lanes_of(mask).for_each(|lane| values[lane] = color);
    }

    match channels {
        _ if mask == 0 => {}
        1 => with::<1>(mask, color, values),
        2 => with::<2>(mask, color, values),
        3 => with::<3>(mask, color, values),
        _ => with::<4>(mask, color, values),
    }
}
