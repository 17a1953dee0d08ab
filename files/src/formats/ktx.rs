//! KTX2, which holds every shape and format, with all levels.

use std::io::{Read, Seek, Write};

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use ktx2::dfd::{Basic, Block, DataFormatFlags};
use ktx2::{ColorModel, Header, Index, KeyValueDataIterator, LevelIndex, SupercompressionScheme};
use ruzstd::decoding::{DEFAULT_MAX_WINDOW_SIZE, StreamingDecoder};
use texelle_core::backend::zeroed;
use texelle_core::{Extent, Format, Shape, TextureDesc};

use super::gpu_formats::{Stored, vulkan_name};
use crate::error::{Step, ensure, invalid, quoted, unsupported};
use crate::host_texture::level_bytes;
use crate::input::{Input, expect_end};
use crate::job::Job;
use crate::output::Output;
use crate::{Cause, HostTexture};

pub fn read(input: &mut Input, job: &mut Job<'_>) -> Step<HostTexture> {
    let header = Header::from_bytes(&input.array()?).map_err(Cause::damaged)?;
    let name = format_name(&header, input, job)?;
    // BC1 without alpha has the same blocks as BC1 with it.
    let stored = Stored::named(&name.replace("BC1_RGB_", "BC1_RGBA_"), vulkan_name)
        .ok_or_else(|| unsupported!("its format is {name}, which Texelle does not read"))?;
    let (desc, count) = (describe(&header, stored)?, header.level_count.max(1));
    job.allow_texture(&desc, count)?;
    let grey = read_metadata(&header, desc.format, input, job)?;

    let mut levels = Vec::new();
    for level in 0..count {
        input.go_to((Header::LENGTH + level as usize * LevelIndex::LENGTH) as u64)?;
        let LevelIndex { byte_offset, byte_length, uncompressed_byte_length } =
            LevelIndex::from_bytes(&input.array()?);
        let length = level_bytes(&desc, level);
        let needed = stored.stored_bytes(length);
        let given =
            if header.supercompression_scheme.is_some() { uncompressed_byte_length } else { byte_length };
        ensure!(
            given == needed,
            "its level {level} has {given} bytes, where its size and format take {needed}"
        );
        input.go_to(byte_offset)?;
        input.expect(byte_length)?;
        let mut packed = (&mut input.reader).take(byte_length);
        levels.push(match header.supercompression_scheme {
            None if matches!(stored, Stored::Native(_)) => input.bytes(length, job.options)?,
            None => read_level(&mut packed, stored, length)?.into(),
            Some(SupercompressionScheme::ZLIB) => {
                read_level(&mut ZlibDecoder::new(packed), stored, length)?.into()
            }
            Some(SupercompressionScheme::Zstandard) => read_zstd(packed, stored, length)?.into(),
            Some(other) => {
                return Err(unsupported!("it is compressed with {other:?}, which Texelle does not read"));
            }
        });
    }
    stored.note(job);
    let texture = HostTexture::from_levels(desc, levels)?.with_grey(grey);
    if name.starts_with("BC1_RGB_") { opaque(texture, job) } else { Ok(texture) }
}

fn format_name(header: &Header, input: &mut Input, job: &mut Job<'_>) -> Step<String> {
    // The descriptor's length and its first block's header come before the fields.
    input.go_to(u64::from(header.index.dfd_byte_offset) + 12)?;
    let [model, _, _, flags] = input.array()?;
    if DataFormatFlags::from_bits_truncate(flags).contains(DataFormatFlags::ALPHA_PREMULTIPLIED) {
        job.note("its colours are premultiplied by alpha, and stay so");
    }
    match (header.format, ColorModel::new(model)) {
        (Some(format), _) => Ok(format!("{format:?}")),
        (None, Some(model @ (ColorModel::UASTC | ColorModel::ETC1S))) => Err(unsupported!(
            "it holds Basis Universal ({model:?}), which Texelle does not read; `ktx transcode` converts it"
        )),
        (None, _) => Err(unsupported!("its format is none of Vulkan's, and Texelle does not read it")),
    }
}

