//! The entries of a NIfTI header that are carried to the next NIfTI file: the intent, texts, timing and extensions.

use std::sync::Arc;

use super::header::*;
use crate::error::{Step, unsupported};

const LABELS: [f64; 2] = [1002.0, 1003.0];
const DISPLACEMENTS: f64 = 1006.0;
const VECTORS: f64 = 1007.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Entries {
    fields: Vec<(Field, Vec<f64>)>,
    /// The code and the content of each extension.
    extensions: Arc<[(u32, Vec<u8>)]>,
    /// The channels of a voxel, and how many of them its datatype packs. The intent holds only while they stay.
    channels: [u64; 2],
    /// Whether the header was NIfTI-2.
    pub wide: bool,
}

impl Entries {
    /// `rest` is what lies between the header and the data.
    pub fn of(header: &Header, rest: &[u8], channels: [u64; 2]) -> Self {
        let mut fields = vec![
            (INTENT, header.get::<1>(INTENT).into()),
            (INTENT_PARAMETERS, header.get::<3>(INTENT_PARAMETERS).into()),
            (INTENT_NAME, header.get::<16>(INTENT_NAME).into()),
            (DESCRIPTION, header.get::<80>(DESCRIPTION).into()),
            (AUX_FILE, header.get::<24>(AUX_FILE).into()),
            (DISPLAY_RANGE, header.get::<2>(DISPLAY_RANGE).into()),
            (TIME_OFFSET, header.get::<1>(TIME_OFFSET).into()),
        ];
        fields.extend(SLICE_TIMING.map(|field| (field, header.get::<1>(field).into())));
        Self {
            fields,
            extensions: extensions(rest, header.big_endian).into(),
            channels,
            wide: header.is_wide(),
        }
    }

    /// The first number of a field.
    fn get(&self, wanted: Field) -> f64 {
        self.fields.iter().find(|(field, _)| *field == wanted).map_or(0.0, |(_, values)| values[0])
    }

    /// The tool that wrote it, if it marks the field as one of its own convention, which is not ITK's.
    pub fn foreign_field(&self) -> Option<&'static str> {
        let says = |wanted: Field, text: &str| {
            let characters =
                self.fields.iter().filter(|(field, _)| *field == wanted).flat_map(|field| &field.1);
            characters.map(|&code| code as u8).take_while(|&code| code != 0).eq(text.bytes())
        };
        let marks = [
            ("NiftyReg", INTENT_NAME, "NREG_TRANS"),
            ("SPM", INTENT_NAME, "Mapping"),
            ("SPM", DESCRIPTION, "Deformation"),
            ("SPM", DESCRIPTION, "Inverse Deformation"),
        ];
        marks.into_iter().find(|&(_, field, text)| says(field, text)).map(|mark| mark.0)
    }

    pub fn holds_labels(&self) -> bool {
        LABELS.contains(&self.get(INTENT))
    }

    /// How many of so many channels the file's datatype packed into a voxel, unless it had other channels.
    pub fn packed(&self, channels: u64) -> Option<u64> {
        (self.channels[0] == channels).then_some(self.channels[1])
    }

    pub fn without_slice_timing(&self) -> Self {
        let mut entries = self.clone();
        entries.fields.retain(|(field, _)| !SLICE_TIMING.contains(field));
        entries
    }

    /// The entries that tell something, which another kind of file loses.
    pub fn names(&self) -> Vec<&str> {
        let intended = ![0.0, DISPLACEMENTS, VECTORS].contains(&self.get(INTENT));
        let entries = [
            (self.get(DESCRIPTION) != 0.0, "descrip"),
            (intended, "intent_code"),
            (!self.extensions.is_empty(), "extensions"),
        ];
        entries.into_iter().filter_map(|(present, name)| present.then_some(name)).collect()
    }
}

impl crate::Header {
    /// Whether its texels are displacements along the patient's right, front and top. ITK takes those of NIfTI's
    /// intent 1006 so, and all others along left, back and top.
    pub(crate) fn has_ras_vectors(&self) -> bool {
        let channels = self.texel.channels() as u64;
        let says_so =
            |entries: &Entries| entries.get(INTENT) == DISPLACEMENTS && entries.channels[0] == channels;
        channels >= 2 && self.metadata.nifti.as_ref().is_some_and(says_so)
    }
}

/// Each extension is its length, which counts all three, its code and its content.
fn extensions(rest: &[u8], big_endian: bool) -> Vec<(u32, Vec<u8>)> {
    // The first of four bytes tells whether there are any.
    let ([1..=255, _, _, _, rest @ ..], mut found) = (rest, Vec::new()) else { return Vec::new() };
    let (mut rest, word) = (rest, if big_endian { u32::from_be_bytes } else { u32::from_le_bytes });
    while let [length, code, ..] = *rest.as_chunks().0
        && let Some(content) = rest.get(8..word(length) as usize)
    {
        found.push((word(code), content.to_vec()));
        rest = &rest[8 + content.len()..];
    }
    found
}

/// Puts a frame's entries in a header, with its extensions after it. `vectors` tells whether channels have an axis.
pub fn write(frame: &crate::Header, vectors: bool, header: &mut Header) -> Step<()> {
    let entries = frame.metadata.nifti.as_ref();
    for (field, values) in entries.iter().flat_map(|entries| &entries.fields) {
        header.set(*field, values);
    }
    let labels = frame.metadata.labels;
    let suits = |entries: &Entries| {
        entries.channels[0] == frame.texel.channels() as u64 && entries.holds_labels() == labels
    };
    if !entries.is_some_and(suits) {
        header.set(
            INTENT,
            &[if vectors {
                VECTORS
            } else if labels {
                LABELS[0]
            } else {
                0.0
            }],
        );
    }
    let flag = header.bytes.len() - 4;
    for (code, content) in entries.iter().flat_map(|entries| &entries.extensions[..]) {
        let (start, length) = (header.bytes.len(), (content.len() + 8).next_multiple_of(16));
        header.bytes.extend([&(length as u32).to_le_bytes(), &code.to_le_bytes(), &content[..]].concat());
        header.bytes.resize(start + length, 0);
        header.bytes[flag] = 1;
    }
    let offset = header.bytes.len() as f64;
    header.set(VOX_OFFSET, &[offset]);
    if header.get(VOX_OFFSET) == [offset] {
        Ok(())
    } else {
        Err(unsupported!("its extensions are too long for NIfTI-1"))
    }
}
