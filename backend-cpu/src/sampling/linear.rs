//! The short way for the linear filter, where the CPU has one.

use std::any::Any;
use std::ops::Range;

use texelle_core::backend::Fetch;

use super::{Image, Lookahead, Sampling, Values};
use crate::elements::{Bytes, ElementsMut, Part, missing_channel};
use crate::lanes::{Float, Lanes, paint};
use crate::patch::Patch;
use crate::positions::Positions;
use crate::taps::{Linear, Pairs, Weights};

/// A level, and which of the two filters.
type Aim = (usize, usize);

/// It takes the patches that it can, and leaves the others to the way that suits all.
pub struct Shortcut<'a, R> {
    image: &'a Image<'a>,
    /// For the latest even and odd level: that level and the filter, and its kernels if it has any.
    linear: [Option<(Aim, Option<Linear<'a, R>>)>; 2],
    weights: &'a [Weights<R>; 2],
    pairs: Pairs,
    lookahead: Lookahead,
    /// A whole texel of the target, if it has the source's format.
    texel: Option<Part>,
    texels: Bytes,
}

impl<'a, R: Float> Shortcut<'a, R> {
    /// `to` is the target, if it is to write one.
    #[inline(always)]
    pub fn new(sampling: &'a Sampling<'a, R>, drift: Option<[f32; 3]>, to: Option<&ElementsMut<'_>>) -> Self {
        let (image, format) = (sampling.image, sampling.image.levels[0].elements().format());
        let alike =
            to.filter(|to| format.is_some() && format == to.format() && to.channel(0).rounds_to_even());
        let (linear, texel) = ([None, None], alike.and_then(ElementsMut::texel));
        Self {
            image,
            linear,
            weights: &sampling.weights,
            pairs: Pairs::new(),
            lookahead: Lookahead::new(image, drift),
            texel,
            texels: [0; _],
        }
    }

    /// Makes ready for a level with one of the filters, if there is a short way.
    #[inline]
    fn aim(&mut self, aim @ (level, filter): Aim) -> Option<(&Linear<'a, R>, &mut Pairs)> {
        // Blending levels goes to and fro between two neighbours.
        let (image, held) = (self.image, &mut self.linear[level % 2]);
        if held.as_ref().is_none_or(|(of, _)| *of != aim) {
            std::hint::cold_path();
            let plain = image.fetch == Fetch::Value && !image.sampler.straight_alpha;
            let border = (!image.shape.is_cube()).then_some(image.sampler.border);
            *held = Some((
                aim,
                Linear::new(&image.levels[level], &self.weights[filter], border).filter(|_| plain),
            ));
        }
        Some((held.as_ref()?.1.as_ref()?, &mut self.pairs))
    }

    /// Finds the taps of positions that are not yet confined, if it can.
    #[inline]
    fn find(&mut self, aim: Aim, positions: &mut Positions<R>) -> bool {
        let found = self.aim(aim).is_some_and(|(linear, pairs)| linear.find(positions, false, pairs));
        if found {
            self.lookahead.prefetch(aim.0, self.pairs.starts());
        }
        found
    }

    /// Finds the taps of confined positions, if it can then give [`derivatives`](Self::derivatives) there.
    pub fn find_for_derivatives(&mut self, aim: Aim, positions: &mut Positions<R>) -> bool {
        self.aim(aim)
            .is_some_and(|(linear, pairs)| linear.gives_derivatives() && linear.find(positions, true, pairs))
    }

    /// Sets a channel's derivative along each axis, at the positions that were found.
    pub fn derivatives(
        &self,
        level: usize,
        positions: &Positions<R>,
        channel: usize,
        sums: &mut [Lanes<R>; 3],
    ) {
        let Some((_, Some(linear))) = &self.linear[level % 2] else { unreachable!("nothing was found") };
        linear.derivatives(positions, &self.pairs, channel, sums);
    }

    /// Sets the values of some channels at the positions that were found, and says whether all are finite.
    #[inline]
    fn values(
        &self,
        level: usize,
        positions: &Positions<R>,
        channels: Range<usize>,
        values: &mut Values<R>,
    ) -> bool {
        let Some((_, Some(linear))) = &self.linear[level % 2] else { return false };
        let finite = linear.values(positions, &self.pairs, channels.clone(), values);
        for (channel, values) in channels.zip(values) {
            paint(positions.border, R::of(self.image.border(channel)), values);
        }
        finite
    }

    /// Sets the values of all channels in one of several levels, if it can.
    pub fn blend(&mut self, aim: Aim, positions: &mut Positions<f32>, values: &mut Values<R>) -> bool {
        let Some(positions) = (positions as &mut dyn Any).downcast_mut() else { return false };
        self.image.channels() <= 4
            && self.find(aim, positions)
            && self.values(aim.0, positions, 0..self.image.channels(), values)
    }

    /// Writes a patch from the only level, if it can.
    #[inline]
    pub fn write<P: Float>(
        &mut self,
        filter: usize,
        positions: &mut Positions<P>,
        patch: &Patch,
        values: &mut Values<R>,
        to: &mut ElementsMut<'_>,
    ) -> bool {
        let Some(positions) = (positions as &mut dyn Any).downcast_mut() else { return false };
        if !self.find((0, filter), positions) {
            return false;
        }
        if let (Some(texel), Some((_, Some(linear)))) = (self.texel, &self.linear[0])
            && linear.gives_texels()
            && positions.border == patch.idle()
        {
            if let Some(row) = to.row_of_lanes(patch, texel) {
                linear.texels(positions, &self.pairs, row);
            } else {
                linear.texels(positions, &self.pairs, &mut self.texels);
                to.write(patch, texel, &self.texels);
            }
            return true;
        }
        let (have, wanted) = (self.image.channels(), to.channels());
        for first in (0..wanted).step_by(4) {
            if !self.values(0, positions, first..have.min(first + 4), values) {
                return false;
            }
            (have..wanted).for_each(|channel| values[channel].fill(R::of(missing_channel(channel))));
            to.store_channels(patch, first, &mut values[..(wanted - first).min(4)]);
        }
        true
    }
}
