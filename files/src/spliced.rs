//! A stream that is made of parts of a file and of other bytes.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

pub enum Piece {
    Own(Vec<u8>),
    /// So many bytes of the file.
    Part {
        start: u64,
        length: u64,
    },
}

impl Piece {
    fn length(&self) -> u64 {
        match self {
            Self::Own(bytes) => bytes.len() as u64,
            Self::Part { length, .. } => *length,
        }
    }
}

/// The pieces, one after the other. They should be few.
pub fn spliced(file: impl Read + Seek, pieces: Vec<Piece>) -> impl BufRead + Seek {
    BufReader::with_capacity(1 << 16, Spliced { file, pieces, position: 0 })
}

struct Spliced<R> {
    file: R,
    pieces: Vec<Piece>,
    position: u64,
}

impl<R: Read + Seek> Read for Spliced<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (mut offset, mut pieces) = (self.position, self.pieces.iter().peekable());
        while let Some(passed) = pieces.next_if(|piece| piece.length() <= offset) {
            offset -= passed.length();
        }
        let count = match pieces.next() {
            Some(Piece::Own(own)) => (&own[offset as usize..]).read(bytes)?,
            Some(Piece::Part { start, length }) => {
                self.file.seek(SeekFrom::Start(start.saturating_add(offset)))?;
                (&mut self.file).take(length - offset).read(bytes)?
            }
            None => 0,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl<R> Seek for Spliced<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => {
                self.pieces.iter().map(Piece::length).fold(0, u64::saturating_add).checked_add_signed(step)
            }
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
