//! The commonest work of all, straight from positions: the linear filter on an image or a volume.
//!
//! Each lane loads its two taps along x as a *pair*. A group of lanes is *inner* if all its taps are stored, and else
//! *outer*. Outer groups are taken only if every axis clamps, to its edge or to the border.

use std::arch::x86_64::*;
use std::array;
use std::ops::Range;

use bytemuck::cast;
use texelle_core::backend::exact::Knots;
use texelle_core::{Address, Filter, Outside, Scalar};

use super::pairs::{Job, blend, differentiate, inner_load};
use super::registers::*;
use super::{Packing, for_kind, whole_groups};
use crate::addressing::{Addressing, Level};
use crate::elements::Code;
use crate::lanes::{Float, GROUP, LANES, Lanes, Mask, groups_of};
use crate::positions::Positions;
use crate::simd::has_avx2;
use crate::taps::Weights;

/// Where a patch's pairs are. All are found first, so that no load waits for its address.
#[repr(C, align(64))]
pub struct Pairs {
    /// The offsets of the upper and the lower pair, in the near and then the far slice. Inner groups have only the first.
    pub(super) offsets: [Lanes<i32>; 4],
    /// The lanes of the inner groups, and of the outer ones. A group that is all border is in neither.
    groups: [Mask; 2],
}

impl Pairs {
    pub const fn new() -> Self {
        Self { offsets: [[0; _]; 4], groups: [0; 2] }
    }

    /// The offset of each lane's first pair.
    pub fn starts(&self) -> &Lanes<i32> {
        &self.offsets[0]
    }
}

