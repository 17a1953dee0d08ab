//! `tight/`: other groups' cases again, with most textures and chains tight, so that each kind meets the other.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::{Group, convert, copy, kernel, large_source, mips, sample, spline, table, warp};
use crate::failure::{Check, ensure};
use crate::fixtures::{Filters, PRECISIONS, Place, storable_formats};
use crate::subject::Subject;
use crate::trial::Trial;
use crate::{Case, Coverage};

/// Each group, and how many of its cases the default run takes.
const GROUPS: [(Group, usize); 9] = [
    (sample::cases, 7),
    (spline::cases, 2),
    (warp::cases, 4),
    (large_source::cases, 1),
    (mips::cases, 4),
    (copy::cases, 4),
    (convert::cases, 2),
    (kernel::cases, 3),
    (table::cases, 2),
];

/// The one case in which compressed textures share a table with tight ones, and work that is large enough for a
/// GPU to take another route.
const ALWAYS: [&str; 6] = [
    "table/sample/2d/mixed",
    "copy/large/3d/r32float",
    "warp/large/3d/r32float/exact",
    "warp/large/3d/r32float/hardware",
    "warp/large/source/3d/r32float/view",
    "warp/large/source/3d/r16unorm/texture",
];

/// The full run takes all of those groups' default cases.
pub fn cases(coverage: Coverage) -> Vec<Case> {
    let some_of = |(group, count): (Group, usize)| {
        let cases = group(Coverage::Pairs);
        let step = if coverage == Coverage::Full { 1 } else { cases.len().div_ceil(count) };
        let taken = move |(at, case): (usize, Case)| {
            (at % step == step / 2 || ALWAYS.contains(&case.name())).then_some(case)
        };
        cases.into_iter().enumerate().filter_map(taken)
    };
    let cases = GROUPS.into_iter().flat_map(some_of).chain(across_slices(coverage));
    let cases =
        cases.unique_by(|case| case.name().to_owned()).map(|case| case.through("tight", Subject::tightening));
    cases.chain([Case::new("tight/denormals", denormals)]).collect()
}

/// A GPU lays these shapes' slices side by side, where a tap must not stray into the next, and gathers the taps of
/// a single channel.
fn across_slices(coverage: Coverage) -> Vec<Case> {
    let sources = [
        (Shape::D3, Place::Texture),
        (Shape::D2Array, Place::Texture),
        (Shape::D3, Place::Region),
        (Shape::D2, Place::Layer),
        (Shape::D2, Place::Texture),
    ];
    let formats = storable_formats().filter(|&format| format.channels() == 1 || format == Format::Rgba8Unorm);
    let filters = [Filters::Linear, Filters::BSpline, Filters::CatmullRom];
    let by_default = |(source, format, filters, precision)| match (source, format, filters) {
        (_, Format::R32Float, Filters::Linear) => true,
        ((Shape::D3, Place::Texture), Format::R32Float, _) => true,
        ((Shape::D3, Place::Texture), _, Filters::Linear) => {
            precision == Precision::Exact || format == Format::Rgba8Unorm
        }
        _ => false,
    };
    iproduct!(sources, formats, filters, PRECISIONS)
        .filter(|&spec| coverage == Coverage::Full || by_default(spec))
        .map(|((shape, place), format, filters, precision)| {
            sample::values(shape, format, filters, precision, place)
        })
        .collect()
}

/// Exact filtering keeps denormals where the device has them, though a texture unit's gather would not.
fn denormals(trial: &mut Trial) -> Check {
    let (device, sampler) = (&trial.device, SamplerDesc::linear().exact());
    let codes = [8u16, 24, 40, 56, 72, 88, 104, 120];
    let (singles, halves) = (codes.map(u32::from), codes);
    let kinds: [(Format, &[u8], f32); 2] = [
        (Format::R32Float, bytemuck::cast_slice(&singles), f32::from_bits(64)),
        (Format::R16Float, bytemuck::cast_slice(&halves), f16::from_bits(64).to_f32()),
    ];
    for (format, texels, mean) in kinds {
        let texture = device.texture_from(&TextureDesc::d3(2, 2, 2, format).tight(), texels)?;
        let [got, ..] = device.sample_to_vec(&texture, &device.sampler(&sampler)?, &[[1f32; 3]])?[0];
        let flushed = got == 0.0 && mean.is_subnormal() && !device.info().denormals;
        ensure!(got == mean || flushed, "the mean of eight {format} denormals is {got:e}, not {mean:e}");
    }
    Ok(())
}
