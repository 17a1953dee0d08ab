//! Integer sums in scratch memory, as `kernels/operations/backward/cells.h` lays them out, and their way to floats.

use std::array::from_fn;

use texelle_core::backend::exact::SUM_BITS;
use texelle_core::{Extent, Result, kernel_struct};

use super::{Gradient, Tasks, real};
use crate::Driver;
use crate::launch::Launch;
use crate::operations::{ALONG_ROWS, Builtin, Operations, builtin};
use crate::storage::Pointer;
use crate::storage::array::LocatedArray;
use crate::storage::scratch::Scratch;

static NARROW: Builtin = builtin!(
    "narrow",
    helpers: ["reals.h", "backward/task.h", "backward/cells.h", "backward/narrow.h"],
    body: "backward/narrow.c"
);

kernel_struct! {
    /// What a kernel needs to find a cell and its scale.
    struct Cells {
        first_slice: i32,
        slices: i32,
        blocks: i32,
        /// The bits of a term that the largest value may fill.
        value_bits: i32,
    }
}

/// The exponent field of the largest value.
pub(crate) enum Largest<'a, D: Driver> {
    Known(i32),
    /// It is in memory: one for all slices, or with `true` one for each.
    Searched(Pointer<'a, D>, bool),
}

/// The sums of some slices of a gradient.
pub(crate) struct Sums<'a, D: Driver> {
    pub memory: Pointer<'a, D>,
    pub shape: Shape,
    pub slices: std::ops::Range<u32>,
    pub largest: Largest<'a, D>,
    pub weight_bits: u32,
    /// Whether their terms were doubles.
    pub doubles: bool,
}

/// The cells of one slice.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The size of the first level.
    pub size: [u32; 3],
    pub levels: u32,
    pub channels: u32,
    /// The channels that lie together.
    pub width: u32,
}

impl Shape {
    fn level(&self, level: u32) -> Extent {
        Extent::new(self.size, 3).level(level)
    }

    /// The texels of the first so many levels.
    fn texels(&self, levels: u32) -> u64 {
        (0..levels).map(|level| self.level(level).count()).fold(0, u64::saturating_add)
    }

    pub fn bytes(&self) -> u64 {
        self.texels(self.levels)
            .saturating_mul(8 * u64::from(self.channels).next_multiple_of(self.width.into()))
    }
}

impl<'a, D: Driver> Sums<'a, D> {
    /// Declares all that `cells.h` takes.
    pub(super) fn declare<'l>(&self, launch: &mut Launch<'l, D>)
    where
        'a: 'l,
    {
        let Shape { channels, width, .. } = self.shape;
        let [first_slice, slices, blocks] =
            [self.slices.start, self.slices.len() as u32, channels.div_ceil(width)].map(|n| n as i32);
        launch
            .pointer_mut::<i64>("sums", self.memory)
            .scalar(
                "cells",
                Cells { first_slice, slices, blocks, value_bits: SUM_BITS - self.weight_bits as i32 },
            )
            .define("WIDTH", width)
            .define("LONG_CELLS", self.shape.texels(1).saturating_mul(width.into()) > i32::MAX as u64)
            .define("SEARCHED", matches!(self.largest, Largest::Searched(..)));
        match self.largest {
            Largest::Known(exponent) => launch.scalar("largest", exponent),
            Largest::Searched(at, each) => launch.pointer::<i32>("largest", at).define("EACH_ENTRY", each),
        };
    }
}

impl<'a, D: Driver> Operations<'a, D> {
    /// Scratch memory whose first so many bytes are zero.
    pub(crate) fn zeroed_scratch(&self, bytes: u64) -> Result<Scratch<'a, D>> {
        let scratch = self.gpu.scratch(bytes)?;
        let zero = || {
            self.gpu.submit(&[], &[&scratch], |driver, queue| {
                // SAFETY: the buffer has so many bytes.
                unsafe { driver.zero(queue, scratch.buffer(), bytes) }
            })
        };
        self.when_running(zero).map(|()| scratch)
    }

    /// Writes the sums to their entries of `to`, or adds them. Each level's are multiplied by its gain, and handed down
    /// to the level before.
    pub(crate) fn narrow(
        &self,
        sums: &Sums<'_, D>,
        gain: impl Fn(u32) -> f64,
        (array, accumulate): (LocatedArray<'_, D>, bool),
    ) -> Result<()> {
        let (shape, channels, to) = (sums.shape, array.axes.channels, Gradient { array, accumulate });
        let part_channels = channels.min(8);
        for level in (0..shape.levels).rev() {
            let [width, height, depth] = shape.level(level).to_array();
            let rows =
                if self.gpu.capabilities().gpu && part_channels == 1 && shape.levels == 1 { 4 } else { 1 };
            let mut launch = self.launch(&NARROW);
            launch
                .reals(sums.doubles, false)
                .scalar::<[i32; 3]>("size", from_fn(|axis| [width, height, depth][axis] as i32))
                .scalar("before", shape.texels(level) as i64)
                .scalar("channels", shape.channels as i32)
                .define("PART_CHANNELS", part_channels)
                .define("ROWS", rows)
                .define("IS_FIRST", level == 0)
                .define("IS_LAST", level + 1 == shape.levels);
            real(&mut launch, "gain", gain(level), sums.doubles);
            sums.declare(&mut launch);
            to.declare(&mut launch, sums.doubles);
            let tasks = Tasks {
                slices: depth,
                parts: channels.div_ceil(part_channels),
                first_batch: sums.slices.start,
            };
            let deep = tasks.declare(&mut launch, sums.slices.len() as u32)?;
            launch.prefer_width(ALONG_ROWS).run([width, height.div_ceil(rows), deep])?;
        }
        Ok(())
    }
}
