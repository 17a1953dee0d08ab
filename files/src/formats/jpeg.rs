//! JPEG.

use image::metadata::Orientation;
use texelle_core::TextureDesc;
use texelle_core::backend::zeroed;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::picture_format;
use crate::error::{Step, unsupported};
use crate::input::{Input, could_hold};
use crate::job::Job;
use crate::{Cause, HostTexture};

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    // Unless it is strict, the decoder paints what a truncated file lacks grey.
    let options = DecoderOptions::default().set_strict_mode(true).set_max_width(65535).set_max_height(65535);
    let mut decoder = JpegDecoder::new_with_options(&mut input.reader, options);
    decoder.decode_headers().map_err(refused)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let grey = decoder.input_colorspace() == Some(ColorSpace::Luma);
    let colors = if grey { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(colors));
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    if let Some(turn) = orientation.filter(|&turn| turn != Orientation::NoTransforms) {
        job.note(format!("its EXIF orientation, {turn:?}, is not applied: rows are as they are stored"));
    }

    let desc = TextureDesc::d2(width as u32, height as u32, picture_format(colors.num_components(), 8)?);
    let size = job.allow_texture(&desc, 1)?;
    // A block of 8×8 takes at least a bit.
    could_hold(input.length, size, 512 * colors.num_components() as u64)?;
    let mut bytes = zeroed(size)?;
    decoder.decode_into(&mut bytes).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![bytes])?)
}

fn refused(error: DecodeErrors) -> Cause {
    match error {
        DecodeErrors::Unsupported(scheme) => {
            unsupported!("Texelle does not read this kind of JPEG: {scheme:?}")
        }
        DecodeErrors::ExhaustedData | DecodeErrors::IoErrors(_) => Cause::truncated(),
        other => Cause::damaged(other),
    }
}
