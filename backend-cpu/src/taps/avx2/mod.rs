//! The nested sum in AVX2 registers, for the commonest types.
//!
//! A group of eight lanes goes from its taps' bytes to its sums at once. Where all its taps are inside and a row of
//! them lies together, each lane loads that row in one piece. Elsewhere it loads them one by one.

mod bilinear;
mod registers;

use std::arch::x86_64::*;
use std::hint::black_box;

use bytemuck::cast;
use texelle_core::Scalar;
use texelle_core::backend::exact::MAX_TAPS;

pub use self::bilinear::Bilinear;
use self::registers::*;
use super::{AxisTaps, Taps};
use crate::addressing::Level;
use crate::elements::{Channel, Code};
use crate::lanes::{Float, GROUP, Lanes, Mask, groups_of};
use crate::simd::has_avx2;

/// Some channels of a level that follow each other in each texel.
struct Job<'a, R> {
    taps: &'a Taps<R>,
    /// The place of the first channel at the anchor.
    first: *const u8,
    /// The low bits of the offset that `first` has been moved by.
    anchor: i32,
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
    let Some(anchor) = taps.anchor.filter(|_| has_avx2()) else { return 0 };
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
    let mut borders = [R::ZERO; 4];
    if others != 0 {
        taps.locate(level, others);
        (0..count).for_each(|channel| borders[channel] = border(first + order[channel]));
    }
    let job = Job {
        taps,
        first: elements.as_ptr().wrapping_offset(anchor + part.offset),
        anchor: anchor as i32,
        strides: elements.strides(),
        least: if code == Code::Snorm16 { -32767 } else { i32::MIN },
        border: borders,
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
        let (starts, mut sum) = (&job.taps.starts.as_chunks().0[group], [Eight::splat(-R::ZERO); C]);
        for k in 0..z.count {
            let mut slice = [Eight::splat(-R::ZERO); C];
            for j in 0..K {
                let (first, mut row) = (
                    job.first.wrapping_offset(k as isize * deep + j as isize * down),
                    [Eight::splat(-R::ZERO); C],
                );
                // SAFETY: each start has a box of taps after it.
                let loaded = unsafe { load(first, starts, K * C * size(KIND), KIND) };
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
    let plus = |sum, taps: &AxisTaps<R>, tap: usize, group| {
        _mm256_add_epi32(sum, cast(of_group(&taps.offsets[tap], group)))
    };
    let bordered = [x, y, z]
        .iter()
        .fold(0, |all, taps| taps.border[..taps.count].iter().fold(all, |all, tap| all | tap));
    for group in groups_of(lanes) {
        let layers = _mm256_mullo_epi32(
            cast(of_group(&job.taps.layers, group)),
            _mm256_set1_epi32(job.strides[3] as i32),
        );
        let (start, mut sum) =
            (_mm256_sub_epi32(layers, _mm256_set1_epi32(job.anchor)), [Eight::splat(-R::ZERO); C]);
        let bordered = (bordered >> (GROUP * group)) as u8 != 0;
        for k in 0..z.count.min(MAX_TAPS) {
            let (start, mut slice) = (plus(start, z, k, group), [Eight::splat(-R::ZERO); C]);
            for j in 0..y.count.min(MAX_TAPS) {
                let (start, mut row) = (plus(start, y, j, group), [Eight::splat(-R::ZERO); C]);
                for i in 0..x.count.min(MAX_TAPS) {
                    // Reading them back is quicker than taking them from a register one by one.
                    let offsets = cast(plus(start, x, i, group));
                    // SAFETY: the offsets along all axes add up to that of a texel.
                    let loaded = unsafe { load(job.first, black_box(&offsets), C * size(KIND), KIND) };
                    let mut taps = decode::<R, KIND, C>(&loaded, 0, job.least);
                    if bordered {
                        let border = (job.taps.border_of([i, j, k]) >> (GROUP * group)) as u8;
                        for (tap, value) in taps.iter_mut().zip(job.border) {
                            *tap = tap.painted(border, value);
                        }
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
