//! The tables of weights that a device has lately used, so that a warm call makes and uploads none.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use texelle_core::{Error, Result};

use super::tables::{Contents, Key};
use crate::queue::Timeline;
use crate::{Driver, Gpu, Handle};

/// Past either of these, the older half of the tables is dropped.
const MOST_TABLES: usize = 2048;
const MOST_BYTES: u64 = 128 << 20;

/// A table on the device. Nothing writes it again, so any queue may read it.
pub(crate) struct Table<D: Driver> {
    pub handle: Handle<D>,
    pub contents: Contents,
}

/// The tables of a context.
pub(crate) struct Tables<D: Driver>(Mutex<Cache<D>>);

struct Cache<D: Driver> {
    /// Each with the call that last used it; `None` if a captured graph does, which may run at any time.
    tables: HashMap<Key, (Arc<Table<D>>, Option<u64>)>,
    calls: u64,
    bytes: u64,
    /// Uploads have a queue of their own, so that waiting for one is not waiting for the caller's work.
    uploads: Option<Arc<Timeline<D>>>,
}

impl<D: Driver> Default for Tables<D> {
    fn default() -> Self {
        Self(Mutex::new(Cache { tables: HashMap::new(), calls: 0, bytes: 0, uploads: None }))
    }
}

impl<D: Driver> Cache<D> {
    /// Takes out the older half if there are too many, for the caller to drop without the lock.
    fn make_room(&mut self) -> Vec<Arc<Table<D>>> {
        if self.tables.len() < MOST_TABLES && self.bytes < MOST_BYTES {
            return Vec::new();
        }
        let mut uses: Vec<u64> = self.tables.values().filter_map(|&(_, used)| used).collect();
        uses.sort_unstable();
        let middle = uses.get(uses.len() / 2).copied().unwrap_or(0);
        let old = self.tables.extract_if(|_, (_, used)| used.is_some_and(|used| used <= middle));
        let old: Vec<_> = old.map(|(_, (table, _))| table).collect();
        self.bytes -= old.iter().map(|table| table.handle.end()).sum::<u64>();
        old
    }
}

impl<D: Driver> Gpu<D> {
    /// Finds a table, or else makes and uploads it, which cannot be done while `capturing`.
    pub(super) fn weights(&self, key: Key, capturing: bool) -> Result<Arc<Table<D>>> {
        let lock = || self.context().tables.0.lock();
        let mut cache = lock();
        cache.calls += 1;
        let now = Some(cache.calls).filter(|_| !capturing);
        if let Some((table, used)) = cache.tables.get_mut(&key) {
            *used = used.and(now);
            return Ok(table.clone());
        } else if capturing {
            let weights =
                "weights that were not prepared before a capture, or are over the 128 MiB that are kept";
            return Err(Error::out_of_memory(weights));
        }
        let uploads = match &cache.uploads {
            Some(uploads) => uploads.clone(),
            None => cache
                .uploads
                .insert(Timeline::new(self.context().connection.clone(), self.call(D::queue)?))
                .clone(),
        };
        let old = cache.make_room();
        drop((cache, old));

        // A tap takes two words or more, so one long row is refused before it is made.
        let fits = |words: u64| {
            let too_many = || Error::out_of_memory("the weights of one output");
            (words <= i32::MAX as u64 / 4).then_some(()).ok_or_else(too_many)
        };
        fits(2 * key.line.taps().min(key.line.columns().into()))?;
        let (contents, words) = key.table();
        fits(words.len() as u64)?;
        let handle = self.unused_buffer(4 * words.len() as u64)?;
        // SAFETY: the buffer is unused, and holds the words.
        unsafe { uploads.upload(bytemuck::cast_slice(&words), handle.buffer())? };

        // Another thread may have made it too.
        let (mut cache, table) = (lock(), Arc::new(Table { handle, contents }));
        if !cache.tables.contains_key(&key) {
            cache.bytes += table.handle.end();
            cache.tables.insert(key, (table.clone(), now));
        }
        Ok(table)
    }
}
