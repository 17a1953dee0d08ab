"""SciPy's resampling, with its signatures and results: `from texelle import ndimage` in place of SciPy's.

The functions also take PyTorch, CuPy and other DLPack arrays, and `device=` as `texelle.sample` does. One call
interpolates along at most three axes together; `zoom`, `shift` and a diagonal matrix take any number.

A bad argument for which SciPy raises `RuntimeError` raises an error that is both that and a `ValueError`.
"""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arguments as check
from ._arrays import Array, accept, dtype_of, is_cupy, is_tensor, moved_last, refuse_gradient
from ._descriptions import MOST_AXES, MOST_LENGTH, ArgumentError, Sampling, Warping
from ._scipy import Call, each_axis, too_many_axes
from ._verbs import run

__all__ = [
    "affine_transform",
    "map_coordinates",
    "rotate",
    "shift",
    "spline_filter",
    "spline_filter1d",
    "zoom",
]


def map_coordinates(
    input: Array,
    coordinates: Array,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    device: str | None = None,
    max_displacement: float | None = None,
) -> Array:
    """Interpolates an input of up to three axes at `coordinates`, whose first axis has an index for each of those."""
    call = Call.of(input, output, order, mode, cval, prefilter, device)
    coordinates, count = accept(coordinates), len(call.input.shape)
    if dtype_of(coordinates).startswith("complex"):
        raise TypeError("Complex type not supported for coordinates")
    if len(coordinates.shape) < 2 or coordinates.shape[0] != count:
        raise ArgumentError(
            f"invalid shape for coordinate array: {tuple(coordinates.shape)} for {count} axes"
        )
    if count > MOST_AXES:
        raise too_many_axes(count)
    shape = tuple(coordinates.shape[1:])
    call.expect(shape)
    how = Sampling(tuple(range(count)), call.sampler, call.dtype, shape, prefilter=call.prefilter)
    return run(
        call.input,
        how,
        moved_last(coordinates),
        out=call.out,
        device=device,
        max_displacement=max_displacement,
    )


def affine_transform(
    input: Array,
    matrix: Array,
    offset: float | Array = 0.0,
    output_shape: Sequence[int] | None = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    device: str | None = None,
) -> Array:
    """Gives index `i` of the output the input's value at `matrix @ i + offset`.

    The matrix may be a diagonal alone, or have the offset as its last column, with or without a homogeneous row.
    """
    call = Call.of(input, output, order, mode, cval, prefilter, device)
    count, like = len(call.input.shape), call.input if call.out is None else call.out
    shape = check.lengths("output_shape", like.shape if output_shape is None else output_shape)
    if not shape:
        raise ArgumentError("input and output rank must be > 0")
    call.expect(shape)
    layout, rows = check.matrix(matrix)
    if len(layout) not in (1, 2) or layout[0] < 1:
        raise ArgumentError(f"no proper affine matrix provided: its shape is {layout}")
    augmented = layout in ((count, count + 1), (count + 1, count + 1))
    if not augmented and layout[0] != count:
        raise ArgumentError(f"affine matrix has wrong number of rows: {layout[0]} for {count} axes")
    if layout[-1] - augmented != len(shape):
        raise ArgumentError(f"affine matrix has wrong number of columns: {layout[-1]} for {len(shape)} axes")

    if any(is_tensor(given) or is_cupy(given) for given in (matrix, offset)):
        if (is_tensor(call.input) or is_cupy(call.input)) and max(count, len(shape)) <= MOST_AXES:
            joined = matrix[:count] if augmented else _joined(call.input, matrix, offset)
            how = Warping(tuple(range(count)), call.sampler, call.dtype, shape, prefilter=call.prefilter)
            return run(call.input, how, joined, None, out=call.out, device=device)
        refuse_gradient(f"a matrix for anything but a tensor of at most {MOST_AXES} axes", matrix)
    rows = matrix.tolist() if rows is None else rows
    if layout[0] > count and list(rows[count]) != [0] * count + [1]:
        raise ValueError(f"the bottom row of a homogeneous matrix must be {[0] * count + [1]}")
    if len(layout) == 1:
        rows = [
            [step if column == axis else 0.0 for column in range(count)] for axis, step in enumerate(rows)
        ]
    if not augmented:
        rows = [[*row, step] for row, step in zip(rows, each_axis("offset", offset, count))]
    return call.affine(rows[:count], shape)


def _joined(input: Array, matrix: Array, offset: Any) -> Array:
    """A matrix with its offset as one more column, made where the input is, with no wait and no loss of gradients."""
    library, count = sys.modules["torch" if is_tensor(input) else "cupy"], len(input.shape)

    def doubles(values: Any) -> Array:
        if is_tensor(input):
            return library.as_tensor(values, dtype=library.float64, device=input.device)
        return library.asarray(values, dtype="float64")

    matrix = doubles(matrix)
    matrix = library.diag(matrix) if matrix.ndim == 1 else matrix
    if (is_tensor(offset) or is_cupy(offset)) and tuple(offset.shape) in ((), (count,)):
        column = library.broadcast_to(doubles(offset), (count,))
    else:
        column = library.stack(
            [library.full_like(matrix[0, 0], step) for step in each_axis("offset", offset, count)]
        )
    return library.concatenate([matrix, column[:, None]], 1)


