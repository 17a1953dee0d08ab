//! Along one axis: which texels a filter takes, and their weights.

use std::ops::Range;

use texelle_core::backend::exact::COORDINATE_LIMIT;
use texelle_core::{Address, Filter};

use crate::codec::{at_least, at_most};

/// One axis of a level, and how it is stored within its `Frame`.
#[derive(Clone, Copy)]
pub struct Ruler {
    pub mode: Address,
    /// Texels per unit of the coordinate.
    pub scale: f32,
    pub padding: i64,
    /// Texels of the image, with its padding.
    pub padded: i64,
    /// The first texel that is stored, and how many are.
    pub origin: i64,
    pub stored: i64,
}

impl Ruler {
    /// So many texels, with edge clamping.
    pub fn clamped(texels: i64) -> Self {
        Self { mode: Address::ClampToEdge, scale: 1.0, padding: 0, padded: texels, origin: 0, stored: texels }
    }

    /// The taps that are the stored texels in their order, with no address mode.
    pub fn direct(&self) -> Range<i64> {
        self.origin - self.padding..self.padded.min(self.origin + self.stored) - self.padding
    }

    /// A coordinate in texels.
    #[inline(always)]
    pub fn texels(&self, coordinate: f32) -> f32 {
        at_most(at_least(coordinate * self.scale, -COORDINATE_LIMIT), COORDINATE_LIMIT)
    }

    /// Where a tap is stored; `None` is the border.
    #[inline(always)]
    pub fn find(&self, tap: i64) -> Option<usize> {
        let index = i64::from(self.mode.resolve(tap + self.padding, self.padded as u32)?) - self.origin;
        Some((if index < 0 { index + self.padded } else { index }).min(self.stored - 1) as usize)
    }
}

/// Consecutive texels and their weights.
#[derive(Clone, Copy)]
pub struct Taps {
    pub first: i64,
    pub count: usize,
    pub weights: [f32; 4],
}

impl Taps {
    /// For an axis that is not filtered. Its ordered sum changes no bit.
    pub const SINGLE: Self = Self { first: 0, count: 1, weights: [1.0, 0.0, 0.0, 0.0] };

    /// The taps of a filter, or of its derivative, at `x` texels.
    #[inline(always)]
    pub fn new(filter: Filter, x: f32, derivative: bool) -> Self {
        weigh(filter, derivative, At(x))
    }

    /// The ordered sum of `value(k)` over its taps.
    #[inline(always)]
    pub fn sum(&self, mut value: impl FnMut(usize) -> [f32; 4]) -> [f32; 4] {
        let mut sum = [-0.0; 4];
        for (k, &weight) in self.weights[..self.count].iter().enumerate() {
            if weight != 0.0 {
                for (sum, value) in sum.iter_mut().zip(value(k)) {
                    *sum = weight.mul_add(value, *sum);
                }
            }
        }
        sum
    }
}

struct At(f32);

impl Weigh for At {
    type Output = Taps;

    #[inline(always)]
    fn with<const K: usize>(self, weights: impl Fn(f32) -> [f32; K]) -> Taps {
        let (whole, fraction) = split::<K>(self.0);
        let mut taps = Taps { first: whole as i64 - (K as i64 - 1) / 2, count: K, weights: [0.0; 4] };
        taps.weights[..K].copy_from_slice(&weights(fraction));
        taps
    }
}

/// Work that is compiled for each filter, and given its `K` weights as a function of [`split`]'s fraction.
pub trait Weigh {
    type Output;

    fn with<const K: usize>(self, weights: impl Fn(f32) -> [f32; K]) -> Self::Output;
}

/// Runs `work` with the weights of a filter, or of its derivative.
#[inline(always)]
pub fn weigh<W: Weigh>(filter: Filter, derivative: bool, work: W) -> W::Output {
    match (filter, derivative) {
        (Filter::Linear, false) => work.with(|t| [1.0 - t, t]),
        (Filter::Linear, true) => work.with(|_| [-1.0, 1.0]),
        (Filter::BSpline, false) => work.with(mirrored(b_spline, 1.0)),
        (Filter::BSpline, true) => work.with(mirrored(b_spline_slope, -1.0)),
        (Filter::CatmullRom, false) => work.with(mirrored(catmull_rom, 1.0)),
        (Filter::CatmullRom, true) => work.with(mirrored(catmull_rom_slope, -1.0)),
        _ => work.with(|_| [1.0]),
    }
}

/// For one tap, the texel that holds `x`. For more, the last texel whose centre is at or before `x`, and
/// how far `x` is past that centre.
#[inline(always)]
pub fn split<const K: usize>(x: f32) -> (f32, f32) {
    let x = if K == 1 { x } else { x - 0.5 };
    (x.floor(), x - x.floor())
}

/// A cubic's four weights, from the function for its first two.
#[inline(always)]
fn mirrored(half: impl Fn(f32, f32) -> [f32; 2], sign: f32) -> impl Fn(f32) -> [f32; 4] {
    #[inline(always)]
    move |t| {
        let u = 1.0 - t;
        let ([first, second], [fourth, third]) = (half(t, u), half(u, t));
        [first, second, sign * third, sign * fourth]
    }
}

#[inline(always)]
fn b_spline(t: f32, u: f32) -> [f32; 2] {
    [((u * u) * u) * (1.0 / 6.0), (t * t).mul_add(0.5f32.mul_add(t, -1.0), 2.0 / 3.0)]
}

#[inline(always)]
fn b_spline_slope(t: f32, u: f32) -> [f32; 2] {
    [-0.5 * (u * u), t * 1.5f32.mul_add(t, -2.0)]
}

#[inline(always)]
fn catmull_rom(t: f32, u: f32) -> [f32; 2] {
    [(-0.5 * t) * (u * u), (t * t).mul_add(1.5f32.mul_add(t, -2.5), 1.0)]
}

#[inline(always)]
fn catmull_rom_slope(t: f32, u: f32) -> [f32; 2] {
    [u * 1.5f32.mul_add(t, -0.5), t * 4.5f32.mul_add(t, -5.0)]
}
