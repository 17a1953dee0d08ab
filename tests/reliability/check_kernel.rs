//! `check_kernel` with the compilers that are installed, on launches that are bound on the CPU backend.

use std::sync::LazyLock;

use texelle::prelude::*;
use texelle::{AnyDevice, Backend, DeviceInfo, Error, Launch, Result};

use crate::Test;
use crate::driver::Driver;

static COMPILERS: LazyLock<Vec<Backend>> = LazyLock::new(|| match check("tx_store(image, tx_id, 1.0f);") {
    Err(Error::Unavailable { .. }) => Vec::new(),
    checked => checked.expect("every compiler takes a portable kernel"),
});

pub fn tests() -> Vec<Test> {
    let refuses = |name: &str, foreign: [&'static str; 2], suits: fn(&DeviceInfo) -> bool| {
        let body = move |_: &_| {
            foreign.into_iter().for_each(expect_refusal);
            Ok(())
        };
        Test::on_device(Backend::Cpu, &format!("check-kernel/{name}"), body).only_if(suits)
    };
    vec![
        refuses("nvrtc", ["get_global_id(0)", "tx_id.xy.x"], |_| {
            // One that is named must work.
            COMPILERS.contains(&Backend::Cuda) || std::env::var_os("TEXELLE_NVRTC").is_some()
        }),
        refuses("opencl", ["threadIdx.x", "sinf(1.0f)"], |_| COMPILERS.contains(&Backend::OpenCl)),
        // The layer ends the process if its decoy is opened.
        Test::on_driver(Driver::Layer, "check-kernel/chosen-devices", || {
            let wanted = |device: &DeviceInfo| device.id == "opencl:1";
            let used = with_launch("", |launch, extent| texelle::check_kernel_on(launch, extent, wanted))?;
            assert!(used.contains(&Backend::OpenCl));
            Ok(())
        })
        .with(&[("DECOYS", 1)]),
        Test::on_driver(Driver::StandIn, "check-kernel/no-compiler", names_a_remedy).set_up(|_, test| {
            test.env("TEXELLE_NVRTC", "/no/such/nvrtc");
            test.env("OCL_ICD_VENDORS", "/no/such/vendors").env_remove("OCL_ICD_FILENAMES");
        }),
    ]
}

pub fn check(body: &str) -> Result<Vec<Backend>> {
    with_launch(body, texelle::check_kernel)
}

fn with_launch<T>(body: &str, check: impl Fn(&Launch<'_, AnyDevice>, Extent) -> Result<T>) -> Result<T> {
    let device = texelle::open("cpu")?;
    let kernel = Kernel::builder("probe").output("image").body(body).build()?;
    let image = device.texture(&TextureDesc::d2(1, 1, Format::R32Float))?;
    check(&device.launch(&kernel).output("image", &image), image.extent())
}

fn expect_refusal(foreign: &str) {
    let checked = check(&format!("tx_store(image, tx_id, (float){foreign});"));
    assert!(matches!(&checked, Err(Error::Compile { log, .. }) if log.contains("body")), "{checked:?}");
}

fn names_a_remedy() -> Result<()> {
    let checked = check("");
    let names_both = |remedy: &str| remedy.contains("NVRTC") && remedy.contains("OpenCL");
    assert!(matches!(&checked, Err(Error::Unavailable { remedy, .. }) if names_both(remedy)), "{checked:?}");
    Ok(())
}
