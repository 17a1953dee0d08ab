//! `texelle bench`.
//!
//! The workloads run in a worker process, which is replaced if one of them takes it or its device down.

mod driver;
mod kernels;
mod mips;
mod pattern;
mod resources;
mod row;
mod sampling;
mod timing;
mod transfers;
mod workloads;

use std::fs;
use std::io::{BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use texelle::{Device, DeviceInfo, DeviceKind};

use self::row::Row;
use self::timing::Bench;
use self::workloads::{WORKLOADS, Workload};
use crate::device::DeviceOption;
use crate::terminal::{note, print, require};

/// Time sampling, warps, mips and copies, after checking each result
#[derive(Args)]
#[command(after_help = "Examples:
  texelle bench
  texelle bench rotate3d/ mips/ --device opencl:gpu --json times.json

Times are medians on the device's clock, or on the host's for transfers and launches. \"copy\" is a device
copy of equal traffic and \"driver\" is CUDA's own way; a ratio above 1 means that Texelle is faster.")]
pub struct Arguments {
    /// Run only the workloads whose names start like one of these, such as mips/ or one whole name
    #[arg(value_name = "PREFIX")]
    prefixes: Vec<String>,
    /// Print the names of the workloads, and run nothing
    #[arg(long, conflicts_with = "json")]
    list: bool,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOption,
    /// Be the worker: run the chosen workloads from this one on, and print a line of JSON for each
    #[arg(long, hide = true)]
    worker: Option<usize>,
    /// Be the fresh process whose start is timed
    #[arg(long, hide = true, requires = "device")]
    fresh: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if let (true, Some(id)) = (self.fresh, &self.device.name) {
            return print(serde_json::to_string(&resources::first_result(id)?)?);
        }
        let chosen = self.chosen()?;
        if self.list {
            return chosen.iter().try_for_each(|(name, _)| print(name));
        }
        if let Some(first) = self.worker {
            return work(&Bench::new(self.device.open()?), chosen.iter().skip(first));
        }

        let device = DeviceInfo::clone(self.device.open()?.info());
        let mut rows = Vec::new();
        self.save(&rows)?;
        print(format_args!("{}: {} ({})", device.id, device.name, device.driver))?;
        if device.kind == DeviceKind::Cpu {
            print("On a CPU, each axis has a quarter of the length that it has on a GPU.")?;
        }
        if cfg!(debug_assertions) {
            note("this is a debug build, so work on the host is slower than in a release");
        }
        print(Row::heading())?;
        while rows.len() < chosen.len() {
            self.follow_worker(&device.id, &chosen, &mut rows)?;
        }

        let failed: Vec<_> = rows.iter().filter(|row| row.error.is_some()).map(|row| &*row.name).collect();
        ensure!(failed.is_empty(), "these workloads failed: {}", failed.join(", "));
        ensure!(
            rows.iter().any(|row| row.skipped.is_none()),
            "none of these workloads runs on {}",
            device.id
        );
        Ok(())
    }

    fn chosen(&self) -> Result<Vec<Workload>> {
        for prefix in &self.prefixes {
            require!(
                WORKLOADS.iter().any(|(name, _)| name.starts_with(prefix)),
                "no workload's name starts with {prefix:?}; `texelle bench --list` prints their names"
            );
        }
        let wanted =
            |name: &str| self.prefixes.is_empty() || self.prefixes.iter().any(|p| name.starts_with(p));
        Ok(WORKLOADS.iter().copied().filter(|(name, _)| wanted(name)).collect())
    }

    /// Starts a worker on the workloads that have no row yet, and adds at least one row.
    fn follow_worker(&self, id: &str, chosen: &[Workload], rows: &mut Vec<Row>) -> Result<()> {
        let first = rows.len();
        let mut worker = this_command(id)?
            .args(["--worker", &first.to_string(), "--"])
            .args(&self.prefixes)
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start a worker process")?;
        let add = |rows: &mut Vec<Row>, row: Row| {
            let row = Row { name: chosen[rows.len()].0.into(), device: id.into(), ..row };
            print(&row)?;
            rows.push(row);
            self.save(rows)
        };
        for line in BufReader::new(worker.stdout.take().context("the worker has no stdout")?).lines() {
            let line = line?;
            // Drivers and profilers print here too.
            match serde_json::from_str(&line) {
                Ok(row) => add(rows, row)?,
                Err(_) => note(line),
            }
        }
        let status = worker.wait()?;
        if rows.len() < chosen.len() && (!status.success() || rows.len() == first) {
            add(rows, Row::failed(&anyhow!("its process ended with {status}")))?;
        }
        Ok(())
    }

    /// Writes what is known so far, so that an interrupted run loses nothing.
    fn save(&self, rows: &[Row]) -> Result<()> {
        let Some(path) = &self.json else { return Ok(()) };
        let ran: Vec<_> = rows.iter().filter(|row| row.skipped.is_none()).collect();
        fs::write(path, serde_json::to_string_pretty(&ran)?).with_context(|| format!("cannot write {path:?}"))
    }
}

/// The worker's loop, which ends early if the device is lost.
fn work<'a>(bench: &Bench, workloads: impl Iterator<Item = &'a Workload>) -> Result<()> {
    for (_, workload) in workloads {
        let row = without_panic(|| workload(bench)).unwrap_or_else(|error| Row::failed(&error));
        print(serde_json::to_string(&row)?)?;
        if bench.device.finish().is_err() {
            break;
        }
    }
    Ok(())
}

/// `texelle bench` on a device, in another process.
fn this_command(id: &str) -> Result<Command> {
    let mut command = crate::worker::command(&std::env::current_exe()?);
    command.args(["bench", "--device", id]);
    Ok(command)
}

fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked")))
}
