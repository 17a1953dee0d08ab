//! Asking for more than the device has, in one allocation, so that other processes lose nothing.

use texelle::prelude::*;
use texelle::{AnyDevice, Backend, Error, Result};

use crate::Test;
use crate::steps::TRANSFERS;

pub fn tests(backend: Backend) -> Vec<Test> {
    vec![Test::on_device(backend, "out-of-memory", refuses_and_recovers)]
}

fn refuses_and_recovers(device: &AnyDevice) -> Result<()> {
    let limits = device.info().limits;
    // The largest texture has 128 GiB on the smallest of devices, and terabytes on a GPU.
    let [x, y, z] = limits.d3.map(|n| n.min(limits.mip_chain));
    let desc = TextureDesc::d3(x, y, z, Format::Rgba32Float);
    let requests: [(&str, &dyn Fn() -> Result<()>); 4] = [
        ("texture", &|| device.texture(&desc).map(drop)),
        ("mip chain", &|| device.mip_chain(&desc, Levels::Full).map(drop)),
        ("volume", &|| device.volume(Extent::d3(1 << 16, 1 << 16, 1 << 14), desc.format).map(drop)),
        ("pinned buffer", &|| device.pinned::<u8>(1 << 50).map(drop)),
    ];
    for (name, request) in requests {
        let error = request().expect_err(name);
        // OpenCL states its largest allocation, so that is refused before the driver is asked.
        let over_limit = matches!(&error, Error::InvalidArgument { field, .. } if field == "size in bytes");
        assert!(over_limit || matches!(error, Error::OutOfMemory { .. }), "{name}: {error}");
        println!("{name}: {error}");
        TRANSFERS[0].1(device)?;
    }
    Ok(())
}
