//! An interleaved scan, as a scan for each of its components. Blocks change their order, so the differences between
//! DC coefficients are coded anew. All other bits are kept.

use std::io::BufRead;
use std::mem::swap;

use super::scans::{Block, Coding, Member, Scan, Table};
use crate::error::{Step, ensure};

/// The most bits in a difference, with samples of 8 bits.
const LONGEST: u8 = 11;

/// The table of recoded differences, in which a length's code is that length in four bits.
pub fn dc_table() -> Table {
    Table(std::array::from_fn(|at| if at == 3 { Vec::from_iter(0..=LONGEST) } else { Vec::new() }))
}

/// The data of each member's own scan, and the marker after the interleaved one.
pub fn recode(scan: &Scan<'_>, stream: &mut impl BufRead) -> Step<(Vec<Vec<u8>>, u8)> {
    let mut coders = Vec::from_iter(scan.members.iter().map(|member| Coder::new(scan, member)));
    let marker = scan.read(stream, |[x, y], blocks| {
        let blocks = &mut blocks.iter_mut();
        for coder in &mut coders {
            coder.take_unit(x, blocks);
            if x + 1 == scan.units[0] {
                coder.write_band(y, scan.coding)?;
            }
        }
        Ok(())
    })?;
    Ok((coders.into_iter().map(|coder| coder.bits.finish()).collect(), marker))
}

/// One member's new scan.
struct Coder {
    /// Its blocks in a unit, across and down.
    shape: [usize; 2],
    /// The blocks that hold its samples. Units at the edges have more, which a scan of its own has not.
    blocks: [usize; 2],
    /// The rows of blocks in a row of units.
    band: Vec<Vec<Block>>,
    last_dc: i32,
    bits: Bits,
}

impl Coder {
    fn new(scan: &Scan<'_>, &Member { shape, .. }: &Member) -> Self {
        let blocks = scan.frame.size_of(shape).map(|samples| samples.div_ceil(8));
        let band = vec![vec![Block::default(); scan.units[0] * shape[0]]; shape[1]];
        Self { shape, blocks, band, last_dc: 0, bits: Bits::default() }
    }

    fn take_unit<'a>(&mut self, x: usize, blocks: &mut impl Iterator<Item = &'a mut Block>) {
        let across = self.shape[0];
        let places = self.band.iter_mut().flat_map(|row| &mut row[x * across..][..across]);
        places.zip(blocks).for_each(|(place, block)| swap(place, block));
    }

    fn write_band(&mut self, y: usize, coding: Coding) -> Step<()> {
        let rows = self.band.iter().take(self.blocks[1].saturating_sub(y * self.shape[1]));
        for block in rows.flat_map(|row| &row[..self.blocks[0]]) {
            if coding != Coding::Bit {
                let difference = block.dc.wrapping_sub(std::mem::replace(&mut self.last_dc, block.dc));
                let length = u32::BITS - difference.unsigned_abs().leading_zeros();
                ensure!(length <= LONGEST.into(), "it is damaged: a DC coefficient is out of range");
                self.bits.push(length, 4);
                self.bits.push((difference - i32::from(difference < 0)) as u32, length);
            }
            block.rest.iter().for_each(|&bit| self.bits.push(bit.into(), 1));
        }
        Ok(())
    }
}

/// A scan's data.
#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    /// Its lowest `count` bits are not yet in a byte.
    waiting: u32,
    count: u32,
}

impl Bits {
    /// Adds the lowest bits of a number. A byte of 255 gets a zero after it, so that it starts no marker.
    fn push(&mut self, number: u32, length: u32) {
        (self.waiting, self.count) =
            (self.waiting << length | number & ((1 << length) - 1), self.count + length);
        while self.count >= 8 {
            self.count -= 8;
            let byte = (self.waiting >> self.count) as u8;
            self.bytes.push(byte);
            self.bytes.extend((byte == 0xFF).then_some(0));
        }
    }

    fn finish(mut self) -> Vec<u8> {
        self.push(u32::MAX, (8 - self.count) % 8);
        self.bytes.shrink_to_fit();
        self.bytes
    }
}
