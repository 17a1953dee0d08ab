//! Turns rows into lanes and back, in squares of 8 by 8.

use std::array;

use crate::lanes::Float;
use crate::simd::vectorized;

/// Makes `width` values of each row, which start at `starts`, one lane of as many texels. The lanes are a multiple of
/// eight, and the last row fills those left over.
pub fn to_lanes<R: Float>(rows: &[R], starts: &[usize], width: usize, to: &mut [R]) {
    #[inline(always)]
    fn inline<R: Float, const SHUFFLES: bool>(rows: &[R], starts: &[usize], width: usize, to: &mut [R]) {
        let lanes = starts.len().next_multiple_of(8);
        let start = |lane: usize| starts[lane.min(starts.len() - 1)];
        if width < 8 {
            return (0..width * lanes)
                .for_each(|index| to[index] = rows[start(index % lanes) + index / lanes]);
        }
        for lane in (0..lanes).step_by(8) {
            let rows: [&[R]; 8] = array::from_fn(|row| &rows[start(lane + row)..][..width]);
            for x in (0..width).step_by(8).map(|x| x.min(width - 8)) {
                let mut square = [[R::ZERO; 8]; 8];
                (0..8).for_each(|row| square[row].copy_from_slice(&rows[row][x..x + 8]));
                let (square, to) =
                    (transposed::<R, SHUFFLES>(square), &mut to[x * lanes + lane..][..7 * lanes + 8]);
                (0..8).for_each(|column| to[column * lanes..][..8].copy_from_slice(&square[column]));
            }
        }
    }
    if has_shuffles::<R>() {
        vectorized!(inline::<R, true>, rows, starts, width, to)
    } else {
        vectorized!(inline::<R, false>, rows, starts, width, to)
    }
}

/// The reverse of [`to_lanes`].
pub fn from_lanes<R: Float>(from: &[R], width: usize, rows: &mut [R], starts: &[usize]) {
    #[inline(always)]
    fn inline<R: Float, const SHUFFLES: bool>(from: &[R], width: usize, rows: &mut [R], starts: &[usize]) {
        let lanes = starts.len().next_multiple_of(8);
        if width < 8 {
            for (lane, start) in starts.iter().enumerate() {
                (0..width).for_each(|x| rows[start + x] = from[x * lanes + lane]);
            }
            return;
        }
        for lane in (0..lanes).step_by(8) {
            // The lanes left over repeat the last row, so they may be written to it.
            let starts: [usize; 8] = array::from_fn(|row| starts[(lane + row).min(starts.len() - 1)]);
            for x in (0..width).step_by(8).map(|x| x.min(width - 8)) {
                let (mut square, from) = ([[R::ZERO; 8]; 8], &from[x * lanes + lane..][..7 * lanes + 8]);
                (0..8).for_each(|column| square[column].copy_from_slice(&from[column * lanes..][..8]));
                let square = transposed::<R, SHUFFLES>(square);
                (0..8).for_each(|row| rows[starts[row] + x..][..8].copy_from_slice(&square[row]));
            }
        }
    }
    if has_shuffles::<R>() {
        vectorized!(inline::<R, true>, from, width, rows, starts)
    } else {
        vectorized!(inline::<R, false>, from, width, rows, starts)
    }
}

/// Whether a square of `R`s can be turned in registers. Asking within a loop would move it out of them.
fn has_shuffles<R>() -> bool {
    size_of::<R>() == 4 && crate::simd::has_avx2()
}

#[inline(always)]
fn transposed<R: Float, const SHUFFLES: bool>(square: [[R; 8]; 8]) -> [[R; 8]; 8] {
    #[cfg(target_arch = "x86_64")]
    if SHUFFLES {
        let mut square = square;
        let floats: &mut [[f32; 8]] = bytemuck::cast_slice_mut(&mut square);
        // SAFETY: `has_shuffles` has found AVX2.
        unsafe { transpose_with_avx2(floats) };
        return square;
    }
    array::from_fn(|column| array::from_fn(|row| square[row][column]))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn transpose_with_avx2(square: &mut [[f32; 8]]) {
    use std::arch::x86_64::*;
    let row = |index: usize| bytemuck::cast::<_, __m256>(square[index]);
    // Each half of a register gets a 4 by 4 square, which is turned by two rounds of interleaving.
    let halves = [
        [0, 1, 2, 3].map(|i| _mm256_permute2f128_ps::<0x20>(row(i), row(i + 4))),
        [0, 1, 2, 3].map(|i| _mm256_permute2f128_ps::<0x31>(row(i), row(i + 4))),
    ];
    for (half, [a, b, c, d]) in halves.into_iter().enumerate() {
        let (low, high) = (
            [_mm256_unpacklo_ps(a, c), _mm256_unpacklo_ps(b, d)],
            [_mm256_unpackhi_ps(a, c), _mm256_unpackhi_ps(b, d)],
        );
        for (quarter, [even, odd]) in [low, high].into_iter().enumerate() {
            square[4 * half + 2 * quarter] = bytemuck::cast(_mm256_unpacklo_ps(even, odd));
            square[4 * half + 2 * quarter + 1] = bytemuck::cast(_mm256_unpackhi_ps(even, odd));
        }
    }
}
