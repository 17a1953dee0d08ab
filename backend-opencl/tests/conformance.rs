//! The whole suite on an OpenCL device: the first GPU, or else the first of any kind.

use texelle_core::DeviceKind;
use texelle_opencl::OpenClDevice;

fn main() -> std::process::ExitCode {
    let index = OpenClDevice::list().map(|all| all.iter().position(|device| device.kind == DeviceKind::Gpu));
    texelle_conformance::test_main("opencl", index.and_then(|index| OpenClDevice::new(index.unwrap_or(0))))
}
