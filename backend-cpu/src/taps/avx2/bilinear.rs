//! The commonest work of all, from positions to bytes without leaving registers: the linear filter on an image of
//! unsigned 8-bit channels, into its own format.

use std::arch::x86_64::*;

use bytemuck::cast;
use texelle_core::{Address, Filter, Scalar};

use super::registers::{Eight, U8, decode, load, of_group};
use crate::addressing::{Addressing, Level};
use crate::elements::{Code, ElementsMut, Part};
use crate::lanes::{GROUP, LANES, Lanes};
use crate::patch::Patch;
use crate::positions::Positions;
use crate::simd::has_avx2;
use crate::taps::Weights;

/// The texels of a patch, and room for the last store to run over.
type Texels = [u8; 4 * LANES + 16];

#[repr(C, align(64))]
pub struct Bilinear<'a> {
    /// The offsets of each lane's upper and lower pair of taps. All come first, so that no load waits for its own.
    pairs: [Lanes<i32>; 2],
    texels: Texels,
    level: &'a Level<'a>,
    texel: Part,
    unit: f32,
    /// For x and y, the tap that is stored first, and the last index that has another after it.
    first: [i32; 2],
    last_pair: [i32; 2],
    /// Whether taps outside are found by clamping.
    clamps: bool,
}

impl<'a> Bilinear<'a> {
    /// `None` unless the work is of this kind.
    pub fn new(level: &'a Level<'a>, weights: &Weights<f32>, to: &ElementsMut<'_>) -> Option<Self> {
        let (elements, &[x, y]) = (level.elements(), level.axes()) else { return None };
        let (texel, channel) = (elements.texel()?, to.channel(0));
        let suits = has_avx2()
            && (weights.filter, weights.orders) == (Filter::Linear, [0; 3])
            && Some(elements.format()?) == to.format()
            && channel.code == Code::Number(Scalar::U8)
            && channel.rounds_to_even()
            && elements.strides()[0] == texel.bytes as isize
            && level.is_small()
            && x.direct().count().min(y.direct().count()) >= 2;
        let clamps = |axis: Addressing| {
            axis.mode == Address::ClampToEdge && axis.origin == 0 && axis.stored == axis.padded()
        };
        suits.then(|| Self {
            pairs: [[0; _]; 2],
            texels: [0; _],
            level,
            texel,
            unit: channel.unit,
            first: [x, y].map(|axis| axis.direct().start as i32),
            last_pair: [x, y].map(|axis| axis.direct().count() as i32 - 2),
            clamps: clamps(x) && clamps(y),
        })
    }

    /// Writes a patch from its confined positions, if it can take them.
    pub fn write(&mut self, positions: &Positions<f32>, patch: &Patch, to: &mut ElementsMut<'_>) -> bool {
        let kernel = [Self::filter::<1>, Self::filter::<2>, Self::filter::<3>, Self::filter::<4>]
            [self.texel.bytes - 1];
        // SAFETY: `new` found that the CPU has the kernel's features, and this is the one for its texels.
        let done = positions.border == patch.idle() && unsafe { kernel(self, positions) };
        if done {
            to.write(patch, self.texel, &self.texels);
        }
        done
    }

    /// # Safety
    ///
    /// Texels have `C` bytes.
    #[target_feature(enable = "avx2,fma,f16c")]
    unsafe fn filter<const C: usize>(&mut self, positions: &Positions<f32>) -> bool {
        if self.find::<C, false>(positions) {
            // SAFETY: all taps are in the level.
            unsafe { self.blend::<C, false>(positions) };
        } else if self.clamps {
            self.find::<C, true>(positions);
            // SAFETY: each index is clamped to the level, and x so that another texel follows it.
            unsafe { self.blend::<C, true>(positions) };
        } else {
            return false;
        }
        true
    }

