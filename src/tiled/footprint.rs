//! The texels that a tile must hold, for all that it samples.

use std::array;
use std::ops::{Range, RangeInclusive};

use texelle_core::backend::exact::COORDINATE_LIMIT;
use texelle_core::backend::{Frame, Reach};
use texelle_core::{Address, Extent, Outside, Prefilter, Result, SamplerDesc};

use super::bounds::{Block, Bounds, Positions};

/// Texels added around a tile's taps, for devices that do not round division or positions correctly.
const MARGIN: i64 = 2;

/// A box of a source, or of its spline, in one or more levels. On any axis it may run off the end, and go on from the
/// start. It is never empty: a tile that is all border holds a texel all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// The image, and where the box starts in it. A copy of the box is sampled in this frame.
    pub frame: Frame,
    /// Its size at its first level.
    pub size: [u32; 3],
    /// How many levels it has.
    pub levels: u32,
}

impl Footprint {
    /// What samples at some positions take from `levels` levels of an image, from the frame's first on.
    pub fn of_positions(image: Frame, levels: u32, sampler: &SamplerDesc, positions: Positions) -> Self {
        let (lengths, dimensions) = (image.level(0).padded(), image.extent.dimensions());
        let found = (0..dimensions).map(|axis| texels_at(image, levels, sampler, axis, positions.0[axis]));
        let found: Option<Vec<_>> = found.collect();
        let (mut origin, mut size) = ([0; 3], lengths);
        for axis in 0..dimensions {
            let texels = found.as_ref().map_or(0..0, |found| found[axis].clone());
            // The first level must be long enough to have the others.
            let needed = (texels.end - texels.start).max(1 << (levels - 1));
            if needed < lengths[axis].into() {
                (origin[axis], size[axis]) = (texels.start as u32, needed as u32);
            }
        }
        Self { frame: image.at(origin), size, levels }
    }

    /// What a resize or a prefilter [reads](texelle_core::Resize::reads) of an image.
    pub fn of_reads(image: Frame, reads: [Reach; 3]) -> Self {
        Self {
            frame: image.at(reads.map(|reach| reach.start)),
            size: reads.map(|reach| reach.length.max(1)),
            levels: 1,
        }
    }

    /// The texels of the image from which these coefficients of its spline are computed.
    pub fn before_prefilter(&self, sampler: &SamplerDesc) -> Result<Self> {
        let image = self.frame.extent;
        let reads = |(part, _): (Block, _)| {
            Prefilter::new().tile(part.origin).reads(
                image,
                sampler,
                Extent::new(part.size, image.dimensions()),
            )
        };
        let parts = self.parts().map(reads).collect::<Result<Vec<_>>>()?;
        let mut all = Self::of_reads(Frame::new(image), parts[0]);
        for axis in (0..3).filter(|&axis| !self.runs(0, axis)[1].is_empty()) {
            // The last part has the texels after the seam, and the first those before it.
            let (before, after, length) =
                (parts[0][axis], parts[parts.len() - 1][axis], image.to_array()[axis]);
            let apart = (after.start + (length - before.start)) % length;
            all.size[axis] = before.length.max(apart + after.length).clamp(1, length);
        }
        Ok(all)
    }

    /// Its extent at its first level.
    pub fn extent(&self) -> Extent {
        Extent::new(self.size, self.frame.extent.dimensions())
    }

    /// Its texels along an axis of one of its levels: those up to the image's end, and any from its start.
    pub fn runs(&self, level: u32, axis: usize) -> [Range<u32>; 2] {
        let frame = self.frame.level(level);
        let (start, length) = (frame.origin[axis], frame.padded()[axis]);
        let end = start + self.extent().level(level).to_array()[axis];
        [start..end.min(length), 0..end.saturating_sub(length)]
    }

    /// The one to eight boxes of the image that its first level is made of, each with its offset in the footprint.
    pub fn parts(&self) -> impl Iterator<Item = (Block, [u32; 3])> + use<> {
        let runs: [_; 3] = array::from_fn(|axis| self.runs(0, axis));
        let part = move |which: usize| {
            let run = |axis: usize| &runs[axis][which >> axis & 1];
            let offset = array::from_fn(|axis| (which >> axis & 1) as u32 * runs[axis][0].len() as u32);
            let size = array::from_fn(|axis| run(axis).len() as u32);
            (Block { origin: array::from_fn(|axis| run(axis).start), size }, offset)
        };
        (0..8).map(part).filter(|(block, _)| block.count() > 0)
    }
}

