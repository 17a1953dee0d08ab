//! From a validated call to a driver's launch: variants, parameters and the grid. Once the variant is
//! compiled, nothing here allocates.

pub(crate) mod table;

use std::sync::Arc;

use arrayvec::ArrayVec;
use bytemuck::{Zeroable, bytes_of};
use texelle_core::backend::{Arg, Binding, Call};
use texelle_core::{Device, Error, Extent, Kernel, Result, Source};

use crate::compile::source::{self, CHAIN_IMAGES};
use crate::compile::state::{Grid, State};
use crate::compile::variant::{Site, Variant, buffer_image_pitch};
use crate::launch::table::DeviceTable;
use crate::storage::format_of;
use crate::{Access, Driver, Gpu, Handle, HardwareSampler, ImageDesc, Language, Memory, Param, Place};

const BINDINGS: usize = Kernel::MAX_BINDINGS;
const PARAMS: usize = 2 + BINDINGS * (2 + CHAIN_IMAGES as usize);

/// An argument, ready to become parameters.
struct Bound<'a, D: Driver> {
    state: State,
    handle: Option<&'a Handle<D>>,
    hardware: Option<HardwareSampler>,
    /// The image by which the hardware filters a volume.
    buffer_image: Option<Arc<D::Image>>,
    table: Option<Arc<DeviceTable<D>>>,
}

impl<D: Driver> Handle<D> {
    /// Whether kernels reach its levels through objects of the whole chain. On CUDA, an object made from one
    /// level of a layered chain steps from layer to layer as if there were no other levels.
    fn is_sampled_whole(&self, language: Language) -> bool {
        let layered = |desc: &ImageDesc| desc.levels > 1 && desc.slices > 1;
        language == Language::Cuda && matches!(self.memory(), Memory::Image(_, desc) if layered(desc))
    }

    pub(crate) fn site(&self, language: Language, source: &Source<'_>) -> Site {
        let linear = if let Place::Buffer { offset, pitches, .. } = self.part(source).place {
            Some((offset, pitches))
        } else {
            None
        };
        let in_chain = self.is_sampled_whole(language) && source.window().levels == 1;
        Site { plan: self.plan(), linear, buffer_bytes: self.offset + self.storage.info.bytes(), in_chain }
    }
}

impl<D: Driver> Gpu<D> {
    /// [`Device::source_unchecked`], where `device` is the one that wraps `self`.
    ///
    /// # Safety
    ///
    /// As for that method.
    #[doc(hidden)]
    pub unsafe fn source(&self, device: &impl Device, call: &Call<'_>) -> Result<String> {
        self.with_bound(device, call, |variants, _| {
            Ok(source::source(self.capabilities(), call.kernel, variants))
        })
    }

    /// [`Device::compile_unchecked`], where `device` is the one that wraps `self`.
    ///
    /// # Safety
    ///
    /// As for that method.
    #[doc(hidden)]
    pub unsafe fn compile(&self, device: &impl Device, call: &Call<'_>) -> Result<()> {
        self.with_bound(device, call, |variants, _| self.program(call.kernel, variants).map(drop))
    }

    /// [`Device::launch_unchecked`], where `device` is the one that wraps `self`.
    ///
    /// # Safety
    ///
    /// As for that method.
    #[doc(hidden)]
    pub unsafe fn launch(&self, device: &impl Device, call: &Call<'_>) -> Result<()> {
        self.with_bound(device, call, |variants, bound| {
            let program = self.program(call.kernel, variants)?;
            let (mut reads, mut writes) =
                (ArrayVec::<_, { 2 * BINDINGS }>::new(), ArrayVec::<_, BINDINGS>::new());
            for ((_, binding), bound) in call.kernel.bindings.iter().zip(bound) {
                match binding {
                    Binding::Output | Binding::Splat | Binding::ArrayMut(_) => writes.extend(bound.handle),
                    _ => reads.extend(
                        bound.handle.into_iter().chain(bound.table.iter().flat_map(|table| table.buffers())),
                    ),
                }
            }
            let group = call.group.unwrap_or_else(|| self.default_group(call.extent, 16));
            let extent = call.extent.to_array();
            self.submit(&reads, &writes, |driver, queue| {
                for (first_group, groups) in grid_parts(extent, group) {
                    let grid = Grid { extent, first_group };
                    let mut params = ArrayVec::<Param<'_, D>, PARAMS>::new();
                    params.extend([Param::Bytes(bytes_of(&grid)), Param::Buffer(&self.context().srgb)]);
                    for (((_, binding), arg), bound) in call.kernel.bindings.iter().zip(call.args).zip(bound)
                    {
                        self.push_params(&mut params, binding, arg, bound);
                    }
                    // SAFETY: `push_params` follows the generator's order, and the caller vouches for the source.
                    unsafe { driver.launch(queue, &program, &params, groups, group)? };
                }
                Ok(())
            })
        })
    }

