//! Boxes of bytes on the host: cutting them into chunks, and copying between them on many threads.

use rayon::prelude::*;
use texelle_core::Element;

/// Host memory in rows and slices.
#[derive(Clone, Copy)]
pub(crate) struct Rows<B> {
    bytes: B,
    pitches: [usize; 2],
}

impl<B> Rows<B> {
    pub fn new(bytes: B, pitches: [usize; 2]) -> Self {
        Self { bytes, pitches }
    }

    pub fn tight(bytes: B, size: [u32; 3], element: Element) -> Self {
        let [row, rows, _] = element.span(size).map(|n| n as usize);
        Self::new(bytes, [row, row * rows])
    }

    fn offset(&self, origin: [u32; 3], element: Element) -> usize {
        let [x, y, z] = element.span(origin).map(|n| n as usize);
        x + y * self.pitches[0] + z * self.pitches[1]
    }
}

impl Rows<&[u8]> {
    pub fn at(self, origin: [u32; 3], element: Element) -> Self {
        Self::new(&self.bytes[self.offset(origin, element)..], self.pitches)
    }
}

impl Rows<&mut [u8]> {
    pub fn at(&mut self, origin: [u32; 3], element: Element) -> Rows<&mut [u8]> {
        let offset = self.offset(origin, element);
        Rows::new(&mut self.bytes[offset..], self.pitches)
    }
}

/// Copies a box of `size` elements. Where those differ in size, each is cut short or padded with zeros.
pub(crate) fn copy(
    from: Rows<&[u8]>,
    from_element: Element,
    to: Rows<&mut [u8]>,
    to_element: Element,
    size: [u32; 3],
) {
    /// Bytes that are worth a thread.
    const PIECE: usize = 256 << 10;
    let [mut to_row, mut rows, mut slices] = to_element.span(size).map(|n| n as usize);
    let mut from_row = from_element.span(size)[0] as usize;
    if rows == 1 || [from.pitches[0], to.pitches[0]] == [from_row, to_row] {
        (from_row, to_row, rows) = (from_row * rows, to_row * rows, 1);
        if [from.pitches[1], to.pitches[1]] == [from_row, to_row] {
            (from_row, to_row, slices) = (from_row * slices, to_row * slices, 1);
        }
    }
    let (from_bytes, to_bytes) = (from_element.bytes(), to_element.bytes());
    let copy_bytes = |from: &[u8], to: &mut [u8]| {
        if from_bytes == to_bytes {
            return to.copy_from_slice(from);
        }
        let common = from_bytes.min(to_bytes);
        for (from, to) in from.chunks_exact(from_bytes).zip(to.chunks_exact_mut(to_bytes)) {
            to[..common].copy_from_slice(&from[..common]);
            to[common..].fill(0);
        }
    };
    let from_at = |y: usize, z: usize| &from.bytes[y * from.pitches[0] + z * from.pitches[1]..][..from_row];
    if to_row * rows * slices < 2 * PIECE {
        let each_row = (0..slices).flat_map(|z| (0..rows).map(move |y| (y, z)));
        return each_row.for_each(|(y, z)| {
            copy_bytes(from_at(y, z), &mut to.bytes[y * to.pitches[0] + z * to.pitches[1]..][..to_row])
        });
    }
    let (row_pitch, slice_pitch) = (
        if rows == 1 { usize::MAX } else { to.pitches[0] },
        if slices == 1 { usize::MAX } else { to.pitches[1] },
    );
    let in_piece = PIECE.div_ceil(to_bytes);
    to.bytes
        .par_chunks_mut(slice_pitch)
        .take(slices)
        .enumerate()
        .with_min_len(PIECE / (to_row * rows))
        .for_each(|(z, slice)| {
            slice.par_chunks_mut(row_pitch).take(rows).enumerate().with_min_len(PIECE / to_row).for_each(
                |(y, row)| match &mut row[..to_row] {
                    short if to_row <= PIECE => copy_bytes(from_at(y, z), short),
                    long => from_at(y, z)
                        .par_chunks(in_piece * from_bytes)
                        .zip(long.par_chunks_mut(in_piece * to_bytes))
                        .for_each(|(from, to)| copy_bytes(from, to)),
                },
            );
        });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_and_small_boxes_widen_alike() {
        for size @ [width, height, depth] in [[5, 3, 2], [200_000, 2, 1], [300, 200, 4]] {
            for gap in [0, 7] {
                let pitches = [3 * width as usize + gap, (3 * width as usize + gap) * height as usize];
                let from: Vec<u8> = (0..pitches[1] * depth as usize).map(|i| (i % 251) as u8).collect();
                let mut to = vec![9; 4 * (width * height * depth) as usize];
                copy(
                    Rows::new(&from, pitches),
                    Element::Plain(3),
                    Rows::tight(&mut to, size, Element::Plain(4)),
                    Element::Plain(4),
                    size,
                );
                for (i, texel) in to.chunks(4).enumerate() {
                    let at = i / width as usize * pitches[0] + i % width as usize * 3;
                    assert_eq!(texel, [from[at], from[at + 1], from[at + 2], 0]);
                }
            }
        }
    }
}
