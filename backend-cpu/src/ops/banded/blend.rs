//! The passes of one tile. Between two of them its values lie in rows along x, with a texel's channels together.
//!
//! A pass works on one *sheet* at a time: the rows that share a z for a pass along y, or a y for a pass along z, or any
//! few rows for a pass along x. The first pass loads each sheet from the source, and the last stores it.

use std::array;
use std::ops::Range;

use arrayvec::ArrayVec;
use texelle_core::Result;
use texelle_core::backend::{Alpha, Band, Method, Separable};

use super::Tile;
use super::ends::Ends;
use super::sums::Sums;
use super::transpose::{from_lanes, to_lanes};
use crate::elements::{Elements, ElementsMut};
use crate::lanes::Float;
use crate::threads::with_scratch;

/// The rows in a sheet of a pass along x. Each becomes a lane, so that they are blended side by side.
const SHEET_ROWS: usize = 32;

/// The bytes of a sheet, which should stay in a core's own cache, and of a tile between two passes.
const SHEET_BYTES: u64 = 512 << 10;
const TILE_BYTES: u64 = 3 << 20;

/// How many channels are blended side by side: all if they lie together or depend on each other, and else one.
fn together(from: &Elements<'_>, plan: &Separable) -> usize {
    if from.texel().is_some() || plan.alpha != Alpha::Plain { plan.blended_channels() as usize } else { 1 }
}

/// Whether tiles of this size are small enough.
pub fn fits<R>(from: &Elements<'_>, plan: &Separable, size: [u32; 3]) -> bool {
    let bytes = (together(from, plan) * size_of::<R>()) as u64;
    let stages: ArrayVec<_, 4> = plan.stages(size).map(|stage| stage.map(u64::from)).collect();
    let sheet = |[x, y, z]: [u64; 3], axis| x * [(y * z).min(SHEET_ROWS as u64), y, z][axis];
    let sheets = plan
        .passes()
        .zip(stages.windows(2))
        .map(|(axis, ends)| sheet(ends[0], axis).max(sheet(ends[1], axis)));
    let between = stages[1..stages.len() - 1].iter().map(|[x, y, z]| (x * y).saturating_mul(*z));
    sheets.max().unwrap_or(0) <= SHEET_BYTES / bytes && between.max().unwrap_or(0) <= TILE_BYTES / bytes
}

/// Where the rows of a tile lie between two passes.
#[derive(Clone, Copy)]
struct Stage {
    size: [usize; 3],
    /// Values in a row, and from one row to the next.
    width: usize,
    pitch: usize,
}

impl Stage {
    /// Rows and slices are an odd count of cache lines apart, or a walk across them would use few of a cache's sets.
    fn new(size: [usize; 3], channels: usize) -> Self {
        let width = size[0] * channels;
        Self { size, width, pitch: if width < 16 { width } else { 16 * (width.div_ceil(16) | 1) } }
    }

    fn start(&self, [y, z]: [usize; 2]) -> usize {
        (z * (self.size[1] | 1) + y) * self.pitch
    }

    fn values(&self) -> usize {
        self.start([0, self.size[2]])
    }

    /// How many sheets a pass along `axis` has, and the most rows in one.
    fn sheets(&self, axis: usize) -> (usize, usize) {
        let [_, y, z] = self.size;
        [((y * z).div_ceil(SHEET_ROWS), (y * z).min(SHEET_ROWS)), (z, y), (y, z)][axis]
    }

    /// The y and z of the rows in a sheet.
    fn rows(&self, axis: usize, sheet: usize) -> impl Iterator<Item = [usize; 2]> + use<> {
        let ([_, height, depth], first) = (self.size, sheet * SHEET_ROWS);
        let count = if axis == 0 { (height * depth - first).min(SHEET_ROWS) } else { self.size[axis] };
        (0..count).map(move |row| match axis {
            0 => [(first + row) % height, (first + row) / height],
            1 => [row, sheet],
            _ => [sheet, row],
        })
    }

    /// Where each row of a sheet along x starts: in the stage itself, or in a sheet of its own.
    fn starts(&self, sheet: usize, alone: bool) -> ArrayVec<usize, SHEET_ROWS> {
        self.rows(0, sheet)
            .enumerate()
            .map(|(row, at)| if alone { row * self.pitch } else { self.start(at) })
            .collect()
    }

    /// The same for a sheet along y or z: where its first row starts, and how far apart they are.
    fn spacing(&self, axis: usize, sheet: usize, alone: bool) -> (usize, usize) {
        match axis {
            _ if alone => (0, self.pitch),
            1 => (self.start([0, sheet]), self.pitch),
            _ => (self.start([sheet, 0]), self.start([0, 1])),
        }
    }
}

/// The memory that a tile needs beside the values of its stages.
struct Scratch<'a, R> {
    /// A sheet as lanes, before and after a pass along x.
    lanes: [&'a mut [R]; 2],
    /// The lanes of a border tap.
    border: &'a mut [R],
}

/// One pass over some channels of a tile.
struct Pass<'a> {
    plan: &'a Separable,
    band: &'a Band,
    axis: usize,
    /// The stage before it and after, and whether each holds only one sheet at a time.
    stages: [(Stage, bool); 2],
    channels: Range<usize>,
}

