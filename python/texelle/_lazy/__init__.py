"""Calls on Dask and Zarr arrays, which give a Dask graph with a task for each chunk of the result."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from .._arrays import NUMPY, Array, is_cupy, is_lazy
from .._descriptions import PICKING, Description, Resizing, Sampling, Warping, batch_of, result_axes
from .job import Block, Job, as_floats, put_samples
from .reading import Chunks, Reader

Lengths = tuple[int, ...]
"""The lengths of the chunks along one axis."""


def as_dask(array: Array) -> Array:
    """A Dask or Zarr array as a Dask array. Nothing is read."""
    array = array if isinstance(array, da.Array) else da.from_zarr(array)
    if any(math.isnan(length) for length in array.shape):
        raise ValueError("the Dask array's chunks have unknown sizes: call its compute_chunk_sizes() first")
    return array


def read_once(array: Array) -> Array:
    """The array as chunks that tasks share, where each task would slice its store for itself."""
    return array.map_blocks(np.asarray, meta=array._meta) if Reader.of(array).store is not None else array


def run(
    array: Array, how: Description, operands: Sequence[Array], device: str | None, bound: float | None
) -> Array:
    """As `_verbs.run`. `bound` is the caller's `max_displacement`."""
    if isinstance(how, Warping) and operands[0] is not None:
        raise TypeError("with Dask or Zarr arrays, the matrix must be a list or a NumPy array")
    given = operands[-1] if operands else None
    if given is not None and not is_lazy(given) and not is_cupy(given):
        given = NUMPY.take(given)
    source = array if is_lazy(array) else da.from_array(array, -1, asarray=False)
    grid = _result_chunks(source, how, given)
    if 0 in map(sum, grid):
        return da.empty(tuple(map(sum, grid)), dtype=how.dtype)
    if source.size == 0:
        raise ValueError(f"the source, of shape {source.shape}, is empty, and the result is not")

    reader = Reader.of(source)
    # Which chunks a task needs depends on the operand's values, unless it can read the store or there is one chunk.
    blind = (
        given is not None
        and reader.store is None
        and math.prod(source.numblocks[axis] for axis in how.axes) > 1
    )
    if blind and isinstance(how, Sampling) and not is_lazy(given):
        return _at_known_points(source, Job(how, reader, None, device, None), np.asarray(given))
    operand = (
        given if given is None or is_lazy(given) else da.from_array(given, _operand_chunks(how, grid, given))
    )
    job = Job(
        how,
        reader,
        None if operand is None else Reader.of(operand),
        device,
        _bound(how, given, bound) if blind else None,
    )
    _try_out(job)
    joined = None
    if reader.store is None and (shrunk := _chunks_shrunk_alone(source, how)):
        # Dask then moves and keeps only what is left of each chunk.
        grid, joined = shrunk, tuple(grid)
    elif reader.store is None and (given is None or blind):
        grid = _bounded(job, grid)

    name, tasks = f"texelle-{tokenize(source, how, operand, device, bound)}", {}
    operand_name, planner = job.operand and job.operand.name, job.planner()
    for place, block in _blocks(job, grid):
        if reader.store is not None:
            needed = []
        elif given is None or blind:
            [(_, (ranges, _))] = job.boxes(planner, block)
            needed = list(reader.places(job.source_ranges(block, ranges)))
        else:
            needed = list(reader.places(job.source_ranges(block, [[(0, 1)]] * len(how.axes))))
        others = list(job.operand.places(job.operand_ranges(block, job.operand))) if job.operand else []
        keys = [(reader.name, *at) for at in needed] + [(operand_name, *at) for at in others]
        tasks[(name, *place)] = (functools.partial(_compute, job, block, needed, others), keys)
    result = _array(name, tasks, [source] if operand is None else [source, operand], grid, job)
    return result if joined is None else result.rechunk(joined, method="tasks")


def _compute(job: Job, block: Block, needed: list[Any], others: list[Any], chunks: list[Array]) -> Array:
    return job.compute(block, dict(zip(needed, chunks)), dict(zip(others, chunks[len(needed) :])))


def _array(name: str, tasks: dict[Any, Any], inputs: list[Array], grid: list[Lengths], job: Job) -> Array:
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=inputs)
    return da.Array(
        graph, name, tuple(grid), meta=np.empty_like(job.source.meta, job.how.dtype, shape=(0,) * len(grid))
    )


def _result_chunks(source: Array, how: Description, operand: Array) -> list[Lengths]:
    """The result's chunks: those of lazy points or a lazy field that covers it, and else as large as the source's."""
    grid = [lengths for axis, lengths in enumerate(source.chunks) if axis not in how.axes]
    batch = batch_of(how)
    if batch is not None:
        grid[0] = (1,) * batch
    sizes = [source.chunksize[axis] for axis in how.axes]
    if len(sizes) != len(how.shape) or isinstance(how, Sampling):
        sizes = [max(round(math.prod(sizes) ** (1 / max(len(how.shape), 1))), 1)] * len(how.shape)
    own = [_cut(length, size) for length, size in zip(how.shape, sizes)]
    if is_lazy(operand) and not (isinstance(how, Warping) and how.coarse):
        own = list(operand.chunks[batch is not None : -1])
    places = result_axes(how)
    for place in sorted(places):
        grid.insert(place, own[places.index(place)])
    return [tuple(length for length in lengths if length) or (0,) for lengths in grid]


