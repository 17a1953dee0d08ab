//! Linear warps of large textures on NVIDIA's texture units.
//!
//! A unit answers in order, so a fetch that misses the caches holds up all that follow it. Here a group first
//! fetches once from each cell of the source under its tile, so that its misses overlap, and then warps from
//! the caches. Which cells it picks affects only the time.

use std::array::from_fn;
use std::sync::LazyLock;

use texelle_core::{Device, Filter, Kernel, Result, SamplerDesc, Shape, Source, Storage, Target, Transform};

use super::{Builtins, builder, built, source};
use crate::Driver;
use crate::gpu::format_of;

static PREFETCHED: LazyLock<Kernel> = LazyLock::new(|| {
    let constants = ["MAP", "SPAN_Y", "SPAN_Z", "ROUNDS", "BATCH", "CELL_X", "CELL_Y", "CELL_Z"];
    let kernel = builder("prefetched_warp", &constants).output("to").scalar::<[i32; 3]>("origin");
    let kernel = kernel.scalar::<[[f32; 4]; 4]>("matrix").scalar::<[[f32; 4]; 4]>("to_tile");
    let kernel = kernel.scalar::<[f32; 3]>("reach").scalar::<[i32; 3]>("cells");
    built(kernel.helpers(source!("warp.h")).body(source!("prefetched.c")))
});

/// How a group goes through its tile. These were the quickest on Hopper.
#[derive(Clone, Copy)]
struct Layout {
    group: [u32; 3],
    /// The texels that a thread has in flight.
    span: [u32; 3],
    /// The cells that a thread has in flight.
    batch: u32,
    /// What one miss brings in: bytes of a row, rows and slices.
    cell: [u32; 3],
    /// Under 1, cells that the tile only grazes are left out.
    margin: f64,
}

const IMAGE: Layout = Layout { group: [32, 8, 1], span: [1, 4, 1], batch: 1, cell: [32, 8, 1], margin: 1.0 };
const VOLUME: Layout = Layout { group: [32, 4, 2], span: [1, 1, 4], batch: 2, cell: [32, 8, 2], margin: 0.9 };
/// How often a group moves down, after one prefetch.
const ROUNDS: u32 = 4;

/// Where a tile's cells lie, from the source position of its middle.
pub(super) struct Prefetch {
    layout: Layout,
    tile: [u32; 3],
    /// A cell's size in texels.
    cell: [u32; 3],
    /// Half the size of the box around the cells, in texels.
    reach: [f32; 3],
    /// The size of that box, in cells.
    cells: [i32; 3],
    /// Takes the centres of the cells under the tile into the cube from −1 to 1.
    to_tile: [[f32; 4]; 4],
}

