//! Frames and scans, as ITU-T T.81 has them.

use std::collections::HashMap;
use std::io::BufRead;

use super::codes::{Block, Data, Table};
use super::markers::*;
use crate::Cause;
use crate::error::{Step, ensure};

const MOST_COMPONENTS: usize = 4;

/// Fails unless the first scan covers the picture. A decoder that keeps all coefficients makes room for them before
/// it reads any, and takes a scan that stops early for a flat one. It must have accepted the headers.
pub fn check_first(stream: &mut impl BufRead) -> Step<()> {
    let mut headers = Headers::default();
    loop {
        let marker = next_marker(stream)?;
        let segment = headers.read(marker, stream)?;
        if marker == START_OF_SCAN {
            return headers.scan(&segment)?.read(stream, |_, _| Ok(())).map(drop);
        }
    }
}

/// What the segments so far have defined.
#[derive(Default)]
pub struct Headers {
    pub frame: Option<Frame>,
    /// Each under the byte that gives its class and number.
    pub tables: HashMap<u8, Table>,
    /// The units from one restart to the next, or 0.
    pub interval: u16,
}

impl Headers {
    /// Reads the segment that follows a marker, heeds it, and gives it without its length.
    pub fn read(&mut self, marker: u8, stream: &mut impl BufRead) -> Step<Vec<u8>> {
        if RESTARTS.contains(&marker) || matches!(marker, 0x01 | START_OF_IMAGE | END_OF_IMAGE) {
            return Ok(Vec::new());
        }
        let mut length = [0; 2];
        stream.read_exact(&mut length)?;
        let mut segment = vec![0; u16::from_be_bytes(length).saturating_sub(2).into()];
        stream.read_exact(&mut segment)?;
        match (marker, &segment[..]) {
            (BASELINE..=LOSSLESS, frame) => {
                ensure!(self.frame.is_none(), "it is damaged: it has two frames");
                self.frame = Frame::new(marker, frame);
            }
            (HUFFMAN_TABLES, mut rest) => {
                self.tables.extend(std::iter::from_fn(|| Table::split_off(&mut rest)))
            }
            (RESTART_INTERVAL, &[high, low]) => self.interval = u16::from_be_bytes([high, low]),
            _ => {}
        }
        Ok(segment)
    }

    /// The scan that starts with this segment.
    pub fn scan(&self, segment: &[u8]) -> Step<Scan<'_>> {
        let scan = || {
            let (frame, (&count, rest)) = (self.frame.as_ref()?, segment.split_first()?);
            let (selectors, &progress) = rest.split_last_chunk::<3>()?;
            let coding = match (frame.process, progress) {
                (PROGRESSIVE, [0, _, ..=0x0F]) | (LOSSLESS, _) => Coding::Difference,
                (PROGRESSIVE, [0, ..]) => Coding::Bit,
                (PROGRESSIVE, _) if count == 1 => Coding::Ac,
                (PROGRESSIVE, _) => return None,
                _ => Coding::Whole,
            };
            let member = |&[id, tables]: &[u8; 2]| {
                let index = frame.components.iter().position(|component| component.id == id)?;
                // A component that is alone in its scan has one block in a unit.
                let shape = if count == 1 { [1, 1] } else { frame.components[index].sampling };
                Some(Member { index, shape, tables })
            };
            let members: Vec<_> = selectors.as_chunks().0.iter().map(member).collect::<Option<_>>()?;
            let size = match &members[..] {
                _ if members.len() != usize::from(count) => return None,
                [only] => frame.size_of(frame.components[only.index].sampling),
                all if (2..=MOST_COMPONENTS).contains(&all.len()) => frame.size_of([1, 1]),
                _ => return None,
            };
            let units = size.map(|n| n.div_ceil(if frame.process == LOSSLESS { 1 } else { 8 }));
            Some(Scan { headers: self, frame, members, progress, coding, units })
        };
        scan().ok_or_else(|| Cause::damaged("a scan does not fit its frame"))
    }
}

