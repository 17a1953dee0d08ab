//! Copies and fills, and the decoded twin of compressed blocks.

use texelle_core::{Extent, Format, Result};

use crate::grid::{Grid, GridMut};

/// Bytes that one thread takes at a time.
const STRIP: usize = 256 << 10;

pub fn copy(from: Grid<'_>, mut to: GridMut<'_>) -> Result<()> {
    let bytes = to.element_bytes();
    to.for_tiles(to.strip(STRIP / bytes), bytes, &|origin, mut tile| {
        let from = from.part(origin, tile.size());
        tile.rows().for_each(|(y, z)| tile.row(y, z).copy_from_slice(from.row(y, z)));
        Ok(())
    })
}

pub fn fill(element: &[u8], mut to: GridMut<'_>) -> Result<()> {
    to.for_tiles(to.strip(STRIP / element.len()), element.len(), &|_, mut tile| {
        tile.rows().for_each(|(y, z)| repeat(element, tile.row(y, z)));
        Ok(())
    })
}

/// Fills `row`, which holds a whole number of elements.
fn repeat(element: &[u8], row: &mut [u8]) {
    // The part that is copied doubles until it is this long, and then stays in the nearest cache.
    const ENOUGH: usize = 4096;
    row[..element.len()].copy_from_slice(element);
    let (mut pattern, mut done) = (element.len(), element.len());
    while done < row.len() {
        let length = pattern.min(row.len() - done);
        row.copy_within(..length, done);
        done += length;
        if pattern < ENOUGH {
            pattern = done;
        }
    }
}

/// Brings `texels` up to date with their `blocks`.
pub fn decode(format: Format, blocks: Grid<'_>, mut texels: GridMut<'_>) -> Result<()> {
    texels.for_tiles([4096, 4, 1], 64, &|[x, y, z], mut band| {
        let [width, height, _] = band.size();
        let blocks = blocks.segment(x / 4..(x + width).div_ceil(4), y / 4, z);
        let decoded = format.decompress(blocks, Extent::d2(width as u32, height as u32))?;
        for (y, row) in decoded.chunks(decoded.len() / height).enumerate() {
            band.row(y, 0).copy_from_slice(row);
        }
        Ok(())
    })
}

/// Sets `texels` to what blocks of zeros decode to, which in BC1 is opaque black.
pub fn decode_zero_blocks(format: Format, texels: &mut [u8]) -> Result<()> {
    repeat(&format.decompress(&[0; 16][..format.bytes()], Extent::d2(1, 1))?, texels);
    Ok(())
}
