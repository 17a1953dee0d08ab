//! What a kernel splats into.

use crate::error::require;
use crate::{Extent, Result, Shape, Source, Target};

/// A volume or view of `f32` texels that `tx_splat` adds to. Any [`Target`] is one, which is splatted into as it would
/// be sampled.
///
/// ```
/// use texelle_core::{Device, Result, Splat};
///
/// /// For the gradient by an array of pictures, with the same bits in every run.
/// fn target<'a, D: Device>(pictures: &'a D::Texture, gradient: &'a mut D::Volume) -> Result<Splat<'a>> {
///     Splat::from(gradient).like(pictures)?.bounded(1.0)
/// }
/// ```
#[derive(Debug)]
pub struct Splat<'a> {
    pub(super) target: Source<'a>,
    pub(super) bound: Option<f32>,
}

const OPERATION: &str = "describe a splat target";

impl<'a> Splat<'a> {
    /// Takes its z as layers, so that a point is (x, y, layer), as in a 2D array of textures.
    #[must_use]
    pub fn layers(mut self) -> Self {
        self.target.window.shape = Shape::D2Array;
        self
    }

    /// Takes the points that `source` takes, whose gradient it then holds: with a layer if that has layers, and in the
    /// image's coordinates if that is a [`Spline`](crate::Spline).
    ///
    /// It fails for a cube, or unless it has the size of the source's first level. Layers count as z, and a spline's
    /// size is that of its coefficients.
    pub fn like(mut self, source: impl Into<Source<'a>>) -> Result<Self> {
        let source = source.into();
        let (shape, [given, wanted]) =
            (source.window.shape, [self.target, source].map(|of| Extent::new(of.window.size, 3)));
        require!(!shape.is_cube(), OPERATION, "source shape", shape, "is a cube, which has no backward pass");
        require!(given == wanted, OPERATION, "size", given, "is not the source's {wanted}");
        (self.target.window.shape, self.target.frame) = (shape, source.frame);
        Ok(self)
    }

    /// Makes the result the same in every run and on every device, given a bound on the magnitude of the values.
    ///
    /// Each value times its weight is then rounded to within 2⁻³⁰ of `bound`, and summed as an integer, in scratch
    /// memory of twice the target's size. The sums are added to the target when the kernel ends. One launch may add up
    /// to 2³¹ times `bound` to a texel, however many values make that up. NaN and infinity reach their texels.
    ///
    /// It fails unless `bound` is finite and at least 1e-25.
    pub fn bounded(self, bound: f32) -> Result<Self> {
        require!(
            (1e-25..=f32::MAX).contains(&bound),
            OPERATION,
            "bound",
            bound,
            "is not finite and at least 1e-25"
        );
        Ok(Self { bound: Some(bound), ..self })
    }
}

impl<'a, T: Into<Target<'a>>> From<T> for Splat<'a> {
    fn from(target: T) -> Self {
        Self { target: target.into().0, bound: None }
    }
}
