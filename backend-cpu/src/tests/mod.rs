//! The tuned routes give the bits of the plain one, and arrays those of textures.

mod arrays;
mod routes;

use std::array;
use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use texelle_core::*;

use crate::simd::BASELINE;

thread_local! {
    /// Makes this thread take no shorter way through a warp.
    pub static PLAIN: Cell<bool> = const { Cell::new(false) };
}

/// So many cases of a property, the same in each run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Checks that `work` gives the same by every route. Its target must be too small to leave this thread.
fn same_by_all_routes(format: Format, work: impl Fn() -> Result<Vec<u8>>) {
    let [plain, others @ ..] =
        [(true, true), (false, true), (true, false), (false, false)].map(|(plain, baseline)| {
            PLAIN.set(plain);
            BASELINE.set(baseline);
            work().unwrap()
        });
    for (route, got) in ["tuned without AVX2", "plain with AVX2", "tuned with AVX2"].iter().zip(others) {
        assert_same(format, &got, &plain, route);
    }
}

/// The payload of a NaN is not part of the contract.
fn assert_same(format: Format, got: &[u8], wanted: &[u8], what: &str) {
    let nan_free = |texel: &[u8]| format.decode(texel).unwrap().map(|v| (!v.is_nan()).then_some(v.to_bits()));
    assert_eq!(got.len(), wanted.len());
    for (index, (got, wanted)) in got.chunks(format.bytes()).zip(wanted.chunks(format.bytes())).enumerate() {
        let same = got == wanted || format.encoding() == Encoding::Float && nan_free(got) == nan_free(wanted);
        assert!(same, "texel {index}, {what}: {:?} is not {:?}", format.decode(got), format.decode(wanted));
    }
}

fn sampler() -> impl Strategy<Value = SamplerDesc> {
    use {Address::*, Filter::*, Outside::*};
    let filter = select(vec![
        Nearest,
        Linear,
        Linear,
        Linear,
        Linear,
        BSpline,
        CatmullRom,
        Filter::keys(-0.75),
        Quadratic,
        Quintic,
    ]);
    let mode =
        || select(&[ClampToEdge, ClampToEdge, ClampToBorder, Repeat, MirrorRepeat, MirrorAtCentre][..]);
    let rule = prop_oneof![Just(Extend), select(&[Fill, FillBeyondCentres, Clamp, Wrap, Reflect][..])];
    let modes = prop_oneof![mode().prop_map(|mode| [mode; 3]), [mode(), mode(), mode()]];
    let border = select(&[[-1000.3, 0.7, f64::INFINITY, -0.0], [0.0; 4], [0.3, 1.0, 0.5, 0.25]][..]);
    let precision = select(&[Precision::Exact, Precision::Exact, Precision::Double][..]);
    (filter, modes, rule, border, precision).prop_map(|(filter, modes, rule, border, precision)| {
        SamplerDesc::new(filter).address_per_axis(modes).outside(rule).border(border).precision(precision)
    })
}

struct Noise(u64);

impl Noise {
    fn byte(&mut self) -> u8 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 56) as u8
    }

    /// From −1 to 1.
    fn signed(&mut self) -> f64 {
        f64::from(i16::from_le_bytes([self.byte(), self.byte()])) / 32767.0
    }

    /// Rich in zeros, −0, NaN and the extreme codes.
    fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count)
            .map(|_| *[0, 0, 0x80, 0x7f, 0xff].get(usize::from(self.byte() % 12)).unwrap_or(&self.byte()))
            .collect()
    }

    /// Within `reach` of 0, and often a multiple of a quarter, where weights are zero and sums tie.
    fn within(&mut self, reach: f64) -> f64 {
        let x = reach * self.signed();
        if self.byte() < 80 { (4.0 * x).round() / 4.0 } else { x }
    }

    /// A map that takes the target's centre to about the source's, and spreads it over about `spread` of its size.
    fn transform(&mut self, source: [u32; 3], target: [u32; 3], spread: f64) -> Transform {
        let kind = self.byte() % 5;
        let [x, y, z] = array::from_fn(|row| {
            let size = f64::from(source[row]);
            let [a, b, c] = array::from_fn(|axis| match kind {
                0 | 1 => self.within(size * spread / f64::from(target[axis])),
                _ if axis != row => 0.0,
                2 => 1.0,
                3 => [0.5, 2.0, -1.0, 0.25][usize::from(self.byte() % 4)],
                _ => self.within(2.0 * size * spread / f64::from(target[axis])),
            });
            let shift =
                size / 2.0 - [a, b, c].iter().zip(target).map(|(m, n)| m * f64::from(n) / 2.0).sum::<f64>();
            [a, b, c, if kind == 2 { shift.round() } else { shift + self.within(1.0) }]
        });
        let w = if kind == 0 {
            [0.03 * self.signed(), 0.1 * self.signed(), 0.0, 1.0]
        } else {
            [0.0, 0.0, 0.0, 1.0]
        };
        Transform::projective_3d([x, y, z, w])
    }
}
