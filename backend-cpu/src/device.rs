//! The device and its resources.

use std::ptr::NonNull;
use std::sync::Arc;

use texelle_core::backend::{Allocation, Backend, Contents, Op, resources};
use texelle_core::{
    Device, DeviceInfo, DeviceKind, Format, Info, Levels, Result, Shape, Support, TextureDesc, Usage,
};

use crate::memory::{MAX_LEVELS, Memory};
use crate::{ops, simd, threads};

/// The host's own cores and memory.
///
/// Each is a context of its own, as a GPU's is: resources go only with the device that made them, and
/// its clones.
#[derive(Clone, Debug)]
pub struct CpuDevice(Cpu);

resources! {
    device: CpuDevice,
    texture: CpuTexture, mip_chain: CpuMipChain, volume: CpuVolume, sampler: CpuSampler,
}

// SAFETY: the backend is a field, which never changes.
unsafe impl Device for CpuDevice {
    type Texture = CpuTexture;
    type Sampler = CpuSampler;
    type MipChain = CpuMipChain;
    type Volume = CpuVolume;

    fn backend(&self) -> &dyn Backend {
        &self.0
    }
}

impl CpuDevice {
    /// Opens the CPU, which cannot fail.
    pub fn new() -> Self {
        let name = format!(
            "{} CPU ({}, threads: {})",
            std::env::consts::ARCH,
            simd::name(),
            threads::thread_count()
        );
        let driver = concat!("Texelle ", env!("CARGO_PKG_VERSION"));
        let mut info = DeviceInfo::new("cpu", name, driver, DeviceKind::Cpu);
        info.limits.mip_chain = 1 << (MAX_LEVELS - 1);
        info.host_arrays = true;
        Self(Cpu { info: Arc::new(info) })
    }

    /// Host memory as a mip chain, from the start and the row and slice pitch of each level. It copies nothing.
    ///
    /// # Safety
    ///
    /// The format is not compressed, the levels are no more than a full chain's, and each holds its texels in rows and
    /// slices that lie apart. While the chain, a clone or a level of it lives, the memory is lent to it: exclusively, if
    /// it is `writable`.
    #[doc(hidden)]
    pub unsafe fn adopt(
        &self,
        desc: &TextureDesc,
        levels: &[(NonNull<u8>, [usize; 2])],
        writable: bool,
    ) -> Result<CpuMipChain> {
        let mut info = Info::texture(Device::info(self), desc, Levels::Count(levels.len() as u32))?;
        info.writable = writable;
        let memory = Memory::adopted(&info, levels);
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe { CpuMipChain::from_parts(self.clone(), info, memory) })
    }
}

impl Default for CpuDevice {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Debug)]
struct Cpu {
    info: Arc<DeviceInfo>,
}

// SAFETY: memory is laid out from its `Info`, and each call is done when it returns.
unsafe impl Backend for Cpu {
    fn info(&self) -> &Arc<DeviceInfo> {
        &self.info
    }

    fn support(&self, _: Shape, format: Format, _: Usage) -> Support {
        if format.is_compressed() {
            Support::Emulated("a decoded copy is kept beside the blocks")
        } else {
            Support::Native
        }
    }

    unsafe fn allocate(&self, info: &Info, contents: Contents) -> Result<Allocation> {
        let mut memory = Memory::zeroed(info)?;
        if let (Contents::Zeros, Some(format)) =
            (contents, info.element.format().filter(|f| f.is_compressed()))
        {
            ops::decode_zero_blocks(format, memory.decoded_mut())?;
        }
        Ok(Arc::new(memory))
    }

    unsafe fn run(&self, op: Op<'_>) -> Result<()> {
        // SAFETY: the two functions have one contract.
        unsafe { ops::run(op) }
    }
}
