//! The coefficients whose B-spline interpolates an image.

use std::array::from_fn;

use texelle_core::{Address, Encoding, Format, SamplerDesc};

use super::image::{Level, Texel};
use super::{Allowed, Float, Image, Matrix, Separable};

/// The coefficients of level 0, extended by the sampler's address modes.
pub fn prefilter(image: &Image, sampler: &SamplerDesc) -> Image {
    filtered(image, sampler, |axis, length| Matrix::prefilter(length, sampler, axis))
}

/// Coefficients as they are sampled. Those around the only texel of an axis with a border are not stored.
pub fn with_unstored(coefficients: &Image, sampler: &SamplerDesc) -> Image {
    let alone = |axis: usize, length| length == 1 && sampler.address[axis] == Address::ClampToBorder;
    if !(0..coefficients.shape.dimensions()).any(|axis| alone(axis, coefficients.levels[0].size[axis])) {
        return coefficients.clone();
    }
    // So far out, all that is left of the texel is less than an `f32`'s rounding.
    let spread = |axis, length| {
        if alone(axis, length) {
            Matrix::coefficients(1, 24, sampler, axis)
        } else {
            Matrix::identity(length)
        }
    };
    filtered(coefficients, sampler, spread)
}

/// An image times a matrix for each of its axes, which is made from its length.
fn filtered(image: &Image, sampler: &SamplerDesc, matrix: impl Fn(usize, u32) -> Matrix) -> Image {
    let (stored, dimensions) = (image.levels[0].size, image.shape.dimensions());
    let axes =
        from_fn(|axis| if axis < dimensions { matrix(axis, stored[axis]) } else { Matrix::identity(1) });
    let separable = Separable { axes, float: Float::Single };
    let size = from_fn(|axis| if axis < dimensions { separable.size()[axis] } else { stored[axis] });
    let texel =
        |value: Allowed| Texel { value: value.map(|v| v.middle()), slack: value.map(|v| v.width() / 2.0) };
    let texels = separable.texels(image, sampler.border, false).into_iter().map(texel).collect();
    Image {
        shape: image.shape,
        format: Format::from_channels(image.format.channels(), 32, Encoding::Float).expect("a float format"),
        padding: from_fn(|axis| image.padding[axis] + (size[axis] - stored[axis]) / 2),
        levels: vec![Level { size, texels }],
    }
}
