//! The whole suite on the CPU backend.

fn main() -> std::process::ExitCode {
    texelle_conformance::test_main("cpu", Ok(texelle_cpu::CpuDevice::new()))
}
