//! The results of a run, for a terminal, for scripts and for a browser.

mod features;
mod html;

use std::fmt::{self, Display};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use texelle_core::Device;

use crate::subject::Subject;
use crate::{Outcome, Status};
use features::Feature;

/// The results on any number of devices. It serializes to the JSON of `texelle conform`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The results on each.
    pub devices: Vec<DeviceReport>,
}

/// The results on one device. It displays as a summary, with the first failures in full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeviceReport {
    /// The text that opens the device.
    pub id: String,
    /// The product's name.
    pub name: String,
    /// The driver or runtime, and its version.
    pub driver: String,
    /// Why no case ran, if the device could not be opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// How long the run took.
    pub seconds: f64,
    /// The faults of this driver that its backend works around.
    pub workarounds: Vec<String>,
    features: Vec<Feature>,
    /// Each case, by name.
    pub cases: Vec<Outcome>,
}

impl Report {
    /// Whether some device [passed](DeviceReport::passed), and any that did not skipped every case.
    pub fn passed(&self) -> bool {
        self.devices.iter().any(DeviceReport::passed)
            && self.devices.iter().all(|device| device.passed() || device.skipped_all())
    }

    /// One page that needs no other file, with the devices side by side.
    pub fn to_html(&self) -> String {
        html::page(&self.devices)
    }
}

impl DeviceReport {
    /// The report of a device that could not be tested at all.
    pub fn untested(id: impl Into<String>, error: impl Display) -> Self {
        Self { id: id.into(), error: Some(error.to_string()), ..Self::default() }
    }

    pub(crate) fn describe(device: &Subject) -> Self {
        let info = device.info();
        let (id, name, driver) = (info.id.clone(), info.name.clone(), info.driver.clone());
        Self {
            id,
            name,
            driver,
            workarounds: info.workarounds.clone(),
            features: features::ask(device),
            ..Self::default()
        }
    }

    /// Whether some case passed and none failed. Skips count as neither.
    pub fn passed(&self) -> bool {
        self.cases.iter().any(|case| case.status == Status::Passed) && self.failures().next().is_none()
    }

    /// Whether it was given cases, and could run none of them.
    pub fn skipped_all(&self) -> bool {
        !self.cases.is_empty() && self.cases.iter().all(|case| case.status == Status::Skipped)
    }

    /// The cases that failed, crashed or timed out.
    pub fn failures(&self) -> impl Iterator<Item = &Outcome> {
        self.cases.iter().filter(|case| case.status.is_failure())
    }

    /// Each subject, such as `sample`, with its cases.
    fn subjects(&self) -> impl Iterator<Item = (&str, &[Outcome])> {
        self.cases.chunk_by(|a, b| a.subject() == b.subject()).map(|cases| (cases[0].subject(), cases))
    }

    fn measures(&self) -> impl Iterator<Item = (&String, &f64)> {
        self.cases.iter().flat_map(|case| &case.measures)
    }

    /// Each reason for a skip, and how many cases it stopped.
    fn skips(&self) -> impl Iterator<Item = (usize, &str)> {
        let skipped = self.cases.iter().filter(|case| case.status == Status::Skipped);
        skipped.map(|case| case.message.as_str()).sorted().dedup_with_count()
    }
}

/// Such as `212 passed, 3 failed`.
fn tally(cases: &[Outcome]) -> String {
    let counts = cases.iter().map(|case| case.status).sorted().dedup_with_count();
    counts.map(|(count, status)| format!("{count} {status}")).join(", ")
}

impl Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const IN_FULL: usize = 5;
        const BY_NAME: usize = 40;
        let mut lines = vec![format!("{}: {}, {}", self.id, self.name, self.driver)];
        if let Some(error) = &self.error {
            lines = vec![format!("{}: not tested: {error}", self.id)];
        }
        for (index, Outcome { name, status, message, .. }) in self.failures().enumerate().take(BY_NAME) {
            lines.push(format!("  {status}: {name}"));
            lines.extend(message.lines().filter(|_| index < IN_FULL).map(|line| format!("      {line}")));
        }
        lines.extend(
            self.failures().nth(BY_NAME).map(|_| "  and more: the JSON and HTML reports have them".into()),
        );
        lines.extend(self.subjects().map(|(subject, cases)| format!("  {subject:9} {}", tally(cases))));
        lines.extend(self.skips().map(|(count, reason)| format!("  {count} skipped: {reason}")));
        if !self.cases.is_empty() {
            let verdict = if self.passed() {
                "PASS"
            } else if self.skipped_all() {
                "SKIP"
            } else {
                "FAIL"
            };
            lines.push(format!("  {verdict}    {} in {:.0} s", tally(&self.cases), self.seconds));
        }
        // Names and logs come from drivers, and must not reach a terminal as commands.
        let text = lines.join("\n");
        text.chars()
            .try_for_each(|c| if c.is_control() && c != '\n' { c.escape_default().fmt(f) } else { c.fmt(f) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(statuses: &[Status], text: &str) -> Report {
        let cases = statuses.iter().map(|&status| Outcome::new("copy/faces", status, text)).collect();
        let (name, driver, workarounds) = (text.into(), text.into(), vec![text.into()]);
        Report { devices: vec![DeviceReport { name, driver, workarounds, cases, ..Default::default() }] }
    }

    #[test]
    fn a_run_passes_only_if_cases_ran_and_none_failed() {
        use Status::*;
        assert!(report(&[Passed, Skipped], "").passed());
        for statuses in [&[][..], &[Skipped], &[Passed, Failed], &[Passed, Crashed], &[Passed, TimedOut]] {
            assert!(!report(statuses, "").passed(), "{statuses:?}");
        }
        assert!(!Report::default().passed());
    }

    #[test]
    fn a_device_that_skips_everything_neither_passes_nor_fails_a_run() {
        let beside_a_pass = |device| {
            let mut run = report(&[Status::Passed], "");
            run.devices.push(device);
            run.passed()
        };
        let device = |statuses: &[Status]| report(statuses, "").devices.remove(0);
        assert!(beside_a_pass(device(&[Status::Skipped])));
        assert!(device(&[Status::Skipped]).to_string().contains("SKIP    1 skipped"));
        assert!(!beside_a_pass(device(&[Status::Skipped, Status::Failed])));
        assert!(!beside_a_pass(DeviceReport::untested("cuda:0", "lost")));
    }

    #[test]
    fn a_drivers_words_stay_text() {
        let report = report(&[Status::Failed, Status::Skipped], "<b>GPU & \x1b[1m");
        let (page, summary) = (report.to_html(), report.devices[0].to_string());
        assert!(page.contains("&lt;b&gt;GPU &amp;") && !page.contains("<b>"), "{page}");
        assert!(summary.contains(r"GPU & \u{1b}[1m") && !summary.contains('\x1b'), "{summary}");
    }
}
