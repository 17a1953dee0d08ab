//! Points and maps × filters × types × dimensions × layouts, against the oracle.

use std::fmt::{self, Display};

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::places::{Habits, Kind, Places};
use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::ArrayOracle;
use crate::oracle::scalar::{self, Allowance};
use crate::trial::Trial;
use crate::{Case, Coverage};

/// The type of the target.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stores {
    /// That of the source.
    Same,
    F32,
    /// `f32`, after blends that are asked to be in `f64`.
    Double,
    /// Any, chosen by the case's name.
    Other,
}

#[derive(Clone, Copy)]
struct Spec {
    kind: Kind,
    filters: Filters,
    straight_alpha: bool,
    scalar: Scalar,
    dimensions: usize,
    layout: Layout,
    into: Stores,
}

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let specs = |filters: &[Filters], straight_alpha| {
        let targets = [Stores::Same, Stores::F32, Stores::Double, Stores::Other];
        let all = iproduct!(Kind::ALL, filters, Scalar::ALL, 1..=3, Layout::ALL, targets);
        let all = all.map(|(kind, &filters, scalar, dimensions, layout, into)| Spec {
            kind,
            filters,
            straight_alpha,
            scalar,
            dimensions,
            layout,
            into,
        });
        all.filter(Spec::is_valid).collect_vec()
    };
    let specs = [
        coverage.choose(specs(&Filters::POLYNOMIAL, false), Spec::traits),
        coverage.choose(specs(&[Filters::Label], false), Spec::few_traits),
        coverage.choose(specs(&Filters::POLYNOMIAL, true), Spec::few_traits),
    ];
    specs
        .into_iter()
        .flatten()
        .map(|spec| Case::new(spec.to_string(), move |trial| spec.run(trial)))
        .collect()
}

impl Spec {
    fn is_valid(&self) -> bool {
        let label = self.filters == Filters::Label;
        self.layout.holds(self.scalar)
            && (!label || self.scalar.is_integer() && self.into != Stores::Double)
            && (self.kind != Kind::Derivative || !label && !self.straight_alpha)
            // Few integers hold a derivative.
            && (self.kind != Kind::Derivative || self.into != Stores::Same || !self.scalar.is_integer())
    }

    fn traits(&self) -> Traits<5, 3> {
        let Self { kind, filters, scalar, dimensions, layout, into, .. } = *self;
        let paired = [kind as u8, filters as u8, scalar_class(scalar), dimensions as u8, into as u8];
        let blends = filters != Filters::Nearest && kind != Kind::Derivative;
        let single = [
            // Each type has its own load and store.
            (into == Stores::Same && blends).then_some(scalar as u16),
            blends.then_some(4 * layout as u16 + dimensions as u16),
            Some(2 * layout as u16 + u16::from(matches!(kind, Kind::Points | Kind::Derivative))),
        ];
        Traits { paired, single }
    }

    /// For labels and alpha, which change the blend and not how its taps are found.
    fn few_traits(&self) -> Traits<0, 6> {
        let Self { kind, filters, scalar, dimensions, layout, into, .. } = *self;
        let width = if filters == Filters::Label { scalar as u16 } else { scalar_class(scalar).into() };
        let keys = [kind as u16, width, dimensions as u16, layout as u16, into as u16];
        let [a, b, c, d, e] = keys.map(|key| (filters != Filters::Nearest).then_some(key));
        Traits { paired: [], single: [a, b, c, d, e, Some(filters as u16)] }
    }

