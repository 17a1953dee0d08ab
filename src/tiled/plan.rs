//! Cuts an output into tiles that fit a budget, and finds the part of the source that each needs.

use std::array;
use std::ops::{Range, RangeInclusive};

use texelle_core::backend::Frame;
use texelle_core::backend::exact::{COORDINATE_LIMIT, PREFILTER_REACH};
use texelle_core::{Address, Error, Extent, Filter, Format, Limits, Result, Transform};

use super::host::{self, Image};
use super::{Job, Mapping, OPERATION};

/// Tiles that are on the device at once.
pub const SLOTS: usize = 2;

/// Larger tiles gain nothing, and their pinned memory is slow to get.
const LARGEST_TILE: u64 = 128 << 20;

/// Texels added around a tile's taps, for devices that do not round division or positions correctly.
const MARGIN: i64 = 2;

/// A box of the output, and the box of the source's frame that it samples.
#[derive(Clone, Copy)]
pub struct Tile {
    pub origin: [u32; 3],
    pub size: [u32; 3],
    pub frame: Frame,
    /// The size of what is sampled.
    pub sampled: [u32; 3],
    /// The size of what is uploaded: more than is sampled by the prefilter's reach, if it runs.
    pub uploaded: [u32; 3],
}

pub struct Plan<'a> {
    pub job: &'a Job<'a>,
    /// Bytes for one tile.
    budget: u64,
    /// The largest upload.
    largest: [u32; 3],
    /// Taps on each side of a position.
    reach: i64,
    /// Texels that the prefilter reads on each side.
    pub halo: [u32; 3],
}

impl<'a> Plan<'a> {
    /// Fails unless a tile of one output texel fits, wherever it is.
    pub fn new(job: &'a Job<'a>, limits: &Limits, memory: u64) -> Result<Self> {
        let axes = job.source.desc.extent.dimensions();
        let filters = [job.sampler.mag_filter, job.sampler.min_filter];
        let narrow = filters.iter().all(|filter| matches!(filter, Filter::Nearest | Filter::Linear));
        let plan = Self {
            job,
            budget: (memory / SLOTS as u64).min(LARGEST_TILE).min(limits.bytes),
            // Tiles are volumes, but a spline is a texture.
            largest: match axes {
                _ if !job.prefiltered => [Extent::MAX_AXIS; 3],
                1 => [limits.d1, 1, 1],
                2 => [limits.d2[0], limits.d2[1], 1],
                _ => limits.d3,
            },
            reach: MARGIN + if narrow { 1 } else { 2 },
            halo: array::from_fn(
                |axis| if job.prefiltered && axis < axes { PREFILTER_REACH as u32 } else { 0 },
            ),
        };
        let least = array::from_fn(|axis| {
            job.frame().padded()[axis].min(2 * plan.reach as u32) + 2 * plan.halo[axis]
        });
        let needed = SLOTS as u64 * plan.bytes([1; 3], least);
        if memory < needed {
            let limit = format_args!("is under the {needed} bytes that the smallest tiles take");
            return Err(Error::invalid(OPERATION, "memory budget", memory, limit));
        }
        if !plan.holds([1; 3], least) {
            let reason =
                format_args!("the smallest tile, {}, is over this device's limits", Extent::new(least, axes));
            return Err(Error::unsupported(OPERATION, reason));
        }
        Ok(plan)
    }

    /// Whether a spline tile's upload is turned into floats, to hold the border.
    pub fn needs_floats(&self) -> bool {
        let axes = self.job.source.desc.extent.dimensions();
        self.job.prefiltered && self.job.sampler.address[..axes].contains(&Address::ClampToBorder)
    }

    /// Device bytes for an output and an upload of these sizes.
    fn bytes(&self, size: [u32; 3], uploaded: [u32; 3]) -> u64 {
        let job = self.job;
        let floats = if self.needs_floats() { job.float_format().bytes() } else { 0 };
        let source = (job.source.desc.format.decompressed().bytes() + floats) as u64 + job.spline_bytes();
        let bytes = |size, each: u64| Extent::new(size, 3).count().saturating_mul(each);
        bytes(size, job.output_bytes()).saturating_add(bytes(uploaded, source))
    }

