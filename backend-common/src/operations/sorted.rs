//! Sampling at many points that are scattered through a large volume.
//!
//! In their own order nearly all such points miss the cache. So each chunk of them is sorted along z, the
//! chunks are sampled side by side, and the results are put back in order. The device first probes a few of
//! the points, and if they lie close together samples them as they come. The order affects only the time.

use texelle_core::backend::chunks;
use texelle_core::{Element, Error, Extent, Format, Result, SamplerDesc, Shape, Source};

use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::storage::Part;
use crate::storage::layout::Located;

/// The points that one group sorts.
const CHUNK: u32 = 4096;
const THREADS: u32 = 256;
/// The points of a chunk that are sampled at about the same time.
const PIECE: u32 = 64;

static PROBE: Builtin = builtin!("probe", helpers: ["sorted/points.h"], body: "sorted/probe.c");
static SORT: Builtin = builtin!("sort", helpers: ["sorted/points.h"], body: "sorted/sort.c");
static SWEEP: Builtin = builtin!("sweep", helpers: ["sorted/points.h"], body: "sorted/sweep.c");
static UNSORT: Builtin = builtin!("unsort", helpers: ["sorted/points.h"], body: "sorted/unsort.c");

/// What is asked at each point.
pub(super) struct Query<'a, D: Driver> {
    pub from: Located<'a, D>,
    pub sampler: &'a SamplerDesc,
    pub lod: f32,
    /// The axis of a derivative.
    pub axis: Option<i32>,
}

impl<D: Driver> Operations<'_, D> {
    /// Samples in sorted order if that pays, and the device has the memory and groups for it. After `false`, any
    /// of the target may still be unwritten.
    pub(super) fn try_sorted_sample(
        &self,
        query: &Query<'_, D>,
        points: &Part<'_, D>,
        to: Source<'_>,
    ) -> Result<bool> {
        let (from, count) = (&query.from, Extent::new(points.size, 3).count());
        if (from.shape, from.levels) != (Shape::D3, 1)
            || !self.tuning().sorted_source_bytes(count).contains(&from.bytes())
        {
            return Ok(false);
        }
        for (origin, size) in chunks(points.size, Element::Plain(1), self.tuning().sort_batch as usize) {
            match self.sample_batch(
                query,
                &points.sub(origin, size),
                self.gpu.locate(to.part(origin, size)?)?,
            ) {
                Ok(true) => {}
                Err(Error::OutOfMemory { .. }) => return Ok(false),
                other => return other,
            }
        }
        Ok(true)
    }

    fn sample_batch(&self, query: &Query<'_, D>, points: &Part<'_, D>, to: Located<'_, D>) -> Result<bool> {
        let Query { from, sampler, lod, axis } = *query;
        let to_unit = from.size.map(|n| if sampler.normalized { 1.0 } else { 1.0 / n as f32 });
        let (count, channels) = (points.size.iter().product::<u32>(), to.format().channels() as u32);
        let (chunks, depth) = (count.div_ceil(CHUNK), channels.max(3));

        // After a flag for whether the points are scattered, each has its slot in its sorted chunk. At that slot,
        // planes hold its coordinates, and later its channels.
        let slot_count = u64::from(CHUNK * chunks);
        let scratch = self.gpu.scratch(256 + slot_count * u64::from(2 + 4 * depth))?;
        let too_long = || Error::unsupported("sample", "a row is too long");
        let array = |offset, size, format: Format| {
            scratch.tight_part(offset, size, format.into()).cast(format).ok_or_else(too_long)
        };
        let scattered = scratch.pointer(0);
        let slots = array(256, [CHUNK, chunks, 1], Format::R16Uint)?;
        let planes = array(256 + 2 * slot_count, [CHUNK, chunks, depth], Format::R32Float)?;
        let points = points.cast(Format::R32Float).ok_or_else(too_long)?;
        let launch = |kernel| {
            let mut launch = self.launch(kernel);
            launch.array::<f32>("points", points).define("CHUNK", CHUNK).define("THREADS", THREADS);
            launch.group([THREADS, 1, 1]);
            launch
        };
        let group_per_chunk = [chunks * THREADS, 1, 1];

        Ok(launch(&PROBE)
            .pointer_mut::<u32>("scattered", scattered)
            .scalar("to_unit", to_unit)
            .scalar("count", count)
            .scalar("cached_part", self.tuning().cached_bytes as f32 / from.bytes() as f32)
            .try_run([THREADS, 1, 1])?
            && launch(&SORT)
                .pointer::<u32>("scattered", scattered)
                .scalar("to_unit", to_unit)
                .array_mut::<f32>("planes", planes)
                .array_mut::<u16>("slots", slots)
                .try_run(group_per_chunk)?
            && launch(&SWEEP)
                .pointer::<u32>("scattered", scattered)
                .array_mut::<f32>("planes", planes)
                .sampled("from", from, sampler)
                .output("to", to)
                .scalar("axis", axis.unwrap_or(0))
                .scalar("lod", lod)
                .define("CHANNELS", channels)
                .define("DERIVATIVE", axis.is_some())
                .prefer_group([PIECE, THREADS / PIECE, 1])
                .try_run([PIECE, chunks, CHUNK / PIECE])?
            && launch(&UNSORT)
                .pointer::<u32>("scattered", scattered)
                .array::<f32>("planes", planes)
                .array::<u16>("slots", slots)
                .output("to", to)
                .define("CHANNELS", channels)
                .try_run(group_per_chunk)?)
    }
}
