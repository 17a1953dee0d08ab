//! What a workload found, as JSON and as a line of the table.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub device: String,
    /// The median of the warm runs; `None` if there were none.
    pub seconds: Option<f64>,
    /// The seconds of each baseline.
    pub against: BTreeMap<String, f64>,
    /// From the first call to its result on the host's clock, with any compiling.
    pub first_call_seconds: Option<f64>,
    /// The size and format, in words.
    pub work: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// What only some workloads have. Other programs can repeat the work from `size` and `matrix`.
    #[serde(flatten)]
    pub details: BTreeMap<String, Value>,
}

impl Row {
    pub fn failed(error: &anyhow::Error) -> Self {
        Self { error: Some(format!("{error:#}")), ..Self::default() }
    }

    pub fn skipped(reason: &str) -> Self {
        Self { skipped: Some(reason.into()), ..Self::default() }
    }

    pub fn work(self, work: impl Display) -> Self {
        Self { work: work.to_string(), ..self }
    }

    pub fn against(mut self, baseline: &str, seconds: f64) -> Self {
        self.against.insert(baseline.into(), seconds);
        self
    }

    pub fn detail(mut self, name: &str, value: impl Serialize) -> Self {
        self.details.insert(name.into(), serde_json::json!(value));
        self
    }

    pub fn note(mut self, note: impl Display) -> Self {
        self.notes.push(note.to_string());
        self
    }

    pub fn heading() -> String {
        columns(["workload", "time", "copy", "driver", "first call", "work"])
    }
}

impl Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(seconds) = self.seconds else {
            let (verdict, reason) =
                if self.skipped.is_some() { ("skipped", &self.skipped) } else { ("FAILED", &self.error) };
            return write!(f, "{:22} {verdict}: {}", self.name, reason.as_deref().unwrap_or_default());
        };
        let [copy, driver] = ["copy", "driver"].map(|baseline| {
            let ratio = |&theirs: &f64| format!("{} {:5.2}×", duration(theirs), theirs / seconds);
            self.against.get(baseline).map(ratio).unwrap_or_default()
        });
        let first = self.first_call_seconds.map(duration).unwrap_or_default();
        let words: Vec<_> = [&self.work].into_iter().chain(&self.notes).map(String::as_str).collect();
        f.write_str(&columns([&self.name, &duration(seconds), &copy, &driver, &first, &words.join("; ")]))?;
        self.error.iter().try_for_each(|error| write!(f, "\n{:22} FAILED: {error}", ""))
    }
}

fn columns([name, time, copy, driver, first, work]: [&str; 6]) -> String {
    format!("{name:22} {time:>9} {copy:>16} {driver:>16} {first:>10}  {work}")
}

/// Three or four digits, and a unit.
pub fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        1.0.. => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    format!("{value:.*} {unit}", if value < 10.0 { 2 } else { 1 })
}
