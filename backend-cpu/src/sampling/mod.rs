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
    /// The LOD of the first of `levels`, which is above 0 in some tiles.
    first_lod: f32,
    /// From coordinates to texels of the whole image's level 0.
    scale: [f32; 3],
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
        let whole = source.frame().copied().unwrap_or(Frame::new(window.extent()));
        let full = whole.extent.to_array().map(|n| n as f32);
        let mut levels = ArrayVec::new();
        for level in 0..window.levels {
            let (grid, frame) = (grid(level)?, whole.level(level));
            let rulers = array::from_fn(|axis| {
                let (size, stored) = (frame.extent.to_array()[axis] as f32, grid.size()[axis] as i64);
                let (padding, origin) = (frame.padding[axis].into(), frame.origin[axis].into());
                let scale = if sampler.normalized { size } else { size / full[axis] };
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
        let border_tap = array::from_fn(|channel| sampler.border_f32()[channel] * codec.unit[channel]);
        let (first_lod, scale) = (whole.first_level as f32, if sampler.normalized { full } else { [1.0; 3] });
        Ok(Self { shape, format, codec, sampler, levels, layers, border_tap, first_lod, scale })
    }

    /// The value of the border.
    pub fn border(&self) -> [f32; 4] {
        self.codec.complete(self.sampler.border_f32())
    }

    #[inline(always)]
    pub fn detail(&self, lod: f32) -> Detail {
        let SamplerDesc { lod_bias, min_lod, max_lod, mag_filter, min_filter, level_filter, .. } =
            self.sampler;
        let lod = (lod + lod_bias).max(min_lod).min(max_lod);
        let filter = if lod <= 0.0 { mag_filter } else { min_filter };
        let lod = (lod - self.first_lod).max(0.0).min((self.levels.len() - 1) as f32);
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
        let in_texels = if self.shape.is_cube() {
            Hit::new(position).gradient(gradient, self.levels[0].rulers[0].stored as f32)
        } else {
            array::from_fn(|axis| gradient[axis] * self.scale[axis])
        };
        exact::length2(in_texels, self.shape.dimensions())
    }

    /// What one or more gradients at a position call for.
    #[inline(always)]
    pub fn footprint(&self, position: [f32; 3], gradients: &[[f32; 3]]) -> Footprint {
        let exact::Probes { count, along, lod } = exact::Probes::new(
            gradients,
            self.sampler.anisotropy,
            #[inline(always)]
            |gradient| self.length(position, gradient),
        );
        Footprint { detail: self.detail(lod), count, long: along }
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
