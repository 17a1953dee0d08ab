//! A backend as it is on its first day: it owns its memory and moves bytes, and stages whatever computes
//! through the CPU backend. `docs/writing-a-backend.md` walks through it.

mod memory;
mod stage;

use std::sync::Arc;

use texelle_core::backend::{Allocation, Backend, Contents, Op, resources};
use texelle_core::{Device, DeviceInfo, DeviceKind, Format, Info, Result, Shape, Support, Usage};
use texelle_cpu::CpuDevice;

use memory::Memory;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-a-backend.md")]
mod manual {}

/// A device whose memory is a few vectors on the host.
#[derive(Clone, Debug)]
pub struct StagedDevice(Staged);

resources! {
    device: StagedDevice,
    texture: StagedTexture, mip_chain: StagedMipChain, volume: StagedVolume, sampler: StagedSampler,
}

// SAFETY: the backend is a field, which never changes.
unsafe impl Device for StagedDevice {
    type Texture = StagedTexture;
    type Sampler = StagedSampler;
    type MipChain = StagedMipChain;
    type Volume = StagedVolume;

    fn backend(&self) -> &dyn Backend {
        &self.0
    }
}

impl StagedDevice {
    /// Opens a context of its own.
    pub fn new() -> Self {
        let mut info = DeviceInfo::new("staged:0", "Staged example", "none", DeviceKind::Cpu);
        // Core refuses what is past a limit, so that no method below has to.
        info.limits.bytes = 1 << 30;
        Self(Staged { info: Arc::new(info), cpu: CpuDevice::new() })
    }
}

impl Default for StagedDevice {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Debug)]
struct Staged {
    info: Arc<DeviceInfo>,
    cpu: CpuDevice,
}

// SAFETY: memory is laid out from its `Info`, and each call is done when it returns.
unsafe impl Backend for Staged {
    fn info(&self) -> &Arc<DeviceInfo> {
        &self.info
    }

    fn support(&self, _: Shape, _: Format, usage: Usage) -> Support {
        if usage == Usage::Hold {
            Support::Native
        } else {
            Support::Emulated("staged through the CPU backend")
        }
    }

    unsafe fn allocate(&self, info: &Info, _: Contents) -> Result<Allocation> {
        Ok(Arc::new(Memory::zeroed(info)?))
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        match op {
            Op::Write { from, to } => memory::visit(&to, |row, y, z| {
                row.copy_from_slice(&from.bytes[y * from.row_pitch + z * from.slice_pitch..][..row.len()]);
            }),
            Op::Read { from, to } => memory::visit(&from, |row, y, z| {
                to.bytes[y * to.row_pitch + z * to.slice_pitch..][..row.len()].copy_from_slice(row);
            }),
            Op::Fill { to, element } => memory::visit(&to, |row, _, _| {
                row.chunks_mut(element.len()).for_each(|place| place.copy_from_slice(element));
            }),
            Op::Copy { from, to } => memory::write(&to, &memory::read(&from)),
            // SAFETY: the caller vouches for the operation.
            _ => unsafe { stage::run(&self.cpu, op)? },
        }
        Ok(())
    }
}
