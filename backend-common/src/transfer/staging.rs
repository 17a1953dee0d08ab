//! Transfers of ordinary memory through a ring of pinned buffers: threads fill one buffer while the
//! device drains another. Formats are widened and narrowed on the way.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use texelle_core::Result;
use texelle_core::backend::{HostMemory, RawEvent, chunks, zeroed};

use super::rows::{self, Rows};
use crate::queue::Mark;
use crate::storage::Part;
use crate::{Driver, Gpu, Place};

const SLOTS: usize = 4;
const SLOT_BYTES: usize = 16 << 20;
/// With these, a context pins at most 128 MiB. Further threads stage through ordinary memory.
const PINNED_RINGS: usize = 2;

/// A context's rings. Pinning is slow, so they are kept.
pub(crate) struct Rings<D: Driver> {
    idle: Mutex<Vec<Ring<D>>>,
    made: AtomicUsize,
}

impl<D: Driver> Default for Rings<D> {
    fn default() -> Self {
        Self { idle: Mutex::default(), made: AtomicUsize::new(0) }
    }
}

struct Ring<D: Driver> {
    slots: [Slot<D>; SLOTS],
    next: usize,
    kept: bool,
}

struct Slot<D: Driver> {
    memory: Box<dyn HostMemory>,
    /// The end of the copy that last used it.
    busy: Option<Mark<D>>,
}

impl<D: Driver> Slot<D> {
    fn wait(&mut self) -> Result<()> {
        self.busy.take().map_or(Ok(()), |mark| mark.wait())
    }

    /// Its memory, once the device is done with it.
    fn bytes(&mut self) -> Result<&mut [u8]> {
        self.wait()?;
        // SAFETY: the slot owns the memory, zeroed it when it was allocated, and no copy is in flight.
        Ok(unsafe { self.memory.bytes().as_mut() })
    }
}

impl<D: Driver> Drop for Slot<D> {
    fn drop(&mut self) {
        self.wait().ok();
    }
}

impl<D: Driver> Gpu<D> {
    /// Gives `work` a ring of its own. No lock is held meanwhile, because the copies run on rayon's threads.
    fn with_ring(&self, work: impl FnOnce(&mut Ring<D>) -> Result<()>) -> Result<()> {
        let rings = &self.context().rings;
        let idle = rings.idle.lock().pop();
        let mut ring = idle.unwrap_or_else(|| Ring {
            slots: std::array::from_fn(|_| Slot { memory: Box::new(Vec::new()), busy: None }),
            next: 0,
            kept: rings.made.fetch_add(1, SeqCst) < PINNED_RINGS,
        });
        // After a failure, a copy may be in flight that no slot's event comes after.
        let result = work(&mut ring).inspect_err(|_| self.timeline().drain());
        if ring.kept {
            rings.idle.lock().push(ring);
        }
        result
    }

    /// The ring's next slot, idle, with room for a chunk.
    fn next_slot<'a>(&self, ring: &'a mut Ring<D>, chunk: &Part<'_, D>) -> Result<&'a mut Slot<D>> {
        let needed = chunk.stored().span(chunk.size).iter().product::<u64>() as usize;
        let slot = &mut ring.slots[ring.next];
        ring.next = (ring.next + 1) % SLOTS;
        if slot.bytes()?.len() < needed {
            let bytes = needed.next_power_of_two().max(64 << 10);
            slot.memory = Box::new(Vec::new());
            slot.memory = if ring.kept && self.capabilities().gpu {
                let mut pinned = self.call(|driver| driver.pinned(bytes))?;
                // SAFETY: the memory is new, and valid to write for its length.
                unsafe { pinned.bytes().cast::<u8>().write_bytes(0, pinned.bytes().len()) };
                pinned
            } else {
                Box::new(zeroed::<u8>(bytes as u64)?)
            };
        }
        Ok(slot)
    }

    /// Starts the copy between a slot and a chunk, in the direction given.
    fn start(&self, slot: &mut Slot<D>, chunk: &Part<'_, D>, upload: bool) -> Result<()> {
        let [row, rows, _] = chunk.stored().span(chunk.size);
        let host = Place::Host { start: slot.bytes()?.as_mut_ptr(), pitches: [row, row * rows] };
        let (handles, size, element) = (&[chunk.handle], chunk.size, chunk.stored());
        // SAFETY: the slot has room for the chunk, and is left alone until its mark has passed.
        unsafe {
            if upload {
                self.copy_by_driver(host, chunk.place, size, element, &[], handles)?;
            } else {
                self.copy_by_driver(chunk.place, host, size, element, handles, &[])?;
            }
        }
        slot.busy = Some(self.timeline().mark()?);
        Ok(())
    }

    pub(super) fn upload_staged(&self, from: Rows<&[u8]>, to: &Part<'_, D>) -> Result<()> {
        self.with_ring(|ring| {
            for (origin, size) in chunks(to.size, to.stored(), chunk_bytes(to)) {
                let chunk = to.sub(origin, size);
                let slot = self.next_slot(ring, &chunk)?;
                rows::copy(
                    from.at(origin, to.element),
                    to.element,
                    Rows::tight(slot.bytes()?, size, to.stored()),
                    to.stored(),
                    size,
                );
                self.start(slot, &chunk, true)?;
            }
            Ok(())
        })
    }

    pub(super) fn download_staged(&self, from: &Part<'_, D>, mut to: Rows<&mut [u8]>) -> Result<()> {
        self.with_ring(|ring| {
            let all = || chunks(from.size, from.stored(), chunk_bytes(from));
            let (mut ahead, first_slot) = (all(), ring.next);
            let mut request = |ring: &mut Ring<D>| {
                let chunk = ahead.next().map(|(origin, size)| from.sub(origin, size));
                chunk.map_or(Ok(()), |chunk| self.start(self.next_slot(ring, &chunk)?, &chunk, false))
            };
            (0..SLOTS).try_for_each(|_| request(ring))?;
            for (index, (origin, size)) in all().enumerate() {
                let staged =
                    Rows::tight(&*ring.slots[(first_slot + index) % SLOTS].bytes()?, size, from.stored());
                rows::copy(staged, from.stored(), to.at(origin, from.element), from.element, size);
                request(ring)?;
            }
            Ok(())
        })
    }
}

/// Enough chunks for the host's copies and the device's to overlap, and no more.
fn chunk_bytes<D: Driver>(part: &Part<'_, D>) -> usize {
    (part.span().iter().product::<u64>() / 8).clamp(1 << 20, SLOT_BYTES as u64) as usize
}
