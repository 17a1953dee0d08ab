//! Samples of an array, of any type and any number of channels, as elements of a target.
//!
//! The channels are sampled four at a time, as images. Where a sampler only picks elements, the images hold each
//! element's rank among all of them, so that no `f64` has to hold an integer of 64 bits.

use std::array::from_fn;

use itertools::Itertools;
use texelle_core::{Filter, Precision, Rounding, SamplerDesc, Scalar};

use super::scalar::{self, Allowance};
use super::{Allowed, Float, Image, Interval, Oracle};
use crate::fixtures::Numbers;

/// The rank of a border that is no label.
const BORDER: f64 = -1.0;

/// The type that blends, between ends of these types. With `picks` each result is one element of the source.
pub fn working_float(from: Option<Scalar>, to: Option<Scalar>, asked: Precision, picks: bool) -> Float {
    let integers = [from, to].iter().all(|scalar| scalar.is_some_and(Scalar::is_integer));
    let wide_integers = integers && from.is_some_and(|scalar| scalar.bytes() >= 4);
    let only_moves = picks && (from == to || integers);
    let needed = [from, to].contains(&Some(Scalar::F64)) || wide_integers && asked != Precision::Hardware;
    if asked == Precision::Double || needed && !only_moves { Float::Double } else { Float::Single }
}

/// An array joined with a sampler and the type of a target.
pub struct ArrayOracle<'a> {
    source: &'a Numbers,
    sampler: SamplerDesc,
    to: Scalar,
    rounding: Rounding,
    blends: Float,
    positions: Float,
    /// If the sampler picks: the distinct elements that it picks from, lowest first.
    ranked: Option<Vec<u64>>,
}

impl<'a> ArrayOracle<'a> {
    /// For values, or else with `derivative` for those. `given` are the types of the points, field and matrices.
    pub fn new(
        source: &'a Numbers,
        sampler: &SamplerDesc,
        derivative: bool,
        given: &[Scalar],
        (to, rounding): (Scalar, Rounding),
    ) -> Self {
        let picks = matches!(sampler.mag_filter, Filter::Nearest | Filter::Label) && !derivative;
        let blends = working_float(Some(source.scalar), Some(to), sampler.precision, picks);
        let positions = if given.contains(&Scalar::F64) { Float::Double } else { blends };
        let mut oracle = Self { source, sampler: *sampler, to, rounding, blends, positions, ranked: None };
        oracle.ranked = picks.then(|| {
            let elements = source.bits.iter().copied().chain((0..4).filter_map(|c| oracle.border_label(c)));
            elements.sorted_by_key(|&bits| oracle.order(bits)).dedup().collect()
        });
        oracle
    }

    /// Whether only a device with doubles can do it.
    pub fn needs_doubles(&self) -> bool {
        self.positions == Float::Double
    }

    /// What each channel of each of `count` texels of an entry of the target may be.
    pub fn entry(
        &self,
        entry: u32,
        count: usize,
        value: impl Fn(&Oracle, usize) -> Allowed,
    ) -> Vec<Allowance> {
        let channels = self.source.channels as usize;
        let fours = (0..channels).step_by(4).map(|first| {
            self.visit(entry, first, |oracle| (0..count).map(|texel| value(oracle, texel)).collect_vec())
        });
        let fours = fours.collect_vec();
        let elements = (0..count).cartesian_product(0..channels);
        elements.map(|(texel, c)| self.allowance(fours[c / 4][texel][c % 4], c)).collect()
    }

    /// Visits the oracle of the four channels that `channel` is among.
    pub fn visit<T>(&self, entry: u32, channel: usize, visit: impl FnOnce(&Oracle) -> T) -> T {
        let first = channel / 4 * 4;
        let mut sampler = self.sampler;
        sampler.precision = if self.blends == Float::Double { Precision::Double } else { Precision::Exact };
        sampler.border = from_fn(|c| match (&self.ranked, self.border_label(first + c)) {
            (None, _) => self.border(first + c),
            (Some(_), label) => label.map_or(BORDER, |label| self.value(label)),
        });
        let image = Image::of_numbers(self.source, entry, first as u32, self.blends, |bits| self.value(bits));
        visit(&Oracle::new(&image, &sampler).with_positions(self.positions))
    }

    fn order(&self, bits: u64) -> i128 {
        scalar::integer(self.source.scalar, bits).unwrap_or(bits.into())
    }

    /// What stands for an element in an image.
    fn value(&self, bits: u64) -> f64 {
        let rank = |ranked: &Vec<u64>| ranked.partition_point(|&lower| self.order(lower) < self.order(bits));
        self.ranked.as_ref().map_or(scalar::number(self.source.scalar, bits), |ranked| rank(ranked) as f64)
    }

    fn border(&self, channel: usize) -> f64 {
        self.sampler.border[channel.min(3)]
    }

    fn border_label(&self, channel: usize) -> Option<u64> {
        let label = scalar::element(self.source.scalar, self.border(channel), Rounding::TiesToEven);
        (self.sampler.mag_filter == Filter::Label).then_some(label)
    }

    fn allowance(&self, value: Interval, channel: usize) -> Allowance {
        let (from, to, rounding) = (self.source.scalar, self.to, self.rounding);
        let Some(ranked) = self.ranked.as_ref().filter(|_| value != Interval::ANY) else {
            return Allowance::of_store(to, value, rounding);
        };
        let element = |rank: i64| match usize::try_from(rank) {
            Ok(rank) => scalar::converted(from, ranked[rank], to, rounding),
            Err(_) => scalar::element(to, self.border(channel), rounding),
        };
        Allowance::of_elements(from, to, (value.lo as i64..=value.hi as i64).map(element))
    }
}
