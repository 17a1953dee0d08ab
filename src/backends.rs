//! The backends, whether or not they are built in.

use std::fmt::{self, Display};

use texelle_core::{DeviceInfo, Error, Result};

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
            #[cfg(feature = "cpu")]
            Self::Cpu => Ok(vec![DeviceInfo::clone(crate::Device::info(&texelle_cpu::CpuDevice::new()))]),
            #[allow(unreachable_patterns, reason = "for the backends that are left out")]
            _ => Err(self.left_out()),
        };
        Some(listed?).filter(|devices| !devices.is_empty()).ok_or_else(|| {
            Error::unavailable(format_args!("the {self} backend finds no device"), "install a driver for one")
        })
    }

    pub(crate) fn open(self, index: usize) -> Result<AnyDevice> {
        match (self, index) {
            #[cfg(feature = "cpu")]
            (Self::Cpu, _) => Ok(texelle_cpu::CpuDevice::new().into()),
            #[allow(unreachable_patterns, reason = "for the backends that are left out")]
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
