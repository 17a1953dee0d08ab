//! `texelle conform`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use texelle::{Backend, Device};
use texelle_conformance::{Case, Coverage, DeviceReport, Outcome, Report, Runner, select, serve};

use crate::device::DeviceOption;
use crate::progress::Progress;
use crate::terminal::{Usage, note, print};

/// Test whether a device samples correctly; without --device, every device
#[derive(Args)]
#[command(after_help = "Examples:
  texelle conform --html report.html
  texelle conform sample/cube/ --device opencl:gpu
  texelle conform mips/ --list

Cases that compare with other programs' outputs are skipped unless TEXELLE_TEST_DATA names their folder.")]
pub struct Arguments {
    /// Run only the cases whose names start like this, such as sample/3d/ or one whole name
    prefix: Option<String>,
    /// Run the product of shapes, formats, filters and so on, not just each pair of them; it takes hours
    #[arg(long)]
    full: bool,
    /// Print the names of the cases, and run nothing
    #[arg(long, conflicts_with_all = ["json", "html"])]
    list: bool,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results as a page that needs no other file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
    /// How many processes share a device [default: one for each core, up to 12]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    jobs: Option<u8>,
    /// How long a case may take before it counts as hung [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Be one of those processes
    #[arg(long, hide = true)]
    worker: bool,
}

/// Fails unless the file can be written, and leaves it as it was, or absent.
fn check_report(path: &Path) -> Result<()> {
    let tried = match path.symlink_metadata() {
        Ok(_) => File::options().append(true).create(true).open(path).map(drop),
        Err(_) => File::create_new(path).and_then(|_| fs::remove_file(path)),
    };
    tried.with_context(|| format!("cannot write {path:?}"))
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.worker {
            return Ok(serve(&self.device.open()?)?);
        }
        let coverage = if self.full { Coverage::Full } else { Coverage::Pairs };
        let cases = select(self.prefix.as_deref().unwrap_or(""), coverage)
            .map_err(|error| Usage(format!("{error}; `texelle conform --list` prints their names")))?;
        if self.list {
            return cases.iter().try_for_each(|case| print(case.name()));
        }
        let ids = self.device_ids()?;
        // A report that cannot be written should not be found out after the run.
        self.json.iter().chain(&self.html).try_for_each(|path| check_report(path))?;

        let mut report = Report::default();
        for id in ids {
            let results = self.test(&id, &cases).unwrap_or_else(|error| DeviceReport::untested(id, error));
            print(&results)?;
            report.devices.push(results);
        }
        let write = |path: &PathBuf, text: String| {
            fs::write(path, text).with_context(|| format!("cannot write {path:?}"))
        };
        self.json.iter().try_for_each(|path| write(path, serde_json::to_string_pretty(&report)?))?;
        self.html.iter().try_for_each(|path| write(path, report.to_html()))?;

        let failed = report.devices.iter().filter(|device| !device.passed() && !device.skipped_all());
        let failed: Vec<_> = failed.map(|device| &*device.id).collect();
        ensure!(failed.is_empty(), "cases failed, or none ran, on: {}", failed.join(", "));
        ensure!(report.passed(), "every case was skipped, so none ran");
        Ok(())
    }

    fn device_ids(&self) -> Result<Vec<String>> {
        if self.device.name.is_some() {
            return Ok(vec![self.device.open()?.info().id.clone()]);
        }
        let found = Backend::ALL.iter().filter_map(|backend| {
            backend.devices().inspect_err(|reason| note(format_args!("no {backend} device: {reason}"))).ok()
        });
        Ok(found.flatten().map(|device| device.id).collect())
    }

    fn test(&self, id: &str, cases: &[Case]) -> std::io::Result<DeviceReport> {
        let mut runner = Runner::new();
        if let Some(jobs) = self.jobs {
            runner = runner.workers(jobs.into());
        }
        if let Some(seconds) = self.timeout {
            runner = runner.timeout(Duration::from_secs(seconds.into()));
        }
        let program = std::env::current_exe()?;
        let worker = || {
            let mut command = crate::worker::command(&program);
            command.args(["conform", "--worker", "--device", id]);
            command
        };
        let (progress, done) = (Progress::new(format!("testing {id}")), AtomicU64::new(0));
        let step = |_: &Outcome| progress.set(done.fetch_add(1, Ordering::Relaxed) + 1, cases.len() as u64);
        runner.run(cases, &worker, &step)
    }
}
