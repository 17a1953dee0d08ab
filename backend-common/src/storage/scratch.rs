//! Device memory that an operation needs only while it runs.
//!
//! Each queue keeps a pool of buffers. An operation takes as many as it needs, and they go back as soon as its work
//! is queued: the queue runs in order, so the next operation can have them with no wait. No lock is held in between,
//! so operations may nest, and may come from several threads.
//!
//! A queue that belongs to a tensor library borrows from that library's allocator instead, and keeps nothing.

use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use texelle_core::backend::Contents;
use texelle_core::{Error, Result};

use crate::{Driver, Gpu, Handle};

/// Lends a buffer of at least so many bytes, which is the queue's until it has done all that it holds when the handle
/// is dropped. It is called with no lock held.
pub type Lender<D> = Box<dyn Fn(u64) -> Result<Handle<D>> + Send + Sync>;

/// The scratch buffers of one queue.
pub(crate) struct ScratchPool<D: Driver> {
    /// The allocator that stands in for the pool.
    lender: Option<Lender<D>>,
    /// Those that no operation holds, from small to large.
    idle: Mutex<Vec<Handle<D>>>,
    /// Those that captured graphs use, which must outlast larger ones taking their place.
    captured: Mutex<Vec<Handle<D>>>,
}

impl<D: Driver> ScratchPool<D> {
    pub fn new(lender: Option<Lender<D>>) -> Self {
        Self { lender, idle: Mutex::default(), captured: Mutex::default() }
    }

    /// Drops the buffers that no operation holds, and says whether there were any. Those of captured graphs live on.
    pub fn drop_idle(&self) -> bool {
        let idle = std::mem::take(&mut *self.idle.lock());
        !idle.is_empty()
    }
}

/// A buffer with undefined contents. Drop it once the work that uses it is queued.
pub(crate) struct Scratch<'a, D: Driver> {
    handle: Handle<D>,
    pool: &'a ScratchPool<D>,
}

impl<D: Driver> Deref for Scratch<'_, D> {
    type Target = Handle<D>;

    fn deref(&self) -> &Handle<D> {
        &self.handle
    }
}

impl<D: Driver> Drop for Scratch<'_, D> {
    fn drop(&mut self) {
        if self.pool.lender.is_some() {
            return self.handle.forget_uses();
        }
        let mut idle = self.pool.idle.lock();
        let index = idle.partition_point(|other| other.end() < self.handle.end());
        idle.insert(index, self.handle.clone());
    }
}

impl<D: Driver> Gpu<D> {
    /// Lends a buffer of at least so many bytes, for work on this queue. It allocates only if the pool has none
    /// that is large enough, and never waits.
    pub(crate) fn scratch(&self, bytes: u64) -> Result<Scratch<'_, D>> {
        let pool = self.scratch_pool();
        if let Some(lender) = &pool.lender {
            return lender(bytes).map(|handle| Scratch { handle, pool });
        }
        let capturing = self.call(|driver| driver.is_capturing(self.queue()))?;
        let mut idle = pool.idle.lock();
        let handle = match idle.iter().position(|handle| handle.end() >= bytes) {
            Some(index) => idle.remove(index),
            // Trying to allocate would spoil the capture.
            None if capturing => {
                return Err(Error::out_of_memory("scratch that was not prepared before a capture"));
            }
            None => {
                // The new one replaces an old one, so the pool has no more than were ever lent at once.
                let outgrown = idle.pop();
                drop((idle, outgrown));
                self.own_buffer(rounded_up(bytes), Contents::Overwritten)?
            }
        };
        if capturing {
            let mut captured = pool.captured.lock();
            if !captured.iter().any(|other| Arc::ptr_eq(&other.storage, &handle.storage)) {
                captured.push(handle.clone());
            }
        }
        Ok(Scratch { handle, pool })
    }
}

/// Small sizes are rounded up, so that slowly growing work does not allocate in each call.
fn rounded_up(bytes: u64) -> u64 {
    if bytes < 16 << 20 { bytes.max(64 << 10).next_power_of_two() } else { bytes }
}
