//! Which texels a filter takes in each lane, and their weights.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod offsets;

use std::array;
use std::hint::black_box;

use arrayvec::ArrayVec;
use texelle_core::backend::Frame;
use texelle_core::backend::exact::{self, Knots, MAX_TAPS, Polynomials, Position};
use texelle_core::{Address, Filter, Ties};

#[cfg(target_arch = "x86_64")]
pub use self::avx2::{Linear, Pairs};
use crate::addressing::{Addressing, Level};
use crate::lanes::{Float, LANES, Lanes, Mask, mask_within, paint};
use crate::positions::Positions;
use crate::simd::vectorized;

/// A filter or one of its derivatives, ready to give weights in `R`.
#[derive(Clone)]
pub struct Weights<R> {
    pub filter: Filter,
    /// The order of the derivative along each axis.
    pub orders: [u8; 3],
    ties: Ties,
    coefficients: [[[R; MAX_TAPS]; MAX_TAPS]; 3],
    /// Half of the prefilter, for a spline that is alone in its border on some axis.
    prefilter: ArrayVec<R, 46>,
}

impl<R: Float> Weights<R> {
    /// For a source in `frame`. The filter is one that `sample` takes.
    pub fn new(filter: Filter, orders: [u8; 3], ties: Ties, frame: Option<&Frame>) -> Self {
        let polynomials = Polynomials::of(filter).expect("core refuses the filters that only resize");
        let alone = frame.filter(|frame| (0..3).any(|axis| frame.is_alone_in_border(axis)));
        let fitted = alone.and_then(|frame| frame.fitted?.filter.spline_order());
        let prefilter = fitted.into_iter().flat_map(exact::prefilter_taps::<R>).map(R::of).collect();
        Self {
            filter,
            orders,
            ties,
            coefficients: orders.map(|order| polynomials.derivative(order)),
            prefilter,
        }
    }

    pub fn knots(&self) -> Knots {
        Knots::of(self.filter)
    }

    /// Whether it is a derivative past the filter's degree, which is zero everywhere.
    pub fn vanishes(&self) -> bool {
        self.orders.iter().any(|&order| usize::from(order) >= self.filter.taps())
    }

    /// The first tap at one position, and the weights from there on. The axis is not alone in a border.
    #[inline(always)]
    pub fn at(&self, axis: usize, position: Position<R>) -> (i64, [R; MAX_TAPS]) {
        let taps = self.filter.taps();
        let first = if taps == 1 { position.nearest(self.ties) } else { position.texel };
        // The higher coefficients and the further taps are zeros, which change no weight that counts.
        (
            i64::from(first) - (taps as i64 - 1) / 2,
            exact::weights(&self.coefficients[axis], position.fraction),
        )
    }
}

/// The taps along one axis.
#[repr(C, align(64))]
pub struct AxisTaps<R> {
    pub weights: [Lanes<R>; MAX_TAPS],
    /// The position's fraction.
    pub fractions: Lanes<R>,
    /// The first tap, which may still need its address mode.
    pub first: Lanes<i32>,
    /// Where each tap is stored, once it is [located](Taps::locate).
    pub indices: [Lanes<u32>; MAX_TAPS],
    /// The same in bytes, of which only the low bits are kept.
    offsets: [Lanes<i32>; MAX_TAPS],
    /// For each tap, the lanes where it is the border.
    pub border: [Mask; MAX_TAPS],
    /// Taps that each lane has: 1 on an axis that the source lacks, with a weight of 1.
    pub count: usize,
}

/// The taps of every lane in one level.
#[repr(C, align(64))]
pub struct Taps<R> {
    pub axes: [AxisTaps<R>; 3],
    /// The layer, face or batch entry, which is within the level.
    pub layers: Lanes<u32>,
    /// Bytes from the anchor to each lane's first tap, or to that of the nearest box that is inside.
    pub starts: Lanes<i32>,
    /// The lanes whose sample is the border itself, and those that are idle.
    pub border: Mask,
    /// The lanes whose taps are all stored, one after the other on each axis.
    pub inside: Mask,
    /// The lanes of which that holds along x, and that have no tap in the border.
    inside_rows: Mask,
    /// Bytes from the level's first texel to where offsets count from. `None` if they are too narrow for these taps.
    anchor: Option<isize>,
    /// The lanes that have their indices and offsets.
    located: Mask,
}

impl<R: Float> Taps<R> {
    #[inline(always)]
    pub const fn new() -> Self {
        // As a constant, it is copied once.
        const {
            Self {
                axes: [const { AxisTaps::new() }; 3],
                layers: [0; _],
                border: 0,
                inside: 0,
                inside_rows: 0,
                starts: [0; _],
                anchor: None,
                located: 0,
            }
        }
    }

