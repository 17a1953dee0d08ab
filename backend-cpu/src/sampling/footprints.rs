//! Levels of detail: which levels each lane takes, and at how many *probes* along its longest gradient.

use std::cell::{RefCell, RefMut};

use texelle_core::backend::Fetch;
use texelle_core::backend::exact::{self, Knots, Position};
use texelle_core::{Coordinates, Filter, LevelFilter, SamplerDesc};

use super::Image;
use super::cube::Hit;
use crate::lanes::{Float, LANES, Lanes, Mask, lanes_of, mask_where, paint};
use crate::memory::MAX_LEVELS;
use crate::positions::Positions;
use crate::simd::vectorized;

/// The samples that a LOD or some gradients call for.
#[derive(Clone, Copy, PartialEq)]
pub struct Footprint {
    /// 0 for the magnification filter, and 1 for the minification filter.
    pub filter: usize,
    pub level: usize,
    /// The weight of the next level.
    pub fraction: f32,
    pub probes: u32,
    /// The longest gradient, which the probes lie along.
    along: [f32; 3],
}

impl Footprint {
    /// One sample of one level.
    pub fn of_level(level: usize) -> Self {
        Self { filter: 0, level, fraction: 0.0, probes: 1, along: [0.0; 3] }
    }
}

/// A position, counted from the texels' centres, as the texel coordinate that several levels share.
#[inline(always)]
pub fn texel_coordinate<P: Float>(position: Position<P>) -> f32 {
    position.texel as f32 + position.fraction.to_f64() as f32 + 0.5
}

impl Image<'_> {
    #[inline(always)]
    pub fn footprint_of_lod(&self, lod: f32) -> Footprint {
        let SamplerDesc { lod_bias, min_lod, max_lod, mag_filter, min_filter, level_filter, .. } =
            self.sampler;
        let lod = (lod + lod_bias).max(min_lod).min(max_lod);
        let filter = usize::from(lod > 0.0 && mag_filter != min_filter);
        let lod = (lod - self.frame.first_level as f32).max(0.0).min((self.levels.len() - 1) as f32);
        let (level, fraction) =
            if level_filter == LevelFilter::Nearest { (lod + 0.5, 0.0) } else { (lod, lod - lod.floor()) };
        Footprint { filter, fraction, ..Footprint::of_level(level as usize) }
    }

    /// For one or more gradients at a position.
    #[inline(always)]
    pub fn footprint_of_gradients(&self, position: [f32; 3], gradients: &[[f32; 3]]) -> Footprint {
        let exact::Probes { count, along, lod } = exact::Probes::new(
            gradients,
            self.sampler.anisotropy,
            #[inline(always)]
            |gradient| {
                let in_texels = match self.shape.is_cube() {
                    true => Hit::new(position).gradient(gradient, self.frame.extent.width() as f32),
                    false if self.sampler.normalized => {
                        let whole = self.frame.extent.to_array();
                        [
                            gradient[0] * whole[0] as f32,
                            gradient[1] * whole[1] as f32,
                            gradient[2] * whole[2] as f32,
                        ]
                    }
                    false => gradient,
                };
                exact::length2(in_texels, self.shape.dimensions())
            },
        );
        Footprint { probes: count, along, ..self.footprint_of_lod(lod) }
    }

    /// Texels of a level for each unit of a footprint's coordinate.
    #[inline]
    pub fn level_scale(&self, level: usize, axis: usize) -> f32 {
        let [length, whole] =
            [self.levels[level].axes()[axis].length, self.frame.extent.to_array()[axis]].map(|n| n as f32);
        match self.coordinates {
            _ if self.fetch == Fetch::Texel => 1.0,
            Coordinates::Normalized => length,
            _ => length / whole,
        }
    }

    /// Texels of a level for each unit of a point's coordinate.
    pub(super) fn texels_per_coordinate<R: Float>(&self, level: usize, axis: usize) -> R {
        let whole = R::of(self.coordinates.to_index(self.frame.extent.to_array()[axis]).0);
        match self.coordinates {
            _ if self.levels.len() == 1 => whole,
            Coordinates::Normalized => R::of(self.level_scale(level, axis).into()),
            _ => R::of(self.level_scale(level, axis).into()) * whole,
        }
    }
}

