//! A device on which tiles run without a GPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use texelle::backend::{Allocation, Backend, Contents, Method, Op, Separable, resources};
use texelle::cpu::CpuDevice;
use texelle::{Device, DeviceInfo, Extent, Format, Info, Result, Shape, Support, Usage};

/// The CPU backend as a GPU, with memory of its own and any limits. It counts the warps that it is given, and
/// keeps the most bytes that any operation would take on a GPU.
#[derive(Clone, Debug)]
pub struct Limited(CpuDevice, pub Arc<DeviceInfo>, pub Arc<AtomicU32>, pub Arc<AtomicU64>);

impl Limited {
    pub fn new() -> Self {
        Self::with(|_| ())
    }

    pub fn with(limit: impl FnOnce(&mut texelle::Limits)) -> Self {
        Self::described(|info| limit(&mut info.limits))
    }

    pub fn described(change: impl FnOnce(&mut DeviceInfo)) -> Self {
        let cpu = CpuDevice::new();
        let mut info = DeviceInfo::clone(cpu.info());
        info.host_arrays = false;
        change(&mut info);
        Self(cpu, info.into(), Arc::default(), Arc::default())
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
        self.3.fetch_max(bytes_used(&op), Relaxed);
        // SAFETY: the resources are the CPU backend's.
        unsafe { self.0.backend().run(op) }
    }
}

/// The bytes of an operation's resources, and of the floats between its passes.
fn bytes_used(op: &Op<'_>) -> u64 {
    let stored: u64 = op.sources().chain(op.targets()).map(|source| source.info().bytes()).sum();
    let Op::Separable { plan: plan @ Separable { method: Method::Blend, .. }, .. } = op else {
        return stored;
    };
    let between = plan.stages(plan.size).take(plan.passes().count()).skip(1);
    let texels: u64 = between.map(|size| Extent::new(size, 3).count()).sum();
    stored + texels * u64::from(plan.entries * plan.blended_channels()) * if plan.double { 8 } else { 4 }
}
