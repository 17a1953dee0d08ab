#!/bin/bash
# Uses the Python package from outside the checkout: installs it from a wheel, and from the last commit by its git URL,
# each into an environment that has only NumPy beside it, and runs the README's example and the command there.
#
#     .ci/wheel.sh PYTHON    an interpreter that has maturin
set -euo pipefail

python=$1
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target} MATURIN_PEP517_ARGS="--profile dev"
unset PYO3_NO_PYTHON PYTHONPATH

cd "$root"
"$python" -m maturin build --profile dev --out "$scratch"

# A repository of its own, because pip cannot fetch from a shallow clone.
cd "$scratch"
git init -q repository
git -C "$root" archive HEAD | tar -xC repository
git -C repository add --all
git -C repository -c user.name=ci -c user.email=ci@localhost commit -qm Texelle
awk '/^```/ && inside { exit } inside; /^```python/ { inside = 1 }' "$root/README.md" >example.py
grep -q texelle example.py

for source in texelle-*-cp311-abi3-*.whl "git+file://$scratch/repository"; do
    python3 -m venv --clear environment
    environment/bin/pip install -q "$source"
    diff <(environment/bin/pip freeze | grep -o '^[a-z]*') <(printf 'numpy\ntexelle\n')
    test -e environment/lib/python3*/site-packages/texelle/py.typed
    environment/bin/python example.py
    environment/bin/texelle conform --device cpu mips/worked/
done
