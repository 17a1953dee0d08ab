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
pub use external::{ExternalMemory, SemaphoreKind};
use texelle_core::{Encoding, Error, Format, Info, Levels, Result, TextureDesc, VolumeDesc};

use crate::order::Use;
use crate::{Driver, Gpu, Handle, ImageDesc};

/// The format of an adopted image: what the driver reports, with the encoding that the caller states.
pub fn restated(reported: Format, encoding: Option<Encoding>) -> Result<Format> {
    let Some(encoding) = encoding.filter(|&encoding| encoding != reported.encoding()) else {
        return Ok(reported);
    };
    let format = Format::from_channels(reported.channels(), reported.bits(), encoding);
    format.filter(|_| !reported.is_compressed()).ok_or_else(|| wrong_encoding(reported, encoding))
}

/// The error for an encoding that an adopted image cannot have.
pub fn wrong_encoding(reported: Format, encoding: Encoding) -> Error {
    let limit = format_args!("does not fit the image, which the driver reports as {reported}");
    Error::invalid("adopt an image", "encoding", format_args!("{encoding:?}"), limit)
}

impl<D: Driver> Gpu<D> {
    /// Describes a volume in `length` bytes of somebody's buffer. With no pitches given, it is tight.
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

    /// Describes somebody's image, which Texelle cannot widen or move into a buffer as it would its own.
    pub fn describe_image(&self, desc: &TextureDesc, levels: Levels) -> Result<(Info, ImageDesc)> {
        let info = Info::texture(self.info(), desc, levels)?;
        let plan = self.capabilities().plan(desc.shape, desc.format);
        let as_it_is = |&(shape, stored): &(_, Format)| {
            shape == desc.shape && plan.held == desc.format && stored.bytes() == desc.format.bytes()
        };
        let (shape, stored) = plan.image.filter(as_it_is).ok_or_else(|| {
            let reason =
                "Texelle emulates this shape and format here, so it can copy such an image but not share it";
            Error::unsupported(format_args!("adopt a {info}"), reason)
        })?;
        let image = ImageDesc::new(shape, info.extent, info.layers * info.shape.faces(), info.levels, stored);
        Ok((info, image))
    }

    /// Runs `scope` on storage that is ready at this point of this queue, which other queues then wait for.
    ///
    /// Afterwards, even after a panic, it ends all use of the storage: this queue follows the work that any
    /// queue has for it, `end` is queued, and a handle that is left over is [`Error::NotMapped`].
    pub fn scoped<R>(
        &self,
        handle: &Handle<D>,
        scope: impl FnOnce() -> Result<R>,
        end: impl FnOnce(&D, &D::Queue) -> Result<()>,
    ) -> Result<R> {
        let uses = [(&handle.storage.uses, Use::Write)];
        let begun = self.timeline().submit(uses, |_, _| Ok(()));
        let outcome = catch_unwind(AssertUnwindSafe(|| begun.and_then(|()| scope())));
        let ended = if handle.plan().is_some() {
            self.revoke(handle, end)
        } else {
            // Tables hold no volumes, so they need not look at their entries again.
            self.timeline().submit(uses, |driver, queue| {
                handle.storage.revoked.store(true, SeqCst);
                end(driver, queue)
            })
        };
        if ended.is_err() {
            handle.storage.revoked.store(true, SeqCst);
            handle.storage.uses.drain();
        }
        let value = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        ended.map(|()| value)
    }
}

impl<D: Driver> Handle<D> {
    /// Keeps the import that new storage lies in until the storage is gone.
    #[must_use]
    pub fn within(mut self, import: impl Send + Sync + 'static) -> Self {
        let storage = Arc::get_mut(&mut self.storage).unwrap_or_else(|| unreachable!("the storage is new"));
        storage.import = Some(Box::new(import));
        self
    }

    /// The allocation, to change its owner. It is an error if it is shared or imported.
    pub fn memory_mut(&mut self) -> Result<&mut crate::Memory<D>> {
        let refuse = |reason| Error::unsupported("give up ownership", reason);
        let storage = Arc::get_mut(&mut self.storage)
            .ok_or_else(|| refuse("a clone, a level, a table or an object still shares the storage"))?;
        if storage.import.is_some() {
            Err(refuse("the storage is imported"))
        } else {
            Ok(&mut storage.memory)
        }
    }

    /// Lets go of borrowed storage without waiting for its work, if this is its last handle.
    ///
    /// # Safety
    ///
    /// The memory, and the images on it, outlast that work by other means.
    pub unsafe fn hand_back(&mut self) {
        if let Some(storage) = Arc::get_mut(&mut self.storage) {
            storage.uses.forget();
        }
    }
}
