//! What all readers share: the limit, the choice of a frame, and notes for the user.

use std::borrow::Borrow;

use texelle_core::TextureDesc;

use crate::error::{Step, ensure, quoted};
use crate::host_texture::{check_layout, level_bytes};
use crate::{Cause, ReadOptions};

/// One read in progress.
pub struct Job<'a> {
    pub options: &'a ReadOptions,
    pub notes: Vec<String>,
    /// Whether the reader has heeded the `frame` option.
    pub framed: bool,
}

impl<'a> Job<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self { options, notes: Vec::new(), framed: false }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Names the parts of a file that no texture keeps, if there are any.
    pub fn note_left_out(&mut self, parts: &str, names: &[impl Borrow<str>]) {
        if !names.is_empty() {
            self.note(format!("these of its {parts} are left out: {}", quoted(&names.join(", "))));
        }
    }

    /// What the user calls the option that this method of [`ReadOptions`] sets.
    pub fn option(&self, method: &str) -> String {
        (self.options.spell)(method)
    }

    /// Checks a decoded size, which saturates where it overflows, against the limit.
    pub fn allow(&self, bytes: u64) -> Step<u64> {
        let limit = self.options.limit;
        ensure!(bytes <= i64::MAX as u64, "its sizes overflow: no memory could hold them");
        if bytes <= limit {
            Ok(bytes)
        } else {
            Err(Cause::TooLarge { bytes, limit, option: self.option("limit") })
        }
    }

    /// Checks the size of a decoder's own buffer, which padding may make larger than a small picture.
    pub fn allow_scratch(&self, bytes: u64) -> Step<u64> {
        if bytes <= 16 << 20 { Ok(bytes) } else { self.allow(bytes) }
    }

    /// Checks a texture before it is decoded, and gives its bytes.
    pub fn allow_texture(&self, desc: &TextureDesc, levels: u32) -> Step<u64> {
        check_layout(desc, levels as usize)?;
        self.allow((0..levels).map(|level| level_bytes(desc, level)).fold(0, u64::saturating_add))
    }

    /// Which of `count` frames, pages or parts to read.
    pub fn pick_frame(&mut self, count: u64, noun: &str) -> Step<u64> {
        self.framed = true;
        if self.options.frame.is_none() && count > 1 {
            self.note(format!("this is {noun} 0 of {count}; {} picks another", self.option("frame")));
        }
        let frame = self.options.frame.unwrap_or(0);
        ensure!(frame < count, "it has no {noun} {frame}: it has {count}, counted from 0");
        Ok(frame)
    }
}
