//! Warps between host slices, of any size.

mod host;
mod plan;
mod slot;

use std::fmt::{self, Debug};
use std::ops::ControlFlow;

use texelle_core::backend::Frame;
use texelle_core::{
    Device, Error, Extent, Format, HostData, HostDataMut, Info, Levels, Map, PitchedVolume, Result,
    SamplerDesc, Source, TextureDesc, Transform,
};

use self::host::Image;
use self::plan::Plan;
use self::slot::Slot;

const OPERATION: &str = "warp";

/// A warp from host memory to host memory, which may be a memory-mapped file.
///
/// If all of it fits the device's limits and the memory budget, it is one [`Device::warp`] from a texture.
/// If not, it runs in tiles, each with the part of the source that it needs, and one tile's transfers
/// overlap the next one's work. With [`Precision::Exact`](crate::Precision::Exact) both give the same bits.
///
/// ```
/// use texelle::prelude::*;
/// use texelle::{Result, TiledWarp};
///
/// fn turn(device: &impl Device, scan: &[i16], extent: Extent, turned: &mut [i16]) -> Result<()> {
///     let desc = TextureDesc::new(extent, Format::R16Sint);
///     let sampler = SamplerDesc::new(Filter::BSpline).exact();
///     TiledWarp::new(&desc, scan, &sampler, &Transform::rotation(extent, 0.1))
///         .prefiltered()
///         .memory(512 << 20)
///         .run(device, &desc, turned)
/// }
/// ```
#[must_use = "a warp does nothing until it is run"]
pub struct TiledWarp<'a> {
    desc: TextureDesc,
    texels: HostData<'a>,
    sampler: SamplerDesc,
    map: HostMap<'a>,
    prefiltered: bool,
    memory: Option<u64>,
    progress: Box<dyn FnMut(u64, u64) -> ControlFlow<()> + 'a>,
}

/// What a [`TiledWarp`] follows: a `&`[`Transform`], or a [field](HostMap::field) of displacements.
#[derive(Clone, Copy, Debug)]
pub struct HostMap<'a>(Mapping<(Format, HostData<'a>)>);

#[derive(Clone, Copy, Debug)]
enum Mapping<F> {
    Matrix(Transform),
    Field(F),
}

impl<'a> HostMap<'a> {
    /// As [`Map::field`], with a texel of `format` for each texel of the output.
    pub fn field(format: Format, displacements: impl Into<HostData<'a>>) -> Self {
        Self(Mapping::Field((format, displacements.into())))
    }
}

impl From<&Transform> for HostMap<'_> {
    fn from(transform: &Transform) -> Self {
        Self(Mapping::Matrix(*transform))
    }
}

/// A warp whose host data has been checked.
struct Job<'a> {
    source: Image<&'a [u8]>,
    sampler: SamplerDesc,
    map: Mapping<Image<&'a [u8]>>,
    prefiltered: bool,
    /// The output's size, where z counts depth or layers.
    size: [u32; 3],
    format: Format,
}

impl<'a> TiledWarp<'a> {
    /// A warp of the `texels` that `desc` describes, which may have any shape but a cube's.
    pub fn new(
        desc: &TextureDesc,
        texels: impl Into<HostData<'a>>,
        sampler: &SamplerDesc,
        map: impl Into<HostMap<'a>>,
    ) -> Self {
        Self {
            desc: desc.clone(),
            texels: texels.into(),
            sampler: *sampler,
            map: map.into(),
            prefiltered: false,
            memory: None,
            progress: Box::new(|_, _| ControlFlow::Continue(())),
        }
    }

    /// Samples the source's [`Spline`](crate::Spline), so that [`Filter::BSpline`](crate::Filter::BSpline)
    /// interpolates.
    pub fn prefiltered(self) -> Self {
        Self { prefiltered: true, ..self }
    }

