//! A picture in several scans, as a grey picture for each component. The decoder would keep the coefficients of all
//! components until the last scan.

use std::io::{BufRead, Seek};

use super::recode::{dc_table, recode};
use super::scans::*;
use crate::Cause;
use crate::error::{Step, ensure};
use crate::spliced::Piece;

/// The decoder's own limit.
const MOST_SCANS: usize = 100;

/// The pieces of each component's picture. A scan of one component stays in the file, and others are recoded.
pub fn split(file: &mut (impl BufRead + Seek)) -> Step<Vec<Vec<Piece>>> {
    let (mut headers, mut marker, mut scans) = (Headers::default(), next_marker(file)?, 0);
    let mut pictures = <[Picture; MOST_COMPONENTS]>::default();
    while marker != END_OF_IMAGE {
        let contents = headers.read(marker, file)?;
        if marker == START_OF_SCAN {
            scans += 1;
            ensure!(scans <= MOST_SCANS, "it has over {MOST_SCANS} scans");
            marker = share_scan(&headers, &contents, file, &mut pictures)?;
            continue;
        }
        if matches!(marker, QUANTIZATION_TABLES | HUFFMAN_TABLES | RESTART_INTERVAL) {
            pictures.iter_mut().for_each(|picture| picture.write(&segment(marker, &contents)));
        }
        marker = next_marker(file)?;
    }
    let frame = headers.frame.ok_or_else(Cause::truncated)?;
    frame
        .components
        .iter()
        .zip(pictures)
        .map(|(component, picture)| picture.finish(&frame, component))
        .collect()
}

/// Adds the scan that starts with this segment to its components' pictures, and gives the marker after it.
fn share_scan(
    headers: &Headers,
    contents: &[u8],
    file: &mut (impl BufRead + Seek),
    pictures: &mut [Picture],
) -> Step<u8> {
    let scan = headers.scan(contents)?;
    if let [only] = &scan.members[..] {
        let (start, mut marker) = (file.stream_position()?, next_marker(file)?);
        while RESTARTS.contains(&marker) {
            marker = next_marker(file)?;
        }
        let length = file.stream_position()? - 2 - start;
        pictures[only.index].add_scan(contents, Piece::Part { start, length });
        return Ok(marker);
    }

    let (recoded, marker) = recode(&scan, file)?;
    let interval = |units: u16| segment(RESTART_INTERVAL, &units.to_be_bytes());
    for (member, data) in scan.members.iter().zip(recoded) {
        let (picture, id) = (&mut pictures[member.index], scan.frame.components[member.index].id);
        // The scan has no restarts, and borrows the number of the first DC table.
        picture.write(&[interval(0), dc_table().definition(0)].concat());
        picture.add_scan(&[&[1, id, member.tables & 15], &scan.progress[..]].concat(), Piece::Own(data));
        picture.write(&interval(headers.interval));
        picture.write(&headers.tables.get(&0).map_or(Vec::new(), |table| table.definition(0)));
    }
    Ok(marker)
}

/// One component's picture, from after its frame.
#[derive(Default)]
struct Picture {
    /// Up to the end of its last scan.
    pieces: Vec<Piece>,
    /// The segments since then.
    segments: Vec<u8>,
}

impl Picture {
    fn write(&mut self, segments: &[u8]) {
        self.segments.extend(segments);
    }

    fn add_scan(&mut self, header: &[u8], data: Piece) {
        self.write(&segment(START_OF_SCAN, header));
        self.pieces.extend([Piece::Own(std::mem::take(&mut self.segments)), data]);
    }

    fn finish(mut self, frame: &Frame, component: &Component) -> Step<Vec<Piece>> {
        ensure!(!self.pieces.is_empty(), "it is truncated: a component has no scan");
        let [width, height] = frame.size_of(component.sampling).map(|n| (n as u16).to_be_bytes());
        let grey =
            [&[8], &height[..], &width, &[1, component.id, 0x11, component.quantization_table]].concat();
        self.pieces
            .insert(0, Piece::Own([&[0xFF, START_OF_IMAGE], &segment(frame.process, &grey)[..]].concat()));
        self.pieces.push(Piece::Own(vec![0xFF, END_OF_IMAGE]));
        Ok(self.pieces)
    }
}
