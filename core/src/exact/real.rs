//! The two types that exact arithmetic works in.

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::COORDINATE_LIMIT;
use crate::Number;

/// `f32` or `f64`. Each method is the standard library's of its name.
#[expect(missing_docs, reason = "the standard library documents them")]
pub trait Real:
    sealed::Sealed
    + Number
    + Debug
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const MAX: Self;
    const EPSILON: Self;
    const MANTISSA_DIGITS: u32;

    /// The nearest value to `value`.
    fn of(value: f64) -> Self;
    fn to_f64(self) -> f64;
    /// It as an `i32`, towards zero and saturated.
    fn to_i32(self) -> i32;
    /// It as an `i32`, towards zero and within [`COORDINATE_LIMIT`]. NaN is the lower limit. Unlike
    /// [`to_i32`](Self::to_i32), this vectorises.
    fn to_texel(self) -> i32;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn floor(self) -> Self;
    fn round_ties_even(self) -> Self;
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn is_finite(self) -> bool;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

macro_rules! real {
    ($type:ty, $(fn $name:ident($($argument:ident),*) -> $result:ty;)*) => {
        impl Real for $type {
            const MAX: Self = <$type>::MAX;
            const EPSILON: Self = <$type>::EPSILON;
            const MANTISSA_DIGITS: u32 = <$type>::MANTISSA_DIGITS;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as _
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn to_i32(self) -> i32 {
                self as i32
            }

            #[inline(always)]
            fn to_texel(self) -> i32 {
                let limit = Self::from(COORDINATE_LIMIT);
                // SAFETY: it is no NaN, and the limit is an `i32`.
                unsafe { self.max(-limit).min(limit).to_int_unchecked() }
            }

            $(
                #[inline(always)]
                fn $name(self, $($argument: Self),*) -> $result {
                    <$type>::$name(self, $($argument),*)
                }
            )*
        }
    };
    ($($type:ty)*) => {$(
        real! {
            $type,
            fn mul_add(factor, addend) -> Self;
            fn floor() -> Self;
            fn round_ties_even() -> Self;
            fn abs() -> Self;
            fn min(other) -> Self;
            fn max(other) -> Self;
            fn is_finite() -> bool;
        }
    )*};
}

real!(f32 f64);

/// What every tap is multiplied by when a blend is tried again. No filter's weights add up to 1 over this.
pub const HEADROOM: f64 = 1.0 / 64.0;

/// The value of a blend that was not finite, from the same blend of taps times [`HEADROOM`].
///
/// Taps near the greatest float, which is a common mark for missing data, can overflow on the way to a sum that
/// fits. If the second try is not finite either, a tap was not.
#[inline(always)]
pub fn after_overflow<R: Real>(second_try: R) -> R {
    let most = R::MAX * R::of(HEADROOM);
    if second_try.is_finite() { second_try.max(-most).min(most) * R::of(1.0 / HEADROOM) } else { second_try }
}
