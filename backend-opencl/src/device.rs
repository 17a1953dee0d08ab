//! Finding devices, and learning what each can do.

use std::ptr::{null, null_mut};

use cl3::device::*;
use cl3::info_type::InfoType;
use cl3::memory::{CL_MEM_READ_WRITE, get_supported_image_formats};
use cl3::platform::{CL_PLATFORM_NAME, get_platform_ids, get_platform_info};
use parking_lot::Mutex;
use texelle_common::{BufferImages, Capabilities, Driver, FormatSet, Gpu, Syntax};
use texelle_core::backend::{Backend, resources};
use texelle_core::{Device, DeviceInfo, DeviceKind, Error, Result, Shape};

use crate::api::{During, INSTALL, Owned};
use crate::driver::OpenCl;
use crate::quirks::{QUIRKS, Runtime};
use crate::{compiler, conv};

/// A device through OpenCL: a context, and an in-order command queue.
#[derive(Clone, Debug)]
pub struct OpenClDevice(pub(crate) Gpu<OpenCl>);

resources! {
    device: OpenClDevice,
    texture: OpenClTexture, mip_chain: OpenClMipChain, volume: OpenClVolume, sampler: OpenClSampler,
}

// SAFETY: the backend is a field, which never changes.
unsafe impl Device for OpenClDevice {
    type Texture = OpenClTexture;
    type Sampler = OpenClSampler;
    type MipChain = OpenClMipChain;
    type Volume = OpenClVolume;

    fn backend(&self) -> &dyn Backend {
        &self.0
    }

    fn fork(&self) -> Result<Self> {
        self.0.fork().map(Self)
    }
}

impl OpenClDevice {
    /// Opens the device with this index, counted across all platforms. It is [`Error::Unavailable`] if there is
    /// no loader or no such device.
    pub fn new(index: usize) -> Result<Self> {
        let devices = devices()?;
        let missing = || {
            Error::unavailable(
                format_args!("there is no device opencl:{index}"),
                format_args!("this machine has {}, counted from 0", devices.len()),
            )
        };
        let device = *devices.get(index).ok_or_else(missing)?;
        let (driver, info) = connect(new_context(device)?, device, index)?;
        let queue = driver.queue()?;
        Gpu::new(driver, queue, info).map(Self)
    }

    /// Describes every device, in the order of their indices, without opening any. One that does not answer
    /// is [`DeviceInfo::unusable`].
    pub fn list() -> Result<Vec<DeviceInfo>> {
        let describe = |(index, device)| {
            let info = Properties(device).info(index);
            info.unwrap_or_else(|error| DeviceInfo::unusable(format!("opencl:{index}"), error))
        };
        Ok(devices()?.into_iter().enumerate().map(describe).collect())
    }
}

/// Every device of every platform. There is at least one.
pub(crate) fn devices() -> Result<Vec<cl_device_id>> {
    const PLATFORM_NOT_FOUND: i32 = -1001;
    // PoCL's first enumeration fails if two threads race through it.
    static ENUMERATING: Mutex<()> = Mutex::new(());
    let _alone = ENUMERATING.lock();
    #[cfg(target_os = "linux")]
    crate::quirks::bind_rusticl_early();
    let platforms = get_platform_ids()
        .or_else(|code| if code == PLATFORM_NOT_FOUND { Ok(Vec::new()) } else { Err(code) });
    let mut devices = Vec::new();
    for platform in platforms.during("clGetPlatformIDs")? {
        // One broken runtime must not hide the others.
        match get_device_ids(platform, CL_DEVICE_TYPE_ALL).during("clGetDeviceIDs") {
            Ok(found) => devices.extend(found),
            Err(error) => log::warn!("passing over an OpenCL platform: {error}"),
        }
    }
    if devices.is_empty() {
        Err(Error::unavailable("the OpenCL loader has no platform with a device", INSTALL))
    } else {
        Ok(devices)
    }
}

pub(crate) fn new_context(device: cl_device_id) -> Result<Owned> {
    Owned::new(
        cl3::context::create_context(&[device], null(), None, null_mut()),
        "clCreateContext",
        cl3::context::release_context,
    )
}

