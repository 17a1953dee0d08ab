//! `kernel/`: users' own kernels. Everything in the dialect of `docs/kernels.md` is checked here.

mod bindings;
mod dialect;
pub(super) mod errors;
mod launch;
mod reference;
pub(super) mod sampling;
mod splat;

use texelle_core::*;

use crate::case::Need;
use crate::failure::{Check, ensure};
use crate::subject::Subject;
use crate::trial::Trial;
use crate::{Case, Coverage};

pub fn cases(_: Coverage) -> Vec<Case> {
    let modules =
        [bindings::cases, dialect::cases, launch::cases, sampling::cases, splat::cases, reference::cases];
    modules.iter().flat_map(|cases| cases()).chain(errors::cases()).collect()
}

/// A case that needs a device with a compiler.
pub(super) fn case(
    name: impl Into<String>,
    body: impl Fn(&mut Trial) -> Check + Send + Sync + 'static,
) -> Case {
    Case::new(name, body).needs(Need::Device(|device| (!device.kernels).then(|| "it runs no kernels".into())))
}

pub(super) fn run(launch: Launch<'_, Subject>, extent: Extent) -> Result<()> {
    // SAFETY: the suite's kernels index only their own local memory, reach their barriers together, and end.
    unsafe { launch.run(extent) }
}

/// A kernel whose body checks itself with `CHECK(condition)`, so that one compile serves many checks.
struct Checks {
    kernel: Kernel,
}

impl Checks {
    fn new(builder: KernelBuilder, body: &str) -> Result<Self> {
        let builder = builder.array_mut::<i32>("tally").helpers(include_str!("c/check.h"));
        Ok(Self { kernel: builder.body(body).build()? })
    }

    /// Fails unless each check was reached, and held in every thread.
    fn run(&self, device: &Subject, launch: Launch<'_, Subject>, extent: Extent) -> Check {
        let body = &self.kernel.desc().body;
        let mut tally = device.volume(Extent::d2(2, body.lines().count() as u32 + 1), Format::R32Sint)?;
        run(launch.array_mut("tally", &mut tally), extent)?;
        let tally = tally.to_vec::<i32>()?;
        let lines = tally.as_chunks().0[1..].iter().zip(body.lines());
        let wrong: Vec<_> = lines
            .clone()
            .filter(|([_, failed], _)| *failed > 0)
            .map(|([_, failed], line)| format!("{line} fails in {failed} thread(s)"))
            .collect();
        ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
        let (reached, all) =
            (lines.filter(|([held, _], _)| *held > 0).count(), body.matches("CHECK(").count());
        ensure!(reached == all, "{reached} of {all} checks were reached");
        Ok(())
    }
}
