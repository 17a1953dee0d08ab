//! The text encodings of NRRD and MetaImage, as streams of the bytes they stand for.

use std::collections::VecDeque;
use std::io::{self, BufRead, Bytes, Read};

use crate::error::quoted;
use crate::scalar::Numbers;
use crate::scalar::Scalar;

/// Decimal numbers as little-endian bytes of a type, or pairs of hex digits as bytes.
pub struct Text<R> {
    characters: Bytes<R>,
    /// The type of the numbers, or `None` for hex.
    scalar: Option<Scalar>,
    word: Vec<u8>,
    ready: VecDeque<u8>,
    count: u64,
}

impl<R: BufRead> Text<R> {
    pub fn new(reader: R, scalar: Option<Scalar>) -> Self {
        Self { characters: reader.bytes(), scalar, word: Vec::new(), ready: VecDeque::new(), count: 0 }
    }

    /// Puts the next value in `ready`, unless the text has ended.
    fn advance(&mut self) -> io::Result<()> {
        // No number is longer than this, not even 10³⁰⁸ written out.
        let longest = if self.scalar.is_some() { 1024 } else { 2 };
        self.word.clear();
        for character in &mut self.characters {
            match character? {
                b' ' | b'\t'..=b'\r' | b',' if self.word.is_empty() || self.scalar.is_none() => {}
                b' ' | b'\t'..=b'\r' | b',' => break,
                character => self.word.push(character),
            }
            if self.word.len() == longest {
                break;
            }
        }
        if self.word.is_empty() {
            return Ok(());
        }
        self.count += 1;
        let word = String::from_utf8_lossy(&self.word);
        let bits = match self.scalar {
            Some(scalar) => parse(&word, scalar),
            None => u64::from_str_radix(&word, 16).ok().filter(|_| word.len() == 2),
        };
        let bits = bits.ok_or_else(|| {
            let wanted = self.scalar.map_or("hex".into(), Scalar::name);
            io::Error::other(format!("value {} of its data, {}, is not {wanted}", self.count, quoted(&word)))
        })?;
        self.ready.extend(&bits.to_le_bytes()[..self.scalar.map_or(1, Scalar::bytes)]);
        Ok(())
    }
}

impl<R: BufRead> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            self.advance()?;
        }
        self.ready.read(buffer)
    }
}

/// The bits of a number, if the type holds it.
fn parse(word: &str, scalar: Scalar) -> Option<u64> {
    match scalar {
        Scalar::F32 => return Some(word.parse::<f32>().ok()?.to_bits().into()),
        Scalar::F64 => return Some(word.parse::<f64>().ok()?.to_bits()),
        _ => {}
    }
    // `numpy.savetxt` writes integers as 1.000e+00.
    let whole = || word.parse::<f64>().ok().filter(|value| value.fract() == 0.0).map(|value| value as i128);
    let value = word.parse::<i128>().ok().or_else(whole)?;
    let [least, greatest] = scalar.limits();
    (least..=greatest).contains(&value).then_some(value as u64)
}
