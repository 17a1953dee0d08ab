//! `warp`: its route, the shape of its groups, and how many texels each thread takes.

use texelle_core::backend::exact::{Affine, Knots};
use texelle_core::backend::{Mapping, Operand};
use texelle_core::{Precision, Result, SamplerDesc};

use super::map::DeviceMap;
use super::resample::{BY_MAP, at_lod};
use super::target::{Ends, Passage, Tiling};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::border_of;
use crate::storage::array::LocatedOperand::Texels;
use crate::storage::layout::{Layout, Located};
use crate::storage::plan::Filtering;

static WARP: Builtin = builtin!(
    "warp",
    helpers: ["dense.h", "reals.h", "fixed.h", "map.h", "target.h", "query.h", "warp.h"],
    body: "warp.c"
);

/// What the tuned routes are given.
pub(super) struct AffineWarp<'a, D: Driver> {
    pub from: Located<'a, D>,
    pub sampler: &'a SamplerDesc,
    pub map: &'a DeviceMap<'a, D>,
    pub affine: &'a Affine,
    /// The same between texel coordinates, in floats.
    pub rows: [[f32; 4]; 3],
    pub to: Located<'a, D>,
}

fn rows_in_texels(affine: &Affine) -> [[f32; 4]; 3] {
    affine.rows.map(|row| {
        let [x, y, z, start] = row.map(|fixed| fixed as f64 / (1u128 << 64) as f64);
        [x, y, z, start + 0.5 - 0.5 * (x + y + z)].map(|m| m as f32)
    })
}

/// How many more of the source's slices a step along x crosses than a step along y. A quad of threads takes a pass
/// through the texture unit for each slice that it crosses, so it should lie along the flatter axis.
pub(super) fn x_steeper_by([_, _, [along_x, along_y, ..]]: [[f32; 4]; 3]) -> f32 {
    along_x.abs() - along_y.abs()
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn warp(
        &self,
        from: Operand<'_>,
        mut sampler: SamplerDesc,
        mapping: Mapping<'_>,
        to: Operand<'_>,
        double_positions: bool,
    ) -> Result<()> {
        let (mips, axes) = (from.levels() > 1, to.shape().dimensions());
        let passage = match sampler.picks(from.levels()) {
            true => Passage::Picked(border_of(&sampler, from.scalar())),
            false => Passage::Blended([0; 3]),
        };
        let ends = Ends { from: self.gpu.locate_operand(&from)?, to: self.gpu.locate_operand(&to)?, passage };
        let map = self.map_of_warp(&from, &mapping, to.size(), double_positions)?;
        if !mips {
            sampler = at_lod(sampler, 0.0);
        } else if axes == 1 {
            sampler.anisotropy = 1;
        }
        let Texels(from) = ends.from else {
            return self.resample(&BY_MAP, &ends, &sampler, &map, self.array_tiling(&ends, &sampler, &map));
        };

        let rows = map.affine().map(rows_in_texels);
        if let (Some(affine), Some(rows), Texels(to), false) = (map.affine(), rows, ends.to, double_positions)
        {
            let warp = AffineWarp { from, sampler: &sampler, map: &map, affine, rows, to };
            if self.try_staged_warp(&warp)? || self.try_prefetched_warp(&warp)? {
                return Ok(());
            }
        }
        let by_hardware = self.sampling(&from, &sampler).filtering != Some(Filtering::ByLoads);
        let tiling = self.tiling(&from, &sampler, to.size(), rows.map_or(0.0, x_steeper_by), by_hardware);
        if !mips && !by_hardware {
            return self.resample(&BY_MAP, &ends, &sampler, &map, tiling);
        }
        self.run_over(&WARP, &ends, tiling, |launch| {
            launch
                .source("from", &ends.from, &sampler, false)
                .reals(sampler.precision == Precision::Double, map.doubles)
                .define("BY_HARDWARE", by_hardware)
                .define("GRADIENTS", if mips { axes } else { 0 })
                .define("SPAN_Y", tiling.span[1])
                .define("SPAN_Z", tiling.span[2]);
            map.declare(launch, Knots::Centres);
        })
    }

    /// Whether a linear sample is one fetch, or one for each slice of a mosaic, and little more.
    pub(super) fn is_one_fetch(&self, from: &Layout<'_>, sampler: &SamplerDesc) -> bool {
        self.sampling(from, sampler).filtering == Some(Filtering::Direct)
    }

    /// A group's texels make a compact tile, so that its taps share cache lines at any angle. The shapes were
    /// the quickest on Hopper.
    fn tiling(
        &self,
        from: &Layout<'_>,
        sampler: &SamplerDesc,
        size: [u32; 3],
        x_steeper_by: f32,
        hardware: bool,
    ) -> Tiling {
        let device = self.gpu.capabilities();
        let cubic = sampler.mag_filter.taps().max(sampler.min_filter.taps()) > 2;
        let (mips, in_image) = (from.levels > 1, from.in_image());
        // Several wide texels to a thread would take too many registers, and several samples of mips too much code.
        let narrow = from.format().decompressed().bytes() <= 4;
        let large_3d = device.gpu && from.shape.dimensions() == 3 && size.iter().all(|&n| n >= 16);
        let large_2d = device.gpu && from.shape.dimensions() == 2 && size[..2].iter().all(|&n| n >= 64);
        let exact_2d = large_2d && in_image && narrow && !hardware && !cubic;
        let minds_quads = large_3d && narrow && device.texture_quads;
        let is_one_fetch = || self.is_one_fetch(from, sampler);

        if minds_quads && !cubic && from.mosaic().is_some() {
            let gathers = self.sampling(from, sampler).gathers && !is_one_fetch();
            let (deep, group) = if gathers { (8, [16, 4, 2]) } else { (4, [64, 2, 2]) };
            return Tiling { span: [1, 1, deep], group: Some(group), quad_rows: 2, ..Tiling::PLAIN };
        }
        // Quads along y make rows shorter and stores slower. One fetch a texel earns that back only at a steep angle.
        let quads_along_y = if cubic { x_steeper_by > 0.0 } else { x_steeper_by > 0.4 && is_one_fetch() };
        if minds_quads && quads_along_y && in_image && hardware && !mips {
            return Tiling { span: [1, 1, 4], group: Some([64, 2, 2]), quad_rows: 4, ..Tiling::PLAIN };
        }
        let many = if narrow { 4 } else { 2 };
        let (span, group) = match (cubic, in_image) {
            (true, true) if large_3d && hardware => ([1, 2, 1], [8, 4, 8]),
            (true, _) => ([1; 3], [8, 8, 4]),
            // Only so small a kernel has registers enough for 512 threads.
            (false, true) if minds_quads && !mips && is_one_fetch() => ([1, 4, 2], [16, 8, 4]),
            _ if exact_2d => ([1, if device.raw_images { 6 } else { 8 }, 1], [16, 8, 1]),
            (false, _) if in_image || !large_3d => ([1, many, 1], [16, 2, 8]),
            // More rows to a warp of threads pay only if they start in different banks of the cache.
            (false, _) if from.linear.is_some_and(|(_, [row_pitch, _])| row_pitch.is_multiple_of(64)) => {
                ([1, 1, many], [16, 8, 2])
            }
            (false, _) => ([1, 1, 2 * many], [8, 16, 1]),
        };
        let span = if !device.gpu || mips || size[1] < 16 { [1; 3] } else { span };
        Tiling { span, group: (large_3d || exact_2d).then_some(group), ..Tiling::PLAIN }
    }
}
