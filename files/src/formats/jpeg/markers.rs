//! The markers that divide a JPEG stream.

use std::io::BufRead;
use std::ops::RangeInclusive;

use crate::error::Step;

pub const BASELINE: u8 = 0xC0;
pub const PROGRESSIVE: u8 = 0xC2;
pub const LOSSLESS: u8 = 0xC3;
pub const HUFFMAN_TABLES: u8 = 0xC4;
pub const RESTARTS: RangeInclusive<u8> = 0xD0..=0xD7;
pub const START_OF_IMAGE: u8 = 0xD8;
pub const END_OF_IMAGE: u8 = 0xD9;
pub const START_OF_SCAN: u8 = 0xDA;
pub const QUANTIZATION_TABLES: u8 = 0xDB;
pub const RESTART_INTERVAL: u8 = 0xDD;

/// A marker, a length that counts itself, and the contents.
pub fn segment(marker: u8, contents: &[u8]) -> Vec<u8> {
    [&[0xFF, marker], &(contents.len() as u16 + 2).to_be_bytes(), contents].concat()
}

pub fn next_marker(stream: &mut impl BufRead) -> Step<u8> {
    loop {
        stream.skip_until(0xFF)?;
        if let Some(marker) = after_fill(stream)? {
            return Ok(marker);
        }
    }
}

/// The marker that a byte of 255 has started, unless that byte is data.
pub fn after_fill(stream: &mut impl BufRead) -> Step<Option<u8>> {
    let mut byte = [0xFF];
    while byte == [0xFF] {
        stream.read_exact(&mut byte)?;
    }
    Ok(Some(byte[0]).filter(|&marker| marker != 0))
}
