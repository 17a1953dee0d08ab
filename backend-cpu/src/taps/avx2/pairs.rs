//! The kernels of the [linear filter](super::linear), from a group's pairs of taps to its results.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::linear::{Linear, Pairs};
use super::registers::*;
use crate::lanes::{Float, GROUP, LANES, Lanes, Mask, groups_of};
use crate::positions::Positions;

/// The packed channels of a level, from `channel` on, at a patch's positions.
pub struct Job<'a, R> {
    pub linear: &'a Linear<'a, R>,
    pub positions: &'a Positions<R>,
    pub pairs: &'a Pairs,
    pub channel: usize,
    /// Their place in the level's first texel.
    pub first: *const u8,
}

/// Two taps along an axis, or two sums of them, in `C` channels.
type Pair<R, const C: usize> = [[Eight<R>; C]; 2];

/// The bytes that an inner lane loads for a pair of texels of this size: one whole word, which may reach past the pair.
pub const fn inner_load(texel: usize) -> usize {
    if texel < 2 { 4 } else { (2 * texel).next_power_of_two() }
}

/// The nested sum of the pairs that an expression gives for each `j` along y and `k` along z.
macro_rules! nested_sum {
    ($weights:expr, $has_z:expr, $skips:expr, |$j:ident, $k:ident| $pair:expr) => {{
        let [x, y, z] = $weights;
        macro_rules! row {
            ($at:expr) => {{
                let [$j, $k] = $at;
                weighted(x, $pair, $skips)
            }};
        }
        let near = weighted(y, [row!([0, 0]), row!([1, 0])], $skips);
        if $has_z {
            weighted(z, [near, weighted(y, [row!([0, 1]), row!([1, 1])], $skips)], $skips)
        } else {
            near
        }
    }};
}

/// Writes `values`, or with `TEXELS` those.
///
/// # Safety
///
/// As for [`Job::pair`], in each group of `lanes`.
#[target_feature(enable = "avx2,fma,f16c")]
pub unsafe fn blend<R: Float, const KIND: u8, const C: usize, const OUTER: bool, const TEXELS: bool>(
    job: &Job<'_, R>,
    lanes: Mask,
    values: &mut [Lanes<R>],
    texels: &mut [u8],
) -> bool {
    let (linear, has_z) = (job.linear, job.linear.level.axes().len() == 3);
    let texels = &mut texels[..if TEXELS { LANES * C } else { 0 }];
    // No product of a linear weight with an unsigned code changes a sum's bits by being added rather than skipped.
    let (skips, mut zero_if_finite) = (KIND > U16, Eight::splat(R::ZERO));
    for group in groups_of(lanes) {
        // SAFETY: the two functions have one contract.
        let sums = nested_sum!(job.weights(group), has_z, skips, |j, k| unsafe {
            job.pair::<KIND, C, OUTER>(group, j, k)
        });
        let mut codes = [_mm256_setzero_si256(); 4];
        for (channel, sum) in sums.into_iter().enumerate() {
            // All channels of unsigned bytes have one unit.
            let per_unit = linear.per_unit[if KIND == U8 { 0 } else { channel }];
            let value = if KIND > I16 { sum } else { sum.times(per_unit) };
            if TEXELS {
                // A sum becomes a value before it becomes a code, which decides ties.
                codes[channel] =
                    _mm256_cvtps_epi32(_mm256_mul_ps(cast(value.0), _mm256_set1_ps(linear.unit)));
                continue;
            }
            values[linear.packing.order[channel]].as_chunks_mut().0[group] = value.0;
            if matches!(KIND, F16 | F32 | F64) {
                // Zero times a value is NaN unless that is finite.
                zero_if_finite = value.times_plus(Eight::splat(R::ZERO), zero_if_finite);
            }
        }
        if TEXELS {
            store::<C>(codes, &mut texels[GROUP * C * group..][..GROUP * C]);
        }
    }
    zero_if_finite.0.iter().fold(true, |all, &lane| all & (lane == R::ZERO))
}

/// Writes the derivative of one channel of floats along each axis, which need not be finite.
///
/// # Safety
///
/// As for [`blend`].
#[target_feature(enable = "avx2,fma,f16c")]
pub unsafe fn differentiate<R: Float, const KIND: u8, const OUTER: bool>(
    job: &Job<'_, R>,
    lanes: Mask,
    derivatives: &mut [Lanes<R>],
    _: &mut [u8],
) -> bool {
    let (has_z, difference) =
        (job.linear.level.axes().len() == 3, [Eight::splat(-R::ONE), Eight::splat(R::ONE)]);
    for group in groups_of(lanes) {
        // SAFETY: the two functions have one contract.
        let slice =
            |k| unsafe { [job.pair::<KIND, 1, OUTER>(group, 0, k), job.pair::<KIND, 1, OUTER>(group, 1, k)] };
        let (near, [x, y, z]) = (slice(0), job.weights(group));
        let pairs = [near, if has_z { slice(1) } else { near }];
        let sums = [
            nested_sum!([difference, y, z], has_z, true, |j, k| pairs[k][j]),
            nested_sum!([x, difference, z], has_z, true, |j, k| pairs[k][j]),
            nested_sum!([x, y, difference], has_z, true, |j, k| pairs[k][j]),
        ];
        for (derivative, [sum]) in derivatives[..3].iter_mut().zip(sums) {
            derivative.as_chunks_mut().0[group] = sum.0;
        }
    }
    true
}

