//! The device: it makes resources, and runs work on them in order.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Pod;

use crate::backend::{Call, Contents, Frame, HostMemory, Op};
use crate::error::require;
use crate::exact::PREFILTER_PADDING;
use crate::memory::zeroed;
use crate::operations::points::Records;
use crate::operations::{check_fetch, check_sampled};
use crate::*;

/// A context and one in-order queue. Clones share both; [`fork`](Self::fork) gives another queue.
///
/// Calls take effect in order, and return before a GPU has finished them; reads wait. A resource that
/// is used from two queues is ordered between them. Anything may be dropped at any time.
///
/// Users call the provided methods, which validate. A backend writes the required ones, which trust
/// their arguments: `docs/writing-a-backend.md` shows how.
pub trait Device: Clone + Debug + Send + Sync + 'static {
    /// Its textures.
    type Texture: Texture;
    /// Its samplers.
    type Sampler: Sampler;
    /// Its mip chains.
    type MipChain: MipChain<Texture = Self::Texture>;
    /// Its volumes.
    type Volume: PitchedVolume;

    /// Its name, limits and abilities.
    fn info(&self) -> &Arc<DeviceInfo>;

    /// Whether a use of a shape and format is native or emulated here, and why. Any use is emulated past
    /// [`Limits::native_texture_bytes`](crate::Limits) or `native_chain_bytes`. The answer is not for
    /// [tight](TextureDesc::tight) textures.
    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        let volume = matches!(usage, Usage::SampleVolume(_));
        if format.is_compressed() && (volume || usage == Usage::Store) {
            Support::Invalid("compressed blocks live in textures, and refuse stores")
        } else if volume && (shape.is_array() || shape.is_cube()) {
            Support::Invalid("volumes are 1D, 2D or 3D")
        } else {
            self.support_unchecked(shape, format, usage)
        }
    }

    /// Bytes of its memory that are free now, if the driver tells.
    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// A texture of zeros.
    fn texture(&self, desc: &TextureDesc) -> Result<Self::Texture> {
        let info = traced(Info::texture(self.info(), desc, Levels::Count(1))?);
        // SAFETY: the description is this device's own, and new.
        unsafe { self.texture_unchecked(info, Contents::Zeros) }
    }

    /// A texture that holds `data`.
    fn texture_from<'a>(&self, desc: &TextureDesc, data: impl Into<HostData<'a>>) -> Result<Self::Texture> {
        let info = traced(Info::texture(self.info(), desc, Levels::Count(1))?);
        let data = data.into().checked_for(&info)?;
        // SAFETY: as in `texture`, and it is overwritten or dropped before anyone can read it.
        let texture = unsafe { self.texture_unchecked(info, Contents::Overwritten)? };
        self.run(Operation::write(data, &texture)?)?;
        Ok(texture)
    }

    /// A mip chain of zeros, whose level 0 is `desc`.
    fn mip_chain(&self, desc: &TextureDesc, levels: Levels) -> Result<Self::MipChain> {
        let info = traced(Info::texture(self.info(), desc, levels)?);
        // SAFETY: the description is this device's own, and new.
        unsafe { self.mip_chain_unchecked(info, Contents::Zeros) }
    }

    /// A volume of zeros, with a format or an [`Element::of`] any plain type.
    fn volume(&self, extent: Extent, element: impl Into<Element>) -> Result<Self::Volume> {
        self.volume_with(&VolumeDesc::new(extent, element))
    }

    /// A volume of zeros, with a label or pitches of its own.
    fn volume_with(&self, desc: &VolumeDesc) -> Result<Self::Volume> {
        let info = traced(Info::volume(self.info(), desc)?);
        // SAFETY: the description is this device's own, and new.
        unsafe { self.volume_unchecked(info, Contents::Zeros) }
    }

    /// A volume that holds `data`.
    fn volume_from<'a>(
        &self,
        extent: Extent,
        element: impl Into<Element>,
        data: impl Into<HostData<'a>>,
    ) -> Result<Self::Volume> {
        let info = traced(Info::volume(self.info(), &VolumeDesc::new(extent, element))?);
        let data = data.into().checked_for(&info)?;
        // SAFETY: as in `volume_with`, and it is overwritten or dropped before anyone can read it.
        let mut volume = unsafe { self.volume_unchecked(info, Contents::Overwritten)? };
        self.run(Operation::write(data, &mut volume)?)?;
        Ok(volume)
    }

    /// Gives a volume new storage of another extent, with the pitches that suit the device. The common part
    /// is kept, and the rest is zero. On failure the volume is as it was.
    fn resize_volume(&self, volume: &mut Self::Volume, extent: Extent) -> Result<()> {
        let info = volume.info();
        let mut resized = self.volume_with(&VolumeDesc::new(extent, info.element).label(&*info.label))?;
        let common =
            Extent::new(std::array::from_fn(|a| extent.to_array()[a].min(info.extent.to_array()[a])), 3);
        self.copy(volume.view().sub([0; 3], common)?, resized.view_mut().sub([0; 3], common)?)?;
        *volume = resized;
        Ok(())
    }

    /// A sampler, checked now. A `&SamplerDesc` also serves as one, and is checked where it is used.
    fn sampler(&self, desc: &SamplerDesc) -> Result<Self::Sampler> {
        desc.check()?;
        self.sampler_unchecked(*desc)
    }

    /// An empty bindless table for textures and chains of one shape.
    fn table(&self, shape: Shape, slots: u32) -> Result<Table> {
        Table::new(self.info(), shape, slots)
    }

    /// Copies bits between any two kinds of storage, of one size and element size. Depth, layers and
    /// faces all count as z. Overlap is an error.
    fn copy<'a>(&self, from: impl Into<Source<'a>>, to: impl Into<Target<'a>>) -> Result<()> {
        self.run(Operation::copy(from, to)?)
    }

    /// Copies texels into another format, as a load and a store do. Integers reach an integer format
    /// exactly, saturated.
    fn convert<'a>(&self, from: impl Into<Source<'a>>, to: impl Into<Target<'a>>) -> Result<()> {
        self.run(Operation::convert(from, to)?)
    }

    /// Samples at each of the points, and stores the results in a target of the points' size. Points
    /// from the host fill the target in order.
    fn sample<'a>(
        &self,
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
        to: impl Into<Target<'a>>,
    ) -> Result<()> {
        let (from, points, to) = (from.into(), points.into(), to.into());
        let Records::Host(floats, _) = points.records else {
            return self.run(Operation::sample(from, sampler, points, to)?);
        };
        let (count, size) = (points.size(&from)?.count(), Extent::new(to.window.size, 3));
        require!(
            count == size.count(),
            "sample",
            "point count",
            count,
            "is not the {} of the {size} target",
            size.count()
        );
        let record = Element::Plain(4 * points.lod.record_length(from.window.shape) as u32);
        let uploaded = self.volume_from(size, record, floats)?;
        self.run(Operation::sample(
            from,
            sampler,
            Points { records: Records::Device((&uploaded).into()), ..points },
            to,
        )?)
    }

    /// Samples at each of the points, and returns the results as (R, G, B, A).
    fn sample_to_vec<'a>(
        &self,
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
    ) -> Result<Vec<[f32; 4]>> {
        let (from, points) = (from.into(), points.into());
        check_sampled("sample", &from, sampler.desc())?;
        check_fetch(&from, points.lod, points.fetch)?;
        let size = points.size(&from)?;
        if size.count() == 0 {
            return Ok(Vec::new());
        }
        let mut results = self.volume(size, Format::Rgba32Float)?;
        self.sample(from, sampler, points, &mut results)?;
        results.to_vec()
    }

    /// Sets each texel of the target to the source's sample where `map` takes that texel's centre.
    ///
    /// Positions count texels, whatever the sampler's coordinates. From a mip chain, the LOD and the
    /// anisotropy come from the map's Jacobian. An array keeps its layers: the target's z is the layer.
    fn warp<'a>(
        &self,
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
        map: impl Into<Map<'a>>,
        to: impl Into<Target<'a>>,
    ) -> Result<()> {
        self.run(Operation::warp(from, sampler, map, to)?)
    }

    /// The coefficients that make [`Filter::BSpline`] interpolate the source, for the sampler's address
    /// modes and border. [`Operation::prefilter`] computes them again in place.
    fn prefilter<'a>(
        &self,
        from: impl Into<Source<'a>>,
        sampler: &impl Sampler,
    ) -> Result<Spline<Self::Texture>> {
        let from = from.into();
        let (desc, frame) = Frame::plan_spline(&from, sampler.desc())?;
        let info = Info::texture(self.info(), &desc.label("spline"), Levels::Count(1)).map_err(|error| {
            let limit = format_args!(
                "has too many coefficients, which are floats with {PREFILTER_PADDING} more at both ends of \
                 each axis that does not repeat: {error}"
            );
            Error::invalid("prefilter", "source", from.info().named(), limit)
        });
        let info = traced(info?);
        // SAFETY: as in `texture_from`.
        let coefficients = unsafe { self.texture_unchecked(info, Contents::Overwritten)? };
        let spline = Spline { coefficients, frame };
        self.run(Operation::prefilter(from, sampler, &spline)?)?;
        Ok(spline)
    }

    /// Queues an operation. Once warm, one between resources allocates nothing and waits for nothing.
    fn run(&self, operation: Operation<'_>) -> Result<()> {
        let op = operation.on(self.info())?;
        // SAFETY: an `Operation` is valid, and `on` has checked the device.
        unsafe { self.run_unchecked(op) }
    }

    /// Compiles and allocates what the operation needs, so that its first run is warm. It writes nothing.
    fn prepare(&self, operation: Operation<'_>) -> Result<()> {
        let op = operation.on(self.info())?;
        // SAFETY: as in `run`.
        unsafe { self.prepare_unchecked(op) }
    }

    /// Starts to bind a kernel's arguments.
    #[inline]
    fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a, Self> {
        Launch::new(self, kernel)
    }

    /// Another queue on the same context. Resources are shared between the two.
    fn fork(&self) -> Result<Self> {
        Ok(self.clone())
    }

    /// Marks this point in the queue.
    fn record(&self) -> Result<Event> {
        Ok(Event::new(Instant::now()))
    }

    /// Holds later work of this queue back until the event, which may be any device's, has passed.
    fn wait_for(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    /// Blocks until all work of this queue is done.
    fn finish(&self) -> Result<()> {
        self.record()?.wait()
    }

    /// The time that the device takes over what `work` queues.
    fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.record()?;
        work()?;
        self.record()?.since(&start)
    }

    /// `count` zeros in page-locked host memory. Pinning is slow, so keep the buffer and reuse it.
    fn pinned<T: Pod>(&self, count: usize) -> Result<Pinned<T>> {
        Pinned::new(count, |bytes| self.pinned_memory(bytes))
    }

    /// Starts to copy a tight pinned buffer to the device, and returns at once.
    fn upload<'a, T: Pod>(
        &self,
        from: Pinned<T>,
        to: impl Into<Target<'a>>,
    ) -> Result<Transfer<T>, TransferError<T>> {
        let queued = Operation::write(&*from, to.into()).and_then(|write| start(self, write));
        Transfer::new(from, queued)
    }

    /// Starts to copy from the device into a tight pinned buffer, and returns at once.
    fn download<'a, T: Pod>(
        &self,
        from: impl Into<Source<'a>>,
        mut to: Pinned<T>,
    ) -> Result<Transfer<T>, TransferError<T>> {
        let queued = Operation::read(from.into(), &mut *to).and_then(|read| start(self, read));
        Transfer::new(to, queued)
    }

    /// For backends: [`support`](Self::support) of a valid use.
    fn support_unchecked(&self, shape: Shape, format: Format, usage: Usage) -> Support;

    /// For backends: allocates a texture.
    ///
    /// # Safety
    ///
    /// `info` is fresh from [`Info::texture`] for this device, with one level. With
    /// [`Contents::Overwritten`], nothing reads the texture before all of it is written.
    unsafe fn texture_unchecked(&self, info: Info, contents: Contents) -> Result<Self::Texture>;

    /// For backends: allocates a mip chain.
    ///
    /// # Safety
    ///
    /// As for [`texture_unchecked`](Self::texture_unchecked), with any number of levels.
    unsafe fn mip_chain_unchecked(&self, info: Info, contents: Contents) -> Result<Self::MipChain>;

    /// For backends: allocates a volume of [`Info::bytes`].
    ///
    /// # Safety
    ///
    /// As for [`texture_unchecked`](Self::texture_unchecked), with `info` from [`Info::volume`].
    unsafe fn volume_unchecked(&self, info: Info, contents: Contents) -> Result<Self::Volume>;

    /// For backends: makes a sampler. Each use of a sampler checks its descriptor again.
    fn sampler_unchecked(&self, desc: SamplerDesc) -> Result<Self::Sampler>;

    /// For backends: queues an operation.
    ///
    /// # Safety
    ///
    /// An [`Operation`] could hold `op`, and its resources are on this device.
    unsafe fn run_unchecked(&self, op: Op<'_>) -> Result<()>;

    /// For backends: queues the write or read of a [`Transfer`], and gives the event at its end.
    ///
    /// A backend may go on using the host memory until a wait for that event returns, whether or not the
    /// wait succeeds; after an error here, it may not. The default is done with the memory on return.
    ///
    /// # Safety
    ///
    /// As for [`run_unchecked`](Self::run_unchecked). The host memory stays alive and untouched for that long.
    unsafe fn start_unchecked(&self, op: Op<'_>) -> Result<Event> {
        // SAFETY: this method asks for no less.
        unsafe { self.run_unchecked(op)? };
        self.record()
    }

    /// For backends: [`prepare`](Self::prepare).
    ///
    /// # Safety
    ///
    /// As for [`run_unchecked`](Self::run_unchecked).
    unsafe fn prepare_unchecked(&self, _op: Op<'_>) -> Result<()> {
        Ok(())
    }

    /// For backends: queues a kernel.
    ///
    /// # Safety
    ///
    /// `call` is as [`Launch::with_call`] made it for this device, and its source is as [`Launch::run`] asks.
    unsafe fn launch_unchecked(&self, call: &Call<'_>) -> Result<()> {
        Err(runs_no_kernels(self.info(), call))
    }

    /// For backends: [`Launch::prepare`].
    ///
    /// # Safety
    ///
    /// `call` is as [`Launch::with_call`] made it for this device.
    unsafe fn compile_unchecked(&self, call: &Call<'_>) -> Result<()> {
        Err(runs_no_kernels(self.info(), call))
    }

    /// For backends: [`Launch::source`].
    ///
    /// # Safety
    ///
    /// `call` is as [`Launch::with_call`] made it for this device.
    unsafe fn source_unchecked(&self, call: &Call<'_>) -> Result<String> {
        Err(runs_no_kernels(self.info(), call))
    }

    /// For backends: allocates the memory of [`pinned`](Self::pinned).
    fn pinned_memory(&self, bytes: usize) -> Result<Box<dyn HostMemory>> {
        Ok(Box::new(zeroed::<u8>(bytes as u64)?))
    }
}

fn traced(info: Info) -> Info {
    log::trace!("{}: creating {info}", info.device.id);
    info
}

/// Queues a copy whose host buffer the caller keeps, untouched, until the returned event or the error.
fn start(device: &impl Device, transfer: Operation<'_>) -> Result<Event> {
    let op = transfer.on(device.info())?;
    // SAFETY: the operation is valid, and the buffer goes into a `Transfer`, which owns it until the event.
    unsafe { device.start_unchecked(op) }
}

fn runs_no_kernels(device: &DeviceInfo, call: &Call<'_>) -> Error {
    Error::unsupported(
        format_args!("launch kernel {:?}", call.kernel.name),
        format_args!(
            "the device {} runs no C. To run kernels without a GPU, install an OpenCL CPU runtime (on Debian and \
             Ubuntu, the package pocl-opencl-icd), turn on the feature `opencl`, and open \"opencl:cpu\"",
            device.id
        ),
    )
}
