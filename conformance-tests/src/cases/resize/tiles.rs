//! `resize/tiles/` and `prefilter/tiles/`: a tile, made from only what it reads, has the bits of the whole.

use std::array::from_fn;

use itertools::iproduct;
use texelle_core::backend::Frame;
use texelle_core::*;

use super::{FILTERS, Job, ROUNDS, Verb};
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::Placement;
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    let resizes = FILTERS.into_iter().zip((1..=3).cycle()).map(|((name, filter), dimensions)| {
        Case::new(format!("resize/tiles/{name}/{dimensions}d"), move |trial| {
            (0..ROUNDS).try_for_each(|round| {
                let job = Job::random(&mut trial.rng, filter, dimensions, round);
                run(trial, job)
            })
        })
    });
    let prefilters = iproduct!(1..=2, 0..2).map(|(dimensions, round)| {
        Case::new(format!("prefilter/tiles/{dimensions}d/{round}"), move |trial| {
            let mut job = Job::prefilter(&mut trial.rng, Filter::Quadratic, dimensions, round);
            job.axes[0] = Placement::stretch(131, 131);
            run(trial, job)
        })
    });
    resizes.chain(prefilters).chain(large()).collect()
}

/// Work that is large enough for a GPU's quick routes, which its tiles are not.
fn large() -> impl Iterator<Item = Case> {
    let (scan, picture) = ([150, 70, 30], [1100, 300, 1]);
    let jobs = [
        ("zoom", Filter::Linear, false, scan, [120, 55, 45]),
        ("cubic-zoom", Filter::BSpline, false, scan, [120, 55, 45]),
        ("coarser", Filter::Linear, false, scan, [131, 60, 25]),
        ("thumbnail", Filter::Linear, true, picture, [275, 47, 1]),
        ("enlarged", Filter::Lanczos, true, [275, 147, 1], picture),
    ];
    jobs.into_iter().map(|(name, filter, antialias, from, to)| {
        Case::new(format!("resize/large/{name}"), move |trial| {
            let sampler = SamplerDesc::new(filter).border([7.0; 4]);
            let sampler =
                sampler.address_per_axis([Address::Repeat, Address::ClampToBorder, Address::MirrorAtCentre]);
            let (axes, dimensions) =
                (from_fn(|a| Placement::stretch(from[a], to[a])), 2 + usize::from(from[2] > 1));
            run(
                trial,
                Job {
                    sampler,
                    dimensions,
                    axes,
                    verb: Verb::Resize { stretches: true, antialias, prefilter: true },
                },
            )
        })
    })
}

/// A box of some numbers, which goes on from 0 past the end of an axis.
fn cut(numbers: &Numbers, origin: [u32; 3], extent: Extent) -> Numbers {
    let (size, part) =
        (numbers.extent.to_array(), Numbers::zeros(numbers.scalar, 1, numbers.channels, extent));
    let element =
        |(_, at, c): (_, [u32; 3], _)| numbers.get(0, from_fn(|a| (origin[a] + at[a]) % size[a]), c);
    Numbers { bits: part.indices().map(element).collect(), ..part }
}

fn run(trial: &mut Trial, job: Job) -> Check {
    let scalar = if job.sampler.mag_filter == Filter::Label { Scalar::I16 } else { Scalar::F32 };
    let (frame, output, sampler) = (Frame::new(job.source()), job.output(), &job.sampler);
    let mut source = Numbers::zeros(scalar, 1, 2, job.source()).random(&mut trial.rng, Content::Finite);
    // A quick route must leave these to the plain sums.
    if scalar == Scalar::F32 && source.bits.len() > 50_000 {
        (source.bits[1], source.bits[2]) = (f32::NAN.to_bits().into(), f32::MAX.to_bits().into());
    }
    let layout = trial.rng.pick(&[Layout::Planar, Layout::Interleaved]);
    let from = Stored::new(trial, layout, source.clone())?;
    let mut to = Stored::blank(trial, Layout::Interleaved, Numbers::zeros(scalar, 1, 2, output))?;
    trial.device.run(job.forward(from.input()?, to.view_mut()?)?)?;
    let whole = to.read(trial)?;
    trial.note_bits(&whole);

    for corner in 0..3 {
        let (rng, lengths) = (&mut trial.rng, output.to_array());
        let size = lengths.map(|n| 1 + rng.below(n.div_ceil(3).min(15)));
        let origin = from_fn(|a| [0, lengths[a] - size[a], rng.below(lengths[a] - size[a] + 1)][corner]);
        let size = Extent::new(size, job.dimensions);
        let reads = match job.verb {
            Verb::Resize { .. } => job.resize().tile(origin, output).reads(&frame, sampler, size),
            Verb::Prefilter { axes } => {
                Prefilter::new().axes(axes).tile(origin).reads(frame.extent, sampler, size)
            }
        }?;
        trial.scene = format!("{size} at {origin:?}, which reads {reads:?}, of {job:?}");

        let frame = frame.at(reads.map(|reach| reach.start));
        let read =
            cut(&source, frame.origin, Extent::new(reads.map(|reach| reach.length.max(1)), job.dimensions));
        let from = Stored::new(trial, Layout::Interleaved, read)?;
        let mut tile = Stored::blank(trial, Layout::Interleaved, Numbers::zeros(scalar, 1, 2, size))?;
        let (from, to) = (from.view()?.in_frame(&frame), tile.view_mut()?);
        trial.device.run(match job.verb {
            Verb::Resize { .. } => Operation::resize(from, sampler, &job.resize().tile(origin, output), to),
            Verb::Prefilter { axes } => {
                Operation::prefilter_into(from, sampler, &Prefilter::new().axes(axes).tile(origin), to)
            }
        }?)?;
        let tile = tile.read(trial)?;
        trial.expect_same("as it is in the whole", &tile, &cut(&whole, origin, size))?;
    }
    Ok(())
}
