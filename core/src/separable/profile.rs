//! A filter as a function of distance, in `f64`, by steps that give the same bits on every host.

use std::f64::consts::PI;

use crate::Filter;
use crate::exact::{MAX_TAPS, Polynomials, prefilter_taps};

/// The weight that a filter gives to a texel at some distance from a position.
pub(super) struct Profile {
    /// How many taps there are, and the polynomial of each. `None` is Lanczos's filter.
    polynomials: Option<(usize, [[f64; MAX_TAPS]; MAX_TAPS])>,
    /// Half of the prefilter that goes before it, centre first.
    prefilter: Vec<f64>,
    /// The last fraction that was asked for and its weights, which all taps of a filter that is not widened share.
    last: (f64, [f64; MAX_TAPS]),
}

/// Half of the prefilter of a B-spline of `order`, for the type that blends.
pub(super) fn prefilter(order: u8, double: bool) -> Vec<f64> {
    if double { prefilter_taps::<f64>(order).collect() } else { prefilter_taps::<f32>(order).collect() }
}

/// How many taps that prefilter has on each side of its centre.
pub(super) fn prefilter_reach(order: u8, double: bool) -> usize {
    let count = if double {
        prefilter_taps::<f64>(order).size_hint()
    } else {
        prefilter_taps::<f32>(order).size_hint()
    };
    count.0 - 1
}

impl Profile {
    /// With `prefiltered`, a B-spline and its prefilter are one filter: the cardinal spline.
    pub fn new(filter: Filter, prefiltered: bool, double: bool) -> Self {
        let order = filter.spline_order().filter(|_| prefiltered).unwrap_or(0);
        let last = (f64::NAN, [0.0; MAX_TAPS]);
        Self {
            polynomials: Polynomials::of(filter).map(|of| (of.taps, of.derivative(0))),
            prefilter: prefilter(order, double),
            last,
        }
    }

    /// The weight of a texel whose centre is `whole + fraction` before the position.
    pub fn at(&mut self, whole: i64, fraction: f64) -> f64 {
        let Some(&(taps, ref coefficients)) = self.polynomials.as_ref() else {
            return lanczos(whole, fraction);
        };
        if fraction == 0.0 && self.prefilter.len() > 1 {
            // Exactly, so that a NaN beside a centre stays out.
            return f64::from(whole == 0);
        }
        // The pieces of an odd count of taps join at the texels' edges.
        let (whole, fraction) = match taps % 2 {
            0 => (whole, fraction),
            _ if fraction < 0.5 => (whole, fraction + 0.5),
            _ => (whole + 1, fraction - 0.5),
        };
        // The first tap's polynomial is for 1 minus the fraction. No step is fused, which would be a call here.
        let piece = |tap: usize| {
            let x = if tap == 0 { 1.0 - fraction } else { fraction };
            coefficients[tap][..taps].iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
        };
        let tap = (taps as i64 - 1) / 2 - whole;
        if self.prefilter.len() == 1 {
            return if (0..taps as i64).contains(&tap) { piece(tap as usize) } else { 0.0 };
        } else if fraction != self.last.0 {
            self.last = (fraction, std::array::from_fn(piece));
        }
        let terms = (0..).zip(&self.last.1[..taps]).filter_map(|(k, weight): (i64, _)| {
            self.prefilter.get((k - tap).unsigned_abs() as usize).map(|undo| undo * weight)
        });
        terms.sum()
    }
}

/// `sinc(x) · sinc(x / 3)` at `x = whole + fraction`.
fn lanczos(whole: i64, fraction: f64) -> f64 {
    let x = whole as f64 + fraction;
    match x.abs() {
        0.0 => 1.0,
        3.0.. => 0.0,
        _ => 3.0 * sin_pi(x) * sin_pi(x / 3.0) / (PI * PI * x * x),
    }
}

/// `sin(πx)` by its Taylor series: the last bits of `f64::sin` differ between platforms.
fn sin_pi(x: f64) -> f64 {
    let turns = x.round();
    let angle = PI * (x - turns);
    let series = (1..=11)
        .rev()
        .fold(1.0, |sum, k| 1.0 - sum * (angle * angle) * (1.0 / f64::from(2 * k * (2 * k + 1))));
    angle * series * if turns % 2.0 == 0.0 { 1.0 } else { -1.0 }
}
