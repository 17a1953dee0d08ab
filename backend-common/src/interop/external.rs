//! What Vulkan exports, as plain data.

use std::os::fd::OwnedFd;

use texelle_core::{Error, Info, Result, Source};

use crate::{Driver, Gpu, Handle, Memory};

/// A `VkDeviceMemory`, exported as an opaque file descriptor, and the place of an image or buffer in it.
///
/// An import takes the descriptor. If Texelle refuses the request, it closes it. Otherwise it is the driver's,
/// whatever the driver answers: some close a descriptor that they refuse, so Texelle cannot.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExternalMemory {
    /// From `vkGetMemoryFdKHR`.
    pub fd: OwnedFd,
    /// The size of the whole allocation in bytes.
    pub size: u64,
    /// Where the image or buffer is bound.
    pub offset: u64,
    /// Whether it was allocated with `VkMemoryDedicatedAllocateInfo`.
    pub dedicated: bool,
    /// Whether the image has the usage `VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT`.
    pub color_attachment: bool,
}

impl ExternalMemory {
    /// An allocation of `size` bytes, with the image or buffer at its start.
    pub fn new(fd: OwnedFd, size: u64) -> Self {
        Self { fd, size, offset: 0, dedicated: false, color_attachment: false }
    }

    /// Sets where the image or buffer is bound.
    #[must_use]
    pub fn offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Says that the allocation is a dedicated one.
    #[must_use]
    pub fn dedicated(self) -> Self {
        Self { dedicated: true, ..self }
    }

    /// Says that the image can be a colour attachment.
    #[must_use]
    pub fn color_attachment(self) -> Self {
        Self { color_attachment: true, ..self }
    }

    /// For backends: an error if it is too small for the texels of an image, however those are tiled.
    #[doc(hidden)]
    pub fn check_holds(&self, image: &Info) -> Result<()> {
        let length = self.size.saturating_sub(self.offset);
        if length < image.bytes() {
            let limit = format_args!("is under the {} of its texels", image.bytes());
            return Err(Error::invalid(format_args!("import a {image}"), "size in bytes", length, limit));
        }
        Ok(())
    }
}

impl<D: Driver> Gpu<D> {
    /// Queues a change of the API that has a resource, as a write to all of it.
    pub fn hand_over(
        &self,
        resource: &Source<'_>,
        enqueue: impl FnOnce(&D::Queue, &Memory<D>) -> Result<()>,
    ) -> Result<()> {
        resource.check_device("hand a resource over", self.info())?;
        let handle = Handle::of(resource)?;
        self.submit(&[], &[handle], |_, queue| enqueue(queue, handle.memory()))
    }
}

/// The type of an exported `VkSemaphore`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SemaphoreKind {
    /// Signalled and waited for in turn. Values are ignored.
    Binary,
    /// A counter that only rises.
    Timeline,
}
