//! The backward pass of `sample` and `warp`, as `docs/exact-arithmetic.md` has it.
//!
//! It finds taps as the forward pass does. The gradient by the source adds to them, in integer [`sums`], which
//! [`cells`] turns into floats. Those by positions and matrices are sums of [`slopes`].

pub(crate) mod cells;
mod linear;
mod slopes;
mod sums;

use std::array::from_fn;

use texelle_core::backend::exact::{Knots, Real};
use texelle_core::backend::{Adjoint, Lod, Operand, Places};
use texelle_core::{Axes, Error, Extent, KernelType, Precision, Result, SamplerDesc, Scalar, kernel_struct};

use super::map::DeviceMap;
use super::resample::at_lod;
use super::{Builtin, Operations};
use crate::Driver;
use crate::compile::macros::real_name;
use crate::compile::source::CHAIN_IMAGES;
use crate::launch::Launch;
use crate::storage::array::{LocatedArray, LocatedOperand};

/// A kernel that goes through visits, once for each [`Finder`].
type Visiting = [Builtin; 3];

/// A [`Visiting`] from its name, the helpers that follow `visit.h`, and its body.
macro_rules! visiting {
    ($name:literal, [$($helper:literal),*], $body:literal) => {[
        visiting!(@one $name, [], [$($helper),*], $body),
        visiting!(@one $name, ["sample.h"], [$($helper),*], $body),
        visiting!(@one $name, ["warp.h"], [$($helper),*], $body),
    ]};
    (@one $name:literal, [$($query:literal)?], [$($helper:literal),*], $body:literal) => {
        $crate::operations::builtin!(
            $name,
            helpers: ["reals.h", "fixed.h", "map.h", $($query,)? "backward/task.h", "backward/visit.h" $(, $helper)*],
            body: $body
        )
    };
}
use visiting;

/// How the visits of a sample are found; `FINDER` in `visit.h`.
#[derive(Clone, Copy, PartialEq)]
enum Finder {
    /// There is one level, and one filter.
    AtMappedPoint,
    ByPoint,
    ByWarp,
}

kernel_struct! {
    /// What threads or groups count through along z; see `task.h`.
    struct Tasks {
        slices: u32,
        parts: u32,
        first_batch: u32,
    }
}

impl Tasks {
    /// Declares them, and gives their count for a batch of so many.
    fn declare<D: Driver>(self, launch: &mut Launch<'_, D>, batch: u32) -> Result<u32> {
        launch.scalar("tasks", self).define("DEEP", self.slices > 1).define("PARTS", self.parts > 1);
        let count = Extent::d3(self.slices, self.parts, batch).count();
        let reason =
            || format!("its slices, channels and entries make {count} tasks, which are too many to launch");
        (count <= Extent::MAX_AXIS.into())
            .then_some(count as u32)
            .ok_or_else(|| Error::unsupported("differentiate", reason()))
    }
}

/// A gradient that a kernel writes by `put`.
struct Gradient<'a, D: Driver> {
    array: LocatedArray<'a, D>,
    accumulate: bool,
}

impl<D: Driver> Gradient<'_, D> {
    /// For values that are doubles or else floats.
    fn declare<'l>(&'l self, launch: &mut Launch<'l, D>, doubles: bool) {
        launch
            .strided_mut("to", &self.array)
            .define("ACCUMULATE", self.accumulate)
            .define_as("SUM", real_name(doubles || self.array.scalar == Scalar::F64));
    }
}

/// What `task.h` takes in a kernel that writes no gradient.
fn without_gradient<D: Driver>(launch: &mut Launch<'_, D>) {
    launch.define("ACCUMULATE", false).define_as("SUM", "float");
}

/// A number in the type of the kernel's `REAL` or `COORDINATE`.
fn real<'l, D: Driver>(launch: &mut Launch<'l, D>, name: &'l str, value: f64, double: bool) {
    if double {
        launch.scalar(name, value)
    } else {
        launch.scalar(name, value as f32)
    };
}

