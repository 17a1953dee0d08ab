"""The libraries whose arrays Texelle takes: where an array's memory is, and how to make another like it."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _devices, _native
from ._descriptions import Shape
from ._strided import BYTES, Strided

if TYPE_CHECKING:
    from ._native import Queue, Texels

Array: TypeAlias = Any
"""An array of any library."""

# NumPy takes microseconds to name a type.
_NUMPY_NAMES = {np.dtype(name): name for name in BYTES if name != "bfloat16"}


class Home(ABC):
    """A library and one of its devices."""

    gpu: int | None = None
    """The CUDA device that has the arrays, or `None` for the host."""

    @abstractmethod
    def take(self, values: Any) -> Array:
        """The values as an array of this home that a view can express, with no copy if they are one."""

    @abstractmethod
    def strided(self, array: Array) -> Strided:
        """The memory of an array from `take` or `empty`."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: str) -> Array:
        """A new array in C's order."""

    def queue(self, device: str | None) -> Queue:
        """The queue that computes on these arrays now."""
        return _devices.host_queue(device)

    def take_floats(self, values: Any) -> Array:
        """As `take`, for positions, which may be given as integers."""
        array = self.take(values)
        return array if is_float(dtype_of(array)) else array.astype("float64")

    def writes_in_place(self, out: Array) -> bool:
        """Whether a view can express an array that is to be written. It raises if that is not this home's."""
        if type(home_of(out)) is not type(self) or home_of(out).gpu != self.gpu:
            raise TypeError(
                f"the output is a {type(out).__name__}, not an array of the source's kind and device"
            )
        return True

    def hand_over(self, result: Array) -> Array:
        """A result as the caller gets it."""
        return result