fn describe(header: &Header, stored: Stored) -> Step<TextureDesc> {
    let size @ [_, height, depth] = [header.pixel_width, header.pixel_height, header.pixel_depth];
    let shape = match (height, depth, header.face_count, header.layer_count) {
        (0, 0, 1, 0) => Shape::D1,
        (0, 0, 1, _) => Shape::D1Array,
        (_, 0, 1, 0) => Shape::D2,
        (_, 0, 1, _) => Shape::D2Array,
        (_, 0, 6, 0) => Shape::Cube,
        (_, 0, 6, _) => Shape::CubeArray,
        (_, _, 1, 0) => Shape::D3,
        (_, _, 1, _) => return Err(unsupported!("it is an array of volumes, which no texture holds")),
        (_, _, faces, _) => return Err(invalid!("its {faces} faces do not suit its size, {size:?}")),
    };
    let extent = Extent::new(size, shape.dimensions());
    Ok(TextureDesc::with_shape(shape, extent, header.layer_count.max(1), stored.format()))
}

/// The `KTXswizzle` that marks a texture of this format as grey.
fn grey_swizzle(format: Format) -> Option<&'static str> {
    ["rrr1", "rrrg"].get(format.channels() - 1).copied()
}

/// Notes what is not applied, and tells whether the texture is grey.
fn read_metadata(header: &Header, format: Format, input: &mut Input, job: &mut Job<'_>) -> Step<bool> {
    let mut grey = false;
    input.go_to(header.index.kvd_byte_offset.into())?;
    let pairs = input.vec(header.index.kvd_byte_length.into())?;
    for (key, usual) in [("KTXorientation", "rdi"), ("KTXswizzle", "rgba")] {
        let Some((_, value)) = KeyValueDataIterator::new(&pairs).find(|pair| pair.0 == key) else { continue };
        let value = String::from_utf8_lossy(value.strip_suffix(b"\0").unwrap_or(value));
        if grey_swizzle(format) == Some(&value) {
            grey = true;
        } else if !usual.starts_with(&*value) {
            job.note(format!("its {key}, {}, is not applied: texels are as they are stored", quoted(&value)));
        }
    }
    Ok(grey)
}

/// All of a stream that must unpack to `length` bytes.
fn read_level(stream: &mut dyn Read, stored: Stored, length: u64) -> Step<Vec<u8>> {
    let mut bytes = zeroed(length)?;
    stored.read(stream, &mut bytes)?;
    expect_end(stream)?;
    Ok(bytes)
}

fn read_zstd(packed: impl Read, stored: Stored, length: u64) -> Step<Vec<u8>> {
    // An encoder may round its window up from the level's size.
    let window = length.saturating_mul(2).max(DEFAULT_MAX_WINDOW_SIZE);
    let mut stream = StreamingDecoder::new_with_max_window_size(packed, window).map_err(Cause::damaged)?;
    let bytes = read_level(&mut stream, stored, length)?;
    let (given, found) = (stream.decoder.get_checksum_from_data(), stream.decoder.get_calculated_checksum());
    ensure!(given.is_none() || given == found, "it is damaged: a level's checksum is wrong");
    Ok(bytes)
}

