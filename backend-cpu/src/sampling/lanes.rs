//! Along one axis, for a batch of points: which texels a filter takes, and their weights.

use texelle_core::Filter;

use super::batch::LANES;
use super::taps::{Ruler, Weigh, split, weigh};

/// [`Taps`](super::taps::Taps) for each lane of a batch.
#[repr(C, align(64))]
pub struct AxisLanes {
    /// The first tap, in the padded image and before any address mode.
    pub first: [i32; LANES],
    pub weights: [[f32; LANES]; 4],
    /// Taps that each lane has.
    pub count: usize,
    /// The least and the greatest tap of all lanes.
    pub least: i32,
    pub most: i32,
}

impl AxisLanes {
    pub const EMPTY: Self = Self { first: [0; _], weights: [[1.0; _]; 4], count: 1, least: 0, most: 0 };

    /// Whether every index along an axis fits an `i32`, with room for a mirror's period.
    pub fn suits(ruler: &Ruler) -> bool {
        ruler.padding <= 1 << 20 && ruler.padded < 1 << 30
    }

    /// The taps of a filter or its derivative at these coordinates, on a ruler that [`suits`](Self::suits).
    #[inline(always)]
    pub fn place(&mut self, ruler: &Ruler, filter: Filter, derivative: bool, coordinates: &[f32; LANES]) {
        weigh(filter, derivative, Placing { lanes: self, ruler: *ruler, coordinates });
    }
}

struct Placing<'a> {
    lanes: &'a mut AxisLanes,
    ruler: Ruler,
    coordinates: &'a [f32; LANES],
}

impl Weigh for Placing<'_> {
    type Output = ();

    #[inline(always)]
    fn with<const K: usize>(self, weights: impl Fn(f32) -> [f32; K]) {
        let Self { lanes, ruler, coordinates } = self;
        let shift = ruler.padding as i32 - (K as i32 - 1) / 2;
        let (mut least, mut most) = (i32::MAX, i32::MIN);
        for (lane, &coordinate) in coordinates.iter().enumerate() {
            let (whole, fraction) = split::<K>(ruler.texels(coordinate));
            // SAFETY: `texels` gives no NaN, and keeps within the range of an `i32`.
            let first = unsafe { whole.to_int_unchecked::<i32>() } + shift;
            (lanes.first[lane], least, most) = (first, least.min(first), most.max(first));
            for (taps, weight) in lanes.weights.iter_mut().zip(weights(fraction)) {
                taps[lane] = weight;
            }
        }
        (lanes.count, lanes.least, lanes.most) = (K, least, most + K as i32 - 1);
    }
}
