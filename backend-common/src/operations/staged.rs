//! Cubic and wider warps of volumes by loads, whose taps are staged in local memory.

use std::array::from_fn;

use texelle_core::backend::exact::{Fixed, Knots};
use texelle_core::{Extent, Result, Shape};

use super::map::words_of;
use super::warp::AffineWarp;
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::format_code;
use crate::storage::plan::Filtering;

const GROUP: [u32; 3] = [8, 8, 4];
/// The texels that a group makes.
const TILE: [u32; 3] = [16, 8, 8];

static STAGED: Builtin = builtin!("staged_warp", helpers: ["source.h", "reals.h", "fixed.h", "map.h", "resample.h", "staged.h"], body: "staged.c");

impl<D: Driver> Operations<'_, D> {
    /// Warps if the work suits the kernel, and a usual tile's taps fit local memory. It says whether it did.
    pub(super) fn try_staged_warp(&self, warp: &AffineWarp<'_, D>) -> Result<bool> {
        let AffineWarp { from, sampler, map, affine, rows, to } = *warp;
        let (format, taps) = (from.format().decompressed(), sampler.mag_filter.taps());
        // Local memory is counted in runs: 16 bytes of a row.
        let most_runs = self.tuning().local_bytes / 16;
        let [across, down, deep] = rows.map(|row| {
            (0..3).map(|axis| row[axis].abs() * (TILE[axis] - 1) as f32).sum::<f32>() + taps as f32
        });
        let runs = (across * format.bytes() as f32 / 16.0 + 1.0) * down * deep;
        let pays = (from.shape, from.levels) == (Shape::D3, 1)
            && taps > 2
            && !sampler.straight_alpha
            && from.frame.is_none_or(|frame| !(0..3).any(|axis| frame.is_alone_in_border(axis)))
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
        // From a tile's corner to the least index on each axis of the source, and then to the greatest.
        let reach: [Fixed; 6] = from_fn(|i| {
            let steps = (0..3).map(|axis| affine.rows[i % 3][axis] * Fixed::from(TILE[axis] - 1));
            steps.filter(|&step| (step < 0) == (i < 3)).sum()
        });
        // On each axis of the source, the way from each quarter of a tile to the next.
        let turns = affine.rows.map(|[x, _, z, _]| {
            [x * Fixed::from(GROUP[0]), z * Fixed::from(GROUP[2]), -x * Fixed::from(GROUP[0])]
        });
        let mut launch = self.launch(&STAGED);
        launch
            .spare_registers()
            .sampled("from", from, &sampler.exact())
            .output("to", to)
            .reals(false, false)
            .scalar("reach", words_of::<12>(&reach))
            .scalar("turns", words_of::<18>(turns.as_flattened()))
            .define("FORMAT", format_code(format))
            .define("TAPS", taps)
            .define("MOST_RUNS", most_runs);
        map.declare(&mut launch, Knots::of(sampler.mag_filter));
        launch.group(GROUP).try_run(from_fn(|axis| to.size[axis].div_ceil(TILE[axis]) * GROUP[axis]))
    }
}
