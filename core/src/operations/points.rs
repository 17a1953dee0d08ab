//! The positions that `sample` visits, and what it fetches there.

use crate::error::require;
use crate::operations::operand::Operand;
use crate::{Array, ArrayView, Axis, Coordinates, Extent, PitchedVolume, Result, Shape, View};

/// Positions to sample at: a host slice of `f32`s or of arrays of them, a volume or view, or an array of floats.
///
/// Each point is a record: its coordinates, x first (a direction for a cube); then its layer, for a texture that has
/// layers; then its LOD or gradients, if asked for. Each element of a volume is a record of `f32`s. The channels of
/// an array are a record, and a batch of one is shared by all entries of the target.
///
/// ```
/// # use texelle_core::Points;
/// let plain = Points::from(&[[0.5, 0.5], [3.0, 1.5]]);
/// let blurred = Points::from(&[[0.5, 0.5]]).lod(2.0);
/// let each_its_own = Points::from(&[[0.5, 0.5, 2.0]]).with_lods();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    pub(crate) records: Records<'a>,
    pub(crate) coordinates: Option<Coordinates>,
    pub(crate) lod: Lod,
    pub(crate) fetch: Fetch,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Records<'a> {
    /// The floats, and how many make a record if their type says so.
    Host(&'a [f32], Option<usize>),
    Device(Operand<'a>),
}

/// Where a point's level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Lod {
    /// One for all points.
    Fixed(f32),
    /// The end of each record.
    PerPoint,
    /// Two gradients at the end of each record.
    Gradients,
}

/// What is fetched at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fetch {
    /// The filtered value.
    Value,
    /// Its derivative, of an order for each of x, y and z. Not all are 0.
    Derivative([u8; 3]),
    /// One channel of the four texels of a linear sample.
    Gather(u32),
    /// One texel, without the sampler.
    Texel,
}

impl Fetch {
    /// The first derivative along an axis.
    pub fn slope(axis: Axis) -> Self {
        Self::Derivative(Axis::ALL.map(|other| u8::from(other == axis)))
    }

    /// The axis, if this is a [`slope`](Self::slope).
    pub fn slope_axis(self) -> Option<Axis> {
        Axis::ALL.into_iter().find(|&axis| self == Self::slope(axis))
    }

    /// The order of the derivative on each axis.
    pub fn orders(self) -> [u8; 3] {
        if let Self::Derivative(orders) = self { orders } else { [0; 3] }
    }
}

impl Lod {
    /// How many floats make a point's record.
    pub fn record_length(self, shape: Shape) -> usize {
        let rest = match self {
            Self::Fixed(_) => 0,
            Self::PerPoint => 1,
            Self::Gradients => 2 * shape.coordinates(),
        };
        shape.coordinates() + usize::from(shape.is_array()) + rest
    }
}

impl<'a> Points<'a> {
    fn new(records: Records<'a>) -> Self {
        Self { records, coordinates: None, lod: Lod::Fixed(0.0), fetch: Fetch::Value }
    }

    /// The box that the points fill; a line of them, which may be empty, if they are on the host.
    pub(crate) fn size(&self, shape: Shape) -> Result<Extent> {
        let (floats, given) = match self.records {
            Records::Device(points) => return Ok(Extent::new(points.size(), 3)),
            Records::Host(floats, given) => (floats.len(), given),
        };
        let length = self.lod.record_length(shape);
        let given = given.unwrap_or(length);
        require!(
            given == length,
            "sample",
            "point length",
            given,
            "is not the {length} f32s that a point in a {shape} source takes here"
        );
        require!(
            floats.is_multiple_of(length),
            "sample",
            "float count",
            floats,
            "is not a multiple of the {length} in a point"
        );
        let (count, most) = (floats / length, Extent::MAX_AXIS);
        require!(count <= most as usize, "sample", "point count", count, "is over the limit of {most}");
        Ok(Extent::d1(count as u32))
    }

    /// Sets what their coordinates count. The default is texels, or 0 to 1 if the sampler is normalized.
    #[must_use]
    pub fn coordinates(self, coordinates: Coordinates) -> Self {
        Self { coordinates: Some(coordinates), ..self }
    }

    /// Samples every point at this LOD, rather than 0.
    #[must_use]
    pub fn lod(self, lod: f32) -> Self {
        Self { lod: Lod::Fixed(lod), ..self }
    }

    /// Each record ends in its LOD.
    #[must_use]
    pub fn with_lods(self) -> Self {
        Self { lod: Lod::PerPoint, ..self }
    }

    /// Each record ends in two gradients: how its coordinates change from one output to the next
    /// along x, and along y. They give the LOD and the anisotropy.
    #[must_use]
    pub fn with_gradients(self) -> Self {
        Self { lod: Lod::Gradients, ..self }
    }

    /// Fetches the analytic derivative of the filtered value along an axis, per unit of the coordinate.
    #[must_use]
    pub fn derivative(self, axis: Axis) -> Self {
        Self { fetch: Fetch::slope(axis), ..self }
    }

    /// Fetches a derivative of any order along x, y and z: `[1, 1, 0]` is ∂²/∂x∂y, and `[0; 3]` the value.
    #[must_use]
    pub fn derivatives(self, orders: [u8; 3]) -> Self {
        Self { fetch: if orders == [0; 3] { Fetch::Value } else { Fetch::Derivative(orders) }, ..self }
    }

    /// Fetches one channel of the four level-0 texels that a linear sample blends, in the order
    /// (i0, j1), (i1, j1), (i1, j0), (i0, j0). The source is 2D or a cube, with or without layers.
    #[must_use]
    pub fn gather(self, channel: u32) -> Self {
        Self { fetch: Fetch::Gather(channel), ..self }
    }

    /// Loads texels, ignoring the sampler: coordinates, layer and LOD are rounded down to a texel, a
    /// layer and a level, and a cube takes (x, y, face). Outside, a texel is a zero border. Integers
    /// reach an integer target exactly.
    #[must_use]
    pub fn texels(self) -> Self {
        Self { fetch: Fetch::Texel, ..self }
    }
}

macro_rules! host_points {
    ($([$($generics:tt)*] $container:ty => $length:expr;)*) => {$(
        impl<'a, $($generics)*> From<&'a $container> for Points<'a> {
            fn from(points: &'a $container) -> Self {
                Self::new(Records::Host(bytemuck::try_cast_slice(&points[..]).unwrap_or_default(), $length))
            }
        }
    )*};
}

host_points! {
    [] [f32] => None;
    [] Vec<f32> => None;
    [const M: usize] [f32; M] => None;
    [const N: usize] [[f32; N]] => Some(N);
    [const N: usize] Vec<[f32; N]> => Some(N);
    [const N: usize, const M: usize] [[f32; N]; M] => Some(N);
}

impl<'a> From<View<'a>> for Points<'a> {
    fn from(view: View<'a>) -> Self {
        Self::new(Records::Device(Operand::Texels(view.into())))
    }
}

impl<'a, V: PitchedVolume> From<&'a V> for Points<'a> {
    fn from(volume: &'a V) -> Self {
        volume.view().into()
    }
}

impl<'a> From<ArrayView<'a>> for Points<'a> {
    fn from(view: ArrayView<'a>) -> Self {
        Self::new(Records::Device(Operand::Array(view.strided())))
    }
}

impl<'a> From<&ArrayView<'a>> for Points<'a> {
    fn from(view: &ArrayView<'a>) -> Self {
        (*view).into()
    }
}

impl<'a, V: PitchedVolume> From<&'a Array<V>> for Points<'a> {
    fn from(array: &'a Array<V>) -> Self {
        array.view().into()
    }
}