    /// Whether one slot can hold an output and an upload of these sizes.
    pub fn holds(&self, size: [u32; 3], uploaded: [u32; 3]) -> bool {
        self.bytes(size, uploaded) <= self.budget && (0..3).all(|axis| uploaded[axis] <= self.largest[axis])
    }

    /// Halves the output until each part fits, and gives the parts in the order of their memory.
    pub fn tiles(&self) -> impl Iterator<Item = Tile> {
        let mut waiting = vec![([0; 3], self.job.size)];
        std::iter::from_fn(move || {
            loop {
                let (origin, size): ([u32; 3], [u32; 3]) = waiting.pop()?;
                let layers = self.job.source.desc.layers > 1 && size[2] > 1;
                if !layers && self.holds(size, [1; 3]) {
                    let tile = self.tile(origin, size);
                    if size == [1; 3] || (self.holds(size, tile.uploaded) && !self.is_sparse(&tile)) {
                        return Some(tile);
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

    /// Whether a few outputs reach far across the source. Uploading all that lies between them, tile
    /// after tile, would take time in proportion to the source's size times the output's.
    fn is_sparse(&self, tile: &Tile) -> bool {
        const ALWAYS_CHEAP: u64 = 1 << 16;
        Extent::new(tile.sampled, 3).count() > ALWAYS_CHEAP + 1024 * Extent::new(tile.size, 3).count()
    }

    fn tile(&self, origin: [u32; 3], size: [u32; 3]) -> Tile {
        let (frame, modes) = (self.job.frame(), self.job.sampler.address);
        let positions = match &self.job.map {
            Mapping::Matrix(transform) => matrix_bounds(transform, origin, size),
            Mapping::Field(field) => Some(field_bounds(field, origin, size)),
        };
        let stored = positions.and_then(|positions| {
            let mut stored = [0..1, 0..1, 0..1];
            for (axis, Bounds(least, most)) in
                positions.into_iter().enumerate().take(frame.extent.dimensions())
            {
                let before = |x: f32| (f64::from(x) - 0.5).floor() as i64 + i64::from(frame.padding[axis]);
                let taps = before(least) + 1 - self.reach..=before(most) + self.reach;
                stored[axis] = texels_under(taps, modes[axis], frame.padded()[axis])?;
            }
            Some(stored)
        });
        // A tile that is all border still needs a source to name.
        let stored = stored.unwrap_or([0..1, 0..1, 0..1]);
        let sampled = stored.each_ref().map(|texels| texels.len() as u32);
        let uploaded = array::from_fn(|axis| sampled[axis] + 2 * self.halo[axis]);
        Tile { origin, size, frame: frame.at(stored.map(|texels| texels.start)), sampled, uploaded }
    }

    /// Where an axis of a tile's upload lies in the source, before any address mode.
    pub fn upload_range(&self, tile: &Tile, axis: usize) -> Range<i64> {
        let first =
            i64::from(tile.frame.origin[axis]) - i64::from(tile.frame.padding[axis] + self.halo[axis]);
        first..first + i64::from(tile.uploaded[axis])
    }

    /// The runs of source texels along an axis of a tile's upload. Any texel stands in for the border.
    pub fn upload_runs(&self, tile: &Tile, axis: usize) -> Vec<Range<u32>> {
        let desc = &self.job.source.desc;
        let mut runs: Vec<Range<u32>> = Vec::new();
        for index in self.upload_range(tile, axis) {
            let texel = match axis {
                2 if desc.shape.is_array() => tile.origin[2].min(desc.layers - 1),
                _ => self.job.sampler.address[axis].resolve(index, desc.extent.to_array()[axis]).unwrap_or(0),
            };
            match runs.last_mut() {
                Some(run) if run.end == texel => run.end += 1,
                _ => runs.push(texel..texel + 1),
            }
        }
        runs
    }
}

/// The texels that some taps find on an axis of `length`; `None` if they all find the border. Under
/// [`Address::Repeat`] the range may run past the end, and so on from the start.
fn texels_under(taps: RangeInclusive<i64>, mode: Address, length: u32) -> Option<Range<u32>> {
    let ((first, last), n) = (taps.into_inner(), i64::from(length));
    match mode {
        Address::Repeat if last - first + 1 >= n => Some(0..length),
        Address::Repeat => mode.resolve(first, length).map(|start| start..start + (last - first + 1) as u32),
        _ => {
            // The extremes are at the ends of the range, or at the image's edges within it.
            let edges = match mode {
                Address::MirrorRepeat => [1, 2].map(|k| (first.div_euclid(n) + k) * n),
                _ => [0, n - 1],
            };
            let within = edges.into_iter().filter(|edge| (first..=last).contains(edge));
            let found = within.chain([first, last]).filter_map(|tap| mode.resolve(tap, length));
            Some(found.clone().min()?..found.max()? + 1)
        }
    }
}

/// The least and the greatest of some floats.
#[derive(Clone, Copy)]
struct Bounds(f32, f32);

impl Bounds {
    const EMPTY: Self = Self(f32::INFINITY, f32::NEG_INFINITY);

    fn with(self, x: f32) -> Self {
        Self(self.0.min(x), self.1.max(x))
    }

    /// With a position, limited as sampling limits it.
    #[expect(clippy::manual_clamp, reason = "NaN must become the lower limit")]
    fn with_position(self, x: f32) -> Self {
        self.with(x.max(-COORDINATE_LIMIT).min(COORDINATE_LIMIT))
    }
}

fn centre(index: u32) -> f32 {
    index as f32 + 0.5
}

/// Bounds on the source positions of a box of the output; `None` if its w is nowhere positive.
///
/// They hold for the device's `f32` results, and not just for real numbers: rounding keeps order, so each
/// row of the matrix has its extremes at the box's corners.
fn matrix_bounds(transform: &Transform, origin: [u32; 3], size: [u32; 3]) -> Option<[Bounds; 3]> {
    let [x, y, z, w] = transform.rows().map(|row| {
        let row = row.map(|m| m as f32);
        (0..8).fold(Bounds::EMPTY, |bounds, corner: u32| {
            let [x, y, z] =
                array::from_fn(|axis| centre(origin[axis] + (corner >> axis & 1) * (size[axis] - 1)));
            bounds.with(row[0].mul_add(x, row[1].mul_add(y, row[2].mul_add(z, row[3]))))
        })
    });
    let positive = [w.0.max(0f32.next_up()), w.1];
    (w.1 > 0.0).then(|| {
        [x, y, z].map(|Bounds(least, most)| {
            positive
                .into_iter()
                .flat_map(|w| [least / w, most / w])
                .fold(Bounds::EMPTY, Bounds::with_position)
        })
    })
}

fn field_bounds(field: &Image<&[u8]>, origin: [u32; 3], size: [u32; 3]) -> [Bounds; 3] {
    let format = field.desc.format;
    let floats =
        matches!(format, Format::R32Float | Format::Rg32Float | Format::Rgb32Float | Format::Rgba32Float);
    let mut bounds = [Bounds::EMPTY; 3];
    for (y, z) in host::rows(origin, size) {
        let texels = field.run(origin[0]..origin[0] + size[0], y, z).chunks(format.bytes());
        for (x, texel) in (origin[0]..).zip(texels) {
            let displacement: [f32; 4] = if floats {
                array::from_fn(|c| texel.as_chunks().0.get(c).map_or(0.0, |&bytes| f32::from_le_bytes(bytes)))
            } else {
                format.decode(texel).unwrap_or_default()
            };
            bounds = array::from_fn(|axis| {
                bounds[axis].with_position(centre([x, y, z][axis]) + displacement[axis])
            });
        }
    }
    bounds
}
