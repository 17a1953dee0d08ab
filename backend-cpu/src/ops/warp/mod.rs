//! Warps: from each output texel to its source position and gradients.

mod aligned;
mod shifted;
#[cfg(target_arch = "x86_64")]
mod stretched;

use std::array;

use arrayvec::ArrayVec;
use texelle_core::{Filter, LevelFilter, Result};

pub use self::aligned::Aligned;
#[cfg(target_arch = "x86_64")]
pub use self::stretched::Stretch;
use super::batches::{Run, fill_in_batches};
use super::copy::copy;
use super::separable::{self, Sum};
use crate::codec::Codec;
use crate::grid::{Grid, GridMut};
use crate::sampling::{Batch, Footprint, Image, LANES, Point};
use crate::simd::{prefetch, vectorized};
use crate::threads;

pub enum Map<'a> {
    Affine([[f32; 4]; 3]),
    Projective([[f32; 4]; 4]),
    Field(Grid<'a>, Codec),
}

pub struct Warp<'a> {
    pub image: &'a Image<'a>,
    pub map: Map<'a>,
    /// Where the target lies in the whole output.
    pub origin: [usize; 3],
    /// The axes of the target's shape.
    pub axes: usize,
}

#[inline(always)]
fn apply(row: [f32; 4], [x, y, z]: [f32; 3]) -> f32 {
    row[0].mul_add(x, row[1].mul_add(y, row[2].mul_add(z, row[3])))
}

