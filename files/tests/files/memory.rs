//! Reading peaks at about twice the decoded size.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use jpeg_encoder::{ColorType, SamplingFactor};
use texelle_core::{Extent, Format, TextureDesc};
use texelle_files::{RawDesc, ReadOptions};
use tiff::tags::Tag::{self, *};

use crate::exr::exr;
use crate::exr_blocks::{self, CODECS, GREY, LAYERS, RGB};
use crate::jpeg::{jpeg, jpeg_with};
use crate::tiff::tiff;
use crate::{dds, encode, gzip, ktx, noise, npy, nrrd, zlib, zstd};

thread_local! {
    /// The bytes that this thread holds, and the most it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

/// A block that grows counts twice for a moment, since it may be copied. One that shrinks does if it moves.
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

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        let new = unsafe { System.realloc(pointer, layout, size) };
        let kept = if new == pointer && size <= layout.size() { size as isize } else { 0 };
        count(size as isize - kept);
        count(kept - layout.size() as isize);
        new
    }
}

/// The most bytes that `work` holds at once, and its result.
pub fn peak<T>(work: impl FnOnce() -> T) -> (usize, T) {
    HELD.set((0, 0));
    let result = work();
    (HELD.get().1 as usize, result)
}

/// Just over a power of two is the worst size for a vector that doubles.
const SIZE: [u32; 2] = [1024, 1030];
const TEXELS: usize = 1024 * 1030;

/// Asserts that each file reads in about twice its decoded size.
fn assert_lean<'a>(files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) {
    assert_within(2.2, files);
}

/// Asserts that each file reads in this many times its decoded size, and 512 KiB for buffers.
fn assert_within<'a>(times: f64, files: impl IntoIterator<Item = (&'a str, Vec<u8>)>) {
    let (folder, mut heavy) = (tempfile::tempdir().unwrap(), Vec::new());
    for (name, file) in files {
        std::fs::write(folder.path().join(name), file).unwrap();
        let (most, texture) = peak(|| ReadOptions::new().open(folder.path().join(name)).unwrap());
        let decoded = texture.as_bytes().len();
        assert!(decoded >= TEXELS, "{name} is too small to tell");
        println!("{name} peaks at {:.2} times its {decoded} bytes", most as f64 / decoded as f64);
        heavy.extend((most > (decoded as f64 * times) as usize + (1 << 19)).then_some(name));
    }
    assert!(heavy.is_empty(), "{heavy:?}");
}

/// This many random bytes for each texel.
fn bytes(each: u32) -> Vec<u8> {
    noise(&TextureDesc::d3(SIZE[0], SIZE[1], each, Format::R8Uint), 1).as_bytes().into()
}

#[test]
fn what_is_written() {
    let image = noise(&TextureDesc::d2(SIZE[0], SIZE[1], Format::Rg16Unorm), 1);
    let written = ["a.png", "a.exr", "a.ktx2", "a.nii", "a.nii.gz", "a.nrrd", "a.npy"];
    assert_lean(written.map(|name| (name, encode(&image, name, true).unwrap())));
}

#[test]
fn wide_transposed_and_text_arrays() {
    let (wide, grid) = (bytes(8), "dimension: 2; sizes: 1024 1030; endian: big");
    let planes = "type: int64; dimension: 3; sizes: 512 1030 2; kinds: space space vector; endian: little";
    let nifti = |datatype: i16, slope: f32, data: &[u8]| {
        let mut file =
            encode(&noise(&TextureDesc::d2(SIZE[0], SIZE[1], Format::R8Uint), 1), "a.nii", false).unwrap();
        file[70..72].copy_from_slice(&datatype.to_le_bytes());
        file[112..116].copy_from_slice(&slope.to_le_bytes());
        [&file[..352], data].concat()
    };
    assert_lean([
        ("f64.npy", npy("<f8", "False", "(1024, 1030)", &wide)),
        ("fortran-f64.npy", npy(">f8", "True", "(1024, 1030)", &wide)),
        ("fortran-i64.npy", npy("<i8", "True", "(1024, 1030)", &wide)),
        ("f64.nrrd", nrrd(&format!("type: double; {grid}; encoding: gzip"), &gzip(&wide))),
        ("planes.nrrd", nrrd(&format!("{planes}; encoding: gzip; byte skip: -1"), &gzip(&wide))),
        ("text.nrrd", nrrd(&format!("type: double; {grid}; encoding: text"), &b"0.125 ".repeat(TEXELS))),
        ("hex.nrrd", nrrd(&format!("type: short; {grid}; encoding: hex"), &b"1f2e".repeat(TEXELS))),
        ("i64.nii", nifti(1024, 1.0, &wide)),
        ("f64.nii.gz", gzip(&nifti(64, 1.0, &wide))),
        ("scaled.nii.gz", gzip(&nifti(2, 0.5, &wide[..TEXELS]))),
    ]);
}

