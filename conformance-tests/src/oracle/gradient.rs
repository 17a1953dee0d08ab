//! The gradients of a sample or a warp of one level, by the chain rule on the oracle's own taps and weights.
//!
//! Points and fields have so few digits that a device finds their positions exactly. Where a matrix or a coarse field
//! leaves some doubt, the weights are widened by it, and a sample that may lie on a knot must have no upstream value.

use std::array::from_fn;

use itertools::{Itertools, iproduct};
use texelle_core::{Coordinates, Filter, SamplerDesc, Scalar, Ties, Transform};

use super::filter::address;
use super::position::{confine, to_texels};
use super::{Float, Near, weights};
use crate::fixtures::Numbers;

/// All that a backward pass is given, but for the upstream values.
#[derive(Clone, Debug)]
pub struct Scene {
    pub source: Numbers,
    pub sampler: SamplerDesc,
    pub orders: [u8; 3],
    pub coordinates: Coordinates,
    /// The points, or with matrices the field. A point's channel after its coordinates is its entry.
    pub places: Option<Numbers>,
    pub matrices: Vec<[[f64; 4]; 4]>,
    pub field_scale: f64,
    pub coarse: Option<(Filter, Transform)>,
    pub blends: Float,
    pub positions: Float,
}

/// What each element of each gradient may be, in the order of [`Numbers`].
pub struct Gradients {
    pub source: Vec<Near>,
    pub places: Vec<Near>,
    pub matrices: Vec<[[Near; 4]; 4]>,
}

/// Where one texel of the target was sampled.
struct Site {
    entry: u32,
    /// Its texel coordinates, and how far off a device's may be.
    at: [f64; 3],
    doubt: f64,
    /// The texels of `places` that it comes from, and their weights.
    places: Vec<([u32; 3], Near)>,
    centre: [f64; 4],
    /// Each row's product with the centre.
    products: [Near; 4],
}

/// A tap's texel, unless it is the border, and its weight.
type Weighted = (Option<[u32; 3]>, Near);

const ZERO: Near = Near::of(0.0);

impl Scene {
    fn axes(&self) -> usize {
        self.source.extent.dimensions()
    }

    /// Texels of the source for each unit of a coordinate, and the texel coordinate of 0.
    fn unit(&self, axis: usize) -> (f64, f64) {
        to_texels(self.coordinates, self.source.extent.to_array()[axis].into())
    }

    fn site(&self, upstream: &Numbers, entry: u32, texel: [u32; 3]) -> Site {
        let (rounding, size) = (self.positions.rounding(), upstream.extent.to_array());
        let places = match (&self.places, self.coarse) {
            (Some(field), Some((filter, to_field))) => {
                let at = to_field.apply(texel.map(|i| f64::from(i) + 0.5));
                let taps = taps(
                    field,
                    &SamplerDesc::new(filter).ties(Ties::Up),
                    (at, 2.0 * rounding),
                    [0; 3],
                    rounding,
                );
                taps.into_iter().map(|(texel, weight)| (texel.expect("edges are clamped"), weight)).collect()
            }
            (Some(_), None) => vec![(texel, Near::of(1.0))],
            _ => Vec::new(),
        };
        let given = |channel: usize| {
            let value =
                |at| self.places.as_ref().map_or(0.0, |places| value(places, entry, at, channel as u32));
            places.iter().map(|&(at, weight)| weight.value * value(at)).sum::<f64>()
        };
        let centre = from_fn(|axis| {
            let Some(&n) = size.get(axis) else { return 1.0 };
            super::position::from_texels(self.coordinates, n.into(), f64::from(texel[axis]) + 0.5)
        });
        let matrix = self.matrices.get(entry as usize).or(self.matrices.first());
        let products = matrix.unwrap_or(&Transform::IDENTITY.rows()).map(|row| {
            let terms = || (0..4).map(|column| row[column] * centre[column]);
            Near::of(terms().sum::<f64>())
                .widen(8.0 * rounding * terms().chain(row).map(f64::abs).sum::<f64>())
        });
        let counts_texels = matches!(self.coordinates, Coordinates::Texels | Coordinates::Indices);
        let exact = matrix.is_none_or(|rows| rows[3] == [0.0, 0.0, 0.0, 1.0] && counts_texels)
            && self.coarse.is_none();
        let (mut at, mut doubt) = ([0.5; 3], 0f64);
        for (axis, at) in at.iter_mut().enumerate().take(self.axes()) {
            let (scale, offset) = self.unit(axis);
            let mapped = if matrix.is_some() { products[axis].value / products[3].value } else { 0.0 };
            *at = (mapped + self.field_scale * given(axis)) * scale + offset;
            let spread =
                products[axis].over(products[3]).error * scale + 64.0 * rounding * (at.abs() + offset + 8.0);
            // Without doubt it is a multiple of a power of two, which the division may have missed.
            (*at, doubt) =
                if exact { ((*at * 65536.0).round() / 65536.0, 0.0) } else { (*at, doubt.max(spread)) };
        }
        let has_layer =
            matrix.is_none() && self.places.as_ref().is_some_and(|p| p.channels as usize > self.axes());
        let entry = if has_layer { given(self.axes()) as u32 } else { entry };
        Site { entry: entry.min(self.source.batch - 1), at, doubt, places, centre, products }
    }

