//! Prefiltered B-spline coefficients.

use crate::operations::frame::Frame;
use crate::{Extent, Resource, Source};

/// The coefficients whose cubic B-spline passes through an image's texels, from
/// [`Device::prefilter`](crate::Device::prefilter).
///
/// Sample it in the image's own coordinates, with [`Filter::BSpline`](crate::Filter::BSpline) and the
/// address modes it was made for. The result is SciPy's interpolation of order 3.
#[derive(Clone, Debug)]
pub struct Spline<T> {
    pub(crate) coefficients: T,
    pub(crate) frame: Frame,
}

impl<T> Spline<T> {
    /// The `f32` coefficients, with 12 texels of padding at both ends of each edge or border axis.
    pub fn coefficients(&self) -> &T {
        &self.coefficients
    }

    /// The extent of the image.
    pub fn extent(&self) -> Extent {
        self.frame.extent
    }
}

impl<'a, T: Resource> From<&'a Spline<T>> for Source<'a> {
    fn from(spline: &'a Spline<T>) -> Self {
        Source::from(&spline.coefficients).in_frame(&spline.frame)
    }
}
