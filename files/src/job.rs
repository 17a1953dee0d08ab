//! What all readers share: the limit, the files that are read, the choice of a frame, and notes for the user.

use std::borrow::Borrow;
use std::path::{Path, PathBuf};

use crate::error::{Step, ensure, invalid, quoted};
use crate::input::Input;
use crate::{Cause, ReadOptions};

/// One read in progress.
pub struct Job {
    pub options: ReadOptions,
    pub notes: Vec<String>,
    pub files: Vec<PathBuf>,
    /// Whether the reader has heeded the `frame` option.
    pub framed: bool,
    /// Whether the reader has heeded the `part` option.
    pub parted: bool,
    /// Whether no more than one frame will be decoded.
    pub one_frame: bool,
}

impl Job {
    pub fn new(options: ReadOptions) -> Self {
        Self { options, notes: Vec::new(), files: Vec::new(), framed: false, parted: false, one_frame: false }
    }

    pub fn open(&mut self, path: &Path) -> Step<Input> {
        self.files.push(path.into());
        Input::open(path)
    }

    /// Opens the file that holds the data of a detached header, unless it lies outside the header's folder.
    pub fn open_data(&mut self, path: &Path, header: &Path) -> Step<Input> {
        let unreadable = |cause: Cause| invalid!("its data file {path:?} cannot be read: {cause}");
        let real = |path: &Path| path.canonicalize().map_err(|error| unreadable(error.into()));
        let data = real(path)?;
        ensure!(
            self.options.any_data_file || data.starts_with(real(&header.with_file_name("."))?),
            "its data file {path:?} lies outside its own folder; if you trust the header, give {}",
            self.option("any_data_file")
        );
        self.open(&data).map_err(unreadable)
    }

    /// Adds a note, unless an earlier frame has.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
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

    /// Which of `count` frames or pages to read.
    pub fn pick_frame(&mut self, count: u64, noun: &str) -> Step<u64> {
        self.framed = true;
        self.pick(self.options.frame, "frame", count, noun)
    }

    /// Which of `count` separate images to read.
    pub fn pick_part(&mut self, count: u64, noun: &str) -> Step<u64> {
        self.parted = true;
        self.pick(self.options.part, "part", count, noun)
    }

    fn pick(&mut self, choice: Option<u64>, option: &str, count: u64, noun: &str) -> Step<u64> {
        if choice.is_none() && count > 1 {
            self.note(format!("this is {noun} 0 of {count}; {} picks another", self.option(option)));
        }
        let index = choice.unwrap_or(0);
        ensure!(index < count, "it has no {noun} {index}: it has {count}, counted from 0");
        Ok(index)
    }
}
