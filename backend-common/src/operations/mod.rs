//! The built-in operations. Each picks a route by [`Tuning`], and launches kernels from `kernels/operations/`:
//!
//! ```ignore
//! static SCALE: Builtin = builtin!("scale", helpers: ["transfer.h"], body: "scale.c");
//!
//! let sums = self.gpu.scratch(bytes)?;
//! self.launch(&SCALE)
//!     .sampled("from", self.gpu.locate(from)?, &sampler)
//!     .pointer_mut::<u64>("sums", sums.pointer(0))
//!     .scalar("gain", 2.0f32)
//!     .define("CHANNELS", 3)
//!     .run([width, height, 1])
//! ```
//!
//! Core has validated the operation, so nothing here checks it again.

pub(crate) mod backward;
mod copy;
mod map;
mod mips;
mod prefetched;
mod rearrange;
pub(crate) mod resample;
mod sample;
mod separable;
mod sorted;
mod staged;
mod target;
mod warp;

use std::sync::LazyLock;

use texelle_core::backend::Op;
use texelle_core::{Error, Kernel, Result, SamplerDesc};

use crate::compile::variant::{Sampling, describe_source};
use crate::launch::Launch;
use crate::launch::group::usual_threads;
use crate::storage::layout::Layout;
use crate::tuning::Tuning;
use crate::{Driver, Gpu, Mode};
use sample::Request;
pub(crate) use separable::Tables;

/// The source of a built-in kernel. Its variables and macros are declared by each [`Launch`].
type Builtin = LazyLock<Kernel>;

/// A [`Builtin`] from its name, and its files in `kernels/operations/`.
macro_rules! builtin {
    ($name:literal, $(helpers: [$($helper:literal),*],)? body: $body:literal) => {
        std::sync::LazyLock::new(|| {
            texelle_core::Kernel::builder($name)
                $($(.helpers(builtin!(@text $helper)))*)?
                .body(builtin!(@text $body))
                .build()
                .unwrap_or_else(|error| unreachable!("a built-in kernel is refused: {error}"))
        })
    };
    (@text $file:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/operations/", $file))
    };
}
use builtin;

/// A device, and whether its operations run or are only prepared.
pub(crate) struct Operations<'a, D: Driver> {
    pub gpu: &'a Gpu<D>,
    pub mode: Mode,
}

impl<'a, D: Driver> Operations<'a, D> {
    pub fn run(&self, op: Op<'_>) -> Result<()> {
        match op {
            Op::Write { from, to } => self.when_running(|| self.gpu.write(&from, &to)),
            Op::Read { from, mut to } => self.when_running(|| self.gpu.read(&from, &mut to)),
            Op::Copy { from, to } => self.copy(from, *to),
            Op::Fill { to, element } => self.fill(*to, element),
            Op::Convert { from, to } => self.convert(self.gpu.locate(from)?, self.gpu.locate(*to)?),
            Op::Rearrange { from, to, keeps_bits } => self.rearrange(from, to, keeps_bits),
            Op::Sample { from, sampler, points, coordinates, lod, fetch, to } => {
                let double_positions = op.has_double_positions();
                self.sample(from, sampler, Request { points, coordinates, double_positions, lod, fetch }, to)
            }
            Op::Warp { from, sampler, mapping, to } => {
                self.warp(from, sampler, mapping, to, op.has_double_positions())
            }
            Op::Backward(adjoint) => self.backward(&adjoint),
            Op::Generate { chain, filter, alpha_weighted } => self.generate(*chain, filter, alpha_weighted),
            Op::Separable { from, plan, to } => self.separable(from, &plan, to),
            op => Err(Error::unsupported(op.name(), "this backend is older than the operation")),
        }
    }

    #[inline]
    fn launch(&self, kernel: &'static Builtin) -> Launch<'a, D> {
        Launch::new(self.gpu, kernel.desc(), self.mode)
    }

    /// For a kernel whose plan depends on the size of its groups: calls `try_run` with `threads`, a power of two,
    /// and then with half as many each time, until it returns `true` as [`Launch::try_run`] does.
    fn with_largest_group(&self, threads: u32, mut try_run: impl FnMut(u32) -> Result<bool>) -> Result<()> {
        for threads in (0..=threads.ilog2()).map(|halvings| threads >> halvings) {
            if try_run(threads)? {
                return Ok(());
            }
        }
        Err(Error::unsupported("launch a built-in kernel", "the device allows it no group of any size"))
    }

    /// The threads in a group whose kernel has no wishes: a power of two, up to 256.
    fn usual_threads(&self) -> u32 {
        usual_threads(self.gpu.capabilities())
    }

    fn tuning(&self) -> &'a Tuning {
        &self.gpu.context().tuning
    }

    /// How a kernel would sample a source.
    fn sampling(&self, from: &Layout<'_>, sampler: &SamplerDesc) -> Sampling {
        describe_source(self.gpu.capabilities(), from, sampler).1
    }

    /// Does work that needs no compiling, unless the operation is only being prepared.
    fn when_running(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.mode == Mode::Run { work() } else { Ok(()) }
    }
}

/// The width of a group whose kernel streams through memory: a row of it then fills a line of the cache.
const ALONG_ROWS: u32 = 32;
