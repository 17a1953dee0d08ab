//! Faults of drivers that no backend can work around.

use crate::{Outcome, Status};

/// A case that fails on a driver. Once it passes there, the run fails until its entry is removed.
pub struct Deviation {
    /// A part of the device's `driver`, with as much of the version as is affected.
    pub driver: &'static str,
    pub case: &'static str,
    /// What the driver does, and how that was shown without Texelle.
    pub evidence: &'static str,
}

/// A fault that a backend can avoid belongs in that backend's workarounds instead.
pub const DEVIATIONS: &[Deviation] = &[];

pub fn find<'a>(known: &'a [Deviation], driver: &str, case: &str) -> Option<&'a Deviation> {
    known.iter().find(|deviation| deviation.case == case && driver.contains(deviation.driver))
}

/// Turns a known failure into a known deviation, and a pass in its place into a failure.
pub fn apply(known: &[Deviation], driver: &str, outcome: Outcome) -> Outcome {
    let Some(Deviation { evidence, .. }) = find(known, driver, &outcome.name) else { return outcome };
    let (status, message) = match outcome.status {
        Status::Skipped => return outcome,
        Status::Passed => {
            (Status::Failed, format!("it passes, but is listed as a deviation of this driver: {evidence}"))
        }
        _ => (Status::KnownDeviation, format!("{evidence}\n{}", outcome.message)),
    };
    Outcome { status, message, ..outcome }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_case_must_fail_on_its_driver_and_pass_on_others() {
        let known = [Deviation { driver: "Acme 3.1", case: "copy/faces", evidence: "it swaps faces" }];
        let status = |driver, case, status| apply(&known, driver, Outcome::new(case, status, "")).status;
        assert_eq!(status("Acme 3.1.4", "copy/faces", Status::Crashed), Status::KnownDeviation);
        assert_eq!(status("Acme 3.1.4", "copy/faces", Status::Passed), Status::Failed);
        assert_eq!(status("Acme 3.1.4", "copy/faces", Status::Skipped), Status::Skipped);
        assert_eq!(status("Acme 3.1.4", "queue/events", Status::Failed), Status::Failed);
        assert_eq!(status("Acme 4.0", "copy/faces", Status::Failed), Status::Failed);
    }
}