/// What the kernels that visit the source share.
struct Job<'a, D: Driver> {
    adjoint: &'a Adjoint<'a>,
    from: LocatedOperand<'a, D>,
    sampler: SamplerDesc,
    finder: Finder,
    map: DeviceMap<'a, D>,
    /// With only the channels that count.
    upstream: LocatedArray<'a, D>,
    /// Whether the points are likely to be scattered, so that a texel's channels should lie together.
    scattered: bool,
    gpu: bool,
    unrolls_many_taps: bool,
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn backward(&self, adjoint: &Adjoint<'_>) -> Result<()> {
        if adjoint.upstream.is_empty() {
            let gradients = [adjoint.to_source, adjoint.to_places, adjoint.to_matrix.map(Operand::Array)];
            let mut cleared =
                gradients.into_iter().flatten().filter(|to| !adjoint.accumulate && !to.is_empty());
            return cleared.try_for_each(|to| self.write_linear(to, None, false, &|to| self.clear(to.array)));
        }
        self.read_linear(adjoint.upstream, &|upstream| self.backward_from(adjoint, upstream))
    }

    fn backward_from(&self, adjoint: &Adjoint<'_>, upstream: LocatedArray<'_, D>) -> Result<()> {
        let job = self.job(adjoint, upstream)?;
        let source_and_places = |places: Option<&Gradient<'_, D>>| match (adjoint.to_source, places) {
            (Some(to), _) => {
                let depth = if job.from.dimensions() == 3 { job.from.size()[2] } else { 1 };
                self.write_linear(to, Some(depth), adjoint.accumulate, &|to| self.to_source(&job, to, places))
            }
            (None, places) => places.map_or(Ok(()), |to| self.to_places(&job, to)),
        };
        match (adjoint.to_places, adjoint.of_coarse_field()) {
            (_, Some(coarse)) => {
                let scalar = if adjoint.double_positions { Scalar::F64 } else { Scalar::F32 };
                let axes = Axes::planar(upstream.axes.batch, coarse.channels, upstream.axes.extent);
                let scratch = self.gpu.scratch(axes.count().saturating_mul(scalar.bytes() as u64))?;
                let dense = LocatedArray::at(scratch.pointer(0), scalar, axes);
                source_and_places(Some(&Gradient { array: dense, accumulate: false }))?;
                self.backward_from(&coarse, dense)?;
            }
            (Some(to), _) => {
                let depth = Some(upstream.axes.extent.depth());
                self.write_linear(to, depth, adjoint.accumulate, &|to| source_and_places(Some(to)))?;
            }
            _ => source_and_places(None)?,
        }
        let Some(to) = adjoint.to_matrix else { return Ok(()) };
        self.to_matrices(
            &job,
            &Gradient { array: self.gpu.locate_array(&to)?, accumulate: adjoint.accumulate },
        )
    }

    fn job<'j>(&'j self, adjoint: &'j Adjoint<'j>, mut upstream: LocatedArray<'j, D>) -> Result<Job<'j, D>> {
        let Adjoint { from, mut sampler, double_positions, .. } = *adjoint;
        let (size, batch) = (adjoint.upstream.size(), adjoint.upstream.batch());
        let one_filter = sampler.mag_filter == sampler.min_filter;
        let (map, lod, otherwise) = match &adjoint.places {
            Places::Points { points, coordinates, lod, .. } => {
                let lod = match *lod {
                    Lod::Fixed(lod) => Some(lod),
                    lod => (one_filter && (lod == Lod::PerPoint || sampler.anisotropy == 1)).then_some(0.0),
                };
                (self.map_of_points(&from, points, *coordinates, double_positions)?, lod, Finder::ByPoint)
            }
            Places::Map(mapping) => {
                if adjoint.upstream.shape().dimensions() == 1 {
                    sampler.anisotropy = 1;
                }
                (self.map_of_warp(&from, mapping, size, double_positions)?, Some(0.0), Finder::ByWarp)
            }
        };
        let (sampler, finder) = match lod.filter(|_| from.levels() == 1) {
            Some(lod) => (at_lod(sampler, lod), Finder::AtMappedPoint),
            None => (sampler, otherwise),
        };
        (upstream.axes.channels, upstream.frame) = (adjoint.channels, None);
        let source =
            Axes::planar(from.batch(), adjoint.channels, Extent::new(from.size(), from.shape().dimensions()));
        let scattered = matches!(adjoint.places, Places::Points { .. })
            && adjoint.channels > 1
            && self.tuning().interleaves(&source, size, batch);
        let (from, device) = (self.gpu.locate_operand(&from)?, self.gpu.capabilities());
        let (gpu, unrolls_many_taps) = (device.gpu, device.unrolls_many_taps());
        Ok(Job { adjoint, from, sampler, finder, map, upstream, scattered, gpu, unrolls_many_taps })
    }
}

