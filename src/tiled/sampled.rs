//! What a block of a job's output samples: at which positions, and in which mip levels.

use std::array;
use std::ops::Range;

use rayon::prelude::*;
use texelle_core::backend::Frame;
use texelle_core::backend::exact::{self, Matrix, Probes};
use texelle_core::{Extent, Format, LevelFilter, Result, SamplerDesc};

use super::bounds::{Block, Bounds, Positions, positive_w};
use super::footprint::Footprint;
use super::host::{self, Image};
use super::job::Job;

/// Bounds on the positions of some samples, and on their LODs before the sampler's bias and range.
#[derive(Clone, Copy)]
struct Samples(Positions, Bounds);

impl Samples {
    const NONE: Self = Self(Positions::NONE, Bounds::EMPTY);

    fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0), self.1.or(other.1))
    }

    /// With the probes that an anisotropic sample spreads along a gradient of this size on each axis.
    fn spread(positions: Positions, lods: Bounds, gradient: [f32; 3]) -> Self {
        let half = |axis: usize| 0.5 * f64::from(gradient[axis].min(f32::MAX));
        Self(Positions(array::from_fn(|axis| positions.0[axis].widened(half(axis)).rounded())), lods)
    }
}

impl Job<'_> {
    /// The part of the source, or of its spline, that a block samples.
    pub fn footprint(&self, block: Block) -> Result<Footprint> {
        if let Some(resize) = self.resize_of(block) {
            let size = Extent::new(block.size, self.source.desc.extent.dimensions());
            return Ok(Footprint::of_reads(self.frame(), resize.reads(&self.frame(), &self.sampler, size)?));
        }
        let matrix = self.matrix();
        let Samples(positions, lods) = match (&self.field, self.coarse_footprint(block)) {
            (None, _) => self.under_matrix(&matrix, block),
            (Some(field), None) => self.under_field(&matrix, field, block),
            (Some(field), Some(part)) => Samples(
                Positions::of_matrix(&matrix, block).displaced(self.shifts(field, &part)),
                Bounds::at(0.0),
            ),
        };
        let levels = levels_at(lods, &self.sampler, self.mips.len() as u32);
        let image = self.frame().from_level(levels.start);
        Ok(Footprint::of_positions(image, levels.len() as u32, &self.sampler, positions))
    }

    /// The part of a coarse field that a block samples.
    pub fn coarse_footprint(&self, block: Block) -> Option<Footprint> {
        let (filter, to_field, extent) = self.coarse?;
        let positions = Positions::of_matrix(&Matrix::in_texels(&to_field, extent), block);
        Some(Footprint::of_positions(Frame::new(extent), 1, &SamplerDesc::new(filter), positions))
    }

    /// Bounds on the displacements that a part of a coarse field gives.
    fn shifts(&self, field: &Image<&[u8]>, part: &Footprint) -> [Bounds; 3] {
        let mut shifts = [Bounds::EMPTY; 3];
        for (y, z) in host::rows(part.frame.origin, part.size) {
            for texel in field.run(part.runs(0, 0)[0].clone(), y, z).chunks(field.desc.format.bytes()) {
                let shift = displacement(field.desc.format, texel);
                shifts = array::from_fn(|axis| shifts[axis].or(Bounds::at(shift[axis].into())));
            }
        }
        // A B-spline stays between its control points, but for rounding. Other filters overshoot.
        let overshoots = self.coarse.is_some_and(|(filter, ..)| filter.spline_order().is_none());
        shifts.map(|shift| shift.widened((shift.1 - shift.0) * if overshoots { 1.5 } else { 1e-5 }).rounded())
    }

    fn under_matrix(&self, matrix: &Matrix, block: Block) -> Samples {
        let positions = Positions::of_matrix(matrix, block);
        if positions == Positions::NONE {
            return Samples::NONE;
        } else if matrix.affine().is_none() && self.has_mips() {
            return self.under_projection(matrix, positions, positive_w(matrix, block));
        }
        self.probed(positions, |axis| array::from_fn(|r| matrix.rows[r][axis] as f32))
    }

    fn under_field(&self, matrix: &Matrix, field: &Image<&[u8]>, block: Block) -> Samples {
        /// Texels that share one bound on where the matrix takes them.
        const STRETCH: u32 = 16;
        let (format, image, [left, ..]) = (field.desc.format, self.frame(), block.origin);
        let along_row = |(y, z): (u32, u32)| {
            let (mut samples, mut centres) = (Samples::NONE, Positions::NONE);
            for (x, texel) in (left..).zip(field.run(left..left + block.size[0], y, z).chunks(format.bytes()))
            {
                if (x - left) % STRETCH == 0 {
                    let size = [STRETCH.min(left + block.size[0] - x), 1, 1];
                    centres = Positions::of_matrix(matrix, Block { origin: [x, y, z], size });
                }
                let shift = displacement(format, texel);
                let positions = centres.displaced(array::from_fn(|axis| Bounds::at(shift[axis].into())));
                if self.has_mips() {
                    samples =
                        samples.or(self.probed(positions, |axis| field_gradient(field, [x, y, z], axis)));
                } else if !positions.are_all_border(&image, &self.sampler) {
                    samples.0 = samples.0.or(positions);
                }
            }
            samples
        };
        let rows: Vec<_> = host::rows(block.origin, block.size).collect();
        let least_rows = 1 + 4096 / block.size[0] as usize;
        rows.into_par_iter().with_min_len(least_rows).map(along_row).reduce(|| Samples::NONE, Samples::or)
    }

    /// The samples at some positions that all have these gradients, one for each axis of the output.
    fn probed(&self, positions: Positions, gradient: impl Fn(usize) -> [f32; 3]) -> Samples {
        if !self.has_mips() {
            return Samples(positions, Bounds::at(0.0));
        }
        let (axes, dimensions) = (self.output.extent.dimensions(), self.source.desc.extent.dimensions());
        let gradients: [_; 3] = array::from_fn(|axis| if axis < axes { gradient(axis) } else { [0.0; 3] });
        let probes =
            Probes::new(&gradients[..axes], self.sampler.anisotropy, |v| exact::length2(v, dimensions));
        let along = if probes.count > 1 { probes.along.map(f32::abs) } else { [0.0; 3] };
        Samples::spread(positions, Bounds::at(probes.lod.into()), along)
    }

    /// Bounds on [`probed`](Self::probed) wherever a projective map has these positions and this w.
    fn under_projection(&self, matrix: &Matrix, positions: Positions, w: Bounds) -> Samples {
        /// Far more than the error of the logarithms.
        const SLACK: f64 = 1e-3;
        let (axes, dimensions) = (self.output.extent.dimensions(), self.source.desc.extent.dimensions());
        let anisotropy = if axes > 1 { self.sampler.anisotropy } else { 1 };
        let (mut lengths, mut along) = ([[0.0; 3]; 2], [0f32; 3]);
        for (axis, of_w) in matrix.rows[3].into_iter().enumerate().take(axes) {
            let gradient: [_; 3] = array::from_fn(|r| {
                let towards = Bounds::of([positions.0[r].0, positions.0[r].1].map(|p| -p * of_w));
                towards.rounded().plus(Bounds::at(matrix.rows[r][axis]).rounded()).over(w).abs()
            });
            lengths[0][axis] = exact::length2(gradient.map(|g| g.0 as f32), dimensions);
            lengths[1][axis] = exact::length2(gradient.map(|g| g.1 as f32), dimensions);
            along = array::from_fn(|r| if anisotropy > 1 { along[r].max(gradient[r].1 as f32) } else { 0.0 });
        }
        // Each probe has an equal share of the longest gradient. That is from half the second longest to all of
        // it, unless the probes are too few.
        let lod = |mut lengths: [f32; 3], of_short: f32| {
            lengths.sort_by(f32::total_cmp);
            let [_, short, long] = lengths;
            0.5 * f64::from(exact::log2(
                (long / (anisotropy * anisotropy) as f32).max(of_short * of_short * short),
            ))
        };
        // A gradient that overflows can be NaN, which has the least LOD.
        let least =
            if lengths[1].iter().all(|length| length.is_finite()) { lod(lengths[0], 0.5) } else { f64::MIN };
        Samples::spread(positions, Bounds(least, lod(lengths[1], 1.0)).widened(SLACK), along)
    }
}

