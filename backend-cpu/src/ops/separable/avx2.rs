//! The sums that the compiler does not vectorise well: a doubled row, and lines into unsigned bytes.

use std::arch::x86_64::*;
use std::array;

use bytemuck::cast;

use super::fold::{GROUP, Sum, Terms, fold_texel};
use super::table::TapTable;
use crate::codec::Codec;
use crate::simd::has_avx2;

/// Sums a row of taps of four floats into twice as many results, if it can take this work.
pub fn sum_doubled(table: &TapTable<'_>, lanes: usize, taps: &[f32], results: &mut [f32]) -> bool {
    let kernel = match table.count {
        _ if !(has_avx2() && lanes == 4 && table.doubles && !table.skips) => return false,
        2 => sum_pairs::<2>,
        4 => sum_pairs::<4>,
        _ => return false,
    };
    // SAFETY: the CPU has the kernel's features.
    unsafe { kernel(table, taps.as_chunks().0, &mut results.as_chunks_mut().0[..table.offsets.len()]) };
    true
}

/// Two outputs that lie one tap apart fill a register, and one load gives each its next tap.
#[target_feature(enable = "avx2,fma")]
fn sum_pairs<const K: usize>(table: &TapTable<'_>, taps: &[[f32; 4]], results: &mut [[f32; 4]]) {
    let (start, last) = (usize::from(table.offsets[1] == 0), results.len() - 1);
    let weights: [__m256; K] =
        array::from_fn(|k| cast([[table.of(start)[k]; 4], [table.of(start + 1)[k]; 4]]));
    for (pair, taps) in results[start..].as_chunks_mut::<2>().0.iter_mut().zip(taps.windows(K + 1)) {
        let mut sum = _mm256_set1_ps(-0.0);
        for (k, &weight) in weights.iter().enumerate() {
            sum = _mm256_fmadd_ps(weight, cast([taps[k], taps[k + 1]]), sum);
        }
        *pair = cast(sum);
    }
    // Either end may have no partner.
    for i in [0, last] {
        results[i] = fold_texel::<Sum, 4>(table.of(i), false, &taps[table.offsets[i] as usize..]);
    }
}

/// Sums lines of `source`'s taps into a row of `target`'s texels, if it can take this work.
pub fn sum_to_bytes(terms: Terms<'_>, source: &Codec, target: &Codec, texels: &mut [u8]) -> bool {
    let kernel = match terms.weighted().count() {
        _ if !(has_avx2() && target.is_unsigned_bytes()) => return false,
        1 => sum::<1>,
        2 => sum::<2>,
        3 => sum::<3>,
        4 => sum::<4>,
        _ => return false,
    };
    // SAFETY: the CPU has the kernel's features.
    unsafe { kernel(terms, source, target, texels) };
    true
}

/// `K` of the weights are not zero.
#[target_feature(enable = "avx2,fma")]
fn sum<const K: usize>(terms: Terms<'_>, source: &Codec, target: &Codec, texels: &mut [u8]) {
    let (mut weighted, groups) = (terms.weighted(), texels.len().div_ceil(GROUP));
    let terms: [_; K] = array::from_fn(|_| {
        let (weight, line) = weighted.next().unwrap_or_default();
        (_mm256_set1_ps(weight), &line.as_chunks::<GROUP>().0[..groups])
    });
    // Only alpha's factor can differ from the others.
    let factor = |lane: usize| source.per_unit[if source.channels == 4 { lane % 4 } else { 0 }];
    let (per_unit, unit) = (cast(array::from_fn::<_, 8, _>(factor)), _mm256_set1_ps(target.unit[0]));
    let texel = if target.format.is_bgra() { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
    let channels = cast(array::from_fn::<_, 32, _>(|byte| (byte & 12) as u8 + texel[byte % 4]));

    let bytes_of = |group: usize| -> [u8; GROUP] {
        let mut codes = [_mm256_setzero_si256(); 4];
        for (part, codes) in codes.iter_mut().enumerate() {
            let mut sum = _mm256_set1_ps(-0.0);
            for (weight, line) in terms {
                sum = _mm256_fmadd_ps(weight, cast(line[group].as_chunks::<8>().0[part]), sum);
            }
            // NaN passes the minimum. It converts to the least integer, which packs to zero.
            let code = _mm256_mul_ps(_mm256_mul_ps(sum, per_unit), unit);
            *codes = _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(255.0), code));
        }
        let [a, b, c, d] = codes;
        // Packing keeps to each half of a register.
        let halves = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
        let bytes = _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        cast(_mm256_shuffle_epi8(bytes, channels))
    };
    let (whole, rest) = texels.as_chunks_mut();
    for (group, bytes) in whole.iter_mut().enumerate() {
        *bytes = bytes_of(group);
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&bytes_of(groups - 1)[..rest.len()]);
    }
}
