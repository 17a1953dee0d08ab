//! The gradient by the source: the search for its scale, and the two routes by which terms reach its sums.

use std::array::from_fn;
use std::ops::Range;

use texelle_core::backend::Places;
use texelle_core::{Axes, Extent, Result};

use super::cells::{Largest, Shape, Sums};
use super::{Finder, Gradient, Job, Tasks, Visiting, visiting, without_gradient};
use crate::Driver;
use crate::operations::rearrange::joined;
use crate::operations::{ALONG_ROWS, Builtin, Operations, builtin};
use crate::storage::Pointer;
use crate::storage::array::LocatedArray;

static LARGEST: Builtin =
    builtin!("largest", helpers: ["reals.h", "backward/task.h"], body: "backward/largest.c");
static SCATTER: Visiting =
    visiting!("scatter", ["backward/cells.h", "backward/splat.h"], "backward/scatter.c");
static WINDOW: Builtin = visiting!(@one "window", [], ["backward/cells.h", "backward/splat.h", "backward/slopes.h"], "backward/window.c");

/// The most channels that a thread or a group takes at a time. As sums, they are two sectors of memory.
const PART_CHANNELS: u32 = 8;

impl<D: Driver> Operations<'_, D> {
    /// Writes the gradient by the source, and that by the points or the field if that is given too.
    pub(super) fn to_source(
        &self,
        job: &Job<'_, D>,
        to: &Gradient<'_, D>,
        places: Option<&Gradient<'_, D>>,
    ) -> Result<()> {
        let (adjoint, batch, slices) = (job.adjoint, job.upstream.axes.batch, to.array.axes.batch);
        let (each_entry, channels) = (adjoint.scales_each_entry(), adjoint.channels);
        let largest = self.zeroed_scratch(4 * u64::from(adjoint.from.batch()))?;
        self.find_largest(job, largest.pointer(0))?;

        let layered_points =
            matches!(adjoint.places, Places::Points { .. }) && adjoint.from.shape().is_array();
        let in_windows = job.gpu && job.finder == Finder::AtMappedPoint && !layered_points && !job.scattered;
        let fused = places
            .filter(|to| in_windows && channels == 1 && job.most_taps() <= 2 && to.array.axes.batch == batch);
        let width = if in_windows { 1 } else { channels.min(PART_CHANNELS) };
        let shape =
            Shape { size: to.array.axes.extent.to_array(), levels: adjoint.from.levels(), channels, width };
        // Entries that have nothing in common go a few at a time.
        let apart = each_entry && adjoint.first_layer.is_none();
        let at_once = if apart {
            (self.tuning().sums_bytes / shape.bytes()).clamp(1, slices.into()) as u32
        } else {
            slices
        };
        for first in (0..slices).step_by(at_once as usize) {
            let slices = first..first + at_once.min(slices - first);
            let entries = if apart { slices.clone() } else { 0..batch };
            let memory = self.zeroed_scratch(shape.bytes().saturating_mul(slices.len() as u64))?;
            let sums = Sums {
                memory: memory.pointer(0),
                shape,
                slices,
                largest: Largest::Searched(largest.pointer(0), each_entry),
                weight_bits: adjoint.weight_bits(),
                doubles: job.doubles(),
            };
            if in_windows {
                // These were the quickest on Hopper. More taps, or the gradient by places, take more registers.
                let [threads, span, cells] = match job.most_taps() {
                    ..=2 if fused.is_some() => [128, 2, 1536],
                    ..=2 => [256, 4, 4096],
                    3 | 4 => [256, 2, 6000],
                    _ => [256, 1, 6000],
                };
                self.with_largest_group(threads, |threads| {
                    self.sum_in_windows(job, &sums, entries.clone(), fused, [threads, span, cells])
                })?;
            } else {
                self.scatter(job, &sums, entries)?;
            }
            self.narrow(&sums, |level| adjoint.gain(level, None), (to.array, to.accumulate))?;
        }
        places.filter(|_| fused.is_none()).map_or(Ok(()), |to| self.to_places(job, to))
    }

    fn find_largest(&self, job: &Job<'_, D>, largest: Pointer<'_, D>) -> Result<()> {
        const SPAN: u32 = 16;
        let each_entry = job.adjoint.scales_each_entry();
        let entry_axis = each_entry.then_some(if job.adjoint.first_layer.is_some() { 2 } else { 4 });
        let values = LocatedArray { axes: in_memory_order(job.upstream.axes, entry_axis), ..job.upstream };
        let (Axes { batch, channels, extent, .. }, threads) = (values.axes, self.usual_threads());
        let across = extent.width().div_ceil(SPAN);
        let wide = if job.gpu { across.next_power_of_two().min(threads) } else { threads };
        let mut launch = self.launch(&LARGEST);
        launch
            .reals(job.doubles(), false)
            .strided("upstream", &values)
            .pointer_mut::<i32>("largest", largest)
            .scalar("first_entry", job.adjoint.first_layer.unwrap_or(0) as i32)
            .define("EACH_ENTRY", each_entry)
            .define("SPAN", SPAN);
        without_gradient(&mut launch);
        let deep =
            Tasks { slices: extent.depth(), parts: channels, first_batch: 0 }.declare(&mut launch, batch)?;
        let down = extent.height().next_power_of_two().min(threads / wide);
        launch.prefer_group([wide, down, 1]).run([across, extent.height(), deep])
    }

    fn scatter(&self, job: &Job<'_, D>, sums: &Sums<'_, D>, entries: Range<u32>) -> Result<()> {
        let ([width, height, depth], together) = (job.upstream.axes.extent.to_array(), sums.shape.width);
        let sharers = Some(together.next_power_of_two())
            .filter(|sharers| job.gpu && width <= Extent::MAX_AXIS / sharers)
            .unwrap_or(1);
        let mut launch = self.launch(&SCATTER[job.finder as usize]);
        job.declare(&mut launch, &job.from);
        sums.declare(&mut launch);
        without_gradient(&mut launch);
        let tasks = Tasks {
            slices: depth,
            parts: sums.shape.channels.div_ceil(together),
            first_batch: entries.start,
        };
        let deep = tasks.declare(&mut launch, entries.len() as u32)?;
        launch.define("SHARERS", sharers).prefer_width(ALONG_ROWS * sharers);
        launch.run([width * sharers, height, deep])
    }

    /// With so many threads in a group, and at most so many texels to a thread and cells in a window. It returns
    /// `false` if the device does not allow the threads.
    fn sum_in_windows(
        &self,
        job: &Job<'_, D>,
        sums: &Sums<'_, D>,
        entries: Range<u32>,
        places: Option<&Gradient<'_, D>>,
        [threads, span, cells]: [u32; 3],
    ) -> Result<bool> {
        let cells = cells.min(self.tuning().local_bytes / 32 * 4);
        // In three dimensions, a window has over three cells for each texel of its tile.
        let span = 1u32 << (cells / 3 / threads).clamp(1, span).ilog2();
        let size = job.upstream.axes.extent.to_array();
        // A tile stays within one entry.
        let tile = tile_shape(
            if job.adjoint.first_layer.is_some() { [size[0], size[1], 1] } else { size },
            threads * span,
        );
        let [across, down, slices] = from_fn(|axis| size[axis].div_ceil(tile[axis]));
        if across > Extent::MAX_AXIS / threads {
            return Ok(false);
        }

        let mut launch = self.launch(&WINDOW);
        job.declare(&mut launch, &job.from);
        job.declare_slopes(&mut launch);
        sums.declare(&mut launch);
        match places {
            Some(to) => job.declare_places(&mut launch, to),
            None => without_gradient(&mut launch),
        }
        let tasks =
            Tasks { slices, parts: sums.shape.channels.div_ceil(PART_CHANNELS), first_batch: entries.start };
        let deep = tasks.declare(&mut launch, entries.len() as u32)?;
        launch
            .define("TO_PLACES", places.is_some())
            .define("PART_CHANNELS", PART_CHANNELS)
            .define("CELLS", cells)
            .define("THREADS", threads)
            .define("SPAN", span)
            .define("TILE_X", tile[0])
            .define("TILE_Y", tile[1])
            .define("TILE_Z", tile[2])
            .group([threads, 1, 1])
            .try_run([across * threads, down, deep])
    }
}

