//! Decoding by way of planes, so that all the coefficients and all the texels are never in memory together.
//! The decoder's own RGB rows are no help: to give those, it keeps its coefficients twice.

use std::borrow::Cow;
use std::io::{BufRead, Read, Seek, SeekFrom, Write};
use std::iter::repeat_n;

use texelle_core::backend::zeroed;
use zune_jpeg::zune_core::colorspace::ColorSpace::{CMYK, RGB, YCCK, YCbCr};
use zune_jpeg::{PlaneInfo, RawImcuRowStatus};

use super::scans::check_first;
use super::split::split_off;
use super::{Decoder, open, refused, ycbcr_to_rgb};
use crate::Cause;
use crate::error::Step;
use crate::spliced::spliced;

/// The plane of a grey picture whose coefficients are worth keeping apart from its texels.
pub fn large_grey(decoder: &mut Decoder<'_>) -> Option<PlaneInfo> {
    let &[plane] = &layout(decoder)?[..] else { return None };
    (decoder.buffers_all_coefficients()? && area(&plane) > 1 << 20).then_some(plane)
}

fn layout(decoder: &mut Decoder<'_>) -> Option<Vec<PlaneInfo>> {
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
    /// Whether the decoder would hold much more than the texels' size besides them.
    pub is_heavy: bool,
}

impl Picture {
    /// `None` unless its components can be decoded apart.
    pub fn of(decoder: &mut Decoder<'_>) -> Option<Self> {
        let (planes, (width, height), colors) =
            (layout(decoder)?, decoder.dimensions()?, decoder.input_colorspace()?);
        let known = matches!((colors, planes.len()), (YCbCr | RGB, 3) | (CMYK | YCCK, 4));
        let [across, down] = finest(&planes);
        let whole_ratios = planes.iter().map(sampling).all(|[h, v]| across % h == 0 && down % v == 0);

        // Progressive 4:2:0 has 1.5 coefficients of two bytes for each texel of three, which is the most that fits.
        // In a thin picture, bands and padding count too.
        let samples_a_texel = planes.iter().map(area).sum::<u64>() as f64 / (width * height) as f64;
        let fits = decoder.info()?.sof.is_progressive() && samples_a_texel < 1.6 && width.min(height) >= 512;
        let (chroma, is_heavy) =
            (matches!(colors, YCbCr | YCCK), decoder.buffers_all_coefficients()? && !fits);
        (known && whole_ratios).then_some(Self { width, height, chroma, planes, is_heavy })
    }

    /// Whether its components are sampled in a way that the decoder often takes for damage.
    pub fn is_unusual(&self) -> bool {
        let finest = finest(&self.planes);
        sampling(&self.planes[0]) != finest || finest[1] > 2
    }

    /// RGB texels. Only one component's coefficients and samples are held beside them at a time.
    pub fn decode(&self, file: &mut (impl BufRead + Seek)) -> Step<Vec<u8>> {
        let start = file.stream_position()?;
        check_first(file)?;
        let mut texels = zeroed::<[u8; 3]>(self.width as u64 * self.height as u64)?;
        for (channel, info) in self.planes.iter().enumerate() {
            file.seek(SeekFrom::Start(start))?;
            let (pieces, mut samples) = (split_off(channel, file)?, zeroed(area(info))?);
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
