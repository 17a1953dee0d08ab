//! The taps of each filter along one axis, from the filter's definition.

use texelle_core::{Filter, Ties};

/// A texel that a filter blends.
#[derive(Clone, Copy)]
pub struct Tap {
    pub index: i64,
    pub weight: f64,
    /// Whether the weight is so near zero that a device may find it zero, or of either sign.
    pub doubtful: bool,
}

impl Tap {
    /// The only tap of an axis that the source lacks.
    pub const ONLY: Self = Self { index: 0, weight: 1.0, doubtful: false };

    /// Whether every device leaves it out.
    pub fn is_left_out(&self) -> bool {
        self.weight == 0.0 && !self.doubtful
    }
}

/// How many texels a filter spans.
pub fn support(filter: Filter) -> i64 {
    match filter {
        Filter::Nearest => 1,
        Filter::Linear | Filter::Label => 2,
        Filter::Quadratic => 3,
        Filter::Quartic => 5,
        Filter::Quintic => 6,
        _ => 4,
    }
}

/// Where a filter's pieces join, within a texel: at its centre, or else at its lower edge.
pub fn knot(filter: Filter) -> f64 {
    if support(filter) % 2 == 0 { 0.5 } else { 0.0 }
}

/// The taps at the texel coordinate `x`, with the weights of a derivative of this order. On a knot, they are those
/// of the piece above it.
pub fn taps(filter: Filter, ties: Ties, x: f64, order: u8) -> Vec<Tap> {
    let (count, piece) = (support(filter), (x - knot(filter)).floor());
    let (on_knot, piece) = (x - knot(filter) == piece, piece as i64);
    if filter == Filter::Nearest {
        let index = if on_knot && ties == Ties::Even { piece - piece.rem_euclid(2) } else { piece };
        return vec![Tap { index, weight: f64::from(order == 0), doubtful: false }];
    }
    let tap = |index: i64| {
        let distance = x - (index as f64 + 0.5);
        let weight = match filter {
            Filter::CatmullRom => keys(-0.5, distance, order),
            Filter::Keys(a) => keys(a.get().into(), distance, order),
            _ => b_spline(count - 1, distance, order),
        };
        // Between knots a weight is a sum that can cancel, unless it is linear or the degree is used up.
        let cancels = !on_knot && count > 2 && i64::from(order) < count;
        Tap { index, weight, doubtful: cancels && weight.abs() < 1e-5 }
    };
    (0..count).map(|k| tap(piece - (count - 1) / 2 + k)).collect()
}

/// A derivative of the centred B-spline: the box from −½ up to ½, convolved with itself `degree` times.
fn b_spline(degree: i64, x: f64, order: u8) -> f64 {
    let (n, reach) = (degree as f64, (degree + 1) as f64 / 2.0);
    if !(-reach..reach).contains(&x) {
        0.0
    } else if degree == 0 {
        f64::from(order == 0)
    } else if order > 0 {
        b_spline(degree - 1, x + 0.5, order - 1) - b_spline(degree - 1, x - 0.5, order - 1)
    } else {
        ((reach + x) * b_spline(degree - 1, x + 0.5, 0) + (reach - x) * b_spline(degree - 1, x - 0.5, 0)) / n
    }
}

/// A derivative of the cubic of Keys, "Cubic convolution interpolation for digital image processing", 1981.
fn keys(a: f64, x: f64, order: u8) -> f64 {
    let inner = (-1.0..1.0).contains(&x);
    let mut powers = if inner { [1.0, 0.0, -a - 3.0, a + 2.0] } else { [-4.0 * a, 8.0 * a, -5.0 * a, a] };
    for _ in 0..order {
        powers = [powers[1], 2.0 * powers[2], 3.0 * powers[3], 0.0].map(|c| if x < 0.0 { -c } else { c });
    }
    powers.iter().rev().fold(0.0, |sum, c| sum * x.abs() + c)
}
