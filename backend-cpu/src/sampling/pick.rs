//! Samples that are one texel as it is: the nearest, or the label that wins a vote.

use texelle_core::backend::exact::label_weights;
use texelle_core::{Filter, Rounding};

use super::{Footprints, Worker};
use crate::elements::{Bytes, ElementsMut, MAX_TEXEL, Part, missing_channel, paint_bytes};
use crate::lanes::{Float, LANES, Lanes, Mask, lanes_of, mask_where, paint};
use crate::patch::Patch;

impl<R: Float> Worker<'_, R> {
    #[inline(never)]
    pub(super) fn write_picked(
        &mut self,
        footprints: Option<&Footprints>,
        patch: &Patch,
        to: &mut ElementsMut<'_>,
    ) {
        let (image, mut bytes): (_, Bytes) = (self.image, [0; _]);
        let (source, votes) = (image.levels[0].elements(), image.sampler.mag_filter == Filter::Label);
        let whole = source.texel().filter(|texel| texel.bytes <= MAX_TEXEL && Some(*texel) == to.texel());
        if let Some(texel) = whole.filter(|_| image.keeps_bits(to) && !votes) {
            let border =
                self.pick(footprints, texel, &|worker, bytes| worker.nearest(texel, bytes), &mut bytes);
            if border != 0 {
                paint_bytes(
                    border,
                    &to.encode_texel(|channel| image.border(channel))[..texel.bytes],
                    &mut bytes,
                );
            }
            return to.write(patch, texel, &bytes);
        }
        for index in 0..to.channels() {
            if index >= source.channels() {
                to.store(patch, index, &mut [R::of(missing_channel(index)); LANES]);
                continue;
            }
            let channel = source.channel(index);
            if let Some(scalar) = channel.scalar().filter(|_| votes) {
                let label = scalar.encode(image.border(index), Rounding::TiesToEven);
                let vote = |worker: &Self, bytes: &mut Bytes| {
                    worker.vote(channel.part, scalar.is_signed(), label, bytes)
                };
                let border = self.pick(footprints, channel.part, &vote, &mut bytes);
                paint_bytes(border, &label.to_le_bytes()[..scalar.bytes()], &mut bytes);
                to.store_codes::<R>(patch, index, (&channel, &bytes), (0, 0.0));
            } else {
                let border = self.pick(
                    footprints,
                    channel.part,
                    &|worker, bytes| worker.nearest(channel.part, bytes),
                    &mut bytes,
                );
                to.store_codes::<R>(patch, index, (&channel, &bytes), (border, image.border(index)));
            }
        }
    }

    /// Takes what `from_level` gives for each lane in its own level, and returns the lanes that are the border.
    fn pick(
        &mut self,
        footprints: Option<&Footprints>,
        part: Part,
        from_level: &dyn Fn(&Self, &mut Bytes),
        bytes: &mut Bytes,
    ) -> Mask {
        let Some(footprints) = footprints else {
            self.taps.prepare_to_gather(self.level());
            from_level(self, bytes);
            return self.taps.border;
        };
        let (mut border, mut picked): (_, Bytes) = (Mask::MAX, [0; _]);
        self.for_levels(footprints, 0, &mut |worker, _| {
            let found = !worker.pick(None, part, from_level, &mut picked);
            for start in lanes_of(found).map(|lane| lane * part.bytes) {
                bytes[start..][..part.bytes].copy_from_slice(&picked[start..][..part.bytes]);
            }
            border &= !found;
        });
        border
    }

    fn nearest(&self, part: Part, bytes: &mut Bytes) {
        self.taps.gather(self.level(), [0; 3], part, bytes);
    }

    /// The label with the greatest sum of weights, and the lowest of those. `border` has the bits of the border's.
    fn vote(&self, part: Part, signed: bool, border: u64, bytes: &mut Bytes) {
        fn widen<const N: usize>(bytes: &Bytes, labels: &mut Lanes<u64>) {
            for (label, narrow) in labels.iter_mut().zip(bytes.as_chunks::<N>().0) {
                let mut wide = [0; 8];
                wide[..N].copy_from_slice(narrow);
                *label = u64::from_le_bytes(wide);
            }
        }

        let (taps, axes, mut labels) = (&self.taps, self.level().axes().len(), [[0; LANES]; 8]);
        // The bits of a tap's number say which one it is along each axis. The first is gathered last, and stays.
        let labels = &mut labels[..1 << axes];
        for (number, labels) in labels.iter_mut().enumerate().rev() {
            let tap = [number & 1, number >> 1 & 1, number >> 2];
            taps.gather(self.level(), tap, part, bytes);
            [widen::<1>, widen::<2>, widen::<4>, widen::<8>][part.bytes.ilog2() as usize](bytes, labels);
            paint(taps.border_of(tap), border, labels);
        }
        let differs = |all, others: &Lanes<u64>| all | mask_where(|lane| others[lane] != labels[0][lane]);
        let contested = labels[1..].iter().fold(taps.border_of([0; 3]), differs);
        // With their sign flipped, the bits of signed integers are in order.
        let sign = u64::from(signed) << (8 * part.bytes - 1);
        for lane in lanes_of(contested & !taps.border) {
            let mut weights = [1; 8];
            for (axis, taps) in taps.axes[..axes].iter().enumerate() {
                let two = label_weights(taps.fractions[lane]);
                weights
                    .iter_mut()
                    .enumerate()
                    .for_each(|(number, weight)| *weight *= two[number >> axis & 1]);
            }
            let votes = |label: u64| -> u64 {
                labels
                    .iter()
                    .zip(weights)
                    .map(|(labels, weight)| if labels[lane] == label { weight } else { 0 })
                    .sum()
            };
            let winner =
                labels.iter().map(|labels| labels[lane]).max_by_key(|&label| (votes(label), !(label ^ sign)));
            paint_bytes(1 << lane, &winner.unwrap_or(border).to_le_bytes()[..part.bytes], bytes);
        }
    }
}
