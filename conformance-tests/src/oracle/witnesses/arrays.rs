//! B-splines of every order in each of SciPy's modes, derivatives, Keys's cubic, labels, straight alpha and affine
//! maps, in doubles.

use itertools::{Itertools, iproduct, izip};
use serde_json::{Value, json};
use texelle_core::backend::Fetch;
use texelle_core::*;

use super::ask_python;
use crate::fixtures::{Numbers, Rng, positions};
use crate::oracle::scalar::Allowance;
use crate::oracle::{ArrayOracle, Canvas, Interval, Probe, Warp};

const MODES: [(&str, Address, Outside); 7] = [
    ("nearest", Address::ClampToEdge, Outside::Extend),
    ("grid-constant", Address::ClampToBorder, Outside::Extend),
    ("grid-wrap", Address::Repeat, Outside::Extend),
    ("reflect", Address::MirrorRepeat, Outside::Extend),
    ("mirror", Address::MirrorAtCentre, Outside::Extend),
    ("constant", Address::MirrorAtCentre, Outside::FillBeyondCentres),
    ("wrap", Address::MirrorAtCentre, Outside::Wrap),
];

/// PyTorch's rules, which for a linear filter give what these modes of SciPy's do.
const LINEAR_MODES: [(&str, Address, Outside); 3] = [
    ("nearest", Address::Repeat, Outside::Clamp),
    ("reflect", Address::Repeat, Outside::Reflect),
    ("mirror", Address::MirrorAtCentre, Outside::Reflect),
];

const EXTENTS: [Extent; 3] = [Extent::d1(8), Extent::d2(13, 9), Extent::d3(9, 8, 11)];

/// Questions for SciPy, each with what the oracle allows.
struct Survey {
    rng: Rng,
    asked: Vec<(Value, Vec<Allowance>)>,
}

impl Survey {
    fn numbers(&mut self, extent: Extent, channels: u32) -> Numbers {
        let rng = &mut self.rng;
        Numbers::zeros(Scalar::F64, 1, channels, extent)
            .filled(|| (f64::from(rng.uniform(0.1..3.0)) / 3.0).to_bits())
    }

    fn add(&mut self, mut question: Value, numbers: &Numbers, allowed: Vec<Allowance>) {
        question["size"] = json!(numbers.extent.to_array()[..numbers.extent.dimensions()]);
        question["texels"] = json!(numbers.values());
        self.asked.push((question, allowed));
    }

    /// Samples at indices up to `margin` beyond the outer centres, some of which are centres and edges.
    fn sample(
        &mut self,
        mut question: Value,
        numbers: &Numbers,
        sampler: SamplerDesc,
        orders: [u8; 3],
        margin: f32,
    ) {
        let (size, axes) = (numbers.extent.to_array(), numbers.extent.dimensions());
        let index = |n: u32| {
            let index = f64::from(self.rng.uniform(-3.0 * margin..3.0 * (n as f32 - 1.0 + margin))) / 3.0;
            let on_grid = self.rng.one_in(5) && (0.0..f64::from(n - 1)).contains(&index);
            if on_grid { (2.0 * index).floor() / 2.0 } else { index }
        };
        let points = std::iter::repeat_n(size, 200).flatten().map(index).collect_vec();
        let points = points.as_chunks::<3>().0;
        let (sampler, to) = (sampler.precision(Precision::Double), (Scalar::F64, Rounding::TiesToEven));
        let fetch = if orders == [0; 3] { Fetch::Value } else { Fetch::Derivative(orders) };
        let allowed =
            ArrayOracle::new(numbers, &sampler, orders != [0; 3], &[], to).entry(0, 200, |oracle, i| {
                oracle.fetch(
                    &oracle.locate(&Probe::at(points[i].map(Interval::of)), Coordinates::Indices),
                    fetch,
                )
            });
        question["points"] = json!(points.iter().map(|point| &point[..axes]).collect_vec());
        question["orders"] = json!(orders[..axes]);
        self.add(question, numbers, allowed);
    }