/// A compact tile of so many texels, which is a power of two. Its rows are long enough to fill sectors.
fn tile_shape(size: [u32; 3], texels: u32) -> [u32; 3] {
    let mut tile = [1; 3];
    for _ in 0..texels.ilog2() {
        let side = |&axis: &usize| if axis == 0 { tile[0] / 2 } else { tile[axis] };
        let axis = (0..3).filter(|&axis| tile[axis] < size[axis]).min_by_key(side).unwrap_or(0);
        tile[axis] *= 2;
    }
    tile
}

/// The same elements with their axes sorted by stride, and joined where one follows on from another. `entry_axis`,
/// which is one of [`Axes::all`], becomes the batch.
fn in_memory_order(axes: Axes, entry_axis: Option<usize>) -> Axes {
    let mut all = axes.all();
    let entries = entry_axis.map(|axis| std::mem::replace(&mut all[axis], (1, 0)));
    // A stride of 0 only repeats elements.
    let axes = joined(all.map(|(length, stride)| (if stride == 0 { 1 } else { length }, [stride])));
    let [x, y, z, channels, batch] =
        from_fn(|i| axes.get(i).map_or((1, 0), |&(length, [stride])| (length, stride)));
    let batch = entries.unwrap_or(batch);
    Axes::planar(batch.0, channels.0, Extent::d3(x.0, y.0, z.0)).with_strides(
        batch.1,
        channels.1,
        [x.1, y.1, z.1],
    )
}
