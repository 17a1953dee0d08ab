//! Nearest and label: each output is one texel of the source, or the border.

use std::array;

use arrayvec::ArrayVec;
use texelle_core::backend::{Method, Tap};

use super::Tile;
use crate::elements::{Bytes, ElementsMut, MAX_TEXEL, Move};
use crate::lanes::{Float, LANES, Lanes, Mask};
use crate::patch::PatchShape;
use crate::simd::vectorized;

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
    let moves = Move::all(&from, &to, tile.plan.border, votes);
    let columns: Vec<_> =
        (0..size[0]).step_by(LANES).map(|x| tile.columns(x, LANES.min(size[0] - x))).collect();
    let (shape, mut ballots) = (PatchShape::new([LANES, 1, 1, 1], LANES), [[0; MAX_TEXEL * LANES]; 8]);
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
                for (index, part) in moves.iter().enumerate() {
                    let Some(bytes) = part.part else {
                        part.write::<R>(&mut ballots[0], 0, &patch, &mut to);
                        continue;
                    };
                    let (sides, mut border) = (1 + usize::from(votes), 0);
                    for (tap, ballot) in ballots[..sides * rows.len()].iter_mut().enumerate() {
                        let (row, side) = (rows[tap / sides].0, tap % sides);
                        let offsets = columns.offsets[side].map(|x| row.unwrap_or(first) + x);
                        // SAFETY: each is the sum of a texel's offsets along the axes. The border's are those of texel 0.
                        unsafe { from.gather(&offsets, bytes, ballot) };
                        border = if row.is_some() { columns.border[side] } else { !0 };
                        for lane in (0..if votes && border != 0 { LANES } else { 0 })
                            .filter(|lane| border >> lane & 1 == 1)
                        {
                            ballot[lane * bytes.bytes..][..bytes.bytes]
                                .copy_from_slice(&part.label[..bytes.bytes]);
                        }
                    }
                    if votes {
                        let signed = from.channel(index).scalar().is_some_and(|scalar| scalar.is_signed());
                        let (ballots, weights) = (&mut ballots[..2 * rows.len()], &columns.weights);
                        match bytes.bytes {
                            1 => vectorized!(elect::<1>, ballots, &rows[..], weights, signed),
                            2 => vectorized!(elect::<2>, ballots, &rows[..], weights, signed),
                            4 => vectorized!(elect::<4>, ballots, &rows[..], weights, signed),
                            _ => vectorized!(elect::<8>, ballots, &rows[..], weights, signed),
                        }
                    }
                    part.write::<R>(&mut ballots[0], if votes { 0 } else { border }, &patch, &mut to);
                }
            }
        }
    }
}

/// Leaves in the first ballot, in each lane, the label of `N` bytes with the most weight, or the lowest that ties.
#[inline(always)]
fn elect<const N: usize>(
    ballots: &mut [Bytes],
    rows: &[(Option<isize>, u64)],
    columns: &[Lanes<u64>; 2],
    signed: bool,
) {
    let mut differences = [0u8; 8 * LANES];
    for ballot in &ballots[1..] {
        (0..N * LANES).for_each(|byte| differences[byte] |= ballot[byte] ^ ballots[0][byte]);
    }
    // Most texels lie within one label.
    for lane in (0..LANES).filter(|&lane| differences.as_chunks::<N>().0[lane] != [0; N]) {
        let sign = u64::from(signed) << (8 * N - 1);
        let (mut labels, mut weights) = ([0; 8], [0; 8]);
        for (tap, ballot) in ballots.iter().enumerate() {
            labels[tap] =
                u64::from_le_bytes(array::from_fn(|i| if i < N { ballot[lane * N + i] } else { 0 })) ^ sign;
            weights[tap] = rows[tap / 2].1 * columns[tap % 2][lane];
        }
        let (mut most, mut winner) = (0, 0);
        for &label in &labels[..ballots.len()] {
            let sum: u64 = (0..8).map(|tap| if labels[tap] == label { weights[tap] } else { 0 }).sum();
            if sum > most || sum == most && label < winner {
                (most, winner) = (sum, label);
            }
        }
        ballots[0][lane * N..][..N].copy_from_slice(&(winner ^ sign).to_le_bytes()[..N]);
    }
}
