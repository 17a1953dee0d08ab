//! Nearest, linear and cubic filters and the prefilter, in every address mode, against `map_coordinates`.

use itertools::{Itertools, iproduct, izip};
use serde_json::json;
use texelle_core::backend::Fetch;
use texelle_core::{Filter, Format, SamplerDesc, Shape};

use crate::fixtures::{ADDRESSES, Grid, Rng};
use crate::oracle::{Decoder, Image, Interval, Oracle, prefilter};
use crate::trial::Query;

const MODES: [&str; 4] = ["nearest", "grid-constant", "grid-wrap", "reflect"];

#[test]
#[ignore = "needs python3 with SciPy"]
fn the_oracle_agrees_with_scipy() {
    let sizes = [(Shape::D1, [8, 1, 1]), (Shape::D2, [13, 9, 1]), (Shape::D3, [9, 8, 11])];
    let filters = [
        (Filter::Nearest, 0, false),
        (Filter::Linear, 1, false),
        (Filter::BSpline, 3, false),
        (Filter::BSpline, 3, true),
    ];
    let (mut rng, mut questions, mut intervals) = (Rng::named("scipy"), Vec::new(), Vec::new());
    for ((shape, size), (filter, order, fitted), (address, mode)) in
        iproduct!(sizes, filters, izip!(ADDRESSES, MODES))
    {
        let axes = &size[..shape.dimensions()];
        let texels = (0..size.iter().product()).map(|_: u32| rng.uniform(0.0..1.0)).collect_vec();
        let points = iproduct!(0..300, axes).map(|(_, &n)| rng.uniform(-4.0..n as f32 + 4.0)).collect_vec();
        let wide = |floats: &[f32]| floats.iter().copied().map(f64::from).collect_vec();
        let options = json!({"order": order, "mode": mode, "cval": 0.25, "prefilter": fitted});
        questions.push(
            json!({"size": axes, "texels": wide(&texels), "points": wide(&points), "options": options}),
        );

        let sampler = SamplerDesc::new(filter).exact().address(address).border([0.25; 4]);
        let grid = Grid::new(Format::R32Float, size, texels.into_iter().flat_map(f32::to_le_bytes).collect());
        let image = Image::new(shape, &[grid], Decoder::Library);
        let image = if fitted { prefilter(&image, &sampler) } else { image };
        let probes = Query::values(points).probes(shape);
        let allowed = probes.iter().map(|probe| Oracle::new(&image, &sampler).fetch(probe, Fetch::Value)[0]);
        intervals.push(allowed.collect::<Vec<Interval>>());
    }

    for (question, allowed, answers) in
        izip!(&questions, intervals, super::ask_python(include_str!("scipy_answers.py"), &questions))
    {
        for (allowed, answer) in allowed.into_iter().zip_eq(answers) {
            // SciPy rounds too. Then comes the contract's promise, and proof that the first condition could fail.
            let agrees = allowed.widen(1e-14).contains(answer)
                && (allowed.middle() - answer).abs() < 1e-5
                && allowed.width() < 2e-4;
            assert!(
                agrees,
                "{} {}: SciPy gives {answer}, the oracle {allowed}",
                question["size"], question["options"]
            );
        }
    }
}
