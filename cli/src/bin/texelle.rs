//! The `texelle` command as a program of its own.

use std::process::ExitCode;

fn main() -> ExitCode {
    texelle_cli::run(std::env::args_os().collect(), None).into()
}
