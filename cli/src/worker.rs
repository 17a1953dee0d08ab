//! Starting this command again, as a worker process.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

/// The environment before any driver was loaded. NVIDIA's OpenCL loader cuts `OCL_ICD_FILENAMES` short in
/// place, so a worker that inherited it would see the first platform alone.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

/// The program and the arguments that start this command, where an interpreter runs it.
pub static AGAIN: OnceLock<Option<(OsString, Vec<OsString>)>> = OnceLock::new();

/// This command with the environment that it started with. `executable` is the process's.
pub fn command(executable: &Path) -> Command {
    let again = AGAIN.get().cloned().flatten();
    let (program, arguments) = again.unwrap_or_else(|| (executable.into(), Vec::new()));
    let mut command = Command::new(program);
    command.args(arguments);
    command.envs(ENVIRONMENT.iter().cloned());
    command
}
