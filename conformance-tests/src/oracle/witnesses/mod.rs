//! The oracle, held to programs that owe nothing to Texelle. They run with `cargo test -- --ignored`.

mod arrays;
mod gl;
mod mesa;
mod resizers;
mod scipy;

use std::process::{Command, Stdio};

use serde_json::Value;

/// Runs a script that answers each question with a list of numbers.
fn ask_python(script: &str, questions: &[Value]) -> Vec<Vec<f64>> {
    let mut python = Command::new("python3");
    python.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let python = python.spawn().expect("python3 starts");
    let questions = serde_json::to_vec(questions).unwrap();
    std::io::Write::write_all(&mut python.stdin.as_ref().unwrap(), &questions).unwrap();
    serde_json::from_slice(&python.wait_with_output().unwrap().stdout).expect("the script answers")
}
