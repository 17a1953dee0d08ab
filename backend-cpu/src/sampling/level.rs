//! Filtering within one level.

use std::array;
use std::ops::Range;

use texelle_core::Filter;

use super::cube::{self, Hit};
use super::taps::{Ruler, Taps};
use super::{Image, Point};
use crate::codec::Codec;
use crate::grid::Grid;
use crate::simd::prefetch;

/// The texels of one level, and how its axes are addressed.
pub struct Level<'a> {
    pub grid: Grid<'a>,
    pub rulers: [Ruler; 3],
}

impl<'a> Level<'a> {
    /// A whole grid, with edge clamping.
    #[inline]
    pub fn clamped(grid: Grid<'a>) -> Self {
        Self { grid, rulers: grid.size().map(|texels| Ruler::clamped(texels as i64)) }
    }

    /// Reads some taps of a row, wherever they lie.
    #[inline]
    pub fn load(&self, codec: &Codec, border: [f32; 4], x: Range<i64>, [y, z]: [i64; 2], taps: &mut [f32]) {
        let ([across, down, deep], channels) = (&self.rulers, codec.channels);
        let (row, direct) = (down.find(y).zip(deep.find(z)), across.direct());
        let place = |tap: i64| (tap - x.start) as usize * channels;
        let mut run = x.start.max(direct.start)..x.end.min(direct.end);
        match row {
            Some((y, z)) if !run.is_empty() => {
                let stored = (run.start - direct.start) as usize..(run.end - direct.start) as usize;
                // A tile's rows are too short for the CPU to foresee the next ones.
                prefetch(self.grid.run(stored.clone(), (y + 2).min(self.grid.size()[1] - 1), z));
                codec.load_taps(self.grid.run(stored, y, z), &mut taps[place(run.start)..place(run.end)]);
            }
            _ => run = x.end..x.end,
        }
        for tap in (x.start..run.start).chain(run.end..x.end) {
            let found = row.zip(across.find(tap)).map(|((y, z), x)| codec.tap(self.grid.element([x, y, z])));
            taps[place(tap)..][..channels].copy_from_slice(&found.unwrap_or(border)[..channels]);
        }
    }
}

impl<'a> Image<'a> {
    /// The filtered value at a point of a level, or its derivative along an axis.
    #[inline(always)]
    pub(super) fn filter(&self, level: usize, filter: Filter, at: Point, slope: Option<usize>) -> [f32; 4] {
        let level = &self.levels[level];
        if self.shape.is_cube() {
            return self.filter_cube(level, filter, at);
        }
        if slope.is_some() && filter == Filter::Nearest {
            return [0.0; 4];
        }
        match (self.sum(level, filter, at, slope), slope) {
            (None, None) => self.sampler.border_f32(),
            (None, Some(_)) => [0.0; 4],
            (Some(sum), None) => self.codec.tap_to_value(sum),
            (Some(sum), Some(axis)) => self.codec.tap_to_value(sum).map(|v| v * level.rulers[axis].scale),
        }
    }

    /// The nested sum of taps; `None` if all taps of some axis are the border.
    #[inline(always)]
    fn sum(&self, level: &Level<'_>, filter: Filter, at: Point, slope: Option<usize>) -> Option<[f32; 4]> {
        let mut taps = [Taps::SINGLE; 3];
        let mut found = [[Some(0); 4], [Some(0); 4], [Some(at.layer); 4]];
        for (axis, ruler) in level.rulers.iter().enumerate().take(self.shape.dimensions()) {
            taps[axis] = Taps::new(filter, ruler.texels(at.position[axis]), slope == Some(axis));
            let found = &mut found[axis][..taps[axis].count];
            for (found, tap) in found.iter_mut().zip(taps[axis].first..) {
                *found = ruler.find(tap);
            }
            found.iter().flatten().next()?;
        }
        Some(taps[2].sum(
            #[inline(always)]
            |k| {
                taps[1].sum(
                    #[inline(always)]
                    |j| {
                        taps[0].sum(|i| match (found[0][i], found[1][j], found[2][k]) {
                            (Some(x), Some(y), Some(z)) => self.codec.tap(level.grid.element([x, y, z])),
                            _ => self.border_tap,
                        })
                    },
                )
            },
        ))
    }

