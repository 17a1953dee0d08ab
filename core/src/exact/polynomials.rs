//! Filters as data: a polynomial for each tap, from which weights and their derivatives follow.

use super::Real;
use crate::Filter;

/// The most taps that a sampler's filter has on an axis.
pub const MAX_TAPS: usize = 6;

/// The weight of each tap of a filter, as a polynomial in a [position](super::Position)'s fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polynomials {
    /// How many taps there are. It is also how many coefficients each has.
    pub taps: usize,
    /// The coefficients of each tap in order, lowest power first.
    pub coefficients: [[f64; MAX_TAPS]; MAX_TAPS],
}

impl Polynomials {
    /// Those of a filter. A label's are linear; the filters that only `resize` takes have none.
    pub const fn of(filter: Filter) -> Option<Self> {
        match (filter, filter.spline_order()) {
            (_, Some(order)) => Some(Self::b_spline(order as usize)),
            (Filter::Label, _) => Some(Self::b_spline(1)),
            (Filter::CatmullRom, _) => Some(Self::keys(-0.5)),
            (Filter::Keys(a), _) => Some(Self::keys(a.get() as f64)),
            _ => None,
        }
    }

    /// By the recursion of Cox and de Boor, in integers: with `n` the order and `w` the weights of order `n − 1`,
    /// tap `k` weighs `((f + n − k) · w[k − 1] + (k + 1 − f) · w[k]) / n`.
    const fn b_spline(order: usize) -> Self {
        let (mut weights, mut divisor, mut n) = ([[0.0; MAX_TAPS]; MAX_TAPS], 1.0, 1);
        weights[0][0] = 1.0;
        while n <= order {
            let (mut next, mut i) = ([[0.0; MAX_TAPS]; MAX_TAPS], 0);
            while i < n * n {
                let (k, power) = (i / n, i % n);
                let c = weights[k][power];
                next[k][power] += (k + 1) as f64 * c;
                next[k][power + 1] -= c;
                next[k + 1][power] += (n - k - 1) as f64 * c;
                next[k + 1][power + 1] += c;
                i += 1;
            }
            (weights, divisor, n) = (next, divisor * n as f64, n + 1);
        }
        let mut i = 0;
        while i < MAX_TAPS * MAX_TAPS {
            weights[i / MAX_TAPS][i % MAX_TAPS] /= divisor;
            i += 1;
        }
        Self { taps: order + 1, coefficients: weights }
    }

    /// Keys, "Cubic convolution interpolation for digital image processing", 1981.
    const fn keys(a: f64) -> Self {
        let mut coefficients = [[0.0; MAX_TAPS]; MAX_TAPS];
        coefficients[0] = [0.0, a, -2.0 * a, a, 0.0, 0.0];
        coefficients[1] = [1.0, 0.0, -a - 3.0, a + 2.0, 0.0, 0.0];
        coefficients[2] = [0.0, -a, 2.0 * a + 3.0, -a - 2.0, 0.0, 0.0];
        coefficients[3] = [0.0, 0.0, a, -a, 0.0, 0.0];
        Self { taps: 4, coefficients }
    }

    /// The coefficients of a derivative of this order, rounded as a device without doubles can round them.
    ///
    /// The first tap's are those of the last, mirrored: they are for 1 minus the fraction. Its weight fades to
    /// nothing as the fraction nears 1, and a sum of the other powers would lose its size there, and even its sign.
    pub fn derivative<R: Real>(&self, order: u8) -> [[R; MAX_TAPS]; MAX_TAPS] {
        let mut coefficients = self.coefficients;
        coefficients[0] =
            coefficients[self.taps - 1].map(|c| if order.is_multiple_of(2) { c } else { 0.0 - c });
        coefficients.map(|tap| {
            std::array::from_fn(|power| {
                let original = power + usize::from(order);
                let factor = |_| (power + 1..=original).product::<usize>() as f64;
                tap.get(original).map_or(R::of(0.0), |&c| R::of(c) * R::of(factor(c)))
            })
        })
    }
}

/// The weights of `K` taps at a fraction, by Horner's rule, from the coefficients of [`Polynomials::derivative`].
#[inline(always)]
pub fn weights<R: Real, const K: usize>(coefficients: &[[R; MAX_TAPS]; MAX_TAPS], fraction: R) -> [R; K] {
    let mut weights = [R::of(0.0); K];
    for (index, (weight, tap)) in weights.iter_mut().zip(coefficients).enumerate() {
        let fraction = if index == 0 { R::of(1.0) - fraction } else { fraction };
        *weight = tap[K - 1];
        for power in (0..K - 1).rev() {
            *weight = weight.mul_add(fraction, tap[power]);
        }
    }
    weights
}

