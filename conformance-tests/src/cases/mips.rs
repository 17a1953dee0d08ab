//! `mips/`: generation for shapes × formats × filters, each level held to the stored level before it.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use crate::cover::Traits;
use crate::failure::{Check, ensure};
use crate::fixtures::*;
use crate::trial::Trial;
use crate::{Case, Coverage, oracle};

const FILTERS: [(&str, MipFilter, bool); 6] = [
    ("box", MipFilter::Box, false),
    ("gaussian", MipFilter::GAUSSIAN, false),
    ("min", MipFilter::Min, false),
    ("max", MipFilter::Max, false),
    ("box-by-alpha", MipFilter::Box, true),
    ("gaussian-by-alpha", MipFilter::GAUSSIAN, true),
];

/// Sizes at which a backend fuses levels or works in tiles, and their odd neighbours.
const LARGE: [(Shape, Format, [u32; 3]); 8] = [
    (Shape::D2, Format::Rgba8Unorm, [512, 256, 1]),
    (Shape::D2, Format::Rgba8Unorm, [511, 257, 1]),
    (Shape::D2, Format::Rgba8Unorm, [1000, 136, 1]),
    (Shape::D2, Format::Rgba8UnormSrgb, [256, 256, 1]),
    (Shape::D2, Format::R32Float, [4096, 6, 1]),
    (Shape::D2Array, Format::Rgba16Float, [128, 64, 3]),
    (Shape::D3, Format::R32Float, [64, 32, 32]),
    (Shape::D3, Format::R32Float, [65, 30, 31]),
];

/// Odd sizes at which a backend makes a level by itself, each with the index of a filter.
const HUGE: [(Shape, Format, [u32; 3], usize); 6] = [
    (Shape::D2, Format::Rgba8Unorm, [2051, 1025, 1], 0),
    (Shape::D2, Format::R32Float, [1027, 2050, 1], 0),
    (Shape::D2, Format::R8Snorm, [2050, 1027, 1], 2),
    (Shape::D2, Format::Rg32Float, [8189, 259, 1], 3),
    (Shape::D2Array, Format::Rgba8UnormSrgb, [1027, 1025, 2], 4),
    (Shape::D2Array, Format::Rgba16Float, [67, 8001, 4], 0),
];

const LABELS: [(Shape, Format); 4] = [
    (Shape::D1, Format::R8Sint),
    (Shape::D2, Format::R32Uint),
    (Shape::D2Array, Format::Rg16Uint),
    (Shape::D3, Format::R32Sint),
];

#[derive(Clone, Copy)]
struct Spec {
    shape: Shape,
    format: Format,
    filter: MipFilter,
    by_alpha: bool,
}

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let specs = iproduct!(Shape::ALL.iter().copied(), storable_formats(), 0..FILTERS.len());
    let specs = specs.filter(|&(_, format, filter)| !FILTERS[filter].2 || format.channels() == 4);
    let specs = coverage.choose(specs, |&(shape, format, filter)| Traits {
        paired: [shape as u8, format_class(format), filter as u8],
        single: [Some(format as u16)],
    });
    let small = specs.into_iter().map(|(shape, format, filter)| {
        let (name, filter, by_alpha) = FILTERS[filter];
        let spec = Spec { shape, format, filter, by_alpha };
        Case::new(format!("mips/{}/{format}/{name}", shape.name()), move |trial| spec.run(trial))
    });
    let large = LARGE.map(|(shape, format, size)| {
        let name = format!("mips/large/{}/{format}/{}", shape.name(), size.iter().join("x"));
        Case::new(name, move |trial| {
            Spec { shape, format, filter: MipFilter::Box, by_alpha: false }.generate(trial, size, false)
        })
    });
    let huge = HUGE.map(|(shape, format, size, filter)| {
        let (name, filter, by_alpha) = FILTERS[filter];
        let name = format!("mips/large/{}/{format}/{}/{name}", shape.name(), size.iter().join("x"));
        Case::new(name, move |trial| Spec { shape, format, filter, by_alpha }.generate(trial, size, false))
    });
    let labels = LABELS.map(|(shape, format)| {
        let spec = Spec { shape, format, filter: MipFilter::Label, by_alpha: false };
        Case::new(format!("label/mips/{}/{format}", shape.name()), move |trial| spec.run(trial))
    });
    small.chain(large).chain(huge).chain(labels).chain([Case::new("mips/plateau", plateau)]).collect()
}

