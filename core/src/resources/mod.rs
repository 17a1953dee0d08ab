//! What textures, mip chains and volumes have in common.

pub(crate) mod declare;
pub(crate) mod edges;
pub(crate) mod filter;
pub(crate) mod mip_chain;
pub(crate) mod pitched_volume;
pub(crate) mod region;
pub(crate) mod sampler;
pub(crate) mod spline;
pub(crate) mod table;
pub(crate) mod texture;
pub(crate) mod view;

use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::backend::Backend;
use crate::error::require;
use crate::memory::reach;
use crate::{DeviceInfo, Element, Extent, Levels, Result, Shape, TextureDesc, VolumeDesc};

/// Storage on a device: a texture, a mip chain or a volume.
///
/// # Safety
///
/// Using a resource is safe. Backends implement this trait with [`resources!`](crate::backend::resources).
///
/// All validation rests on [`info`](Self::info). It must be true of the allocation, and neither may ever
/// change. A type that is also a [`PitchedVolume`](crate::PitchedVolume) has pitched storage, and one that is a
/// [`Texture`](crate::Texture) or [`MipChain`](crate::MipChain) has opaque storage.
pub unsafe trait Resource: Debug + Send + Sync + 'static {
    /// Returns the resource's device, layout and label.
    fn info(&self) -> &Info;

    /// Returns the allocation, which [`backend::allocation`](crate::backend::allocation) downcasts.
    #[doc(hidden)]
    fn raw(&self) -> &dyn Any;

    /// Returns the backend of the device that made it, on whose queue its own methods run.
    #[doc(hidden)]
    fn backend(&self) -> &dyn Backend;
}

/// How a resource lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// In a layout that only the device knows: a texture or mip chain.
    Opaque,
    /// In rows and slices: a volume.
    Pitched {
        /// Bytes from one row to the next.
        row_pitch: u64,
        /// Bytes from one slice to the next.
        slice_pitch: u64,
    },
}

/// The description of a resource.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// The device it lives on.
    pub device: Arc<DeviceInfo>,
    /// A number that identifies its memory. A chain and its levels share one number; no other resource has it.
    pub allocation: u64,
    /// The name it has in errors and logs.
    pub label: Arc<str>,
    /// Whether it is a texture or chain, or a volume with its pitches.
    pub storage: Storage,
    /// Whether it is 1D, 2D, 3D or a cube, and whether it has layers.
    pub shape: Shape,
    /// What it holds at each position: a texel of some format, or a plain value.
    pub element: Element,
    /// The extent of one layer or face of its first level.
    pub extent: Extent,
    /// The number of layers, which is 1 unless the shape is an array. A cube's six faces are one layer.
    pub layers: u32,
    /// Which level of the allocation is its first: 0, except for a level taken from a chain.
    pub first_level: u32,
    /// The number of mip levels, which is 1 unless it is a chain.
    pub levels: u32,
    /// Whether it can be written. Only storage that was adopted from other code can be read-only.
    pub writable: bool,
    /// Whether it is a texture or chain that was asked to be [tight](TextureDesc::tight).
    pub tight: bool,
}

impl Info {
    /// Describes a new texture or mip chain, checked against the device's limits.
    #[doc(hidden)]
    pub fn texture(device: &Arc<DeviceInfo>, desc: &TextureDesc, levels: Levels) -> Result<Self> {
        let levels = levels.count(desc.extent);
        desc.check(&device.limits, levels)?;
        let info = Self {
            shape: desc.shape,
            layers: desc.layers,
            levels,
            tight: desc.tight,
            ..Self::new(device, &desc.label, Storage::Opaque, desc.format.into(), desc.extent)
        };
        info.within_memory_limit()
    }

    /// Describes a new volume, checked against the device's limits.
    #[doc(hidden)]
    pub fn volume(device: &Arc<DeviceInfo>, desc: &VolumeDesc) -> Result<Self> {
        let storage = desc.storage(device)?;
        Self::new(device, &desc.label, storage, desc.element, desc.extent).within_memory_limit()
    }

    fn new(
        device: &Arc<DeviceInfo>,
        label: &str,
        storage: Storage,
        element: Element,
        extent: Extent,
    ) -> Self {
        static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
        Self {
            device: device.clone(),
            allocation: ALLOCATIONS.fetch_add(1, Ordering::Relaxed),
            label: label.into(),
            storage,
            shape: Shape::plain(extent.dimensions()),
            element,
            extent,
            layers: 1,
            first_level: 0,
            levels: 1,
            writable: true,
            tight: false,
        }
    }

    fn within_memory_limit(self) -> Result<Self> {
        let (bytes, limit) = (self.bytes(), self.device.limits.bytes);
        let operation = format_args!("create {}", self.named());
        require!(
            bytes <= limit,
            operation,
            "size in bytes",
            bytes,
            "is over this device's limit of {limit} for one resource"
        );
        Ok(self)
    }

    /// Describes one of its levels, or fails if there is no such level.
    #[doc(hidden)]
    pub fn level(&self, level: u32) -> Result<Self> {
        let operation = format_args!("take a level of {}", self.named());
        require!(
            level < self.levels,
            operation,
            "level",
            level,
            "is past its last level, {}",
            self.levels - 1
        );
        Ok(Self {
            extent: self.extent.level(level),
            first_level: self.first_level + level,
            levels: 1,
            ..self.clone()
        })
    }

    /// Returns the size of one of its levels as a box of texels, whose z counts depth, or else layers and their
    /// faces.
    pub fn grid(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.extent.level(level).to_array();
        [width, height, depth * self.layers * self.shape.faces()]
    }

    /// Returns the bytes that a volume spans, or that a texture's levels hold; `u64::MAX` if that is more.
    pub fn bytes(&self) -> u64 {
        let spans = (0..self.levels).map(|level| self.element.span(self.grid(level)));
        let bytes = spans.map(|[row, rows, slices]| match self.storage {
            Storage::Opaque => row.saturating_mul(rows).saturating_mul(slices),
            Storage::Pitched { row_pitch, slice_pitch } => {
                reach([row, rows, slices], [row_pitch, slice_pitch])
            }
        });
        bytes.fold(0, u64::saturating_add)
    }

    /// Returns what errors call it, such as `texture "ct"`.
    pub(crate) fn named(&self) -> Named<'_> {
        Named(if self.storage == Storage::Opaque { "texture" } else { "volume" }, &self.label)
    }
}

impl Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} of {} {}", self.shape, self.named(), self.extent, self.element)?;
        if self.shape.is_array() {
            write!(f, ", {} layers", self.layers)?;
        }
        if self.levels > 1 {
            write!(f, ", {} levels", self.levels)?;
        }
        Ok(())
    }
}

/// A noun, and the label if there is one.
pub(crate) struct Named<'a>(pub &'a str, pub &'a str);

impl Display for Named<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.1.is_empty() { f.write_str(self.0) } else { write!(f, "{} {:?}", self.0, self.1) }
    }
}
