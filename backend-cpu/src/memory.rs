//! The memory of a resource, and the locks that order its use between threads.

use std::ptr::{self, NonNull};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use arrayvec::ArrayVec;
use bytemuck::Pod;
use texelle_core::backend::{Op, Operand, Window, zeroed};
use texelle_core::{Element, Error, Info, Result, Source, Storage};

use crate::elements::{Elements, ElementsMut};
use crate::grid::{Grid, GridMut, Layout};

/// The most levels in a chain. They are more than a GPU's, to make the mips of images that it warps in tiles.
pub const MAX_LEVELS: usize = 21;

/// Which of a resource's two forms is meant. They differ only for compressed formats.
#[derive(Clone, Copy)]
pub enum Form {
    /// What is written and read back: elements, or blocks.
    Stored,
    /// What is sampled.
    Texels,
}

/// One allocation: a volume, a texture, or all levels of a chain.
pub struct Memory {
    stored: Levels,
    decoded: Option<Levels>,
    lock: RwLock<()>,
}

/// The bytes that it owns, and where each level starts, in them or in adopted memory, with its layout.
struct Levels {
    bytes: NonNull<[u8]>,
    levels: Vec<(NonNull<u8>, Layout)>,
}

// SAFETY: it owns its bytes, as the `Box` that they came from did, or was lent them for its whole life.
unsafe impl Send for Levels {}
// SAFETY: through a shared reference, only `Access` reaches the bytes, and it holds their lock.
unsafe impl Sync for Levels {}

impl Levels {
    fn zeroed(info: &Info) -> Result<Self> {
        let (element, mut end, mut levels) = (info.element.bytes(), 0usize, Vec::new());
        // After this, no sum below overflows: padding adds less than half.
        isize::try_from(info.bytes()).map_err(|_| Error::out_of_memory(info))?;
        for level in 0..info.levels {
            let size = units(info.element, info.grid(level));
            let [row_pitch, slice_pitch] = match info.storage {
                Storage::Pitched { row_pitch, slice_pitch } => [row_pitch as usize, slice_pitch as usize],
                _ => {
                    let row_pitch = staggered(size[0] * element);
                    [row_pitch, staggered(row_pitch * size[1])]
                }
            };
            let layout = Layout { size, strides: [element, row_pitch, slice_pitch] };
            levels.push((end, layout));
            end += layout.reach();
        }
        let mut bytes = zeroed::<u8>(end as u64)?.into_boxed_slice();
        ask_for_huge_pages(&mut bytes);
        let bytes = NonNull::from(Box::leak(bytes));
        // SAFETY: each level starts within the bytes.
        let place = |(offset, layout)| (unsafe { bytes.cast::<u8>().add(offset) }, layout);
        Ok(Self { levels: levels.into_iter().map(place).collect(), bytes })
    }
}

/// A pitch of at most 1/32 more. Where a pitch is a multiple of a large power of two, a walk across rows
/// uses only a few of a cache's sets.
fn staggered(pitch: usize) -> usize {
    const CACHE_LINE: usize = 64;
    if pitch >= 32 * CACHE_LINE && pitch.is_multiple_of(8 * CACHE_LINE) { pitch + CACHE_LINE } else { pitch }
}

/// So many zeros, for an operation to work in.
pub fn zeroed_in_huge_pages<T: Pod>(count: u64) -> Result<Vec<T>> {
    let mut items = zeroed(count)?;
    ask_for_huge_pages(bytemuck::cast_slice_mut(&mut items));
    Ok(items)
}

/// Sampling jumps between rows, and with small pages most jumps miss the TLB.
fn ask_for_huge_pages(bytes: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = bytes.as_ptr().align_offset(HUGE_PAGE).min(bytes.len());
    let pages = bytes[start..].as_chunks_mut::<HUGE_PAGE>().0;
    if !pages.is_empty() {
        // SAFETY: the pages are borrowed, and this advice changes no byte. It may be refused.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_HUGEPAGE);
        }
    }
}

impl Drop for Levels {
    fn drop(&mut self) {
        // SAFETY: the bytes are a leaked `Box`, and nothing borrows them any more.
        drop(unsafe { Box::from_raw(self.bytes.as_ptr()) });
    }
}

/// A position or size in texels as one in units of storage.
pub fn units(element: Element, [x, y, z]: [u32; 3]) -> [usize; 3] {
    [x.div_ceil(element.block()), y.div_ceil(element.block()), z].map(|n| n as usize)
}

impl Memory {
    pub fn zeroed(info: &Info) -> Result<Self> {
        let decoded = info.element.format().filter(|format| format.is_compressed()).map(|format| {
            let mut decoded = info.clone();
            decoded.element = format.decompressed().into();
            Levels::zeroed(&decoded)
        });
        Ok(Self { decoded: decoded.transpose()?, stored: Levels::zeroed(info)?, lock: RwLock::new(()) })
    }

    /// Another's memory, as the start and the row and slice pitch of each level. The format is not compressed.
    pub fn adopted(info: &Info, levels: &[(NonNull<u8>, [usize; 2])]) -> Self {
        let place = |(level, &(start, [row_pitch, slice_pitch])): (u32, &(_, [usize; 2]))| {
            let size = units(info.element, info.grid(level));
            (start, Layout { size, strides: [info.element.bytes(), row_pitch, slice_pitch] })
        };
        let (bytes, levels) =
            (NonNull::from(Box::leak(Box::default())), (0..).zip(levels).map(place).collect());
        Self { stored: Levels { bytes, levels }, decoded: None, lock: RwLock::new(()) }
    }

