//! A queue, and the memory that carries one tile after another through it.

use std::{array, slice};

use texelle_core::{
    Address, Device, Extent, Format, Map, Operation, Pinned, PitchedVolume, Result, Source, Spline, Transfer,
    ViewMut, VolumeDesc,
};

use super::Mapping;
use super::host::Image;
use super::plan::{Plan, Tile};
use crate::across::reuse;

pub struct Slot<'a, D: Device> {
    plan: &'a Plan<'a>,
    queue: D,
    sampler: D::Sampler,
    /// Prefilters with no padding. What wraps around spoils only the halo.
    repeating: D::Sampler,
    volumes: Option<Volumes<D>>,
    spline: Option<Spline<D::Texture>>,
    source_upload: Option<Transfer<u8>>,
    field_upload: Option<Transfer<u8>>,
    download: Option<(Tile, Transfer<u8>)>,
    collected: Option<Pinned<u8>>,
}

/// Each tile uses a corner of these.
struct Volumes<D: Device> {
    source: D::Volume,
    floats: Option<D::Volume>,
    /// Made at its first use, with the output's size.
    field: Option<D::Volume>,
    output: D::Volume,
}

/// A volume that takes no more bytes than its texels.
pub fn tight_volume<D: Device>(device: &D, size: [u32; 3], format: Format) -> Result<D::Volume> {
    device.volume_with(&VolumeDesc::new(extent_of(size), format).tight())
}

fn extent_of(size: [u32; 3]) -> Extent {
    Extent::new(size, size.iter().rposition(|&n| n > 1).map_or(1, |axis| axis + 1))
}

impl<'a, D: Device> Slot<'a, D> {
    pub fn new(device: &D, plan: &'a Plan<'a>) -> Result<Self> {
        Ok(Self {
            plan,
            queue: device.fork()?,
            sampler: device.sampler(&plan.job.sampler)?,
            repeating: device.sampler(&plan.job.sampler.address(Address::Repeat))?,
            volumes: None,
            spline: None,
            source_upload: None,
            field_upload: None,
            download: None,
            collected: None,
        })
    }

    /// Waits for its tile, if it has one, copies that to the output, and gives its size.
    pub fn collect(&mut self, output: &mut Image<&mut [u8]>) -> Result<Option<[u32; 3]>> {
        let Some((tile, download)) = self.download.take() else { return Ok(None) };
        output.scatter(tile.origin, tile.size, self.collected.insert(download.wait()?));
        Ok(Some(tile.size))
    }

    /// Queues all the work of a tile. The one before it has been collected.
    pub fn start(&mut self, tile: Tile) -> Result<()> {
        let (plan, job) = (self.plan, self.plan.job);
        let (uploaded, extent) =
            (Extent::new(tile.uploaded, tile.frame.extent.dimensions()), extent_of(tile.size));
        let mut volumes = self.volumes_for(&tile)?;
        let queue = &self.queue;

        let mut texels = volumes.source.view_mut().sub([0; 3], uploaded)?;
        let runs: [_; 3] = array::from_fn(|axis| plan.upload_runs(&tile, axis));
        upload(queue, &mut self.source_upload, &mut texels, |buffer| {
            job.source.gather(runs.each_ref().map(Vec::as_slice), buffer)
        })?;
        if let Some(floats) = &mut volumes.floats {
            let mut floats = floats.view_mut().sub([0; 3], uploaded)?;
            queue.convert(&texels, &mut floats)?;
            paint_border(plan, &tile, &mut floats)?;
            texels = floats;
        }

        let mut source = Source::from(&texels);
        if job.prefiltered {
            let spline = match self.spline.take().filter(|spline| spline.extent() == uploaded) {
                Some(spline) => {
                    queue.run(Operation::prefilter(source, &self.repeating, &spline)?).map(|()| spline)
                }
                None => queue.prefilter(source, &self.repeating),
            };
            source =
                Source::from(self.spline.insert(spline?).coefficients()).part(plan.halo, tile.sampled)?;
        }

        let map = match &job.map {
            Mapping::Matrix(transform) => transform.into(),
            Mapping::Field(field) => {
                let room = volumes.output.extent().to_array();
                let volume =
                    volumes.field.take().map_or_else(|| tight_volume(queue, room, field.desc.format), Ok)?;
                let volume = volumes.field.insert(volume);
                let runs: [_; 3] =
                    array::from_fn(|axis| tile.origin[axis]..tile.origin[axis] + tile.size[axis]);
                upload(
                    queue,
                    &mut self.field_upload,
                    &mut volume.view_mut().sub([0; 3], extent)?,
                    |buffer| field.gather(runs.each_ref().map(slice::from_ref), buffer),
                )?;
                Map::field(volume.view().sub([0; 3], extent)?)
            }
        };

        let mut output = volumes.output.view_mut().sub([0; 3], extent)?;
        queue.warp(source.in_frame(&tile.frame), &self.sampler, map.at(tile.origin), &mut output)?;
        let buffer = buffer_for(queue, self.collected.take(), &output)?;
        self.download = Some((tile, queue.download(&output, buffer)?));
        self.volumes = Some(volumes);
        Ok(())
    }

