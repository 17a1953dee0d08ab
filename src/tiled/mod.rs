//! Warps and resizes between host slices, of any size.

mod bounds;
mod footprint;
mod host;
mod job;
mod map;
mod plan;
mod sampled;
mod slot;

use std::fmt::{self, Debug};
use std::ops::ControlFlow;

use texelle_core::{Device, Error, Format, HostData, HostDataMut, Result, SamplerDesc, TextureDesc};

pub use self::bounds::{Block, Bounds, Positions};
pub use self::footprint::Footprint;
use self::host::Image;
use self::job::Job;
pub use self::map::HostMap;
use self::plan::Plan;
use self::slot::Slot;

const OPERATION: &str = "warp";

/// A warp or a resize from host memory to host memory, which may be a memory-mapped file.
///
/// If all of it fits the device's limits and the memory budget, it is one call on the device. If not, it runs in
/// tiles, each with the part of the source that it needs. The device transfers and warps one tile while the host
/// copies its neighbours.
///
/// Where tiles would be tiny, or would upload the source many times over, the CPU backend does the job instead, and
/// reads and writes the data where it lies. It does so too when it is the device. With
/// [`Precision::Exact`](crate::Precision::Exact) all these ways give the same bits.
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
    mips: Vec<HostData<'a>>,
    sampler: SamplerDesc,
    map: HostMap<'a>,
    prefiltered: bool,
    antialiased: bool,
    memory: Option<u64>,
    progress: Box<dyn FnMut(u64, u64) -> ControlFlow<()> + 'a>,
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
            mips: Vec::new(),
            sampler: *sampler,
            map: map.into(),
            prefiltered: false,
            antialiased: false,
            memory: None,
            progress: Box::new(|_, _| ControlFlow::Continue(())),
        }
    }

    /// Samples the source's [`Spline`](crate::Spline), so that [`Filter::BSpline`](crate::Filter::BSpline)
    /// interpolates. Its coefficients are `f32`. A resize and an antialiased warp prefilter by themselves.
    pub fn prefiltered(self) -> Self {
        Self { prefiltered: true, ..self }
    }

    /// Resizes the axes that an affine transform shrinks first, as [`Device::warp_antialiased`] does. It has no
    /// tiles: the CPU backend takes a job that does not fit the device.
    pub fn antialiased(self) -> Self {
        Self { antialiased: true, ..self }
    }

    /// Samples a mip chain, as [`Device::warp`] does into a texture of the output's shape. These are its
    /// levels from 1 on, and may stop short of a full chain. A tile holds only the levels that it needs.
    ///
    /// ```
    /// use texelle::prelude::*;
    /// use texelle::TiledWarp;
    ///
    /// # fn shrink(device: &impl Device) -> texelle::Result<()> {
    /// let (from, to) = (TextureDesc::d1(4, Format::R8Uint), TextureDesc::d1(2, Format::R8Uint));
    /// let (halve, mut halved) = (Transform::resize(from.extent, to.extent), [0u8; 2]);
    /// TiledWarp::new(&from, &[1u8, 3, 5, 7], &SamplerDesc::nearest(), &halve)
    ///     .mips([&[2u8, 6][..], &[4]])
    ///     .run(device, &to, &mut halved)?;
    /// assert_eq!(halved, [2, 6]);
    /// # Ok(())
    /// # }
    /// # #[cfg(feature = "cpu")]
    /// # shrink(&texelle::cpu::CpuDevice::new()).unwrap();
    /// ```
    pub fn mips(self, levels: impl IntoIterator<Item = impl Into<HostData<'a>>>) -> Self {
        Self { mips: levels.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the most bytes of the device's memory to use, with the scratch memory of a resize or a prefilter, but before
    /// allocations are rounded up. The default is half of what is free, or 1 GiB if the device does not tell. The
    /// texels of tiles take 256 MiB at most, and about as much pinned host memory.
    ///
    /// No budget is too small. But a job that goes to the CPU backend holds a whole spline, resized source or
    /// decompressed source in the host's memory, if it has one.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Calls `report` with the output texels that are done and their total, at the start and after each
    /// tile. If it breaks before the end, the warp stops with [`Error::Cancelled`] and the output is partly
    /// written.
    pub fn progress(self, report: impl FnMut(u64, u64) -> ControlFlow<()> + 'a) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// Runs it, and returns when `output` holds the texels that `desc` describes. Bad arguments are refused before
    /// anything is written.
    pub fn run<'o, D: Device>(
        mut self,
        device: &D,
        desc: &TextureDesc,
        output: impl Into<HostDataMut<'o>>,
    ) -> Result<()> {
        let mut output = Image::new(desc.clone(), output.into().covering(desc)?);
        let job = self.check(desc)?;
        device.sampler(&job.sampler)?;
        let memory = match self.memory {
            Some(bytes) => bytes,
            None => device.free_memory()?.map_or(1 << 30, |free| free / 2),
        };

        let (mut done, total) = (0, job.whole().count());
        let mut advance = |texels| {
            done += texels;
            let cancelled = (self.progress)(done, total).is_break() && done < total;
            if cancelled { Err(Error::Cancelled) } else { Ok(()) }
        };
        advance(0)?;

        // In place, the CPU backend needs memory only for what it derives from the source.
        let (fits, is_cpu) = (job.fits_whole(device, memory), device.info().host_arrays);
        if is_cpu && (fits || !job.prefiltered && !job.source.desc.format.is_compressed()) {
            return job.run_in_place(&mut output, advance);
        } else if fits {
            job.run_whole(device, &mut output)?;
            return advance(total);
        }
        let plan = Plan { job: &job, limits: device.info().limits, memory };
        let Some(tiles) = plan.tiles()? else {
            log::debug!("{}: tiles would not pay, so the CPU backend warps in place", device.info().id);
            return job.run_in_place(&mut output, advance);
        };
        // A slot's queue runs its tile while the host empties and refills the other slot.
        let mut slots = [Slot::new(device, &plan)?, Slot::new(device, &plan)?];
        for tile in tiles.into_iter().map(Some).chain([const { None }; plan::SLOTS]) {
            slots.rotate_left(1);
            if let Some(texels) = slots[0].collect(&mut output)? {
                advance(texels)?;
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
        let HostMap { resize, transform, field, coarse } = self.map;
        let check_field = |(format, displacements): (Format, HostData<'a>)| {
            let mut desc = coarse.map_or(output.clone(), |(.., extent)| TextureDesc::new(extent, format));
            desc.format = plain("field format", format)?;
            displacements.covering(&desc).map(|texels| Image::new(desc, texels))
        };
        let (field, mips) = (field.map(check_field).transpose()?, self.check_mips()?);
        plain("target format", output.format)?;
        let (antialiased, separable) =
            (self.antialiased && resize.is_none(), self.antialiased || resize.is_some());
        if separable && (field.is_some() || !mips.is_empty()) {
            let limit = "takes neither a field nor mips";
            return Err(Error::invalid(OPERATION, "a resize or", "an antialiased warp", limit));
        } else if resize.is_some() && source.desc.layers != output.layers {
            let limit = format_args!("is not the target's {}", output.layers);
            return Err(Error::invalid("resize", "source's layer count", source.desc.layers, limit));
        }
        let (sampler, prefiltered, output) = (self.sampler, self.prefiltered && !separable, output.clone());
        Ok(Job { source, mips, sampler, resize, transform, field, coarse, prefiltered, antialiased, output })
    }

    fn check_mips(&self) -> Result<Vec<Image<&'a [u8]>>> {
        let (count, extent) = (self.mips.len(), self.desc.extent);
        let refuse = |limit: fmt::Arguments<'_>| Err(Error::invalid(OPERATION, "mip count", count, limit));
        if self.prefiltered && count > 0 {
            return refuse(format_args!("does not suit a prefiltered source: a spline has one level"));
        }
        let most = extent.level_count() as usize - 1;
        if count > most {
            return refuse(format_args!("is over the {most} levels that follow one of {extent}"));
        }
        let level = |(level, texels): (u32, &HostData<'a>)| {
            let mut desc = self.desc.clone();
            desc.extent = extent.level(level);
            texels.covering(&desc).map(|texels| Image::new(desc, texels))
        };
        (1..).zip(&self.mips).map(level).collect()
    }
}

impl Debug for TiledWarp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { desc, mips, sampler, prefiltered, memory, .. } = self;
        f.debug_struct("TiledWarp")
            .field("source", desc)
            .field("mips", &mips.len())
            .field("sampler", sampler)
            .field("prefiltered", prefiltered)
            .field("memory", memory)
            .finish_non_exhaustive()
    }
}
