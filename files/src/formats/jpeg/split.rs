//! One component of a picture, as a grey picture. The decoder would keep the coefficients of all components until
//! the last scan.

use std::io::{BufRead, Seek};

use super::markers::*;
use super::recode::{dc_table, recode};
use super::scans::{Component, Headers};
use crate::Cause;
use crate::error::{Step, ensure};
use crate::spliced::Piece;

/// The decoder's own limit.
const MOST_SCANS: usize = 100;

/// The pieces of the picture of the component with this index. Its own scans stay in the file, and those that it
/// shares are recoded.
pub fn split_off(index: usize, file: &mut (impl BufRead + Seek)) -> Step<Vec<Piece>> {
    let (mut headers, mut grey, mut scans) = (Headers::default(), Grey::default(), 0);
    let mut marker = next_marker(file)?;
    while marker != END_OF_IMAGE {
        let contents = headers.read(marker, file)?;
        if marker == START_OF_SCAN {
            scans += 1;
            ensure!(scans <= MOST_SCANS, "it has over {MOST_SCANS} scans");
            marker = grey.take_scan(index, &headers, &contents, file)?;
            continue;
        }
        if matches!(marker, QUANTIZATION_TABLES | HUFFMAN_TABLES | RESTART_INTERVAL) {
            grey.segments.extend(segment(marker, &contents));
        }
        marker = next_marker(file)?;
    }
    ensure!(!grey.pieces.is_empty(), "it is truncated: a component has no scan");

    let frame = headers.frame.ok_or_else(Cause::truncated)?;
    let Component { id, sampling, quantization_table } = frame.components[index];
    let [width, height] = frame.size_of(sampling).map(|n| (n as u16).to_be_bytes());
    let alone =
        segment(frame.process, &[&[8], &height[..], &width, &[1, id, 0x11, quantization_table]].concat());
    grey.pieces.insert(0, Piece::Own([&[0xFF, START_OF_IMAGE], &alone[..]].concat()));
    grey.pieces.push(Piece::Own(vec![0xFF, END_OF_IMAGE]));
    Ok(grey.pieces)
}

/// The grey picture, from after its frame.
#[derive(Default)]
struct Grey {
    /// Up to the end of its last scan.
    pieces: Vec<Piece>,
    /// The segments since then.
    segments: Vec<u8>,
}

impl Grey {
    /// Takes what a component has in the scan that starts with `header`, and gives the marker after that scan.
    fn take_scan(
        &mut self,
        index: usize,
        headers: &Headers,
        header: &[u8],
        file: &mut (impl BufRead + Seek),
    ) -> Step<u8> {
        let scan = headers.scan(header)?;
        let Some(member) = scan.members.iter().position(|member| member.index == index) else {
            return skip_scan(file);
        };
        if scan.members.len() == 1 {
            let (start, marker) = (file.stream_position()?, skip_scan(file)?);
            self.add_scan(header, [Piece::Part { start, length: file.stream_position()? - 2 - start }]);
            return Ok(marker);
        }

        // The new scan has no restarts, and borrows the number of the first DC table.
        let (data, marker) = recode(&scan, member, file)?;
        let interval = |units: u16| segment(RESTART_INTERVAL, &units.to_be_bytes());
        let selector = [1, scan.frame.components[index].id, scan.members[member].tables & 15];
        self.segments.extend([interval(0), dc_table().definition(0)].concat());
        self.add_scan(&[selector, scan.progress].concat(), data.into_iter().map(Piece::Own));
        self.segments.extend(interval(headers.interval));
        self.segments.extend(headers.tables.get(&0).into_iter().flat_map(|table| table.definition(0)));
        Ok(marker)
    }

    fn add_scan(&mut self, header: &[u8], data: impl IntoIterator<Item = Piece>) {
        self.segments.extend(segment(START_OF_SCAN, header));
        self.pieces.push(Piece::Own(std::mem::take(&mut self.segments)));
        self.pieces.extend(data);
    }
}

/// Gives the marker after a scan's data.
fn skip_scan(file: &mut impl BufRead) -> Step<u8> {
    loop {
        let marker = next_marker(file)?;
        if !RESTARTS.contains(&marker) {
            return Ok(marker);
        }
    }
}
