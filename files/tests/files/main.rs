//! Tests on files that they make themselves.

mod bad_files;
mod exr;
mod fuzz;
mod jpeg;
mod memory;
mod nifti;
mod nrrd;
mod round_trip;
mod series;
mod tiff;
mod variations;

use std::io::Write;

use texelle_core::{Format, TextureDesc};
use texelle_files::{HostTexture, ReadOptions, Result, WriteOptions};

/// A texture of seeded random bytes.
fn noise(desc: &TextureDesc, levels: u32) -> HostTexture {
    let mut state = 1u32;
    let mut byte = move || {
        state = state.wrapping_mul(1664525).wrapping_add(1013904223);
        (state >> 24) as u8
    };
    let images = u64::from(desc.layers * desc.shape.faces());
    let level = |level| (0..desc.format.size_of(desc.extent.level(level)) * images).map(|_| byte()).collect();
    HostTexture::new(desc, (0..levels).map(level).collect()).unwrap()
}

/// A texture of bytes that compress well.
fn ramps(width: u32, height: u32) -> HostTexture {
    let bytes = (0..width * height).map(|at| (at % width / 3 + at / width) as u8).collect();
    HostTexture::new(&TextureDesc::d2(width, height, Format::R8Uint), vec![bytes]).unwrap()
}

/// The file of this name that holds the texture.
fn encode(texture: &HostTexture, name: &str, compress: bool) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let options = if compress { WriteOptions::new().compressed() } else { WriteOptions::new() };
    options.save(texture, folder.path().join(name))?;
    Ok(std::fs::read(folder.path().join(name)).unwrap())
}

fn open_with(options: &ReadOptions, name: &str, bytes: &[u8]) -> Result<HostTexture> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    options.open(folder.path().join(name))
}

/// Options that say that an array has channels, if it has.
fn with_channels(channels: bool) -> ReadOptions {
    if channels { ReadOptions::new().channels() } else { ReadOptions::new() }
}

fn open(name: &str, bytes: &[u8]) -> Result<HostTexture> {
    open_with(&ReadOptions::new(), name, bytes)
}

/// Asserts that the file is refused with its name and these words.
#[track_caller]
fn refused(name: &str, bytes: &[u8], words: &str) {
    let message = open(name, bytes).expect_err(name).to_string();
    assert!(message.contains(name) && message.contains(words), "{message}");
}

#[track_caller]
fn assert_holds<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(
    texture: &HostTexture,
    format: Format,
    texels: &[T],
) {
    assert_eq!((texture.format(), &texture.to_vec::<T>().unwrap()[..]), (format, texels));
}

/// A KTX2 file of one level, which is packed in this scheme and named as this format of Vulkan's.
fn ktx(image: &HostTexture, vulkan: u32, scheme: u8, level: &[u8]) -> Vec<u8> {
    let mut file = encode(image, "a.ktx2", false).unwrap();
    file.truncate(file.len() - image.as_bytes().len());
    file[12..16].copy_from_slice(&vulkan.to_le_bytes());
    file[44] = scheme;
    file[88..96].copy_from_slice(&(level.len() as u64).to_le_bytes());
    [&file, level].concat()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

/// Where these bytes first are in a file.
fn find(file: &[u8], bytes: &[u8]) -> usize {
    file.windows(bytes.len()).position(|window| window == bytes).unwrap()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// An NRRD file whose fields are separated by semicolons here.
fn nrrd(fields: &str, data: &[u8]) -> Vec<u8> {
    [format!("NRRD0004\n{}\n\n", fields.replace("; ", "\n")).as_bytes(), data].concat()
}

fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// A DDS file with these words of the header set, by their offset in bytes.
fn dds(words: &[(usize, u32)], rest: &[u8]) -> Vec<u8> {
    let mut file = [&b"DDS "[..], &[0; 124], rest].concat();
    for (offset, word) in [(4, 124), (76, 32)].iter().chain(words) {
        file[*offset..][..4].copy_from_slice(&word.to_le_bytes());
    }
    file
}

fn tiff_stack(width: u32, height: u32, pages: &[&[u16]]) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let mut encoder = ::tiff::encoder::TiffEncoder::new(&mut file).unwrap();
    for page in pages {
        encoder.write_image::<::tiff::encoder::colortype::Gray16>(width, height, page).unwrap();
    }
    file.into_inner()
}

/// A small valid file of each kind that these tests can make, and of each way to compress it.
fn specimens() -> Vec<(&'static str, Vec<u8>)> {
    let image = noise(&TextureDesc::d2(5, 3, Format::Rg16Unorm), 1);
    let chain = noise(&TextureDesc::cube(4, Format::R8Unorm), 3);
    let ramps = ramps(40, 30);
    let grey = |progressive| {
        jpeg::jpeg(9, jpeg_encoder::ColorType::Luma, jpeg_encoder::SamplingFactor::R_4_4_4, progressive)
    };
    let written = ["a.png", "a.exr", "a.nii", "a.nii.gz", "a.nrrd", "a.npy", "a.mha"];
    let mut files = Vec::from(written.map(|name| (name, encode(&image, name, false).unwrap())));
    files.extend([
        ("gzip.nrrd", encode(&image, "a.nrrd", true).unwrap()),
        ("zlib.mha", encode(&image, "a.mha", true).unwrap()),
        ("a.ktx2", encode(&chain, "a.ktx2", false).unwrap()),
        ("zlib.ktx2", encode(&chain, "a.ktx2", true).unwrap()),
        ("zstd.ktx2", ktx(&ramps, 13, 2, &zstd(ramps.as_bytes()))),
        ("a.dds", dds(&[(12, 4), (16, 8), (80, 4), (84, u32::from_le_bytes(*b"DXT1"))], &[7; 16])),
        ("a.pgm", b"P5 3 2 255\nabcdef".into()),
        ("a.hdr", b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\nabc\x80def\x81".into()),
        ("a.jpg", grey(true)),
        (
            "cmyk.jpg",
            jpeg::jpeg(9, jpeg_encoder::ColorType::Cmyk, jpeg_encoder::SamplingFactor::R_4_2_0, true),
        ),
        ("channels.tif", tiff::numbered("ImageJ=1\nimages=2\nchannels=2", 2)),
        ("palette.tif", tiff::paletted("")),
        ("jpeg.tif", tiff::tiff([9; 2], &[(::tiff::tags::Tag::Compression, &[7])], "", &[&[&grey(false)]])),
        ("planes.tif", tiff::planar_tiles()),
        ("a.tif", tiff_stack(2, 1, &[&[1, 2], &[3, 4]])),
    ]);
    files
}
