//! Users' kernels: a call that core has validated becomes a [`Launch`].

use arrayvec::ArrayVec;
use texelle_core::Result;
use texelle_core::backend::{Arg, Binding, Call};

use super::arguments::Argument;
use super::splat::Bounded;
use super::{BINDINGS, Launch};
use crate::compile::source;
use crate::compile::variant::Variant;
use crate::operations::Operations;
use crate::{Driver, Gpu, Mode};

impl<D: Driver> Gpu<D> {
    /// Queues a call that core has validated and whose source the user has vouched for, or only compiles it.
    pub(crate) fn run_call(&self, call: &Call<'_>, mode: Mode) -> Result<()> {
        let sums = self.bounded_sums(call, mode)?;
        Launch::new(self, call.kernel, mode).bind(call, &sums)?.run(call.extent.to_array())?;
        sums.iter().try_for_each(|sums| sums.finish(&Operations { gpu: self, mode }))
    }

    /// The zeroed sums of each splat target that has a bound, in their order.
    fn bounded_sums<'a>(&'a self, call: &Call<'a>, mode: Mode) -> Result<ArrayVec<Bounded<'a, D>, BINDINGS>> {
        let mut all = ArrayVec::new();
        for arg in call.args {
            if let Arg::Splat(target, _, Some(bound)) = *arg {
                all.push(Bounded::new(&Operations { gpu: self, mode }, target, bound)?);
            }
        }
        Ok(all)
    }

    /// The whole source that a call would compile.
    pub(crate) fn source_of(&self, call: &Call<'_>) -> Result<String> {
        let sums = self.bounded_sums(call, Mode::Prepare)?;
        let mut launch = Launch::new(self, call.kernel, Mode::Prepare);
        let group = launch.bind(call, &sums)?.group.shape(self.capabilities(), call.extent.to_array());
        Ok(source::generate(self.capabilities(), &launch.signature(group)?))
    }
}

impl<'a, D: Driver> Launch<'a, D> {
    fn bind(&mut self, call: &Call<'a>, sums: &'a [Bounded<'a, D>]) -> Result<&mut Self> {
        let (gpu, mut sums) = (self.gpu, sums.iter());
        for ((name, binding), arg) in call.kernel.bindings.iter().zip(call.args) {
            match (*binding, *arg) {
                (Binding::Sampled, Arg::Sampled(from, sampler)) => {
                    self.sampled(name, gpu.locate(from)?, sampler)
                }
                (Binding::Output, Arg::Window(to)) => self.output(name, gpu.locate(to)?),
                (Binding::Scalar(value), Arg::Bytes(bytes)) => self.scalar_bytes(name, value, bytes),
                (Binding::SmallArray(item, count), Arg::Bytes(bytes)) => {
                    self.small_array_bytes(name, item, count, bytes)
                }
                (_, Arg::Table(table)) => {
                    let table = gpu.device_table(table)?;
                    self.push(name, table.variant, Ok(Argument::Table(table)))
                }
                (_, Arg::Window(view)) => {
                    self.numbers(name, Variant::fixed(binding, arg), gpu.locate(view)?, None)
                }
                (_, Arg::Splat(to, sampler, bound)) => {
                    self.splat(name, to, sampler, bound.and_then(|_| sums.next()))?
                }
                _ => self.declare(name, Variant::fixed(binding, arg)),
            };
        }
        Ok(match call.group {
            Some(group) => self.group(group),
            None => self,
        })
    }
}
