//! What the two readers that use the `image` crate share.

use image::{ImageDecoder, ImageError};
use texelle_core::backend::zeroed;

use crate::error::{Step, unsupported};
use crate::{Cause, Frame, Header};

pub fn decode(decoder: impl ImageDecoder, header: &Header) -> Step<Frame> {
    let mut bytes = zeroed(header.frame_bytes())?;
    decoder.read_image(&mut bytes).map_err(refused)?;
    Ok(Frame::new(header.clone(), vec![bytes])?)
}

pub fn refused(error: ImageError) -> Cause {
    match error {
        ImageError::IoError(error) => error.into(),
        ImageError::Unsupported(what) => unsupported!("{what}"),
        other => Cause::damaged(other),
    }
}
