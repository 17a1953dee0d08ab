"""A row of `texelle bench` in NumPy's terms: axes run z, y, x, and texel centres are integers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[], Any]

PERIOD = 37


@dataclass
class Call:
    """A way to do the work. `read` takes what `run` returned, and gives its texels at flat indices."""

    name: str
    run: Run
    read: Callable[[Any, Array], Array] | None


@cache
def random_points(shape: tuple[int, ...], count: int) -> Array:
    unit = np.random.default_rng(1).random((len(shape), count), np.float32)
    return unit * np.array(shape, np.float32)[:, None] - np.float32(0.5)


@dataclass
class Work:
    """Volumes hold one float a texel, and images four bytes."""

    # "warp", "points", "prefilter" or "mips"
    kind: str
    shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    # From output to source, with the offset as its last column. For mips, that of level 1.
    matrix: Array
    # Of the B-spline: 1 or 3.
    order: int
    exact: bool

    @staticmethod
    def of(row: dict[str, Any]) -> "Work | None":
        name, axes = row["name"], 3 if row["size"][2] > 1 else 2
        kind = "warp" if name.startswith(("rotate", "warp")) else name.partition("/")[0]
        if kind not in ("warp", "points", "prefilter", "mips"):
            return None
        shape = tuple(row["size"][:axes][::-1])
        output_shape, matrix = tuple(n // 2 for n in shape), 2 * np.eye(3, 4)
        if kind == "warp":
            output_shape, matrix = tuple(row["output_size"][:axes][::-1]), np.array(row["matrix"])
        elif kind == "points":
            output_shape = (row["points"],)
        linear = matrix[:axes, :axes][::-1, ::-1]
        offset = matrix[:axes, 3][::-1] + 0.5 * linear.sum(axis=1) - 0.5
        order = 3 if "cubic" in name else 1
        return Work(
            kind, shape, output_shape, np.column_stack([linear, offset]), order, name.endswith("-exact")
        )

    @property
    def is_volume(self) -> bool:
        return len(self.shape) == 3

    @property
    def points(self) -> Array:
        """Indexed [axis, point]."""
        return random_points(self.shape, self.output_shape[0])

    @cached_property
    def tile(self) -> Array:
        """The noise that repeats over the source."""
        rng = np.random.default_rng(0)
        if self.is_volume:
            return rng.random((PERIOD,) * 3, np.float32)
        return rng.integers(0, 256, (PERIOD, PERIOD, 4), np.uint8)

    def source(self, to_device: Callable[[Array], Any] = np.asarray) -> Any:
        """The source, tiled by a library whose arrays are indexed as NumPy's are."""
        data = to_device(self.tile)
        for axis, length in reversed(list(enumerate(self.shape))):
            data = data[(slice(None),) * axis + (to_device(np.arange(length) % PERIOD),)]
        return data

    def positions(self, flat: Array) -> Array:
        """Where outputs sample the source, indexed [axis, output]."""
        if self.kind == "points":
            return self.points[:, flat].astype(np.float64)
        return np.asarray(
            self.matrix @ np.array([*np.unravel_index(flat, self.output_shape), np.ones(len(flat))])
        )

    @cached_property
    def spots(self) -> Array:
        """Flat indices of outputs to check. They sample well inside, since the peers treat edges differently."""
        flat = np.random.default_rng(2).integers(0, prod(self.output_shape), 400)
        at = self.positions(flat)
        return np.asarray(flat[((at > 2) & (at < np.array(self.shape)[:, None] - 3)).all(axis=0)])

    def check(self, found: Array) -> None:
        """Makes sure that a peer did this work and no other. How precisely is its own affair."""
        at, reach = self.positions(self.spots), self.order // 2
        wanted = np.zeros((at.shape[1], 1 if self.is_volume else 4))
        for steps in product(range(-reach, reach + 2), repeat=len(self.shape)):
            tap = np.floor(at).astype(int) + np.array(steps)[:, None]
            d = np.abs(at - tap)
            weights = (
                1 - d if self.order == 1 else np.where(d < 1, 2 / 3 - d**2 * (1 - d / 2), (2 - d) ** 3 / 6)
            )
            wanted += weights.prod(axis=0)[:, None] * self.tile[tuple(tap % PERIOD)].reshape(wanted.shape)
        error = np.abs(found.reshape(wanted.shape) - wanted).max() / (1 if self.is_volume else 255)
        if not error < 0.05:
            raise ValueError(f"its result is {error:.0%} of the range off")


def host_seconds(run: Run, runs: int) -> float:
    start = time.perf_counter()
    for _ in range(runs):
        run()
    return time.perf_counter() - start


def queue_between(start: Any, end: Any, run: Run, runs: int) -> None:
    """Queues runs between two CUDA events, and waits. A run ahead of them keeps the GPU from waiting for Python."""
    run()
    start.record()
    for _ in range(runs):
        run()
    end.record()
    end.synchronize()
