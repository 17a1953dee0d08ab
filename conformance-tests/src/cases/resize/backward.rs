//! `gradient/resize/` and `gradient/prefilter/`: the transposes.

use itertools::{Itertools, iproduct, izip};
use texelle_core::*;

use super::arrays::by_planes;
use super::{FILTERS, Job, ROUNDS};
use crate::cover::Traits;
use crate::failure::{Check, ensure};
use crate::fixtures::*;
use crate::oracle::scalar::{self, Allowance};
use crate::oracle::{Float, Interval, Matrix, Separable};
use crate::trial::Trial;
use crate::{Case, Coverage};

type Verb = fn(&mut Rng, Filter, usize, u32) -> Job;

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let floats = [Scalar::F32, Scalar::F64, Scalar::F16, Scalar::Bf16];
    let specs = iproduct!([false, true], FILTERS.into_iter().enumerate(), 1..=3usize, floats);
    let specs = specs.filter(
        |(prefilters, (_, (_, filter)), ..)| {
            if *prefilters { filter.needs_prefilter() } else { *filter != Filter::Label }
        },
    );
    let specs = coverage.choose(specs, |&(prefilters, (filter, _), dimensions, scalar)| {
        let with_verb = |key: usize| Some(key as u16 + 256 * u16::from(prefilters));
        Traits { paired: [dimensions as u8, scalar as u8, prefilters.into()], single: [with_verb(filter)] }
    });
    let case = |(prefilters, (_, (name, filter)), dimensions, scalar)| {
        let (group, verb): (_, Verb) =
            if prefilters { ("prefilter", Job::prefilter) } else { ("resize", Job::random) };
        let case = Case::new(format!("gradient/{group}/{name}/{dimensions}d/{scalar}"), move |trial| {
            (0..ROUNDS).try_for_each(|round| {
                let job = verb(&mut trial.rng, filter, dimensions, round);
                run(trial, job, scalar)
            })
        });
        if scalar == Scalar::F64 { case.needs(super::DOUBLES) } else { case }
    };
    specs.into_iter().map(case).chain([Case::new("gradient/resize/large/empty", through_nothing)]).collect()
}

/// The gradient through an empty output is zero, at a size for which a GPU has other kernels too.
fn through_nothing(trial: &mut Trial) -> Check {
    let (device, extent) = (&trial.device, Extent::d2(1024, 1024));
    let upstream = device.array(Scalar::F32, Axes::planar(1, 1, Extent::d2(0, 4096)))?;
    let mut gradient = device.volume_from(extent, Format::R32Float, &vec![1f32; extent.count() as usize])?;
    device.run(Operation::resize_backward(
        &upstream,
        &SamplerDesc::linear(),
        &Resize::new(),
        &mut gradient,
    )?)?;
    ensure!(gradient.to_vec::<f32>()?.iter().all(|&value| value == 0.0), "the gradient is not zero");
    Ok(())
}

fn run(trial: &mut Trial, job: Job, scalar: Scalar) -> Check {
    let (rng, float) = (&mut trial.rng, if scalar == Scalar::F64 { Float::Double } else { Float::Single });
    let (batch, channels, accumulates) = (rng.pick(&[1, 2]), rng.pick(&[1, 3, 5]), rng.one_in(2));
    // NaN and infinity must reach the texels that they touch, and no others.
    let content = if job.prefilters() || rng.one_in(2) { Content::Finite } else { Content::Wild };
    let upstream = Numbers::zeros(scalar, batch, channels, job.output()).random(rng, content);
    let held = Numbers::zeros(scalar, batch, channels, job.source()).random(rng, Content::Finite);
    let layouts = [rng.pick(&Layout::ALL[..5]), rng.pick(&Layout::WRITABLE)];
    trial.scene = format!("{batch} × {channels} channels, {layouts:?}, accumulating: {accumulates}, {job:?}");

    let (upstream, mut to) =
        (Stored::new(trial, layouts[0], upstream)?, Stored::new(trial, layouts[1], held.clone())?);
    let backward = job.backward(upstream.input()?, to.output(Rounding::TiesToEven)?)?;
    trial.device.run(if accumulates { backward.accumulate()? } else { backward })?;

    let oracle = Separable { axes: job.oracle(float).axes.each_ref().map(Matrix::transposed), float };
    let sums = by_planes(&upstream.numbers, |plane, _| {
        oracle.blend(
            &plane.iter().map(|&bits| Interval::of(scalar::number(scalar, bits))).collect_vec(),
            Interval::of(0),
        )
    });
    let allowed = izip!(&sums, held.values()).map(|(&sum, held)| {
        let total = if accumulates { float.round(sum + Interval::of(held)) } else { sum };
        Allowance::of_store(scalar, total, Rounding::TiesToEven)
    });
    let gradient = to.read(trial)?;
    trial.expect_numbers(&gradient, &allowed.collect_vec(), &|_, _, _| String::new())?;
    if accumulates || content == Content::Wild || scalar.bytes() < 4 {
        return Ok(());
    }

    // ⟨Ax, y⟩ = ⟨x, Aᵀy⟩, where the device's own forward pass with no border is A.
    let (job, x) =
        (Job { sampler: job.sampler.border([0.0; 4]), ..job }, Stored::new(trial, Layout::Planar, held)?);
    let mut forward = Stored::blank(trial, Layout::Planar, upstream.numbers.clone())?;
    trial.device.run(job.forward(x.input()?, forward.output(Rounding::TiesToEven)?)?)?;
    let dot = |a: &Numbers, b: &Numbers| izip!(a.values(), b.values()).map(|(a, b)| a * b).sum::<f64>();
    let (left, right) = (dot(&forward.read(trial)?, &upstream.numbers), dot(&x.numbers, &gradient));
    // Each side is within the oracle's bound for the transpose, or the like for the matrix.
    let bound: f64 = izip!(sums, x.numbers.values()).map(|(sum, x)| 2.0 * sum.width() * x.abs()).sum();
    ensure!((left - right).abs() <= bound, "⟨Ax, y⟩ is {left}, and ⟨x, Aᵀy⟩ {right}: over {bound} apart");
    Ok(())
}
