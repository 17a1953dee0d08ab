//! Radiance HDR.

use std::io::{BufRead, Read, Seek};

use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;
use texelle_core::{Format, TextureDesc};

use super::image_codec::refused;
use crate::HostTexture;
use crate::error::Step;
use crate::input::{Input, grow, proof};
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
    let total = job.allow_texture(&desc, 1)?;
    let texel = desc.format.bytes() as u64;
    rehearse_row(input, proof(u64::from(width) * texel) / texel)?;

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

/// Fails unless the first row has this many texels, and goes back to its start. A row that needs proof is too
/// long for any but the older run lengths, where each of 1, 1, 1 and a count gives a higher byte of the run.
fn rehearse_row(input: &mut Input, mut texels: u64) -> Step<()> {
    let (start, mut scale) = (input.reader.stream_position()?, 1u64);
    while texels > 0 {
        let found;
        (found, scale) = match input.array()? {
            [1, 1, 1, count] => (scale.saturating_mul(count.into()), scale.saturating_mul(256)),
            _ => (1, 1),
        };
        texels = texels.saturating_sub(found);
    }
    input.go_to(start)
}