    /// Sets the upstream values of each sample to 0 if a device may find it on either side of a knot or a horizon.
    pub fn leave_out_doubtful(&self, upstream: &mut Numbers) {
        for (index, (entry, texel, _)) in upstream.indices().enumerate().step_by(upstream.channels as usize) {
            let Site { at, doubt, products, .. } = self.site(upstream, entry, texel);
            let near_knot = |x: &f64| (x - (2.0 * x).round() / 2.0).abs() < doubt.max(1e-6);
            if doubt != 0.0 && (products[3].value.abs() < 0.05 || at[..self.axes()].iter().any(near_knot)) {
                upstream.bits[index..][..upstream.channels as usize].fill(0);
            }
        }
    }

    /// The taps of a derivative by the coordinates. A sample that is the border has none.
    fn taps(&self, site: &Site, orders: [u8; 3]) -> Vec<Weighted> {
        let (mut at, mut factor) = (site.at, 1.0);
        for axis in 0..self.axes() {
            let (rule, mode, n) =
                (self.sampler.outside[axis], self.sampler.address[axis], self.source.extent.to_array()[axis]);
            let Some((x, slope)) = confine(rule, mode, at[axis], n.into()) else { return Vec::new() };
            at[axis] = x;
            factor *= (0..orders[axis]).map(|_| slope * self.unit(axis).0).product::<f64>();
        }
        // A fraction in `f64` is rounded to the type that blends.
        let rounding = self.blends.rounding();
        let taps = taps(&self.source, &self.sampler, (at, site.doubt + rounding), orders, rounding);
        let counts =
            factor != 0.0 && site.products[3].value > 0.0 && taps.iter().any(|(texel, _)| texel.is_some());
        taps.into_iter()
            .filter(|_| counts)
            .map(|(texel, weight)| (texel, weight * Near::of(factor)))
            .collect()
    }

