//! `sample` and `warp` from one level of a texture, or from an array, by loads.

use texelle_core::backend::exact::Knots;
use texelle_core::{Precision, Result, SamplerDesc};

use super::map::DeviceMap;
use super::target::{Ends, Tiling};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::storage::array::LocatedOperand;

pub(super) static AT_POINTS: Builtin = builtin!(
    "sample_by_loads",
    helpers: ["reals.h", "fixed.h", "map.h", "target.h", "resample.h"],
    body: "resample.c"
);
pub(super) static BY_MAP: Builtin = builtin!(
    "warp_by_loads",
    helpers: ["dense.h", "reals.h", "fixed.h", "map.h", "target.h", "resample.h"],
    body: "resample.c"
);

/// A sampler for a source of one level at one LOD, which leaves it a single filter.
pub(crate) fn at_lod(sampler: SamplerDesc, lod: f32) -> SamplerDesc {
    let magnifies = (lod + sampler.lod_bias).max(sampler.min_lod).min(sampler.max_lod) <= 0.0;
    let filter = if magnifies { sampler.mag_filter } else { sampler.min_filter };
    sampler.mag_filter(filter).min_filter(filter).anisotropy(1)
}

impl<D: Driver> Operations<'_, D> {
    /// The sampler has a single filter, and the tiling a span along one axis at most.
    pub(super) fn resample(
        &self,
        kernel: &'static Builtin,
        ends: &Ends<'_, D>,
        sampler: &SamplerDesc,
        map: &DeviceMap<'_, D>,
        tiling: Tiling,
    ) -> Result<()> {
        let span_axis = tiling.span.iter().position(|&n| n > 1).unwrap_or(1);
        self.run_over(kernel, ends, tiling, |launch| {
            launch
                .source("from", &ends.from, sampler, map.doubles)
                .reals(sampler.precision == Precision::Double, map.doubles)
                .define("IS_QUICK", ends.moves() || self.gpu.capabilities().gpu)
                .define("SPAN", tiling.span[span_axis])
                .define("SPAN_AXIS", span_axis);
            map.declare(launch, Knots::of(sampler.mag_filter));
        })
    }

    /// The threads that should share a texel of an array, so that between them they read whole lines of memory.
    pub(super) fn sharers(&self, end: &LocatedOperand<'_, D>) -> u32 {
        match end {
            LocatedOperand::Array(array) if self.gpu.capabilities().gpu && array.axes.channel_stride == 1 => {
                1 << (array.axes.channels / 4).clamp(1, 8).ilog2()
            }
            _ => 1,
        }
    }

    /// For an array at either end. Several texels to a thread share the work that is the same for all, and have more
    /// loads in flight; but so do several channels.
    pub(super) fn array_tiling(&self, ends: &Ends<'_, D>, sampler: &SamplerDesc, at_points: bool) -> Tiling {
        let [width, height, _] = ends.to.size();
        let mut tiling = Tiling { sharers: self.sharers(&ends.from), ..Tiling::PLAIN };
        let light =
            sampler.mag_filter.taps() <= 2 && ends.from.channels() == 1 && self.gpu.capabilities().gpu;
        if light && height >= 16 {
            tiling.span[1] = 4;
        } else if light && at_points && width >= 1 << 16 {
            tiling.span[0] = 2;
        }
        tiling
    }
}
