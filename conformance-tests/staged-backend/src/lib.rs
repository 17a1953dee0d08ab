//! A backend as it is on its first day: it owns its memory and moves bytes, and stages whatever computes
//! through the CPU backend. `docs/writing-a-backend.md` walks through it.

mod memory;
mod stage;

use std::sync::Arc;

use texelle_core::backend::{Contents, Op, resources};
use texelle_core::{
    Device, DeviceInfo, DeviceKind, Format, Info, Result, SamplerDesc, Shape, Support, Usage,
};
use texelle_cpu::CpuDevice;

use memory::Memory;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-a-backend.md")]
mod manual {}

/// A device whose memory is a few vectors on the host.
#[derive(Clone, Debug)]
pub struct StagedDevice {
    info: Arc<DeviceInfo>,
    cpu: CpuDevice,
}

resources! {
    device: StagedDevice, storage: Arc<Memory>,
    texture: StagedTexture, mip_chain: StagedMipChain, volume: StagedVolume, sampler: StagedSampler,
}

impl StagedDevice {
    /// Opens a context of its own.
    pub fn new() -> Self {
        let mut info = DeviceInfo::new("staged:0", "Staged example", "none", DeviceKind::Cpu);
        // Core refuses what is past a limit, so that no method below has to.
        info.limits.bytes = 1 << 30;
        Self { info: Arc::new(info), cpu: CpuDevice::new() }
    }
}

impl Default for StagedDevice {
    fn default() -> Self {
        Self::new()
    }
}

impl Device for StagedDevice {
    type Texture = StagedTexture;
    type Sampler = StagedSampler;
    type MipChain = StagedMipChain;
    type Volume = StagedVolume;

    fn info(&self) -> &Arc<DeviceInfo> {
        &self.info
    }

    fn support_unchecked(&self, _: Shape, _: Format, usage: Usage) -> Support {
        if usage == Usage::Hold {
            Support::Native
        } else {
            Support::Emulated("staged through the CPU backend")
        }
    }

    unsafe fn texture_unchecked(&self, info: Info, _: Contents) -> Result<StagedTexture> {
        let memory = Memory::zeroed(&info)?;
        // SAFETY: the memory was laid out from `info`.
        Ok(unsafe { StagedTexture::from_parts(self.clone(), info, memory) })
    }

    unsafe fn mip_chain_unchecked(&self, info: Info, _: Contents) -> Result<StagedMipChain> {
        let memory = Memory::zeroed(&info)?;
        // SAFETY: the memory was laid out from `info`.
        Ok(unsafe { StagedMipChain::from_parts(self.clone(), info, memory) })
    }

    unsafe fn volume_unchecked(&self, info: Info, _: Contents) -> Result<StagedVolume> {
        let memory = Memory::zeroed(&info)?;
        // SAFETY: the memory was laid out from `info`.
        Ok(unsafe { StagedVolume::from_parts(self.clone(), info, memory) })
    }

    fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<StagedSampler> {
        Ok(StagedSampler::new(self.clone(), desc))
    }

    unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()> {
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
