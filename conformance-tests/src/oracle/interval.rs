//! Interval arithmetic that knows NaN and `f32` rounding.

use std::fmt::{self, Display};
use std::ops::{Add, Mul, Neg, Sub};

/// The numbers from `lo` to `hi`, and perhaps NaN. With `lo > hi` it holds no number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub lo: f64,
    pub hi: f64,
    pub nan: bool,
}

impl Interval {
    pub const EMPTY: Self = Self { lo: f64::INFINITY, hi: f64::NEG_INFINITY, nan: false };
    /// What the contract leaves unspecified.
    pub const ANY: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY, nan: true };

    pub fn of(value: impl Into<f64>) -> Self {
        let value = value.into();
        if value.is_nan() {
            Self { nan: true, ..Self::EMPTY }
        } else {
            Self { lo: value, hi: value, nan: false }
        }
    }

    pub fn contains(self, value: f64) -> bool {
        if value.is_nan() { self.nan } else { self.lo <= value && value <= self.hi }
    }

    pub fn has_numbers(self) -> bool {
        self.lo <= self.hi
    }

    pub fn is_finite(self) -> bool {
        self.lo.is_finite() && self.hi.is_finite() && !self.nan
    }

    pub fn middle(self) -> f64 {
        0.5 * (self.lo + self.hi)
    }

    pub fn width(self) -> f64 {
        self.hi - self.lo
    }

    /// The greatest magnitude of its finite ends.
    pub fn magnitude(self) -> f64 {
        [self.lo, self.hi]
            .into_iter()
            .filter(|end| end.is_finite())
            .fold(0.0, |most, end| end.abs().max(most))
    }

    pub fn union(self, other: Self) -> Self {
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi), nan: self.nan || other.nan }
    }

    pub fn widen(self, by: f64) -> Self {
        Self { lo: self.lo - by, hi: self.hi + by, ..self }
    }

    /// Widened by this share of its magnitude.
    pub fn widen_relative(self, share: f64) -> Self {
        self.widen(share * self.magnitude())
    }

    /// Its image under a function that never decreases.
    pub fn map(self, f: impl Fn(f64) -> f64) -> Self {
        if self.has_numbers() { Self { lo: f(self.lo), hi: f(self.hi), ..self } } else { self }
    }

    pub fn clamp(self, least: f64, most: f64) -> Self {
        self.map(|end| end.max(least).min(most))
    }

    pub fn abs(self) -> Self {
        self.clamp(0.0, f64::INFINITY).max((-self).clamp(0.0, f64::INFINITY))
    }

    pub fn max(self, other: Self) -> Self {
        self.combine(other, f64::max)
    }

    /// With its ends moved outwards to `f32`s, so that it holds the result of rounding any of its numbers.
    pub fn rounded(self) -> Self {
        if !self.has_numbers() {
            return self;
        }
        let (lo, hi) = (self.lo as f32, self.hi as f32);
        let lo = if f64::from(lo) > self.lo { lo.next_down() } else { lo };
        let hi = if f64::from(hi) < self.hi { hi.next_up() } else { hi };
        Self { lo: lo.into(), hi: hi.into(), ..self }
    }

    /// With its ends moved outwards to multiples of a power of two.
    pub fn on_grid(self, step: f64) -> Self {
        Self { lo: (self.lo / step).floor() * step, hi: (self.hi / step).ceil() * step, ..self }
    }

    /// `self · factor + term`, rounded once.
    pub fn fma(self, factor: Self, term: Self) -> Self {
        (self * factor + term).rounded()
    }

    /// The quotient, within the 2.5 ulp that OpenCL asks of a division.
    pub fn over(self, divisor: Self) -> Self {
        if divisor.contains(0.0) {
            return Self::ANY;
        }
        self.combine(divisor, |a, b| a / b).widen_relative(5.0 * super::ROUNDING)
    }

    /// Its ends, and the multiples of `spacing` between them.
    pub fn stops(self, spacing: f64) -> impl Iterator<Item = f64> + Clone {
        let first = (self.lo / spacing).floor() + 1.0;
        let between = (0..).map(move |k| (first + f64::from(k)) * spacing).take_while(move |&x| x < self.hi);
        [self.lo].into_iter().chain(between).chain((self.lo < self.hi).then_some(self.hi))
    }

    /// The results of an operation that has its extremes at the ends of its operands.
    fn combine(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let nan = Self { nan: self.nan || other.nan, ..Self::EMPTY };
        if self == Self::ANY || other == Self::ANY {
            Self::ANY
        } else if self.has_numbers() && other.has_numbers() {
            let ends = [(self.lo, other.lo), (self.lo, other.hi), (self.hi, other.lo), (self.hi, other.hi)];
            ends.into_iter().fold(nan, |all, (a, b)| all.union(Self::of(operation(a, b))))
        } else {
            nan
        }
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |a, b| a + b)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, |a, b| a - b)
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.combine(other, |a, b| a * b)
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo, ..self }
    }
}

impl Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lo, hi, nan } = *self;
        let or_nan = if nan { " or NaN" } else { "" };
        if *self == Self::ANY {
            f.write_str("anything")
        } else if !self.has_numbers() {
            f.write_str("NaN")
        } else if lo == hi {
            write!(f, "{lo:?}{or_nan}")
        } else if self.width() < super::ROUNDING * self.magnitude() {
            write!(f, "[{lo:?}, {hi:?}]{or_nan}")
        } else {
            write!(f, "[{:?}, {:?}]{or_nan}", lo as f32, hi as f32)
        }
    }
}
