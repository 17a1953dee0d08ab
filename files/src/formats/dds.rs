//! DDS, with the legacy header or DX10's.

use std::io::Seek;

use ddsfile::{AlphaMode, Caps2, D3D10ResourceDimension, FourCC, Header, Header10, MiscFlag};
use texelle_core::backend::zeroed;
use texelle_core::{Extent, Format, Shape, TextureDesc};

use super::gpu_formats::{Stored, alpha_of, dxgi_name};
use crate::error::{Step, unsupported};
use crate::input::Input;
use crate::job::Job;
use crate::reader::Opened;
use crate::{Cause, Frame};

/// The flag of the pixel format that marks grey.
const LUMINANCE: u32 = 0x2_0000;

pub fn open(mut input: Input, job: &mut Job) -> Step<Opened> {
    let bytes = input.array::<128>()?;
    let word = |at: usize| bytemuck::pod_read_unaligned::<u32>(&bytes[at..at + 4]);
    let file = Header::read(&bytes[4..]).map_err(Cause::damaged)?;
    let (stored, shape, layers, mode) = match file.spf.fourcc {
        Some(FourCC(FourCC::DX10)) => {
            let extension = Header10::read(&input.array::<20>()?[..]).map_err(Cause::damaged)?;
            (
                dx10_format(&extension)?,
                dx10_shape(&extension),
                extension.array_size.max(1),
                extension.alpha_mode,
            )
        }
        Some(FourCC(code)) => {
            let mode = if matches!(code, FourCC::DXT2 | FourCC::DXT4) {
                AlphaMode::PreMultiplied
            } else {
                AlphaMode::Unknown
            };
            (Stored::Native(coded_format(code)?), legacy_shape(&file)?, 1, mode)
        }
        None => (masked_format(&bytes)?, legacy_shape(&file)?, 1, AlphaMode::Unknown),
    };
    let extent = Extent::new([file.width, file.height, file.depth.unwrap_or(1)], shape.dimensions());
    let desc = TextureDesc::with_shape(shape, extent, layers, stored.format());
    // DirectXTex takes the count of levels whether or not a flag announces it, and some writers set none.
    let mut header = crate::Header::of_texture(&desc, word(28).clamp(1, extent.level_count()));
    if file.mip_map_count.is_none() && stored.stored_bytes(header.frame_bytes()) > input.remaining()? {
        header.levels = 1;
    }
    header.check()?;
    input.expect(stored.stored_bytes(header.frame_bytes()))?;
    header.metadata.grey = word(80) & LUMINANCE != 0;
    if !matches!(mode, AlphaMode::Custom | AlphaMode::Opaque) {
        header.metadata.alpha = alpha_of(desc.format, header.metadata.grey, mode == AlphaMode::PreMultiplied);
    }
    stored.note(job);

    let start = input.reader.stream_position()?;
    Ok(Opened::new(header, move |header, _, _| {
        input.go_to(start)?;
        // The file has each layer or face with all its levels; a texture has each level with all its layers.
        let levels = (0..header.levels).map(|level| zeroed::<u8>(header.level_bytes(level)));
        let (mut levels, images) = (levels.collect::<Result<Vec<_>, _>>()?, header.images() as usize);
        for image in 0..images {
            for level in &mut levels {
                let length = level.len() / images;
                stored.read(&mut input.reader, &mut level[image * length..][..length])?;
            }
        }
        Ok(Frame::new(header.clone(), levels)?)
    }))
}

fn dx10_format(header: &Header10) -> Step<Stored> {
    let name = format!("{:?}", header.dxgi_format).to_ascii_uppercase();
    Stored::named(&name.replace("TYPELESS", "UNORM"), dxgi_name)
        .ok_or_else(|| unsupported!("its format is {name}, which Texelle does not read"))
}

fn dx10_shape(header: &Header10) -> Shape {
    let cube = header.misc_flag.contains(MiscFlag::TEXTURECUBE);
    match (header.resource_dimension, header.array_size > 1) {
        (D3D10ResourceDimension::Texture3D, _) => Shape::D3,
        (D3D10ResourceDimension::Texture1D, false) => Shape::D1,
        (D3D10ResourceDimension::Texture1D, true) => Shape::D1Array,
        (_, false) if cube => Shape::Cube,
        (_, true) if cube => Shape::CubeArray,
        (_, false) => Shape::D2,
        (_, true) => Shape::D2Array,
    }
}

fn legacy_shape(header: &Header) -> Step<Shape> {
    if header.caps2.contains(Caps2::CUBEMAP | Caps2::CUBEMAP_ALLFACES) {
        Ok(Shape::Cube)
    } else if header.caps2.contains(Caps2::CUBEMAP) {
        Err(unsupported!("it is a cube that lacks some faces, which no texture holds"))
    } else if header.caps2.contains(Caps2::VOLUME) || header.depth > Some(1) {
        Ok(Shape::D3)
    } else {
        Ok(Shape::D2)
    }
}