/// The least float marks missing data in many files, and a mean of it must not overflow.
fn plateau(trial: &mut Trial) -> Check {
    let sizes = [Extent::d2(21, 55), Extent::d3(7, 11, 19), Extent::d2(2051, 1027)];
    for (extent, filter) in
        sizes.map(|extent| (extent, MipFilter::Box)).into_iter().chain([(sizes[0], MipFilter::GAUSSIAN)])
    {
        let chain = trial.device.mip_chain(&TextureDesc::new(extent, Format::R32Float), Levels::Count(3))?;
        chain.level(0)?.fill(f32::MIN)?;
        chain.generate(filter)?;
        for level in 1..chain.levels() {
            let ulps = |value: f32| f32::MIN.to_bits().abs_diff(value.to_bits());
            let worst =
                chain.level(level)?.to_vec()?.into_iter().max_by_key(|&value| ulps(value)).unwrap_or(0.0);
            let finite = chain.level(level)?.to_vec()?.into_iter().all(f32::is_finite);
            ensure!(
                finite && ulps(worst) <= 8 * level,
                "level {level} of {extent} by {filter:?} holds {worst}, or is not finite"
            );
        }
    }
    Ok(())
}

impl Spec {
    fn run(mut self, trial: &mut Trial) -> Check {
        for round in 0..8 {
            if let MipFilter::Gaussian { sigma } = &mut self.filter {
                *sigma = [1.0, 1.0, 0.25, 0.5, 2.5, 8.0, 1.0, 1.0][round];
            }
            let mut size = awkward_size(&mut trial.rng, self.shape);
            if round == 0 {
                // Even sides have exact weights, and so ties.
                size[..self.shape.dimensions()].fill(if self.shape == Shape::D3 { 8 } else { 16 });
            }
            self.generate(trial, size, round >= 6)?;
        }
        Ok(())
    }

    /// Generates all levels or only some, and checks those and that the others are as they were.
    fn generate(self, trial: &mut Trial, size: [u32; 3], only_some: bool) -> Check {
        let Self { shape, format, filter, by_alpha } = self;
        let chain = trial.device.mip_chain(&texture_desc(shape, size, format), Levels::Full)?;
        let content = if matches!(filter, MipFilter::Min | MipFilter::Max) || only_some {
            Content::Wild
        } else {
            Content::Finite
        };
        let mut given = Vec::new();
        for level in 0..chain.levels() {
            let mut texels = random_texels(&mut trial.rng, format, chain.info().grid(level), content);
            if by_alpha {
                cut_holes(&mut texels);
            }
            if filter == MipFilter::Label {
                // Three of the random texels, so that labels meet and tie.
                let labels = texels.bytes.chunks(format.bytes()).take(3).map(<[u8]>::to_vec).collect_vec();
                for texel in texels.bytes.chunks_mut(format.bytes()) {
                    texel.copy_from_slice(&labels[trial.rng.below(labels.len() as u32) as usize]);
                }
            }
            chain.level(level)?.write(&texels.bytes)?;
            given.push(texels);
        }

        let first = 1 + if only_some { trial.rng.below(chain.levels()) } else { 0 };
        let end =
            if only_some { first + trial.rng.below(chain.levels() - first + 1) } else { chain.levels() };
        let options = filter.levels(first..end);
        trial.scene = format!("{filter:?} for levels {first}..{end} of {size:?} texels");
        chain.generate(if by_alpha { options.alpha_weighted() } else { options })?;

        let stored: Vec<Grid> =
            (0..chain.levels()).map(|level| Grid::read(&trial.device, &chain.level(level)?)).try_collect()?;
        for (level, got) in stored.iter().enumerate() {
            if !(first..end).contains(&(level as u32)) {
                got.expect(&format!("level {level}, which was not to be generated"), &given[level])?;
                continue;
            }
            let before = &stored[level - 1];
            let allowed = oracle::next_level(before, got.size, filter, by_alpha);
            trial.expect(got, &allowed, Precision::Exact, &|i| {
                let at = got.position(i);
                let corner =
                    std::array::from_fn(|a| if before.size[a] == got.size[a] { at[a] } else { 2 * at[a] });
                let box_size = std::array::from_fn(|a| {
                    if before.size[a] == got.size[a] { 1 } else { 2 + before.size[a] % 2 }
                });
                let under = before.part(corner, box_size);
                let codes = under
                    .bytes
                    .chunks(format.bytes())
                    .map(|texel| format!("{:?}", &oracle::codes(format, texel)[..format.channels()]));
                format!(
                    "level {level}, from {:?} texels whose {box_size:?} box at {corner:?} holds {}",
                    before.size,
                    codes.format(" ")
                )
            })?;
        }
        Ok(())
    }
}

/// Makes the first rows fully transparent, and all alpha positive, so that no sum of it cancels.
fn cut_holes(texels: &mut Grid) {
    let (format, count) = (texels.format(), texels.bytes.len() / texels.element.bytes());
    for (index, texel) in texels.bytes.chunks_mut(format.bytes()).enumerate() {
        let alpha = &mut texel[format.bytes() / 4 * 3..];
        if index < count / 3 {
            alpha.fill(0);
        } else if matches!(format.encoding(), Encoding::Snorm | Encoding::Sint | Encoding::Float) {
            alpha[alpha.len() - 1] &= 0x7f;
        }
    }
}
