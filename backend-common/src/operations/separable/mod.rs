//! Resizing, the prefilter and their backward passes: a banded matrix for each axis, which the host makes.

mod blend;
mod cache;
mod steps;
mod tables;

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use texelle_core::backend::{Method, Operand, Separable};
use texelle_core::{Extent, Filter, Precision, Result, SamplerDesc, kernel_struct};

use self::cache::Table;
pub(crate) use self::cache::Tables;
use self::tables::{Extra, Key, Weights};
use super::target::{Ends, Passage, Tiling};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::launch::Launch;
use crate::storage::array::LocatedOperand;

static PICK: Builtin = builtin!("pick", helpers: ["reals.h", "target.h", "separable/tables.h", "separable/pick.h"], body: "separable/pick.c");

kernel_struct! {
    /// What one kernel does. Each vector is for x, y and z.
    struct Job {
        /// The box that it reads, and the box that it writes.
        reach: [i32; 4],
        size: [i32; 4],
        /// Where the first is in the source, where the source's axes wrap, and its last texel.
        first: [i32; 4],
        columns: [i32; 4],
        last: [i32; 4],
        /// Where the second is in the target, and the part of it that is not the border.
        corner: [i32; 4],
        inside: [i32; 4],
        inside_size: [i32; 4],
        /// Each table's steady row, how many more that stands for, and where its taps are.
        steady: [i32; 4],
        repeats: [i32; 4],
        taps: [i32; 4],
        /// The bytes between neighbours at each end, if it is an array or scratch.
        from_steps: [i32; 4],
        to_steps: [i32; 4],
        /// The border's four numbers. Only doubles need the second half.
        border: [u32; 4],
        border_end: [u32; 4],
        /// Where the parts of the tables that quick kernels use are, and the outputs in a tile.
        blocks: i32,
        block_indices: i32,
        block_weights: i32,
        tiles: i32,
        tile_width: i32,
        /// The first entry and channel, and how many threads share each entry's channels.
        first_entry: i32,
        first_channel: i32,
        parts: i32,
        /// The threads along z for each part, and the blocks that a thread takes.
        slices: i32,
        span: i32,
        unused: [i32; 2],
    }
}

/// A box of the target, and the tables that make it.
struct Piece<'a, D: Driver> {
    plan: &'a Separable,
    target: [Range<u32>; 3],
    /// `None` for an axis that takes no pass.
    tables: [Option<Arc<Table<D>>>; 3],
}

impl<D: Driver> Piece<'_, D> {
    /// The job of reading it from a source of this size, and writing it to the target.
    fn job(&self, stored: [u32; 3]) -> Job {
        let Self { plan, target, .. } = self;
        let contents = |axis: usize| self.tables[axis].as_ref().map(|table| &table.contents);
        let each = |of: &dyn Fn(usize) -> u32| from_fn(|axis| if axis < 3 { of(axis) as i32 } else { 0 });
        let reach = |axis| {
            contents(axis).map_or_else(
                || plan.lines[axis].reach(plan.rows(axis, target[axis].clone())),
                |table| table.reach,
            )
        };
        let inside =
            |axis: usize| contents(axis).map_or(0..target[axis].len() as u32, |table| table.inside.clone());
        let steady = |axis| contents(axis).map_or(0..0, |table| table.steady.clone());
        let [border, border_end] = if plan.double {
            bytemuck::cast(plan.border)
        } else {
            [plan.border.map(|value| (value as f32).to_bits()), [0; 4]]
        };
        Job {
            reach: each(&|axis| reach(axis).length),
            size: each(&|axis| target[axis].len() as u32),
            first: each(&|axis| plan.stored(axis, reach(axis))),
            columns: each(&|axis| plan.lines[axis].columns()),
            last: each(&|axis| stored[axis].saturating_sub(1)),
            corner: each(&|axis| target[axis].start),
            inside: each(&|axis| inside(axis).start),
            inside_size: each(&|axis| inside(axis).len() as u32),
            steady: each(&|axis| steady(axis).start),
            repeats: each(&|axis| (steady(axis).len() as u32).saturating_sub(1)),
            taps: each(&|axis| contents(axis).map_or(0, |table| table.taps as u32)),
            border,
            border_end,
            span: 1,
            ..bytemuck::Zeroable::zeroed()
        }
    }

    /// Whether any tap or output of it is the border.
    fn has_border(&self) -> bool {
        let tables = self
            .tables
            .iter()
            .zip(&self.target)
            .filter_map(|(table, rows)| Some((&table.as_ref()?.contents, rows)));
        tables.into_iter().any(|(table, rows)| table.has_border || table.inside.len() < rows.len())
    }

    /// Declares what `tables.h` takes.
    fn declare<'l>(&'l self, launch: &mut Launch<'l, D>, job: Job) {
        let any =
            self.tables.iter().flatten().next().unwrap_or_else(|| unreachable!("some axis takes a pass"));
        for (name, table) in ["table_x", "table_y", "table_z"].into_iter().zip(&self.tables) {
            launch.pointer::<u32>(name, table.as_ref().unwrap_or(any).handle.pointer(0));
        }
        launch.scalar("job", job).reals(self.plan.double, false).define("DOUBLES", self.plan.double);
    }
}

