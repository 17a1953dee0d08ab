//! JPEG's ways to store the same picture.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use crate::{open, refused};

/// A square picture of ramps.
pub fn jpeg(side: u16, color: ColorType, chroma: SamplingFactor, progressive: bool) -> Vec<u8> {
    jpeg_with(side, color, |encoder| {
        encoder.set_sampling_factor(chroma);
        encoder.set_progressive(progressive);
    })
}

pub fn jpeg_with(side: u16, color: ColorType, set_up: impl Fn(&mut Encoder<&mut Vec<u8>>)) -> Vec<u8> {
    let channels = match color {
        ColorType::Luma => 1,
        ColorType::Cmyk | ColorType::CmykAsYcck => 4,
        _ => 3,
    };
    let (mut file, row) = (Vec::new(), channels * usize::from(side));
    let ramp = |i: usize| i / row * (1 + i % channels) + i % row / 8 + 90 * (i % channels);
    let samples = Vec::from_iter((0..row * usize::from(side)).map(|i| ramp(i) as u8));
    let mut encoder = Encoder::new(&mut file, 80);
    set_up(&mut encoder);
    encoder.encode(&samples, side, side, color).unwrap();
    file
}

#[test]
fn a_progressive_picture_equals_its_baseline_twin_or_is_truncated() {
    use {ColorType::*, SamplingFactor::*};
    for (side, color, chroma) in [
        (103, Rgb, R_4_4_4),
        (102, Rgb, R_4_2_2),
        (102, Rgb, R_4_4_0),
        (103, Cmyk, R_4_4_4),
        (102, CmykAsYcck, R_4_2_0),
        (103, CmykAsYcck, R_4_1_1),
        (51, Luma, R_4_4_4),
    ] {
        let [baseline, progressive] = [false, true].map(|progressive| jpeg(side, color, chroma, progressive));
        let [expected, texture] = [&baseline, &progressive].map(|file| open("a.jpg", file).unwrap());
        assert_eq!(texture.to_string(), expected.to_string());
        assert!(texture.as_bytes() == expected.as_bytes(), "{color:?} {chroma:?}");
        if chroma == R_4_2_2 {
            for length in [progressive.len() / 2, progressive.len() - 3] {
                refused("a.jpg", &progressive[..length], "truncated");
            }
        }
    }
}

#[test]
fn restarts_and_a_scan_for_each_component_give_the_same_texels() {
    let expected = open("a.jpg", &jpeg(45, ColorType::Rgb, SamplingFactor::R_4_2_0, false)).unwrap();
    for (progressive, interval) in [(false, 0), (true, 5)] {
        // To fit tables to a baseline picture, the encoder gives each component its own scan.
        let file = jpeg_with(45, ColorType::Rgb, |encoder| {
            encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
            encoder.set_optimized_huffman_tables(!progressive);
            encoder.set_progressive(progressive);
            encoder.set_restart_interval(interval);
        });
        assert_eq!(open("a.jpg", &file).unwrap().as_bytes(), expected.as_bytes(), "{progressive} {interval}");
    }
}

#[test]
fn stray_bytes_between_headers_are_skipped() {
    let file = jpeg(9, ColorType::Rgb, SamplingFactor::R_4_2_0, false);
    let tables = file.windows(2).position(|marker| marker == b"\xFF\xDB").unwrap();
    let padded = [&file[..tables], &[0; 6], &file[tables..]].concat();
    assert_eq!(open("a.jpg", &padded).unwrap().as_bytes(), open("a.jpg", &file).unwrap().as_bytes());
}

#[test]
fn twelve_bits_are_named() {
    let mut file = jpeg(9, ColorType::Luma, SamplingFactor::R_4_4_4, true);
    let frame = file.windows(2).position(|marker| marker == b"\xFF\xC2").unwrap();
    file[frame + 4] = 12;
    refused("a.jpg", &file, "JPEG of 12 bits");
}
