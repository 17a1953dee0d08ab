//! JPEG's ways to store the same picture.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use crate::{open, refused};

/// A square picture of ramps.
pub fn jpeg(side: u16, color: ColorType, chroma: SamplingFactor, progressive: bool) -> Vec<u8> {
    let (mut file, row) = (
        Vec::new(),
        usize::from(side)
            * match color {
                ColorType::Luma => 1,
                ColorType::Cmyk => 4,
                _ => 3,
            },
    );
    let samples = Vec::from_iter((0..row * usize::from(side)).map(|i| (i / row + i % row / 8 + i % 3) as u8));
    let mut encoder = Encoder::new(&mut file, 80);
    encoder.set_sampling_factor(chroma);
    encoder.set_progressive(progressive);
    encoder.encode(&samples, side, side, color).unwrap();
    file
}

/// Whether two files' texels differ by no more than two ways to round YCbCr to RGB do.
pub fn alike(a: &[u8], b: &[u8]) -> bool {
    let (a, b) = (open("a", a).unwrap(), open("b", b).unwrap());
    a.to_string() == b.to_string() && a.as_bytes().iter().zip(b.as_bytes()).all(|(a, b)| a.abs_diff(*b) <= 1)
}

#[test]
fn a_large_progressive_picture_is_like_its_baseline_twin_or_is_truncated() {
    for (side, color) in [(1203, ColorType::Rgb), (2051, ColorType::Luma)] {
        let [baseline, progressive] =
            [false, true].map(|progressive| jpeg(side, color, SamplingFactor::R_4_4_4, progressive));
        assert!(alike(&baseline, &progressive), "{color:?}");
        for length in [progressive.len() / 2, progressive.len() - 3] {
            refused("a.jpg", &progressive[..length], "truncated");
        }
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
