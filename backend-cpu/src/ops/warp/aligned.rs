//! Warps that only scale, flip and shift each axis, which can be filtered one axis at a time.

use std::ops::Range;

use super::{Map, Warp, apply};
use crate::codec::Codec;
use crate::ops::separable::{self, Separable as _};
use crate::sampling::{Detail, Level, Taps};
use crate::simd::vectorized;

pub struct Aligned<'a> {
    pub(super) warp: &'a Warp<'a>,
    rows: [[f32; 4]; 3],
    pub(super) detail: Detail,
    pub(super) level: &'a Level<'a>,
    pub(super) target: &'a Codec,
}

impl<'a> Aligned<'a> {
    /// `None` unless the warp is of this kind, and takes one sample of one level.
    pub fn new(warp: &'a Warp<'a>, target: &'a Codec) -> Option<Self> {
        let (&Map::Affine(rows), image) = (&warp.map, warp.image) else { return None };
        let on_its_axis = |(axis, row): (usize, &[f32; 4])| {
            (0..3).all(|other| other == axis || row[other] == 0.0) && row.iter().all(|m| m.is_finite())
        };
        let footprint = warp.footprint([0; 3], [0.0; 3], 1.0);
        let (detail, level) = (footprint.detail, &image.levels[footprint.detail.levels.first as usize]);
        let suits = rows.iter().enumerate().take(image.shape.dimensions()).all(on_its_axis)
            && !image.shape.is_cube()
            && (footprint.count, detail.levels.weights[1]) == (1, 0.0)
            && target.channels == image.codec.channels
            && !warp.copies_bits(target);
        suits.then_some(Self { warp, rows, detail, level, target })
    }

    /// Every texel of a row is decoded, which pays only if the outputs share enough of them.
    pub fn pays(&self) -> bool {
        let (step, count) = ((self.rows[0][0] * self.level.rulers[0].scale).abs(), self.count(0));
        step <= count as f32 && (count > 2 || step * self.target.channels as f32 <= 6.0)
    }

    /// Whether a tile's rows lie in the source's but for a few taps, and no texel of it is the border itself.
    pub fn suits(&self, corner: [usize; 3], size: [usize; 3]) -> bool {
        const STRAYS: i64 = 8;
        let (columns, direct) = (self.span(0, corner[0]..corner[0] + size[0]), self.level.rulers[0].direct());
        let reaches = |axis: usize, i: usize| {
            self.span(axis, i..i + 1).any(|tap| self.level.rulers[axis].find(tap).is_some())
        };
        (columns.start + STRAYS >= direct.start && columns.end - STRAYS <= direct.end)
            && (0..3).all(|axis| reaches(axis, corner[axis]) && reaches(axis, corner[axis] + size[axis] - 1))
    }

    #[inline(always)]
    pub(super) fn taps(&self, axis: usize, i: usize) -> Taps {
        let (image, index) = (self.warp.image, i + self.warp.origin[axis]);
        if axis >= image.shape.dimensions() {
            return Taps {
                first: if axis == 2 { index.min(image.layers - 1) as i64 } else { 0 },
                ..Taps::SINGLE
            };
        }
        let position = apply(self.rows[axis], [index as f32 + 0.5; 3]);
        Taps::new(self.detail.filter, self.level.rulers[axis].texels(position), false)
    }
}

impl separable::Separable for Aligned<'_> {
    fn lanes(&self) -> usize {
        self.target.channels
    }

    fn count(&self, axis: usize) -> usize {
        self.taps(axis, 0).count
    }

    fn weigh(&self, axis: usize, i: usize, weights: &mut [f32]) -> i64 {
        let taps = vectorized!(Self::taps, self, axis, i);
        weights.iter_mut().zip(taps.weights).for_each(|(to, weight)| *to = weight);
        taps.first
    }

    fn load(&self, x: Range<i64>, y: i64, z: i64, taps: &mut [f32]) {
        let image = self.warp.image;
        self.level.load(&image.codec, image.border_tap, x, [y, z], taps);
    }

    fn store(&self, sums: &mut [f32], texels: &mut [u8]) {
        let codec = &self.warp.image.codec;
        codec.scale(sums, codec.per_unit);
        self.target.store_values(sums, texels);
    }

    #[cfg(target_arch = "x86_64")]
    fn fold_and_store(&self, terms: separable::Terms<'_>, texels: &mut [u8]) -> bool {
        separable::avx2::sum_to_bytes(terms, &self.warp.image.codec, self.target, texels)
    }
}
