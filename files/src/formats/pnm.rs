//! PBM, PGM, PPM and PAM.

use std::io::{BufRead, Read, Seek};

use image::ImageDecoder;
use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};

use super::image_codec::{decode, refused};
use super::picture;
use crate::error::Step;
use crate::input::{Input, expect_within};
use crate::job::Job;
use crate::reader::Opened;

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let (header, length) = tidy_header(input.reader.fill_buf()?).unwrap_or_default();
    input.reader.consume(length);
    let start = input.reader.stream_position()?;
    let decoder = PnmDecoder::new(header.chain(&mut input.reader)).map_err(refused)?;
    let (color, top) = (decoder.color_type(), decoder.header().maximal_sample());
    let ((width, height), channels) = (decoder.dimensions(), color.channel_count());
    let bits = color.bits_per_pixel() / u16::from(channels);
    if ![1, 255, 65535].contains(&top) {
        job.note(format!("its codes, from 0 to {top}, are stretched to fill {bits} bits"));
    }
    // Only a binary bitmap takes fewer bytes in the file than in a texture.
    let packed = decoder.subtype() == PnmSubtype::Bitmap(SampleEncoding::Binary);
    expect_within(input.length, decoder.total_bytes() / if packed { 8 } else { 1 })?;
    Ok(Opened::new(picture(width, height, channels.into(), bits.into())?, move |picture, _, _| {
        input.go_to(start)?;
        decode(PnmDecoder::new(header.chain(&mut input.reader)).map_err(refused)?, picture)
    }))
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
