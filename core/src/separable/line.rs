//! The matrix of one axis: where each output lies, and what its taps weigh.

use std::ops::{Range, RangeInclusive};

use super::Tap;
use super::profile::{Profile, prefilter, prefilter_reach};
use crate::exact::{Fixed, HALF, Knots, Position, label_weights};
use crate::{Address, Filter, Outside, SamplerDesc, Ties};

pub(super) const ONE: Fixed = 1 << 64;

/// A distance this near to a knot of a widened filter is put on it: only the rounding of the scale moved it off.
const HAIR: f64 = 1.0 / (1u64 << 36) as f64;

/// The matrix of one axis of a separable operation. Two that are equal have the same weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    /// The texels of the whole source, and the padding at each of its ends.
    pub(super) length: u32,
    pub(super) padding: u32,
    /// The texels of the whole output.
    pub(super) outputs: u32,
    /// Output `i` lies at the source's index `start + i · step`.
    pub(super) start: Fixed,
    pub(super) step: Fixed,
    /// Whether the output covers the source exactly. Positions are then fractions of integers.
    stretched: bool,
    weights: Weights,
    pub(super) address: Address,
    pub(super) outside: Outside,
    ties: Ties,
    double: bool,
    /// Whether rows and columns have changed places, and the border is left out.
    pub(super) transposed: bool,
}

/// What the taps of a row weigh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Weights {
    /// One tap.
    Nearest,
    /// Linear weights as integers: `exact` ones, or else those of a sample.
    Label {
        exact: bool,
        renormalised: bool,
    },
    /// The share of each texel in the output's own extent.
    Area {
        renormalised: bool,
    },
    Filter {
        filter: Filter,
        prefiltered: bool,
        widened: bool,
        renormalised: bool,
    },
    /// The prefilter of a B-spline of this order.
    Prefilter(u8),
}

impl Line {
    /// `outputs` texels stretched over `length`, with the sampler's edges on `axis`.
    pub(crate) fn stretch(
        length: u32,
        padding: u32,
        outputs: u32,
        sampler: &SamplerDesc,
        axis: usize,
    ) -> Self {
        let step = Fixed::from(length) * ONE / Fixed::from(outputs.max(1));
        Self {
            length,
            padding,
            outputs,
            start: step / 2 - HALF,
            step,
            stretched: true,
            weights: Weights::Nearest,
            address: sampler.address[axis],
            outside: sampler.outside[axis],
            ties: sampler.ties,
            double: false,
            transposed: false,
        }
    }

    /// With output `i` at the texel coordinate `scale · (i + 0.5) + offset`. Both are within an `i32`'s range.
    pub(crate) fn placed(self, scale: Option<f64>, offset: f64) -> Self {
        if scale.is_none() && offset == 0.0 {
            return self;
        }
        let fixed = |value: f64| (value * ONE as f64) as Fixed;
        let step = scale.map_or(self.step, fixed);
        Self { start: step / 2 + fixed(offset) - HALF, step, stretched: false, ..self }
    }

    /// With these weights. A filter that passes through the texels has none to blend if all outputs lie on centres.
    pub(crate) fn weighing(self, weights: Weights) -> Self {
        let on_centres = self.step % ONE == 0 && self.start % ONE == 0;
        let unit = self.step.abs() <= ONE;
        let moves = match weights {
            Weights::Label { .. } => true,
            Weights::Area { .. } => unit,
            Weights::Filter { filter, prefiltered, widened, .. } => {
                (prefiltered || !filter.needs_prefilter()) && (unit || !widened)
            }
            _ => false,
        };
        Self { weights: if on_centres && moves { Weights::Nearest } else { weights }, ..self }
    }

    pub(crate) fn in_doubles(self, double: bool) -> Self {
        Self { double, ..self }
    }

    pub(crate) fn transposed(self) -> Self {
        Self { transposed: true, ..self }
    }

    /// How many texels the whole source has, with its padding.
    pub fn columns(&self) -> u32 {
        if self.transposed { self.outputs } else { self.padded() }
    }

    pub(super) fn padded(&self) -> u32 {
        self.length + 2 * self.padding
    }

    /// Whether each row is one texel, or the border.
    pub fn moves(&self) -> bool {
        self.weights == Weights::Nearest && !self.transposed
    }

