//! The commonest work of all, straight from positions: the linear filter on an image or a volume.
//!
//! Each lane loads its two taps along x as a pair. It takes patches that need no address mode but edge clamping.

use std::arch::x86_64::*;
use std::ops::Range;

use bytemuck::cast;
use texelle_core::backend::exact::Knots;
use texelle_core::{Address, Filter, Outside};

use super::registers::*;
use super::{Packing, for_kind};
use crate::addressing::{Addressing, Level};
use crate::elements::{Bytes, Code};
use crate::lanes::{Float, GROUP, LANES, Lanes, Mask, groups_of};
use crate::positions::Positions;
use crate::simd::has_avx2;
use crate::taps::Weights;

/// Where a patch's pairs of taps are. All are found first, so that no load waits for its address.
#[repr(C, align(64))]
pub struct Pairs {
    /// The offsets of the upper and the lower pair, in the near and then the far slice. Unless they are `clamped`,
    /// only the first are set.
    offsets: [Lanes<i32>; 4],
    clamped: bool,
}

impl Pairs {
    pub fn new() -> Self {
        Self { offsets: [[0; _]; 4], clamped: false }
    }
}

/// Takes the place of the first texel's channels, and says whether all results are finite.
type Kernel<R> =
    unsafe fn(&Linear<'_, R>, *const u8, &Positions<R>, &Pairs, &mut [Lanes<R>], &mut [u8]) -> bool;

/// The linear filter on one level.
pub struct Linear<'a, R> {
    level: &'a Level<'a>,
    packing: Packing,
    /// Without clamping and with it.
    kernels: [Kernel<R>; 2],
    per_unit: [R; 4],
    unit: f32,
    /// On each axis: the tap that is stored first, and the last index that has another after it.
    first: [i32; 3],
    last_pair: [i32; 3],
    /// Whether taps outside are found by clamping, and whether any axis has a rule for positions.
    clamps: bool,
    confines: bool,
}

impl<'a, R: Float> Linear<'a, R> {
    /// `None` unless the work is of this kind.
    pub fn new(level: &'a Level<'a>, weights: &Weights<R>) -> Option<Self> {
        let (elements, axes) = (level.elements(), level.axes());
        let packing = Packing::of::<R>(elements, 0, elements.channels().min(4));
        let suits = has_avx2()
            && (weights.filter, weights.orders) == (Filter::Linear, [0; 3])
            && axes.len() > 1
            && axes.iter().all(|axis| axis.direct().count() >= 2)
            && axes.iter().all(|axis| axis.padding == 0 || axis.outside == Outside::Extend)
            && packing.bytes() as isize == elements.strides()[0]
            && [1, elements.channels()].contains(&packing.count)
            && level.is_small();
        macro_rules! kernels {
            ($kind:ident, $count:literal) => {
                [blend::<R, $kind, $count, false, false>, blend::<R, $kind, $count, true, false>]
            };
        }
        let kernels = for_kind!(R, packing, kernels, _ => None).filter(|_| suits)?;
        let unit = |index: usize| elements.channel(packing.order[index].min(packing.count - 1)).unit;
        let on_axes = |of: fn(&Addressing) -> i32| std::array::from_fn(|axis| axes.get(axis).map_or(0, of));
        Some(Self {
            level,
            packing,
            kernels,
            per_unit: [0, 1, 2, 3].map(|index| R::ONE / R::of(unit(index).into())),
            unit: unit(0),
            first: on_axes(|axis| axis.direct().start as i32),
            last_pair: on_axes(|axis| axis.direct().count() as i32 - 2),
            clamps: axes.iter().all(|axis| {
                axis.mode == Address::ClampToEdge && axis.origin == 0 && axis.stored == axis.padded()
            }),
            confines: axes.iter().any(|axis| axis.outside != Outside::Extend),
        })
    }

    /// Finds the taps, if it can take these positions. It may confine them.
    #[inline]
    pub fn find(&self, positions: &mut Positions<R>, pairs: &mut Pairs) -> bool {
        // SAFETY: `new` found that the CPU has AVX2.
        unsafe {
            // No rule moves a position between the outer centres.
            let mut inside = self.find_pairs::<false>(positions, pairs);
            if !inside && self.confines {
                positions.confine(self.level, Knots::Centres);
                inside = self.find_pairs::<false>(positions, pairs);
            }
            pairs.clamped = !inside;
            if !inside && self.clamps {
                self.find_pairs::<true>(positions, pairs);
            }
            inside || self.clamps
        }
    }

