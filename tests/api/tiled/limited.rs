//! A device on which tiles run without a GPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use texelle::backend::{Allocation, Backend, Contents, Op, resources};
use texelle::cpu::CpuDevice;
use texelle::{Device, DeviceInfo, Format, Info, Result, Shape, Support, Usage};

/// The CPU backend as a GPU, with memory of its own and any limits. It counts the warps that it is given.
#[derive(Clone, Debug)]
pub struct Limited(CpuDevice, pub Arc<DeviceInfo>, pub Arc<AtomicU32>);

impl Limited {
    pub fn new() -> Self {
        Self::with(|_| ())
    }

    pub fn with(limit: impl FnOnce(&mut texelle::Limits)) -> Self {
        let cpu = CpuDevice::new();
        let mut info = DeviceInfo::clone(cpu.info());
        info.host_arrays = false;
        limit(&mut info.limits);
        Self(cpu, info.into(), Arc::default())
    }
}

resources! {
    device: Limited,
    texture: LimitedTexture, mip_chain: LimitedMipChain, volume: LimitedVolume, sampler: LimitedSampler,
}

// SAFETY: it is its own backend.
unsafe impl Device for Limited {
    type Texture = LimitedTexture;
    type Sampler = LimitedSampler;
    type MipChain = LimitedMipChain;
    type Volume = LimitedVolume;

    fn backend(&self) -> &dyn Backend {
        self
    }
}

// SAFETY: the CPU backend holds the memory and does the work.
unsafe impl Backend for Limited {
    fn info(&self) -> &Arc<DeviceInfo> {
        &self.1
    }

    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        self.0.support(shape, format, usage)
    }

    unsafe fn allocate(&self, info: &Info, contents: Contents) -> Result<Allocation> {
        // SAFETY: the CPU backend takes any description.
        unsafe { self.0.backend().allocate(info, contents) }
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        self.2.fetch_add(matches!(op, Op::Warp { .. }).into(), Relaxed);
        // SAFETY: the resources are the CPU backend's.
        unsafe { self.0.backend().run(op) }
    }
}