/// The levels that some LODs pick from `0..=last`. If there are several to pick from, it gives at least two,
/// because a source of one level is sampled with no gradients.
fn levels_at(lods: Bounds, sampler: &SamplerDesc, last: u32) -> Range<u32> {
    let [least, most] = [lods.0, lods.1.max(lods.0)].map(|lod| {
        (lod as f32 + sampler.lod_bias).max(sampler.min_lod).min(sampler.max_lod).clamp(0.0, last as f32)
    });
    let [finest, coarsest] = match sampler.level_filter {
        LevelFilter::Nearest => [least + 0.5, most + 0.5],
        _ => [least, most.ceil()],
    };
    let first = (finest as u32).min(last.saturating_sub(1));
    first..(coarsest as u32).max(first + 1).min(last) + 1
}

#[inline]
fn displacement(format: Format, texel: &[u8]) -> [f32; 4] {
    if matches!(format, Format::R32Float | Format::Rg32Float | Format::Rgb32Float | Format::Rgba32Float) {
        array::from_fn(|c| texel.as_chunks().0.get(c).map_or(0.0, |&bytes| f32::from_le_bytes(bytes)))
    } else {
        format.decode(texel).unwrap_or_default()
    }
}

/// How the source position changes along an axis of the output, under a field alone.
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
