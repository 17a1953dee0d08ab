//! Warps that only scale, flip and shift each axis, which can be filtered one axis at a time.

use std::array;
use std::cell::Cell;
use std::ops::Range;

use texelle_core::backend::exact::{Affine, MAX_TAPS, Position};
use texelle_core::{Coordinates, Outside, Result};

use super::Warp;
use crate::addressing::{Addressing, Level};
use crate::codec::Codec;
use crate::elements::ElementsMut;
use crate::ops::separable::{self, Separable, Sum};
use crate::patch::Index;
use crate::rows::Rows;
use crate::sampling::{Sampling, texel_coordinate};
use crate::simd::vectorized;
use crate::taps::Weights;
use crate::threads;

/// Such a warp, from one level, between two grids whose formats have the same channels.
pub struct Aligned<'a> {
    pub warp: &'a Warp<'a>,
    sampling: &'a Sampling<'a, f32>,
    pub affine: Affine,
    pub weights: &'a Weights<f32>,
    level: &'a Level<'a>,
    /// Texels of the level for each of level 0, if the source has several.
    pub level_scale: Option<[f32; 3]>,
    pub source: Codec,
    pub target: Codec,
}

impl<'a> Aligned<'a> {
    pub fn new(
        warp: &'a Warp<'a>,
        sampling: &'a Sampling<'a, f32>,
        to: &mut ElementsMut<'_>,
    ) -> Option<Self> {
        #[cfg(test)]
        if crate::tests::PLAIN.get() {
            return None;
        }
        let (image, map) = (warp.image, warp.map);
        let (matrix, affine) = (map.has_one_matrix() && map.field.is_none()).then(|| map.matrix(0))?;
        let on_its_axis =
            |(axis, row): (usize, &[i128; 4])| (0..3).all(|other| other == axis || row[other] == 0);
        let affine = affine.filter(|affine| affine.rows.iter().enumerate().all(on_its_axis))?;
        let footprint = warp.affine_footprint(&matrix.rounded());
        let (level, weights) = (&image.levels[footprint.level], &sampling.weights[footprint.filter]);
        let scale =
            |axis| if axis < level.axes().len() { image.level_scale(footprint.level, axis) } else { 1.0 };
        let level_scale = (image.levels.len() > 1).then(|| array::from_fn(scale));
        let (source, target) = (Codec::new(level.elements().format()?), Codec::new(to.format()?));
        let suits = (footprint.probes, footprint.fraction) == (1, 0.0)
            && source.channels == target.channels
            && !image.sampler.straight_alpha
            && !level.axes().iter().any(|axis| axis.alone_in_border)
            && to.grid(0).is_some()
            && to.channel(0).rounds_to_even();
        let aligned = Self { warp, sampling, affine, weights, level, level_scale, source, target };
        (suits && aligned.rows(0).is_some()).then_some(aligned)
    }

