//! The `--device` option, and what happens to a job that is too large for its device.

use anyhow::Result;
use clap::Args;
use texelle::{AnyDevice, Device, Error};

use crate::terminal::{Usage, note};

#[derive(Args)]
pub struct DeviceOption {
    /// auto, cpu, cuda[:N] or opencl[:N|:cpu|:gpu]; `texelle devices` lists them
    #[arg(long = "device", id = "device", value_name = "DEVICE")]
    pub name: Option<String>,
}

impl DeviceOption {
    /// The device that the option names, or else `auto`'s.
    pub fn open(&self) -> Result<AnyDevice> {
        texelle::open(self.name.as_deref().unwrap_or("auto")).map_err(|error| match error {
            Error::InvalidArgument { .. } => Usage(error.to_string()).into(),
            other => other.into(),
        })
    }
}

/// Does `work` on the device, or on the CPU backend if it is past the device's limits or memory.
pub fn or_on_cpu<T>(device: &AnyDevice, work: impl Fn(&AnyDevice) -> Result<T>) -> Result<T> {
    work(device).or_else(|error| match error.downcast_ref() {
        // A slip that is no matter of limits fails there in the same words.
        Some(Error::InvalidArgument { .. } | Error::OutOfMemory { .. })
            if !matches!(device, AnyDevice::Cpu(_)) =>
        {
            work(&texelle::open("cpu")?)
                .inspect(|_| note(format_args!("the CPU stands in for {}: {error}", device.info().id)))
        }
        _ => Err(error),
    })
}
