//! A device and resources whose backend is chosen at run time.

#[cfg(not(any(feature = "cpu", feature = "cuda", feature = "opencl")))]
mod absent;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use enum_dispatch::enum_dispatch;
use texelle_core::backend::{Call, Contents, HostMemory, Op};
use texelle_core::{
    Device, DeviceInfo, Event, Format, Info, MipChain, PitchedVolume, Resource, Result, Sampler, SamplerDesc,
    Shape, Support, Texture, Usage,
};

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
        unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()>;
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

/// Evaluates `$body` on the value inside, for traits whose associated types `enum_dispatch` cannot take.
macro_rules! each {
    ($any:expr, $inner:ident => $body:expr) => {
        match $any {
            #[cfg(feature = "cpu")]
            Self::Cpu($inner) => $body,
            #[cfg(feature = "cuda")]
            Self::Cuda($inner) => $body,
            #[cfg(feature = "opencl")]
            Self::OpenCl($inner) => $body,
            #[cfg(not(any(feature = "cpu", feature = "cuda", feature = "opencl")))]
            Self::Absent($inner) => $body,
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

macro_rules! know_their_device {
    ($($name:ident),*) => {$(
        impl $name {
            /// The device that made it.
            pub fn device(&self) -> AnyDevice {
                each!(self, inner => inner.device().clone().into())
            }
        }
    )*};
}
know_their_device!(AnyTexture, AnySampler, AnyMipChain, AnyVolume);

impl Texture for AnyTexture {}

impl PitchedVolume for AnyVolume {}

impl MipChain for AnyMipChain {
    type Texture = AnyTexture;

    fn level(&self, level: u32) -> Result<AnyTexture> {
        each!(self, chain => chain.level(level).map(Into::into))
    }
}

/// It forwards all that a backend writes or may override. The rest validates, and then calls these.
impl Device for AnyDevice {
    type Texture = AnyTexture;
    type Sampler = AnySampler;
    type MipChain = AnyMipChain;
    type Volume = AnyVolume;

    #[inline]
    fn info(&self) -> &Arc<DeviceInfo> {
        each!(self, device => device.info())
    }

    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        each!(self, device => device.support(shape, format, usage))
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        each!(self, device => device.free_memory())
    }

    fn fork(&self) -> Result<Self> {
        each!(self, device => device.fork().map(Into::into))
    }

    fn record(&self) -> Result<Event> {
        each!(self, device => device.record())
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        each!(self, device => device.wait_for(event))
    }

    fn finish(&self) -> Result<()> {
        each!(self, device => device.finish())
    }

    fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        each!(self, device => device.time(work))
    }

    fn support_unchecked(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        each!(self, device => device.support_unchecked(shape, format, usage))
    }

    unsafe fn texture_unchecked(&self, info: Info, contents: Contents) -> Result<AnyTexture> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.texture_unchecked(info, contents).map(Into::into)) }
    }

    unsafe fn mip_chain_unchecked(&self, info: Info, contents: Contents) -> Result<AnyMipChain> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.mip_chain_unchecked(info, contents).map(Into::into)) }
    }

    unsafe fn volume_unchecked(&self, info: Info, contents: Contents) -> Result<AnyVolume> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.volume_unchecked(info, contents).map(Into::into)) }
    }

    fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<AnySampler> {
        each!(self, device => device.sampler_unchecked(desc).map(Into::into))
    }

    #[inline]
    unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.run_unchecked(op)) }
    }

    unsafe fn start_unchecked(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.start_unchecked(op)) }
    }

    unsafe fn prepare_unchecked(&self, op: Op<'_>) -> Result<()> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.prepare_unchecked(op)) }
    }

    #[inline]
    unsafe fn launch_unchecked(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.launch_unchecked(call)) }
    }

    unsafe fn compile_unchecked(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.compile_unchecked(call)) }
    }

    unsafe fn source_unchecked(&self, call: &Call<'_>) -> Result<String> {
        // SAFETY: the caller's promise is about the device inside.
        unsafe { each!(self, device => device.source_unchecked(call)) }
    }

    fn pinned_memory(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        each!(self, device => device.pinned_memory(bytes))
    }
}
