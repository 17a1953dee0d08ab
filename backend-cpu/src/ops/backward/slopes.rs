//! The gradient by a position: the derivative of its sample along each axis, times the upstream values.

use std::array;

use arrayvec::ArrayVec;

use super::Job;
use crate::lanes::{Float, LANES, Lanes};
use crate::memory::MAX_LEVELS;
use crate::patch::Patch;
use crate::sampling::{Visit, Visitor};
use crate::simd::vectorized;
use crate::taps::{Weights, add_weighted};

pub struct Slopes<'a, P, R> {
    job: &'a Job<'a, R>,
    /// For each filter, its derivative of one order more on every axis.
    steeper: [Weights<R>; 2],
    /// For each level and axis, what turns a derivative by texels into one by the positions' unit.
    gains: ArrayVec<[P; 3], MAX_LEVELS>,
}

impl<'a, P: Float, R: Float> Slopes<'a, P, R> {
    pub fn new(job: &'a Job<'a, R>) -> Self {
        let image = job.sampling.image;
        let steeper = job.sampling.weights.each_ref().map(|weights| {
            let orders = weights.orders.map(|order| order.saturating_add(1));
            Weights::new(weights.filter, orders, image.sampler.ties, Some(&image.frame))
        });
        let gains = |level| array::from_fn(|axis| P::of(job.adjoint.gain(level, Some(axis))));
        Self { job, steeper, gains: (0..image.levels.len() as u32).map(gains).collect() }
    }

    /// What finds the visits that [`add`](Self::add) takes.
    pub fn visitor(&self) -> Visitor<'_, P, R> {
        Visitor::new(&self.job.sampling, Some(&self.steeper))
    }

    /// Adds what a visit gives to the gradient along each axis.
    pub fn add(&self, patch: &Patch, visit: &mut Visit<'_, R>, gradient: &mut [Lanes<P>; 3]) {
        let (channels, taps) = (self.job.adjoint.channels as usize, visit.weights.filter.taps());
        let (level, orders) = (visit.level, visit.weights.orders);
        let axes = || (0..level.axes().len()).filter(|&axis| usize::from(orders[axis]) + 1 < taps);
        let border =
            |c| R::of(self.job.sampling.image.border(c)) * R::of(level.elements().channel(c).unit.into());
        let (mut totals, mut upstream, mut sums) =
            ([[R::ZERO; LANES]; 3], [R::ZERO; LANES], [[R::ZERO; LANES]]);
        for channel in 0..channels {
            self.job.upstream.load(patch, channel, &mut upstream);
            for axis in axes() {
                let swap = |visit: &mut Visit<'_, R>| {
                    visit.taps.axes[axis].weights[..taps]
                        .swap_with_slice(&mut visit.steeper[axis].weights[..taps]);
                };
                swap(visit);
                visit.taps.blend(level, channel, &border, &mut sums);
                swap(visit);
                level.elements().channel(channel).to_values(&mut sums[0]);
                add_weighted(&upstream, &sums[0], &mut totals[axis]);
            }
        }
        for axis in axes() {
            let factors = (&visit.shares, &visit.slopes[axis], self.gains[visit.index][axis]);
            vectorized!(add_scaled::<P, R>, factors, &totals[axis], &mut gradient[axis]);
        }
    }
}

#[inline(always)]
fn add_scaled<P: Float, R: Float>(
    (shares, slopes, gain): (&Lanes<R>, &Lanes<i8>, P),
    totals: &Lanes<R>,
    gradient: &mut Lanes<P>,
) {
    for lane in 0..LANES {
        let factor = P::of((shares[lane] * R::of(slopes[lane].into())).to_f64()) * gain;
        let sum = factor.mul_add(P::of(totals[lane].to_f64()), gradient[lane]);
        gradient[lane] = if factor == P::ZERO { gradient[lane] } else { sum };
    }
}
