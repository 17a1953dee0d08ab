//! Cuts an output into tiles that fit a budget.

use std::array;
use std::ops::Range;

use texelle_core::backend::exact::PREFILTER_REACH;
use texelle_core::{Address, Error, Extent, Limits, Result};

use super::cover::{self, Cover, STRAY_TAP};
use super::job::{Job, texture_bytes};
use super::reach::Reach;
use super::{Mapping, OPERATION};

/// Tiles that are on the device at once.
pub const SLOTS: usize = 2;

/// Larger tiles gain nothing, and their pinned memory is slow to get.
const LARGEST_TILE: u64 = 128 << 20;

/// A box of the output, and the part of the source that it samples.
#[derive(Clone, Copy)]
pub struct Tile {
    pub origin: [u32; 3],
    pub size: [u32; 3],
    /// Where the box that is computed starts. A field's gradients need a texel more than is kept.
    pub computed: [u32; 3],
    pub sampled: Cover,
    pub room: Room,
}

/// The storage that a tile takes on the device.
#[derive(Clone, Copy, PartialEq)]
pub struct Room {
    /// The size of the box that is computed.
    pub output: [u32; 3],
    /// The size of what is uploaded: more than is sampled by the prefilter's reach, if it runs.
    pub source: [u32; 3],
    pub levels: u32,
}

impl Room {
    /// With room for the boxes of `other` too.
    pub fn or(self, other: Self) -> Self {
        let larger = |a: [u32; 3], b: [u32; 3]| array::from_fn(|axis| a[axis].max(b[axis]));
        Self { output: larger(self.output, other.output), source: larger(self.source, other.source), ..self }
    }
}

pub struct Plan<'a> {
    pub job: &'a Job<'a>,
    /// Bytes for all slots.
    memory: u64,
    /// Bytes for one resource.
    most_bytes: u64,
    /// The largest upload.
    largest: [u32; 3],
    /// Texels that the prefilter reads on each side.
    pub halo: [u32; 3],
}

impl<'a> Plan<'a> {
    /// Fails unless a tile of one output texel fits. With mips, one with a wide footprint may still not.
    pub fn new(job: &'a Job<'a>, limits: &Limits, memory: u64) -> Result<Self> {
        let axes = job.source.desc.extent.dimensions();
        let texture = match axes {
            1 => [limits.d1, 1, 1],
            2 => [limits.d2[0], limits.d2[1], 1],
            _ => limits.d3,
        };
        let plan = Self {
            job,
            memory,
            most_bytes: limits.bytes,
            // Tiles are volumes, but a spline is a texture, and levels are a chain.
            largest: match (job.has_mips(), job.prefiltered) {
                (true, _) => texture.map(|n| n.min(limits.mip_chain)),
                (_, true) => texture,
                _ => [Extent::MAX_AXIS; 3],
            },
            halo: array::from_fn(
                |axis| if job.prefiltered && axis < axes { PREFILTER_REACH as u32 } else { 0 },
            ),
        };
        let levels = 1 + u32::from(job.has_mips());
        let taps = 2 * cover::radius(job) as u32 * levels;
        let source = array::from_fn(|axis| job.frame().padded()[axis].min(taps) + 2 * plan.halo[axis]);
        plan.check_smallest(Room { output: [1; 3], source, levels })?;
        Ok(plan)
    }

    /// An error unless the budget and the device allow a tile that cannot be cut further.
    fn check_smallest(&self, room: Room) -> Result<()> {
        let needed = self.bytes(room).saturating_mul(SLOTS as u64);
        if self.memory < needed {
            let limit = format_args!("is under the {needed} bytes that the smallest tiles take");
            return Err(Error::invalid(OPERATION, "memory budget", self.memory, limit));
        }
        if !self.is_within_limits(room) {
            let extent = Extent::new(room.source, self.job.source.desc.extent.dimensions());
            let reason = format_args!("the smallest tile, {extent}, is over this device's limits");
            return Err(Error::unsupported(OPERATION, reason));
        }
        Ok(())
    }

    /// Whether a spline tile's upload is turned into floats, to hold the border.
    pub fn needs_floats(&self) -> bool {
        let axes = self.job.source.desc.extent.dimensions();
        self.job.prefiltered && self.job.sampler.address[..axes].contains(&Address::ClampToBorder)
    }

    fn bytes(&self, room: Room) -> u64 {
        let (job, format) = (self.job, self.job.source.desc.format.decompressed());
        let texel = if job.has_mips() { texture_bytes(format) } else { format.bytes() as u64 };
        let floats = if self.needs_floats() { job.float_format().bytes() as u64 } else { 0 };
        let levels = (0..room.levels).map(|level| Extent::new(room.source, 3).level(level).count());
        let source = levels.fold(0, u64::saturating_add).saturating_mul(texel + floats + job.spline_bytes());
        Extent::new(room.output, 3).count().saturating_mul(job.output_bytes()).saturating_add(source)
    }

