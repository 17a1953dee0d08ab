//! A device, on any driver: its context, its queue, and the making of storage.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::{Mutex, MutexGuard};
use texelle_core::backend::{Contents, Op, chunks, exact, zeroed};
use texelle_core::{Device, DeviceInfo, Element, Error, Extent, Info, Result, VolumeDesc};
use texelle_core::{Target, backend::Operand};

use crate::compile::Programs;
use crate::queue::{Connection, Timeline, Use};
use crate::storage::plan::Plan;
use crate::storage::tight_part;
use crate::transfer::Rings;
use crate::{Capabilities, Driver, Handle, ImageDesc, Memory, Place};

/// What the queues of one device share.
pub(crate) struct Context<D: Driver> {
    pub info: Arc<DeviceInfo>,
    pub programs: Programs<D>,
    pub rings: Rings<D>,
    /// The tables of `TX_SRGB_TABLE`.
    pub srgb: D::Buffer,
    /// What new images are copied from.
    zeros: Mutex<Option<Handle<D>>>,
    /// Counts writes to all textures, so that a table need not look at its entries when there were none.
    pub texture_writes: AtomicU64,
    pub connection: Arc<Connection<D>>,
}

struct Queue<D: Driver> {
    timeline: Arc<Timeline<D>>,
    scratch: Mutex<Option<Handle<D>>>,
    /// The scratch buffers that captured graphs use, which must outlast a larger one taking their place.
    captured: Mutex<Vec<Handle<D>>>,
    context: Arc<Context<D>>,
}

impl<D: Driver> Drop for Queue<D> {
    fn drop(&mut self) {
        self.timeline.retire();
    }
}

/// Whether an operation runs, or only gets ready to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Mode {
    /// Queue it.
    Run,
    /// Compile and allocate what it needs.
    Prepare,
}

/// A context and one of its queues: all that a [`Device`] does, for any [`Driver`].
pub struct Gpu<D: Driver>(Arc<Queue<D>>);

impl<D: Driver> Clone for Gpu<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: Driver> Gpu<D> {
    /// A device on one of the driver's queues.
    pub fn new(driver: D, queue: D::Queue, info: DeviceInfo) -> Result<Self> {
        let mut tables: Vec<f32> =
            [&exact::srgb_values()[..], exact::srgb_thresholds(), &[f32::INFINITY]].concat();
        let (bytes, start) = (size_of_val(&tables[..]) as u64, tables.as_mut_ptr().cast());
        let srgb = driver.buffer(bytes)?;
        let connection = Arc::new(Connection::new(driver));
        let timeline = Timeline::new(connection.clone(), queue);
        let (from, to) = (
            Place::Host { start, pitches: [bytes; 2] },
            Place::Buffer { buffer: &srgb, offset: 0, pitches: [bytes; 2] },
        );
        // SAFETY: both ends have `bytes`, and the queue is drained before either is dropped.
        let queued = timeline.submit([], |driver, queue| unsafe {
            driver.copy(queue, from, to, [bytes as u32, 1, 1], Element::Plain(1))
        });
        queued.and_then(|()| timeline.finish()).inspect_err(|_| timeline.drain())?;

        let (programs, rings, zeros, texture_writes) = Default::default();
        let context = Arc::new(Context {
            info: Arc::new(info),
            programs,
            rings,
            srgb,
            zeros,
            texture_writes,
            connection,
        });
        Ok(Self(Arc::new(Queue { timeline, scratch: Mutex::default(), captured: Mutex::default(), context })))
    }

    /// The driver.
    pub fn driver(&self) -> &D {
        &self.context().connection.driver
    }

    /// The driver's queue.
    pub fn queue(&self) -> &D::Queue {
        &self.timeline().queue
    }

    /// What the device can do.
    pub fn capabilities(&self) -> &Capabilities {
        self.driver().capabilities()
    }

    /// [`Device::info`].
    pub fn info(&self) -> &Arc<DeviceInfo> {
        &self.context().info
    }

    pub(crate) fn context(&self) -> &Context<D> {
        &self.0.context
    }

    pub(crate) fn timeline(&self) -> &Arc<Timeline<D>> {
        &self.0.timeline
    }

    /// Calls the driver, unless the context is lost, and notes if it is afterwards.
    pub fn call<R>(&self, call: impl FnOnce(&D) -> Result<R>) -> Result<R> {
        self.context().connection.call(call)
    }

    /// [`Device::fork`].
    pub fn fork(&self) -> Result<Self> {
        Ok(self.with_queue(self.call(D::queue)?))
    }

    /// The same context on another of the driver's queues.
    pub fn with_queue(&self, queue: D::Queue) -> Self {
        let context = self.0.context.clone();
        let timeline = Timeline::new(context.connection.clone(), queue);
        Self(Arc::new(Queue { timeline, scratch: Mutex::default(), captured: Mutex::default(), context }))
    }

