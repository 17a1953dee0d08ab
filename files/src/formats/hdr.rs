//! Radiance HDR.

use std::io::{BufRead, Read};

use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;
use texelle_core::{Format, TextureDesc};

use super::image_codec::refused;
use crate::HostTexture;
use crate::error::Step;
use crate::input::{Input, could_hold, grow};
use crate::job::Job;

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    // The decoder wants lines that end in LF alone, up to the empty one and the size after it.
    let mut header = Vec::new();
    for line in (&mut input.reader).take(1 << 20).split(b'\n') {
        let last = header.ends_with(b"\n\n");
        header.extend([line?.trim_ascii_end(), b"\n"].concat());
        if last {
            break;
        }
    }
    // Strictness would refuse the `#?RGBE` signature, which many programs write.
    let decoder = HdrDecoder::new_nonstrict(header.chain(&mut input.reader)).map_err(refused)?;
    if let Some(exposure) = decoder.metadata().exposure.filter(|&exposure| exposure != 1.0) {
        job.note(format!("its values are as stored, not divided by its exposure of {exposure}"));
    }
    let (width, height) = decoder.dimensions();
    let desc = TextureDesc::d2(width, height, Format::Rgb32Float);
    could_hold(input.length, decoder.total_bytes(), 4096)?;
    let total = job.allow_texture(&desc, 1)?;

    // The decoder wants its whole output at once, so each row is decoded as a picture of its own.
    let (header, mut bytes) = (format!("#?RADIANCE\n\n-Y 1 +X {width}\n"), Vec::new());
    for _ in 0..height {
        let row = HdrDecoder::new_nonstrict(header.as_bytes().chain(&mut input.reader)).map_err(refused)?;
        let start = bytes.len();
        grow(&mut bytes, start + row.total_bytes() as usize, total)?;
        row.read_image(&mut bytes[start..]).map_err(refused)?;
    }
    Ok(HostTexture::new(&desc, vec![bytes])?)
}
