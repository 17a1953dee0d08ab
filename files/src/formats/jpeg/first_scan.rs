//! A count of the blocks in the first scan, as ITU-T T.81 codes them. A decoder that keeps all coefficients
//! makes room for them before it reads any, and takes a scan that stops early for a flat one.

use std::collections::HashMap;
use std::io::BufRead;
use std::iter::repeat_n;

use crate::Cause;
use crate::error::{Step, ensure};

const BASELINE: u8 = 0xC0;
const PROGRESSIVE: u8 = 0xC2;
const LOSSLESS: u8 = 0xC3;
const HUFFMAN_TABLES: u8 = 0xC4;
const FIRST_RESTART: u8 = 0xD0;
const LAST_RESTART: u8 = 0xD7;
const START_OF_IMAGE: u8 = 0xD8;
const START_OF_SCAN: u8 = 0xDA;

/// Fails unless the first scan covers the picture. A decoder must have accepted the headers.
pub fn check(stream: &mut impl BufRead) -> Step<()> {
    let (mut tables, mut process, mut frame) = (HashMap::new(), BASELINE, Vec::new());
    let scan = loop {
        match up_to_marker(stream)?.1 {
            // These have no segment.
            0x01 | FIRST_RESTART..=START_OF_IMAGE => {}
            marker @ BASELINE..=LOSSLESS => (process, frame) = (marker, segment(stream)?),
            HUFFMAN_TABLES => read_tables(&segment(stream)?, &mut tables),
            START_OF_SCAN => break segment(stream)?,
            _ => drop(segment(stream)?),
        }
    };
    let (units, blocks) = layout(process, &frame, &scan, &tables)
        .ok_or_else(|| Cause::damaged("its first scan lacks a component or a table"))?;
    let mut found = 0;
    while found < units {
        let (data, marker) = up_to_marker(stream)?;
        let bits = &mut data.iter().flat_map(|byte| (0..8).rev().map(move |at| byte >> at & 1));
        while found < units && blocks.iter().all(|block| block.skip(bits).is_some()) {
            found += 1;
        }
        ensure!(
            found == units || matches!(marker, FIRST_RESTART..=LAST_RESTART),
            "it is truncated: its first scan has {found} of the {units} units that its header promises"
        );
    }
    Ok(())
}

/// How many minimum coded units the scan has, and the blocks of each.
fn layout<'a>(
    process: u8,
    frame: &[u8],
    scan: &[u8],
    tables: &'a HashMap<u8, Table>,
) -> Option<(usize, Vec<Block<'a>>)> {
    let (&[_, tall, taller, wide, wider, _], components) = frame.split_first_chunk()?;
    let size = [[wide, wider], [tall, taller]].map(|bytes| usize::from(u16::from_be_bytes(bytes)));
    let components = components.as_chunks::<3>().0;
    let sampling = |component: &[u8; 3]| [component[1] >> 4, component[1] & 15].map(usize::from);

    let (&count, selectors) = scan.split_first()?;
    let (mut blocks, mut density) = (Vec::new(), [1, 1]);
    for &[id, selector] in selectors.as_chunks().0.get(..count.into())? {
        let mut shape = sampling(components.iter().find(|component| component[0] == id)?);
        // A component that is alone in its scan has one block in a unit.
        if count == 1 {
            (density, shape) = (shape, [1, 1]);
        }
        let ac = match process {
            PROGRESSIVE | LOSSLESS => None,
            _ => Some(tables.get(&(0x10 | selector & 15))?),
        };
        blocks.extend(repeat_n(Block { dc: tables.get(&(selector >> 4))?, ac }, shape[0] * shape[1]));
    }
    let side = if process == LOSSLESS { 1 } else { 8 };
    let units = [0, 1].map(|axis| {
        let finest = components.iter().map(|component| sampling(component)[axis]).fold(1, usize::max);
        (size[axis] * density[axis]).div_ceil(side * finest)
    });
    Some((units[0] * units[1], blocks))
}

/// The codes of a block. It has only a DC one in the first scan of a progressive or lossless picture.
#[derive(Clone, Copy)]
struct Block<'a> {
    dc: &'a Table,
    ac: Option<&'a Table>,
}

impl Block<'_> {
    /// Reads past it, if it is all there.
    fn skip(self, bits: &mut impl Iterator<Item = u8>) -> Option<()> {
        self.dc.skip(bits)?;
        let mut coefficients = 1;
        while let Some(ac) = self.ac.filter(|_| coefficients < 64) {
            coefficients += match ac.skip(bits)? {
                0 => 64,
                symbol => (symbol >> 4) + 1,
            };
        }
        Some(())
    }
}

/// A Huffman table: the symbols whose codes have each length from 1 to 16, in the order of the codes.
struct Table([Vec<u8>; 16]);

impl Table {
    /// Reads past a code and the bits that its symbol counts, and gives the symbol.
    fn skip(&self, bits: &mut impl Iterator<Item = u8>) -> Option<u8> {
        let mut place = 0;
        for symbols in &self.0 {
            place = 2 * place + usize::from(bits.next()?);
            if let Some(&symbol) = symbols.get(place) {
                return (0..symbol & 15).all(|_| bits.next().is_some()).then_some(symbol);
            }
            place -= symbols.len();
        }
        None
    }
}

/// Adds a segment's tables, each under the byte that gives its class and number.
fn read_tables(mut segment: &[u8], tables: &mut HashMap<u8, Table>) {
    while let Some(&[name, ref counts @ ..]) = segment.split_off(..17).and_then(<[u8]>::first_chunk::<17>) {
        let symbols = counts.map(|count| segment.split_off(..count.into()).unwrap_or_default().to_vec());
        tables.insert(name, Table(symbols));
    }
}

/// The bytes before the next marker, without the zeros that are stuffed among them, and that marker.
fn up_to_marker(stream: &mut impl BufRead) -> Step<(Vec<u8>, u8)> {
    let mut bytes = Vec::new();
    loop {
        stream.read_until(0xFF, &mut bytes)?;
        let mut marker = [0xFF];
        while marker == [0xFF] {
            stream.read_exact(&mut marker)?;
        }
        if marker != [0] {
            bytes.pop();
            return Ok((bytes, marker[0]));
        }
    }
}

/// What follows a marker, after a length that counts itself.
fn segment(stream: &mut impl BufRead) -> Step<Vec<u8>> {
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut bytes = vec![0; u16::from_be_bytes(length).saturating_sub(2).into()];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}