    /// Sets the values of some channels after [`find`](Self::find), and says whether all are finite. Lanes that are the
    /// border get some value.
    #[inline]
    pub fn values(
        &self,
        positions: &Positions<R>,
        pairs: &Pairs,
        channels: Range<usize>,
        values: &mut [Lanes<R>],
    ) -> bool {
        let (elements, count, mut finite) = (self.level.elements(), self.packing.count, true);
        for (index, values) in (channels.start..).zip(values[..channels.len()].chunks_exact_mut(count)) {
            let offset = if count == 1 { elements.channel(index).part.offset } else { 0 };
            // SAFETY: `new` chose the kernels for these channels, and `find` limited the pairs to the level.
            finite &= unsafe {
                self.kernels[usize::from(pairs.clamped)](
                    self,
                    elements.as_ptr().wrapping_offset(offset),
                    positions,
                    pairs,
                    values,
                    &mut [],
                )
            };
        }
        finite
    }

    /// Whether [`texels`](Self::texels) can be called.
    pub fn gives_texels(&self) -> bool {
        let texel = self.level.elements().texel().map(|texel| texel.bytes);
        size_of::<R>() == 4
            && self.packing.code == Code::Number(texelle_core::Scalar::U8)
            && texel == Some(self.packing.count)
    }

    /// As [`values`](Self::values), for a level of unsigned bytes, and stored in its own format.
    #[inline]
    pub fn texels(&self, positions: &Positions<R>, pairs: &Pairs, texels: &mut Bytes) {
        macro_rules! kernels {
            ($($count:literal)*) => {
                [$([blend::<R, U8, $count, false, true> as Kernel<R>, blend::<R, U8, $count, true, true>]),*]
            };
        }
        if const { size_of::<R>() == 4 } {
            let kernel = kernels!(1 2 3 4)[self.packing.count - 1][usize::from(pairs.clamped)];
            // SAFETY: as for `values`. No type is narrower than the bytes that these kernels read.
            unsafe { kernel(self, self.level.elements().as_ptr(), positions, pairs, &mut [], texels) };
        }
    }

    /// The first taps of a group along an axis, counted from the first that is stored.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn taps(&self, positions: &Positions<R>, axis: usize, group: usize) -> __m256i {
        _mm256_sub_epi32(
            cast(of_group(&positions.axes[axis].texels, group)),
            _mm256_set1_epi32(self.first[axis]),
        )
    }

    /// Sets the offsets, and says whether all lanes but the border's are inside.
    #[target_feature(enable = "avx2")]
    fn find_pairs<const CLAMPED: bool>(&self, positions: &Positions<R>, pairs: &mut Pairs) -> bool {
        let (int, elements) = (|n| _mm256_set1_epi32(n), self.level.elements());
        let (solid, entries, strides) =
            (self.level.axes().len() == 3, elements.size()[3], elements.strides());
        let mut inside = 0;
        for group in 0..LANES / GROUP {
            let mut within = int(-1);
            // The offsets of both taps along an axis. Along x, the first is that of the pair.
            let mut offsets = |axis: usize| {
                let (tap, last, stride) =
                    (self.taps(positions, axis, group), int(self.last_pair[axis]), int(strides[axis] as i32));
                let limited = if CLAMPED {
                    let next =
                        _mm256_add_epi32(_mm256_min_epi32(_mm256_max_epi32(tap, int(-1)), last), int(1));
                    let last = if axis == 0 { last } else { _mm256_add_epi32(last, int(1)) };
                    [_mm256_min_epi32(_mm256_max_epi32(tap, int(0)), last), next]
                } else {
                    // Unsigned, a negative tap is far beyond the end.
                    [_mm256_min_epu32(tap, last); 2]
                };
                within = _mm256_and_si256(within, _mm256_cmpeq_epi32(limited[0], tap));
                [_mm256_mullo_epi32(limited[0], stride), _mm256_mullo_epi32(limited[1], stride)]
            };
            let ([mut x, _], y, z) = (offsets(0), offsets(1), if solid { offsets(2) } else { [int(0); 2] });
            if entries > 1 {
                let layers =
                    _mm256_min_epu32(cast(of_group(&positions.layers, group)), int(entries as i32 - 1));
                x = _mm256_add_epi32(x, _mm256_mullo_epi32(layers, int(strides[3] as i32)));
            }
            for (row, offsets) in pairs.offsets.iter_mut().enumerate().take(if CLAMPED { 4 } else { 1 }) {
                offsets.as_chunks_mut::<GROUP>().0[group] =
                    cast(_mm256_add_epi32(_mm256_add_epi32(x, y[row % 2]), z[row / 2]));
            }
            inside |= (_mm256_movemask_ps(cast(within)) as Mask) << (GROUP * group);
        }
        inside | positions.border == Mask::MAX
    }
}

