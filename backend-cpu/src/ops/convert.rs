//! From one format to another, with all channels at once. An `f32` must hold every code of the source.

use texelle_core::Result;

use crate::codec::{Codec, with_channels};
use crate::grid::{Grid, GridMut};

/// Texels converted at a time.
const CHUNK: usize = 256;

pub fn convert((from, source): (Grid<'_>, Codec), (mut to, target): (GridMut<'_>, Codec)) -> Result<()> {
    to.for_tiles(to.strip(1 << 14), 16, &|origin, mut tile| {
        let from = from.part(origin, tile.size());
        let (mut loaded, mut stored) = ([0.0; 4 * CHUNK], [0.0; 4 * CHUNK]);
        for (y, z) in tile.rows() {
            let (from, to) = (from.row(y, z), tile.row(y, z));
            for (from, to) in from.chunks(CHUNK * source.bytes).zip(to.chunks_mut(CHUNK * target.bytes)) {
                let loaded = &mut loaded[..from.len() / source.bytes * source.channels];
                source.load_values(from, loaded);
                target.store_values(with_channels(loaded, source.channels, &mut stored, target.channels), to);
            }
        }
        Ok(())
    })
}
