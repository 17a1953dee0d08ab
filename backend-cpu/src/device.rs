//! The device and its resources.

use std::sync::Arc;

use texelle_core::backend::{Contents, Op, resources};
use texelle_core::{
    Device, DeviceInfo, DeviceKind, Format, Info, Result, SamplerDesc, Shape, Support, Usage,
};

use crate::memory::{MAX_LEVELS, Memory};
use crate::{ops, simd, threads};

/// The host's own cores and memory.
///
/// Each is a context of its own, as a GPU's is: resources go only with the device that made them, and
/// its clones.
#[derive(Clone, Debug)]
pub struct CpuDevice {
    info: Arc<DeviceInfo>,
}

resources! {
    device: CpuDevice, storage: Arc<Memory>,
    texture: CpuTexture, mip_chain: CpuMipChain, volume: CpuVolume, sampler: CpuSampler,
}

impl CpuDevice {
    /// Opens the CPU, which cannot fail.
    pub fn new() -> Self {
        let name =
            format!("{} CPU ({}, threads: {})", std::env::consts::ARCH, simd::name(), threads::count());
        let driver = concat!("Texelle ", env!("CARGO_PKG_VERSION"));
        let mut info = DeviceInfo::new("cpu", name, driver, DeviceKind::Cpu);
        info.limits.mip_chain = 1 << (MAX_LEVELS - 1);
        Self { info: Arc::new(info) }
    }
}

impl Default for CpuDevice {
    fn default() -> Self {
        Self::new()
    }
}

fn allocate(info: &Info, contents: Contents) -> Result<Arc<Memory>> {
    let mut memory = Memory::zeroed(info)?;
    if let (Contents::Zeros, Some(format)) = (contents, info.element.format().filter(|f| f.is_compressed())) {
        ops::decode_zero_blocks(format, memory.decoded_mut())?;
    }
    Ok(Arc::new(memory))
}

impl Device for CpuDevice {
    type Texture = CpuTexture;
    type Sampler = CpuSampler;
    type MipChain = CpuMipChain;
    type Volume = CpuVolume;

    fn info(&self) -> &Arc<DeviceInfo> {
        &self.info
    }

    fn support_unchecked(&self, _: Shape, format: Format, _: Usage) -> Support {
        if format.is_compressed() {
            Support::Emulated("a decoded copy is kept beside the blocks")
        } else {
            Support::Native
        }
    }

    unsafe fn texture_unchecked(&self, info: Info, contents: Contents) -> Result<CpuTexture> {
        let memory = allocate(&info, contents)?;
        // SAFETY: the memory was laid out from `info`.
        Ok(unsafe { CpuTexture::from_parts(self.clone(), info, memory) })
    }

    unsafe fn mip_chain_unchecked(&self, info: Info, contents: Contents) -> Result<CpuMipChain> {
        let memory = allocate(&info, contents)?;
        // SAFETY: the memory was laid out from `info`.
        Ok(unsafe { CpuMipChain::from_parts(self.clone(), info, memory) })
    }

    unsafe fn volume_unchecked(&self, info: Info, contents: Contents) -> Result<CpuVolume> {
        let memory = allocate(&info, contents)?;
        // SAFETY: the memory was laid out from `info`.
        Ok(unsafe { CpuVolume::from_parts(self.clone(), info, memory) })
    }

    fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<CpuSampler> {
        Ok(CpuSampler::new(self.clone(), desc))
    }

    unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()> {
        // SAFETY: the two functions have one contract.
        unsafe { ops::run(op) }
    }
}
