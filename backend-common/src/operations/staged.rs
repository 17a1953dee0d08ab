//! Cubic warps of volumes by loads, whose taps are staged in local memory.

use std::array::from_fn;

use texelle_core::{Extent, Filter, Result, Shape};

use super::warp::AffineWarp;
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::{filter_code, format_code};
use crate::storage::plan::Filtering;

const GROUP: [u32; 3] = [8, 8, 4];
/// The texels that a group makes.
const TILE: [u32; 3] = [16, 8, 8];

static STAGED: Builtin =
    builtin!("staged_warp", helpers: ["source.h", "warp.h", "staged.h"], body: "staged.c");

impl<D: Driver> Operations<'_, D> {
    /// Warps if the work suits the kernel, and a usual tile's taps fit local memory. It says whether it did.
    pub(super) fn try_staged_warp(&self, warp: &AffineWarp<'_, D>) -> Result<bool> {
        let AffineWarp { from, sampler, rows: rows @ [x, y, z], origin, to } = *warp;
        let format = from.format().decompressed();
        // Local memory is counted in runs: 16 bytes of a row.
        let most_runs = self.tuning().local_bytes / 16;
        let [across, down, deep] =
            rows.map(|row| (0..3).map(|axis| row[axis].abs() * (TILE[axis] - 1) as f32).sum::<f32>() + 4.0);
        let runs = (across * format.bytes() as f32 / 16.0 + 1.0) * down * deep;
        let pays = (from.shape, from.levels) == (Shape::D3, 1)
            && matches!(sampler.mag_filter, Filter::BSpline | Filter::CatmullRom)
            && sampler.min_filter == sampler.mag_filter
            // The hardware's eight fetches are as quick, but not a mosaic's sixteen.
            && (from.mosaic().is_some() || self.sampling(&from, sampler).filtering == Some(Filtering::ByLoads))
            // Wider texels gain nothing: their bytes, not the count of loads, take the time.
            && matches!(format.bytes(), 1 | 2 | 4)
            && runs <= most_runs as f32
            && to.size.iter().all(|&n| n >= 16)
            && Extent::new(to.size, 3).count() >= self.tuning().stage_from_texels;
        if !pays {
            return Ok(false);
        }
        self.launch(&STAGED)
            .sampled("from", from, &sampler.exact())
            .output("to", to)
            .scalar("origin", origin)
            .scalar("matrix", [x, y, z, [0.0; 4]])
            .define_as("MAP", "AFFINE")
            .define("FORMAT", format_code(format))
            .define("FILTER", filter_code(sampler.mag_filter))
            .define("MOST_RUNS", most_runs)
            .group(GROUP)
            .try_run(from_fn(|axis| to.size[axis].div_ceil(TILE[axis]) * GROUP[axis]))
    }
}
