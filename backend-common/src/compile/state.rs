//! What a kernel learns about its bindings at run time: the Rust twins of `kernels/library/state.h`, and
//! the numbers by which both sides name enums.

use bytemuck::{Pod, Zeroable};
use texelle_core::{Address, Encoding, Filter, Format, SamplerDesc, Shape};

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
    ("TX_BORDER", Address::ClampToBorder as i32),
    ("TX_REPEAT", Address::Repeat as i32),
    ("TX_MIRROR", Address::MirrorRepeat as i32),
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
    extent: [u32; 3],
    padding: [u32; 3],
    tile: [u32; 3],
    address: [i32; 3],
    scale: [f32; 3],
    to_hardware: [f32; 3],
    border: [f32; 4],
    lod_bias: f32,
    min_lod: f32,
    max_lod: f32,
    gain: f32,
    levels: u32,
    anisotropy: u32,
    normalized: i32,
    hardware_normalized: i32,
    format: i32,
    stored: i32,
    reads_values: i32,
    filtering: i32,
    mag_filter: i32,
    min_filter: i32,
    mip_linear: i32,
    side: u32,
    pub first_level: u32,
    tile_level: u32,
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
            state.set_sampler(window, sampler);
        }
        state
    }

    fn set_sampler(&mut self, window: &Layout<'_>, sampler: &SamplerDesc) {
        self.extent = window.size;
        if let Some(frame) = window.frame {
            let axes = frame.extent.dimensions();
            self.extent[..axes].copy_from_slice(&frame.extent.to_array()[..axes]);
            (self.padding, self.tile, self.tile_level) = (frame.padding, frame.origin, frame.first_level);
        }
        self.address = sampler.address.map(|mode| mode as i32);
        self.scale = self.extent.map(|n| if sampler.normalized { n as f32 } else { 1.0 });
        (self.border, self.lod_bias, self.min_lod, self.max_lod) =
            (sampler.border_f32(), sampler.lod_bias, sampler.min_lod, sampler.max_lod);
        (self.levels, self.anisotropy, self.normalized) =
            (window.levels, sampler.anisotropy, sampler.normalized.into());
        self.side = window.level_width;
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
        self.filtering = sampling.filtering.map_or(0, |filtering| filtering as i32);
        if let Some((mag, min, mip_linear)) = sampling.filters {
            (self.mag_filter, self.min_filter, self.mip_linear) =
                (filter_code(mag), filter_code(min), mip_linear.into());
        }
    }
}

/// A filter's number in device source.
pub(crate) const fn filter_code(filter: Filter) -> i32 {
    match filter {
        Filter::Nearest => 0,
        Filter::Linear => 1,
        Filter::BSpline => 2,
        _ => 3,
    }
}