    /// A group of 256 threads that wastes few on this extent, and is `width` wide where it can be.
    pub(crate) fn default_group(&self, extent: Extent, width: u32) -> [u32; 3] {
        let capabilities = self.capabilities();
        let threads = 1 << capabilities.max_group.min(256).ilog2();
        if !capabilities.gpu {
            // PoCL compiles once more for each shape of group.
            return [threads.min(64), 1, 1];
        }
        let [x, y, z] = extent.to_array().map(u32::next_power_of_two);
        let across = x.min(width).min(threads);
        let down = y.min(threads / across);
        let deep = z.min(threads / across / down).min(64);
        [x.min(threads / down / deep), down, deep]
    }

    fn with_bound<R>(
        &self,
        device: &impl Device,
        call: &Call<'_>,
        then: impl FnOnce(&[Variant], &[Bound<'_, D>]) -> Result<R>,
    ) -> Result<R> {
        let (mut variants, mut bound) =
            (ArrayVec::<Variant, BINDINGS>::new(), ArrayVec::<Bound<'_, D>, BINDINGS>::new());
        let moves_runs = call.kernel.moves_runs;
        for ((name, binding), arg) in call.kernel.bindings.iter().zip(call.args) {
            bound.push(Bound {
                state: State::zeroed(),
                handle: None,
                hardware: None,
                buffer_image: None,
                table: None,
            });
            let Some(this) = bound.last_mut() else { continue };
            variants.push(match arg {
                Arg::Table(table) => this.table.insert(self.device_table(device, table)?).variant,
                Arg::Window(source) | Arg::Sampled(source, _) => {
                    let handle = *this.handle.insert(Handle::of(source)?);
                    let site = handle.site(self.capabilities().language, source);
                    let (variant, hardware) = Variant::of(self.capabilities(), binding, arg, Some(site));
                    let variant = if moves_runs { variant } else { variant.without_runs() };
                    (this.state, this.hardware) = (State::new(source, site.linear, site.mosaic()), hardware);
                    if let Arg::Sampled(_, sampler) = arg {
                        this.state.set_sampler(source, sampler);
                    }
                    check_alignment(call, name, binding, handle, source)?;
                    this.buffer_image =
                        self.set_objects(&mut this.state, handle, source, &variant, hardware)?;
                    variant
                }
                _ => Variant::of(self.capabilities(), binding, arg, None).0,
            });
        }
        then(&variants, &bound)
    }

    /// Completes a state with what depends on its variant. For a volume that the hardware filters, it
    /// returns the image that the state's objects belong to.
    pub(crate) fn set_objects(
        &self,
        state: &mut State,
        handle: &Handle<D>,
        source: &Source<'_>,
        variant: &Variant,
        hardware: Option<HardwareSampler>,
    ) -> Result<Option<Arc<D::Image>>> {
        handle.check_mapped()?;
        let window = source.window();
        let mut levels = window.first_level..window.first_level + window.levels;
        let object = |image, levels, access| self.call(|driver| driver.object(image, levels, access));
        let surface = match variant {
            Variant::Source(texels, sampling) => {
                state.set_variant(texels, sampling, hardware);
                texels.runs
            }
            Variant::Output(_) => true,
            _ => return Ok(None),
        };
        match (handle.memory(), variant, hardware) {
            (Memory::Image(image, desc), ..) => {
                if surface {
                    state.place.surface = object(image, levels.start..levels.start + 1, Access::Surface)?;
                }
                if handle.is_sampled_whole(self.capabilities().language) {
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
            (Memory::Buffer(buffer), Variant::Source(texels, _), Some(sampler)) => {
                let format = texels.formats.map_or(format_of(source), |formats| formats.stored);
                let desc = ImageDesc::new(texels.image_shape, Extent::new(window.size, 2), 1, 1, format);
                let key = (state.place.offset, buffer_image_pitch(self.capabilities(), source), desc);
                let image = self.buffer_image(handle, buffer, key)?;
                state.filter = self.call(|driver| driver.object(&image, 0..1, Access::Filter(sampler)))?;
                Ok(Some(image))
            }
            _ => Ok(None),
        }
    }

    fn buffer_image(
        &self,
        handle: &Handle<D>,
        buffer: &D::Buffer,
        key: (u64, u64, ImageDesc),
    ) -> Result<Arc<D::Image>> {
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
        // SAFETY: `fits_buffer_image` has checked the range, and the storage drops its images first.
        let image =
            Arc::new(self.call(|driver| unsafe { driver.image_on_buffer(buffer, key.0, key.1, &key.2) })?);
        images.push((key, image.clone()));
        Ok(image)
    }

    /// The parameters of one binding, in the order in which `generate` declares them.
    fn push_params<'a>(
        &self,
        params: &mut ArrayVec<Param<'a, D>, PARAMS>,
        binding: &Binding,
        arg: &Arg<'a>,
        bound: &'a Bound<'a, D>,
    ) {
        let images_are_params = self.capabilities().language == Language::OpenCl;
        match (binding, arg) {
            (Binding::Scalar(_), Arg::Bytes(bytes)) => params.push(Param::Bytes(bytes)),
            (Binding::SmallArray(..), Arg::Bytes(bytes)) => params.push(Param::Constants(bytes)),
            (_, Arg::Sampled(..)) => params.push(Param::Bytes(bytes_of(&bound.state))),
            (_, Arg::Window(_)) => params.push(Param::Bytes(bytes_of(&bound.state.place))),
            _ => {}
        }
        if let Some(table) = &bound.table {
            params.push(Param::Bytes(bytes_of(&table.slots)));
            params.extend(table.buffers().filter_map(|handle| match handle.memory() {
                Memory::Buffer(buffer) => Some(Param::Buffer(buffer)),
                Memory::Image(..) => None,
            }));
        }
        match (bound.handle.map(Handle::memory), arg) {
            (Some(Memory::Buffer(buffer)), _) => params.push(Param::Buffer(buffer)),
            (Some(Memory::Image(image, _)), Arg::Window(source) | Arg::Sampled(source, _))
                if images_are_params =>
            {
                let window = source.window();
                let count = if window.levels > 1 { CHAIN_IMAGES } else { 1 };
                params.extend(
                    (0..count)
                        .map(|level| Param::Image(image, window.first_level + level.min(window.levels - 1))),
                );
            }
            _ => {}
        }
        if images_are_params {
            params.extend(bound.buffer_image.as_deref().map(|image| Param::Image(image, 0)));
            params.extend(bound.hardware.map(Param::Sampler));
        }
    }
}

/// Arrays and splat targets are read as numbers, which a GPU cannot do at any address.
fn check_alignment<D: Driver>(
    call: &Call<'_>,
    name: &str,
    binding: &Binding,
    handle: &Handle<D>,
    source: &Source<'_>,
) -> Result<()> {
    let needed = match binding {
        Binding::Array(item) | Binding::ArrayMut(item) => item.alignment() as u64,
        Binding::Splat => 4,
        _ => return Ok(()),
    };
    let alignment = handle.part(source).alignment();
    if alignment < needed {
        let operation = format_args!("bind {name:?} of kernel {:?}", call.kernel.name);
        return Err(Error::invalid(
            operation,
            "alignment of rows",
            alignment,
            format_args!("is under the {needed} bytes of its numbers"),
        ));
    }
    Ok(())
}

/// The first group and the count of groups of each launch that a grid needs: CUDA has at most 65535 along
/// y and z.
fn grid_parts(extent: [u32; 3], group: [u32; 3]) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    const MOST: u32 = 65535;
    let [x, y, z] = std::array::from_fn(|axis| extent[axis].div_ceil(group[axis]));
    let starts = |n| (0..n).step_by(MOST as usize);
    starts(z).flat_map(move |k| starts(y).map(move |j| ([0, j, k], [x, MOST.min(y - j), MOST.min(z - k)])))
}
