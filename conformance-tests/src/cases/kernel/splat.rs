//! `tx_splat`, against the built-in gradient of the same sample, which `gradient/` holds to the oracle.

use itertools::Itertools;
use texelle_core::*;

use super::{case, run};
use crate::Case;
use crate::failure::{Check, ensure, ensure_eq};
use crate::fixtures::*;
use crate::trial::Trial;

pub fn cases() -> Vec<Case> {
    use {Filters::*, Format::*};
    let specs = [
        (Shape::D1, Quintic, Rgba32Float, false),
        (Shape::D1Array, Nearest, Rg32Float, true),
        (Shape::D2, Linear, Rgb32Float, false),
        (Shape::D2, BSpline, R32Float, true),
        (Shape::D2Array, Keys, Rg32Float, false),
        (Shape::D2Array, Linear, Rgba32Float, true),
        (Shape::D3, Quadratic, R32Float, true),
        (Shape::D3, Linear, R32Float, false),
    ];
    let adjoints = specs.map(|(shape, filters, format, bounded)| {
        let name =
            format!("kernel/splat/{}/{filters}/{}", shape.name(), if bounded { "bounded" } else { "floats" });
        case(name, move |trial| adjoint(trial, shape, filters, format, bounded))
    });
    adjoints.into_iter().chain([case("kernel/splat/worked", worked)]).collect()
}

fn adjoint(trial: &mut Trial, shape: Shape, filters: Filters, format: Format, bounded: bool) -> Check {
    const POINTS: u32 = 200;
    let builder =
        Kernel::builder("splat").splat("sums").array::<[f32; 4]>("points").array::<[f32; 4]>("values");
    let helper = "TX_FN void add(TX_ENV, tx_splat_target t, float4 p, float4 value) {
                      if (tx_size(t).x == 8) tx_splat(t, tx_point(t, tx_xyz(p), p.w), value);
                  }";
    let kernel = builder
        .helpers(helper)
        .body("add(tx_env, sums, tx_get(points, tx_id), tx_get(values, tx_id));")
        .build()?;
    let (device, axes, line) = (trial.device.clone(), shape.dimensions(), Extent::d1(POINTS));
    let mut size = Extent::new([8, 4, 2], axes).to_array();
    size[2] = if shape.is_array() { 3 } else { size[2] };
    for round in 0..4 {
        let rng = &mut trial.rng;
        let mut sampler = vary_edges(rng, filters.sampler(Precision::Exact), 2 * round);
        sampler.normalized = round % 2 == 1;
        trial.scene = format!("{sampler:?}");
        let mut coordinate =
            |n: u32| rng.uniform(-0.5..1.5) * if sampler.normalized { 1.0 } else { n as f32 };
        let points = (0..POINTS)
            .map(|i| size.map(&mut coordinate).into_iter().chain([(i % 5) as f32 - 1.25]).collect_vec());
        let points = points.collect_vec();
        let values = (0..4 * POINTS).map(|_| rng.uniform(-1.0..1.0)).collect_vec();

        // B-splines are splatted into the coefficients of a spline.
        let image = device.texture(&texture_desc(shape, size, format))?;
        let spline =
            sampler.mag_filter.needs_prefilter().then(|| device.prefilter(&image, &sampler)).transpose()?;
        let source = spline.as_ref().map_or(Source::from(&image), Source::from);
        let stored = Extent::new(source.window().size, 3);
        let before = vec![0.5f32; stored.count() as usize * format.channels()];
        let [mut right, mut sums] =
            [device.volume_from(stored, format, &before)?, device.volume_from(stored, format, &before)?];

        let records =
            points.iter().flat_map(|point| point[..axes].iter().chain(shape.is_array().then_some(&point[3])));
        let records = device.volume_from(
            line,
            Element::Plain(4 * (axes as u32 + u32::from(shape.is_array()))),
            &records.copied().collect_vec(),
        )?;
        let values = device.volume_from(line, Format::Rgba32Float, &values)?;
        device.run(
            Operation::sample_backward(source, &sampler, &records, &values)?
                .to_source(&mut right)?
                .accumulate(),
        )?;

        let target = Splat::from(&mut sums).like(source)?;
        let points = device.volume_from(line, Format::Rgba32Float, &points.concat())?;
        let launch = device.launch(&kernel).splat(
            "sums",
            if bounded { target.bounded(1.0)? } else { target },
            &sampler,
        );
        run(launch.array("points", &points).array("values", &values), line)?;

        // Floats round each of a texel's terms to half an epsilon of its sum, which stays under 16. Integers round each
        // to 2⁻³⁰, and then the sum once.
        let bound = if bounded { 16.0 } else { 8.0 * POINTS as f32 } * f32::EPSILON;
        let (right, sums) = (right.to_vec::<f32>()?, sums.to_vec::<f32>()?);
        let worst =
            right.iter().zip(&sums).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap_or_default();
        ensure!(worst <= bound && right != before, "a texel is {worst} from the built-in gradient");
    }
    Ok(())
}

/// With a bound, no order of the terms loses the small ones, and those that are not finite arrive.
fn worked(trial: &mut Trial) -> Check {
    let device = &trial.device;
    let kernel = Kernel::builder("splat").splat("sums").array::<f32>("values");
    let kernel =
        kernel.body("tx_splat(sums, make_float3(0.5f, 0.5f, tx_id.y), tx_get(values, tx_id));").build()?;
    let rows = [
        [1e6, 0.0625, -1e6, 0.125],
        [f32::INFINITY, 1.0, 2.0, 3.0],
        [f32::INFINITY, -f32::INFINITY, 0.0, 0.0],
    ];
    let values = device.volume_from(
        Extent::d2(4096, 3),
        Format::R32Float,
        &rows.map(|row| row.repeat(1024)).concat(),
    )?;
    let mut sums = device.volume(Extent::d3(1, 1, 4), Format::R32Float)?;
    let target = Splat::from(&mut sums).layers().bounded(1e6)?;
    run(
        device.launch(&kernel).splat("sums", target, &SamplerDesc::linear()).array("values", &values),
        values.extent(),
    )?;
    ensure_eq!(format!("{:?}", sums.to_vec::<f32>()?), "[192.0, inf, NaN, 0.0]");
    Ok(())
}
