//! The nested sum in AVX2 registers, for the commonest types.
//!
//! A group of eight lanes goes from its taps' bytes to its sums at once. Where all its taps are inside and a row of
//! them lies together, each lane loads that row in one piece. Elsewhere it loads them one by one.

mod linear;
mod pairs;
mod registers;

use std::arch::x86_64::*;
use std::hint::black_box;

use bytemuck::cast;
use texelle_core::Scalar;
use texelle_core::backend::exact::MAX_TAPS;

pub use self::linear::{Linear, Pairs};
use self::registers::*;
use super::{AxisTaps, Taps};
use crate::addressing::Level;
use crate::elements::{Code, Elements};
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

/// Channels that follow each other in each texel, and are loaded at once.
#[derive(Clone, Copy)]
struct Packing {
    /// That of the first.
    code: Code,
    count: usize,
    /// Bytes from a texel's place to them.
    offset: isize,
    /// Which channel each is, counted from the first that was asked for.
    order: [usize; 4],
}

impl Packing {
    /// The channel `first`, with the others of `wanted` if a kernel in `R` takes them together.
    #[inline(always)]
    fn of<R>(elements: &Elements<'_>, first: usize, wanted: usize) -> Self {
        let channel = elements.channel(first);
        let one = Self { code: channel.code, count: 1, offset: channel.part.offset, order: [0, 1, 2, 3] };
        let has_kernel = matches!(
            (channel.code, wanted),
            (Code::Number(Scalar::U8 | Scalar::F32), 2..)
                | (Code::Srgb, 3..)
                | (Code::Number(Scalar::U16 | Scalar::F16), 4)
        );
        match elements.interleaved(first, wanted).filter(|_| has_kernel && size_of::<R>() == 4) {
            // Blue comes first in BGRA.
            Some(all) if all.offset != one.offset => {
                Self { count: wanted, offset: all.offset, order: [2, 1, 0, 3], ..one }
            }
            Some(_) => Self { count: wanted, ..one },
            None => one,
        }
    }

    fn bytes(&self) -> usize {
        self.count * self.code.bytes()
    }

    /// The least code, which matters to snorm.
    #[inline(always)]
    fn least(&self) -> i32 {
        if self.code == Code::Snorm16 { -32767 } else { i32::MIN }
    }
}

/// `Some` of a macro's result for the kind and count of a packing, if a row of its taps fits the registers.
macro_rules! for_kind {
    ($real:ty, $packing:expr, $kernels:ident, $($other:pat => $result:expr),*) => {{
        use texelle_core::Scalar;
        match ($packing.code, $packing.count) {
            (Code::Number(Scalar::U8), 1) => Some($kernels!(U8, 1)),
            (Code::Number(Scalar::U16), 1) => Some($kernels!(U16, 1)),
            (Code::Number(Scalar::I16) | Code::Snorm16, 1) => Some($kernels!(I16, 1)),
            (Code::Number(Scalar::F32), 1) => Some($kernels!(F32, 1)),
            (code, _) if const { size_of::<$real>() == 8 } => match code {
                Code::Number(Scalar::I32) => Some($kernels!(I32, 1)),
                Code::Number(Scalar::F64) => Some($kernels!(F64, 1)),
                _ => None,
            },
            (Code::Number(Scalar::U8), 2) => Some($kernels!(U8, 2)),
            (Code::Number(Scalar::U8), 3) => Some($kernels!(U8, 3)),
            (Code::Number(Scalar::U8), 4) => Some($kernels!(U8, 4)),
            (Code::Srgb, 3) => Some($kernels!(SRGB, 3)),
            (Code::Srgb, 4) => Some($kernels!(SRGB, 4)),
            (Code::Number(Scalar::F16), 1) => Some($kernels!(F16, 1)),
            $($other => $result,)*
        }
    }};
}
use for_kind;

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
    let elements = level.elements();
    let packing @ Packing { count, offset, order, .. } = Packing::of::<R>(elements, first, sums.len().min(4));
    macro_rules! kernels {
        ($kind:ident, $count:literal) => {{
            let by_rows: [Kernel<R>; 3] = [
                rows::<R, $kind, $count, 2, false>,
                rows::<R, $kind, $count, 4, false>,
                rows::<R, $kind, $count, 4, true>,
            ];
            (texels::<R, $kind, $count> as Kernel<R>, Some(by_rows))
        }};
    }
    let Some((by_texels, by_rows)) = for_kind!(R, packing, kernels,
        (Code::Number(Scalar::U16), _) => Some((texels::<R, U16, 4> as Kernel<R>, None)),
        (Code::Number(Scalar::F16), _) => Some((texels::<R, F16, 4> as Kernel<R>, None)),
        (Code::Number(Scalar::F32), 2) => Some((texels::<R, F32, 2> as Kernel<R>, None)),
        (Code::Number(Scalar::F32), 3) => Some((texels::<R, F32, 3> as Kernel<R>, None)),
        (Code::Number(Scalar::F32), 4) => Some((texels::<R, F32, 4> as Kernel<R>, None)),
        _ => None
    ) else {
        return 0;
    };
    // Each group goes to the first of these kernels that can take it.
    let (mut shares, mut left) = ([(by_texels, 0); 3], whole_groups(!taps.border));
    let mut offer = |share: usize, kernel, suited: Mask| {
        shares[share] = (kernel, left & !whole_groups(!suited));
        left &= !shares[share].1;
    };
    match (
        by_rows.filter(|_| elements.strides()[0] == packing.bytes() as isize),
        taps.axes[0].count,
        taps.axes[1].count,
    ) {
        (Some([linear, ..]), 2, 2) => offer(0, linear, taps.inside | taps.border),
        (Some([_, cubic, located]), 4, 4) => {
            offer(0, cubic, taps.inside | taps.border);
            offer(1, located, taps.inside_rows);
        }
        _ => {}
    }
    offer(2, by_texels, Mask::MAX);
    let others = shares[1].1 | shares[2].1;
    let mut borders = [R::ZERO; 4];
    if others != 0 {
        taps.locate(level, others);
        (0..count).for_each(|channel| borders[channel] = border(first + order[channel]));
    }
    let job = Job {
        taps,
        first: elements.as_ptr().wrapping_offset(anchor + offset),
        anchor: anchor as i32,
        strides: elements.strides(),
        least: packing.least(),
        border: borders,
        order,
    };
    for (kernel, lanes) in shares.into_iter().filter(|&(_, lanes)| lanes != 0) {
        // SAFETY: the CPU has the kernel's features, it is for these channels, and the lanes have their offsets.
        unsafe { kernel(&job, lanes, sums) };
    }
    count
}

