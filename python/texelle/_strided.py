"""Arrays as an address and strides, and how any number of axes folds into the five that the library has."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ._descriptions import MOST_AXES, MOST_LENGTH, Shape

if TYPE_CHECKING:
    from ._native import View

BYTES = {f"{kind}{8 * size}": size for kind in ("int", "uint") for size in (1, 2, 4, 8)}
BYTES |= {
    "bool": 1,
    "float16": 2,
    "bfloat16": 2,
    "float32": 4,
    "float64": 8,
    "complex64": 8,
    "complex128": 16,
}


class Strided(NamedTuple):
    """The memory of an array, which something else keeps alive. Strides count elements."""

    address: int
    dtype: str
    shape: Shape
    strides: Shape

    def overlaps(self, other: Strided) -> bool:
        """Whether the two may share a byte."""
        (low, high), (other_low, other_high) = self._bounds(), other._bounds()
        return low < other_high and other_low < high

    def _bounds(self) -> tuple[int, int]:
        size = BYTES[self.dtype]
        reaches = [(length - 1) * stride * size for length, stride in zip(self.shape, self.strides)]
        low = self.address + sum(reach for reach in reaches if reach < 0)
        return low, low + sum(map(abs, reaches)) + size

    def is_packed(self) -> bool:
        """Whether it is in C's order, with no gaps."""
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, packed_strides(self.shape)))


class Run(NamedTuple):
    """An axis of several arrays at once: its length, and its stride in each."""

    length: int
    strides: Shape


def packed_strides(shape: Sequence[int]) -> Shape:
    """The strides of an array in C's order, with no gaps."""
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def merged(runs: Sequence[Run]) -> list[Run]:
    """As few axes as reach the same elements, outermost first in the last array."""
    joined: list[Run] = []
    for run in sorted((run for run in runs if run.length != 1), key=lambda run: -abs(run.strides[-1])):
        follows = joined and joined[-1].strides == tuple(run.length * stride for stride in run.strides)
        if follows and joined[-1].length * run.length <= MOST_LENGTH:
            joined[-1] = Run(joined[-1].length * run.length, run.strides)
        else:
            joined.append(run)
    return joined


def longest(runs: Sequence[Run], count: int, arrays: int) -> tuple[list[Run], list[Run]]:
    """The `count` longest axes in their order, after axes of length 1 if there are too few; and the others."""
    chosen = sorted(sorted(range(len(runs)), key=lambda index: -runs[index].length)[:count])
    kept = [Run(1, (0,) * arrays)] * (count - len(chosen)) + [runs[index] for index in chosen]
    return kept, [run for index, run in enumerate(runs) if index not in chosen]


def at_most_three(runs: Sequence[Run], arrays: int) -> tuple[list[Run], list[Run]]:
    """One to three axes that a native call can take, and those that are left to a loop."""
    if 1 <= len(runs) <= MOST_AXES:
        return list(runs), []
    runs = merged(runs)
    return longest(runs, min(max(len(runs), 1), MOST_AXES), arrays)


def offsets(loops: Sequence[Run], arrays: int) -> Iterator[list[int]]:
    """For each index of the axes, how many elements it is into each array."""
    for index in itertools.product(*[range(run.length) for run in loops]):
        yield [sum([i * run.strides[array] for i, run in zip(index, loops)]) for array in range(arrays)]


def view(array: Strided, offset: int, shape: Shape, strides: Shape) -> View:
    """Some of an array's elements as the native module takes them."""
    if max(shape) > MOST_LENGTH:
        raise ValueError(f"an axis of length {max(shape)} is over the limit of {MOST_LENGTH}")
    dtype = "uint8" if array.dtype == "bool" else array.dtype
    return array.address + offset * BYTES[dtype], dtype, shape, strides


def records(address: int, dtype: str, shape: Shape, strides: Shape, x_last: bool) -> View:
    """Points or displacements, `(batch, *shape, numbers)`, with their numbers as channels that start with x."""
    (batch, *lengths, count), (batch_stride, *steps, step) = shape, strides
    if x_last:
        address, step = address + (count - 1) * step * BYTES[dtype], -step
    return address, dtype, (batch, count, *lengths), (batch_stride, step, *steps)


def one_channel(address: int, dtype: str, shape: Shape, strides: Shape) -> View:
    """Matrices, `(batch, rows, columns)`, as images of one channel."""
    (batch, *lengths), (batch_stride, *steps) = shape, strides
    return address, dtype, (batch, 1, *lengths), (batch_stride, 0, *steps)
