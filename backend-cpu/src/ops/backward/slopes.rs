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
        vectorized!(Self::add_inline, self, patch, visit, gradient);
    }

    #[inline(always)]
    fn add_inline(&self, patch: &Patch, visit: &mut Visit<'_, R>, gradient: &mut [Lanes<P>; 3]) {
        let (job, elements) = (self.job, visit.level.elements());
        let border = |c| R::of(job.sampling.image.border(c)) * R::of(elements.channel(c).unit.into());
        let (mut totals, mut sums, mut upstream) =
            ([[R::ZERO; LANES]; 3], [[R::ZERO; LANES]; 3], [R::ZERO; LANES]);
        for channel in 0..job.adjoint.channels as usize {
            job.upstream.load(patch, channel, &mut upstream);
            visit.derivatives(channel, &border, &mut sums);
            for axis in visit.sloping_axes() {
                elements.channel(channel).to_values(&mut sums[axis]);
                add_weighted(&upstream, &sums[axis], &mut totals[axis]);
            }
        }
        for axis in visit.sloping_axes() {
            let (slopes, gain) = (&visit.positions.axes[axis].slopes, self.gains[visit.index][axis]);
            let (mut factors, mut terms) = ([P::ZERO; LANES], [P::ZERO; LANES]);
            for lane in 0..LANES {
                factors[lane] = P::of((visit.shares[lane] * R::of(slopes[lane].into())).to_f64()) * gain;
                terms[lane] = P::of(totals[axis][lane].to_f64());
            }
            add_weighted(&factors, &terms, &mut gradient[axis]);
        }
    }
}
