//! The Huffman codes of a scan's blocks.

use std::io::BufRead;

use super::markers::{HUFFMAN_TABLES, after_fill, next_marker, segment};
use crate::error::Step;

/// The lowest `length` bits of a number.
#[derive(Clone, Copy)]
pub struct Code {
    pub bits: u32,
    pub length: u32,
}

#[derive(Clone, Default)]
pub struct Block {
    /// The DC coefficient, or 0 where a scan only refines it.
    pub dc: i32,
    /// What follows that.
    pub rest: Vec<Code>,
}

impl Block {
    /// Reads it, if it is all there. `last` is the DC coefficient of its component's last block.
    pub fn read(
        &mut self,
        data: &mut Data<'_, impl BufRead>,
        dc: Option<&Table>,
        ac: Option<&Table>,
        last: &mut i32,
    ) -> Option<()> {
        self.rest.clear();
        let Some(dc) = dc else { return data.take(1).map(|bit| self.rest.push(bit)) };
        let (symbol, code) = dc.read(data)?;
        let most = (1 << (symbol & 15)) - 1;
        let number = code.bits as i32 & most;
        // A difference that starts with a zero is negative.
        *last = last.wrapping_add(if number > most / 2 { number } else { number - most });
        self.dc = *last;

        let mut coefficients = 1;
        while let Some(ac) = ac.filter(|_| coefficients < 64) {
            let (symbol, code) = ac.read(data)?;
            self.rest.push(code);
            coefficients += if symbol == 0 { 64 } else { (symbol >> 4) + 1 };
        }
        Some(())
    }
}

/// A Huffman table: the symbols whose codes have each length from 1 to 16, in the order of the codes.
pub struct Table(pub [Vec<u8>; 16]);

impl Table {
    /// The name and the table that a segment starts with.
    pub fn split_off(segment: &mut &[u8]) -> Option<(u8, Self)> {
        let &[name, ref counts @ ..] = segment.split_off(..17)?.first_chunk::<17>()?;
        let symbols = counts.map(|count| segment.split_off(..count.into()).unwrap_or_default().to_vec());
        Some((name, Self(symbols)))
    }

    /// The segment that defines it.
    pub fn definition(&self, name: u8) -> Vec<u8> {
        let counts = self.0.each_ref().map(|symbols| symbols.len() as u8);
        segment(HUFFMAN_TABLES, &[&[name], &counts[..], &self.0.concat()].concat())
    }

    /// Reads a symbol's code, and with it the bits that the symbol counts.
    #[inline]
    fn read(&self, data: &mut Data<'_, impl BufRead>) -> Option<(u8, Code)> {
        let (ahead, mut first) = (data.peek(), 0);
        for (length, symbols) in (1..).zip(&self.0) {
            if let Some(&symbol) = symbols.get((ahead >> (64 - length)) as usize - first) {
                return Some((symbol, data.take(length + u32::from(symbol & 15))?));
            }
            first = 2 * (first + symbols.len());
        }
        None
    }
}

/// The bits before the next marker, without the zeros that are stuffed among them.
pub struct Data<'a, R> {
    stream: &'a mut R,
    /// Its highest `count` bits come next, and the others are zeros.
    ahead: u64,
    count: u32,
    /// The marker or the error that follows the last bit, once it has been met.
    end: Option<Step<u8>>,
}

impl<'a, R: BufRead> Data<'a, R> {
    pub fn new(stream: &'a mut R) -> Self {
        Self { stream, ahead: 0, count: 0, end: None }
    }

    pub fn marker(self) -> Step<u8> {
        self.end.unwrap_or_else(|| next_marker(self.stream))
    }

    /// At least 32 bits, if there are so many.
    #[inline]
    fn peek(&mut self) -> u64 {
        if self.count < 32 && self.end.is_none() {
            self.end = self.refill().transpose();
        }
        self.ahead
    }

    /// From 1 to 32 bits.
    #[inline]
    fn take(&mut self, length: u32) -> Option<Code> {
        let bits = (self.peek() >> (64 - length)) as u32;
        self.count = self.count.checked_sub(length)?;
        self.ahead <<= length;
        Some(Code { bits, length })
    }

    /// Gives the marker, if it meets one.
    fn refill(&mut self) -> Step<Option<u8>> {
        while self.count <= 56 {
            let mut byte = [0];
            self.stream.read_exact(&mut byte)?;
            if byte == [0xFF]
                && let Some(marker) = after_fill(self.stream)?
            {
                return Ok(Some(marker));
            }
            self.ahead |= u64::from(byte[0]) << (56 - self.count);
            self.count += 8;
        }
        Ok(None)
    }
}
