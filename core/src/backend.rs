//! What a backend needs and a user does not. `docs/writing-a-backend.md` shows how the parts fit.

pub use crate::declare_resources as resources;
pub use crate::kernel::{Arg, Binding, Call, KernelDesc, Type};
pub use crate::memory::zeroed;
pub use crate::operations::frame::Frame;
pub use crate::operations::points::{Fetch, Lod};
pub use crate::operations::transform::Mapping;
pub use crate::operations::window::{Window, chunks};
pub use crate::operations::{Host, Op};
pub use crate::queue::event::RawEvent;
pub use crate::queue::transfer::HostMemory;
pub use crate::resources::table::table_state;

/// The constants of exact arithmetic, which every backend takes from here so that their bits agree.
pub mod exact {
    pub use crate::exact::*;
}

/// What new storage must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contents {
    /// Zero bytes.
    Zeros,
    /// Anything: all of it is written before any of it is read.
    Overwritten,
}

/// Declares a backend's texture, mip chain, volume and sampler types.
///
/// Each resource holds its device, its [`Info`](crate::Info) and a `Clone` handle to the storage, which
/// is what [`Resource::raw`](crate::Resource::raw) gives. The declaring crate makes them with
/// `unsafe fn from_parts(device, info, storage)`, where it promises that `info` is true of `storage`,
/// and a sampler with `new(device, desc)`.
#[macro_export]
#[doc(hidden)]
macro_rules! declare_resources {
    (
        device: $device:ident, storage: $storage:ty,
        texture: $texture:ident, mip_chain: $chain:ident, volume: $volume:ident, sampler: $sampler:ident $(,)?
    ) => {
        $crate::declare_resources!(@resource $device, $storage, "texture", $texture, Clone);
        $crate::declare_resources!(@resource $device, $storage, "mip chain", $chain, Clone);
        $crate::declare_resources!(@resource $device, $storage, "pitched volume", $volume,);

        impl $crate::Texture for $texture {}
        impl $crate::PitchedVolume for $volume {}
        impl $crate::MipChain for $chain {
            type Texture = $texture;

            fn level(&self, level: u32) -> $crate::Result<$texture> {
                Ok($texture { info: self.info.level(level)?, storage: self.storage.clone(), device: self.device.clone() })
            }
        }

        #[doc = concat!("A sampler of a [`", stringify!($device), "`].")]
        #[derive(Clone)]
        pub struct $sampler {
            desc: $crate::SamplerDesc,
            device: $device,
        }

        impl $sampler {
            pub(crate) fn new(device: $device, desc: $crate::SamplerDesc) -> Self {
                Self { desc, device }
            }

            /// The device that made it.
            pub fn device(&self) -> &$device {
                &self.device
            }
        }

        impl $crate::Sampler for $sampler {
            fn desc(&self) -> &$crate::SamplerDesc {
                &self.desc
            }
        }

        impl ::std::fmt::Debug for $sampler {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Debug::fmt(&self.desc, f)
            }
        }
    };
    (@resource $device:ident, $storage:ty, $noun:literal, $name:ident, $($derive:ident)?) => {
        #[doc = concat!("A ", $noun, " of a [`", stringify!($device), "`].")]
        $(#[derive($derive)])?
        pub struct $name {
            info: $crate::Info,
            pub(crate) storage: $storage,
            device: $device,
        }

        impl $name {
            /// # Safety
            ///
            /// `info` is true of `storage`, which is on `device`.
            pub(crate) unsafe fn from_parts(device: $device, info: $crate::Info, storage: $storage) -> Self {
                Self { info, storage, device }
            }

            /// The device that made it, whose queue its own methods use.
            pub fn device(&self) -> &$device {
                &self.device
            }
        }

        // SAFETY: the caller of `from_parts` vouched for `info`, and no field ever changes.
        unsafe impl $crate::Resource for $name {
            #[inline]
            fn info(&self) -> &$crate::Info {
                &self.info
            }

            #[inline]
            fn raw(&self) -> &dyn ::std::any::Any {
                &self.storage
            }

            unsafe fn run_unchecked(&self, op: $crate::backend::Op<'_>) -> $crate::Result<()> {
                // SAFETY: the two methods have one contract.
                unsafe { $crate::Device::run_unchecked(&self.device, op) }
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, "{} on {}", self.info, self.info.device.id)
            }
        }
    };
}
