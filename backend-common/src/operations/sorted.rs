//! Sampling at many points that are scattered through a large volume.
//!
//! In their own order nearly all such points miss the cache. So each chunk of them is sorted along z, the
//! chunks are sampled side by side, and the results are put back in order. The device first looks at a few of
//! the points, and if they lie close together samples them as they come. The order affects only the time.

use std::sync::LazyLock;

use texelle_core::backend::chunks;
use texelle_core::{
    Device, Element, Error, Extent, Format, Kernel, KernelBuilder, Result, SamplerDesc, Shape, Source, Target,
};

use super::{Builtins, built, source};
use crate::Driver;
use crate::storage::Part;
use crate::storage::{format_of, tight_part};

/// The most points that are under way at a time, which bounds the scratch memory.
const BATCH: u32 = 1 << 24;
/// The points that one group sorts.
const CHUNK: u32 = 4096;
const THREADS: u32 = 256;
/// The points of a chunk that are sampled at about the same time.
const PIECE: u32 = 64;
/// Points within so many bytes of texels often hit the L2 cache as they are.
const CACHED_BYTES: u64 = 48 << 20;

fn kernel(name: &str, body: &str, bindings: fn(KernelBuilder) -> KernelBuilder) -> Kernel {
    let kernel = Kernel::builder(name).constant::<i32>("CHUNK").constant::<i32>("THREADS");
    built(bindings(kernel.array::<f32>("points")).helpers(source!("sorted/points.h")).body(body))
}

static SCATTER: LazyLock<Kernel> = LazyLock::new(|| {
    kernel("scatter", source!("sorted/scatter.c"), |kernel| {
        let kernel = kernel.array_mut::<u32>("scattered").scalar::<[f32; 3]>("to_unit");
        kernel.scalar::<u32>("count").scalar::<f32>("cached_part")
    })
});
static SORT: LazyLock<Kernel> = LazyLock::new(|| {
    kernel("sort", source!("sorted/sort.c"), |kernel| {
        let kernel = kernel.array::<u32>("scattered").scalar::<[f32; 3]>("to_unit");
        kernel.array_mut::<f32>("planes").array_mut::<u16>("slots")
    })
});
static SWEEP: LazyLock<Kernel> = LazyLock::new(|| {
    kernel("sweep", source!("sorted/sweep.c"), |kernel| {
        let kernel = kernel.array::<u32>("scattered").array_mut::<f32>("planes").sampled("from").output("to");
        let kernel = kernel.constant::<i32>("CHANNELS").constant::<i32>("DERIVATIVE");
        kernel.scalar::<i32>("axis").scalar::<f32>("lod")
    })
});
static UNSORT: LazyLock<Kernel> = LazyLock::new(|| {
    kernel("unsort", source!("sorted/unsort.c"), |kernel| {
        let kernel = kernel.array::<u32>("scattered").array::<f32>("planes").array::<u16>("slots");
        kernel.output("to").constant::<i32>("CHANNELS")
    })
});

/// What is asked at each point.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub from: Source<'a>,
    pub sampler: &'a SamplerDesc,
    pub lod: f32,
    /// The axis of a derivative.
    pub axis: Option<i32>,
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    /// Whether `size` points are enough to share the source's cache lines. The limits are Hopper's.
    pub(super) fn sorting_pays(&self, from: &Source<'_>, size: [u32; 3]) -> bool {
        const LEAST_POINTS: u64 = 1 << 22;
        const MOST_BYTES_A_POINT: u64 = 170;
        let (window, count) = (from.window(), Extent::new(size, 3).count().min(BATCH.into()));
        self.gpu.capabilities().inline_ptx
            && (window.shape, window.levels) == (Shape::D3, 1)
            && count >= LEAST_POINTS
            && (CACHED_BYTES..=count * MOST_BYTES_A_POINT).contains(&format_of(from).size_of(window.extent()))
    }

    pub(super) fn sorted_sample(
        &self,
        query: Query<'_>,
        points: Source<'_>,
        to: &mut Target<'_>,
    ) -> Result<()> {
        let points = Part::<D>::of(&points)?;
        chunks(to.window().size, Element::Plain(1), BATCH as usize).try_for_each(|(origin, size)| {
            self.sample_batch(query, &points.sub(origin, size), to.part(origin, size)?)
        })
    }

    fn sample_batch(&self, query: Query<'_>, points: &Part<'_, D>, mut to: Target<'_>) -> Result<()> {
        let Query { from, sampler, lod, axis } = query;
        let (extent, channels) = (from.window().extent(), format_of(&to).channels() as u32);
        let to_unit = extent.to_array().map(|n| if sampler.normalized { 1.0 } else { 1.0 / n as f32 });
        let cached_part = CACHED_BYTES as f32 / format_of(&from).size_of(extent) as f32;
        let count: u32 = points.size.iter().product();
        let (chunks, depth) = (count.div_ceil(CHUNK), channels.max(3));

        // Each point has its slot in its sorted chunk. There, planes hold its coordinates, and later its channels.
        let room = u64::from(CHUNK * chunks);
        let scratch = self.gpu.scratch(256 + room * u64::from(2 + 4 * depth))?;
        let too_long = || Error::unsupported("sample", "a row is too long");
        let array = |offset, size, format: Format| {
            tight_part(&scratch, offset, size, format.into()).alias(format, 1 + offset).ok_or_else(too_long)
        };
        let mut scattered = array(0, [1; 3], Format::R32Uint)?;
        let mut slots = array(256, [CHUNK, chunks, 1], Format::R16Uint)?;
        let mut planes = array(256 + 2 * room, [CHUNK, chunks, depth], Format::R32Float)?;
        let points = points.alias(Format::R32Float, 0).ok_or_else(too_long)?;
        let launch = |kernel| {
            let launch = self.device.launch(kernel).array("points", &points).group([THREADS, 1, 1]);
            launch.constant("CHUNK", CHUNK as i32).constant("THREADS", THREADS as i32)
        };
        let by_chunks = [chunks * THREADS, 1, 1];

        let scatter = launch(&SCATTER).array_mut("scattered", &mut scattered).scalar("to_unit", to_unit);
        self.go(scatter.scalar("count", count).scalar("cached_part", cached_part), [THREADS, 1, 1])?;

        let sort = launch(&SORT).array("scattered", &scattered).scalar("to_unit", to_unit);
        self.go(sort.array_mut("planes", &mut planes).array_mut("slots", &mut slots), by_chunks)?;

        let sweep = launch(&SWEEP)
            .array("scattered", &scattered)
            .array_mut("planes", &mut planes)
            .sampled("from", from, sampler)
            .output("to", to.reborrow())
            .constant("CHANNELS", channels as i32)
            .constant("DERIVATIVE", i32::from(axis.is_some()))
            .scalar("axis", axis.unwrap_or(0))
            .scalar("lod", lod);
        self.go(sweep.group([PIECE, THREADS / PIECE, 1]), [PIECE, chunks, CHUNK / PIECE])?;

        let unsort = launch(&UNSORT).array("scattered", &scattered).array("planes", &planes);
        self.go(
            unsort.array("slots", &slots).output("to", to).constant("CHANNELS", channels as i32),
            by_chunks,
        )
    }
}
