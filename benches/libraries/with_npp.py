"""NPP's affine warp, on CuPy's arrays. It skips outputs that fall outside the source, so it does a little less."""

import ctypes as c
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cupy

from .with_cupy import finish, seconds
from .work import Call, Work

__all__ = ["VERSION", "calls", "finish", "seconds"]

LINEAR = 2


class Size(c.Structure):
    _fields_ = [(name, c.c_int) for name in ("width", "height")]


class Rect(c.Structure):
    _fields_ = [(name, c.c_int) for name in ("x", "y", "width", "height")]


class StreamContext(c.Structure):
    _fields_ = [
        ("stream", c.c_void_p),
        *[(name, c.c_int) for name in ("device", "processors", "processor_threads", "block_threads")],
        ("shared_bytes", c.c_size_t),
        *[(name, c.c_int) for name in ("major", "minor", "stream_flags", "reserved")],
    ]


def load(name: str) -> c.CDLL:
    """A library of the CUDA toolkit, or else the system's."""
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"), "lib64")
    return c.CDLL(str(min(toolkit.glob(f"lib{name}.so*"), default=f"lib{name}.so")), c.RTLD_GLOBAL)


CORE, GEOMETRY = load("nppc"), load("nppig")
CORE.nppGetLibVersion.restype = c.POINTER(c.c_int * 3)
VERSION = ".".join(map(str, CORE.nppGetLibVersion().contents))


def default_stream() -> StreamContext:
    device = cupy.cuda.Device()
    limits = (
        "MultiProcessorCount",
        "MaxThreadsPerMultiProcessor",
        "MaxThreadsPerBlock",
        "MaxSharedMemoryPerBlock",
    )
    major, minor = divmod(int(device.compute_capability), 10)
    return StreamContext(None, device.id, *(device.attributes[name] for name in limits), major, minor, 0, 0)


def calls(work: Work) -> Iterator[Call]:
    if work.is_volume or work.kind != "warp":
        return
    source = cupy.ascontiguousarray(work.source(cupy.asarray))
    output = cupy.zeros((*work.output_shape, 4), cupy.uint8)
    (height, width), (rows, columns) = work.shape, work.output_shape
    matrix = (c.c_double * 6)(*work.matrix[::-1, [1, 0, 2]].ravel())
    origin = (c.c_void_p(source.data.ptr), Size(width, height), 4 * width, Rect(0, 0, width, height))
    target = (c.c_void_p(output.data.ptr), 4 * columns, Rect(0, 0, columns, rows))
    context = default_stream()

    def run() -> Any:
        status = GEOMETRY.nppiWarpAffineBack_8u_C4R_Ctx(*origin, *target, matrix, LINEAR, context)
        if status < 0:
            raise RuntimeError(f"NPP's status is {status}")
        return output

    yield Call(
        "nppiWarpAffineBack_8u_C4R", run, lambda result, flat: result.reshape(-1, 4)[cupy.asarray(flat)].get()
    )
