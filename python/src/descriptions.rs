//! The plain descriptions of `_descriptions.py`, read by their attributes, and what they are in the library.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texelle::backend::Frame;
use texelle::{
    Address, Coordinates, Encoding, Error, Extent, Filter, Format, MipFilter, Outside, Precision, Resize,
    Result, Rounding, SamplerDesc, Scalar, Ties, Transform,
};

use crate::errors::detached;

/// A value that Python gives by its name.
#[derive(Clone, Copy)]
pub struct Named<T>(pub T);

macro_rules! names {
    ($($type:ty { $($name:literal => $value:expr,)* })*) => {$(
        impl FromPyObject<'_, '_> for Named<$type> {
            type Error = PyErr;

            fn extract(name: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                match name.extract::<&str>()? {
                    $($name => Ok(Self($value)),)*
                    other => Err(PyValueError::new_err(format!("{other:?} is none of {:?}", [$($name),*]))),
                }
            }
        }
    )*};
}

names! {
    Scalar {
        "float32" => Scalar::F32, "float64" => Scalar::F64, "float16" => Scalar::F16, "bfloat16" => Scalar::Bf16,
        "uint8" => Scalar::U8, "uint16" => Scalar::U16, "uint32" => Scalar::U32, "uint64" => Scalar::U64,
        "int8" => Scalar::I8, "int16" => Scalar::I16, "int32" => Scalar::I32, "int64" => Scalar::I64,
    }
    Filter {
        "linear" => Filter::Linear, "nearest" => Filter::Nearest, "cubic" => Filter::BSpline,
        "quadratic" => Filter::Quadratic, "quartic" => Filter::Quartic, "quintic" => Filter::Quintic,
        "catmull-rom" => Filter::CatmullRom, "bicubic" => Filter::keys(-0.75),
        "label" => Filter::Label, "box" => Filter::Box, "lanczos" => Filter::Lanczos,
    }
    Address {
        "edge" => Address::ClampToEdge, "border" => Address::ClampToBorder, "repeat" => Address::Repeat,
        "mirror" => Address::MirrorRepeat, "mirror-at-centre" => Address::MirrorAtCentre,
    }
    Outside {
        "extend" => Outside::Extend, "fill" => Outside::Fill, "fill-beyond-centres" => Outside::FillBeyondCentres,
        "clamp" => Outside::Clamp, "wrap" => Outside::Wrap, "reflect" => Outside::Reflect,
    }
    Precision { "exact" => Precision::Exact, "double" => Precision::Double, "hardware" => Precision::Hardware, }
    Ties { "up" => Ties::Up, "even" => Ties::Even, }
    Rounding { "even" => Rounding::TiesToEven, "away" => Rounding::TiesAway, }
    Coordinates {
        "indices" => Coordinates::Indices, "texels" => Coordinates::Texels, "normalized" => Coordinates::Normalized,
        "signed" => Coordinates::Signed, "signed-centres" => Coordinates::SignedCentres,
    }
    Encoding {
        "float" => Encoding::Float, "uint" => Encoding::Uint, "sint" => Encoding::Sint,
        "unorm" => Encoding::Unorm, "snorm" => Encoding::Snorm, "srgb" => Encoding::Srgb,
    }
    MipFilter {
        "box" => MipFilter::Box, "gaussian" => MipFilter::GAUSSIAN, "min" => MipFilter::Min, "max" => MipFilter::Max,
        "label" => MipFilter::Label,
    }
}

/// Values in NumPy's order as those of x, y and z. Axes that have none take `rest`.
pub fn x_first<T: Copy>(values: &[T], rest: T) -> [T; 3] {
    std::array::from_fn(|axis| values.iter().rev().nth(axis).copied().unwrap_or(rest))
}

/// The extent of a shape of one to three lengths.
pub fn extent(shape: &[u32]) -> Extent {
    Extent::new(x_first(shape, 1), shape.len().clamp(1, 3))
}

/// The inverse of [`extent`].
pub fn shape(extent: Extent) -> Vec<u32> {
    extent.to_array()[..extent.dimensions()].iter().rev().copied().collect()
}

/// The fields of a `Sampler`. It has one address mode and rule for all axes, or one for each.
#[derive(FromPyObject)]
struct SamplerFields {
    filter: Named<Filter>,
    address: Vec<Named<Address>>,
    outside: Vec<Named<Outside>>,
    border: [f64; 4],
    precision: Named<Precision>,
    ties: Named<Ties>,
    rounding: Named<Rounding>,
    straight_alpha: bool,
    anisotropy: u32,
}

