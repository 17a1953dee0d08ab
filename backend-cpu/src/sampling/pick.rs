//! Samples that are one texel as it is: the nearest, or the label that wins a vote.

use texelle_core::Filter;
use texelle_core::backend::exact::label_weights;

use super::{Footprints, Values, Worker};
use crate::elements::{Bytes, ElementsMut, Move, Part};
use crate::lanes::{Float, Mask, lanes_of};
use crate::patch::Patch;

impl<R: Float> Worker<'_, R> {
    #[inline(never)]
    pub(super) fn write_picked(
        &mut self,
        footprints: Option<&Footprints>,
        patch: &Patch,
        scratch: &mut Values<R>,
        to: &mut ElementsMut<'_>,
    ) {
        let (image, bytes): (_, &mut Bytes) = (self.image, &mut bytemuck::cast_slice_mut(scratch)[0]);
        let votes = image.sampler.mag_filter == Filter::Label;
        // Labels are chosen for each channel.
        for part in
            Move::all(image.levels[0].elements(), to, image.sampler.border, image.keeps_bits(to) && !votes)
        {
            let border = match (part.part, footprints) {
                (None, _) => 0,
                (Some(taken), None) => self.pick(&part, taken, bytes),
                (Some(taken), Some(footprints)) => self.pick_from_levels(footprints, &part, taken, bytes),
            };
            if votes {
                part.paint_label(border, bytes);
            }
            part.write::<R>(bytes, if votes { 0 } else { border }, patch, to);
        }
    }

    /// Picks for each lane in its own level.
    fn pick_from_levels(
        &mut self,
        footprints: &Footprints,
        part: &Move,
        taken: Part,
        bytes: &mut Bytes,
    ) -> Mask {
        let (mut border, mut picked): (_, Bytes) = (Mask::MAX, [0; _]);
        self.for_positions(footprints, 0, &mut |worker, positions| {
            worker.aim_in_level(positions);
            if border == Mask::MAX {
                return border = worker.pick(part, taken, bytes);
            }
            let found = !worker.pick(part, taken, &mut picked);
            for start in lanes_of(found).map(|lane| lane * taken.bytes) {
                bytes[start..][..taken.bytes].copy_from_slice(&picked[start..][..taken.bytes]);
            }
            border &= !found;
        });
        border
    }

    /// Picks in the level that it is aimed at, and returns the lanes that are the border instead.
    fn pick(&mut self, part: &Move, taken: Part, bytes: &mut Bytes) -> Mask {
        if self.taps.border != Mask::MAX {
            self.taps.prepare_to_gather(self.level());
            match self.weights().filter {
                Filter::Label => self.vote(part, taken, bytes),
                _ => self.taps.gather(self.level(), [0; 3], taken, bytes),
            }
        }
        self.taps.border
    }

    #[inline(never)]
    fn vote(&self, part: &Move, taken: Part, bytes: &mut Bytes) {
        let (taps, axes, mut ballots) = (&self.taps, self.level().axes().len(), [[0; _]; 8]);
        // The bits of a ballot's number say which tap it is along each axis.
        let ballots: &mut [Bytes] = &mut ballots[..1 << axes];
        for (number, ballot) in ballots.iter_mut().enumerate() {
            let tap = [number & 1, number >> 1 & 1, number >> 2];
            taps.gather(self.level(), tap, taken, ballot);
            part.paint_label(taps.border_of(tap) | taps.border, ballot);
        }
        part.elect(ballots, &|lane| {
            let mut weights = [1; 8];
            for (axis, taps) in taps.axes[..axes].iter().enumerate() {
                let two = label_weights(taps.fractions[lane]);
                weights
                    .iter_mut()
                    .enumerate()
                    .for_each(|(number, weight)| *weight *= two[number >> axis & 1]);
            }
            weights
        });
        *bytes = ballots[0];
    }
}