    /// Whether the axis is left alone: any rows are just the texels of their [`reach`](Self::reach).
    pub fn is_kept(&self) -> bool {
        let spare = (Fixed::from(self.length) - Fixed::from(self.outputs)) * ONE;
        let shifts = self.weights == Weights::Nearest && self.step == ONE && self.start % ONE == 0;
        shifts && (0..=spare).contains(&self.start) && (spare == 0 || !self.transposed)
    }

    /// About how many columns the taps move on by, from one row to the next.
    pub fn scale(&self) -> f64 {
        if self.transposed { (1.0 / self.spacing()).min(self.outputs.into()) } else { self.spacing() }
    }

    /// About how many taps a row has.
    pub fn taps(&self) -> u64 {
        let forward = (2.0 * self.radius()).ceil().clamp(1.0, self.padded().max(1).into());
        let rows_a_texel = f64::from(self.outputs) / f64::from(self.padded().max(1));
        (if self.transposed { forward * rows_a_texel } else { forward }).ceil().max(1.0) as u64
    }

    /// Source texels from one output to the next.
    pub(super) fn spacing(&self) -> f64 {
        self.step.abs() as f64 / ONE as f64
    }

    /// How many times its own width the filter is.
    fn width(&self) -> f64 {
        let most = self.spacing().min(self.length.into());
        match self.weights {
            Weights::Filter { widened: true, .. } => most.max(1.0),
            Weights::Area { .. } => most.max(1e-6),
            _ => 1.0,
        }
    }

    /// All taps are nearer than this to the position.
    pub(super) fn radius(&self) -> f64 {
        match self.weights {
            Weights::Nearest => 0.5,
            Weights::Label { .. } => 1.0,
            Weights::Area { .. } => (self.width() + 1.0) / 2.0,
            Weights::Prefilter(order) => prefilter_reach(order, self.double) as f64 + 0.5,
            Weights::Filter { filter, prefiltered, .. } => {
                let order = filter.spline_order().filter(|_| prefiltered).unwrap_or(0);
                (filter.taps() as f64 / 2.0 + prefilter_reach(order, self.double) as f64) * self.width()
            }
        }
    }

    /// The position of an output, before the rule for positions.
    pub(super) fn position(&self, output: u32) -> Position<f64> {
        if !self.stretched {
            return Position::of_fixed(self.start + Fixed::from(output) * self.step, Knots::Centres);
        }
        let (n, m) = (i64::from(self.length), i64::from(self.outputs));
        let twice = (2 * i64::from(output) + 1) * n - m;
        Position {
            texel: twice.div_euclid(2 * m) as i32,
            fraction: twice.rem_euclid(2 * m) as f64 / (2 * m) as f64,
        }
    }

    /// The position of an output after that rule. `None` is the border.
    pub(super) fn confined(&self, output: u32) -> Option<Position<f64>> {
        Some(self.position(output).confined(self.outside, self.address, self.length, Knots::Centres)?.0)
    }

    /// The indices of the taps around a position, before the address mode.
    pub(super) fn span(
        &self,
        Position { texel, fraction }: Position<f64>,
        radius: f64,
    ) -> RangeInclusive<i64> {
        let texel = i64::from(texel);
        if self.weights == Weights::Nearest {
            let up = fraction > 0.5 || fraction == 0.5 && (self.ties == Ties::Up || texel & 1 == 1);
            return texel + i64::from(up)..=texel + i64::from(up);
        }
        texel + (fraction - radius).floor() as i64 + 1..=texel + (fraction + radius).ceil() as i64 - 1
    }

    /// Whether the taps of a position are only those in the source. One beyond its extent has none to share out.
    pub(super) fn renormalises(&self, Position { texel, fraction }: Position<f64>) -> bool {
        let (Weights::Label { renormalised, .. }
        | Weights::Area { renormalised }
        | Weights::Filter { renormalised, .. }) = self.weights
        else {
            return false;
        };
        renormalised && (-0.5..=f64::from(self.length) - 0.5).contains(&(f64::from(texel) + fraction))
    }