    /// Finds all but the taps' `indices` and `weights`, at positions that are [confined](Positions::confine).
    pub fn place<P: Float>(&mut self, level: &Level<'_>, weights: &Weights<R>, positions: &Positions<P>) {
        vectorized!(Self::place_inline::<P>, &mut *self, level, weights, positions);
        if !level.is_small() {
            self.drop_anchor(level);
        }
    }

    /// The same with their weights.
    pub fn find<P: Float>(&mut self, level: &Level<'_>, weights: &Weights<R>, positions: &Positions<P>) {
        self.place(level, weights, positions);
        if self.border != Mask::MAX {
            for (index, (taps, axis)) in self.axes.iter_mut().zip(level.axes()).enumerate() {
                taps.weigh(index, axis, weights);
            }
        }
    }

    /// Goes from each position to its first tap, and sorts the lanes by what their taps meet.
    #[inline(always)]
    fn place_inline<P: Float>(&mut self, level: &Level<'_>, weights: &Weights<R>, positions: &Positions<P>) {
        let (count, strides, last_layer) =
            (weights.filter.taps(), level.elements().strides(), level.elements().size()[3] - 1);
        let (mut border, mut inside, mut inside_rows) = (positions.border, Mask::MAX, Mask::MAX);
        for lane in 0..LANES {
            self.layers[lane] = positions.layers[lane].min(last_layer as u32);
            self.starts[lane] = (self.layers[lane] as i32).wrapping_mul(strides[3] as i32);
        }
        for (index, axis) in level.axes().iter().enumerate().take(3) {
            let (taps, positions) = (&mut self.axes[index], &positions.axes[index]);
            for lane in 0..LANES {
                taps.fractions[lane] = R::of(positions.fractions[lane].to_f64());
                taps.first[lane] = positions.texels[lane] - (count as i32 - 1) / 2;
            }
            if count == 1 && weights.ties != Ties::Up {
                for (texel, &fraction) in taps.first.iter_mut().zip(&taps.fractions) {
                    *texel = Position { texel: *texel, fraction }.nearest(Ties::Even);
                }
            }
            (taps.count, taps.border) = (count, [0; _]);
            if axis.alone_in_border && count > 1 {
                (inside, inside_rows) = (0, 0);
                taps.border[1..].fill(Mask::MAX);
                continue;
            }
            let firsts = axis.direct().start..axis.direct().end - count as i64 + 1;
            let (least, most) = (firsts.start as i32, (firsts.end - 1).max(firsts.start) as i32);
            for (start, first) in self.starts.iter_mut().zip(&taps.first) {
                // This limit keeps the reads of lanes that are not inside within the level.
                let stored = (*first).max(least).min(most) - least;
                *start = start.wrapping_add(stored.wrapping_mul(strides[index] as i32));
            }
            if count == 1 && axis.mode == Address::ClampToEdge && axis.clamps() {
                // A lone tap is inside once it is clamped.
                taps.first.iter_mut().for_each(|first| *first = (*first).max(least).min(most));
                continue;
            }
            let within = mask_within(&taps.first, firsts);
            inside &= within;
            inside_rows &= if index == 0 || axis.mode == Address::ClampToBorder { within } else { Mask::MAX };
            if axis.mode == Address::ClampToBorder && !within & !border != 0 {
                let mut all = Mask::MAX;
                for (tap, lanes) in (0..).zip(&mut taps.border[..count]) {
                    *lanes =
                        !mask_within(&taps.first, -axis.padding - tap..axis.padded() - axis.padding - tap);
                    all &= *lanes;
                }
                border |= all;
            }
        }
        (self.border, self.inside, self.inside_rows) = (border, inside, inside_rows);
        (self.located, self.anchor) = (0, Some(0));
    }

    /// The lanes in which one tap, counted along x, y and z, is the border.
    #[inline(always)]
    pub fn border_of(&self, [i, j, k]: [usize; 3]) -> Mask {
        self.axes[0].border[i] | self.axes[1].border[j] | self.axes[2].border[k]
    }

    /// Reads a channel of one tap in each lane, with `border` where it is that.
    pub fn load(&self, level: &Level<'_>, tap: [usize; 3], channel: usize, border: R, taps: &mut Lanes<R>) {
        let (channel, mut bytes) = (level.elements().channel(channel), [0; 8 * LANES]);
        self.gather(level, tap, channel.part, &mut bytes);
        channel.code.decode(&bytes, taps);
        paint(self.border_of(tap), border, taps);
    }

