//! Warps, and the shorter ways that some of them can take.

mod aligned;
mod jacobian;
mod shifted;
#[cfg(target_arch = "x86_64")]
mod stretched;

use std::array;

use texelle_core::Result;
use texelle_core::backend::exact::{Knots, Projective};

use self::aligned::Aligned;
use crate::elements::ElementsMut;
use crate::lanes::Float;
use crate::patch::{Index, Patch, PatchShape};
use crate::positions::{Map, Mapper, Positions};
use crate::sampling::{Footprint, Footprints, Image, Places, Sampling};
use crate::simd::prefetch;

#[derive(Clone, Copy)]
pub struct Warp<'a> {
    pub image: &'a Image<'a>,
    pub map: &'a Map<'a>,
    /// The axes of the target's shape.
    pub axes: usize,
}

impl Warp<'_> {
    /// Finds positions and blends in `f32`.
    pub fn run_single(&self, mut to: ElementsMut<'_>) -> Result<()> {
        let sampling = Sampling::<f32>::new(self.image, Some(0.0));
        let Some(aligned) = Aligned::new(self, &sampling, &mut to) else {
            return self.in_patches::<f32, _>(&sampling, to);
        };
        let Some((start, size)) = aligned.copy_shifted(&mut to)? else { return aligned.fill(to) };
        // The rest is a slab on each side of the copy.
        let (mut corner, mut rest) = (to.start(), to.size());
        for axis in (0..3).rev() {
            let copied = start[axis]..start[axis] + size[axis];
            for slab in [0..copied.start, copied.end..rest[axis]].into_iter().filter(|slab| !slab.is_empty())
            {
                (corner[axis], rest[axis]) = (slab.start, slab.len());
                aligned.fill(to.part(corner, rest))?;
            }
            (corner[axis], rest[axis]) = (copied.start, copied.len());
        }
        Ok(())
    }

    /// Finds positions in `P`, and blends in `R`, by the way that suits every warp.
    pub fn run<P: Float, R: Float>(&self, to: ElementsMut<'_>) -> Result<()> {
        self.in_patches::<P, R>(&Sampling::new(self.image, Some(0.0)), to)
    }

    fn in_patches<P: Float, R: Float>(
        &self,
        sampling: &Sampling<'_, R>,
        mut to: ElementsMut<'_>,
    ) -> Result<()> {
        // A compact tile keeps its part of the source in the cache, whichever way the map turns.
        let compact = if to.size()[2] == 1 || self.image.shape.dimensions() < 3 {
            [64, 128, 1, 1]
        } else {
            [32, 16, 16, 1]
        };
        to.for_tiles(to.tile_shape(compact, 8192), 64 + 64 * self.image.channels(), &|mut tile| {
            self.fill_tile::<P, R>(sampling, &mut tile);
            Ok(())
        })
    }

    fn fill_tile<P: Float, R: Float>(&self, sampling: &Sampling<'_, R>, tile: &mut ElementsMut<'_>) {
        let shape = self.map.patch_shape(tile.size(), 32);
        self.prefetch_source(tile.start(), tile.size());
        sampling.fill(&mut self.walk::<P>(shape, tile.start()), shape, tile);
    }

    /// The places of patches of a shape from [`Map::patch_shape`], the first of which starts at `start`.
    pub fn walk<P: Float>(&self, shape: PatchShape, start: Index) -> impl Places<P> {
        Walk { warp: self, mapper: Mapper::new(self.map, shape, start), rounded: None }
    }

    /// Starts to load the box around a tile's corners in the source, if the tile will read much of it and
    /// the cache can hold it. The CPU cannot foresee a walk that crosses rows.
    fn prefetch_source(&self, start: Index, size: Index) -> Option<()> {
        const MOST_BYTES: usize = 256 << 10;
        let ([level], entry, texels) =
            (&self.image.levels[..], self.map.entry(start), size.iter().product::<usize>())
        else {
            return None;
        };
        let grid =
            (texels >= 4096).then(|| level.elements().grid(entry.min(level.elements().size()[3] - 1)))??;
        let matrix = self.map.matrix(entry).0.rounded::<f32>();
        let (mut least, mut most) = (grid.size().map(|n| n - 1), [0; 3]);
        for which in 0..8 {
            let corner = |axis: usize| (start[axis] + (which >> axis & 1) * (size[axis] - 1)) as u32;
            let centre = array::from_fn(|axis| corner(axis) + self.map.mapping.origin[axis]);
            for (index, axis) in level.axes().iter().enumerate() {
                let tap = matrix.texel_coordinate(index, matrix.centre(centre))? as i32;
                let texel = (i64::from(tap) + axis.padding - axis.origin).clamp(0, axis.stored - 1) as usize;
                (least[index], most[index]) = (least[index].min(texel), most[index].max(texel));
            }
        }
        let count: usize = (0..3).map(|axis| most[axis] + 1 - least[axis]).product();
        if count <= 8 * texels && count * grid.strides()[0] <= MOST_BYTES {
            for z in least[2]..=most[2] {
                (least[1]..=most[1]).for_each(|y| prefetch(grid.segment(least[0]..most[0] + 1, y, z)));
            }
        }
        Some(())
    }
}

/// One thread's way through the patches of a tile.
struct Walk<'a, P> {
    warp: &'a Warp<'a>,
    mapper: Mapper<'a, P>,
    /// The rows of the latest matrix that footprints were found for, its form in `f32`, and its footprint if it is affine.
    rounded: Option<([[f64; 4]; 4], Projective<f32>, Footprint)>,
}

impl<P: Float> Places<P> for Walk<'_, P> {
    fn positions(&mut self, patch: &Patch, knots: Knots, positions: &mut Positions<P>) {
        self.mapper.find(patch, knots, positions);
    }

    fn footprints(&mut self, patch: &Patch, footprints: &mut Footprints) {
        self.find_footprints(patch, footprints);
    }
}
