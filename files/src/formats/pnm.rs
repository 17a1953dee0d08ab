//! PBM, PGM, PPM and PAM.

use std::io::{BufRead, Read};

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};
use texelle_core::TextureDesc;
use texelle_core::backend::zeroed;

use super::image_codec::refused;
use super::picture_format;
use crate::HostTexture;
use crate::error::Step;
use crate::input::{Input, expect_within};
use crate::job::Job;

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let (header, length) = tidy_header(input.reader.fill_buf()?).unwrap_or_default();
    input.reader.consume(length);
    let decoder = PnmDecoder::new(header.chain(&mut input.reader)).map_err(refused)?;
    let (color, top) = (decoder.color_type(), decoder.header().maximal_sample());
    let channels = color.channel_count();
    let format = picture_format(channels.into(), (color.bits_per_pixel() / u16::from(channels)).into())?;
    if ![1, 255, 65535].contains(&top) {
        job.note(format!("its codes, from 0 to {top}, are stretched to fill {} bits", format.bits()));
    }
    // Only a binary bitmap takes fewer bytes in the file than in a texture.
    let packed = decoder.subtype() == PnmSubtype::Bitmap(SampleEncoding::Binary);
    expect_within(input.length, decoder.total_bytes() / if packed { 8 } else { 1 })?;
    let (width, height) = decoder.dimensions();
    let desc = TextureDesc::d2(width, height, format);
    let mut bytes = zeroed(job.allow_texture(&desc, 1)?)?;
    decoder.read_image(&mut bytes).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![bytes])?.with_grey(channels <= 2))
}

/// The header of P1 to P6 on one line, and its length in the file. The decoder refuses a comment that
/// touches a number, and takes the LF of a last CRLF for the first texel.
fn tidy_header(start: &[u8]) -> Option<(Vec<u8>, usize)> {
    let words = match start.get(1)? {
        b'1' | b'4' => 3,
        b'7' => return None,
        _ => 4,
    };
    let span = |at: usize, ends: fn(&u8) -> bool| start[at..].iter().position(ends);
    let (mut header, mut at) = (Vec::new(), 0);
    for _ in 0..words {
        at += span(at, |byte| !byte.is_ascii_whitespace())?;
        while start[at] == b'#' {
            at += span(at, |byte| b"\r\n".contains(byte))?;
            at += span(at, |byte| !byte.is_ascii_whitespace())?;
        }
        let length = span(at, |byte| byte.is_ascii_whitespace() || *byte == b'#')?;
        header.extend([&start[at..at + length], b" "].concat());
        at += length;
    }
    if start[at] == b'#' {
        at += span(at, |byte| b"\r\n".contains(byte))?;
    }
    let lines_end_in_cr = start[..=at].windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n');
    Some((header, at + 1 + usize::from(start[at..].starts_with(b"\r\n") && !lines_end_in_cr)))
}
