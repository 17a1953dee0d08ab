//! Decoding through temporary files, so that the coefficients and the texels are never in memory together.
//! The decoder's own RGB rows are no help: to give those, it keeps its coefficients twice.

use std::fs::File;
use std::io::{Read, Seek, Write};

use texelle_core::backend::zeroed;
use zune_jpeg::zune_core::colorspace::ColorSpace::{CMYK, Luma, RGB, YCCK, YCbCr};
use zune_jpeg::{PlaneInfo, RawImcuRowStatus};

use super::{Decoder, refused, ycbcr_to_rgb};
use crate::Cause;
use crate::error::Step;
use crate::input::SMALL;

/// The planes of a picture of `size` bytes, if its coefficients would take much more than that. They take two
/// bytes for each stored sample, so 4:2:0 is the most that fits.
pub fn worth_spooling(decoder: &mut Decoder<'_>, size: u64) -> Option<Vec<PlaneInfo>> {
    let count = decoder.raw_output().num_components()?;
    let planes = decoder.raw_output().layout()?[..count].to_vec();
    let samples: u64 = planes.iter().map(|plane| (plane.width * plane.height) as u64).sum();
    let known =
        matches!((decoder.input_colorspace()?, count), (Luma, 1) | (YCbCr | RGB, 3) | (CMYK | YCCK, 4));
    (known && size > SMALL && decoder.buffers_all_coefficients()? && 5 * samples > 3 * size).then_some(planes)
}

/// Grey or RGB texels. [`Cause::Io`] tells of trouble with a temporary file.
pub fn decode(decoder: Decoder<'_>, planes: &[PlaneInfo]) -> Step<Vec<u8>> {
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let chroma = matches!(decoder.input_colorspace(), Some(YCbCr | YCCK));
    let finest = planes.iter().map(sampling).fold([1, 1], |[x, y], [h, v]| [x.max(h), y.max(v)]);
    let files = spool(decoder, planes)?;
    let planes = planes.iter().zip(files).map(|(info, file)| Plane::load(info, file, finest, width));
    let planes = planes.collect::<Step<Vec<_>>>()?;

    let (colors, black) = planes.split_at(planes.len().min(3));
    let mut texels = zeroed::<u8>((width * height * colors.len()) as u64)?;
    for (y, row) in texels.chunks_exact_mut(width * colors.len()).enumerate() {
        for (channel, plane) in colors.iter().enumerate() {
            row.chunks_exact_mut(colors.len()).zip(plane.row(y)).for_each(|(to, code)| to[channel] = code);
        }
        if chroma {
            ycbcr_to_rgb(row);
        }
        // Adobe stores the light that each ink leaves, but takes luma and chroma from the inks themselves.
        for (texel, left) in row.chunks_exact_mut(3).zip(black.iter().flat_map(|plane| plane.row(y))) {
            for code in texel {
                let light = if chroma { !*code } else { *code };
                *code = ((u16::from(light) * u16::from(left) + 127) / 255) as u8;
            }
        }
    }
    Ok(texels)
}

/// Writes each plane to a nameless file, and frees the decoder.
fn spool(mut decoder: Decoder<'_>, planes: &[PlaneInfo]) -> Step<Vec<File>> {
    let files = planes.iter().map(|_| tempfile::tempfile().map_err(Cause::Io)).collect::<Step<Vec<_>>>()?;
    let widths = Vec::from_iter(planes.iter().map(|plane| plane.width));
    // A band is at most four blocks tall.
    let mut bands = Vec::from_iter(widths.iter().map(|width| vec![0; 32 * width]));
    let mut session = decoder.raw_output();
    loop {
        let mut room = Vec::from_iter(bands.iter_mut().map(Vec::as_mut_slice));
        match session.decode_next_imcu_row(&mut room, &widths).map_err(refused)? {
            RawImcuRowStatus::RowReady { rows_written } => {
                for (at, mut file) in files.iter().enumerate() {
                    file.write_all(&bands[at][..rows_written[at] * widths[at]]).map_err(Cause::Io)?;
                }
            }
            RawImcuRowStatus::Complete => return Ok(files),
            _ => return Err(Cause::truncated()),
        }
    }
}

fn sampling(plane: &PlaneInfo) -> [usize; 2] {
    [plane.horizontal_sampling_factor, plane.vertical_sampling_factor]
}

/// One component, which is stretched to the picture's size just as the decoder does it: linearly by 2, and
/// else by repeating samples.
struct Plane {
    samples: Vec<u8>,
    size: [usize; 2],
    /// The texels for each sample, across and down.
    stretch: [usize; 2],
    /// The [`taps`](Self::taps) of each column.
    columns: Vec<[usize; 2]>,
}

impl Plane {
    fn load(info: &PlaneInfo, mut file: File, finest: [usize; 2], width: usize) -> Step<Self> {
        let mut samples = zeroed((info.width * info.height) as u64)?;
        file.rewind()?;
        file.read_exact(&mut samples)?;
        let stretch = [0, 1].map(|axis| finest[axis] / sampling(info)[axis]);
        let plane = Self { samples, size: [info.width, info.height], stretch, columns: Vec::new() };
        Ok(Self { columns: (0..width).map(|x| plane.taps(0, x)).collect(), ..plane })
    }

    /// The samples that have three quarters and one quarter of a texel's weight, along an axis.
    fn taps(&self, axis: usize, texel: usize) -> [usize; 2] {
        let near = texel / self.stretch[axis];
        let linear = self.stretch[axis] == 2 && self.stretch[1 - axis] <= 2;
        let far = if linear { (near + 2 * (texel % 2)).saturating_sub(1) } else { near };
        [near, far].map(|tap| tap.min(self.size[axis] - 1))
    }

    fn row(&self, y: usize) -> impl Iterator<Item = u8> {
        let [near, far] = self.taps(1, y).map(|row| &self.samples[row * self.size[0]..][..self.size[0]]);
        let line = Vec::from_iter(near.iter().zip(far).map(|(&a, &b)| 3 * u16::from(a) + u16::from(b)));
        // Halves round up and down by turns, as in libjpeg.
        let bias = match self.stretch {
            [2, 2] => [8, 7],
            [2, _] => [4, 8],
            _ => [[4, 8][y % 2]; 2],
        };
        let blend = move |(x, &[a, b]): (usize, &[usize; 2])| (3 * line[a] + line[b] + bias[x % 2]) >> 4;
        self.columns.iter().enumerate().map(blend).map(|code| code as u8)
    }
}