def zoom(
    input: Array,
    zoom: float | Sequence[float],
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
    device: str | None = None,
) -> Array:
    """Stretches the input by a factor for each axis: from centre to centre, or with `grid_mode` from edge to edge.

    Like SciPy's, it does not antialias; `texelle.resize` does.
    """
    call = Call.of(input, output, order, mode, cval, prefilter, device)
    old, factors = call.input.shape, each_axis("zoom", zoom, len(call.input.shape))
    if any(abs(n * factor) > MOST_LENGTH for n, factor in zip(old, factors)):
        raise ValueError(f"zoom {factors} gives a length over the limit of {MOST_LENGTH}")
    shape = check.lengths("the zoomed shape", [round(n * factor) for n, factor in zip(old, factors)])
    if grid_mode and mode in ("constant", "wrap") and not (prefilter and set(factors) == {1}):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} instead of {mode} when grid_mode is True.",
            stacklevel=2,
        )
    ends = 0 if grid_mode else 1
    scale = [(n - ends) / (new - ends) if new > ends else 1.0 for n, new in zip(old, shape)]
    return call.separable(scale, [(step - 1) / 2 if grid_mode else 0.0 for step in scale], shape)


def shift(
    input: Array,
    shift: float | Sequence[float],
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    device: str | None = None,
) -> Array:
    """Moves the input towards higher indices, by so many elements along each axis."""
    call = Call.of(input, output, order, mode, cval, prefilter, device)
    shape = tuple(call.input.shape)
    return call.separable(
        [1.0] * len(shape), [-step for step in each_axis("shift", shift, len(shape))], shape
    )


def rotate(
    input: Array,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    device: str | None = None,
) -> Array:
    """Turns the input by `angle` degrees in the plane of two axes. With `reshape`, the output holds all of it."""
    input = accept(input)
    if len(input.shape) < 2:
        raise ValueError("input array should be at least 2D")
    if check.is_single(axes) or len(axes) != 2 or any(check.real("an axis", axis) % 1 for axis in axes):
        raise ValueError(f"axes should be exactly two integers, not {axes!r}")
    call = Call.of(input, output, order, mode, cval, prefilter, device)
    plane = tuple(sorted(check.axes_of(input, [int(axis) for axis in axes])))
    cos, sin = _cos_and_sin(each_axis("angle", angle, 1)[0])
    height, width = input.shape[plane[0]], input.shape[plane[1]]
    new = (height, width)
    if reshape:
        new = (
            int(abs(cos) * height + abs(sin) * width + 0.5),
            int(abs(sin) * height + abs(cos) * width + 0.5),
        )
    call.expect([new[plane.index(axis)] if axis in plane else n for axis, n in enumerate(input.shape)])
    y, x = (new[0] - 1) / 2, (new[1] - 1) / 2
    rows = [
        [cos, sin, (height - 1) / 2 - (cos * y + sin * x)],
        [-sin, cos, (width - 1) / 2 - (cos * x - sin * y)],
    ]
    return call.warp(plane, rows, new)


def _cos_and_sin(degrees: float) -> tuple[float, float]:
    """They are exact for whole quarter turns."""
    quarters, rest = divmod(degrees, 90)
    cos, sin = math.cos(math.radians(rest)), math.sin(math.radians(rest))
    return [(cos, sin), (-sin, cos), (-cos, -sin), (sin, -cos)][int(quarters % 4)]


def spline_filter(
    input: Array, order: int = 3, output: Any = np.float64, mode: str = "mirror", *, device: str | None = None
) -> Array:
    """Returns the coefficients of the B-spline of order 2 to 5 that passes through the input, along all axes."""
    if order in (0, 1):
        raise ArgumentError(f"spline order not supported: {order} is not from 2 to 5")
    input = accept(input)
    if not input.shape:
        return spline_filter1d(input[None], order, 0, output, mode, device=device).reshape(())
    return Call.of(input, output, order, mode, 0.0, True, device).spline(tuple(range(len(input.shape))))


def spline_filter1d(
    input: Array,
    order: int = 3,
    axis: int = -1,
    output: Any = np.float64,
    mode: str = "mirror",
    *,
    device: str | None = None,
) -> Array:
    """As `spline_filter`, along one axis. Orders 0 and 1 copy the input."""
    call = Call.of(input, output, order, mode, 0.0, True, device)
    if order < 2:
        shape = tuple(call.input.shape)
        return call.separable([1.0] * len(shape), [0.0] * len(shape), shape)
    return call.spline(check.axes_of(call.input, [axis]))
