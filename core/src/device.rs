//! The device: it makes resources, and runs work on them in order.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use bytemuck::Pod;

use crate::backend::{Backend, Contents, Wrap};
use crate::error::require;
use crate::operations::antialias::resize_and_warp;
use crate::operations::sample::{check_query, upload_and_sample};
use crate::*;

/// A context and one in-order queue. Clones share both; [`fork`](Self::fork) gives another queue.
///
/// Calls take effect in order. Unless a method says that it blocks, it returns before a GPU has finished the
/// work; the first use of an operation may also wait for a compiler. A resource that is used from two queues
/// is ordered between them. Anything may be dropped at any time: a resource's memory lasts until the work that
/// uses it is done. The drop waits for that only if the memory was adopted or imported, or its raw handle was taken.
///
/// # Errors
///
/// Every method checks its arguments before it does anything. One that is out of range, past the device's
/// [`Limits`] or from another context gives [`Error::InvalidArgument`]. A method that makes something gives
/// [`Error::OutOfMemory`] if there is no memory for it, and any that calls the driver can give
/// [`Error::DeviceLost`].
///
/// # Safety
///
/// Using a device is safe. An implementation names its resource types and its [`Backend`], which never changes.
/// It overrides only `fork`, to give another queue of the same context: see [`backend`](crate::backend).
pub unsafe trait Device: Clone + Debug + Send + Sync + 'static {
    /// The type of this device's textures.
    type Texture: Texture + Wrap<Self>;
    /// The type of this device's samplers.
    type Sampler: Sampler + Wrap<Self, SamplerDesc>;
    /// The type of this device's mip chains.
    type MipChain: MipChain<Texture = Self::Texture> + Wrap<Self>;
    /// The type of this device's pitched volumes.
    type Volume: PitchedVolume + Wrap<Self>;

    /// Returns the backend that the other methods hand their checked arguments to.
    #[doc(hidden)]
    fn backend(&self) -> &dyn Backend;

    /// Allocates a resource of one of this device's types.
    ///
    /// # Safety
    ///
    /// As for [`Backend::allocate`], and `info` describes an `R`.
    #[doc(hidden)]
    unsafe fn create<R: Wrap<Self>>(&self, info: Info, contents: Contents) -> Result<R> {
        log::trace!("{}: creating {info}", info.device.id);
        // SAFETY: the caller vouches for `info`, and the allocation is new and made for it.
        unsafe {
            self.backend().allocate(&info, contents).map(|allocation| R::wrap(self, (info, allocation)))
        }
    }

    /// Returns the device's name, limits and abilities.
    #[inline]
    fn info(&self) -> &Arc<DeviceInfo> {
        self.backend().info()
    }

    /// Says whether a use of a shape and format is native or emulated here, and why. Any use is emulated past
    /// [`Limits::native_texture_bytes`] or [`Limits::native_chain_bytes`]. The answer does not hold for
    /// [tight](TextureDesc::tight) textures.
    fn support(&self, shape: Shape, format: Format, usage: Usage) -> Support {
        let volume = matches!(usage, Usage::SampleVolume(_));
        if format.is_compressed() && (volume || usage == Usage::Store) {
            Support::Invalid("compressed blocks live in textures, and refuse stores")
        } else if volume && (shape.is_array() || shape.is_cube()) {
            Support::Invalid("volumes are 1D, 2D or 3D")
        } else {
            self.backend().support(shape, format, usage)
        }
    }

    /// Returns how many bytes of the device's memory are free now, or `None` if the driver does not tell.
    fn free_memory(&self) -> Result<Option<u64>> {
        self.backend().free_memory()
    }

    /// Creates a texture whose bytes are all zero. It fails if the extent or layers do not suit the shape, or
    /// are past the device's limits.
    fn texture(&self, desc: &TextureDesc) -> Result<Self::Texture> {
        let info = Info::texture(self.info(), desc, Levels::Count(1))?;
        // SAFETY: the description is this device's own, and new.
        unsafe { self.create(info, Contents::Zeros) }
    }

    /// Creates a texture and writes `data` to it. The data may be reused as soon as this returns.
    ///
    /// It fails as [`texture`](Self::texture) does, or if the data's length or item type does not fit.
    fn texture_from<'a>(&self, desc: &TextureDesc, data: impl Into<HostData<'a>>) -> Result<Self::Texture> {
        let info = Info::texture(self.info(), desc, Levels::Count(1))?;
        let data = data.into().checked_for(&info)?;
        // SAFETY: as in `texture`, and it is overwritten or dropped before anyone can read it.
        let texture: Self::Texture = unsafe { self.create(info, Contents::Overwritten)? };
        self.run(Operation::write(data, &texture)?)?;
        Ok(texture)
    }

    /// Creates a mip chain whose level 0 is `desc`, and whose bytes are all zero.
    ///
    /// It fails as [`texture`](Self::texture) does, or if an axis is longer than [`Limits::mip_chain`].
    fn mip_chain(&self, desc: &TextureDesc, levels: Levels) -> Result<Self::MipChain> {
        let info = Info::texture(self.info(), desc, levels)?;
        // SAFETY: the description is this device's own, and new.
        unsafe { self.create(info, Contents::Zeros) }
    }

    /// Creates a volume whose bytes are all zero. Its element is a [`Format`], or [`Element::of`] any plain type.
    ///
    /// It fails if the extent is empty, the format is compressed, or the size is past [`Limits::bytes`].
    fn volume(&self, extent: Extent, element: impl Into<Element>) -> Result<Self::Volume> {
        self.volume_with(&VolumeDesc::new(extent, element))
    }

    /// Creates a volume as [`volume`](Self::volume) does, with a label or pitches of its own. It also fails if
    /// rows or slices would overlap at those pitches.
    fn volume_with(&self, desc: &VolumeDesc) -> Result<Self::Volume> {
        let info = Info::volume(self.info(), desc)?;
        // SAFETY: the description is this device's own, and new.
        unsafe { self.create(info, Contents::Zeros) }
    }

    /// Creates a volume and writes `data` to it. The data may be reused as soon as this returns.
    ///
    /// It fails as [`volume`](Self::volume) does, or if the data's length or item type does not fit.
    fn volume_from<'a>(
        &self,
        extent: Extent,
        element: impl Into<Element>,
        data: impl Into<HostData<'a>>,
    ) -> Result<Self::Volume> {
        let info = Info::volume(self.info(), &VolumeDesc::new(extent, element))?;
        let data = data.into().checked_for(&info)?;
        // SAFETY: as in `volume_with`, and it is overwritten or dropped before anyone can read it.
        let mut volume: Self::Volume = unsafe { self.create(info, Contents::Overwritten)? };
        self.run(Operation::write(data, &mut volume)?)?;
        Ok(volume)
    }

    /// Gives a volume new storage of another extent, with the pitches that suit the device. The common part
    /// is kept, and the rest is zero.
    ///
    /// It fails as [`volume`](Self::volume) does, and the volume is then as it was.
    fn resize_volume(&self, volume: &mut Self::Volume, extent: Extent) -> Result<()> {
        let info = volume.info();
        let mut resized = self.volume_with(&VolumeDesc::new(extent, info.element).label(&*info.label))?;
        let common =
            Extent::new(std::array::from_fn(|a| extent.to_array()[a].min(info.extent.to_array()[a])), 3);
        self.copy(volume.view().sub([0; 3], common)?, resized.view_mut().sub([0; 3], common)?)?;
        *volume = resized;
        Ok(())
    }

    /// Creates a sampler, or fails if a field of `desc` is out of range. A `&SamplerDesc` also serves as a
    /// sampler, and is checked where it is used.
    fn sampler(&self, desc: &SamplerDesc) -> Result<Self::Sampler> {
        desc.check()?;
        // SAFETY: the descriptor has just been checked.
        Ok(unsafe { Wrap::wrap(self, *desc) })
    }

    /// Creates an empty bindless table for textures and chains of one shape. It fails unless `slots` is from 1
    /// to [`Table::MAX_SLOTS`].
    fn table(&self, shape: Shape, slots: u32) -> Result<Table> {
        Table::new(self.info(), shape, slots)
    }

    /// Creates an array whose elements are all zero. It fails if its strides let elements overlap, or its size is
    /// past [`Limits::bytes`].
    fn array(&self, scalar: Scalar, axes: Axes) -> Result<Array<Self::Volume>> {
        Array::zeros(self, scalar, axes)
    }

    /// Creates an array and writes `data`, which `axes` lays out, to it. The data may be reused as soon as this returns.
    ///
    /// It fails as [`array`](Self::array) does, or if the data has another length.
    fn array_from<T: Number>(&self, axes: Axes, data: &[T]) -> Result<Array<Self::Volume>> {
        let mut array = self.array(T::SCALAR, axes)?;
        array.write(data)?;
        Ok(array)
    }

    /// Copies bits between any two kinds of storage or layouts of array. Depth, layers and faces all count as z, and
    /// so does the batch of a 1D or 2D array beside them.
    ///
    /// It fails if the two differ in size or in the bytes of a texel, or if they overlap.
    fn copy<'a>(&self, from: impl Into<Input<'a>>, to: impl Into<Output<'a>>) -> Result<()> {
        self.run(Operation::copy(from, to)?)
    }

    /// Copies values into another format or type, as a load and a store do. Integers reach an integer target exactly,
    /// saturated. It fails if the two differ in size, or if the target is compressed.
    fn convert<'a>(&self, from: impl Into<Input<'a>>, to: impl Into<Output<'a>>) -> Result<()> {
        self.run(Operation::convert(from, to)?)
    }

    /// Samples at each of the points, and stores the results in a target of the points' size.
    ///
    /// Points from the host are uploaded first, and fill the target in order; if they fill one entry of its batch, all
    /// entries share them. It fails if the points do not suit the source, or are not as many as the target's texels.
    fn sample<'a>(
        &self,
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
        to: impl Into<Output<'a>>,
    ) -> Result<()> {
        upload_and_sample(self, from.into(), sampler.desc(), points.into(), to.into())
    }

    /// Samples at each of the points, waits, and returns the results as (R, G, B, A).
    ///
    /// It fails as [`sample`](Self::sample) does, or if the source is an array with a batch or over four channels.
    fn sample_to_vec<'a>(
        &self,
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        points: impl Into<Points<'a>>,
    ) -> Result<Vec<[f32; 4]>> {
        let (from, points) = (from.into(), points.into());
        check_query(&from.0, sampler.desc(), points.lod, points.fetch)?;
        let (size, batch) = (points.size(from.0.shape())?, from.0.batch());
        require!(batch == 1, "sample", "source's batch", batch, "is not 1: sample into an array");
        if size.count() == 0 {
            return Ok(Vec::new());
        }
        let mut results = self.volume(size, Format::Rgba32Float)?;
        self.sample(from, sampler, points, &mut results)?;
        results.to_vec()
    }

    /// Sets each texel of the target to the source's sample where `map` takes that texel's centre.
    ///
    /// Positions count texels unless the map says otherwise, whatever the sampler's coordinates. From a mip chain, the
    /// LOD and the anisotropy come from the map's Jacobian. Each entry of a batch, and each layer, comes from its own.
    /// It fails for a cube, a matrix that is not finite, or a field or batch that does not suit the target.
    fn warp<'a>(
        &self,
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        map: impl Into<Map<'a>>,
        to: impl Into<Output<'a>>,
    ) -> Result<()> {
        self.run(Operation::warp(from, sampler, map, to)?)
    }

    /// Warps by an affine transform without aliasing: it [resizes](Self::resize) each axis of the source that the
    /// transform shrinks, prefilters for a B-spline, and [warps](Self::warp) that. Nearest and label only warp.
    ///
    /// It allocates what lies between those steps. It fails as `warp` does, or if the transform is not affine.
    fn warp_antialiased<'a>(
        &self,
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        transform: &Transform,
        to: impl Into<Output<'a>>,
    ) -> Result<()> {
        resize_and_warp(self, from.into(), sampler.desc(), transform, to.into())
    }

    /// Stretches the source over the target with the sampler's filter, which is widened on each axis that shrinks so
    /// that nothing aliases. An axis that keeps its length is left alone, and a B-spline is prefiltered.
    ///
    /// The bits are the same on every device, whatever the sampler's precision. Each entry of a batch, and each layer
    /// or face, comes from its own. It fails if the two differ in those, or in the channels of arrays.
    ///
    /// ```
    /// # use texelle_core::*;
    /// fn thumbnail<D: Device>(device: &D, photo: &D::Texture) -> Result<D::Texture> {
    ///     let small = device.texture(&TextureDesc::d2(160, 120, Format::Rgba8UnormSrgb))?;
    ///     device.resize(photo, &SamplerDesc::new(Filter::Lanczos).straight_alpha(), &small)?;
    ///     Ok(small)
    /// }
    /// ```
    fn resize<'a>(
        &self,
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        to: impl Into<Output<'a>>,
    ) -> Result<()> {
        self.resize_with(from, sampler, &Resize::new(), to)
    }

    /// As [`resize`](Self::resize), with a scale and offset for each axis, without antialiasing, or for one tile.
    fn resize_with<'a>(
        &self,
        from: impl Into<Input<'a>>,
        sampler: &impl Sampler,
        how: &Resize,
        to: impl Into<Output<'a>>,
    ) -> Result<()> {
        self.run(Operation::resize(from, sampler, how, to)?)
    }

    /// Returns the coefficients that make the sampler's B-spline pass through the source's texels, for its address
    /// modes and border. With a filter that needs none, they are the cubic B-spline's. It fails for a cube.
    ///
    /// Those of texels are `f32`. Those of an array are `f64` if it holds that, or integers of 32 or 64 bits.
    /// [`Operation::prefilter`] computes them again in place, and [`Operation::prefilter_into`] in storage of the caller's.
    fn prefilter<'a, S: SplineSource<'a>>(
        &self,
        from: S,
        sampler: &impl Sampler,
    ) -> Result<Spline<S::Coefficients<Self>>> {
        from.prefiltered(self, sampler.desc())
    }

    /// Queues an operation, or fails if one of its resources is from another context. Only a read blocks.
    ///
    /// Once an operation between resources has run or been [prepared](Self::prepare), another like it allocates
    /// nothing and waits for nothing.
    #[inline]
    fn run<'a>(&self, operation: impl Into<Operation<'a>>) -> Result<()> {
        operation.into().run_on(self.backend())
    }

    /// Compiles and allocates what the operation needs, so that its first run is as quick as later ones. It
    /// blocks for the compiler, writes nothing, and fails as [`run`](Self::run) does.
    fn prepare<'a>(&self, operation: impl Into<Operation<'a>>) -> Result<()> {
        let Some(op) = operation.into().on(self.info())? else { return Ok(()) };
        // SAFETY: an `Operation` is valid, and `on` has checked the device.
        unsafe { self.backend().prepare(op) }
    }

    /// Starts to bind a kernel's arguments. Nothing is compiled, run or reported until the [`Launch`] is used.
    #[inline]
    fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a, Self> {
        Launch::new(self, kernel)
    }

    /// Creates another queue on the same context. Resources are shared between the two.
    fn fork(&self) -> Result<Self> {
        Ok(self.clone())
    }

    /// Returns an event that passes when all work queued so far is done.
    fn record(&self) -> Result<Event> {
        self.backend().record()
    }

    /// Holds later work of this queue back until the event has passed. It blocks only if the event is from
    /// another context.
    fn wait_for(&self, event: &Event) -> Result<()> {
        self.backend().wait_for(event)
    }

    /// Blocks until all work of this queue is done, and fails if any of it did.
    fn finish(&self) -> Result<()> {
        self.backend().finish()
    }

    /// Calls `work`, blocks until what it queued is done, and returns the time that the device took.
    fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.record()?;
        work()?;
        self.record()?.since(&start)
    }

    /// Allocates `count` zeros in page-locked host memory. Pinning is slow, so keep the buffer and reuse it.
    fn pinned<T: Pod>(&self, count: usize) -> Result<Pinned<T>> {
        Pinned::new(count, |bytes| self.backend().pinned(bytes))
    }

    /// Starts to copy a pinned buffer, with no gaps between its rows, to the device. It does not block.
    ///
    /// It fails if the buffer's length or item type does not fit the target. The error holds the buffer.
    fn upload<'a, T: Pod>(
        &self,
        from: Pinned<T>,
        to: impl Into<Target<'a>>,
    ) -> Result<Transfer<T>, TransferError<T>> {
        let queued = Operation::write(&*from, to.into()).and_then(|write| start(self.backend(), write));
        Transfer::new(from, queued)
    }

    /// Starts to copy from the device into a pinned buffer, with no gaps between its rows. It does not block.
    ///
    /// It fails if the buffer's length or item type does not fit the source. The error holds the buffer.
    fn download<'a, T: Pod>(
        &self,
        from: impl Into<Source<'a>>,
        mut to: Pinned<T>,
    ) -> Result<Transfer<T>, TransferError<T>> {
        let queued = Operation::read(from.into(), &mut *to).and_then(|read| start(self.backend(), read));
        Transfer::new(to, queued)
    }
}

/// Queues a copy whose host buffer the caller keeps, untouched, until the returned event or the error.
fn start(backend: &dyn Backend, transfer: Operation<'_>) -> Result<Event> {
    let Some(op) = transfer.on(backend.info())? else { return backend.record() };
    // SAFETY: the operation is valid, and the buffer goes into a `Transfer`, which owns it until the event.
    unsafe { backend.start(op) }
}
