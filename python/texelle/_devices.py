"""The devices that this process has opened, and their queues on the streams of tensor libraries."""

import functools
import operator
import os
import sys
from collections.abc import Callable

from . import _native
from ._native import Queue

Allocator = Callable[[int], tuple[int, object]]
"""Takes a count of bytes, and gives their address and an object that frees them."""

_MOST_STREAMS = 256

_opened: dict[str, Queue] = {}
_on_streams: dict[tuple[str, int, int], Queue] = {}


def devices() -> dict[str, str]:
    """Returns what `device=` can name, such as `"cuda:0"` and `"cpu"`, each with its product's name."""
    find_nvrtc()
    return dict(_native.devices())


def set_thread_count(count: int) -> None:
    """Sets how many threads the CPU backend uses in this process. Results do not depend on it.

    0 is the default: `RAYON_NUM_THREADS` if that is set, and else one for each core.
    """
    if operator.index(count) < 0:
        raise ValueError(f"the thread count {count} is negative")
    _native.set_thread_count(min(count, sys.maxsize))


def thread_count() -> int:
    """Returns how many threads the CPU backend uses."""
    return _native.thread_count()


@functools.cache
def find_nvrtc() -> None:
    """Lets the library find CUDA's compiler among Python's packages, where PyTorch and CuPy put it."""
    for folder in [*filter(os.path.isabs, sys.path), sys.prefix]:
        _native.search_for_nvrtc_in(folder)


@functools.cache
def full_name(device: str, for_kernels: bool = False) -> str:
    """Opens a device, and gives the one name that all of its names stand for, such as `cuda:0` for `auto`."""
    _check_name(device)
    find_nvrtc()
    queue, name = _native.open(device, for_kernels)
    _opened.setdefault(name, queue)
    return name


def host_queue(device: str | None) -> Queue:
    """The queue that computes on the host's arrays."""
    return _opened[full_name("cpu" if device is None else device)]


def stream_queue(library: str, gpu: int, stream: int, allocator: Callable[[int], Allocator | None]) -> Queue:
    """The queue on a library's CUDA stream.

    `allocator` gives the library's for that GPU, which keeps the stream alive if it can be destroyed.
    """
    key = (library, gpu, stream)
    queue = _on_streams.get(key)
    if queue is None:
        if len(_on_streams) >= _MOST_STREAMS:
            _on_streams.pop(next(iter(_on_streams.copy())), None)
        queue = _native.on_stream(host_queue(f"cuda:{gpu}"), stream, allocator(gpu))
        queue = _on_streams.setdefault(key, queue)
    return queue


def check_gpu(gpu: int, device: str | None) -> None:
    """Refuses to compute on a GPU's arrays anywhere else."""
    if device not in (None, "auto", "cuda", f"cuda:{gpu}"):
        _check_name(device)
        raise ValueError(
            f"the arrays are on cuda:{gpu}, so they cannot be computed on {device}: move them first"
        )


def _check_name(device: object) -> None:
    if not isinstance(device, str):
        raise TypeError(f"device must be a name such as 'cpu', 'cuda:0' or 'opencl', not {device!r}")
