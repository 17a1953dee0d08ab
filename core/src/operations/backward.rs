//! The backward pass of `sample` and `warp`.

use std::fmt::Display;

use super::adjoint::{Adjoint, Places, SAMPLE, WARP};
use super::map::{Mapping, Matrices};
use super::operand::Operand;
use super::points::Fetch;
use super::sample::plan_sample;
use super::sampling::check_floats;
use super::warp::{check_matrix_layout, plan_warp};
use super::{Op, Operation, check_same_box};
use crate::array::Strided;
use crate::error::require;
use crate::{
    ArrayViewMut, Error, Extent, Filter, Input, Map, Output, Points, Precision, Result, Sampler, SamplerDesc,
    Scalar,
};

/// The backward pass of a `sample` or a `warp`: say which gradients are wanted, and [run](crate::Device::run) it.
///
/// It turns the gradient of a loss by each result, which is called *upstream*, into the gradients by the source, the
/// points, the field and the matrices. Only those that are asked for are computed. They have the same bits in every
/// run and on every device, and are those of exact precision, whatever the sampler's is.
///
/// ```
/// use texelle_core::{Array, Device, Operation, Result, SamplerDesc};
///
/// /// The gradients of a feature grid and of the points that it was sampled at.
/// fn backward<D: Device>(
///     device: &D,
///     [grid, points, upstream]: [&Array<D::Volume>; 3],
///     [d_grid, d_points]: [&mut Array<D::Volume>; 2],
/// ) -> Result<()> {
///     let backward = Operation::sample_backward(grid, &SamplerDesc::linear(), points, upstream)?;
///     device.run(backward.to_source(d_grid)?.to_points(d_points)?)
/// }
/// ```
///
/// Upstream values and gradients are floats of any type, in arrays, volumes or textures. What the entries of a batch
/// share gets the sum of their gradients. `docs/sampling.md` bounds the error.
#[derive(Debug)]
#[must_use = "it does nothing until a device runs it"]
pub struct Backward<'a>(Adjoint<'a>);

impl<'a> Operation<'a> {
    /// The backward pass of [`sample`](Self::sample), with `upstream` in place of the target. If the points ask for a
    /// derivative, it is the backward pass of that derivative.
    ///
    /// It fails as `sample` does, and for a cube, labels, straight alpha, gathers and texel loads.
    pub fn sample_backward(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
        upstream: impl Into<Input<'a>>,
    ) -> Result<Backward<'a>> {
        let (from, upstream) = (from.into().0, upstream.into().0.first_level());
        let sampler = differentiable(SAMPLE, &from, *sampler.desc(), &upstream)?;
        Backward::of(plan_sample(from, sampler, points.into(), upstream)?)
    }

    /// The backward pass of [`warp`](Self::warp), with `upstream` in place of the target.
    ///
    /// It fails as `warp` does, and for labels and straight alpha.
    pub fn warp_backward(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        map: impl Into<Map<'a>>,
        upstream: impl Into<Input<'a>>,
    ) -> Result<Backward<'a>> {
        let (from, upstream) = (from.into().0, upstream.into().0.first_level());
        let sampler = differentiable(WARP, &from, *sampler.desc(), &upstream)?;
        Backward::of(plan_warp(from, sampler, map.into().0, upstream)?)
    }
}

/// The sampler in exact precision, if what it does has a gradient.
fn differentiable(
    operation: &str,
    from: &Operand<'_>,
    sampler: SamplerDesc,
    upstream: &Operand<'_>,
) -> Result<SamplerDesc> {
    let shape = from.shape();
    require!(!shape.is_cube(), operation, "source shape", shape, "is a cube, which has no backward pass");
    check_differentiable(operation, &sampler)?;
    let tile_of_chain = from.levels() > 1 && from.frame().is_some();
    require!(!tile_of_chain, operation, "source", "that is a tile of a mip chain", "has no backward pass");
    check_floats(operation, "upstream", upstream)?;
    Ok(if sampler.precision == Precision::Hardware { sampler.exact() } else { sampler })
}

/// Checks that a sampler's results are weighted sums of texels.
pub(crate) fn check_differentiable(operation: impl Display + Copy, sampler: &SamplerDesc) -> Result<()> {
    let labels = [sampler.mag_filter, sampler.min_filter].contains(&Filter::Label);
    require!(!labels, operation, "filter", "Label", "picks among labels, which have no gradient");
    let advice = "has no backward pass: multiply the colour by its alpha first";
    require!(!sampler.straight_alpha, operation, "sampler", "with straight alpha", "{advice}");
    Ok(())
}

impl<'a> Backward<'a> {
    fn of(forward: Op<'a>) -> Result<Self> {
        let double_positions = forward.has_double_positions();
        let (from, mut sampler, places, upstream) = match forward {
            Op::Sample { from, sampler, points, coordinates, lod, fetch, to } => {
                let filters = matches!(fetch, Fetch::Value | Fetch::Derivative(_));
                require!(filters, SAMPLE, "fetch", format_args!("{fetch:?}"), "has no backward pass");
                (from, sampler, Places::Points { points, coordinates, lod, orders: fetch.orders() }, to)
            }
            Op::Warp { from, sampler, mapping, to } => (from, sampler, Places::Map(mapping), to),
            _ => return Err(Error::unsupported(forward.name(), "it has no backward pass")),
        };
        // The forward pass of the nearest filter only moves doubles, but this one adds them.
        if upstream.scalar() == Some(Scalar::F64) {
            sampler.precision = Precision::Double;
        }
        let layered = matches!(upstream, Operand::Texels(_)) && from.shape().dimensions() < 3;
        let first_layer =
            layered.then_some(if let Places::Map(mapping) = places { mapping.origin[2] } else { 0 });
        let (to_source, to_places, to_matrix, accumulate) = (None, None, None, false);
        Ok(Self(Adjoint {
            from,
            sampler,
            places,
            double_positions,
            upstream,
            channels: from.channels().min(upstream.channels()),
            first_layer,
            to_source,
            to_places,
            to_matrix,
            accumulate,
        }))
    }

