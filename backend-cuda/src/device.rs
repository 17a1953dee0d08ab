//! Finding devices, and learning what each can do.

use std::ffi::CStr;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute::{self, *};
use texelle_common::{BufferImages, Capabilities, Driver, FormatSet, Gpu, Syntax};
use texelle_core::backend::{Backend, resources};
use texelle_core::{Device, DeviceInfo, DeviceKind, Error, Result, Shape};

use crate::api::{Api, api, call};
use crate::compiler::{Compiler, OPTIONS, Version};
use crate::context::{Context, Foreign};
use crate::conv;
use crate::driver::Cuda;
use crate::installed::compiler_for;
use crate::quirks::{MAX_CHAIN_BYTES, QUIRKS};

/// An NVIDIA GPU through CUDA: its primary context, and a stream.
///
/// Each call leaves the thread's current context as it found it.
#[derive(Clone, Debug)]
pub struct CudaDevice(pub(crate) Gpu<Cuda>);

resources! {
    device: CudaDevice,
    texture: CudaTexture, mip_chain: CudaMipChain, volume: CudaVolume, sampler: CudaSampler,
}

// SAFETY: the backend is a field, which never changes.
unsafe impl Device for CudaDevice {
    type Texture = CudaTexture;
    type Sampler = CudaSampler;
    type MipChain = CudaMipChain;
    type Volume = CudaVolume;

    fn backend(&self) -> &dyn Backend {
        &self.0
    }

    fn fork(&self) -> Result<Self> {
        self.0.fork().map(Self)
    }
}

impl CudaDevice {
    /// Opens the device with this index. It is [`Error::Unavailable`] if there is no driver or no such device.
    pub fn new(index: usize) -> Result<Self> {
        let (api, count) = (api()?, count()?);
        if index >= count {
            return Err(Error::unavailable(
                format_args!("there is no device cuda:{index}"),
                format_args!("this machine has {count}, counted from 0"),
            ));
        }
        let (driver, info) =
            connect(api, Foreign::new(api, "cuDevicePrimaryCtxRetain", || CudaContext::new(index))?)?;
        let queue = driver.queue()?;
        Gpu::new(driver, queue, info).map(Self)
    }

    /// Describes every device, in the order of their indices, without opening any. One that does not answer
    /// is [`DeviceInfo::unusable`].
    pub fn list() -> Result<Vec<DeviceInfo>> {
        let describe = |index| {
            let info = api().and_then(|api| Properties::new(api, index)?.info());
            info.unwrap_or_else(|error| DeviceInfo::unusable(format!("cuda:{index}"), error))
        };
        Ok((0..count()?).map(describe).collect())
    }
}

fn count() -> Result<usize> {
    let (api, mut count) = (api()?, 0);
    // SAFETY: the pointer is to a local.
    unsafe { call!(api, cuDeviceGetCount(&mut count))? };
    Ok(count as usize)
}

/// The driver for a context, and its device's description.
pub(crate) fn connect(api: &'static Api, cudarc: Foreign<Arc<CudaContext>>) -> Result<(Cuda, DeviceInfo)> {
    let device = Properties::new(api, cudarc.ordinal())?;
    let info = device.info()?;
    let architecture = device.architecture;
    let mut capabilities = typical_capabilities(device.driver);
    capabilities.compiler =
        info.kernels.then(|| format!("{} sm_{architecture} {} {OPTIONS:?}", info.name, info.driver));
    capabilities.max_group = info.limits.group;
    capabilities.max_gather = [
        device.get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH)?,
        device.get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT)?,
    ];
    capabilities.processors = device.get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    capabilities.cache_bytes = Some(device.get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into());
    capabilities.local_bytes = device.get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
    capabilities.buffer_images = Some(BufferImages::new(
        [device.get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?.into(), 1],
        [info.limits.pitch_alignment.into(), 1],
        [
            device.get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)?,
            device.get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)?,
        ],
        device.get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)?.into(),
    ));
    let driver = Cuda {
        context: Arc::new(Context { api, cudarc }),
        capabilities: capabilities.with_environment(),
        compiler: device.compiler.clone(),
        kept_images: Default::default(),
        reads_pageable_memory: device
            .get(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)?
            != 0,
    };
    Ok((driver, info))
}