/// Writes `values`, or with `TEXELS` those.
///
/// # Safety
///
/// Two texels of `C` channels of this kind start at each of the offsets from `first`, and unless they are `CLAMPED`, a
/// row and a slice further on.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn blend<R: Float, const KIND: u8, const C: usize, const CLAMPED: bool, const TEXELS: bool>(
    linear: &Linear<'_, R>,
    first: *const u8,
    positions: &Positions<R>,
    pairs: &Pairs,
    values: &mut [Lanes<R>],
    texels: &mut [u8],
) -> bool {
    let (solid, [_, down, deep, _]) = (linear.level.axes().len() == 3, linear.level.elements().strides());
    // No product of a linear weight with an unsigned code changes a sum's bits by being added rather than skipped.
    let (skips, mut poison) = (KIND > U16, Eight::splat(R::ZERO));
    for group in groups_of(!positions.border) {
        macro_rules! between {
            ($axis:expr, $near:expr, $far:expr) => {{
                let (near, far, mut sums) = ($near, $far, [Eight::splat(-R::ZERO); C]);
                let fraction = Eight(of_group(&positions.axes[$axis].fractions, group));
                add(
                    &mut sums,
                    Eight::splat(-R::ONE).times_plus(fraction, Eight::splat(R::ONE)).0,
                    near,
                    skips,
                );
                add(&mut sums, fraction.0, far, skips);
                sums
            }};
        }
        macro_rules! row {
            ($j:expr, $k:expr) => {{
                let (first, offsets) = match CLAMPED {
                    true => (first, &pairs.offsets[$j + 2 * $k]),
                    false => (first.wrapping_offset($j * down + $k * deep), &pairs.offsets[0]),
                };
                // SAFETY: the caller promises both texels.
                let loaded = unsafe { load(first, &offsets.as_chunks().0[group], 2 * C * size(KIND), KIND) };
                let least = linear.packing.least();
                let (mut left, mut right) =
                    (decode::<R, KIND, C>(&loaded, 0, least), decode::<R, KIND, C>(&loaded, 1, least));
                for channel in 0..if CLAMPED { C } else { 0 } {
                    // Beyond an end, both taps are that end's texel.
                    let (x, pair) = (linear.taps(positions, 0, group), (left[channel], right[channel]));
                    left[channel] =
                        pair.0.or(_mm256_cmpgt_epi32(x, _mm256_set1_epi32(linear.last_pair[0])), pair.1);
                    right[channel] = pair.1.or(x, pair.0);
                }
                between!(0, left, right)
            }};
        }
        let mut sums = between!(1, row!(0, 0), row!(1, 0));
        if solid {
            sums = between!(2, sums, between!(1, row!(0, 1), row!(1, 1)));
        }
        let mut codes = [_mm256_setzero_si256(); 4];
        for (channel, sum) in sums.into_iter().enumerate() {
            let value = if KIND > I16 { sum } else { sum.times(linear.per_unit[channel]) };
            if TEXELS {
                // A sum becomes a value before it becomes a code, which decides ties.
                codes[channel] =
                    _mm256_cvtps_epi32(_mm256_mul_ps(cast(value.0), _mm256_set1_ps(linear.unit)));
                continue;
            }
            values[linear.packing.order[channel]].as_chunks_mut().0[group] = value.0;
            if matches!(KIND, F16 | F32 | F64) {
                // Zero times a value is NaN unless that is finite.
                poison = value.times_plus(Eight::splat(R::ZERO), poison);
            }
        }
        if TEXELS {
            store::<C>(codes, &mut texels[GROUP * C * group..]);
        }
    }
    poison.0.iter().fold(true, |all, &lane| all & (lane == R::ZERO))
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