    fn is_within_limits(&self, room: Room) -> bool {
        self.bytes(room) <= self.most_bytes && (0..3).all(|axis| room.source[axis] <= self.largest[axis])
    }

    /// Whether one slot can have so much room.
    pub fn holds(&self, room: Room) -> bool {
        self.bytes(room) <= (self.memory / SLOTS as u64).min(LARGEST_TILE) && self.is_within_limits(room)
    }

    /// Halves the output until each part fits, and gives the parts in the order of their memory.
    pub fn tiles(&self) -> impl Iterator<Item = Result<Tile>> {
        let job = self.job;
        // A tile's source is one layer. So is its output if it has gradients, which do not cross layers.
        let by_layer = job.source.desc.layers > 1 || (job.has_mips() && job.output.extent.dimensions() < 3);
        let mut waiting = vec![([0; 3], job.size)];
        std::iter::from_fn(move || {
            loop {
                let (origin, size): ([u32; 3], [u32; 3]) = waiting.pop()?;
                if size == [1; 3] {
                    let tile = self.tile(origin, size);
                    return Some(self.check_smallest(tile.room).map(|()| tile));
                }
                let layers = by_layer && size[2] > 1;
                if !layers && self.holds(Room { output: size, source: [1; 3], levels: 1 }) {
                    let tile = self.tile(origin, size);
                    if self.holds(tile.room) && !is_sparse(&tile) {
                        return Some(Ok(tile));
                    }
                }
                let axis = if layers { 2 } else { (0..3).max_by_key(|&axis| size[axis])? };
                let (mut low, mut high) = ((origin, size), (origin, size));
                low.1[axis] /= 2;
                high.0[axis] += low.1[axis];
                high.1[axis] -= low.1[axis];
                waiting.extend([high, low]);
            }
        })
    }

    fn tile(&self, origin: [u32; 3], size: [u32; 3]) -> Tile {
        let job = self.job;
        let sampled = Cover::new(job, &Reach::new(job, origin, size));
        let (mut computed, mut output) = (origin, size);
        if job.has_mips() && matches!(job.map, Mapping::Field(_)) {
            // A gradient looks at the next texel, or from the last at the one before.
            for axis in 0..job.output.extent.dimensions() {
                computed[axis] = origin[axis].min(job.size[axis].saturating_sub(2));
                output[axis] = (origin[axis] + size[axis] + 1).min(job.size[axis]) - computed[axis];
            }
        }
        let source = array::from_fn(|axis| sampled.size[axis] + 2 * self.halo[axis]);
        Tile { origin, size, computed, sampled, room: Room { output, source, levels: sampled.levels } }
    }

    /// Where an axis of a level of a tile's upload lies in the source's level, before any address mode.
    pub fn upload_range(&self, tile: &Tile, level: u32, axis: usize) -> Range<i64> {
        let frame = tile.sampled.frame.level(level);
        let first = i64::from(frame.origin[axis]) - i64::from(frame.padding[axis] + self.halo[axis]);
        first..first + i64::from(Extent::new(tile.room.source, 3).level(level).to_array()[axis])
    }

    /// The runs of source texels in an [`upload_range`](Self::upload_range). Any texel stands in for the border.
    pub fn upload_runs(&self, tile: &Tile, level: u32, axis: usize) -> Vec<Range<u32>> {
        let (desc, range) = (&self.job.source.desc, self.upload_range(tile, level, axis));
        let length = tile.sampled.frame.level(level).extent.to_array()[axis];
        let last = if tile.sampled.strays[axis] { STRAY_TAP } else { range.end - 1 };
        let mut runs: Vec<Range<u32>> = Vec::new();
        for index in (range.start..range.end - 1).chain([last]) {
            let texel = match axis {
                2 if desc.shape.is_array() => tile.origin[2].min(desc.layers - 1),
                _ => self.job.sampler.address[axis].resolve(index, length).unwrap_or(0),
            };
            match runs.last_mut() {
                Some(run) if run.end == texel => run.end += 1,
                _ => runs.push(texel..texel + 1),
            }
        }
        runs
    }
}

/// Whether a few outputs reach far across the source. Uploading all that lies between them, tile after
/// tile, would take time in proportion to the source's size times the output's.
fn is_sparse(tile: &Tile) -> bool {
    const ALWAYS_CHEAP: u64 = 1 << 16;
    Extent::new(tile.sampled.size, 3).count() > ALWAYS_CHEAP + 1024 * Extent::new(tile.size, 3).count()
}
