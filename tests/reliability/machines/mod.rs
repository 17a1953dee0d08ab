//! The machines that users have, as far as the test drivers can pass for them.

mod cuda;
mod nvrtc;
mod opencl;

use crate::Test;
use crate::driver::Driver;

pub fn tests(driver: Driver) -> Vec<Test> {
    match driver {
        Driver::StandIn => cuda::tests().into_iter().chain(nvrtc::tests()).collect(),
        Driver::Layer => opencl::tests(),
    }
}

/// Whether a library with this in its name is in the process.
fn is_loaded(name: &str) -> bool {
    std::fs::read_to_string("/proc/self/maps").expect("this is Linux").contains(name)
}
