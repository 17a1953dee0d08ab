"""`Texture`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from . import _devices, _functions, _native, _warp
from ._arguments import integers, one_of
from ._arrays import Array, Home, Resident, accept, dtype_of, home_of
from ._descriptions import MOST_AXES, Shape
from ._strided import BYTES, Strided, view

Encoding = Literal["unorm", "snorm", "srgb"]

_MIPS = ("box", "gaussian", "min", "max", "label")
_STORED = {"unorm": ("uint8", "uint16"), "snorm": ("int8", "int16"), "srgb": ("uint8",)}


def texel_of(dtype: str, channels: int, encoding: str | None = None) -> _native.Texel:
    """The format that holds so many channels of a type."""
    if encoding is not None and dtype not in _STORED[one_of("encoding", encoding, list(_STORED))]:
        raise TypeError(f"the encoding {encoding} is for {' or '.join(_STORED[encoding])}, not {dtype}")
    plain = {"float": "float", "uint": "uint", "int": "sint"}.get(dtype.rstrip("0123456789"))
    if plain is None or BYTES[dtype] > 4:
        raise TypeError(f"texels are integers of up to 32 bits, float16 or float32, not {dtype}")
    if not 1 <= channels <= 4:
        raise ValueError(f"a texel has 1 to 4 channels, not {channels}")
    return channels, 8 * BYTES[dtype], encoding or plain


class Texture(Resident):
    """A copy of an array that stays on a device, where the texture units can read it, with mip levels if asked.

    `sample`, `warp`, `resize` and a `Kernel` take it in place of an array. Results are of the kind of the points or
    the field, or else of the array that it was made of. It has no gradient.

    Args:
        array: One to three axes of `float32`, `float16`, or integers of up to 32 bits.
        channels: Whether the array has one more axis at its end, of one to four channels.
        mips: The filter that makes each level from the one before it. `True` is `box`.
        encoding: Takes integers as 0 to 1 (`unorm`), -1 to 1 (`snorm`), or sRGB colour, which is sampled as light.
        device: By default, the GPU that has the array, or else the best device.
    """

    def __init__(
        self,
        array: Array,
        *,
        channels: bool = False,
        mips: bool | Literal["box", "gaussian", "min", "max", "label"] = False,
        encoding: Encoding | None = None,
        device: str | None = None,
    ) -> None:
        array = accept(array)
        if isinstance(array, Resident):
            raise TypeError("a texture is made of an array, not of another texture")
        self._home, self._stored, self.shape = home_of(array), dtype_of(array), tuple(array.shape)
        self._dimensions = len(self.shape) - bool(channels)
        if not 1 <= self._dimensions <= MOST_AXES or 0 in self.shape:
            raise ValueError(
                f"a texture has 1 to {MOST_AXES} axes, then perhaps channels, none empty: not {self.shape}"
            )
        texel = texel_of(self._stored, self.shape[-1] if channels else 1, encoding)
        self.dtype = self._stored if encoding is None else "float32"
        self._mips = one_of("mips", mips, _MIPS) if isinstance(mips, str) else "box"
        if self._home.gpu is not None:
            _devices.check_gpu(self._home.gpu, device)
            device = f"cuda:{self._home.gpu}"
        self.device = _devices.full_name("auto" if device is None else device)
        self._texels = _native.Texels(
            self._home.queue(self.device), self.shape[: self._dimensions], texel, bool(mips)
        )
        self.write(array)

    @property
    def levels(self) -> int:
        """How many mip levels it has, with the first."""
        return self._texels.levels

    def write(self, array: Array) -> None:
        """Replaces its values by those of an array of the same shape and type, and makes its mips again."""
        array = accept(array)
        if isinstance(array, Resident) or (tuple(array.shape), dtype_of(array)) != (self.shape, self._stored):
            raise ValueError(f"the texture takes an array of {self._stored} of shape {self.shape}")
        home = home_of(array)
        array = home.take(array)
        home.queue(self.device).copy(self._planes(home.strided(array)), self._texels, True)
        self._written(home)

    def _written(self, home: Home) -> None:
        self._texels.generate(home.queue(self.device), self._mips)

    def read(self, level: int = 0) -> Array:
        """Returns the stored values of a level, as an array of the kind that it was made of."""
        if not 0 <= integers("level", [level])[0] < self.levels:
            raise ValueError(f"level {level} is not among the texture's {self.levels}")
        image = [max(length >> level, 1) for length in self.shape[: self._dimensions]]
        array = self._home.empty((*image, *self.shape[self._dimensions :]), self._stored)
        self._home.queue(self.device).copy(
            self._texels.level(level), self._planes(self._home.strided(array)), True
        )
        return self._home.hand_over(array)

    def _planes(self, array: Strided) -> _native.View:
        def channels_first(values: Shape, missing: int) -> Shape:
            return missing, *(values[self._dimensions :] or (missing,)), *values[: self._dimensions]

        return view(array, 0, channels_first(array.shape, 1), channels_first(array.strides, 0))

    def sample(self, points: Array, *arguments: Any, **options: Any) -> Array:
        """`texelle.sample` of this texture."""
        return _functions.sample(self, points, *arguments, **options)

    def warp(self, matrix: Array = None, *arguments: Any, **options: Any) -> Array:
        """`texelle.warp` of this texture. With mips, the level of detail follows how much the map shrinks."""
        return _warp.warp(self, matrix, *arguments, **options)

    def resize(self, shape: Sequence[int], *arguments: Any, **options: Any) -> Array:
        """`texelle.resize` of this texture's first level."""
        return _functions.resize(self, shape, *arguments, **options)

    def __repr__(self) -> str:
        return f"<Texture of {self._stored} {self.shape} with {self.levels} levels on {self.device}>"
