//! `resize/texels/`: every shape, format and kind of storage, with straight alpha too.

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::{FILTERS, Job, ROUNDS};
use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{self, working_float};
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(coverage: Coverage) -> Vec<Case> {
    let shapes = Shape::ALL.iter().copied().filter(|shape| !shape.is_cube());
    let places = [Place::Texture, Place::Level, Place::Region, Place::View];
    let specs = iproduct!(shapes, Format::ALL.iter().copied(), [false, true], places);
    let specs = specs.filter(|&(shape, format, alpha, place)| {
        place.holds(shape, format) && (!alpha || format.channels() % 2 == 0)
    });
    let specs = coverage.choose(specs, |&(shape, format, alpha, place)| Traits {
        paired: [shape as u8, alpha.into()],
        single: [
            2 * format_class(format) + u8::from(alpha),
            2 * format.channels() as u8 + u8::from(alpha),
            place as u8,
        ]
        .map(|key| Some(key.into())),
    });
    let case = |(shape, format, alpha, place): (Shape, Format, bool, Place)| {
        let name =
            format!("resize/texels/{}/{format}/{place}{}", shape.name(), if alpha { "/alpha" } else { "" });
        let case = Case::new(name, move |trial| {
            (0..ROUNDS).try_for_each(|round| run(trial, shape, format, alpha, place, round))
        });
        if format.is_integer() && format.bits() == 32 { case.needs(super::DOUBLES) } else { case }
    };
    specs.into_iter().map(case).collect()
}

fn run(trial: &mut Trial, shape: Shape, format: Format, alpha: bool, place: Place, round: u32) -> Check {
    let rng = &mut trial.rng;
    let filter = rng.pick(if round == 2 { &FILTERS[..1] } else { &FILTERS[1..10] }).1;
    let mut job = Job::random(rng, filter, shape.dimensions(), round);
    job.sampler.straight_alpha = alpha;
    let layers = if shape.is_array() { 1 + rng.below(3) } else { 1 };
    let [source, output] = [job.source(), job.output()].map(|n| [n.width(), n.height(), n.depth() * layers]);
    let others = [Format::Rgba32Float, Format::Rgb10a2Unorm, Format::R16Float, Format::Bgra8UnormSrgb];
    let other = rng.pick(&others);
    let stored = if format.is_compressed() || round > 0 && rng.one_in(2) { other } else { format };
    let (texels, target) =
        (random_texels(rng, format, source, Content::Finite), rng.pick(&[Place::Region, Place::View]));
    trial.scene = format!("round {round}: {layers} layers into {stored} in a {target}, {job:?}");

    let float = working_float(Scalar::of_format(format), Scalar::of_format(stored), Precision::Exact, false);
    let image = trial.image(shape, std::slice::from_ref(&texels)).loaded_as(float);
    let (from, mut to) =
        (Placed::new(trial, place, shape, &[texels])?, Placed::blank(trial, target, shape, stored, output)?);
    trial.device.run(job.forward(from.source()?, to.target()?)?)?;

    let oracle = job.oracle(float);
    let values = oracle.texels(&image, job.sampler.border, alpha && filter != Filter::Nearest);
    let allowed = values.into_iter().map(|value| oracle::store_from(float, stored, value)).collect_vec();
    trial.expect(&to.read(trial)?, &allowed, Precision::Exact, &|_| String::new())
}
