"""`Kernel`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as check
from . import _devices, _native
from ._arrays import NUMPY, Array, Home, Resident, accept, home_of
from ._descriptions import MOST_AXES, Sampler, Shape
from ._strided import BYTES, Strided
from ._texture import Texture, texel_of

_NUMBERS = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "tx_i64": "int64",
    "tx_u64": "uint64",
    "float": "float32",
    "double": "float64",
}
_TYPED = re.compile(rf"(const )?(({'|'.join(_NUMBERS)})([2-4](?:x[2-4])?)?) ?(\*)?")
_SAMPLER = {"filter": "linear", "mode": "edge", "border": 0.0, "precision": "exact"}


class _Binding(NamedTuple):
    name: str
    kind: str
    """The method of Rust's `KernelBuilder` that declares it."""
    type: str = ""
    dtype: str = ""
    shape: Shape = ()
    """The numbers in one value."""

    @staticmethod
    def parse(name: str, text: str) -> _Binding:
        if text in ("sampled", "output", "splat"):
            return _Binding(name, text)
        match = _TYPED.fullmatch(text)
        if match is None:
            raise ValueError(
                f"binding {name!r} is {text!r}, not sampled, output, splat, or a type such as float3 or int*"
            )
        const, whole, number, lengths, pointer = match.groups()
        kind = ("array" if const else "array_mut") if pointer else ("constant" if const else "scalar")
        return _Binding(
            name, kind, whole, _NUMBERS[number], tuple(map(int, lengths.split("x"))) if lengths else ()
        )

    @property
    def is_value(self) -> bool:
        return self.kind in ("scalar", "constant")

    @property
    def is_written(self) -> bool:
        return self.kind in ("output", "splat", "array_mut")

    def value(self, given: Any) -> bytes:
        values = np.asarray(given)
        if values.shape != self.shape or values.dtype.kind not in (
            "biuf" if "float" in self.dtype else "biu"
        ):
            raise TypeError(f"{self.name} takes one {self.type}, not {given!r}")
        stored = values.astype(self.dtype)
        if "int" in self.dtype and (stored != values).any():
            raise ValueError(f"{self.name} is a {self.type}, which cannot hold {given!r}")
        return stored.tobytes()

    def packed(self, array: Strided, channels: bool) -> _native.Packed:
        item = self.shape if self.type else array.shape[-1:] if channels else ()
        shape = array.shape[: len(array.shape) - len(item)]
        if self.type and (array.dtype, array.shape[len(shape) :]) != (self.dtype, item):
            wanted = f"{self.dtype} whose shape ends in {item}" if item else self.dtype
            raise TypeError(
                f"{self.name} takes an array of {wanted}, not {array.dtype} of shape {array.shape}"
            )
        if not 1 <= len(shape) <= MOST_AXES or 0 in shape or not array.is_packed():
            raise ValueError(
                f"{self.name} must have 1 to {MOST_AXES} axes, none empty, in C's order with no gaps"
            )
        texel = None if self.type else texel_of(array.dtype, math.prod(item))
        return array.address, check.lengths(self.name, shape), BYTES[array.dtype] * math.prod(item), texel


