//! What the two readers that use the `image` crate share.

use image::{ImageDecoder, ImageError};
use texelle_core::backend::zeroed;
use texelle_core::{Format, TextureDesc};

use crate::error::{Step, unsupported};
use crate::job::Job;
use crate::{Cause, HostTexture};

pub fn decode(decoder: impl ImageDecoder, format: Format, job: &Job<'_>) -> Step<HostTexture> {
    let (width, height) = decoder.dimensions();
    let desc = TextureDesc::d2(width, height, format);
    let mut bytes = zeroed(job.allow_texture(&desc, 1)?)?;
    decoder.read_image(&mut bytes).map_err(refused)?;
    Ok(HostTexture::new(&desc, vec![bytes])?)
}

pub fn refused(error: ImageError) -> Cause {
    match error {
        ImageError::IoError(error) => error.into(),
        ImageError::Unsupported(what) => unsupported!("{what}"),
        other => Cause::damaged(other),
    }
}
