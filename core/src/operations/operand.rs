//! What the verbs read and write: texels, or a strided array.

use std::sync::Arc;

use super::frame::Frame;
use crate::array::Strided;
use crate::{
    Array, ArrayView, ArrayViewMut, DeviceInfo, Extent, PitchedVolume, Result, Scalar, Shape, Source, Target,
};

/// What a verb reads: any [`Source`], an [`ArrayView`], or a `&`[`Array`].
#[derive(Clone, Copy, Debug)]
pub struct Input<'a>(pub(crate) Operand<'a>);

/// What a verb writes: any [`Target`], an [`ArrayViewMut`], or a `&mut` [`Array`].
#[derive(Debug)]
pub struct Output<'a>(pub(crate) Operand<'a>);

/// An [`Input`] or [`Output`] as a backend sees it.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    /// A window on a texture, mip chain or volume.
    Texels(Source<'a>),
    /// A strided array.
    Array(Strided<'a>),
}

impl<'a> Operand<'a> {
    /// The window on a resource that holds it, if a resource does.
    pub fn resource(&self) -> Option<&Source<'a>> {
        match self {
            Self::Texels(source) => Some(source),
            Self::Array(array) => array.volume(),
        }
    }

    /// The device whose memory holds it, or `None` for the host's.
    pub fn device(&self) -> Option<&'a Arc<DeviceInfo>> {
        match self {
            Self::Texels(source) => Some(&source.info().device),
            Self::Array(array) => array.device(),
        }
    }

    /// The shape that it is sampled as. An array's batch is no part of it.
    pub fn shape(&self) -> Shape {
        match self {
            Self::Texels(source) => source.window.shape,
            Self::Array(array) => Shape::plain(array.axes.extent.dimensions()),
        }
    }

    /// The box of its first level or entry. The z of texels counts depth, or else layers and their faces.
    pub fn size(&self) -> [u32; 3] {
        match self {
            Self::Texels(source) => source.window.size,
            Self::Array(array) => array.axes.extent.to_array(),
        }
    }

    /// The extent that coordinates count: that of the whole image, if this is a tile or a spline.
    pub fn extent(&self) -> Extent {
        self.frame().map_or(Extent::new(self.size(), self.shape().dimensions()), |frame| frame.extent)
    }

    /// The image that it is a tile or the spline coefficients of, if it is.
    pub fn frame(&self) -> Option<&'a Frame> {
        match self {
            Self::Texels(source) => source.frame,
            Self::Array(array) => array.frame,
        }
    }

    /// The entries of an array's batch; 1 for texels.
    pub fn batch(&self) -> u32 {
        if let Self::Array(array) = self { array.axes.batch } else { 1 }
    }

    /// Its mip levels; 1 for an array.
    pub fn levels(&self) -> u32 {
        if let Self::Texels(source) = self { source.window.levels } else { 1 }
    }

    /// The values at each texel; 1 for elements that have no format.
    pub fn channels(&self) -> u32 {
        match self {
            Self::Texels(source) => {
                source.window.element.format().map_or(1, |format| format.channels() as u32)
            }
            Self::Array(array) => array.axes.channels,
        }
    }

    /// The type of its values, if they are stored as plain integers or floats.
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Texels(source) => source.window.element.format().and_then(Scalar::of_format),
            Self::Array(array) => Some(array.scalar),
        }
    }

    /// Whether it is an array of no elements.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Array(array) if array.axes.count() == 0)
    }

    /// The array, or a volume's elements as an array of `scalar`s. It is not for textures, and fails if the volume's
    /// pitches are not multiples of that type's size.
    pub fn as_array(&self, scalar: Scalar) -> Result<Strided<'a>> {
        match *self {
            Self::Texels(source) => Strided::of_window(source, scalar, false),
            Self::Array(array) => Ok(array),
        }
    }

    /// Its first level alone.
    #[must_use]
    pub fn first_level(self) -> Self {
        if let Self::Texels(source) = self { Self::Texels(source.first_level()) } else { self }
    }
}

impl<'a> Target<'a> {
    /// Texels that a backend may write, as a target for the calls of this crate.
    ///
    /// # Safety
    ///
    /// Nothing else is using `texels`, as holds for an output of the [`Op`](crate::backend::Op) that is running.
    #[doc(hidden)]
    pub unsafe fn of_output(texels: Source<'a>) -> Self {
        Self(texels)
    }
}

impl Output<'_> {
    /// Lends it out, so that it is still there after a call that consumes an output.
    pub fn reborrow(&mut self) -> Output<'_> {
        Output(self.0)
    }
}

impl<'a, T: Into<Source<'a>>> From<T> for Input<'a> {
    fn from(source: T) -> Self {
        Self(Operand::Texels(source.into()))
    }
}

impl<'a> From<ArrayView<'a>> for Input<'a> {
    fn from(view: ArrayView<'a>) -> Self {
        Self(Operand::Array(view.strided()))
    }
}

impl<'a> From<&ArrayView<'a>> for Input<'a> {
    fn from(view: &ArrayView<'a>) -> Self {
        (*view).into()
    }
}

impl<'a> From<&'a ArrayViewMut<'_>> for Input<'a> {
    fn from(view: &'a ArrayViewMut<'_>) -> Self {
        view.view().into()
    }
}

impl<'a, V: PitchedVolume> From<&'a Array<V>> for Input<'a> {
    fn from(array: &'a Array<V>) -> Self {
        array.view().into()
    }
}

impl<'a, T: Into<Target<'a>>> From<T> for Output<'a> {
    fn from(target: T) -> Self {
        Self(Operand::Texels(*target.into()))
    }
}

impl<'a> From<ArrayViewMut<'a>> for Output<'a> {
    fn from(view: ArrayViewMut<'a>) -> Self {
        Self(Operand::Array(view.strided()))
    }
}

impl<'a> From<&'a mut ArrayViewMut<'_>> for Output<'a> {
    fn from(view: &'a mut ArrayViewMut<'_>) -> Self {
        view.view_mut().into()
    }
}

impl<'a, V: PitchedVolume> From<&'a mut Array<V>> for Output<'a> {
    fn from(array: &'a mut Array<V>) -> Self {
        array.view_mut().into()
    }
}
