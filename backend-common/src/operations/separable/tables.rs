//! Rows of a matrix as kernels read them. `kernels/operations/separable/tables.h` is the other half.

use std::ops::Range;

use texelle_core::backend::{Band, Line, Reach, Tap};

/// All that decides a table's words.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub line: Line,
    pub rows: Range<u32>,
    pub weights: Weights,
    pub extra: Extra,
}

/// The type of a table's weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Weights {
    Single,
    Double,
    /// Whole numbers, in the room of a single or of a double.
    Votes,
    WideVotes,
}

/// What a table has besides the taps of each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extra {
    Nothing,
    /// For each block of so many rows, the texels that any of them takes, and their weights in all of them.
    Blocks(u32),
    /// Tiles of rows that take no more than so many texels, with the taps of neighbouring rows side by side.
    Tiles(u32),
}

/// What the host needs to know of a table. Places count words from its start.
#[derive(Clone, Debug)]
pub(crate) struct Contents {
    pub reach: Reach,
    pub inside: Range<u32>,
    pub steady: Range<u32>,
    pub most_taps: u32,
    pub has_border: bool,
    pub taps: i32,
    /// Where the starts, the indices and the weights of its blocks are.
    pub blocks: [i32; 3],
    /// Where its tiles are, and the rows in each; `None` if one would take too many texels, or there are none.
    pub tiles: Option<(i32, u32)>,
}

/// The places that a tile leaves free after each 32. One spreads the reads of a line that shrinks over the banks of
/// local memory, but would make those of any other line meet.
pub(super) fn padding(line: &Line) -> u32 {
    u32::from(line.scale() > 1.0)
}

/// The most rows in a block.
const BLOCK: usize = 8;

struct Writer {
    words: Vec<u32>,
    weights: Weights,
}

impl Writer {
    /// Starts a part that can be read four words at a time, and returns its place.
    fn part(&mut self) -> i32 {
        self.words.resize(self.words.len().next_multiple_of(4), 0);
        self.words.len() as i32
    }

    fn weight(&mut self, weight: f64) {
        match self.weights {
            Weights::Single => self.words.push((weight as f32).to_bits()),
            Weights::Double => self.words.extend([weight.to_bits() as u32, (weight.to_bits() >> 32) as u32]),
            Weights::Votes => self.words.push(weight as u32),
            Weights::WideVotes => self.words.extend([weight as u32, 0]),
        }
    }

    fn tap(&mut self, index: i32, weight: f64) {
        self.words.extend(
            &[index as u32, 0]
                [..1 + usize::from(matches!(self.weights, Weights::Double | Weights::WideVotes))],
        );
        self.weight(weight);
    }

    /// Where each row's taps start, and then the taps, whose place it returns. A steady row is written once.
    fn rows(&mut self, band: &Band) -> i32 {
        let Range { start, end } = band.steady;
        let stored = (0..end.min(start + 1)).chain(end..band.rows()).map(|row| band.row(row).0);
        self.words.push(0);
        stored.clone().for_each(|taps| self.words.push(self.words[self.words.len() - 1] + taps.len() as u32));
        let place = self.part();
        stored.flatten().for_each(|tap| self.tap(tap.index, tap.weight));
        // A thread may load a few taps past its row's last.
        (0..4).for_each(|_| self.tap(0, 0.0));
        place
    }

    fn blocks(&mut self, band: &Band, rows: u32) -> [i32; 3] {
        let firsts = (0..band.rows()).step_by(rows as usize);
        let block = |first: u32| {
            // Kernels take texels in fours, so the last is taken again with no weight.
            let mut block = band.block::<BLOCK>(first..band.rows().min(first + rows));
            block.resize(
                block.len().next_multiple_of(4),
                (block.last().map_or(0, |last| last.0), [0.0; BLOCK]),
            );
            block
        };
        let (blocks, starts) = (firsts.map(block).collect::<Vec<_>>(), self.part());
        self.words.push(0);
        for block in &blocks {
            self.words.push(self.words[self.words.len() - 1] + block.len() as u32 / 4);
        }
        let indices = self.part();
        self.words.extend(blocks.iter().flatten().map(|&(index, _)| index as u32));
        let weights = self.part();
        blocks
            .iter()
            .flatten()
            .flat_map(|(_, weights)| &weights[..rows as usize])
            .for_each(|&weight| self.weight(weight));
        [starts, indices, weights]
    }

    /// The taps of a tile count places in local memory, as `across.c` has them.
    fn tiles(&mut self, band: &Band, Key { line, rows, .. }: &Key, capacity: u32) -> Option<(i32, u32)> {
        let (count, columns) = (band.rows(), Some(line.columns()).filter(|&columns| columns > 0)?);
        let spare = f64::from(capacity) - line.taps() as f64 - 4.0;
        let most = if band.reach.length <= capacity { f64::MAX } else { spare / line.scale() };
        let width = count.div_ceil(count.div_ceil((most as u32).clamp(1, 2 * capacity)));
        let after = |column: u32, start: u32| (column + (columns - start)) % columns;
        let place = |column: u32| (column + column / 32 * padding(line)) as i32;

        let (mut headers, before) = (Vec::new(), self.words.len());
        for tile in (0..count).step_by(width as usize).map(|first| first..count.min(first + width)) {
            let reach = line.reach(rows.start + tile.start..rows.start + tile.end);
            let taps = tile.clone().map(|row| band.row(row).0.len()).max().unwrap_or(0);
            if reach.length > capacity || taps as u64 > 4 * line.taps() + 32 {
                self.words.truncate(before);
                return None;
            }
            let first = after(reach.start, band.reach.start);
            headers.extend([first, reach.length, taps as u32, self.part() as u32]);
            for (index, row) in (0..taps).flat_map(|index| tile.clone().map(move |row| (index, row))) {
                let (row, shift) = band.row(row);
                // A short row takes its last texel again, with no weight.
                let column = row.get(index).or(row.last()).map_or(0, |tap| match tap.index {
                    Tap::BORDER => capacity,
                    index => after((index + shift) as u32, first),
                });
                self.tap(place(column.min(capacity)), row.get(index).map_or(0.0, |tap| tap.weight));
            }
        }
        let start = self.part();
        self.words.extend(headers);
        Some((start, width))
    }
}

impl Key {
    /// Makes the table.
    pub fn table(&self) -> (Contents, Vec<u32>) {
        let (band, mut writer) =
            (self.line.band(self.rows.clone()), Writer { words: Vec::new(), weights: self.weights });
        let contents = Contents {
            taps: writer.rows(&band),
            blocks: if let Extra::Blocks(rows) = self.extra { writer.blocks(&band, rows) } else { [0; 3] },
            tiles: if let Extra::Tiles(capacity) = self.extra {
                writer.tiles(&band, self, capacity)
            } else {
                None
            },
            most_taps: band.most_taps() as u32,
            has_border: band.has_border(),
            reach: band.reach,
            inside: band.inside,
            steady: band.steady,
        };
        (contents, writer.words)
    }
}