/// Half of the convolution that undoes a B-spline's smoothing, centre first, down to the epsilon of `R`.
///
/// It is a sum of geometric series, one for each pole of the spline (Unser, Aldroubi and Eden, "B-spline signal
/// processing", 1993). Orders 0 and 1 smooth nothing, and have the one tap 1.
pub fn prefilter_taps<R: Real>(order: u8) -> impl Iterator<Item = f64> + Clone {
    // The taps on each side in `f32` and in `f64`; and each pole, with the share that it has in the centre tap.
    let (reach, series): ([u32; 2], &[(f64, f64)]) = match order {
        2 => ([10, 21], &[(-0.1715728752538099, std::f64::consts::SQRT_2)]),
        3 => ([14, 28], &[(-0.2679491924311227, 1.7320508075688772)]),
        4 => (
            [19, 37],
            &[(-0.36134122590022016, 2.2883164111860386), (-0.013725429297339121, -0.07558614591671702)],
        ),
        5 => (
            [23, 45],
            &[(-0.4305753470999738, 3.0949864986866533), (-0.04309628820326465, -0.252815576665031)],
        ),
        _ => ([0, 0], &[(0.0, 1.0)]),
    };
    // Not `powi`, whose last bits differ between platforms.
    let term = |k: u32, &(pole, share): &(f64, f64)| (0..k).fold(share, |term, _| term * pole);
    (0..=reach[usize::from(size_of::<R>() == 8)]).map(move |k| series.iter().map(|pole| term(k, pole)).sum())
}

/// The weights of a spline's only texel on an axis, and of the border around it, from those of the taps from `first`.
///
/// Its coefficients would be the prefilter's taps times its value, so they need not be stored. `total` is what the
/// weights add up to: 1, or 0 for a derivative.
#[inline]
pub fn weights_alone_in_border<R: Real>(prefilter: &[R], first: i32, weights: &[R], total: R) -> [R; 2] {
    let tap = |index: i32| prefilter.get(index.unsigned_abs() as usize).copied().unwrap_or(R::of(0.0));
    let texel =
        (first..).zip(weights).fold(R::of(0.0), |sum, (index, &weight)| weight.mul_add(tap(index), sum));
    [texel, total - texel]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(filter: Filter, order: u8, fraction: f64) -> [f64; MAX_TAPS] {
        weights(&Polynomials::of(filter).unwrap().derivative(order), fraction)
    }

    #[test]
    fn weights_are_the_published_ones() {
        let near = |got: [f64; 6], wanted: [f64; 6], divisor: f64| {
            assert!(got.iter().zip(wanted).all(|(g, w)| (g - w / divisor).abs() < 1e-14), "{got:?}");
        };
        near(at(Filter::Linear, 0, 0.25), [3.0, 1.0, 0.0, 0.0, 0.0, 0.0], 4.0);
        near(at(Filter::Quadratic, 0, 0.5), [1.0, 6.0, 1.0, 0.0, 0.0, 0.0], 8.0);
        near(at(Filter::BSpline, 0, 0.5), [1.0, 23.0, 23.0, 1.0, 0.0, 0.0], 48.0);
        near(at(Filter::BSpline, 2, 0.0), [1.0, -2.0, 1.0, 0.0, 0.0, 0.0], 1.0);
        near(at(Filter::Quartic, 0, 0.5), [1.0, 76.0, 230.0, 76.0, 1.0, 0.0], 384.0);
        near(at(Filter::Quintic, 0, 0.0), [1.0, 26.0, 66.0, 26.0, 1.0, 0.0], 120.0);
        near(at(Filter::CatmullRom, 0, 0.5), [-1.0, 9.0, 9.0, -1.0, 0.0, 0.0], 16.0);
        near(at(Filter::keys(-0.75), 0, 0.5), [-3.0, 19.0, 19.0, -3.0, 0.0, 0.0], 32.0);
        near(at(Filter::Quintic, 255, 0.3), [0.0; 6], 1.0);
    }

    #[test]
    fn no_weight_of_a_b_spline_is_negative() {
        for order in 1..=5 {
            let coefficients = Polynomials::of(Filter::b_spline(order).unwrap()).unwrap().derivative(0);
            for fraction in (0..2000).map(|step| 1.0 - step as f32 / 65536.0) {
                let weights = weights::<f32, MAX_TAPS>(&coefficients, fraction);
                assert!(weights.iter().all(|&weight| weight >= 0.0), "order {order} at {fraction}");
                assert_eq!(weights[0] == 0.0, fraction == 1.0, "order {order} at {fraction}");
            }
        }
    }

    #[test]
    fn a_prefilter_undoes_its_spline() {
        for order in 0..=5 {
            let taps: Vec<_> = prefilter_taps::<f64>(order).collect();
            let tap = |k: i32| taps.get(k.unsigned_abs() as usize).copied().unwrap_or(0.0);
            let spline = at(Filter::b_spline(order).unwrap(), 0, if order % 2 == 0 { 0.5 } else { 0.0 });
            for shift in 0..50 {
                let sum: f64 =
                    (0..).zip(spline).map(|(k, w)| w * tap(shift + k - i32::from(order / 2))).sum();
                assert!((sum - f64::from(shift == 0)).abs() < 1e-15, "order {order}: {sum} at {shift}");
            }
        }
    }

    #[test]
    fn a_prefilter_in_f32_leaves_out_less_than_its_rounding() {
        for order in 2..=5 {
            let left_out = prefilter_taps::<f64>(order).skip(prefilter_taps::<f32>(order).count());
            assert!(
                2.0 * left_out.map(f64::abs).sum::<f64>() < f64::from(f32::EPSILON) / 2.0,
                "order {order}"
            );
        }
    }
}
