//! KTX2, which holds every shape and format, with all levels.

use std::io::{Read, Seek, Write};

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
use ktx2::dfd::{Basic, Block, ChannelTypeQualifiers, DataFormatFlags};
use ktx2::{
    ColorModel, Header, Index, KeyValueDataIterator, LevelIndex, SupercompressionScheme, TransferFunction,
};
use ruzstd::decoding::{DEFAULT_MAX_WINDOW_SIZE, StreamingDecoder};
use texelle_core::backend::zeroed;
use texelle_core::{Encoding, Extent, Format, Shape, TextureDesc};

use super::gpu_formats::{Stored, alpha_of, vulkan_name};
use crate::error::{Step, ensure, invalid, quoted, unsupported};
use crate::input::{Input, expect_end};
use crate::job::Job;
use crate::output::Output;
use crate::reader::Opened;
use crate::{Alpha, Cause, Curve, Frame};

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let file = Header::from_bytes(&input.array()?).map_err(Cause::damaged)?;
    // The descriptor's length and its first block's header come before the fields.
    input.go_to(u64::from(file.index.dfd_byte_offset) + 12)?;
    let [model, _, transfer, flags] = input.array()?;
    let name = format_name(&file, model)?;
    // BC1 without alpha has the same blocks as BC1 with it. No texture has one or two channels of sRGB.
    let twin = if matches!(&*name, "R8_SRGB" | "R8G8_SRGB") {
        name.replace("SRGB", "UNORM")
    } else {
        name.replace("BC1_RGB_", "BC1_RGBA_")
    };
    let stored = Stored::named(&twin, vulkan_name)
        .ok_or_else(|| unsupported!("its format is {name}, which Texelle does not read"))?;
    let (format, without_alpha) = (stored.format(), name.starts_with("BC1_RGB_"));
    let mut header = crate::Header::of_texture(&describe(&file, stored)?, file.level_count.max(1));
    header.check()?;
    let (metadata, flags) = (&mut header.metadata, DataFormatFlags::from_bits_truncate(flags));
    metadata.grey = read_metadata(&file, format, &mut input, job)?;
    if !without_alpha {
        metadata.alpha =
            alpha_of(format, metadata.grey, flags.contains(DataFormatFlags::ALPHA_PREMULTIPLIED));
    }
    metadata.curve = match TransferFunction::new(transfer) {
        Some(TransferFunction::SRGB) if name.ends_with("8_SRGB") || format.bits() == 16 => Some(Curve::Srgb),
        Some(TransferFunction::Linear) if format.encoding() == Encoding::Unorm => Some(Curve::Linear),
        _ => None,
    };
    stored.note(job);

    let scheme = file.supercompression_scheme;
    if let Some(other) =
        scheme.filter(|&s| s != SupercompressionScheme::ZLIB && s != SupercompressionScheme::Zstandard)
    {
        return Err(unsupported!("it is compressed with {other:?}, which Texelle does not read"));
    }
    let places = (0..header.levels).map(|level| {
        find_level(&mut input, level, stored.stored_bytes(header.level_bytes(level)), scheme.is_some())
    });
    let places = places.collect::<Step<Vec<_>>>()?;
    Ok(Opened::new(header, move |header, _, job| {
        let mut levels = Vec::new();
        for (level, place) in (0..).zip(&places) {
            input.go_to(place.byte_offset)?;
            let (mut packed, length) =
                ((&mut input.reader).take(place.byte_length), header.level_bytes(level));
            levels.push(match scheme {
                None if matches!(stored, Stored::Native(_)) => input.bytes(length, &job.options)?,
                None => read_level(&mut packed, stored, length)?.into(),
                Some(SupercompressionScheme::ZLIB) => {
                    read_level(&mut ZlibDecoder::new(packed), stored, length)?.into()
                }
                Some(_) => read_zstd(packed, stored, length)?.into(),
            });
        }
        let frame = Frame::from_levels(header.clone(), levels)?;
        if without_alpha { opaque(frame, job) } else { Ok(frame) }
    }))
}

/// Where a level is, unless it does not lie within the file or does not unpack to the `needed` bytes.
fn find_level(input: &mut Input, level: u32, needed: u64, packed: bool) -> Step<LevelIndex> {
    input.go_to((Header::LENGTH + level as usize * LevelIndex::LENGTH) as u64)?;
    let place = LevelIndex::from_bytes(&input.array()?);
    let given = if packed { place.uncompressed_byte_length } else { place.byte_length };
    ensure!(given == needed, "its level {level} has {given} bytes, where its size and format take {needed}");
    input.go_to(place.byte_offset)?;
    input.expect(place.byte_length).map(|()| place)
}

fn format_name(header: &Header, model: u8) -> Step<String> {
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
fn read_metadata(header: &Header, format: Format, input: &mut Input, job: &mut Job) -> Step<bool> {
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
fn opaque(frame: Frame, job: &mut Job) -> Step<Frame> {
    let transparent = |block: &[u8; 8]| {
        let [colors, codes]: [u32; 2] = bytemuck::cast(*block);
        colors & 0xFFFF <= colors >> 16 && codes & (codes >> 1) & 0x5555_5555 != 0
    };
    if !frame.levels.iter().any(|level| level.as_chunks().0.iter().any(transparent)) {
        return Ok(frame);
    }
    let header = crate::Header { texel: frame.header.texel.decompressed(), ..frame.header.clone() };
    job.allow(header.frame_bytes())?;
    job.note(format!("its BC1 blocks use opaque black, and are decoded to {}", header.texel));
    Ok(frame
        .decompressed()?
        .map_texels(header, |from, to| to.copy_from_slice(&[from[0], from[1], from[2], 255]))?)
}

pub fn write(frame: &Frame, compress: bool, out: &mut Output<'_>) -> Step<()> {
    let texture = &crate::HostTexture::from_frame(frame)?;
    let (shape, mut name, curved) =
        (texture.shape(), vulkan_name(texture.format()), frame.header.has_hidden_curve());
    if curved && texture.format().bits() == 8 {
        name = name.replace("UNORM", "SRGB");
    }
    let unknown = || unsupported!("KTX2 has no format {name}");
    let format =
        *ktx2::Format::ALL.iter().find(|format| format!("{format:?}") == name).ok_or_else(unknown)?;
    let (mut descriptor, type_size) = Basic::from_format(format).map_err(|_| unknown())?;
    if texture.format().is_integer() {
        // Integers are no colours, and the specification wants both left unspecified.
        (descriptor.color_primaries, descriptor.transfer_function) = (None, None);
    } else if curved {
        descriptor.transfer_function = Some(TransferFunction::SRGB);
        // Alpha is never on the curve.
        let alpha = descriptor.sample_information.iter_mut().filter(|sample| sample.channel_type == 15);
        alpha.for_each(|sample| sample.channel_type_qualifiers |= ChannelTypeQualifiers::LINEAR);
    }
    descriptor
        .flags
        .set(DataFormatFlags::ALPHA_PREMULTIPLIED, frame.header.metadata.alpha == Alpha::Premultiplied);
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

    let index_end = Header::LENGTH + frame.levels.len() * LevelIndex::LENGTH;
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
    for level in frame.levels.iter().rev() {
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
