//! TIFF as imaging programs write it.

use std::collections::BTreeMap;

use jpeg_encoder::{ColorType, SamplingFactor};
use texelle_core::{Extent, Format};
use texelle_files::ReadOptions;
use tiff::tags::Tag::{self, *};

use crate::jpeg::jpeg;
use crate::{assert_holds, open, open_with, refused};

/// A file whose pages have these tags, and each its strips or tiles. Samples are 8-bit grey unless told.
pub fn tiff(size: [u32; 2], tags: &[(Tag, &[u32])], description: &str, pages: &[&[&[u8]]]) -> Vec<u8> {
    let (mut file, mut link) = (b"II*\0\0\0\0\0".to_vec(), 4);
    let tiled = tags.iter().any(|tag| tag.0 == TileWidth);
    for chunks in pages {
        let lengths = Vec::from_iter(chunks.iter().map(|chunk| chunk.len() as u32));
        let offsets = Vec::from_iter(chunks.iter().map(|chunk| append(&mut file, chunk)));
        let usual: [(Tag, &[u32]); _] = [
            (ImageWidth, &size[..1]),
            (ImageLength, &size[1..]),
            (BitsPerSample, &[8]),
            (PhotometricInterpretation, &[1]),
            (if tiled { TileOffsets } else { StripOffsets }, &offsets),
            (if tiled { TileByteCounts } else { StripByteCounts }, &lengths),
        ];
        let mut entries = BTreeMap::new();
        for &(tag, values) in usual.iter().chain(tags) {
            let field =
                if let [one] = *values { one } else { append(&mut file, bytemuck::cast_slice(values)) };
            // Types 3 and 4 are integers of 2 and 4 bytes.
            let kind = if matches!(values, [..=0xFFFF]) { 3 } else { 4 };
            entries.insert(tag.to_u16(), [kind << 16 | u32::from(tag.to_u16()), values.len() as u32, field]);
        }
        if !description.is_empty() {
            entries.insert(
                270,
                [2 << 16 | 270, description.len() as u32, append(&mut file, description.as_bytes())],
            );
        }
        let directory = append(&mut file, &(entries.len() as u16).to_le_bytes());
        file[link..][..4].copy_from_slice(&directory.to_le_bytes());
        file.extend(entries.values().flat_map(bytemuck::bytes_of));
        link = append(&mut file, &[0; 4]) as usize;
    }
    file
}

/// Adds bytes, and gives their position.
fn append(file: &mut Vec<u8>, bytes: &[u8]) -> u32 {
    file.extend(bytes);
    (file.len() - bytes.len()) as u32
}

/// Two texels with codes 1 and 2 of 2 bits.
pub fn paletted(description: &str) -> Vec<u8> {
    let map = Vec::from_iter((0..12).map(|value| value * 257));
    tiff(
        [2, 1],
        &[(BitsPerSample, &[2]), (PhotometricInterpretation, &[3]), (ColorMap, &map)],
        description,
        &[&[&[0x60]]],
    )
}

/// 3×3 texels in two planes, whose tiles of 2×2 are padded with zeros.
pub fn planar_tiles() -> Vec<u8> {
    let first = [[1, 2, 4, 5], [3, 0, 6, 0], [7, 8, 0, 0], [9, 0, 0, 0]];
    let second = first.map(|tile| tile.map(|code| code * 10));
    let tiles = Vec::from_iter(first.iter().chain(&second).map(|tile| &tile[..]));
    let tags: [(Tag, &[u32]); _] =
        [(SamplesPerPixel, &[2]), (PlanarConfiguration, &[2]), (TileWidth, &[2]), (TileLength, &[2])];
    tiff([3, 3], &tags, "", &[&tiles])
}

/// Pages of one texel that hold their own numbers.
pub fn numbered(description: &str, count: u8) -> Vec<u8> {
    let numbers = Vec::from_iter(0..count);
    let strips = Vec::from_iter(numbers.chunks(1));
    tiff([1, 1], &[], description, &Vec::from_iter(strips.chunks(1)))
}

#[test]
fn planes_of_tiles_are_interleaved() {
    let texels = Vec::from_iter((1..10u8).map(|code| [code, code * 10]));
    assert_holds(&open("a.tif", &planar_tiles()).unwrap(), Format::Rg8Unorm, &texels);
}

#[test]
fn a_palette_gives_colours_except_in_imagej() {
    assert_holds::<u8>(&open("a.tif", &paletted("")).unwrap(), Format::Rgb8UnormSrgb, &[1, 5, 9, 2, 6, 10]);
    assert_holds::<u8>(&open("a.tif", &paletted("ImageJ=1.54")).unwrap(), Format::R8Unorm, &[85, 170]);
}

#[test]
fn no_sample_is_dropped_or_changed_without_a_note() {
    let read =
        |tags: &[(Tag, &[u32])], texel: &[u8]| open("a.tif", &tiff([1, 1], tags, "", &[&[texel]])).unwrap();
    let infrared =
        read(&[(PhotometricInterpretation, &[2]), (SamplesPerPixel, &[4]), (ExtraSamples, &[0])], b"rgbi");
    assert_holds(&infrared, Format::Rgba8UnormSrgb, b"rgbi");
    let floats = [(PhotometricInterpretation, &[0][..]), (BitsPerSample, &[32]), (SampleFormat, &[3])];
    assert_holds(&read(&floats, &7f32.to_le_bytes()), Format::R32Float, &[7f32]);
    let inverted = read(&[(PhotometricInterpretation, &[0])], &[5]);
    assert_holds(&inverted, Format::R8Unorm, &[250u8]);
    assert!(inverted.notes()[0].contains("inverted"));
}

