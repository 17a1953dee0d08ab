//! Positions along one axis: the units that they are given in, how well a device knows them, and the rules for
//! those beyond the ends.

use texelle_core::{Address, Coordinates, Outside};

use super::{Float, Interval};

/// A device holds positions within this many texels either way.
pub const LIMIT: f64 = 2.1e9;

/// The scale and offset from a coordinate to a texel coordinate, on an axis of `n` texels.
pub fn to_texels(coordinates: Coordinates, n: f64) -> (f64, f64) {
    match coordinates {
        Coordinates::Indices => (1.0, 0.5),
        Coordinates::Normalized => (n, 0.0),
        Coordinates::Signed => (n / 2.0, n / 2.0),
        Coordinates::SignedCentres => ((n - 1.0) / 2.0, n / 2.0),
        _ => (1.0, 0.0),
    }
}

/// The coordinate of the texel coordinate `x`. Where all coordinates are one place, it counts from there.
pub fn from_texels(coordinates: Coordinates, n: f64, x: f64) -> f64 {
    let (scale, offset) = to_texels(coordinates, n);
    (x - offset) / scale.max(0.5)
}

/// The sum of two distances, as a device finds it that keeps whole texels apart from their fraction.
///
/// Both are moved out to a grid on which sums of fractions are exact, there and here.
pub fn sum(a: Interval, b: Interval, float: Float) -> Interval {
    if !a.is_finite() || !b.is_finite() {
        return Interval::ANY;
    }
    let [a, b] = [a, b].map(|x| x.clamp(-LIMIT, LIMIT));
    let binade = ((a.magnitude() + b.magnitude()) as u64).next_power_of_two().max(1024) as f64;
    let step = (2.0 * binade * f64::EPSILON).max(2.0 * float.rounding());
    a.on_grid(step) + b.on_grid(step)
}

/// Where a rule takes the texel coordinate `x` on an axis of `n`, and how fast that moves with `x`. `None` is the
/// border.
pub fn confine(rule: Outside, address: Address, x: f64, n: f64) -> Option<(f64, f64)> {
    let (first, last) = (0.5, n - 0.5);
    let held =
        |x: f64, slope: f64| if first < x && x < last { (x, slope) } else { (x.clamp(first, last), 0.0) };
    match rule {
        Outside::Fill => (0.0..n).contains(&x).then_some((x, 1.0)),
        Outside::FillBeyondCentres => (first..=last).contains(&x).then_some((x, 1.0)),
        Outside::Clamp => Some(held(x, 1.0)),
        Outside::Wrap if (first..=last).contains(&x) => Some((x, 1.0)),
        Outside::Wrap | Outside::Reflect if n == 1.0 => Some((first, 0.0)),
        Outside::Wrap if x < first => Some((last - (first - x) % (n - 1.0), 1.0)),
        Outside::Wrap => Some((first + (x - first) % (n - 1.0), 1.0)),
        Outside::Reflect => {
            let (low, high) = if address == Address::MirrorAtCentre { (first, last) } else { (0.0, n) };
            let (away, slope) = ((x - low).abs() % (2.0 * (high - low)), (x - low).signum());
            Some(if low + away <= high {
                held(low + away, slope)
            } else {
                held(2.0 * high - low - away, -slope)
            })
        }
        _ => Some((x, 1.0)),
    }
}
