//! The backends, whether or not they are built in.

use std::fmt::{self, Display};

use texelle_core::backend::Call;
use texelle_core::{Device, DeviceInfo, Error, Extent, Launch, Result};

use crate::AnyDevice;

/// A way to reach devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// NVIDIA's driver, with NVRTC as its compiler.
    Cuda,
    /// Any OpenCL runtime, for a GPU or a CPU.
    OpenCl,
    /// Texelle's own, which needs no driver and runs no kernels.
    Cpu,
}

impl Backend {
    /// Every backend, in the order that `auto` prefers.
    pub const ALL: &[Self] = &[Self::Cuda, Self::OpenCl, Self::Cpu];

    /// Its name in device ids, which is also the name of its feature.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Cpu => "cpu",
        }
    }

    /// Its devices, of which there is at least one; else the error says why, and what to install.
    pub fn devices(self) -> Result<Vec<DeviceInfo>> {
        let listed: Result<Vec<_>> = match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => texelle_cuda::CudaDevice::list(),
            #[cfg(feature = "opencl")]
            Self::OpenCl => texelle_opencl::OpenClDevice::list(),
            #[cfg(feature = "cpu")]
            Self::Cpu => Ok(vec![DeviceInfo::clone(texelle_cpu::CpuDevice::new().info())]),
            #[allow(unreachable_patterns, reason = "for the backends that are left out")]
            _ => Err(self.left_out()),
        };
        Some(listed?).filter(|devices| !devices.is_empty()).ok_or_else(|| {
            Error::unavailable(format_args!("the {self} backend finds no device"), "install a driver for one")
        })
    }

    pub(crate) fn open(self, index: usize) -> Result<AnyDevice> {
        match (self, index) {
            #[cfg(feature = "cuda")]
            (Self::Cuda, index) => texelle_cuda::CudaDevice::new(index).map(Into::into),
            #[cfg(feature = "opencl")]
            (Self::OpenCl, index) => texelle_opencl::OpenClDevice::new(index).map(Into::into),
            #[cfg(feature = "cpu")]
            (Self::Cpu, _) => Ok(texelle_cpu::CpuDevice::new().into()),
            #[allow(unreachable_patterns, reason = "for the backends that are left out")]
            _ => Err(self.left_out()),
        }
    }

    /// Compiles a launch with the backend's compilers, which need no GPU.
    fn compile(self, call: &Call<'_>, wanted: &dyn Fn(&DeviceInfo) -> bool) -> Result<()> {
        match (self, call, wanted) {
            #[cfg(feature = "cuda")]
            (Self::Cuda, call, _) => texelle_cuda::check(call),
            #[cfg(feature = "opencl")]
            (Self::OpenCl, call, wanted) => texelle_opencl::check(call, wanted),
            _ => Err(self.left_out()),
        }
    }

    fn left_out(self) -> Error {
        Error::unavailable(
            format_args!("this program was built without the {self} backend"),
            format_args!("turn on the feature `{self}` of the crate texelle"),
        )
    }
}

impl Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Every device of every backend. [`open`](crate::open) takes the `id` of each.
///
/// [`Backend::devices`] tells why a backend has none.
pub fn devices() -> Vec<DeviceInfo> {
    Backend::ALL.iter().flat_map(|backend| backend.devices().unwrap_or_default()).collect()
}

/// Compiles a launch with every compiler that is installed, runs nothing, and gives the backends whose
/// compilers took it.
///
/// It needs no GPU: NVRTC stands for CUDA, and each installed runtime for OpenCL. The launch may be bound
/// on any device, the CPU backend included, so an engine's CI can catch a spelling that only one vendor
/// takes. A kernel that does not compile is [`Error::Compile`], and no compiler at all is
/// [`Error::Unavailable`].
///
/// ```no_run
/// use texelle::Backend;
/// use texelle::prelude::*;
///
/// let device = texelle::open("cpu")?;
/// let clear = Kernel::builder("clear").output("image").body("tx_store(image, tx_id, 0.0f);").build()?;
/// let image = device.texture(&TextureDesc::d2(1, 1, Format::R32Float))?;
/// let checked = texelle::check_kernel(&device.launch(&clear).output("image", &image), image.extent())?;
/// assert_eq!(checked, [Backend::Cuda, Backend::OpenCl], "a compiler is missing");
/// # Ok::<(), texelle::Error>(())
/// ```
pub fn check_kernel<D: Device>(launch: &Launch<'_, D>, extent: Extent) -> Result<Vec<Backend>> {
    check_kernel_on(launch, extent, |_| true)
}

/// As [`check_kernel`], with NVRTC and only those OpenCL devices that are `wanted`. It leaves out a runtime that is
/// slow, or whose compiler crashes the process.
pub fn check_kernel_on<D: Device>(
    launch: &Launch<'_, D>,
    extent: Extent,
    wanted: impl Fn(&DeviceInfo) -> bool,
) -> Result<Vec<Backend>> {
    launch.with_call(extent, |call| {
        let (mut used, mut reasons) = (Vec::new(), String::new());
        for backend in [Backend::Cuda, Backend::OpenCl] {
            match backend.compile(call, &wanted) {
                Ok(()) => used.push(backend),
                Err(missing @ Error::Unavailable { .. }) => reasons += &format!("\n  {missing}"),
                Err(error) => return Err(error),
            }
        }
        if used.is_empty() {
            return Err(Error::unavailable(
                "no compiler checks kernels",
                format_args!("mend one of these{reasons}"),
            ));
        }
        Ok(used)
    })
}
