//! The arguments that only built-in kernels take: strided arrays, and operands that may be texels or arrays.

use texelle_core::SamplerDesc;

use super::Launch;
use super::arguments::Argument;
use crate::Driver;
use crate::compile::macros::real_name;
use crate::compile::state::State;
use crate::compile::variant::Variant;
use crate::storage::array::{LocatedArray, LocatedOperand};

impl<'a, D: Driver> Launch<'a, D> {
    /// Defines `REAL`, the type that blends, and `COORDINATE`, the type of positions, as `double` or else `float`.
    /// `operations/reals.h` derives more names from them.
    pub fn reals(&mut self, double_blends: bool, double_positions: bool) -> &mut Self {
        self.define_as("REAL", real_name(double_blends)).define_as("COORDINATE", real_name(double_positions))
    }

    /// A `tx_strided`, for the functions of `library/strided.h`. It has no bounds: the kernel must stay inside.
    pub fn strided(&mut self, name: &'a str, array: &LocatedArray<'a, D>) -> &mut Self {
        self.push_array(name, array, false, None)
    }

    /// As [`strided`](Self::strided), to write too.
    pub fn strided_mut(&mut self, name: &'a str, array: &LocatedArray<'a, D>) -> &mut Self {
        self.push_array(name, array, true, None)
    }

    /// A source with the functions of `bindings/taps.h` and `bindings/blend.h`, which `TX_OF` names. It blends in
    /// the sampler's precision. Texels also have all that [`sampled`](Self::sampled) gives them, and an array is
    /// also a `tx_strided`.
    pub fn source(
        &mut self,
        name: &'a str,
        from: &LocatedOperand<'a, D>,
        sampler: &SamplerDesc,
        double_positions: bool,
    ) -> &mut Self {
        match from {
            LocatedOperand::Texels(texels) => self.sampled(name, *texels, sampler),
            LocatedOperand::Array(array) => self.push_array(name, array, false, Some(sampler)),
        };
        if let Some(declared) = self.declarations.last_mut()
            && let Variant::Source(_, sampling) | Variant::Strided(_, Some(sampling)) = &mut declared.variant
        {
            sampling.double_positions = double_positions;
        }
        self
    }

    fn push_array(
        &mut self,
        name: &'a str,
        array: &LocatedArray<'a, D>,
        written: bool,
        sampler: Option<&SamplerDesc>,
    ) -> &mut Self {
        let capabilities = self.gpu.capabilities();
        let sampling = sampler.map(|sampler| array.sampling(capabilities, sampler));
        let size = array.axes.extent.to_array();
        let state = sampler.map(|sampler| State::of_array(size, array.frame, array.scalar, sampler));
        let (memory, axes) = array.argument();
        let variant = Variant::Strided(array.elements(capabilities, written), sampling);
        self.push(name, variant, Ok(Argument::Strided { memory, axes, state, written }))
    }
}
