//! Radiance HDR.

use std::io::{BufRead, Read, Seek};

use image::ImageDecoder;
use image::codecs::hdr::HdrDecoder;
use texelle_core::{Extent, Format};

use super::image_codec::{decode, refused};
use crate::Header;
use crate::error::Step;
use crate::input::Input;
use crate::job::Job;
use crate::reader::Opened;

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    // The decoder wants lines that end in LF alone, up to the empty one and the size after it.
    let mut header = Vec::new();
    for line in (&mut input.reader).take(1 << 20).split(b'\n') {
        let last = header.ends_with(b"\n\n");
        header.extend([line?.trim_ascii_end(), b"\n"].concat());
        if last {
            break;
        }
    }
    let start = input.reader.stream_position()?;
    // Strictness would refuse the `#?RGBE` signature, which many programs write.
    let decoder = HdrDecoder::new_nonstrict(&header[..]).map_err(refused)?;
    if let Some(exposure) = decoder.metadata().exposure.filter(|&exposure| exposure != 1.0) {
        job.note(format!("its values are as stored, not divided by its exposure of {exposure}"));
    }
    let (width, height) = decoder.dimensions();
    Ok(Opened::new(Header::new(Extent::d2(width, height), Format::Rgb32Float), move |picture, _, _| {
        input.go_to(start)?;
        decode(HdrDecoder::new_nonstrict(header.chain(&mut input.reader)).map_err(refused)?, picture)
    }))
}
