//! The commonest work of all, from positions to bytes without leaving registers: the linear filter on an
//! image of unsigned 8-bit channels, into its own format.

use std::arch::x86_64::*;

use bytemuck::{Zeroable, cast};
use texelle_core::backend::exact::COORDINATE_LIMIT;
use texelle_core::{Encoding, Shape};

use super::{Bounds, GROUPS, UNSIGNED, decode, load_pairs, select};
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
    room: &mut Room,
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
    suits && has_avx2() && unsafe { kernel(level, positions, room, target, texels) }
}

/// Where eight lanes find their taps. All addresses of a batch come first, so that no load waits for its own.
#[derive(Clone, Copy)]
struct Taps {
    /// The byte offsets of the upper and the lower pair.
    pairs: [[u32; 8]; 2],
    /// The left tap's x, before it is clamped.
    left: __m256i,
    fractions: [__m256; 2],
}

/// The taps of a batch. Clearing them anew for each would take a tenth of its time.
pub struct Room([Taps; GROUPS]);

impl Room {
    pub fn new() -> Self {
        Self([Taps { pairs: [[0; 8]; 2], left: Zeroable::zeroed(), fractions: Zeroable::zeroed() }; GROUPS])
    }
}

/// # Safety
///
/// The level's elements have `C` bytes, and it spans less than 4 GiB.
#[target_feature(enable = "avx2,fma")]
unsafe fn filter<const C: usize>(
    level: &Level<'_>,
    positions: &Positions,
    Room(taps): &mut Room,
    codec: &Codec,
    texels: &mut [u8],
) -> bool {
    let bounds = [0, 1].map(|axis| Bounds::of(&level.rulers[axis]));
    if find_inside::<C>(level, &bounds, positions, taps) {
        // SAFETY: every tap is in the grid.
        unsafe { blend::<C, false>(level, &bounds, taps, codec, texels) };
    } else if find_clamped::<C>(level, &bounds, positions, taps) {
        // SAFETY: each index is clamped to the grid, and x so that another texel follows it.
        unsafe { blend::<C, true>(level, &bounds, taps, codec, texels) };
    } else {
        return false;
    }
    true
}

/// The first tap of eight positions in texels, counted from `origin`, and the fraction past it.
#[inline]
#[target_feature(enable = "avx2")]
fn split(x: __m256, origin: i32) -> (__m256i, __m256) {
    let x = _mm256_sub_ps(x, _mm256_set1_ps(0.5));
    let whole = _mm256_floor_ps(x);
    (_mm256_sub_epi32(_mm256_cvttps_epi32(whole), _mm256_set1_epi32(origin)), _mm256_sub_ps(x, whole))
}

#[inline]
#[target_feature(enable = "avx2")]
fn in_texels(level: &Level<'_>, positions: &Positions, axis: usize, group: usize) -> __m256 {
    _mm256_mul_ps(cast(positions[axis].as_chunks::<8>().0[group]), _mm256_set1_ps(level.rulers[axis].scale))
}

/// Finds the taps as if none needed an address mode, and says whether that is so.
#[inline]
#[target_feature(enable = "avx2")]
fn find_inside<const C: usize>(
    level: &Level<'_>,
    bounds: &[Bounds; 2],
    positions: &Positions,
    taps: &mut [Taps; GROUPS],
) -> bool {
    let int = |n| _mm256_set1_epi32(n);
    let (pitch, mut furthest) = (int(level.grid.strides()[1] as i32), [int(0); 2]);
    for (group, taps) in taps.iter_mut().enumerate() {
        let mut first = [int(0); 2];
        for axis in 0..2 {
            let origin = bounds[axis].first - level.rulers[axis].padding as i32;
            (first[axis], taps.fractions[axis]) = split(in_texels(level, positions, axis, group), origin);
            // Unsigned, a negative tap is far beyond the end, as is what NaN and infinity convert to.
            furthest[axis] = _mm256_max_epu32(furthest[axis], first[axis]);
        }
        let upper = _mm256_add_epi32(
            _mm256_mullo_epi32(first[0], int(C as i32)),
            _mm256_mullo_epi32(first[1], pitch),
        );
        taps.pairs = cast([upper, _mm256_add_epi32(upper, pitch)]);
    }
    let within = |axis: usize| {
        let last = (bounds[axis].last - bounds[axis].first) as u32;
        cast::<_, [u32; 8]>(furthest[axis]).into_iter().fold(0, u32::max) < last
    };
    within(0) && within(1)
}

