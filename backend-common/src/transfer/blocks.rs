//! Compressed textures on a device without such formats. The host keeps the blocks, which reads return,
//! and the device holds their decoding.

use texelle_core::backend::{chunks, zeroed};
use texelle_core::{Extent, Result, Source};

use super::rows::{self, Rows};
use crate::storage::Part;
use crate::storage::format_of;
use crate::{Driver, Gpu};

/// Chunks this small are copied on one thread, decoded too: rayon must not run other work under the blocks' lock.
const CHUNK_BYTES: usize = 32 << 10;

pub(super) fn read(levels: &[Vec<u8>], from: &Source<'_>, mut to: Rows<&mut [u8]>) {
    let window = from.window();
    let kept = Rows::tight(&levels[window.first_level as usize][..], from.level_grid(), window.element);
    let element = window.element;
    for (origin, size) in chunks(window.size, element, CHUNK_BYTES) {
        rows::copy(
            kept.at(window.origin, element).at(origin, element),
            element,
            to.at(origin, element),
            element,
            size,
        );
    }
}

impl<D: Driver> Gpu<D> {
    pub(super) fn write_blocks(
        &self,
        levels: &mut [Vec<u8>],
        from: Rows<&[u8]>,
        to: &Source<'_>,
        decoded: &Part<'_, D>,
    ) -> Result<()> {
        let (window, format) = (to.window(), format_of(to));
        let element = window.element;
        let mut kept = Rows::tight(&mut levels[window.first_level as usize][..], to.level_grid(), element);
        let mut kept = kept.at(window.origin, element);
        for (origin, size) in chunks(window.size, element, CHUNK_BYTES) {
            let (from, extent) = (from.at(origin, element), Extent::new(size, 3));
            let mut blocks = zeroed(format.size_of(extent))?;
            rows::copy(from, element, Rows::tight(&mut blocks, size, element), element, size);
            let [row, rows, _] = decoded.element.span(size).map(|n| n as usize);
            self.upload(
                &format.decompress(&blocks, extent)?,
                [row, row * rows],
                &decoded.sub(origin, size),
                false,
            )?;
            rows::copy(from, element, kept.at(origin, element), element, size);
        }
        Ok(())
    }
}
