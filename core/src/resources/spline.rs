//! Prefiltered B-spline coefficients.

use crate::backend::Contents;
use crate::exact::PREFILTER_PADDING;
use crate::operations::frame::Frame;
use crate::operations::operand::Operand;
use crate::operations::sampling::working_precision;
use crate::{
    Array, ArrayView, Axes, Device, Error, Extent, Info, Input, Levels, Operation, PitchedVolume, Precision,
    Prefilter, Resource, Result, SamplerDesc, Scalar, Source,
};

/// The coefficients whose B-spline passes through an image's texels, from
/// [`Device::prefilter`](crate::Device::prefilter). They are in a texture, or in an [`Array`] if the image was.
///
/// Sample it in the image's own coordinates, with the filter and the address modes that it was made for. The
/// result is SciPy's interpolation of that order.
#[derive(Clone, Debug)]
pub struct Spline<T> {
    pub(crate) coefficients: T,
    pub(crate) frame: Frame,
}

impl<T> Spline<T> {
    /// Returns the coefficients. They have 12 texels of padding at both ends of each edge or border axis of more than
    /// one texel.
    pub fn coefficients(&self) -> &T {
        &self.coefficients
    }

    /// Returns the extent of the image, which has no padding.
    pub fn extent(&self) -> Extent {
        self.frame.extent
    }
}

impl<'a, T: Resource> From<&'a Spline<T>> for Source<'a> {
    fn from(spline: &'a Spline<T>) -> Self {
        Source::from(&spline.coefficients).in_frame(&spline.frame)
    }
}

impl<'a, V: PitchedVolume> From<&'a Spline<Array<V>>> for Input<'a> {
    fn from(spline: &'a Spline<Array<V>>) -> Self {
        spline.coefficients.view().in_frame(&spline.frame).into()
    }
}

/// What a [`Spline`] can be made from: any [`Source`], an [`ArrayView`], or a `&`[`Array`].
pub trait SplineSource<'a> {
    /// What holds the coefficients on a device.
    type Coefficients<D: Device>;

    #[doc(hidden)]
    fn prefiltered<D: Device>(
        self,
        device: &D,
        sampler: &SamplerDesc,
    ) -> Result<Spline<Self::Coefficients<D>>>;
}

impl<'a, T: Into<Source<'a>>> SplineSource<'a> for T {
    type Coefficients<D: Device> = D::Texture;

    fn prefiltered<D: Device>(self, device: &D, sampler: &SamplerDesc) -> Result<Spline<D::Texture>> {
        let from = self.into();
        let (desc, frame) = Frame::plan_spline(&from, sampler)?;
        let info = Info::texture(device.info(), &desc.label("spline"), Levels::Count(1)).map_err(|error| {
            let limit = format_args!(
                "has too many coefficients, which are floats with {PREFILTER_PADDING} more at both ends of \
                 each axis that does not repeat: {error}"
            );
            Error::invalid("prefilter", "source", from.info().named(), limit)
        });
        // SAFETY: the description is this device's own, and it is overwritten or dropped before anyone can read it.
        let coefficients: D::Texture = unsafe { device.create(info?, Contents::Overwritten)? };
        let spline = Spline { coefficients, frame };
        device.run(Operation::prefilter(from, sampler, &spline)?)?;
        Ok(spline)
    }
}

impl<'a> SplineSource<'a> for ArrayView<'a> {
    type Coefficients<D: Device> = Array<D::Volume>;

    fn prefiltered<D: Device>(self, device: &D, sampler: &SamplerDesc) -> Result<Spline<Array<D::Volume>>> {
        // Nothing says where its samples will go, so it must serve the array's own type.
        spline_in_array(device, [&Input::from(self).0; 2], sampler)
    }
}

impl<'a> SplineSource<'a> for &ArrayView<'a> {
    type Coefficients<D: Device> = Array<D::Volume>;

    fn prefiltered<D: Device>(self, device: &D, sampler: &SamplerDesc) -> Result<Spline<Array<D::Volume>>> {
        (*self).prefiltered(device, sampler)
    }
}

impl<'a, V: PitchedVolume> SplineSource<'a> for &'a Array<V> {
    type Coefficients<D: Device> = Array<D::Volume>;

    fn prefiltered<D: Device>(self, device: &D, sampler: &SamplerDesc) -> Result<Spline<Array<D::Volume>>> {
        self.view().prefiltered(device, sampler)
    }
}

/// The spline of `from` in an array, whose floats suit samples that are stored as `to` is.
pub(crate) fn spline_in_array<D: Device>(
    device: &D,
    ends @ [from, _to]: [&Operand<'_>; 2],
    sampler: &SamplerDesc,
) -> Result<Spline<Array<D::Volume>>> {
    let (frame, how) = (Frame::spline(from.extent(), sampler), Prefilter::new());
    let mut coefficients = floats_between(device, ends, sampler, how.extent(frame.extent, sampler))?;
    device.run(Operation::prefilter_into(Input(*from), sampler, &how, &mut coefficients)?)?;
    Ok(Spline { coefficients, frame })
}

/// An array of another extent with the entries and channels of `from`, in the floats that blend those for `to`.
pub(crate) fn floats_between<D: Device>(
    device: &D,
    [from, to]: [&Operand<'_>; 2],
    sampler: &SamplerDesc,
    extent: Extent,
) -> Result<Array<D::Volume>> {
    let double = working_precision(from, sampler.precision, false, to) == Precision::Double;
    let scalar = if double { Scalar::F64 } else { Scalar::F32 };
    let axes = match from {
        Operand::Array(array) if array.axes.channel_stride != 1 => {
            Axes::planar(from.batch(), from.channels(), extent)
        }
        Operand::Texels(_) if from.shape().is_array() => {
            Axes::interleaved(from.size()[2], from.channels(), extent)
        }
        _ => Axes::interleaved(from.batch(), from.channels(), extent),
    };
    device.array(scalar, axes)
}