impl Pass<'_> {
    /// Fills `border` with border taps, where each channel takes so many `lanes` in turn.
    fn set_border<R: Float>(&self, border: &mut [R], lanes: usize) {
        if self.band.has_border() {
            for (lanes, channel) in border.chunks_mut(lanes).zip(self.channels.clone().cycle()) {
                lanes.fill(self.plan.blended_border(channel as u32));
            }
        }
    }

    fn run<R: Float>(&self, sheet: usize, input: &[R], output: &mut [R], scratch: &mut Scratch<'_, R>) {
        let Self { band, axis, stages: [(before, loaded), (after, stored)], .. } = *self;
        let (retries, channels) = (self.plan.method == Method::Blend, self.channels.len());
        if axis > 0 {
            let ((start, stride), (out, pitch)) =
                (before.spacing(axis, sheet, loaded), after.spacing(axis, sheet, stored));
            self.set_border(&mut scratch.border[..before.width], 1);
            let sums = Sums { band, values: &input[start..], stride, border: scratch.border, retries };
            return sums.rows(0..band.rows(), before.width, &mut output[out..], pitch);
        }
        let (from, to) = (before.starts(sheet, loaded), after.starts(sheet, stored));
        // Rows are blended one by one only where that is along steady rows, or cannot be helped.
        if from.len() == 1 || band.steady.len() == band.rows() as usize {
            self.set_border(&mut scratch.border[..channels], 1);
            for (&from, &to) in from.iter().zip(&to) {
                let sums =
                    Sums { band, values: &input[from..], stride: channels, border: scratch.border, retries };
                sums.along(&mut output[to..]);
            }
            return;
        }
        let (stride, [values, sums]) = (channels * from.len().next_multiple_of(8), &mut scratch.lanes);
        self.set_border(&mut scratch.border[..stride], stride / channels);
        to_lanes(input, &from, before.width, values);
        Sums { band, values, stride, border: scratch.border, retries }.rows(
            0..band.rows(),
            stride,
            sums,
            stride,
        );
        from_lanes(sums, after.width, output, &to);
    }
}

pub fn blend<R: Float>(tile: Tile<'_>, mut to: ElementsMut<'_>) -> Result<()> {
    let Tile { plan, bands, .. } = tile;
    let (channels, axes) = (together(&tile.from, plan), plan.passes().collect::<ArrayVec<_, 3>>());
    let mut size = bands.map(|band| band.reach.length as usize);
    let reads = !size.contains(&0);
    let mut stages = ArrayVec::<_, 4>::from_iter([Stage::new(size, channels)]);
    for &axis in &axes {
        size[axis] = to.size()[axis];
        stages.push(Stage::new(size, channels));
    }
    let (first, end, last) =
        (stages[0], Stage::new(array::from_fn(|axis| to.size()[axis]), channels), axes.len() - 1);

    let [a, b, c, d] = array::from_fn(|stage| match stage {
        0 => first.sheets(axes[0]).1 * first.pitch,
        _ if stage <= last => stages[stage].values(),
        _ if stage == last + 1 => end.sheets(axes[last]).1 * end.pitch,
        _ => 0,
    });
    let along_x = axes.iter().position(|&axis| axis == 0).map_or(0, |pass| stages[pass].sheets(0).1);
    let lanes = if along_x > 1 { along_x.next_multiple_of(8) } else { 0 };
    let widest = first.width.max(end.width);
    let lengths =
        [a, b, c, d, first.width * lanes, end.width * lanes, widest.max(channels * lanes), 2 * widest];
    with_parts(lengths, |[a, b, c, d, values, sums, border, spare]| {
        let (mut buffers, mut scratch) = ([a, b, c, d], Scratch { lanes: [values, sums], border });
        for entry in to.start()[3]..to.start()[3] + to.size()[3] {
            for channel in (0..plan.channels as usize).step_by(channels) {
                let ends = Ends::new(tile, &to, entry, channel, channels);
                for at in (0..if reads { 0 } else { end.size[2] }).flat_map(|z| end.rows(1, z)) {
                    scratch.border[..end.width].fill(R::ZERO);
                    ends.store(at, &mut scratch.border[..end.width], spare, &mut to);
                }
                for (index, &axis) in axes.iter().enumerate().filter(|_| reads) {
                    let Ok([input, output]) = buffers.get_disjoint_mut([index, index + 1]) else {
                        unreachable!()
                    };
                    let stages @ [(before, loads), (after, stores)] =
                        [(stages[index], index == 0), (stages[index + 1], index == last)];
                    let pass =
                        Pass { plan, band: bands[axis], axis, stages, channels: channel..channel + channels };
                    for sheet in 0..before.sheets(axis).0 {
                        for (row, at) in before.rows(axis, sheet).take_while(|_| loads).enumerate() {
                            ends.load(at, &mut input[row * before.pitch..][..before.width], spare);
                        }
                        pass.run(sheet, input, output, &mut scratch);
                        for (row, at) in after.rows(axis, sheet).take_while(|_| stores).enumerate() {
                            ends.store(at, &mut output[row * after.pitch..][..after.width], spare, &mut to);
                        }
                    }
                }
            }
        }
    })
}

/// Lends out scratch in parts of these lengths, each of which starts a line of the cache.
fn with_parts<R: Float, const N: usize>(lengths: [usize; N], work: impl FnOnce([&mut [R]; N])) -> Result<()> {
    let lengths = lengths.map(|length| length.next_multiple_of(16));
    let count = lengths.iter().sum::<usize>() * size_of::<R>() / 4;
    with_scratch(count + 16, |floats| {
        let start = floats.as_ptr().addr().wrapping_neg() % 64 / 4;
        let mut rest: &mut [R] = bytemuck::cast_slice_mut(&mut floats[start..][..count]);
        work(lengths.map(|length| rest.split_off_mut(..length).expect("the scratch holds all")));
    })
}
