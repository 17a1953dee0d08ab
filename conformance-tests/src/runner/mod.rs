//! Cases in worker processes, so that a driver that crashes or hangs costs one case and not the run.

mod worker;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use worker::Worker;
pub use worker::serve;

use crate::{Case, DeviceReport, Outcome, Status};

/// Runs cases on one device, in several processes that each call [`serve`].
///
/// ```no_run
/// # use texelle_conformance::{Coverage, Runner, select};
/// let worker = || std::process::Command::new("my-worker");
/// let report = Runner::new().run(&select("mips/", Coverage::Pairs)?, &worker, &|_| {})?;
/// println!("{report}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Runner {
    workers: usize,
    timeout: Duration,
}

impl Runner {
    /// A worker for each core, since compiling kernels takes most of the time, but at most 12, since
    /// each has a context of its own. A case may take two minutes.
    pub fn new() -> Self {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Self { workers: cores.min(12), timeout: Duration::from_secs(120) }
    }

    /// Sets how many processes share the device.
    pub fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    /// Sets how long a case, or the start of a worker, may take before it counts as hung.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs the cases, and tells `progress` of each outcome as it comes. `worker` makes the command that
    /// starts a worker. It is an error if the first does not start.
    pub fn run(
        &self,
        cases: &[Case],
        worker: &(dyn Fn() -> Command + Sync),
        progress: &(dyn Fn(&Outcome) + Sync),
    ) -> io::Result<DeviceReport> {
        let (start, next) = (Instant::now(), AtomicUsize::new(0));
        let spawn = || Worker::start(worker(), self.timeout);
        let (first, mut report) = spawn()?;

        let work = |mut worker: Option<Worker>| {
            let mut outcomes = Vec::new();
            while let Some(case) = cases.get(next.fetch_add(1, Ordering::Relaxed)) {
                let outcome = match worker.take().map_or_else(|| spawn().map(|(worker, _)| worker), Ok) {
                    Ok(idle) => {
                        let (outcome, survivor) = idle.run(case.name(), self.timeout);
                        worker = survivor;
                        outcome
                    }
                    Err(error) => Outcome::new(case.name(), Status::Crashed, error.to_string()),
                };
                progress(&outcome);
                outcomes.push(outcome);
            }
            outcomes
        };
        let mut outcomes = thread::scope(|scope| {
            let others: Vec<_> =
                (1..self.workers.min(cases.len())).map(|_| scope.spawn(|| work(None))).collect();
            let mut outcomes = work(Some(first));
            outcomes.extend(
                others.into_iter().flat_map(|other| other.join().expect("`progress` does not panic")),
            );
            outcomes
        });
        outcomes.sort_by(|a, b| a.name.cmp(&b.name));
        (report.cases, report.seconds) = (outcomes, start.elapsed().as_secs_f64());
        Ok(report)
    }
}

impl Default for Runner {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use texelle_core::backend::Op;

    use super::*;
    use crate::faults::{Rig, plant};
    use crate::{Coverage, select};

    const IS_WORKER: &str = "TEXELLE_TEST_IS_WORKER";

    fn bad_driver(rig: &Rig, op: Op<'_>) -> crate::failure::Check {
        match op {
            Op::Generate { ref chain, .. } if chain.window().size[0] == 2 => {
                eprintln!("last words");
                std::process::abort()
            }
            Op::Generate { .. } => loop {
                thread::park();
            },
            _ => {
                print!("chatter with no end of line");
                rig.run(op)
            }
        }
    }

    #[test]
    fn the_run_goes_on_after_a_hang_and_a_crash() {
        if std::env::var_os(IS_WORKER).is_some() {
            return serve(&plant(bad_driver)).unwrap();
        }
        let this_test = || {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.args(["the_run_goes_on_after_a_hang_and_a_crash", "--nocapture"]).env(IS_WORKER, "1");
            command
        };
        let cases = select("mips/worked/", Coverage::Pairs).unwrap();
        let runner = Runner::new().workers(1).timeout(Duration::from_secs(15));
        let report = runner.run(&cases, &this_test, &|_| {}).unwrap();

        let statuses: Vec<_> = report.cases.iter().map(|case| case.status).collect();
        assert_eq!(statuses, [Status::Crashed, Status::TimedOut, Status::Passed], "{report}");
        assert!(report.cases[0].message.contains("last words"), "{report}");
        assert!(!report.passed());
    }

    #[test]
    fn a_worker_that_never_serves_is_an_error() {
        let misspelt = || {
            let mut command = Command::new(std::env::current_exe().unwrap());
            command.arg("--no-such-flag");
            command
        };
        let error = Runner::new().run(&[], &misspelt, &|_| {}).unwrap_err();
        assert!(error.to_string().contains("no-such-flag"), "{error}");
    }
}
