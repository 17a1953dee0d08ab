//! Cuts an output into tiles that fit a budget, or finds that tiles would not pay.

use std::array;

use texelle_core::{Extent, Limits, Result, Transform};

use super::bounds::Block;
use super::footprint::Footprint;
use super::host;
use super::job::{Job, texture_bytes};

/// Tiles that are on the device at once.
pub const SLOTS: usize = 2;

/// Larger tiles gain nothing, and their pinned memory is slow to get.
const LARGEST_TILE: u64 = 128 << 20;

/// The texels that could be uploaded in the time that a tile's calls take.
const COST_OF_A_TILE: u64 = 1 << 16;

/// A block of the output, and what it needs on the device.
#[derive(Clone, Copy)]
pub struct Tile {
    /// What is kept.
    pub block: Block,
    /// What is computed. A field's gradients need a texel more than is kept.
    pub computed: Block,
    /// The part of the source that is uploaded.
    pub source: Footprint,
    /// The part of its spline that is computed from that, if it is prefiltered.
    pub spline: Option<Footprint>,
    /// The part of a coarse field that is uploaded.
    pub coarse: Option<Footprint>,
}

/// The sizes of the storage that a tile takes on the device. What it does not have is of size 0.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sizes {
    pub output: [u32; 3],
    pub source: [u32; 3],
    pub levels: u32,
    pub spline: [u32; 3],
    pub field: [u32; 3],
}

impl Sizes {
    /// Large enough for the boxes of `other` too.
    pub fn or(self, other: Self) -> Self {
        let larger = |of: fn(Self) -> [u32; 3]| array::from_fn(|axis| of(self)[axis].max(of(other)[axis]));
        let [output, source] = [larger(|sizes| sizes.output), larger(|sizes| sizes.source)];
        Self {
            output,
            source,
            spline: larger(|sizes| sizes.spline),
            field: larger(|sizes| sizes.field),
            ..self
        }
    }
}

pub struct Plan<'a> {
    pub job: &'a Job<'a>,
    pub limits: Limits,
    /// Bytes for all slots.
    pub memory: u64,
}

impl Plan<'_> {
    pub fn sizes(&self, tile: &Tile) -> Sizes {
        let (output, size) = (tile.computed.size, |footprint: Footprint| footprint.size);
        let field = self.job.field.as_ref().map_or([0; 3], |_| tile.coarse.map_or(output, size));
        let Footprint { size: source, levels, .. } = tile.source;
        Sizes { output, source, levels, spline: tile.spline.map_or([0; 3], size), field }
    }

    /// Whether one slot can have storage of these sizes.
    pub fn holds(&self, sizes: Sizes) -> bool {
        let (job, limits, format) = (self.job, &self.limits, self.job.source.desc.format.decompressed());
        let levels = (0..sizes.levels).map(|level| Extent::new(sizes.source, 3).level(level).count());
        let texel = if job.has_mips() { texture_bytes(format) } else { format.bytes() as u64 };
        let bytes = |size, each: u64| Extent::new(size, 3).count().saturating_mul(each);
        let parts = [
            levels.fold(0, u64::saturating_add).saturating_mul(texel),
            bytes(sizes.spline, job.spline_bytes()),
            bytes(sizes.field, job.field.as_ref().map_or(0, |field| field.desc.format.bytes() as u64)),
            bytes(sizes.output, job.output.format.bytes() as u64),
        ];
        let stored = parts.into_iter().fold(0, u64::saturating_add);
        let scratch = job.scratch_bytes([sizes.source, sizes.spline, sizes.output]);
        // Tiles are volumes, but levels are a chain.
        let largest = [[limits.d1, 1, 1], [limits.d2[0], limits.d2[1], 1], limits.d3];
        let largest = largest[job.source.desc.extent.dimensions() - 1].map(|n| n.min(limits.mip_chain));
        stored <= LARGEST_TILE.min(limits.bytes)
            && stored.saturating_add(scratch) <= self.memory / SLOTS as u64
            && (!job.has_mips() || (0..3).all(|axis| sizes.source[axis] <= largest[axis]))
    }

    /// Halves the output until each part fits, and gives the parts in the order of their memory.
    ///
    /// It gives `None` as soon as the tiles would be too many, or would upload the source too many times over. That
    /// is so for a tiny budget, tiny layers, and a map that scatters neighbours far apart.
    pub fn tiles(&self) -> Result<Option<Vec<Tile>>> {
        let job = self.job;
        // Only a matrix alone and a plain field alone have bounds on their LODs.
        let plain_field = job.transform == Transform::IDENTITY && job.coarse.is_none();
        if job.antialiased || job.has_mips() && job.field.is_some() && !plain_field {
            return Ok(None);
        }
        // A tile's source is one layer. So is its output if it has gradients, which do not cross layers.
        let flat = job.output.extent.dimensions() < 3;
        let by_layer = job.source.desc.layers > 1 || flat && (job.has_mips() || job.resize.is_some());
        let (mut waiting, mut tiles, mut cost) = (vec![job.whole()], Vec::new(), 0u64);
        while let Some(block) = waiting.pop() {
            let layers = by_layer && block.size[2] > 1;
            if !layers && self.holds(Sizes { output: block.size, ..Sizes::default() }) {
                let tile = self.tile(block)?;
                if self.holds(self.sizes(&tile)) {
                    cost += COST_OF_A_TILE + tile.source.extent().count();
                    if cost > self.most_cost() {
                        return Ok(None);
                    }
                    tiles.push(tile);
                    continue;
                }
            }
            if block.count() == 1 {
                return Ok(None);
            }
            waiting.extend(block.halves(if layers { 2 } else { block.longest_axis() }).into_iter().rev());
        }
        Ok(Some(tiles))
    }

    /// What all tiles together may cost, in uploaded texels: a few times the job's own, and a few hundred tiles.
    fn most_cost(&self) -> u64 {
        let (source, output) =
            (Extent::new(host::grid(&self.job.source.desc), 3).count(), self.job.whole().count());
        // A warp that shrinks much takes only a few of the source's texels.
        let taken = if self.job.resize.is_some() { source } else { source.min(output.saturating_mul(128)) };
        // Without tiles a whole spline is held at once, so tiles of one are worth more overlap.
        let times = if self.job.prefiltered { 64 } else { 8 };
        taken.saturating_add(output).saturating_mul(times).saturating_add(256 * COST_OF_A_TILE)
    }

    fn tile(&self, block: Block) -> Result<Tile> {
        let (job, mut computed) = (self.job, block);
        if job.has_mips() && job.field.is_some() {
            // A gradient looks at the next texel, or from the last at the one before.
            for (axis, length) in
                job.whole().size.into_iter().enumerate().take(job.output.extent.dimensions())
            {
                computed.origin[axis] = block.origin[axis].min(length.saturating_sub(2));
                computed.size[axis] =
                    (block.origin[axis] + block.size[axis] + 1).min(length) - computed.origin[axis];
            }
        }
        let sampled = job.footprint(block)?;
        let source = if job.prefiltered { sampled.before_prefilter(&job.sampler)? } else { sampled };
        let spline = job.prefiltered.then_some(sampled);
        Ok(Tile { block, computed, source, spline, coarse: job.coarse_footprint(block) })
    }
}
