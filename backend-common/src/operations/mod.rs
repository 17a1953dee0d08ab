//! The built-in operations. Each is an ordinary kernel from `kernels/operations/`, launched through the same
//! API as a user's.

mod copy;
mod mips;
mod prefetched;
mod prefilter;
mod sample;
mod sorted;
mod staged;
mod warp;

use texelle_core::{Device, Extent, Kernel, KernelBuilder, Launch, Result, SamplerDesc, Source};

use crate::compile::variant::{Sampling, Site, describe_source};
use crate::storage::Part;
use crate::storage::plan::Filtering;
use crate::{Driver, Gpu, Handle, Mode};

/// A device as the backend shows it and as it is inside, and whether to run or only prepare.
pub(crate) struct Builtins<'a, D: Driver, Outer> {
    pub gpu: &'a Gpu<D>,
    pub device: &'a Outer,
    pub mode: Mode,
}

impl<D: Driver, Outer: Device> Builtins<'_, D, Outer> {
    fn go(&self, launch: Launch<'_, Outer>, threads: [u32; 3]) -> Result<()> {
        match self.mode {
            // SAFETY: the built-in kernels reach device memory through `tx_` functions, or at positions that
            // they have kept inside. They size their local memory from their plan, and meet their barriers with
            // whole groups.
            Mode::Run => unsafe { launch.run(Extent::new(threads, 3)) },
            Mode::Prepare => launch.prepare(Extent::new(threads, 3)),
        }
    }

    /// As [`go`](Self::go), in groups that lie along rows, for kernels that stream through memory.
    fn stream(&self, launch: Launch<'_, Outer>, threads: [u32; 3]) -> Result<()> {
        self.go(launch.group(self.gpu.default_group(Extent::new(threads, 3), 32)), threads)
    }

    /// The bytes from row to row, unless it lies in an image.
    fn row_pitch(&self, source: &Source<'_>) -> Option<u64> {
        Part::<D>::of(source).ok()?.place.pitches().map(|[row_pitch, _]| row_pitch)
    }

    fn site(&self, source: &Source<'_>) -> Option<Site> {
        Some(Handle::<D>::of(source).ok()?.site(self.gpu.capabilities().language, source))
    }

    /// How a kernel would sample it.
    fn sampling(&self, source: &Source<'_>, sampler: &SamplerDesc) -> Option<Sampling> {
        Some(describe_source(self.gpu.capabilities(), source, sampler, self.site(source)?).1)
    }

    fn filtering(&self, source: &Source<'_>, sampler: &SamplerDesc) -> Option<Filtering> {
        self.sampling(source, sampler)?.filtering
    }

    fn is_mosaic(&self, source: &Source<'_>) -> bool {
        Handle::<D>::of(source).is_ok_and(|handle| handle.mosaic().is_some())
    }

    fn is_tiled(&self, source: &Source<'_>) -> bool {
        self.row_pitch(source).is_none()
    }

    /// Does what needs no compiling, unless only preparing.
    fn when_running(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.mode == Mode::Run { work() } else { Ok(()) }
    }
}

/// For sources that are only loaded from.
const LOADS: &SamplerDesc = &SamplerDesc::nearest().exact();

/// A kernel from `from` to `to`, with these `i32` constants.
fn builder(name: &str, constants: &[&str]) -> KernelBuilder {
    constants
        .iter()
        .fold(Kernel::builder(name).sampled("from"), |builder, name| builder.constant::<i32>(name))
}

fn built(builder: KernelBuilder) -> Kernel {
    builder.build().unwrap_or_else(|error| unreachable!("a built-in kernel is declared wrongly: {error}"))
}

macro_rules! source {
    ($file:literal) => {
        include_str!(concat!("../../kernels/operations/", $file))
    };
}
use source;
