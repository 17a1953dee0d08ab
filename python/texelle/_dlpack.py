"""The arrays of any other library, such as JAX, which come and go by DLPack."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _devices, _native
from ._arrays import NUMPY, Array, Home, accept, is_float
from ._descriptions import Shape
from ._strided import BYTES, Strided, packed_strides

if TYPE_CHECKING:
    from ._native import Queue

# The numbers of `dlpack.h`.
_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}
_TYPES = {name: (_CODES[name.rstrip("0123456789")], 8 * size) for name, size in BYTES.items()}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_DEFAULT_STREAM = 1


class Foreign:
    """Another library's array, or a result on its way there."""

    def __init__(self, home: Guest, memory: Strided, owner: object) -> None:
        self._home, self.memory, self._owner = home, memory, owner
        self.shape, self.dtype = memory.shape, memory.dtype

    @staticmethod
    def of(array: Any) -> Foreign:
        """A view of any array that has `__dlpack__`."""
        if isinstance(array, Foreign):
            return array
        kind, index = array.__dlpack_device__()
        if kind not in (_CPU, _PINNED, _CUDA, _MANAGED):
            raise ValueError(
                f"the array is on a device of DLPack's type {kind}, not on the host or a CUDA GPU"
            )
        gpu = index if kind in (_CUDA, _MANAGED) else None
        stream = None if gpu is None else _DEFAULT_STREAM
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            capsule = array.__dlpack__(stream=stream)
        address, code, shape, strides = _native.describe_capsule(capsule)
        if code not in _NAMES:
            raise TypeError(
                f"DLPack's type {code[0]} of {code[1]} bits is not a type of number that Texelle has"
            )
        memory = Strided(address, _NAMES[code], tuple(shape), tuple(strides or packed_strides(shape)))
        return Foreign(Guest(gpu, _importer(array, gpu)), memory, capsule)

    def transpose(self, order: Shape) -> Foreign:
        shape, strides = (tuple(each[axis] for axis in order) for each in (self.shape, self.memory.strides))
        return Foreign(self._home, self.memory._replace(shape=shape, strides=strides), self)

    def __getitem__(self, index: None) -> Foreign:
        """With one more axis in front."""
        shape, strides = (1, *self.shape), (0, *self.memory.strides)
        return Foreign(self._home, self.memory._replace(shape=shape, strides=strides), self)

    @property
    def real(self) -> Foreign:
        return self._part(0)

    @property
    def imag(self) -> Foreign:
        return self._part(1)

    def _part(self, index: int) -> Foreign:
        size, strides = BYTES[self.dtype] // 2, tuple(2 * stride for stride in self.memory.strides)
        memory = Strided(self.memory.address + index * size, f"float{8 * size}", self.shape, strides)
        return Foreign(self._home, memory, self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(np.from_dlpack(self), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0) if self._home.gpu is None else (_CUDA, self._home.gpu)

    def __dlpack__(self, **_: object) -> Any:
        address, dtype, shape, strides = self.memory
        return _native.make_capsule((address, _TYPES[dtype], shape, strides), self.__dlpack_device__(), self)


def _importer(array: Any, gpu: int | None) -> Callable[[Any], Array]:
    """The `from_dlpack` of the array's library. If it has none, results are NumPy's, or on a GPU stay `Foreign`."""
    namespace = array.__array_namespace__() if hasattr(array, "__array_namespace__") else None
    for library in (namespace, type(array), sys.modules.get(type(array).__module__.partition(".")[0])):
        if callable(importer := getattr(library, "from_dlpack", None)):
            return importer  # type: ignore[no-any-return]
    return np.from_dlpack if gpu is None else lambda result: result


class Guest(Home):
    """A library whose streams and allocator are unknown. Its GPU work goes on the default stream, and is waited for."""

    def __init__(self, gpu: int | None, importer: Callable[[Foreign], Array]) -> None:
        self.gpu, self._importer = gpu, importer

    def take(self, values: Any) -> Array:
        array = accept(values)
        array = Foreign.of(NUMPY.take(array) if isinstance(array, np.ndarray) else array)
        if array._home.gpu != self.gpu:
            raise ValueError("the arrays of a call must all be on one device")
        return array

    def take_floats(self, values: Any) -> Array:
        array = self.take(values)
        if is_float(array.dtype):
            return array
        if self.gpu is not None:
            raise TypeError(f"positions on a GPU must be floats, not {array.dtype}")
        return self.take(np.asarray(array, np.float64))

    def strided(self, array: Array) -> Strided:
        return Foreign.of(array).memory

    def empty(self, shape: Shape, dtype: str) -> Array:
        # As words of 8 bytes, which suit every type.
        words = math.prod(shape) * BYTES[dtype] // 8 + 1
        owner: Any
        if self.gpu is None:
            owner = np.empty(words, np.uint64)
            address = owner.ctypes.data
        else:
            owner = _native.Buffer(self.queue(None), (0, "uint64", (1, 1, words), (0, 0, 1)))
            address = owner.address()
        return Foreign(self, Strided(address, dtype, shape, packed_strides(shape)), owner)

    def queue(self, device: str | None) -> Queue:
        if self.gpu is None:
            return super().queue(device)
        _devices.check_gpu(self.gpu, device)
        return _devices.stream_queue("dlpack", self.gpu, 0, lambda _: None)

    def writes_in_place(self, out: Array) -> bool:
        # A capsule need not tell that its array is immutable, as all of JAX's are.
        raise TypeError(
            "an array that comes by DLPack may be read-only: write to NumPy's, PyTorch's or CuPy's"
        )

    def hand_over(self, result: Array) -> Array:
        if self.gpu is not None:
            self.queue(None).finish()
        return self._importer(result)
