//! Eight lanes in registers: their loads, their decoding and their sums.

use std::arch::x86_64::*;

use bytemuck::{Pod, cast};
use texelle_core::backend::exact::srgb_values;

use crate::lanes::{Float, GROUP, Lanes};

// The types that there are kernels for, as constant parameters.
pub const U8: u8 = 0;
pub const SRGB: u8 = 1;
pub const U16: u8 = 2;
pub const I16: u8 = 3;
pub const F16: u8 = 4;
pub const I32: u8 = 5;
pub const F32: u8 = 6;
pub const F64: u8 = 7;

/// The bytes of one channel of a type.
pub const fn size(kind: u8) -> usize {
    [1, 1, 2, 2, 2, 4, 4, 8][kind as usize]
}

#[inline(always)]
pub fn of_group<T: Copy>(lanes: &Lanes<T>, group: usize) -> [T; GROUP] {
    lanes.as_chunks().0[group]
}

/// A number for each lane of a group: one register of `f32`s, or two of `f64`s.
#[derive(Clone, Copy)]
pub struct Eight<R>(pub [R; GROUP]);

impl<R: Float> Eight<R> {
    const SINGLE: bool = size_of::<R>() == 4;

    #[inline(always)]
    pub fn splat(value: R) -> Self {
        Self([value; GROUP])
    }

    /// `registers` has the size of this type.
    #[inline(always)]
    fn of(registers: impl Pod) -> Self {
        Self(cast(registers))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn of_integers(integers: __m256i) -> Self {
        let [low, high]: [__m128i; 2] = cast(integers);
        if Self::SINGLE {
            Self::of(_mm256_cvtepi32_ps(integers))
        } else {
            Self::of([_mm256_cvtepi32_pd(low), _mm256_cvtepi32_pd(high)])
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn of_floats(floats: __m256) -> Self {
        let [low, high]: [__m128; 2] = cast(floats);
        if Self::SINGLE { Self::of(floats) } else { Self::of([_mm256_cvtps_pd(low), _mm256_cvtps_pd(high)]) }
    }

    /// With `value` in the lanes that a mask has a bit for.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn painted(self, mask: u8, value: R) -> Self {
        // Each lane's bit is shifted into its sign.
        if Self::SINGLE {
            let signs = _mm256_sllv_epi32(
                _mm256_set1_epi32(mask.into()),
                _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24),
            );
            return Self::of(_mm256_blendv_ps(cast(self.0), cast([value; GROUP]), cast(signs)));
        }
        let half = |old: __m256d, mask: u8| {
            let signs =
                _mm256_sllv_epi64(_mm256_set1_epi64x(mask.into()), _mm256_setr_epi64x(63, 62, 61, 60));
            _mm256_blendv_pd(old, cast([value; 4]), cast(signs))
        };
        let [low, high] = cast(self.0);
        Self::of([half(low, mask), half(high, mask >> 4)])
    }

    /// With `other` in the lanes where `mask` is negative.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn or(self, mask: __m256i, other: Self) -> Self {
        if Self::SINGLE {
            return Self::of(_mm256_blendv_ps(cast(self.0), cast(other.0), cast(mask)));
        }
        let ([own, other], masks): ([[__m256d; 2]; 2], [__m128i; 2]) = (cast([self.0, other.0]), cast(mask));
        let half =
            |half: usize| _mm256_blendv_pd(own[half], other[half], cast(_mm256_cvtepi32_epi64(masks[half])));
        Self::of([half(0), half(1)])
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn times(self, factor: R) -> Self {
        self.times_plus(Self::splat(factor), Self::splat(-R::ZERO))
    }

    /// A fused multiply-add.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub fn times_plus(self, factors: Self, addends: Self) -> Self {
        addends.plus(factors.0, self, false)
    }

