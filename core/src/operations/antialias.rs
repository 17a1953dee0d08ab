//! An affine warp that does not alias: a resize of the axes that shrink, and then a warp of that.

use std::array;

use super::Operation;
use super::operand::Operand;
use crate::error::require;
use crate::resources::spline::{floats_between, spline_in_array};
use crate::{Axes, Device, Extent, Input, Output, Resize, Result, SamplerDesc, Transform};

impl Resize {
    /// Splits an affine warp into a target of so many `dimensions` in two. It returns the extent to resize the source
    /// to, and the warp from that, which shrinks nothing; or `None` if the warp shrinks no axis as it is.
    ///
    /// It fails if the transform is not affine.
    pub fn before_warp(
        source: Extent,
        transform: &Transform,
        dimensions: usize,
    ) -> Result<Option<(Extent, Transform)>> {
        let limit = "is not affine: antialias it by warping from a mip chain";
        let rows = transform.rows();
        require!(transform.is_affine(), "antialias a warp", "matrix", format_args!("{rows:?}"), "{limit}");
        let size = array::from_fn(|axis| {
            let shrink = rows[axis][..dimensions.min(3)].iter().map(|step| step * step).sum::<f64>().sqrt();
            let length = source.to_array()[axis];
            // Rounding in a turn's matrix is no reason to blur.
            if shrink > 1.0 + 1e-6 {
                (f64::from(length) / shrink - 1e-6).ceil().max(1.0) as u32
            } else {
                length
            }
        });
        let smaller = Extent::new(size, source.dimensions());
        let shrinks = smaller != source && source.count() > 0;
        Ok(shrinks.then(|| (smaller, transform.then(Transform::resize(smaller, source)))))
    }
}

/// Does [`Device::warp_antialiased`].
pub(crate) fn resize_and_warp(
    device: &impl Device,
    source: Input<'_>,
    sampler: &SamplerDesc,
    transform: &Transform,
    mut to: Output<'_>,
) -> Result<()> {
    let (source, target) = (Input(source.0.first_level()), to.0);
    let split = Resize::before_warp(source.0.extent(), transform, target.shape().dimensions())?;
    // Whatever a plain warp refuses is refused before any work is done.
    Operation::warp(source, sampler, transform, to.reborrow())?;

    let (mut from, mut rest) = (source, *transform);
    let (mut smaller, spline);
    if let Some((extent, from_smaller)) = split.filter(|_| !sampler.mag_filter.picks()) {
        smaller = floats_between(device, [&from.0, &target], sampler, extent)?;
        device.resize(from, sampler, &mut smaller)?;
        (from, rest) = ((&smaller).into(), from_smaller);
    }
    if sampler.mag_filter.needs_prefilter() && from.0.frame().is_none_or(|frame| frame.fitted.is_none()) {
        spline = spline_in_array(device, [&from.0, &target], sampler)?;
        from = (&spline).into();
    }

    // Texels may have other channels than an array that they go to, but the floats that now stand for them may not.
    match (from.0, target) {
        (Operand::Array(floats), Operand::Array(array)) if floats.axes.channels < array.axes.channels => {
            // A plain warp gives the channels that the source lacks.
            device.warp(source, sampler, transform, to.reborrow())?;
            device.warp(
                from,
                sampler,
                &rest,
                Output(Operand::Array(array.first_channels(floats.axes.channels)?)),
            )
        }
        (Operand::Array(floats), Operand::Array(array)) if floats.axes.channels > array.axes.channels => {
            // Alpha weights the colours, whether or not it is kept.
            let axes = Axes::planar(array.axes.batch, floats.axes.channels, array.axes.extent);
            let mut all = device.array(floats.scalar, axes)?;
            device.warp(from, sampler, &rest, &mut all)?;
            device.convert(all.view().channels(0..array.axes.channels)?, to.reborrow())
        }
        _ => device.warp(from, sampler, &rest, to.reborrow()),
    }
}
