//! A finite number with a bound on its error: quicker than an [`Interval`], for sums of very many terms.

use std::ops::{Add, Mul, Sub};

use super::Interval;

#[derive(Clone, Copy, Debug)]
pub struct Near {
    pub value: f64,
    pub error: f64,
}

impl Near {
    pub const fn of(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    pub fn magnitude(self) -> f64 {
        self.value.abs() + self.error
    }

    pub fn widen(self, by: f64) -> Self {
        Self { error: self.error + by, ..self }
    }

    pub fn widen_relative(self, share: f64) -> Self {
        self.widen(share * self.magnitude())
    }

    /// Its error is infinite if the divisor may be 0.
    pub fn over(self, divisor: Self) -> Self {
        let (value, least) = (self.value / divisor.value, (divisor.value.abs() - divisor.error).max(0.0));
        Self { value, error: (self.error + value.abs() * divisor.error) / least }
    }
}

impl From<Near> for Interval {
    fn from(near: Near) -> Self {
        Self::of(near.value).widen(near.error)
    }
}

impl Add for Near {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, error: self.error + other.error }
    }
}

impl Sub for Near {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self { value: -other.value, ..other }
    }
}

impl Mul for Near {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self {
            value: self.value * other.value,
            error: self.magnitude() * other.error + self.error * other.value.abs(),
        }
    }
}
