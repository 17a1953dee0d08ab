"""SciPy's `ndimage`, which uses one thread."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy
from scipy import ndimage

from .work import Call, Work, host_seconds

VERSION = scipy.__version__
seconds = host_seconds


def finish() -> None:
    """Its calls are done when they return."""


def calls(work: Work) -> Iterator[Call]:
    if not work.is_volume or work.kind == "mips":
        return
    source = np.ascontiguousarray(work.source())
    if work.kind == "prefilter":
        run = partial(ndimage.spline_filter, source, 3, output=np.empty_like(source), mode="nearest")
        yield Call("spline_filter", run, None)
        return
    options = {"output": np.empty(work.output_shape, np.float32), "order": work.order, "mode": "nearest"}
    if work.kind == "points":
        run = partial(ndimage.map_coordinates, source, work.points)
    else:
        run = partial(ndimage.affine_transform, source, work.matrix, output_shape=work.output_shape)
    yield Call(run.func.__name__, partial(run, prefilter=False, **options), np.take)
