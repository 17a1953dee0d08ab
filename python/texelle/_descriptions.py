"""What a call is to do, as plain data that can be pickled. The native module reads these by their attributes.

`Sampling`, `Warping`, `Resizing` and `Prefiltering` describe the four verbs. Each has the one to three `axes` of the
source that it works along, a `sampler`, the `dtype` of its result, and the `shape` that the result has in place of
those axes. All else that has a value for each axis follows the order of `axes`, in which the last is x.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from ._native import Source, View

Shape: TypeAlias = tuple[int, ...]
Rows: TypeAlias = tuple[tuple[float, ...], ...]
"""A matrix from the indices of an output to those of a source, with the translation last, and perhaps a row for w."""

SPLINES = ("nearest", "linear", "quadratic", "cubic", "quartic", "quintic")
"""The B-splines, by their order."""
PICKING = ("nearest", "label")
"""The filters that give one of the source's values as it is."""
MOST_AXES = 3
MOST_LENGTH = 2_000_000_000
SPLINE_PADDING = 12


class ArgumentError(ValueError, RuntimeError):
    """A bad argument for which SciPy or PyTorch raise `RuntimeError`, so that their users' handlers catch it."""


class Sampler(NamedTuple):
    """Rust's `SamplerDesc`, by the names in `descriptions.rs`. One address mode or rule may serve all axes."""

    filter: str = "linear"
    address: tuple[str, ...] = ("edge",)
    outside: tuple[str, ...] = ("extend",)
    border: tuple[complex, ...] = (0.0, 0.0, 0.0, 0.0)
    precision: str = "exact"
    ties: str = "up"
    rounding: str = "even"
    """How results that are halfway become integers: to the "even" one, or "away" from zero as in SciPy."""
    straight_alpha: bool = False
    anisotropy: int = 1

    def along(self, axes: Sequence[int]) -> Sampler:
        """The sampler for some of its axes."""
        if len(self.address) == 1:
            return self
        return self._replace(
            address=tuple([self.address[axis] for axis in axes]),
            outside=tuple([self.outside[axis] for axis in axes]),
        )

    def padding(self, image: Sequence[int]) -> Shape:
        """How many more spline coefficients than elements each axis of an image has, at each end."""
        address = self.address * len(image) if len(self.address) == 1 else self.address
        clamps = [mode in ("edge", "border") for mode in address]
        return tuple([SPLINE_PADDING if clamp and n > 1 else 0 for n, clamp in zip(image, clamps)])

    def spline_shape(self, image: Sequence[int]) -> Shape:
        """The shape of an image's spline coefficients."""
        return tuple([n + 2 * padding for n, padding in zip(image, self.padding(image))])

    def float_type(self, source: str) -> str:
        """The floats that hold a source's values between two steps, as its spline's coefficients do."""
        if source.startswith("complex"):
            return "complex128" if self.precision == "double" else source
        wide = source in ("float64", "int32", "uint32", "int64", "uint64")
        return "float64" if wide or self.precision == "double" else "float32"


class Sampling(NamedTuple):
    """`sample`. Its operand is the points: `(batch, *shape, len(axes))`, with no batch axis if `batch` is `None`."""

    axes: Shape
    sampler: Sampler
    dtype: str
    shape: Shape
    batch: int | None = None
    """The length of the result's first axis, if that pairs entries of the source with their own points."""
    prefilter: bool = False
    """Whether the source's spline is computed first, and sampled in its place."""
    image: Shape | None = None
    """The shape of the image, if the source already holds its spline's coefficients."""
    orders: Shape = ()
    lod: float | None = 0.0
    """The level of detail in a texture, or `None` if each point starts with its own."""


class Warping(NamedTuple):
    """`warp`. Its operands are the matrices, unless they are in `matrices`, and the field. Either may be `None`.

    They are `(batch, rows, columns)` and `(batch, *shape, len(axes))`, with no batch axis if `batch` is `None`.
    """

    axes: Shape
    sampler: Sampler
    dtype: str
    shape: Shape
    batch: int | None = None
    prefilter: bool = False
    image: Shape | None = None
    matrices: tuple[Rows, ...] = ()
    """One for all entries, or one for each. With none here or as an operand, it is the identity."""
    field_scale: float = 1.0
    coarse: tuple[str, Rows] | None = None
    """The filter of a field that has a grid of its own, and the matrix from the output's indices to the field's."""


class Resizing(NamedTuple):
    """`resize`, as Rust's `Resize`: output `i` is at `scale * (i + 0.5) + offset - 0.5`. No scale stretches."""

    axes: Shape
    sampler: Sampler
    dtype: str
    shape: Shape
    scale: tuple[float, ...] | None = None
    offset: tuple[float, ...] = ()
    antialias: bool = True
    prefilter: bool = True


class Prefiltering(NamedTuple):
    """`prefilter`. Its shape is the sampler's `spline_shape`."""

    axes: Shape
    sampler: Sampler
    dtype: str
    shape: Shape


Description: TypeAlias = Sampling | Warping | Resizing | Prefiltering


class Frame(NamedTuple):
    """Says that an array is the part at `origin` of an image of `shape`, or of its spline's padded coefficients."""

    shape: Shape
    origin: Shape = ()
    spline: bool = False


class Tile(NamedTuple):
    """Makes a call compute a part of its result from parts of its inputs, with the bits that it has in the whole.

    The points and a field that is not coarse then cover that part alone. A source in a frame is not prefiltered for
    `sample` or `warp`: give its coefficients.
    """

    origin: Shape | None = None
    shape: Shape | None = None
    source: Frame | None = None
    field: Frame | None = None


class Map(NamedTuple):
    """Rust's `Map`, for one native call. `dimensions` counts the source's axes."""

    dimensions: int
    rows: tuple[Rows, ...]
    matrices: View | None
    field: Source | None
    field_scale: float
    coarse: tuple[str, Rows] | None
    origin: Shape = ()


def batch_of(how: Description) -> int | None:
    """The length of the batch, if the call has one."""
    return how.batch if isinstance(how, (Sampling, Warping)) else None


def result_axes(how: Description) -> Shape:
    """Where `how.shape` lies in the result: each axis in its own place, or else all in that of the first."""
    if len(how.shape) == len(how.axes) and not isinstance(how, Sampling):
        return how.axes
    return tuple(range(min(how.axes), min(how.axes) + len(how.shape)))


def result_shape(how: Description, source: Sequence[int], part: Shape | None = None) -> Shape:
    """The shape of the result for a source of this shape, or that of a `part` of `how.shape`."""
    lengths = [length for axis, length in enumerate(source) if axis not in how.axes]
    batch = batch_of(how)
    if batch is not None:
        lengths[0] = batch
    places, shape = result_axes(how), how.shape if part is None else part
    for place in sorted(places):
        lengths.insert(place, shape[places.index(place)])
    return tuple(lengths)
