//! Radiance HDR.

use std::io::{BufRead, Read};

use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;
use texelle_core::backend::zeroed;
use texelle_core::{Format, TextureDesc};

use super::image_codec::refused;
use crate::HostTexture;
use crate::error::Step;
use crate::input::Input;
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
    let mut bytes = zeroed(job.allow_texture(&desc, 1)?)?;
    decoder.read_image(&mut bytes).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![bytes])?)
}
