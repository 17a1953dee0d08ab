//! The conformance cases under Oclgrind, which checks memory accesses, races and API calls.

use std::ffi::{OsString, c_char};
use std::mem::ManuallyDrop;
use std::process::Command;

use texelle::prelude::*;
use texelle::{AnyDevice, Result};
use texelle_conformance::Status;

use crate::driver::Driver;
use crate::{Test, cases};

/// It takes minutes and needs a tool, so it shows as ignored, and is run by name.
pub fn test() -> Test {
    Test::on_driver(Driver::Layer, "oclgrind", no_reports).set_up(with_oclgrind).only_if(|_| false)
}

/// Oclgrind 21.10 takes the scalar limits of an integer vector for vectors, so these widen them first.
const WIDEN_LIMITS: &str = "-DLIKE(a,b)=(__typeof__(+(a)))(b) -Dmin(a,b)=min(+(a),LIKE(a,b)) \
    -Dmax(a,b)=max(+(a),LIKE(a,b)) -Dclamp(a,b,c)=clamp(+(a),LIKE(a,b),LIKE(a,c))";

fn oclgrind() -> OsString {
    std::env::var_os("TEXELLE_OCLGRIND").unwrap_or("/usr/lib/oclgrind/liboclgrind-rt-icd.so".into())
}

fn with_oclgrind(_: &mut Command, test: &mut Command) {
    test.env("OCL_ICD_VENDORS", oclgrind()).env("OCLGRIND_LOG", "reports.txt");
    test.env("OCLGRIND_BUILD_OPTIONS", WIDEN_LIMITS);
    test.envs(["OCLGRIND_CHECK_API", "OCLGRIND_DATA_RACES", "OCLGRIND_NUM_THREADS"].map(|name| (name, "1")));
}

/// Loads Oclgrind, and stops its LLVM from emitting a hint that it cannot interpret.
fn load_oclgrind() -> libloading::Library {
    type Parse = unsafe extern "C" fn(i32, *const *const c_char, *const c_char);
    let options = [c"oclgrind".as_ptr(), c"-use-noalias-intrinsic-during-inlining=false".as_ptr()];
    // SAFETY: it has no preconditions on loading, and this is the type of the function in LLVM's C API.
    unsafe {
        let library = libloading::Library::new(oclgrind()).expect("Oclgrind is installed");
        let parse = library.get::<Parse>("LLVMParseCommandLineOptions").expect("it links to LLVM");
        parse(2, options.as_ptr(), c"".as_ptr());
        library
    }
}

fn no_reports() -> Result<()> {
    /// Cases with more texels than an interpreter has time for.
    const LONG: [&str; 3] = ["queue/", "/large", "/reference/"];
    let _oclgrind = ManuallyDrop::new(load_oclgrind());
    let reports = || std::fs::read_to_string("reports.txt").expect("Oclgrind keeps a log");
    let (device, mut ran, mut failures, mut seen) = (texelle::open("opencl:0")?, 0, 0, 0);
    for case in cases(25, 0)?.iter().filter(|case| !LONG.iter().any(|long| case.name().contains(long))) {
        let (outcome, reports) = (case.run(&device), reports());
        // Its compiler makes a funnel shift of the long division in `tx_kernel_matrices`, and its interpreter has none.
        if outcome.name.contains("/matrices/") && outcome.message.contains("CL_INVALID_KERNEL_NAME") {
            println!("{} is left out, since Oclgrind cannot interpret it", outcome.name);
            continue;
        }
        println!("{} {} in {:.1} s", outcome.name, outcome.status, outcome.seconds);
        ran += u32::from(outcome.status != Status::Skipped);
        if outcome.status.is_failure() || reports.len() > seen {
            eprintln!("{}: {}\n{:.2000}", outcome.name, outcome.message, &reports[seen..]);
            (failures, seen) = (failures + 1, reports.len());
        }
    }
    assert!(ran > 0 && failures == 0, "{failures} of {ran} cases failed or drew a report");
    stray(&device)?;
    assert!(reports().contains("Invalid write"), "Oclgrind missed a planted fault");
    println!("{ran} cases drew no report, and a planted fault did");
    Ok(())
}

/// Writes past the end of an array, which only a simulator may be given.
fn stray(device: &AnyDevice) -> Result<()> {
    assert!(device.info().name.contains("Oclgrind"));
    let body = "volatile int four[4]; four[index] = 1; tx_set(out, 0, four[0]);";
    let kernel =
        Kernel::builder("stray").scalar::<i32>("index").array_mut::<i32>("out").body(body).build()?;
    let mut out = device.volume(Extent::d1(1), Element::of::<i32>())?;
    // SAFETY: Oclgrind checks each access, and leaves out those that it reports.
    unsafe { device.launch(&kernel).scalar("index", 1000i32).array_mut("out", &mut out).run(Extent::d1(1))? };
    device.finish()
}
