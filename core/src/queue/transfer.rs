//! Pinned host memory, and transfers that run while the host goes on.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;

use crate::error::require;
use crate::{Error, Event, Result};

/// A backend's page-locked host memory.
///
/// # Safety
///
/// [`bytes`](Self::bytes) must be valid to read and write, by its owner alone, until `self` is
/// dropped, wherever `self` is moved.
pub unsafe trait HostMemory: Send + Sync + 'static {
    /// Returns the memory, which need not be initialised.
    fn bytes(&mut self) -> NonNull<[u8]>;
}

// SAFETY: a vector owns its heap memory, which does not move with it.
unsafe impl HostMemory for Vec<u8> {
    fn bytes(&mut self) -> NonNull<[u8]> {
        NonNull::from(self.as_mut_slice())
    }
}

/// Host memory that the device reaches at full speed and without the host's help, from
/// [`Device::pinned`](crate::Device::pinned). It is used as a slice.
pub struct Pinned<T> {
    items: NonNull<[T]>,
    capacity: usize,
    _memory: Box<dyn HostMemory>,
    _owns: PhantomData<T>,
}

// SAFETY: it owns its items as a `Box<[T]>` does, and `HostMemory` is `Send`.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: a shared reference gives only `&[T]`.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: Pod> Pinned<T> {
    /// `count` zeros in memory from `allocate`.
    pub(crate) fn new(
        count: usize,
        allocate: impl FnOnce(usize) -> Result<Box<dyn HostMemory>>,
    ) -> Result<Self> {
        let refused =
            || Error::out_of_memory(format_args!("{count} pinned items of {} bytes", size_of::<T>()));
        let bytes = count
            .checked_mul(size_of::<T>())
            .and_then(|n| n.checked_add(align_of::<T>()))
            .ok_or_else(refused)?;
        let mut memory = allocate(bytes)?;
        let start = Some(memory.bytes()).filter(|all| all.len() >= bytes).ok_or_else(refused)?.cast::<u8>();
        // SAFETY: the memory has room for the items after any alignment, and zeros are a valid `Pod`.
        let first = unsafe {
            let first = start.add(start.addr().get().wrapping_neg() % align_of::<T>()).cast::<T>();
            first.write_bytes(0, count);
            first
        };
        let items = NonNull::slice_from_raw_parts(first, count);
        Ok(Self { items, capacity: count, _memory: memory, _owns: PhantomData })
    }

    /// Returns the number of items that the buffer was allocated with.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Makes the buffer a slice of its first `length` items, so that it serves transfers of several sizes. The
    /// other items keep their values. It fails if `length` is over the [`capacity`](Self::capacity).
    pub fn set_length(&mut self, length: usize) -> Result<()> {
        let most = self.capacity;
        require!(
            length <= most,
            "resize a pinned buffer",
            "length",
            length,
            "is over its capacity of {most}"
        );
        self.items = NonNull::slice_from_raw_parts(self.items.cast(), length);
        Ok(())
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `_memory` keeps the items alive, and a transfer that uses them owns `self`.
        unsafe { self.items.as_ref() }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and `self` is borrowed mutably.
        unsafe { self.items.as_mut() }
    }
}

impl<T> Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned").field("len", &self.items.len()).finish_non_exhaustive()
    }
}

/// A copy in flight, which owns its host buffer until [`wait`](Self::wait) hands it back. Dropping
/// it waits too.
#[derive(Debug)]
#[must_use = "dropping a transfer waits for it, and frees its buffer"]
pub struct Transfer<T> {
    // Fields drop in order: the wait comes before the buffer is freed.
    done: WaitOnDrop,
    buffer: Pinned<T>,
}

#[derive(Debug)]
struct WaitOnDrop(Event);

impl Drop for WaitOnDrop {
    fn drop(&mut self) {
        // Even a wait that fails ends the device's use of the buffer: see `Backend::start`.
        self.0.wait().ok();
    }
}

impl<T> Transfer<T> {
    pub(crate) fn new(buffer: Pinned<T>, queued: Result<Event>) -> Result<Self, TransferError<T>> {
        match queued {
            Ok(event) => Ok(Self { done: WaitOnDrop(event), buffer }),
            Err(error) => Err(TransferError { error, buffer }),
        }
    }

    /// Returns the event that passes when the copy is done, for another queue to wait for.
    pub fn event(&self) -> &Event {
        &self.done.0
    }

    /// Blocks until the copy is done, and hands the buffer back. If the copy failed, the error holds the buffer.
    pub fn wait(self) -> Result<Pinned<T>, TransferError<T>> {
        let Self { done, buffer } = self;
        match done.0.wait() {
            Ok(()) => Ok(buffer),
            Err(error) => Err(TransferError { error, buffer }),
        }
    }
}

/// A transfer that failed, with its buffer. `?` turns it into its [`Error`].
#[derive(thiserror::Error)]
#[error("{error}")]
#[non_exhaustive]
pub struct TransferError<T> {
    /// Why it failed.
    pub error: Error,
    /// The buffer that it was given.
    pub buffer: Pinned<T>,
}

impl<T> Debug for TransferError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Debug::fmt(&self.error, f)
    }
}

impl<T> From<TransferError<T>> for Error {
    fn from(failed: TransferError<T>) -> Self {
        failed.error
    }
}
