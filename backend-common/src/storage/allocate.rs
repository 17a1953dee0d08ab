//! Making storage.

use std::sync::Arc;

use parking_lot::Mutex;
use texelle_core::backend::{Contents, chunks, zeroed};
use texelle_core::{Element, Error, Extent, Info, Result, VolumeDesc};

use super::Storage;
use super::dropped::Wanted;
use super::plan::Plan;
use crate::{Driver, Gpu, Handle, ImageDesc, Memory};

impl<D: Driver> Gpu<D> {
    /// Allocates a texture, mip chain or volume, and queues its zeroing if that is asked for. It is
    /// [`Error::OutOfMemory`] if the driver has no memory for it, even once all spare memory is freed.
    pub(crate) fn allocate(&self, info: &Info, contents: Contents) -> Result<Handle<D>> {
        let plan = self.capabilities().plan_for(info);
        let mut held = info.clone();
        held.element = plan.map_or(info.element, |plan| plan.held.into());
        let bytes = self.capabilities().allocated_bytes(&held);
        let wanted = match plan {
            Some(plan @ Plan { image: Some((shape, format)), mosaic, .. }) => {
                let whole = (info.extent, info.layers * info.shape.faces());
                let (extent, slices) = mosaic.map_or(whole, |mosaic| (mosaic.extent(), 1));
                let gathered = self.capabilities().gathers(plan);
                Wanted::Image(ImageDesc { shape, extent, slices, levels: info.levels, format, gathered })
            }
            _ => Wanted::Buffer(bytes),
        };
        let fresh = || {
            let memory = self.call(|driver| match wanted {
                Wanted::Image(desc) => Ok(Memory::Image(driver.image(&desc)?, desc)),
                Wanted::Buffer(bytes) => driver.buffer(bytes).map(Memory::Buffer),
            })?;
            self.initialise(Storage::new(held.clone(), bytes, memory), info, contents)
        };
        let allocated = self.take_dropped(wanted).and_then(|dropped| match dropped {
            Some(mut storage) => {
                storage.info = held.clone();
                self.initialise(storage, info, contents)
            }
            None => match fresh() {
                Err(Error::OutOfMemory { .. }) if self.free_spare_memory() => fresh(),
                other => other,
            },
        });
        allocated.map_err(|error| {
            if let Error::OutOfMemory { .. } = error { Error::out_of_memory(info) } else { error }
        })
    }

    /// Frees this queue's idle scratch and all dropped storage, and says whether there was any.
    fn free_spare_memory(&self) -> bool {
        let freed_scratch = self.scratch_pool().drop_idle();
        self.context().dropped.free_all() || freed_scratch
    }

    /// Makes storage ready to hold the resource that `info` describes.
    fn initialise(&self, mut storage: Storage<D>, info: &Info, contents: Contents) -> Result<Handle<D>> {
        if storage.info.element != info.element {
            let level_blocks = |level| zeroed(info.element.span(info.grid(level)).iter().product());
            storage.blocks = Some(Mutex::new((0..info.levels).map(level_blocks).collect::<Result<_>>()?));
        }
        storage.dropped = Arc::downgrade(&self.context().dropped);
        let handle = Handle::from_storage(storage, 0);
        if contents == Contents::Zeros {
            self.clear(&handle, info)?;
        }
        Ok(handle)
    }

    /// Zeroes new storage by driver calls, so that it needs no compiler.
    fn clear(&self, handle: &Handle<D>, info: &Info) -> Result<()> {
        const ZEROS: u32 = 4 << 20;
        let levels = (0..info.levels).map(|level| handle.level(level));
        if let (Some(format), Some(_)) = (info.element.format(), &handle.storage.blocks) {
            let texel = format.decompress(&[0; 16][..format.bytes()], Extent::d1(1))?;
            return levels.into_iter().try_for_each(|level| self.fill_from_host(&level, &texel));
        }
        if let Memory::Buffer(buffer) = handle.memory() {
            // SAFETY: the buffer was allocated with this size.
            return self
                .submit(&[], &[handle], |driver, queue| unsafe { driver.zero(queue, buffer, info.bytes()) });
        }
        let zeros = {
            let mut zeros = self.context().zeros.lock();
            match &*zeros {
                Some(zeros) => zeros.clone(),
                None => zeros.insert(self.own_buffer(ZEROS.into(), Contents::Zeros)?).clone(),
            }
        };
        for level in levels {
            for (origin, size) in chunks(level.size, level.stored(), ZEROS as usize) {
                let (from, to) = (zeros.tight_part(0, size, level.stored()), level.sub(origin, size));
                // SAFETY: the chunk fits the zeros, and has the image's own element.
                unsafe {
                    self.copy_by_driver(from.place, to.place, size, level.stored(), &[&zeros], &[handle])?
                };
            }
        }
        Ok(())
    }

    /// A buffer for Texelle's own use.
    pub(crate) fn own_buffer(&self, bytes: u64, contents: Contents) -> Result<Handle<D>> {
        self.allocate(&self.own_info(bytes)?, contents)
    }

    /// One that no queued work has used, so that another queue may fill it at once.
    pub(crate) fn unused_buffer(&self, bytes: u64) -> Result<Handle<D>> {
        let info = self.own_info(bytes)?;
        let memory = Memory::Buffer(self.call(|driver| driver.buffer(info.bytes()))?);
        self.initialise(Storage::new(info.clone(), info.bytes(), memory), &info, Contents::Overwritten)
    }

    fn own_info(&self, bytes: u64) -> Result<Info> {
        let blocks = u32::try_from(bytes.div_ceil(256)).unwrap_or(u32::MAX);
        let desc = VolumeDesc::new(Extent::d1(blocks.max(1)), Element::Plain(256)).label("Texelle's own");
        Info::volume(self.info(), &desc).map_err(|_| {
            Error::out_of_memory(format_args!(
                "{bytes} bytes of scratch, which are over this device's limit for one buffer"
            ))
        })
    }
}