/// The driver for a device of a context, and its description.
pub(crate) fn connect(context: Owned, device: cl_device_id, index: usize) -> Result<(OpenCl, DeviceInfo)> {
    let properties = Properties(device);
    // Its platform would crash in the calls that it lacks.
    properties.too_old()?.map_or(Ok(()), Err)?;
    let (info, runtime) = (properties.info(index)?, properties.runtime()?);
    let rounds_division =
        properties.get::<u64>(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let compiler = format!("{} {} {:?}", info.name, info.driver, compiler::options(rounds_division));
    let mut capabilities = Capabilities::new(Syntax::OpenCl, info.kernels.then_some(compiler));
    (capabilities.rounds_division, capabilities.tight_image_copies) = (rounds_division, true);
    (capabilities.gpu, capabilities.max_group) = (info.kind == DeviceKind::Gpu, info.limits.group);
    capabilities.long_atomics = properties.has_extension("cl_khr_int64_base_atomics")?;
    capabilities.processors = properties.get(CL_DEVICE_MAX_COMPUTE_UNITS)?;
    capabilities.local_bytes =
        properties.get::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)?.try_into().unwrap_or(u32::MAX);
    capabilities.parameter_bytes = properties.get(CL_DEVICE_MAX_PARAMETER_SIZE)?;
    // Some runtimes report one processor's own cache here, and no shared cache is as small as that.
    capabilities.cache_bytes =
        Some(properties.get(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)?).filter(|&bytes| bytes >= 1 << 20);
    if runtime.is_nvidia() {
        capabilities.describe_nvidia_gpu();
        // It reports the sum of the processors' own caches. The A100 and H100 share 380 KiB for each processor.
        capabilities.cache_bytes = Some(u64::from(capabilities.processors) * (380 << 10));
    }

    if properties.has_images()? {
        let writes_3d = properties.has_extension("cl_khr_3d_image_writes")?;
        for &shape in
            Shape::ALL.iter().filter(|&&shape| !shape.is_cube() && (writes_3d || shape != Shape::D3))
        {
            let listed = get_supported_image_formats(context.raw, CL_MEM_READ_WRITE, conv::image_type(shape))
                .during("clGetSupportedImageFormats")?;
            let key = |format: &cl3::types::cl_image_format| {
                (format.image_channel_order, format.image_channel_data_type)
            };
            let formats = FormatSet::of(|format| {
                conv::image_format(format)
                    .is_some_and(|format| listed.iter().any(|other| key(other) == key(&format)))
            });
            capabilities.set_formats(shape, formats);
        }
        capabilities.filtered = FormatSet::of(|format| !format.is_integer());
        if runtime.is_nvidia() {
            // Its image units pass 32-bit floats through untouched; halves they convert.
            capabilities.lossless =
                FormatSet::of(|format| capabilities.lossless.contains(format) || format.bits() == 32);
        }
        capabilities.buffer_images = properties.buffer_images()?;
    }
    QUIRKS
        .iter()
        .filter(|quirk| (quirk.applies)(&runtime))
        .for_each(|quirk| (quirk.work_around)(&mut capabilities));

    // PoCL has a cache of its own, and compiles once more when it is asked for a binary.
    let (samplers, mapping_queue, caches_binaries) = (Mutex::default(), Mutex::default(), !runtime.is_pocl());
    Ok((
        OpenCl {
            samplers,
            mapping_queue,
            context,
            device: device as usize,
            capabilities: capabilities.with_environment(),
            caches_binaries,
            #[cfg(all(unix, feature = "external-memory"))]
            is_nvidia: runtime.is_nvidia(),
            understates_groups: runtime.understates_groups(),
            options: compiler::options(rounds_division),
        },
        info,
    ))
}

