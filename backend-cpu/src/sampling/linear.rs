//! The short way for the linear filter, where the CPU has one.

use std::any::Any;
use std::ops::Range;

use texelle_core::backend::Fetch;

use super::{Image, Sampling, Values};
use crate::elements::{Bytes, ElementsMut, Part, missing_channel};
use crate::lanes::{Float, paint};
use crate::patch::Patch;
use crate::positions::Positions;
use crate::taps::{Linear, Pairs, Weights};

/// A level, and which of the two filters.
type Aim = (usize, usize);

/// It takes the patches that it can, and leaves the others to the way that suits all.
pub struct Shortcut<'a, R> {
    image: &'a Image<'a>,
    /// For the latest even and odd level: that level and the filter, and the way if there is one.
    linear: [Option<(Aim, Option<Linear<'a, R>>)>; 2],
    weights: &'a [Weights<R>; 2],
    pairs: Pairs,
    /// A whole texel of the target, if it has the source's format.
    texel: Option<Part>,
    texels: Bytes,
}

impl<'a, R: Float> Shortcut<'a, R> {
    pub fn new(sampling: &'a Sampling<'a, R>, to: &ElementsMut<'_>) -> Self {
        let (image, source) = (sampling.image, sampling.image.levels[0].elements());
        let same =
            source.format().is_some() && source.format() == to.format() && to.channel(0).rounds_to_even();
        let (linear, texel) = ([None, None], to.texel().filter(|_| same));
        Self { image, linear, weights: &sampling.weights, pairs: Pairs::new(), texel, texels: [0; _] }
    }

    /// Finds the taps in a level with one of the filters, if it can.
    #[inline]
    fn find(&mut self, (level, filter): Aim, positions: &mut Positions<R>) -> bool {
        // Blending levels goes to and fro between two neighbours.
        let (image, held) = (self.image, &mut self.linear[level % 2]);
        if held.as_ref().is_none_or(|(of, _)| *of != (level, filter)) {
            std::hint::cold_path();
            let plain = image.fetch == Fetch::Value && !image.sampler.straight_alpha;
            *held = Some((
                (level, filter),
                Linear::new(&image.levels[level], &self.weights[filter]).filter(|_| plain),
            ));
        }
        matches!(held, Some((_, Some(linear))) if linear.find(positions, &mut self.pairs))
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
            linear.texels(positions, &self.pairs, &mut self.texels);
            to.write(patch, texel, &self.texels);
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
