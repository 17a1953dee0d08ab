"""How a task reads a lazy array: straight from its store, or from the chunks that Dask hands it."""

from __future__ import annotations

import bisect
import itertools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._arrays import Array

Ranges: TypeAlias = Sequence[Sequence[tuple[int, int]]]
"""For each axis, the ranges of indices that are read and laid one after the other."""
Chunks: TypeAlias = dict[tuple[int, ...], Array]
"""Some of an array's chunks, by their places in its grid."""


@dataclass(frozen=True)
class Reader:
    """What a task must know of a Dask array. It is small, and holds no graph."""

    name: str
    edges: tuple[tuple[int, ...], ...]
    """Where the chunks start along each axis, and where the last ends."""
    meta: Array
    """An empty array of the chunks' library and type."""
    store: Any
    """The Zarr array that it was opened from, if tasks slice that."""

    @staticmethod
    def of(array: Array) -> Reader:
        stored = array.dask.get(f"original-{array.name}") if len(array.dask.layers) == 2 else None
        stored = getattr(stored, "value", stored)
        is_zarr = "zarr" in sys.modules and isinstance(stored, sys.modules["zarr"].Array)
        edges = tuple((0, *itertools.accumulate(lengths)) for lengths in array.chunks)
        meta = np.asarray(array._meta) if isinstance(array._meta, np.ndarray) else array._meta
        return Reader(array.name, edges, meta, stored if is_zarr else None)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(edges[-1] for edges in self.edges)

    def places(self, ranges: Ranges) -> Iterator[tuple[int, ...]]:
        """The chunks that a task must be handed to read these ranges."""
        if self.store is not None:
            return iter(())
        return itertools.product(
            *([i for run in runs for i in _under(edges, *run)] for edges, runs in zip(self.edges, ranges))
        )

    def read(self, ranges: Ranges, chunks: Chunks) -> Array:
        """The elements in these ranges. Those of chunks that were not handed over are zero, and must not matter."""
        if self.store is not None and all(len(runs) == 1 for runs in ranges):
            return self.store[tuple(slice(*runs[0]) for runs in ranges)]
        grid = self.edges if self.store is None else [(0, length) for length in self.shape]
        parts = list(itertools.product(*(_parts(edges, runs) for edges, runs in zip(grid, ranges))))
        result = None
        for places, taken, given in (zip(*part) for part in parts):
            chunk = chunks.get(places) if self.store is None else self.store
            if chunk is not None and len(parts) == 1:
                return chunk[taken]
            result = np.zeros_like(self.meta, shape=shape_of(ranges)) if result is None else result
            if chunk is not None:
                result[given] = chunk[taken]
        return result


def shape_of(ranges: Ranges) -> list[int]:
    """The shape of what is read."""
    return [sum(stop - start for start, stop in runs) for runs in ranges]


def _under(edges: Sequence[int], start: int, stop: int) -> range:
    """The chunks that hold a range of an axis."""
    return range(bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, stop))


def _parts(edges: Sequence[int], runs: Sequence[tuple[int, int]]) -> Iterator[tuple[int, slice, slice]]:
    """Each chunk that some ranges meet, what is taken from it, and where that goes."""
    done = 0
    for start, stop in runs:
        for place in _under(edges, start, stop):
            low, high = max(start, edges[place]), min(stop, edges[place + 1])
            yield place, slice(low - edges[place], high - edges[place]), slice(done, done + high - low)
            done += high - low
