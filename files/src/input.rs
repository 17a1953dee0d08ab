//! An open file, and the ways to take bytes from it without trusting its header.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Step, ensure, invalid};
use crate::{Cause, ReadOptions};

/// The bytes that are too few to be worth saving.
pub const SMALL: u64 = 4 << 20;

/// A buffer is allocated whole once one part in this many of its data has been decoded.
pub const PROOF: u64 = 16;

/// Shared bytes, on the heap or mapped from a file.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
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
        ensure!(metadata.is_file(), "it is not a regular file");
        Ok(Self { reader: BufReader::with_capacity(1 << 16, File::open(path)?), length: metadata.len() })
    }

    /// Opens the file that holds the data of a detached header.
    pub fn open_data(path: &Path) -> Step<Self> {
        Self::open(path).map_err(|cause| invalid!("its data file {path:?} cannot be read: {cause}"))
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
        Ok(Bytes(Arc::new(map)))
    }
}

/// Fails if a codec that packs at most `ratio` to one could not have put `bytes` in a file of `length`.
pub fn could_hold(length: u64, bytes: u64, ratio: u64) -> Step<()> {
    ensure!(
        bytes <= length.saturating_mul(ratio).max(SMALL),
        "it is truncated: its header promises {bytes} bytes, more than its {length} can hold"
    );
    Ok(())
}

/// How many of `total` bytes must be decoded before there is room for them all.
pub fn proof(total: u64) -> u64 {
    if total > SMALL { total / PROOF } else { 0 }
}

/// Lengthens `bytes` to at least `length`, on the way to `total`. Memory follows the data that has arrived,
/// and not the header's promise: it doubles until a sixteenth is there, so that little is copied at the end.
pub fn grow(bytes: &mut Vec<u8>, length: usize, total: u64) -> Step<()> {
    if bytes.capacity() < length {
        let wanted = (length as u64).saturating_mul(2);
        let capacity = if wanted >= 2 * (total / PROOF) { total.max(length as u64) } else { wanted };
        let more = usize::try_from(capacity).unwrap_or(usize::MAX) - bytes.len();
        bytes.try_reserve_exact(more).map_err(|_| Cause::out_of_memory(capacity))?;
    }
    bytes.resize(length.max(bytes.len()), 0);
    Ok(())
}

/// Has `decode` write `total` bytes, `step` at a time, into a buffer that [`grow`]s with them.
pub fn gather(total: u64, step: u64, mut decode: impl FnMut(&mut [u8]) -> Step<()>) -> Step<Vec<u8>> {
    let mut bytes = Vec::new();
    while (bytes.len() as u64) < total {
        let start = bytes.len();
        grow(&mut bytes, start + (total - start as u64).min(step) as usize, total)?;
        decode(&mut bytes[start..])?;
    }
    Ok(bytes)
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
