//! The samples of a patch, one level and one probe at a time, for the backward pass.

#[cfg(target_arch = "x86_64")]
use super::linear::Shortcut;
use super::{Footprints, Places, Sampling};
use crate::addressing::Level;
use crate::lanes::{Float, LANES, Lanes, paint};
use crate::patch::Patch;
use crate::positions::Positions;
use crate::simd::vectorized;
use crate::taps::{AxisTaps, Taps, Weights};

/// The taps that some lanes have in one level.
#[repr(C, align(64))]
pub struct Visit<'a, R> {
    pub taps: Taps<R>,
    /// What each lane's sum of taps is multiplied by on its way into the sample, less any constant: its level's and
    /// probe's weight, and the slopes of a derivative. It is 0 in lanes that have no taps here.
    pub shares: Lanes<R>,
    /// The confined positions, if the visitor has steeper weights.
    pub positions: Positions<R>,
    /// For each axis, the weights of the next higher derivative along it, unless the shortcut is taken.
    steeper: [AxisTaps<R>; 3],
    #[cfg(target_arch = "x86_64")]
    shortcut: Shortcut<'a, R>,
    takes_shortcut: bool,
    /// Which level it is.
    pub index: usize,
    pub level: &'a Level<'a>,
    pub weights: &'a Weights<R>,
}

/// What one thread finds visits with.
pub struct Visitor<'a, P, R> {
    sampling: &'a Sampling<'a, R>,
    /// For each of the sampling's filters, its derivative of one order more on every axis.
    steeper: Option<&'a [Weights<R>; 2]>,
    positions: Positions<P>,
    footprints: Footprints,
    visit: Visit<'a, R>,
}

impl<'a, P: Float, R: Float> Visitor<'a, P, R> {
    #[inline(always)]
    pub fn new(sampling: &'a Sampling<'a, R>, steeper: Option<&'a [Weights<R>; 2]>) -> Self {
        let visit = Visit {
            taps: Taps::new(),
            shares: [R::ONE; _],
            positions: Positions::new(),
            steeper: [const { AxisTaps::new() }; 3],
            #[cfg(target_arch = "x86_64")]
            shortcut: Shortcut::new(sampling, None, None),
            takes_shortcut: false,
            index: 0,
            level: &sampling.image.levels[0],
            weights: &sampling.weights[0],
        };
        Self { sampling, steeper, positions: Positions::new(), footprints: Footprints::new(), visit }
    }

    /// Calls `work` for each probe of a patch in turn, and for each level that a lane of it needs.
    pub fn visit(
        &mut self,
        places: &mut dyn Places<P>,
        patch: &Patch,
        work: &mut dyn FnMut(&mut Visit<'a, R>),
    ) {
        let Self { sampling, steeper, positions, footprints, visit } = self;
        if let Some(filter) = sampling.only_filter {
            places.positions(patch, sampling.weights[filter].knots(), positions);
            visit.shares = [R::ONE; LANES];
            return visit.aim(sampling, *steeper, (0, filter), positions, work);
        }
        places.footprints(patch, footprints);
        for probe in 0..footprints.most_probes {
            for (level, filter, lanes) in footprints.users(sampling.image, probe) {
                let aim = (level, sampling.weights[filter].filter);
                let mut positions = footprints.positions(sampling.image, aim, probe, lanes);
                visit.shares = footprints.level_weights(level, lanes);
                for (share, &probes) in visit.shares.iter_mut().zip(&footprints.probes) {
                    *share = *share * (R::ONE / R::of(probes.into()));
                }
                visit.aim(sampling, *steeper, (level, filter), &mut positions, work);
            }
        }
    }
}

impl<'a, R: Float> Visit<'a, R> {
    /// Finds the taps in a level with one of the filters, and calls `work` if any lane has some.
    fn aim<P: Float>(
        &mut self,
        sampling: &'a Sampling<'a, R>,
        steeper: Option<&[Weights<R>; 2]>,
        (index, filter): (usize, usize),
        positions: &mut Positions<P>,
        work: &mut dyn FnMut(&mut Self),
    ) {
        let (level, weights) = (&sampling.image.levels[index], &sampling.weights[filter]);
        (self.index, self.level, self.weights) = (index, level, weights);
        positions.confine(level, weights.knots());
        self.taps.find(level, weights, positions);
        if self.taps.border == !0 || weights.vanishes() {
            return;
        }
        for (positions, order) in positions.axes.iter().zip(weights.orders) {
            for _ in 0..order {
                for (share, &slope) in self.shares.iter_mut().zip(&positions.slopes) {
                    *share = *share * R::of(slope.into());
                }
            }
        }
        paint(self.taps.border, R::ZERO, &mut self.shares);
        if let Some(steeper) = steeper {
            vectorized!(Positions::copy_from, &mut self.positions, &*positions);
            #[cfg(target_arch = "x86_64")]
            {
                self.takes_shortcut =
                    self.shortcut.find_for_derivatives((index, filter), &mut self.positions);
            }
            if !self.takes_shortcut {
                self.weigh_steeper(&steeper[filter]);
            }
        }
        work(self);
    }

    fn weigh_steeper(&mut self, weights: &Weights<R>) {
        for (index, axis) in self.level.axes().iter().enumerate() {
            let (own, positions) = (&mut self.steeper[index], &self.positions.axes[index]);
            (own.fractions, own.count) = (positions.fractions, weights.filter.taps());
            if axis.alone_in_border {
                own.first = positions.texels.map(|texel| texel - (own.count as i32 - 1) / 2);
            }
            own.weigh(index, axis, weights);
        }
    }

    /// The axes along which the next higher derivative is not zero everywhere.
    pub fn sloping_axes(&self) -> impl Iterator<Item = usize> + use<'a, R> {
        let weights = self.weights;
        (0..self.level.axes().len())
            .filter(|&axis| usize::from(weights.orders[axis]) + 1 < weights.filter.taps())
    }

    /// Sets a channel's sums of taps for that derivative along each of those axes, if the visitor has its weights.
    /// `border` gives a channel's border as a tap.
    pub fn derivatives(&mut self, channel: usize, border: &dyn Fn(usize) -> R, sums: &mut [Lanes<R>; 3]) {
        #[cfg(target_arch = "x86_64")]
        if self.takes_shortcut {
            return self.shortcut.derivatives(self.index, &self.positions, channel, sums);
        }
        for axis in self.sloping_axes() {
            let count = self.taps.axes[axis].count;
            let steeper = &mut self.steeper[axis].weights[..count];
            self.taps.axes[axis].weights[..count].swap_with_slice(steeper);
            self.taps.blend(self.level, channel, border, &mut sums[axis..=axis]);
            self.taps.axes[axis].weights[..count].swap_with_slice(steeper);
        }
    }
}