pub struct Frame {
    /// The marker that it starts with.
    pub process: u8,
    size: [usize; 2],
    pub components: Vec<Component>,
}

pub struct Component {
    pub id: u8,
    /// Its blocks in a unit, across and down.
    pub sampling: [usize; 2],
    pub quantization_table: u8,
}

impl Frame {
    fn new(process: u8, segment: &[u8]) -> Option<Self> {
        let (&[_, tall, taller, wide, wider, _], components) = segment.split_first_chunk()?;
        let size = [[wide, wider], [tall, taller]].map(|bytes| usize::from(u16::from_be_bytes(bytes)));
        let component = |&[id, sampling, quantization_table]: &[u8; 3]| Component {
            id,
            sampling: [sampling >> 4, sampling & 15].map(|n| n.max(1).into()),
            quantization_table,
        };
        let components = Vec::from_iter(components.as_chunks().0.iter().map(component));
        (components.len() <= MOST_COMPONENTS).then_some(Self { process, size, components })
    }

    /// The samples of a component with this sampling, across and down.
    pub fn size_of(&self, sampling: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| {
            let finest = self.components.iter().map(|component| component.sampling[axis]).fold(1, usize::max);
            (self.size[axis] * sampling[axis]).div_ceil(finest)
        })
    }
}

pub struct Scan<'a> {
    headers: &'a Headers,
    pub frame: &'a Frame,
    pub members: Vec<Member>,
    /// Which coefficients it holds, and which of their bits.
    pub progress: [u8; 3],
    pub coding: Coding,
    /// Its minimum coded units, across and down.
    pub units: [usize; 2],
}

/// A component in a scan.
pub struct Member {
    /// Its place in the frame.
    pub index: usize,
    /// Its blocks in a unit, across and down.
    pub shape: [usize; 2],
    /// The numbers of its DC and AC tables, a nibble each.
    pub tables: u8,
}

/// What a scan has for each block.
#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    /// The DC coefficient, less the last block's.
    Difference,
    /// One more bit of the DC coefficient.
    Bit,
    /// A difference, and then the AC coefficients.
    Whole,
    /// Some of the AC coefficients, which only the decoder reads.
    Ac,
}

impl Scan<'_> {
    /// Gives `take` the position of each unit and its blocks, member by member. It returns the marker after them.
    pub fn read(
        &self,
        stream: &mut impl BufRead,
        mut take: impl FnMut([usize; 2], &mut [Block]) -> Step<()>,
    ) -> Step<u8> {
        ensure!(self.coding != Coding::Ac, "it is damaged: its first scan has no DC coefficients");
        let table = |name, used: bool| {
            let missing = || Cause::damaged("a scan lacks a table");
            used.then(|| self.headers.tables.get(&name).ok_or_else(missing)).transpose()
        };
        let mut codes = Vec::new();
        for (member, &Member { shape: [across, down], tables, .. }) in self.members.iter().enumerate() {
            let dc = table(tables >> 4, self.coding != Coding::Bit)?;
            let ac = table(0x10 | tables & 15, self.coding == Coding::Whole)?;
            codes.extend(std::iter::repeat_n((member, dc, ac), across * down));
        }

        let (total, mut found) = (self.units[0] * self.units[1], 0);
        let interval = if self.headers.interval == 0 { total } else { self.headers.interval.into() };
        let mut blocks = vec![Block::default(); codes.len()];
        loop {
            let mut bits = Data::new(stream);
            let (end, mut last) = (total.min(found + interval), [0; MOST_COMPONENTS]);
            while found < end
                && blocks.iter_mut().zip(&codes).all(|(block, &(member, dc, ac))| {
                    block.read(&mut bits, dc, ac, &mut last[member]).is_some()
                })
            {
                take([found % self.units[0], found / self.units[0]], &mut blocks)?;
                found += 1;
            }
            let marker = bits.marker()?;
            if found == total {
                return Ok(marker);
            }
            ensure!(
                found == end && RESTARTS.contains(&marker),
                "it is truncated: a scan has {found} of the {total} units that its header promises"
            );
        }
    }
}
