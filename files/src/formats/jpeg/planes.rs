//! Decoding by way of planes, so that all the coefficients and all the texels are never in memory together.
//! The decoder's own RGB rows are no help: to give those, it keeps its coefficients twice.

use std::borrow::Cow;
use std::io::{BufRead, Read, Seek, Write};
use std::iter::repeat_n;

use texelle_core::backend::zeroed;
use zune_jpeg::zune_core::colorspace::ColorSpace::{CMYK, Luma, RGB, YCCK, YCbCr};
use zune_jpeg::{JpegDecoder, PlaneInfo, RawImcuRowStatus};

use super::split::split;
use super::{Decoder, open, refused, ycbcr_to_rgb};
use crate::Cause;
use crate::error::Step;
use crate::spliced::spliced;

/// The planes of a picture of `size` bytes, if the decoder by itself would hold much more than that besides, or might
/// refuse it.
pub fn if_better(decoder: &mut Decoder<'_>, size: u64) -> Option<Vec<PlaneInfo>> {
    let (planes, (width, height)) = (layout(decoder)?, decoder.dimensions()?);
    let keeps_all = decoder.buffers_all_coefficients()?;
    // A stored sample takes two bytes, so 4:2:0 is the most that fits. In a thin picture, bands and padding count too.
    let heavy = 15 * planes.iter().map(area).sum::<u64>() > 8 * size || width.min(height) < 512;
    let pays = match (decoder.input_colorspace()?, planes.len()) {
        (Luma, 1) => keeps_all && size > 1 << 20,
        (YCbCr | RGB, 3) | (CMYK | YCCK, 4) => keeps_all && heavy || is_unusual(decoder),
        _ => false,
    };
    let [across, down] = finest(&planes);
    let whole_ratios = planes.iter().map(sampling).all(|[h, v]| across % h == 0 && down % v == 0);
    (pays && whole_ratios).then_some(planes)
}

/// Whether its components are sampled in a way that the decoder often takes for damage.
pub fn is_unusual(decoder: &mut JpegDecoder<impl BufRead + Seek>) -> bool {
    let planes = layout(decoder).unwrap_or_default();
    planes.len() > 1 && (sampling(&planes[0]) != finest(&planes) || finest(&planes)[1] > 2)
}

fn layout(decoder: &mut JpegDecoder<impl BufRead + Seek>) -> Option<Vec<PlaneInfo>> {
    let session = decoder.raw_output();
    Some(session.layout()?[..session.num_components()?].to_vec())
}

/// Grey texels, which wait in a nameless file until the decoder is freed. [`Cause::Io`] tells of trouble with that.
pub fn grey(mut decoder: Decoder<'_>, plane: &PlaneInfo) -> Step<Vec<u8>> {
    let mut file = tempfile::tempfile().map_err(Cause::Io)?;
    let mut band = vec![0; 8 * plane.vertical_sampling_factor * plane.width];
    let mut session = decoder.raw_output();
    loop {
        match session.decode_next_imcu_row(&mut [&mut band], &[plane.width]).map_err(refused)? {
            RawImcuRowStatus::RowReady { rows_written } => {
                file.write_all(&band[..rows_written[0] * plane.width]).map_err(Cause::Io)?;
            }
            RawImcuRowStatus::Complete => break,
            _ => return Err(Cause::truncated()),
        }
    }
    drop(session);
    drop(decoder);
    let mut texels = zeroed(area(plane))?;
    file.rewind()?;
    file.read_exact(&mut texels)?;
    Ok(texels)
}

/// A picture of three or four components.
pub struct Picture {
    width: usize,
    height: usize,
    /// Whether the first three are luma and chroma.
    chroma: bool,
    planes: Vec<PlaneInfo>,
}

impl Picture {
    pub fn of(decoder: Decoder<'_>, planes: Vec<PlaneInfo>) -> Self {
        let (width, height) = decoder.dimensions().unwrap_or_default();
        Self { width, height, chroma: matches!(decoder.input_colorspace(), Some(YCbCr | YCCK)), planes }
    }