impl Warp<'_> {
    pub fn run(&self, (mut to, target): (GridMut<'_>, Codec)) -> Result<()> {
        let Some((corner, from)) = self.shifted(to.size(), &target) else {
            return self.sample([0; 3], to, &target);
        };
        copy(from, to.part(corner, from.size()))?;
        // The rest is a slab on each side of the copy.
        let (mut origin, mut size) = ([0; 3], to.size());
        for axis in (0..3).rev() {
            let copied = corner[axis]..corner[axis] + from.size()[axis];
            for slab in [0..copied.start, copied.end..size[axis]].into_iter().filter(|slab| !slab.is_empty())
            {
                (origin[axis], size[axis]) = (slab.start, slab.len());
                self.sample(origin, to.part(origin, size), &target)?;
            }
            (origin[axis], size[axis]) = (copied.start, copied.len());
        }
        Ok(())
    }

    /// Fills the part of the target that starts at `origin`.
    fn sample(&self, origin: [usize; 3], mut to: GridMut<'_>, target: &Codec) -> Result<()> {
        let aligned = Aligned::new(self, target);
        #[cfg(target_arch = "x86_64")]
        if let Some(stretch) = aligned.as_ref().and_then(Stretch::new) {
            return stretch.fill(origin, to);
        }
        let aligned = aligned.filter(Aligned::pays);
        let flat = to.size()[2] == 1 || self.image.shape.dimensions() < 3;
        let fills_threads = to.size().iter().product::<usize>() >= 4 * threads::thread_count() * 2048 * 128;
        let shape = match (to.size(), &aligned) {
            ([_, 1, 1], _) => [4096, 1, 1],
            // Long rows are quicker, unless they leave threads idle, or a margin takes whole tiles from them.
            (size, Some(aligned)) if flat && fills_threads && aligned.suits(origin, size) => {
                [2048, 128, to.strip(8192)[2]]
            }
            (_, Some(_)) if flat => [512, 128, to.strip(8192)[2]],
            (_, Some(_)) => [256, 32, 32],
            // A compact tile keeps its part of the source in the cache, whichever way the map turns.
            (_, None) if flat => [64, 128, to.strip(8192)[2]],
            (_, None) => [32, 16, 16],
        };
        let in_batches = Batch::suits(self.image) && (self.is_uniform() || !self.copies_bits(target));
        let fill = if in_batches { Self::fill_in_batches } else { Self::fill_one_by_one };
        to.for_tiles(shape, 128, &|corner, tile| {
            let corner = array::from_fn(|axis| origin[axis] + corner[axis]);
            match &aligned {
                Some(aligned) if aligned.suits(corner, tile.size()) => {
                    separable::filter::<Sum>(aligned, corner, tile)?
                }
                _ => fill(self, corner, tile, target),
            }
            Ok(())
        })
    }

    pub(super) fn fill_one_by_one(
        &self,
        [left, top, front]: [usize; 3],
        mut tile: GridMut<'_>,
        target: &Codec,
    ) {
        let copies_bits = self.copies_bits(target);
        for (y, z) in tile.rows() {
            for (x, texel) in tile.row(y, z).chunks_mut(target.bytes).enumerate() {
                vectorized!(
                    Self::texel,
                    self,
                    [left + x, top + y, front + z],
                    copies_bits,
                    target,
                    &mut *texel
                );
            }
        }
    }

    /// Whether the footprint is the same everywhere.
    fn is_uniform(&self) -> bool {
        self.image.levels.len() == 1 || matches!(self.map, Map::Affine(_))
    }

    fn fill_in_batches(&self, corner: [usize; 3], tile: GridMut<'_>, target: &Codec) {
        let (image, footprint) = (self.image, self.footprint([0; 3], [0.0; 3], 1.0));
        let (copies_bits, level) = (self.copies_bits(target), footprint.detail.levels.first as usize);
        vectorized!(Self::prefetch_source, self, corner, tile.size());
        fill_in_batches(corner, tile, &|batch, runs| {
            let behind = runs
                .iter()
                .fold(0, |behind, run| behind | vectorized!(Self::positions, self, run, &mut *batch));
            if copies_bits {
                batch.copy_nearest(image, level, behind)
            } else if self.is_uniform() {
                batch.sample(image, &footprint, behind, target)
            } else {
                let mut footprints = ArrayVec::new();
                runs.iter()
                    .for_each(|run| vectorized!(Self::footprints, self, run, footprint, &mut footprints));
                batch.sample_each(image, &footprints, behind, target)
            }
        });
    }

    /// Starts to load the box around a tile's corners in the source, if the tile will read much of it and
    /// the cache can hold it. The CPU cannot foresee a walk that crosses rows.
    #[inline(always)]
    fn prefetch_source(&self, corner: [usize; 3], size: [usize; 3]) {
        const MOST_BYTES: usize = 256 << 10;
        let (image, level) = (self.image, &self.image.levels[0]);
        let (mut least, mut most) = ([usize::MAX; 3], [0; 3]);
        for which in 0..8 {
            let index = array::from_fn(|axis| corner[axis] + (which >> axis & 1) * (size[axis] - 1));
            let Some((position, _)) = self.position(index) else { return };
            for (axis, ruler) in level.rulers.iter().enumerate() {
                let texel = if axis < image.shape.dimensions() {
                    position[axis] as i64
                } else {
                    (index[axis] + self.origin[axis]) as i64
                };
                let texel =
                    (texel.saturating_add(ruler.padding - ruler.origin)).clamp(0, ruler.stored - 1) as usize;
                (least[axis], most[axis]) = (least[axis].min(texel), most[axis].max(texel));
            }
        }
        let count: usize = (0..3).map(|axis| most[axis] + 1 - least[axis]).product();
        let dense = count <= 8 * size.iter().product::<usize>();
        if dense && image.levels.len() == 1 && count * image.codec.bytes <= MOST_BYTES {
            for z in least[2]..=most[2] {
                (least[1]..=most[1]).for_each(|y| prefetch(level.grid.run(least[0]..most[0] + 1, y, z)));
            }
        }
    }

    /// [`position`](Self::position) for a run's lanes. It gives a bit for each whose w is not positive.
    #[inline(always)]
    fn positions(&self, run: &Run, batch: &mut Batch) -> u64 {
        let [x, y, z] = array::from_fn(|axis| run.start[axis] + self.origin[axis]);
        let centre = |i: i32| [(x as i32 + i) as f32 + 0.5, y as f32 + 0.5, z as f32 + 0.5];
        let (lanes, mut behind) = (run.lanes.clone(), 0);
        batch.layers[lanes.clone()].fill(z as u32);
        let axes = batch.positions.iter_mut().take(self.image.shape.dimensions());
        let axes = axes.map(|positions| (0..).zip(&mut positions[lanes.clone()]));
        match self.map {
            Map::Affine(rows) => {
                for (positions, row) in axes.zip(rows) {
                    positions.for_each(|(i, position)| *position = apply(row, centre(i)));
                }
            }
            Map::Projective(rows) => {
                for (positions, row) in axes.zip(rows) {
                    positions.for_each(|(i, position)| {
                        *position = apply(row, centre(i)) / apply(rows[3], centre(i))
                    });
                }
                // Rounding keeps order, so w is positive all along a run if it is at both ends.
                let in_front = |i: i32| apply(rows[3], centre(i)) > 0.0;
                if !(in_front(0) && in_front(lanes.len() as i32 - 1)) {
                    (0..).zip(lanes.clone()).for_each(|(i, lane)| behind |= u64::from(!in_front(i)) << lane);
                }
            }
            Map::Field(field, codec) => {
                let displacements = &mut [0.0; 4 * LANES][..lanes.len() * codec.channels];
                codec.load_values(run.of(&field), displacements);
                for (axis, positions) in axes.enumerate() {
                    positions.for_each(|(i, position)| {
                        *position = centre(i)[axis] + displacements[i as usize * codec.channels + axis]
                    });
                }
            }
        }
        behind
    }

    /// Adds the footprint of each texel of a run, or `behind` where its w is not positive.
    #[inline(always)]
    fn footprints(&self, run: &Run, behind: Footprint, footprints: &mut ArrayVec<Footprint, LANES>) {
        let [left, y, z] = run.start;
        for x in left..left + run.lanes.len() {
            footprints.push(match self.position([x, y, z]) {
                Some((position, w)) => self.footprint([x, y, z], position, w),
                None => behind,
            });
        }
    }

    fn copies_bits(&self, target: &Codec) -> bool {
        let Image { format, sampler, levels, .. } = self.image;
        *format == target.format
            && [sampler.mag_filter, sampler.min_filter] == [Filter::Nearest; 2]
            && (levels.len() == 1
                || (sampler.level_filter == LevelFilter::Nearest && sampler.anisotropy == 1))
    }

    #[inline(always)]
    fn texel(&self, index: [usize; 3], copies_bits: bool, target: &Codec, texel: &mut [u8]) {
        let image = self.image;
        let Some((position, w)) = self.position(index) else {
            return target.store_value(image.border(), texel);
        };
        let at = Point { position, layer: (index[2] + self.origin[2]).min(image.layers - 1) };
        let footprint = self.footprint(index, position, w);
        if !copies_bits {
            return target.store_value(image.sample(at, &footprint), texel);
        }
        match image.nearest(footprint.detail.levels.first as usize, at) {
            Some(found) => texel.copy_from_slice(found),
            None => target.store_value(image.border(), texel),
        }
    }

    #[inline(always)]
    fn footprint(&self, index: [usize; 3], position: [f32; 3], w: f32) -> Footprint {
        if self.image.levels.len() == 1 {
            return self.image.detail(0.0).into();
        }
        let mut gradients = [[0.0; 3]; 3];
        for (axis, gradient) in gradients[..self.axes].iter_mut().enumerate() {
            *gradient = self.gradient(index, position, w, axis);
        }
        self.image.footprint(position, &gradients[..self.axes])
    }

    /// The source position of an output texel, and its w; `None` unless that is positive.
    #[inline(always)]
    fn position(&self, index: [usize; 3]) -> Option<([f32; 3], f32)> {
        let centre = array::from_fn(|axis| (index[axis] + self.origin[axis]) as f32 + 0.5);
        match self.map {
            Map::Affine(rows) => Some((rows.map(|row| apply(row, centre)), 1.0)),
            Map::Projective(rows) => {
                let [x, y, z, w] = rows.map(|row| apply(row, centre));
                (w > 0.0).then_some(([x / w, y / w, z / w], w))
            }
            Map::Field(field, codec) => {
                let displacement = codec.value(field.element(index));
                Some((array::from_fn(|axis| centre[axis] + displacement[axis]), 1.0))
            }
        }
    }

    /// How the source position changes along an axis of the output.
    #[inline(always)]
    fn gradient(&self, index: [usize; 3], position: [f32; 3], w: f32, axis: usize) -> [f32; 3] {
        match self.map {
            Map::Affine(rows) => rows.map(|row| row[axis]),
            Map::Projective(rows) => {
                array::from_fn(|r| (-position[r]).mul_add(rows[3][axis], rows[r][axis]) / w)
            }
            Map::Field(field, codec) => {
                let mut difference = [0.0; 3];
                if let Some(last_pair) = field.size()[axis].checked_sub(2) {
                    let [before, after] = [0, 1].map(|step| {
                        let mut index = index;
                        index[axis] = index[axis].min(last_pair) + step;
                        codec.value(field.element(index))
                    });
                    difference = array::from_fn(|r| after[r] - before[r]);
                }
                array::from_fn(|r| difference[r] + f32::from(r == axis))
            }
        }
    }
}