/// BC1 without alpha shows black where BC1 with it is transparent, so blocks that use that code are decoded.
fn opaque(texture: HostTexture, job: &mut Job<'_>) -> Step<HostTexture> {
    let transparent = |block: &[u8; 8]| {
        let [colors, codes]: [u32; 2] = bytemuck::cast(*block);
        colors & 0xFFFF <= colors >> 16 && codes & (codes >> 1) & 0x5555_5555 != 0
    };
    if !texture.levels.iter().any(|level| level.as_chunks().0.iter().any(transparent)) {
        return Ok(texture);
    }
    let mut desc = texture.desc.clone();
    desc.format = desc.format.decompressed();
    job.allow_texture(&desc, texture.levels())?;
    job.note(format!("its BC1 blocks use opaque black, and are decoded to {}", desc.format));
    let mut levels = texture.decompressed_levels()?;
    levels.iter_mut().flat_map(|level| level.as_chunks_mut::<4>().0).for_each(|texel| texel[3] = 255);
    Ok(HostTexture::new(&desc, levels)?)
}

pub fn write(texture: &HostTexture, compress: bool, out: &mut Output<'_>) -> Step<()> {
    let (shape, name) = (texture.shape(), vulkan_name(texture.format()));
    let unknown = || unsupported!("KTX2 has no format {name}");
    let format =
        *ktx2::Format::ALL.iter().find(|format| format!("{format:?}") == name).ok_or_else(unknown)?;
    let (descriptor, type_size) = Basic::from_format(format).map_err(|_| unknown())?;
    let descriptor = Block::Basic(descriptor).to_vec();
    let descriptor = [&(descriptor.len() as u32 + 4).to_le_bytes(), &descriptor[..]].concat();
    let writer = concat!("KTXwriter\0Texelle ", env!("CARGO_PKG_VERSION"), "\0");
    let swizzle = grey_swizzle(texture.format()).filter(|_| texture.is_grey());
    let mut pairs = Vec::new();
    // The keys must be in order.
    for pair in swizzle.map(|swizzle| format!("KTXswizzle\0{swizzle}\0")).into_iter().chain([writer.into()]) {
        pairs.extend([&(pair.len() as u32).to_le_bytes(), pair.as_bytes()].concat());
        pairs.resize(pairs.len().next_multiple_of(4), 0);
    }

    let index_end = Header::LENGTH + texture.levels.len() * LevelIndex::LENGTH;
    let size = |axis: usize| if axis < shape.dimensions() { texture.extent().to_array()[axis] } else { 0 };
    let header = Header {
        format: Some(format),
        type_size,
        pixel_width: size(0),
        pixel_height: size(1),
        pixel_depth: size(2),
        layer_count: if shape.is_array() { texture.layers() } else { 0 },
        face_count: shape.faces(),
        level_count: texture.levels(),
        supercompression_scheme: compress.then_some(SupercompressionScheme::ZLIB),
        index: Index {
            dfd_byte_offset: index_end as u32,
            dfd_byte_length: descriptor.len() as u32,
            kvd_byte_offset: (index_end + descriptor.len()) as u32,
            kvd_byte_length: pairs.len() as u32,
            sgd_byte_offset: 0,
            sgd_byte_length: 0,
        },
    };
    out.write_all(&[vec![0; index_end], descriptor, pairs].concat())?;

    // Levels lie smallest first, each at a multiple of both 4 and the texel's size unless compressed.
    let texel = texture.format().bytes() as u64;
    let alignment = if compress { 1 } else { texel << 2u32.saturating_sub(texel.trailing_zeros()) };
    let mut index = Vec::new();
    for level in texture.levels.iter().rev() {
        let position = out.stream_position()?;
        let byte_offset = position.next_multiple_of(alignment);
        out.write_all(&vec![0; (byte_offset - position) as usize])?;
        if compress {
            let mut encoder = ZlibEncoder::new(&mut *out, Compression::new(3));
            encoder.write_all(level)?;
            encoder.try_finish()?;
        } else {
            out.write_all(level)?;
        }
        let byte_length = out.stream_position()? - byte_offset;
        index.insert(
            0,
            LevelIndex { byte_offset, byte_length, uncompressed_byte_length: level.len() as u64 }.as_bytes(),
        );
    }
    out.rewind()?;
    Ok(out.write_all(&[&header.as_bytes(), index.as_flattened()].concat())?)
}
