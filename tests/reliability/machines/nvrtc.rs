//! The choice among NVRTCs. The stand-in ends the process if it is given code that its GPU or version cannot run.

use std::fs;
use std::path::Path;
use std::process::Command;

use texelle::prelude::*;
use texelle::{Error, Result};

use crate::driver::{Driver, LIBRARY};
use crate::steps::KERNELS;
use crate::{Test, open};

const NVRTC_11_8: &str = "libnvrtc.so.11.2";
const NVRTC_12_4: &str = "libnvrtc.so.12";
const NVRTC_13_0: &str = "libnvrtc.so.13";
const ALL: &[&str] = &[NVRTC_11_8, NVRTC_12_4, NVRTC_13_0];

/// A test on such a GPU, under a driver for such a version of CUDA, with no NVRTC but those that it installs.
fn on(name: &str, gpu: u32, cuda: u32, body: impl Fn() -> Result<()> + Send + 'static) -> Test {
    let hides_others = move || {
        // The working folder leads the search path, and a search ends at a file that is no library.
        ALL.iter().chain(&["libnvrtc.so"]).for_each(|name| fs::write(name, "").unwrap());
        body()
    };
    Test::on_driver(Driver::StandIn, &format!("machines/nvrtc/{name}"), hides_others)
        .with(&[("CUDA_GPU", gpu), ("CUDA_VERSION", cuda)])
        .with(&[("TEXELLE_NVRTC", ""), ("CUDA_PATH", "toolkit")])
}

pub fn tests() -> Vec<Test> {
    let chooses = |name, gpu, cuda, installed: &'static [&str], chosen: &'static str| {
        on(name, gpu, cuda, move || {
            install("toolkit/lib64", installed);
            compiles_with(chosen)
        })
    };
    let refuses = |name, gpu, cuda, installed: &'static [&str], words: [&'static str; 2]| {
        on(name, gpu, cuda, move || {
            install("toolkit/lib64", installed);
            none_suits(words)
        })
    };
    vec![
        chooses("newest", 90, 13000, ALL, "NVRTC 13.0"),
        chooses("pascal", 61, 13000, ALL, "NVRTC 12.4"),
        chooses("kepler", 35, 11040, ALL, "NVRTC 11.8"),
        chooses("older-driver", 86, 12020, ALL, "NVRTC 12.4"),
        chooses("newer-gpu-by-ptx", 120, 12080, ALL, "NVRTC 12.4"),
        chooses("ptx-for-an-older-driver", 120, 12020, ALL, "NVRTC 11.8"),
        refuses("none-for-pascal", 61, 13000, &[NVRTC_13_0], ["13.0 has no code for sm_61", "nvrtc-cu12"]),
        refuses("none-for-the-driver", 86, 12040, &[NVRTC_13_0], ["driver for CUDA 12.4", "nvrtc-cu12"]),
        refuses("none-at-all", 90, 13000, &[], ["was not found", "nvidia-cuda-nvrtc==13"]),
        on("cubins-before-ptx", 120, 13000, || {
            install("wheels/nvidia/cuda_nvrtc/lib", &[NVRTC_12_4]);
            install("toolkit/lib64", &[NVRTC_13_0]);
            texelle::cuda::search_for_nvrtc_in("wheels");
            compiles_with("NVRTC 13.0")
        }),
        on("in-a-wheel", 90, 13000, || {
            install("wheels/nvidia/cu13/lib", &[NVRTC_13_0]);
            assert!(!open()?.info().kernels);
            texelle::cuda::search_for_nvrtc_in("nowhere");
            texelle::cuda::search_for_nvrtc_in("wheels");
            compiles_with("NVRTC 13.0")
        }),
        on("by-its-path", 90, 13000, || {
            install("anywhere", &[NVRTC_13_0]);
            compiles_with("NVRTC 13.0")
        })
        .with(&[("TEXELLE_NVRTC", "anywhere/libnvrtc.so.13")]),
        on("without-its-builtins", 90, 13000, || {
            install("toolkit/lib64", &[NVRTC_13_0]);
            fs::remove_file(Path::new("toolkit/lib64").join(BUILTINS)).unwrap();
            let result = compiles_with("NVRTC 13.0");
            assert!(matches!(&result, Err(Error::Unavailable { missing, .. }) if missing.contains(BUILTINS)));
            Ok(())
        }),
    ]
}

const BUILTINS: &str = "libnvrtc-builtins.so.13.0";

/// Puts copies of the stand-in in a folder, where they pass for the NVRTCs that they are named as.
fn install(folder: &str, names: &[&str]) {
    let (folder, stand_in) = (Path::new(folder), std::env::var_os(LIBRARY).expect("there is a stand-in"));
    fs::create_dir_all(folder).unwrap();
    names.iter().for_each(|name| _ = fs::copy(&stand_in, folder.join(name)).unwrap());
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-xc", "/dev/null", &format!("-Wl,-soname,{BUILTINS}"), "-o"]);
    assert!(cc.arg(folder.join(BUILTINS)).status().unwrap().success());
}

fn compiles_with(nvrtc: &str) -> Result<()> {
    let device = open()?;
    assert!(device.info().driver.ends_with(nvrtc), "{}", device.info().driver);
    KERNELS.iter().try_for_each(|(_, step)| step(&device).map(drop))
}

/// Opening for kernels and compiling both say why, and what to install, and `auto` goes on.
fn none_suits([cause, wheel]: [&str; 2]) -> Result<()> {
    let refusals = [texelle::open_for_kernels("cuda").map(drop), KERNELS[1].1(&open()?).map(drop)];
    for refusal in refusals {
        let Err(Error::Unavailable { missing, remedy, .. }) = refusal else { panic!("{refusal:?}") };
        assert!(missing.contains(cause) && remedy.contains(wheel), "{missing}: {remedy}");
    }
    assert_ne!(texelle::open("auto")?.info().id, "cuda:0");
    Ok(())
}
