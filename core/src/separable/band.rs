//! Some rows of a line's matrix, with their weights.

use std::ops::Range;

use super::line::Rows;
use super::{Line, Reach};
use crate::exact::Real;

/// One term of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tap {
    /// Which texel of the band's reach it takes, or [`BORDER`](Self::BORDER).
    pub index: i32,
    /// Its weight, which is never 0.
    pub weight: f64,
    single: f32,
}

impl Tap {
    /// The index of the border.
    pub const BORDER: i32 = -1;

    pub(super) fn new(index: i32, weight: f64) -> Self {
        Self { index, weight, single: 0.0 }
    }

    /// Its weight in the type that blends.
    #[inline(always)]
    pub fn rounded<R: Real>(&self) -> R {
        R::of(if size_of::<R>() == 4 { self.single.into() } else { self.weight })
    }
}

/// Consecutive rows of a line's matrix, counted from 0.
#[derive(Debug)]
#[non_exhaustive]
pub struct Band {
    /// The columns that the taps count.
    pub reach: Reach,
    /// The rows before and after these have no taps: their output is the border, whatever the other axes do.
    pub inside: Range<u32>,
    /// Rows that all have the same weights, each one texel further on. Only the first is stored, so that a prefilter or
    /// a shift takes little memory however long its axis is.
    pub steady: Range<u32>,
    columns: u32,
    has_border: bool,
    /// Where each stored row starts in `taps`, and where the last ends.
    starts: Vec<usize>,
    taps: Vec<Tap>,
}

impl Band {
    /// How many rows it has.
    pub fn rows(&self) -> u32 {
        self.starts.len() as u32 - 1 + (self.steady.len() as u32).saturating_sub(1)
    }

    /// The taps of a row, in the order that they are added in, and what to add to their indices. Only the first can
    /// be the border, and all others are then within the reach.
    #[inline]
    pub fn row(&self, row: u32) -> (&[Tap], i32) {
        let skipped = row.saturating_sub(self.steady.start).min((self.steady.len() as u32).saturating_sub(1));
        let stored = (row - skipped) as usize;
        let shift = if row < self.steady.end { skipped as i32 } else { 0 };
        (&self.taps[self.starts[stored]..self.starts[stored + 1]], shift)
    }

    /// The indices that any of `rows` takes, in the order of their taps, and for each its weight in every one of
    /// `N` rows, or else 0.
    pub fn block<const N: usize>(&self, rows: Range<u32>) -> Vec<(i32, [f64; N])> {
        let mut block = Vec::new();
        for (slot, row) in rows.enumerate() {
            let (taps, shift) = self.row(row);
            let alone = |tap: &Tap| std::array::from_fn(|other| if other == slot { tap.weight } else { 0.0 });
            block.extend(taps.iter().map(|tap| (tap.index + shift, alone(tap))));
        }
        block.sort_by_key(|&(index, _)| {
            (index >= 0).then(|| (self.reach.start + index as u32) % self.columns)
        });
        block.dedup_by(|(index, weights): &mut (i32, [f64; N]), (kept, sums)| {
            if index == kept {
                sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += *weight);
            }
            index == kept
        });
        block
    }

    /// Whether any row has a border tap.
    pub fn has_border(&self) -> bool {
        self.has_border
    }

    /// The most taps that a row has.
    pub fn most_taps(&self) -> usize {
        self.starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0)
    }

    /// Appends the rows of `outputs`, with taps that count columns.
    fn extend(&mut self, line: &Line, outputs: Range<u32>) {
        let (mut rows, mut row) = (Rows::new(line), Vec::new());
        for output in outputs {
            rows.make(output, &mut row);
            self.taps.extend(&row);
            self.starts.push(self.taps.len());
        }
    }

    /// The same for the transpose's rows of `texels`.
    fn extend_transposed(&mut self, line: &Line, texels: Range<u32>) {
        let (mut rows, mut row, mut readers, mut terms) =
            (Rows::new(line), Vec::new(), Vec::new(), Vec::new());
        if !texels.is_empty() {
            line.find_readers(0..line.outputs, &texels, &mut readers);
        }
        for output in readers.into_iter().flatten() {
            rows.make(output, &mut row);
            let read = row.iter().filter(|tap| tap.index >= 0 && texels.contains(&(tap.index as u32)));
            terms.extend(read.map(|tap| (tap.index as u32, Tap { index: output as i32, ..*tap })));
        }
        terms.sort_by_key(|&(texel, _)| texel);
        let mut terms = terms.into_iter().peekable();
        for texel in texels {
            self.taps.extend(std::iter::from_fn(|| terms.next_if(|term| term.0 == texel)).map(|term| term.1));
            self.starts.push(self.taps.len());
        }
    }
}