    /// One step of an ordered sum. With `skips`, it leaves out weights of zero.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn plus(self, weights: [R; GROUP], terms: Self, skips: bool) -> Self {
        if Self::SINGLE {
            let (sum, weights) = (cast(self.0), cast(weights));
            let with_term = _mm256_fmadd_ps(weights, cast(terms.0), sum);
            let skipped = _mm256_cmp_ps::<_CMP_EQ_OQ>(weights, _mm256_setzero_ps());
            return Self::of(if skips { _mm256_blendv_ps(with_term, sum, skipped) } else { with_term });
        }
        let [sums, weights, terms]: [[__m256d; 2]; 3] = cast([self.0, weights, terms.0]);
        let half = |half: usize| {
            let with_term = _mm256_fmadd_pd(weights[half], terms[half], sums[half]);
            let skipped = _mm256_cmp_pd::<_CMP_EQ_OQ>(weights[half], _mm256_setzero_pd());
            if skips { _mm256_blendv_pd(with_term, sums[half], skipped) } else { with_term }
        };
        Self::of([half(0), half(1)])
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn add<R: Float, const C: usize>(
    sums: &mut [Eight<R>; C],
    weights: [R; GROUP],
    terms: [Eight<R>; C],
    skips: bool,
) {
    for channel in 0..C {
        sums[channel] = sums[channel].plus(weights, terms[channel], skips);
    }
}

/// What each lane has loaded, cut into words: register `w` holds word `w` of every lane. An `f64` is a word of its
/// own, and takes two registers.
type Loaded = [__m256i; 8];

/// # Safety
///
/// So many bytes can be read at each offset from `first`.
#[inline(always)]
pub unsafe fn load(first: *const u8, offsets: &[i32; GROUP], bytes: usize, kind: u8) -> Loaded {
    /// Some bytes, and then zeros.
    #[inline(always)]
    unsafe fn read<T: Pod>(from: *const u8, bytes: usize) -> T {
        let mut word = T::zeroed();
        // SAFETY: the caller promises the bytes.
        unsafe { from.copy_to_nonoverlapping((&raw mut word).cast(), bytes.min(size_of::<T>())) };
        word
    }

    // SAFETY: the caller promises the bytes, and only kernels with AVX2 call this.
    unsafe {
        let mut loaded = [_mm256_setzero_si256(); 8];
        macro_rules! lanes {
            ($set:ident, $skipped:expr, $($lane:expr),*) => {
                $set($(read(first.wrapping_offset(offsets[$lane] as isize).add($skipped), bytes - $skipped)),*)
            };
        }
        if kind == F64 && bytes == 8 {
            [loaded[0], loaded[1]] =
                [lanes!(_mm256_setr_epi64x, 0, 0, 1, 2, 3), lanes!(_mm256_setr_epi64x, 0, 4, 5, 6, 7)];
        } else if kind == F64 {
            for pair in 0..bytes / 16 {
                for half in 0..2 {
                    let even = lanes!(_mm256_setr_m128i, 16 * pair, 4 * half, 4 * half + 2);
                    let odd = lanes!(_mm256_setr_m128i, 16 * pair, 4 * half + 1, 4 * half + 3);
                    loaded[4 * pair + half] = _mm256_unpacklo_epi64(even, odd);
                    loaded[4 * pair + 2 + half] = _mm256_unpackhi_epi64(even, odd);
                }
            }
        } else if bytes <= 4 {
            loaded[0] = lanes!(_mm256_setr_epi32, 0, 0, 1, 2, 3, 4, 5, 6, 7);
        } else if bytes <= 8 {
            // As doubles, each second word is loaded straight into its half of a register.
            let low = _mm256_castpd_ps(lanes!(_mm256_setr_pd, 0, 0, 1, 4, 5));
            let high = _mm256_castpd_ps(lanes!(_mm256_setr_pd, 0, 2, 3, 6, 7));
            loaded[0] = cast(_mm256_shuffle_ps::<0b10_00_10_00>(low, high));
            loaded[1] = cast(_mm256_shuffle_ps::<0b11_01_11_01>(low, high));
        } else {
            let (a, b) = (lanes!(_mm256_setr_m128i, 0, 0, 4), lanes!(_mm256_setr_m128i, 0, 1, 5));
            let (c, d) = (lanes!(_mm256_setr_m128i, 0, 2, 6), lanes!(_mm256_setr_m128i, 0, 3, 7));
            let low = [_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)];
            let high = [_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)];
            [loaded[0], loaded[1]] =
                [_mm256_unpacklo_epi64(low[0], low[1]), _mm256_unpackhi_epi64(low[0], low[1])];
            [loaded[2], loaded[3]] =
                [_mm256_unpacklo_epi64(high[0], high[1]), _mm256_unpackhi_epi64(high[0], high[1])];
        }
        loaded
    }
}

/// The taps of one of the loaded texels, in the order of their bytes.
#[inline]
#[target_feature(enable = "avx2,f16c")]
pub fn decode<R: Float, const KIND: u8, const C: usize>(
    loaded: &Loaded,
    texel: usize,
    least: i32,
) -> [Eight<R>; C] {
    let mut taps = [Eight::splat(R::ZERO); C];
    for (channel, tap) in taps.iter_mut().enumerate() {
        let (byte, bits) = ((texel * C + channel) * size(KIND), 8 * size(KIND) as i32);
        let (word, spare) = (loaded[byte / 4], _mm_cvtsi32_si128(32 - bits));
        let on_top = _mm256_sll_epi32(word, _mm_cvtsi32_si128(32 - bits - 8 * (byte % 4) as i32));
        let unsigned = _mm256_srl_epi32(on_top, spare);
        *tap = match KIND {
            F64 => Eight::of([word, loaded[byte / 4 + 1]]),
            F32 => Eight::of_floats(cast(word)),
            I32 => Eight::of_integers(word),
            I16 => Eight::of_integers(_mm256_max_epi32(
                _mm256_sra_epi32(on_top, spare),
                _mm256_set1_epi32(least),
            )),
            F16 => {
                let [low, high]: [__m128i; 2] = cast(unsigned);
                Eight::of_floats(_mm256_cvtph_ps(_mm_packus_epi32(low, high)))
            }
            SRGB if channel < 3 => {
                // SAFETY: a code of eight bits is within the table.
                Eight::of_floats(unsafe { _mm256_i32gather_ps::<4>(srgb_values().as_ptr(), unsigned) })
            }
            _ => Eight::of_integers(unsigned),
        };
    }
    taps
}
