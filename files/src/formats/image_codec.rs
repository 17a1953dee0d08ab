//! What the two readers that use the `image` crate share.

use image::ImageError;

use crate::Cause;
use crate::error::unsupported;

pub fn refused(error: ImageError) -> Cause {
    match error {
        ImageError::IoError(error) => error.into(),
        ImageError::Unsupported(what) => unsupported!("{what}"),
        other => Cause::damaged(other),
    }
}
