//! Bounds on where a box of the output samples the source, and at which LODs.
//!
//! They hold for the device's `f32` results, and not just for real numbers: each step is the device's own,
//! and rounding keeps order.

use std::array;

use texelle_core::backend::exact::{self, Probes};
use texelle_core::{Address, Format, Transform};

use super::Mapping;
use super::host::{self, Image};
use super::job::Job;

/// The least and the greatest of some floats.
#[derive(Clone, Copy)]
pub struct Bounds(pub f32, pub f32);

impl Bounds {
    const EMPTY: Self = Self(f32::INFINITY, f32::NEG_INFINITY);
    const ALL: Self = Self(f32::NEG_INFINITY, f32::INFINITY);

    /// NaN counts as the least value, as it does in a position.
    fn with(self, x: f32) -> Self {
        let x = x.max(f32::NEG_INFINITY);
        Self(self.0.min(x), self.1.max(x))
    }

    fn of(values: impl IntoIterator<Item = f32>) -> Self {
        values.into_iter().fold(Self::EMPTY, Self::with)
    }

    fn over(self, w: Self) -> Self {
        Self::of([self.0 / w.0, self.0 / w.1, self.1 / w.0, self.1 / w.1])
    }

    fn abs(self) -> Self {
        Self(self.0.max(-self.1).max(0.0), self.1.max(-self.0))
    }

    /// With all that is within half of `length` of them, as the probes along a gradient are.
    fn widened(self, length: f32) -> Self {
        self.with(self.0 - 0.5 * length).with(self.1 + 0.5 * length)
    }

    pub fn is_empty(self) -> bool {
        self.0 > self.1
    }
}

/// What a box of the output samples.
pub struct Reach {
    /// In texels of level 0. They leave out what is the border, whatever the source.
    pub positions: [Bounds; 3],
    /// The axes on which some position is NaN, and was left out because one stray texel serves it.
    pub strays: [bool; 3],
    /// Before the sampler's bias and range.
    pub lods: Bounds,
}

impl Reach {
    const NOTHING: Self = Self { positions: [Bounds::EMPTY; 3], strays: [false; 3], lods: Bounds::EMPTY };

    pub fn new(job: &Job<'_>, origin: [u32; 3], size: [u32; 3]) -> Self {
        match &job.map {
            Mapping::Matrix(transform) => Self::of_matrix(job, transform, origin, size),
            Mapping::Field(field) => Self::of_field(job, field, origin, size),
        }
    }

    fn of_matrix(job: &Job<'_>, transform: &Transform, origin: [u32; 3], size: [u32; 3]) -> Self {
        let rows = transform.rows().map(|row| row.map(|m| m as f32));
        // Each row has its extremes at the box's corners.
        let [x, y, z, w] = rows.map(|row| {
            Bounds::of((0..8).map(|corner: u32| {
                let [x, y, z] =
                    array::from_fn(|axis| centre(origin[axis] + (corner >> axis & 1) * (size[axis] - 1)));
                row[0].mul_add(x, row[1].mul_add(y, row[2].mul_add(z, row[3])))
            }))
        });
        if w.1 <= 0.0 {
            return Self::NOTHING;
        }
        let w = Bounds(w.0.max(least_positive(rows[3])), w.1);
        let positions = [x, y, z].map(|row| row.over(w));
        let (lods, spread) = if transform.is_affine() || !job.has_mips() {
            let (lod, spread) = footprint(job, |axis| array::from_fn(|r| rows[r][axis]));
            (Bounds(lod, lod), spread)
        } else {
            projective_footprints(job, rows, positions, w)
        };
        Self { positions: array::from_fn(|r| positions[r].widened(spread[r])), lods, ..Self::NOTHING }
    }

    fn of_field(job: &Job<'_>, field: &Image<&[u8]>, origin: [u32; 3], size: [u32; 3]) -> Self {
        let (format, mut reach) = (field.desc.format, Self::NOTHING);
        for (y, z) in host::rows(origin, size) {
            let texels = field.run(origin[0]..origin[0] + size[0], y, z).chunks(format.bytes());
            for (x, texel) in (origin[0]..).zip(texels) {
                let (index, shift) = ([x, y, z], displacement(format, texel));
                let (lod, spread) = footprint(job, |axis| field_gradient(field, index, axis));
                reach.lods = reach.lods.with(lod);
                reach.add(job, array::from_fn(|axis| centre(index[axis]) + shift[axis]), spread);
            }
        }
        reach
    }

