//! EXR's ways to store the same picture.

use exr::compression::Compression::{self, *};
use exr::prelude::{
    AnyChannel, AnyChannels, Blocks, Encoding, FlatSamples, Image, ImageAttributes, IntegerBounds, Layer,
    LayerAttributes, LineOrder, WritableImage, f16,
};
use texelle_files::ReadOptions;

use crate::{find, open, open_with, refused};

type Part = Layer<AnyChannels<FlatSamples>>;

/// Three channels of halves, which rise in steps.
fn part(size: [usize; 2], compression: Compression, tile: Option<[usize; 2]>) -> Part {
    let steps =
        |run| (0..size[0] * size[1]).map(|at| f16::from_f32((at / run % 999) as f32 / 99.0)).collect();
    let channels = [("R", 1), ("G", 7), ("B", 300)]
        .map(|(name, run)| AnyChannel::new(name, FlatSamples::F16(steps(run))));
    let blocks = tile.map_or(Blocks::ScanLines, |[width, height]| Blocks::Tiles((width, height).into()));
    let encoding = Encoding { compression, blocks, line_order: LineOrder::Increasing };
    Layer::new(
        (size[0], size[1]),
        LayerAttributes::default(),
        encoding,
        AnyChannels::sort(channels.into_iter().collect()),
    )
}

pub fn write(parts: Vec<Part>) -> Vec<u8> {
    let mut file = std::io::Cursor::new(Vec::new());
    let attributes = ImageAttributes::new(IntegerBounds::from_dimensions(parts[0].size));
    Image::from_layers(attributes, parts).write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

pub fn exr(size: [usize; 2], compression: Compression, tile: Option<[usize; 2]>) -> Vec<u8> {
    write(vec![part(size, compression, tile)])
}

#[test]
fn one_large_tile_has_the_texels_of_scan_lines() {
    let size = [101, 71];
    let lines = open("a.exr", &exr(size, Uncompressed, None)).unwrap();
    for compression in [ZIP16, RLE] {
        let tile = open("a.exr", &exr(size, compression, Some(size))).unwrap();
        assert!(tile.as_bytes() == lines.as_bytes(), "{compression}");
    }
}

#[test]
fn each_part_has_its_own_blocks_wherever_its_window_is() {
    let mut parts = vec![part([9, 40], ZIP16, Some([4, 4])), part([5, 33], ZIP16, None)];
    for (part, name) in parts.iter_mut().zip(["left", "right"]) {
        part.attributes = LayerAttributes::named(name).with_position((3, -7).into());
    }
    let file = write(parts);
    for (frame, size) in [(0, [9, 40]), (1, [5, 33])] {
        let part = open_with(&ReadOptions::new().frame(frame), "a.exr", &file).unwrap();
        assert_eq!(part.as_bytes(), open("a.exr", &exr(size, Uncompressed, None)).unwrap().as_bytes());
    }
}

#[test]
fn a_block_cannot_stand_in_for_another() {
    let mut file = exr([1, 2], Uncompressed, None);
    // Two offsets come before two blocks of 14 bytes.
    let table = file.len() - 2 * 14 - 16;
    assert_eq!(find(&file, &(table as u64 + 16).to_le_bytes()), table);
    file.copy_within(table..table + 8, table + 8);
    refused("a.exr", &file, "not where its table says");
}

#[test]
fn attributes_are_named_unless_they_tell_of_storage() {
    let mut part = part([2, 2], DWAA(Some(45.0)), Some([2, 2]));
    assert_eq!(open("a.exr", &write(vec![part.clone()])).unwrap().notes(), [""; 0]);
    (part.attributes.owner, part.attributes.exposure) = (Some("a studio".into()), Some(0.5));
    let texture = open("a.exr", &write(vec![part])).unwrap();
    assert_eq!(texture.notes(), ["these of its attributes are left out: \"expTime, owner\""]);
}