impl<R: Float> Job<'_, R> {
    /// The weights of a group's two taps along each axis.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn weights(&self, group: usize) -> [[Eight<R>; 2]; 3] {
        let along = |axis: usize| {
            let fraction = Eight(of_group(&self.positions.axes[axis].fractions, group));
            [Eight::splat(-R::ONE).times_plus(fraction, Eight::splat(R::ONE)), fraction]
        };
        [along(0), along(1), along(2)]
    }

    /// A group's two taps along x, that are `j` along y and `k` along z.
    ///
    /// # Safety
    ///
    /// The caller has AVX2. The level has `C` packed channels of this kind, and the group's pairs were found in it: as
    /// `OUTER` ones, or else as inner ones.
    #[inline(always)]
    unsafe fn pair<const KIND: u8, const C: usize, const OUTER: bool>(
        &self,
        group: usize,
        j: usize,
        k: usize,
    ) -> Pair<R, C> {
        let (linear, [_, down, deep, _]) = (self.linear, self.linear.level.elements().strides());
        let (texel, offsets) = (C * size(KIND), &self.pairs.offsets);
        let (first, offsets, bytes) = match OUTER {
            true => (self.first, &offsets[j + 2 * k], 2 * texel),
            false => (
                self.first.wrapping_offset(j as isize * down + k as isize * deep),
                &offsets[0],
                inner_load(texel),
            ),
        };
        // SAFETY: the caller promises the features and the texels.
        unsafe {
            let (loaded, least) =
                (load(first, &offsets.as_chunks().0[group], bytes, KIND), linear.packing.least());
            let mut pair = [decode::<R, KIND, C>(&loaded, 0, least), decode::<R, KIND, C>(&loaded, 1, least)];
            if !OUTER {
                return pair;
            }
            // Beyond an end, both taps are that end's texel.
            let before = linear.taps(self.positions, 0, group);
            let after = _mm256_cmpgt_epi32(before, _mm256_set1_epi32(linear.last[0] - 1));
            let [lefts, rights] = &mut pair;
            for (left, right) in lefts.iter_mut().zip(rights) {
                (*left, *right) = (left.or(after, *right), right.or(before, *left));
            }
            if linear.bordered != [0; 3] {
                let row = _mm256_or_si256(self.border(1, j, group), self.border(2, k, group));
                for (i, taps) in pair.iter_mut().enumerate() {
                    let border = _mm256_or_si256(row, self.border(0, i, group));
                    for (tap, channel) in taps.iter_mut().zip(linear.packing.order) {
                        *tap = tap.or(border, Eight::splat(linear.border[(self.channel + channel).min(3)]));
                    }
                }
            }
            pair
        }
    }

    /// Negative in the lanes of a group where one of the two taps along an axis is the border.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn border(&self, axis: usize, tap: usize, group: usize) -> __m256i {
        let index =
            _mm256_add_epi32(self.linear.taps(self.positions, axis, group), _mm256_set1_epi32(tap as i32));
        let to_last = _mm256_sub_epi32(_mm256_set1_epi32(self.linear.last[axis]), index);
        _mm256_and_si256(_mm256_or_si256(index, to_last), _mm256_set1_epi32(self.linear.bordered[axis]))
    }
}

/// The ordered sum of two terms. With `skips`, it leaves out weights of zero.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn weighted<R: Float, const C: usize>(
    weights: [Eight<R>; 2],
    terms: Pair<R, C>,
    skips: bool,
) -> [Eight<R>; C] {
    let mut sums = [Eight::splat(-R::ZERO); C];
    add(&mut sums, weights[0].0, terms[0], skips);
    add(&mut sums, weights[1].0, terms[1], skips);
    sums
}

/// Writes eight texels of `C` saturated channels.
#[inline]
#[target_feature(enable = "avx2")]
fn store<const C: usize>([r, g, b, a]: [__m256i; 4], texels: &mut [u8]) {
    // Each half of the register has four lanes of one channel, then of the next.
    let planar = _mm256_packus_epi16(_mm256_packs_epi32(r, g), _mm256_packs_epi32(b, a));
    let order: [u8; 32] = std::array::from_fn(|byte| (byte % 16 % C * 4 + byte % 16 / C % 4) as u8);
    // Then each has its four texels in its first `C` words.
    let words: [u32; 8] = std::array::from_fn(|word| (word / C % 2 * 4 + word % C) as u32);
    let packed = _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(planar, cast(order)), cast(words));
    texels.copy_from_slice(&cast::<_, [u8; 32]>(packed)[..GROUP * C]);
}
