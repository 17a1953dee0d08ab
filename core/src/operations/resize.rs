//! The options and rules of `resize`.

use std::array;

use super::Operation;
use super::frame::Frame;
use super::operand::Operand;
use super::sampling::check_sampled;
use super::separable::{Draft, check_tile, entries};
use crate::error::require;
use crate::separable::{Alpha, Line, Method, Reach, Weights};
use crate::{Extent, Filter, Input, Output, Result, Sampler, SamplerDesc};

/// How [`Device::resize_with`](crate::Device::resize_with) lays its output over the source, and filters.
///
/// On each axis, the centre of output `i` is at the source's texel coordinate `scale · (i + 0.5) + offset`.
///
/// ```
/// # use texelle_core::{Extent, Resize};
/// let to_millimetres = Resize::new().scale([1.0 / 0.7, 1.0 / 0.7, 1.0 / 2.5]);
/// let as_scipy_zooms = Resize::aligning_corners(Extent::d2(64, 64), Extent::d2(90, 90)).antialias(false);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resize {
    scale: Option<[f64; 3]>,
    offset: [f64; 3],
    antialias: bool,
    prefilter: bool,
    tile: Option<([u32; 3], Extent)>,
}

impl Default for Resize {
    fn default() -> Self {
        Self::new()
    }
}

impl Resize {
    /// The default: stretches the source over the output, antialiases, and prefilters for a B-spline.
    pub const fn new() -> Self {
        Self { scale: None, offset: [0.0; 3], antialias: true, prefilter: true, tile: None }
    }

    /// Puts the centres of an output's outer texels on those of the source's, as SciPy's `zoom` and PyTorch's
    /// `align_corners` do. An output of one texel lies on the first.
    pub fn aligning_corners(from: Extent, to: Extent) -> Self {
        let scale = array::from_fn(|axis| match (from.to_array()[axis], to.to_array()[axis]) {
            (n, m @ 2..) => f64::from(n.saturating_sub(1)) / f64::from(m - 1),
            _ => 1.0,
        });
        Self::new().scale(scale).offset(scale.map(|scale| 0.5 - scale / 2.0))
    }

    /// Sets the source texels that each output texel covers along x, y and z: above 1 shrinks, and below 0 flips.
    #[must_use]
    pub const fn scale(self, scale: [f64; 3]) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Sets where the output's lower edges lie in the source, in its texels.
    #[must_use]
    pub const fn offset(self, offset: [f64; 3]) -> Self {
        Self { offset, ..self }
    }

    /// Sets whether the filter is widened on axes that shrink, and takes only texels of the source at its edges.
    /// Without that, each output is the sample at its centre, with the sampler's address modes.
    #[must_use]
    pub const fn antialias(self, antialias: bool) -> Self {
        Self { antialias, ..self }
    }

    /// Sets whether a B-spline above order 1 passes through the texels. Without that it smooths them. A
    /// [`Spline`](crate::Spline) is never prefiltered again.
    #[must_use]
    pub const fn prefilter(self, prefilter: bool) -> Self {
        Self { prefilter, ..self }
    }

    /// Makes the target the part at `origin` of an output of the extent `whole`, with the bits that it has there.
    #[must_use]
    pub const fn tile(self, origin: [u32; 3], whole: Extent) -> Self {
        Self { tile: Some((origin, whole)), ..self }
    }

    /// The texels of a source that a target of `size` reads, along x, y and z. It takes next to no time. A source
    /// that is a tile in a [`Frame`] must hold them.
    ///
    /// It fails if the scale or offset is out of range, or the target is not a part of the whole output.
    pub fn reads(&self, source: &Frame, sampler: &SamplerDesc, size: Extent) -> Result<[Reach; 3]> {
        Ok(reads(&self.draft("resize", source, sampler, size.to_array())?, size.to_array()))
    }

