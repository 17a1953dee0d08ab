//! One kernel source samples every shape, format, sampler and kind of storage, as the oracle does.

use std::array::from_fn;

use itertools::Itertools;
use texelle_core::backend::{Fetch, Lod};
use texelle_core::*;

use super::{case, run};
use crate::Case;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::{self, Image, Oracle};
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

/// The `tx_` function that `probe.c` calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Ask {
    Lods,
    Gradients,
    Derivative,
}

pub fn cases() -> Vec<Case> {
    use Ask::*;
    use Precision::{Exact, Hardware};
    let specs = [
        (Shape::D1, Format::Rgba16Float, Filters::BSpline, Hardware, Place::Texture, Lods),
        (Shape::D2, Format::Rgba8Unorm, Filters::Linear, Hardware, Place::Chain, Gradients),
        (Shape::D2, Format::Rgb32Float, Filters::CatmullRom, Exact, Place::View, Derivative),
        (Shape::D2, Format::Bc7RgbaUnormSrgb, Filters::Nearest, Hardware, Place::Layer, Lods),
        (Shape::D3, Format::R32Float, Filters::Linear, Hardware, Place::Texture, Lods),
        (Shape::D3, Format::R16Sint, Filters::Linear, Exact, Place::Volume, Derivative),
        (Shape::D1Array, Format::Rg8Snorm, Filters::Linear, Exact, Place::Region, Gradients),
        (Shape::D2Array, Format::R16Unorm, Filters::Mixed, Hardware, Place::Level, Lods),
        (Shape::Cube, Format::Rgba8UnormSrgb, Filters::Linear, Exact, Place::Chain, Gradients),
        (Shape::CubeArray, Format::Rg32Float, Filters::Nearest, Hardware, Place::Texture, Lods),
    ];
    let with_edges = [
        (Shape::D2, Format::Rgba8Unorm, Filters::Linear, Hardware, Place::Chain, Lods),
        (Shape::D2, Format::Rg32Float, Filters::Quintic, Exact, Place::View, Derivative),
        (Shape::D3, Format::R16Uint, Filters::Label, Hardware, Place::Texture, Lods),
    ];
    let make = |(shape, format, filters, precision, place, ask): (Shape, _, Filters, _, _, _),
                edges: bool| {
        let name = format!(
            "kernel/sample/{}/{format}/{filters}/{}/{place}{}",
            shape.name(),
            precision_name(precision),
            if edges { "/edges" } else { "" }
        );
        case(name, move |trial| {
            let (device, kernel) =
                (trial.device.clone(), probing(Kernel::builder("probe").sampled("from"), "from")?);
            for &round in if edges { &[1, 2, 3, 4, 5, 12][..] } else { &[0, 3, 5, 12] } {
                let levels =
                    random_levels(&mut trial.rng, shape, format, place == Place::Chain, Content::Finite);
                let (image, placed) =
                    (trial.image(shape, &levels), Placed::new(trial, place, shape, &levels)?);
                let sampler = vary_sampler(&mut trial.rng, filters.sampler(precision), round);
                let sampler = if edges { vary_edges(&mut trial.rng, sampler, round) } else { sampler };
                let launch =
                    device.launch(&kernel).sampled("from", placed.source()?, &device.sampler(&sampler)?);
                expect_probes(trial, launch, ask, &[(image, sampler)])?;
            }
            Ok(())
        })
    };
    specs.map(|spec| make(spec, false)).into_iter().chain(with_edges.map(|spec| make(spec, true))).collect()
}

/// The kernel that probes `source`, an expression in the bindings of `builder` and in `probe.slot`.
pub fn probing(builder: KernelBuilder, source: &str) -> Result<Kernel> {
    let builder = builder.array::<Probe>("probes").output("results").constant::<i32>("ASK");
    builder.helpers(&format!("#define SOURCE {source}")).body(include_str!("c/probe.c")).build()
}

/// Runs a [`probing`] kernel, with neighbouring threads on different slots, and holds it to the oracle.
pub fn expect_probes(
    trial: &mut Trial,
    launch: Launch<'_, Subject>,
    ask: Ask,
    slots: &[(Image, SamplerDesc)],
) -> Check {
    let (device, shape, count) = (trial.device.clone(), slots[0].0.shape, 64 * slots.len());
    let scatter = |slot: usize| {
        let (image, sampler) = &slots[slot];
        let mut scatter = Scatter { rng: &mut trial.rng, image, sampler };
        let (query, lod) = (scatter.query(1, Lod::Gradients, Fetch::Value), scatter.lod());
        let (axes, record) = (shape.coordinates(), &query.records);
        let vector = |first: usize| from_fn(|axis| if axis < axes { record[first + axis] } else { 0.0 });
        let (at, dx, dy) = (vector(0), vector(record.len() - 2 * axes), vector(record.len() - axes));
        let layer = if shape.is_array() { record[axes] } else { 0.0 };
        let mut asked = oracle::Probe::from_record(shape, Lod::Gradients, record);
        if ask != Ask::Gradients {
            (asked.lod, asked.gradients) = (lod.into(), Vec::new());
        }
        (Probe { at, layer, lod, dx, dy, slot: slot as u32 }, asked)
    };
    let (probes, asked): (Vec<_>, Vec<_>) = (0..slots.len()).cycle().take(count).map(scatter).unzip();

    let extent = Extent::d1(count as u32);
    let probes = device.volume_from(extent, Element::of::<Probe>(), &probes)?;
    let mut results = device.volume(extent, Format::Rgba32Float)?;
    run(launch.array("probes", &probes).output("results", &mut results).constant("ASK", ask as i32), extent)?;

    let fetch = if ask == Ask::Derivative { Fetch::slope(Axis::X) } else { Fetch::Value };
    let oracles = slots.iter().map(|(image, sampler)| Oracle::new(image, sampler)).collect_vec();
    let allowed = asked
        .iter()
        .zip(oracles.iter().cycle())
        .map(|(probe, oracle)| oracle::store(Format::Rgba32Float, oracle.fetch(probe, fetch)));
    let exact = slots.iter().all(|(_, sampler)| sampler.precision == Precision::Exact);
    let precision = if exact { Precision::Exact } else { Precision::Hardware };
    trial.expect(&Grid::read(&device, &results)?, &allowed.collect_vec(), precision, &|i| {
        let slot = i % slots.len();
        format!("{} source: {}", slots[slot].0.format, oracles[slot].explain(&asked[i], fetch))
    })
}
