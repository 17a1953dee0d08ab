//! Texelle's descriptions as CUDA's.

use texelle_common::{Access, HardwareAddress, ImageDesc};
use texelle_core::{Encoding, Format, Shape};

use crate::api::{ArrayDescriptor, TextureDesc, ViewDesc};

pub(crate) const LAYERED: u32 = 1;
pub(crate) const SURFACE: u32 = 2;
pub(crate) const CUBEMAP: u32 = 4;
const GATHER: u32 = 8;

pub(crate) const READ_AS_INTEGER: u32 = 1;
pub(crate) const NORMALIZED: u32 = 2;
pub(crate) const SRGB: u32 = 16;
const NO_TRILINEAR_SHORTCUT: u32 = 32;
const SEAMLESS: u32 = 64;

/// The `CUarray_format` of a format. Arrays hold plain bits; a texture object says what they mean.
pub(crate) fn array_format(format: Format) -> Option<u32> {
    if format.is_compressed() {
        // CUDA numbers them from BC1 to BC7 as Texelle lists them.
        return Some(0x91 + format as u32 - Format::Bc1RgbaUnorm as u32);
    }
    let first = match format.encoding() {
        _ if format.channels() == 3 || format.is_bgra() || format.bits() == 10 => return None,
        Encoding::Float => return Some(format.bits()),
        Encoding::Snorm | Encoding::Sint => 0x08,
        _ => 0x01,
    };
    Some(first + (format.bits() / 8).ilog2())
}

pub(crate) fn array(desc: &ImageDesc) -> ArrayDescriptor {
    let shape = desc.shape;
    let mut size = std::array::from_fn(|axis| {
        if axis < shape.dimensions() { desc.extent.to_array()[axis] as usize } else { 0 }
    });
    if shape.is_array() || shape.is_cube() {
        size[2] = desc.slices as usize;
    }
    let flag = |on: bool, flag: u32| if on { flag } else { 0 };
    let flags = flag(shape.is_array(), LAYERED)
        | flag(shape.is_cube(), CUBEMAP)
        | flag(desc.gathered, GATHER)
        | flag(!desc.format.is_compressed(), SURFACE);
    ArrayDescriptor {
        size,
        format: array_format(desc.format).unwrap_or_default(),
        channels: desc.format.channels() as u32,
        flags,
    }
}

/// How a texture object sees an array, if not as it is. A gather of floats would flush denormals.
pub(crate) fn view(desc: &ImageDesc, access: Access) -> Option<ViewDesc> {
    const ONE_U32: u32 = 13;
    (desc.gathered && desc.format == Format::R32Float && access == Access::Load).then(|| ViewDesc {
        format: ONE_U32,
        size: array(desc).size,
        ..Default::default()
    })
}

/// The state of a texture object over `levels` levels.
pub(crate) fn texture(shape: Shape, format: Format, levels: u32, access: Access) -> TextureDesc {
    const WRAP: u32 = 0;
    const CLAMP: u32 = 1;
    const BORDER: u32 = 3;
    let mut desc = TextureDesc {
        address: [CLAMP; 3],
        anisotropy: 1,
        lod_range: [0.0, (levels - 1) as f32],
        ..Default::default()
    };
    let srgb = if format.encoding() == Encoding::Srgb { SRGB } else { 0 };
    if let Access::Filter(sampler) = access {
        // The hardware gives a line a second axis, where a border would dim it.
        desc.address[..shape.dimensions()].fill(match sampler.address {
            HardwareAddress::Edge => CLAMP,
            HardwareAddress::Zero => BORDER,
            HardwareAddress::Repeat => WRAP,
        });
        (desc.filter, desc.level_filter) = (1, 1);
        desc.flags = srgb
            | NO_TRILINEAR_SHORTCUT
            | if sampler.normalized { NORMALIZED } else { 0 }
            | if shape.is_cube() { SEAMLESS } else { 0 };
    } else {
        // Blocks can only be read as values. Chains and cubes want normalized coordinates, which loads ignore.
        desc.flags = if format.is_compressed() { srgb } else { READ_AS_INTEGER }
            | if levels > 1 || shape.is_cube() { NORMALIZED } else { 0 };
    }
    desc
}
