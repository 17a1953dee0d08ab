//! The samples of a patch, one level and one probe at a time, for the backward pass.

use super::{Footprints, Places, Sampling};
use crate::addressing::Level;
use crate::lanes::{Float, LANES, Lanes, paint};
use crate::patch::Patch;
use crate::positions::Positions;
use crate::taps::{AxisTaps, Taps, Weights};

/// The taps that some lanes have in one level.
#[repr(C, align(64))]
pub struct Visit<'a, R> {
    pub taps: Taps<R>,
    /// What each lane's sum of taps is multiplied by on its way into the sample, less any constant: its level's and
    /// probe's weight, and the slopes of a derivative. It is 0 in lanes that have no taps here.
    pub shares: Lanes<R>,
    /// How fast each position moves with the one that it had before it was confined.
    pub slopes: [Lanes<i8>; 3],
    /// For each axis, the weights of the next higher derivative along it, if the visitor has those.
    pub steeper: [AxisTaps<R>; 3],
    pub index: usize,
    pub level: &'a Level<'a>,
    pub weights: &'a Weights<R>,
}

/// One thread's room to find visits in.
pub struct Visitor<'a, P, R> {
    sampling: &'a Sampling<'a, R>,
    /// For each of the sampling's filters, its derivative of one order more on every axis.
    steeper: Option<&'a [Weights<R>; 2]>,
    positions: Positions<P>,
    visit: Visit<'a, R>,
}

impl<'a, P: Float, R: Float> Visitor<'a, P, R> {
    pub fn new(sampling: &'a Sampling<'a, R>, steeper: Option<&'a [Weights<R>; 2]>) -> Self {
        let visit = Visit {
            taps: Taps::new(),
            shares: [R::ONE; _],
            slopes: [[1; _]; _],
            steeper: Taps::new().axes,
            index: 0,
            level: &sampling.image.levels[0],
            weights: &sampling.weights[0],
        };
        Self { sampling, steeper, positions: Positions::new(), visit }
    }

    /// Calls `work` for each probe of a patch in turn, and for each level that a lane of it needs.
    pub fn visit(
        &mut self,
        places: &mut dyn Places<P>,
        patch: &Patch,
        work: &mut dyn FnMut(&mut Visit<'a, R>),
    ) {
        let Self { sampling, steeper, positions, visit } = self;
        if let Some(filter) = sampling.only_filter {
            places.positions(patch, sampling.weights[filter].knots(), positions);
            visit.shares = [R::ONE; LANES];
            return visit.aim(sampling, *steeper, (0, filter), positions, work);
        }
        let (mut footprints, mut positions) = (Footprints::new(), Positions::new());
        places.footprints(patch, &mut footprints);
        for probe in 0..footprints.most_probes {
            for (level, filter, lanes) in footprints.users(probe) {
                footprints.positions(
                    sampling.image,
                    (level, sampling.weights[filter].filter),
                    probe,
                    &mut positions,
                );
                positions.border = !lanes;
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
        for (axis, positions) in positions.axes.iter().enumerate().take(level.axes().len()) {
            self.slopes[axis] = positions.slopes;
            for _ in 0..weights.orders[axis] {
                for (share, &slope) in self.shares.iter_mut().zip(&positions.slopes) {
                    *share = *share * R::of(slope.into());
                }
            }
            if let Some(steeper) = steeper {
                let (taps, own) = (&self.taps.axes[axis], &mut self.steeper[axis]);
                (own.fractions, own.count) = (taps.fractions, taps.count);
                if level.axes()[axis].alone_in_border {
                    own.first = positions.texels.map(|texel| texel - (own.count as i32 - 1) / 2);
                }
                own.weigh(axis, &level.axes()[axis], &steeper[filter]);
            }
        }
        paint(self.taps.border, R::ZERO, &mut self.shares);
        work(self);
    }
}
