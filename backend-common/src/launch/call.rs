//! Users' kernels: a call that core has validated becomes a [`Launch`].

use texelle_core::Result;
use texelle_core::backend::{Arg, Binding, Call};

use super::Launch;
use super::arguments::Argument;
use crate::compile::source;
use crate::compile::variant::Variant;
use crate::{Driver, Gpu, Mode};

impl<D: Driver> Gpu<D> {
    /// Queues a call that core has validated and whose source the user has vouched for, or only compiles it.
    pub(crate) fn run_call(&self, call: &Call<'_>, mode: Mode) -> Result<()> {
        Launch::new(self, call.kernel, mode).bind(call)?.run(call.extent.to_array())
    }

    /// The whole source that a call would compile.
    pub(crate) fn source_of(&self, call: &Call<'_>) -> Result<String> {
        let mut launch = Launch::new(self, call.kernel, Mode::Prepare);
        let group = launch.bind(call)?.group.shape(self.capabilities(), call.extent.to_array());
        Ok(source::generate(self.capabilities(), &launch.signature(group)?))
    }
}

impl<'a, D: Driver> Launch<'a, D> {
    fn bind(&mut self, call: &Call<'a>) -> Result<&mut Self> {
        let gpu = self.gpu;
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
                (_, Arg::Sampled(to, sampler)) => {
                    self.numbers(name, Variant::fixed(binding, arg), gpu.locate(to)?, Some(sampler))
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
