//! `texelle conform`, as scripts see it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

fn conform(folder: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_texelle"));
    command.current_dir(folder).env_remove("TEXELLE_TEST_DATA").args(["conform", "--device", "cpu"]);
    command.args(arguments).output().unwrap()
}

#[test]
fn the_reports_have_the_cases_that_are_listed() {
    let folder = tempfile::tempdir().unwrap();
    let listed = String::from_utf8(conform(folder.path(), &["mips/worked/", "--list"]).stdout).unwrap();
    let run = conform(folder.path(), &["mips/worked/", "--json", "r.json", "--html", "r.html"]);
    assert!(run.status.success(), "{run:?}");

    let report: Value = serde_json::from_slice(&fs::read(folder.path().join("r.json")).unwrap()).unwrap();
    let (device, cases) = (&report["devices"][0], report["devices"][0]["cases"].as_array().unwrap());
    assert_eq!(device["id"], "cpu");
    assert!(cases.iter().all(|case| case["status"] == "passed"));
    assert!(cases.iter().map(|case| &case["name"]).eq(listed.lines()));
    let page = fs::read_to_string(folder.path().join("r.html")).unwrap();
    assert!(page.contains(&format!("{} passed", cases.len())));
}

#[test]
fn a_name_from_the_full_product_runs_without_the_flag() {
    let run = conform(Path::new("."), &["sample/3d/r16unorm/linear/exact/view/derivative"]);
    assert!(run.status.success() && String::from_utf8_lossy(&run.stdout).contains("1 passed"), "{run:?}");
}

#[test]
fn a_run_in_which_nothing_ran_is_no_success() {
    assert_eq!(conform(Path::new("."), &["no-such-case"]).status.code(), Some(2));
    assert_eq!(conform(Path::new("."), &["mips/reference/"]).status.code(), Some(1));
}
