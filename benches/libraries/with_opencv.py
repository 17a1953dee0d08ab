"""OpenCV's affine warp, on all cores."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from .work import Call, Work, host_seconds

VERSION = cv2.__version__
seconds = host_seconds


def finish() -> None:
    """Its calls are done when they return."""


def calls(work: Work) -> Iterator[Call]:
    if work.is_volume or work.kind != "warp":
        return
    source, matrix = np.ascontiguousarray(work.source()), np.ascontiguousarray(work.matrix[::-1, [1, 0, 2]])
    output, flags = np.empty((*work.output_shape, 4), np.uint8), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    run = partial(
        cv2.warpAffine, source, matrix, work.output_shape[::-1], output, flags, cv2.BORDER_REPLICATE
    )
    yield Call("warpAffine", run, lambda result, flat: result.reshape(-1, 4)[flat])