def _chunks_shrunk_alone(source: Array, how: Description) -> list[Lengths] | None:
    """The chunks of a pyramid's level, if each chunk of the source shrinks to one with no help from its neighbours."""
    if not isinstance(how, Resizing) or how.scale is None or how.offset:
        return None
    grid = list(source.chunks)
    for axis, factor in zip(how.axes, map(int, how.scale)):
        if any(length % factor for length in grid[axis][:-1]):
            return None
        grid[axis] = tuple(-(-length // factor) for length in grid[axis])
    return grid if how.sampler.filter in ("box", *PICKING) and all(map(all, grid)) else None


def _cut(length: int, size: int) -> Lengths:
    count, rest = divmod(length, max(size, 1))
    return (max(size, 1),) * count + ((rest,) if rest else ())


def _operand_chunks(how: Description, grid: list[Lengths], operand: Array) -> Any:
    if isinstance(how, Warping) and how.coarse:
        return (*["auto"] * (operand.ndim - 1), -1)
    return (*[1] * (batch_of(how) is not None), *[grid[place] for place in result_axes(how)], -1)


def _bound(how: Description, operand: Array, given: float | None) -> float:
    """How far positions are from where the matrix, or their own index, puts them."""
    if given is None and isinstance(how, Warping) and not is_lazy(operand):
        sizes = np.abs(as_floats(operand * how.field_scale))
        # A spline between control points can pass them by its rounding.
        return float(np.fmax.reduce(sizes, None, initial=0)) * (1 + 1e-5)
    if given is None:
        raise ValueError(
            "lazy points or fields need `max_displacement`, so that each task gets the chunks that it reads, "
            "unless the source is a Zarr array"
        )
    if not 0 <= given < math.inf:
        raise ValueError(f"max_displacement {given} is not a finite number of at least 0")
    if len(how.shape) != len(how.axes) and isinstance(how, Sampling):
        raise ValueError(
            "max_displacement counts from each point's own index, so the points need an axis for each sampled one"
        )
    return float(given)


def _blocks(job: Job, grid: list[Lengths]) -> Iterator[tuple[tuple[int, ...], Block]]:
    """The place and the box of each chunk of the result."""
    places = result_axes(job.how)
    carried = [axis for axis in range(len(grid)) if axis not in places]
    edges = [(0, *itertools.accumulate(lengths)) for lengths in grid]
    for place in itertools.product(*(range(len(lengths)) for lengths in grid)):
        region = [edges[axis][place[axis]] for axis in places], [grid[axis][place[axis]] for axis in places]
        yield place, Block(region, tuple((edges[a][place[a]], edges[a][place[a] + 1]) for a in carried))


def _bounded(job: Job, grid: list[Lengths]) -> list[Lengths]:
    """Smaller chunks if the source shrinks so much that a task would be handed too many of its chunks."""
    places, (_, first) = result_axes(job.how), next(_blocks(job, grid))
    shape = first.region[1]
    middle = first._replace(
        region=([(length - size) // 2 for length, size in zip(job.how.shape, shape)], shape)
    )
    pieces = [region[1] for region, _ in job.boxes(job.planner(*job.limits(middle)), middle)]
    if len(pieces) == 1:
        return grid
    sizes = min(pieces, key=math.prod)
    return [
        _cut(sum(lengths), sizes[places.index(axis)]) if axis in places else lengths
        for axis, lengths in enumerate(grid)
    ]


def _try_out(job: Job) -> None:
    """Computes one element from zeros, so that bad arguments raise now, and not in a worker."""
    readers = [
        reader and dataclasses.replace(reader, store=None, meta=np.empty(0, reader.meta.dtype))
        for reader in (job.source, job.operand)
    ]
    ones: list[Lengths] = [(1,)] * (len(job.source.edges) - len(job.how.axes) + len(job.how.shape))
    assert readers[0] is not None
    Job(job.how, readers[0], readers[1], None, None).compute(next(_blocks(job, ones))[1], {}, {})


def _at_known_points(source: Array, job: Job, points: Array) -> Array:
    """Samples at points in memory, with a task for each group of them that lies close together in the source."""
    how = job.how
    assert isinstance(how, Sampling)
    grid = _result_chunks(source, how, None)
    for axis, length in zip(result_axes(how), how.shape):
        grid[axis] = (length,)
    name, tasks = f"texelle-{tokenize(source, how, points, job.device)}", {}
    for place, block in _blocks(job, grid):
        entry = points if how.batch is None else points[block.carried[0][0] % len(points)]
        listed, groups = entry.reshape(-1, points.shape[-1]), []
        planner = job.planner(*job.limits(block))
        for number, (numbers, read) in enumerate(planner.points(as_floats(listed))):
            groups.append(slice(None) if numbers is None else np.frombuffer(numbers, np.uint32))
            needed = list(job.source.places(job.source_ranges(block, read[0])))
            task = functools.partial(_sample_group, job, block, read, listed[groups[-1]], needed)
            tasks[(f"{name}-group", *place, number)] = (task, [(source.name, *at) for at in needed])
        merge = functools.partial(
            _merge, how, [lengths[index] for lengths, index in zip(grid, place)], groups
        )
        tasks[(name, *place)] = (merge, [(f"{name}-group", *place, number) for number in range(len(groups))])
    return _array(name, tasks, [source], grid, job)


def _sample_group(
    job: Job, block: Block, read: Any, points: Array, needed: list[Any], chunks: list[Array]
) -> Array:
    given: Chunks = dict(zip(needed, chunks))
    return job.sample(block, read, points, given)


def _merge(how: Sampling, shape: list[int], groups: list[Any], samples: list[Array]) -> Array:
    out = np.empty_like(samples[0], order="C", shape=shape)
    for numbers, values in zip(groups, samples):
        put_samples(how, out, numbers, values)
    return out