    /// RGB texels. Only one component's coefficients and samples are held beside them at a time.
    pub fn decode(&self, file: &mut (impl BufRead + Seek)) -> Step<Vec<u8>> {
        let streams = split(file)?;
        let mut texels = zeroed::<[u8; 3]>(self.width as u64 * self.height as u64)?;
        for (channel, (info, pieces)) in self.planes.iter().zip(streams).enumerate() {
            let mut samples = zeroed(area(info))?;
            open(spliced(&mut *file, pieces))?.decode_into(&mut samples).map_err(refused)?;
            let plane = Plane::new(info, samples, finest(&self.planes));
            for (y, row) in texels.chunks_exact_mut(self.width).enumerate() {
                self.add(row, channel, &plane.row(y));
            }
        }
        Ok(texels.into_flattened())
    }

    /// Takes a component's codes into texels that hold those of the earlier ones.
    fn add(&self, texels: &mut [[u8; 3]], channel: usize, codes: &[u8]) {
        let pairs = texels.iter_mut().zip(codes);
        // Adobe stores the light that each ink leaves, but takes luma and chroma from the inks themselves.
        let flip = if self.chroma { 255 } else { 0 };
        let darken = |code: u8, left: u8| ((u16::from(code ^ flip) * u16::from(left) + 127) / 255) as u8;
        match channel {
            3 => pairs.for_each(|(texel, &left)| *texel = texel.map(|code| darken(code, left))),
            2 if self.chroma => {
                pairs.for_each(|(texel, &red)| *texel = ycbcr_to_rgb([texel[0], texel[1], red]))
            }
            _ => pairs.for_each(|(texel, &code)| texel[channel] = code),
        }
    }
}

fn area(plane: &PlaneInfo) -> u64 {
    plane.width as u64 * plane.height as u64
}

fn sampling(plane: &PlaneInfo) -> [usize; 2] {
    [plane.horizontal_sampling_factor, plane.vertical_sampling_factor]
}

fn finest(planes: &[PlaneInfo]) -> [usize; 2] {
    planes.iter().map(sampling).fold([1, 1], |[x, y], [h, v]| [x.max(h), y.max(v)])
}

/// One component.
struct Plane {
    samples: Vec<u8>,
    width: usize,
    height: usize,
    /// The texels for each sample, across and down.
    stretch: [usize; 2],
}

impl Plane {
    fn new(info: &PlaneInfo, samples: Vec<u8>, finest: [usize; 2]) -> Self {
        let stretch = [0, 1].map(|axis| finest[axis] / sampling(info)[axis]);
        Self { samples, width: info.width, height: info.height, stretch }
    }

    /// A row of the picture, stretched just as the decoder does it: linearly by 2, unless it is very narrow, and else
    /// by repeating samples. Halves round up and down by turns, as in libjpeg.
    fn row(&self, y: usize) -> Cow<'_, [u8]> {
        let stored = |row: usize| &self.samples[row.min(self.height - 1) * self.width..][..self.width];
        let near = stored(y / self.stretch[1]);
        let far = || stored((y / 2 + 2 * (y % 2)).saturating_sub(1));
        match self.stretch {
            [1, 2] => blend(near, far()).map(|sum| ((sum + 1 + y as u16 % 2) >> 2) as u8).collect(),
            [2, 1] if self.width > 2 => widen(blend(near, near), [4, 8]).into(),
            [2, 2] if self.width > 2 => widen(blend(near, far()), [8, 7]).into(),
            [1, _] => near.into(),
            [across, _] => near.iter().flat_map(|&code| repeat_n(code, across)).collect(),
        }
    }
}

/// Four times the row that lies a quarter of the way from `near` to `far`.
fn blend(near: &[u8], far: &[u8]) -> impl Iterator<Item = u16> {
    near.iter().zip(far).map(|(&near, &far)| 3 * u16::from(near) + u16::from(far))
}

/// Two codes for each of a [`blend`]'s sums, a quarter of the way to either neighbour.
fn widen(sums: impl Iterator<Item = u16>, bias: [u16; 2]) -> Vec<u8> {
    let sums = Vec::from_iter(sums);
    let padded = [&sums[..1], &sums, &sums[sums.len() - 1..]].concat();
    let pair =
        |three: &[u16]| [three[0] + bias[0], three[2] + bias[1]].map(|far| ((3 * three[1] + far) >> 4) as u8);
    Vec::from_iter(padded.windows(3).map(pair)).into_flattened()
}
