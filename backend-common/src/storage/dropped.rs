//! Storage whose last handle is gone.
//!
//! Freeing it at once would have to wait for the work that still uses it. So it stays here, until that work is known
//! to be done, or until a new resource on the same queue takes it over, which needs no wait at all. A few small
//! buffers stay even when idle, so that the temporaries of repeated calls cost no allocation.

use parking_lot::Mutex;
use texelle_core::Result;
use texelle_core::backend::RawEvent;

use super::{Memory, Storage};
use crate::queue::Mark;
use crate::{Driver, Gpu, ImageDesc};

/// The most that is kept though no work uses it: so many buffers, and so many bytes in all.
const MOST_IDLE: (usize, u64) = (16, 16 << 20);
/// With more pieces than this, a drop waits for the oldest.
const MOST_PIECES: usize = 1024;

/// The dropped storage of a context.
pub(crate) struct Dropped<D: Driver> {
    /// Oldest first. Dropping one waits for its work and frees it, so that is never done under the lock.
    pieces: Mutex<Vec<Storage<D>>>,
    /// With more bytes than this, a drop waits for the oldest.
    most_bytes: u64,
    /// A recent point in a queue, by which its progress shows even if the program never waits.
    probe: Mutex<Option<Mark<D>>>,
}

/// The memory that a new resource needs.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Buffer(u64),
    Image(ImageDesc),
}

impl Wanted {
    fn is_met_by<D: Driver>(self, piece: &Storage<D>) -> bool {
        /// A buffer may be twice what is needed, but waste no more than this.
        const MOST_WASTE: u64 = 1 << 20;
        match (self, &piece.memory) {
            (Self::Buffer(bytes), Memory::Buffer(_)) => {
                piece.bytes.checked_sub(bytes).is_some_and(|waste| waste <= bytes.min(MOST_WASTE))
            }
            (Self::Image(wanted), Memory::Image(_, desc)) => wanted == *desc,
            _ => false,
        }
    }
}

impl<D: Driver> Dropped<D> {
    /// For a device with so much memory. Others may need that too, so this holds at most an eighth of it.
    pub fn new(device_bytes: u64) -> Self {
        Self { pieces: Mutex::default(), most_bytes: device_bytes / 8, probe: Mutex::default() }
    }

    /// Takes storage in. It waits only if too much has piled up.
    pub(super) fn add(&self, mut piece: Storage<D>) {
        piece.uses.end_open_reads();
        piece.blocks = None;
        self.pieces.lock().push(piece);
        self.free_unused();
        let mut pieces = self.pieces.lock();
        let (mut bytes, mut excess) = (pieces.iter().map(|piece| piece.bytes).sum::<u64>(), 0);
        // The newest always stays, however large, so that a single drop never waits.
        while excess + 1 < pieces.len() && (bytes > self.most_bytes || pieces.len() - excess > MOST_PIECES) {
            bytes -= pieces[excess].bytes;
            excess += 1;
        }
        let oldest: Vec<_> = pieces.drain(..excess).collect();
        drop((pieces, oldest));
    }

    /// Frees all whose work is known to be done, but for the newest small buffers. It never waits.
    pub fn free_unused(&self) {
        let mut pieces = self.pieces.lock();
        let (mut freed, (mut count_left, mut bytes_left)) = (Vec::new(), MOST_IDLE);
        for index in (0..pieces.len()).rev() {
            let piece = &mut pieces[index];
            if !piece.uses.are_done(None) {
                continue;
            }
            if matches!(piece.memory, Memory::Buffer(_)) && count_left > 0 && piece.bytes <= bytes_left {
                (count_left, bytes_left) = (count_left - 1, bytes_left - piece.bytes);
                piece.uses.forget();
                piece.buffer_images.get_mut().clear();
            } else {
                freed.push(pieces.remove(index));
            }
        }
        let all_idle = pieces.len() + count_left == MOST_IDLE.0;
        drop((pieces, freed));
        if all_idle {
            self.probe.lock().take();
        }
    }

    /// Frees everything, waiting as need be, and says whether there was anything.
    pub(super) fn free_all(&self) -> bool {
        let pieces = std::mem::take(&mut *self.pieces.lock());
        !pieces.is_empty()
    }
}

impl<D: Driver> Gpu<D> {
    /// Takes dropped storage that suits a new resource, and that no other queue still uses. If there is none, it
    /// frees what it can, since the driver is about to be asked for more.
    pub(super) fn take_dropped(&self, wanted: Wanted) -> Result<Option<Storage<D>>> {
        let (dropped, timeline) = (&self.context().dropped, self.timeline());
        // A graph would go on using a temporary that is captured in it, so a capture gets none.
        if dropped.pieces.lock().is_empty() || self.call(|driver| driver.is_capturing(self.queue()))? {
            return Ok(None);
        }
        let mut pieces = dropped.pieces.lock();
        let suits = |piece: &Storage<D>| wanted.is_met_by(piece) && piece.uses.are_done(Some(timeline));
        let smallest =
            (0..pieces.len()).filter(|&index| suits(&pieces[index])).min_by_key(|&index| pieces[index].bytes);
        if let Some(index) = smallest {
            return Ok(Some(pieces.remove(index)));
        }
        let any_busy = pieces.iter().any(|piece| !piece.uses.are_done(None));
        let too_much = pieces.iter().map(|piece| piece.bytes).sum::<u64>() > dropped.most_bytes;
        drop(pieces);
        // OpenCL may not tell that memory has run out until it is too late to try again.
        if too_much {
            dropped.free_all();
            return Ok(None);
        }

        let mut probe = dropped.probe.lock();
        if any_busy && probe.as_ref().map_or(Ok(true), RawEvent::is_done)? {
            *probe = Some(timeline.mark()?);
        }
        drop(probe);
        dropped.free_unused();
        Ok(None)
    }
}
