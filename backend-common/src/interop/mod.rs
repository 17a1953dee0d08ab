//! What the backends' `interop` modules share: storage that others made, and Texelle's storage in others'
//! kernels.

mod arguments;
#[cfg(unix)]
mod external;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

pub use arguments::{Arguments, Share, check_raw_sampler};
#[cfg(unix)]
pub use external::{ExternalMemory, SemaphoreKind, give_descriptor, laid_out_levels};
use texelle_core::{
    Encoding, Error, Extent, Format, Info, Levels, PitchedVolume, Result, TextureDesc, ViewMut, VolumeDesc,
};

use crate::queue::Use;
use crate::{Driver, Gpu, Handle, ImageDesc};

/// Returns the format of an adopted image: what the driver reports, with the encoding that the caller states. It
/// fails if no format has both.
pub fn restated(reported: Format, encoding: Option<Encoding>) -> Result<Format> {
    let Some(encoding) = encoding.filter(|&encoding| encoding != reported.encoding()) else {
        return Ok(reported);
    };
    let format = Format::from_channels(reported.channels(), reported.bits(), encoding);
    format.filter(|_| !reported.is_compressed()).ok_or_else(|| wrong_encoding(reported, encoding))
}

/// Makes the error for an encoding that an adopted image cannot have.
pub fn wrong_encoding(reported: Format, encoding: Encoding) -> Error {
    let limit = format_args!("does not fit the image, which the driver reports as {reported}");
    Error::invalid("adopt an image", "encoding", format_args!("{encoding:?}"), limit)
}

impl<D: Driver> Gpu<D> {
    /// Describes a volume in `length` bytes of somebody's buffer. With no pitches given, it is tight. It fails if
    /// the descriptor is invalid, or the volume does not fit.
    pub fn describe_buffer(&self, desc: &VolumeDesc, length: u64) -> Result<Info> {
        let desc = if desc.pitches.is_some() { desc } else { &desc.clone().tight() };
        let info = Info::volume(self.info(), desc)?;
        if length < info.bytes() {
            let limit = format_args!("is under the {} that the layout spans", info.bytes());
            return Err(Error::invalid(
                format_args!("adopt a {info}"),
                "buffer size in bytes",
                length,
                limit,
            ));
        }
        Ok(info)
    }

    /// Describes somebody's image. It fails if Texelle would widen such an image or move it into a buffer, which it can
    /// do only with its own.
    pub fn describe_image(&self, desc: &TextureDesc, levels: Levels) -> Result<(Info, ImageDesc)> {
        let mut info = Info::texture(self.info(), desc, levels)?;
        // The descriptor may be a copy of a tight texture's, but an image is tiled.
        info.tight = false;
        let plan = self.capabilities().plan(desc.shape, desc.format);
        let as_it_is = |&(shape, stored): &(_, Format)| {
            shape == desc.shape && plan.held == desc.format && stored.bytes() == desc.format.bytes()
        };
        let (shape, stored) = plan.image.filter(as_it_is).ok_or_else(|| {
            let reason =
                "Texelle emulates this shape and format here, so it can copy such an image but not share it";
            Error::unsupported(format_args!("adopt a {info}"), reason)
        })?;
        let most = self.capabilities().most_image_bytes(info.levels);
        if stored.size_of(Extent::new(info.grid(0), 3)) > most {
            let reason = format_args!("this driver is not trusted with a first level of over {most} bytes");
            return Err(Error::unsupported(format_args!("adopt a {info}"), reason));
        }
        let image = ImageDesc::new(shape, info.extent, info.layers * info.shape.faces(), info.levels, stored);
        Ok((info, image))
    }

    /// Runs `scope` on storage that is ready at this point of this queue, which other queues then wait for.
    ///
    /// Afterwards, however it went, it ends all use of the storage: this queue follows the work that any queue
    /// has for it, `end` is queued, and a handle that is left over is [`Error::NotMapped`]. After a panic it
    /// also waits for all that. If the end fails, it waits too, and tries `end` once more.
    pub fn scoped<R>(
        &self,
        handle: &Handle<D>,
        scope: impl FnOnce() -> Result<R>,
        end: impl Fn() -> Result<()>,
    ) -> Result<R> {
        let (uses, timeline) = (&handle.storage.uses, self.timeline());
        let begun = timeline.submit([(uses, Use::Write)], |_, _| Ok(()));
        let outcome = catch_unwind(AssertUnwindSafe(|| begun.and_then(|()| scope())));
        let withdraw = || {
            handle.storage.revoked.store(true, SeqCst);
            // This makes tables look at their entries again, which are never volumes.
            if handle.plan().is_some() {
                self.context().texture_writes.fetch_add(1, SeqCst);
            }
            Ok(())
        };
        let ended = timeline.submit([(uses, Use::Write)], |_, _| withdraw().and_then(|()| end()));
        if ended.is_err() {
            // Under the context's lock unless that is lost, so that no work slips in after the wait.
            timeline.submit([], |_, _| withdraw()).or_else(|_| withdraw())?;
            uses.drain();
            end().ok();
        }
        let value = outcome.unwrap_or_else(|panic| {
            uses.drain();
            resume_unwind(panic)
        })?;
        ended.map(|()| value)
    }

    /// Gives a volume on borrowed memory to `scope`, as [`scoped`](Self::scoped) does, and then lets go of it
    /// without waiting.
    ///
    /// # Safety
    ///
    /// The memory, and the images on it, last until this queue has done all that it holds on return.
    pub unsafe fn lend<R>(
        &self,
        mut volume: impl PitchedVolume,
        scope: impl FnOnce(ViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        let mut handle = Handle::of(&(&volume).into())?.clone();
        let result = self.scoped(&handle, || scope(volume.view_mut()), || Ok(()));
        drop(volume);
        handle.forget_uses();
        result
    }

    /// Blocks until this queue is empty, and ignores errors. It is for when memory is about to be freed or handed back.
    pub fn drain(&self) {
        self.timeline().drain();
    }
}

impl<D: Driver> Handle<D> {
    /// Lets the last handle to borrowed memory go without waiting, because its owner keeps it for the queued work.
    pub(crate) fn forget_uses(&mut self) {
        if let Some(storage) = Arc::get_mut(&mut self.storage) {
            storage.uses.forget();
        }
    }

    /// Keeps the import that new storage lies in until the storage is gone.
    #[must_use]
    pub fn within(mut self, import: impl Send + Sync + 'static) -> Self {
        let storage = Arc::get_mut(&mut self.storage).unwrap_or_else(|| unreachable!("the storage is new"));
        storage.import = Some(Box::new(import));
        self
    }

    /// Returns what [`within`](Self::within) was given, if it has this type.
    pub fn import<T: 'static>(&self) -> Option<&T> {
        self.storage.import.as_ref()?.downcast_ref()
    }

    /// The memory of a resource's allocation, to change its owner. It is an error if it is shared or imported.
    pub fn memory_mut(allocation: &mut texelle_core::backend::Allocation) -> Result<&mut crate::Memory<D>> {
        let refuse = |reason| Error::unsupported("give up ownership", reason);
        let storage = Arc::get_mut(allocation)
            .and_then(|handle| Arc::get_mut(&mut handle.downcast_mut::<Self>()?.storage))
            .ok_or_else(|| refuse("a clone, a level, a table or an object still shares the storage"))?;
        *storage.exposed.get_mut() = true;
        if storage.import.is_some() {
            Err(refuse("the storage is imported"))
        } else {
            Ok(&mut storage.memory)
        }
    }
}
