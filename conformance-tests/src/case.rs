//! A case, and what comes of running it.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use texelle_core::{Device, DeviceInfo};

use crate::digests;
use crate::failure::{Check, Failure, Picture, REHEARSING};
use crate::subject::Subject;
use crate::trial::Trial;

/// One named check of a device, from [`select`](crate::select).
pub struct Case {
    name: String,
    needs: Vec<Need>,
    body: Box<dyn Fn(&mut Trial) -> Check + Send + Sync>,
}

/// What a case cannot run without. It is known before the case runs, so that a skip is never a pass.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// The folder of other people's files.
    Data,
    /// Anything else: this gives the reason to skip, if there is one.
    Device(fn(&DeviceInfo) -> Option<String>),
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Every result was right.
    Passed,
    /// It did not run, for want of data or of an ability of the device.
    Skipped,
    /// A result was wrong, or a call failed.
    Failed,
    /// It took its process down.
    Crashed,
    /// It did not end in time.
    TimedOut,
}

impl Status {
    /// Whether it fails the run.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed | Self::TimedOut)
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["passed", "skipped", "failed", "crashed", "timed out"][*self as usize])
    }
}

/// What came of running a case.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The case's name.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// Why, unless it passed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// How long it took.
    pub seconds: f64,
    /// How many numbers it held to the oracle's intervals.
    pub checked: u64,
    /// How many more it came upon that the contract leaves unspecified.
    pub unspecified: u64,
    /// The digest of its exact results, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// What it measured, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub measures: BTreeMap<String, f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) picture: Option<Picture>,
}

impl Outcome {
    pub(crate) fn new(name: &str, status: Status, message: impl Into<String>) -> Self {
        let (name, message) = (name.into(), message.into());
        Self {
            name,
            status,
            message,
            seconds: 0.0,
            checked: 0,
            unspecified: 0,
            digest: None,
            measures: BTreeMap::new(),
            picture: None,
        }
    }

    /// The first part of its name.
    pub(crate) fn subject(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }
}

pub(crate) fn data_folder() -> Option<PathBuf> {
    std::env::var_os("TEXELLE_TEST_DATA").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Case {
    pub(crate) fn new(
        name: impl Into<String>,
        body: impl Fn(&mut Trial) -> Check + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), needs: Vec::new(), body: Box::new(body) }
    }

    pub(crate) fn needs(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// The same case in another group, on a device that wraps the one under test.
    pub(crate) fn through(self, group: &str, wrap: fn(&Subject) -> Subject) -> Self {
        let Self { name, needs, body } = self;
        let wrapped = move |trial: &mut Trial| {
            trial.device = wrap(&trial.device);
            body(trial)
        };
        Self { needs, ..Self::new(format!("{group}/{name}"), wrapped) }
    }

    /// Its name, which is its parameters from the general to the particular.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it cannot run on this device, if it cannot.
    pub(crate) fn skip_reason(&self, device: &DeviceInfo) -> Option<String> {
        self.needs.iter().find_map(|need| match need {
            Need::Data => data_folder().is_none().then(|| "TEXELLE_TEST_DATA is not set".into()),
            Need::Device(lacks) => lacks(device),
        })
    }

    /// Runs it in this process. A panic in the backend is a failure.
    pub fn run(&self, device: &impl Device) -> Outcome {
        self.run_on(&Subject::new(device.clone()))
    }

    /// Makes the case's calls and looks at no result, to see which kernels it asks of a device that runs none.
    ///
    /// The error tells why it still ended early, such as a call that failed. A case that would be skipped does nothing.
    pub fn rehearse(&self, device: &impl Device) -> Result<(), String> {
        let before = REHEARSING.replace(true);
        let outcome = self.run_against_oracle(&Subject::new(device.clone()));
        REHEARSING.set(before);
        if outcome.status.is_failure() { Err(outcome.message) } else { Ok(()) }
    }

    pub(crate) fn run_on(&self, device: &Subject) -> Outcome {
        digests::hold_to_committed(self.run_against_oracle(device))
    }

    pub(crate) fn run_against_oracle(&self, device: &Subject) -> Outcome {
        if let Some(reason) = self.skip_reason(device.info()) {
            return Outcome::new(&self.name, Status::Skipped, reason);
        }
        let (start, mut trial) = (Instant::now(), Trial::new(device, &self.name));
        // A fault in work that is still queued belongs to this case, not to the next.
        let ended =
            catch_unwind(AssertUnwindSafe(|| (self.body)(&mut trial).and_then(|()| Ok(device.finish()?))));
        let outcome = match ended.unwrap_or_else(|panic| Err(Failure::from_panic(&*panic))) {
            Ok(()) => Outcome { digest: trial.digest(), ..Outcome::new(&self.name, Status::Passed, "") },
            Err(Failure { message, picture }) => {
                let message = format!("{message}\n{}", trial.scene).trim_end().to_owned();
                Outcome { picture, ..Outcome::new(&self.name, Status::Failed, message) }
            }
        };
        let Trial { checked, unspecified, measures, .. } = trial;
        Outcome { seconds: start.elapsed().as_secs_f64(), checked, unspecified, measures, ..outcome }
    }
}

impl Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
