//! ZIP and RLE in twice a block's size. The decoder takes three times, and keeps one of those until its thread
//! ends.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use texelle_core::backend::zeroed;

use crate::error::{Step, ensure};
use crate::input::{expect_end, gather, grow};

pub fn unzip(packed: Vec<u8>, size: u64) -> Step<Vec<u8>> {
    let mut stream = ZlibDecoder::new(&packed[..]);
    let differences = gather(size, 1 << 16, |piece| Ok(stream.read_exact(piece)?))?;
    expect_end(&mut stream)?;
    drop(packed);
    restore(&differences)
}

pub fn expand_runs(packed: Vec<u8>, size: u64) -> Step<Vec<u8>> {
    let (mut rest, mut differences) = (&packed[..], Vec::new());
    while (differences.len() as u64) < size {
        let (mut header, start) = ([0], differences.len());
        rest.read_exact(&mut header)?;
        // A negative count is of bytes that follow as they are, and another is of repeats of one.
        let count = header[0] as i8;
        let (stored, repeats) = if count < 0 { (count.unsigned_abs(), 0) } else { (1, header[0]) };
        let end = start + usize::from(stored + repeats);
        ensure!(end as u64 <= size, "its data is longer than its header says");
        grow(&mut differences, end, size)?;
        let (literals, copies) = differences[start..].split_at_mut(stored.into());
        rest.read_exact(literals)?;
        copies.fill(literals[0]);
    }
    drop(packed);
    restore(&differences)
}

/// Both codecs store the even bytes and then the odd ones, each as 128 more than its step from the last.
fn restore(differences: &[u8]) -> Step<Vec<u8>> {
    let (mut bytes, mut last) = (zeroed(differences.len() as u64)?, 128u8);
    for (parity, half) in differences.chunks(differences.len().div_ceil(2)).enumerate() {
        for (byte, difference) in bytes[parity..].iter_mut().step_by(2).zip(half) {
            last = last.wrapping_add(difference ^ 128);
            *byte = last;
        }
    }
    Ok(bytes)
}
