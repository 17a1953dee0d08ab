//! The separable operations: `resize/`, `prefilter/`, and their backward passes in `gradient/`.

mod arrays;
mod backward;
mod texels;
mod tiles;
mod worked;

use std::array::from_fn;

use texelle_core::*;

use crate::case::Need;
use crate::fixtures::{Rng, vary_edges};
use crate::oracle::{Float, Matrix, Placement, Separable};
use crate::{Case, Coverage};

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let groups = [arrays::cases, texels::cases, tiles::cases, backward::cases, worked::cases];
    groups.into_iter().flat_map(|group| group(coverage)).collect()
}

/// Every filter of `resize`, with its name in a case's.
const FILTERS: [(&str, Filter); 11] = [
    ("nearest", Filter::Nearest),
    ("linear", Filter::Linear),
    ("quadratic", Filter::Quadratic),
    ("bspline", Filter::BSpline),
    ("quartic", Filter::Quartic),
    ("quintic", Filter::Quintic),
    ("catmull-rom", Filter::CatmullRom),
    ("keys", Filter::keys(-0.75)),
    ("box", Filter::Box),
    ("lanczos", Filter::Lanczos),
    ("label", Filter::Label),
];

const DOUBLES: Need = Need::Device(|device| (!device.doubles).then(|| "it has no doubles".into()));

/// How many jobs [`Job::random`] needs to get through its plan.
const ROUNDS: u32 = 4;

/// One resize or prefilter, as a device and the oracle are each asked for it.
#[derive(Clone, Copy, Debug)]
struct Job {
    sampler: SamplerDesc,
    dimensions: usize,
    axes: [Placement; 3],
    verb: Verb,
}

#[derive(Clone, Copy, Debug)]
enum Verb {
    Resize { stretches: bool, antialias: bool, prefilter: bool },
    Prefilter { axes: [bool; 3] },
}

/// A length for an axis. Those of x are long enough for a device to share a row out among its threads.
fn random_length(rng: &mut Rng, dimensions: usize, axis: usize) -> u32 {
    const SIDES: [u32; 14] = [1, 2, 3, 5, 7, 8, 9, 12, 17, 23, 40, 75, 131, 300];
    let choices = [[0..14, 0..1, 0..1], [1..13, 0..11, 0..1], [2..12, 0..9, 0..9]];
    rng.pick(&SIDES[choices[dimensions - 1][axis].clone()])
}

fn random_border(rng: &mut Rng) -> [f64; 4] {
    from_fn(|_| {
        let plain = f64::from(rng.uniform(0.0..1.0));
        rng.pick(&[plain, plain, 0.0, 7.0, -1000.3])
    })
}

impl Job {
    /// The first two rounds stretch, and the others have any scale and offset. The first and the last antialias.
    fn random(rng: &mut Rng, filter: Filter, dimensions: usize, round: u32) -> Self {
        let mut sampler = SamplerDesc::new(filter).exact().border(random_border(rng));
        if round > 0 {
            let rules = rng.pick(&[0, 0, 6, 6, 6]);
            sampler = vary_edges(rng, sampler, rules);
        }
        let axes = from_fn(|axis| {
            let [length, outputs] = from_fn(|_| random_length(rng, dimensions, axis));
            if axis >= dimensions || rng.one_in(7) {
                return Placement::stretch(length, length);
            } else if round < 2 {
                return Placement::stretch(length, outputs);
            }
            // With a scale, a label's weights have 21 bits, so only these make the ties that fractions do.
            let divisor =
                rng.pick(if filter == Filter::Label { &[1, 2, 4, 8, 16] } else { &[1, 2, 3, 7, 10] });
            let mut within =
                |texels: i64| i64::from(rng.below((2 * texels * divisor + 1) as u32)) - texels * divisor;
            let (scale, near, far) = (within(3), within(3), within(2 * i64::from(length)));
            let scale = rng.pick(&[scale, scale.abs(), divisor]);
            // A flip starts at the far end.
            let offset =
                rng.pick(&[near, near, far]) + if scale < 0 { divisor * i64::from(length) } else { 0 };
            Placement { length, outputs, scale, offset, divisor }
        });
        let verb = Verb::Resize {
            stretches: round < 2,
            antialias: round.is_multiple_of(3),
            prefilter: !rng.one_in(5),
        };
        Self { sampler, dimensions, axes, verb }
    }

    fn prefilter(rng: &mut Rng, filter: Filter, dimensions: usize, round: u32) -> Self {
        let sampler = SamplerDesc::new(filter).exact().border(random_border(rng));
        let axes = from_fn(|axis| random_length(rng, dimensions, axis))
            .map(|length| Placement::stretch(length, length));
        let verb = Verb::Prefilter { axes: from_fn(|_| round.is_multiple_of(2) || !rng.one_in(3)) };
        Self { sampler: vary_edges(rng, sampler, 6), dimensions, axes, verb }
    }

    /// Whether a texel reaches so far that one NaN would leave nothing to compare.
    fn prefilters(&self) -> bool {
        self.sampler.mag_filter.needs_prefilter()
            && !matches!(self.verb, Verb::Resize { prefilter: false, .. })
    }

    fn source(&self) -> Extent {
        Extent::new(self.axes.map(|axis| axis.length), self.dimensions)
    }

    fn output(&self) -> Extent {
        Extent::new(self.oracle(Float::Single).size(), self.dimensions)
    }

    /// Its options as a resize.
    fn resize(&self) -> Resize {
        let Verb::Resize { stretches, antialias, prefilter } = self.verb else {
            unreachable!("it is a prefilter")
        };
        let how = Resize::new().antialias(antialias).prefilter(prefilter);
        let texels = |of: fn(Placement) -> i64| self.axes.map(|axis| of(axis) as f64 / axis.divisor as f64);
        if stretches { how } else { how.scale(texels(|axis| axis.scale)).offset(texels(|axis| axis.offset)) }
    }

    fn forward<'a>(&self, from: impl Into<Input<'a>>, to: impl Into<Output<'a>>) -> Result<Operation<'a>> {
        match self.verb {
            Verb::Resize { .. } => Operation::resize(from, &self.sampler, &self.resize(), to),
            Verb::Prefilter { axes } => {
                Operation::prefilter_into(from, &self.sampler, &Prefilter::new().axes(axes), to)
            }
        }
    }

    fn backward<'a>(&self, upstream: Input<'a>, to: Output<'a>) -> Result<Operation<'a>> {
        match self.verb {
            Verb::Resize { .. } => Operation::resize_backward(upstream, &self.sampler, &self.resize(), to),
            Verb::Prefilter { axes } => {
                Operation::prefilter_backward(upstream, &self.sampler, &Prefilter::new().axes(axes), to)
            }
        }
    }

    fn oracle(&self, float: Float) -> Separable {
        let axes = from_fn(|axis| match (self.verb, self.axes[axis]) {
            (Verb::Resize { antialias, prefilter, .. }, at) if axis < self.dimensions => {
                Matrix::resize(at, &self.sampler, axis, antialias, prefilter)
            }
            (Verb::Prefilter { axes }, at) if axes[axis] => Matrix::prefilter(at.length, &self.sampler, axis),
            (_, at) => Matrix::identity(at.length),
        });
        Separable { axes, float }
    }
}
