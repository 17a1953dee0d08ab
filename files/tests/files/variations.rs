//! Ordinary variations of a file give the same texels.

use png::{BitDepth, ColorType};
use texelle_core::{Extent, Format, Shape, TextureDesc, f16};
use texelle_files::{HostTexture, ReadOptions};

use crate::{assert_holds, dds, encode, noise, npy, open, open_with, refused, tiff_stack, zlib};

/// A PNG of two texels. If it is indexed, its palette has two colours, and these alphas.
fn png(color: ColorType, depth: BitDepth, alphas: &[u8], row: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(color);
    encoder.set_depth(depth);
    if color == ColorType::Indexed {
        encoder.set_palette(&[4, 5, 6, 1, 2, 3]);
    }
    if !alphas.is_empty() {
        encoder.set_trns(alphas);
    }
    encoder.write_header().unwrap().write_image_data(row).unwrap();
    file
}

#[test]
fn png_expands_palettes_and_small_depths() {
    use {BitDepth::*, ColorType::*};
    let read = |color, depth, alphas, row| open("A.PNG", &png(color, depth, alphas, row)).unwrap();
    assert_holds::<u8>(
        &read(Rgb, Eight, &[], &[1, 2, 3, 4, 5, 6]),
        Format::Rgb8UnormSrgb,
        &[1, 2, 3, 4, 5, 6],
    );
    assert_holds::<u8>(&read(Indexed, One, &[], &[0x80]), Format::Rgb8UnormSrgb, &[1, 2, 3, 4, 5, 6]);
    assert_holds::<u8>(
        &read(Indexed, Eight, &[9], &[1, 0]),
        Format::Rgba8UnormSrgb,
        &[1, 2, 3, 255, 4, 5, 6, 9],
    );
    assert_holds::<u8>(&read(Grayscale, Two, &[], &[0x70]), Format::R8Unorm, &[85, 255]);
    assert_holds::<u8>(&read(GrayscaleAlpha, Eight, &[], &[1, 2, 3, 4]), Format::Rg8Unorm, &[1, 2, 3, 4]);
    assert_holds::<u16>(&read(Grayscale, Sixteen, &[], &[1, 2, 3, 4]), Format::R16Unorm, &[0x102, 0x304]);
}

#[test]
fn an_interlaced_palette_of_greys_is_grey() {
    let mut info = png::Info::with_size(2, 2);
    (info.color_type, info.interlaced) = (ColorType::Indexed, true);
    (info.palette, info.trns) = (Some(vec![7, 7, 7, 9, 9, 9].into()), Some(vec![50].into()));
    let mut file = Vec::new();
    // Passes 1 and 6 have a texel each, and pass 7 the second row; each begins with its filter.
    let passes = zlib(&[0, 0, 0, 1, 0, 1, 0]);
    let encoder = png::Encoder::with_info(&mut file, info).unwrap();
    encoder.write_header().unwrap().write_chunk(png::chunk::IDAT, &passes).unwrap();
    assert_holds::<u8>(&open("a.png", &file).unwrap(), Format::Rg8Unorm, &[7, 50, 9, 255, 9, 255, 7, 50]);
}

#[test]
fn colour_is_linear_when_told_and_grey_is_never_srgb() {
    let read = |options, file: &[u8]| open_with(&options, "a.pnm", file).map(|t| t.format());
    assert_eq!(read(ReadOptions::new().linear(), b"P6 1 1 255\nabc").unwrap(), Format::Rgb8Unorm);
    assert_eq!(read(ReadOptions::new().linear(), b"P5 1 1 255\na").unwrap(), Format::R8Unorm);
    assert!(
        read(ReadOptions::new().srgb(), b"P5 1 1 255\na").unwrap_err().to_string().contains("cannot be sRGB")
    );
}

#[test]
fn pnm_takes_comments_text_and_any_maximum() {
    for file in [
        &b"P5\n# made by hand\n2 1\n# 8 bits\n255\n\0\xFF"[..],
        b"P2\r\n2 1\r\n15\r\n0 15\r\n",
        b"P1 2 1 1 0",
    ] {
        assert_holds::<u8>(&open("a.pnm", file).unwrap(), Format::R8Unorm, &[0, 255]);
    }
    for header in ["P5\r\n2 1\r\n255\r\n", "P5\r2 1\r255\r", "P5 2 1# wide\n255# deep\n"] {
        assert_holds(&open("a.pgm", format!("{header}\n#").as_bytes()).unwrap(), Format::R8Unorm, b"\n#");
    }
    assert_holds::<u16>(&open("a.pgm", b"P5 1 1 65535\n\x01\x02").unwrap(), Format::R16Unorm, &[0x102]);
}

