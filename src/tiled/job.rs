//! What a warp samples and makes, and the ways to run it from a source that is whole.

use texelle_core::backend::exact::Matrix;
use texelle_core::backend::{Frame, chunks};
use texelle_core::{
    Device, Element, Extent, Filter, Format, Info, Levels, Map, MipChain, PitchedVolume, Precision,
    Prefilter, Resize, Result, SamplerDesc, Source, Target, Texture, TextureDesc, Transform,
};
use texelle_cpu::CpuDevice;

use super::bounds::Block;
use super::host::{self, Image};
use super::slot::{extent_of, tight_volume};

/// A warp whose host data has been checked.
pub struct Job<'a> {
    pub source: Image<&'a [u8]>,
    /// The source's levels after the first.
    pub mips: Vec<Image<&'a [u8]>>,
    pub sampler: SamplerDesc,
    /// If there is one, it takes the place of the transform and the field.
    pub resize: Option<Resize>,
    pub transform: Transform,
    pub field: Option<Image<&'a [u8]>>,
    /// The filter, the map to the field and the field's extent, if it is coarse.
    pub coarse: Option<(Filter, Transform, Extent)>,
    /// Whether the source's spline is sampled in its place.
    pub prefiltered: bool,
    /// Whether the source is resized first.
    pub antialiased: bool,
    pub output: TextureDesc,
}

