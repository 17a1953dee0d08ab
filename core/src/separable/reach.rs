//! Which columns some rows of a line read, found without making their weights.

use std::ops::Range;

use super::Line;
use crate::exact::Position;
use crate::{Address, Outside};

/// The texels of an axis that some outputs read: `length` of them from `start`, going on from 0 past the axis's end.
///
/// They count a spline's padding, as the origin of a [`Frame`](crate::backend::Frame) does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Reach {
    /// The first texel.
    pub start: u32,
    /// How many there are. It is 0 if the outputs are all border.
    pub length: u32,
}

impl Reach {
    /// The shortest that holds all `ranges` of an axis: it leaves out the widest gap.
    fn around(mut ranges: Vec<Range<u32>>, columns: u32) -> Self {
        ranges.sort_by_key(|range| range.start);
        let Some(end) = ranges.iter().map(|range| range.end).max() else {
            return Self { start: 0, length: 0 };
        };
        let (mut best, mut reached) =
            (Self { start: ranges[0].start, length: end - ranges[0].start }, ranges[0].end);
        for range in &ranges[1..] {
            let length = columns - range.start.saturating_sub(reached);
            best = if length < best.length { Self { start: range.start, length } } else { best };
            reached = reached.max(range.end);
        }
        best
    }
}

impl Line {
    /// The columns that `rows` read, and perhaps a few more.
    pub fn reach(&self, rows: Range<u32>) -> Reach {
        if self.is_kept() {
            return Reach {
                start: rows.start + (self.start >> 64) as u32 + self.padding,
                length: rows.len() as u32,
            };
        }
        let mut ranges = Vec::new();
        if self.transposed {
            self.find_readers(0..self.outputs, &rows, &mut ranges);
        } else {
            self.find_texels(rows, &mut ranges);
        }
        Reach::around(ranges, self.columns())
    }

    /// Whether a tile of `length` texels from `origin` holds all that `rows` read, before any transposing.
    pub(crate) fn reads_within(&self, rows: Range<u32>, origin: u32, length: u32) -> bool {
        let (mut ranges, columns) = (Vec::new(), self.padded());
        self.find_texels(rows, &mut ranges);
        ranges.iter().all(|read| (read.start + (columns - origin)) % columns + read.len() as u32 <= length)
    }

    /// Adds ranges of outputs, in order, among which are all of `outputs` that read any of `texels`.
    pub(super) fn find_readers(&self, outputs: Range<u32>, texels: &Range<u32>, found: &mut Vec<Range<u32>>) {
        let mut read = Vec::new();
        self.find_texels(outputs.clone(), &mut read);
        if read.iter().all(|read| read.end <= texels.start || texels.end <= read.start)
            && *texels != (0..self.padded())
        {
            return;
        }
        if outputs.len() == 1 || read.iter().all(|read| texels.start <= read.start && read.end <= texels.end)
        {
            return found.push(outputs);
        }
        let middle = outputs.start.midpoint(outputs.end);
        self.find_readers(outputs.start..middle, texels, found);
        self.find_readers(middle..outputs.end, texels, found);
    }

    /// Adds ranges of texels that hold all that `outputs` read.
    fn find_texels(&self, outputs: Range<u32>, found: &mut Vec<Range<u32>>) {
        if outputs.is_empty() || self.length == 0 {
            return;
        }
        let ends = [outputs.start, outputs.end - 1];
        let index = |position: Position<f64>| f64::from(position.texel) + position.fraction;
        // A mirror turns the ends round, and a wrap must not: they can swap places and be as far apart as before.
        let apart = |[a, b]: [Position<f64>; 2]| match self.outside {
            Outside::Wrap => index(b) - index(a),
            _ => (index(b) - index(a)).abs(),
        };
        let (free, n) = (ends.map(|end| self.position(end)), f64::from(self.length));
        let mut held = [0, 1].map(|end| self.confined(ends[end]).unwrap_or(free[end]));
        match self.outside {
            Outside::Fill | Outside::FillBeyondCentres => {
                if free.iter().all(|&end| index(end) < -0.5) || free.iter().all(|&end| index(end) > n - 0.5) {
                    return;
                }
                let edge = |texel| Position { texel, fraction: 0.5 };
                let (low, high) = (edge(-1), edge(self.length as i32 - 1));
                held = held.map(|end| {
                    if index(end) < -0.5 {
                        low
                    } else if index(end) > n - 0.5 {
                        high
                    } else {
                        end
                    }
                });
            }
            // The ends are nearer than they were only if the rule folds the positions between them.
            Outside::Wrap | Outside::Reflect if (apart(free) - apart(held)).abs() > 1e-5 => {
                if apart(free).abs() > 2.0 * n {
                    return found.push(0..self.padded());
                } else if outputs.len() > 1 {
                    let middle = outputs.start.midpoint(outputs.end);
                    self.find_texels(outputs.start..middle, found);
                    return self.find_texels(middle..outputs.end, found);
                }
            }
            _ => {}
        }
        // Between ends that are the same distance apart to within rounding, a fold may still take a tap more.
        let slack = i64::from(matches!(self.outside, Outside::Wrap | Outside::Reflect) && !self.is_kept());
        let [a, b] = held.map(|end| self.span(end, self.radius()));
        let (mut first, mut last) = (*a.start().min(b.start()) - slack, *a.end().max(b.end()) + slack);
        if held.iter().all(|&end| self.renormalises(end)) {
            (first, last) = (first.max(0), last.min(i64::from(self.length) - 1));
        }
        self.resolve(first + i64::from(self.padding), last + i64::from(self.padding), found);
    }

    /// Adds the texels that the address mode gives for the taps from `first` to `last`.
    fn resolve(&self, first: i64, last: i64, found: &mut Vec<Range<u32>>) {
        let columns = self.padded();
        let n = i64::from(columns);
        // The mode turns or jumps only at multiples of this.
        let period = match self.address {
            Address::ClampToBorder if last < 0 || first >= n => return,
            Address::ClampToBorder | Address::ClampToEdge => {
                return found.push(first.clamp(0, n - 1) as u32..last.clamp(0, n - 1) as u32 + 1);
            }
            _ if last - first >= 2 * n => return found.push(0..columns),
            Address::MirrorAtCentre => (n - 1).max(1),
            Address::Repeat | Address::MirrorRepeat => n,
        };
        for piece in first.div_euclid(period)..=last.div_euclid(period) {
            let ends = [first.max(piece * period), last.min((piece + 1) * period - 1)];
            let [a, b] = ends.map(|index| self.address.resolve(index, columns).unwrap_or(0));
            found.push(a.min(b)..a.max(b) + 1);
        }
    }
}
