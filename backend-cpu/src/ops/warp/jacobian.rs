//! A warp's footprints in a source of several levels, from how its positions change along the target.

use std::array;

use texelle_core::backend::exact::{Knots, Projective};

use super::{Walk, Warp};
use crate::lanes::{Float, LANES, Lanes};
use crate::patch::Patch;
use crate::positions::{Positions, Route, centres};
use crate::sampling::{Footprint, Footprints, texel_coordinate};
use crate::simd::vectorized;

/// From how a matrix's row changes along an axis of the target, to how a position does in texels.
#[inline(always)]
fn in_texels(matrix: &Projective<f32>, row: usize, axis: usize, step: f32) -> f32 {
    step * matrix.to_texels[row][0] * matrix.of_index[axis][0]
}

impl Warp<'_> {
    /// The footprint that an affine matrix has everywhere.
    pub(super) fn affine_footprint(&self, matrix: &Projective<f32>) -> Footprint {
        let gradients: [_; 3] =
            array::from_fn(|axis| array::from_fn(|row| in_texels(matrix, row, axis, matrix.rows[row][axis])));
        match self.image.levels.len() {
            1 => self.image.footprint_of_lod(0.0),
            _ => self.image.footprint_of_gradients([0.0; 3], &gradients[..self.axes]),
        }
    }
}

impl<P: Float> Walk<'_, P> {
    pub(super) fn find_footprints(&mut self, patch: &Patch, footprints: &mut Footprints) {
        let (warp, mapper, positions) = (self.warp, &mut self.mapper, &mut self.positions);
        mapper.find(patch, Knots::Centres, positions);
        (footprints.layers, footprints.border) = (positions.layers, positions.border);
        let (affine, has_field) = (matches!(mapper.route, Route::Exact(_)), mapper.field.is_some());
        let projected = (!affine && !has_field).then_some(&mapper.projected);
        vectorized!(
            set_coordinates::<P>,
            projected,
            &*positions,
            &mut footprints.coordinates[..warp.image.shape.dimensions()]
        );

        self.rounded.take_if(|(rows, ..)| *rows != mapper.matrix.rows);
        let &mut (_, matrix, uniform) = self.rounded.get_or_insert_with(|| {
            let rounded = mapper.matrix.rounded();
            (mapper.matrix.rows, rounded, warp.affine_footprint(&rounded))
        });
        if affine && !has_field {
            return footprints.set_all(&uniform);
        }
        let mut gradients = [[[0.0; LANES]; 3]; 3];
        for axis in (0..warp.axes).filter(|_| has_field) {
            gradients[axis] = self.differences(patch, axis);
        }
        vectorized!(add_jacobian, warp, patch, &matrix, affine, &mut gradients[..warp.axes]);
        footprints.set_gradients(warp.image, &gradients[..warp.axes]);
    }

    /// How the field changes from each texel to the next along an axis; at the last one, from the one before.
    fn differences(&mut self, patch: &Patch, axis: usize) -> [Lanes<f32>; 3] {
        let (length, mut differences) = (self.warp.map.target[axis], [[0.0; LANES]; 3]);
        let Some(field) = self.mapper.field.as_mut().filter(|_| length > 1) else {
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

/// Rounds a patch's coordinates to `f32`: the projected ones if it has those, and else those of its positions.
#[inline(always)]
fn set_coordinates<P: Float>(
    projected: Option<&[Lanes<P>; 3]>,
    positions: &Positions<P>,
    axes: &mut [Lanes<f32>],
) {
    for (axis, (coordinates, positions)) in axes.iter_mut().zip(&positions.axes).enumerate() {
        for (lane, coordinate) in coordinates.iter_mut().enumerate() {
            *coordinate = match projected {
                Some(projected) => projected[axis][lane].to_f64() as f32,
                None => texel_coordinate(positions.get(lane)),
            };
        }
    }
}

/// Adds how a matrix moves each lane's position, to its gradient along each axis of the target.
#[inline(always)]
fn add_jacobian(
    warp: &Warp<'_>,
    patch: &Patch,
    matrix: &Projective<f32>,
    affine: bool,
    gradients: &mut [[Lanes<f32>; 3]],
) {
    let mut at = [[0.0; LANES]; 3];
    centres(matrix, patch, warp.map.mapping.origin, &mut at);
    let [x, y, z] = &at;
    for (axis, gradient) in gradients.iter_mut().enumerate().take(3) {
        for (row, components) in gradient.iter_mut().enumerate().take(warp.image.shape.dimensions()) {
            for (lane, component) in components.iter_mut().enumerate() {
                let (centre, step) = ([x[lane], y[lane], z[lane]], matrix.rows[row][axis]);
                let (n, w) = (matrix.product(row, centre).0, matrix.product(3, centre).0);
                let step = if affine { step } else { (-(n / w)).mul_add(matrix.rows[3][axis], step) / w };
                *component += in_texels(matrix, row, axis, step);
            }
        }
    }
}
