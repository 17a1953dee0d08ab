//! Cubic warps of volumes by loads, whose taps are staged in local memory.

use std::array::from_fn;
use std::sync::LazyLock;

use texelle_core::{Device, Extent, Filter, Kernel, Result, SamplerDesc, Shape, Source, Target};

use super::{Builtins, builder, built, source};
use crate::Driver;
use crate::compile::state::format_code;
use crate::storage::format_of;
use crate::storage::plan::Filtering;

const GROUP: [u32; 3] = [8, 8, 4];
/// The texels that a group makes.
const TILE: [u32; 3] = [16, 8, 8];

static STAGED: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = builder("staged_warp", &["MAP", "FORMAT", "FILTER", "ROOM", "UNROLLED"]).output("to");
    let kernel = kernel.scalar::<[i32; 3]>("origin").scalar::<[[f32; 4]; 4]>("matrix");
    let kernel = kernel.helpers(source!("source.h")).helpers(source!("warp.h")).helpers(source!("staged.h"));
    built(kernel.body(source!("staged.c")))
});

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    /// Runs of local memory: a little under NVIDIA's 48 KiB, or the 32 KiB that OpenCL promises.
    fn room(&self) -> u32 {
        if self.gpu.capabilities().inline_ptx { 3040 } else { 2016 }
    }

    /// Whether an affine warp to `size` texels suits the kernel, and a usual tile's taps fit its room.
    pub(super) fn staging_pays(
        &self,
        from: &Source<'_>,
        sampler: &SamplerDesc,
        rows: [[f32; 4]; 3],
        size: [u32; 3],
    ) -> bool {
        let bytes = format_of(from).decompressed().bytes();
        let [across, down, deep] =
            rows.map(|row| (0..3).map(|axis| row[axis].abs() * (TILE[axis] - 1) as f32).sum::<f32>() + 4.0);
        let runs = (across * bytes as f32 / 16.0 + 1.0) * down * deep;
        (from.window().shape, from.window().levels) == (Shape::D3, 1)
            && matches!(sampler.mag_filter, Filter::BSpline | Filter::CatmullRom)
            && sampler.min_filter == sampler.mag_filter
            // The hardware's eight fetches are as quick, but not a mosaic's sixteen.
            && (self.is_mosaic(from) || self.filtering(from, sampler) == Some(Filtering::ByLoads))
            // Wider texels gain nothing: their bytes, not the count of loads, take the time.
            && matches!(bytes, 1 | 2 | 4)
            && runs <= self.room() as f32
            && size.iter().all(|&n| n >= 16)
            && Extent::new(size, 3).count() >= 1 << 16
            && self.gpu.capabilities().max_group >= GROUP.iter().product()
    }

    pub(super) fn staged_warp(
        &self,
        from: Source<'_>,
        sampler: &SamplerDesc,
        [x, y, z]: [[f32; 4]; 3],
        origin: [u32; 3],
        to: &mut Target<'_>,
    ) -> Result<()> {
        let threads = from_fn(|axis| to.window().size[axis].div_ceil(TILE[axis]) * GROUP[axis]);
        let launch = self
            .device
            .launch(&STAGED)
            .constant("MAP", 0)
            .constant("FORMAT", format_code(format_of(&from).decompressed()))
            .constant("FILTER", crate::compile::state::filter_code(sampler.mag_filter))
            .constant("ROOM", self.room() as i32)
            .constant("UNROLLED", i32::from(self.gpu.capabilities().gpu))
            .sampled("from", from, &sampler.exact())
            .output("to", to.reborrow())
            .scalar("origin", origin.map(|n| n as i32))
            .scalar("matrix", [x, y, z, [0.0; 4]]);
        self.go(launch.group(GROUP), threads)
    }
}
