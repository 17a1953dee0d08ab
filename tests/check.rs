//! Kernels are checked against the installed compilers, with no GPU.
#![cfg(feature = "cpu")]

use texelle::prelude::*;
use texelle::{Backend, Error, Result};

fn check(body: &str) -> Result<Vec<Backend>> {
    let device = texelle::open("cpu")?;
    let kernel = Kernel::builder("probe").output("image").body(body).build()?;
    let image = device.texture(&TextureDesc::d2(1, 1, Format::R32Float))?;
    texelle::check(&device.launch(&kernel).output("image", &image), image.extent())
}

#[test]
fn each_compiler_that_is_reported_refuses_the_other_vendors_spelling() {
    let has_opencl = Backend::OpenCl.devices().is_ok();
    let used = match check("tx_store(image, tx_id, 1.0f);") {
        Err(Error::Unavailable { remedy, .. }) if !has_opencl => {
            assert!(remedy.contains("OpenCL") || remedy.contains("opencl"), "{remedy}");
            return;
        }
        result => result.unwrap(),
    };
    assert_eq!(used.contains(&Backend::OpenCl), has_opencl);
    for (backend, foreign) in [(Backend::Cuda, "get_global_id(0)"), (Backend::OpenCl, "threadIdx.x")] {
        let result = check(&format!("tx_store(image, tx_id, (float){foreign});"));
        assert_eq!(
            matches!(result, Err(Error::Compile { .. })),
            used.contains(&backend),
            "{foreign}: {result:?}"
        );
    }
}