    fn draft(
        &self,
        name: &'static str,
        source: &Frame,
        sampler: &SamplerDesc,
        size: [u32; 3],
    ) -> Result<Draft> {
        let (origin, whole) = self.tile.map_or(([0; 3], size), |(origin, whole)| (origin, whole.to_array()));
        Extent::new(whole.map(|n| n.max(1)), 3).check(name)?;
        Extent::new(source.padded().map(|n| n.max(1)), 3).check(name)?;
        check_tile(name, origin, size, whole)?;
        for (field, values) in [("scale", self.scale.unwrap_or([1.0; 3])), ("offset", self.offset)] {
            let within = values.iter().all(|value| value.abs() <= Extent::MAX_AXIS.into());
            require!(
                within,
                name,
                field,
                format_args!("{values:?}"),
                "is not finite and within ±{}",
                Extent::MAX_AXIS
            );
        }
        let (filter, fit, dimensions) = (sampler.mag_filter, source.fitted, source.extent.dimensions());
        // A spline's coefficients go on past its edges.
        let renormalised = self.antialias && fit.is_none() && source.padding == [0; 3];
        // A stretch's weights are fractions, and the product of their denominators must fit a vote.
        let total = whole.iter().fold(8u64, |total, &n| total.saturating_mul(n.into()));
        let exact = total < u64::MAX && self.scale.is_none() && self.offset == [0.0; 3];
        let lines = array::from_fn(|axis| {
            let length = source.extent.to_array()[axis];
            let line = Line::stretch(length, source.padding[axis], whole[axis], sampler, axis);
            let prefiltered = if fit.is_some() { length == 1 } else { self.prefilter };
            let weights = match filter {
                Filter::Nearest => Weights::Nearest,
                Filter::Label => Weights::Label { exact, renormalised },
                Filter::Box => Weights::Area { renormalised },
                _ => Weights::Filter { filter, prefiltered, widened: self.antialias, renormalised },
            };
            if axis < dimensions {
                line.placed(self.scale.map(|scale| scale[axis]), self.offset[axis]).weighing(weights)
            } else {
                Line::stretch(length, 0, whole[axis], &SamplerDesc::nearest(), axis)
            }
        });
        let alpha = match fit {
            Some(fit) if fit.premultiplied => Alpha::Divide,
            _ if sampler.straight_alpha => Alpha::Straight,
            _ => Alpha::Plain,
        };
        let (method, alpha) = match filter {
            Filter::Label => (Method::Vote, Alpha::Plain),
            _ if lines.iter().all(Line::moves) && alpha != Alpha::Divide => (Method::Move, Alpha::Plain),
            _ => (Method::Blend, alpha),
        };
        Ok(Draft { name, dimensions, lines, origin, method, alpha })
    }
}

/// What a target of `size` reads, whether it is blended in `f32` or in `f64`, whose prefilter reaches further.
pub(super) fn reads(draft: &Draft, size: [u32; 3]) -> [Reach; 3] {
    array::from_fn(|axis| {
        draft.lines[axis].in_doubles(true).reach(draft.origin[axis]..draft.origin[axis] + size[axis])
    })
}

/// The image that an operand is, or is a part of.
pub(super) fn frame_of(operand: &Operand<'_>) -> Frame {
    operand.frame().copied().unwrap_or(Frame::new(operand.extent()))
}

impl<'a> Operation<'a> {
    /// See [`Device::resize_with`](crate::Device::resize_with).
    pub fn resize(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        how: &Resize,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        const OPERATION: &str = "resize";
        let (from, sampler, to) = (from.into().0.first_level(), sampler.desc(), to.into().0);
        check_sampled(OPERATION, &from, sampler)?;
        let (size, _) = entries(&to, from.shape().dimensions());
        how.draft(OPERATION, &frame_of(&from), sampler, size)?.checked(from, sampler, to)
    }

    /// The backward pass of a resize: from the gradient by its output, `upstream`, it overwrites `to` with the
    /// gradient by its source, or [adds](Self::accumulate) that. Its bits are the same in every run and on every device.
    ///
    /// Its own backward pass is the resize with a border of 0. It fails for labels, straight alpha and tiles, or if
    /// `to` does not hold floats.
    pub fn resize_backward(
        upstream: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        how: &Resize,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        const OPERATION: &str = "resize backward";
        let (upstream, sampler, to) = (upstream.into().0, sampler.desc(), to.into().0);
        sampler.check()?;
        require!(how.tile.is_none(), OPERATION, "output", "a tile", "has only a part of the gradient");
        let (size, _) = entries(&upstream, to.shape().dimensions());
        how.draft(OPERATION, &Frame::new(to.extent()), sampler, size)?.backward(upstream, sampler, to)
    }
}
