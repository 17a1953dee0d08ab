//! The levels and the texels that a tile must hold, for all that it samples.

use std::array;
use std::ops::{Range, RangeInclusive};

use texelle_core::backend::Frame;
use texelle_core::backend::exact::COORDINATE_LIMIT;
use texelle_core::{Address, LevelFilter, SamplerDesc};

use super::job::Job;
use super::reach::{Bounds, Reach};

/// Texels added around a tile's taps, for devices that do not round division or positions correctly.
const MARGIN: i64 = 2;

/// The tap of a position that is NaN.
pub const STRAY_TAP: i64 = -COORDINATE_LIMIT as i64;

/// A box of the source, or of its spline, in one or more levels.
#[derive(Clone, Copy)]
pub struct Cover {
    pub frame: Frame,
    /// Its size at its first level.
    pub size: [u32; 3],
    pub levels: u32,
    /// The axes on which its last texel is that of [`STRAY_TAP`]. All taps beyond a tile read the last.
    pub strays: [bool; 3],
}

impl Cover {
    pub fn new(job: &Job<'_>, reach: &Reach) -> Self {
        let levels = levels_at(reach.lods, &job.sampler, job.mips.len() as u32);
        let (frame, levels) = (job.frame().from_level(levels.start), levels.len() as u32);
        let lengths = frame.level(0).padded();
        let found: [_; 3] = array::from_fn(|axis| {
            let positions = Some(reach.positions[axis]).filter(|_| axis < frame.extent.dimensions())?;
            texels_at(job, frame, levels, axis, positions)
        });
        let all_border = (0..frame.extent.dimensions())
            .any(|axis| found[axis].is_none() && job.sampler.address[axis] == Address::ClampToBorder);

        let (mut origin, mut size, mut strays) = ([0; 3], lengths, [false; 3]);
        for (axis, texels) in found.into_iter().enumerate() {
            // A tile that is all border still needs a source to name, which is large enough for its levels.
            let texels = texels.filter(|_| !all_border).unwrap_or(0..0);
            let needed = (texels.end - texels.start).max(1 << (levels - 1));
            if needed < lengths[axis].into() {
                strays[axis] = reach.strays[axis];
                (origin[axis], size[axis]) = (texels.start as u32, needed as u32 + u32::from(strays[axis]));
            }
        }
        Self { frame: frame.at(origin), size, levels, strays }
    }
}

/// Taps that a tile holds on each side of a position.
pub fn radius(job: &Job<'_>) -> i64 {
    MARGIN + if job.is_cubic() { 2 } else { 1 }
}

/// The levels that some LODs pick from `0..=last`. If there are several to pick from, it gives at least two,
/// because a source of one level is sampled with no gradients.
fn levels_at(lods: Bounds, sampler: &SamplerDesc, last: u32) -> Range<u32> {
    let [least, most] = [lods.0, lods.1.max(lods.0)].map(|lod| {
        (lod + sampler.lod_bias).max(sampler.min_lod).min(sampler.max_lod).clamp(0.0, last as f32)
    });
    let [finest, coarsest] = match sampler.level_filter {
        LevelFilter::Nearest => [least + 0.5, most + 0.5],
        _ => [least, most.ceil()],
    };
    let first = (finest as u32).min(last.saturating_sub(1));
    first..(coarsest as u32).max(first + 1).min(last) + 1
}

/// The texels along an axis of the frame's first level that, halved from level to level, hold all taps of
/// some positions; `None` if those find no texel. Under [`Address::Repeat`] the range may run past the end,
/// and so on from the start.
fn texels_at(job: &Job<'_>, frame: Frame, levels: u32, axis: usize, positions: Bounds) -> Option<Range<i64>> {
    if positions.is_empty() {
        return None;
    }
    let (mode, radius) = (job.sampler.address[axis], radius(job));
    // Odd sizes do not halve exactly, so each level has a scale and taps of its own.
    let taps = (0..levels).map(|stored| {
        let level = frame.level(stored);
        let scale = level.extent.to_array()[axis] as f32 / frame.extent.to_array()[axis] as f32;
        let before = |x: f32| {
            let x = (x * scale).clamp(-COORDINATE_LIMIT, COORDINATE_LIMIT);
            (f64::from(x) - 0.5).floor() as i64 + i64::from(frame.padding[axis])
        };
        (stored, level.padded()[axis], before(positions.0) + 1 - radius..=before(positions.1) + radius)
    });
    let laps = taps.clone().map(|(_, length, taps)| taps.start().div_euclid(length.into())).min()?;
    let needs = taps.filter_map(|(stored, length, taps)| {
        let lapped = laps * i64::from(length);
        let texels = match mode {
            Address::Repeat => taps.start() - lapped..taps.end() + 1 - lapped,
            _ => texels_under(taps, mode, length)?,
        };
        Some((stored, i64::from(length), texels))
    });

    let start = needs.clone().map(|(stored, length, texels)| texels.start.min(length - 1) << stored).min()?;
    let placed = frame.at(array::from_fn(|other| if other == axis { start as u32 } else { 0 }));
    let sizes = needs.map(|(stored, length, texels)| {
        (texels.end - i64::from(placed.level(stored).origin[axis])).min(length) << stored
    });
    Some(start..start + sizes.max()?)
}

/// The texels that some taps find on an axis that clamps or mirrors; `None` if they all find the border.
fn texels_under(taps: RangeInclusive<i64>, mode: Address, length: u32) -> Option<Range<i64>> {
    let (first, last, n) = (*taps.start(), *taps.end(), i64::from(length));
    // The extremes are at the ends of the range, or at the image's edges within it.
    let edges = match mode {
        Address::MirrorRepeat => [1, 2].map(|k| (first.div_euclid(n) + k) * n),
        _ => [0, n - 1],
    };
    let within = edges.into_iter().filter(|edge| taps.contains(edge));
    let found = within.chain([first, last]).filter_map(|tap| mode.resolve(tap, length)).map(i64::from);
    Some(found.clone().min()?..found.max()? + 1)
}