    /// Sets the most bytes of the device's memory to use. The default is half of what is free, or 1 GiB
    /// if the device does not tell. Tiles take 256 MiB at most, and about as much pinned host memory as
    /// device memory.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Calls `report` with the output texels that are done and their total, at the start and after each
    /// tile. If it breaks before the end, the warp stops with [`Error::Cancelled`] and the output is partly
    /// written.
    pub fn progress(self, report: impl FnMut(u64, u64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// Runs it, and returns when `output` holds the texels that `desc` describes.
    pub fn run<'o, D: Device>(
        mut self,
        device: &D,
        desc: &TextureDesc,
        output: impl Into<HostDataMut<'o>>,
    ) -> Result<()> {
        let mut output = Image::new(desc.clone(), output.into().covering(desc)?);
        let job = self.check(desc)?;
        let sampler = device.sampler(&job.sampler)?;
        let memory = match self.memory {
            Some(bytes) => bytes,
            None => device.free_memory()?.map_or(1 << 30, |free| free / 2),
        };

        let (mut done, total) = (0, Extent::new(job.size, 3).count());
        let mut advance = |size| {
            done += Extent::new(size, 3).count();
            let cancelled = (self.progress)(done, total).is_break() && done < total;
            if cancelled { Err(Error::Cancelled) } else { Ok(()) }
        };
        if job.fits_whole(device, memory) {
            advance([0; 3])?;
            job.run_whole(device, &sampler, &mut output)?;
            return advance(job.size);
        }

        let plan = Plan::new(&job, &device.info().limits, memory)?;
        advance([0; 3])?;
        // A slot's queue runs its tile while the host empties and refills the other slot.
        let mut slots = [Slot::new(device, &plan)?, Slot::new(device, &plan)?];
        for tile in plan.tiles().map(Some).chain([None; plan::SLOTS]) {
            slots.rotate_left(1);
            if let Some(size) = slots[0].collect(&mut output)? {
                advance(size)?;
            }
            tile.map_or(Ok(()), |tile| slots[0].start(tile))?;
        }
        Ok(())
    }

    /// Refuses what planning could not cope with. The first warp on the device checks the rest.
    fn check(&self, output: &TextureDesc) -> Result<Job<'a>> {
        let source = Image::new(self.desc.clone(), self.texels.covering(&self.desc)?);
        if source.desc.shape.is_cube() {
            let limit = "is sampled by direction: warp one face, or use `sample`";
            return Err(Error::invalid(OPERATION, "source shape", source.desc.shape, limit));
        }
        let plain = |field, format: Format| match format.is_compressed() {
            true => {
                Err(Error::invalid(OPERATION, field, format, "is compressed, which only the source can be"))
            }
            false => Ok(format),
        };
        let map = match self.map.0 {
            Mapping::Matrix(transform) => Mapping::Matrix(transform),
            Mapping::Field((format, displacements)) => {
                let mut desc = output.clone();
                desc.format = plain("field format", format)?;
                let texels = displacements.covering(&desc)?;
                Mapping::Field(Image::new(desc, texels))
            }
        };
        let (size, format) = (host::grid(output), plain("target format", output.format)?);
        Ok(Job { source, sampler: self.sampler, map, prefiltered: self.prefiltered, size, format })
    }
}

impl Debug for TiledWarp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { desc, sampler, prefiltered, memory, .. } = self;
        f.debug_struct("TiledWarp")
            .field("source", desc)
            .field("sampler", sampler)
            .field("prefiltered", prefiltered)
            .field("memory", memory)
            .finish_non_exhaustive()
    }
}

impl Job<'_> {
    /// All of what is sampled: the source, or its padded spline.
    fn frame(&self) -> Frame {
        let extent = self.source.desc.extent;
        if self.prefiltered { Frame::spline(extent, self.sampler.address) } else { Frame::new(extent) }
    }

    /// The format of the source's values, and of its spline.
    fn float_format(&self) -> Format {
        Frame::spline_format(self.source.desc.format)
    }

    /// Device bytes for each coefficient of a spline: its own, and as many for the prefilter to work in.
    fn spline_bytes(&self) -> u64 {
        if self.prefiltered { 2 * texture_bytes(self.float_format()) } else { 0 }
    }

    /// Device bytes for each output texel, with its displacement.
    fn output_bytes(&self) -> u64 {
        let field = if let Mapping::Field(field) = &self.map { field.desc.format.bytes() } else { 0 };
        (self.format.bytes() + field) as u64
    }

    fn fits_whole(&self, device: &impl Device, memory: u64) -> bool {
        let (source, device) = (&self.source.desc, device.info());
        let mut spline = source.clone();
        spline.extent = Extent::new(self.frame().padded(), source.extent.dimensions());
        spline.format = if self.prefiltered { self.float_format() } else { source.format };

        let bytes = |size, each: u64| Extent::new(size, 3).count().saturating_mul(each);
        let parts = [
            bytes(host::grid(source), texture_bytes(source.format)),
            bytes(host::grid(&spline), self.spline_bytes()),
            bytes(self.size, self.output_bytes()),
        ];
        parts.into_iter().fold(0, u64::saturating_add) <= memory
            && parts.into_iter().all(|bytes| bytes <= device.limits.bytes)
            && [source, &spline].into_iter().all(|desc| Info::texture(device, desc, Levels::Count(1)).is_ok())
    }

    fn run_whole<D: Device>(
        &self,
        device: &D,
        sampler: &D::Sampler,
        output: &mut Image<&mut [u8]>,
    ) -> Result<()> {
        let texture = device.texture_from(&self.source.desc, self.source.data())?;
        let spline = self.prefiltered.then(|| device.prefilter(&texture, sampler)).transpose()?;
        let source = spline.as_ref().map_or(Source::from(&texture), Source::from);
        let mut result = slot::tight_volume(device, self.size, self.format)?;
        match &self.map {
            Mapping::Matrix(transform) => device.warp(source, sampler, transform, &mut result)?,
            Mapping::Field(field) => {
                let mut displacements = slot::tight_volume(device, self.size, field.desc.format)?;
                displacements.write(field.data())?;
                device.warp(source, sampler, Map::field(&displacements), &mut result)?;
            }
        }
        result.read(output.data_mut())
    }
}

/// Device bytes for each texel of a texture: no GPU has three channels, and blocks may be kept decoded too.
fn texture_bytes(format: Format) -> u64 {
    let plain = format.decompressed();
    (plain.bytes().next_power_of_two() + usize::from(format != plain)) as u64
}
