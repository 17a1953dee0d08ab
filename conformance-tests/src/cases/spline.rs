//! `sample/spline/`: the prefilter, and sampling what it makes.

use itertools::{Itertools, iproduct};
use texelle_core::backend::{Fetch, Lod};
use texelle_core::*;

use crate::cover::Traits;
use crate::failure::{Check, ensure_eq};
use crate::fixtures::*;
use crate::oracle::{self, Image};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let shapes = Shape::ALL.iter().copied().filter(|shape| !shape.is_cube());
    let specs = iproduct!(
        shapes,
        Format::ALL.iter().copied(),
        PRECISIONS,
        [Place::Texture, Place::Region, Place::View]
    );
    let specs = specs.filter(|&(shape, format, _, place)| place.holds(shape, format));
    // Each of these compiles up to four kernels, so formats only need to occur.
    let specs = coverage.choose(specs, |&(shape, format, precision, place)| Traits {
        paired: [shape as u8, precision as u8],
        single: [format_class(format), format.channels() as u8, place as u8].map(|key| Some(key.into())),
    });
    let case = |(shape, format, precision, place): (Shape, Format, Precision, Place)| {
        let name = format!("sample/spline/{}/{format}/{}/{place}", shape.name(), precision_name(precision));
        Case::new(name, move |trial| {
            (0..ROUNDS).step_by(2).try_for_each(|round| run(trial, shape, format, precision, place, round))
        })
    };
    specs.into_iter().map(case).collect()
}

fn run(
    trial: &mut Trial,
    shape: Shape,
    format: Format,
    precision: Precision,
    place: Place,
    round: u32,
) -> Check {
    // The last two rounds have the other orders and edges, each of which is a further kernel.
    let others = [Filters::Quadratic, Filters::Quartic, Filters::Quintic];
    let filter = if round < ROUNDS - 4 { Filters::BSpline } else { trial.rng.pick(&others) };
    let mut sampler = vary_sampler(&mut trial.rng, filter.sampler(precision), round);
    if filter != Filters::BSpline {
        sampler.address[0] = Address::MirrorAtCentre;
    }
    // A border that is not finite would spread to every coefficient of so small an image.
    sampler.border = sampler.border.map(|value| if value.is_finite() { value } else { 2.0 });
    sampler.normalized = trial.rng.one_in(2);
    let levels = random_levels(&mut trial.rng, shape, format, false, Content::Finite);
    trial.scene = format!(
        "round {round}: {:?} texels, {:?}, border {:?}",
        levels[0].size, sampler.address, sampler.border
    );
    let (image, placed) = (trial.image(shape, &levels), Placed::new(trial, place, shape, &levels)?);

    let spline = trial.device.prefilter(placed.source()?, &trial.device.sampler(&sampler)?)?;
    let (got, right) =
        (Grid::read(&trial.device, spline.coefficients())?, oracle::prefilter(&image, &sampler));
    ensure_eq!((got.size, got.format()), (right.levels[0].size, right.format));
    let allowed =
        right.levels[0].texels.iter().map(|texel| oracle::store(right.format, texel.allowed())).collect_vec();
    trial.expect(&got, &allowed, Precision::Exact, &|_| {
        format!("a coefficient, with padding {:?}", right.padding)
    })?;

    let coefficients = Image { padding: right.padding, ..trial.image(shape, &[got]) };
    let query = Scatter { rng: &mut trial.rng, image: &coefficients, sampler: &sampler }.query(
        96,
        Lod::Fixed(0.0),
        Fetch::Value,
    );
    trial.expect_samples((&spline).into(), &oracle::with_unstored(&coefficients, &sampler), &sampler, &query)
}
