//! A queue, and the memory that carries one tile after another through it.

use std::{array, slice};

use texelle_core::{
    Address, Device, Extent, Format, Levels, Map, MipChain, Operation, Pinned, PitchedVolume, Result, Source,
    Spline, Target, TextureDesc, Transfer, View, ViewMut, VolumeDesc,
};

use super::Mapping;
use super::host::Image;
use super::plan::{Plan, Room, Tile};
use crate::across::reuse;

pub struct Slot<'a, D: Device> {
    plan: &'a Plan<'a>,
    queue: D,
    sampler: D::Sampler,
    /// Prefilters with no padding. What wraps around spoils only the halo.
    repeating: D::Sampler,
    storage: Option<Storage<D>>,
    spline: Option<Spline<D::Texture>>,
    uploads: Uploads,
    download: Option<(Tile, Transfer<u8>)>,
    collected: Option<Pinned<u8>>,
}

/// Each tile uses a corner of these.
struct Storage<D: Device> {
    room: Room,
    source: Texels<D>,
    /// Made at its first use, with the output's size.
    field: Option<D::Volume>,
    output: D::Volume,
}

enum Texels<D: Device> {
    Plain { texels: D::Volume, floats: Option<D::Volume> },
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
        Ok(Self {
            plan,
            queue: device.fork()?,
            sampler: device.sampler(&plan.job.sampler)?,
            repeating: device.sampler(&plan.job.sampler.address(Address::Repeat))?,
            storage: None,
            spline: None,
            uploads: Uploads::default(),
            download: None,
            collected: None,
        })
    }

    /// Waits for its tile, if it has one, copies that to the output, and gives its size.
    pub fn collect(&mut self, output: &mut Image<&mut [u8]>) -> Result<Option<[u32; 3]>> {
        let Some((tile, download)) = self.download.take() else { return Ok(None) };
        output.scatter(tile.origin, tile.size, self.collected.insert(download.wait()?))?;
        Ok(Some(tile.size))
    }

    /// Queues all the work of a tile. The one before it has been collected.
    pub fn start(&mut self, tile: Tile) -> Result<()> {
        let (plan, job) = (self.plan, self.plan.job);
        let mut storage = self.storage_for(tile.room)?;
        let queue = &self.queue;

        let mut source = match &mut storage.source {
            Texels::Levels(chain) => {
                for level in 0..tile.room.levels {
                    let size = Extent::new(tile.room.source, 3).level(level).to_array();
                    let texture = chain.level(level)?;
                    self.uploads.source(
                        queue,
                        plan,
                        &tile,
                        level,
                        Target::from(&texture).part([0; 3], size)?,
                    )?;
                }
                Source::from(&*chain)
            }
            Texels::Plain { texels, floats } => {
                let uploaded = Extent::new(tile.room.source, job.source.desc.extent.dimensions());
                let mut texels = texels.view_mut().sub([0; 3], uploaded)?;
                self.uploads.source(queue, plan, &tile, 0, (&mut texels).into())?;
                if let Some(floats) = floats {
                    let mut floats = floats.view_mut().sub([0; 3], uploaded)?;
                    queue.convert(&texels, &mut floats)?;
                    paint_border(plan, &tile, &mut floats)?;
                    texels = floats;
                }
                View::from(texels).into()
            }
        };
        if job.prefiltered {
            let spline = match self.spline.take().filter(|spline| spline.extent() == source.window().extent())
            {
                Some(spline) => {
                    queue.run(Operation::prefilter(source, &self.repeating, &spline)?).map(|()| spline)
                }
                None => queue.prefilter(source, &self.repeating),
            };
            source = Source::from(self.spline.insert(spline?).coefficients())
                .part(plan.halo, tile.sampled.size)?;
        }

        let computed = job.extent_of(tile.room.output);
        let map = match &job.map {
            Mapping::Matrix(transform) => transform.into(),
            Mapping::Field(field) => {
                let make = || tight_volume(queue, storage.room.output, field.desc.format);
                let volume = storage.field.take().map_or_else(make, Ok)?;
                let mut view = storage.field.insert(volume).view_mut().sub([0; 3], computed)?;
                let runs: [_; 3] =
                    array::from_fn(|axis| tile.computed[axis]..tile.computed[axis] + tile.room.output[axis]);
                upload(queue, &mut self.uploads.field, (&mut view).into(), |buffer| {
                    field.gather(runs.each_ref().map(slice::from_ref), buffer)
                })?;
                Map::field(View::from(view))
            }
        };

        let mut output = storage.output.view_mut().sub([0; 3], computed)?;
        queue.warp(
            source.in_frame(&tile.sampled.frame),
            &self.sampler,
            map.at(tile.computed),
            &mut output,
        )?;
        let offset = array::from_fn(|axis| tile.origin[axis] - tile.computed[axis]);
        let kept = output.view().sub(offset, job.extent_of(tile.size))?.into();
        let buffer = buffer_for(queue, self.collected.take(), &kept)?;
        self.download = Some((tile, queue.download(kept, buffer)?));
        self.storage = Some(storage);
        Ok(())
    }

    /// Storage with at least so much room. Allocating stalls a GPU, so it only grows while the budget allows.
    fn storage_for(&mut self, mut room: Room) -> Result<Storage<D>> {
        if let Some(old) = self.storage.take() {
            let both = room.or(old.room);
            if both == old.room {
                return Ok(old);
            }
            self.spline = None;
            if self.plan.holds(both) {
                room = both;
            }
        }
        let (job, queue) = (self.plan.job, &self.queue);
        let (extent, format) = (job.source.desc.extent, job.source.desc.format.decompressed());
        let source = if job.has_mips() {
            let desc = TextureDesc::new(Extent::new(room.source, extent.dimensions()), format);
            Texels::Levels(queue.mip_chain(&desc, Levels::Count(room.levels))?)
        } else {
            let volume = |format| tight_volume(queue, room.source, format);
            let floats = self.plan.needs_floats().then(|| volume(job.float_format()));
            Texels::Plain { texels: volume(format)?, floats: floats.transpose()? }
        };
        Ok(Storage {
            room,
            source,
            field: None,
            output: tight_volume(queue, room.output, job.output.format)?,
        })
    }
}

