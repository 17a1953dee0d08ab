//! One kernel source samples every shape, format, sampler and kind of storage, as the oracle does.

use std::array::from_fn;

use itertools::Itertools;
use texelle_core::backend::{Fetch, Lod};
use texelle_core::*;

use super::{case, run};
use crate::Case;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{self, Image, Interval, Oracle};
use crate::subject::Subject;
use crate::trial::Trial;

kernel_struct! {
    pub struct Probe {
        at: [f32; 3],
        layer: f32,
        lod: f32,
        dx: [f32; 3],
        dy: [f32; 3],
        slot: u32,
    }
}

pub fn cases() -> Vec<Case> {
    use Precision::{Exact, Hardware};
    let specs = [
        (Shape::D1, Format::Rgba16Float, Filters::Linear, Hardware, Place::Texture),
        (Shape::D2, Format::Rgba8Unorm, Filters::Linear, Hardware, Place::Chain),
        (Shape::D2, Format::Rgb32Float, Filters::CatmullRom, Exact, Place::View),
        (Shape::D2, Format::Bc7RgbaUnormSrgb, Filters::Nearest, Hardware, Place::Layer),
        (Shape::D3, Format::R32Float, Filters::Linear, Hardware, Place::Texture),
        (Shape::D3, Format::R16Sint, Filters::BSpline, Exact, Place::Volume),
        (Shape::D1Array, Format::Rg8Snorm, Filters::Linear, Exact, Place::Region),
        (Shape::D2Array, Format::R16Unorm, Filters::Mixed, Hardware, Place::Level),
        (Shape::Cube, Format::Rgba8UnormSrgb, Filters::Linear, Exact, Place::Chain),
        (Shape::CubeArray, Format::Rg32Float, Filters::Nearest, Hardware, Place::Texture),
    ];
    let make = |(shape, format, filters, precision, place): (Shape, _, Filters, _, _)| {
        let name = format!(
            "kernel/sample/{}/{format}/{filters}/{}/{place}",
            shape.name(),
            precision_name(precision)
        );
        case(name, move |trial| sample(trial, shape, format, filters.sampler(precision), place))
    };
    specs.map(make).into()
}

fn sample(trial: &mut Trial, shape: Shape, format: Format, base: SamplerDesc, place: Place) -> Check {
    let kernel = probing(Kernel::builder("probe").sampled("from"), "from")?;
    let device = trial.device.clone();
    for round in [0, 3, 5, 12] {
        let levels = random_levels(&mut trial.rng, shape, format, place == Place::Chain, Content::Finite);
        let (image, placed) = (trial.image(shape, &levels), Placed::new(trial, place, shape, &levels)?);
        let sampler = vary_sampler(&mut trial.rng, base, round);
        let launch = device.launch(&kernel).sampled("from", placed.source()?, &device.sampler(&sampler)?);
        expect_probes(trial, launch, &[(image, sampler)])?;
    }
    Ok(())
}

/// The kernel that probes `source`, an expression in the bindings of `builder` and in `probe.slot`.
pub fn probing(builder: KernelBuilder, source: &str) -> Result<Kernel> {
    let builder = builder.array::<Probe>("probes").output("results");
    builder.helpers(&format!("#define SOURCE {source}")).body(include_str!("c/probe.c")).build()
}

/// Runs a [`probing`] kernel, with neighbouring threads on different slots, and holds it to the oracle.
pub fn expect_probes(
    trial: &mut Trial,
    launch: Launch<'_, Subject>,
    slots: &[(Image, SamplerDesc)],
) -> Check {
    let (device, shape, count) = (trial.device.clone(), slots[0].0.shape, 32 * slots.len());
    let scatter = |slot: usize| {
        let (image, sampler) = &slots[slot];
        let mut scatter = Scatter { rng: &mut trial.rng, image, sampler };
        let (query, lod) = (scatter.query(1, Lod::Gradients, Fetch::Value), scatter.lod());
        let (axes, record) = (shape.coordinates(), &query.records);
        let vector = |first: usize| from_fn(|axis| if axis < axes { record[first + axis] } else { 0.0 });
        let (at, dx, dy) = (vector(0), vector(record.len() - 2 * axes), vector(record.len() - axes));
        let layer = if shape.is_array() { record[axes] } else { 0.0 };
        let graded = oracle::Probe::from_record(shape, Lod::Gradients, record);
        let levelled = oracle::Probe { lod: lod.into(), gradients: Vec::new(), ..graded };
        let asked = [
            (levelled.clone(), Fetch::Value),
            (graded, Fetch::Value),
            (levelled, Fetch::Derivative(Axis::X)),
        ];
        (Probe { at, layer, lod, dx, dy, slot: slot as u32 }, asked)
    };
    let (probes, asked): (Vec<_>, Vec<_>) = (0..slots.len()).cycle().take(count).map(scatter).unzip();

    let extent = Extent::d2(count as u32, 3);
    let probes = device.volume_from(Extent::d1(count as u32), Element::of::<Probe>(), &probes)?;
    let mut results = device.volume(extent, Format::Rgba32Float)?;
    run(launch.array("probes", &probes).output("results", &mut results), extent)?;

    let question = |i: usize| {
        let ((image, sampler), (probe, fetch)) = (&slots[i % slots.len()], &asked[i % count][i / count]);
        (Oracle::new(image, sampler), probe, *fetch)
    };
    let allowed = (0..3 * count).map(question).map(|(oracle, probe, fetch)| match fetch {
        Fetch::Derivative(_) if shape.is_cube() => [Interval::of(0); 4],
        _ => oracle::store(Format::Rgba32Float, oracle.fetch(probe, fetch)),
    });
    let exact = slots.iter().all(|(_, sampler)| sampler.precision == Precision::Exact);
    let precision = if exact { Precision::Exact } else { Precision::Hardware };
    trial.expect(&Grid::read(&device, &results)?, &allowed.collect_vec(), precision, &|i| {
        let (oracle, probe, fetch) = question(i);
        format!("{} source: {}", slots[i % slots.len()].0.format, oracle.explain(probe, fetch))
    })
}