/// A `Sampler` that has been read, once for any number of calls.
#[pyclass(frozen, module = "texelle._native")]
pub struct Sampler {
    pub desc: SamplerDesc,
    pub rounding: Rounding,
}

#[pymethods]
impl Sampler {
    #[new]
    fn new(fields: SamplerFields) -> Self {
        fn each<T: Copy>(values: &[Named<T>], usual: T) -> [T; 3] {
            x_first(values, values.first().copied().unwrap_or(Named(usual))).map(|value| value.0)
        }
        let mut desc = SamplerDesc::new(fields.filter.0)
            .address_per_axis(each(&fields.address, Address::ClampToEdge))
            .outside_per_axis(each(&fields.outside, Outside::Extend))
            .border(fields.border)
            .precision(fields.precision.0)
            .ties(fields.ties.0)
            .anisotropy(fields.anisotropy);
        desc.straight_alpha = fields.straight_alpha;
        Self { desc, rounding: fields.rounding.0 }
    }
}

/// A `Frame`: the image that an array is a tile of, or holds the spline coefficients of, or both.
#[derive(FromPyObject)]
pub struct Framing {
    shape: Vec<u32>,
    origin: Vec<u32>,
    spline: bool,
}

impl Framing {
    pub fn frame(&self, sampler: &SamplerDesc) -> Frame {
        let image = extent(&self.shape);
        if self.spline { Frame::spline(image, sampler) } else { Frame::new(image) }
            .at(x_first(&self.origin, 0))
    }
}

/// A `Resizing`, of one to three axes.
#[derive(FromPyObject)]
pub struct Resizing {
    shape: Vec<u32>,
    scale: Option<Vec<f64>>,
    offset: Vec<f64>,
    antialias: bool,
    prefilter: bool,
}

impl Resizing {
    /// With an `origin`, it is for the tile of the output that starts there.
    pub fn resize(&self, origin: Option<&[u32]>) -> Resize {
        let how = Resize::new()
            .offset(x_first(&self.offset, 0.0))
            .antialias(self.antialias)
            .prefilter(self.prefilter);
        let how = self.scale.as_ref().map_or(how, |scale| how.scale(x_first(scale, 1.0)));
        origin.map_or(how, |origin| how.tile(x_first(origin, 0), extent(&self.shape)))
    }
}

/// The rows of a matrix from the indices of an output to those of a source: one for each axis of the source, and
/// perhaps one for w. Each has a number for each axis of the output, and then the translation.
#[derive(FromPyObject)]
pub struct Rows(Vec<Vec<f64>>);

impl Rows {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// For a source of so many `dimensions`. It takes and gives indices; `about([0.5; 3])` makes them texels.
    pub fn transform(&self, dimensions: usize) -> Transform {
        let row = |given: &Vec<f64>| {
            let (translation, steps) = given.split_last().unwrap_or((&0.0, &[]));
            let [x, y, z] = x_first(steps, 0.0);
            [x, y, z, *translation]
        };
        let (axes, w) = self.0.split_at(dimensions.min(self.0.len()));
        let mut rows = Transform::IDENTITY.rows();
        rows.iter_mut().zip(axes.iter().rev()).for_each(|(to, given)| *to = row(given));
        rows[3] = w.first().map_or(rows[3], row);
        if dimensions == 2 && w.first().is_some_and(|w| w.len() == 3) && rows[3] != [0.0, 0.0, 0.0, 1.0] {
            Transform::projective_2d([rows[0], rows[1], rows[3]].map(|[x, y, _, one]| [x, y, one]))
        } else {
            Transform::projective_3d(rows)
        }
    }
}

/// A texel: its channels, their bits, and what those mean.
#[derive(FromPyObject)]
pub struct Texel(usize, u32, Named<Encoding>);

impl Texel {
    pub fn format(&self) -> Result<Format> {
        let Self(channels, bits, Named(encoding)) = *self;
        Format::from_channels(channels, bits, encoding).ok_or_else(|| {
            let texel = format_args!("of {channels} channels of {bits}-bit {encoding:?}");
            Error::invalid("choose a format", "a texel", texel, "has none")
        })
    }
}

/// The shape to resize an image to, so that an affine warp of it no longer shrinks; `None` if it does not.
#[pyfunction]
pub fn before_warp(py: Python<'_>, image: Vec<u32>, matrix: Rows) -> PyResult<Option<Vec<u32>>> {
    let step = detached(py, || Resize::before_warp(extent(&image), &matrix.transform(image.len()), 3))?;
    Ok(step.map(|(smaller, _)| shape(smaller)))
}