class NumPy(Home):
    def take(self, values: Any) -> Array:
        refuse_gradient("a tensor beside a NumPy array", values)
        array = np.asarray(values)
        return array if self._is_plain(array) else np.array(array, array.dtype.newbyteorder("="), order="C")

    def strided(self, array: Array) -> Strided:
        strides = tuple([stride // array.itemsize for stride in array.strides])
        return Strided(array.ctypes.data, dtype_of(array), array.shape, strides)

    def empty(self, shape: Shape, dtype: str) -> Array:
        return np.empty(shape, dtype)

    def writes_in_place(self, out: Array) -> bool:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"the output is a {type(out).__name__}, and the source is a NumPy array")
        if not out.flags.writeable:
            raise ValueError("the output is read-only")
        return self._is_plain(out)

    @staticmethod
    def _is_plain(array: Array) -> bool:
        whole_strides = all(stride % (array.itemsize or 1) == 0 for stride in array.strides)
        return bool(array.dtype.isnative and array.flags.aligned and whole_strides)


class CuPy(Home):
    gpu: int

    def __init__(self, gpu: int) -> None:
        self.gpu, self._cupy = gpu, sys.modules["cupy"]

    def take(self, values: Any) -> Array:
        with self._cupy.cuda.Device(self.gpu):
            is_foreign = not is_cupy(values) and home_of(values).gpu is not None
            return self._cupy.asarray(self._cupy.from_dlpack(values) if is_foreign else values)

    def strided(self, array: Array) -> Strided:
        if any(stride % array.itemsize for stride in array.strides):
            raise ValueError(f"the strides {array.strides} are not whole elements of {array.dtype}")
        strides = tuple([stride // array.itemsize for stride in array.strides])
        return Strided(array.data.ptr, dtype_of(array), array.shape, strides)

    def empty(self, shape: Shape, dtype: str) -> Array:
        with self._cupy.cuda.Device(self.gpu):
            return self._cupy.empty(shape, dtype)

    def queue(self, device: str | None) -> Queue:
        _devices.check_gpu(self.gpu, device)
        stream = self._cupy.cuda.get_current_stream(self.gpu)

        def allocate(count: int, _kept: object = stream) -> tuple[int, object]:
            memory = self.empty((count,), "uint8")
            return memory.data.ptr, memory

        return _devices.stream_queue("cupy", self.gpu, stream.ptr, lambda _: allocate)


class Resident:
    """What the verbs see of a `Texture`."""

    shape: Shape
    """The shape of the array that it was made of."""
    dtype: str
    """The type that samples of it have by default."""
    device: str
    """The device that holds it, such as `"cuda:0"`."""
    _home: Home
    _texels: Texels
    _dimensions: int


NUMPY = NumPy()


def _is_of(array: object, module: str, kind: str) -> bool:
    """Whether it is of a library's class. The library is not imported to tell."""
    return module in sys.modules and isinstance(array, getattr(sys.modules[module], kind))


def is_tensor(array: object) -> bool:
    """Whether it is PyTorch's."""
    return _is_of(array, "torch", "Tensor")


def is_cupy(array: object) -> bool:
    """Whether it is CuPy's."""
    return _is_of(array, "cupy", "ndarray")


def is_lazy(array: object) -> bool:
    """Whether it is Dask's or Zarr's."""
    return _is_of(array, "dask.array", "Array") or _is_of(array, "zarr", "Array")


def accept(values: Any) -> Array:
    """A caller's values as something with a `shape` and a `dtype`. An array is not copied."""
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    if is_tensor(values) or isinstance(values, Resident) or is_cupy(values):
        return values
    if is_lazy(values):
        from ._lazy import as_dask

        return as_dask(values)
    if isinstance(values, (list, tuple)) and values:
        # Such as the coordinates from `meshgrid`, which NumPy would compute, or take from their GPU and gradient.
        for is_its, library in ((is_tensor, "torch"), (is_cupy, "cupy"), (is_lazy, "dask.array")):
            if all(is_its(item) for item in values):
                items = [accept(item) for item in values]
                if any(item.shape != items[0].shape for item in items):
                    raise ValueError("the arrays in a list must all have one shape")
                return sys.modules[library].stack(items)
    if hasattr(values, "__dlpack__"):
        from ._dlpack import Foreign

        return Foreign.of(values)
    return np.asarray(values)


def home_of(array: Array) -> Home:
    """The home of an array from `accept`."""
    if isinstance(array, np.ndarray):
        return NUMPY
    if is_cupy(array):
        return CuPy(array.device.id)
    if is_tensor(array):
        from ._torch.home import Torch

        return Torch(array.device)
    if is_lazy(array):
        raise TypeError("a Dask or Zarr array cannot be a matrix, or go with a tensor, a texture or a kernel")
    home = getattr(array, "_home", None)
    if not isinstance(home, Home):
        raise TypeError(f"a {type(array).__name__} is not an array that Texelle can write")
    return home


def refuse_gradient(name: str, values: Any) -> None:
    """Raises where reading a tensor's numbers would silently cut it off from its gradient."""
    if is_tensor(values) and values.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError(f"{name} can have no gradient: detach it, or give `warp` or `sample` tensors alone")


def moved_last(array: Array) -> Array:
    """A view of an array from `accept` with its first axis last."""
    order = (*range(1, len(array.shape)), 0)
    return array.permute(order) if is_tensor(array) else array.transpose(order)


def dtype_name(dtype: Any) -> str:
    """The name of a type of any library. It raises `TypeError` if Texelle does not have it."""
    if isinstance(dtype, np.dtype):
        name = _NUMPY_NAMES.get(dtype) or dtype.name
    elif "torch" in sys.modules and isinstance(dtype, sys.modules["torch"].dtype):
        name = str(dtype).removeprefix("torch.")
    else:
        name = dtype if isinstance(dtype, str) and dtype in BYTES else np.dtype(dtype).name
    if name not in BYTES:
        raise TypeError(f"{name} is not a type of number that Texelle has")
    return name


def dtype_of(array: Array) -> str:
    """The name of an array's type. It raises `TypeError` if Texelle does not have it."""
    return dtype_name(array.dtype)


def is_float(dtype: str) -> bool:
    """Whether a type is of real floats."""
    return "float" in dtype


def temporary(home: Home, device: str | None, like: _native.View) -> tuple[_native.Operand, object]:
    """Memory for what lies between two steps, on the device that computes, and what keeps it alive."""
    if home.gpu is None and device is not None and _devices.full_name(device) != "cpu":
        return _native.Buffer(home.queue(device), like), None
    _, dtype, (batch, channels, *shape), (_, channel_stride, *_) = like
    interleaved = abs(channel_stride) == 1
    array = home.empty((batch, *shape, channels) if interleaved else (batch, channels, *shape), dtype)
    address, _, _, strides = home.strided(array)
    strides = (strides[0], strides[-1], *strides[1:-1]) if interleaved else strides
    return (address, dtype, (batch, channels, *shape), strides), array
