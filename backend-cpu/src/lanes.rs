//! Work is done for many texels at once, each in a *lane* of an array, so that its loops vectorise.

use std::ops::Range;

use texelle_core::backend::exact::Real;

use crate::simd::vectorized;

/// How many lanes there are: one for each bit of a [`Mask`].
pub const LANES: usize = Mask::BITS as usize;

/// Lanes that are taken or skipped together, because they share a register.
pub const GROUP: usize = 8;

/// Something for each lane.
pub type Lanes<T> = [T; LANES];

/// Something that starts a line of the cache, so that no register's worth of its lanes lies in two.
#[repr(align(64))]
pub struct CacheAligned<T>(pub T);

/// A set of lanes.
pub type Mask = u64;

/// `f32` or `f64`, with the conversions that loads and stores need.
pub trait Float: Real {
    const ZERO: Self;
    const ONE: Self;

    /// The nearest value, which going through `f64` would miss by rounding twice.
    fn of_i64(value: i64) -> Self;
    fn of_u64(value: u64) -> Self;

    /// # Safety
    ///
    /// It is a whole number that fits.
    unsafe fn to_i64_unchecked(self) -> i64;

    /// The nearest integer, with ties away from zero.
    fn round(self) -> Self;

    /// The nearest integer to a magnitude under 2²², in the low 16 bits. Unlike a cast, this vectorises.
    fn nearest_short(self) -> u32;

    /// `max` for a `least` that is not NaN, in one instruction.
    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        if self > least { self } else { least }
    }

    /// `min` for a `most` that is not NaN, in one instruction.
    #[inline(always)]
    fn at_most(self, most: Self) -> Self {
        if self < most { self } else { most }
    }
}

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Float for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn of_i64(value: i64) -> Self {
                value as _
            }

            #[inline(always)]
            fn of_u64(value: u64) -> Self {
                value as _
            }

            #[inline(always)]
            unsafe fn to_i64_unchecked(self) -> i64 {
                // SAFETY: the two methods have one contract.
                unsafe { self.to_int_unchecked() }
            }

            #[inline(always)]
            fn round(self) -> Self {
                <$type>::round(self)
            }

            #[inline(always)]
            fn nearest_short(self) -> u32 {
                // Floats of this size are whole numbers, so the addition rounds.
                (self + (3u64 << (<$type>::MANTISSA_DIGITS - 2)) as Self).to_bits() as u32
            }
        }
    )*};
}

floats!(f32 f64);

/// The lanes that pass a test.
#[inline(always)]
pub fn mask_where(test: impl Fn(usize) -> bool) -> Mask {
    let mut flags = [0u8; LANES];
    for (lane, flag) in flags.iter_mut().enumerate() {
        *flag = if test(lane) { 0xff } else { 0 };
    }
    let mut mask = 0;
    for (part, &flags) in flags.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 CPU has SSE2.
        #[cfg(target_arch = "x86_64")]
        let bits = unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(flags)) };
        #[cfg(not(target_arch = "x86_64"))]
        let bits = (0..16).fold(0, |bits, lane| bits | i32::from(flags[lane] & 1) << lane);
        mask |= (bits as Mask) << (16 * part);
    }
    mask
}

/// The lanes that lie in a range, which is within the limits of taps.
#[inline(always)]
pub fn mask_within(lanes: &Lanes<i32>, range: Range<i64>) -> Mask {
    // Unsigned, what is before the start is far beyond the end.
    let (past_start, count) = (
        |lane: usize| lanes[lane].wrapping_sub(range.start as i32) as u32,
        (range.end - range.start).max(0) as u32,
    );
    let (mut least, mut most) = (u32::MAX, 0);
    for lane in 0..LANES {
        (least, most) = (least.min(past_start(lane)), most.max(past_start(lane)));
    }
    match (least < count, most < count) {
        (_, true) => Mask::MAX,
        (false, _) => 0,
        _ => mask_where(
            #[inline(always)]
            |lane| past_start(lane) < count,
        ),
    }
}

/// The lanes of a mask, in order.
#[inline(always)]
pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The groups that have a lane in a mask, in order.
#[inline(always)]
pub fn groups_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let group = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES / GROUP)?;
        mask &= !(0xff << (GROUP * group));
        Some(group)
    })
}

/// Sets the lanes of a mask to one value.
#[inline(always)]
pub fn paint<T: Copy>(mask: Mask, value: T, lanes: &mut Lanes<T>) {
    #[inline(always)]
    fn inline<T: Copy>(mask: Mask, value: T, lanes: &mut Lanes<T>) {
        // Were it seen to keep what is there, it would become a masked store, which some CPUs do very slowly.
        let before = *std::hint::black_box(&*lanes);
        for (half, lanes) in lanes.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let bits = (mask >> (32 * half)) as u32;
            for (lane, new) in lanes.iter_mut().enumerate() {
                *new = if bits & 1 << lane != 0 { value } else { before[32 * half + lane] };
            }
        }
    }
    if mask != 0 {
        vectorized!(inline::<T>, mask, value, lanes);
    }
}