impl Job<'_> {
    pub fn has_mips(&self) -> bool {
        !self.mips.is_empty()
    }

    pub fn level(&self, level: u32) -> &Image<&[u8]> {
        level.checked_sub(1).map_or(&self.source, |mip| &self.mips[mip as usize])
    }

    fn levels(&self) -> impl ExactSizeIterator<Item = &Image<&[u8]>> {
        (0..1 + self.mips.len() as u32).map(|level| self.level(level))
    }

    /// All of the output, where z counts depth or layers.
    pub fn whole(&self) -> Block {
        Block { origin: [0; 3], size: host::grid(&self.output) }
    }

    /// A box of the output as a target, which from mips has a gradient for each of its axes.
    pub fn extent_of(&self, size: [u32; 3]) -> Extent {
        if self.has_mips() { Extent::new(size, self.output.extent.dimensions()) } else { extent_of(size) }
    }

    /// All of what is sampled: the source, or its padded spline.
    pub fn frame(&self) -> Frame {
        let extent = self.source.desc.extent;
        if self.prefiltered { Frame::spline(extent, &self.sampler) } else { Frame::new(extent) }
    }

    pub fn matrix(&self) -> Matrix {
        Matrix::in_texels(&self.transform, self.source.desc.extent)
    }

    /// The resize of one block, if the job is a resize. Layers are no part of it.
    pub fn resize_of(&self, block: Block) -> Option<Resize> {
        let ([x, y, z], whole) = (block.origin, self.output.extent);
        self.resize.map(|resize| resize.tile([x, y, if whole.dimensions() == 3 { z } else { 0 }], whole))
    }

    /// The format of the source's spline.
    pub fn float_format(&self) -> Format {
        Frame::spline_format(self.source.desc.format)
    }

    /// Device bytes for each coefficient of the source's spline, if that is sampled.
    pub fn spline_bytes(&self) -> u64 {
        if self.prefiltered { texture_bytes(self.float_format()) } else { 0 }
    }

    /// A bound on the device bytes that a resize or a prefilter works in, beside a source, a spline and an output of
    /// these sizes.
    pub fn scratch_bytes(&self, [source, spline, output]: [[u32; 3]; 3]) -> u64 {
        let (filter, format) = (self.sampler.mag_filter, self.source.desc.format);
        let resizes = (self.resize.is_some() || self.antialiased) && !filter.picks();
        if !resizes && !self.prefiltered {
            return 0;
        }
        let to = if self.resize.is_some() { output } else { spline };
        let between = between_passes(source, to, self.source.desc.extent.dimensions());
        // An antialiased warp also holds the resized source, and its spline. Neither is larger than the source's.
        let arrays = if self.antialiased { 1 + u64::from(filter.needs_prefilter()) } else { 0 };
        let held = Extent::new(spline, 3).count().saturating_mul(arrays);

        // Under straight alpha, colour is blended both weighted and plain.
        let channels = format.channels() as u64;
        let blended = if self.sampler.straight_alpha { 2 * channels - 1 } else { channels };
        let double =
            self.sampler.precision == Precision::Double || format.is_integer() && format.bits() == 32;
        let floats = between.saturating_mul(blended).saturating_add(held.saturating_mul(channels));
        floats.saturating_mul(if double { 8 } else { 4 })
    }

    /// Queues the work for one block of the output. A field that is not coarse covers that block alone.
    pub fn compute(
        &self,
        device: &impl Device,
        source: Source<'_>,
        field: Option<Source<'_>>,
        block: Block,
        to: Target<'_>,
    ) -> Result<()> {
        if let Some(resize) = self.resize_of(block) {
            return device.resize_with(source, &self.sampler, &resize, to);
        } else if self.antialiased {
            return device.warp_antialiased(source, &self.sampler, &self.transform, to);
        }
        let map = Map::from(&self.transform).at(block.origin);
        let map = field.map_or(map, |field| map.with_field(field));
        let map = self.coarse.map_or(map, |(filter, to_field, _)| map.coarse(filter, &to_field));
        device.warp(source, &self.sampler, map, to)
    }

    /// Whether all of it is within the device's limits, and takes no more than so many bytes.
    pub fn fits_whole(&self, device: &impl Device, memory: u64) -> bool {
        let (source, device) = (&self.source.desc, device.info());
        let mut spline = source.clone();
        if self.prefiltered || self.antialiased && self.sampler.mag_filter.needs_prefilter() {
            spline.extent = Prefilter::new().extent(source.extent, &self.sampler);
        }
        spline.format = if self.prefiltered { self.float_format() } else { source.format };

        let bytes =
            |desc: &TextureDesc, each: u64| Extent::new(host::grid(desc), 3).count().saturating_mul(each);
        let scratch = self.scratch_bytes([source, &spline, &self.output].map(host::grid));
        let levels = self.levels().map(|level| bytes(&level.desc, texture_bytes(source.format)));
        let format = self.output.format;
        let parts = [
            levels.fold(0, u64::saturating_add),
            bytes(&spline, self.spline_bytes()),
            self.field.as_ref().map_or(0, |field| bytes(&field.desc, field.desc.format.bytes() as u64)),
            bytes(&self.output, if self.has_mips() { texture_bytes(format) } else { format.bytes() as u64 }),
        ];
        let allowed = |desc, levels| Info::texture(device, desc, Levels::Count(levels)).is_ok();
        parts.into_iter().fold(scratch, u64::saturating_add) <= memory
            && parts.into_iter().all(|bytes| bytes <= device.limits.bytes)
            && allowed(source, self.levels().len() as u32)
            && allowed(if self.has_mips() { &self.output } else { &spline }, 1)
    }

    /// Uploads everything, and runs it in one piece.
    pub fn run_whole<D: Device>(&self, device: &D, output: &mut Image<&mut [u8]>) -> Result<()> {
        let chain = self.upload(device)?;
        let spline = self.prefiltered.then(|| device.prefilter(&chain, &self.sampler)).transpose()?;
        let source = spline.as_ref().map_or(Source::from(&chain), Source::from);
        let upload = |field: &Image<&[u8]>| {
            let extent = if self.coarse.is_some() { field.desc.extent } else { extent_of(self.whole().size) };
            device.volume_from(extent, field.desc.format, field.data())
        };
        let field = self.field.as_ref().map(upload).transpose()?;
        let field = field.as_ref().map(Source::from);
        // A volume would take layers for an axis, with a gradient of its own.
        if self.has_mips() {
            let result = device.texture(&self.output)?;
            self.compute(device, source, field, self.whole(), (&result).into())?;
            return result.read(output.data_mut());
        }
        let mut result = tight_volume(device, self.whole().size, self.output.format)?;
        self.compute(device, source, field, self.whole(), (&mut result).into())?;
        result.read(output.data_mut())
    }

    fn upload<D: Device>(&self, device: &D) -> Result<D::MipChain> {
        let chain = device.mip_chain(&self.source.desc, Levels::Count(self.levels().len() as u32))?;
        (0..).zip(self.levels()).try_for_each(|(level, texels)| chain.level(level)?.write(texels.data()))?;
        Ok(chain)
    }

    /// Runs it on the CPU backend, which has the same bits, where the data lies. `advance` is told of each part that
    /// is done.
    pub fn run_in_place(
        &self,
        output: &mut Image<&mut [u8]>,
        mut advance: impl FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        /// Bytes of the output between two reports of progress.
        const PART: usize = 32 << 20;
        let cpu = CpuDevice::new();
        // SAFETY: the images stay borrowed until this function returns, and no handle to them outlives it.
        let borrow = |levels: &[&Image<&[u8]>]| unsafe { host::borrow(&cpu, levels) };
        // SAFETY: as above.
        let result = unsafe { output.borrow_mut(&cpu)? };
        let compressed = self.source.desc.format.is_compressed();
        let chain = if compressed { self.upload(&cpu)? } else { borrow(&self.levels().collect::<Vec<_>>())? };
        let spline = self.prefiltered.then(|| cpu.prefilter(&chain, &self.sampler)).transpose()?;
        let source = spline.as_ref().map_or(Source::from(&chain), Source::from);
        let field = self.field.as_ref().map(|field| borrow(&[field])).transpose()?;
        let field = field.as_ref().map(Source::from);

        // These look across the parts of the output, or must have all its layers at once.
        let layers = self.resize.is_some() && self.output.layers > 1;
        if self.antialiased || layers || self.has_mips() && field.is_some() {
            return self
                .compute(&cpu, source, field, self.whole(), (&result).into())
                .and_then(|()| advance(self.whole().count()));
        }
        for (origin, size) in chunks(self.whole().size, Element::Texel(self.output.format), PART) {
            let (block, mut whole) = (Block { origin, size }, Target::from(&result));
            let field =
                field.map(|field| if self.coarse.is_some() { Ok(field) } else { field.part(origin, size) });
            self.compute(&cpu, source, field.transpose()?, block, whole.part(origin, size)?)?;
            advance(block.count())?;
        }
        Ok(())
    }
}

/// A bound on the texels that each pass but the last leaves for the next, together, as a box of the size `from` is
/// brought to the size `to` one axis at a time.
fn between_passes(from: [u32; 3], to: [u32; 3], dimensions: usize) -> u64 {
    let count = |size| Extent::new(size, 3).count();
    let growth = |axis: usize| f64::from(to[axis]) / f64::from(from[axis]);
    // The order that leaves the most, though the real one never leaves more than the larger end has.
    let mut axes = Vec::from_iter(0..dimensions);
    axes.sort_by(|&a, &b| growth(b).total_cmp(&growth(a)));
    let stages = axes[..dimensions - 1].iter().scan(from, |stage, &axis| {
        stage[axis] = to[axis];
        Some(count(*stage).min(count(from).max(count(to))))
    });
    stages.fold(0, u64::saturating_add)
}

/// Device bytes for each texel of a texture: no GPU has three channels, and blocks may be kept decoded too.
pub fn texture_bytes(format: Format) -> u64 {
    let plain = format.decompressed();
    (plain.bytes().next_power_of_two() + usize::from(format != plain)) as u64
}
