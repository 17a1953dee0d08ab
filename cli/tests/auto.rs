//! Which device the command takes when none is named.

use std::process::Command;

use texelle::files::HostTexture;
use texelle::{Format, TextureDesc};

/// What the command tells of its choice, in a folder that has a small picture.
fn choice(arguments: &str, variable: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let picture = HostTexture::from_texels(&TextureDesc::d2(8, 8, Format::R8Unorm), &[7u8; 64]).unwrap();
    picture.save(folder.path().join("in.png")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_texelle"));
    command.current_dir(folder.path()).env("TEXELLE_DEVICE", variable).env("RAYON_NUM_THREADS", "1");
    String::from_utf8(command.arg("-v").args(arguments.split(' ')).output().unwrap().stderr).unwrap()
}

#[test]
fn a_small_exact_job_looks_for_no_gpu() {
    for job in [
        "warp in.png out.png --rotate 30",
        "mips in.png out.ktx2",
        "convert in.png out.npy --format r32float",
    ] {
        let told = choice(job, "");
        assert!(told.contains("opened cpu") && told.contains("no GPU is started"), "{job}: {told}");
        assert!(!told.contains("passing over") && !told.contains("error"), "{job}: {told}");
    }
}

#[test]
fn a_long_job_the_hardware_s_filter_and_a_named_device_do() {
    for (job, variable) in [
        ("warp in.png out.npy --size 4000x4000 --filter catmull-rom --anisotropy 16 --memory 1", ""),
        ("warp in.png out.png --precision hardware", ""),
        ("warp in.png out.png --device cuda", ""),
        ("warp in.png out.png", "cuda"),
    ] {
        let told = choice(job, variable).to_lowercase();
        assert!(told.contains("cuda") && !told.contains("no gpu is started"), "{job}: {told}");
    }
}
