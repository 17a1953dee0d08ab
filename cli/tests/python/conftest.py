"""Runs the command that TEXELLE_COMMAND names (default: the debug build) in a scratch folder."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]

# These have too few annotations to be checked against.
nib: Any = nibabel
sitk: Any = SimpleITK

OBLIQUE = np.eye(4)
OBLIQUE[:3, :3] = Rotation.from_rotvec([0.3, -2.0, 0.5]).as_matrix() * [0.5, 2, -3]
OBLIQUE[:3, 3] = [10, -20, 30]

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


def info(path: object, *options: object) -> Any:
    """What `texelle info` tells of a file."""
    return json.loads(subprocess.check_output([COMMAND, "info", "--json", str(path), *map(str, options)]))


def itk_values(path: object) -> Array:
    result: Array = sitk.GetArrayFromImage(sitk.ReadImage(str(path)))
    return result


def assert_same_grid(path: object, image: Any) -> None:
    """Asserts that ITK finds a file on the grid of an image."""
    found = sitk.ReadImage(str(path))
    assert found.GetSize() == image.GetSize()
    for fact in ["GetOrigin", "GetSpacing", "GetDirection"]:
        assert_allclose(getattr(found, fact)(), getattr(image, fact)(), atol=1e-4, err_msg=fact)


def noise(dtype: str, *shape: int) -> Array:
    """Seeded values that span an integer type, or 0 to 100."""
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return (100 * rng.random(shape)).astype(dtype)
    span = np.iinfo(dtype)
    return rng.integers(span.min, span.max, shape, "u8" if dtype == "u8" else "i8", endpoint=True).astype(
        dtype
    )


def outside(*patterns: str) -> pytest.MarkDecorator:
    """Runs a test with the `path` of each file of outside data that matches, and skips it without the data."""
    if DATA is None:
        skip = pytest.mark.skip(reason="TEXELLE_TEST_DATA is not set")
        return pytest.mark.parametrize("path", [pytest.param(None, marks=skip)])
    paths = sorted(path for pattern in patterns for path in DATA.glob(pattern))
    assert paths, f"{DATA} has no {patterns}"
    return pytest.mark.parametrize("path", paths, ids=[str(path.relative_to(DATA)) for path in paths])