/// What every CUDA device can do under such a driver.
pub(crate) fn typical_capabilities(driver: Version) -> Capabilities {
    // Before these, blocks are decoded on the host, and cubes are 2D arrays that kernels filter.
    let (has_blocks, has_seamless_cubes) = (driver >= Version(11, 5), driver >= Version(11, 6));
    let mut capabilities = Capabilities::new(Syntax::Cuda, None);
    for &shape in Shape::ALL.iter().filter(|shape| has_seamless_cubes || !shape.is_cube()) {
        let takes_blocks = has_blocks && shape.dimensions() > 1;
        let formats = FormatSet::of(|format| {
            conv::array_format(format).is_some() && (takes_blocks || !format.is_compressed())
        });
        capabilities.set_formats(shape, formats);
    }
    capabilities.filtered = FormatSet::of(|format| !format.is_integer() || format.bits() < 32);
    capabilities.describe_nvidia_gpu();
    capabilities.lossless = FormatSet::of(|_| true);
    capabilities.rounds_division = true;
    capabilities.max_group = 1024;
    capabilities.max_chain_bytes = MAX_CHAIN_BYTES;
    capabilities
}

struct Properties {
    api: &'static Api,
    index: usize,
    device: i32,
    /// Such as 90 for `sm_90`.
    architecture: i32,
    driver: Version,
    compiler: Result<Compiler>,
}

impl Properties {
    fn new(api: &'static Api, index: usize) -> Result<Self> {
        let [mut device, mut version, mut major, mut minor] = [0; 4];
        // SAFETY: the pointers are to locals.
        unsafe {
            call!(api, cuDeviceGet(&mut device, index as i32))?;
            call!(api, cuDriverGetVersion(&mut version))?;
            call!(
                api,
                cuDeviceGetAttribute(&mut major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as i32, device)
            )?;
            call!(
                api,
                cuDeviceGetAttribute(&mut minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as i32, device)
            )?;
        }
        let (architecture, driver) = (10 * major + minor, Version(version / 1000, version % 1000 / 10));
        Ok(Self { api, index, device, architecture, driver, compiler: compiler_for(architecture, driver) })
    }

    fn get(&self, attribute: CUdevice_attribute) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(self.api, cuDeviceGetAttribute(&mut value, attribute as i32, self.device))? };
        Ok(value as u32)
    }

    fn least(&self, attributes: &[CUdevice_attribute]) -> Result<u32> {
        attributes.iter().try_fold(u32::MAX, |least, &attribute| Ok(least.min(self.get(attribute)?)))
    }

    fn info(&self) -> Result<DeviceInfo> {
        let (api, mut name, mut memory) = (self.api, [0u8; 256], 0);
        // SAFETY: the pointers are to locals, and the name's has the length given.
        unsafe {
            call!(api, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, self.device))?;
            call!(api, cuDeviceTotalMem_v2(&mut memory, self.device))?;
        }
        let compiler =
            self.compiler.as_ref().map_or("no NVRTC".into(), |it| format!("NVRTC {}", it.nvrtc.version));
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        let driver = format!("CUDA {}, {compiler}", self.driver);
        let mut info = DeviceInfo::new(format!("cuda:{}", self.index), name, driver, DeviceKind::Gpu);
        (info.memory, info.kernels) = (memory as u64, self.compiler.is_ok());
        info.why_no_kernels = self.compiler.clone().err();
        info.integrated = self.get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0;
        info.workarounds = QUIRKS.map(String::from).into();
        info.limits.native_chain_bytes = MAX_CHAIN_BYTES;

        // Every array is a surface too, so it must be within the limits of both.
        let limits = &mut info.limits;
        limits.d1 = self.least(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
        ])?;
        limits.d2 = [
            self.least(&[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
            ])?,
            self.least(&[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
            ])?,
        ];
        limits.d3 = [
            self.least(&[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
            ])?,
            self.least(&[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
            ])?,
            self.least(&[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
            ])?,
        ];
        limits.layer_side = self.least(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH,
        ])?;
        limits.layers = self.least(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
        ])?;
        let mipmapped = [
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH,
        ];
        limits.mip_chain = limits.mip_chain.min(self.least(&mipmapped)?);
        limits.group = self.get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        limits.pitch_alignment = self.get(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?;
        Ok(info)
    }
}
