//! A first look at a TIFF file's directories, for what the decoder would trust, hide or refuse.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use tiff::tags::{PhotometricInterpretation, Tag};

use crate::error::{Step, ensure, unsupported};
use crate::input::Input;
use crate::kind::CAMERA_RAW;

/// SGI's tag for a volume within one page.
const IMAGE_DEPTH: u16 = 32997;

/// The tag that marks a DNG file.
const DNG_VERSION: u16 = 50706;

/// What must be known of a directory before the decoder sees it.
pub struct Directory {
    /// The code of its photometric interpretation.
    pub photometric: u16,
    /// Whether it is a thumbnail, a smaller level of a pyramid, or a mask.
    auxiliary: bool,
}

/// What the directories say.
pub struct Survey {
    /// The first page's description, in which ImageJ and others keep their metadata.
    pub description: String,
    pub directories: Vec<Directory>,
    /// The bytes, by position, that mark each page as grey.
    patches: BTreeMap<u64, u8>,
}

impl Survey {
    pub fn of(input: &mut Input) -> Step<Self> {
        input.go_to(0)?;
        let [order, _, version @ ..] = input.array::<4>()?;
        let number = |bytes: &[u8]| {
            let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
            if order == b'I' { bytes.iter().rfold(0, push) } else { bytes.iter().fold(0, push) }
        };
        // BigTIFF has wider offsets and counts.
        let (word, tally) = if version.contains(&43) { (8, 8) } else { (4, 2) };
        let entry_bytes = 4 + 2 * word;
        let mut survey =
            Self { description: String::new(), directories: Vec::new(), patches: BTreeMap::new() };
        let (mut seen, mut listed, mut description) = (HashSet::new(), 0, None);
        let (mut is_dng, mut has_children) = (false, false);
        input.go_to(word)?;
        while let directory @ 1.. = number(&input.vec(word)?) {
            input.go_to(directory)?;
            let length = number(&input.vec(tally)?).saturating_mul(entry_bytes);
            let entries = input.vec(length)?;
            listed += length;
            ensure!(
                seen.insert(directory) && listed <= input.length,
                "it is damaged: its directories overlap"
            );

            let (first, photometric) = (seen.len() == 1, PhotometricInterpretation::BlackIsZero.to_u16());
            let mut found = Directory { photometric, auxiliary: false };
            for (index, entry) in (0..).zip(entries.chunks(entry_bytes as usize)) {
                let (tag, (count, field)) = (number(&entry[..2]) as u16, entry[4..].split_at(word as usize));
                // Types 3 and 4 are integers of 2 and 4 bytes.
                let (count, width) = (number(count), if number(&entry[2..4]) == 3 { 2 } else { 4 });
                // The decoder reads the first directory before it takes any limits, and allocates what a tag asks.
                ensure!(!first || count <= input.length, "it is truncated: a tag promises {count} values");
                is_dng |= tag == DNG_VERSION;
                has_children |= tag == Tag::SubIfd.to_u16();
                if tag == Tag::PhotometricInterpretation.to_u16() {
                    found.photometric = number(&field[..width]) as u16;
                    let start = directory + tally + index * entry_bytes + 4 + word;
                    let lowest = if order == b'I' { 0 } else { width as u64 - 1 };
                    survey
                        .patches
                        .extend((0..width as u64).map(|byte| (start + byte, u8::from(byte == lowest))));
                } else if tag == Tag::ImageDescription.to_u16() && first && count > word {
                    description = description.or(Some((number(field), count)));
                } else if tag == IMAGE_DEPTH && number(&field[..width]) > 1 {
                    return Err(unsupported!(
                        "it has a volume within one page, and Texelle reads stacks of pages"
                    ));
                } else if tag == Tag::NewSubfileType.to_u16() {
                    // Bit 0 marks a reduced picture, and bit 2 a mask.
                    found.auxiliary |= number(&field[..width]) & 5 != 0;
                } else if tag == Tag::SubfileType.to_u16() {
                    found.auxiliary |= number(&field[..width]) == 2;
                }
            }
            survey.directories.push(found);
        }
        ensure!(!survey.directories.is_empty(), "it has no page");
        // Such a file lists a preview as its page, and keeps the sensor's data in a directory below that.
        if is_dng || has_children && survey.directories.iter().all(|directory| directory.auxiliary) {
            return Err(unsupported!("Texelle does not read what it holds: {CAMERA_RAW}"));
        }
        if let Some((start, length)) = description {
            input.go_to(start)?;
            survey.description = String::from_utf8_lossy(&input.vec(length)?).trim_end_matches('\0').into();
        }
        Ok(survey)
    }

    /// The directories that are pages. If all are auxiliary, the first stands for the picture.
    pub fn pages(&self) -> impl Iterator<Item = usize> {
        let all_auxiliary = self.directories.iter().all(|directory| directory.auxiliary);
        (0..self.directories.len())
            .filter(move |&at| !self.directories[at].auxiliary || all_auxiliary && at == 0)
    }

    /// The file as if each page were grey.
    pub fn as_grey(&self, mut input: Input) -> Step<AsGrey> {
        input.go_to(0)?;
        Ok(AsGrey { reader: input.reader, position: 0, patches: self.patches.clone(), reversed: false })
    }
}

/// A file whose pages all claim to be grey, so that the decoder gives every sample as it is stored. Told the
/// truth, it refuses palettes, drops samples after RGB and takes floats with white at zero from 1.
pub struct AsGrey {
    reader: BufReader<File>,
    position: u64,
    patches: BTreeMap<u64, u8>,
    /// Whether to reverse the bits of each byte, for data that fills bytes from the lowest bit. The decoder cannot.
    pub reversed: bool,
}

impl Read for AsGrey {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, count) = (self.position, self.reader.read(buffer)?);
        self.position += count as u64;
        self.patches.range(start..self.position).for_each(|(at, byte)| buffer[(at - start) as usize] = *byte);
        if self.reversed {
            buffer[..count].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        Ok(count)
    }
}

impl Seek for AsGrey {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        // The decoder seeks to each strip, mostly to where it is, and a seek empties the buffer.
        if to != SeekFrom::Start(self.position) {
            self.position = self.reader.seek(to)?;
        }
        Ok(self.position)
    }
}