#[test]
fn tiff_in_strips_tiles_and_planes() {
    let wide = bytes(8);
    let doubles = |size, tags: &[(Tag, &[u32])], pages: &[&[&[u8]]]| {
        tiff(size, &[&[(BitsPerSample, &[64][..]), (SampleFormat, &[3])], tags].concat(), "", pages)
    };
    let (halves, strips) = (Vec::from_iter(wide.chunks(4 * TEXELS)), Vec::from_iter(wide.chunks(8192)));
    let planes = [(SamplesPerPixel, &[2][..]), (PlanarConfiguration, &[2])];
    let tiles = [(TileWidth, &[128][..]), (TileLength, &[128])];
    let tile = &wide[..8 * 128 * 128];
    let palette = [
        (PhotometricInterpretation, &[3][..]),
        (ColorMap, &Vec::from_iter((0..768).map(|value| value * 85))),
    ];
    assert_lean([
        ("u8.tif", tiff(SIZE, &[], "", &[&[&wide[..TEXELS]]])),
        ("one-strip.tif", doubles(SIZE, &[], &[&[&wide]])),
        ("i64.tif", doubles(SIZE, &[(SampleFormat, &[2])], &[&[&wide]])),
        ("deflate.tif", doubles(SIZE, &[(Compression, &[8]), (Predictor, &[3])], &[&[&zlib(&wide)]])),
        ("strips.tif", doubles(SIZE, &[(RowsPerStrip, &[1])], &[&strips])),
        ("tiles.tif", doubles(SIZE, &tiles, &[&[tile; 72]])),
        ("one-tile.tif", doubles(SIZE, &[(TileWidth, &[1024]), (TileLength, &[1030])], &[&[&wide]])),
        ("planes.tif", doubles([512, 1030], &planes, &[&halves])),
        ("planar-tiles.tif", doubles([512, 1030], &[planes, tiles].concat(), &[&[tile; 72]])),
        ("stack.tif", doubles([512, 1030], &[], &[&halves[..1], &halves[1..]])),
        ("bits.tif", tiff(SIZE, &[(BitsPerSample, &[4])], "", &[&[&wide[..TEXELS / 2]]])),
        ("palette.tif", tiff(SIZE, &palette, "", &[&[&wide[..TEXELS]]])),
    ]);
}

#[test]
fn baseline_and_progressive_jpeg() {
    let color = |chroma, progressive| jpeg(1200, ColorType::Rgb, chroma, progressive);
    assert_lean([
        ("baseline.jpg", color(SamplingFactor::R_4_4_4, false)),
        ("444.jpg", color(SamplingFactor::R_4_4_4, true)),
        ("420.jpg", color(SamplingFactor::R_4_2_0, true)),
        ("422.jpg", color(SamplingFactor::R_4_2_2, true)),
        ("440.jpg", color(SamplingFactor::R_4_4_0, true)),
        ("grey.jpg", jpeg(2080, ColorType::Luma, SamplingFactor::R_4_4_4, true)),
        ("ycck-420.jpg", jpeg(1200, ColorType::CmykAsYcck, SamplingFactor::R_4_2_0, true)),
        ("cmyk.jpg", jpeg(1200, ColorType::Cmyk, SamplingFactor::R_4_4_4, true)),
        // To fit tables to a baseline picture, the encoder gives each component its own scan.
        (
            "scans.jpg",
            jpeg_with(1200, ColorType::Rgb, |encoder| {
                encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
                encoder.set_optimized_huffman_tables(true);
            }),
        ),
        ("small-cmyk.jpg", jpeg(700, ColorType::Cmyk, SamplingFactor::R_4_4_4, true)),
    ]);
}

#[test]
fn interlaced_palette_and_text_pictures() {
    let png = |color, interlaced: bool, length: usize| {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, SIZE[0], SIZE[1]);
        encoder.set_color(color);
        encoder.set_palette([1, 2, 3].repeat(256));
        // The encoder does not interlace, but zeros are valid rows of any pass.
        let mut header = [&SIZE.map(u32::to_be_bytes).concat()[..], &[8, color as u8, 0, 0, 0]].concat();
        header[12] = interlaced.into();
        encoder.write_header().unwrap().write_chunk(png::chunk::IDAT, &zlib(&vec![0; length])).unwrap();
        let mut checksum = flate2::Crc::new();
        checksum.update(&[b"IHDR", &header[..]].concat());
        file[16..33].copy_from_slice(&[&header[..], &checksum.sum().to_be_bytes()].concat());
        file
    };
    // Each row of each pass has a byte that names its filter.
    let passes = 129 + 129 + 129 + 258 + 257 + 515 + 515;
    assert_lean([
        ("palette.png", png(png::ColorType::Indexed, false, TEXELS + 1030)),
        ("interlaced-palette.png", png(png::ColorType::Indexed, true, TEXELS + passes)),
        ("interlaced.png", png(png::ColorType::Rgba, true, 4 * TEXELS + passes)),
        ("a.pgm", [&b"P5 1024 1030 1023\n"[..], &vec![1; 2 * TEXELS]].concat()),
        ("text.pgm", [&b"P2 1024 1030 255\n"[..], &b"200 ".repeat(TEXELS)].concat()),
        ("a.pbm", [&b"P4 1024 1030\n"[..], &vec![1; TEXELS / 8]].concat()),
        ("a.hdr", [&b"#?RADIANCE\n\n-Y 1030 +X 1024\n"[..], &vec![128; 4 * TEXELS]].concat()),
    ]);
}