impl<D: Driver> Job<'_, D> {
    /// Whether it weighs taps in doubles.
    fn doubles(&self) -> bool {
        self.sampler.precision == Precision::Double
    }

    fn most_taps(&self) -> u32 {
        self.sampler.mag_filter.taps().max(self.sampler.min_filter.taps()) as u32
    }

    /// About the most turns that loops take to find the slopes of so many samples.
    fn turns(&self, samples: u32) -> u64 {
        let (axes, taps) = (self.from.dimensions() as u32, u64::from(self.most_taps()) + 1);
        let visits = if self.finder == Finder::AtMappedPoint { 1 } else { 2 * self.sampler.anisotropy };
        let (weighing, blending) = (16 * u64::from(axes) * taps, 2 * taps.pow(axes) + 32);
        let each_visit = weighing + blending * u64::from(self.upstream.axes.channels.div_ceil(4));
        each_visit.saturating_mul(u64::from(samples) * u64::from(visits))
    }

    /// Declares all that `visit.h` takes. `from` is its source, or a copy of that.
    fn declare<'l>(&'l self, launch: &mut Launch<'l, D>, from: &LocatedOperand<'l, D>) {
        let (adjoint, is_mapped) = (self.adjoint, self.finder == Finder::AtMappedPoint);
        let unroll = |on: bool| if on && self.gpu && is_mapped { "TX_UNROLL" } else { "TX_ROLLED" };
        let unrolled_depth = if self.doubles() && !self.unrolls_many_taps { 2 } else { 4 };
        // Any order past a filter's degree gives zero.
        let [x, y, z] = adjoint.orders().map(|order| order.min(6));
        let lod = if let Places::Points { lod, .. } = adjoint.places { lod } else { Lod::Fixed(0.0) };
        launch
            .source("from", from, &self.sampler, is_mapped && self.map.doubles)
            .reals(self.doubles(), self.map.doubles)
            .strided("upstream", &self.upstream)
            .scalar("first_layer", adjoint.first_layer.unwrap_or(0) as i32)
            .scalar("lod", if let Lod::Fixed(lod) = lod { lod } else { 0.0 })
            .define("Z_IS_ENTRY", adjoint.first_layer.is_some())
            .define("FINDER", self.finder as i32)
            .define("MOST_TAPS", self.most_taps())
            .define_as("UNROLL_ROWS", unroll(self.most_taps() <= 4 || self.unrolls_many_taps))
            .define_as("UNROLL_DEPTH", unroll(self.most_taps() <= unrolled_depth || from.dimensions() < 3))
            .define("ORDER_X", x)
            .define("ORDER_Y", y)
            .define("ORDER_Z", z);
        match (self.finder, lod) {
            (Finder::AtMappedPoint, _) => &mut *launch,
            (Finder::ByWarp, _) => {
                launch.define("BY_HARDWARE", false).define("GRADIENTS", adjoint.upstream.shape().dimensions())
            }
            (_, Lod::Fixed(_)) => launch.define_as("LOD", "FIXED_LOD").define_as("COORDINATES", "AXES"),
            (_, Lod::PerPoint) => launch.define_as("LOD", "OWN_LOD").define_as("COORDINATES", "AXES"),
            _ => launch.define_as("LOD", "GRADIENTS").define_as("COORDINATES", "AXES"),
        };
        self.map.declare(launch, if is_mapped { Knots::of(self.sampler.mag_filter) } else { Knots::Centres });
    }

    /// Declares all that `slopes.h` takes besides.
    fn declare_slopes(&self, launch: &mut Launch<'_, D>) {
        fn gains<P: Real + KernelType, const N: usize, D: Driver>(
            launch: &mut Launch<'_, D>,
            adjoint: &Adjoint<'_>,
        ) {
            let gain = |i: usize| adjoint.gain((i as u32 / 3).min(adjoint.from.levels() - 1), Some(i % 3));
            launch.scalar::<[P; N]>("gains", from_fn(|i| P::of(gain(i))));
        }

        const CHAIN: usize = 3 * CHAIN_IMAGES as usize;
        // One level needs only three, but a kernel would get so few as a vector, and not as an array.
        match (self.map.doubles, self.adjoint.from.levels()) {
            (true, 1) => gains::<f64, 6, D>(launch, self.adjoint),
            (false, 1) => gains::<f32, 6, D>(launch, self.adjoint),
            (true, _) => gains::<f64, CHAIN, D>(launch, self.adjoint),
            (false, _) => gains::<f32, CHAIN, D>(launch, self.adjoint),
        }
    }

    /// Declares what `put_place` is given.
    fn declare_places<'l>(&self, launch: &mut Launch<'l, D>, to: &'l Gradient<'l, D>) {
        let field_scale =
            if let Places::Map(mapping) = self.adjoint.places { mapping.field_scale } else { 1.0 };
        real(launch, "field_scale", field_scale, self.map.doubles);
        to.declare(launch, self.map.doubles);
    }
}
