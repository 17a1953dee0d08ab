//! `gradient/`: the backward pass of `sample` and `warp`.

mod adjoint;
mod pairs;
mod worked;

use texelle_core::*;

use crate::failure::Check;
use crate::fixtures::Numbers;
use crate::oracle::Interval;
use crate::oracle::scalar::Allowance;
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(coverage: Coverage) -> Vec<Case> {
    [pairs::cases, adjoint::cases, worked::cases].into_iter().flat_map(|group| group(coverage)).collect()
}

/// Holds a gradient to what a store of each interval leaves, and adds it to the digest.
fn expect(trial: &mut Trial, whose: &str, got: &Numbers, right: impl IntoIterator<Item = Interval>) -> Check {
    let allowed = right.into_iter().map(|value| Allowance::of_store(got.scalar, value, Rounding::TiesToEven));
    trial.expect_numbers(got, &allowed.collect::<Vec<_>>(), &|_, _, _| {
        format!("It is the gradient by the {whose}.")
    })
}

/// Floats from a device as one line of numbers.
fn line(values: &[f32]) -> Numbers {
    let bits = values.iter().map(|value| value.to_bits().into()).collect();
    Numbers { bits, ..Numbers::image(Scalar::F32, Extent::d1(values.len() as u32)) }
}
