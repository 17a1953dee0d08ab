//! A blend: its steps run strip by strip, so that their scratch memory stays bounded.

use std::array::from_fn;
use std::ops::Range;

use texelle_core::backend::{Alpha, Method, Separable};
use texelle_core::{Error, Extent, Result, SamplerDesc};

use super::steps::{FEW_TAPS, March, Planner, Route, Step};
use super::tables::{Extra, padding};
use super::{Job, Piece, precision};
use crate::compile::state::format_code;
use crate::launch::Launch;
use crate::operations::{ALONG_ROWS, Builtin, Operations, builtin};
use crate::storage::array::LocatedOperand;
use crate::{Driver, Handle};

static PLAIN: Builtin = builtin!(
    "blend",
    helpers: ["reals.h", "separable/tables.h", "separable/ends.h", "separable/sums.h"],
    body: "separable/plain.c"
);
static DOWN: Builtin = builtin!(
    "blend_down",
    helpers: ["reals.h", "separable/tables.h", "separable/ends.h", "separable/sums.h", "separable/quick.h"],
    body: "separable/down.c"
);
static ACROSS: Builtin = builtin!(
    "blend_across",
    helpers: ["reals.h", "separable/tables.h", "separable/ends.h", "separable/sums.h", "separable/quick.h"],
    body: "separable/across.c"
);

/// What a step reads or writes.
enum End<'a, D: Driver> {
    Operand(&'a LocatedOperand<'a, D>),
    Scratch(&'a Handle<D>),
}

impl<D: Driver> End<'_, D> {
    /// The bytes between neighbours along x, y and z where it holds a box of `size`, or `None` if that is too many.
    fn steps(&self, size: [i32; 4], plan: &Separable) -> Option<[i32; 4]> {
        let steps = match self {
            Self::Operand(LocatedOperand::Array(array)) => from_fn(|axis| {
                array.axes.strides.get(axis).map_or(0, |stride| stride * array.scalar.bytes() as i64)
            }),
            Self::Operand(LocatedOperand::Texels(_)) => [0; 4],
            Self::Scratch(_) => scratch_steps(size, plan),
        };
        steps.iter().all(|&step| i32::try_from(step).is_ok()).then(|| steps.map(|step| step as i32))
    }
}

/// The same in scratch memory, and then the bytes of the box. Its rows start on sectors of the cache.
fn scratch_steps([width, height, depth, _]: [i32; 4], plan: &Separable) -> [i64; 4] {
    let value = if plan.double { 8 } else { 4 };
    let row = value * if width > 32 { (width as u32).next_multiple_of(8).into() } else { i64::from(width) };
    let slice = row.saturating_mul(height.into());
    [value, row, slice, slice.saturating_mul(depth.into())]
}

