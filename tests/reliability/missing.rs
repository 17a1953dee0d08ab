//! Drivers that are old or incomplete.

use texelle::prelude::*;
use texelle::{Error, Result};

use crate::driver::Driver;
use crate::steps::{KERNELS, TRANSFERS, noise};
use crate::{Test, open};

pub fn tests(driver: Driver) -> Vec<Test> {
    let refused = |name, words: [&'static str; 2]| {
        Test::on_driver(driver, name, move || {
            expect_unavailable(open().and_then(|device| TRANSFERS[0].1(&device)), words);
            Ok(())
        })
    };
    // Renaming a function takes it out of the library.
    match driver {
        Driver::StandIn => vec![
            refused("missing/function", ["too old to have cuSurfObjectCreate", "install NVIDIA's driver"])
                .set_up(|cc, _| _ = cc.arg("-DcuSurfObjectCreate=absent")),
            refused(
                "missing/function-of-cudarc",
                ["too old to have cuStreamDestroy_v2", "install NVIDIA's driver"],
            )
            .set_up(|cc, _| _ = cc.arg("-DcuStreamDestroy_v2=absent")),
            Test::on_driver(driver, "missing/nvrtc", || without_nvrtc("was not found at /no/such/nvrtc"))
                .set_up(|_, test| _ = test.env("TEXELLE_NVRTC", "/no/such/nvrtc")),
            Test::on_driver(driver, "missing/function-of-nvrtc", || {
                without_nvrtc("too old to have nvrtcGetCUBIN")
            })
            .set_up(|cc, _| _ = cc.arg("-DnvrtcGetCUBIN=absent")),
        ],
        Driver::Layer => vec![
            refused("missing/function", ["too old to have clCreateImage", "install your GPU's driver"])
                .set_up(|cc, _| _ = cc.arg("-DclCreateImage=absent")),
            refused("missing/platform", ["no platform", "install your GPU's driver"]).set_up(|_, test| {
                _ = test.env("OCL_ICD_VENDORS", "/no/such/vendors").env_remove("OCL_ICD_FILENAMES")
            }),
        ],
    }
}

fn expect_unavailable(result: Result<Vec<u8>>, [cause, advice]: [&str; 2]) {
    let Err(Error::Unavailable { missing, remedy, .. }) = result else { panic!("the result is {result:?}") };
    assert!(missing.contains(cause) && remedy.contains(advice), "{missing}: {remedy}");
}

/// Transfers, copies and fills work, and the rest says what it needs.
fn without_nvrtc(cause: &str) -> Result<()> {
    let device = open()?;
    assert!(!device.info().kernels);
    TRANSFERS.into_iter().try_for_each(|(_, step)| step(&device).map(drop))?;
    for format in [Format::R8Uint, Format::Rgb8Unorm, Format::Rgba32Float] {
        let (size, part) = (Extent::d3(5, 4, 3), Extent::d3(2, 2, 2));
        let run = |device: &texelle::AnyDevice| {
            let texture =
                device.texture_from(&TextureDesc::new(size, format), &noise(7, 60 * format.bytes()))?;
            let mut volume = device.volume(size, format)?;
            texture.region(Region::new([2, 1, 1], part))?.fill_color([1.0, 0.5, 0.25, 1.0])?;
            volume.view_mut().sub([3, 0, 0], part)?.fill_color([2.0, 0.0, 1.0, 0.5])?;
            device.copy(
                texture.region(Region::new([1, 2, 0], part))?,
                volume.view_mut().sub([0, 1, 1], part)?,
            )?;
            Ok::<_, Error>([texture.to_vec::<u8>()?, volume.to_vec()?])
        };
        assert_eq!(run(&device)?, run(&texelle::open("cpu")?)?, "{format}");
    }
    KERNELS[1..].iter().for_each(|(_, step)| expect_unavailable(step(&device), [cause, "TEXELLE_NVRTC"]));
    Ok(())
}
