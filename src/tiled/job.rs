//! What a warp samples and makes, and the way to run it in one piece.

use texelle_core::backend::Frame;
use texelle_core::{
    Address, Device, Extent, Filter, Format, Info, Levels, Map, MipChain, PitchedVolume, Result, SamplerDesc,
    Source, Target, Texture, TextureDesc,
};

use super::host::{self, Image};
use super::{Mapping, slot};

/// A warp whose host data has been checked.
pub struct Job<'a> {
    pub source: Image<&'a [u8]>,
    /// The source's levels after the first.
    pub mips: Vec<Image<&'a [u8]>>,
    pub sampler: SamplerDesc,
    pub map: Mapping<Image<&'a [u8]>>,
    pub prefiltered: bool,
    pub output: TextureDesc,
    /// The output's size, where z counts depth or layers.
    pub size: [u32; 3],
}

impl Job<'_> {
    pub fn has_mips(&self) -> bool {
        !self.mips.is_empty()
    }

    pub fn level(&self, level: u32) -> &Image<&[u8]> {
        level.checked_sub(1).map_or(&self.source, |mip| &self.mips[mip as usize])
    }

    fn levels(&self) -> u32 {
        1 + self.mips.len() as u32
    }

    pub fn is_cubic(&self) -> bool {
        let filters = [self.sampler.mag_filter, self.sampler.min_filter];
        !filters.iter().all(|filter| matches!(filter, Filter::Nearest | Filter::Linear))
    }

    /// Whether a position that is NaN on an axis takes one texel of the source there. So far out, every
    /// position is a texel's centre, where only a B-spline weighs the neighbours.
    pub fn nan_finds_one_texel(&self, axis: usize) -> bool {
        let blurs = [self.sampler.mag_filter, self.sampler.min_filter].contains(&Filter::BSpline);
        let one_tap = !blurs || self.sampler.address[axis] == Address::ClampToEdge;
        one_tap && !self.prefiltered && !self.has_mips()
    }

    /// A box of the output as a target, which from mips has a gradient for each of its axes.
    pub fn extent_of(&self, size: [u32; 3]) -> Extent {
        if self.has_mips() {
            Extent::new(size, self.output.extent.dimensions())
        } else {
            slot::extent_of(size)
        }
    }

    /// All of what is sampled: the source, or its padded spline.
    pub fn frame(&self) -> Frame {
        let extent = self.source.desc.extent;
        if self.prefiltered { Frame::spline(extent, &self.sampler) } else { Frame::new(extent) }
    }

    /// The format of the source's values, and of its spline.
    pub fn float_format(&self) -> Format {
        Frame::spline_format(self.source.desc.format)
    }

    /// Device bytes for each coefficient of a spline: its own, and as many for the prefilter to work in.
    pub fn spline_bytes(&self) -> u64 {
        if self.prefiltered { 2 * texture_bytes(self.float_format()) } else { 0 }
    }

    /// Device bytes for each output texel, with its displacement.
    pub fn output_bytes(&self) -> u64 {
        let field = if let Mapping::Field(field) = &self.map { field.desc.format.bytes() } else { 0 };
        (self.output.format.bytes() + field) as u64
    }

    pub fn fits_whole(&self, device: &impl Device, memory: u64) -> bool {
        let (source, device) = (&self.source.desc, device.info());
        let mut spline = source.clone();
        spline.extent = Extent::new(self.frame().padded(), source.extent.dimensions());
        spline.format = if self.prefiltered { self.float_format() } else { source.format };

        let bytes = |size, each: u64| Extent::new(size, 3).count().saturating_mul(each);
        let levels = (0..self.levels()).map(|level| host::grid(&self.level(level).desc));
        let format = self.output.format;
        let widening = if self.has_mips() { texture_bytes(format) - format.bytes() as u64 } else { 0 };
        let parts = [
            levels.map(|size| bytes(size, texture_bytes(source.format))).fold(0, u64::saturating_add),
            bytes(host::grid(&spline), self.spline_bytes()),
            bytes(self.size, self.output_bytes() + widening),
        ];
        let allowed = |desc, levels| Info::texture(device, desc, Levels::Count(levels)).is_ok();
        parts.into_iter().fold(0, u64::saturating_add) <= memory
            && parts.into_iter().all(|bytes| bytes <= device.limits.bytes)
            && allowed(source, self.levels())
            && allowed(if self.has_mips() { &self.output } else { &spline }, 1)
    }

    pub fn run_whole<D: Device>(
        &self,
        device: &D,
        sampler: &D::Sampler,
        output: &mut Image<&mut [u8]>,
    ) -> Result<()> {
        let warp = |source: Source<'_>, result: Target<'_>| match &self.map {
            Mapping::Matrix(transform) => device.warp(source, sampler, transform, result),
            Mapping::Field(field) => {
                let mut displacements = slot::tight_volume(device, self.size, field.desc.format)?;
                displacements.write(field.data())?;
                device.warp(source, sampler, Map::field(&displacements), result)
            }
        };
        if self.has_mips() {
            let chain = device.mip_chain(&self.source.desc, Levels::Count(self.levels()))?;
            (0..self.levels()).try_for_each(|level| chain.level(level)?.write(self.level(level).data()))?;
            // A volume would take layers for an axis, with a gradient of its own.
            let result = device.texture(&self.output)?;
            warp((&chain).into(), (&result).into())?;
            return result.read(output.data_mut());
        }
        let texture = device.texture_from(&self.source.desc, self.source.data())?;
        let spline = self.prefiltered.then(|| device.prefilter(&texture, sampler)).transpose()?;
        let mut result = slot::tight_volume(device, self.size, self.output.format)?;
        warp(spline.as_ref().map_or(Source::from(&texture), Source::from), (&mut result).into())?;
        result.read(output.data_mut())
    }
}

/// Device bytes for each texel of a texture: no GPU has three channels, and blocks may be kept decoded too.
pub fn texture_bytes(format: Format) -> u64 {
    let plain = format.decompressed();
    (plain.bytes().next_power_of_two() + usize::from(format != plain)) as u64
}