#[test]
fn hdr_takes_either_signature_and_line_ending() {
    for header in ["#?RADIANCE\n# note\nFORMAT=32-bit_rle_rgbe\n\n", "#?RGBE\r\n\r\n"] {
        let file = [header.as_bytes(), b"-Y 1 +X 1\n\x80\x40\x20\x82"].concat();
        assert_holds(&open("a.hdr", &file).unwrap(), Format::Rgb32Float, &[2.0f32, 1.0, 0.5]);
    }
}

#[test]
fn npy_takes_either_order_and_endianness() {
    let columns: Vec<u8> = [1i16, 4, 2, 5, 3, 6].iter().flat_map(|n| n.to_be_bytes()).collect();
    let texture = open("a.npy", &npy(">i2", "True", "(2L, 3L)", &columns)).unwrap();
    assert_eq!(texture.extent(), Extent::d2(3, 2));
    assert_holds::<i16>(&texture, Format::R16Sint, &[1, 2, 3, 4, 5, 6]);
}

#[test]
fn wide_numbers_are_narrowed_with_a_note() {
    let read = |dtype, numbers: &[u8]| open("a.npy", &npy(dtype, "False", "(2,)", numbers)).unwrap();
    let small = read("<i8", bytemuck::bytes_of(&[-(1i64 << 31), (1 << 24) + 1]));
    assert_holds(&small, Format::R32Sint, &[i32::MIN, (1 << 24) + 1]);
    let large = read("<i8", bytemuck::bytes_of(&[-3i64, 1 << 31]));
    assert_holds(&large, Format::R32Float, &[-3.0f32, 2147483648.0]);
    let doubles = read("<f8", bytemuck::bytes_of(&[0.1f64, 1e300]));
    assert_holds(&doubles, Format::R32Float, &[0.1f32, f32::INFINITY]);
    assert!(small.notes()[0].contains("int32") && large.notes()[0].contains("float32"));
    assert!(doubles.notes()[0].contains("float64") && doubles.notes()[1].contains("infinite"));
}

#[test]
fn tiff_pages_make_a_volume_or_are_picked() {
    let file = tiff_stack(2, 1, &[&[1, 2], &[3, 4], &[5, 6]]);
    let stack = open("a.TIFF", &file).unwrap();
    assert_eq!(stack.extent(), Extent::d3(2, 1, 3));
    assert_holds::<u16>(&stack, Format::R16Uint, &[1, 2, 3, 4, 5, 6]);
    assert_holds::<u16>(
        &open_with(&ReadOptions::new().frame(2), "a.tif", &file).unwrap(),
        Format::R16Uint,
        &[5, 6],
    );
}

/// A DDS file of 2×1 texels with two levels, and DX10's header.
fn dx10(format: u32, layers: u32, data: &[u8]) -> HostTexture {
    let words = [(8, 0x2_0000), (12, 1), (16, 2), (28, 2), (80, 4), (84, u32::from_le_bytes(*b"DX10"))];
    open("a.dds", &dds(&words, &[bytemuck::bytes_of(&[format, 3, 0, layers, 0]), data].concat())).unwrap()
}

#[test]
fn a_dds_array_has_each_layer_with_its_levels() {
    let array = dx10(61, 2, &[1, 2, 3, 4, 5, 6]);
    assert_eq!(array.shape(), Shape::D2Array);
    assert_holds::<u8>(&array, Format::R8Unorm, &[1, 2, 4, 5]);
    assert_holds::<u8>(&array.level(1).unwrap(), Format::R8Unorm, &[3, 6]);
}

#[test]
fn packed_texels_unpack_to_their_values() {
    let last = |format, word: &[u8]| dx10(format, 1, &word.repeat(3)).level(1).unwrap();
    assert_holds::<u8>(&last(85, &0xFC00u16.to_le_bytes()), Format::Rgb8Unorm, &[255, 130, 0]);
    let small_floats: u32 = 15 << 6 | (16 << 6 | 32) << 11 | (14 << 5 | 8) << 22;
    assert_holds(
        &last(26, &small_floats.to_le_bytes()),
        Format::Rgb16Float,
        &[1.0, 3.0, 0.625].map(f16::from_f32),
    );
    let shared: u32 = 256 | 511 << 9 | 1 << 18 | 31 << 27;
    assert_holds(
        &last(67, &shared.to_le_bytes()),
        Format::Rgb16Float,
        &[32768.0, 65408.0, 128.0].map(f16::from_f32),
    );
}

#[test]
fn dds_masks_beyond_the_texel_are_grey_or_refused() {
    let file = |flags, bits, [r, g, b, a]: [u32; 4], data: &[u8]| {
        dds(&[(12, 1), (16, 1), (80, flags), (88, bits), (92, r), (96, g), (100, b), (104, a)], data)
    };
    // These are the headers that Pillow writes.
    let high = 0xFF00_0000;
    assert_holds::<u8>(
        &open("a.dds", &file(0x2_0000, 8, [high, high, high, 0], &[7])).unwrap(),
        Format::R8Unorm,
        &[7],
    );
    let with_alpha = open("a.dds", &file(0x2_0001, 16, [0xFF, 0xFF, 0xFF, high], &[7, 9])).unwrap();
    assert_holds::<u8>(&with_alpha, Format::Rg8Unorm, &[7, 9]);
    refused("a.dds", &file(0x40, 16, [0xFF_0000, 0xFF00, 0xFF, 0], &[7, 9]), "masks");
}

