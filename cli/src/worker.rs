//! Starting this command again, as a worker process.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

/// The environment before any driver was loaded. NVIDIA's OpenCL loader cuts `OCL_ICD_FILENAMES` short in
/// place, so a worker that inherited it would see the first platform alone.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

/// `program` with the environment that this process started with.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.envs(ENVIRONMENT.iter().cloned());
    command
}
