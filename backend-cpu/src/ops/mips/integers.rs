//! Box filters on the codes themselves.

use arrayvec::ArrayVec;
use texelle_core::{MipFilter, Result};

use super::{Area, Reduction, WIDEST_TILE};
use crate::grid::GridMut;
use crate::simd::vectorized;

impl Reduction<'_> {
    /// The box filter for unsigned codes of 8 or 16 bits, where x is even and no axis is odd but 1.
    pub(super) fn halve_unsigned(&self, origin: [usize; 3], mut tile: GridMut<'_>) -> Result<()> {
        let halve = match (self.codec.format.bits(), self.codec.channels) {
            (8, 1) => halve::<u16, 1, 1>,
            (8, 2) => halve::<u16, 1, 2>,
            (8, 3) => halve::<u16, 1, 3>,
            (8, _) => halve::<u16, 1, 4>,
            (_, 1) => halve::<u32, 2, 1>,
            (_, 2) => halve::<u32, 2, 2>,
            (_, 3) => halve::<u32, 2, 3>,
            (_, _) => halve::<u32, 2, 4>,
        };
        halve(self, origin, &mut tile);
        Ok(())
    }

    /// The exact mean by area, rounded to nearest even.
    pub(super) fn integer_means(&self, origin: [usize; 3], tile: GridMut<'_>) -> Result<()> {
        let total: i128 = (0..3).map(|axis| self.area(axis, 0).total as i128).product();
        let add = |sum: &mut i128, code: i64, share: i64| *sum += i128::from(code) * i128::from(share);
        self.fold_areas(origin, tile, 0, add, |&sum| {
            let floor = sum.div_euclid(total);
            floor as i64 + i64::from(2 * (sum - floor * total) + (floor & 1) > total)
        })
    }

    /// For codes that an `f32` would round.
    pub(super) fn integer_extremes(&self, origin: [usize; 3], tile: GridMut<'_>) -> Result<()> {
        let sign = if self.filter == MipFilter::Min { 1 } else { -1 };
        let keep_least = |least: &mut i64, code: i64, _| *least = (sign * code).min(*least);
        self.fold_areas(origin, tile, i64::MAX, keep_least, |least| sign * least)
    }

    /// The code with the greatest share of each output texel, and the lowest of those that tie.
    pub(super) fn commonest_labels(&self, origin: [usize; 3], tile: GridMut<'_>) -> Result<()> {
        type Votes = ArrayVec<(i64, i64), 27>;
        let vote =
            |votes: &mut Votes, code: i64, share: i64| match votes.iter_mut().find(|vote| vote.0 == code) {
                Some(vote) => vote.1 += share,
                None => votes.push((code, share)),
            };
        let winner = |votes: &Votes| {
            votes.iter().max_by_key(|&&(code, share)| (share, -code)).map_or(0, |vote| vote.0)
        };
        self.fold_areas(origin, tile, Votes::new(), vote, winner)
    }

    /// Folds each channel's codes and shares under each output texel.
    fn fold_areas<T: Clone>(
        &self,
        origin: [usize; 3],
        mut tile: GridMut<'_>,
        start: T,
        fold: impl Fn(&mut T, i64, i64),
        finish: impl Fn(&T) -> i64,
    ) -> Result<()> {
        let (codec, width) = (&self.codec, tile.size()[0]);
        let across = |x: usize| self.area(0, origin[0] + x);
        let texels = across(0).texels.start..across(width - 1).texels.end;
        let (mut folded, mut codes) =
            (vec![start.clone(); width * codec.channels], [0; 4 * (2 * WIDEST_TILE + 1)]);
        for (y, z) in tile.rows() {
            folded.fill(start.clone());
            for (z, z_share) in self.area(2, origin[2] + z).taps() {
                for (y, y_share) in self.area(1, origin[1] + y).taps() {
                    codec.load_integers(self.from.segment(texels.clone(), y, z), &mut codes);
                    for (x, folded) in folded.chunks_exact_mut(codec.channels).enumerate() {
                        for (x, x_share) in across(x).taps() {
                            let codes = &codes[(x - texels.start) * codec.channels..];
                            for (folded, &code) in folded.iter_mut().zip(codes) {
                                fold(folded, code, x_share * y_share * z_share);
                            }
                        }
                    }
                }
            }
            codes.iter_mut().zip(&folded).for_each(|(code, folded)| *code = finish(folded));
            codec.store_integers(&codes, tile.row(y, z));
        }
        Ok(())
    }
}