/// Finds the taps by clamping, and says whether that is the address mode of all that need one.
#[inline]
#[target_feature(enable = "avx2")]
fn find_clamped<const C: usize>(
    level: &Level<'_>,
    bounds: &[Bounds; 2],
    positions: &Positions,
    taps: &mut [Taps; GROUPS],
) -> bool {
    let (float, int) = (|x| _mm256_set1_ps(x), |n| _mm256_set1_epi32(n));
    let clamp = |n, last| _mm256_min_epi32(_mm256_max_epi32(n, int(0)), int(last));
    let (last, mut strays) = (bounds.map(|bounds| bounds.last - bounds.first), int(0));
    for (group, taps) in taps.iter_mut().enumerate() {
        let mut first = [int(0); 2];
        for (axis, bounds) in bounds.iter().enumerate() {
            let x = in_texels(level, positions, axis, group);
            let x = _mm256_min_ps(_mm256_max_ps(x, float(-COORDINATE_LIMIT)), float(COORDINATE_LIMIT));
            let tap;
            (tap, taps.fractions[axis]) = split(x, -(level.rulers[axis].padding as i32));
            let (before, after) =
                (_mm256_cmpgt_epi32(int(bounds.least), tap), _mm256_cmpgt_epi32(tap, int(bounds.most - 1)));
            strays = _mm256_or_si256(strays, _mm256_or_si256(before, after));
            first[axis] = _mm256_sub_epi32(tap, int(bounds.first));
        }
        let pair = _mm256_mullo_epi32(clamp(first[0], last[0] - 1), int(C as i32));
        for (j, offsets) in (0..).zip(&mut taps.pairs) {
            let row = clamp(_mm256_add_epi32(first[1], int(j)), last[1]);
            *offsets =
                cast(_mm256_add_epi32(pair, _mm256_mullo_epi32(row, int(level.grid.strides()[1] as i32))));
        }
        taps.left = first[0];
    }
    last[0] >= 1 && _mm256_movemask_epi8(strays) == 0
}

/// # Safety
///
/// Two of the level's elements, of `C` bytes, start at each offset.
#[inline]
#[target_feature(enable = "avx2,fma")]
unsafe fn blend<const C: usize, const CLAMPED: bool>(
    level: &Level<'_>,
    [columns, _]: &[Bounds; 2],
    taps: &[Taps; GROUPS],
    codec: &Codec,
    texels: &mut [u8],
) {
    let (float, int) = (|x| _mm256_set1_ps(x), |n| _mm256_set1_epi32(n));
    // Taps are finite and not negative, so weights of zero need no skipping.
    let between = |t, near: [__m256; C], mut far: [__m256; C]| {
        let u = _mm256_sub_ps(float(1.0), t);
        for (far, near) in far.iter_mut().zip(near) {
            *far = _mm256_fmadd_ps(t, *far, _mm256_mul_ps(u, near));
        }
        far
    };
    let (per_unit, unit) = (float(codec.per_unit[0]), float(codec.unit[0]));
    for (group, &Taps { ref pairs, left: x, fractions: [across, down] }) in taps.iter().enumerate() {
        let mut rows = [[float(0.0); C]; 2];
        for (row, offsets) in rows.iter_mut().zip(pairs) {
            // SAFETY: the caller promises both elements.
            let [mut left, mut right] = unsafe { load_pairs::<C>(&level.grid, offsets) };
            if CLAMPED {
                let past = _mm256_cmpgt_epi32(x, int(columns.last - columns.first - 1));
                [left, right] = [select(past, right, left), select(x, left, right)];
            }
            *row = between(across, decode::<UNSIGNED, C, C>(left, 0.0), decode::<UNSIGNED, C, C>(right, 0.0));
        }
        let mut codes = [int(0); 4];
        for (code, sum) in codes.iter_mut().zip(between(down, rows[0], rows[1])) {
            *code = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_mul_ps(sum, per_unit), unit));
        }
        store::<C>(codes, &mut texels[8 * C * group..]);
    }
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
