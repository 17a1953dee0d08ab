//! Linear warps of large textures on NVIDIA's texture units.
//!
//! A unit answers in order, so a fetch that misses the caches holds up all that follow it. Here a group first
//! fetches once from each cell of the source under its tile, so that its misses overlap, and then warps from
//! the caches. Which cells it picks affects only the time.

use std::array::from_fn;
use std::sync::LazyLock;

use texelle_core::{Device, Filter, Kernel, Result, SamplerDesc, Shape, Source, Target, Transform};

use super::warp::x_steeper_by;
use super::{Builtins, builder, built, source};
use crate::Driver;
use crate::compile::state::format_code;
use crate::compile::variant::has_quick_runs;
use crate::storage::format_of;

/// The constants for a layout's `group`, `span` and `rounds`.
const SHAPES: [&str; 9] =
    ["GROUP_X", "GROUP_Y", "GROUP_Z", "SPAN_X", "SPAN_Y", "SPAN_Z", "ROUNDS_X", "ROUNDS_Y", "ROUNDS_Z"];

static PREFETCHED: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = builder("prefetched_warp", &[&["MAP", "TARGET", "QUAD", "STEPS"], &SHAPES[..]].concat());
    let kernel = kernel.output("to").scalar::<[i32; 3]>("origin").scalar::<f32>("shared_depth");
    let kernel = kernel.scalar::<[[f32; 4]; 4]>("matrix").scalar::<[[f32; 4]; 4]>("to_tile");
    let vectors = ["reach", "cell", "per_cell", "cells", "per_cells"];
    let kernel = vectors.into_iter().fold(kernel, |kernel, name| kernel.scalar::<[f32; 3]>(name));
    built(kernel.helpers(source!("warp.h")).body(source!("prefetched.c")))
});

/// How a group goes through its tiles. These were the quickest on Hopper, over several rotations.
#[derive(Clone, Copy)]
struct Layout {
    group: [u32; 3],
    /// The rows that four neighbouring threads lie on.
    quad: u32,
    /// The texels that a thread has in flight. If they lie along x, they are one run of the target.
    span: [u32; 3],
    /// How often the group moves along each axis, after one prefetch.
    rounds: [u32; 3],
    /// The tiles that it takes, one behind the other.
    steps: u32,
    /// Under 1, cells that the tile only grazes are left out.
    margin: [f64; 3],
}

impl Layout {
    const IMAGE: Self =
        Self { group: [32, 8, 1], quad: 1, span: [1, 4, 1], rounds: [2, 2, 1], steps: 1, margin: [1.0; 3] };
    const VOLUME: Self =
        Self { group: [32, 4, 2], quad: 1, span: [1, 1, 4], rounds: [1, 4, 1], steps: 1, margin: [0.9; 3] };
    /// For a volume in a mosaic, whose slices share no lines of the cache.
    const SLICES: Self = Self { group: [64, 4, 1], quad: 2, rounds: [1, 2, 2], ..Self::VOLUME };

    /// For threads that each make a run of so many texels, at least four, and whose quads lie along y.
    fn in_runs(axes: usize, run: u32) -> Self {
        let (quad, span) = (4, [run, 1, 1]);
        if axes == 2 {
            return Self { group: [quad * 32 / run, (2 * run).min(16), 1], quad, span, ..Self::IMAGE };
        }
        let lanes = (32 / run).min(4);
        let rounds = [32 / (lanes * run), 1, 2];
        Self { group: [quad * lanes, 16, 2], quad, span, rounds, steps: 2, margin: [0.7, 0.7, 1.0] }
    }

    fn tile(&self) -> [u32; 3] {
        let lanes = [self.group[0] / self.quad, self.group[1] * self.quad, self.group[2]];
        from_fn(|axis| lanes[axis] * self.span[axis] * self.rounds[axis])
    }
}

/// Where a tile's cells lie, from the source position of its middle.
pub(super) struct Prefetch {
    layout: Layout,
    /// The texels that one miss brings in.
    cell: [u32; 3],
    /// Half the size of the box around the cells, in texels.
    reach: [f32; 3],
    /// The size of that box, in cells.
    cells: [u32; 3],
    /// Takes the centres of the cells under the tile into the cube from −1 to 1.
    to_tile: [[f32; 4]; 4],
    /// Up to this z in that cube, cells lie under the tile before too.
    shared_depth: f32,
}

