//! Reading peaks at about twice the decoded size.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use texelle_core::{Extent, Format, TextureDesc};
use texelle_files::{RawDesc, ReadOptions};

use crate::{dds, encode, gzip, noise, npy, nrrd, tiff_stack};

thread_local! {
    /// The bytes that this thread holds, and the most it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

/// It has no `realloc` of its own, so a vector that grows counts twice for a moment, as it may.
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
}

/// The most bytes that `work` holds at once, and its result.
pub fn peak<T>(work: impl FnOnce() -> T) -> (usize, T) {
    HELD.set((0, 0));
    let result = work();
    (HELD.get().1 as usize, result)
}

#[test]
fn reading_takes_at_most_twice_the_decoded_size() {
    // Just over a power of two is the worst case for a vector that doubles.
    let image = noise(&TextureDesc::d2(1024, 1030, Format::Rg16Unorm), 1);
    let (bytes, pages) = (image.as_bytes(), image.to_vec::<u16>().unwrap());
    let written = ["a.png", "a.exr", "a.ktx2", "a.nii", "a.nii.gz", "a.nrrd", "a.npy"];
    let mut files = Vec::from(written.map(|name| (name, encode(&image, name, true).unwrap())));
    let doubles = "type: double; dimension: 2; sizes: 1024 1030; endian: big; encoding: gzip";
    files.extend([
        ("doubles.nrrd", nrrd(doubles, &gzip(&bytes.repeat(2)))),
        ("fortran.npy", npy(">f8", "True", "(1024, 1030)", &bytes.repeat(2))),
        ("a.pgm", [b"P5 2048 1030 65535\n", bytes].concat()),
        ("a.hdr", [&b"#?RADIANCE\n\n-Y 1030 +X 1024\n"[..], &vec![128; bytes.len()]].concat()),
        ("a.dds", dds(&[(12, 1030), (16, 1024), (80, 4), (84, 114)], bytes)),
        ("page.tif", tiff_stack(2048, 1030, &[&pages])),
        ("stack.tif", tiff_stack(2048, 206, &pages.chunks(2048 * 206).collect::<Vec<_>>())),
    ]);
    let folder = tempfile::tempdir().unwrap();
    for (name, file) in files {
        std::fs::write(folder.path().join(name), file).unwrap();
        let (most, texture) = peak(|| ReadOptions::new().open(folder.path().join(name)).unwrap());
        let decoded = texture.as_bytes().len();
        assert!(
            decoded >= bytes.len() && most <= 2 * decoded + (1 << 19),
            "{name} took {most} for {decoded}"
        );
    }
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
