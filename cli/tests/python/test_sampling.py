"""Sampling and warping through the command give SciPy's results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from .conftest import Array, noise, output

MODES = {"edge": "nearest", "border": "grid-constant", "repeat": "grid-wrap", "mirror": "reflect"}
FILTERS = {"nearest": (0, False), "linear": (1, False), "bspline": (3, False), "cubic": (3, True)}

VOLUME = noise("f4", 9, 10, 12)
POINTS = (noise("f4", 200, 3) / 100 * [18, 16, 15] - 3).astype("f4")

# 1e-5 of the range, which the border of −50 widens to 150.
TOLERANCE = 1.5e-3


def scipy_sample(volume: Array, points: Array, name: str = "linear", address: str = "edge") -> Array:
    order, prefilter = FILTERS[name]
    indices = np.moveaxis(points.astype("f8"), -1, 0)[::-1] - 0.5
    result: Array = ndimage.map_coordinates(
        volume.astype("f8"), indices, order=order, mode=MODES[address], cval=-50, prefilter=prefilter
    )
    return result


def centres(*shape: int) -> Array:
    return np.moveaxis(np.indices(shape)[::-1], 0, -1) + 0.5


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder: None) -> None:
    np.save("volume.npy", VOLUME)
    np.save("points.npy", POINTS)


@pytest.mark.parametrize("address", MODES)
@pytest.mark.parametrize("name", FILTERS)
def test_sample(name: str, address: str) -> None:
    options = ["--filter", name, "--address", address, "--border", "-50"]
    values = output("sample", "volume.npy", "points.npy", "out.npy", *options)
    assert_allclose(values, scipy_sample(VOLUME, POINTS, name, address), atol=TOLERANCE)


def test_gradients_follow_the_channels() -> None:
    np.save("pair.npy", np.stack([VOLUME, -2 * VOLUME], axis=-1))
    slopes = output(
        *["sample", "pair.npy", "points.npy", "out.npy", "--channels", "--filter", "cubic", "--gradient"]
    )
    ahead, behind = (
        scipy_sample(VOLUME, POINTS[:, None] + step * np.eye(3), "cubic") for step in (1e-4, -1e-4)
    )
    assert_allclose(slopes, (ahead - behind)[:, None] / 2e-4 * [[1], [-2]], atol=4 * TOLERANCE)


@pytest.mark.parametrize("name", ["linear", "cubic"])
def test_warp_through_a_field(name: str) -> None:
    np.save("field.npy", field := noise("f8", 4, 5, 6, 3) / 25 - 2)
    values = output(
        "warp", "volume.npy", "out.npy", "--field", "field.npy", "--filter", name, "--address", "edge"
    )
    assert_allclose(values, scipy_sample(VOLUME, centres(4, 5, 6) + field, name), atol=TOLERANCE)


def test_warp_through_a_homography() -> None:
    np.save("image.npy", VOLUME[0])
    matrix = np.array([[-1, 0.25, 11], [0.125, 1, -1], [0.015625, 0.03125, 1]])
    values = output(
        "warp",
        "image.npy",
        "out.npy",
        "--matrix",
        ",".join(map(str, matrix.flat)),
        "--size",
        "7x8",
        "--address",
        "edge",
    )
    mapped = centres(8, 7) @ matrix[:, :2].T + matrix[:, 2]
    assert_allclose(values, scipy_sample(VOLUME[0], mapped[..., :2] / mapped[..., 2:]), atol=TOLERANCE)


def test_rotation_is_counter_clockwise_about_z() -> None:
    values = output("warp", "volume.npy", "out.npy", "--rotate", 90, "--size", "10x12x9")
    assert_array_equal(values, np.rot90(VOLUME, axes=(1, 2)))