    /// Asks for the gradient by the source, whose values are not read for it.
    ///
    /// `gradient` has the source's size, channels, and batch or layers. That of a [`Spline`](crate::Spline) is by its
    /// coefficients, and has their size. That of a mip chain is by its first level, which the others are taken to be
    /// [box means](crate::MipFilter::Box) of.
    ///
    /// It fails if `gradient` has another size, does not hold floats, or is also read. So do the methods below.
    pub fn to_source(self, gradient: impl Into<Output<'a>>) -> Result<Self> {
        let gradient = gradient.into().0;
        self.check_like("source", &self.0.from, &gradient, self.0.from.channels())?;
        Self(Adjoint { to_source: Some(gradient), ..self.0 }).checked()
    }

    /// Asks for the gradient by a sample's points, which has their size, batch and length of record.
    ///
    /// What a record holds after its coordinates gets zero: the layer and the level of detail count as constants.
    pub fn to_points(self, gradient: impl Into<Output<'a>>) -> Result<Self> {
        let Places::Points { points, lod, .. } = self.0.places else {
            return Err(Error::invalid(WARP, "gradient", "by points", "is a sample's: use `to_field`"));
        };
        let gradient = match gradient.into().0 {
            // As among points, an element without a format is a record of `f32`s.
            Operand::Texels(records) if records.window.element.format().is_none() => {
                Operand::Array(Strided::of_window(records, Scalar::F32, false)?)
            }
            gradient => gradient,
        };
        self.check_like("points", &points, &gradient, lod.record_length(self.0.from.shape()) as u32)?;
        Self(Adjoint { to_places: Some(gradient), ..self.0 }).checked()
    }

    /// Asks for the gradient by a warp's field, coarse or not, which has its size, channels and batch.
    pub fn to_field(self, gradient: impl Into<Output<'a>>) -> Result<Self> {
        let Places::Map(Mapping { field: Some(field), .. }) = self.0.places else {
            return Err(Error::invalid(self.0.name(), "gradient", "by a field", "needs a map that has one"));
        };
        let gradient = gradient.into().0;
        self.check_like("field", &field, &gradient, field.channels())?;
        Self(Adjoint { to_places: Some(gradient), ..self.0 }).checked()
    }

    /// Asks for the gradient by each of a warp's matrices, laid out as [`Map::matrices`] takes them, or as
    /// [`Map::matrices_x_last`] does if the map came from that. The row for w is computed if `gradient` has one.
    pub fn to_matrix(self, gradient: ArrayViewMut<'a>) -> Result<Self> {
        let Places::Map(mapping) = self.0.places else {
            return Err(Error::invalid(SAMPLE, "gradient", "by a matrix", "is a warp's: use `to_points`"));
        };
        let array = gradient.strided();
        let count = match mapping.matrices {
            Matrices::One(_) => 1,
            Matrices::Host(transforms) => transforms.len(),
            Matrices::Device { array, .. } => array.axes.batch as usize,
        };
        let batch = array.axes.batch;
        require!(batch as usize == count, WARP, "gradient's batch", batch, "is not the {count} matrices");
        check_matrix_layout(WARP, &array, &self.0.from, &self.0.upstream)?;
        Self(Adjoint { to_matrix: Some(array), ..self.0 }).checked()
    }

    /// Adds each gradient to what its target holds, rather than overwriting it.
    pub fn accumulate(self) -> Self {
        Self(Adjoint { accumulate: true, ..self.0 })
    }

    /// Checks that a gradient has a float for each of the `channels` at each texel of what it is the gradient by.
    fn check_like(&self, whose: &str, of: &Operand<'_>, gradient: &Operand<'_>, channels: u32) -> Result<()> {
        let (operation, given) = (self.0.name(), gradient.channels());
        check_floats(operation, "gradient", gradient)?;
        require!(
            given == channels,
            operation,
            "gradient's channel count",
            given,
            "is not the {channels} of the {whose}"
        );
        let [given, wanted] = [gradient, of].map(|operand| (operand.batch(), Extent::new(operand.size(), 3)));
        let mixed = matches!(of, Operand::Array(_)) != matches!(gradient, Operand::Array(_));
        require!(
            given == wanted || mixed && check_same_box(operation, of, gradient).is_ok(),
            operation,
            "gradient's size",
            format_args!("{} of {}", given.0, given.1),
            "is not the {} of {} of the {whose}",
            wanted.0,
            wanted.1
        );
        Ok(())
    }

    /// Checks that the gradients can be written, and that none is read or is another.
    fn checked(self) -> Result<Self> {
        let Operation(op) = Operation::checked(Op::Backward(self.0))?;
        for (index, target) in op.targets().enumerate() {
            let apart =
                op.targets().take(index).all(|other| !other.overlaps(&target) && !other.conflicts(&target));
            require!(apart, op.name(), "gradient", target.info().named(), "is the target of another too");
        }
        Ok(self)
    }
}

impl<'a> From<Backward<'a>> for Operation<'a> {
    fn from(backward: Backward<'a>) -> Self {
        Self(Op::Backward(backward.0))
    }
}