    /// The decoded texels of all levels; none unless the format is compressed.
    pub fn decoded_mut(&mut self) -> &mut [u8] {
        // SAFETY: `self` owns the bytes, and is borrowed mutably.
        self.decoded.as_mut().map_or(&mut [], |decoded| unsafe { decoded.bytes.as_mut() })
    }

    fn of<'a>(source: &Source<'a>) -> Result<&'a Self> {
        texelle_core::backend::allocation(source)
    }

    /// The first element and the layout of one level of a window.
    fn locate(&self, window: &Window, level: u32, form: Form) -> (NonNull<u8>, Layout) {
        let (origin, size) = (window.origin, window.level_size(level));
        let (levels, [origin, size]) = match (form, &self.decoded) {
            (Form::Texels, Some(decoded)) => (decoded, [origin, size].map(|n| n.map(|n| n as usize))),
            _ => (&self.stored, [origin, size].map(|n| units(window.element, n))),
        };
        let (start, whole) = levels.levels[(window.first_level + level) as usize];
        let (offset, layout) = whole.part(origin, size);
        // SAFETY: the part lies within its level, and that within the bytes.
        (unsafe { start.add(offset) }, layout)
    }
}

/// No operation reads and writes more resources than this.
const MOST_OPERANDS: usize = 8;

/// The locks of all that one operation uses: shared for its sources, exclusive for its targets.
pub struct Access<'a> {
    _shared: ArrayVec<RwLockReadGuard<'a, ()>, MOST_OPERANDS>,
    _exclusive: ArrayVec<RwLockWriteGuard<'a, ()>, MOST_OPERANDS>,
}

impl<'a> Access<'a> {
    /// Takes each lock once, and in the order of their addresses, so that no two operations deadlock.
    pub fn lock(op: &Op<'a>) -> Result<Self> {
        let mut used = ArrayVec::<(&Memory, bool), MOST_OPERANDS>::new();
        for (window, written) in
            op.targets().map(|to| (to, true)).chain(op.sources().map(|from| (from, false)))
        {
            let memory = Memory::of(&window)?;
            if !used.iter().any(|&(other, _)| ptr::eq(other, memory)) {
                used.push((memory, written));
            }
        }
        used.sort_unstable_by_key(|&(memory, _)| ptr::from_ref(memory));

        // Any bytes are valid texels, so poison means nothing here.
        let (mut shared, mut exclusive) = (ArrayVec::new(), ArrayVec::new());
        for (memory, written) in used {
            if written {
                exclusive.push(memory.lock.write().unwrap_or_else(PoisonError::into_inner));
            } else {
                shared.push(memory.lock.read().unwrap_or_else(PoisonError::into_inner));
            }
        }
        Ok(Self { _shared: shared, _exclusive: exclusive })
    }

    /// One level of a window, to read.
    ///
    /// # Safety
    ///
    /// `source` is a part of the operation, and no live grid from `write` overlaps this one.
    pub unsafe fn read(&self, source: &Source<'_>, level: u32, form: Form) -> Result<Grid<'_>> {
        let (first, layout) = Memory::of(source)?.locate(source.window(), level, form);
        // SAFETY: the lock keeps other operations from writing, and the caller this one.
        Ok(unsafe { Grid::from_raw(first, layout) })
    }

    /// One level of a window, to write.
    ///
    /// # Safety
    ///
    /// `target` is the operation's, and no other live grid overlaps this one.
    pub unsafe fn write(&self, target: &Source<'_>, level: u32, form: Form) -> Result<GridMut<'_>> {
        let (first, layout) = Memory::of(target)?.locate(target.window(), level, form);
        // SAFETY: the lock keeps other operations away, and the caller this one. Core has checked that
        // rows and slices lie apart.
        Ok(unsafe { GridMut::from_raw(first, layout) })
    }

    /// The elements of an operand that is not empty, or of one of its levels.
    ///
    /// # Safety
    ///
    /// `operand` is a part of the operation, and nothing live that writes overlaps it.
    pub unsafe fn elements(&self, operand: &Operand<'_>, level: u32) -> Result<Elements<'_>> {
        let array = match operand {
            Operand::Array(array) => array,
            Operand::Texels(texels) => {
                // SAFETY: the two functions have one contract.
                let grid = unsafe { self.read(texels, level, Form::Texels) }?;
                return Ok(Elements::of_grid(grid, texels.window().element));
            }
        };
        let first = match array.volume() {
            Some(volume) => {
                Memory::of(volume)?.stored.bytes.as_ptr().cast::<u8>().wrapping_add(array.start as usize)
            }
            None => ptr::with_exposed_provenance_mut(array.start as usize),
        };
        // SAFETY: a view's elements lie in its memory. That of a volume is locked, and the host's is borrowed.
        Ok(unsafe { Elements::of_array(first, array) })
    }

    /// The elements of an operand that is not empty, to write.
    ///
    /// # Safety
    ///
    /// `operand` is an output of the operation, and nothing else that is live overlaps it.
    pub unsafe fn elements_mut(&self, operand: &Operand<'_>) -> Result<ElementsMut<'_>> {
        // SAFETY: as for `write`.
        unsafe { Ok(ElementsMut::new(self.elements(operand, 0)?)) }
    }
}
