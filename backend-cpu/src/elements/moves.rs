//! Texels that are picked rather than blended, on their way from a source's bytes to a target's.

use std::slice;

use super::{Bytes, Channel, Code, Elements, ElementsMut, MAX_TEXEL, Part, convert_integers};
use crate::lanes::{Float, LANES, Mask};
use crate::patch::Patch;

/// One of the parts that a texel is moved in: all of it between equal formats, and else a channel.
pub struct Move {
    /// The bytes of the source's texel to take. A channel that it lacks has none.
    pub part: Option<Part>,
    /// The border as the source would hold it, which is how it votes as a label.
    pub label: [u8; 8],
    channels: Option<(Option<Channel>, Channel)>,
    to: Part,
    border: f64,
    /// All of the border's texel, between equal formats.
    texel: [u8; MAX_TEXEL],
}

impl Move {
    /// The parts for a target's channels. Labels are chosen `by_channel`, so they never move as whole texels.
    pub fn all(from: &Elements<'_>, to: &ElementsMut<'_>, border: [f64; 4], by_channel: bool) -> Vec<Self> {
        let whole = from.format().is_some() && from.format() == to.format() && !by_channel;
        if let Some(part) = to.texel().filter(|_| whole) {
            let mut texel = [0; MAX_TEXEL];
            for (channel, value) in (0..to.channels()).map(|index| to.channel(index)).zip(border) {
                channel.encode_values(&mut [value], &mut texel[channel.part.offset as usize..]);
            }
            return vec![Self {
                part: Some(part),
                label: [0; 8],
                channels: None,
                to: part,
                border: 0.0,
                texel,
            }];
        }
        let each = (0..to.channels()).map(|index| {
            let (source, target) =
                ((index < from.channels()).then(|| from.channel(index)), to.channel(index));
            let (mut label, border) =
                ([0; 8], source.map_or(f64::from(index == 3), |_| border[index.min(3)]));
            source.inspect(|source| source.encode_values(&mut [border], &mut label));
            let (part, channels) = (source.map(|source| source.part), Some((source, target)));
            Self { part, label, channels, to: target.part, border, texel: [0; MAX_TEXEL] }
        });
        each.collect()
    }

    /// Writes the source's bytes in each lane to a patch, and the border in the lanes of `border`. Values that are
    /// neither of one type nor both integers go through `R`.
    pub fn write<R: Float>(&self, picked: &mut Bytes, border: Mask, patch: &Patch, to: &mut ElementsMut<'_>) {
        let size = self.to.bytes;
        let lanes =
            |mask: Mask| (0..if mask == 0 { 0 } else { LANES }).filter(move |lane| mask >> lane & 1 == 1);
        let Some((source, target)) = self.channels else {
            lanes(border).for_each(|lane| picked[lane * size..][..size].copy_from_slice(&self.texel[..size]));
            return to.write(patch, self.to, picked);
        };
        let mut converted = [0; 8 * LANES];
        let bytes = &mut converted[..size * LANES];
        if let Code::Field(_) = target.code {
            to.read(patch, self.to, bytes);
        }
        if let Some(source) = source {
            let picked = &picked[..source.part.bytes * LANES];
            match (source.scalar(), target.scalar()) {
                (Some(a), Some(b)) if a == b => bytes.copy_from_slice(picked),
                (Some(a), Some(b)) if a.is_integer() && b.is_integer() => {
                    convert_integers((picked, a), (bytes, b))
                }
                _ => {
                    let mut values = [R::ZERO; LANES];
                    source.code.decode(picked, &mut values);
                    source.to_values(&mut values);
                    target.encode_values(&mut values, bytes);
                }
            }
        }
        for lane in lanes(if source.is_some() { border } else { !0 }) {
            target.encode_values(slice::from_mut(&mut { self.border }), &mut bytes[lane * size..][..size]);
        }
        to.write(patch, self.to, bytes);
    }
}
