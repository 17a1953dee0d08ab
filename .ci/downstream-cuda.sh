#!/bin/bash
# Checks that a crate outside the workspace still builds when it pins its own CUDA version in cudarc, and can
# hand its stream to Texelle. The versions are the oldest that cudarc knows and one of 12.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
crate=$(mktemp -d)
trap 'rm -rf "$crate"' EXIT
cd "$crate"

mkdir src
cat >Cargo.toml <<EOF
[package]
name = "downstream"
edition = "2024"

[dependencies]
cudarc = { version = "0.19", default-features = false, features = ["std", "driver", "dynamic-loading"] }
texelle = { path = "$root", default-features = false, features = ["cuda", "gl", "external-memory"] }
EOF
cat >src/main.rs <<'EOF'
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
    let device: texelle::AnyDevice = texelle::cuda::CudaDevice::from_stream(&stream)?.into();
    let device: texelle::cuda::CudaDevice = device.try_into()?;
    Ok(device.stream().synchronize()?)
}

const _: () = assert!(cudarc::driver::sys::CUDA_VERSION == include!("../pinned"));
EOF

for version in 11040 12060; do
    echo "$version" >pinned
    env -u CUDARC_CUDA_VERSION cargo check --target-dir "$root/target/downstream" --features "cudarc/cuda-$version"
done
