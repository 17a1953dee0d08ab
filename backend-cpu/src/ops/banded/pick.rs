//! Nearest and label: each output is one texel of the source, or the border.

use std::array;

use arrayvec::ArrayVec;
use texelle_core::backend::{Method, Tap};

use super::Tile;
use crate::elements::{ElementsMut, MAX_TEXEL, Move};
use crate::lanes::{Float, LANES, Lanes, Mask};
use crate::patch::PatchShape;

/// The taps of an output on one axis: their offsets in bytes, or `None` for the border, and their weights.
type Taps = ArrayVec<(Option<isize>, u64), 2>;

/// The first and the last tap along x of each lane.
struct Columns {
    offsets: [Lanes<isize>; 2],
    weights: [Lanes<u64>; 2],
    border: [Mask; 2],
}

impl Tile<'_> {
    fn taps(&self, axis: usize, row: usize) -> Taps {
        let (taps, shift) = self.bands[axis].row(row as u32);
        let offset = |tap: &Tap| {
            self.source_index(axis, (tap.index + shift) as usize) as isize * self.from.strides()[axis]
        };
        let taps: Taps = taps
            .iter()
            .map(|tap| ((tap.index != Tap::BORDER).then(|| offset(tap)), tap.weight as u64))
            .collect();
        if taps.is_empty() { Taps::from_iter([(None, 1)]) } else { taps }
    }

    fn columns(&self, first: usize, count: usize) -> Columns {
        let mut columns = Columns { offsets: [[0; LANES]; 2], weights: [[0; LANES]; 2], border: [0; 2] };
        for lane in 0..count {
            let taps = self.taps(0, first + lane);
            for (side, (offset, weight)) in [taps[0], taps[taps.len() - 1]].into_iter().enumerate() {
                columns.offsets[side][lane] = offset.unwrap_or(0);
                columns.weights[side][lane] = if side < taps.len() { weight } else { 0 };
                columns.border[side] |= Mask::from(offset.is_none()) << lane;
            }
        }
        columns
    }
}

pub fn pick<R: Float>(tile: Tile<'_>, mut to: ElementsMut<'_>) {
    let (from, votes, start, size) = (tile.from, tile.plan.method == Method::Vote, to.start(), to.size());
    // Labels are chosen for each channel.
    let keeps_bits = from.format().is_some() && from.format() == to.format() && !votes;
    let moves: Vec<_> = Move::all(&from, &to, tile.plan.border, keeps_bits).collect();
    let columns: Vec<_> =
        (0..size[0]).step_by(LANES).map(|x| tile.columns(x, LANES.min(size[0] - x))).collect();
    let (shape, mut ballots) = (PatchShape::new([LANES, 1, 1, 1]), [[0; MAX_TEXEL * LANES]; 8]);
    for (entry, z) in (start[3]..start[3] + size[3]).flat_map(|entry| (0..size[2]).map(move |z| (entry, z))) {
        let (slices, first) = (tile.taps(2, z), from.offset([0, 0, 0, entry], 1));
        for y in 0..size[1] {
            let mut rows = ArrayVec::<_, 4>::new();
            for (row, weight) in tile.taps(1, y) {
                rows.extend(
                    slices
                        .iter()
                        .map(|&(slice, by)| (row.zip(slice).map(|(y, z)| first + y + z), weight * by)),
                );
            }
            let patches = shape.cover([start[0], start[1] + y, start[2] + z, entry], [size[0], 1, 1, 1]);
            for (patch, columns) in patches.zip(&columns) {
                for part in &moves {
                    let Some(bytes) = part.part else {
                        part.write::<R>(&mut ballots[0], 0, &patch, &mut to);
                        continue;
                    };
                    let (sides, mut border) = (1 + usize::from(votes), 0);
                    for (tap, ballot) in ballots[..sides * rows.len()].iter_mut().enumerate() {
                        let (row, side) = (rows[tap / sides].0, tap % sides);
                        let (start, offsets) = (row.unwrap_or(first), &columns.offsets[side]);
                        // SAFETY: each is the sum of a texel's offsets along the axes. The border's are those of texel 0.
                        unsafe { from.gather(|lane| start + offsets[lane], bytes, ballot) };
                        border = if row.is_some() { columns.border[side] } else { !0 };
                        part.paint_label(if votes { border } else { 0 }, ballot);
                    }
                    if votes {
                        let weight = |tap: usize, lane: usize| {
                            rows.get(tap / 2).map_or(0, |row| row.1) * columns.weights[tap % 2][lane]
                        };
                        part.elect(&mut ballots[..2 * rows.len()], &|lane| {
                            array::from_fn(|tap| weight(tap, lane))
                        });
                    }
                    part.write::<R>(&mut ballots[0], if votes { 0 } else { border }, &patch, &mut to);
                }
            }
        }
    }
}
