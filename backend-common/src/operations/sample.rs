//! `sample`: a thread for each point, or for a few.

use texelle_core::backend::exact::Knots;
use texelle_core::backend::{Fetch, Lod, Operand};
use texelle_core::{Coordinates, Error, Precision, Result, SamplerDesc, Scalar, Shape};

use super::map::DeviceMap;
use super::resample::{AT_POINTS, at_lod};
use super::sorted::Query;
use super::target::{Ends, Passage, Tiling};
use super::{Builtin, Operations, builtin};
use crate::Driver;
use crate::compile::state::border_of;
use crate::storage::Part;
use crate::storage::array::LocatedOperand::{Array, Texels};
use crate::storage::layout::Layout;
use crate::storage::plan::Filtering;

static SAMPLE: Builtin = builtin!(
    "sample",
    helpers: ["reals.h", "fixed.h", "map.h", "target.h", "query.h", "sample.h"],
    body: "sample.c"
);

/// The points of a `sample`, and what it fetches at them.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub points: Operand<'a>,
    pub coordinates: Coordinates,
    pub double_positions: bool,
    pub lod: Lod,
    pub fetch: Fetch,
}

impl<D: Driver> Operations<'_, D> {
    pub(super) fn sample(
        &self,
        from: Operand<'_>,
        mut sampler: SamplerDesc,
        request: Request<'_>,
        to: Operand<'_>,
    ) -> Result<()> {
        let Request { points, coordinates, double_positions, lod, fetch } = request;
        let passage = match fetch {
            Fetch::Value if sampler.picks(from.levels()) => {
                Passage::Picked(border_of(&sampler, from.scalar()))
            }
            Fetch::Texel if from.scalar().is_some() => Passage::Picked([0.0; 4]),
            _ => Passage::Blended(fetch.orders()),
        };
        let ends = Ends { from: self.gpu.locate_operand(&from)?, to: self.gpu.locate_operand(&to)?, passage };
        let map = self.map_of_points(&from, &points, coordinates, double_positions)?;
        // Only values are filtered by the hardware, so the other fetches share the exact variant.
        if fetch != Fetch::Value && sampler.precision == Precision::Hardware {
            sampler = sampler.exact();
        }
        let one_filter = match lod {
            _ if fetch == Fetch::Texel => Some(SamplerDesc::nearest().precision(sampler.precision)),
            _ if from.levels() > 1 => None,
            Lod::Fixed(lod) => Some(at_lod(sampler, lod)),
            _ if sampler.mag_filter != sampler.min_filter => None,
            Lod::PerPoint => Some(sampler.anisotropy(1)),
            _ => Some(sampler).filter(|sampler| sampler.anisotropy == 1),
        };
        sampler = one_filter.unwrap_or(sampler);
        let texels = match ends.from {
            Texels(texels) => texels,
            Array(array) => return self.sample_array(array, &ends, &sampler, &map),
        };

        // Texel and normalized coordinates in floats give the same bits by either kernel.
        let plain = matches!(coordinates, Coordinates::Texels | Coordinates::Normalized) && !double_positions;
        let filters = matches!(fetch, Fetch::Value | Fetch::Derivative(_));
        let by_loads = || self.sampling(&texels, &sampler).filtering == Some(Filtering::ByLoads);
        if !plain && filters && one_filter.is_some() && !texels.shape.is_cube() && by_loads() {
            return self.resample(&AT_POINTS, &ends, &sampler, &map, Tiling::PLAIN);
        }
        // Sorted results pass through floats, which do not keep all other bits.
        let in_floats =
            matches!(passage, Passage::Blended(_)) || from.scalar() == Some(Scalar::F32) && ends.moves();
        let axis = fetch.slope_axis().map(|axis| axis as i32);
        if let (Lod::Fixed(lod), Operand::Texels(points), Operand::Texels(to)) = (lod, points, to)
            && plain
            && in_floats
            && (fetch == Fetch::Value || axis.is_some())
            && self.try_sorted_sample(
                &Query { from: texels, sampler: &sampler, lod, axis },
                &Part::of(&points)?,
                to,
            )?
        {
            return Ok(());
        }
        self.sample_by_coordinates(&texels, &ends, &sampler, &map, request)
    }

    fn sample_by_coordinates(
        &self,
        from: &Layout<'_>,
        ends: &Ends<'_, D>,
        sampler: &SamplerDesc,
        map: &DeviceMap<'_, D>,
        Request { lod, fetch, .. }: Request<'_>,
    ) -> Result<()> {
        let unknown = || Error::unsupported("sample", "this backend is older than the query");
        let (lod_kind, fixed_lod) = match lod {
            Lod::Fixed(lod) => ("FIXED_LOD", lod),
            Lod::PerPoint => ("OWN_LOD", 0.0),
            Lod::Gradients => ("GRADIENTS", 0.0),
            _ => return Err(unknown()),
        };
        let shape = from.shape;
        let at_positions = matches!(fetch, Fetch::Gather(_)) && from.levels == 1 && !shape.is_cube();
        let (fetch_kind, channel) = match fetch {
            Fetch::Value | Fetch::Derivative(_) => ("VALUE", 0),
            Fetch::Gather(channel) => {
                (if at_positions { "GATHER_AT_POSITIONS" } else { "GATHER" }, channel as i32)
            }
            Fetch::Texel => ("TEXEL", 0),
            _ => return Err(unknown()),
        };
        let exact_volume = shape == Shape::D3 && sampler.precision != Precision::Hardware;
        let tiling = match self.gpu.capabilities().warp_threads {
            // A processor holds only so many groups, so small ones keep few points in flight. Four points to a
            // thread keep the count of groups down.
            Some(warp)
                if exact_volume && u64::from(ends.to.size()[0]) >= self.tuning().throttle_from_points =>
            {
                Tiling { span: [4, 1, 1], group: Some([warp, 1, 1]), ..Tiling::PLAIN }
            }
            _ => Tiling::PLAIN,
        };
        self.run_over(&SAMPLE, ends, tiling, |launch| {
            launch
                .source("from", &ends.from, sampler, at_positions && map.doubles)
                .reals(sampler.precision == Precision::Double, map.doubles)
                .scalar("lod", fixed_lod)
                .scalar("which", channel)
                .define("COORDINATES", shape.coordinates())
                .define_as("LOD", lod_kind)
                .define_as("FETCH", fetch_kind);
            map.declare(launch, Knots::Centres);
        })
    }
}