    /// NaN samples far below the source. Were that a bound, a mask of NaN would stretch every tile there.
    fn add(&mut self, job: &Job<'_>, position: [f32; 3], spread: [f32; 3]) {
        let axes = 0..job.source.desc.extent.dimensions();
        let is_nan = |axis: usize| position[axis].is_nan() || spread[axis].is_nan();
        if axes.clone().any(|axis| is_nan(axis) && job.sampler.address[axis] == Address::ClampToBorder) {
            return;
        }
        for axis in axes {
            if is_nan(axis) && job.nan_finds_one_texel(axis) {
                self.strays[axis] = true;
            } else {
                let half = 0.5 * spread[axis];
                self.positions[axis] =
                    self.positions[axis].with(position[axis] - half).with(position[axis] + half);
            }
        }
    }
}

fn centre(index: u32) -> f32 {
    index as f32 + 0.5
}

/// No positive result of a row is smaller: centres are multiples of a half, so the result is a multiple of
/// half the last place of the row's finest number.
fn least_positive(row: [f32; 4]) -> f32 {
    let finest = row.into_iter().filter(|&m| m != 0.0).map(f32::abs).fold(f32::INFINITY, f32::min);
    (finest * f32::EPSILON / 4.0).max(0f32.next_up())
}

/// The LOD of one output texel, and the size on each axis of the gradient that its probes spread along.
fn footprint(job: &Job<'_>, gradient: impl Fn(usize) -> [f32; 3]) -> (f32, [f32; 3]) {
    if !job.has_mips() {
        return (0.0, [0.0; 3]);
    }
    let (axes, dimensions) = (job.output.extent.dimensions(), job.source.desc.extent.dimensions());
    let gradients: [_; 3] = array::from_fn(|axis| if axis < axes { gradient(axis) } else { [0.0; 3] });
    let probes = Probes::new(&gradients[..axes], job.sampler.anisotropy, |v| exact::length2(v, dimensions));
    (probes.lod, if probes.count > 1 { probes.along.map(f32::abs) } else { [0.0; 3] })
}

/// Bounds on [`footprint`] wherever a projective map has these positions and this w.
fn projective_footprints(
    job: &Job<'_>,
    rows: [[f32; 4]; 4],
    positions: [Bounds; 3],
    w: Bounds,
) -> (Bounds, [f32; 3]) {
    /// Far more than the error of the logarithms.
    const SLACK: f32 = 1e-3;
    let (axes, dimensions) = (job.output.extent.dimensions(), job.source.desc.extent.dimensions());
    let anisotropy = if axes > 1 { job.sampler.anisotropy } else { 1 };
    // An infinite position can make a gradient NaN.
    if positions[..dimensions].iter().any(|p| !(p.0.is_finite() && p.1.is_finite())) {
        return (Bounds::ALL, [if anisotropy > 1 { f32::INFINITY } else { 0.0 }; 3]);
    }

    let (mut lengths, mut spread) = ([[0.0; 3]; 2], [0f32; 3]);
    for axis in 0..axes {
        let gradient: [_; 3] = array::from_fn(|r| {
            let ends = [positions[r].0, positions[r].1];
            Bounds::of(ends.map(|p| (-p).mul_add(rows[3][axis], rows[r][axis]))).over(w).abs()
        });
        lengths[0][axis] = exact::length2(gradient.map(|g| g.0), dimensions);
        lengths[1][axis] = exact::length2(gradient.map(|g| g.1), dimensions);
        spread = array::from_fn(|r| if anisotropy > 1 { spread[r].max(gradient[r].1) } else { 0.0 });
    }
    // Each probe has an equal share of the longest gradient. That is from half the second longest to all of
    // it, unless the probes are too few.
    let lod = |mut lengths: [f32; 3], of_short: f32| {
        lengths.sort_by(f32::total_cmp);
        let [_, short, long] = lengths;
        0.5 * exact::log2((long / (anisotropy * anisotropy) as f32).max(of_short * of_short * short))
    };
    (Bounds(lod(lengths[0], 0.5) - SLACK, lod(lengths[1], 1.0) + SLACK), spread)
}

fn displacement(format: Format, texel: &[u8]) -> [f32; 4] {
    if matches!(format, Format::R32Float | Format::Rg32Float | Format::Rgb32Float | Format::Rgba32Float) {
        array::from_fn(|c| texel.as_chunks().0.get(c).map_or(0.0, |&bytes| f32::from_le_bytes(bytes)))
    } else {
        format.decode(texel).unwrap_or_default()
    }
}

/// How the source position changes along an axis of the output.
fn field_gradient(field: &Image<&[u8]>, index: [u32; 3], axis: usize) -> [f32; 3] {
    let [before, after] = match host::grid(&field.desc)[axis].checked_sub(2) {
        Some(last_pair) => [0, 1].map(|step| {
            let [x, y, z] =
                array::from_fn(|a| if a == axis { index[a].min(last_pair) + step } else { index[a] });
            displacement(field.desc.format, field.run(x..x + 1, y, z))
        }),
        None => [[0.0; 4]; 2],
    };
    array::from_fn(|r| after[r] - before[r] + f32::from(r == axis))
}