/// A place and a [`Footprint`] for each lane.
#[repr(align(64))]
pub struct Footprints {
    /// In texels of level 0, or normalized if the sampler is; or a cube's direction.
    pub coordinates: [Lanes<f32>; 3],
    /// The layer, which is within the source. For texels of a cube that are fetched by their place, the face.
    pub layers: Lanes<u32>,
    /// The lanes whose sample is the border itself, and those that are idle.
    pub border: Mask,
    pub(super) probes: Lanes<i32>,
    pub(super) most_probes: u32,
    levels: Lanes<u32>,
    fractions: Lanes<f32>,
    along: [Lanes<f32>; 3],
    /// The footprint that all lanes have, if they were given one.
    shared: Option<Footprint>,
    /// The lanes that need each level, with each of the two filters.
    users: [[Mask; 2]; MAX_LEVELS + 1],
    /// Scratch for the positions of one probe in one level.
    positions: RefCell<Positions<f32>>,
}

impl Footprints {
    pub(super) fn new() -> Self {
        let (coordinates, fractions, along) = ([[0.0; _]; 3], [0.0; _], [[0.0; _]; 3]);
        let (layers, levels, probes, users) = ([0; _], [0; _], [1; _], [[0; 2]; _]);
        Self {
            coordinates,
            layers,
            border: 0,
            probes,
            most_probes: 1,
            levels,
            fractions,
            along,
            shared: None,
            users,
            positions: RefCell::new(Positions::new()),
        }
    }

    /// Gives every lane the same footprint.
    pub fn set_all(&mut self, footprint: &Footprint) {
        if self.shared.replace(*footprint) == Some(*footprint) {
            return;
        }
        (self.users, self.most_probes) = ([[0; 2]; _], 1);
        (self.levels, self.fractions) = ([footprint.level as u32; _], [footprint.fraction; _]);
        (self.probes, self.along) = ([footprint.probes as i32; _], footprint.along.map(|along| [along; _]));
        self.enlist(Mask::MAX, footprint);
    }

    /// Gives each lane that is not the border the footprint for its number and its coordinates.
    #[inline(always)]
    pub fn set_each(&mut self, footprint: impl Fn(usize, [f32; 3]) -> Footprint) {
        (self.users, self.most_probes, self.shared) = ([[0; 2]; _], 1, None);
        for lane in lanes_of(!self.border) {
            let footprint = footprint(
                lane,
                [self.coordinates[0][lane], self.coordinates[1][lane], self.coordinates[2][lane]],
            );
            (self.levels[lane], self.fractions[lane]) = (footprint.level as u32, footprint.fraction);
            self.probes[lane] = footprint.probes as i32;
            (0..3).for_each(|axis| self.along[axis][lane] = footprint.along[axis]);
            self.enlist(1 << lane, &footprint);
        }
    }

    /// Gives each lane that is not the border the footprint of its one to three gradients.
    pub fn set_gradients(&mut self, image: &Image<'_>, gradients: &[[Lanes<f32>; 3]]) {
        #[inline(always)]
        fn inline<const N: usize>(
            footprints: &mut Footprints,
            image: &Image<'_>,
            gradients: &[[Lanes<f32>; 3]],
        ) {
            footprints.set_each(
                #[inline(always)]
                |lane, position| {
                    let mut own = [[0.0; 3]; N];
                    for (own, [x, y, z]) in own.iter_mut().zip(&gradients[..N]) {
                        *own = [x[lane], y[lane], z[lane]];
                    }
                    image.footprint_of_gradients(position, &own)
                },
            );
        }
        match gradients.len() {
            1 => vectorized!(inline::<1>, self, image, gradients),
            2 => vectorized!(inline::<2>, self, image, gradients),
            _ => vectorized!(inline::<3>, self, image, gradients),
        }
    }

