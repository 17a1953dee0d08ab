"""`texelle.ndimage` against SciPy."""

import inspect
import itertools
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.ndimage
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

from texelle import ndimage

MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "grid-mirror", "wrap", "grid-wrap"]
POLES = [0, 0, 0.172, 0.268, 0.362, 0.431]
INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]


def agree(name: str, *arguments: Any, tolerance: float = 1e-9, **options: Any) -> None:
    ours, theirs = (getattr(module, name)(*arguments, **options) for module in (ndimage, scipy.ndimage))
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=f"{name} {options}")


def test_scipys_own_tests_pass(tmp_path: Path) -> None:
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "in_place_of_scipy"]
    command += ["--pyargs", "scipy.ndimage.tests.test_interpolation", "scipy.ndimage.tests.test_splines"]
    run = subprocess.run(
        command,
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    print(run.stdout[-3000:], run.stderr)
    assert run.returncode == 0
    assert f"that ran: {sorted(ndimage.__all__)}" in run.stdout


@pytest.mark.parametrize("name", ndimage.__all__)
def test_signatures_are_scipys_and_then_the_device(name: str) -> None:
    ours, theirs = (
        [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]
        for module in (ndimage, scipy.ndimage)
    )
    added = ["device", "max_displacement"] if name == "map_coordinates" else ["device"]
    assert ours == [*theirs, *((keyword, inspect.Parameter.KEYWORD_ONLY, None) for keyword in added)]


@pytest.mark.filterwarnings("ignore:It is recommended")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("order", range(6))
def test_each_mode_and_order(mode: str, order: int, random: Generator) -> None:
    for shape, prefilter in itertools.product([(29,), (31, 26), (27, 1, 30)], [True, False]):
        image, count = random.random(shape), len(shape)
        options: dict[str, Any] = {"order": order, "mode": mode, "cval": -1.5, "prefilter": prefilter}
        # SciPy mirrors at the end of its 12 elements of padding. That far out, the prefilter's response to a step
        # has fallen by the twelfth power of its pole.
        padded = mode in ("nearest", "grid-constant") and order > 1 and prefilter
        options["tolerance"] = 1e-8 + padded * 3 * count * POLES[order] ** 12
        moving = np.array(shape) > 1
        agree(
            "map_coordinates", image, random.uniform(-8, 38, (count, 7, 9)) * moving[:, None, None], **options
        )
        agree("shift", image, random.uniform(-4, 4, count) * moving, **options)
        # With 33 and 32 outputs the steps are exact, so SciPy's rounding takes none over an end or a tie.
        agree("zoom", image, np.where(moving, 33 / np.array(shape), 1), **options)
        agree("zoom", image, np.where(moving, 32 / np.array(shape), 1), grid_mode=True, **options)
        matrix = np.eye(count) + random.uniform(-0.3, 0.3, (count, count))
        agree("affine_transform", image, matrix, random.uniform(-3, 3, count), **options)
        if count > 1:
            agree("rotate", image, 33.0, axes=(0, -1), **options)
    if order > 1:
        agree("spline_filter", image, order, mode=mode, tolerance=1e-7)
    agree("spline_filter1d", image, order, 0, mode=mode, tolerance=1e-8)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_round_and_saturate_as_in_scipy(dtype: str, random: Generator) -> None:
    limits = np.iinfo(dtype)
    image = random.integers(max(limits.min, -(2**31)), min(limits.max, 2**31), (20, 23)).astype(dtype)
    agree("shift", image, (0.5, 0), order=1, tolerance=0)
    for order in (0, 1, 3):
        agree("rotate", image, 17, order=order, mode="mirror", tolerance=0)
        agree(
            "shift",
            image.astype(float) * 1.5 * (limits.bits < 64),
            (0.31, 1.27),
            order=order,
            output=dtype,
            tolerance=0,
        )


def test_complex_numbers_and_truth_values(random: Generator) -> None:
    image = random.random((9, 12)) + 1j * random.random((9, 12))
    agree("rotate", image, 20, cval=1 - 2j)
    agree("shift", image.astype(np.complex64), 0.4, tolerance=2e-6)
    assert_array_equal(ndimage.shift(image.real, 0.4, output=complex), ndimage.shift(image.real, 0.4))
    with pytest.warns(UserWarning, match="promoting"):
        assert ndimage.shift(image, 1, output=np.float32).dtype == np.complex64
    mask = random.random((9, 12)) > 0.3
    for order in (0, 1):
        agree("shift", mask, (0.25, -0.75), order=order, tolerance=0)
    assert ndimage.zoom(np.ones((5, 7), bool), 1.7).all()


def test_any_number_of_axes_may_be_left_alone_or_separable(random: Generator) -> None:
    image = random.random((3, 9, 2, 8, 4, 5))
    agree("rotate", image, 25, axes=(1, 3))
    agree("zoom", image, (1, 2, 1, 0.5, 1, 1), order=1)
    agree("shift", image, (0.2, -1.3, 0.4, 0.7, 1, -0.1), mode="mirror", tolerance=1e-8)
    agree("shift", image, (0.2, -1.3, 0.4, 0.7, 1, -0.1), order=0, cval=0.3, output=np.float32)
    matrix = np.diag([1, 0.9, 1, 1.1, 0.8, 1.2])
    matrix[1, 3] = 0.3
    agree("affine_transform", image, matrix, (0, 0.1, 0, 0.2, 0.3, 0.4), order=2, cval=2, tolerance=1e-8)
    with pytest.raises(ValueError, match="6 axes together"):
        ndimage.affine_transform(image, np.ones((6, 6)))
    with pytest.raises(ValueError, match="6 axes together"):
        ndimage.map_coordinates(image, np.zeros((6, 1)))


def test_the_output_may_be_the_input_or_any_view(random: Generator) -> None:
    image = random.random((12, 10))
    wanted = ndimage.shift(image, 1.5)
    for output in (np.empty((12, 10), ">f8"), np.empty((20, 12)).T[::-1, ::2], image):
        assert ndimage.shift(image, 1.5, output=output) is output
        assert_array_equal(output, wanted)


def test_the_last_element_of_a_zoom_is_inside() -> None:
    assert_allclose(ndimage.zoom(np.ones(8), 26 / 8), np.ones(26), rtol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 6}, "order"),
        ({"mode": "edge"}, "mode"),
        ({"shift": (1, 2, 3)}, "3 values"),
        ({"shift": np.nan}, "not finite"),
        ({"output": np.empty(3)}, "output shape"),
    ],
)
def test_errors_are_scipys_and_value_errors(options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message) as caught:
        ndimage.shift(np.ones((4, 4)), **{"shift": 1, **options})
    assert isinstance(caught.value, RuntimeError)
