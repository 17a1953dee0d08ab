//! Turning a picture upright, by the orientation that EXIF and TIFF number from 1 to 8.

use texelle_core::Extent;
use texelle_core::backend::zeroed;

use crate::error::Step;
use crate::{Frame, Geometry, Header};

/// How stored rows and columns lie in the upright picture.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Orientation(pub u16);

impl Orientation {
    /// The orientation in a block of EXIF, if there is one.
    pub fn of_exif(exif: Option<&[u8]>) -> Self {
        Self(
            exif.and_then(image::metadata::Orientation::from_exif_chunk)
                .map_or(1, |turn| turn.to_exif().into()),
        )
    }

    fn transposes(self) -> bool {
        matches!(self.0, 5..=8)
    }

    /// The header of the upright picture, whose geometry is a spacing at most.
    pub fn header(self, stored: &Header) -> Header {
        let mut header = stored.clone();
        if self.transposes() {
            let [width, height, depth] = stored.extent.to_array();
            header.extent = Extent::new([height, width, depth], stored.extent.dimensions());
            if let Some(geometry) = &mut header.geometry {
                let [x, y, z] = geometry.spacing();
                geometry.directions = Geometry::from_spacing([y, x, z]).directions;
            }
        }
        header
    }

    /// Turns each slice of an uncompressed frame.
    pub fn upright(self, stored: Frame) -> Step<Frame> {
        if !matches!(self.0, 2..=8) {
            return Ok(stored);
        }
        let (header, texel) = (self.header(&stored.header), stored.header.texel.bytes());
        let [width, height, _] = stored.header.extent.to_array().map(|n| n as usize);
        // Whether the stored columns, and the stored rows, are met last to first.
        let (flips_x, flips_y) = (matches!(self.0, 2 | 3 | 7 | 8), matches!(self.0, 3 | 4 | 6 | 7));
        let (mut bytes, slice) = (zeroed::<u8>(stored.as_bytes().len() as u64)?, width * height * texel);
        for (from, to) in stored.as_bytes().chunks(slice).zip(bytes.chunks_mut(slice)) {
            for (down, row) in to.chunks_mut(header.extent.width() as usize * texel).enumerate() {
                for (across, to) in row.chunks_mut(texel).enumerate() {
                    let (x, y) = if self.transposes() { (down, across) } else { (across, down) };
                    let (x, y) =
                        (if flips_x { width - 1 - x } else { x }, if flips_y { height - 1 - y } else { y });
                    to.copy_from_slice(&from[(y * width + x) * texel..][..texel]);
                }
            }
        }
        Ok(Frame::new(header, vec![bytes])?)
    }
}
