//! The resource types of a backend. They differ only in name, so that each backend can add methods of its own.

use crate::Info;
use crate::backend::Allocation;

/// Makes a resource of the device `D` from its parts: an [`Info`] and its allocation, or a sampler's descriptor.
///
/// [`resources!`](crate::backend::resources) implements it.
pub trait Wrap<D, Parts = (Info, Allocation)> {
    /// Wraps the parts, and calls no driver.
    ///
    /// # Safety
    ///
    /// The `Info` is true of the allocation, which is on `device` and in no other resource, and describes this
    /// kind of resource. A sampler's descriptor has been checked.
    unsafe fn wrap(device: &D, parts: Parts) -> Self;
}

/// Declares the texture, mip chain, volume and sampler types of a [`Device`](crate::Device).
///
/// To adopt memory that it did not allocate, the declaring crate calls `unsafe fn from_parts(device, info, storage)`
/// on one of the first three.
#[macro_export]
#[doc(hidden)]
macro_rules! declare_resources {
    (
        device: $device:ident,
        texture: $texture:ident, mip_chain: $chain:ident, volume: $volume:ident, sampler: $sampler:ident $(,)?
    ) => {
        $crate::declare_resources!(@resource $device, "texture", $texture, Clone);
        $crate::declare_resources!(@resource $device, "mip chain", $chain, Clone);
        $crate::declare_resources!(@resource $device, "pitched volume", $volume,);

        impl $crate::Texture for $texture {}
        impl $crate::PitchedVolume for $volume {}
        impl $crate::MipChain for $chain {
            type Texture = $texture;

            fn level(&self, level: u32) -> $crate::Result<$texture> {
                let info = self.info.level(level)?;
                Ok($texture { info, allocation: self.allocation.clone(), device: self.device.clone() })
            }
        }

        #[doc = concat!("A sampler of a [`", stringify!($device), "`].")]
        #[derive(Clone)]
        pub struct $sampler {
            desc: $crate::SamplerDesc,
            device: $device,
        }

        impl $sampler {
            /// Returns the device that made this sampler.
            pub fn device(&self) -> &$device {
                &self.device
            }
        }

        impl $crate::backend::Wrap<$device, $crate::SamplerDesc> for $sampler {
            unsafe fn wrap(device: &$device, desc: $crate::SamplerDesc) -> Self {
                Self { desc, device: device.clone() }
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
    (@resource $device:ident, $noun:literal, $name:ident, $($derive:ident)?) => {
        #[doc = concat!("A ", $noun, " of a [`", stringify!($device), "`].")]
        $(#[derive($derive)])?
        pub struct $name {
            info: $crate::Info,
            pub(crate) allocation: $crate::backend::Allocation,
            device: $device,
        }

        impl $name {
            /// # Safety
            ///
            /// As for `Wrap::wrap`.
            pub(crate) unsafe fn from_parts(
                device: $device,
                info: $crate::Info,
                storage: impl ::std::any::Any + Send + Sync,
            ) -> Self {
                Self { info, allocation: ::std::sync::Arc::new(storage), device }
            }

            #[doc = concat!("Returns the device that made this ", $noun, ". Its own methods use that queue.")]
            pub fn device(&self) -> &$device {
                &self.device
            }
        }

        impl $crate::backend::Wrap<$device> for $name {
            unsafe fn wrap(device: &$device, (info, allocation): ($crate::Info, $crate::backend::Allocation)) -> Self {
                Self { info, allocation, device: device.clone() }
            }
        }

        // SAFETY: the caller of `wrap` or `from_parts` vouched for `info`, and no field ever changes.
        unsafe impl $crate::Resource for $name {
            #[inline]
            fn info(&self) -> &$crate::Info {
                &self.info
            }

            #[inline]
            fn raw(&self) -> &dyn ::std::any::Any {
                &*self.allocation
            }

            #[inline]
            fn backend(&self) -> &dyn $crate::backend::Backend {
                $crate::Device::backend(&self.device)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, "{} on {}", self.info, self.info.device.id)
            }
        }
    };
}
