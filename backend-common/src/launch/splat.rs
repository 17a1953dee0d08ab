//! Splat targets. One that has a bound gets integer sums to stand in for it while the kernel runs.

use texelle_core::backend::exact::Scale;
use texelle_core::{Result, SamplerDesc, Scalar, Source};

use super::Launch;
use super::arguments::Argument;
use crate::Driver;
use crate::compile::variant::Variant;
use crate::operations::Operations;
use crate::operations::backward::cells::{Largest, Shape, Sums};
use crate::operations::resample::at_lod;
use crate::storage::Part;
use crate::storage::array::LocatedArray;
use crate::storage::layout::{Layout, Located};
use crate::storage::scratch::Scratch;

/// Half of a sum's bits are for the digits of a term, and half for how many there are.
const WEIGHT_BITS: u32 = 30;

/// The sums of a target with a bound.
pub(super) struct Bounded<'a, D: Driver> {
    target: Source<'a>,
    bound: f32,
    memory: Scratch<'a, D>,
}

fn shape_of(target: &Source<'_>) -> Shape {
    let channels = target.window().element.bytes() as u32 / 4;
    Shape { size: target.window().size, levels: 1, channels, width: channels }
}

impl<'a, D: Driver> Bounded<'a, D> {
    pub fn new(operations: &Operations<'a, D>, target: Source<'a>, bound: f32) -> Result<Self> {
        Ok(Self { target, bound, memory: operations.zeroed_scratch(shape_of(&target).bytes())? })
    }

    /// Adds the sums to the target.
    pub fn finish(&self, operations: &Operations<'_, D>) -> Result<()> {
        let to = LocatedArray::of_part(&Part::of(&self.target)?, Scalar::F32);
        let to = to.unwrap_or_else(|| unreachable!("the launch has checked that it is an aligned buffer"));
        let sums = Sums {
            memory: self.memory.pointer(0),
            shape: shape_of(&self.target),
            slices: 0..1,
            largest: Largest::Known((self.bound.to_bits() >> 23) as i32),
            weight_bits: WEIGHT_BITS,
            doubles: false,
        };
        operations.narrow(&sums, |_| 1.0, (to, true))
    }
}

impl<'a, D: Driver> Launch<'a, D> {
    /// A target for `tx_splat`, with its sums if it has a bound.
    pub(super) fn splat(
        &mut self,
        name: &'a str,
        to: Source<'a>,
        sampler: &SamplerDesc,
        sums: Option<&'a Bounded<'a, D>>,
    ) -> Result<&mut Self> {
        let variant = Variant::splat(self.gpu.capabilities(), &to, sampler, sums.is_some());
        let (located, sampler) = (self.gpu.locate(to)?, at_lod(*sampler, 0.0));
        let Some(sums) = sums else { return Ok(self.numbers(name, variant, located, Some(&sampler))) };

        self.check_alignment(name, located.row_address_bits(), size_of::<f32>())?;
        let [row, rows, _] = to.window().span();
        let layout = Layout { linear: Some((0, [2 * row, 2 * row * rows])), ..located.layout };
        self.numbers(name, variant, Located { handle: &sums.memory, layout }, Some(&sampler));
        if let Some(Argument::Window { state, .. }) = self.arguments.last_mut() {
            state.gain = Scale::new(sums.bound, WEIGHT_BITS).up.into_iter().product();
        }
        Ok(self)
    }
}
