//! A device and resources whose backend is chosen at run time.

#[cfg(not(any(feature = "cpu", feature = "cuda", feature = "opencl")))]
mod absent;

use std::any::Any;

use enum_dispatch::enum_dispatch;
use texelle_core::backend::{Allocation, Backend, Wrap};
use texelle_core::{Device, Info, MipChain, PitchedVolume, Resource, Result, Sampler, SamplerDesc, Texture};

/// `enum_dispatch` cannot see a trait of another crate. It learns the methods from these namesakes, and
/// the impls that it writes below then name core's traits.
#[expect(dead_code, reason = "only the macro reads them")]
mod signatures {
    use super::*;

    #[enum_dispatch]
    #[expect(clippy::missing_safety_doc, reason = "core's trait has the contract")]
    unsafe trait Resource {
        fn info(&self) -> &Info;
        fn raw(&self) -> &dyn Any;
        fn backend(&self) -> &dyn Backend;
    }

    #[enum_dispatch]
    trait Sampler {
        fn desc(&self) -> &SamplerDesc;
    }
}

/// Declares an enum with a variant for each backend that is built in.
macro_rules! any {
    ($(#[$attribute:meta])* $name:ident: $cpu:ident, $cuda:ident, $opencl:ident) => {
        $(#[$attribute])*
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum $name {
            /// Of the CPU backend.
            #[cfg(feature = "cpu")]
            Cpu(texelle_cpu::$cpu),
            /// Of the CUDA backend.
            #[cfg(feature = "cuda")]
            Cuda(texelle_cuda::$cuda),
            /// Of the OpenCL backend.
            #[cfg(feature = "opencl")]
            OpenCl(texelle_opencl::$opencl),
            #[cfg(not(any(feature = "cpu", feature = "cuda", feature = "opencl")))]
            #[doc(hidden)]
            Absent(absent::$cpu),
        }
    };
}

/// Evaluates `$body` on the value inside an `$any`, for methods that `enum_dispatch` cannot forward. In the
/// body, `$same` wraps a value in the same backend's variant of `Self`.
macro_rules! each {
    ($value:expr, $any:ident($inner:ident) $(, $same:ident)? => $body:expr) => {
        match $value {
            #[cfg(feature = "cpu")]
            $any::Cpu($inner) => { $(let $same = Self::Cpu;)? $body }
            #[cfg(feature = "cuda")]
            $any::Cuda($inner) => { $(let $same = Self::Cuda;)? $body }
            #[cfg(feature = "opencl")]
            $any::OpenCl($inner) => { $(let $same = Self::OpenCl;)? $body }
            #[cfg(not(any(feature = "cpu", feature = "cuda", feature = "opencl")))]
            $any::Absent($inner) => { $(let $same = Self::Absent;)? $body }
        }
    };
}

/// Only for its `From` and `TryInto` impls.
#[enum_dispatch]
#[allow(dead_code, reason = "only the macro reads it")]
trait Convertible {}

any! {
    /// A device of any backend, from [`open`](crate::open) or from a backend's own device with `into`.
    ///
    /// Match on it to reach what only one backend has.
    #[enum_dispatch(Convertible)]
    #[derive(Clone)]
    AnyDevice: CpuDevice, CudaDevice, OpenClDevice
}

any! {
    /// A texture of an [`AnyDevice`].
    #[enum_dispatch(Resource)]
    #[derive(Clone)]
    AnyTexture: CpuTexture, CudaTexture, OpenClTexture
}

any! {
    /// A sampler of an [`AnyDevice`].
    #[enum_dispatch(Sampler)]
    #[derive(Clone)]
    AnySampler: CpuSampler, CudaSampler, OpenClSampler
}

any! {
    /// A mip chain of an [`AnyDevice`].
    #[enum_dispatch(Resource)]
    #[derive(Clone)]
    AnyMipChain: CpuMipChain, CudaMipChain, OpenClMipChain
}

any! {
    /// A pitched volume of an [`AnyDevice`].
    #[enum_dispatch(Resource)]
    AnyVolume: CpuVolume, CudaVolume, OpenClVolume
}

/// Ties each resource enum to [`AnyDevice`].
macro_rules! of_any_device {
    ($($name:ident from $parts:ty;)*) => {$(
        impl $name {
            /// Returns the device that made it.
            pub fn device(&self) -> AnyDevice {
                each!(self, Self(inner) => inner.device().clone().into())
            }
        }

        impl Wrap<AnyDevice, $parts> for $name {
            unsafe fn wrap(device: &AnyDevice, parts: $parts) -> Self {
                // SAFETY: the caller's promise is about the device inside.
                unsafe { each!(device, AnyDevice(device), same => same(Wrap::wrap(device, parts))) }
            }
        }
    )*};
}

of_any_device! {
    AnyTexture from (Info, Allocation);
    AnyMipChain from (Info, Allocation);
    AnyVolume from (Info, Allocation);
    AnySampler from SamplerDesc;
}

impl Texture for AnyTexture {}

impl PitchedVolume for AnyVolume {}

impl MipChain for AnyMipChain {
    type Texture = AnyTexture;

    fn level(&self, level: u32) -> Result<AnyTexture> {
        each!(self, Self(chain) => chain.level(level).map(Into::into))
    }
}

// SAFETY: the backend is that of the device inside.
unsafe impl Device for AnyDevice {
    type Texture = AnyTexture;
    type Sampler = AnySampler;
    type MipChain = AnyMipChain;
    type Volume = AnyVolume;

    #[inline]
    fn backend(&self) -> &dyn Backend {
        each!(self, Self(device) => device.backend())
    }

    fn fork(&self) -> Result<Self> {
        each!(self, Self(device) => device.fork().map(Into::into))
    }
}
