"""Where a tensor's memory is, and the stream and allocator that go with it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from .. import _devices
from .._arrays import Home
from .._descriptions import Shape
from .._strided import BYTES, Strided

if TYPE_CHECKING:
    from .._native import Queue

TYPES: dict[str, torch.dtype] = {name: getattr(torch, name) for name in BYTES}
NAMES = {dtype: name for name, dtype in TYPES.items()}


@functools.cache
def gpu_of(place: torch.device) -> int | None:
    """The number of a CUDA device, or `None` for the host."""
    kind = place.type
    if kind not in ("cpu", "cuda"):
        raise ValueError(f"a tensor is on {place}, and Texelle takes those on the CPU or a CUDA GPU")
    return place.index if kind == "cuda" else None


def queue_of(gpu: int | None, device: str | None) -> Queue:
    """The queue for the host's tensors, or that on a GPU's current stream."""
    if gpu is None:
        return _devices.host_queue(device)
    if device is not None:
        _devices.check_gpu(gpu, device)
    return _devices.stream_queue("torch", gpu, torch._C._cuda_getCurrentRawStream(gpu), _allocator)


def _allocator(gpu: int) -> _devices.Allocator:
    place = torch.device("cuda", gpu)

    def allocate(count: int) -> tuple[int, object]:
        # A bare storage is never filled, as `torch.empty` is when algorithms must be deterministic.
        memory = torch.UntypedStorage(count, device=place)  # type: ignore[no-untyped-call]
        return memory.data_ptr(), memory

    return allocate


class Torch(Home):
    """Tensors as plain data, for textures and kernels. The verbs on tensors are operators instead."""

    def __init__(self, place: torch.device) -> None:
        self.gpu, self._place = gpu_of(place), place

    def take(self, values: Any) -> Tensor:
        tensor = torch.as_tensor(values, device=self._place)
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError("textures and kernels have no gradient: detach the tensor, or sample a tensor")
        return tensor.resolve_neg()

    def take_floats(self, values: Any) -> Tensor:
        tensor = self.take(values)
        return tensor if tensor.is_floating_point() else tensor.double()

    def strided(self, array: Tensor) -> Strided:
        return Strided(array.data_ptr(), NAMES[array.dtype], tuple(array.shape), array.stride())

    def empty(self, shape: Shape, dtype: str) -> Tensor:
        return torch.empty(shape, dtype=TYPES[dtype], device=self._place)

    def queue(self, device: str | None) -> Queue:
        return queue_of(self.gpu, device)

    def writes_in_place(self, out: Tensor) -> bool:
        super().writes_in_place(out)
        in_place = self.take(out) is out
        torch.autograd.graph.increment_version(out)
        return in_place
