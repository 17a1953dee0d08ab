//! Sampling one point at a time, step by step as `docs/exact-arithmetic.md` has it, or a [`Batch`]
//! at a time.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod batch;
mod cube;
mod lanes;
mod level;
mod stages;
mod taps;

use std::array;

use arrayvec::ArrayVec;
use texelle_core::backend::{Frame, exact};
use texelle_core::{Filter, Format, LevelFilter, Result, SamplerDesc, Shape, Source};

pub use self::batch::{Batch, LANES};
use self::cube::Hit;
pub use self::level::Level;
use self::taps::Ruler;
pub use self::taps::Taps;
use crate::codec::Codec;
use crate::grid::Grid;
use crate::memory::MAX_LEVELS;
use crate::simd::vectorized;

/// A source and its sampler.
pub struct Image<'a> {
    pub shape: Shape,
    /// The declared format, which may be compressed.
    pub format: Format,
    pub codec: Codec,
    pub sampler: SamplerDesc,
    pub levels: ArrayVec<Level<'a>, MAX_LEVELS>,
    pub layers: usize,
    pub border_tap: [f32; 4],
}

/// A place to sample. Coordinates that the shape lacks are ignored.
#[derive(Clone, Copy)]
pub struct Point {
    pub position: [f32; 3],
    pub layer: usize,
}

/// The levels and the filter that a LOD picks.
#[derive(Clone, Copy)]
pub struct Detail {
    pub filter: Filter,
    pub levels: Taps,
}

/// The samples that some gradients call for.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub detail: Detail,
    pub count: u32,
    /// The longest gradient, which the samples lie along.
    long: [f32; 3],
}

impl From<Detail> for Footprint {
    fn from(detail: Detail) -> Self {
        Self { detail, count: 1, long: [0.0; 3] }
    }
}

impl Footprint {
    /// The position of sample `k` of several, on one axis.
    #[inline(always)]
    pub fn shifted(&self, k: u32, axis: usize, position: f32) -> f32 {
        let count = self.count as f32;
        (((2 * k + 1) as f32 - count) * (0.5 / count)).mul_add(self.long[axis], position)
    }
}

impl<'a> Image<'a> {
    /// `grid` gives the texels of each level.
    pub fn new(
        source: &Source<'_>,
        format: Format,
        sampler: SamplerDesc,
        grid: impl Fn(u32) -> Result<Grid<'a>>,
    ) -> Result<Self> {
        let window = source.window();
        let frame_of = |level| source.frame().copied().unwrap_or(Frame::new(window.extent().level(level)));
        let full = frame_of(0).extent.to_array();
        let mut levels = ArrayVec::new();
        for level in 0..window.levels {
            let (grid, frame) = (grid(level)?, frame_of(level));
            let rulers = array::from_fn(|axis| {
                let (size, stored) = (frame.extent.to_array()[axis] as f32, grid.size()[axis] as i64);
                let (padding, origin) = (frame.padding[axis].into(), frame.origin[axis].into());
                let scale = if sampler.normalized { size } else { size / full[axis] as f32 };
                if axis < window.shape.dimensions() {
                    Ruler {
                        mode: sampler.address[axis],
                        scale,
                        padding,
                        padded: frame.padded()[axis].into(),
                        origin,
                        stored,
                    }
                } else {
                    // What is left of the grid counts layers, or nothing.
                    Ruler::clamped(stored)
                }
            });
            levels.push(Level { grid, rulers });
        }
        let (shape, codec) = (window.shape, Codec::new(format));
        let layers = if shape.is_array() { (window.size[2] / shape.faces()) as usize } else { 1 };
        let border_tap = array::from_fn(|channel| sampler.border[channel] * codec.unit[channel]);
        Ok(Self { shape, format, codec, sampler, levels, layers, border_tap })
    }

    /// The value of the border.
    pub fn border(&self) -> [f32; 4] {
        self.codec.complete(self.sampler.border)
    }

    #[inline(always)]
    pub fn detail(&self, lod: f32) -> Detail {
        let SamplerDesc { lod_bias, min_lod, max_lod, mag_filter, min_filter, level_filter, .. } =
            self.sampler;
        let lod = (lod + lod_bias).max(min_lod).min(max_lod);
        let filter = if lod <= 0.0 { mag_filter } else { min_filter };
        let lod = lod.max(0.0).min((self.levels.len() - 1) as f32);
        let levels = if level_filter == LevelFilter::Nearest {
            Taps { first: (lod + 0.5) as i64, ..Taps::SINGLE }
        } else {
            let fraction = lod - lod.floor();
            Taps { first: lod as i64, count: 2, weights: [1.0 - fraction, fraction, 0.0, 0.0] }
        };
        Detail { filter, levels }
    }

    /// The squared length of a gradient, in texels of level 0.
    #[inline(always)]
    fn length(&self, position: [f32; 3], gradient: [f32; 3]) -> f32 {
        let rulers = &self.levels[0].rulers;
        let [x, y, z] = if self.shape.is_cube() {
            Hit::new(position).gradient(gradient, rulers[0].stored as f32)
        } else {
            array::from_fn(|axis| gradient[axis] * rulers[axis].scale)
        };
        match self.shape.dimensions() {
            1 => x * x,
            2 => y.mul_add(y, x * x),
            _ => z.mul_add(z, y.mul_add(y, x * x)),
        }
    }

    /// What one or more gradients at a position call for.
    #[inline(always)]
    pub fn footprint(&self, position: [f32; 3], gradients: &[[f32; 3]]) -> Footprint {
        // Lengths are squared.
        let (mut long, mut long_length, mut short_length) =
            (gradients[0], self.length(position, gradients[0]), 0f32);
        for &gradient in &gradients[1..] {
            let length = self.length(position, gradient);
            if length > long_length {
                (long, long_length, short_length) = (gradient, length, long_length);
            } else {
                short_length = short_length.max(length);
            }
        }
        let limit = if gradients.len() == 1 { 1 } else { self.sampler.anisotropy };
        let count = (1..limit).find(|n| (n * n) as f32 * short_length >= long_length).unwrap_or(limit);
        let shared = if count == 1 { 0.0 } else { exact::log2((count * count) as f32) };
        let lod = 0.5 * (exact::log2(long_length) - shared);
        Footprint { detail: self.detail(lod), count, long }
    }

    /// The derivative of the value along an axis.
    pub fn derivative(&self, at: Point, detail: Detail, axis: usize) -> [f32; 4] {
        let mut slope = self.blend_levels(at, detail, Some(axis));
        slope[self.codec.channels..].fill(0.0);
        slope
    }

    /// The mean of the samples of a footprint.
    pub fn sample(&self, at: Point, footprint: &Footprint) -> [f32; 4] {
        if footprint.count == 1 {
            return self.codec.complete(self.blend_levels(at, footprint.detail, None));
        }
        let sum = (0..footprint.count).fold([-0.0; 4], |sum, k| {
            let position = array::from_fn(|axis| footprint.shifted(k, axis, at.position[axis]));
            let value = self.blend_levels(Point { position, ..at }, footprint.detail, None);
            array::from_fn(|channel| sum[channel] + value[channel])
        });
        self.codec.complete(sum.map(|sum| sum * (1.0 / footprint.count as f32)))
    }

    fn blend_levels(&self, at: Point, Detail { filter, levels }: Detail, slope: Option<usize>) -> [f32; 4] {
        let value = |k| vectorized!(Self::filter, self, levels.first as usize + k, filter, at, slope);
        if levels.weights[0] == 1.0 && levels.weights[1] == 0.0 { value(0) } else { levels.sum(value) }
    }
}
