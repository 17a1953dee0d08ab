//! Sampling at points that a volume or an array holds.

use std::array;

use texelle_core::backend::exact::Knots;
use texelle_core::backend::{Fetch, Lod};
use texelle_core::{Coordinates, Result};

use crate::elements::{Elements, ElementsMut, scale};
use crate::lanes::{Float, LANES, Lanes, mask_where};
use crate::patch::{Patch, PatchShape};
use crate::positions::{AxisPositions, Positions};
use crate::sampling::{Footprint, Footprints, Image, Places, Sampling};
use crate::simd::vectorized;

/// Records whose channels are coordinates, then a layer if the source has them, and then a LOD or gradients.
#[derive(Clone, Copy)]
pub struct Points<'a> {
    pub image: &'a Image<'a>,
    pub records: Elements<'a>,
    pub lod: Lod,
    /// The axis of the target that picks the entry of an array that is sampled.
    pub entry_axis: usize,
}

impl Points<'_> {
    /// A LOD that can stand for those of all points in a source of one level, if there is one.
    pub fn common_lod(&self) -> Option<f32> {
        match self.lod {
            Lod::Fixed(lod) => Some(lod),
            // Without gradients there is one probe.
            Lod::PerPoint if self.image.sampler.mag_filter == self.image.sampler.min_filter => Some(0.0),
            _ => None,
        }
    }

    /// Finds positions in `P`, and blends in `R`.
    pub fn sample<P: Float, R: Float>(&self, mut to: ElementsMut<'_>) -> Result<()> {
        let (sampling, tiles) =
            (Sampling::<R>::new(self.image, self.common_lod()), to.tile_shape([1; 4], 4096));
        let shape = PatchShape::new(tiles);
        to.for_tiles(tiles, 128 + 64 * self.image.channels(), &|mut tile| {
            sampling.fill::<P>(&mut { *self }, shape, &mut tile);
            Ok(())
        })
    }

    /// One number of each record, or 0 if it is not `given`.
    fn column<P: Float>(&self, patch: &Patch, index: usize, given: bool) -> Lanes<P> {
        let mut numbers = [P::ZERO; LANES];
        if given {
            self.records.load(patch, index, &mut numbers);
        }
        numbers
    }

    fn layers<P: Float>(&self, patch: &Patch, layers: &mut Lanes<u32>) {
        #[inline(always)]
        fn round<P: Float>(given: &Lanes<P>, last: u32, layers: &mut Lanes<u32>) {
            for (layer, given) in layers.iter_mut().zip(given) {
                *layer = (given.round_ties_even().to_texel().max(0) as u32).min(last);
            }
        }

        let shape = self.image.shape;
        let last = self.image.levels[0].elements().size()[3] as u32 / shape.faces() - 1;
        if shape.is_array() {
            vectorized!(round::<P>, &self.column(patch, shape.coordinates(), true), last, layers);
        } else if last > 0 {
            vectorized!(Patch::indices, patch, self.entry_axis, 0, layers);
        }
    }

    /// Rounds layers, faces and LODs down. Where one is not in the source, the lane is the border.
    fn address_texels(&self, patch: &Patch, lods: &Lanes<f32>, footprints: &mut Footprints) {
        let (shape, levels) = (self.image.shape, &self.image.levels);
        let layers = self.column(patch, shape.coordinates(), shape.is_array());
        let faces = if shape.is_cube() { footprints.coordinates[2] } else { [0.0; LANES] };
        let (face_count, slices) = (shape.faces() as usize, levels[0].elements().size()[3]);
        for (given, count) in [(lods, levels.len()), (&layers, slices / face_count), (&faces, face_count)] {
            footprints.border |= !mask_where(|lane| given[lane] >= 0.0 && (given[lane] as usize) < count);
        }
        let slice =
            |lane: usize| (layers[lane] as u32).wrapping_mul(shape.faces()).wrapping_add(faces[lane] as u32);
        footprints.layers = array::from_fn(slice);
        footprints.set_each(|lane, _| Footprint::of_level(lods[lane] as usize));
    }

    /// The scale and offset that take a coordinate to one that a footprint has, unless it is one.
    fn to_texels(self, axis: usize) -> Option<(f32, f32)> {
        let (scale, offset) = self.image.coordinates.to_index(self.image.frame.extent.to_array()[axis]);
        let differs = !matches!(self.image.coordinates, Coordinates::Texels | Coordinates::Normalized);
        differs.then_some((scale as f32, (offset + 0.5) as f32))
    }
}

impl<P: Float> Places<P> for Points<'_> {
    fn positions(&mut self, patch: &Patch, knots: Knots, positions: &mut Positions<P>) {
        let (axes, mut given) = (self.image.levels[0].axes(), [[P::ZERO; LANES]; 3]);
        self.records.load_channels(patch, &mut given[..axes.len()]);
        for ((positions, axis), given) in positions.axes.iter_mut().zip(axes).zip(&given) {
            vectorized!(
                AxisPositions::set_coordinates,
                positions,
                given,
                self.image.coordinates,
                axis.length,
                knots
            );
        }
        self.layers::<P>(patch, &mut positions.layers);
        positions.border = patch.idle();
    }

    fn footprints(&mut self, patch: &Patch, footprints: &mut Footprints) {
        #[inline(always)]
        fn of_lods(image: &Image<'_>, lods: &Lanes<f32>, footprints: &mut Footprints) {
            footprints.set_each(
                #[inline(always)]
                |lane, _| image.footprint_of_lod(lods[lane]),
            );
        }

        let (image, count) = (self.image, self.image.shape.coordinates());
        let rest = count + usize::from(image.shape.is_array());
        for (axis, coordinates) in footprints.coordinates[..count].iter_mut().enumerate() {
            self.records.load(patch, axis, coordinates);
            if let Some((scale, offset)) = self.to_texels(axis) {
                coordinates.iter_mut().for_each(|x| *x = x.mul_add(scale, offset));
            }
        }
        footprints.border = patch.idle();
        self.layers::<f32>(patch, &mut footprints.layers);
        match (image.fetch, self.lod) {
            (Fetch::Gather(_), _) => footprints.set_all(&Footprint::of_level(0)),
            (Fetch::Texel, Lod::Fixed(lod)) => self.address_texels(patch, &[lod; LANES], footprints),
            (Fetch::Texel, _) => self.address_texels(patch, &self.column(patch, rest, true), footprints),
            (_, Lod::Fixed(lod)) => footprints.set_all(&image.footprint_of_lod(lod)),
            (_, Lod::PerPoint) => vectorized!(of_lods, image, &self.column(patch, rest, true), footprints),
            _ => {
                let component = |start: usize, axis: usize| {
                    let mut lanes = self.column(patch, start + axis, axis < count);
                    self.to_texels(axis).inspect(|&(factor, _)| scale(&mut lanes, factor));
                    lanes
                };
                let gradients =
                    [rest, rest + count].map(|start| array::from_fn(|axis| component(start, axis)));
                footprints.set_gradients(image, &gradients);
            }
        }
    }
}
