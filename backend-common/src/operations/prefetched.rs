//! Linear warps of large volumes on texture units that answer in order.
//!
//! There, a fetch that misses the caches holds up all that follow it. So a group first fetches once from each cell
//! of the source under its tile, where a cell is the texels that one miss brings in. Its misses then overlap, and it
//! warps from the caches. Which cells it picks affects only the time.

use std::array::from_fn;

use texelle_core::{Filter, Result, Shape, Transform};

use super::warp::{AffineWarp, x_steeper_by};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::format_code;
use crate::compile::variant::has_aligned_runs;

static PREFETCHED: Builtin = builtin!("prefetched_warp", helpers: ["prefetched.h"], body: "prefetched.c");

/// The macros for a tiling's `group`, `span` and `rounds`.
const TILING_MACROS: [&str; 9] =
    ["GROUP_X", "GROUP_Y", "GROUP_Z", "SPAN_X", "SPAN_Y", "SPAN_Z", "ROUNDS_X", "ROUNDS_Y", "ROUNDS_Z"];

/// How a group goes through its tiles. These were the quickest on Hopper, over several rotations.
#[derive(Clone, Copy)]
struct Tiling {
    group: [u32; 3],
    /// The rows that four neighbouring threads lie on.
    quad_rows: u32,
    /// The texels that a thread has in flight. If they lie along x, they are 16 bytes of the target.
    span: [u32; 3],
    /// How often the group moves along each axis, after one prefetch.
    rounds: [u32; 3],
    /// The tiles that it takes, one behind the other.
    steps: u32,
    /// Under 1, cells that the tile only grazes are left out.
    margin: [f64; 3],
}

impl Tiling {
    const PLAIN: Self = Self {
        group: [32, 4, 2],
        quad_rows: 1,
        span: [1, 1, 4],
        rounds: [1, 4, 1],
        steps: 1,
        margin: [0.9; 3],
    };
    /// The slices of a mosaic share no lines of the cache.
    const MOSAIC: Self = Self { group: [64, 4, 1], quad_rows: 2, rounds: [1, 2, 2], ..Self::PLAIN };

    /// For threads that each store so many texels at once, at least four, and whose quads lie along y.
    fn with_wide_stores(texels: u32) -> Self {
        let lanes = (32 / texels).min(4);
        let (span, rounds) = ([texels, 1, 1], [32 / (lanes * texels), 1, 2]);
        Self { group: [4 * lanes, 16, 2], quad_rows: 4, span, rounds, steps: 2, margin: [0.7, 0.7, 1.0] }
    }

    fn tile(&self) -> [u32; 3] {
        let lanes = [self.group[0] / self.quad_rows, self.group[1] * self.quad_rows, self.group[2]];
        from_fn(|axis| lanes[axis] * self.span[axis] * self.rounds[axis])
    }
}

/// Where a tile's cells lie, from the source position of its middle.
struct Cells {
    /// The texels in one.
    size: [u32; 3],
    /// Half the size of the box around them all, in texels.
    reach: [f32; 3],
    /// The size of that box, in cells.
    counts: [u32; 3],
    /// Takes the centres of the cells under the tile into the cube from −1 to 1.
    to_tile: [[f32; 4]; 4],
    /// Up to this z in that cube, cells lie under the tile before too.
    shared_depth: f32,
}

impl Cells {
    /// There are none for a map that shrinks, which uses too little of each cell, or that flattens.
    fn new(tiling: &Tiling, texel_bytes: u32, rows: [[f32; 4]; 3]) -> Option<Self> {
        const LONGEST_STEP: f64 = 1.15;
        let (tile, size) = (tiling.tile(), [32 / texel_bytes, 8, 2]);

        let forward = rows.map(|[x, y, z, _]| [x, y, z, 0.0].map(f64::from));
        let step = |c: usize| forward.iter().map(|row| row[c] * row[c]).sum::<f64>().sqrt();
        if !(0..3).all(|c| step(c) <= LONGEST_STEP) {
            return None;
        }
        let backward = Transform::affine_3d(forward).inverse().ok()?.rows();

        // From the middle to the last texel's centre, and from a cell's centre to the last position that needs it.
        let half_tile = tile.map(|n| f64::from(n - 1) / 2.0);
        let half_cell = from_fn(|axis| tiling.margin[axis] * f64::from(size[axis] + 1) / 2.0);
        let along = |row: [f64; 4], half: [f64; 3]| (0..3).map(|c| row[c].abs() * half[c]).sum::<f64>();
        let reach: [f64; 3] = from_fn(|r| along(forward[r], half_tile) + half_cell[r]);
        let counts = from_fn(|r| (2.0 * reach[r] / f64::from(size[r])).ceil() as u32);
        let half_cube = |r: usize| half_tile[r] + along(backward[r], half_cell);
        let to_tile =
            from_fn(|r| if r < 3 { backward[r].map(|m| (m / half_cube(r)) as f32) } else { [0.0; 4] });
        let shared_depth = 1.0 - tile[2] as f32 / half_cube(2) as f32;
        Some(Self { size, reach: reach.map(|n| n as f32), counts, to_tile, shared_depth })
    }
}

