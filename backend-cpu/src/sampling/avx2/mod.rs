//! The linear and cubic filters in AVX2 registers, for texels of up to four bytes.
//!
//! Eight lanes go from their taps' bytes to their values at once, with one load for each two taps
//! along x. It takes batches that need no address mode but edge clamping; `Stages` takes the rest.

mod bilinear;

use std::arch::x86_64::*;

use bytemuck::cast;
use texelle_core::backend::exact::srgb_values;
use texelle_core::{Address, Encoding, Format};

pub use self::bilinear::{Room, bilinear};
use super::Image;
use super::batch::{LANES, Values};
use super::lanes::AxisLanes;
use super::taps::Ruler;
use crate::codec::Codec;
use crate::grid::Grid;
use crate::simd::has_avx2;

/// Registers that a batch's lanes fill.
const GROUPS: usize = LANES / 8;

const UNSIGNED: u8 = 0;
const SIGNED: u8 = 1;
const SRGB: u8 = 2;
const FLOAT: u8 = 3;

/// The taps of an axis that clamping finds, counted in the padded image.
#[derive(Clone, Copy)]
struct Bounds {
    /// The texels that they are clamped to.
    first: i32,
    last: i32,
    /// The taps for which that is right.
    least: i32,
    most: i32,
}

impl Bounds {
    #[inline(always)]
    fn of(ruler: &Ruler) -> Self {
        let (first, last) = (ruler.origin as i32, ruler.padded.min(ruler.origin + ruler.stored) as i32 - 1);
        let edge = ruler.mode == Address::ClampToEdge;
        let least = if edge && first == 0 { i32::MIN } else { first };
        Self { first, last, least, most: if edge { i32::MAX } else { last } }
    }
}

/// A batch whose taps are found by subtracting `origin`, and clamping to `grid`.
struct Clamped<'a> {
    /// The box around the taps: at least two texels wide, and under 4 GiB from end to end.
    grid: Grid<'a>,
    origin: [i32; 3],
    codec: &'a Codec,
    axes: &'a [AxisLanes; 3],
}