    #[inline(always)]
    fn enlist(&mut self, lanes: Mask, &Footprint { filter, level, fraction, probes, .. }: &Footprint) {
        self.users[level][filter] |= lanes;
        self.users[level + 1][filter] |= if fraction == 0.0 { 0 } else { lanes };
        self.most_probes = self.most_probes.max(probes);
    }

    /// Each level and filter that some lanes need for a probe, with those lanes.
    pub(super) fn users(&self, image: &Image<'_>, probe: u32) -> impl Iterator<Item = (usize, usize, Mask)> {
        let active = !self.border
            & if probe == 0 { !0 } else { mask_where(|lane| (probe as i32) < self.probes[lane]) };
        let all = self.users[..image.levels.len()]
            .as_flattened()
            .iter()
            .enumerate()
            .map(move |(i, users)| (i / 2, i % 2, users & active));
        all.filter(|&(.., lanes)| lanes != 0)
    }

    /// The weight of a level in these lanes, and 0 in the others.
    #[inline(always)]
    pub(super) fn level_weights<R: Float>(&self, level: usize, lanes: Mask) -> Lanes<R> {
        let mut weights = [R::ZERO; LANES];
        for (lane, weight) in weights.iter_mut().enumerate() {
            let fraction = R::of(self.fractions[lane].into());
            *weight = if self.levels[lane] == level as u32 { R::ONE - fraction } else { fraction };
        }
        paint(!lanes, R::ZERO, &mut weights);
        weights
    }

    /// Where a probe lies in a level. All but these lanes are the border.
    pub(super) fn positions(
        &self,
        image: &Image<'_>,
        aim: (usize, Filter),
        probe: u32,
        lanes: Mask,
    ) -> RefMut<'_, Positions<f32>> {
        let mut positions = self.positions.borrow_mut();
        vectorized!(Self::place_probe, self, image, aim, probe, &mut *positions);
        positions.border = !lanes;
        positions
    }

    #[inline(always)]
    fn place_probe(
        &self,
        image: &Image<'_>,
        (level, filter): (usize, Filter),
        probe: u32,
        positions: &mut Positions<f32>,
    ) {
        let (axes, mut coordinates) = (image.levels[level].axes(), &self.coordinates);
        let (is_direction, mut moved) = (image.shape.is_cube() && image.fetch != Fetch::Texel, None);
        positions.layers = self.layers;
        if self.most_probes > 1 || is_direction {
            let moved = moved.insert(self.coordinates);
            if self.most_probes > 1 {
                self.move_to_probe(probe, moved);
            }
            if is_direction {
                // The nearest texel stays on the face.
                meet_cube(moved, &mut positions.layers, axes[0].length as f32, filter.taps() == 1);
            }
            coordinates = moved;
        }
        for (axis, positions) in positions.axes.iter_mut().enumerate().take(axes.len()) {
            let scale = if is_direction { 1.0 } else { image.level_scale(level, axis) };
            positions.set_texel_coordinates(&coordinates[axis], scale, Knots::of(filter));
        }
    }

    #[inline(always)]
    fn move_to_probe(&self, probe: u32, coordinates: &mut [Lanes<f32>; 3]) {
        for (coordinates, along) in coordinates.iter_mut().zip(&self.along) {
            for lane in 0..LANES {
                let count = self.probes[lane] as f32;
                let moved = (((2 * probe + 1) as f32 - count) * (0.5 / count))
                    .mul_add(along[lane], coordinates[lane]);
                coordinates[lane] = if count > 1.0 { moved } else { coordinates[lane] };
            }
        }
    }
}

/// Turns directions into texel coordinates on faces of `size`, and layers into faces.
#[inline(always)]
fn meet_cube([x, y, z]: &mut [Lanes<f32>; 3], layers: &mut Lanes<u32>, size: f32, one_tap: bool) {
    let most = if one_tap { size.next_down() } else { size };
    for lane in 0..LANES {
        let hit = Hit::new([x[lane], y[lane], z[lane]]);
        [x[lane], y[lane]] = hit.texels(size).map(|texels| texels.min(most));
        layers[lane] = layers[lane].wrapping_mul(6).wrapping_add(hit.face as u32);
    }
}
