//! A sampler as the texture units take it, where they sample as Texelle does.

use texelle_common::interop::check_raw_sampler;
use texelle_common::{Access, HardwareAddress, HardwareSampler};
use texelle_core::{Address, Encoding, Error, Filter, Format, LevelFilter, Result, SamplerDesc, Shape};

use crate::CudaDevice;
use crate::api::TextureDesc;
use crate::conv::{self, READ_AS_INTEGER};

/// In the order of `CUaddress_mode`.
pub(super) const ADDRESSES: [Address; 4] =
    [Address::Repeat, Address::ClampToEdge, Address::MirrorRepeat, Address::ClampToBorder];

/// How many axes have an address mode.
fn axes(shape: Shape) -> usize {
    if shape.is_cube() { 0 } else { shape.dimensions() }
}

/// The state of a texture object or reference, unchecked.
pub(super) fn state(shape: Shape, format: Format, sampler: &SamplerDesc) -> TextureDesc {
    let normalized = sampler.normalized || shape.is_cube();
    let access = Access::Filter(HardwareSampler::new(HardwareAddress::Edge, normalized));
    let plain = conv::texture(shape, format, 1, access);
    let code = |mode| ADDRESSES.iter().position(|&known| known == mode).unwrap_or(1) as u32;
    TextureDesc {
        // The hardware gives a line a second axis, where a border would dim it.
        address: std::array::from_fn(|axis| {
            if axis < axes(shape) { code(sampler.address[axis]) } else { plain.address[axis] }
        }),
        filter: (sampler.mag_filter == Filter::Linear).into(),
        level_filter: (sampler.level_filter == LevelFilter::Linear).into(),
        flags: plain.flags | if format.is_integer() { READ_AS_INTEGER } else { 0 },
        lod_bias: sampler.lod_bias,
        lod_range: [sampler.min_lod, sampler.max_lod],
        border: sampler.border_f32(),
        ..plain
    }
}

/// The state that samples so many levels as Texelle would, or why there is none.
pub(super) fn checked_state(
    device: &CudaDevice,
    shape: Shape,
    format: Format,
    levels: u32,
    sampler: &SamplerDesc,
) -> Result<TextureDesc> {
    let axes = axes(shape);
    check_raw_sampler(device, sampler, axes)?;
    let blends =
        sampler.mag_filter == Filter::Linear || levels > 1 && sampler.level_filter == LevelFilter::Linear;
    let emulated = if format.is_integer() && blends {
        "filtering integers"
    } else if levels > 1 && axes > 0 && !sampler.normalized {
        "sampling a mip chain with texel coordinates"
    } else if sampler.address[..axes].contains(&Address::ClampToBorder)
        && !holds(format, sampler.border_f32())
    {
        "a border colour that the format cannot hold"
    } else {
        let mut state = state(shape, format, sampler);
        state.lod_range = state.lod_range.map(|lod| lod.clamp(0.0, (levels - 1) as f32));
        return Ok(state);
    };
    Err(Error::unsupported(
        format_args!("make a texture object of {format}"),
        format_args!("{emulated} is emulated"),
    ))
}

/// Whether a border survives the hardware, which rounds it to the format, and gives integers the float's bits.
fn holds(format: Format, border: [f32; 4]) -> bool {
    let (channels, texel) = (format.channels(), &mut [0; 16][..format.bytes()]);
    let rounds = !format.is_integer() && format.encoding() != Encoding::Srgb;
    let rounded = format.encode(border, texel).and_then(|()| format.decode(texel)).ok().filter(|_| rounds);
    rounded.unwrap_or_default()[..channels] == border[..channels]
}
