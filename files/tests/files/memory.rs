//! Counting the memory that a test takes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use texelle_core::{Extent, Format};
use texelle_files::{RawDesc, ReadOptions};

thread_local! {
    /// The bytes that this thread holds, and the most it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + change, most.max(now + change)));
}

// SAFETY: every call goes to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }
}

/// The most bytes that `work` holds at once, and its result.
pub fn peak<T>(work: impl FnOnce() -> T) -> (usize, T) {
    HELD.set((0, 0));
    let result = work();
    (HELD.get().1 as usize, result)
}

#[test]
fn a_mapped_file_is_not_copied() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.raw");
    std::fs::write(&path, b"skipped, then texels").unwrap();
    let raw = RawDesc::new(Extent::d2(8192, 8192), Format::R8Uint).offset(14);
    std::fs::File::options().write(true).open(&path).unwrap().set_len(14 + (1 << 26)).unwrap();
    // SAFETY: the file is this test's own.
    let (most, texture) = peak(|| unsafe { ReadOptions::new().raw(raw).mapped() }.open(&path).unwrap());
    assert!(most < 1 << 20 && texture.as_bytes().starts_with(b"texels\0"), "{most}");
}
