//! From one format to another.

use texelle_core::Result;

use crate::codec::{Codec, MISSING};
use crate::grid::{Grid, GridMut};

/// Texels converted at a time.
const RUN: usize = 256;

pub fn convert((from, source): (Grid<'_>, Codec), (mut to, target): (GridMut<'_>, Codec)) -> Result<()> {
    let needs_exact = source.is_wide_integer() && target.is_wide_integer();
    to.for_tiles(to.strip(1 << 14), 16, &|origin, mut tile| {
        let from = from.part(origin, tile.size());
        let (mut loaded, mut stored) = ([0.0; 4 * RUN], [0.0; 4 * RUN]);
        for (y, z) in tile.rows() {
            let (from, to) = (from.row(y, z), tile.row(y, z));
            if needs_exact {
                for (from, to) in from.chunks(source.bytes).zip(to.chunks_mut(target.bytes)) {
                    target.store_exact_tap(source.exact_tap(from), to);
                }
                continue;
            }
            for (from, to) in from.chunks(RUN * source.bytes).zip(to.chunks_mut(RUN * target.bytes)) {
                let loaded = &mut loaded[..from.len() / source.bytes * source.channels];
                source.load_values(from, loaded);
                target.store_values(with_channels(loaded, source.channels, &mut stored, target.channels), to);
            }
        }
        Ok(())
    })
}

/// Values of `have` channels as values of `want`, in `spare` if the two differ.
pub fn with_channels<'a>(
    values: &'a mut [f32],
    have: usize,
    spare: &'a mut [f32],
    want: usize,
) -> &'a mut [f32] {
    if have == want {
        return values;
    }
    let spare = &mut spare[..values.len() / have * want];
    for channel in 0..want {
        let to = spare.chunks_exact_mut(want).map(|value| &mut value[channel]);
        if channel < have {
            to.zip(values.chunks_exact(have)).for_each(|(to, from)| *to = from[channel]);
        } else {
            to.for_each(|to| *to = MISSING[channel]);
        }
    }
    spare
}