#[test]
fn data_beyond_the_headers_promise_gets_a_note() {
    let notes = |data: &[u8]| open("a.npy", &npy("|u1", "False", "(2,)", data)).unwrap().notes().join("");
    assert_eq!(notes(b"ab\r\n"), "");
    assert!(notes(b"abcdef").starts_with("4 bytes follow the 2"));
}

#[test]
fn png_texts_are_named_on_either_side_of_the_picture() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.add_ztxt_chunk("Title".into(), "text".into()).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[7]).unwrap();
    writer.write_text_chunk(&png::text_metadata::TEXtChunk::new("Légende", "text")).unwrap();
    writer.finish().unwrap();
    assert_eq!(
        open("a.png", &file).unwrap().notes(),
        ["these of its texts are left out: \"Title, Légende\""]
    );
}

#[test]
fn dds_levels_count_without_their_flag_if_they_are_there() {
    let file = |data: &[u8]| dds(&[(12, 2), (16, 2), (28, 2), (80, 0x2_0000), (88, 8), (92, 0xFF)], data);
    assert_holds(&open("a.dds", &file(b"abcde")).unwrap().level(1).unwrap(), Format::R8Unorm, b"e");
    assert_eq!(open("a.dds", &file(b"abcd")).unwrap().levels(), 1);
}

/// DirectXTex maps the masks that have red highest to R10G10B10A2 as it is, and swizzles those that have it lowest.
#[test]
fn legacy_dds_of_ten_bits_has_its_masks_reversed() {
    let read = |red: u32, blue: u32| {
        let words =
            [(12, 1), (16, 1), (80, 0x41), (88, 32), (92, red), (96, 0xF_FC00), (100, blue), (104, 3 << 30)];
        open("a.dds", &dds(&words, &(1u32 | 2 << 10 | 3 << 20 | 1 << 30).to_le_bytes())).unwrap()
    };
    assert_holds(&read(0x3FF0_0000, 0x3FF), Format::Rgb10a2Unorm, &[1u32 | 2 << 10 | 3 << 20 | 1 << 30]);
    assert_holds(&read(0x3FF, 0x3FF0_0000), Format::Rgb10a2Unorm, &[3u32 | 2 << 10 | 1 << 20 | 1 << 30]);
}

#[test]
fn premultiplied_alpha_goes_from_dds_to_ktx2_and_is_undone_for_png() {
    // RGBA of 8 linear bits, in the alpha mode 2.
    let words = [(12, 1), (16, 1), (80, 4), (84, u32::from_le_bytes(*b"DX10"))];
    let file = dds(&words, &[bytemuck::bytes_of(&[28u32, 3, 0, 1, 2]), &[51, 0, 17, 51]].concat());
    let ktx = encode(&open("a.dds", &file).unwrap(), "a.ktx2", false).unwrap();
    assert_eq!(ktx2::Reader::new(&ktx).unwrap().is_alpha_premultiplied(), Some(true));
    let png = encode(&open("a.ktx2", &ktx).unwrap(), "a.png", false).unwrap();
    assert_holds::<u8>(&open("a.png", &png).unwrap(), Format::Rgba8Unorm, &[255, 0, 85, 51]);
}

#[test]
fn ktx2_of_integers_has_no_colour_space() {
    let spaces = |format| {
        let file = encode(&noise(&TextureDesc::d2(1, 1, format), 1), "a.ktx2", false).unwrap();
        let reader = ktx2::Reader::new(file).unwrap();
        (reader.color_primaries().is_some(), reader.transfer_function().is_some())
    };
    assert_eq!(
        [Format::R8Uint, Format::Rgba32Sint, Format::R8Unorm].map(spaces),
        [(false, false), (false, false), (true, true)]
    );
}

#[test]
fn a_deep_photograph_keeps_its_codes_and_knows_their_light() {
    let photo = open("a.png", &png(ColorType::Rgb, BitDepth::Sixteen, &[], &[128; 12])).unwrap();
    for name in ["a.png", "a.tif", "a.ktx2"] {
        let back = open(name, &encode(&photo, name, false).unwrap()).unwrap();
        assert_holds(&back, Format::Rgb16Unorm, &[128u16 * 257; 6]);
        assert!((back.linearized().unwrap().to_vec::<f32>().unwrap()[0] - 0.215_86).abs() < 1e-5, "{name}");
    }
}
