//! The `--device` option.

use anyhow::Result;
use clap::Args;
use texelle::{AnyDevice, Error};

use crate::terminal::Usage;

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
