//! The whole suite on the first CUDA device.

fn main() -> std::process::ExitCode {
    texelle_conformance::test_main("cuda", texelle_cuda::CudaDevice::new(0))
}
