//! `resize/array/`, `resize/label/` and `prefilter/array/`: every filter, type and layout.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::{FILTERS, Job, ROUNDS};
use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::scalar::{self, Allowance};
use crate::oracle::{Float, Interval, Separable, working_float};
use crate::trial::Trial;
use crate::{Case, Coverage};

#[derive(Clone, Copy)]
struct Spec {
    prefilters: bool,
    filter: usize,
    dimensions: usize,
    from: Scalar,
    to: Scalar,
    layout: Layout,
}

impl Spec {
    fn float(&self) -> Float {
        working_float(Some(self.from), Some(self.to), Precision::Exact, FILTERS[self.filter].1.picks())
    }
}

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let specs = iproduct!([false, true], 0..FILTERS.len(), 1..=3, Scalar::ALL, Layout::ALL).flat_map(
        |(prefilters, filter, dimensions, from, layout)| {
            let targets = [from, Scalar::F32, Scalar::F64, Scalar::I16].into_iter().unique();
            targets.map(move |to| Spec { prefilters, filter, dimensions, from, to, layout })
        },
    );
    let specs = specs.filter(|spec| {
        let filter = FILTERS[spec.filter].1;
        let fits = if spec.prefilters { filter.needs_prefilter() && !spec.to.is_integer() } else { true };
        fits && spec.layout.holds(spec.from) && (filter != Filter::Label || spec.from.is_integer())
    });
    let specs = coverage.choose(specs, |spec| {
        let filter = FILTERS[spec.filter].1;
        let kind =
            u16::from(filter.picks()) + u16::from(filter == Filter::Label) + 3 * u16::from(spec.prefilters);
        let with_kind = |key: u8| Some(kind << 8 | u16::from(key));
        Traits {
            paired: [spec.filter as u8 + 16 * u8::from(spec.prefilters), spec.dimensions as u8],
            single: [
                with_kind(if spec.from == spec.to { spec.from as u8 } else { 0 }),
                with_kind(8 * scalar_class(spec.from) + scalar_class(spec.to)),
                with_kind(spec.layout as u8),
            ],
        }
    });
    let case = |spec: Spec| {
        let Spec { prefilters, filter, dimensions, from, to, layout } = spec;
        let group = match FILTERS[filter] {
            (name, _) if prefilters => format!("prefilter/array/{name}"),
            (_, Filter::Label) => "resize/label".into(),
            (name, _) => format!("resize/array/{name}"),
        };
        let case = Case::new(format!("{group}/{dimensions}d/{from}-to-{to}/{layout}"), move |trial| {
            (0..if prefilters { 2 } else { ROUNDS }).try_for_each(|round| run(trial, spec, round))
        });
        if spec.float() == Float::Double { case.needs(super::DOUBLES) } else { case }
    };
    specs.into_iter().map(case).collect()
}

fn run(trial: &mut Trial, spec: Spec, round: u32) -> Check {
    let (rng, filter) = (&mut trial.rng, FILTERS[spec.filter].1);
    let job = if spec.prefilters { Job::prefilter } else { Job::random }(rng, filter, spec.dimensions, round);
    let batch = if spec.layout.has_batch(spec.dimensions) { rng.pick(&[1, 2, 3]) } else { 1 };
    let channels = rng.pick(if spec.layout.is_texels() { &[1, 2, 3, 4] } else { &[1, 1, 3, 4, 6] });
    let content = if job.prefilters() || round.is_multiple_of(2) { Content::Finite } else { Content::Wild };
    let mut numbers = Numbers::zeros(spec.from, batch, channels, job.source()).random(rng, content);
    if filter == Filter::Label {
        // With few labels their weights add up, and tie.
        let labels = [(); 3].map(|()| rng.pick(&numbers.bits));
        numbers = numbers.filled(|| rng.pick(&labels));
    }
    let (layout, rounding) =
        (rng.pick(&Layout::WRITABLE), rng.pick(&[Rounding::TiesToEven, Rounding::TiesAway]));
    trial.scene =
        format!("round {round}: {batch} × {channels} channels into {layout}, {rounding:?}, {job:?}");

    let from = Stored::new(trial, spec.layout, numbers)?;
    let mut to = Stored::blank(trial, layout, Numbers::zeros(spec.to, batch, channels, job.output()))?;
    trial.device.run(job.forward(from.input()?, to.output(rounding)?)?)?;

    let (oracle, source) = (job.oracle(spec.float()), &from.numbers);
    let allowed = by_planes(source, |plane, channel| {
        let border = job.sampler.border[channel.min(3)];
        if filter.picks() {
            return picked(&oracle, filter, (spec.from, plane), border, (spec.to, rounding));
        }
        let loaded = |value| spec.float().round(Interval::of(value));
        let values = plane.iter().map(|&bits| loaded(scalar::number(spec.from, bits))).collect_vec();
        let sums = oracle.blend(&values, loaded(border));
        sums.into_iter().map(|sum| Allowance::of_store(spec.to, sum, rounding)).collect()
    });
    trial.expect_numbers(&to.read(trial)?, &allowed, &|_, _, _| String::new())
}

/// Maps each channel of each entry, and lays the results out as the elements of [`Numbers`] are.
pub fn by_planes<T: Clone>(numbers: &Numbers, map: impl Fn(&[u64], usize) -> Vec<T>) -> Vec<T> {
    let channels = numbers.channels as usize;
    let entry = |bits: &[u64]| {
        let plane =
            |channel| map(&bits.iter().copied().skip(channel).step_by(channels).collect_vec(), channel);
        let planes = (0..channels).map(plane).collect_vec();
        iproduct!(0..planes[0].len(), &planes).map(|(texel, plane)| plane[texel].clone()).collect_vec()
    };
    numbers.bits.chunks(numbers.bits.len() / numbers.batch as usize).flat_map(entry).collect()
}

fn picked(
    oracle: &Separable,
    filter: Filter,
    (from, plane): (Scalar, &[u64]),
    border: f64,
    (to, rounding): (Scalar, Rounding),
) -> Vec<Allowance> {
    let ordered = |bits: u64| Some((scalar::integer(from, bits), bits));
    let label =
        ordered(scalar::element(from, border, Rounding::TiesToEven)).filter(|_| filter == Filter::Label);
    let winners = oracle.vote(&plane.iter().copied().map(ordered).collect_vec(), label);
    let element = |winner: Option<(_, u64)>| match winner {
        Some((_, bits)) => scalar::converted(from, bits, to, rounding),
        None => scalar::element(to, border, rounding),
    };
    winners.into_iter().map(|winner| Allowance::of_elements(from, to, [element(winner)])).collect()
}
