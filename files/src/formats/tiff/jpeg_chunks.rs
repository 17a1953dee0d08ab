//! Strips and tiles that are JPEG streams.

use std::io::{BufRead, Seek};

use texelle_core::backend::zeroed;
use tiff::decoder::ChunkType;
use tiff::tags::Tag;

use super::page::{Decoder, Page};
use super::rehearsal;
use crate::Cause;
use crate::error::{Step, ensure};
use crate::formats::jpeg;
use crate::spliced::{Piece, spliced};

/// Decodes the current page. The TIFF decoder would trust each stream's size, go through a copy of it, and paint
/// what a truncated one lacks.
pub fn decode(decoder: &mut Decoder<'_>, page: &Page, samples: &mut [u8]) -> Step<()> {
    let (width, height) = decoder.chunk_dimensions();
    let (width, height, texel) =
        (width as usize, height as usize, if page.planar { 1 } else { page.samples as usize });
    let tallest =
        if decoder.get_chunk_type() == ChunkType::Tile { height } else { height.min(page.height as usize) };
    let (row, chunk_row) = (page.width as usize * texel, width * texel);
    let mut places = rehearsal::places(decoder)?.into_iter();
    for band in
        samples.chunks_mut(row * page.height as usize).flat_map(|plane| plane.chunks_mut(row * tallest))
    {
        for left in (0..row).step_by(chunk_row) {
            let mut chunk = jpeg::open(stream(decoder, places.next().ok_or_else(Cause::truncated)?))?;
            jpeg::keep_colors(&mut chunk);
            let (across, down) = chunk.dimensions().unwrap_or_default();
            ensure!(
                across == width && (band.len() / row..=tallest.next_multiple_of(16)).contains(&down),
                "it is damaged: it has JPEG of {across}×{down} in a strip or tile of {width}×{tallest}"
            );
            ensure!(
                page.bits == 8 && chunk.output_buffer_size() == Some(chunk_row * down),
                "it is damaged: its JPEG has other samples than its page"
            );
            if (chunk_row, down) == (row, band.len() / row) {
                chunk.decode_into(band).map_err(jpeg::refused)?;
                continue;
            }
            let (mut whole, inside) = (zeroed((chunk_row * down) as u64)?, chunk_row.min(row - left));
            chunk.decode_into(&mut whole).map_err(jpeg::refused)?;
            for (to, from) in band.chunks_mut(row).zip(whole.chunks(chunk_row)) {
                to[left..][..inside].copy_from_slice(&from[..inside]);
            }
        }
    }
    Ok(())
}

/// The page's tables are a JPEG stream too, whose last marker gives way to all but the first of the chunk's.
pub fn stream(decoder: &mut Decoder<'_>, (offset, length): (u64, u64)) -> impl BufRead + Seek {
    let mut tables = decoder.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
    let marker = if tables.len() >= 2 { 2 } else { 0 };
    tables.truncate(tables.len().saturating_sub(2));
    let (start, length) = (offset.saturating_add(marker), length.saturating_sub(marker));
    spliced(decoder.inner(), vec![Piece::Own(tables), Piece::Part { start, length }])
}
