//! Core's backend contract, met for any driver.

use std::fmt::{self, Debug};
use std::sync::Arc;

use texelle_core::backend::{Allocation, Backend, Call, Contents, HostMemory, Op};
use texelle_core::{DeviceInfo, Event, Format, Info, Result, Shape, Support, Usage};

use crate::queue::Mark;
use crate::{Driver, Gpu, Mode};

// SAFETY: `Gpu::submit` orders all work on an allocation, and dropping the allocation waits for that work.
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
        // SAFETY: the two methods have one contract.
        unsafe { Gpu::run(self, &Borrowed(self), op, Mode::Run) }
    }

    unsafe fn prepare(&self, op: Op<'_>) -> Result<()> {
        // SAFETY: the two methods have one contract.
        unsafe { Gpu::run(self, &Borrowed(self), op, Mode::Prepare) }
    }

    unsafe fn start(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: the caller keeps the memory until the event, or until the queue has been drained.
        let queued = unsafe { Backend::run(self, op.pinned()) };
        queued.and_then(|()| self.record()).inspect_err(|_| self.timeline().drain())
    }

    unsafe fn launch(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the two methods have one contract.
        unsafe { Gpu::launch(self, &Borrowed(self), call) }
    }

    unsafe fn compile(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the two methods have one contract.
        unsafe { Gpu::compile(self, &Borrowed(self), call) }
    }

    unsafe fn source(&self, call: &Call<'_>) -> Result<String> {
        // SAFETY: the two methods have one contract.
        unsafe { Gpu::source(self, &Borrowed(self), call) }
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
        self.timeline().finish()
    }

    fn pinned(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        self.call(|driver| driver.pinned(bytes))
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        self.call(D::free_memory)
    }
}

impl<D: Driver> Debug for Gpu<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.info().id, self.info().name)
    }
}

use borrowed::Borrowed;

/// The `Device` that built-in operations launch their kernels on. It lives for one call, and makes no resource.
#[allow(dead_code, unreachable_pub)]
mod borrowed {
    use texelle_core::backend::{Backend, resources};

    #[derive(Clone, Debug)]
    pub struct Borrowed(pub *const dyn Backend);

    resources! { device: Borrowed, texture: Texture, mip_chain: MipChain, volume: Volume, sampler: Sampler }

    // SAFETY: it stands for a reference to a backend, which is `Sync`.
    unsafe impl Send for Borrowed {}
    // SAFETY: as for `Send`.
    unsafe impl Sync for Borrowed {}

    // SAFETY: the pointer never changes.
    unsafe impl texelle_core::Device for Borrowed {
        type Texture = Texture;
        type Sampler = Sampler;
        type MipChain = MipChain;
        type Volume = Volume;

        fn backend(&self) -> &dyn Backend {
            // SAFETY: it does not outlive the call that made it from a reference.
            unsafe { &*self.0 }
        }
    }
}
