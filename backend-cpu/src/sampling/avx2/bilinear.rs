//! The commonest work of all, from positions to bytes without leaving registers: the linear filter on an
//! image of unsigned 8-bit channels, into its own format.

use std::arch::x86_64::*;

use bytemuck::cast;
use texelle_core::backend::exact::COORDINATE_LIMIT;
use texelle_core::{Encoding, Shape};

use super::{Bounds, UNSIGNED, decode, load_pairs, select};
use crate::codec::Codec;
use crate::sampling::Image;
use crate::sampling::batch::LANES;
use crate::sampling::level::Level;
use crate::simd::has_avx2;

type Positions = [[f32; LANES]; 3];

/// Sets each lane's texel to its linear sample of a level, if it can take this batch.
pub fn bilinear(
    image: &Image<'_>,
    level: usize,
    positions: &Positions,
    target: &Codec,
    texels: &mut [u8],
) -> bool {
    let (level, format) = (&image.levels[level], target.format);
    let suits = image.shape == Shape::D2
        && format == image.codec.format
        && matches!((format.encoding(), format.bits()), (Encoding::Unorm | Encoding::Uint, 8))
        && level.grid.reach() <= u32::MAX as usize;
    let kernel = [filter::<1>, filter::<2>, filter::<3>, filter::<4>][target.channels - 1];
    // SAFETY: the CPU has the kernel's features, and the level is as it asks.
    suits && has_avx2() && unsafe { kernel(level, positions, target, texels) }
}

/// # Safety
///
/// The level's elements have `C` bytes, and it spans less than 4 GiB.
#[target_feature(enable = "avx2,fma")]
unsafe fn filter<const C: usize>(
    level: &Level<'_>,
    positions: &Positions,
    codec: &Codec,
    texels: &mut [u8],
) -> bool {
    let (float, int) = (|x| _mm256_set1_ps(x), |n| _mm256_set1_epi32(n));
    let clamp = |n, last| _mm256_min_epi32(_mm256_max_epi32(n, int(0)), int(last));
    let bounds = [0, 1].map(|axis| Bounds::of(&level.rulers[axis]));
    let last = bounds.map(|bounds| bounds.last - bounds.first);
    if last[0] < 1 {
        return false;
    }

    // All addresses come first, so that no load waits for its own.
    let (mut lefts, mut fractions) = ([int(0); LANES / 8], [[float(0.0); 2]; LANES / 8]);
    let (mut offsets, mut strays) = ([[[0; 8]; 2]; LANES / 8], int(0));
    for group in 0..LANES / 8 {
        let mut first = [int(0); 2];
        for (axis, bounds) in bounds.iter().enumerate() {
            let ruler = &level.rulers[axis];
            let x = _mm256_mul_ps(cast(positions[axis].as_chunks::<8>().0[group]), float(ruler.scale));
            let x = _mm256_min_ps(_mm256_max_ps(x, float(-COORDINATE_LIMIT)), float(COORDINATE_LIMIT));
            let x = _mm256_sub_ps(x, float(0.5));
            let whole = _mm256_floor_ps(x);
            let tap = _mm256_add_epi32(_mm256_cvttps_epi32(whole), int(ruler.padding as i32));
            let before = _mm256_cmpgt_epi32(int(bounds.least), tap);
            strays = _mm256_or_si256(
                strays,
                _mm256_or_si256(before, _mm256_cmpgt_epi32(tap, int(bounds.most - 1))),
            );
            first[axis] = _mm256_sub_epi32(tap, int(bounds.first));
            fractions[group][axis] = _mm256_sub_ps(x, whole);
        }
        let pair = _mm256_mullo_epi32(clamp(first[0], last[0] - 1), int(C as i32));
        for (j, offsets) in (0..).zip(&mut offsets[group]) {
            let row = clamp(_mm256_add_epi32(first[1], int(j)), last[1]);
            *offsets =
                cast(_mm256_add_epi32(pair, _mm256_mullo_epi32(row, int(level.grid.strides()[1] as i32))));
        }
        lefts[group] = first[0];
    }
    if _mm256_movemask_epi8(strays) != 0 {
        return false;
    }

    // Taps are finite and not negative, so weights of zero need no skipping.
    let blend = |t, near: [__m256; C], mut far: [__m256; C]| {
        let u = _mm256_sub_ps(float(1.0), t);
        for (far, near) in far.iter_mut().zip(near) {
            *far = _mm256_fmadd_ps(t, *far, _mm256_mul_ps(u, near));
        }
        far
    };
    let (per_unit, unit) = (float(codec.per_unit[0]), float(codec.unit[0]));
    for group in 0..LANES / 8 {
        let (x, [across, down]) = (lefts[group], fractions[group]);
        let past = _mm256_cmpgt_epi32(x, int(last[0] - 1));
        let mut rows = [[float(0.0); C]; 2];
        for (row, offsets) in rows.iter_mut().zip(&offsets[group]) {
            // SAFETY: each index is clamped to the grid, and x so that another texel follows it.
            let [left, right] = unsafe { load_pairs::<C>(&level.grid, offsets) };
            let [left, right] = [select(past, right, left), select(x, left, right)];
            *row = blend(across, decode::<UNSIGNED, C, C>(left, 0.0), decode::<UNSIGNED, C, C>(right, 0.0));
        }
        let mut codes = [int(0); 4];
        for (code, sum) in codes.iter_mut().zip(blend(down, rows[0], rows[1])) {
            *code = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_mul_ps(sum, per_unit), unit));
        }
        store::<C>(codes, &mut texels[8 * C * group..]);
    }
    true
}

/// Writes eight texels of `C` saturated channels, and spoils up to 12 bytes after them.
#[inline]
#[target_feature(enable = "avx2")]
fn store<const C: usize>([r, g, b, a]: [__m256i; 4], texels: &mut [u8]) {
    // Each half of the register has four lanes of one channel, then of the next.
    let planar = _mm256_packus_epi16(_mm256_packs_epi32(r, g), _mm256_packs_epi32(b, a));
    let order: [u8; 32] = std::array::from_fn(|byte| (byte % 16 % C * 4 + byte % 16 / C % 4) as u8);
    let [low, high]: [[u8; 16]; 2] = cast(_mm256_shuffle_epi8(planar, cast(order)));
    texels[..16].copy_from_slice(&low);
    texels[4 * C..][..16].copy_from_slice(&high);
}
