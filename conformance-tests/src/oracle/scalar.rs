//! What the bits of an array's element mean, and which a store may leave.

use std::fmt::{self, Display};

use itertools::Itertools;
use texelle_core::{Rounding, Scalar, bf16, f16};

use super::Interval;

/// The whole number that an element is, unless it is a float.
pub fn integer(scalar: Scalar, bits: u64) -> Option<i128> {
    let spare = 64 - 8 * scalar.bytes();
    let signed = i128::from((bits << spare) as i64 >> spare);
    scalar.is_integer().then_some(if scalar.is_signed() { signed } else { bits.into() })
}

/// The number that an element is, or the nearest `f64`.
pub fn number(scalar: Scalar, bits: u64) -> f64 {
    match (scalar, integer(scalar, bits)) {
        (_, Some(whole)) => whole as f64,
        (Scalar::F16, _) => f16::from_bits(bits as u16).into(),
        (Scalar::Bf16, _) => f32::from_bits((bits as u32) << 16).into(),
        (Scalar::F32, _) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The element of an integer type that is nearest to a whole number.
pub fn saturate(scalar: Scalar, whole: i128) -> u64 {
    let count = 1i128 << (8 * scalar.bytes());
    let least = if scalar.is_signed() { -count / 2 } else { 0 };
    whole.clamp(least, least + count - 1).rem_euclid(count) as u64
}

/// The element that a store of `value` leaves.
pub fn element(scalar: Scalar, value: f64, rounding: Rounding) -> u64 {
    match scalar {
        Scalar::F16 => f16::from_f32(value as f32).to_bits().into(),
        Scalar::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        _ if rounding == Rounding::TiesAway => saturate(scalar, value.round() as i128),
        _ => saturate(scalar, value.round_ties_even() as i128),
    }
}

/// An element in another type, with no arithmetic between.
pub fn converted(from: Scalar, bits: u64, to: Scalar, rounding: Rounding) -> u64 {
    match integer(from, bits) {
        _ if from == to => bits,
        Some(whole) if to.is_integer() => saturate(to, whole),
        Some(whole) if to != Scalar::F64 => element(to, (whole as f32).into(), rounding),
        _ => element(to, number(from, bits), rounding),
    }
}

/// What an element of a target may be.
#[derive(Clone, Debug, PartialEq)]
pub enum Allowance {
    /// Any number in an interval.
    Within(Interval),
    /// The bits of one of a few elements.
    OneOf(Vec<u64>),
}

impl Allowance {
    /// What a store of any of these values leaves.
    pub fn of_store(to: Scalar, value: Interval, rounding: Rounding) -> Self {
        let stored = |value: f64| number(to, element(to, value, rounding));
        let numbers = Interval { nan: false, ..value }.map(stored);
        Self::Within(match value {
            Interval::ANY => value,
            Interval { nan: true, .. } => numbers.union(Interval::of(stored(f64::NAN))),
            _ => numbers,
        })
    }

    /// Any of these elements, which came from the type `from`. Only a NaN that changes its type has any payload.
    pub fn of_elements(from: Scalar, to: Scalar, elements: impl IntoIterator<Item = u64>) -> Self {
        if from == to || to.is_integer() {
            return Self::OneOf(elements.into_iter().collect());
        }
        let numbers = elements.into_iter().map(|bits| Interval::of(number(to, bits)));
        Self::Within(numbers.fold(Interval::EMPTY, Interval::union))
    }

    pub fn allows(&self, scalar: Scalar, bits: u64) -> bool {
        match self {
            Self::Within(interval) => interval.contains(number(scalar, bits)),
            Self::OneOf(elements) => elements.contains(&bits),
        }
    }

    pub fn show(&self, scalar: Scalar) -> String {
        match self {
            Self::Within(interval) => interval.to_string(),
            Self::OneOf(elements) => elements.iter().take(8).map(|&bits| Shown(scalar, bits)).join(" or "),
        }
    }
}

/// An element, to print in full.
pub struct Shown(pub Scalar, pub u64);

impl Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (integer(self.0, self.1), number(self.0, self.1)) {
            (Some(whole), _) => write!(f, "{whole}"),
            (_, value) if value.is_nan() => write!(f, "NaN ({:#x})", self.1),
            (_, value) => write!(f, "{value:?}"),
        }
    }
}
