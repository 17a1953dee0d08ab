//! `texelle devices`.

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use serde_json::{Value, json};
use texelle::{Backend, DeviceInfo, DeviceKind, Extent};

use crate::terminal::{note, print};

/// List the devices, and tell why a backend has none
#[derive(Args)]
pub struct Arguments {
    /// Print a list of objects, with the id that --device takes
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (mut devices, mut absent) = (Vec::new(), Vec::new());
        for backend in Backend::ALL {
            match backend.devices() {
                Ok(found) => devices.extend(found),
                Err(reason) => absent.push(format!("no {backend} device: {reason}")),
            }
        }
        if self.json {
            print(format_args!("{:#}", Value::from_iter(devices.iter().map(to_json))))?;
        } else {
            devices.iter().try_for_each(describe)?;
        }
        absent.iter().for_each(note);
        Ok(())
    }
}

fn kind(device: &DeviceInfo) -> &'static str {
    match device.kind {
        DeviceKind::Gpu => "gpu",
        DeviceKind::Cpu => "cpu",
        _ => "other",
    }
}

fn describe(device: &DeviceInfo) -> Result<()> {
    let DeviceInfo { id, name, driver, limits, .. } = device;
    let mut facts = vec![kind(device).to_uppercase(), driver.clone()];
    facts.extend((device.kind == DeviceKind::Gpu && device.integrated).then(|| "integrated".into()));
    facts.extend((device.memory > 0).then(|| ByteSize(device.memory).to_string()));
    facts.extend((!device.doubles).then(|| "no doubles".into()));
    facts.push(match &device.why_no_kernels {
        _ if device.kernels => "runs your kernels".into(),
        Some(why) => format!("runs no kernels: {why}"),
        None => "built-in operations only".into(),
    });
    let mut lines = vec![name.clone(), facts.join(", ")];
    if limits.d3 != [Extent::MAX_AXIS; 3] {
        let (d2, d3) = (Extent::d2(limits.d2[0], limits.d2[1]), Extent::new(limits.d3, 3));
        lines.push(format!("textures up to {d2} and {d3}, with {} layers", limits.layers));
    }
    lines.extend(device.workarounds.iter().map(|fault| format!("works around: {fault}")));
    print(format_args!("{id:10}{}", lines.join("\n          ")))
}

fn to_json(device: &DeviceInfo) -> Value {
    let limits = &device.limits;
    json!({
        "id": device.id,
        "name": device.name,
        "driver": device.driver,
        "kind": kind(device),
        "integrated": device.integrated,
        "memory": device.memory,
        "kernels": device.kernels,
        "why_no_kernels": device.why_no_kernels.as_ref().map(ToString::to_string),
        "denormals": device.denormals,
        "doubles": device.doubles,
        "workarounds": device.workarounds,
        "limits": {
            "1d": limits.d1,
            "2d": limits.d2,
            "3d": limits.d3,
            "layer_side": limits.layer_side,
            "layers": limits.layers,
            "mip_chain": limits.mip_chain,
            "bytes": limits.bytes,
        },
    })
}
