//! Reading the array that a header describes, from a file or a decoder.

use std::io::Read;

use crate::array::{Array, product};
use crate::error::{Step, ensure};
use crate::input::{Input, discard, expect_end};
use crate::job::Job;
use crate::narrower::Narrower;
use crate::scalar::{Scalar, swap_bytes};

/// Where an array's bytes come from.
pub enum Stream<'a> {
    /// A file, whose length is known.
    Plain(&'a mut Input),
    /// A decoder, which must end where the array does.
    Packed(Box<dyn Read + 'a>),
}

impl Stream<'_> {
    pub fn reader(&mut self) -> &mut dyn Read {
        match self {
            Self::Plain(input) => &mut input.reader,
            Self::Packed(stream) => stream,
        }
    }

    pub fn skip(&mut self, bytes: u64) -> Step<()> {
        match self {
            _ if bytes == 0 => Ok(()),
            Self::Plain(input) if bytes > 1 << 16 => input.skip(bytes),
            _ => discard(self.reader(), bytes),
        }
    }
}

/// An array as a header describes it.
pub struct Layout {
    /// The length of each axis, fastest first.
    pub sizes: Vec<u64>,
    pub scalar: Scalar,
    pub big_endian: bool,
    /// The slope and intercept that turn the numbers into `f32` values.
    pub scale: Option<[f64; 2]>,
    /// The axis that counts frames, of which one is read.
    pub frame_axis: Option<usize>,
}

impl Layout {
    pub fn new(sizes: Vec<u64>, scalar: Scalar, big_endian: bool) -> Self {
        Self { sizes, scalar, big_endian, scale: None, frame_axis: None }
    }

    /// The bytes of all frames, as they are stored.
    pub fn stored_bytes(&self) -> Step<u64> {
        let bytes = product(&self.sizes).saturating_mul(self.scalar.bytes() as u64);
        ensure!(bytes <= i64::MAX as u64, "its sizes {:?} overflow: no memory could hold them", self.sizes);
        Ok(bytes)
    }

    /// Reads one frame, little-endian, in a type that a texture can hold. The frame's axis has length 1.
    pub fn read(&self, mut stream: Stream<'_>, job: &mut Job<'_>) -> Step<Array> {
        let (stored, mut sizes) = (self.stored_bytes()?, self.sizes.clone());
        let (frame, frames, split) = match self.frame_axis {
            Some(axis) => {
                (job.pick_frame(sizes[axis], "frame")?, std::mem::replace(&mut sizes[axis], 1), axis)
            }
            None => (0, 1, sizes.len()),
        };
        let mut narrower = Narrower::new(self.scalar, self.scale, product(&sizes));
        if let Stream::Plain(input) = &mut stream {
            input.expect(stored)?;
            // Sizes or a type that are wrong would otherwise pass as a skewed picture. A line ending may follow.
            if let surplus @ 3.. = input.remaining()? - stored {
                job.note(format!(
                    "{surplus} bytes follow the {stored} that its header promises, and are left out"
                ));
            }
        }
        job.allow(narrower.total)?;

        let (run, runs) = (product(&sizes[..split]) * self.scalar.bytes() as u64, product(&sizes[split..]));
        if let Stream::Plain(input) = &mut stream {
            if runs == 1 && !self.big_endian && narrower.is_idle() {
                input.skip(frame * run)?;
                return Ok(Array { sizes, scalar: self.scalar, bytes: input.bytes(run, job.options)? });
            }
        }
        narrower.reserve()?;
        let mut chunk = vec![0; run.min(1 << 16) as usize];
        for _ in 0..runs {
            stream.skip(frame * run)?;
            for start in (0..run).step_by(1 << 16) {
                let chunk = &mut chunk[..(run - start).min(1 << 16) as usize];
                stream.reader().read_exact(chunk)?;
                if self.big_endian {
                    swap_bytes(chunk, self.scalar.bytes());
                }
                narrower.push(chunk);
            }
            stream.skip((frames - 1 - frame) * run)?;
        }
        if let Stream::Packed(stream) = &mut stream {
            expect_end(stream)?;
        }
        Ok(narrower.finish(sizes, job))
    }
}
