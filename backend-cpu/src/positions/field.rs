//! The displacements of a warp's field.

use texelle_core::backend::exact::Affine;
use texelle_core::backend::{Mapping, Operand};
use texelle_core::{Extent, SamplerDesc, Ties};

use super::Positions;
use super::affine::Stepper;
use crate::addressing::Level;
use crate::elements::{Elements, scale};
use crate::lanes::{Float, Lanes};
use crate::patch::{Patch, PatchShape};
use crate::taps::{Taps, Weights};

/// A field that has a texel for each of the target's, or a coarse one.
pub struct Field<'a> {
    operand: Operand<'a>,
    elements: Elements<'a>,
    /// The sampler of a coarse field, and the map from the whole target to it.
    coarse: Option<(SamplerDesc, Affine)>,
    origin: [u32; 3],
    /// From the field's numbers to texels, for each axis of the source.
    pub scales: [f64; 3],
    axes: usize,
}

impl<'a> Field<'a> {
    pub fn new(mapping: &Mapping<'a>, operand: Operand<'a>, elements: Elements<'a>, source: Extent) -> Self {
        let coarse = mapping
            .coarse_matrix()
            .and_then(|(filter, matrix)| Some((SamplerDesc::new(filter), matrix.affine()?)));
        let scales = source.to_array().map(|n| mapping.field_scale * mapping.coordinates.to_index(n).0);
        Self { operand, elements, coarse, origin: mapping.origin, scales, axes: source.dimensions() }
    }
}

/// Reads a field for one patch after another.
pub struct FieldReader<'a, P> {
    pub field: &'a Field<'a>,
    /// It is large, and would else be copied for every tile of every warp.
    coarse: Option<Box<Coarse<'a, P>>>,
}

/// What samples a coarse field.
struct Coarse<'a, P> {
    level: Level<'a>,
    taps: Taps<P>,
    weights: Weights<P>,
    stepper: Stepper,
    positions: Positions<P>,
}

impl<'a, P: Float> FieldReader<'a, P> {
    pub fn new(field: &'a Field<'a>, shape: PatchShape) -> Self {
        let coarse = field.coarse.map(|(sampler, affine)| {
            Box::new(Coarse {
                level: Level::new(&field.operand, 0, field.elements, &sampler),
                taps: Taps::new(),
                weights: Weights::new(sampler.mag_filter, [0; 3], Ties::Up, None),
                stepper: Stepper::new(affine, shape),
                positions: Positions::new(),
            })
        });
        Self { field, coarse }
    }

    /// Sets the displacement of each lane along each axis of the source, in texels.
    pub fn read(&mut self, patch: &Patch, displacements: &mut [Lanes<P>; 3]) {
        let (field, displacements) = (self.field, &mut displacements[..self.field.axes]);
        if let Some(Coarse { level, taps, weights, stepper, positions }) = self.coarse.as_deref_mut() {
            let start = std::array::from_fn(|axis| patch.start[axis] as u32 + field.origin[axis]);
            stepper.find(start, weights.knots(), &mut positions.axes[..level.axes().len()]);
            patch.indices(
                if let Operand::Array(_) = field.operand { 3 } else { 2 },
                0,
                &mut positions.layers,
            );
            positions.border = patch.idle();
            taps.find(level, weights, positions);
            taps.blend(level, 0, &|_| P::ZERO, displacements);
            for (axis, sums) in displacements.iter_mut().enumerate() {
                level.elements().channel(axis).to_values(sums);
            }
        } else {
            field.elements.load_channels(patch, displacements);
        }
        for (lanes, factor) in displacements.iter_mut().zip(field.scales).filter(|&(_, factor)| factor != 1.0)
        {
            scale(lanes, P::of(factor));
        }
    }
}
