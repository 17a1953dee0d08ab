//! Texels that are picked rather than blended, on their way from a source's bytes to a target's.

use std::array;

use super::{
    Bytes, Channel, Code, Elements, ElementsMut, MAX_TEXEL, Part, convert_integers, missing_channel,
    paint_bytes,
};
use crate::lanes::{Float, LANES, Mask, lanes_of, mask_where, paint};
use crate::patch::Patch;
use crate::simd::vectorized;

/// One of the parts that a texel is moved in: all of it if it keeps its bits, and else a channel.
pub struct Move {
    /// The bytes of the source's texel to take. A channel that it lacks has none.
    pub part: Option<Part>,
    /// Unless it is a whole texel: the source's channel, and the index of the target's.
    channel: Option<(Option<Channel>, usize)>,
    border: [f64; 4],
}

impl Move {
    /// The parts for a target's channels. With `keeps_bits`, both ends have one format, or the same numbers.
    pub fn all<'a>(
        from: &'a Elements<'a>,
        to: &ElementsMut<'_>,
        border: [f64; 4],
        keeps_bits: bool,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let whole =
            from.texel().filter(|&texel| keeps_bits && texel.bytes <= MAX_TEXEL && to.texel() == Some(texel));
        (0..if whole.is_some() { 1 } else { to.channels() }).map(move |index| {
            let source = (index < from.channels()).then(|| from.channel(index));
            Self {
                part: whole.or(source.map(|source| source.part)),
                channel: whole.is_none().then_some((source, index)),
                border,
            }
        })
    }

    /// Sets the lanes of a mask to the border as the source would hold it, which is how it votes as a label.
    pub fn paint_label(&self, mask: Mask, bytes: &mut Bytes) {
        if let Some((Some(source), index)) = self.channel.filter(|_| mask != 0) {
            paint_value(mask, &source, self.border[index.min(3)], bytes);
        }
    }

    /// Leaves in the first ballot, in each lane, the label whose ballots weigh most, and the lowest of those that tie.
    pub fn elect(&self, ballots: &mut [Bytes], weights: &dyn Fn(usize) -> [u64; 8]) {
        let Some(scalar) = self.channel.and_then(|(source, _)| source?.scalar()) else { return };
        match scalar.bytes() {
            1 => vectorized!(elect::<1>, ballots, weights, scalar.is_signed()),
            2 => vectorized!(elect::<2>, ballots, weights, scalar.is_signed()),
            4 => vectorized!(elect::<4>, ballots, weights, scalar.is_signed()),
            _ => vectorized!(elect::<8>, ballots, weights, scalar.is_signed()),
        }
    }

    /// Writes the source's bytes in each lane to a patch, and the border in the lanes of `border`.
    ///
    /// Numbers of one type keep their bits, and integers saturate exactly. Others are converted through `R`.
    pub fn write<R: Float>(&self, picked: &mut Bytes, border: Mask, patch: &Patch, to: &mut ElementsMut<'_>) {
        let (source, index) = match (self.channel, self.part) {
            (Some((Some(source), index)), _) => (source, index),
            (Some((None, index)), _) => {
                return to.store(patch, index, &mut [R::of(missing_channel(index)); LANES]);
            }
            (None, texel) => return self.write_whole(texel.expect("it is whole"), picked, border, patch, to),
        };
        let (target, value) = (to.channel(index), self.border[index.min(3)]);
        let codes = &picked[..LANES * source.part.bytes];
        let mut converted: Bytes;
        let bytes = match (source.scalar(), target.scalar()) {
            (Some(from), Some(to)) if from == to => picked,
            (Some(from), Some(to)) if from.is_integer() && to.is_integer() => {
                converted = [0; _];
                convert_integers((codes, from), (&mut converted, to));
                &mut converted
            }
            _ => {
                let mut values = [R::ZERO; LANES];
                source.code.decode(codes, &mut values);
                source.to_values(&mut values);
                if let Code::Field(_) = target.code {
                    paint(border, R::of(value), &mut values);
                    return to.store(patch, index, &mut values);
                }
                converted = [0; _];
                target.encode_values(&mut values, &mut converted);
                &mut converted
            }
        };
        if border != 0 {
            paint_value(border, &target, value, bytes);
        }
        to.write(patch, target.part, bytes);
    }

    fn write_whole(
        &self,
        texel: Part,
        picked: &mut Bytes,
        border: Mask,
        patch: &Patch,
        to: &mut ElementsMut<'_>,
    ) {
        if border != 0 {
            let mut bytes = [0; MAX_TEXEL];
            for index in 0..to.channels() {
                let channel = to.channel(index);
                let code = &mut bytes[channel.part.offset as usize..][..channel.part.bytes];
                channel.encode_values(&mut [self.border[index.min(3)]], code);
            }
            paint_bytes(border, &bytes[..texel.bytes], picked);
        }
        to.write(patch, texel, picked);
    }
}

/// Sets the lanes of a mask to a channel's code for a value.
fn paint_value(mask: Mask, channel: &Channel, value: f64, bytes: &mut Bytes) {
    let code = &mut [0; 8][..channel.part.bytes];
    channel.encode_values(&mut [value], code);
    paint_bytes(mask, code, bytes);
}

/// [`Move::elect`] for labels of `N` bytes.
#[inline(always)]
fn elect<const N: usize>(ballots: &mut [Bytes], weights: &dyn Fn(usize) -> [u64; 8], signed: bool) {
    let mut differences = [0u8; 8 * LANES];
    for ballot in &ballots[1..] {
        (0..N * LANES).for_each(|byte| differences[byte] |= ballot[byte] ^ ballots[0][byte]);
    }
    // With their sign flipped, the bits of signed integers are in order.
    let sign = u64::from(signed) << (8 * N - 1);
    // Most texels lie within one label.
    for lane in lanes_of(mask_where(
        #[inline(always)]
        |lane| differences.as_chunks::<N>().0[lane] != [0; N],
    )) {
        let (mut labels, mut weights) = ([0; 8], weights(lane));
        for (label, ballot) in labels.iter_mut().zip(&*ballots) {
            *label =
                u64::from_le_bytes(array::from_fn(|i| if i < N { ballot[lane * N + i] } else { 0 })) ^ sign;
        }
        weights[ballots.len()..].fill(0);
        let (mut most, mut winner) = (0, 0);
        for &label in &labels[..ballots.len()] {
            let sum: u64 = (0..8).map(|tap| if labels[tap] == label { weights[tap] } else { 0 }).sum();
            if sum > most || sum == most && label < winner {
                (most, winner) = (sum, label);
            }
        }
        ballots[0][lane * N..][..N].copy_from_slice(&(winner ^ sign).to_le_bytes()[..N]);
    }
}
