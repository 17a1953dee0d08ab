//! `sample` and `warp` from one level of a texture, or from an array, by loads.

use texelle_core::backend::exact::Knots;
use texelle_core::{Filter, Precision, Result, SamplerDesc};

use super::map::DeviceMap;
use super::target::{Ends, Tiling};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::storage::array::{LocatedArray, LocatedOperand};

pub(super) static AT_POINTS: Builtin = builtin!(
    "sample_by_loads",
    helpers: ["reals.h", "fixed.h", "map.h", "target.h", "resample.h", "result.h"],
    body: "resample.c"
);
pub(super) static BY_MAP: Builtin = builtin!(
    "warp_by_loads",
    helpers: ["dense.h", "reals.h", "fixed.h", "map.h", "target.h", "resample.h", "result.h"],
    body: "resample.c"
);

/// A sampler for a source of one level at one LOD, which leaves it a single filter.
pub(crate) fn at_lod(sampler: SamplerDesc, lod: f32) -> SamplerDesc {
    let magnifies = (lod + sampler.lod_bias).max(sampler.min_lod).min(sampler.max_lod) <= 0.0;
    let filter = if magnifies { sampler.mag_filter } else { sampler.min_filter };
    sampler.mag_filter(filter).min_filter(filter).anisotropy(1)
}

impl<D: Driver> Operations<'_, D> {
    /// The sampler has a single filter. The tiling has a span along one axis at most, which is x only for points.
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
                .define("HAS_QUICK_PASS", self.gpu.capabilities().gpu)
                .define("SPAN", tiling.span[span_axis])
                .define("SPAN_AXIS", span_axis);
            map.declare(launch, Knots::of(sampler.mag_filter));
        })
    }

    /// Samples an array at points. Those that are scattered would take a sector of memory for each row of taps in
    /// each channel of a planar array, so a copy with the channels together pays for itself many times over.
    pub(super) fn sample_array(
        &self,
        from: LocatedArray<'_, D>,
        ends: &Ends<'_, D>,
        sampler: &SamplerDesc,
        map: &DeviceMap<'_, D>,
    ) -> Result<()> {
        let sample = |from: LocatedArray<'_, D>| {
            let ends = Ends { from: LocatedOperand::Array(from), to: ends.to, passage: ends.passage };
            self.resample(&AT_POINTS, &ends, sampler, map, self.array_tiling(&ends, sampler, map))
        };
        let mut stored = from.axes;
        stored.batch = if stored.batch_stride == 0 { 1 } else { stored.batch };
        match self.tuning().interleaves(&stored, ends.to.size(), ends.to.batch()) {
            true => self.with_channels_together(from, &sample),
            false => sample(from),
        }
    }

    /// The threads that should share a texel of an array, so that between them they read whole lines of memory.
    pub(super) fn sharers(&self, end: &LocatedOperand<'_, D>) -> u32 {
        match end {
            LocatedOperand::Array(array) if self.gpu.capabilities().gpu && array.axes.channel_stride == 1 => {
                1 << (array.axes.channels / 4).clamp(1, 4).ilog2()
            }
            _ => 1,
        }
    }

    /// For a source that is an array. Several texels to a thread share the work that is the same for all, and have
    /// more loads in flight; but so do several channels. The shapes were the quickest on Hopper.
    pub(super) fn array_tiling(
        &self,
        ends: &Ends<'_, D>,
        sampler: &SamplerDesc,
        map: &DeviceMap<'_, D>,
    ) -> Tiling {
        let (size @ [width, height, _], channels) = (ends.to.size(), ends.from.channels());
        let (axes, filter) = (ends.from.dimensions(), sampler.mag_filter);
        let plain = Tiling { sharers: self.sharers(&ends.from), ..Tiling::PLAIN };
        if !self.gpu.capabilities().gpu {
            return plain;
        }
        let solid = axes == 3 && size.iter().all(|&n| n >= 16);
        let (flat, list) = (width >= 32 && height >= 16, width >= 1 << 16 && height == 1);
        let tiled = |span, group| Tiling { span, group: Some(group), ..plain };
        // A matrix takes long to reach a thread's first texel, and one addition to each further one.
        let many = match channels {
            1 if !map.reads_for_each_texel() && filter != Filter::Label => 8,
            1 if !map.reads_for_each_texel() => 4,
            _ => 2,
        };
        match (filter.taps(), channels) {
            (3.., _) if solid => tiled([1; 3], [16, 4, 2]),
            (3.., _) => plain,
            (_, 5..) if list && axes < 3 && map.is_points() => Tiling { part_channels: 32, ..plain },
            (_, 5..) => Tiling { part_channels: 64, ..plain },
            _ if solid && many > 2 => tiled([1, 1, many], [16, 8, 1]),
            (_, 1) if solid => tiled([1, 1, 2], [32, 4, 1]),
            (_, 1) if flat => tiled([1, many.min(4), 1], [32, 4, 1]),
            (_, 1) if list && map.is_points() => tiled([2, 1, 1], [128, 1, 1]),
            _ => plain,
        }
    }
}
