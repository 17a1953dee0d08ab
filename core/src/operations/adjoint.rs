//! The backward pass of `sample` and `warp` as a backend receives it, and the numbers that all backends take from it.

use std::iter::repeat_n;

use super::map::Mapping;
use super::operand::Operand;
use super::points::Lod;
use crate::array::Strided;
use crate::{Coordinates, Filter, Map, Precision, SamplerDesc, Transform};

pub(super) const SAMPLE: &str = "differentiate a sample";
pub(super) const WARP: &str = "differentiate a warp";

/// A [`Backward`](crate::Backward) as a backend sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Adjoint<'a> {
    /// What was sampled. Only the gradients of positions read its values.
    pub from: Operand<'a>,
    /// As the forward [`Op`](super::Op) has it, but never in hardware precision.
    pub sampler: SamplerDesc,
    /// Where it was sampled.
    pub places: Places<'a>,
    /// Whether the forward pass finds its positions in `f64`.
    pub double_positions: bool,
    /// The gradient by each result. It stands where the forward pass has its target.
    pub upstream: Operand<'a>,
    /// The channels that both have. The source's others have no gradient.
    pub channels: u32,
    /// If the entries of `upstream` lie along z and are not its batch, the one at z = 0.
    pub first_layer: Option<u32>,
    /// The gradient by the first stored level of `from`.
    pub to_source: Option<Operand<'a>>,
    /// The gradient by the points or the field.
    pub to_places: Option<Operand<'a>>,
    /// The gradient by the matrices, laid out as [`Matrices::Device`](super::map::Matrices::Device) is, and reversed if they are.
    pub to_matrix: Option<Strided<'a>>,
    /// Whether the gradients are added to what is there.
    pub accumulate: bool,
}

/// Where a source is sampled.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::large_enum_variant, reason = "a warm call allocates nothing")]
pub enum Places<'a> {
    /// As by [`Op::Sample`](super::Op::Sample).
    Points {
        /// The records.
        points: Operand<'a>,
        /// What their coordinates count.
        coordinates: Coordinates,
        /// Where their level of detail comes from.
        lod: Lod,
        /// The order of the derivative on each axis.
        orders: [u8; 3],
    },
    /// As by [`Op::Warp`](super::Op::Warp).
    Map(Mapping<'a>),
}

impl<'a> Adjoint<'a> {
    /// The verb for it, in errors.
    pub fn name(&self) -> &'static str {
        if matches!(self.places, Places::Map(_)) { WARP } else { SAMPLE }
    }

    /// The order of the derivative that was sampled, on each axis.
    pub fn orders(&self) -> [u8; 3] {
        if let Places::Points { orders, .. } = self.places { orders } else { [0; 3] }
    }

    /// What turns a derivative by a level's texels into one by the unit of the positions. Its orders are
    /// [`orders`](Self::orders), and one more `along` an axis if that is given.
    pub fn gain(&self, level: u32, along: Option<usize>) -> f64 {
        let (Places::Points { coordinates, .. } | Places::Map(Mapping { coordinates, .. })) = self.places;
        let (first, own) = (self.from.extent().to_array(), self.from.extent().level(level).to_array());
        let step = |axis: usize| {
            coordinates.to_index(first[axis]).0 * (f64::from(own[axis]) / f64::from(first[axis]))
        };
        // No filter has a derivative past the fifth, and an infinite gain would turn those zeros into NaN.
        let axes = (0..3).flat_map(|axis| repeat_n(axis, self.orders()[axis].min(5).into()));
        axes.chain(along).map(step).product()
    }

    /// Whether each entry of the source has a [`Scale`](crate::exact::Scale) of its own. If not, all share one.
    pub fn scales_each_entry(&self) -> bool {
        self.from.batch() > 1
    }

    /// The weights of all terms with one scale add up to at most 2 to this power, even if they meet in one texel.
    pub fn weight_bits(&self) -> u32 {
        let [width, height, depth] = self.upstream.size().map(u128::from);
        let samples = match (self.scales_each_entry(), self.first_layer) {
            (true, Some(_)) => width * height,
            (true, None) => width * height * depth,
            (false, _) => width * height * depth * u128::from(self.upstream.batch()),
        };
        // A B-spline's weights add up to 1, and each derivative is a difference of two. Keys's have negative lobes.
        let of_axis = |filter: Filter, axis: usize| {
            let order = u32::from(self.orders()[axis].min(5));
            let prefilters = self.from.frame().is_some_and(|frame| frame.is_alone_in_border(axis));
            2 * u32::from(prefilters) + if filter.spline_order().is_some() { order } else { 1 + 2 * order }
        };
        let of_filter =
            |filter| (0..self.from.shape().dimensions()).map(|axis| of_axis(filter, axis)).sum::<u32>();
        samples.next_power_of_two().ilog2()
            + of_filter(self.sampler.mag_filter).max(of_filter(self.sampler.min_filter))
    }

    /// If the gradient by a coarse field is asked for, the pass that gives it: the adjoint of sampling that field.
    ///
    /// The backend puts the gradient by each texel's displacement in place of the values of `upstream`.
    pub fn of_coarse_field(&self) -> Option<Self> {
        let Places::Map(Mapping { field: Some(field), coarse: Some((filter, to_field)), origin, .. }) =
            self.places
        else {
            return None;
        };
        let precision = if self.double_positions { Precision::Double } else { Precision::Exact };
        Some(Self {
            from: field,
            sampler: SamplerDesc::new(filter).precision(precision),
            places: Places::Map(Map::from(&to_field).at(origin).0),
            channels: self.from.shape().dimensions() as u32,
            first_layer: matches!(field, Operand::Texels(_)).then_some(0),
            to_source: Some(self.to_places?),
            to_places: None,
            to_matrix: None,
            ..*self
        })
    }

    /// What turns the gradient by each row of [`Mapping::matrix`] into that by the transform as it was given, which
    /// may differ from it by a sign or a factor.
    pub fn row_gains(&self, transform: &Transform) -> [f64; 4] {
        let Places::Map(mapping) = self.places else { return [1.0; 4] };
        let used = mapping.matrix(transform, self.from.extent(), self.upstream.size()).rows[3];
        let mut pairs = used.into_iter().zip(transform.rows()[3]);
        let gain = pairs.find(|&(_, given)| given != 0.0).map_or(1.0, |(used, given)| used / given);
        [gain, gain, gain.abs(), gain]
    }

    /// The points or field, the matrices if they are on the device, and the upstream values.
    pub(super) fn other_inputs(&self) -> [Option<Operand<'a>>; 3] {
        let upstream = Some(self.upstream);
        match self.places {
            Places::Points { points, .. } => [Some(points), None, upstream],
            Places::Map(mapping) => [mapping.field, mapping.device_matrices(), upstream],
        }
    }

    /// The gradients that are asked for.
    pub(super) fn gradients(&self) -> [Option<Operand<'a>>; 3] {
        [self.to_source, self.to_places, self.to_matrix.map(Operand::Array)]
    }
}
