//! The committed digests of exact results, which every device must reproduce.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Outcome, Status};

/// Each line is a digest and the name of a case of the default run.
const FILE: &str = include_str!("../digests.txt");

static COMMITTED: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    FILE.lines().filter_map(|line| line.split_once(' ')).map(|(digest, name)| (name, digest)).collect()
});

/// Fails a case whose exact results are within their intervals, but are not the committed bits.
pub fn hold_to_committed(mut outcome: Outcome) -> Outcome {
    if let (Some(got), Some(&wanted)) = (&outcome.digest, COMMITTED.get(outcome.name.as_str()))
        && got != wanted
    {
        outcome.status = Status::Failed;
        outcome.message = format!(
            "exact results are within the oracle's intervals, but their bits differ from other devices': the \
             digest is {got}, not {wanted}. docs/exact-arithmetic.md gives the order of operations"
        );
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::Subject;
    use crate::{Coverage, select};

    /// With `TEXELLE_BLESS=1` it writes the file anew.
    #[test]
    fn the_file_holds_what_the_cpu_backend_makes_and_the_oracle_accepts() {
        let cpu = Subject::new(texelle_cpu::CpuDevice::new());
        let mut lines = String::new();
        for case in select("", Coverage::Pairs).unwrap() {
            let outcome = case.run_against_oracle(&cpu);
            assert!(outcome.unspecified <= outcome.checked, "most results are unspecified: {outcome:?}");
            let digest = match outcome.status {
                Status::Passed => outcome.digest.as_deref(),
                Status::Skipped => COMMITTED.get(case.name()).copied(),
                _ => panic!("{}: {}", case.name(), outcome.message),
            };
            lines.extend(digest.map(|digest| format!("{digest} {}\n", case.name())));
        }
        if std::env::var("TEXELLE_BLESS").is_ok_and(|value| value == "1") {
            std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/digests.txt"), lines).unwrap();
        } else {
            itertools::assert_equal(FILE.lines(), lines.lines());
        }
    }
}
