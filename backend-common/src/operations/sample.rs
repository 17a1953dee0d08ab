//! `sample`: a thread for each point, or for a few.

use std::sync::LazyLock;

use texelle_core::backend::{Fetch, Lod};
use texelle_core::{
    Device, Error, Extent, Format, Kernel, Precision, Result, SamplerDesc, Shape, Source, Target,
};

use super::copy::integers;
use super::sorted::Query;
use super::{Builtins, LOADS, builder, built, source};
use crate::Driver;
use crate::storage::Part;

static SAMPLE: LazyLock<Kernel> = LazyLock::new(|| {
    let kernel = builder("sample", &["COORDINATES", "LAYERED", "RECORD", "LOD", "FETCH", "INTEGERS"]);
    let kernel = kernel.array::<f32>("points").output("to").scalar::<f32>("lod").scalar::<i32>("which");
    built(kernel.helpers(source!("transfer.h")).helpers(source!("sample.h")).body(source!("sample.c")))
});

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    pub fn sample(
        &self,
        from: Source<'_>,
        sampler: SamplerDesc,
        points: Source<'_>,
        lod: Lod,
        fetch: Fetch,
        to: &mut Target<'_>,
    ) -> Result<()> {
        let unknown = || Error::unsupported("sample", "this backend is older than the query");
        let (shape, [width, height, depth]) = (from.window().shape, to.window().size);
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
            Fetch::Texel => (3, 0, *LOADS),
            _ => return Err(unknown()),
        };
        if let (Lod::Fixed(lod), Fetch::Value | Fetch::Derivative(_)) = (lod, fetch)
            && self.sorting_pays(&from, [width, height, depth])
        {
            let query =
                Query { from, sampler: &sampler, lod, axis: (fetch != Fetch::Value).then_some(which) };
            match self.sorted_sample(query, points, to) {
                // Without room to sort in, it is only slower.
                Err(Error::OutOfMemory { .. }) => {}
                done => return done,
            }
        }
        // The taps of scattered points in a volume evict one another unless few are in flight. On Hopper, groups
        // of one warp see to that, and four points to a thread keep the groups few.
        let is_sparing =
            self.gpu.capabilities().inline_ptx && shape == Shape::D3 && sampler.precision == Precision::Exact;
        // The kernel sees the records as floats, and a row of those must be countable.
        let most = Extent::MAX_AXIS / record;
        for x in (0..width).step_by(most as usize) {
            let (origin, size) = ([x, 0, 0], [most.min(width - x), height, depth]);
            let floats =
                Part::<D>::of(&points)?.sub(origin, size).alias(Format::R32Float, 0).ok_or_else(unknown)?;
            let launch = self.device.launch(&SAMPLE).sampled("from", from, &sampler).array("points", &floats);
            let launch = launch
                .constant("COORDINATES", shape.coordinates() as i32)
                .constant("LAYERED", i32::from(shape.is_array()))
                .constant("RECORD", record as i32)
                .constant("LOD", lod_kind)
                .constant("FETCH", fetch_kind)
                .constant("INTEGERS", if fetch == Fetch::Texel { integers(&from, to) } else { -1 })
                .scalar("lod", fixed_lod)
                .scalar("which", which);
            let launch = launch.output("to", to.part(origin, size)?);
            if is_sparing && size[0] >= 1 << 20 {
                self.go(launch.group([32, 1, 1]), [size[0].div_ceil(4), height, depth])?;
            } else {
                self.go(launch, size)?;
            }
        }
        Ok(())
    }
}