    /// The nested ordered sums of the taps of some channels, from `first` on. `border` gives each one's border as a
    /// tap. Lanes that are the border itself get some value.
    pub fn blend(
        &mut self,
        level: &Level<'_>,
        first: usize,
        border: &dyn Fn(usize) -> R,
        sums: &mut [Lanes<R>],
    ) {
        let mut done = 0;
        while done < sums.len() {
            let (channel, sums) = (first + done, &mut sums[done..]);
            #[cfg(target_arch = "x86_64")]
            if let count @ 1.. = avx2::blend(self, level, channel, border, sums) {
                done += count;
                continue;
            }
            self.prepare_to_gather(level);
            let border = border(channel);
            self.sum(&mut sums[0], &mut |tap, taps| self.load(level, tap, channel, border, taps));
            done += 1;
        }
    }

    /// The nested ordered sum of what `load` gives for each tap.
    pub fn sum(&self, sums: &mut Lanes<R>, load: &mut dyn FnMut([usize; 3], &mut Lanes<R>)) {
        let ([x, y, z], mut taps) = (&self.axes, [R::ZERO; LANES]);
        *sums = [-R::ZERO; LANES];
        for k in 0..z.count {
            let mut slice = [-R::ZERO; LANES];
            for j in 0..y.count {
                let mut row = [-R::ZERO; LANES];
                for i in 0..x.count {
                    load([i, j, k], &mut taps);
                    add_weighted(&x.weights[i], &taps, &mut row);
                }
                add_weighted(&y.weights[j], &row, &mut slice);
            }
            add_weighted(&z.weights[k], &slice, sums);
        }
    }
}

impl<R: Float> AxisTaps<R> {
    pub const fn new() -> Self {
        Self {
            weights: [[R::ONE; _]; _],
            fractions: [R::ZERO; _],
            first: [0; _],
            indices: [[0; _]; _],
            offsets: [[0; _]; _],
            border: [0; _],
            count: 1,
        }
    }

    /// Sets the weights, from the fractions. On an axis that is alone in its border it takes and clears `first` too.
    pub fn weigh(&mut self, index: usize, axis: &Addressing, weights: &Weights<R>) {
        #[inline(always)]
        fn each<R: Float, const K: usize>(taps: &mut AxisTaps<R>, coefficients: &[[R; MAX_TAPS]; MAX_TAPS]) {
            for lane in 0..LANES {
                let weights = exact::weights::<R, K>(coefficients, taps.fractions[lane]);
                (0..K).for_each(|tap| taps.weights[tap][lane] = weights[tap]);
            }
        }

        let coefficients = &weights.coefficients[index];
        match self.count {
            1 => vectorized!(each::<R, 1>, &mut *self, coefficients),
            2 => vectorized!(each::<R, 2>, &mut *self, coefficients),
            3 => vectorized!(each::<R, 3>, &mut *self, coefficients),
            4 => vectorized!(each::<R, 4>, &mut *self, coefficients),
            5 => vectorized!(each::<R, 5>, &mut *self, coefficients),
            _ => vectorized!(each::<R, 6>, &mut *self, coefficients),
        }
        if axis.alone_in_border && self.count > 1 {
            self.weigh_alone_in_border(index, weights);
        }
    }

    #[cold]
    fn weigh_alone_in_border(&mut self, index: usize, weights: &Weights<R>) {
        let total = if weights.orders[index] == 0 { R::ONE } else { R::ZERO };
        for lane in 0..LANES {
            let plain: [R; MAX_TAPS] = array::from_fn(|tap| self.weights[tap][lane]);
            let first = std::mem::take(&mut self.first[lane]);
            let two = exact::weights_alone_in_border(&weights.prefilter, first, &plain[..self.count], total);
            (0..MAX_TAPS).for_each(|tap| self.weights[tap][lane] = two.get(tap).copied().unwrap_or(R::ZERO));
        }
    }
}

/// One step of an ordered sum in each lane. It skips weights of zero.
pub fn add_weighted<R: Float>(weights: &Lanes<R>, terms: &Lanes<R>, sums: &mut Lanes<R>) {
    #[inline(always)]
    fn inline<R: Float>(weights: &Lanes<R>, terms: &Lanes<R>, sums: &mut Lanes<R>) {
        // Were it seen to keep what is there, it would become a masked store, which some CPUs do very slowly.
        let before = *black_box(&*sums);
        for lane in 0..LANES {
            let with_term = weights[lane].mul_add(terms[lane], before[lane]);
            sums[lane] = if weights[lane] == R::ZERO { before[lane] } else { with_term };
        }
    }
    vectorized!(inline::<R>, weights, terms, sums);
}
