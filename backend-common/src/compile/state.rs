//! What a kernel learns about its bindings at run time: the Rust twins of `kernels/library/state.h`, and
//! the numbers by which both sides name enums.

use bytemuck::{Pod, Zeroable};
use texelle_core::backend::Frame;
use texelle_core::{
    Address, Encoding, Filter, Format, Outside, Precision, Rounding, SamplerDesc, Scalar, Shape, Ties,
};

use crate::HardwareSampler;
use crate::compile::variant::{Sampling, Texels};
use crate::storage::layout::Layout;
use crate::storage::mosaic::Mosaic;
use crate::storage::plan::Filtering;

/// The macros that give a kernel the discriminants of these enums.
pub(crate) const ENUMS: &[(&str, i32)] = &[
    ("TX_1D", Shape::D1 as i32),
    ("TX_2D", Shape::D2 as i32),
    ("TX_3D", Shape::D3 as i32),
    ("TX_1D_ARRAY", Shape::D1Array as i32),
    ("TX_2D_ARRAY", Shape::D2Array as i32),
    ("TX_CUBE", Shape::Cube as i32),
    ("TX_CUBE_ARRAY", Shape::CubeArray as i32),
    ("TX_UNORM", Encoding::Unorm as i32),
    ("TX_SNORM", Encoding::Snorm as i32),
    ("TX_UINT", Encoding::Uint as i32),
    ("TX_SINT", Encoding::Sint as i32),
    ("TX_FLOAT", Encoding::Float as i32),
    ("TX_SRGB", Encoding::Srgb as i32),
    ("TX_NEAREST", filter_code(Filter::Nearest)),
    ("TX_LINEAR", filter_code(Filter::Linear)),
    ("TX_BSPLINE", filter_code(Filter::BSpline)),
    ("TX_KEYS", filter_code(Filter::CatmullRom)),
    ("TX_LABEL", filter_code(Filter::Label)),
    ("TX_BORDER", Address::ClampToBorder as i32),
    ("TX_REPEAT", Address::Repeat as i32),
    ("TX_MIRROR", Address::MirrorRepeat as i32),
    ("TX_MIRROR_AT_CENTRE", Address::MirrorAtCentre as i32),
    ("TX_EXTEND", Outside::Extend as i32),
    ("TX_FILL", Outside::Fill as i32),
    ("TX_FILL_BEYOND_CENTRES", Outside::FillBeyondCentres as i32),
    ("TX_CLAMP", Outside::Clamp as i32),
    ("TX_REFLECT", Outside::Reflect as i32),
    // The integers come first, from narrow to wide, each unsigned and then signed.
    ("TX_U32", Scalar::U32 as i32),
    ("TX_I64", Scalar::I64 as i32),
    ("TX_F16", Scalar::F16 as i32),
    ("TX_BF16", Scalar::Bf16 as i32),
    ("TX_F32", Scalar::F32 as i32),
    ("TX_F64", Scalar::F64 as i32),
    ("TX_BY_LOADS", Filtering::ByLoads as i32),
    ("TX_DIRECT", Filtering::Direct as i32),
    ("TX_ADJUSTED", Filtering::Adjusted as i32),
];