    /// [`Device::finish`].
    pub fn finish(&self) -> Result<()> {
        self.timeline().finish()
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

    /// Allocates a texture, mip chain or volume.
    pub fn allocate(&self, info: &Info, contents: Contents) -> Result<Handle<D>> {
        let named =
            |error| if let Error::OutOfMemory { .. } = error { Error::out_of_memory(info) } else { error };
        let handle = self.allocate_uninitialised(info).map_err(named)?;
        if contents == Contents::Zeros {
            self.clear(&handle, info).map_err(named)?;
        }
        Ok(handle)
    }

    fn allocate_uninitialised(&self, info: &Info) -> Result<Handle<D>> {
        let plan = self.capabilities().plan_for(info);
        let mut held = info.clone();
        held.element = plan.map_or(info.element, |plan| plan.held.into());
        let memory = self.call(|driver| match plan {
            Some(plan @ Plan { image: Some((shape, format)), mosaic, .. }) => {
                let whole = (info.extent, info.layers * info.shape.faces());
                let (extent, slices) = mosaic.map_or(whole, |mosaic| (mosaic.extent(), 1));
                let gathered = self.capabilities().gathers(plan);
                let desc = ImageDesc { shape, extent, slices, levels: info.levels, format, gathered };
                Ok(Memory::Image(driver.image(&desc)?, desc))
            }
            _ => driver.buffer(held.bytes()).map(Memory::Buffer),
        })?;
        let level_blocks = |level| zeroed(info.element.span(info.grid(level)).iter().product());
        let blocks = (held.element != info.element)
            .then(|| (0..info.levels).map(level_blocks).collect())
            .transpose()?;
        Ok(Handle::with_blocks(held, memory, 0, blocks))
    }

    /// Zeroes new storage by driver calls, so that it needs no compiler.
    fn clear(&self, handle: &Handle<D>, info: &Info) -> Result<()> {
        const ZEROS: u32 = 4 << 20;
        let levels = (0..info.levels).map(|level| handle.level(level));
        if let (Some(format), Some(_)) = (info.element.format(), &handle.storage.blocks) {
            let texel = format.decompress(&[0; 16][..format.bytes()], Extent::d1(1))?;
            return levels.into_iter().try_for_each(|level| self.fill_from_host(&level, &texel));
        }
        if let Memory::Buffer(buffer) = handle.memory() {
            // SAFETY: the buffer was allocated with this size.
            return self
                .submit(&[], &[handle], |driver, queue| unsafe { driver.zero(queue, buffer, info.bytes()) });
        }
        let zeros = {
            let mut zeros = self.context().zeros.lock();
            match &*zeros {
                Some(zeros) => zeros.clone(),
                None => zeros.insert(self.bytes(ZEROS.into(), Contents::Zeros)?).clone(),
            }
        };
        for level in levels {
            for (origin, size) in chunks(level.size, level.stored(), ZEROS as usize) {
                let (from, to) = (tight_part(&zeros, 0, size, level.stored()), level.sub(origin, size));
                // SAFETY: the chunk fits the zeros, and has the image's own element.
                unsafe {
                    self.copy_by_driver(from.place, to.place, size, level.stored(), &[&zeros], &[handle])?
                };
            }
        }
        Ok(())
    }

    /// A buffer for Texelle's own use.
    pub(crate) fn bytes(&self, bytes: u64, contents: Contents) -> Result<Handle<D>> {
        let blocks = u32::try_from(bytes.div_ceil(256)).unwrap_or(u32::MAX);
        let desc = VolumeDesc::new(Extent::d1(blocks.max(1)), Element::Plain(256)).label("Texelle's own");
        self.allocate(&Info::volume(self.info(), &desc)?, contents)
    }

    /// This queue's scratch buffer, with at least so many bytes. It is kept for the next operation.
    pub(crate) fn scratch(&self, bytes: u64) -> Result<parking_lot::MappedMutexGuard<'_, Handle<D>>> {
        let (scratch, capturing) =
            (self.0.scratch.lock(), self.call(|driver| driver.is_capturing(self.queue()))?);
        let handle = match scratch.clone().filter(|handle| handle.storage.info.bytes() >= bytes) {
            Some(handle) => handle,
            // Trying would spoil the capture.
            None if capturing => {
                return Err(Error::out_of_memory("scratch that was not prepared before a capture"));
            }
            None => self.bytes(bytes, Contents::Overwritten)?,
        };
        let scratch = MutexGuard::map(scratch, |scratch| scratch.insert(handle));
        if capturing {
            let mut captured = self.0.captured.lock();
            captured.push(scratch.clone());
            captured.dedup_by_key(|handle| Arc::as_ptr(&handle.storage));
        }
        Ok(scratch)
    }

    /// [`Device::run_unchecked`] or [`Device::prepare_unchecked`], where `device` is the one that wraps `self`.
    ///
    /// # Safety
    ///
    /// As for those methods.
    #[doc(hidden)]
    pub unsafe fn run(&self, device: &impl Device, mut op: Op<'_>, mode: Mode) -> Result<()> {
        let ops = crate::operations::Builtins { gpu: self, device, mode };
        match &mut op {
            Op::Write { .. } | Op::Read { .. } if mode == Mode::Prepare => Ok(()),
            Op::Write { from, to } => self.write(from, to),
            Op::Read { from, to } => self.read(from, to),
            Op::Copy { from, to } => ops.copy(*from, to),
            Op::Fill { to, element } => ops.fill(to, element),
            Op::Convert { from, to } => ops.convert(*from, to),
            Op::Sample {
                from: Operand::Texels(from),
                sampler,
                points: Operand::Texels(points),
                lod,
                fetch,
                to: Operand::Texels(to),
                ..
            } => {
                // SAFETY: it is the output.
                ops.sample(*from, *sampler, *points, *lod, *fetch, &mut unsafe { Target::of_output(*to) })
            }
            Op::Warp { from: Operand::Texels(from), sampler, mapping, to: Operand::Texels(to) } => {
                // SAFETY: it is the output.
                ops.warp(*from, *sampler, *mapping, &mut unsafe { Target::of_output(*to) })
            }
            Op::Generate { chain, filter, alpha_weighted } => ops.generate(chain, *filter, *alpha_weighted),
            Op::Prefilter { from, sampler, to } => ops.prefilter(*from, *sampler, to),
            op => Err(Error::unsupported(op.name(), "this backend is older than the operation")),
        }
    }
}