    pub fn gradients(&self, upstream: &Numbers) -> Gradients {
        let places = self.places.clone().unwrap_or(Numbers::zeros(Scalar::F32, 0, 0, upstream.extent));
        let mut all = Gradients {
            source: vec![ZERO; self.source.bits.len()],
            places: vec![ZERO; places.bits.len()],
            matrices: vec![[[ZERO; 4]; 4]; self.matrices.len()],
        };
        let samples = upstream.indices().filter(|&(.., channel)| channel == 0).collect_vec();
        let largest = upstream.values().into_iter().fold(0.0, |most, value| value.abs().max(most));
        // No sum of floats is deeper than the taps of three axes, the channels, the batch and a matrix's two trees.
        let rounding = self.blends.rounding() * f64::from(80 + upstream.channels + upstream.batch);
        let grain = |largest: f64, orders: [u8; 3]| {
            let gain =
                |axis: usize| 2.0 * (0..orders[axis]).map(|_| 4.0 * self.unit(axis).0).product::<f64>();
            largest * samples.len() as f64 * (0..3).map(gain).product::<f64>() / (1u64 << 59) as f64
        };
        let mut by_places = Vec::new();
        for &(entry, texel, _) in &samples {
            let site = self.site(upstream, entry, texel);
            let values = (0..upstream.channels)
                .map(|c| (c, value(upstream, entry, texel, c)))
                .filter(|&(_, u)| u != 0.0);
            let values = values.map(|(channel, value)| (channel, Near::of(value))).collect_vec();
            if values.is_empty() {
                continue;
            }
            for ((texel, weight), &(channel, value)) in iproduct!(self.taps(&site, self.orders), &values) {
                if let Some(texel) = texel {
                    let sum = &mut all.source[index(&self.source, site.entry, texel, channel)];
                    let term = (weight * value).widen_relative(10.0 * self.blends.rounding());
                    *sum = *sum + term.widen(grain(largest, self.orders));
                }
            }
            let slopes: [Near; 3] = from_fn(|axis| {
                let orders = from_fn(|other| self.orders[other] + u8::from(other == axis));
                let terms =
                    iproduct!(self.taps(&site, orders), &values).map(|((texel, weight), &(c, upstream))| {
                        let tap = texel.map_or(self.sampler.border[c.min(3) as usize], |at| {
                            value(&self.source, site.entry, at, c)
                        });
                        (weight * upstream * Near::of(tap)).widen_relative(rounding)
                    });
                terms.filter(|_| axis < self.axes()).fold(ZERO, |sum, term| sum + term)
            });
            for (&(at, weight), axis) in iproduct!(&site.places, 0..self.axes()) {
                let term = slopes[axis] * weight * Near::of(self.field_scale);
                by_places.push((index(&places, entry, at, axis as u32), term, slopes[axis].magnitude()));
            }
            let last = all.matrices.len().saturating_sub(1);
            if let Some(rows) =
                all.matrices.get_mut(last.min(entry as usize)).filter(|_| site.products[3].value > 0.0)
            {
                for (axis, column) in iproduct!(0..self.axes(), 0..4) {
                    let centre = Near::of(site.centre[column]).widen(4.0 * self.positions.rounding());
                    let by_row = (slopes[axis] * centre).over(site.products[3]);
                    rows[axis][column] = rows[axis][column] + by_row;
                    rows[3][column] = rows[3][column] - (by_row * site.products[axis]).over(site.products[3]);
                }
            }
        }
        // A coarse field's gradient is an integer sum too.
        let largest =
            by_places.iter().fold(0.0, |most, &(.., slope)| slope.max(most)) * self.field_scale.abs();
        let grain = if self.coarse.is_some() { grain(largest, [0; 3]) } else { 0.0 };
        by_places
            .into_iter()
            .for_each(|(index, term, _)| all.places[index] = all.places[index] + term.widen(grain));
        all
    }
}

fn index(of: &Numbers, entry: u32, [x, y, z]: [u32; 3], channel: u32) -> usize {
    let [width, height, depth] = of.extent.to_array();
    (channel + of.channels * (x + width * (y + height * (z + depth * entry.min(of.batch - 1))))) as usize
}

fn value(of: &Numbers, entry: u32, texel: [u32; 3], channel: u32) -> f64 {
    super::scalar::number(of.scalar, of.bits[index(of, entry, texel, channel)])
}

/// The taps at texel coordinates that may be off by `doubt`, with the weights of a derivative by texels.
fn taps(
    of: &Numbers,
    sampler: &SamplerDesc,
    (at, doubt): ([f64; 3], f64),
    orders: [u8; 3],
    rounding: f64,
) -> Vec<Weighted> {
    let [x, y, z] = from_fn(|axis| {
        if axis >= of.extent.dimensions() {
            return vec![(Some(0), Near::of(1.0))];
        }
        // The coefficients of no weight add up to more than this, and each derivative at most triples them.
        let (order, support) = (orders[axis], weights::support(sampler.mag_filter));
        let size = (0..order).fold(if support > 2 { 6.0 } else { 2.0 }, |size, _| size * 3.0);
        let error = if i64::from(order) < support && support > 1 {
            size * (6.0 * rounding + 3.0 * doubt)
        } else {
            0.0
        };
        let taps = weights::taps(sampler.mag_filter, sampler.ties, at[axis], order).into_iter();
        let texel = |index| address(sampler.address[axis], index, of.extent.to_array()[axis].into());
        taps.map(|tap| (texel(tap.index).map(|i| i as u32), Near::of(tap.weight).widen(error))).collect_vec()
    });
    let texel = |[x, y, z]: [Option<u32>; 3]| Some([x?, y?, z?]);
    iproduct!(z, y, x).map(|(z, y, x)| (texel([x.0, y.0, z.0]), x.1 * y.1 * z.1)).collect()
}
