//! The gradients by points, fields and matrices.

use texelle_core::backend::exact::{TREE_LEAVES, tree_blocks};
use texelle_core::backend::{Matrices, Places};
use texelle_core::{Error, Extent, Result};

use super::{Gradient, Job, Tasks, Visiting, real, visiting, without_gradient};
use crate::Driver;
use crate::operations::{ALONG_ROWS, Builtin, Operations, builtin};
use crate::storage::array::LocatedOperand;

static PLACES: Visiting = visiting!("to_places", ["backward/slopes.h"], "backward/places.c");
static POINTS: Builtin =
    visiting!(@one "to_scattered_points", [], ["backward/slopes.h"], "backward/points.c");
static BLOCKS: Visiting =
    visiting!("matrix_blocks", ["backward/slopes.h", "backward/tree.h"], "backward/blocks.c");
static MATRIX: Builtin = builtin!(
    "to_matrix",
    helpers: ["reals.h", "fixed.h", "matrices.h", "backward/task.h", "backward/tree.h"],
    body: "backward/matrix.c"
);

const LEAVES: u32 = TREE_LEAVES as u32;

impl<D: Driver> Operations<'_, D> {
    pub(super) fn to_places(&self, job: &Job<'_, D>, to: &Gradient<'_, D>) -> Result<()> {
        match job.from {
            LocatedOperand::Array(from) if job.scattered => self.with_channels_together(from, &|from| {
                // No sharer may be left with fewer channels: Intel's vectoriser then mixes up the points.
                let even = 1 << from.axes.channels.trailing_zeros().saturating_sub(2).min(2);
                let from = LocatedOperand::Array(from);
                self.places_from(job, &from, self.sharers(&from).min(even), to)
            }),
            from => self.places_from(job, &from, 1, to),
        }
    }

    /// With so many threads to a point, if the device allows.
    fn places_from(
        &self,
        job: &Job<'_, D>,
        from: &LocatedOperand<'_, D>,
        sharers: u32,
        to: &Gradient<'_, D>,
    ) -> Result<()> {
        let ([width, height, depth], batch) = (job.upstream.axes.extent.to_array(), to.array.axes.batch);
        let shares = sharers > 1 && width <= Extent::MAX_AXIS / sharers;
        let mut launch = self.launch(if shares { &POINTS } else { &PLACES[job.finder as usize] });
        job.declare(&mut launch, from);
        job.declare_slopes(&mut launch);
        job.declare_places(&mut launch, to);
        let deep = Tasks { slices: depth, parts: 1, first_batch: 0 }.declare(&mut launch, batch)?;
        let entries = job.upstream.axes.batch / batch;
        launch.define("SHARED", entries > 1).loop_turns(job.turns(entries));
        if !shares {
            return launch.prefer_width(ALONG_ROWS).run([width, height, deep]);
        }
        // Their terms take at most 8 KiB.
        let threads = if job.doubles() { 64 } else { 128 };
        let across = (width.min(threads) * sharers).next_power_of_two().min(threads);
        launch.define("SHARERS", sharers).define("THREADS", threads).group([across, threads / across, 1]);
        if launch.try_run([width * sharers, height, deep])? {
            return Ok(());
        }
        self.places_from(job, from, 1, to)
    }

    pub(super) fn to_matrices(&self, job: &Job<'_, D>, to: &Gradient<'_, D>) -> Result<()> {
        let (adjoint, doubles) = (job.adjoint, job.map.doubles);
        let Places::Map(mapping) = &adjoint.places else { unreachable!("core gives only a warp a matrix") };
        let ([width, height, depth], batch) = (job.upstream.axes.extent.to_array(), job.upstream.axes.batch);
        let ([block, step], axes, matrices) =
            (tree_blocks(height), job.from.dimensions(), to.array.axes.batch);
        let [across, down] = [width.div_ceil(block[0]), height.div_ceil(block[1])];
        let count = Extent::d3(across, down, depth).count().saturating_mul(batch.into());
        let blocks = self.gpu.scratch(count.saturating_mul(if doubles { 16 * 8 } else { 16 * 4 }))?;
        let too_small = || {
            Error::unsupported(
                adjoint.name(),
                format_args!("a matrix's gradient needs groups of {LEAVES} threads"),
            )
        };

        let mut launch = self.launch(&BLOCKS[job.finder as usize]);
        job.declare(&mut launch, &job.from);
        job.declare_slopes(&mut launch);
        without_gradient(&mut launch);
        let deep = Tasks { slices: depth, parts: 1, first_batch: 0 }.declare(&mut launch, batch)?;
        launch
            .pointer_mut::<u64>("blocks", blocks.pointer(0))
            .loop_turns(
                job.turns(width.min(block[0]).div_ceil(step[0]) * height.min(block[1]).div_ceil(step[1])),
            )
            .define("LEAVES", LEAVES)
            .define("BLOCK_X", block[0])
            .define("BLOCK_Y", block[1])
            .define("STEP_X", step[0])
            .define("WITH_W", to.array.axes.extent.height() as usize > axes)
            .group([LEAVES, 1, 1])
            .try_run([across * LEAVES, down, deep])?
            .then_some(())
            .ok_or_else(too_small)?;

        let gain = |entry: u32| match mapping.matrices {
            Matrices::One(transform) => adjoint.row_gains(&transform)[3],
            Matrices::Host(all) => adjoint.row_gains(&all[entry as usize])[3],
            _ => 1.0,
        };
        let (entries, first_entry) = match adjoint.first_layer {
            _ if matrices == 1 => (1, 0),
            Some(first) => (depth, first),
            None => (batch, 0),
        };
        // Nearly always all have one gain, and so one launch.
        let mut first_batch = 0;
        while first_batch < matrices {
            let alike =
                (first_batch..matrices).take_while(|&entry| gain(entry) == gain(first_batch)).count().max(1)
                    as u32;
            let mut launch = self.launch(&MATRIX);
            real(&mut launch, "gain", gain(first_batch), doubles);
            to.declare(&mut launch, doubles);
            let deep = Tasks { slices: 1, parts: 1, first_batch }.declare(&mut launch, alike)?;
            launch
                .reals(false, doubles)
                .pointer::<u64>("blocks", blocks.pointer(0))
                .scalar("count", count as i64)
                .scalar("each", count as i64 / i64::from(entries))
                .scalar("first_entry", first_entry as i32)
                .scalar("axes", axes as i32)
                .scalar(
                    "reversed",
                    i32::from(matches!(mapping.matrices, Matrices::Device { reversed: true, .. })),
                )
                .define("LEAVES", LEAVES)
                .group([LEAVES, 1, 1])
                .try_run([LEAVES, 1, deep])?
                .then_some(())
                .ok_or_else(too_small)?;
            first_batch += alike;
        }
        Ok(())
    }
}