impl Line {
    /// Makes the weights of `rows`.
    pub fn band(&self, rows: Range<u32>) -> Band {
        let (steady, count) = (self.steady_among(&rows), rows.len() as u32);
        let (reach, columns) = (self.reach(rows.clone()), self.columns());
        let mut band = Band {
            reach,
            inside: 0..count,
            steady,
            columns,
            has_border: false,
            starts: vec![0],
            taps: Vec::new(),
        };
        let once = band.steady.end.min(band.steady.start + 1);
        for part in [rows.start..rows.start + once, rows.start + band.steady.end..rows.end] {
            if self.transposed { band.extend_transposed(self, part) } else { band.extend(self, part) }
        }
        for tap in band.taps.iter_mut().filter(|tap| tap.index != Tap::BORDER) {
            let (column, start) = (tap.index as u32, reach.start);
            let index = if column >= start { column - start } else { column + (columns - start) };
            // Backends trust this with memory.
            assert!(index < reach.length, "{self:?} reads {column}, outside {reach:?}");
            tap.index = index as i32;
        }
        band.taps.iter_mut().for_each(|tap| tap.single = tap.weight as f32);
        if let Some(last) = band.steady.clone().last() {
            let (taps, shift) = band.row(last);
            let within =
                taps.iter().all(|tap| tap.index >= 0 && (tap.index as u32 + shift as u32) < reach.length);
            assert!(within, "the steady rows of {self:?} leave {reach:?}");
        }
        band.has_border = band.taps.iter().any(|tap| tap.index == Tap::BORDER);
        if !self.transposed {
            let has_taps = |row: &u32| !band.row(*row).0.is_empty();
            band.inside =
                (0..count).find(has_taps).unwrap_or(0)..(0..count).rfind(has_taps).map_or(0, |row| row + 1);
        }
        band
    }

    /// The steady ones of `rows`, counted from their first.
    pub(super) fn steady_among(&self, rows: &Range<u32>) -> Range<u32> {
        let Range { start, end } = self.steady();
        let [start, end] =
            [start, end].map(|row| row.clamp(rows.start.into(), rows.end.into()) as u32 - rows.start);
        if start < end { start..end } else { 0..0 }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::super::Weights;
    use super::*;
    use crate::{Address, Filter, Outside, SamplerDesc, Ties};

    /// The row, column and weight of each tap that is not the border.
    fn entries(line: &Line, rows: Range<u32>) -> Vec<(u32, u32, f64)> {
        let band = &line.band(rows.clone());
        let row = |row: u32| {
            let (taps, shift) = band.row(row - rows.start);
            let column = move |tap: &Tap| (band.reach.start + (tap.index + shift) as u32) % band.columns;
            taps.iter().filter(|tap| tap.index != Tap::BORDER).map(move |tap| (row, column(tap), tap.weight))
        };
        rows.clone().flat_map(row).collect()
    }

    fn lines() -> impl Strategy<Value = Line> {
        use Address::*;
        use Outside::*;
        let filter = |filter, prefiltered, widened| Weights::Filter {
            filter,
            prefiltered,
            widened,
            renormalised: widened,
        };
        let weights = select(vec![
            Weights::Nearest,
            Weights::Label { exact: false, renormalised: true },
            Weights::Area { renormalised: false },
            filter(Filter::Linear, false, false),
            filter(Filter::Lanczos, false, true),
            filter(Filter::Quadratic, true, false),
        ]);
        let edges = (
            select(vec![ClampToEdge, ClampToBorder, Repeat, MirrorRepeat, MirrorAtCentre]),
            select(vec![Extend, Fill, FillBeyondCentres, Clamp, Wrap, Reflect]),
            select(vec![Ties::Up, Ties::Even]),
        );
        let scale = prop_oneof![Just(None), Just(Some(1.0)), Just(Some(-1.0)), (-3.0..3.0).prop_map(Some)];
        let offset = prop_oneof![
            Just(0.0),
            (-8..8).prop_map(|halves| f64::from(halves) / 2.0),
            -2.0..2.0,
            -150.0..150.0
        ];
        let lengths = (prop_oneof![1..5u32, 1..70u32], 1..70u32, any::<bool>());
        (lengths, weights, edges, scale, offset).prop_map(
            |((n, m, same), weights, (address, outside, ties), scale, offset)| {
                let sampler = SamplerDesc::nearest().address(address).outside(outside).ties(ties);
                Line::stretch(n, 0, if same { n } else { m }, &sampler, 0)
                    .placed(scale, offset)
                    .weighing(weights)
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_rows_are_those_of_one_matrix_or_of_its_transpose(line in lines(), ends: [u32; 2]) {
            let mut all: Vec<_> = (0..line.outputs).flat_map(|row| entries(&line, row..row + 1)).collect();
            for (line, count) in [(line, line.outputs), (line.transposed(), line.length)] {
                let [a, b] = ends.map(|end| end % count);
                for rows in [0..count, a.min(b)..a.max(b) + 1] {
                    let wanted: Vec<_> = all.iter().copied().filter(|entry| rows.contains(&entry.0)).collect();
                    prop_assert_eq!(entries(&line, rows), wanted);
                }
                all = all.into_iter().map(|(row, column, weight)| (column, row, weight)).collect();
                all.sort_by_key(|&(row, column, _)| (row, column));
            }
        }
    }
}
