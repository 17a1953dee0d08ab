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

    /// With `TEXELLE_BLESS=1` it writes the file anew. With `TEXELLE_CASES`, only cases with one of the prefixes
    /// that it lists with commas run.
    #[test]
    #[ignore = "it runs the whole suite once more"]
    fn the_file_holds_what_the_cpu_backend_makes_and_the_oracle_accepts() {
        let cpu = Subject::new(texelle_cpu::CpuDevice::new());
        let (prefixes, mut lines, mut faults) =
            (std::env::var("TEXELLE_CASES").unwrap_or_default(), String::new(), Vec::new());
        for case in select("", Coverage::Pairs).unwrap() {
            let (name, mut digest) =
                (case.name(), COMMITTED.get(case.name()).map(|digest| digest.to_string()));
            match prefixes
                .split(',')
                .any(|prefix| name.starts_with(prefix))
                .then(|| case.run_against_oracle(&cpu))
            {
                None | Some(Outcome { status: Status::Skipped, .. }) => {}
                Some(outcome) if outcome.status != Status::Passed => {
                    faults.push(format!("{name}: {}", outcome.message))
                }
                Some(outcome) if outcome.unspecified > outcome.checked => {
                    faults.push(format!("{name}: most results are unspecified"))
                }
                Some(outcome) => digest = outcome.digest,
            }
            lines.extend(digest.map(|digest| format!("{digest} {name}\n")));
        }
        if std::env::var("TEXELLE_BLESS").is_ok_and(|value| value == "1") {
            std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/digests.txt"), lines).unwrap();
        } else if faults.is_empty() {
            itertools::assert_equal(FILE.lines(), lines.lines());
        }
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }
}
