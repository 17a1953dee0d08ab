//! A queue, and the memory that carries one tile after another through it.

use std::{array, slice};

use texelle_core::{
    Device, Extent, Format, Levels, MipChain, Operation, Pinned, PitchedVolume, Prefilter, Result, Source,
    Target, TextureDesc, Transfer, View, VolumeDesc,
};

use super::footprint::Footprint;
use super::host::Image;
use super::plan::{Plan, Sizes, Tile};
use crate::across::reuse;

pub struct Slot<'a, D: Device> {
    plan: &'a Plan<'a>,
    queue: D,
    storage: Option<Storage<D>>,
    uploads: Uploads,
    download: Option<(Tile, Transfer<u8>)>,
    collected: Option<Pinned<u8>>,
}

/// Each tile uses a corner of these.
struct Storage<D: Device> {
    sizes: Sizes,
    source: Texels<D>,
    spline: Option<D::Volume>,
    field: Option<D::Volume>,
    output: D::Volume,
}

enum Texels<D: Device> {
    Plain(D::Volume),
    Levels(D::MipChain),
}

/// The last upload of each kind, whose buffer serves the next.
#[derive(Default)]
struct Uploads {
    levels: [Option<Transfer<u8>>; u32::BITS as usize],
    field: Option<Transfer<u8>>,
}

/// A volume that takes no more bytes than its texels.
pub fn tight_volume<D: Device>(device: &D, size: [u32; 3], format: Format) -> Result<D::Volume> {
    device.volume_with(&VolumeDesc::new(extent_of(size), format).tight())
}

/// A size with as few axes as it needs.
pub fn extent_of(size: [u32; 3]) -> Extent {
    Extent::new(size, size.iter().rposition(|&n| n > 1).map_or(1, |axis| axis + 1))
}

impl<'a, D: Device> Slot<'a, D> {
    pub fn new(device: &D, plan: &'a Plan<'a>) -> Result<Self> {
        let (queue, uploads) = (device.fork()?, Uploads::default());
        Ok(Self { plan, queue, storage: None, uploads, download: None, collected: None })
    }

    /// Waits for its tile, if it has one, copies that to the output, and gives the count of its texels.
    pub fn collect(&mut self, output: &mut Image<&mut [u8]>) -> Result<Option<u64>> {
        let Some((Tile { block, .. }, download)) = self.download.take() else { return Ok(None) };
        output.scatter(block.origin, block.size, self.collected.insert(download.wait()?))?;
        Ok(Some(block.count()))
    }

    /// Queues all the work of a tile. The one before it has been collected.
    pub fn start(&mut self, tile: Tile) -> Result<()> {
        let mut storage = self.storage_for(self.plan.sizes(&tile))?;
        let (job, queue, Tile { block, computed, .. }) = (self.plan.job, &self.queue, tile);
        let layer = job.source.desc.shape.is_array().then(|| block.origin[2].min(job.source.desc.layers - 1));
        let mut upload_level = |level: u32, to: Target<'_>| {
            let image = job.level(tile.source.frame.first_level + level);
            upload(queue, &mut self.uploads.levels[level as usize], to, |buffer| {
                gather(image, &tile.source, level, layer, buffer)
            })
        };

