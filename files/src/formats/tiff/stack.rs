//! Which pages of a TIFF file are a texture's channels and slices, and which belong to other frames.

use crate::error::Step;
use crate::job::Job;

/// An axis along which pages lie.
#[derive(Clone, Copy)]
struct Axis {
    letter: char,
    length: u64,
    stride: u64,
}

const NO_AXIS: Axis = Axis { letter: ' ', length: 1, stride: 0 };

/// The pages of one frame.
pub struct Stack {
    first: u64,
    channels: Axis,
    slices: Axis,
}

impl Stack {
    /// The first page alone.
    pub fn single() -> Self {
        Self { first: 0, channels: NO_AXIS, slices: NO_AXIS }
    }

    /// Picks a frame among pages of `samples` channels that lie along these axes, fastest first.
    pub fn pick(axes: &[(char, u64)], samples: u64, job: &mut Job<'_>) -> Step<Self> {
        let strided = axes.iter().scan(1, |stride, &(letter, length)| {
            Some(Axis { letter, length, stride: std::mem::replace(stride, *stride * length) })
        });
        let mut rest: Vec<Axis> = strided.collect();
        let mut take =
            |wanted: &dyn Fn(&Axis) -> bool| rest.iter().position(wanted).map(|at| rest.remove(at));
        let channels = take(&|axis| axis.letter == 'C' && axis.length <= 4 && samples == 1);
        let mut slices = take(&|axis| axis.letter == 'Z')
            .or_else(|| take(&|axis| axis.letter != 'C'))
            .or_else(|| take(&|_| true));
        let noun = if rest.is_empty() && channels.is_none() { "page" } else { "frame" };
        // Where nothing else counts frames, the option picks a slice.
        if rest.is_empty() && job.options.frame.is_some() {
            rest.extend(slices.take());
        }
        let (mut frame, mut first) =
            (job.pick_frame(rest.iter().map(|axis| axis.length).product(), noun)?, 0);
        for axis in rest {
            first += frame % axis.length * axis.stride;
            frame /= axis.length;
        }
        Ok(Self { first, channels: channels.unwrap_or(NO_AXIS), slices: slices.unwrap_or(NO_AXIS) })
    }

    /// How many pages make a slice.
    pub fn channels(&self) -> u64 {
        self.channels.length
    }

    pub fn depth(&self) -> u64 {
        self.slices.length
    }

    /// The number of each page, channels fastest.
    pub fn pages(&self) -> impl Iterator<Item = u64> {
        let along = |axis: Axis, start: u64| (0..axis.length).map(move |index| start + index * axis.stride);
        along(self.slices, self.first).flat_map(move |slice| along(self.channels, slice))
    }
}