type Kernel = unsafe fn(&Clamped<'_>, &mut Values);

/// Sets each lane's value, if it can take this batch.
pub fn filter(image: &Image<'_>, level: usize, axes: &[AxisLanes; 3], values: &mut Values) -> bool {
    let (level, codec) = (&image.levels[level], &image.codec);
    let kernel = match axes[0].count {
        2 => kernel::<2>(codec),
        4 => kernel::<4>(codec),
        _ => None,
    };
    let Some(kernel) = kernel.filter(|_| has_avx2()) else { return false };

    let (mut corner, mut size, mut origin) = ([0; 3], [0; 3], [0; 3]);
    for (axis, (ruler, lanes)) in level.rulers.iter().zip(axes).enumerate() {
        let (Bounds { first, last, least, most }, pair) = (Bounds::of(ruler), i32::from(axis == 0));
        if lanes.least < least || lanes.most > most || last - first < pair {
            return false;
        }
        origin[axis] = lanes.least.clamp(first, last - pair);
        corner[axis] = (origin[axis] - first) as usize;
        size[axis] = (lanes.most.clamp(origin[axis] + pair, last) + 1 - origin[axis]) as usize;
    }
    let grid = level.grid.part(corner, size);
    if grid.reach() > u32::MAX as usize {
        return false;
    }
    // SAFETY: the CPU has the kernel's features, and the kernel is for this grid's texels.
    unsafe { kernel(&Clamped { grid, origin, codec, axes }, values) };
    true
}

fn kernel<const K: usize>(codec: &Codec) -> Option<Kernel> {
    use Encoding::*;
    Some(match (codec.format.encoding(), codec.bytes, codec.channels) {
        _ if codec.format == Format::Rgb10a2Unorm => return None,
        (Unorm | Uint, 1, 1) => filter_as::<UNSIGNED, 1, 1, K>,
        (Unorm | Uint, 2, 1) => filter_as::<UNSIGNED, 2, 1, K>,
        (Unorm | Uint, 2, 2) => filter_as::<UNSIGNED, 2, 2, K>,
        (Unorm | Uint, 3, 3) => filter_as::<UNSIGNED, 3, 3, K>,
        (Unorm | Uint, 4, 4) => filter_as::<UNSIGNED, 4, 4, K>,
        (Snorm | Sint, 2, 1) => filter_as::<SIGNED, 2, 1, K>,
        (Srgb, 3, 3) => filter_as::<SRGB, 3, 3, K>,
        (Srgb, 4, 4) => filter_as::<SRGB, 4, 4, K>,
        (Float, 4, 1) => filter_as::<FLOAT, 4, 1, K>,
        _ => return None,
    })
}

/// Filters texels of `C` channels with `K` taps on each axis that has more than one.
///
/// # Safety
///
/// The grid's elements have `N` bytes.
#[target_feature(enable = "avx2,fma")]
unsafe fn filter_as<const CODE: u8, const N: usize, const C: usize, const K: usize>(
    batch: &Clamped<'_>,
    values: &mut Values,
) {
    let Clamped { grid, origin, codec, axes } = *batch;
    let last = grid.size().map(|n| n as i32 - 1);
    // The taps of a group along an axis, counted from the grid's start.
    let indices = |axis: usize, tap: usize, group: usize| {
        let first = cast(axes[axis].first.as_chunks::<8>().0[group]);
        _mm256_add_epi32(first, _mm256_set1_epi32(tap as i32 - origin[axis]))
    };
    // The byte offsets of one tap along an axis.
    let offsets = |axis: usize, tap: usize, last: i32| {
        let (last, stride) = (_mm256_set1_epi32(last), _mm256_set1_epi32(grid.strides()[axis] as i32));
        let mut offsets = [_mm256_setzero_si256(); GROUPS];
        for (group, offset) in offsets.iter_mut().enumerate() {
            let index = _mm256_max_epi32(indices(axis, tap, group), *offset);
            *offset = _mm256_mullo_epi32(_mm256_min_epi32(index, last), stride);
        }
        offsets
    };
    let plus = |mut sums: [__m256i; GROUPS], terms: [__m256i; GROUPS]| {
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = _mm256_add_epi32(*sum, term));
        sums
    };
    // Finite taps give the same sum whether or not weights of zero are skipped, unless a sum is −0,
    // which takes a cubic's tiny weights.
    let skips = CODE == FLOAT || K == 4;
    let add = |sums: &mut [__m256; C], axis: usize, tap: usize, group: usize, terms: [__m256; C]| {
        let weight = cast(axes[axis].weights[tap].as_chunks::<8>().0[group]);
        let skipped = _mm256_cmp_ps::<_CMP_EQ_OQ>(weight, _mm256_setzero_ps());
        for (sum, term) in sums.iter_mut().zip(terms) {
            let so_far = if tap == 0 { _mm256_set1_ps(-0.0) } else { *sum };
            let with_term = _mm256_fmadd_ps(weight, term, so_far);
            *sum = if skips { _mm256_blendv_ps(with_term, so_far, skipped) } else { with_term };
        }
    };

    // The loops over groups are innermost, so that many loads are in flight and none waits for its address.
    let nothing = [_mm256_setzero_ps(); C];
    let (mut slice_sums, mut sums) = ([nothing; GROUPS], [nothing; GROUPS]);
    // A pair stays within its row. Beyond an end, both its taps are that end's texel.
    let (near, far) = (offsets(0, 0, last[0] - 1), offsets(0, K - 2, last[0] - 1));
    let clamps = axes[0].least < origin[0] || axes[0].most > origin[0] + last[0];
    for k in 0..axes[2].count {
        let slice = if last[2] == 0 { [_mm256_setzero_si256(); GROUPS] } else { offsets(2, k, last[2]) };
        for j in 0..axes[1].count {
            let row = plus(slice, offsets(1, j, last[1]));
            let (near, far): ([[u32; 8]; GROUPS], _) = (cast(plus(row, near)), cast(plus(row, far)));
            for (group, slice_sums) in slice_sums.iter_mut().enumerate() {
                let mut row_sums = nothing;
                for (i, pairs) in [(0, &near), (2, &far)].into_iter().take(K / 2) {
                    // SAFETY: each index is clamped to the grid, and x so that another texel follows it.
                    let [mut left, mut right] = unsafe { load_pairs::<N>(&grid, &pairs[group]) };
                    if clamps {
                        let x = indices(0, i, group);
                        let past = _mm256_cmpgt_epi32(x, _mm256_set1_epi32(last[0] - 1));
                        [left, right] = [select(past, right, left), select(x, left, right)];
                    }
                    add(&mut row_sums, 0, i, group, decode::<CODE, N, C>(left, codec.least));
                    add(&mut row_sums, 0, i + 1, group, decode::<CODE, N, C>(right, codec.least));
                }
                add(slice_sums, 1, j, group, row_sums);
            }
        }
        if axes[2].count > 1 {
            (0..GROUPS).for_each(|group| add(&mut sums[group], 2, k, group, slice_sums[group]));
        }
    }

    let (sums, bgra) = (if axes[2].count > 1 { &sums } else { &slice_sums }, codec.format.is_bgra());
    for (&sums, values) in sums.iter().zip(values.as_chunks_mut().0.as_chunks_mut().0) {
        let mut sums = sums;
        if C == 4 && bgra {
            sums.swap(0, 2);
        }
        for (sum, per_unit) in sums.iter_mut().zip(codec.per_unit) {
            *sum = _mm256_mul_ps(*sum, _mm256_set1_ps(per_unit));
        }
        interleave(sums, values);
    }
}

