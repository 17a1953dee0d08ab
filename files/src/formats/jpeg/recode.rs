//! One component of an interleaved scan, as a scan of its own. Its blocks change their order, so the differences
//! between DC coefficients are coded anew. All other bits are kept.

use std::io::BufRead;
use std::mem::{replace, take};

use super::codes::{Block, Table};
use super::scans::{Coding, Scan};
use crate::error::{Step, ensure};

/// The most bits in a difference, with samples of 8 bits.
const LONGEST: u8 = 11;

/// The table of recoded differences, in which a length's code is that length in four bits.
pub fn dc_table() -> Table {
    Table(std::array::from_fn(|at| if at == 3 { Vec::from_iter(0..=LONGEST) } else { Vec::new() }))
}

/// The data of a member's own scan, in parts, and the marker after the interleaved one.
pub fn recode(scan: &Scan<'_>, member: usize, stream: &mut impl BufRead) -> Step<(Vec<Vec<u8>>, u8)> {
    let shape @ [across, down] = scan.members[member].shape;
    let earlier: usize = scan.members[..member].iter().map(|other| other.shape[0] * other.shape[1]).sum();
    // Units at the edges have blocks without samples, which a scan of one component has not.
    let [columns, rows] = scan.frame.size_of(shape).map(|samples| samples.div_ceil(8));

    let mut band = vec![vec![Block::default(); scan.units[0] * across]; down];
    let mut coder = Coder::default();
    let marker = scan.read(stream, |[x, y], blocks| {
        for (row, blocks) in band.iter_mut().zip(blocks[earlier..].chunks_mut(across)) {
            row[x * across..][..across].swap_with_slice(blocks);
        }
        if x + 1 < scan.units[0] {
            return Ok(());
        }
        let mut blocks = band.iter().take(rows.saturating_sub(y * down)).flat_map(|row| &row[..columns]);
        blocks.try_for_each(|block| coder.write(block, scan.coding))
    })?;
    Ok((coder.finish(), marker))
}

/// A scan's data. It is kept in parts, because one vector would grow to twice its size.
#[derive(Default)]
struct Coder {
    parts: Vec<Vec<u8>>,
    bytes: Vec<u8>,
    /// Its lowest `count` bits are not yet in a byte.
    waiting: u64,
    count: u32,
    last_dc: i32,
}

impl Coder {
    const PART: usize = 1 << 18;

    fn write(&mut self, block: &Block, coding: Coding) -> Step<()> {
        if coding != Coding::Bit {
            let difference = block.dc.wrapping_sub(replace(&mut self.last_dc, block.dc));
            let length = u32::BITS - difference.unsigned_abs().leading_zeros();
            ensure!(length <= LONGEST.into(), "it is damaged: a DC coefficient is out of range");
            self.push(length, 4);
            self.push((difference - i32::from(difference < 0)) as u32, length);
        }
        block.rest.iter().for_each(|code| self.push(code.bits, code.length));
        Ok(())
    }

    /// Adds the lowest bits of a number. A byte of 255 gets a zero after it, so that it starts no marker.
    fn push(&mut self, number: u32, length: u32) {
        self.waiting = self.waiting << length | u64::from(number) & ((1 << length) - 1);
        self.count += length;
        while self.count >= 8 {
            self.count -= 8;
            let byte = (self.waiting >> self.count) as u8;
            self.bytes.push(byte);
            self.bytes.extend((byte == 0xFF).then_some(0));
            if self.bytes.len() + 2 > Self::PART {
                self.parts.push(take(&mut self.bytes));
            }
        }
    }

    fn finish(mut self) -> Vec<Vec<u8>> {
        self.push(u32::MAX, (8 - self.count) % 8);
        self.parts.push(self.bytes);
        self.parts
    }
}