class Kernel:
    """A kernel in Texelle's dialect of C, which runs on CUDA and OpenCL. `docs/kernels.md` describes the dialect.

    The source is C, so it keeps the dialect's order of axes, x first, and its centres at `i + 0.5`. It must stay
    within its own local arrays, reach each barrier with all threads of a group, and end.

    Args:
        body: The statements that each thread runs.
        bindings: What each of the body's variables is. `sampled` and `output` are textures or arrays of
            texels, and `splat` is an array of `float32` to add to. A type such as `float`, `int2` or
            `float3x4` is a value, and `const int` one that is compiled in. `const float*` is an array to
            read, and `float*` one to write too.
        helpers: Functions and macros for the body.
        name: What errors and profilers call it.
        group: The shape of a group of threads, in NumPy's order. By default Texelle picks one.
    """

    def __init__(
        self,
        body: str,
        bindings: Mapping[str, str],
        *,
        helpers: str = "",
        name: str = "python_kernel",
        group: Sequence[int] | None = None,
    ) -> None:
        self._bindings = [_Binding.parse(*binding) for binding in bindings.items()]
        if "device" in bindings:
            raise ValueError("a binding cannot be called device, which is an option of the call")
        declared = [(binding.name, binding.kind, binding.type) for binding in self._bindings]
        self._program = _native.Program(
            name, declared, helpers, body, None if group is None else _shape("group", group)
        )

    def __call__(self, shape: int | Sequence[int], /, *, device: str | None = None, **arguments: Any) -> None:
        """Runs one thread for each index of `shape`, which is in NumPy's order. The first run compiles.

        Each binding is given by its name. Arrays must be in C's order with no gaps. One of texels may
        come in a pair with a dict of options: `channels`, as for a `Texture`; and `filter`, `mode`, `border` and
        `precision`, as for `sample`, with the mode `edge` by default.

        It runs where its textures and GPU arrays are, or else on `device`, by default the best that runs kernels.
        The host's arrays are copied there and back. A texture that it writes gets its mips made again.

        Raises:
            ValueError, TypeError: An argument is wrong, or the source does not compile.
        """
        names, shape = [binding.name for binding in self._bindings], _shape("shape", shape)
        if set(arguments) != set(names):
            raise TypeError(f"the kernel takes {names}, and was given {list(arguments)}")
        given = [_with_options(binding, arguments[binding.name]) for binding in self._bindings]
        home, device = _place([value for value, _ in given if not isinstance(value, bytes)], device)

        bound: list[_native.Argument] = []
        arrays: list[tuple[_Binding, Strided, Array]] = []
        for binding, (value, options) in zip(self._bindings, given):
            if isinstance(value, Resident):
                value = value._texels
            elif not isinstance(value, bytes):
                own = home_of(value)
                if binding.is_written and not own.writes_in_place(value):
                    raise ValueError(f"{binding.name} must be aligned, and in this machine's byte order")
                value = own.take(value)
                arrays.append((binding, own.strided(value), value))
                value = binding.packed(arrays[-1][1], options.get("channels", False))
            bound.append((value, None, _native.Sampler(_sampler(options))))
        for binding, memory, _ in arrays:
            for other, its_memory, _ in arrays:
                if binding.is_written and other is not binding and memory.overlaps(its_memory):
                    raise ValueError(f"{binding.name} is written, and shares memory with {other.name}")

        if 0 not in shape:
            self._program.launch(home.queue(device), shape, bound)
        for binding, (value, _) in zip(self._bindings, given):
            if binding.is_written and isinstance(value, Texture):
                value._written(home)


def _shape(name: str, values: Any) -> Shape:
    shape = check.lengths(name, values)
    if not 1 <= len(shape) <= MOST_AXES:
        raise ValueError(f"{name} {shape} does not have 1 to {MOST_AXES} axes")
    return shape


def _with_options(binding: _Binding, given: Any) -> tuple[Any, dict[str, Any]]:
    """An argument as bytes, a texture or an array, and the options that came with it."""
    if binding.is_value:
        return binding.value(given), {}
    paired = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)
    value, options = given if paired else (given, {})
    if unknown := set(options) - {"channels", *_SAMPLER}:
        raise TypeError(f"{binding.name} has no options {sorted(unknown)}")
    if binding.is_written and not hasattr(value, "shape"):
        raise TypeError(f"{binding.name} is written, so it must be an array, not a {type(value).__name__}")
    return accept(value), options


def _sampler(options: dict[str, Any]) -> Sampler:
    filter, mode, border, precision = (options.get(name, usual) for name, usual in _SAMPLER.items())
    if check.needs_prefilter(filter):
        raise ValueError(
            f"a kernel does not prefilter for {filter}: catmull-rom interpolates, and bspline smooths"
        )
    return check.sampler(
        filter, mode, border, precision, 1 if isinstance(mode, str) else len(mode), "float32"
    )


def _place(values: Sequence[Array], device: str | None) -> tuple[Home, str]:
    """The home whose queue runs a kernel on these textures and arrays, and its device."""
    homes = [home_of(value) for value in values if not isinstance(value, Resident)]
    textures = [value for value in values if isinstance(value, Resident)]
    if len({(type(home), home.gpu) if home.gpu is not None else None for home in homes}) > 1:
        raise ValueError("a kernel's arrays must all be on the host, or all be one library's on one GPU")
    home = homes[0] if homes else textures[0]._home if textures else NUMPY
    places = {texture.device for texture in textures} | (
        {f"cuda:{home.gpu}"} if home.gpu is not None else set()
    )
    if device is not None or not places:
        places.add(_devices.full_name(device or "auto", True))
    if len(places) > 1:
        raise ValueError(f"a kernel runs on one device, and its arguments name {sorted(places)}")
    return home, places.pop()
