//! The storage behind every resource, and the rows of a window on it.

use std::sync::{Mutex, PoisonError};

use texelle_core::backend::{allocation, zeroed};
use texelle_core::{Error, Info, Result, Source, Storage};

pub struct Memory(Vec<Level>);

struct Level {
    bytes: Mutex<Vec<u8>>,
    row_pitch: u64,
    slice_pitch: u64,
}

impl Memory {
    pub fn zeroed(info: &Info) -> Result<Self> {
        let level = |level| {
            let [row, rows, slices] = info.element.span(info.grid(level));
            let (row_pitch, slice_pitch, bytes) = match info.storage {
                Storage::Pitched { row_pitch, slice_pitch } => (row_pitch, slice_pitch, info.bytes()),
                Storage::Opaque => (row, row * rows, row * rows * slices),
                _ => return Err(Error::unsupported("this kind of storage", "this backend is older than it")),
            };
            Ok(Level { bytes: Mutex::new(zeroed(bytes)?), row_pitch, slice_pitch })
        };
        Ok(Self((0..info.levels).map(level).collect::<Result<_>>()?))
    }
}

/// Calls `each` with every row (of blocks, if compressed) of a window's first level, and its y and z there.
pub fn visit(source: &Source<'_>, mut each: impl FnMut(&mut [u8], usize, usize)) {
    let memory: &Memory = allocation(source).expect("core has checked the device");
    let (window, level) = (source.window(), &memory.0[source.window().first_level as usize]);
    let ([left, top, front], [row, rows, slices]) = (window.element.span(window.origin), window.span());
    let mut bytes = level.bytes.lock().unwrap_or_else(PoisonError::into_inner);
    for z in 0..slices {
        for y in 0..rows {
            let start = left + (top + y) * level.row_pitch + (front + z) * level.slice_pitch;
            each(&mut bytes[start as usize..][..row as usize], y as usize, z as usize);
        }
    }
}

pub fn read(source: &Source<'_>) -> Vec<u8> {
    let mut tight = Vec::new();
    visit(source, |row, _, _| tight.extend_from_slice(row));
    tight
}

pub fn write(target: &Source<'_>, mut tight: &[u8]) {
    visit(target, |row, _, _| {
        row.copy_from_slice(tight.split_off(..row.len()).expect("the sizes are equal"))
    });
}
