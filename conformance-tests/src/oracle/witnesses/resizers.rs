//! `resize` and the prefilter against Pillow and SciPy. The CPU backend answers, whose bits are every device's.

use itertools::{Itertools, iproduct, izip};
use serde_json::{Value, json};
use texelle_core::*;
use texelle_cpu::CpuDevice;

use super::ask_python;
use crate::fixtures::Rng;

const SOURCE: Extent = Extent::d2(48, 33);

/// The same image put to a peer and to Texelle, in several ways.
struct Comparison {
    texels: Vec<f64>,
    questions: Vec<Value>,
    results: Vec<(Vec<f64>, f64)>,
}

impl Comparison {
    fn new() -> Self {
        let mut rng = Rng::named("resizers");
        let texels = (0..SOURCE.count()).map(|_| rng.uniform(0.0..1.0).into()).collect();
        Self { texels, questions: Vec::new(), results: Vec::new() }
    }

    /// Notes a question, and what a resize or else a prefilter into `to` gives.
    fn add(
        &mut self,
        mut question: Value,
        sampler: SamplerDesc,
        how: Option<Resize>,
        to: Extent,
        bound: f64,
    ) {
        let mut result = vec![0.0; to.count() as usize];
        let from = ArrayView::from_slice(&self.texels, Axes::planar(1, 1, SOURCE)).unwrap();
        let to = ArrayViewMut::from_slice(&mut result, Axes::planar(1, 1, to)).unwrap();
        let operation = match how {
            Some(how) => Operation::resize(from, &sampler, &how, to),
            None => Operation::prefilter_into(from, &sampler, &Prefilter::new(), to),
        };
        CpuDevice::new().run(operation.unwrap()).unwrap();
        (question["size"], question["texels"]) =
            (json!([SOURCE.width(), SOURCE.height()]), json!(self.texels));
        self.questions.push(question);
        self.results.push((result, bound));
    }

    fn check(self) {
        let answers = ask_python(include_str!("resizers.py"), &self.questions);
        for (mut question, (result, bound), answer) in izip!(self.questions, self.results, answers) {
            question["texels"].take();
            let agree = result.iter().zip_eq(&answer).map(|(ours, theirs)| (ours - theirs).abs() <= bound);
            let first = agree.into_iter().position(|agrees| !agrees);
            assert_eq!(first.map(|i| (i, result[i], answer[i])), None, "{question}");
        }
    }
}

#[test]
#[ignore = "needs python3 with Pillow and SciPy"]
fn antialiasing_agrees_with_pillow() {
    let filters =
        [("BILINEAR", Filter::Linear), ("BICUBIC", Filter::CatmullRom), ("LANCZOS", Filter::Lanczos)];
    let (sizes, whole, crop) =
        ([[16, 11], [7, 50], [101, 5], [1, 1]], [0.0, 0.0, 48.0, 33.0], [3.25, 1.5, 40.0, 30.75]);
    let blends = iproduct!(filters, sizes, [whole, crop]);
    // Pillow's box takes whole texels, so it is the mean by area only for whole factors.
    let others = [(("BOX", Filter::Box), [12, 11], whole), (("NEAREST", Filter::Nearest), [16, 51], whole)];
    let mut comparison = Comparison::new();
    for ((name, filter), to @ [width, height], part @ [left, top, right, bottom]) in blends.chain(others) {
        let scale = [(right - left) / f64::from(width), (bottom - top) / f64::from(height), 1.0];
        let how =
            if part == whole { Resize::new() } else { Resize::new().scale(scale).offset([left, top, 0.0]) };
        let question = json!({"call": "pillow", "filter": name, "to": to, "box": part});
        // Pillow rounds to `f32` after each of its two passes.
        comparison.add(question, SamplerDesc::new(filter), Some(how), Extent::d2(width, height), 3e-7);
    }
    comparison.check();
}

#[test]
#[ignore = "needs python3 with Pillow and SciPy"]
fn zoom_shift_and_the_prefilter_agree_with_scipy() {
    use Address::*;
    let modes = [
        ("nearest", ClampToEdge, Outside::Extend),
        ("grid-constant", ClampToBorder, Outside::Extend),
        ("grid-wrap", Repeat, Outside::Extend),
        ("reflect", MirrorRepeat, Outside::Extend),
        ("grid-mirror", MirrorRepeat, Outside::Extend),
        ("mirror", MirrorAtCentre, Outside::Extend),
        ("constant", MirrorAtCentre, Outside::FillBeyondCentres),
        ("wrap", MirrorAtCentre, Outside::Wrap),
    ];
    let mut comparison = Comparison::new();
    for ((mode, address, outside), order, prefilter) in iproduct!(modes, 0..=5, [true, false]) {
        let sampler = SamplerDesc::new(Filter::b_spline(order).unwrap())
            .address(address)
            .outside(outside)
            .border([0.25; 4]);
        // On an axis that clamps, SciPy's prefilter sees only 12 texels beyond the end.
        let clamps = matches!(address, ClampToEdge | ClampToBorder);
        let mut add = |call: &str, (name, value): (&str, Value), how: Resize, to| {
            let options =
                json!({name: value, "order": order, "mode": mode, "cval": 0.25, "prefilter": prefilter});
            let how = how.antialias(false).prefilter(prefilter);
            comparison.add(
                json!({"call": call, "options": options}),
                sampler,
                Some(how),
                to,
                if clamps { 1e-7 } else { 1e-12 },
            );
        };
        // No position is halfway between two texels, where SciPy's rounding would decide.
        let to = Extent::d2(66, 18);
        add("zoom", ("zoom", json!([18.0 / 33.0, 66.0 / 48.0])), Resize::aligning_corners(SOURCE, to), to);
        add("shift", ("shift", json!([-1.7, 2.3])), Resize::new().offset([-2.3, 1.7, 0.0]), SOURCE);
        if order > 1 && prefilter && !clamps {
            let question = json!({"call": "spline_filter", "options": {"order": order, "mode": mode}});
            comparison.add(question, sampler, None, SOURCE, 1e-12);
        }
    }
    comparison.check();
}
