//! The whole suite.

fn main() -> std::process::ExitCode {
    texelle_conformance::test_main("staged", Ok(texelle_staged::StagedDevice::new()))
}
