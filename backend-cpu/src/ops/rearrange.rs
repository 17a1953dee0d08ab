//! Copies and conversions between any two layouts, one channel at a time.

use texelle_core::Result;

use crate::elements::{Bytes, Elements, ElementsMut, Move};
use crate::lanes::Float;
use crate::patch::PatchShape;

/// Converts through `R`, unless both ends are integers or of one type. A source's batch of one serves all entries.
pub fn rearrange<R: Float>(from: Elements<'_>, mut to: ElementsMut<'_>) -> Result<()> {
    let (tiles, same) = (to.tile_shape([1; 4], (1 << 16) / to.channels()), to.has_numbers_of(&from));
    let texel = from.texel().filter(|&texel| same && to.texel() == Some(texel));
    let shape = PatchShape::new(tiles);
    to.for_tiles(tiles, 16 * to.channels(), &|mut tile| {
        if let Some(texel) = texel {
            tile.copy_from(&from, texel);
            return Ok(());
        }
        let mut bytes: Bytes = [0; _];
        for patch in tile.patches(shape) {
            for part in Move::all(&from, &tile, [0.0; 4], false) {
                part.part.inspect(|&taken| from.read(&patch, taken, &mut bytes));
                part.write::<R>(&mut bytes, 0, &patch, &mut tile);
            }
        }
        Ok(())
    })
}