/// An uncompressed format as `kernels/library/format.h` takes it apart.
pub(crate) fn format_code(format: Format) -> i32 {
    format.channels() as i32
        | (format.bits() as i32) << 3
        | (format.encoding() as i32) << 9
        | i32::from(format.is_bgra()) << 12
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Grid {
    pub extent: [u32; 3],
    pub first_group: [u32; 3],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PlaceState {
    pub offset: u64,
    pub pitches: [u64; 2],
    pub surface: u64,
    pub size: [u32; 3],
    pub origin: [u32; 3],
    pub mosaic: [u32; 4],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct State {
    pub place: PlaceState,
    pub loads: u64,
    pub filter: u64,
    exact_border: [u64; 4],
    extent: [u32; 3],
    padding: [u32; 3],
    tile: [u32; 3],
    scale: [f32; 3],
    to_hardware: [f32; 3],
    border: [f32; 4],
    lod_bias: f32,
    min_lod: f32,
    max_lod: f32,
    pub gain: f32,
    levels: u32,
    side: u32,
    pub first_level: u32,
    tile_level: u32,
    anisotropy: u32,
    address: [u8; 3],
    outside: [u8; 3],
    normalized: u8,
    hardware_normalized: u8,
    format: i32,
    stored: i32,
    mag_keys: f32,
    min_keys: f32,
    reads_values: u8,
    filtering: u8,
    mag_filter: u8,
    min_filter: u8,
    mip_linear: u8,
    ties_to_even: u8,
    straight_alpha: u8,
    unused: u8,
}

/// The twin of `tx_axes` in `kernels/library/strided.h`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct AxesState {
    pub offset: u64,
    pub strides: [i64; 5],
    pub lengths: [u32; 5],
    pub unused: u32,
}

impl State {
    /// The state of a window, and of its sampler if it has one.
    pub fn new(window: &Layout<'_>, sampler: Option<&SamplerDesc>) -> Self {
        let (offset, pitches) = window.linear.unwrap_or_default();
        let mosaic = window.mosaic().map_or([0; 4], Mosaic::state);
        let place =
            PlaceState { offset, pitches, surface: 0, size: window.size, origin: window.origin, mosaic };
        let mut state = Self { place, ..Self::zeroed() };
        if let Some(sampler) = sampler {
            (state.levels, state.side) = (window.levels, window.level_width);
            state.set_sampler(window.frame, window.element.format().and_then(Scalar::of_format), sampler);
        }
        state
    }

    /// The state of an array that is sampled.
    pub fn of_array(size: [u32; 3], frame: Option<&Frame>, scalar: Scalar, sampler: &SamplerDesc) -> Self {
        let mut state = Self { levels: 1, ..Self::zeroed() };
        state.place.size = size;
        state.set_sampler(frame, Some(scalar), sampler);
        state
    }

    fn set_sampler(&mut self, frame: Option<&Frame>, scalar: Option<Scalar>, sampler: &SamplerDesc) {
        self.extent = self.place.size;
        if let Some(frame) = frame {
            let axes = frame.extent.dimensions();
            self.extent[..axes].copy_from_slice(&frame.extent.to_array()[..axes]);
            (self.padding, self.tile, self.tile_level) = (frame.padding, frame.origin, frame.first_level);
        }
        (self.address, self.outside) =
            (sampler.address.map(|mode| mode as u8), sampler.outside.map(|rule| rule as u8));
        self.scale = self.extent.map(|n| if sampler.normalized { n as f32 } else { 1.0 });
        (self.lod_bias, self.min_lod, self.max_lod) = (sampler.lod_bias, sampler.min_lod, sampler.max_lod);
        (self.anisotropy, self.normalized) = (sampler.anisotropy, sampler.normalized.into());
        self.ties_to_even = (sampler.ties == Ties::Even).into();

        let border = border_of(sampler, scalar);
        self.border = border.map(|value| value as f32);
        self.exact_border = match scalar.filter(|scalar| scalar.is_integer()) {
            Some(scalar) if sampler.precision != Precision::Double => {
                border.map(|value| bits_of(scalar, value, Rounding::TiesToEven))
            }
            _ => border.map(f64::to_bits),
        };
    }

    /// Adds what a source's variant fixes, which a kernel reads here if the entries of a table differ in it.
    pub fn set_variant(&mut self, texels: &Texels, sampling: &Sampling, hardware: Option<HardwareSampler>) {
        let normalized = hardware.is_some_and(|sampler| sampler.normalized);
        self.hardware_normalized = normalized.into();
        self.to_hardware = match (texels.shape.is_cube(), normalized) {
            (true, _) => [1.0; 3],
            (false, true) => std::array::from_fn(|axis| self.scale[axis] / self.place.size[axis] as f32),
            (false, false) => self.scale,
        };
        if let Some(formats) = texels.formats {
            (self.format, self.stored) = (format_code(formats.format), format_code(formats.stored));
            self.reads_values = formats.reads_values.into();
            // CUDA filters narrow integers as if they were normalized.
            self.gain = (u32::MAX
                >> (32 - formats.format.bits() + u32::from(formats.format.encoding() == Encoding::Sint)))
                as f32;
        }
        self.filtering = sampling.filtering.map_or(0, |filtering| filtering as u8);
        self.straight_alpha = (sampling.straight_alpha == Some(true)).into();
        if let Some((mag, min, mip_linear)) = sampling.filters {
            (self.mag_filter, self.min_filter) = (filter_code(mag) as u8, filter_code(min) as u8);
            (self.mag_keys, self.min_keys, self.mip_linear) = (keys_of(mag), keys_of(min), mip_linear.into());
        }
    }
}

/// The bits that a store of `value` leaves, as a kernel holds them: sign-extended, for a signed integer.
pub(crate) fn bits_of(scalar: Scalar, value: f64, rounding: Rounding) -> u64 {
    let (bits, spare) = (scalar.encode(value, rounding), 64 - 8 * scalar.bytes());
    if scalar.is_integer() && scalar.is_signed() { ((bits << spare) as i64 >> spare) as u64 } else { bits }
}

/// A sampler's border, for a source of this type. That of the label filter is one of the source's labels.
pub(crate) fn border_of(sampler: &SamplerDesc, scalar: Option<Scalar>) -> [f64; 4] {
    let labels = [sampler.mag_filter, sampler.min_filter].contains(&Filter::Label);
    let Some(scalar) = scalar.filter(|_| labels) else { return sampler.border };
    let bits = sampler.border.map(|value| bits_of(scalar, value, Rounding::TiesToEven));
    bits.map(|bits| if scalar.is_signed() { bits as i64 as f64 } else { bits as f64 })
}

/// A filter's kind in device source: a B-spline's order, and then Keys's cubic and the label.
pub(crate) const fn filter_code(filter: Filter) -> i32 {
    match (filter.spline_order(), filter) {
        (Some(order), _) => order as i32,
        (_, Filter::Label) => 7,
        _ => 6,
    }
}

/// The parameter of Keys's cubic; 0 for other filters.
pub(crate) fn keys_of(filter: Filter) -> f32 {
    match filter {
        Filter::CatmullRom => -0.5,
        Filter::Keys(a) => a.get(),
        _ => 0.0,
    }
}