/// One kernel for inner groups and one for outer ones. Each takes the lanes to do, and writes numbers or else texels. It
/// says whether all its results are finite.
type Kernels<R> = [unsafe fn(&Job<'_, R>, Mask, &mut [Lanes<R>], &mut [u8]) -> bool; 2];

/// The linear filter on one level.
pub struct Linear<'a, R> {
    pub(super) level: &'a Level<'a>,
    pub(super) packing: Packing,
    kernels: Kernels<R>,
    /// What turns a sum of each packed channel into its value, and a value into a code.
    pub(super) per_unit: [R; 4],
    pub(super) unit: f32,
    /// The border of each channel, as a tap.
    pub(super) border: [R; 4],
    /// On each axis: the tap that is stored first, the last stored index, and the last at which an inner pair can start.
    first: [i32; 3],
    pub(super) last: [i32; 3],
    last_inner: [i32; 3],
    /// On each axis, −1 if taps outside are the border, and else 0.
    pub(super) bordered: [i32; 3],
    takes_outer: bool,
    /// Whether any axis has a rule for positions.
    confines: bool,
}

impl<'a, R: Float> Linear<'a, R> {
    /// `None` unless the work is of this kind. A cube has no `border`.
    pub fn new(level: &'a Level<'a>, weights: &Weights<R>, border: Option<[f64; 4]>) -> Option<Self> {
        let (elements, axes) = (level.elements(), level.axes());
        let packing = Packing::of::<R>(elements, 0, elements.channels().min(4));
        let on_axes = |of: fn(&Addressing) -> i32| array::from_fn(|axis| axes.get(axis).map_or(0, of));
        let mut last_inner = on_axes(|axis| axis.direct().count() as i32 - 2);
        last_inner[0] -= inner_load(packing.bytes()).div_ceil(packing.bytes()) as i32 - 2;
        let suits = has_avx2()
            && (weights.filter, weights.orders) == (Filter::Linear, [0; 3])
            && axes.len() > 1
            && last_inner.iter().all(|&last| last >= 0)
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

        let unit = |channel: usize| R::of(elements.channel(channel.min(packing.count - 1)).unit.into());
        let taps = border.map(|border| array::from_fn(|channel| R::of(border[channel]) * unit(channel)));
        // The kernels count on taps that no sum of integers overflows with, and that have no sign if the codes have none.
        let unsigned = matches!(packing.code, Code::Number(Scalar::U8 | Scalar::U16) | Code::Srgb);
        let is_like_a_code =
            |tap: &R| tap.abs() < R::of(1e9) && !(unsigned && tap.to_f64().is_sign_negative());
        let takes_border =
            taps.is_some_and(|taps: [R; 4]| taps.iter().take(elements.channels()).all(is_like_a_code));
        Some(Self {
            level,
            packing,
            kernels,
            per_unit: packing.order.map(|channel| R::ONE / unit(channel)),
            unit: elements.channel(0).unit,
            border: taps.unwrap_or([R::ZERO; 4]),
            first: on_axes(|axis| axis.direct().start as i32),
            last: on_axes(|axis| axis.direct().count() as i32 - 1),
            last_inner,
            bordered: on_axes(|axis| -i32::from(axis.mode == Address::ClampToBorder)),
            takes_outer: axes
                .iter()
                .all(|axis| axis.clamps() && (takes_border || axis.mode == Address::ClampToEdge)),
            confines: axes.iter().any(|axis| axis.outside != Outside::Extend),
        })
    }

    /// Finds the pairs, if it can take these positions. It may confine them, and add lanes to their border.
    #[inline]
    pub fn find(&self, positions: &mut Positions<R>, confined: bool, pairs: &mut Pairs) -> bool {
        // SAFETY: `new` found that the CPU has AVX2.
        unsafe {
            // No rule moves a position between the outer centres.
            let find_inner =
                if self.level.axes().len() == 2 { Self::find_inner::<2> } else { Self::find_inner::<3> };
            let mut outer = find_inner(self, positions, pairs);
            if outer != 0 && self.confines && !confined {
                positions.confine(self.level, Knots::Centres);
                outer = find_inner(self, positions, pairs);
            }
            if outer != 0 {
                if !self.takes_outer {
                    return false;
                }
                positions.border |= self.find_outer(positions, outer, pairs);
            }
            let active = whole_groups(!positions.border);
            pairs.groups = [active & !outer, active & outer];
            true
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
        let values = values[..channels.len()].chunks_exact_mut(self.packing.count);
        channels.zip(values).all(|(channel, values)| {
            // SAFETY: `new` chose the kernels for these channels.
            unsafe { self.run(self.kernels, (positions, pairs), channel, values, &mut []) }
        })
    }

    /// Whether [`texels`](Self::texels) can be called.
    #[inline]
    pub fn gives_texels(&self) -> bool {
        let texel = self.level.elements().texel().map(|texel| texel.bytes);
        size_of::<R>() == 4
            && self.packing.code == Code::Number(Scalar::U8)
            && texel == Some(self.packing.count)
    }

    /// As [`values`](Self::values), for a level of unsigned bytes, and stored in its own format.
    #[inline]
    pub fn texels(&self, positions: &Positions<R>, pairs: &Pairs, texels: &mut [u8]) {
        macro_rules! kernels {
            ($($count:literal)*) => {
                [$([blend::<R, U8, $count, false, true>, blend::<R, U8, $count, true, true>]),*]
            };
        }
        if const { size_of::<R>() == 4 } {
            let kernels: [Kernels<R>; 4] = kernels!(1 2 3 4);
            // SAFETY: no type is narrower than the bytes that these kernels read.
            unsafe { self.run(kernels[self.packing.count - 1], (positions, pairs), 0, &mut [], texels) };
        }
    }

    /// Whether [`derivatives`](Self::derivatives) can be called.
    pub fn gives_derivatives(&self) -> bool {
        (self.packing.code, self.packing.count) == (Code::Number(R::SCALAR), 1)
    }

    /// As [`values`](Self::values), for a channel's derivative along each axis.
    pub fn derivatives(
        &self,
        positions: &Positions<R>,
        pairs: &Pairs,
        channel: usize,
        sums: &mut [Lanes<R>; 3],
    ) {
        assert!(self.gives_derivatives());
        let kernels: Kernels<R> = match size_of::<R>() {
            4 => [differentiate::<R, F32, false>, differentiate::<R, F32, true>],
            _ => [differentiate::<R, F64, false>, differentiate::<R, F64, true>],
        };
        // SAFETY: the channel is of the kernels' kind.
        unsafe { self.run(kernels, (positions, pairs), channel, sums, &mut []) };
    }

    /// # Safety
    ///
    /// The kernels are for packed channels of no more bytes than these.
    #[inline(always)]
    unsafe fn run(
        &self,
        kernels: Kernels<R>,
        (positions, pairs): (&Positions<R>, &Pairs),
        channel: usize,
        numbers: &mut [Lanes<R>],
        texels: &mut [u8],
    ) -> bool {
        let elements = self.level.elements();
        let offset = if self.packing.count == 1 { elements.channel(channel).part.offset } else { 0 };
        let job =
            Job { linear: self, positions, pairs, channel, first: elements.as_ptr().wrapping_offset(offset) };
        let mut finite = true;
        for (kernel, lanes) in kernels.into_iter().zip(pairs.groups) {
            // SAFETY: `new` found that the CPU has the features, and `find` limited the pairs to the level.
            finite &= lanes == 0 || unsafe { kernel(&job, lanes, numbers, texels) };
        }
        finite
    }

    /// The first taps of a group along an axis, counted from the first that is stored.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(super) fn taps(&self, positions: &Positions<R>, axis: usize, group: usize) -> __m256i {
        _mm256_sub_epi32(
            cast(of_group(&positions.axes[axis].texels, group)),
            _mm256_set1_epi32(self.first[axis]),
        )
    }

    /// From indices along an axis to offsets.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn offsets(&self, axis: usize, indices: __m256i) -> __m256i {
        _mm256_mullo_epi32(indices, _mm256_set1_epi32(self.level.elements().strides()[axis] as i32))
    }

    /// The offsets of a group's layers.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn layers(&self, positions: &Positions<R>, group: usize) -> __m256i {
        match self.level.elements().size()[3] as i32 - 1 {
            0 => _mm256_setzero_si256(),
            last => self.offsets(
                3,
                _mm256_min_epu32(cast(of_group(&positions.layers, group)), _mm256_set1_epi32(last)),
            ),
        }
    }

    /// Sets the offsets as if all groups were inner, and returns the lanes of those that are not.
    #[target_feature(enable = "avx2")]
    fn find_inner<const AXES: usize>(&self, positions: &Positions<R>, pairs: &mut Pairs) -> Mask {
        let mut inside = 0;
        for group in 0..LANES / GROUP {
            let (mut offsets, mut within) = (self.layers(positions, group), _mm256_set1_epi32(-1));
            for axis in 0..AXES {
                // Unsigned, a negative tap is far beyond the end.
                let taps = self.taps(positions, axis, group);
                let limited = _mm256_min_epu32(taps, _mm256_set1_epi32(self.last_inner[axis]));
                within = _mm256_and_si256(within, _mm256_cmpeq_epi32(limited, taps));
                offsets = _mm256_add_epi32(offsets, self.offsets(axis, limited));
            }
            pairs.offsets[0].as_chunks_mut::<GROUP>().0[group] = cast(offsets);
            inside |= (_mm256_movemask_ps(cast(within)) as Mask) << (GROUP * group);
        }
        whole_groups(!(inside | positions.border))
    }

    /// Sets the offsets of outer groups by clamping, and returns their lanes that have only border taps along an axis.
    #[target_feature(enable = "avx2")]
    fn find_outer(&self, positions: &Positions<R>, lanes: Mask, pairs: &mut Pairs) -> Mask {
        let (int, has_z, mut border) = (|n| _mm256_set1_epi32(n), self.level.axes().len() == 3, 0);
        let clamp = |taps, last| _mm256_min_epi32(_mm256_max_epi32(taps, int(0)), int(last));
        for group in groups_of(lanes) {
            let (mut along, mut beyond) = ([[int(0); 2]; 3], int(0));
            for axis in (0..3).filter(|&axis| axis < 2 || has_z) {
                let (taps, last) = (self.taps(positions, axis, group), self.last[axis]);
                // Along x, the offset is that of the pair.
                let clamped =
                    [clamp(taps, last - i32::from(axis == 0)), clamp(_mm256_add_epi32(taps, int(1)), last)];
                along[axis] = [self.offsets(axis, clamped[0]), self.offsets(axis, clamped[1])];
                let outside =
                    _mm256_or_si256(_mm256_cmpgt_epi32(int(-1), taps), _mm256_cmpgt_epi32(taps, int(last)));
                beyond = _mm256_or_si256(beyond, _mm256_and_si256(outside, int(self.bordered[axis])));
            }
            let (x, [_, y, z]) = (_mm256_add_epi32(self.layers(positions, group), along[0][0]), along);
            for (row, offsets) in pairs.offsets.iter_mut().enumerate() {
                offsets.as_chunks_mut::<GROUP>().0[group] =
                    cast(_mm256_add_epi32(_mm256_add_epi32(x, y[row % 2]), z[row / 2]));
            }
            border |= (_mm256_movemask_ps(cast(beyond)) as Mask) << (GROUP * group);
        }
        border
    }
}