#[test]
fn exr_in_each_codec_and_in_tiles() {
    use ::exr::compression::Compression::*;
    let (size, whole) = ([1024, 1030], Some([1024, 1030]));
    assert_lean([
        ("rle.exr", exr(size, RLE, None)),
        ("piz.exr", exr(size, PIZ, None)),
        ("pxr24.exr", exr(size, PXR24, None)),
        ("tiles.exr", exr(size, ZIP16, Some([64, 64]))),
        ("one-tile.exr", exr(size, Uncompressed, whole)),
        ("one-zip-tile.exr", exr(size, ZIP16, whole)),
        ("one-rle-tile.exr", exr(size, RLE, whole)),
    ]);
}

#[test]
fn exr_that_is_one_block() {
    for codec in CODECS {
        println!("{codec}");
        let file = |channels, size, tiled| exr_blocks::file(channels, size, codec, tiled);
        assert_lean([
            ("grey.exr", file(GREY, [731, 725], true)),
            ("layers.exr", file(LAYERS, [260, 255], true)),
        ]);
        assert_within(1.6, [("wide.exr", file(RGB, [25_201, 7], false))]);
    }
}

#[test]
fn exr_that_is_a_block_for_each_few_texels() {
    let file = exr_blocks::file(GREY, [3, 180_000], ::exr::compression::Compression::Uncompressed, false);
    let tiles = exr_blocks::file(GREY, [1, 2_200_000], ::exr::compression::Compression::Uncompressed, true);
    assert_lean([("thin.exr", file), ("one-texel-wide.exr", tiles)]);
}

#[test]
fn a_zstd_window_as_long_as_its_level() {
    let image = noise(&TextureDesc::d2(1024, 1100, Format::R32Uint), 1);
    let file = |vulkan| ktx(&image, vulkan, 2, &zstd(23, image.as_bytes()));
    assert_lean([("long.ktx2", file(98)), ("long-shared-exponent.ktx2", file(123))]);
}

#[test]
fn tiff_that_is_one_jpeg_strip() {
    let stream = jpeg(1040, ColorType::Rgb, SamplingFactor::R_4_2_0, false);
    let tags = [(Compression, &[7][..]), (PhotometricInterpretation, &[6]), (SamplesPerPixel, &[3])];
    let mut noisy = Vec::new();
    jpeg_encoder::Encoder::new(&mut noisy, 100)
        .encode(&bytes(4)[..3 * 1040 * 1040], 1040, 1040, ColorType::Rgb)
        .unwrap();
    assert!(noisy.len() > 3 * 1040 * 1040, "the strip is smaller than its texels");
    let file = |stream: &[u8]| tiff([1040; 2], &tags, "", &[&[stream]]);
    assert_within(1.1, [("jpeg.tif", file(&stream)), ("noisy.tif", file(&noisy))]);
}

#[test]
fn a_wide_progressive_jpeg() {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 90);
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    encoder.set_progressive(true);
    encoder.encode(&vec![7; 3 * 22_000 * 64], 22_000, 64, ColorType::Rgb).unwrap();
    assert_lean([("wide.jpg", file)]);
}

#[test]
fn packed_and_supercompressed_containers() {
    let words = bytes(4);
    let masked = |flags, masks: [u32; 3]| {
        dds(
            &[(12, 1030), (16, 1024), (80, flags), (88, 32), (92, masks[0]), (96, masks[1]), (100, masks[2])],
            &words,
        )
    };
    let ktx = |format, vulkan, scheme, pack: &dyn Fn(&[u8]) -> Vec<u8>| {
        let image = noise(&TextureDesc::d2(SIZE[0], SIZE[1], format), 1);
        ktx(&image, vulkan, scheme, &pack(image.as_bytes()))
    };
    assert_lean([
        ("float.dds", dds(&[(12, 1030), (16, 1024), (80, 4), (84, 114)], &words)),
        ("bgrx.dds", masked(0x40, [0xFF_0000, 0xFF00, 0xFF])),
        ("padded-grey.dds", masked(0x40, [0xFF, 0, 0])),
        ("bgr.ktx2", ktx(Format::Rgb8Unorm, 30, 3, &zlib)),
        ("shared-exponent.ktx2", ktx(Format::R32Uint, 123, 0, &<[u8]>::to_vec)),
        ("opaque-bc1.ktx2", ktx(Format::Bc1RgbaUnorm, 131, 0, &<[u8]>::to_vec)),
        ("zstd.ktx2", ktx(Format::R32Uint, 98, 2, &|level| zstd(21, level))),
        ("long-zstd.ktx2", ktx(Format::Rgba32Uint, 107, 2, &|level| zstd(31, level))),
    ]);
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
