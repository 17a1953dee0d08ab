//! `sample`: a thread for each point, or for a few.

use texelle_core::backend::{Fetch, Lod};
use texelle_core::{Error, Extent, Format, Precision, Result, SamplerDesc, Shape, Source};

use super::copy::integers;
use super::sorted::Query;
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::storage::{Part, format_of};

static SAMPLE: Builtin = builtin!("sample", helpers: ["transfer.h", "sample.h"], body: "sample.c");

impl<D: Driver> Operations<'_, D> {
    pub(super) fn sample(
        &self,
        from: Source<'_>,
        sampler: SamplerDesc,
        points: Source<'_>,
        lod: Lod,
        fetch: Fetch,
        to: Source<'_>,
    ) -> Result<()> {
        let unknown = || Error::unsupported("sample", "this backend is older than the query");
        let (from, points) = (self.gpu.locate(from)?, Part::<D>::of(&points)?);
        let (shape, [width, height, depth]) = (from.shape, to.window().size);
        let record = lod.record_length(shape) as u32;
        let (lod_kind, fixed_lod) = match lod {
            Lod::Fixed(lod) => (0, lod),
            Lod::PerPoint => (1, 0.0),
            Lod::Gradients => (2, 0.0),
            _ => return Err(unknown()),
        };
        // Only values are filtered by the hardware, so the other fetches share the exact variant.
        let (fetch_kind, which, sampler) = match fetch {
            Fetch::Value => (0, 0, sampler),
            _ if let Some(axis) = fetch.slope_axis() => (1, axis as i32, sampler.exact()),
            Fetch::Gather(channel) => (2, channel as i32, sampler.exact()),
            Fetch::Texel => (3, 0, SamplerDesc::nearest().exact()),
            _ => return Err(unknown()),
        };
        if let (Lod::Fixed(lod), Fetch::Value | Fetch::Derivative(_)) = (lod, fetch) {
            let query =
                Query { from, sampler: &sampler, lod, axis: (fetch != Fetch::Value).then_some(which) };
            if self.try_sorted_sample(&query, &points, to)? {
                return Ok(());
            }
        }

        let exact_volume = shape == Shape::D3 && sampler.precision == Precision::Exact;
        // The kernel sees the records as floats, and a row of those must be countable.
        let most = Extent::MAX_AXIS / record;
        for x in (0..width).step_by(most as usize) {
            let (origin, size) = ([x, 0, 0], [most.min(width - x), height, depth]);
            let mut launch = self.launch(&SAMPLE);
            launch
                .sampled("from", from, &sampler)
                .array::<f32>("points", points.sub(origin, size).cast(Format::R32Float).ok_or_else(unknown)?)
                .output("to", self.gpu.locate(to.part(origin, size)?)?)
                .scalar("lod", fixed_lod)
                .scalar("which", which)
                .define("COORDINATES", shape.coordinates())
                .define("LAYERED", shape.is_array())
                .define("RECORD", record)
                .define("LOD", lod_kind)
                .define("FETCH", fetch_kind)
                .define(
                    "INTEGERS",
                    if fetch == Fetch::Texel { integers(from.format(), format_of(&to)) } else { -1 },
                );
            match self.gpu.capabilities().warp_threads {
                // A processor holds only so many groups, so small ones keep few points in flight. Four points to
                // a thread keep the count of groups down.
                Some(warp) if exact_volume && u64::from(size[0]) >= self.tuning().throttle_from_points => {
                    launch.prefer_group([warp, 1, 1]).run([size[0].div_ceil(4), height, depth])?
                }
                _ => launch.run(size)?,
            }
        }
        Ok(())
    }
}
