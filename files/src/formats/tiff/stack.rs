//! Which pages of an image are the channels and slices of each frame.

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

/// The axes of an image, by what they count.
pub struct Stack {
    /// The page that frame 0 starts at.
    first: u64,
    channels: Axis,
    slices: Axis,
    /// Together, these count the frames, fastest first.
    rest: Vec<Axis>,
}

impl Stack {
    /// Sorts the axes, fastest first, along which pages of `samples` channels lie.
    pub fn new(axes: &[(char, u64)], samples: u64, job: &mut Job) -> Step<Self> {
        let strided = axes.iter().scan(1, |stride, &(letter, length)| {
            Some(Axis { letter, length, stride: std::mem::replace(stride, *stride * length) })
        });
        let mut rest: Vec<Axis> = strided.filter(|axis| axis.length > 1).collect();
        let mut take = |wanted: &dyn Fn(char) -> bool| {
            rest.iter().position(|axis| wanted(axis.letter)).map(|at| rest.remove(at))
        };
        let channels = take(&|letter| letter == 'C' && samples == 1).unwrap_or(NO_AXIS);
        let slices = take(&|letter| letter == 'Z')
            .or_else(|| take(&|letter| !matches!(letter, 'C' | 'T')))
            .unwrap_or(NO_AXIS);
        let mut stack = Self { first: 0, channels, slices, rest };
        // Where nothing else counts frames, the option picks a slice.
        if stack.rest.is_empty() && job.options.frame.is_some() && !job.framed {
            stack.first = job.pick_frame(slices.length, "page")? * slices.stride;
            stack.slices = NO_AXIS;
        }
        Ok(stack)
    }

    pub fn frames(&self) -> u64 {
        self.rest.iter().map(|axis| axis.length).product()
    }

    /// How many pages make a slice.
    pub fn channels(&self) -> u64 {
        self.channels.length
    }

    pub fn depth(&self) -> u64 {
        self.slices.length
    }

    /// The number of each page of a frame, channels fastest.
    pub fn pages(&self, mut frame: u64) -> impl Iterator<Item = u64> {
        let mut first = self.first;
        for axis in &self.rest {
            first += frame % axis.length * axis.stride;
            frame /= axis.length;
        }
        let along = |axis: Axis, start: u64| (0..axis.length).map(move |index| start + index * axis.stride);
        along(self.slices, first).flat_map(move |slice| along(self.channels, slice))
    }
}