/// `yes` in the lanes where `mask` is negative.
#[inline]
#[target_feature(enable = "avx2")]
fn select(mask: __m256i, yes: __m256i, no: __m256i) -> __m256i {
    cast(_mm256_blendv_ps(cast(no), cast(yes), cast(mask)))
}

/// The texels at these offsets, and those after them, in each lane's low bytes.
///
/// # Safety
///
/// Two elements of `N` bytes start at each offset.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn load_pairs<const N: usize>(grid: &Grid<'_>, offsets: &[u32; 8]) -> [__m256i; 2] {
    let pair = |lane: usize| {
        // SAFETY: the caller promises both elements.
        let pair: [[u8; N]; 2] = unsafe { grid.read_at(offsets[lane] as usize) };
        let mut bytes = [0; 8];
        bytes[..2 * N].copy_from_slice(pair.as_flattened());
        i64::from_le_bytes(bytes)
    };
    let low = _mm256_setr_epi64x(pair(0), pair(1), pair(4), pair(5));
    let high = _mm256_setr_epi64x(pair(2), pair(3), pair(6), pair(7));
    let spread = _mm_cvtsi32_si128(32 - 8 * N as i32);
    let (low_spread, high_spread) = (_mm256_sll_epi64(low, spread), _mm256_sll_epi64(high, spread));
    [
        cast(_mm256_shuffle_ps::<0b10_00_10_00>(cast(low), cast(high))),
        cast(_mm256_shuffle_ps::<0b11_01_11_01>(cast(low_spread), cast(high_spread))),
    ]
}

/// The taps of texels, channel by channel in the order of their bytes.
#[inline]
#[target_feature(enable = "avx2")]
fn decode<const CODE: u8, const N: usize, const C: usize>(texels: __m256i, least: f32) -> [__m256; C] {
    let bits = (8 * N / C) as i32;
    let mut taps = [cast(texels); C];
    for (channel, tap) in (0..).zip(&mut taps) {
        let on_top = _mm256_sll_epi32(texels, _mm_cvtsi32_si128(32 - bits * (channel + 1)));
        let code = _mm256_srl_epi32(on_top, _mm_cvtsi32_si128(32 - bits));
        *tap = match CODE {
            FLOAT => *tap,
            SIGNED => {
                let code = _mm256_sra_epi32(on_top, _mm_cvtsi32_si128(32 - bits));
                _mm256_max_ps(_mm256_cvtepi32_ps(code), _mm256_set1_ps(least))
            }
            // SAFETY: a code of eight bits is within the table.
            SRGB if bits == 8 && channel < 3 => unsafe {
                _mm256_i32gather_ps::<4>(srgb_values().as_ptr(), code)
            },
            _ => _mm256_cvtepi32_ps(code),
        };
    }
    taps
}

#[inline]
#[target_feature(enable = "avx2")]
fn interleave<const C: usize>(channels: [__m256; C], values: &mut [[f32; C]; 8]) {
    if let &[r, g, b, a] = &channels[..] {
        let [rg, ba] = [[r, g], [b, a]].map(|[p, q]| [_mm256_unpacklo_ps(p, q), _mm256_unpackhi_ps(p, q)]);
        for half in 0..2 {
            // Each holds the texel of one lane, and that of the lane four on.
            let even = _mm256_shuffle_ps::<0b01_00_01_00>(rg[half], ba[half]);
            let odd = _mm256_shuffle_ps::<0b11_10_11_10>(rg[half], ba[half]);
            let pairs = values.as_flattened_mut().as_chunks_mut::<8>().0;
            pairs[half] = cast(_mm256_permute2f128_ps::<0x20>(even, odd));
            pairs[half + 2] = cast(_mm256_permute2f128_ps::<0x31>(even, odd));
        }
        return;
    }
    for (channel, lanes) in channels.into_iter().enumerate() {
        for (value, lane) in values.iter_mut().zip(cast::<_, [f32; 8]>(lanes)) {
            value[channel] = lane;
        }
    }
}
