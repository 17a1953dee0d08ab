//! Decoded texels.

use std::array::from_fn;

use texelle_core::{Encoding, Format, Shape};

use super::texel::{self, MISSING};
use super::{Allowed, Float, Interval, ROUNDING, blocks};
use crate::fixtures::{Grid, Numbers, positions};

/// Who decodes BC1 to BC5.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decoder {
    Library,
    Gpu,
}

/// A texel's value, and how far from it a load may be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Texel {
    pub value: [f64; 4],
    pub slack: [f64; 4],
}

impl Texel {
    /// A texel of `format` whose stored channels hold `colour`.
    pub fn border(format: Format, colour: [impl Into<f64> + Copy; 4]) -> Self {
        let value = from_fn(|c| if c < format.channels() { colour[c].into() } else { MISSING[c] });
        Self { value, slack: [0.0; 4] }
    }

    pub fn allowed(&self) -> Allowed {
        from_fn(|c| Interval::of(self.value[c]).widen(self.slack[c]))
    }

    /// With its colour times its alpha, which is the last of the format's channels.
    pub fn premultiplied(mut self, format: Format, float: Float) -> Self {
        let last = format.channels() - 1;
        let (alpha, doubt) = (self.value[last], self.slack[last]);
        for (value, slack) in self.value.iter_mut().zip(&mut self.slack).take(last) {
            *slack =
                *slack * (alpha.abs() + doubt) + value.abs() * (doubt + 4.0 * float.rounding() * alpha.abs());
            (*value, *slack) = (*value * alpha, if slack.is_finite() { *slack } else { 0.0 });
        }
        self
    }

    fn from_codes(format: Format, codes: Allowed) -> Self {
        let mut texel = Self { value: MISSING, slack: [0.0; 4] };
        for (c, code) in codes.into_iter().enumerate().take(format.channels()) {
            let loaded = texel::load(format, c, code);
            texel.value[c] = texel::value(format, c, code.middle());
            if loaded.is_finite() {
                texel.slack[c] = (loaded - Interval::of(texel.value[c])).magnitude();
            }
        }
        texel
    }
}

/// A box of texels, whose z counts depth, or else layers and their faces.
#[derive(Clone, Debug)]
pub struct Level {
    pub size: [u32; 3],
    pub texels: Vec<Texel>,
}

impl Level {
    pub fn get(&self, [x, y, z]: [i64; 3]) -> &Texel {
        let [width, height, _] = self.size.map(i64::from);
        &self.texels[(x + width * (y + height * z)) as usize]
    }
}

/// A texture or mip chain, as the oracle samples it.
#[derive(Clone, Debug)]
pub struct Image {
    pub shape: Shape,
    pub format: Format,
    /// Texels at both ends of each axis that lie outside the coordinates, as a spline has.
    pub padding: [u32; 3],
    pub levels: Vec<Level>,
}

impl Image {
    pub fn new(shape: Shape, levels: &[Grid], decoder: Decoder) -> Self {
        let format = levels[0].format();
        let decode = |grid: &Grid| {
            let texels = grid.positions().map(|at| {
                let codes = if format.is_compressed() {
                    blocks::decode(format, grid.element_at(at), at[0] % 4 + 4 * (at[1] % 4), decoder)
                } else {
                    texel::codes(format, grid.element_at(at)).map(Interval::of)
                };
                Texel::from_codes(format, codes)
            });
            Level { size: grid.size, texels: texels.collect() }
        };
        Self { shape, format, padding: [0; 3], levels: levels.iter().map(decode).collect() }
    }

    /// Up to four channels of one entry of an array, from `first` on, as they are loaded into `float`s.
    pub fn of_numbers(
        array: &Numbers,
        entry: u32,
        first: u32,
        float: Float,
        value: impl Fn(u64) -> f64,
    ) -> Self {
        let (size, channels) = (array.extent.to_array(), (array.channels - first).min(4));
        let texel = |at: [u32; 3]| {
            let mut texel = Texel { value: MISSING, slack: [0.0; 4] };
            for c in 0..channels {
                let value = value(array.get(entry, at, first + c));
                let slack = if value.is_finite() { float.round(Interval::of(value)).width() } else { 0.0 };
                (texel.value[c as usize], texel.slack[c as usize]) = (value, slack);
            }
            texel
        };
        Self {
            shape: [Shape::D1, Shape::D2, Shape::D3][array.extent.dimensions() - 1],
            format: Format::from_channels(channels as usize, 32, Encoding::Float).expect("a float format"),
            padding: [0; 3],
            levels: vec![Level { size, texels: positions(size).map(texel).collect() }],
        }
    }

    /// The same texels as they are loaded into `float`s. Those that a decoder or a table gives stay `f32`s.
    pub fn loaded_as(mut self, float: Float) -> Self {
        if float == Float::Single || self.format.is_compressed() || self.format.encoding() == Encoding::Srgb {
            return self;
        }
        let share = if self.format.is_integer() { 0.0 } else { float.rounding() / ROUNDING };
        for texel in self.levels.iter_mut().flat_map(|level| &mut level.texels) {
            texel.slack = texel.slack.map(|slack| slack * share);
        }
        self
    }

    /// The texels that coordinates span along an axis of a level.
    pub fn length(&self, level: usize, axis: usize) -> f64 {
        (self.levels[level].size[axis] - 2 * self.padding[axis]).into()
    }

    pub fn layers(&self) -> u32 {
        if self.shape.is_array() { self.levels[0].size[2] / self.shape.faces() } else { 1 }
    }

    /// What a load finds at coordinates, a layer and a level, each rounded down: a zero border if
    /// any is outside.
    pub fn load(&self, at: [f64; 3], layer: f64, level: f64) -> Texel {
        let index = |x: f64, count: u32| (0.0..count.into()).contains(&x).then_some(x as i64);
        let inside = || {
            let level = &self.levels[index(level, self.levels.len() as u32)? as usize];
            let faces = self.shape.faces();
            let depth = if self.shape == Shape::D3 { level.size[2] } else { faces };
            let z = index(at[2], depth)? + i64::from(faces) * index(layer, self.layers())?;
            Some(*level.get([index(at[0], level.size[0])?, index(at[1], level.size[1])?, z]))
        };
        inside().unwrap_or(Texel::border(self.format, [0.0; 4]))
    }
}
