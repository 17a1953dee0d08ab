//! Core's backend contract, met for any driver.

use std::fmt::{self, Debug};
use std::sync::Arc;

use texelle_core::backend::{Allocation, Backend, Call, Contents, HostMemory, Op};
use texelle_core::{DeviceInfo, Event, Format, Info, Result, Shape, Support, Usage};

use crate::operations::Operations;
use crate::queue::Mark;
use crate::{Driver, Gpu, Mode};

// SAFETY: `Gpu::submit` orders all work on an allocation, and the allocation outlasts that work.
unsafe impl<D: Driver> Backend for Gpu<D> {
    fn info(&self) -> &Arc<DeviceInfo> {
        &self.context().info
    }

    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        self.capabilities().support(shape, format, usage)
    }

    unsafe fn allocate(&self, info: &Info, contents: Contents) -> Result<Allocation> {
        Ok(Arc::new(Gpu::allocate(self, info, contents)?))
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        Operations { gpu: self, mode: Mode::Run }.run(op)
    }

    unsafe fn prepare(&self, op: Op<'_>) -> Result<()> {
        Operations { gpu: self, mode: Mode::Prepare }.run(op)
    }

    unsafe fn start(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: the caller keeps the memory until the event, or until the queue has been drained.
        let queued = unsafe { Backend::run(self, op.pinned()) };
        queued.and_then(|()| self.record()).inspect_err(|_| self.timeline().drain())
    }

    unsafe fn launch(&self, call: &Call<'_>) -> Result<()> {
        self.run_call(call, Mode::Run)
    }

    unsafe fn compile(&self, call: &Call<'_>) -> Result<()> {
        self.run_call(call, Mode::Prepare)
    }

    unsafe fn source(&self, call: &Call<'_>) -> Result<String> {
        self.source_of(call)
    }

    fn record(&self) -> Result<Event> {
        self.timeline().mark().map(Event::new)
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        match event.raw().downcast_ref::<Mark<D>>().filter(|mark| self.timeline().can_follow(mark)) {
            Some(mark) => self.timeline().follow(mark),
            None => event.wait(),
        }
    }

    fn finish(&self) -> Result<()> {
        Gpu::finish(self)
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.call(|driver| driver.pinned(bytes))
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        self.context().dropped.free_unused();
        self.call(D::free_memory)
    }
}

impl<D: Driver> Debug for Gpu<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.info().id, self.info().name)
    }
}