/// The threads that a texel has in one launch: so many for each of some entries.
#[derive(Clone, Copy)]
struct Parts {
    /// The channels of a thread. One channel of arrays that have more is `by_channel`.
    lanes: u32,
    by_channel: bool,
    entries: u32,
    each: u32,
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn blend_piece(
        &self,
        from: LocatedOperand<'_, D>,
        plan: &Separable,
        target: [Range<u32>; 3],
        to: LocatedOperand<'_, D>,
        capturing: bool,
    ) -> Result<()> {
        let by_channel = match (from, to) {
            (LocatedOperand::Array(from), LocatedOperand::Array(_)) => {
                from.axes.channel_stride != 1 && plan.alpha == Alpha::Plain
            }
            _ => false,
        };
        let lanes = if by_channel { 1 } else { plan.channels.min(4) };
        let values = if plan.alpha == Alpha::Plain { lanes } else { plan.blended_channels() };
        let size = target.clone().map(|range| range.len() as u32);
        let texel_bytes = values * if plan.double { 8 } else { 4 };
        let steps =
            Planner { plan, tuning: self.tuning(), texel_bytes, threads: self.usual_threads() }.steps(size);

        // About the most that a step leaves for the next, for one thread of each texel.
        let budget = self.tuning().separable_scratch_bytes / (steps.len() as u64 - 1).max(1);
        let between = |size: [u32; 3]| {
            let ends = steps[..steps.len() - 1].iter().scan(0, |done, step| {
                *done += step.axes.len();
                plan.stages(size).nth(*done)
            });
            ends.map(|stage| Extent::new(stage, 3).count().saturating_mul(texel_bytes.into()))
                .max()
                .unwrap_or(0)
        };
        let (grain, fits) = ([32, 8, 8], |size| between(size) <= budget);
        // The GPU runs dry at the end of each launch, so strips should be few.
        let strip = Separable::widen(plan.cut(size, grain, fits), size, grain, fits);
        let deepest = plan.stages(strip).map(|[.., depth]| depth).max().unwrap_or(1);
        // Threads are counted in an `int` on each axis.
        let countable = u64::from((1 << 28) / deepest.max(1));
        let at_once = budget.checked_div(between(strip)).unwrap_or(countable).min(countable).max(1) as u32;
        let all = plan.channels.div_ceil(lanes);
        let (entries, each) = ((at_once / all).clamp(1, plan.entries), at_once.min(all));

        for strip in Separable::boxes(target, strip) {
            let extra = |axis| {
                steps
                    .iter()
                    .find(|step| step.axes.contains(&axis))
                    .map_or(Extra::Nothing, |step| step.extra(axis))
            };
            let piece = self.piece(plan, strip, extra, capturing)?;
            let whole = piece.job(from.size());
            // If an axis reads nothing, its pass alone gives the zeros or the border.
            let empty = (0..3).find(|&axis| whole.reach[axis] == 0).map(|axis| [Step::plain(axis)]);
            let steps = empty.as_ref().map_or(&steps[..], |step| &step[..]);

            let (mut reach, mut scratch) = (whole.reach, [None, None]);
            for (step, scratch) in steps[..steps.len() - 1].iter().zip(&mut scratch) {
                step.axes.iter().for_each(|&axis| reach[axis] = whole.size[axis]);
                let [.., bytes] = scratch_steps(reach, plan);
                if bytes > i32::MAX.into() {
                    return Err(Error::out_of_memory("the texels that one output is made from"));
                }
                *scratch = Some(self.gpu.scratch(bytes as u64 * u64::from(values * entries * each))?);
            }

            for (entries, threads) in Separable::parts(0..plan.entries, entries).flat_map(|entries| {
                Separable::parts(0..all, each).map(move |threads| (entries.clone(), threads))
            }) {
                let parts =
                    Parts { lanes, by_channel, entries: entries.len() as u32, each: threads.len() as u32 };
                let (first_entry, first_channel) = (entries.start as i32, (threads.start * lanes) as i32);
                let mut job =
                    Job { first_entry, first_channel, parts: parts.each as i32, size: whole.reach, ..whole };
                for (index, step) in steps.iter().enumerate() {
                    job.reach = job.size;
                    step.axes.iter().for_each(|&axis| job.size[axis] = whole.size[axis]);
                    let held = |index: usize| scratch.get(index)?.as_deref().map(End::Scratch);
                    let input = index.checked_sub(1).and_then(held).unwrap_or(End::Operand(&from));
                    let output = held(index).unwrap_or(End::Operand(&to));
                    job.size = if index + 1 == steps.len() { whole.size } else { job.size };
                    if !self.try_step(&piece, step, job, parts, [&input, &output])? {
                        self.try_step(
                            &piece,
                            &Step { route: Route::Plain, ..step.clone() },
                            job,
                            parts,
                            [&input, &output],
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Declares what depends on a step's route, and returns the threads for one part. It is `None` if the tables do
    /// not suit the route.
    fn declare_route(
        &self,
        piece: &Piece<'_, D>,
        step: &Step,
        job: &mut Job,
        parts: Parts,
        launch: &mut Launch<'_, D>,
    ) -> Option<[u32; 3]> {
        let contents = |axis: usize| piece.tables[axis].as_ref().map(|table| &table.contents);
        let mut threads: [u32; 3] = from_fn(|axis| job.size[axis] as u32);
        let (Route::Down(march) | Route::Across(march, _)) = step.route else {
            launch.define("DOWN", step.axes[0]).prefer_width(ALONG_ROWS);
            return Some(threads);
        };
        let (March { down, rows, columns }, blends) = (march, step.blends_down());
        threads[down] = threads[down].div_ceil(rows);
        if blends {
            [job.blocks, job.block_indices, job.block_weights] = contents(down)?.blocks;
        }
        let mut near = &step.axes[..0];
        if let Route::Across(_, group) = step.route {
            let (tiles, width) = contents(0)?.tiles?;
            (job.tiles, job.tile_width) = (tiles, width as i32);
            threads[0] = threads[0].div_ceil(width) * group;
            launch
                .define("PADDING", padding(&piece.plan.lines[0]))
                .define("THREADS", group)
                .group([group, 1, 1]);
            // Several channels to a thread lose more by spilling than they gain.
            if parts.lanes == 1 {
                launch.spare_registers();
            }
        } else {
            near = &step.axes[..step.axes.len() - usize::from(blends)];
            if columns > 1 {
                // Each of a thread's columns starts a sector of the cache.
                threads[0] = threads[0].div_ceil(columns).next_multiple_of(8);
            }
            launch.prefer_width(if columns > 1 { ALONG_ROWS / 2 } else { ALONG_ROWS });
        }
        if !near.is_empty() && !near.contains(&down) {
            // With threads to spare, each takes several blocks, and finds its other taps once for them all.
            let all = Extent::new(threads, 3).count().saturating_mul((parts.entries * parts.each).into());
            job.span = (all / self.tuning().filling_threads).clamp(1, 8) as i32;
            threads[down] = threads[down].div_ceil(job.span as u32);
        }
        for (pass, name) in ["TAPS_0", "TAPS_1", "TAPS_2"].into_iter().enumerate() {
            let taps =
                near.get(pass).and_then(|&axis| contents(axis)).map_or(0, |table| table.most_taps.max(2));
            launch.define(name, Some(taps).filter(|&taps| u64::from(taps) <= FEW_TAPS)?);
        }
        launch
            .state_group()
            .define("DOWN", down)
            .define("ROWS", rows)
            .define("COLUMNS", columns)
            .define("BLENDS_DOWN", blends);
        Some(threads)
    }

    /// Launches a step. It returns `false` if its tables or the device do not suit a quick route after all.
    fn try_step<'l>(
        &'l self,
        piece: &'l Piece<'l, D>,
        step: &Step,
        mut job: Job,
        parts: Parts,
        [from, to]: [&End<'l, D>; 2],
    ) -> Result<bool> {
        let plan = piece.plan;
        let mut launch = self.launch(match step.route {
            Route::Plain => &PLAIN,
            Route::Down(_) => &DOWN,
            Route::Across(..) => &ACROSS,
        });
        match *from {
            End::Operand(LocatedOperand::Array(array)) => launch.strided("from", array),
            End::Operand(texels) => {
                launch.source("from", texels, &SamplerDesc::nearest().precision(precision(plan)), false)
            }
            End::Scratch(scratch) => launch.pointer::<u32>("from", scratch.pointer(0)),
        };
        match *to {
            End::Operand(LocatedOperand::Array(array)) => launch.strided_mut("to", array),
            End::Operand(LocatedOperand::Texels(texels)) => {
                launch.output("to", *texels).define("TO_FORMAT", format_code(texels.format()))
            }
            End::Scratch(scratch) => launch.pointer_mut::<u32>("to", scratch.pointer(0)),
        };

        let Some(mut threads) = self.declare_route(piece, step, &mut job, parts, &mut launch) else {
            return Ok(false);
        };
        job.slices = threads[2] as i32;
        threads[2] *= parts.entries * parts.each;
        let [from_steps, to_steps] =
            [(from, job.reach), (to, job.size)].map(|(end, size)| end.steps(size, plan));
        (job.from_steps, job.to_steps) = (from_steps.unwrap_or_default(), to_steps.unwrap_or_default());

        // The plain kernel is ready for anything, so that it has few variants.
        let (plain, reads) = (matches!(step.route, Route::Plain), matches!(from, End::Operand(_)));
        for (pass, name) in ["AXIS_0", "AXIS_1", "AXIS_2"].into_iter().enumerate() {
            launch.define(name, step.axes.get(pass).copied().unwrap_or(3));
        }
        piece.declare(&mut launch, job);
        let taps =
            step.axes.iter().flat_map(|&axis| &piece.tables[axis]).map(|table| table.contents.most_taps);
        launch
            // A sum may be tried twice.
            .loop_turns(taps.map(|taps| 2 * (u64::from(taps) + 2)).product())
            .define("FROM_SCRATCH", !reads)
            .define("TO_SCRATCH", matches!(to, End::Scratch(_)))
            .define("FROM_ARRAY", matches!(from, End::Operand(LocatedOperand::Array(_))))
            .define("TO_ARRAY", matches!(to, End::Operand(LocatedOperand::Array(_))))
            .define("LONG_STEPS", from_steps.and(to_steps).is_none())
            .define("LANES", parts.lanes)
            .define("BY_CHANNEL", parts.by_channel)
            .define("ALPHA", plan.alpha as i32)
            .define("RETRIES", plan.method == Method::Blend)
            .define("ACCUMULATES", plan.accumulates)
            .define("BORDERS", plain || piece.has_border())
            .define("WRAPS", plain || reads && job.wraps());
        if let Route::Across(..) = step.route {
            launch.try_run(threads)
        } else {
            launch.run(threads).map(|()| true)
        }
    }
}
