"""Fixtures. A test that needs a GPU or a library that is absent shows as skipped.

`TEXELLE_REQUIRE` lists, with commas, those whose absence is a failure instead: `opencl`, `cuda`, `torch`, `cupy`.
"""

import importlib.util
import os

import numpy as np
import pytest

import texelle


def need(what: str, present: bool) -> None:
    if not present:
        (pytest.fail if what in os.environ.get("TEXELLE_REQUIRE", "").split(",") else pytest.skip)(
            f"no {what}"
        )


def pytest_runtest_setup(item: pytest.Item) -> None:
    for mark in item.iter_markers("needs"):
        for what in mark.args:
            if what in ("opencl", "cuda"):
                need(what, f"{what}:0" in texelle.devices())
            else:
                need(what, importlib.util.find_spec(what) is not None)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "needs(*names): the backends and libraries that a test cannot do without"
    )


@pytest.fixture
def random() -> np.random.Generator:
    return np.random.default_rng(7)


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.needs(name)) for name in ("opencl", "cuda")])
def gpu(request: pytest.FixtureRequest) -> str:
    """Each backend that runs kernels."""
    return str(request.param)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.needs("cuda"))])
def place(request: pytest.FixtureRequest) -> str:
    """Each place for tensors."""
    return str(request.param)
