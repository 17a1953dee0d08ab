//! The commonest resize: the linear filter on an image of four unsigned 8-bit channels, into its own format.

use std::arch::x86_64::*;
use std::array;

use arrayvec::ArrayVec;
use bytemuck::{Zeroable, cast};
use texelle_core::{Address, Filter, Outside, Result};

use super::Aligned;
use crate::addressing::Addressing;
use crate::codec::Codec;
use crate::elements::ElementsMut;
use crate::grid::GridMut;
use crate::rows::Rows;
use crate::simd::has_avx2;
use crate::threads;

/// The most groups of eight columns in a tile.
const GROUPS: usize = 256;

/// Sums along x are kept times this power of two, which changes no rounding. Weights times it fit an `i16`.
const SCALE: f32 = -32768.0;

type Texel = [u8; 4];

/// Something for each of eight columns. Columns `i` and `i + 4` share a register, because packing keeps to each half
/// of one.
type Quarters<T> = [T; 4];

pub struct Stretch<'a> {
    aligned: &'a Aligned<'a>,
    border: Texel,
}

/// The taps of eight columns.
struct Columns {
    /// Where the left and the right ones are stored. The border is past the end.
    taps: [[u32; 8]; 2],
    /// Whether each right tap follows its left one, and two more texels follow that.
    in_runs: bool,
    /// Whether `weights` has both of each column times [`SCALE`], as integers, rather than the right one as a float.
    /// Sums with those have 23 bits, so they are what floats would give. Ratios that are powers of two have such weights.
    integers: bool,
    weights: __m256,
}

impl<'a> Stretch<'a> {
    /// `None` unless the warp is of this kind, and any border that it has is a texel of the format.
    pub fn new(aligned: &'a Aligned<'a>) -> Option<Self> {
        let (image, target, mut border) = (aligned.warp.image, &aligned.target, [0; 4]);
        let suits = has_avx2()
            && (image.shape.dimensions(), aligned.weights.filter) == (2, Filter::Linear)
            && image.sampler.outside[..2].iter().all(|&rule| rule == Outside::Extend)
            && (aligned.source.format, target.channels) == (target.format, 4)
            && target.is_unsigned_bytes();
        suits.then(|| target.store_values(&mut image.sampler.border_f32(), &mut border))?;
        let bordered = image.sampler.address[..2].contains(&Address::ClampToBorder);
        (!bordered || target.tap(&border) == aligned.border_tap()).then_some(Self { aligned, border })
    }

    /// Fills a part of the target.
    pub fn fill(&self, mut to: ElementsMut<'_>) -> Result<()> {
        // Tall tiles find their columns less often, but each thread should get a few.
        let [width, height, depth, batch] = to.size();
        let rows =
            (width.div_ceil(8 * GROUPS) * height * depth * batch).div_ceil(2 * threads::thread_count());
        let mut shape = to.tile_shape([8 * GROUPS, rows.clamp(32, 512), 1, 1], 8192);
        shape[0] = shape[0].min(8 * GROUPS);
        to.for_tiles(shape, 32, &|mut tile| {
            let [x, y, z, first] = tile.start();
            for entry in first..first + tile.size()[3] {
                let (source, to) =
                    self.aligned.rows(entry).zip(tile.grid(entry)).expect("both ends are grids");
                // SAFETY: `new` found that the CPU has these features.
                unsafe { self.fill_tile(&source, [x, y, z], to) };
            }
            Ok(())
        })
    }

