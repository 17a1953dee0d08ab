//! Texelle under driver faults, threads, long runs and large sizes; `docs/reliability.md` has the promises.
//!
//! Each test runs in a process of its own, because drivers are loaded once and memory is counted by process.

mod check_kernel;
mod driver;
mod faults;
mod heap;
#[cfg(unix)]
mod interop;
mod leaks;
mod machines;
mod missing;
mod misuse;
mod oclgrind;
mod offline;
mod out_of_memory;
mod routes;
mod size;
mod stalls;
mod steps;
mod threads;

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Failed, Trial};
use texelle::{AnyDevice, Backend, DeviceInfo, DeviceKind, Result};
use texelle_conformance::{Case, Coverage, select};

use crate::driver::Driver;

/// Tells a child process which test it is, and on which device.
const CHILD: [&str; 2] = ["TEXELLE_RELIABILITY_TEST", "TEXELLE_RELIABILITY_DEVICE"];

struct Test {
    name: String,
    backend: Backend,
    /// The test driver that it runs on, and how that is set up.
    driver: Option<(Driver, driver::Setup)>,
    /// Variables for its process, such as the settings of the test driver.
    environment: Vec<(String, String)>,
    suits: fn(&DeviceInfo) -> bool,
    body: Box<dyn Fn() -> Result<()> + Send>,
}

impl Test {
    fn on_device(
        backend: Backend,
        name: &str,
        body: impl Fn(&AnyDevice) -> Result<()> + Send + 'static,
    ) -> Self {
        let (name, body) = (format!("{}/{name}", backend.name()), Box::new(move || body(&open()?)));
        Self { name, backend, driver: None, environment: Vec::new(), suits: |_| true, body }
    }

    fn on_driver(driver: Driver, name: &str, body: impl Fn() -> Result<()> + Send + 'static) -> Self {
        let (name, backend) = (format!("{}/{name}", driver.name()), driver.backend());
        Self {
            name,
            backend,
            driver: Some((driver, |_, _| {})),
            environment: Vec::new(),
            suits: |_| true,
            body: Box::new(body),
        }
    }

    fn set_up(self, setup: driver::Setup) -> Self {
        Self { driver: self.driver.map(|(driver, _)| (driver, setup)), ..self }
    }

    fn with(mut self, variables: &[(&str, impl ToString)]) -> Self {
        self.environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        self
    }

    fn only_if(self, suits: fn(&DeviceInfo) -> bool) -> Self {
        Self { suits, ..self }
    }

    fn spawn(&self, device: &str) -> Result<(), Failed> {
        let (folder, mut child) = (tempfile::tempdir()?, Command::new(std::env::current_exe()?));
        child.envs(ENVIRONMENT.iter().cloned()).envs(CHILD.into_iter().zip([&self.name, device]));
        if let Some((driver, setup)) = self.driver {
            driver.install(folder.path(), &mut child, setup)?;
        }
        let output = child.envs(self.environment.iter().cloned()).output()?;
        let [measured, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        measured.lines().for_each(|line| println!("{}: {line}", self.name));
        if output.status.success() { Ok(()) } else { Err(format!("{}\n{errors}", output.status).into()) }
    }
}

/// Opens the device of this child process.
fn open() -> Result<AnyDevice> {
    texelle::open(&std::env::var(CHILD[1]).expect("the parent names a device"))
}

/// The first figure, or the second under `TEXELLE_FULL=1`.
fn quick_or_full<T>(quick: T, full: T) -> T {
    if std::env::var("TEXELLE_FULL").is_ok_and(|value| value == "1") { full } else { quick }
}

/// Every `TEXELLE_EVERY`th case of the conformance suite, or else every `default`th. Tests with different `offset`s
/// get different slices. `TEXELLE_CASES` keeps those whose names start with it.
fn cases(default: usize, offset: usize) -> Result<Vec<Case>> {
    let every =
        std::env::var("TEXELLE_EVERY").map_or(default, |n| n.parse().expect("TEXELLE_EVERY is a number"));
    let prefix = std::env::var("TEXELLE_CASES").unwrap_or_default();
    Ok(select(&prefix, Coverage::Pairs)?.into_iter().skip(offset % every).step_by(every).collect())
}

/// A backend's first GPU, or else its first device.
fn device_of(backend: Backend) -> Option<DeviceInfo> {
    backend.devices().ok()?.into_iter().min_by_key(|device| device.kind != DeviceKind::Gpu)
}

/// The environment before any driver was loaded: NVIDIA's OpenCL loader cuts `OCL_ICD_FILENAMES` short in place.
static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| std::env::vars_os().collect());

fn main() -> ExitCode {
    LazyLock::force(&ENVIRONMENT);
    const BACKENDS: [Backend; 3] = [Backend::Cuda, Backend::OpenCl, Backend::Cpu];
    let on_devices = [
        out_of_memory::tests,
        threads::tests,
        leaks::tests,
        heap::tests,
        routes::tests,
        size::tests,
        misuse::tests,
    ];
    let on_drivers = [
        faults::tests,
        #[cfg(unix)]
        interop::tests,
        missing::tests,
        machines::tests,
        out_of_memory::driver_tests,
        threads::driver_tests,
        leaks::driver_tests,
        stalls::tests,
    ];
    let mut tests = (BACKENDS.into_iter().flat_map(|backend| on_devices.map(|tests| tests(backend))))
        .chain(
            [Driver::StandIn, Driver::Layer]
                .into_iter()
                .flat_map(|driver| on_drivers.map(|tests| tests(driver))),
        )
        .flatten()
        .chain(check_kernel::tests())
        .chain(offline::tests())
        .chain([oclgrind::test()]);

    if let Ok(name) = std::env::var(CHILD[0]) {
        let test = tests.find(|test| test.name == name).expect("the parent names a test");
        (test.body)().unwrap_or_else(|error| panic!("{error}"));
        return ExitCode::SUCCESS;
    }

    let (devices, required) = (BACKENDS.map(device_of), std::env::var("TEXELLE_REQUIRE").unwrap_or_default());
    let trials = tests.map(|test| {
        let stands_in = matches!(test.driver, Some((Driver::StandIn, _)));
        let device = if stands_in {
            Some(DeviceInfo::new("cuda:0", "stand-in", "", DeviceKind::Gpu))
        } else {
            BACKENDS
                .iter()
                .zip(&devices)
                .find(|(backend, _)| **backend == test.backend)
                .and_then(|(_, d)| d.clone())
        };
        let required = required.split(',').any(|name| name.trim() == test.backend.name());
        // The test drivers and the counting of memory are written for glibc.
        let runs = cfg!(all(target_os = "linux", target_env = "gnu"))
            && device.as_ref().map_or(required, test.suits);
        Trial::test(test.name.clone(), move || test.spawn(&device.ok_or("the backend has no device")?.id))
            .with_ignored_flag(!runs)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