impl Job {
    /// Whether its reach runs off the end of an axis, or of a tile.
    fn wraps(&self) -> bool {
        (0..3).any(|axis| self.reach[axis] > self.columns[axis].min(self.last[axis] + 1) - self.first[axis])
    }
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn separable(&self, from: Operand<'_>, plan: &Separable, to: Operand<'_>) -> Result<()> {
        // The plan has placed a tile or a spline, and a cube's faces are plain layers.
        let source = match from {
            Operand::Texels(texels) => Operand::Texels(texels.part([0; 3], texels.window().size)?),
            Operand::Array(mut array) => {
                array.frame = None;
                Operand::Array(array)
            }
        };
        let (from, capturing) = (
            self.gpu.locate_operand(&source)?,
            self.gpu.call(|driver| driver.is_capturing(self.gpu.queue()))?,
        );
        plan.pieces().try_for_each(|target| match plan.method {
            Method::Blend | Method::Sum => {
                self.blend_piece(from, plan, target, self.gpu.locate_operand(&to)?, capturing)
            }
            Method::Move | Method::Vote => {
                self.pick(from, &self.piece(plan, target, |_| Extra::Nothing, capturing)?, to)
            }
        })
    }

    fn piece<'p>(
        &self,
        plan: &'p Separable,
        target: [Range<u32>; 3],
        extra: impl Fn(usize) -> Extra,
        capturing: bool,
    ) -> Result<Piece<'p, D>> {
        let weights = match (plan.method, plan.double) {
            (Method::Vote, false) => Weights::Votes,
            (Method::Vote, true) => Weights::WideVotes,
            (_, false) => Weights::Single,
            (_, true) => Weights::Double,
        };
        let mut tables = [None, None, None];
        for axis in plan.passes() {
            let key = Key {
                line: plan.lines[axis],
                rows: plan.rows(axis, target[axis].clone()),
                weights,
                extra: extra(axis),
            };
            tables[axis] = Some(self.gpu.weights(key, capturing)?);
        }
        Ok(Piece { plan, target, tables })
    }

    fn pick(&self, from: LocatedOperand<'_, D>, piece: &Piece<'_, D>, to: Operand<'_>) -> Result<()> {
        let (plan, mut job) = (piece.plan, piece.job(from.size()));
        let (corner, [width, height, depth]) =
            (from_fn(|axis| job.corner[axis] as u32), from_fn(|axis| job.size[axis] as u32));
        let to = match to {
            Operand::Texels(to) => LocatedOperand::Texels(
                self.gpu.locate(to.part(corner, [width, height, depth * plan.entries])?)?,
            ),
            Operand::Array(to) => {
                LocatedOperand::Array(self.gpu.locate_array(&to)?.sub(corner, [width, height, depth]))
            }
        };
        let (ends, votes) =
            (Ends { from, to, passage: Passage::Picked(plan.border) }, plan.method == Method::Vote);
        let sampler =
            SamplerDesc::new(if votes { Filter::Label } else { Filter::Nearest }).border(plan.border);
        let texels = Extent::d3(width, height, depth).count().saturating_mul(plan.entries.into());
        let span = (texels / self.tuning().filling_threads).clamp(1, 8) as u32;
        job.span = span as i32;
        self.run_over(&PICK, &ends, Tiling { span: [1, span, 1], ..Tiling::PLAIN }, |launch| {
            launch
                .source("from", &ends.from, &sampler.precision(precision(plan)), false)
                .define("FROM_ARRAY", from.format().is_none())
                .define("VOTES", votes)
                .define("PASSES", plan.passes().map(|axis| 1 << axis).sum::<i32>())
                .define("LANES", 4)
                .define("BORDERS", votes && piece.has_border())
                .define("WRAPS", job.wraps());
            piece.declare(launch, job);
        })
    }
}

fn precision(plan: &Separable) -> Precision {
    if plan.double { Precision::Double } else { Precision::Exact }
}