#[test]
fn jpeg_in_tiff_is_rgb_and_of_its_strips_size() {
    let stream = jpeg(16, ColorType::Rgb, SamplingFactor::R_4_4_4, false);
    let tags = [(Compression, &[7][..]), (PhotometricInterpretation, &[6]), (SamplesPerPixel, &[3])];
    let (page, picture) =
        (open("a.tif", &tiff([16, 16], &tags, "", &[&[&stream]])).unwrap(), open("a.jpg", &stream).unwrap());
    assert_eq!((page.to_string(), page.as_bytes()), (picture.to_string(), picture.as_bytes()));
    refused("a.tif", &tiff([8, 8], &tags, "", &[&[&stream]]), "JPEG of 16×16");
    refused("a.tif", &tiff([16, 16], &tags[..1], "", &[&[&stream]]), "other samples than its page");
}

#[test]
fn jpeg_strips_and_tiles_are_whole_or_truncated() {
    let stream = jpeg(64, ColorType::Luma, SamplingFactor::R_4_4_4, false);
    let (square, cut) = (open("a.jpg", &stream).unwrap(), &stream[..stream.len() - 40]);
    let strips = [(Compression, &[7][..]), (RowsPerStrip, &[64])];
    let tiles = [(Compression, &[7][..]), (TileWidth, &[64]), (TileLength, &[64])];
    for (size @ [width, height], tags) in [([64, 128], &strips[..]), ([64, 70], &strips), ([100, 50], &tiles)]
    {
        let texel = |n: u32| square.as_bytes()[(n / width % 64 * 64 + n % width % 64) as usize];
        let page = open("a.tif", &tiff(size, tags, "", &[&[&stream, &stream]])).unwrap();
        assert_eq!(page.as_bytes(), Vec::from_iter((0..width * height).map(texel)), "{size:?}");
        refused("a.tif", &tiff(size, tags, "", &[&[&stream, cut]]), "truncated");
    }
}

#[test]
fn a_jpeg_strip_may_be_as_wide_as_a_jpeg() {
    let mut stream = Vec::new();
    jpeg_encoder::Encoder::new(&mut stream, 90)
        .encode(&[128; 8 * 17_000], 17_000, 8, ColorType::Luma)
        .unwrap();
    let page = open("a.tif", &tiff([17_000, 8], &[(Compression, &[7])], "", &[&[&stream]])).unwrap();
    assert!(page.as_bytes() == [128; 8 * 17_000]);
}

#[test]
fn a_hyperstack_has_channels_slices_and_frames() {
    let ome = r#"<OME><Image><Pixels DimensionOrder="XYZTC" SizeC="2" SizeZ="3" SizeT="2"/></Image></OME>"#;
    for (description, second_frame) in [
        ("ImageJ=1.54\nimages=12\nchannels=2\nslices=3\nframes=2\n", [6u8, 7, 8, 9, 10, 11]),
        (ome, [3, 9, 4, 10, 5, 11]),
        (r#"{"shape": [3, 2, 2, 1, 1], "axes": "ZTCYX"}"#, [2, 3, 6, 7, 10, 11]),
    ] {
        let file = numbered(description, 12);
        assert!(open("a.tif", &file).unwrap().notes()[0].contains("frame 0 of 2"), "{description}");
        let texture = open_with(&ReadOptions::new().frame(1), "a.tif", &file).unwrap();
        assert_eq!(texture.extent(), Extent::d3(1, 1, 3));
        assert_holds(&texture, Format::Rg8Uint, &second_frame);
    }
    // One file of a set.
    assert!(open("a.tif", &numbered(ome, 1)).unwrap().notes()[0].contains("12 images but has 1"));
}

#[test]
fn ome_gives_the_spacing() {
    let sizes = r#"SizeC="1" SizeZ="2" SizeT="1" PhysicalSizeX="0.5" PhysicalSizeY="0.25" PhysicalSizeZ="3""#;
    let texture =
        open("a.ome.tif", &numbered(&format!(r#"<Pixels DimensionOrder="XYCZT" {sizes}/>"#), 2)).unwrap();
    let geometry = texture.geometry().unwrap();
    assert_eq!((geometry.spacing(), geometry.unit.as_deref()), ([0.5, 0.25, 3.0], Some("µm")));
}

#[test]
fn images_may_follow_the_only_page() {
    let file = |description| tiff([2, 1], &[], description, &[&[b"abcdef"]]);
    for description in ["ImageJ=1.54\nimages=3\n", r#"{"shape": [3, 1, 2], "truncated": true}"#] {
        assert_holds(&open("a.tif", &file(description)).unwrap(), Format::R8Uint, b"abcdef");
    }
    refused("a.tif", &file("ImageJ=1.54\nimages=3000\n"), "truncated");
}

#[test]
fn what_is_not_read_is_named() {
    let file = |tags: &[(Tag, &[u32])]| tiff([1, 1], tags, "", &[&[b"abcd"]]);
    refused("a.tif", &file(&[(Unknown(32997), &[4])]), "volume within one page");
    refused("a.tif", &file(&[(PhotometricInterpretation, &[5]), (SamplesPerPixel, &[4])]), "CMYK");
    let mut circular = file(&[]);
    let last = circular.len() - 4;
    circular.copy_within(4..8, last);
    refused("a.tif", &circular, "overlap");
}
