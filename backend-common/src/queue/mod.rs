//! Order between queues, and the loss of a context.
//!
//! Each piece of storage remembers how far into each queue it was last used and written. Work from
//! another queue first waits for an event there; with one queue, that never happens.
//!
//! A *point* is a count of the pieces of work that a queue has been given. To *drain* is to wait for a queue before
//! memory is freed, ignoring errors.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrayvec::ArrayVec;
use parking_lot::Mutex;
use texelle_core::backend::RawEvent;
use texelle_core::{Element, Error, Result};

use crate::{Driver, Place};

/// A driver, and whether its context is lost.
pub(crate) struct Connection<D> {
    pub driver: D,
    lost: OnceLock<Error>,
    /// Held from ordering a piece of work until it is queued.
    queueing: Mutex<()>,
}

impl<D> Connection<D> {
    pub fn new(driver: D) -> Self {
        Self { driver, lost: OnceLock::new(), queueing: Mutex::new(()) }
    }

    /// Calls the driver, unless the context is lost.
    pub fn call<R>(&self, call: impl FnOnce(&D) -> Result<R>) -> Result<R> {
        if let Some(lost) = self.lost.get() {
            return Err(lost.clone());
        }
        call(&self.driver).map_err(|error| match error {
            Error::DeviceLost { .. } => self.lost.get_or_init(|| error).clone(),
            error => error,
        })
    }
}

/// A queue, and how much work it has been given and has done.
pub(crate) struct Timeline<D: Driver> {
    pub id: u64,
    pub queue: D::Queue,
    connection: Arc<Connection<D>>,
    issued: AtomicU64,
    completed: AtomicU64,
    /// The points of other timelines that this one most recently waited for.
    waited: Mutex<ArrayVec<(u64, u64), 16>>,
}

/// What a piece of work does with storage.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Read,
    Write,
    /// It and any later work of this queue may read it, unannounced: a table's entry.
    ReadFromNowOn,
}

/// The queues that have used a piece of storage, each with its last use and its last write.
pub(crate) struct Uses<D: Driver>(Mutex<Vec<LastUse<D>>>);

type LastUse<D> = (Arc<Timeline<D>>, [u64; 2]);

impl<D: Driver> Uses<D> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    /// For storage whose work is done, or whose owner keeps it for the work that is queued.
    pub fn forget(&mut self) {
        self.0.get_mut().clear();
    }

    /// Says that tables read the storage no longer, so that the work that is queued now is its last.
    pub fn end_open_reads(&mut self) {
        for (timeline, [used, _]) in self.0.get_mut().iter_mut().filter(|(_, [used, _])| *used == u64::MAX) {
            *used = timeline.issued.load(SeqCst);
        }
    }

    /// Whether all work on the storage is known to be done, apart from that of one queue. It asks no driver.
    pub fn are_done(&self, apart_from: Option<&Timeline<D>>) -> bool {
        let is_exempt = |timeline: &Timeline<D>| apart_from.is_some_and(|exempt| exempt.id == timeline.id);
        self.0.lock().iter().all(|(timeline, [used, _])| is_exempt(timeline) || timeline.has_completed(*used))
    }

    /// Blocks until no queued work uses the storage.
    pub fn drain(&self) {
        let uses = self.0.lock().clone();
        uses.iter()
            .filter(|(timeline, [used, _])| !timeline.has_completed(*used))
            .for_each(|(timeline, _)| timeline.drain());
    }
}

impl<D: Driver> Timeline<D> {
    pub fn new(connection: Arc<Connection<D>>, queue: D::Queue) -> Arc<Self> {
        static TIMELINES: AtomicU64 = AtomicU64::new(0);
        let (issued, completed, waited) = Default::default();
        Arc::new(Self { id: TIMELINES.fetch_add(1, SeqCst), queue, connection, issued, completed, waited })
    }

    fn has_completed(&self, point: u64) -> bool {
        self.completed.load(SeqCst) >= point.min(self.issued.load(SeqCst))
    }

    /// Queues work behind all that other queues do with its storage.
    pub fn submit<'a, R>(
        self: &Arc<Self>,
        storage: impl IntoIterator<Item = (&'a Uses<D>, Use)>,
        enqueue: impl FnOnce(&D, &D::Queue) -> Result<R>,
    ) -> Result<R> {
        self.connection.call(|driver| {
            let _queueing = self.connection.queueing.lock();
            let point = self.issued.load(SeqCst) + 1;
            let queued = storage
                .into_iter()
                .try_for_each(|(uses, how)| self.order(uses, how, point))
                .and_then(|()| enqueue(driver, &self.queue));
            // Counted last, so that a concurrent `finish` never claims work that is not yet queued.
            self.issued.store(point, SeqCst);
            queued
        })
    }

