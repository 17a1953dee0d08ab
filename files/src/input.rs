//! An open file, and the ways to take bytes from it without trusting its header.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Step, ensure};
use crate::kind::DICOM;
use crate::{Cause, ReadOptions};

/// Shared bytes, on the heap or mapped from a file.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl Bytes {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(owner))
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(bytes)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// A regular file of known length.
pub struct Input {
    pub reader: BufReader<File>,
    pub length: u64,
}

impl Input {
    pub fn open(path: &Path) -> Step<Self> {
        // Opening a pipe would block, and a device has no end.
        let metadata = path.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder, not a regular file, and Texelle does not read {DICOM}");
        ensure!(metadata.is_file(), "it is not a regular file");
        Ok(Self { reader: BufReader::with_capacity(1 << 16, File::open(path)?), length: metadata.len() })
    }

    /// The same file from this position. The two share the system's position, so only the new one may be read.
    pub fn again(&self, position: u64) -> Step<Self> {
        let mut file = self.reader.get_ref().try_clone()?;
        file.seek(SeekFrom::Start(position))?;
        Ok(Self { reader: BufReader::with_capacity(1 << 16, file), length: self.length })
    }

    pub fn remaining(&mut self) -> Step<u64> {
        Ok(self.length.saturating_sub(self.reader.stream_position()?))
    }

    /// Fails unless `bytes` more follow.
    pub fn expect(&mut self, bytes: u64) -> Step<()> {
        let left = self.remaining()?;
        ensure!(bytes <= left, "it is truncated: its header promises {bytes} bytes where {left} remain");
        Ok(())
    }

    pub fn skip(&mut self, bytes: u64) -> Step<()> {
        self.expect(bytes)?;
        Ok(self.reader.seek_relative(bytes as i64)?)
    }

    pub fn go_to(&mut self, position: u64) -> Step<()> {
        // A relative seek keeps what is buffered.
        match self.reader.stream_position()? {
            here if here <= position => self.skip(position - here),
            here => Ok(self.reader.seek_relative(-((here - position) as i64))?),
        }
    }

    pub fn array<const N: usize>(&mut self) -> Step<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub fn vec(&mut self, length: u64) -> Step<Vec<u8>> {
        self.expect(length)?;
        let mut bytes = texelle_core::backend::zeroed(length)?;
        self.reader.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The next bytes, mapped if the options allow it and they are enough to be worth it.
    pub fn bytes(&mut self, length: u64, options: &ReadOptions) -> Step<Bytes> {
        if !options.mapped || length < 1 << 26 {
            return Ok(self.vec(length)?.into());
        }
        let start = self.reader.stream_position()?;
        self.skip(length)?;
        let refused = || Cause::out_of_memory(length);
        let length = usize::try_from(length).map_err(|_| refused())?;
        // SAFETY: the caller of `ReadOptions::mapped` promised that nothing changes the file.
        let map = unsafe { memmap2::MmapOptions::new().offset(start).len(length).map(self.reader.get_ref()) };
        let map = map.map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory => refused(),
            _ => error.into(),
        })?;
        Ok(Bytes::new(map))
    }
}

/// Fails unless a file of `length` bytes can hold `bytes` that are not compressed.
pub fn expect_within(length: u64, bytes: u64) -> Step<()> {
    ensure!(bytes <= length, "it is truncated: its header promises {bytes} bytes, and it has {length}");
    Ok(())
}

/// Fails unless a decoder has nothing left, which also makes it verify its checksum.
pub fn expect_end(stream: &mut dyn Read) -> Step<()> {
    ensure!(stream.read(&mut [0])? == 0, "its data is longer than its header says");
    Ok(())
}

/// Reads past `bytes` of a stream that cannot seek.
pub fn discard(stream: &mut dyn Read, bytes: u64) -> Step<()> {
    if io::copy(&mut stream.take(bytes), &mut io::sink())? == bytes {
        Ok(())
    } else {
        Err(Cause::truncated())
    }
}
