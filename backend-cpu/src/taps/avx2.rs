//! The nested sum in AVX2 registers, for the commonest types.
//!
//! A group of eight lanes goes from its taps' bytes to its sums at once. Where all its taps are inside and a row of
//! them lies together, each lane loads that row in one piece. Elsewhere it loads them one by one.

use std::arch::x86_64::*;
use std::array;

use bytemuck::{Pod, cast};
use texelle_core::Scalar;
use texelle_core::backend::exact::srgb_values;

use super::Taps;
use crate::addressing::Level;
use crate::elements::{Channel, Code};
use crate::lanes::{Float, GROUP, Lanes, Mask, groups_of};
use crate::simd::has_avx2;

// The types that there are kernels for, as constant parameters.
const U8: u8 = 0;
const SRGB: u8 = 1;
const U16: u8 = 2;
const I16: u8 = 3;
const F16: u8 = 4;
const I32: u8 = 5;
const F32: u8 = 6;
const F64: u8 = 7;

/// The bytes of one channel of a type.
const fn size(kind: u8) -> usize {
    [1, 1, 2, 2, 2, 4, 4, 8][kind as usize]
}

/// Some channels of a level that follow each other in each texel.
struct Job<'a, R> {
    taps: &'a Taps<R>,
    /// The place of the first channel in the first texel.
    first: *const u8,
    strides: [isize; 4],
    /// The least code, which matters to snorm.
    least: i32,
    /// Each one's border, as a tap.
    border: [R; 4],
    /// Where each one's sums go.
    order: [usize; 4],
}

type Kernel<R> = unsafe fn(&Job<'_, R>, Mask, &mut [Lanes<R>]);

/// Sets the sums of the channel `first` and perhaps of some after it, and says of how many: 0 if it has no kernel.
pub fn blend<R: Float>(
    taps: &mut Taps<R>,
    level: &Level<'_>,
    first: usize,
    border: &dyn Fn(usize) -> R,
    sums: &mut [Lanes<R>],
) -> usize {
    let (elements, single) = (level.elements(), size_of::<R>() == 4);
    let Channel { code, mut part, .. } = elements.channel(first);
    // All channels of a texel of bytes come from one load.
    let whole =
        elements.texel().filter(|texel| single && first == 0 && (texel.bytes, part.bytes) == (sums.len(), 1));
    let count = whole.map_or(1, |texel| texel.bytes);
    macro_rules! kernels {
        ($kind:ident, $channels:literal) => {
            [
                inside::<R, $kind, $channels, 2>,
                inside::<R, $kind, $channels, 4>,
                anywhere::<R, $kind, $channels>,
            ]
        };
    }
    let kernels: [Kernel<R>; 3] = match (code, count) {
        _ if !has_avx2() => return 0,
        (Code::Number(Scalar::U8), 1) => kernels!(U8, 1),
        (Code::Number(Scalar::U16), _) => kernels!(U16, 1),
        (Code::Number(Scalar::I16) | Code::Snorm16, _) => kernels!(I16, 1),
        (Code::Number(Scalar::F32), _) => kernels!(F32, 1),
        _ if const { size_of::<R>() == 8 } => match code {
            Code::Number(Scalar::I32) => kernels!(I32, 1),
            Code::Number(Scalar::F64) => kernels!(F64, 1),
            _ => return 0,
        },
        (Code::Number(Scalar::U8), 2) => kernels!(U8, 2),
        (Code::Number(Scalar::U8), 3) => kernels!(U8, 3),
        (Code::Number(Scalar::U8), 4) => kernels!(U8, 4),
        (Code::Srgb, 3) => kernels!(SRGB, 3),
        (Code::Srgb, 4) => kernels!(SRGB, 4),
        (Code::Number(Scalar::F16), _) => kernels!(F16, 1),
        _ => return 0,
    };
    // Blue comes first in BGRA.
    let order = if whole.is_some() && part.offset > 0 { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
    part = whole.unwrap_or(part);

    let [x, y, _] = &taps.axes;
    let in_rows =
        elements.strides()[0] == part.bytes as isize && matches!((x.count, y.count), (2, 2) | (4, 4));
    let others = whole_groups(!taps.border & if in_rows { !taps.inside } else { Mask::MAX });
    let in_rows = whole_groups(!taps.border) & !others;
    taps.find_offsets(level, in_rows, others);
    let job = Job {
        taps,
        first: elements.as_ptr().wrapping_offset(part.offset),
        strides: elements.strides(),
        least: if code == Code::Snorm16 { -32767 } else { i32::MIN },
        border: array::from_fn(|channel| {
            if others != 0 && channel < count { border(first + order[channel]) } else { R::ZERO }
        }),
        order,
    };
    // SAFETY: the CPU has the kernels' features, they are for these channels, and the lanes have their offsets.
    unsafe {
        if in_rows != 0 {
            kernels[usize::from(taps.axes[0].count == 4)](&job, in_rows, sums);
        }
        if others != 0 {
            kernels[2](&job, others, sums);
        }
    }
    count
}

/// All lanes of the groups that have one in a mask.
fn whole_groups(mask: Mask) -> Mask {
    const LOW: Mask = Mask::MAX / 255 * 0x7f;
    // Adding carries any of a byte's low bits into its top one.
    (((((mask & LOW) + LOW) | mask) & !LOW) >> 7) * 255
}

/// Sums `C` channels with `K` taps along x and y, and along z if there is more than one.
///
/// # Safety
///
/// The channels are of this kind and fill their texels, which touch along x. The lanes' `starts` are found.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn inside<R: Float, const KIND: u8, const C: usize, const K: usize>(
    job: &Job<'_, R>,
    lanes: Mask,
    sums: &mut [Lanes<R>],
) {
    let ([x, y, z], [_, down, deep, _]) = (&job.taps.axes, job.strides);
    // No product of a linear weight with an unsigned code changes a sum's bits by being added rather than skipped.
    let skips = !(K == 2 && KIND <= U16);
    for group in groups_of(lanes) {
        let (starts, mut sum) = (of_group(&job.taps.starts, group), [Eight::splat(-R::ZERO); C]);
        for k in 0..z.count {
            let mut slice = [Eight::splat(-R::ZERO); C];
            for j in 0..K {
                let (first, mut row) = (
                    job.first.wrapping_offset(k as isize * deep + j as isize * down),
                    [Eight::splat(-R::ZERO); C],
                );
                // SAFETY: each start has a box of taps after it.
                let loaded = unsafe { load(first, &starts, K * C * size(KIND), KIND) };
                for i in 0..K {
                    add(
                        &mut row,
                        of_group(&x.weights[i], group),
                        decode::<R, KIND, C>(&loaded, i, job.least),
                        skips,
                    );
                }
                add(&mut slice, of_group(&y.weights[j], group), row, skips);
            }
            if z.count == 1 {
                sum = slice;
                break;
            }
            add(&mut sum, of_group(&z.weights[k], group), slice, skips);
        }
        store(sum, job, group, sums);
    }
}

/// Sums `C` channels with any taps.
///
/// # Safety
///
/// The channels are of this kind and follow each other. The lanes' `offsets` are found.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn anywhere<R: Float, const KIND: u8, const C: usize>(
    job: &Job<'_, R>,
    lanes: Mask,
    sums: &mut [Lanes<R>],
) {
    let [x, y, z] = &job.taps.axes;
    let plus = |a: [isize; GROUP], b: [isize; GROUP]| -> [isize; GROUP] {
        let [a, b]: [[__m256i; 2]; 2] = cast([a, b]);
        cast([_mm256_add_epi64(a[0], b[0]), _mm256_add_epi64(a[1], b[1])])
    };
    for group in groups_of(lanes) {
        let mut sum = [Eight::splat(-R::ZERO); C];
        for k in 0..z.count {
            let mut slice = [Eight::splat(-R::ZERO); C];
            for j in 0..y.count {
                let (start, mut row) = (
                    plus(of_group(&y.offsets[j], group), of_group(&z.offsets[k], group)),
                    [Eight::splat(-R::ZERO); C],
                );
                for i in 0..x.count {
                    // SAFETY: the offsets along all axes add up to that of a texel.
                    let loaded = unsafe {
                        load(job.first, &plus(start, of_group(&x.offsets[i], group)), C * size(KIND), KIND)
                    };
                    let mut taps = decode::<R, KIND, C>(&loaded, 0, job.least);
                    let border = (job.taps.border_of([i, j, k]) >> (GROUP * group)) as u8;
                    if border != 0 {
                        (0..C).for_each(|channel| {
                            taps[channel] = taps[channel].painted(border, job.border[channel])
                        });
                    }
                    add(&mut row, of_group(&x.weights[i], group), taps, true);
                }
                add(&mut slice, of_group(&y.weights[j], group), row, true);
            }
            add(&mut sum, of_group(&z.weights[k], group), slice, true);
        }
        store(sum, job, group, sums);
    }
}

