//! The `texelle` command: a thin shell over the library.

mod bench;
mod conform;
mod convert;
mod device;
mod devices;
mod files;
mod info;
mod matrix;
mod mips;
mod parse;
mod points;
mod progress;
mod sample;
mod sampler;
mod terminal;
mod values;
mod warp;
mod worker;

use std::ffi::OsString;

use clap::{ArgAction, Parser, Subcommand};

/// Each line registers a subcommand: its arguments, which carry its help and have a `run` method.
macro_rules! commands {
    ($($name:ident($arguments:ty),)*) => {
        #[derive(Subcommand)]
        enum Command {
            $($name($arguments),)*
        }

        impl Command {
            fn run(self) -> anyhow::Result<()> {
                match self {
                    $(Self::$name(arguments) => arguments.run(),)*
                }
            }
        }
    };
}

commands! {
    Devices(devices::Arguments),
    Conform(conform::Arguments),
    Bench(bench::Arguments),
    Info(info::Arguments),
    Convert(convert::Arguments),
    Mips(mips::Arguments),
    Sample(sample::Arguments),
    Warp(warp::Arguments),
}

/// Sample, warp and convert images, textures and volumes on a GPU or the CPU
#[derive(Parser)]
#[command(
    name = "texelle",
    version,
    after_help = "Examples:
  texelle devices
  texelle info head.nii.gz
  texelle warp head.nii.gz fine.nii.gz --spacing 1
  texelle warp photo.jpg small.jpg --size 50%
  texelle help warp

Exit status: 0 done, 1 failed, 2 wrong usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Tell which device is chosen and why; twice or three times for more
    #[arg(short, long, global = true, action = ArgAction::Count, display_order = 1000)]
    verbose: u8,
}

/// Runs the command with these arguments, its own name first, and returns its exit status. It is the whole of a
/// process: it takes over the log and the signals, and exits after printing help.
///
/// `again` is the program and the arguments that start the command as a worker, if that is not this executable.
pub fn run(arguments: Vec<OsString>, again: Option<(OsString, Vec<OsString>)>) -> u8 {
    std::sync::LazyLock::force(&worker::ENVIRONMENT);
    // clap would suggest `--move-grid` in its place, which does the opposite.
    if arguments.iter().any(|argument| argument == "--keep-grid") {
        return terminal::fail(
            &terminal::Usage("the grid is kept by default, so drop --keep-grid".into()).into(),
        );
    }
    worker::AGAIN.get_or_init(|| again);
    let Cli { command, verbose } = Cli::parse_from(arguments);
    let level = log::LevelFilter::iter().nth(2 + usize::from(verbose)).unwrap_or(log::LevelFilter::Trace);
    env_logger::Builder::new().filter_module("texelle", level).init();
    match command.run() {
        Ok(()) => 0,
        Err(error) => terminal::fail(&error),
    }
}