        let uploaded: Source<'_> = match &mut storage.source {
            Texels::Levels(chain) => {
                for level in 0..tile.source.levels {
                    let size = tile.source.extent().level(level).to_array();
                    upload_level(level, Target::from(&chain.level(level)?).part([0; 3], size)?)?;
                }
                (&*chain).into()
            }
            Texels::Plain(volume) => {
                let mut texels = volume.view_mut().sub([0; 3], tile.source.extent())?;
                upload_level(0, (&mut texels).into())?;
                View::from(texels).into()
            }
        };
        let mut source = uploaded.in_frame(&tile.source.frame);
        if let Some((spline, volume)) = tile.spline.as_ref().zip(storage.spline.as_mut()) {
            for (part, offset) in spline.parts() {
                let to =
                    volume.view_mut().sub(offset, Extent::new(part.size, spline.extent().dimensions()))?;
                queue.run(Operation::prefilter_into(
                    source,
                    &job.sampler,
                    &Prefilter::new().tile(part.origin),
                    to,
                )?)?;
            }
            source = Source::from(volume.view().sub([0; 3], spline.extent())?).in_frame(&spline.frame);
        }

        let mut field = None;
        if let Some((image, volume)) = job.field.as_ref().zip(storage.field.as_mut()) {
            let extent = tile.coarse.map_or(job.extent_of(computed.size), |coarse| coarse.extent());
            let mut view = volume.view_mut().sub([0; 3], extent)?;
            let runs: [_; 3] =
                array::from_fn(|axis| computed.origin[axis]..computed.origin[axis] + computed.size[axis]);
            upload(queue, &mut self.uploads.field, (&mut view).into(), |buffer| match &tile.coarse {
                Some(coarse) => gather(image, coarse, 0, None, buffer),
                None => image.gather(runs.each_ref().map(slice::from_ref), buffer),
            })?;
            let shifts = Source::from(View::from(view));
            field = Some(tile.coarse.as_ref().map_or(shifts, |coarse| shifts.in_frame(&coarse.frame)));
        }

        let mut output = storage.output.view_mut().sub([0; 3], job.extent_of(computed.size))?;
        job.compute(queue, source, field, computed, (&mut output).into())?;
        let offset = array::from_fn(|axis| block.origin[axis] - computed.origin[axis]);
        let kept = output.view().sub(offset, job.extent_of(block.size))?.into();
        let buffer = buffer_for(queue, self.collected.take(), &kept)?;
        self.download = Some((tile, queue.download(kept, buffer)?));
        self.storage = Some(storage);
        Ok(())
    }

    /// Storage of at least these sizes. Allocating is slow, so it only grows while the budget allows.
    fn storage_for(&mut self, mut sizes: Sizes) -> Result<Storage<D>> {
        if let Some(old) = self.storage.take() {
            let both = sizes.or(old.sizes);
            if both == old.sizes {
                return Ok(old);
            } else if self.plan.holds(both) {
                sizes = both;
            }
        }
        let (job, queue) = (self.plan.job, &self.queue);
        let (extent, format) = (job.source.desc.extent, job.source.desc.format.decompressed());
        let source = if job.has_mips() {
            let desc = TextureDesc::new(Extent::new(sizes.source, extent.dimensions()), format);
            Texels::Levels(queue.mip_chain(&desc, Levels::Count(sizes.levels))?)
        } else {
            Texels::Plain(tight_volume(queue, sizes.source, format)?)
        };
        let spline =
            job.prefiltered.then(|| tight_volume(queue, sizes.spline, job.float_format())).transpose()?;
        let field = job
            .field
            .as_ref()
            .map(|field| tight_volume(queue, sizes.field, field.desc.format))
            .transpose()?;
        Ok(Storage {
            sizes,
            source,
            spline,
            field,
            output: tight_volume(queue, sizes.output, job.output.format)?,
        })
    }
}

/// Copies one level of a footprint into a buffer, from one layer if the image has layers.
fn gather(
    image: &Image<&[u8]>,
    footprint: &Footprint,
    level: u32,
    layer: Option<u32>,
    buffer: &mut [u8],
) -> Result<()> {
    let mut runs: [_; 3] = array::from_fn(|axis| footprint.runs(level, axis));
    if let Some(layer) = layer {
        runs[2] = [layer..layer + 1, 0..0];
    }
    image.gather(runs.each_ref().map(|runs| &runs[..1 + usize::from(!runs[1].is_empty())]), buffer)
}

/// A pinned buffer for the texels of a box, with room for the next tile to be a little larger.
fn buffer_for(queue: &impl Device, old: Option<Pinned<u8>>, texels: &Source<'_>) -> Result<Pinned<u8>> {
    let length = texels.window().span().iter().product::<u64>() as usize;
    reuse(queue, old, length, length / 8)
}

/// Starts to upload what `fill` writes, in the buffer of the `last` upload, which it replaces.
fn upload(
    queue: &impl Device,
    last: &mut Option<Transfer<u8>>,
    to: Target<'_>,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = buffer_for(queue, last.take().map(Transfer::wait).transpose()?, &to)?;
    fill(&mut buffer)?;
    *last = Some(queue.upload(buffer, to)?);
    Ok(())
}