    /// The source of one entry of the target's batch. Its z counts layers, if the target's does.
    pub fn rows(&self, entry: usize) -> Option<Rows<'a>> {
        let elements = self.level.elements();
        let grid = match self.warp.map.entry_axis() {
            2 => elements.with_z_and_batch_swapped().grid(0),
            _ => elements.grid(entry),
        }?;
        let axis = |axis: usize| {
            self.level.axes().get(axis).copied().unwrap_or(Addressing::clamped(grid.size()[axis]))
        };
        Some(Rows { grid, axes: array::from_fn(axis) })
    }

    /// Fills a part of the target.
    pub fn fill(&self, mut to: ElementsMut<'_>) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if let Some(stretch) = super::stretched::Stretch::new(self) {
            return stretch.fill(to);
        }
        if !self.pays() {
            return self.warp.in_patches::<f32, _>(self.sampling, to);
        }
        let fills_threads = to.size().iter().product::<usize>() >= 4 * threads::thread_count() * 2048 * 128;
        let shape = match to.size() {
            [_, _, (2..), _] if self.level.axes().len() == 3 => [256, 32, 32, 1],
            // Long rows are quicker, unless they leave threads idle, or a margin takes whole tiles from them.
            size if fills_threads && self.suits(to.start(), size) => [2048, 128, 1, 1],
            _ => [512, 128, 1, 1],
        };
        let mut shape = to.tile_shape(shape, 8192);
        shape[0] = shape[0].min(4096);
        to.for_tiles(shape, 128, &|mut tile| {
            if !(self.suits(tile.start(), tile.size()) && self.filter(&mut tile)?) {
                self.warp.fill_tile::<f32, _>(self.sampling, &mut tile);
            }
            Ok(())
        })
    }

    /// Fills a tile, and says whether all its sums were finite.
    fn filter(&self, tile: &mut ElementsMut<'_>) -> Result<bool> {
        let ([x, y, z, first], finite) = (tile.start(), Cell::new(true));
        for entry in first..first + tile.size()[3] {
            let Some((rows, to)) = self.rows(entry).zip(tile.grid(entry)) else { return Ok(false) };
            let finite = Some(&finite).filter(|_| self.warp.image.can_overflow);
            separable::filter::<Sum>(&Entry { aligned: self, rows, finite }, [x, y, z], to)?;
        }
        Ok(finite.get())
    }

    /// Every texel of a row is decoded, which pays only if the outputs share enough of them.
    pub fn pays(&self) -> bool {
        let scale = self.level_scale.map_or(1.0, |scale| scale[0]);
        let (step, count) = (self.affine.rows[0][0].abs() as f32 / 2f32.powi(64) * scale, self.count(0));
        let shares = step <= count as f32 && (count > 2 || step * self.target.channels as f32 <= 6.0);
        shares && !self.warp.image.picks()
    }

    /// Whether a tile's rows lie in the source's but for a few taps, its positions keep their order, and no texel
    /// of it is the border itself.
    pub fn suits(&self, start: Index, size: Index) -> bool {
        const STRAYS: i64 = 8;
        self.level.axes().iter().enumerate().all(|(index, axis)| {
            [start[index], start[index] + size[index] - 1].into_iter().all(|i| {
                let (position, first) = (self.position(index, i), self.taps(index, i).0);
                let (mut taps, direct) = (first..first + self.count(index) as i64, axis.direct());
                let confined = position.confined(axis.outside, axis.mode, axis.length, self.weights.knots());
                confined.is_some_and(|(confined, _)| confined == position || axis.outside == Outside::Clamp)
                    && (index > 0 || taps.start + STRAYS >= direct.start && taps.end - STRAYS <= direct.end)
                    && taps.any(|tap| axis.find(tap).is_some())
            })
        })
    }

    fn count(&self, axis: usize) -> usize {
        if axis < self.level.axes().len() { self.weights.filter.taps() } else { 1 }
    }

    #[inline(always)]
    fn position(&self, axis: usize, i: usize) -> Position<f32> {
        let (row, knots) = (&self.affine.rows[axis], self.weights.knots());
        let index = row[axis] * (i as i128 + i128::from(self.warp.map.mapping.origin[axis])) + row[3];
        let Some(scale) = self.level_scale else { return Position::of_fixed(index, knots) };
        let coordinate =
            texel_coordinate::<f32>(Position::of_fixed(index, texelle_core::backend::exact::Knots::Centres));
        Position::of_coordinate(coordinate * scale[axis], Coordinates::Texels, 0, knots)
    }

    /// The first tap of an output that is not the border, and the weights from there on.
    #[inline(always)]
    pub fn taps(&self, index: usize, i: usize) -> (i64, [f32; MAX_TAPS]) {
        let Some(axis) = self.level.axes().get(index) else {
            let layer = if index == self.warp.map.entry_axis() { self.warp.map.entry([i; 4]) } else { 0 };
            return (layer as i64, [1.0; _]);
        };
        let position = self.position(index, i);
        let confined = position.confined(axis.outside, axis.mode, axis.length, self.weights.knots());
        self.weights.at(index, confined.map_or(position, |(position, _)| position))
    }

    /// The border, as a tap.
    pub fn border_tap(&self) -> [f32; 4] {
        array::from_fn(|channel| self.warp.image.border(channel) as f32 * self.source.unit[channel])
    }
}

/// The filter for one entry of the target's batch.
struct Entry<'a> {
    aligned: &'a Aligned<'a>,
    rows: Rows<'a>,
    /// Whether all sums so far were finite, if any can overflow.
    finite: Option<&'a Cell<bool>>,
}

impl Separable for Entry<'_> {
    fn lanes(&self) -> usize {
        self.aligned.target.channels
    }

    fn count(&self, axis: usize) -> usize {
        self.aligned.count(axis)
    }

    fn weigh(&self, axis: usize, i: usize, weights: &mut [f32]) -> i64 {
        let (first, found) = vectorized!(Aligned::taps, self.aligned, axis, i);
        weights.iter_mut().zip(found).for_each(|(to, weight)| *to = weight);
        first
    }

    fn load(&self, x: Range<i64>, y: i64, z: i64, taps: &mut [f32]) {
        self.rows.load(&self.aligned.source, self.aligned.border_tap(), x, [y, z], taps);
    }

    fn store(&self, sums: &mut [f32], texels: &mut [u8]) {
        #[inline(always)]
        fn all_finite(sums: &[f32]) -> bool {
            sums.iter().fold(true, |all, sum| all & (sum.abs() <= f32::MAX))
        }

        let Aligned { source, target, .. } = self.aligned;
        self.finite.inspect(|finite| finite.set(finite.get() && vectorized!(all_finite, &*sums)));
        source.scale(sums, source.per_unit);
        target.store_values(sums, texels);
    }

    #[cfg(target_arch = "x86_64")]
    fn fold_and_store(&self, terms: separable::Terms<'_>, texels: &mut [u8]) -> bool {
        self.finite.is_none()
            && separable::avx2::sum_to_bytes(terms, &self.aligned.source, &self.aligned.target, texels)
    }
}