#[inline(always)]
fn of_group<T: Copy>(lanes: &Lanes<T>, group: usize) -> [T; GROUP] {
    lanes.as_chunks().0[group]
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn store<R: Float, const C: usize>(
    sum: [Eight<R>; C],
    job: &Job<'_, R>,
    group: usize,
    sums: &mut [Lanes<R>],
) {
    for channel in 0..C {
        sums[job.order[channel]].as_chunks_mut().0[group] = sum[channel].0;
    }
}

/// A number for each lane of a group: one register of `f32`s, or two of `f64`s.
#[derive(Clone, Copy)]
struct Eight<R>([R; GROUP]);

impl<R: Float> Eight<R> {
    const SINGLE: bool = size_of::<R>() == 4;

    #[inline(always)]
    fn splat(value: R) -> Self {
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
    fn painted(self, mask: u8, value: R) -> Self {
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
fn add<R: Float, const C: usize>(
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
unsafe fn load(first: *const u8, offsets: &[isize; GROUP], bytes: usize, kind: u8) -> Loaded {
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
                $set($(read(first.offset(offsets[$lane]).add($skipped), bytes - $skipped)),*)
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
            let (low, high) = (
                cast(lanes!(_mm256_setr_epi64x, 0, 0, 1, 4, 5)),
                cast(lanes!(_mm256_setr_epi64x, 0, 2, 3, 6, 7)),
            );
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
fn decode<R: Float, const KIND: u8, const C: usize>(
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
            // SAFETY: a code of eight bits is within the table.
            SRGB if channel < 3 => {
                Eight::of_floats(unsafe { _mm256_i32gather_ps::<4>(srgb_values().as_ptr(), unsigned) })
            }
            _ => Eight::of_integers(unsigned),
        };
    }
    taps
}