impl<D: Driver> Operations<'_, D> {
    /// Warps if a prefetch pays, and says whether it did.
    pub(super) fn try_prefetched_warp(&self, warp: &AffineWarp<'_, D>) -> Result<bool> {
        let AffineWarp { from, sampler, map, rows: rows @ [x, y, z], to, .. } = *warp;
        let pays = (from.shape, from.levels) == (Shape::D3, 1)
            && from.bytes() >= self.tuning().prefetch_from_bytes
            && from.in_image()
            && to.size.iter().all(|&n| n >= 32)
            && matches!(from.format().bytes(), 1 | 2 | 4)
            && [sampler.mag_filter, sampler.min_filter] == [Filter::Linear; 2]
            && self.is_one_fetch(&from, sampler);
        if !pays {
            return Ok(false);
        }
        let texels_in_run = 16 / to.format().bytes() as u32;
        let tiling = if from.mosaic().is_some() {
            Tiling::MOSAIC
        } else if x_steeper_by(rows) >= 0.0
            && texels_in_run >= 4
            && has_aligned_runs(self.gpu.capabilities(), &to)
        {
            Tiling::with_wide_stores(texels_in_run)
        } else {
            Tiling::PLAIN
        };
        let Some(cells) = Cells::new(&tiling, from.format().bytes() as u32, rows) else { return Ok(false) };

        let (Tiling { group, quad_rows, span, rounds, steps, .. }, tile) = (tiling, tiling.tile());
        // The kernel wants the count of all cells in place of the box's depth.
        let counts = [cells.counts[0], cells.counts[1], cells.counts.iter().product()];
        let [cell, counts] = [cells.size, counts].map(|v| v.map(|n| n as f32));
        let mut launch = self.launch(&PREFETCHED);
        for (name, value) in TILING_MACROS.into_iter().zip([group, span, rounds].into_iter().flatten()) {
            launch.define(name, value);
        }
        launch
            .sampled("from", from, sampler)
            .output("to", to)
            .scalar("origin", map.origin())
            .scalar("matrix", [x, y, z, [0.0; 4]])
            .scalar("to_tile", cells.to_tile)
            .scalar("shared_depth", cells.shared_depth)
            .scalar("reach", cells.reach)
            .scalar("cell", cell)
            .scalar("per_cell", cell.map(f32::recip))
            .scalar("cells", counts)
            .scalar("per_cells", counts.map(f32::recip))
            .define("TARGET", format_code(to.format()))
            .define("QUAD_ROWS", quad_rows)
            .define("STEPS", steps)
            .group(group)
            .try_run(from_fn(|axis| to.size[axis].div_ceil(tile[axis] * [1, 1, steps][axis]) * group[axis]))
    }
}

#[cfg(test)]
mod tests {
    use texelle_core::Extent;

    use super::*;

    fn cells(transform: Transform) -> Option<Cells> {
        Cells::new(&Tiling::PLAIN, 4, from_fn(|r| transform.rows()[r].map(|m| m as f32)))
    }

    #[test]
    fn the_box_holds_the_tile_and_a_cell_around_it() {
        // A tile of 32×16×8 texels, in cells of 8×8×2.
        assert_eq!(cells(Transform::IDENTITY).unwrap().counts, [5, 3, 5]);
        let quarter = Transform::rotation_about(Extent::d3(9, 9, 9), [0.0, 0.0, 1.0], 90f64.to_radians());
        assert_eq!(cells(quarter.then(Transform::scale([0.99; 3]))).unwrap().counts, [3, 5, 5]);
    }

    #[test]
    fn a_tile_has_one_size_for_every_width_of_store() {
        assert_eq!([4, 8, 16].map(|texels| Tiling::with_wide_stores(texels).tile()), [[32, 64, 4]; 3]);
    }

    #[test]
    fn maps_that_shrink_or_flatten_have_none() {
        for scale in [[2.0, 1.0, 1.0], [1.0, 1.0, 1e30], [1.0, 0.0, 1.0], [f64::NAN; 3]] {
            assert!(cells(Transform::scale(scale)).is_none(), "{scale:?}");
        }
    }
}