impl Prefetch {
    /// There is none for a map that shrinks, which uses too little of each cell, or that flattens.
    fn new(axes: usize, texel_bytes: u32, rows: [[f32; 4]; 3]) -> Option<Self> {
        const LONGEST_STEP: f64 = 1.15;
        let layout @ Layout { group, span, cell: [bytes, down, deep], margin, .. } =
            if axes == 3 { VOLUME } else { IMAGE };
        let tile: [u32; 3] = from_fn(|axis| group[axis] * span[axis] * [1, ROUNDS, 1][axis]);
        let cell = [bytes / texel_bytes, down, deep];

        let entry = |r: usize, c: usize| if r.max(c) < axes { rows[r][c].into() } else { f64::from(r == c) };
        let forward: [[f64; 4]; 3] = from_fn(|r| from_fn(|c| entry(r, c)));
        let step = |c: usize| forward.iter().map(|row| row[c] * row[c]).sum::<f64>().sqrt();
        if !(0..axes).all(|c| step(c) <= LONGEST_STEP) {
            return None;
        }
        let backward = Transform::affine_3d(forward).inverse().ok()?.rows();

        // From the middle to the last texel's centre, and from a cell's centre to the last position that needs it.
        let (half_tile, half_cell) =
            (tile.map(|n| f64::from(n - 1) / 2.0), cell.map(|n| margin * f64::from(n + 1) / 2.0));
        let along = |row: [f64; 4], half: [f64; 3]| (0..axes).map(|c| row[c].abs() * half[c]).sum::<f64>();
        let reach: [f64; 3] = from_fn(|r| along(forward[r], half_tile) + half_cell[r]);
        let cells =
            from_fn(|r| if r < axes { (2.0 * reach[r] / f64::from(cell[r])).ceil() as i32 } else { 1 });
        let scaled =
            |r: usize| backward[r].map(|m| (m / (half_tile[r] + along(backward[r], half_cell))) as f32);
        let to_tile = from_fn(|r| if r < axes { scaled(r) } else { [0.0; 4] });
        Some(Self { layout, tile, cell, reach: reach.map(|n| n as f32), cells, to_tile })
    }
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    /// The prefetch of an affine warp to `size` texels, if one pays.
    pub(super) fn prefetch(
        &self,
        from: &Source<'_>,
        sampler: &SamplerDesc,
        rows: [[f32; 4]; 3],
        size: [u32; 3],
    ) -> Option<Prefetch> {
        /// A smaller source stays in the L2 cache.
        const LEAST_BYTES: u64 = 48 << 20;
        let (window, format) = (from.window(), format_of(from));
        let axes = window.shape.dimensions();
        let pays = self.gpu.capabilities().inline_ptx
            && matches!((window.shape, size[2]), (Shape::D2, 1) | (Shape::D3, _))
            && size[..axes].iter().all(|&n| n >= 32)
            && (from.info().storage, window.levels) == (Storage::Opaque, 1)
            && format.size_of(window.extent()) >= LEAST_BYTES
            && matches!(format.bytes(), 1 | 2 | 4)
            && [sampler.mag_filter, sampler.min_filter] == [Filter::Linear; 2]
            && self.is_one_fetch(from, sampler);
        pays.then(|| Prefetch::new(axes, format.bytes() as u32, rows))?
    }

    pub(super) fn prefetched_warp(
        &self,
        Prefetch { layout, tile, cell, reach, cells, to_tile }: Prefetch,
        from: Source<'_>,
        sampler: &SamplerDesc,
        [x, y, z]: [[f32; 4]; 3],
        origin: [u32; 3],
        to: &mut Target<'_>,
    ) -> Result<()> {
        let threads = from_fn(|axis| to.window().size[axis].div_ceil(tile[axis]) * layout.group[axis]);
        let launch = self
            .device
            .launch(&PREFETCHED)
            .constant("MAP", 0)
            .constant("SPAN_Y", layout.span[1] as i32)
            .constant("SPAN_Z", layout.span[2] as i32)
            .constant("ROUNDS", ROUNDS as i32)
            .constant("BATCH", layout.batch as i32)
            .constant("CELL_X", cell[0] as i32)
            .constant("CELL_Y", cell[1] as i32)
            .constant("CELL_Z", cell[2] as i32)
            .sampled("from", from, sampler)
            .output("to", to.reborrow())
            .scalar("origin", origin.map(|n| n as i32))
            .scalar("matrix", [x, y, z, [0.0; 4]])
            .scalar("to_tile", to_tile)
            .scalar("reach", reach)
            .scalar("cells", cells);
        self.go(launch.group(layout.group), threads)
    }
}

#[cfg(test)]
mod tests {
    use texelle_core::Extent;

    use super::*;

    fn prefetch(transform: Transform) -> Option<Prefetch> {
        Prefetch::new(3, 4, from_fn(|r| transform.rows()[r].map(|m| m as f32)))
    }

    #[test]
    fn the_box_holds_the_tile_and_a_cell_around_it() {
        // A tile of 32×16×8 texels, in cells of 8×8×2.
        assert_eq!(prefetch(Transform::IDENTITY).unwrap().cells, [5, 3, 5]);
        let quarter = Transform::rotation_about(Extent::d3(9, 9, 9), [0.0, 0.0, 1.0], 90f64.to_radians());
        assert_eq!(prefetch(quarter.then(Transform::scale([0.99; 3]))).unwrap().cells, [3, 5, 5]);
    }

    #[test]
    fn maps_that_shrink_or_flatten_have_none() {
        for scale in [[2.0, 1.0, 1.0], [1.0, 1.0, 1e30], [1.0, 0.0, 1.0], [f64::NAN; 3]] {
            assert!(prefetch(Transform::scale(scale)).is_none(), "{scale:?}");
        }
    }
}