fn first_two_numbers(text: &str) -> (u32, u32) {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

pub(crate) struct Properties(pub cl_device_id);

impl Properties {
    pub fn get<T: From<InfoType>>(&self, name: cl_device_info) -> Result<T> {
        get_device_info(self.0, name).during("clGetDeviceInfo").map(T::from)
    }

    fn size(&self, name: cl_device_info) -> Result<u32> {
        Ok(self.get::<usize>(name)?.min(texelle_core::Extent::MAX_AXIS as usize) as u32)
    }

    fn has_images(&self) -> Result<bool> {
        Ok(self.get::<u32>(CL_DEVICE_IMAGE_SUPPORT)? != 0)
    }

    pub fn has_extension(&self, extension: &str) -> Result<bool> {
        Ok(self.get::<String>(CL_DEVICE_EXTENSIONS)?.split_whitespace().any(|name| name == extension))
    }

    /// Why the device cannot be used, if it or its compiler is from before OpenCL 1.2.
    fn too_old(&self) -> Result<Option<Error>> {
        // Both answers start with words and then a version. OpenCL 1.0 lacks the second query.
        for query in [CL_DEVICE_VERSION, CL_DEVICE_OPENCL_C_VERSION] {
            let version = self.get::<String>(query)?;
            if matches!(first_two_numbers(&version), (1, 0 | 1)) {
                let missing = format_args!("the device has {}, and Texelle needs 1.2", version.trim());
                return Ok(Some(Error::unavailable(
                    missing,
                    "install a newer driver, such as Mesa's rusticl",
                )));
            }
        }
        Ok(None)
    }

    fn runtime(&self) -> Result<Runtime> {
        let platform = self.get::<isize>(CL_DEVICE_PLATFORM)?;
        let platform = get_platform_info(platform as _, CL_PLATFORM_NAME).during("clGetPlatformInfo")?.into();
        let version = first_two_numbers(&self.get::<String>(CL_DRIVER_VERSION)?);
        Ok(Runtime { platform, device: self.get(CL_DEVICE_NAME)?, version })
    }

    fn buffer_images(&self) -> Result<Option<BufferImages>> {
        if !self.has_images()? || !self.has_extension("cl_khr_image2d_from_buffer")? {
            return Ok(None);
        }
        // Images count their alignments in texels, and sub-buffers in bits.
        let at_least_one = |name| self.get::<u32>(name).map(|n| u64::from(n.max(1)));
        Ok(Some(BufferImages::new(
            [
                at_least_one(CL_DEVICE_MEM_BASE_ADDR_ALIGN)?.div_ceil(8),
                at_least_one(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT)?,
            ],
            [1, at_least_one(CL_DEVICE_IMAGE_PITCH_ALIGNMENT)?],
            [self.size(CL_DEVICE_IMAGE2D_MAX_WIDTH)?, self.size(CL_DEVICE_IMAGE2D_MAX_HEIGHT)?],
            i32::MAX as u64,
        )))
    }

    fn info(&self, index: usize) -> Result<DeviceInfo> {
        let runtime = self.runtime()?;
        let kind = match self.get::<u64>(CL_DEVICE_TYPE)? {
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            _ => DeviceKind::Other,
        };
        let driver = format!("{} {}", runtime.platform, self.get::<String>(CL_DRIVER_VERSION)?);
        let mut info = DeviceInfo::new(
            format!("opencl:{index}"),
            self.get::<String>(CL_DEVICE_NAME)?.trim(),
            driver,
            kind,
        );
        info.memory = self.get(CL_DEVICE_GLOBAL_MEM_SIZE)?;
        info.why_no_kernels = self.too_old()?;
        if info.why_no_kernels.is_some() {
            return Ok(info);
        }
        info.kernels = self.get::<u32>(CL_DEVICE_COMPILER_AVAILABLE)? != 0;
        // OpenCL 2.0 deprecated this query without a successor.
        info.integrated = self.get::<u32>(CL_DEVICE_HOST_UNIFIED_MEMORY)? != 0;
        let no_doubles = std::env::var_os("TEXELLE_NO_DOUBLES").is_some_and(|value| value == "1");
        info.doubles = self.has_extension("cl_khr_fp64")? && !no_doubles;
        info.denormals = self.get::<u64>(CL_DEVICE_SINGLE_FP_CONFIG)? & CL_FP_DENORM != 0;
        let mut claims = Capabilities::new(Syntax::OpenCl, None);
        for quirk in QUIRKS.iter().filter(|quirk| (quirk.applies)(&runtime)) {
            info.workarounds.push(quirk.evidence.into());
            (quirk.work_around)(&mut claims);
        }

        let limits = &mut info.limits;
        limits.native_texture_bytes = claims.max_image_bytes;
        limits.native_chain_bytes = claims.max_image_bytes.min(claims.max_chain_bytes);
        limits.bytes = self.get(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?;
        limits.group = self.size(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.min(limits.group);
        // A group may lie all along x or all along y. None is deeper than the 64 that GPUs allow.
        let sides = self.get::<Vec<usize>>(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        limits.group =
            sides.iter().take(2).fold(limits.group as usize, |least, &side| least.min(side)) as u32;
        if self.has_images()? {
            limits.d2 = [self.size(CL_DEVICE_IMAGE2D_MAX_WIDTH)?, self.size(CL_DEVICE_IMAGE2D_MAX_HEIGHT)?];
            limits.d3 = [
                self.size(CL_DEVICE_IMAGE3D_MAX_WIDTH)?,
                self.size(CL_DEVICE_IMAGE3D_MAX_HEIGHT)?,
                self.size(CL_DEVICE_IMAGE3D_MAX_DEPTH)?,
            ];
            (limits.d1, limits.layer_side, limits.layers) =
                (limits.d2[0], limits.d2[0].min(limits.d2[1]), self.size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE)?);
        }
        if let Some(terms) = self.buffer_images()? {
            (limits.pitch_alignment, limits.pitch_texels) =
                (4 * terms.pitch[1].min(64) as u32, terms.pitch[1] as u32);
        }
        Ok(info)
    }
}
