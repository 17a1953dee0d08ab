//! The arguments of a launch, and the driver's parameters that each becomes.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use bytemuck::bytes_of;
use texelle_core::{Error, Extent, Result, SamplerDesc};

use super::PARAMS;
use super::table::DeviceTable;
use crate::compile::parameters::WORD_BYTES;
use crate::compile::source::CHAIN_IMAGES;
use crate::compile::state::{AxesState, State};
use crate::compile::variant::{Variant, buffer_image_pitch};
use crate::storage::Pointer;
use crate::storage::array::ArrayMemory;
use crate::storage::layout::Located;
use crate::{Access, Capabilities, Driver, Gpu, Handle, HardwareSampler, ImageDesc, Memory, Param};

pub(super) enum Argument<'a, D: Driver> {
    /// A range of the launch's values.
    Scalar(Range<usize>),
    /// Likewise.
    SmallArray(Range<usize>),
    Pointer {
        at: Pointer<'a, D>,
        written: bool,
    },
    Table(Arc<DeviceTable<D>>),
    /// A strided array, with a state if it is sampled.
    Strided {
        memory: ArrayMemory<'a, D>,
        axes: AxesState,
        state: Option<State>,
        written: bool,
    },
    /// A source, output, splat target or array.
    Window {
        handle: &'a Handle<D>,
        state: State,
        levels: Range<u32>,
        /// Without a sampler, the kernel is passed only the state's place.
        has_sampler: bool,
        written: bool,
        hardware: Option<HardwareSampler>,
        /// The image by which the hardware filters a volume.
        buffer_image: Option<Arc<D::Image>>,
    },
}

impl<'a, D: Driver> Argument<'a, D> {
    pub fn texels(
        gpu: &Gpu<D>,
        window: Located<'a, D>,
        sampler: Option<&SamplerDesc>,
        variant: &Variant,
        hardware: Option<HardwareSampler>,
    ) -> Result<Self> {
        let mut state = State::new(&window, sampler);
        let buffer_image = gpu.set_objects(&mut state, window, variant, hardware)?;
        Ok(Self::Window {
            handle: window.handle,
            state,
            levels: window.first_level..window.first_level + window.levels,
            has_sampler: sampler.is_some(),
            written: !matches!(variant, Variant::Source(..) | Variant::Array { written: false, .. }),
            hardware,
            buffer_image,
        })
    }

    /// The storage that it only reads.
    pub fn reads(&self) -> impl Iterator<Item = &Handle<D>> {
        let handles = match self {
            Self::Pointer { at: Pointer { handle, .. }, written: false }
            | Self::Strided { memory: ArrayMemory::Storage(handle), written: false, .. }
            | Self::Window { handle, written: false, .. } => [Some(*handle), None],
            Self::Table(table) => table.buffers(),
            _ => [None; 2],
        };
        handles.into_iter().flatten()
    }

    pub fn writes(&self) -> Option<&Handle<D>> {
        match self {
            Self::Pointer { at: Pointer { handle, .. }, written: true }
            | Self::Strided { memory: ArrayMemory::Storage(handle), written: true, .. }
            | Self::Window { handle, written: true, .. } => Some(handle),
            _ => None,
        }
    }

    /// Adds its parameters, in the order in which `compile/parameters.rs` declares them.
    pub fn push_params<'p>(
        &'p self,
        capabilities: &Capabilities,
        values: &'p [u8],
        params: &mut ArrayVec<Param<'p, D>, PARAMS>,
    ) {
        match self {
            Self::Scalar(range) => params.push(Param::Bytes(&values[range.clone()])),
            Self::SmallArray(range) => params.push(Param::Constants(&values[range.clone()])),
            Self::Pointer { at, .. } => {
                params.extend([Param::Bytes(bytes_of(&at.offset)), Param::Buffer(at.handle.buffer())]);
            }
            Self::Strided { memory, axes, state, .. } => {
                params.extend(state.as_ref().map(|state| Param::Bytes(bytes_of(state))));
                params.push(Param::Bytes(bytes_of(axes)));
                params.push(match memory {
                    ArrayMemory::Storage(handle) => Param::Buffer(handle.buffer()),
                    ArrayMemory::Address(address) => Param::Bytes(bytes_of(address)),
                });
            }
            Self::Table(table) => {
                params.push(Param::Bytes(bytes_of(&table.slots)));
                params.extend(self.reads().map(|handle| Param::Buffer(handle.buffer())));
            }
            Self::Window { handle, state, levels, has_sampler, hardware, buffer_image, .. } => {
                params.push(Param::Bytes(if *has_sampler {
                    bytes_of(state)
                } else {
                    bytes_of(&state.place)
                }));
                if let Memory::Buffer(buffer) = handle.memory() {
                    params.push(Param::Buffer(buffer));
                }
                if capabilities.image_objects {
                    return;
                }
                if let Memory::Image(image, _) = handle.memory() {
                    let count = if levels.len() > 1 { CHAIN_IMAGES } else { 1 };
                    params.extend(
                        (0..count).map(|i| Param::Image(image, (levels.start + i).min(levels.end - 1))),
                    );
                }
                params.extend(buffer_image.as_deref().map(|image| Param::Image(image, 0)));
                params.extend(hardware.map(Param::Sampler));
            }
        }
    }
}