/// The format that four characters, or a number of Direct3D 9, stand for.
fn coded_format(code: u32) -> Step<Format> {
    let characters = code.to_le_bytes();
    Ok(match (&characters, code) {
        (b"DXT1", _) => Format::Bc1RgbaUnorm,
        (b"DXT2" | b"DXT3", _) => Format::Bc2RgbaUnorm,
        (b"DXT4" | b"DXT5", _) => Format::Bc3RgbaUnorm,
        (b"ATI1" | b"BC4U", _) => Format::Bc4RUnorm,
        (b"BC4S", _) => Format::Bc4RSnorm,
        (b"ATI2" | b"BC5U", _) => Format::Bc5RgUnorm,
        (b"BC5S", _) => Format::Bc5RgSnorm,
        (_, FourCC::A16B16G16R16) => Format::Rgba16Unorm,
        (_, FourCC::Q16W16V16U16) => Format::Rgba16Snorm,
        (_, FourCC::R16F) => Format::R16Float,
        (_, FourCC::G16R16F) => Format::Rg16Float,
        (_, FourCC::A16B16G16R16F) => Format::Rgba16Float,
        (_, FourCC::R32F) => Format::R32Float,
        (_, FourCC::G32R32F) => Format::Rg32Float,
        (_, FourCC::A32B32G32R32F) => Format::Rgba32Float,
        _ => {
            return Err(unsupported!(
                "its format is \"{}\", which Texelle does not read",
                characters.escape_ascii()
            ));
        }
    })
}

/// The format that bit masks describe. `ddsfile` hides those of luminance and of signed texels.
fn masked_format(header: &[u8; 128]) -> Step<Stored> {
    const ALPHA: u32 = 0x3;
    const UNSIGNED: u32 = 0x2_0042;
    const SIGNED: u32 = 0x8_0000;
    let [flags, _, bits, r, g, b, a]: [u32; 7] = bytemuck::pod_read_unaligned(&header[80..108]);
    let signed = flags & SIGNED != 0;
    let all = [r, g, b, if flags & ALPHA != 0 || signed { a } else { 0 }];
    let masks: Vec<u32> = all.into_iter().filter(|&mask| mask != 0).collect();
    let refuse = || {
        unsupported!("Texelle does not read its {bits}-bit texels with flags {flags:#x} and masks {all:x?}")
    };
    Ok(Stored::Native(match (signed, bits, &masks[..]) {
        (true, 16, [0xFF, 0xFF00]) => Format::Rg8Snorm,
        (true, 32, [0xFFFF, 0xFFFF_0000]) => Format::Rg16Snorm,
        (true, 32, [0xFF, 0xFF00, 0xFF_0000, 0xFF00_0000]) => Format::Rgba8Snorm,
        _ if flags & UNSIGNED == 0 => return Err(refuse()),
        // Pillow gives grey three masks, which need not lie within the texel.
        (_, 8, [_, _, _]) if flags & LUMINANCE != 0 => Format::R8Unorm,
        (_, 16, [_, _, _, _]) if flags & LUMINANCE != 0 => Format::Rg8Unorm,
        (_, 8, [0xFF]) => Format::R8Unorm,
        (_, 16, [0xFFFF]) => Format::R16Unorm,
        (_, 16, [0xFF, 0xFF00]) => Format::Rg8Unorm,
        (_, 24, [0xFF, 0xFF00, 0xFF_0000]) => Format::Rgb8Unorm,
        (_, 32, [0xFFFF, 0xFFFF_0000]) => Format::Rg16Unorm,
        (_, 32, [0xFF, 0xFF00, 0xFF_0000, 0xFF00_0000]) => Format::Rgba8Unorm,
        (_, 32, [0xFF_0000, 0xFF00, 0xFF, 0xFF00_0000]) => Format::Bgra8Unorm,
        // D3DX wrote these two with the masks of red and blue swapped, and so DirectXTex takes all such files.
        (_, 32, [0x3FF0_0000, 0xF_FC00, 0x3FF, 0xC000_0000]) => Format::Rgb10a2Unorm,
        (_, 32, [0x3FF, 0xF_FC00, 0x3FF0_0000, 0xC000_0000]) => return Ok(Stored::Bgr10a2),
        (_, 8 | 16 | 24 | 32, [_, ..])
            if masks.iter().all(|mask| mask.count_ones() <= 8 && mask.ilog2() < bits) =>
        {
            let formats = [Format::R8Unorm, Format::Rg8Unorm, Format::Rgb8Unorm, Format::Rgba8Unorm];
            let format = formats[masks.len() - 1];
            let masks = std::array::from_fn(|channel| masks.get(channel).copied().unwrap_or(0));
            return Ok(Stored::Masks { bytes: bits as usize / 8, masks, format });
        }
        _ => return Err(refuse()),
    }))
}
