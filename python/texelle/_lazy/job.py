"""What a task does: it computes one block of a result, in the pieces that the library's planner gives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _native
from .._arrays import Array, dtype_of, is_cupy
from .._descriptions import (
    Description,
    Frame,
    Prefiltering,
    Resizing,
    Rows,
    Sampler,
    Sampling,
    Shape,
    Tile,
    Warping,
    batch_of,
    result_axes,
    result_shape,
)
from .._verbs import run
from .reading import Chunks, Ranges, Reader, shape_of

if TYPE_CHECKING:
    from .._native import Read, Region

MOST_BYTES = 64 << 20
"""What one piece reads of the source, unless that is less than a few of its chunks."""
UNLIMITED = 2**64 - 1


class Block(NamedTuple):
    """A box of the result."""

    region: Region
    """Its origin and shape along the axes of `how.shape`."""
    carried: tuple[tuple[int, int], ...]
    """Its range on each of the other axes. If there is a batch, the first is one entry of it."""


@dataclass(frozen=True)
class Job:
    """A call on lazy arrays. It is the same for all tasks, and they change nothing of it."""

    how: Description
    source: Reader
    operand: Reader | None
    """The points or the field."""
    device: str | None
    max_displacement: float | None
    """If it is set, the chunks of the source that a task is handed rest on it."""

    def planner(self, least: int = UNLIMITED, most: int = UNLIMITED) -> _native.Planner:
        """A planner of the source's reads, within these `limits`. With none, it never cuts."""
        how, sampler = self.how, _native.Sampler(_real(self.how.sampler))
        image, prefilter = (
            (how.image, how.prefilter) if isinstance(how, (Sampling, Warping)) else (None, False)
        )
        return _native.Planner(self.image(), sampler, image is not None, prefilter, least, most)

    def limits(self, block: Block) -> tuple[int, int]:
        """The elements of a chunk along the sampled axes, and the most of those that a piece reads."""
        chunk = math.prod(self.source.edges[axis][1] for axis in self.how.axes)
        each = self.source.meta.dtype.itemsize * math.prod(stop - start for start, stop in block.carried)
        return chunk, max(MOST_BYTES // max(each, 4), 9 * chunk)

    def image(self) -> Shape:
        return getattr(self.how, "image", None) or tuple(self.source.shape[axis] for axis in self.how.axes)

    def boxes(self, planner: _native.Planner, block: Block) -> list[tuple[Region, Read]]:
        """The pieces of a block, where they do not depend on any values."""
        if isinstance(self.how, Resizing):
            return planner.resize(self.how, block.region)
        if isinstance(self.how, Prefiltering):
            return planner.prefilter(block.region)
        return planner.warp(self.rows(block), self.max_displacement or 0.0, block.region)

    def rows(self, block: Block) -> Rows:
        """The matrix of a block. Points are displaced from their own indices."""
        if not isinstance(self.how, Warping) or not self.how.matrices:
            count = len(self.how.axes)
            return tuple(tuple(float(row == column) for column in range(count + 1)) for row in range(count))
        return self.how.matrices[block.carried[0][0] if len(self.how.matrices) > 1 else 0]

    def source_ranges(self, block: Block, sampled: Ranges) -> Ranges:
        """The ranges of all the source's axes, from those of the sampled ones."""
        carried = iter(self._entry(block, self.source) + [[run] for run in block.carried[self._batched() :]])
        axes = self.how.axes
        return [
            sampled[axes.index(axis)] if axis in axes else next(carried)
            for axis in range(len(self.source.edges))
        ]

    def operand_ranges(self, block: Block, operand: Reader) -> Ranges:
        """The part of the points or the field that a block reads."""
        within: Ranges = [[(start, start + length)] for start, length in zip(*block.region)]
        if isinstance(self.how, Warping) and self.how.coarse:
            filter, rows = self.how.coarse
            sampler = _native.Sampler(Sampler(filter))
            planner = _native.Planner(self._grid(operand), sampler, False, False, UNLIMITED, UNLIMITED)
            [(_, (within, _))] = planner.warp(rows, 0.0, block.region)
        return [*self._entry(block, operand), *within, [(0, operand.shape[-1])]]

    def _batched(self) -> bool:
        return batch_of(self.how) is not None

    def _entry(self, block: Block, array: Reader) -> list[Sequence[tuple[int, int]]]:
        return [[block.carried[0] if array.shape[0] > 1 else (0, 1)]] if self._batched() else []

    def _grid(self, operand: Reader) -> Shape:
        return operand.shape[self._batched() : -1]

    def compute(self, block: Block, chunks: Chunks, operand_chunks: Chunks) -> Array:
        """One block of the result."""
        how, planner = self.how, self.planner(*self.limits(block))
        if isinstance(how, (Sampling, Warping)) and how.batch is not None:
            how = how._replace(batch=1)
        if isinstance(how, Warping):
            how = how._replace(matrices=how.matrices and (self.rows(block),))
        lengths = shape_of(self.source_ranges(block, [[(0, 1)]] * len(how.axes)))
        out = np.empty_like(
            self.source.meta, how.dtype, shape=result_shape(how, lengths, tuple(block.region[1]))
        )
        if self.operand is None:
            for region, read in self.boxes(planner, block):
                data, frame = self._sampled(block, read, chunks)
                operands = (None, None) if isinstance(how, Warping) else ()
                tile = Tile(tuple(region[0]), tuple(region[1]), frame)
                run(data, how, *operands, out=out[_within(how, block, region)], device=self.device, tile=tile)
            return out
        ranges = self.operand_ranges(block, self.operand)
        values = self.operand.read(ranges, operand_chunks)
        if isinstance(how, Warping):
            self._displace(how, block, values, ranges, chunks, out)
        elif isinstance(how, Sampling):
            indices = self.max_displacement is not None and np.moveaxis(np.indices(block.region[1]), 0, -1)
            self._check(lambda: _on_host(values) - indices - block.region[0])
            for numbers, read in planner.points(as_floats(values)):
                chosen = slice(None) if numbers is None else np.frombuffer(numbers, np.uint32)
                points = values.reshape(-1, values.shape[-1])[chosen]
                put_samples(how, out, chosen, self.sample(block, read, points, chunks))
        return out

    def sample(self, block: Block, read: Read, points: Array, chunks: Chunks) -> Array:
        """The samples at a list of points, which one read serves."""
        assert isinstance(self.how, Sampling)
        data, frame = self._sampled(block, read, chunks)
        how = self.how._replace(shape=(len(points),), batch=1 if self._batched() else None)
        return run(
            data,
            how,
            points[None] if self._batched() else points,
            device=self.device,
            tile=Tile(source=frame),
        )

    def _displace(
        self, how: Warping, block: Block, field: Array, ranges: Ranges, chunks: Chunks, out: Array
    ) -> None:
        """Fills a block of a warp that follows a field."""
        assert self.operand is not None
        origin, shape = map(tuple, block.region)
        shifts, grid, batch = field, None, (slice(None),) * self._batched()
        if how.coarse:
            grid = Frame(self._grid(self.operand), tuple(runs[0][0] for runs in ranges[len(batch) : -1]))
            axes = tuple(range(len(batch), len(batch) + len(shape)))
            spread = Warping(axes, Sampler(how.coarse[0]), "float32", shape, matrices=(how.coarse[1],))
            shifts = run(field, spread, None, None, tile=Tile(origin, shape, grid))
        shifts = as_floats(shifts * how.field_scale if how.field_scale != 1 else shifts)
        self._check(lambda: shifts)
        planner = self.planner(*self.limits(block))
        for numbers, read in planner.field(self.rows(block), shifts, block.region):
            data, frame = self._sampled(block, read, chunks)
            if numbers is None:
                run(
                    data, how, None, field, out=out, device=self.device, tile=Tile(origin, shape, frame, grid)
                )
                continue
            # The box around the group is computed, and is right at the group's own indices.
            indices = np.unravel_index(np.frombuffer(numbers, np.uint32), shape)
            box = tuple(slice(int(index.min()), int(index.max()) + 1) for index in indices)
            corner = tuple(start + part.start for start, part in zip(origin, box))
            tile = Tile(corner, tuple(part.stop - part.start for part in box), frame, grid)
            piece = run(data, how, None, field if grid else field[batch + box], device=self.device, tile=tile)
            to, of = (np.moveaxis(array, result_axes(how), range(len(shape))) for array in (out, piece))
            to[indices] = of[tuple(index - part.start for index, part in zip(indices, box))]

    def _check(self, displacements: Any) -> None:
        """Refuses displacements that would read chunks which the task was not handed."""
        if self.max_displacement is None:
            return
        sizes, sampler = np.abs(displacements()), self.how.sampler
        # NaN gives the border where there is one, and reads nothing.
        rules = zip(sampler.outside * len(sampler.address), sampler.address)
        bordered = all(outside.startswith("fill") or address == "border" for outside, address in rules)
        largest = np.fmax.reduce(sizes, None, initial=0) if bordered else sizes.max()
        if not largest <= self.max_displacement:
            raise ValueError(f"a displacement of {largest} is over max_displacement, {self.max_displacement}")

    def _sampled(self, block: Block, read: Read, chunks: Chunks) -> tuple[Array, Frame]:
        """What a piece samples, and where that lies in the whole."""
        how, (ranges, spline) = self.how, read
        data = self.source.read(self.source_ranges(block, ranges), chunks)
        frame = Frame(self.image(), tuple(runs[0][0] for runs in ranges), bool(getattr(how, "image", None)))
        if spline is None:
            return data, frame
        (origin, shape), boxes = spline
        sampler = how.sampler if dtype_of(data).startswith("complex") else _real(how.sampler)
        step = Prefiltering(how.axes, sampler, sampler.float_type(dtype_of(data)), tuple(shape))
        coefficients = np.empty_like(data, step.dtype, "C", shape=result_shape(step, data.shape))
        for (start, size), offset in boxes:
            out = coefficients[_index(how.axes, offset, size)]
            run(data, step, out=out, device=self.device, tile=Tile(tuple(start), tuple(size), frame))
        return coefficients, Frame(frame.shape, tuple(origin), spline=True)


def put_samples(how: Sampling, out: Array, numbers: Any, samples: Array) -> None:
    """Stores the samples of the points with these numbers in a result, which is in C's order."""
    first = min(how.axes)
    flat = out.reshape(*samples.shape[:first], -1, *samples.shape[first + 1 :])
    flat[(slice(None),) * first + (numbers,)] = samples


def _index(axes: Shape, origin: Sequence[int], shape: Sequence[int]) -> tuple[slice, ...]:
    """The index of a box along some axes."""
    index = [slice(None)] * (max(axes) + 1)
    for axis, start, length in zip(axes, origin, shape):
        index[axis] = slice(start, start + length)
    return tuple(index)


def _within(how: Description, block: Block, piece: Region) -> tuple[slice, ...]:
    return _index(
        result_axes(how), [start - corner for start, corner in zip(piece[0], block.region[0])], piece[1]
    )


def _real(sampler: Sampler) -> Sampler:
    return sampler._replace(border=tuple(value.real for value in sampler.border))


def _on_host(array: Array) -> Array:
    return array.get() if is_cupy(array) else array


def as_floats(array: Array) -> Array:
    """Positions as the planner takes them. It allows for their rounding."""
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(_on_host(array), np.float32)
