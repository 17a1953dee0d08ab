//! From each lane's value to the integer sums of its taps, which are called *cells*.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::lanes::{Float, LANES, Lanes, Mask, lanes_of, paint};
use crate::patch::Index;
use crate::sampling::Visit;
use crate::simd::prefetch_line;
use crate::taps::Taps;

/// Where the taps of a visit have their cells. Each channel's cell follows that of the one before.
///
/// The taps of an *inner* lane are a box within the level, so each tap lies equally far from the first in all such
/// lanes. Those of an *outer* lane are found one by one.
pub struct Scatter<'a, R> {
    taps: &'a Taps<R>,
    /// The cell of the level's first texel, and the cells from one texel to the next along each axis.
    start: usize,
    strides: Index,
    inner: Mask,
    outer: Mask,
    /// The cell of each inner lane's first tap. The other lanes repeat one of those.
    firsts: Lanes<usize>,
}

impl<'a, R: Float> Scatter<'a, R> {
    /// The taps of the outer lanes are located.
    #[inline(always)]
    pub fn new(visit: &'a Visit<'_, R>, start: usize, strides: Index) -> Self {
        let (taps, axes) = (&visit.taps, visit.level.axes());
        let (inner, outer) = (taps.inside & !taps.border, !taps.inside & !taps.border);
        let mut firsts = [start; LANES];
        let mut advance = |indices: &Lanes<i32>, origin: i32, stride: usize| {
            for (first, index) in firsts.iter_mut().zip(indices) {
                *first =
                    first.wrapping_add((index.wrapping_sub(origin) as u32 as usize).wrapping_mul(stride));
            }
        };
        for ((along, axis), stride) in taps.axes.iter().zip(axes).zip(strides) {
            advance(&along.first, axis.direct().start as i32, stride);
        }
        if visit.level.elements().size()[3] > 1 {
            advance(bytemuck::cast_ref(&taps.layers), 0, strides[3]);
        }
        let any = firsts[inner.trailing_zeros() as usize % LANES];
        lanes_of(!inner).for_each(|lane| firsts[lane] = any);
        Self { taps, start, strides, inner, outer, firsts }
    }

    /// The first and the last cell that it can reach.
    #[inline(always)]
    pub fn reach(&self) -> [usize; 2] {
        let (mut least, mut most) = (usize::MAX, 0);
        if self.inner != 0 {
            self.firsts.iter().for_each(|&first| (least, most) = (least.min(first), most.max(first)));
            most += self.offset(self.taps.axes.each_ref().map(|taps| taps.count - 1));
        }
        self.for_taps(self.outer, |_, cell, _| (least, most) = (least.min(cell), most.max(cell)));
        [least.min(most), most + self.strides[0] - 1]
    }

    /// Adds the terms of each channel's scaled values. The cells in its [`reach`](Self::reach) are locked.
    #[inline(always)]
    pub fn add(&self, cells: &[AtomicI64], values: &[Lanes<R>]) {
        let [x, y, z] = &self.taps.axes;
        let last = self.firsts.iter().fold(0, |last, &first| last.max(first));
        // The patches after this one lie below it, in rows that the CPU does not foresee.
        for k in 0..z.count {
            let below = cells.as_ptr().wrapping_add(self.offset([0, y.count + 1, k]));
            for [first, ..] in self.firsts.as_chunks::<8>().0 {
                prefetch_line(below.wrapping_add(*first).cast());
            }
        }
        for (channel, values) in values.iter().enumerate().filter(|_| self.inner != 0) {
            let (mut values, mut terms) = (*values, [R::ZERO; LANES]);
            paint(!self.inner, R::ZERO, &mut values);
            self.each_tap(
                #[inline(always)]
                |[i, j, k]| {
                    for lane in 0..LANES {
                        terms[lane] =
                            term(z.weights[k][lane] * y.weights[j][lane] * x.weights[i][lane], values[lane]);
                    }
                    let cells = &cells[self.offset([i, j, k]) + channel..][..=last];
                    for (&first, &term) in self.firsts.iter().zip(&terms) {
                        // SAFETY: `last` is the greatest of them.
                        add_term(unsafe { cells.get_unchecked(first) }, term);
                    }
                },
            );
        }
        self.for_taps(
            self.outer,
            #[inline(always)]
            |lane, cell, weight| {
                for (cell, values) in cells[cell..].iter().zip(values) {
                    add_term(cell, term(weight, values[lane]));
                }
            },
        );
    }

    /// Sets the marks of values that are not finite, with their signs swapped by a negative weight.
    #[cold]
    pub fn mark(&self, cells: &[AtomicI64], marks: &[Lanes<i8>]) {
        self.for_taps(self.inner | self.outer, |lane, cell, weight| {
            for (cell, marks) in cells[cell..].iter().zip(marks).filter(|_| weight != R::ZERO) {
                let (own, swapped) = (i64::from(marks[lane]), [0, 2, 1, 3][marks[lane] as usize]);
                cell.store(cell.load(Relaxed) | if weight > R::ZERO { own } else { swapped }, Relaxed);
            }
        });
    }

    /// Calls `work` with each tap, counted along x, y and z.
    #[inline(always)]
    fn each_tap(&self, mut work: impl FnMut([usize; 3])) {
        let [x, y, z] = &self.taps.axes;
        for k in 0..z.count {
            for j in 0..y.count {
                for i in 0..x.count {
                    work([i, j, k]);
                }
            }
        }
    }

    /// Cells from a texel to one that is so far on along x, y and z.
    #[inline(always)]
    fn offset(&self, [i, j, k]: [usize; 3]) -> usize {
        i * self.strides[0] + j * self.strides[1] + k * self.strides[2]
    }

    /// Calls `work` with the lane, the cell and the weight of each tap of some lanes, unless it is the border.
    #[inline(always)]
    fn for_taps(&self, lanes: Mask, mut work: impl FnMut(usize, usize, R)) {
        if lanes == 0 {
            return;
        }
        let [x, y, z] = &self.taps.axes;
        self.each_tap(
            #[inline(always)]
            |tap @ [i, j, k]| {
                for lane in lanes_of(lanes & !self.taps.border_of(tap)) {
                    let cell = if self.inner >> lane & 1 == 1 {
                        self.firsts[lane] + self.offset(tap)
                    } else {
                        let indices = [
                            x.indices[i][lane] as usize,
                            y.indices[j][lane] as usize,
                            z.indices[k][lane] as usize,
                        ];
                        self.start + self.offset(indices) + self.taps.layers[lane] as usize * self.strides[3]
                    };
                    work(lane, cell, z.weights[k][lane] * y.weights[j][lane] * x.weights[i][lane]);
                }
            },
        );
    }
}

/// A whole number, with its two lowest bits free for marks.
#[inline(always)]
fn term<R: Float>(weight: R, value: R) -> R {
    (weight * value).round_ties_even() * R::of(4.0)
}

#[inline(always)]
fn add_term<R: Float>(cell: &AtomicI64, term: R) {
    // SAFETY: the scale keeps a finite value's term under 2⁶³, and weights are finite.
    cell.store(cell.load(Relaxed).wrapping_add(unsafe { term.to_i64_unchecked() }), Relaxed);
}
