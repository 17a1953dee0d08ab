#!/bin/bash
# Uses Texelle from outside the checkout: packages the published crates, runs the README's program against the
# last commit by its git URL and against the packages, with each backend alone, and installs the command.
# It needs an OpenCL runtime.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

fail() {
    echo "$*" >&2
    exit 1
}

# The builds below compile every package, which is all that cargo's own check would do.
cd "$root"
cargo package --workspace --exclude texelle-tests --exclude texelle-python --no-verify --allow-dirty --target-dir "$scratch"

cd "$scratch"
echo '[patch.crates-io]' >packages.toml
for archive in package/*.crate; do
    tar -xzf "$archive"
    folder=$(basename "$archive" .crate)
    for licence in LICENSE-APACHE LICENSE-MIT; do
        cmp "$root/$licence" "$folder/$licence"
    done
    [[ $folder == texelle-cli-* ]] || echo "${folder%-*}.path = \"$scratch/$folder\"" >>packages.toml
done
diff -r "$root/backend-common/kernels" texelle-common-*/kernels

# Takes the crate's name, where Texelle comes from, and arguments for cargo.
run_readme() {
    local name=$1 source=$2
    shift 2
    mkdir -p "$scratch/$name/src"
    cd "$scratch/$name"
    awk '/^```/ && inside { exit } inside; /^```rust/ { inside = 1 }' "$root/README.md" >src/main.rs
    cat >Cargo.toml <<END
[package]
name = "$name"
edition = "2024"

[dependencies]
texelle = { $source, default-features = false }
END
    TEXELLE_DEVICE=cpu cargo run "$@" --features texelle/cpu
    TEXELLE_DEVICE=opencl:0 cargo run "$@" --features texelle/opencl

    # Without a GPU, the program must end with an error, which is status 1, and not with a panic.
    cargo build "$@" --features texelle/cuda
    local status=0
    TEXELLE_DEVICE=cuda "$CARGO_TARGET_DIR/debug/$name" 2>errors || status=$?
    cat errors
    ((status == 0)) || { ((status == 1)) && grep -q Unavailable errors; } || fail "$name: status $status on CUDA"
}

# A repository of its own, because cargo cannot fetch from a shallow clone.
git init -q repository
git -C "$root" archive HEAD | tar -xC repository
git -C repository add --all
git -C repository -c user.name=ci -c user.email=ci@localhost commit -qm Texelle

run_readme from-git "git = \"file://$scratch/repository\""
run_readme from-packages 'version = "*"' --config "$scratch/packages.toml"

# A folder of its own for the binary, which would otherwise replace the workspace's `texelle` under its tests.
cd "$scratch"
cargo install --path texelle-cli-* --root installed --config packages.toml \
    --profile installed --config 'profile.installed.inherits = "dev"'
installed/bin/texelle conform --device cpu copy/
