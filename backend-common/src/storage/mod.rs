//! The memory behind a resource, and parts of it.

mod allocate;
pub(crate) mod array;
pub(crate) mod dropped;
pub(crate) mod layout;
pub(crate) mod mosaic;
pub(crate) mod plan;
pub(crate) mod scratch;

use std::any::Any;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use texelle_core::{Element, Error, Format, Info, Result, Source};

use crate::queue::Uses;
use crate::storage::dropped::Dropped;
use crate::storage::mosaic::Mosaic;
use crate::storage::plan::Plan;
use crate::{Driver, ImageDesc, Place};

/// A driver's allocation.
pub enum Memory<D: Driver> {
    /// A volume, or a texture that has no image. Its levels are then tight, in order.
    Buffer(D::Buffer),
    /// A texture or mip chain.
    Image(D::Image, ImageDesc),
}

/// An image on a buffer: its offset, its row pitch, and itself.
type BufferImage<D> = ((u64, u64, ImageDesc), Arc<<D as Driver>::Image>);

pub(crate) struct Storage<D: Driver> {
    /// The whole allocation, with the element that the device holds.
    pub info: Info,
    /// The bytes that it has, which can be more than it uses.
    pub bytes: u64,
    // These images are dropped before the memory that they lie on.
    pub buffer_images: Mutex<Vec<BufferImage<D>>>,
    pub memory: Memory<D>,
    /// The import that the memory lies in, which is dropped after it.
    pub import: Option<Box<dyn Any + Send + Sync>>,
    /// The blocks of each level, if the device holds them decoded.
    pub blocks: Option<Mutex<Vec<Vec<u8>>>>,
    pub uses: Uses<D>,
    /// Counts writes, for the tables that hold a copy.
    pub writes: AtomicU64,
    /// Whether it was lent for a scope that has ended.
    pub revoked: AtomicBool,
    /// Where it goes after its last handle. Memory that Texelle did not allocate has no such place.
    pub dropped: Weak<Dropped<D>>,
    /// Whether others have had the driver's own handle. They may rely on a drop to end all work on the memory.
    pub exposed: AtomicBool,
}

impl<D: Driver> Storage<D> {
    fn new(info: Info, bytes: u64, memory: Memory<D>) -> Self {
        let (buffer_images, import, blocks, writes, revoked, dropped, exposed) = Default::default();
        Self {
            info,
            bytes,
            buffer_images,
            memory,
            import,
            blocks,
            uses: Uses::new(),
            writes,
            revoked,
            dropped,
            exposed,
        }
    }
}

impl<D: Driver> Drop for Storage<D> {
    fn drop(&mut self) {
        self.uses.drain();
    }
}

/// A share in a driver's allocation: what a GPU backend's resources give as `Resource::raw`. The memory
/// outlasts the work that uses it. Dropping the last share waits for that work only if others know the memory.
pub struct Handle<D: Driver> {
    pub(crate) storage: ManuallyDrop<Arc<Storage<D>>>,
    /// Where the resource starts in a buffer.
    pub(crate) offset: u64,
}

impl<D: Driver> Clone for Handle<D> {
    fn clone(&self) -> Self {
        Self { storage: self.storage.clone(), offset: self.offset }
    }
}

impl<D: Driver> Drop for Handle<D> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let share = unsafe { ManuallyDrop::take(&mut self.storage) };
        if let Some(storage) = Arc::into_inner(share)
            && !storage.exposed.load(SeqCst)
            && let Some(dropped) = storage.dropped.upgrade()
        {
            dropped.add(storage);
        }
    }
}

impl<D: Driver> Handle<D> {
    /// Wraps memory that holds what `info` describes, from `offset` on if it is a buffer.
    pub fn new(info: Info, memory: Memory<D>, offset: u64) -> Self {
        let bytes = info.bytes();
        Self::from_storage(Storage::new(info, bytes, memory), offset)
    }

    fn from_storage(storage: Storage<D>, offset: u64) -> Self {
        Self { storage: ManuallyDrop::new(Arc::new(storage)), offset }
    }

