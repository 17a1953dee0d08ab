//! Compiles the conformance suite's kernels for GPUs that are not here.
//!
//! A test driver passes for the GPU, and keeps each source that the backend gives it while the cases are rehearsed.
//! The vendor's own compiler then takes those. Nothing runs, so this is no evidence of right results.

mod compilers;
mod gpus;

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use texelle::Result;

use self::gpus::{GPUS, Gpu};
use crate::{Test, cases, open};

/// A thread that keeps more than this in memory, for want of registers, is slow enough to mend.
const MOST_SPILLED_BYTES: u32 = 1024;

/// Cases whose kernels are meant not to compile.
const WRONG_ON_PURPOSE: &str = "kernel/error/";

/// These take minutes and need tools, so they show as ignored, and are run by name.
pub fn tests() -> Vec<Test> {
    let real_nvrtc = std::env::var("TEXELLE_NVRTC").unwrap_or("libnvrtc.so.12".into());
    let test = |(index, gpu): (usize, &'static Gpu)| {
        Test::on_driver(gpu.compiler.driver(), &format!("offline/{}", gpu.name), move || compiles(gpu, index))
            // The runtime cannot be asked about a kernel that it has not built.
            .with(&[("CL_KERNEL_WORK_GROUP_SIZE", "1024")])
            .with(&gpu.settings.concat())
            .with(&[("KEEP_SOURCES", folder(gpu).display())])
            .with(&[(compilers::REAL_NVRTC, &real_nvrtc)])
            .only_if(|_| false)
    };
    GPUS.iter().enumerate().map(test).collect()
}

/// It outlasts the test, so that a source that fails can be read.
fn folder(gpu: &Gpu) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("offline").join(gpu.name)
}

fn compiles(gpu: &Gpu, index: usize) -> Result<()> {
    let sources = collect(gpu, index)?;
    let compile = |path: &PathBuf| {
        let spilled = gpu.compiler.compile(path).and_then(|spilled| match spilled {
            0..=MOST_SPILLED_BYTES => Ok(spilled),
            _ => Err(format!("it spills {spilled} bytes a thread")),
        });
        spilled.inspect_err(|log| eprintln!("{}: {log:.2000}\n", path.display())).ok()
    };
    let spills: Vec<_> = sources.par_iter().filter_map(compile).collect();
    assert!(
        spills.len() == sources.len(),
        "{} of {} kernels failed",
        sources.len() - spills.len(),
        sources.len()
    );
    let (spilling, most) = (spills.iter().filter(|&&bytes| bytes > 0).count(), spills.iter().max());
    println!(
        "{} kernels compile; {spilling} spill, at most {} bytes",
        sources.len(),
        most.expect("there are kernels")
    );

    let planted = folder(gpu).join("planted.c");
    fs::write(&planted, fs::read_to_string(&sources[0]).unwrap() + "\nno such type;").unwrap();
    assert!(gpu.compiler.compile(&planted).is_err(), "the compiler missed a planted fault");
    Ok(())
}

/// The files of all distinct sources that the cases ask for. Each GPU gets another slice of them.
fn collect(gpu: &Gpu, index: usize) -> Result<Vec<PathBuf>> {
    fs::remove_dir_all(folder(gpu)).ok();
    fs::create_dir_all(folder(gpu)).unwrap();
    let (device, mut unfinished) = (open()?, 0);
    for case in cases(1, 13 * index)?.iter().filter(|case| !case.name().starts_with(WRONG_ON_PURPOSE)) {
        if let Err(why) = case.rehearse(&device) {
            eprintln!("{}: {why}", case.name());
            unfinished += 1;
        }
    }
    assert!(unfinished == 0, "{unfinished} cases ended early, so their later kernels are missing");
    Ok(fs::read_dir(folder(gpu)).unwrap().map(|file| file.unwrap().path()).collect())
}