    /// Outputs whose rows are all the same, each one texel further on than the last.
    pub(super) fn steady(&self) -> Range<i64> {
        // Ties that go to even texels make every other row differ.
        let alternates = self.weights == Weights::Nearest && self.ties == Ties::Even && self.start % ONE != 0;
        if self.step != ONE || alternates {
            return 0..0;
        }
        let (shift, margin) = ((self.start >> 64) as i64, self.radius() as i64 + 2);
        let (n, m) = (i64::from(self.length), i64::from(self.outputs));
        if self.transposed {
            // Outputs beyond the source fold back onto it, no further than they lie outside.
            let margin = 2 * margin + shift.abs() + (m - n).abs();
            margin..n - margin
        } else {
            margin - shift..n - margin - shift
        }
    }
}

/// Makes the rows of a line as it is before any transposing.
pub(super) struct Rows<'a> {
    line: &'a Line,
    radius: f64,
    profile: Option<Profile>,
    prefilter: Vec<f64>,
}

impl<'a> Rows<'a> {
    pub fn new(line: &'a Line) -> Self {
        let (profile, prefilter) = match line.weights {
            Weights::Filter { filter, prefiltered, .. } => {
                (Some(Profile::new(filter, prefiltered, line.double)), Vec::new())
            }
            Weights::Prefilter(order) => (None, prefilter(order, line.double)),
            _ => (None, Vec::new()),
        };
        Self { line, radius: line.radius(), profile, prefilter }
    }

    /// Sets `taps` to those of an output: one for each column, in order, after one for the border. An output
    /// that is the border itself has none.
    pub fn make(&mut self, output: u32, taps: &mut Vec<Tap>) {
        let line = self.line;
        taps.clear();
        let Some(position) = line.confined(output) else { return };
        let (mut first, mut last) = line.span(position, self.radius).into_inner();
        let (padding, columns) = (i64::from(line.padding), line.padded());
        if line.renormalises(position) {
            (first, last) = (first.max(0), last.min(i64::from(line.length) - 1));
        }
        if line.address == Address::ClampToBorder && (last + padding < 0 || first + padding >= columns.into())
        {
            return;
        }
        let width = line.width();
        taps.extend((first..=last).map(|index| {
            let column =
                line.address.resolve(index + padding, columns).map_or(Tap::BORDER, |column| column as i32);
            Tap::new(column, self.weight(i64::from(position.texel) - index, position.fraction, width))
        }));
        if first + padding < 0 || last + padding >= columns.into() {
            taps.sort_by_key(|tap| tap.index);
            taps.dedup_by(|tap, kept| {
                kept.weight += if tap.index == kept.index { tap.weight } else { 0.0 };
                tap.index == kept.index
            });
        }
        if !matches!(line.weights, Weights::Label { .. }) {
            let total: f64 = taps.iter().map(|tap| tap.weight).sum();
            taps.iter_mut().for_each(|tap| tap.weight /= total);
        }
        // What is left is a normal number in `f32` too, so devices that flush denormals agree.
        taps.retain(|tap| tap.weight.abs() > 1e-30);
    }

    /// The weight of the texel that lies `whole + fraction` before a position.
    fn weight(&mut self, whole: i64, fraction: f64, width: f64) -> f64 {
        let distance = whole as f64 + fraction;
        match (self.line.weights, &mut self.profile) {
            (_, Some(profile)) if width == 1.0 => profile.at(whole, fraction),
            (_, Some(profile)) => {
                let (distance, knot) = (distance / width, (2.0 * distance / width).round() / 2.0);
                let distance = if (distance - knot).abs() < HAIR { knot } else { distance };
                profile.at(distance.floor() as i64, distance - distance.floor())
            }
            (Weights::Prefilter(_), _) => self.prefilter[whole.unsigned_abs() as usize],
            (Weights::Area { .. }, _) => {
                let overlap = (distance + width / 2.0).min(0.5) - (distance - width / 2.0).max(-0.5);
                if overlap < 256.0 * HAIR { 0.0 } else { overlap }
            }
            (Weights::Label { exact: true, .. }, _) => {
                ((1.0 - distance.abs()) * 2.0 * f64::from(self.line.outputs)).round()
            }
            (Weights::Label { .. }, _) => label_weights(fraction)[usize::from(whole != 0)] as f64,
            _ => 1.0,
        }
    }
}