impl Uploads {
    /// Starts to upload a level of a tile's source.
    fn source(
        &mut self,
        queue: &impl Device,
        plan: &Plan<'_>,
        tile: &Tile,
        level: u32,
        to: Target<'_>,
    ) -> Result<()> {
        let runs: [_; 3] = array::from_fn(|axis| plan.upload_runs(tile, level, axis));
        let image = plan.job.level(tile.sampled.frame.first_level + level);
        upload(queue, &mut self.levels[level as usize], to, |buffer| {
            image.gather(runs.each_ref().map(Vec::as_slice), buffer)
        })
    }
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

/// Sets the part of an upload that lies beyond the source's border axes.
fn paint_border(plan: &Plan<'_>, tile: &Tile, floats: &mut ViewMut<'_>) -> Result<()> {
    let (sampler, extent) = (&plan.job.sampler, tile.sampled.frame.extent);
    for axis in (0..extent.dimensions()).filter(|&axis| sampler.address[axis] == Address::ClampToBorder) {
        let range = plan.upload_range(tile, 0, axis);
        let place = |index: i64| (index.clamp(range.start, range.end) - range.start) as u32;
        for outside in [0..place(0), place(extent.to_array()[axis].into())..tile.room.source[axis]] {
            let (mut origin, mut size) = ([0; 3], tile.room.source);
            (origin[axis], size[axis]) = (outside.start, outside.len() as u32);
            if !outside.is_empty() {
                floats.view_mut().sub(origin, extent_of(size))?.fill_color(sampler.border_f32())?;
            }
        }
    }
    Ok(())
}