impl Prefetch {
    /// There is none for a map that shrinks, which uses too little of each cell, or that flattens.
    fn new(layout: Layout, axes: usize, texel_bytes: u32, rows: [[f32; 4]; 3]) -> Option<Self> {
        const LONGEST_STEP: f64 = 1.15;
        let (tile, cell) = (layout.tile(), [32 / texel_bytes, 8, if axes == 3 { 2 } else { 1 }]);

        let entry = |r: usize, c: usize| if r.max(c) < axes { rows[r][c].into() } else { f64::from(r == c) };
        let forward: [[f64; 4]; 3] = from_fn(|r| from_fn(|c| entry(r, c)));
        let step = |c: usize| forward.iter().map(|row| row[c] * row[c]).sum::<f64>().sqrt();
        if !(0..axes).all(|c| step(c) <= LONGEST_STEP) {
            return None;
        }
        let backward = Transform::affine_3d(forward).inverse().ok()?.rows();

        // From the middle to the last texel's centre, and from a cell's centre to the last position that needs it.
        let half_tile = tile.map(|n| f64::from(n - 1) / 2.0);
        let half_cell = from_fn(|axis| layout.margin[axis] * f64::from(cell[axis] + 1) / 2.0);
        let along = |row: [f64; 4], half: [f64; 3]| (0..axes).map(|c| row[c].abs() * half[c]).sum::<f64>();
        let reach: [f64; 3] = from_fn(|r| along(forward[r], half_tile) + half_cell[r]);
        let cells =
            from_fn(|r| if r < axes { (2.0 * reach[r] / f64::from(cell[r])).ceil() as u32 } else { 1 });
        let half_cube = |r: usize| half_tile[r] + along(backward[r], half_cell);
        let to_tile =
            from_fn(|r| if r < axes { backward[r].map(|m| (m / half_cube(r)) as f32) } else { [0.0; 4] });
        let shared_depth = if axes == 3 { 1.0 - tile[2] as f32 / half_cube(2) as f32 } else { 0.0 };
        Some(Self { layout, cell, reach: reach.map(|n| n as f32), cells, to_tile, shared_depth })
    }
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    /// The prefetch of an affine warp, if one pays.
    pub(super) fn prefetch(
        &self,
        from: &Source<'_>,
        sampler: &SamplerDesc,
        rows: [[f32; 4]; 3],
        to: &Source<'_>,
    ) -> Option<Prefetch> {
        /// A smaller source stays in the L2 cache.
        const LEAST_BYTES: u64 = 48 << 20;
        let (window, format, size) = (from.window(), format_of(from), to.window().size);
        let axes = window.shape.dimensions();
        let pays = self.gpu.capabilities().inline_ptx
            && matches!((window.shape, size[2]), (Shape::D2, 1) | (Shape::D3, _))
            && size[..axes].iter().all(|&n| n >= 32)
            && self.is_tiled(from)
            && window.levels == 1
            && format.size_of(window.extent()) >= LEAST_BYTES
            && matches!(format.bytes(), 1 | 2 | 4)
            && [sampler.mag_filter, sampler.min_filter] == [Filter::Linear; 2]
            && self.is_one_fetch(from, sampler);
        if !pays {
            return None;
        }

        let y_is_flatter = axes == 2 || x_steeper_by(rows) >= 0.0;
        let run = 16 / format_of(to).bytes() as u32;
        let layout = match axes {
            3 if self.is_mosaic(from) => Layout::SLICES,
            _ if y_is_flatter && run >= 4 && has_quick_runs(self.gpu.capabilities(), to, self.site(to)?) => {
                Layout::in_runs(axes, run)
            }
            2 => Layout::IMAGE,
            _ => Layout::VOLUME,
        };
        Prefetch::new(layout, axes, format.bytes() as u32, rows)
    }

    pub(super) fn prefetched_warp(
        &self,
        Prefetch { layout, cell, reach, cells, to_tile, shared_depth }: Prefetch,
        from: Source<'_>,
        sampler: &SamplerDesc,
        [x, y, z]: [[f32; 4]; 3],
        origin: [u32; 3],
        to: &mut Target<'_>,
    ) -> Result<()> {
        let (Layout { group, quad, span, rounds, steps, .. }, tile) = (layout, layout.tile());
        let threads =
            from_fn(|axis| to.window().size[axis].div_ceil(tile[axis] * [1, 1, steps][axis]) * group[axis]);
        // The kernel wants the count of all cells in place of the box's depth.
        let [cell, cells] = [cell, [cells[0], cells[1], cells.iter().product()]].map(|v| v.map(|n| n as f32));
        let launch = self
            .device
            .launch(&PREFETCHED)
            .constant("MAP", 0)
            .constant("TARGET", format_code(format_of(to)))
            .constant("QUAD", quad as i32)
            .constant("STEPS", steps as i32)
            .sampled("from", from, sampler)
            .output("to", to.reborrow())
            .scalar("origin", origin.map(|n| n as i32))
            .scalar("matrix", [x, y, z, [0.0; 4]])
            .scalar("to_tile", to_tile)
            .scalar("shared_depth", shared_depth)
            .scalar("reach", reach)
            .scalar("cell", cell)
            .scalar("per_cell", cell.map(f32::recip))
            .scalar("cells", cells)
            .scalar("per_cells", cells.map(f32::recip));
        let shapes = SHAPES.into_iter().zip([group, span, rounds].into_iter().flatten());
        let launch = shapes.fold(launch, |launch, (name, value)| launch.constant(name, value as i32));
        self.go(launch.group(group), threads)
    }
}

#[cfg(test)]
mod tests {
    use texelle_core::Extent;

    use super::*;

    fn prefetch(transform: Transform) -> Option<Prefetch> {
        Prefetch::new(Layout::VOLUME, 3, 4, from_fn(|r| transform.rows()[r].map(|m| m as f32)))
    }

    #[test]
    fn the_box_holds_the_tile_and_a_cell_around_it() {
        // A tile of 32×16×8 texels, in cells of 8×8×2.
        assert_eq!(prefetch(Transform::IDENTITY).unwrap().cells, [5, 3, 5]);
        let quarter = Transform::rotation_about(Extent::d3(9, 9, 9), [0.0, 0.0, 1.0], 90f64.to_radians());
        assert_eq!(prefetch(quarter.then(Transform::scale([0.99; 3]))).unwrap().cells, [3, 5, 5]);
    }

    #[test]
    fn a_volume_s_tile_has_one_size_for_every_length_of_run() {
        assert_eq!([4, 8, 16].map(|run| Layout::in_runs(3, run).tile()), [[32, 64, 4]; 3]);
    }

    #[test]
    fn maps_that_shrink_or_flatten_have_none() {
        for scale in [[2.0, 1.0, 1.0], [1.0, 1.0, 1e30], [1.0, 0.0, 1.0], [f64::NAN; 3]] {
            assert!(prefetch(Transform::scale(scale)).is_none(), "{scale:?}");
        }
    }
}
