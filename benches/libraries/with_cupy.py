"""CuPy's `ndimage`, with results in arrays that exist."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cupy
from cupyx.scipy import ndimage

from .work import Array, Call, Run, Work, queue_between

VERSION = cupy.__version__


def finish() -> None:
    cupy.cuda.Device().synchronize()


def seconds(run: Run, runs: int) -> float:
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    queue_between(start, end, run, runs)
    return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3


def read(result: Any, flat: Array) -> Any:
    return result.ravel()[cupy.asarray(flat)].get()


def calls(work: Work) -> Iterator[Call]:
    if not work.is_volume or work.kind == "mips":
        return
    source = cupy.ascontiguousarray(work.source(cupy.asarray))
    if work.kind == "prefilter":
        run = partial(ndimage.spline_filter, source, 3, output=cupy.empty_like(source), mode="nearest")
        yield Call("spline_filter", run, None)
        return

    output = cupy.empty(work.output_shape, cupy.float32)
    options = {"output": output, "order": work.order, "mode": "nearest", "prefilter": False}
    if work.kind == "points":
        yield Call(
            "map_coordinates",
            partial(ndimage.map_coordinates, source, cupy.asarray(work.points), **options),
            read,
        )
        return
    square = cupy.asarray([*work.matrix.tolist(), [0, 0, 0, 1]], cupy.float32)
    run = partial(ndimage.affine_transform, source, square, output_shape=work.output_shape, **options)
    yield Call("affine_transform", run, read)
    if work.order == 1 and not work.exact:
        yield Call("affine_transform, texture_memory", partial(run, texture_memory=True), read)
