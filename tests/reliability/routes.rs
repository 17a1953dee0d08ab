//! With `TEXELLE_TUNING=small`, the suite's small cases take the routes that large work takes on a GPU.

use std::sync::Mutex;

use texelle::{AnyDevice, Backend, DeviceKind, Result};
use texelle_conformance::{Coverage, Status, select};

use crate::Test;

/// A route, a case that should take it, and a kernel that only this route has.
const ROUTES: [(&str, &str, &str); 10] = [
    ("window", "gradient/large/points/3d/linear", "window"),
    ("scattered", "gradient/large/points/2d/linear", "to_scattered_points"),
    ("sorted", "sample/large/source/several-batches", "unsort"),
    ("prefetched", "warp/large/source/3d/r32float/volume", "prefetched_warp"),
    // Only an image is prefetched from, and a tight texture's image is a mosaic.
    ("mosaic", "tight/warp/large/source/3d/r16unorm/texture", "prefetched_warp"),
    ("staged", "warp/large/slabs/r32float", "staged_warp"),
    ("interleaved", "array/size/many-points", "rearrange"),
    ("blend-down", "resize/large/zoom", "blend_down"),
    ("blend-across", "resize/large/thumbnail", "blend_across"),
    ("strips", "mips/large/2d/rgba8unorm/511x257x1", "strips"),
];

pub fn tests(backend: Backend) -> Vec<Test> {
    let test = |(route, case, kernel): (&str, &'static str, &'static str)| {
        Test::on_device(backend, &format!("routes/{route}"), move |device| {
            passes_with_kernel(device, case, kernel)
        })
        .with(&[("TEXELLE_TUNING", "small"), ("TEXELLE_CACHE_DIR", "")])
        .only_if(|info| info.kind == DeviceKind::Cpu)
    };
    if backend == Backend::OpenCl { ROUTES.map(test).into() } else { Vec::new() }
}

/// All that has been logged.
struct Log(Mutex<String>);

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        *self.0.lock().unwrap() += &format!("{}\n", record.args());
    }

    fn flush(&self) {}
}

fn passes_with_kernel(device: &AnyDevice, case: &str, kernel: &str) -> Result<()> {
    static LOG: Log = Log(Mutex::new(String::new()));
    log::set_logger(&LOG).expect("the test has a process of its own");
    log::set_max_level(log::LevelFilter::Debug);
    let outcome = select(case, Coverage::Pairs)?[0].run(device);
    assert_eq!(outcome.status, Status::Passed, "{}: {}", outcome.name, outcome.message);
    let log = LOG.0.lock().unwrap();
    assert!(
        log.contains(&format!("compiled kernel {kernel:?}")),
        "{} took another route:\n{log}",
        outcome.name
    );
    Ok(())
}