    /// Returns the handle of a source. It fails if another backend made it.
    pub fn of<'a>(source: &Source<'a>) -> Result<&'a Self> {
        texelle_core::backend::allocation(source)
    }

    /// Returns the driver's allocation.
    pub fn memory(&self) -> &Memory<D> {
        &self.storage.memory
    }

    /// The buffer of a volume, or of Texelle's own storage.
    pub(crate) fn buffer(&self) -> &D::Buffer {
        let Memory::Buffer(buffer) = self.memory() else { unreachable!("only textures are images") };
        buffer
    }

    /// The bytes from the start of its buffer to its own end.
    pub(crate) fn end(&self) -> u64 {
        self.offset + self.storage.bytes
    }

    /// The byte at an offset from its start. It must lie in a buffer.
    pub(crate) fn pointer(&self, offset: u64) -> Pointer<'_, D> {
        Pointer { handle: self, offset: self.offset + offset }
    }

    /// A box without padding, at an offset from its start. It must lie in a buffer, which the box must fit.
    pub(crate) fn tight_part(&self, offset: u64, size: [u32; 3], element: Element) -> Part<'_, D> {
        let [row, rows, _] = element.span(size);
        let place =
            Place::Buffer { buffer: self.buffer(), offset: self.offset + offset, pitches: [row, row * rows] };
        Part { handle: self, place, size, element }
    }

    pub(crate) fn check_mapped(&self) -> Result<()> {
        if self.storage.revoked.load(SeqCst) { Err(Error::NotMapped) } else { Ok(()) }
    }

    /// The part that a source means. Its element is the one that the device holds.
    pub(crate) fn part(&self, source: &Source<'_>) -> Part<'_, D> {
        let (storage, window) = (&**self.storage, source.window());
        let element = if storage.blocks.is_some() { storage.info.element } else { window.element };
        let place = match &storage.memory {
            Memory::Buffer(buffer) if source.info().storage != texelle_core::Storage::Opaque => {
                Place::Buffer { buffer, offset: self.offset + source.start(), pitches: source.pitches() }
            }
            _ => self.level(window.first_level).place.moved(window.origin, element),
        };
        Part { handle: self, place, size: window.size, element }
    }

    /// A whole level of a texture.
    pub(crate) fn level(&self, level: u32) -> Part<'_, D> {
        let Storage { info, memory, .. } = &**self.storage;
        let place = match memory {
            Memory::Image(image, desc) => Place::Image { image, shape: desc.shape, level, origin: [0; 3] },
            Memory::Buffer(buffer) => {
                let (offset, pitches) = tight_level(info, level);
                Place::Buffer { buffer, offset: self.offset + offset, pitches }
            }
        };
        Part { handle: self, place, size: info.grid(level), element: info.element }
    }

    /// The plan that a texture follows; `None` for a volume.
    pub(crate) fn plan(&self) -> Option<Plan> {
        let info = &self.storage.info;
        let held = info.element.format().filter(|_| info.storage == texelle_core::Storage::Opaque)?;
        let image =
            if let Memory::Image(_, desc) = self.memory() { Some((desc.shape, desc.format)) } else { None };
        Some(Plan { held, image, mosaic: self.mosaic() })
    }

    pub(crate) fn mosaic(&self) -> Option<Mosaic> {
        let Storage { info, memory: Memory::Image(_, desc), .. } = &**self.storage else { return None };
        info.tight.then(|| Mosaic::of(info.grid(0), desc.extent))
    }
}

/// The offset and pitches of a level in a buffer of tight levels.
pub(crate) fn tight_level(info: &Info, level: u32) -> (u64, [u64; 2]) {
    let span = |level| info.element.span(info.grid(level));
    let [row, rows, _] = span(level);
    ((0..level).map(|earlier| span(earlier).iter().product::<u64>()).sum(), [row, row * rows])
}

/// Whether a window has every texel of each of its layers, or of its volume.
pub(crate) fn spans_whole_layers(source: &Source<'_>) -> bool {
    let axes = source.info().shape.dimensions();
    source.window().size[..axes] == source.level_grid()[..axes]
}

/// A box of one level of storage. In a mosaic, its place counts the texture's texels, not the image's.
pub(crate) struct Part<'a, D: Driver> {
    pub handle: &'a Handle<D>,
    pub place: Place<'a, D>,
    pub size: [u32; 3],
    pub element: Element,
}

impl<'a, D: Driver> Part<'a, D> {
    pub fn of(source: &Source<'a>) -> Result<Self> {
        Ok(Handle::of(source)?.part(source))
    }

    pub fn sub(&self, origin: [u32; 3], size: [u32; 3]) -> Self {
        Self { place: self.place.moved(origin, self.element), size, ..*self }
    }

    pub fn span(&self) -> [u64; 3] {
        self.element.span(self.size)
    }

    /// The element as the driver knows it, which can be wider.
    pub fn stored(&self) -> Element {
        if let Memory::Image(_, desc) = self.handle.memory() { desc.format.into() } else { self.element }
    }

    pub fn in_buffer(&self) -> bool {
        matches!(self.place, Place::Buffer { .. })
    }

    pub fn is_widened(&self) -> bool {
        self.stored().bytes() != self.element.bytes()
    }

    /// The greatest power of two, up to 16, that divides the address of every row of a buffer.
    pub fn alignment(&self) -> u64 {
        let Place::Buffer { offset, pitches, .. } = self.place.for_span(self.span()) else { return 1 };
        let [_, rows, slices] = self.span();
        1 << (offset | if rows > 1 { pitches[0] } else { 0 } | if slices > 1 { pitches[1] } else { 0 } | 16)
            .trailing_zeros()
    }

    /// Where its first element is. It must lie in a buffer.
    pub fn pointer(&self) -> Pointer<'a, D> {
        let Place::Buffer { offset, .. } = self.place else { unreachable!("an image has no address") };
        Pointer { handle: self.handle, offset }
    }
}

/// A byte in a buffer.
pub(crate) struct Pointer<'a, D: Driver> {
    pub handle: &'a Handle<D>,
    /// From the start of the driver's buffer, not of the resource.
    pub offset: u64,
}

impl<D: Driver> Clone for Pointer<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for Pointer<'_, D> {}

/// The format of a source that validation has shown to have one.
pub(crate) fn format_of(source: &Source<'_>) -> Format {
    source.window().element.format().unwrap_or_else(|| unreachable!("core refuses plain elements here"))
}