impl Area {
    fn taps(self) -> impl Iterator<Item = (usize, i64)> {
        self.texels.zip(self.shares.map(|share| share as i64))
    }
}

/// An integer that holds the sum of eight codes of `B` bytes.
trait Total<const B: usize>: Copy + Default {
    fn plus(self, code: [u8; B]) -> Self;
    /// The mean of the `2^shift` codes in two totals, rounded to nearest even.
    fn mean(self, other: Self, shift: u32) -> [u8; B];
}

macro_rules! totals {
    ($($total:ident of $code:ident),*) => {$(
        impl Total<{ size_of::<$code>() }> for $total {
            #[inline(always)]
            fn plus(self, code: [u8; size_of::<$code>()]) -> Self {
                self + Self::from($code::from_le_bytes(code))
            }

            #[inline(always)]
            fn mean(self, other: Self, shift: u32) -> [u8; size_of::<$code>()] {
                let sum = self + other;
                (((sum + ((1 << (shift - 1)) - 1) + (sum >> shift & 1)) >> shift) as $code).to_le_bytes()
            }
        }
    )*};
}
totals!(u16 of u8, u32 of u16);

fn halve<T: Total<B>, const B: usize, const C: usize>(
    level: &Reduction<'_>,
    origin: [usize; 3],
    tile: &mut GridMut<'_>,
) {
    let texels = 2 * origin[0]..2 * (origin[0] + tile.size()[0]);
    let (mut totals, mut means) = ([T::default(); 8 * WIDEST_TILE], [[0; B]; 8 * WIDEST_TILE]);
    let (totals, means) = (&mut totals[..C * texels.len()], &mut means[..C * texels.len()]);
    for (y, z) in tile.rows() {
        // An axis of one texel counts it twice, which leaves the mean as it is.
        let [ys, zs] = [(1, y), (2, z)].map(|(axis, i)| level.area(axis, origin[axis] + i).texels);
        totals.fill(T::default());
        for z in zs.clone() {
            let rows = [ys.start, ys.end - 1].map(|y| level.from.segment(texels.clone(), y, z));
            vectorized!(add_rows::<T, B>, rows[0], rows[1], &mut *totals);
        }
        vectorized!(mean_pairs::<T, B, C>, &*totals, 1 + zs.len() as u32, &mut *means, tile.row(y, z));
    }
}

#[inline(always)]
fn add_rows<T: Total<B>, const B: usize>(upper: &[u8], lower: &[u8], totals: &mut [T]) {
    for ((total, &upper), &lower) in totals.iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0) {
        *total = total.plus(upper).plus(lower);
    }
}

/// Takes the mean of every texel with the next, which vectorises whatever the channels, and keeps every
/// second one.
#[inline(always)]
fn mean_pairs<T: Total<B>, const B: usize, const C: usize>(
    totals: &[T],
    shift: u32,
    means: &mut [[u8; B]],
    to: &mut [u8],
) {
    for ((mean, total), &next) in means.iter_mut().zip(totals).zip(&totals[C..]) {
        *mean = total.mean(next, shift);
    }
    let pairs = means.as_chunks::<C>().0.as_chunks::<2>().0;
    for (to, pair) in to.as_chunks_mut().0.as_chunks_mut::<C>().0.iter_mut().zip(pairs) {
        *to = pair[0];
    }
}
