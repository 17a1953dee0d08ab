//! The suite as a Cargo test.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use texelle_core::{Device, Error, Result};

use crate::subject::Subject;
use crate::{Coverage, Status, select};

/// The whole `main` of a test with `harness = false`, which runs each case as a test of its own.
///
/// ```no_run
/// # use texelle_core::{Device, Result};
/// # fn example<D: Device>(open: fn() -> Result<D>) -> std::process::ExitCode {
/// texelle_conformance::test_main("hip", open())
/// # }
/// ```
///
/// If the device is [unavailable](Error::Unavailable), the tests show as ignored, unless `backend` is in
/// the comma-separated list `TEXELLE_REQUIRE`: then, as after any other error, the run fails. Cargo's name
/// filters work, `TEXELLE_FULL=1` selects [`Coverage::Full`], and `TEXELLE_EVERY=N` takes every Nth case.
pub fn test_main(backend: &str, device: Result<impl Device>) -> ExitCode {
    run(backend, device.map(Subject::new))
}

fn run(backend: &str, device: Result<Subject>) -> ExitCode {
    let required =
        std::env::var("TEXELLE_REQUIRE").unwrap_or_default().split(',').any(|name| name.trim() == backend);
    match &device {
        Ok(device) => eprintln!("{}: {} ({})", device.info().id, device.info().name, device.info().driver),
        Err(error @ Error::Unavailable { .. }) if !required => eprintln!("{backend} is ignored: {error}"),
        Err(error) => {
            eprintln!("cannot test {backend}: {error}");
            return ExitCode::FAILURE;
        }
    }

    let full = std::env::var("TEXELLE_FULL").is_ok_and(|value| value == "1");
    let cases = select("", if full { Coverage::Full } else { Coverage::Pairs }).expect("all cases match");
    let every = std::env::var("TEXELLE_EVERY").map_or(Ok(NonZeroUsize::MIN), |every| every.parse());
    let Ok(every) = every else {
        eprintln!("TEXELLE_EVERY must be a whole number from 1 up");
        return ExitCode::FAILURE;
    };
    let trials = cases.into_iter().step_by(every.get()).map(|case| {
        let device = device.clone();
        let ignored = !device.as_ref().is_ok_and(|device| case.skip_reason(device.info()).is_none());
        let trial = Trial::test(case.name().to_owned(), move || {
            let outcome = case.run_on(&device?);
            if outcome.status == Status::Passed { Ok(()) } else { Err(outcome.message.into()) }
        });
        trial.with_ignored_flag(ignored)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
