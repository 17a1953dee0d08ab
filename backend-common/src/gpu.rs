//! A device, on any driver: its context and its queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::Mutex;
use texelle_core::backend::exact;
use texelle_core::{DeviceInfo, Result};

use crate::compile::Programs;
use crate::operations::Tables;
use crate::queue::{Connection, Timeline, Use};
use crate::storage::dropped::Dropped;
use crate::storage::scratch::{Lender, ScratchPool};
use crate::transfer::Rings;
use crate::tuning::Tuning;
use crate::{Capabilities, Driver, Handle};

/// What the queues of one device share.
pub(crate) struct Context<D: Driver> {
    pub info: Arc<DeviceInfo>,
    pub tuning: Tuning,
    pub programs: Programs<D>,
    pub rings: Rings<D>,
    pub tables: Tables<D>,
    pub dropped: Arc<Dropped<D>>,
    /// The tables of `TX_SRGB_TABLE`.
    pub srgb: D::Buffer,
    /// What new images are copied from.
    pub zeros: Mutex<Option<Handle<D>>>,
    /// Counts writes to all textures, so that a table need not look at its entries when there were none.
    pub texture_writes: AtomicU64,
    pub connection: Arc<Connection<D>>,
}

struct Queue<D: Driver> {
    timeline: Arc<Timeline<D>>,
    scratch: ScratchPool<D>,
    context: Arc<Context<D>>,
}

impl<D: Driver> Drop for Queue<D> {
    fn drop(&mut self) {
        self.timeline.retire();
    }
}

/// Whether an operation runs, or only gets ready to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Queue it.
    Run,
    /// Compile and allocate what it needs.
    Prepare,
}

/// A context and one of its queues: all that a device does, for any [`Driver`].
pub struct Gpu<D: Driver>(Arc<Queue<D>>);

impl<D: Driver> Clone for Gpu<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: Driver> Gpu<D> {
    /// Makes a device on one of the driver's queues. It uploads a small table and waits for that, and fails if the
    /// driver does.
    pub fn new(driver: D, queue: D::Queue, info: DeviceInfo) -> Result<Self> {
        let tables = [&exact::srgb_values()[..], exact::srgb_thresholds(), &[f32::INFINITY]].concat();
        let srgb = driver.buffer(size_of_val(&tables[..]) as u64)?;
        let connection = Arc::new(Connection::new(driver));
        let timeline = Timeline::new(connection.clone(), queue);
        // SAFETY: the buffer is new, and has the tables' size.
        unsafe { timeline.upload(bytemuck::cast_slice(&tables), &srgb)? };

        let (programs, rings, tables, zeros, texture_writes) = Default::default();
        let context = Arc::new(Context {
            dropped: Arc::new(Dropped::new(info.memory)),
            info: Arc::new(info),
            tuning: Tuning::new(connection.driver.capabilities()),
            programs,
            rings,
            tables,
            srgb,
            zeros,
            texture_writes,
            connection,
        });
        Ok(Self(Arc::new(Queue { timeline, scratch: ScratchPool::new(None), context })))
    }

    /// Returns the driver, which all queues of the context share.
    pub fn driver(&self) -> &D {
        &self.context().connection.driver
    }

    /// Returns the driver's queue, which this device's work goes to.
    pub fn queue(&self) -> &D::Queue {
        &self.timeline().queue
    }

    /// Returns what the device can do.
    pub fn capabilities(&self) -> &Capabilities {
        self.driver().capabilities()
    }

    /// Returns the device's name and limits.
    pub fn info(&self) -> &Arc<DeviceInfo> {
        &self.context().info
    }

    pub(crate) fn context(&self) -> &Context<D> {
        &self.0.context
    }

    pub(crate) fn scratch_pool(&self) -> &ScratchPool<D> {
        &self.0.scratch
    }

    pub(crate) fn timeline(&self) -> &Arc<Timeline<D>> {
        &self.0.timeline
    }

    /// Calls the driver, unless the context is lost, and notes if it is afterwards.
    pub fn call<R>(&self, call: impl FnOnce(&D) -> Result<R>) -> Result<R> {
        self.context().connection.call(call)
    }

    /// Makes a device with the same context and a new queue. It fails if the driver cannot make one.
    pub fn fork(&self) -> Result<Self> {
        Ok(self.with_queue(self.call(D::queue)?))
    }

    /// Makes a device with the same context on another of the driver's queues.
    pub fn with_queue(&self, queue: D::Queue) -> Self {
        self.with_scratch(queue, ScratchPool::new(None))
    }

    /// As [`with_queue`](Self::with_queue), for a queue that takes its scratch memory from another allocator.
    ///
    /// # Safety
    ///
    /// What `lender` gives is this context's, and as [`Lender`] describes it.
    pub unsafe fn with_lender(&self, queue: D::Queue, lender: Lender<D>) -> Self {
        self.with_scratch(queue, ScratchPool::new(Some(lender)))
    }

    fn with_scratch(&self, queue: D::Queue, scratch: ScratchPool<D>) -> Self {
        let context = self.0.context.clone();
        let timeline = Timeline::new(context.connection.clone(), queue);
        Self(Arc::new(Queue { timeline, scratch, context }))
    }

    /// Blocks until all work on this queue is done, and returns the error of any that failed.
    pub fn finish(&self) -> Result<()> {
        self.timeline().finish().inspect(|()| self.context().dropped.free_unused())
    }

    /// Queues driver calls in order with all other work on the storage that they read and write, which
    /// then outlives them. `enqueue` runs under the context's lock, and must not call Texelle.
    pub fn submit<R>(
        &self,
        reads: &[&Handle<D>],
        writes: &[&Handle<D>],
        enqueue: impl FnOnce(&D, &D::Queue) -> Result<R>,
    ) -> Result<R> {
        let uses = reads.iter().map(|handle| (&handle.storage.uses, Use::Read));
        let uses = uses.chain(writes.iter().map(|handle| (&handle.storage.uses, Use::Write)));
        self.timeline().submit(uses, |driver, queue| {
            reads.iter().chain(writes).try_for_each(|handle| handle.check_mapped())?;
            for handle in writes {
                handle.storage.writes.fetch_add(1, SeqCst);
                if handle.plan().is_some() {
                    self.context().texture_writes.fetch_add(1, SeqCst);
                }
            }
            enqueue(driver, queue)
        })
    }
}