/// Moves the values out of the parameters, into the block that a kernel takes if they overflow.
pub(super) fn take_values<D: Driver>(params: &mut ArrayVec<Param<'_, D>, PARAMS>) -> Vec<u8> {
    let mut block = Vec::new();
    params.retain(|param| {
        let Param::Bytes(bytes) = param else { return true };
        block.extend_from_slice(bytes);
        block.resize(block.len().next_multiple_of(WORD_BYTES), 0);
        false
    });
    block
}

impl<D: Driver> Gpu<D> {
    /// Completes a state with what depends on its variant. For a volume that the hardware filters, it
    /// returns the image that the state's objects belong to.
    pub(super) fn set_objects(
        &self,
        state: &mut State,
        window: Located<'_, D>,
        variant: &Variant,
        hardware: Option<HardwareSampler>,
    ) -> Result<Option<Arc<D::Image>>> {
        window.handle.check_mapped()?;
        if variant.has_doubles() && !self.info().doubles {
            let reason =
                format_args!("{} has no doubles (f64), which `Precision::Double` needs", self.info().id);
            return Err(Error::unsupported("sample in a kernel", reason));
        }
        let mut levels = window.first_level..window.first_level + window.levels;
        let object = |image, levels, access| self.call(|driver| driver.object(image, levels, access));
        let needs_surface = match variant {
            Variant::Source(texels, sampling) => {
                state.set_variant(texels, sampling, hardware);
                texels.aligned_runs
            }
            Variant::Output(_) => true,
            _ => return Ok(None),
        };
        match (window.handle.memory(), variant, hardware) {
            (Memory::Image(image, desc), ..) => {
                if needs_surface {
                    state.place.surface = object(image, levels.start..levels.start + 1, Access::Surface)?;
                }
                if window.through_chain {
                    (state.first_level, levels) = (levels.start, 0..desc.levels);
                }
                if let Variant::Source(..) = variant {
                    state.loads = object(image, levels.clone(), Access::Load)?;
                }
                if let Some(sampler) = hardware {
                    state.filter = object(image, levels, Access::Filter(sampler))?;
                }
                Ok(None)
            }
            (Memory::Buffer(_), Variant::Source(texels, _), Some(sampler)) => {
                let format = texels.formats.map_or(window.format(), |formats| formats.stored);
                let desc = ImageDesc::new(texels.image_shape, Extent::new(window.size, 2), 1, 1, format);
                let key = (state.place.offset, buffer_image_pitch(self.capabilities(), &window), desc);
                let image = self.buffer_image(window.handle, key)?;
                state.filter = self.call(|driver| driver.object(&image, 0..1, Access::Filter(sampler)))?;
                Ok(Some(image))
            }
            _ => Ok(None),
        }
    }

    /// The image on a buffer with this offset, row pitch and description. The storage keeps it for the next launch.
    fn buffer_image(&self, handle: &Handle<D>, key: (u64, u64, ImageDesc)) -> Result<Arc<D::Image>> {
        const KEPT: usize = 256;
        let mut images = handle.storage.buffer_images.lock();
        if let Some((_, image)) = images.iter().find(|(known, _)| *known == key) {
            return Ok(image.clone());
        }
        if images.len() >= KEPT {
            // An image that another thread holds is about to be launched with; the rest are idle once drained.
            let idle: Vec<_> = images.extract_if(.., |(_, image)| Arc::strong_count(image) == 1).collect();
            handle.storage.uses.drain();
            drop(idle);
        }
        let (offset, row_pitch, desc) = key;
        // SAFETY: `fits_buffer_image` has checked the range, and the storage drops its images first.
        let image =
            self.call(|driver| unsafe { driver.image_on_buffer(handle.buffer(), offset, row_pitch, &desc) })?;
        let image = Arc::new(image);
        images.push((key, image.clone()));
        Ok(image)
    }
}