    #[target_feature(enable = "avx2,fma")]
    fn fill_tile(&self, source: &Rows<'_>, [left, top, front]: [usize; 3], mut tile: GridMut<'_>) {
        let (target, [width, ..]) = (&self.aligned.target, tile.size());
        let columns = ArrayVec::<_, GROUPS>::from_iter(
            (left..left + width).step_by(8).map(|x| self.columns(&source.axes[0], x)),
        );
        let (mut lines, mut held) = ([[Zeroable::zeroed(); GROUPS]; 2], [None; 2]);
        for (y, z) in tile.rows() {
            let ((first, weights), layer) =
                (self.aligned.taps(1, top + y), self.aligned.taps(2, front + z).0);
            let row = |tap| {
                Some(source.grid.row(source.axes[1].find(tap)?, source.axes[2].find(layer)?).as_chunks().0)
            };
            let [upper, lower] = [first, first + 1].map(|tap| tap as usize % 2);
            for (line, tap) in [(upper, first), (lower, first + 1)] {
                if held[line].replace((tap, layer)) != Some((tap, layer)) {
                    self.sum_row(&columns, row(tap).unwrap_or_default(), &mut lines[line]);
                }
            }
            let weights = [weights[0] / SCALE, weights[1] / SCALE];
            blend([&lines[upper], &lines[lower]], weights, target, tile.row(y, z));
        }
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn columns(&self, axis: &Addressing, x: usize) -> Columns {
        let (mut taps, mut fractions) = ([[0; 8]; 2], [0.0; 8]);
        for i in 0..8 {
            let (first, weights) = self.aligned.taps(0, x + i);
            let find = |tap| axis.find(tap).map_or(u32::MAX, |found| found as u32);
            (taps[0][i], taps[1][i], fractions[i]) = (find(first), find(first + 1), weights[1]);
        }
        let in_runs =
            (0..8).all(|i| i64::from(taps[0][i]) + 4 <= axis.stored && taps[1][i] == taps[0][i] + 1);
        let integers = fractions.iter().all(|t| (t * SCALE).fract() == 0.0);
        let both = |i: usize| [((1.0 - fractions[i]) * SCALE) as i16, (fractions[i] * SCALE) as i16];
        let weights = if integers { cast(array::from_fn::<_, 8, _>(both)) } else { cast(fractions) };
        Columns { taps, in_runs, integers, weights }
    }

    /// Sums a row of the source along x. An empty one is the border.
    #[target_feature(enable = "avx2,fma")]
    fn sum_row(&self, columns: &[Columns], row: &[Texel], sums: &mut [Quarters<__m256>; GROUPS]) {
        for (columns, sums) in columns.iter().zip(sums) {
            let pairs = if columns.in_runs && !row.is_empty() {
                let run = |i: usize| row.as_ptr().wrapping_add(columns.taps[0][i] as usize).cast();
                // SAFETY: four stored texels start at each left tap.
                each(|i| unsafe { _mm256_loadu2_m128i(run(i + 4), run(i)) })
            } else {
                self.load_each(row, &columns.taps)
            };
            let weights = each(|i| _mm256_permutevar_ps(columns.weights, _mm256_set1_epi32(i as i32)));
            *sums = if columns.integers {
                sum_integers(pairs, cast(weights))
            } else {
                sum_floats(pairs, weights)
            };
        }
    }

    /// Both taps of each column, at the start of its half.
    #[inline]
    fn load_each(&self, row: &[Texel], [left, right]: &[[u32; 8]; 2]) -> Quarters<__m256i> {
        let texel = |tap: u32| *row.get(tap as usize).unwrap_or(&self.border);
        let half = |i: usize| [texel(left[i]), texel(right[i]), [0; 4], [0; 4]];
        each(|i| cast([half(i), half(i + 4)]))
    }
}

/// Unlike `array::from_fn`, this is sure to be inlined with its closure. Taking each step for all quarters before
/// the next gives the CPU work to overlap.
#[inline(always)]
fn each<T>(work: impl Fn(usize) -> T) -> Quarters<T> {
    [work(0), work(1), work(2), work(3)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn sum_integers(pairs: Quarters<__m256i>, weights: Quarters<__m256i>) -> Quarters<__m256> {
    // Each channel's left and right byte become neighbouring words. The high bytes of a shuffle's index make zeros.
    let side_by_side = cast(array::from_fn::<_, 16, _>(|lane| !0xFF | (lane / 2 % 4 + lane % 2 * 4) as i16));
    let taps = each(|i| _mm256_shuffle_epi8(pairs[i], side_by_side));
    let sums = each(|i| _mm256_madd_epi16(taps[i], weights[i]));
    each(|i| _mm256_cvtepi32_ps(sums[i]))
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn sum_floats(pairs: Quarters<__m256i>, fractions: Quarters<__m256>) -> Quarters<__m256> {
    let taps = |side: usize| {
        // Each byte of that side's texel gets a lane.
        let widened = cast(array::from_fn::<_, 8, _>(|lane| !0xFF | (4 * side + lane % 4) as i32));
        each(|i| _mm256_cvtepi32_ps(_mm256_shuffle_epi8(pairs[i], widened)))
    };
    let right = each(|i| _mm256_mul_ps(fractions[i], _mm256_set1_ps(SCALE)));
    between([taps(0), taps(1)], [each(|i| _mm256_sub_ps(_mm256_set1_ps(SCALE), right[i])), right])
}

/// Taps are finite and of one sign, so weights of zero need no skipping.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn between([near, far]: [Quarters<__m256>; 2], [u, t]: [Quarters<__m256>; 2]) -> Quarters<__m256> {
    let first = each(|i| _mm256_mul_ps(u[i], near[i]));
    each(|i| _mm256_fmadd_ps(t[i], far[i], first[i]))
}

/// Sums two lines into a row of texels. A sum becomes a value before it becomes a code, which decides ties.
#[target_feature(enable = "avx2,fma")]
fn blend(
    [upper, lower]: [&[Quarters<__m256>; GROUPS]; 2],
    weights: [f32; 2],
    codec: &Codec,
    texels: &mut [u8],
) {
    let (u, t) = (_mm256_set1_ps(weights[0]), _mm256_set1_ps(weights[1]));
    let (per_unit, unit) = (_mm256_set1_ps(codec.per_unit[0]), _mm256_set1_ps(codec.unit[0]));
    let eight = |group: usize| -> [u8; 32] {
        let sums = between([upper[group], lower[group]], [[u; 4], [t; 4]]);
        let values = each(|i| _mm256_mul_ps(sums[i], per_unit));
        let codes = each(|i| _mm256_mul_ps(values[i], unit));
        let [a, b, c, d] = each(|i| _mm256_cvtps_epi32(codes[i]));
        cast(_mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)))
    };
    let (whole, rest) = texels.as_chunks_mut();
    (0..GROUPS).zip(&mut *whole).for_each(|(group, texels)| *texels = eight(group));
    if !rest.is_empty() {
        rest.copy_from_slice(&eight(whole.len())[..rest.len()]);
    }
}