    fn order(self: &Arc<Self>, uses: &Uses<D>, how: Use, point: u64) -> Result<()> {
        let mut uses = uses.0.lock();
        if uses.len() > 1 {
            uses.retain(|(other, _)| other.completed.load(SeqCst) != u64::MAX);
        }
        for (other, [used, written]) in uses.iter().filter(|(other, _)| other.id != self.id) {
            let needed = if how == Use::Write { (*used).min(other.issued.load(SeqCst)) } else { *written };
            let waited = self.waited.lock().iter().any(|&(id, reached)| id == other.id && reached >= needed);
            if !waited && !other.has_completed(needed) {
                self.follow(&other.mark()?)?;
            }
        }
        let mine = uses.iter().position(|(timeline, _)| timeline.id == self.id).unwrap_or_else(|| {
            uses.push((self.clone(), [0; 2]));
            uses.len() - 1
        });
        let [used, written] = &mut uses[mine].1;
        *used = if how == Use::ReadFromNowOn { u64::MAX } else { point.max(*used) };
        if how == Use::Write {
            *written = point;
        }
        Ok(())
    }

    /// An event after all work that has been queued so far.
    pub fn mark(self: &Arc<Self>) -> Result<Mark<D>> {
        let point = self.issued.load(SeqCst);
        let event = self.connection.call(|driver| driver.record(&self.queue))?;
        Ok(Mark { event, timeline: self.clone(), point })
    }

    /// Whether the mark is of this context.
    pub fn can_follow(&self, mark: &Mark<D>) -> bool {
        Arc::ptr_eq(&self.connection, &mark.timeline.connection)
    }

    /// Holds later work back until the mark.
    pub fn follow(&self, mark: &Mark<D>) -> Result<()> {
        self.connection.call(|driver| driver.wait_for(&self.queue, &mark.event))?;
        let mut waited = self.waited.lock();
        waited.retain(|&mut (id, point)| id != mark.timeline.id || point > mark.point);
        if waited.is_full() {
            waited.remove(0);
        }
        waited.push((mark.timeline.id, mark.point));
        Ok(())
    }

    /// Blocks until all work that has been queued so far is done.
    pub fn finish(&self) -> Result<()> {
        let point = self.issued.load(SeqCst);
        self.connection.call(|driver| driver.finish(&self.queue))?;
        self.completed.fetch_max(point, SeqCst);
        Ok(())
    }

    /// Copies a few bytes to the start of a buffer, and waits for that.
    ///
    /// # Safety
    /// The buffer holds so many, and no other work uses it.
    pub unsafe fn upload(self: &Arc<Self>, bytes: &[u8], buffer: &D::Buffer) -> Result<()> {
        let pitches = [bytes.len() as u64; 2];
        let from = Place::Host { start: bytes.as_ptr().cast_mut(), pitches };
        let to = Place::Buffer { buffer, offset: 0, pitches };
        // SAFETY: both ends have the bytes, and the queue is drained before either can be dropped.
        let queued = self.submit([], |driver, queue| unsafe {
            driver.copy(queue, from, to, [bytes.len() as u32, 1, 1], Element::Plain(1))
        });
        queued.and_then(|()| self.finish()).inspect_err(|_| self.drain())
    }

    /// As [`finish`](Self::finish), where memory is about to be freed or handed back whatever happens.
    /// A wait that fails is tried once more, even on a context that is given up for lost: an OpenCL runtime
    /// may go on with other commands after one has failed.
    pub fn drain(&self) {
        if let Err(error) = self.finish().or_else(|_| self.connection.driver.finish(&self.queue)) {
            log::debug!("could not wait for a queue: {error}");
        }
    }

    /// Drains a queue that will get no more work, so that storage can forget it.
    pub fn retire(&self) {
        self.drain();
        self.completed.store(u64::MAX, SeqCst);
    }
}

/// An event, and the point of its timeline.
pub(crate) struct Mark<D: Driver> {
    event: D::Event,
    timeline: Arc<Timeline<D>>,
    point: u64,
}

impl<D: Driver> RawEvent for Mark<D> {
    fn wait(&self) -> Result<()> {
        // Callers free memory after a wait, so one that fails must still not return early.
        self.timeline
            .connection
            .call(|driver| driver.wait(&self.event))
            .inspect_err(|_| self.timeline.drain())?;
        self.timeline.completed.fetch_max(self.point, SeqCst);
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        let done = self.timeline.connection.call(|driver| driver.is_done(&self.event))?;
        if done {
            self.timeline.completed.fetch_max(self.point, SeqCst);
        }
        Ok(done)
    }

    fn since(&self, earlier: &dyn Any) -> Result<Option<Duration>> {
        let earlier = earlier.downcast_ref::<Self>().filter(|earlier| self.timeline.can_follow(earlier));
        earlier
            .map(|earlier| {
                self.timeline.connection.call(|driver| driver.elapsed(&earlier.event, &self.event))
            })
            .transpose()
    }
}
