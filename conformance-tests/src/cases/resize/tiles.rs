//! `resize/tiles/` and `prefilter/tiles/`: a tile, made from only what it reads, has the bits of the whole.

use std::array::from_fn;

use itertools::iproduct;
use texelle_core::backend::Frame;
use texelle_core::*;

use super::{FILTERS, Job, ROUNDS, Verb};
use crate::failure::{Check, ensure};
use crate::fixtures::*;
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
            job.axes[0] = crate::oracle::Placement::stretch(131, 131);
            run(trial, job)
        })
    });
    resizes.chain(prefilters).collect()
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
    let source = Numbers::zeros(scalar, 1, 2, job.source()).random(&mut trial.rng, Content::Finite);
    let from = Stored::new(trial, Layout::Interleaved, source.clone())?;
    let mut to = Stored::blank(trial, Layout::Interleaved, Numbers::zeros(scalar, 1, 2, output))?;
    trial.device.run(job.forward(from.input()?, to.view_mut()?)?)?;
    let whole = to.read(trial)?;

    for corner in 0..3 {
        let (rng, lengths) = (&mut trial.rng, output.to_array());
        let size = lengths.map(|n| 1 + rng.below(n.div_ceil(3)));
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
        ensure!(tile.read(trial)? == cut(&whole, origin, size), "the tile's bits are not those of the whole");
    }
    Ok(())
}