    fn warp(&mut self, numbers: &Numbers, sampler: SamplerDesc, mode: &str) {
        let matrix = Transform::rotation_about(numbers.extent, [1.0, 2.0, -0.5], 0.7);
        let warp = Warp { coordinates: Coordinates::Indices, ..Warp::matrix(matrix) };
        let canvas = Canvas { size: numbers.extent.to_array(), dimensions: 3 };
        let (texels, to) = (positions(canvas.size).collect_vec(), (Scalar::F64, Rounding::TiesToEven));
        let oracle = ArrayOracle::new(numbers, &sampler, false, &[], to);
        let allowed = oracle.entry(0, texels.len(), |oracle, i| warp.value(oracle, texels[i], canvas));
        let order = sampler.mag_filter.spline_order();
        self.add(
            json!({"kind": "affine", "matrix": matrix.rows(), "order": order, "mode": mode}),
            numbers,
            allowed,
        );
    }
}

#[test]
#[ignore = "needs python3 with SciPy"]
fn the_oracle_of_arrays_agrees_with_scipy() -> Result<()> {
    let mut survey = Survey { rng: Rng::named("arrays"), asked: Vec::new() };
    let modes = iproduct!(0..=5, MODES).chain(iproduct!([1], LINEAR_MODES));
    for (extent, (order, (mode, address, outside))) in iproduct!(EXTENTS, modes) {
        let sampler =
            SamplerDesc::new(Filter::b_spline(order)?).address(address).outside(outside).border([2.0; 4]);
        let (numbers, ask) =
            (survey.numbers(extent, 1), |kind| json!({"kind": kind, "order": order, "mode": mode}));
        survey.sample(ask("value"), &numbers, sampler, [0; 3], 20.0);
        if extent.dimensions() == 3 {
            survey.warp(&numbers, sampler, mode);
        }
        if order == 1 {
            let rng = &mut survey.rng;
            let labels = Numbers::image(Scalar::I16, extent).filled(|| rng.pick(&[2, 17, 53, u64::MAX]));
            let label = SamplerDesc::new(Filter::Label).address(address).outside(outside).border([2.0; 4]);
            survey.sample(ask("label"), &labels, label, [0; 3], 2.0);
        }
        if order == 3 {
            let numbers = survey.numbers(extent, 4);
            survey.sample(ask("alpha"), &numbers, sampler.straight_alpha(), [0; 3], 2.0);
        }
    }
    for orders in [[0, 0, 0], [1, 0, 0], [0, 2, 0], [1, 1, 1], [3, 0, 2], [0, 0, 5]] {
        let numbers = survey.numbers(EXTENTS[2], 1);
        for order in 1..=5 {
            let sampler = SamplerDesc::new(Filter::b_spline(order)?);
            survey.sample(json!({"kind": "derivative", "order": order}), &numbers, sampler, orders, 2.0);
        }
        for a in [-0.5, -0.75, -1.0] {
            let numbers = survey.numbers(EXTENTS[0], 1);
            let (sampler, orders) =
                (SamplerDesc::new(Filter::keys(a)), [orders.iter().sum::<u8>().min(4), 0, 0]);
            survey.sample(json!({"kind": "keys", "a": a}), &numbers, sampler, orders, 2.0);
        }
    }

    let (questions, allowed): (Vec<_>, Vec<_>) = survey.asked.into_iter().unzip();
    for (question, allowed, answers) in
        izip!(&questions, allowed, ask_python(include_str!("array_answers.py"), &questions))
    {
        for (i, (allowed, answer)) in allowed.into_iter().zip_eq(answers).enumerate() {
            // SciPy rounds too. The width is proof that the first condition could fail.
            let agrees = match &allowed {
                Allowance::Within(interval) => {
                    interval.widen(1e-13).contains(answer) && interval.width() < 1e-8
                }
                Allowance::OneOf(elements) => {
                    matches!(elements[..], [bits] if (f64::from_bits(bits) - answer).abs() < 1e-13)
                }
            };
            let about =
                ["kind", "size", "order", "orders", "mode"].map(|key| &question[key]).iter().join(" ");
            let at = &question["points"][i];
            assert!(
                agrees,
                "{about} at {at}: SciPy gives {answer}, the oracle {}",
                allowed.show(Scalar::F64)
            );
        }
    }
    Ok(())
}