    #[inline(always)]
    fn filter_cube(&self, level: &Level<'_>, filter: Filter, at: Point) -> [f32; 4] {
        let ([x, y], tap) = self.cube_taps(level, filter, at);
        self.codec.tap_to_value(y.sum(
            #[inline(always)]
            |j| x.sum(|i| tap(i, j)),
        ))
    }

    /// The taps along x and y of the face that a point is on, and a function that loads one of them.
    #[inline(always)]
    fn cube_taps(
        &self,
        level: &Level<'_>,
        filter: Filter,
        at: Point,
    ) -> ([Taps; 2], impl Fn(usize, usize) -> [f32; 4]) {
        let (hit, size) = (Hit::new(at.position), level.rulers[0].stored);
        let [x, y] = hit.texels(size as f32);
        let mut taps = [Taps::new(filter, x, false), Taps::new(filter, y, false)];
        taps.iter_mut().for_each(|taps| taps.first = taps.first.min(size - 1));
        let load =
            move |[x, y, face]: [usize; 3]| self.codec.tap(level.grid.element([x, y, 6 * at.layer + face]));
        let tap = move |i: usize, j: usize| {
            cube::tap(hit.face, [taps[0].first + i as i64, taps[1].first + j as i64], size, load)
        };
        (taps, tap)
    }

    /// The bytes of the texel that holds a point; `None` is the border.
    pub fn nearest(&self, level: usize, at: Point) -> Option<&'a [u8]> {
        let level = &self.levels[level];
        let mut texel = [0, 0, at.layer];
        for (axis, ruler) in level.rulers.iter().enumerate().take(self.shape.dimensions()) {
            texel[axis] = ruler.find(ruler.texels(at.position[axis]).floor() as i64)?;
        }
        Some(level.grid.element(texel))
    }

    /// One channel of the four texels of a linear sample.
    pub fn gather(&self, at: Point, channel: usize) -> [f32; 4] {
        const ORDER: [(usize, usize); 4] = [(0, 1), (1, 1), (1, 0), (0, 0)];
        let level = &self.levels[0];
        let values = if self.shape.is_cube() {
            let (_, tap) = self.cube_taps(level, Filter::Linear, at);
            ORDER.map(|(i, j)| self.codec.tap_to_value(tap(i, j)))
        } else {
            let [x, y] = array::from_fn(|axis| {
                let ruler = &level.rulers[axis];
                let first = Taps::new(Filter::Linear, ruler.texels(at.position[axis]), false).first;
                [ruler.find(first), ruler.find(first + 1)]
            });
            ORDER.map(|(i, j)| match (x[i], y[j]) {
                (Some(x), Some(y)) => self.codec.value(level.grid.element([x, y, at.layer])),
                _ => self.sampler.border_f32(),
            })
        };
        values.map(|value| self.codec.complete(value)[channel])
    }

    /// The bytes of the texel at these coordinates, layer and level, each rounded down; `None` outside.
    pub fn texel(&self, position: [f32; 3], layer: f32, lod: f32) -> Option<&'a [u8]> {
        let index = |x: f32, count: usize| (x >= 0.0 && (x as usize) < count).then_some(x as usize);
        let grid = self.levels[index(lod, self.levels.len())?].grid;
        let ([width, height, slices], [x, y, z]) = (grid.size(), position);
        // Coordinates that the shape lacks are 0, so z is a depth, a face or nothing.
        let per_layer = slices / self.layers;
        let slice = index(layer, self.layers)? * per_layer + index(z, per_layer)?;
        Some(grid.element([index(x, width)?, index(y, height)?, slice]))
    }
}
