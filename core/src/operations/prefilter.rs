//! The options and rules of `prefilter`.

use std::array;

use super::Operation;
use super::frame::Frame;
use super::operand::Operand;
use super::resize::{frame_of, reads};
use super::sampling::check_sampled;
use super::separable::{Draft, check_tile, entries};
use crate::error::require;
use crate::separable::{Alpha, Line, Method, Reach, Weights};
use crate::{Extent, Input, Output, Outside, Result, Sampler, SamplerDesc, Source, Spline, Texture};

const OPERATION: &str = "prefilter";

/// Which of a spline's coefficients [`Operation::prefilter_into`] computes.
///
/// ```
/// # use texelle_core::{Address, Extent, Filter, Prefilter, SamplerDesc};
/// let (scan, quintic) = (Extent::d3(64, 64, 1), SamplerDesc::new(Filter::Quintic));
/// assert_eq!(Prefilter::new().extent(scan, &quintic), Extent::d3(88, 88, 1));
/// assert_eq!(Prefilter::new().extent(scan, &quintic.address(Address::Repeat)), scan);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefilter {
    axes: [bool; 3],
    origin: Option<[u32; 3]>,
}

impl Default for Prefilter {
    fn default() -> Self {
        Self::new()
    }
}

impl Prefilter {
    /// All the coefficients, filtered along every axis.
    pub const fn new() -> Self {
        Self { axes: [true; 3], origin: None }
    }

    /// Sets which of x, y and z are filtered. The others are not padded either.
    #[must_use]
    pub const fn axes(self, axes: [bool; 3]) -> Self {
        Self { axes, ..self }
    }

    /// Makes the target the part of the coefficients at `origin`, which counts their padding.
    #[must_use]
    pub const fn tile(self, origin: [u32; 3]) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The extent of all coefficients of an image, with their padding.
    pub fn extent(&self, image: Extent, sampler: &SamplerDesc) -> Extent {
        let padded = Frame::spline(image, sampler).padded();
        let size = array::from_fn(|axis| if self.axes[axis] { padded[axis] } else { image.to_array()[axis] });
        Extent::new(size, image.dimensions())
    }

    /// The texels of an image that a target of `size` reads, as [`Resize::reads`](crate::Resize::reads) gives them.
    ///
    /// It fails if the target is not a part of the coefficients.
    pub fn reads(&self, image: Extent, sampler: &SamplerDesc, size: Extent) -> Result<[Reach; 3]> {
        Ok(reads(&self.draft(OPERATION, image, sampler, size.to_array())?, size.to_array()))
    }

    fn draft(
        &self,
        name: &'static str,
        image: Extent,
        sampler: &SamplerDesc,
        size: [u32; 3],
    ) -> Result<Draft> {
        let (whole, origin) = (self.extent(image, sampler).to_array(), self.origin.unwrap_or([0; 3]));
        Extent::new(whole.map(|n| n.max(1)), 3).check(name)?;
        let (given, wanted) = (Extent::new(size, 3), Extent::new(whole, 3));
        require!(
            self.origin.is_some() || size == whole,
            name,
            "coefficients' size",
            given,
            "is not {wanted}"
        );
        check_tile(name, origin, size, whole)?;
        let order = sampler.mag_filter.spline_order().filter(|&order| order > 1).unwrap_or(3);
        let lines = array::from_fn(|axis| {
            let length = image.to_array()[axis];
            let line = Line::stretch(length, 0, whole[axis], &sampler.outside(Outside::Extend), axis);
            let padding = f64::from((whole[axis] - length) / 2);
            let weights =
                if self.axes[axis] && length > 1 { Weights::Prefilter(order) } else { Weights::Nearest };
            line.placed(Some(1.0), -padding).weighing(weights)
        });
        let alpha = if sampler.straight_alpha { Alpha::Multiply } else { Alpha::Plain };
        Ok(Draft { name, dimensions: image.dimensions(), lines, origin, method: Method::Blend, alpha })
    }
}

impl<'a> Operation<'a> {
    /// Computes a spline anew from a source like the one that [`Device::prefilter`](crate::Device::prefilter)
    /// made it from, with no new storage.
    pub fn prefilter(
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        to: &'a Spline<impl Texture>,
    ) -> Result<Self> {
        let from = from.into().first_level();
        let (wanted, _) = Frame::plan_spline(&from, sampler.desc())?;
        check_sampled(OPERATION, &Operand::Texels(to.into()), sampler.desc())?;
        let info = to.coefficients.info();
        let fits = (info.shape, info.extent, info.layers, info.element)
            == (wanted.shape, wanted.extent, wanted.layers, wanted.format.into());
        require!(fits, OPERATION, "spline", info, "was not made for a source like {}", from.info());
        Self::prefilter_into(from, sampler, &Prefilter::new(), &to.coefficients)
    }

    /// Computes coefficients as [`Device::prefilter`](crate::Device::prefilter) does, into storage of the caller's.
    ///
    /// It fails unless the target has the size that [`Prefilter::extent`] gives, or is a tile of that.
    pub fn prefilter_into(
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        how: &Prefilter,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        let (from, sampler, to) = (from.into().0.first_level(), sampler.desc(), to.into().0);
        let (frame, shape) = (frame_of(&from), from.shape());
        require!(!shape.is_cube(), OPERATION, "shape", shape, "has no axes to filter along");
        let plain = frame.fitted.is_none() && frame.padding == [0; 3];
        require!(plain, OPERATION, "source", frame.extent, "is already a spline");
        check_sampled(OPERATION, &from, sampler)?;
        let (size, _) = entries(&to, shape.dimensions());
        how.draft(OPERATION, frame.extent, sampler, size)?.checked(from, sampler, to)
    }

    /// The backward pass of a prefilter: from the gradient by its coefficients to that by the image. All else is as
    /// for [`resize_backward`](Self::resize_backward).
    pub fn prefilter_backward(
        upstream: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        how: &Prefilter,
        to: impl Into<Output<'a>>,
    ) -> Result<Self> {
        const OPERATION: &str = "prefilter backward";
        let (upstream, sampler, to) = (upstream.into().0, sampler.desc(), to.into().0);
        sampler.check()?;
        require!(
            how.origin.is_none(),
            OPERATION,
            "coefficients",
            "a tile",
            "have only a part of the gradient"
        );
        let (size, _) = entries(&upstream, to.shape().dimensions());
        how.draft(OPERATION, to.extent(), sampler, size)?.backward(upstream, sampler, to)
    }
}