/// The texels along an axis of the frame's first level that, halved from level to level, hold all taps of some
/// positions; `None` if those find no texel.
fn texels_at(
    frame: Frame,
    levels: u32,
    sampler: &SamplerDesc,
    axis: usize,
    positions: Bounds,
) -> Option<Range<i64>> {
    if positions.is_empty() {
        return None;
    }
    let radius = MARGIN + sampler.mag_filter.taps().max(sampler.min_filter.taps()).div_ceil(2) as i64;
    let (address, padding) = (sampler.address[axis], i64::from(frame.padding[axis]));
    // From mips, a position may be cut off at the limit before or after it is scaled to a level, which an axis that
    // repeats would show.
    let limit = f64::from(COORDINATE_LIMIT);
    let clamps = matches!(address, Address::ClampToEdge | Address::ClampToBorder);
    let repeats = !clamps || matches!(sampler.outside[axis], Outside::Wrap | Outside::Reflect);
    let positions =
        if levels > 1 && repeats && positions.abs().1 >= limit { Bounds(-limit, limit) } else { positions };
    // Odd sizes do not halve exactly, so each level has a scale and taps of its own.
    let taps = (0..levels).filter_map(|stored| {
        let length = frame.level(stored).extent.to_array()[axis];
        let scale = f64::from(length) / f64::from(frame.extent.to_array()[axis]);
        let before = |x: f64| ((x * scale).clamp(-limit, limit) - 0.5).floor() as i64;
        let centres = before(positions.0)..=before(positions.1) + 1;
        let (centres, has_seam) = confined(centres, sampler.outside[axis], address, length)?;
        let padded = i64::from(length) + 2 * padding;
        // Across a seam the taps go on through the padding, and from the start.
        let last = centres.end() + padding + radius - 1 + if has_seam { padded } else { 0 };
        let runs_on = has_seam || address == Address::Repeat;
        Some((stored, padded, runs_on, centres.start() + padding + 1 - radius..=last))
    });
    let laps = taps.clone().map(|(_, length, _, taps)| taps.start().div_euclid(length)).min()?;
    let needs = taps.filter_map(|(stored, length, runs_on, taps)| {
        let texels = match runs_on {
            // A spline's only texel on an axis counts far into its border.
            _ if length == 1 => 0..1,
            true => taps.start() - laps * length..taps.end() + 1 - laps * length,
            false => texels_under(taps, address, length as u32)?,
        };
        Some((stored, length, texels))
    });

    let start = needs.clone().map(|(stored, length, texels)| texels.start.min(length - 1) << stored).min()?;
    let placed = frame.at(array::from_fn(|other| if other == axis { start as u32 } else { 0 }));
    let sizes = needs.map(|(stored, length, texels)| {
        (texels.end - i64::from(placed.level(stored).origin[axis])).min(length) << stored
    });
    Some(start..start + sizes.max()?)
}

/// Where a rule for positions puts those between two centres, and whether they then cross the seam from the last
/// texel to the first; `None` if they are all the border.
fn confined(
    centres: RangeInclusive<i64>,
    outside: Outside,
    address: Address,
    length: u32,
) -> Option<(RangeInclusive<i64>, bool)> {
    let (first, last, end) = (*centres.start(), *centres.end(), i64::from(length) - 1);
    let centres = match outside {
        Outside::Extend => centres,
        Outside::Fill | Outside::FillBeyondCentres if last < -MARGIN || first > end + MARGIN => return None,
        Outside::Reflect => {
            let mirror = if address == Address::MirrorAtCentre { address } else { Address::MirrorRepeat };
            texels_under(centres, mirror, length).map(|texels| texels.start..=texels.end - 1)?
        }
        Outside::Wrap if last - first + 2 >= end => 0..=end,
        Outside::Wrap => {
            let (first, last) = ((first - 1).rem_euclid(end), (last + 1).rem_euclid(end));
            return Some((first..=last, last < first));
        }
        _ => first.clamp(-1, end)..=last.clamp(0, end + 1),
    };
    Some((centres, false))
}

/// The texels that some taps find on an axis that clamps or mirrors; `None` if they all find the border.
fn texels_under(taps: RangeInclusive<i64>, mode: Address, length: u32) -> Option<Range<i64>> {
    let (first, last, n) = (*taps.start(), *taps.end(), i64::from(length));
    // The extremes are at the ends of the range, or where it meets the image's edges.
    let next_two = |period: i64| [1, 2].map(|k| (first.div_euclid(period) + k) * period);
    let edges = match mode {
        Address::MirrorRepeat => next_two(n),
        Address::MirrorAtCentre => next_two((n - 1).max(1)),
        _ => [0, n - 1],
    };
    let within = edges.into_iter().filter(|edge| taps.contains(edge));
    let found = within.chain([first, last]).filter_map(|tap| mode.resolve(tap, length)).map(i64::from);
    Some(found.clone().min()?..found.max()? + 1)
}