    /// Volumes that hold a tile. Allocating stalls a GPU, so they only grow while the budget allows.
    fn volumes_for(&mut self, tile: &Tile) -> Result<Volumes<D>> {
        let (mut size, mut uploaded) = (tile.size, tile.uploaded);
        if let Some(old) = self.volumes.take() {
            let had = [&old.output, &old.source].map(|volume| volume.extent().to_array());
            let both = [0, 1].map(|i| array::from_fn(|axis| had[i][axis].max([size, uploaded][i][axis])));
            if both == had {
                return Ok(old);
            }
            self.spline = None;
            if self.plan.holds(both[0], both[1]) {
                [size, uploaded] = both;
            }
        }
        let job = self.plan.job;
        let volume = |size, format| tight_volume(&self.queue, size, format);
        Ok(Volumes {
            source: volume(uploaded, job.source.desc.format.decompressed())?,
            floats: self.plan.needs_floats().then(|| volume(uploaded, job.float_format())).transpose()?,
            field: None,
            output: volume(size, job.format)?,
        })
    }
}

/// A pinned buffer for the texels of a view, with room for the next tile to be a little larger.
fn buffer_for(queue: &impl Device, old: Option<Pinned<u8>>, view: &ViewMut<'_>) -> Result<Pinned<u8>> {
    let length = view.count() as usize * view.element().bytes();
    reuse(queue, old, length, length / 8)
}

/// Starts to upload what `fill` writes, in the buffer of the `last` upload, which it replaces.
fn upload(
    queue: &impl Device,
    last: &mut Option<Transfer<u8>>,
    to: &mut ViewMut<'_>,
    fill: impl FnOnce(&mut [u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = buffer_for(queue, last.take().map(Transfer::wait).transpose()?, to)?;
    fill(&mut buffer)?;
    *last = Some(queue.upload(buffer, to)?);
    Ok(())
}

/// Sets the part of an upload that lies beyond the source's border axes.
fn paint_border(plan: &Plan<'_>, tile: &Tile, floats: &mut ViewMut<'_>) -> Result<()> {
    let (sampler, extent) = (&plan.job.sampler, tile.frame.extent);
    for axis in (0..extent.dimensions()).filter(|&axis| sampler.address[axis] == Address::ClampToBorder) {
        let range = plan.upload_range(tile, axis);
        let place = |index: i64| (index.clamp(range.start, range.end) - range.start) as u32;
        for outside in [0..place(0), place(extent.to_array()[axis].into())..tile.uploaded[axis]] {
            let (mut origin, mut size) = ([0; 3], tile.uploaded);
            (origin[axis], size[axis]) = (outside.start, outside.len() as u32);
            if !outside.is_empty() {
                floats.view_mut().sub(origin, extent_of(size))?.fill_color(sampler.border)?;
            }
        }
    }
    Ok(())
}
