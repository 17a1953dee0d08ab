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
        let compact = if self.walks_volume() { [32, 16, 32, 1] } else { [64, 256, 1, 1] };
        to.for_tiles(to.tile_shape(compact, 16384), 64 + 64 * self.image.channels(), &|mut tile| {
            self.fill_tile::<P, R>(sampling, &mut tile);
            Ok(())
        })
    }

    fn fill_tile<P: Float, R: Float>(&self, sampling: &Sampling<'_, R>, tile: &mut ElementsMut<'_>) {
        let shape = self.map.patch_shape(tile.size());
        sampling.fill(&mut self.walk::<P>(shape, tile.start()), shape, tile);
    }

    /// Whether the target's slices are a walk through a volume.
    fn walks_volume(&self) -> bool {
        self.map.target[2] > 1 && self.image.shape.dimensions() == 3
    }

    /// The places of patches of a shape from [`Map::patch_shape`], the first of which starts at `start`.
    pub fn walk<P: Float>(&self, shape: PatchShape, start: Index) -> impl Places<P> {
        Walk {
            warp: self,
            start,
            mapper: Mapper::new(self.map, shape, start),
            positions: Positions::new(),
            rounded: None,
        }
    }
}

/// One thread's way through the patches of a tile.
struct Walk<'a, P> {
    warp: &'a Warp<'a>,
    /// The tile's first texel.
    start: Index,
    mapper: Mapper<'a, P>,
    /// Scratch for the positions that footprints start from.
    positions: Positions<P>,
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

    /// That of the matrix at the start of the tile, over a few rows of an image or slices of a volume.
    fn drift(&self) -> Option<[f32; 3]> {
        let (matrix, origin) = (self.mapper.matrix.rounded::<f32>(), self.warp.map.mapping.origin);
        let here @ [x, y, z] = array::from_fn(|axis| self.start[axis] as u32 + origin[axis]);
        let later =
            if self.warp.walks_volume() { [x, y, z.saturating_add(2)] } else { [x, y.saturating_add(8), z] };
        let along = |axis, texel| matrix.texel_coordinate(axis, matrix.centre(texel));
        let [x, y, z] = array::from_fn(|axis| Some(along(axis, later)? - along(axis, here)?));
        Some([x?, y?, z?])
    }
}
