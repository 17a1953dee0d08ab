//! PNM and Radiance HDR: a text header, and rows.

use image::codecs::hdr::HdrDecoder;
use image::codecs::pnm::PnmDecoder;
use image::{ImageDecoder, ImageError};
use texelle_core::backend::zeroed;
use texelle_core::{Format, TextureDesc};

use super::{ANY_RATIO, picture_format};
use crate::error::Step;
use crate::input::{Input, could_hold};
use crate::read::Job;
use crate::{Cause, HostTexture};

pub fn read_pnm(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let decoder = PnmDecoder::new(&mut input.reader).map_err(refused)?;
    let (color, top) = (decoder.color_type(), decoder.header().maximal_sample());
    let channels = color.channel_count();
    let format = picture_format(channels.into(), (color.bits_per_pixel() / u16::from(channels)).into())?;
    if ![1, 255, 65535].contains(&top) {
        job.note(format!("its codes, from 0 to {top}, are stretched to fill {} bits", format.bits()));
    }
    // A bitmap has eight texels in a byte.
    could_hold(input.length, decoder.total_bytes(), 8)?;
    decode(decoder, format, job)
}

pub fn read_hdr(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    // Strictness would refuse the `#?RGBE` signature, which many programs write.
    let decoder = HdrDecoder::new_nonstrict(&mut input.reader).map_err(refused)?;
    let metadata = decoder.metadata();
    if metadata.custom_attributes.iter().any(|(key, value)| key == "FORMAT" && value.contains("xyze")) {
        job.note("its channels are X, Y and Z, not R, G and B");
    }
    if let Some(exposure) = metadata.exposure.filter(|&exposure| exposure != 1.0) {
        job.note(format!("its values are as stored, not divided by its exposure of {exposure}"));
    }
    could_hold(input.length, decoder.total_bytes(), ANY_RATIO)?;
    decode(decoder, Format::Rgb32Float, job)
}

fn decode(decoder: impl ImageDecoder, format: Format, job: &Job<'_>) -> Step<HostTexture> {
    let (width, height) = decoder.dimensions();
    let desc = TextureDesc::d2(width, height, format);
    let mut bytes = zeroed(job.allow_texture(&desc, 1)?)?;
    decoder.read_image(&mut bytes).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![bytes])?)
}

fn refused(error: ImageError) -> Cause {
    match error {
        ImageError::IoError(error) => error.into(),
        ImageError::Unsupported(what) => Cause::Unsupported(what.to_string()),
        other => Cause::damaged(other),
    }
}
