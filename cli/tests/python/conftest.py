"""Runs the command that TEXELLE_COMMAND names (default: the debug build) in a scratch folder."""

import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

Array = NDArray[Any]

BUILT = Path(__file__).resolve().parents[3] / "target/debug/texelle"
COMMAND = Path(os.environ.get("TEXELLE_COMMAND", BUILT)).resolve()
DATA = Path(os.environ["TEXELLE_TEST_DATA"]).resolve() if "TEXELLE_TEST_DATA" in os.environ else None


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def texelle(*arguments: object, status: int = 0) -> str:
    """Runs the command, checks its exit status, and gives its messages."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def output(*arguments: object) -> Array:
    """The array that a command writes to out.npy."""
    texelle(*arguments)
    result: Array = np.load("out.npy")
    return result


def read(path: object, *options: object) -> Array:
    """The values that Texelle reads from a file."""
    return output("convert", path, "out.npy", *options)


def noise(dtype: str, *shape: int) -> Array:
    """Seeded values that span an integer type, or 0 to 100."""
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return (100 * rng.random(shape)).astype(dtype)
    span = np.iinfo(dtype)
    return rng.integers(span.min, span.max, shape, endpoint=True).astype(dtype)


def outside(*patterns: str) -> pytest.MarkDecorator:
    """Runs a test with the `path` of each file of outside data that matches, and skips it without the data."""
    if DATA is None:
        skip = pytest.mark.skip(reason="TEXELLE_TEST_DATA is not set")
        return pytest.mark.parametrize("path", [pytest.param(None, marks=skip)])
    paths = sorted(path for pattern in patterns for path in DATA.glob(pattern))
    assert paths, f"{DATA} has no {patterns}"
    return pytest.mark.parametrize("path", paths, ids=[str(path.relative_to(DATA)) for path in paths])
