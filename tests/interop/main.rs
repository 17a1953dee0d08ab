//! Programs that share a device with Texelle. Each shows as ignored where its driver is missing, unless
//! `TEXELLE_REQUIRE` names that: `cuda`, `opencl`, `gl` or `vulkan`.

mod cuda;
mod gl;
mod graphics;
mod opencl;
mod references;
#[cfg(unix)]
mod vulkan;
mod warp;

use std::fmt::Debug;

use libtest_mimic::{Arguments, Trial};
use texelle_core::Error;
use texelle_cuda::CudaDevice;
use texelle_opencl::OpenClDevice;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Test = (&'static str, fn() -> Outcome);

/// Lists functions as tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),*];
    };
}
pub(crate) use tests;

/// Asserts that a call was refused, and that the error has these words.
#[track_caller]
fn refused<T>(result: Result<T, Error>, words: &str) {
    let error = result.err().unwrap_or_else(|| panic!("no error with {words:?}")).to_string();
    assert!(error.contains(words), "{error:?} lacks {words:?}");
}

/// As `assert_eq!`, naming only the first difference.
#[track_caller]
fn same<T: PartialEq + Debug>(found: &[T], expected: &[T], what: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{what:?}");
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("{what:?} has {:?} at {at}, not {:?}", found[at], expected[at]);
    }
}

fn ramp(count: u32) -> Vec<f32> {
    (0..count).map(|n| n as f32).collect()
}

fn main() -> std::process::ExitCode {
    let required = std::env::var("TEXELLE_REQUIRE").unwrap_or_default();
    let has = |name, found: bool| found || required.split(',').any(|other| other.trim() == name);
    let cuda =
        has("cuda", CudaDevice::list().is_ok_and(|all| all.first().is_some_and(|first| first.kernels)));
    let groups = [
        ("opencl", opencl::TESTS, has("opencl", OpenClDevice::list().is_ok())),
        ("cuda", cuda::TESTS, cuda),
        ("references", references::TESTS, cuda),
        ("gl", gl::TESTS, has("gl", cuda && gl::is_installed())),
        #[cfg(unix)]
        ("vulkan", vulkan::TESTS, has("vulkan", cuda && vulkan::is_installed())),
    ];
    let trials = groups.into_iter().flat_map(|(group, tests, runs)| {
        tests.iter().map(move |&(name, test)| {
            Trial::test(format!("{group}::{name}"), move || Ok(test()?)).with_ignored_flag(!runs)
        })
    });
    // Some count the memory and the files of the whole process.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