    fn run(&self, trial: &mut Trial) -> Check {
        let Self { kind, scalar, dimensions, layout, into, .. } = *self;
        let (rng, has_points) = (&mut trial.rng, matches!(kind, Kind::Points | Kind::Derivative));
        let habits = Habits::new(rng, kind, dimensions);
        let stored = match into {
            Stores::Same => scalar,
            Stores::Other if kind == Kind::Derivative => rng.pick(&[Scalar::F64, Scalar::Bf16, Scalar::I64]),
            Stores::Other => rng.pick(&Scalar::ALL),
            _ => Scalar::F32,
        };
        let target_axes = match dimensions {
            _ if has_points => 1 + rng.below(3) as usize,
            3 => rng.pick(&[3, 3, 2]),
            _ => dimensions,
        };
        let to_texels = Layout::Texture.holds(stored) && rng.one_in(4);
        let channels = match layout.is_texels() || to_texels {
            _ if self.straight_alpha => rng.pick(&[2, 4]),
            true => 1 + rng.below(4),
            false => rng.pick(&[1, 1, 2, 3, 4, 5, 8, 19]),
        };

        for round in 0..8 {
            let rng = &mut trial.rng;
            let target_layout = rng.pick(if to_texels { &Layout::ALL[5..] } else { &Layout::WRITABLE });
            let has_batch = target_layout.has_batch(target_axes.max(dimensions));
            let batch = if has_batch { 1 + rng.below(3) } else { 1 };
            // The layer of a texture is a part of each point.
            let shared = !layout.has_batch(dimensions) || layout.is_texels() && has_points || rng.one_in(4);
            let extent =
                Extent::new(awkward_size(rng, [Shape::D1, Shape::D2, Shape::D3][dimensions - 1]), dimensions);
            let numbers =
                self.numbers(rng, Numbers::zeros(scalar, if shared { 1 } else { batch }, channels, extent));
            let lengths = Numbers::zeros(
                stored,
                batch,
                channels,
                Extent::new(output_size(rng, target_axes), target_axes),
            );
            let rounding =
                if !to_texels && round % 2 == 1 { Rounding::TiesAway } else { Rounding::TiesToEven };
            let sampler = self.sampler(rng, &numbers, round);
            trial.scene = format!(
                "round {round}: {} × {extent} × {channels} to {batch} × {}, {target_layout}, {rounding:?}",
                numbers.batch, lengths.extent
            );

            let source = Stored::new(trial, layout, numbers)?;
            let places = Places::new(trial, &habits, &source.numbers, &lengths, to_texels)?;
            let mut target = Stored::blank(trial, target_layout, lengths)?;
            let derivative = kind == Kind::Derivative;
            let oracle = ArrayOracle::new(
                &source.numbers,
                &sampler,
                derivative,
                &places.scalars(),
                (stored, rounding),
            );
            let ran = places.run(trial, source.input()?, &sampler, target.output(rounding)?)?;
            if trial.unless_refused(oracle.needs_doubles(), ran)?.is_some() {
                expect(trial, &target.read(trial)?, &oracle, &places)?;
            }
        }
        Ok(())
    }

    fn numbers(&self, rng: &mut Rng, lengths: Numbers) -> Numbers {
        let wild = !self.straight_alpha && rng.one_in(5);
        let mut numbers = lengths.random(rng, if wild { Content::Wild } else { Content::Finite });
        if self.filters == Filters::Label {
            // A few labels, some of them neighbours that no float tells apart.
            let [a, b] = [(); 2].map(|()| rng.pick(&numbers.bits));
            return numbers.filled(|| rng.pick(&[a, a ^ 1, a ^ 2, b, 0, u64::MAX]));
        }
        if self.straight_alpha {
            let (scalar, channels, clear) = (numbers.scalar, numbers.channels as usize, rng.pick(&[1, 4]));
            for bits in numbers.bits.iter_mut().skip(channels - 1).step_by(channels) {
                let alpha = if rng.below(5) < clear { 0.0 } else { scalar::number(scalar, *bits).abs() };
                *bits = scalar::element(scalar, alpha, Rounding::TiesToEven);
            }
        }
        numbers
    }

    fn sampler(&self, rng: &mut Rng, numbers: &Numbers, round: u32) -> SamplerDesc {
        // Arrays are exact whatever is asked, but wide integers are then blended as well as the device can.
        let by_default =
            !self.layout.is_texels() && scalar_class(self.scalar) != 1 && round.is_multiple_of(3);
        let precision = match self.into {
            Stores::Double => Precision::Double,
            _ if by_default => Precision::Hardware,
            _ => Precision::Exact,
        };
        let mut sampler = vary_edges(rng, self.filters.sampler(precision), round);
        if round == 0 {
            sampler.address = [rng.pick(&ADDRESSES); 3];
        } else if round == 7 {
            sampler = sampler.address(Address::ClampToBorder).outside(Outside::Extend);
        }
        let element = scalar::number(self.scalar, rng.pick(&numbers.bits));
        let wild = if self.straight_alpha { 0.0 } else { f64::NAN };
        sampler.border =
            [(); 4].map(|()| rng.pick(&[0.0, 0.1, -1000.0, 99_999_999.0, 2.5, element, element, wild]));
        sampler.straight_alpha = self.straight_alpha;
        sampler
    }
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, filters, straight_alpha, scalar, dimensions, layout, into } = *self;
        let into = format!("{into:?}").to_lowercase();
        match filters {
            Filters::Label => write!(f, "label/{kind}/"),
            _ if straight_alpha => write!(f, "alpha/{kind}/{filters}/"),
            _ => write!(f, "array/{kind}/{filters}/"),
        }?;
        write!(f, "{dimensions}d/{scalar}/{layout}/to-{into}")
    }
}

fn expect(trial: &mut Trial, got: &Numbers, oracle: &ArrayOracle<'_>, places: &Places) -> Check {
    let texels = positions(got.extent.to_array()).collect_vec();
    let of_entry = |entry| oracle.entry(entry, texels.len(), |four, i| places.value(four, entry, texels[i]));
    let allowed: Vec<Allowance> = (0..got.batch).flat_map(of_entry).collect();
    trial.expect_numbers(got, &allowed, &|entry, at, channel| {
        oracle.visit(entry, channel as usize, |four| places.explain(four, entry, at))
    })
}
