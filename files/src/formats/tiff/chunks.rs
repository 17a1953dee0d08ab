//! The strips or tiles of a page, which TIFF calls chunks alike.

use std::io::{Cursor, Read};

use texelle_core::backend::zeroed;
use tiff::decoder::ChunkType;
use tiff::tags::{CompressionMethod, Tag};

use super::page::{Decoder, Page, compression, refused};
use crate::Cause;
use crate::array::product;
use crate::error::{Step, ensure, unsupported};
use crate::formats::jpeg;
use crate::job::Job;
use crate::scalar::Numbers;

/// The samples of the decoder's current page, plane after plane if it has planes.
///
/// The crate's call for a whole page overruns planes of tiles, and takes the file's header for the
/// samples of an empty one, so this asks it for one chunk at a time.
pub fn decode(decoder: &mut Decoder, page: &Page, job: &Job) -> Step<Vec<u8>> {
    let (width, height) = decoder.chunk_dimensions();
    let tiled = decoder.get_chunk_type() == ChunkType::Tile;
    let rows = u64::from(height).min(page.height) as usize;
    let bits = u64::from(page.bits) * if page.planar { 1 } else { page.samples };
    let row_bytes = |texels: u64| (texels * bits).div_ceil(8) as usize;
    let (row, chunk_row) = (row_bytes(page.width), row_bytes(width.into()));
    if tiled {
        // A tile may be far larger than its page.
        job.allow_scratch(product(&[chunk_row as u64, height.into()]))?;
    }
    let tallest = if tiled { height as usize } else { rows };
    let (mut samples, mut chunk) = (zeroed::<u8>(page.bytes)?, zeroed::<u8>((chunk_row * tallest) as u64)?);

    let (method, reversed) =
        (compression(decoder), matches!(decoder.get_tag_unsigned(Tag::FillOrder), Ok(2u16)));
    let nothing = empty_sample(decoder, page)?;
    let mut places = (0..).zip(places(decoder)?);
    let planes = samples.chunks_mut(row * page.height as usize);
    for band in planes.flat_map(|plane| plane.chunks_mut(row * rows)) {
        for left in (0..row).step_by(chunk_row) {
            let (index, place) = places.next().ok_or_else(Cause::truncated)?;
            let inside = chunk_row.min(row - left);
            let stride = if is_empty(place, method, tiled) {
                chunk.iter_mut().zip(nothing.iter().cycle()).for_each(|(to, from)| *to = *from);
                chunk_row
            } else if page.jpeg {
                chunk = decode_jpeg(decoder, place, chunk_row, band.len() / row..=tallest)?;
                chunk_row
            } else {
                let needed = ((band.len() / row - 1) * chunk_row + inside) as u64;
                if method == CompressionMethod::None && (1..needed).contains(&place.1) {
                    return Err(Cause::truncated());
                }
                decoder.inner().reversed = reversed;
                let read = decoder.read_chunk_bytes(index, &mut chunk);
                decoder.inner().reversed = false;
                read.map_err(|error| old_lzw(decoder, place.0).unwrap_or_else(|| refused(error)))?;
                inside
            };
            for (to, from) in band.chunks_mut(row).zip(chunk.chunks(stride)) {
                to[left..][..inside].copy_from_slice(&from[..inside]);
            }
        }
    }
    Ok(samples)
}

/// Whether a chunk was never written. Some writers leave the length of an uncompressed strip at zero all the same.
fn is_empty((offset, length): (u64, u64), method: CompressionMethod, tiled: bool) -> bool {
    offset == 0 || length == 0 && (tiled || method != CompressionMethod::None)
}

/// What an empty chunk is full of: GDAL's value for missing data, or else zero.
fn empty_sample(decoder: &mut Decoder, page: &Page) -> Step<Vec<u8>> {
    let (scalar, text) = (page.scalar()?, decoder.get_tag_ascii_string(Tag::GdalNodata).unwrap_or_default());
    let mut sample = vec![0; scalar.bytes()];
    scalar.store(text.trim().parse().ok().filter(|_| page.bits >= 8).unwrap_or(0.0), &mut sample);
    Ok(sample)
}

/// Whether all samples of the current page lie in the file as they are.
pub fn is_plain(decoder: &mut Decoder) -> Step<bool> {
    let (method, tiled) = (compression(decoder), decoder.get_chunk_type() == ChunkType::Tile);
    Ok(method == CompressionMethod::None
        && !places(decoder)?.into_iter().any(|place| is_empty(place, method, tiled)))
}

/// Names the LZW of before TIFF 6, whose codes are packed from the lowest bit, if a chunk begins as that does.
fn old_lzw(decoder: &mut Decoder, offset: u64) -> Option<Cause> {
    decoder.goto_offset_u64(offset).ok()?;
    let start = [decoder.read_byte().ok()?, decoder.read_byte().ok()? & 1];
    (start == [0, 1] && compression(decoder) == CompressionMethod::LZW).then(|| {
        unsupported!("Texelle does not read TIFF with the LZW of before version 6; `tiffcp` converts it")
    })
}

/// The offset and length of each chunk of the current page.
fn places(decoder: &mut Decoder) -> Step<Vec<(u64, u64)>> {
    let tags = match decoder.get_chunk_type() {
        ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
        ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
    };
    let [offsets, lengths] = tags.map(|tag| decoder.get_tag_u64_vec(tag).map_err(refused));
    Ok(offsets?.into_iter().zip(lengths?).collect())
}

/// A chunk that is a JPEG stream, with `rows` of `row_bytes`. The TIFF crate would paint what a truncated one
/// lacks grey, and refuse a wide one.
fn decode_jpeg(
    decoder: &mut Decoder,
    (offset, length): (u64, u64),
    row_bytes: usize,
    rows: std::ops::RangeInclusive<usize>,
) -> Step<Vec<u8>> {
    // The page's tables are a JPEG stream too, whose last marker and the chunk's first fall away.
    let mut stream = decoder.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
    let marker = if stream.len() >= 2 { 2 } else { 0 };
    stream.truncate(stream.len().saturating_sub(2));
    decoder.goto_offset_u64(offset.saturating_add(marker))?;
    decoder.inner().take(length.saturating_sub(marker)).read_to_end(&mut stream)?;

    let mut picture = jpeg::decoder(Cursor::new(stream))?;
    jpeg::keep_colors(&mut picture);
    let ((across, down), width) = (picture.dimensions().unwrap_or_default(), decoder.chunk_dimensions().0);
    ensure!(
        across == width as usize && (*rows.start()..=rows.end().next_multiple_of(16)).contains(&down),
        "it is damaged: it has JPEG of {across}×{down} in a strip or tile of {width}×{}",
        rows.end()
    );
    ensure!(
        picture.output_buffer_size() == Some(row_bytes * down),
        "it is damaged: its JPEG has other samples than its page"
    );
    let mut samples = zeroed((row_bytes * down) as u64)?;
    picture.decode_into(&mut samples).map_err(jpeg::refused)?;
    Ok(samples)
}