    /// The first taps of a group along an axis, counted from the first that is stored.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn taps(&self, positions: &Positions<f32>, axis: usize, group: usize) -> __m256i {
        _mm256_sub_epi32(
            cast(of_group(&positions.axes[axis].texels, group)),
            _mm256_set1_epi32(self.first[axis]),
        )
    }

    /// Sets `pairs`, and says whether all taps are inside.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn find<const C: usize, const CLAMPED: bool>(&mut self, positions: &Positions<f32>) -> bool {
        let (int, elements) = (|n| _mm256_set1_epi32(n), self.level.elements());
        let clamp =
            |n, last| if CLAMPED { _mm256_min_epi32(_mm256_max_epi32(n, int(0)), int(last)) } else { n };
        let ([.., entries], [_, pitch, _, entry]) = (elements.size(), elements.strides());
        let ([last_x, last_y], pitch) = (self.last_pair, int(pitch as i32));
        // Unsigned, a negative tap is far beyond the end.
        let mut furthest = [int(last_x), int(last_y)];
        for group in 0..LANES / GROUP {
            let (x, y) = (self.taps(positions, 0, group), self.taps(positions, 1, group));
            furthest = [_mm256_max_epu32(furthest[0], x), _mm256_max_epu32(furthest[1], y)];
            let mut start = _mm256_mullo_epi32(clamp(x, last_x), int(C as i32));
            if entries > 1 {
                let layers =
                    _mm256_min_epu32(cast(of_group(&positions.layers, group)), int(entries as i32 - 1));
                start = _mm256_add_epi32(start, _mm256_mullo_epi32(layers, int(entry as i32)));
            }
            for row in 0..1 + usize::from(CLAMPED) {
                let y = clamp(_mm256_add_epi32(y, int(row as i32)), last_y + 1);
                self.pairs[row].as_chunks_mut::<GROUP>().0[group] =
                    cast(_mm256_add_epi32(start, _mm256_mullo_epi32(y, pitch)));
            }
        }
        let within = _mm256_and_si256(
            _mm256_cmpeq_epi32(furthest[0], int(last_x)),
            _mm256_cmpeq_epi32(furthest[1], int(last_y)),
        );
        _mm256_movemask_epi8(within) == -1
    }

    /// # Safety
    ///
    /// Two texels of `C` bytes start at each of `pairs`. Unless they are `CLAMPED`, the lower are a row below the upper.
    #[inline]
    #[target_feature(enable = "avx2,fma,f16c")]
    unsafe fn blend<const C: usize, const CLAMPED: bool>(&mut self, positions: &Positions<f32>) {
        let (float, elements) = (|x| _mm256_set1_ps(x), self.level.elements());
        let (first, pitch) = (elements.as_ptr(), elements.strides()[1]);
        // Taps are finite and not negative, so weights of zero need no skipping.
        let between =
            |t, near, far| _mm256_fmadd_ps(t, far, _mm256_mul_ps(_mm256_sub_ps(float(1.0), t), near));
        let (per_unit, unit) = (float(1.0 / self.unit), float(self.unit));
        for group in 0..LANES / GROUP {
            let (across, down) = (
                cast(of_group(&positions.axes[0].fractions, group)),
                cast(of_group(&positions.axes[1].fractions, group)),
            );
            let mut rows = [[float(0.0); C]; 2];
            for (row, sums) in rows.iter_mut().enumerate() {
                let (first, pairs) = if CLAMPED {
                    (first, &self.pairs[row])
                } else {
                    (first.wrapping_offset(row as isize * pitch), &self.pairs[0])
                };
                // SAFETY: the caller promises both texels.
                let loaded = unsafe { load(first, &pairs.as_chunks().0[group], 2 * C, U8) };
                let (left, right) =
                    (decode::<f32, U8, C>(&loaded, 0, 0), decode::<f32, U8, C>(&loaded, 1, 0));
                for ((sum, Eight(left)), Eight(right)) in sums.iter_mut().zip(left).zip(right) {
                    let (mut left, mut right) = (cast(left), cast(right));
                    if CLAMPED {
                        // Beyond an end, both taps are that end's texel.
                        let x = self.taps(positions, 0, group);
                        let past = _mm256_cmpgt_epi32(x, _mm256_set1_epi32(self.last_pair[0]));
                        (left, right) = (
                            _mm256_blendv_ps(left, right, cast(past)),
                            _mm256_blendv_ps(right, left, cast(x)),
                        );
                    }
                    *sum = between(across, left, right);
                }
            }
            let mut codes = [_mm256_setzero_si256(); 4];
            for channel in 0..C {
                // A sum becomes a value before it becomes a code, which decides ties.
                let value = _mm256_mul_ps(between(down, rows[0][channel], rows[1][channel]), per_unit);
                codes[channel] = _mm256_cvtps_epi32(_mm256_mul_ps(value, unit));
            }
            store::<C>(codes, &mut self.texels[GROUP * C * group..]);
        }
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
