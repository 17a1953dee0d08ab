//! A warp's footprints in a source of several levels, from how its positions change along the target.

use std::array;

use texelle_core::backend::exact::{Knots, Projective};

use super::{Walk, Warp};
use crate::lanes::{Float, LANES, Lanes};
use crate::patch::Patch;
use crate::positions::{Positions, Route};
use crate::sampling::{Footprint, Footprints, texel_coordinate};
use crate::simd::vectorized;

/// How a position moves in the source, along each axis of the target.
type Jacobian = [[f32; 3]; 3];

/// That of a matrix at a texel of the whole target, or everywhere if it is affine.
#[inline(always)]
fn jacobian(matrix: &Projective<f32>, texel: Option<[u32; 3]>) -> Jacobian {
    let mut jacobian = [[0.0; 3]; 3];
    for row in 0..3 {
        let ratio = texel.map(|texel| [row, 3].map(|row| matrix.product(row, matrix.centre(texel)).0));
        for (axis, gradient) in jacobian.iter_mut().enumerate() {
            let step = matrix.rows[row][axis];
            let step = ratio.map_or(step, |[n, w]| (-(n / w)).mul_add(matrix.rows[3][axis], step) / w);
            gradient[row] = step * matrix.to_texels[row][0] * matrix.of_index[axis][0];
        }
    }
    jacobian
}

impl Warp<'_> {
    /// The footprint that an affine matrix has everywhere.
    pub(super) fn affine_footprint(&self, matrix: &Projective<f32>) -> Footprint {
        match self.image.levels.len() {
            1 => self.image.footprint_of_lod(0.0),
            _ => self.image.footprint_of_gradients([0.0; 3], &jacobian(matrix, None)[..self.axes]),
        }
    }
}

impl<P: Float> Walk<'_, P> {
    pub(super) fn find_footprints(&mut self, patch: &Patch, footprints: &mut Footprints) {
        let (mapper, mut positions) = (&mut self.mapper, Positions::new());
        mapper.find(patch, Knots::Centres, &mut positions);
        (footprints.layers, footprints.border) = (positions.layers, positions.border);
        if let (Route::Rounded(matrix), None) = (&mapper.route, &mapper.field) {
            let mut projected = [[P::ZERO; LANES]; 3];
            mapper.project(matrix, patch, &mut projected);
            footprints.coordinates = projected.map(|lanes| lanes.map(|x| x.to_f64() as f32));
        } else {
            for (coordinates, positions) in footprints.coordinates.iter_mut().zip(&positions.axes) {
                (0..LANES).for_each(|lane| coordinates[lane] = texel_coordinate(positions.get(lane)));
            }
        }

        let (matrix, affine) = (mapper.matrix.rounded(), matches!(mapper.route, Route::Exact(_)));
        if affine && mapper.field.is_none() {
            return footprints.set_all(&self.warp.affine_footprint(&matrix));
        }
        let differences = array::from_fn(|axis| self.differences(patch, axis));
        vectorized!(set_each, self.warp, patch, (&matrix, affine), &differences, footprints);
    }

    /// How the field changes from each texel to the next along an axis; at the last one, from the one before.
    fn differences(&mut self, patch: &Patch, axis: usize) -> [Lanes<f32>; 3] {
        let (length, mut differences) = (self.warp.map.target[axis], [[0.0; LANES]; 3]);
        let Some(field) = self.mapper.field.as_mut().filter(|_| length > 1 && axis < self.warp.axes) else {
            return differences;
        };
        let mut between = |start: usize, count: usize| {
            let [here, next] = [start, start + 1].map(|start| {
                let (mut moved, mut displacements) = (*patch, [[P::ZERO; LANES]; 3]);
                (moved.start[axis], moved.size[axis]) = (start, count);
                field.read(&moved, &mut displacements);
                displacements
            });
            array::from_fn(|row| array::from_fn(|lane| (next[row][lane] - here[row][lane]).to_f64() as f32))
        };
        let with_next = patch.size[axis].min(length - 1 - patch.start[axis]);
        if with_next > 0 {
            differences = between(patch.start[axis], with_next);
        }
        if with_next < patch.size[axis] {
            let last: [Lanes<f32>; 3] = between(length - 2, 1);
            for lane in (0..LANES).filter(|&lane| patch.shape.offset(lane, axis) as usize == with_next) {
                (0..3).for_each(|row| {
                    differences[row][lane] = last[row][lane - with_next * patch.shape.stride(axis)]
                });
            }
        }
        differences
    }
}

#[inline(always)]
fn set_each(
    warp: &Warp<'_>,
    patch: &Patch,
    (matrix, affine): (&Projective<f32>, bool),
    differences: &[[Lanes<f32>; 3]; 3],
    footprints: &mut Footprints,
) {
    let origin = warp.map.mapping.origin;
    footprints.set_each(
        #[inline(always)]
        |lane, position| {
            let texel = array::from_fn(|axis| {
                patch.start[axis] as u32 + origin[axis] + patch.shape.offset(lane, axis)
            });
            let mut gradients = jacobian(matrix, (!affine).then_some(texel));
            for (gradient, differences) in gradients.iter_mut().zip(differences) {
                (0..3).for_each(|row| gradient[row] += differences[row][lane]);
            }
            warp.image.footprint_of_gradients(position, &gradients[..warp.axes])
        },
    );
}