/// All lanes of the groups that have one in a mask.
fn whole_groups(mask: Mask) -> Mask {
    const LOW: Mask = Mask::MAX / 255 * 0x7f;
    // Adding carries any of a byte's low bits into its top one.
    (((((mask & LOW) + LOW) | mask) & !LOW) >> 7) * 255
}

/// Sums `C` channels with `K` taps along x and y, and along z if there is more than one. It loads a row at a time.
///
/// # Safety
///
/// The channels are of this kind and fill their texels, which touch along x. If the lanes are `LOCATED`,
/// their taps along x are inside.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn rows<R: Float, const KIND: u8, const C: usize, const K: usize, const LOCATED: bool>(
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
                let mut row = [Eight::splat(-R::ZERO); C];
                // SAFETY: each start has a box of taps after it, and each first tap along x the rest of its row.
                let loaded = unsafe {
                    if LOCATED {
                        let offsets =
                            plus(plus(plus(job.layers(group), z, k, group), y, j, group), x, 0, group);
                        load(job.first, in_memory(&offsets), K * C * size(KIND), KIND)
                    } else {
                        let first = job.first.wrapping_offset(k as isize * deep + j as isize * down);
                        load(first, starts, K * C * size(KIND), KIND)
                    }
                };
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

/// Sums `C` channels with any taps, which it loads one by one.
///
/// # Safety
///
/// The channels are of this kind and follow each other. The lanes are located.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn texels<R: Float, const KIND: u8, const C: usize>(
    job: &Job<'_, R>,
    lanes: Mask,
    sums: &mut [Lanes<R>],
) {
    let [x, y, z] = &job.taps.axes;
    let bordered = [x, y, z]
        .iter()
        .fold(0, |all, taps| taps.border[..taps.count].iter().fold(all, |all, tap| all | tap));
    for group in groups_of(lanes) {
        let (start, mut sum) = (job.layers(group), [Eight::splat(-R::ZERO); C]);
        let bordered = (bordered >> (GROUP * group)) as u8 != 0;
        for k in 0..z.count.min(MAX_TAPS) {
            let (start, mut slice) = (plus(start, z, k, group), [Eight::splat(-R::ZERO); C]);
            for j in 0..y.count.min(MAX_TAPS) {
                let (start, mut row) = (plus(start, y, j, group), [Eight::splat(-R::ZERO); C]);
                for i in 0..x.count.min(MAX_TAPS) {
                    let offsets = plus(start, x, i, group);
                    // SAFETY: the offsets along all axes add up to that of a texel.
                    let loaded = unsafe { load(job.first, in_memory(&offsets), C * size(KIND), KIND) };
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

impl<R> Job<'_, R> {
    /// The offsets of a group's layers, from the anchor.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn layers(&self, group: usize) -> __m256i {
        let offsets = _mm256_mullo_epi32(
            cast(of_group(&self.taps.layers, group)),
            _mm256_set1_epi32(self.strides[3] as i32),
        );
        _mm256_sub_epi32(offsets, _mm256_set1_epi32(self.anchor))
    }
}

/// Reading offsets back from memory is quicker than taking them from a register one by one.
#[inline(always)]
fn in_memory(offsets: &__m256i) -> &[i32; GROUP] {
    bytemuck::cast_ref(black_box(offsets))
}

/// Adds the offsets of a group's tap along an axis.
#[inline]
#[target_feature(enable = "avx2")]
fn plus<R>(offsets: __m256i, taps: &AxisTaps<R>, tap: usize, group: usize) -> __m256i {
    _mm256_add_epi32(offsets, cast(of_group(&taps.offsets[tap], group)))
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
