"""Translates the arguments that SciPy's functions share, and their affine maps, into descriptions."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as check
from ._arrays import Array, accept, dtype_name, dtype_of
from ._descriptions import MOST_AXES, SPLINES, ArgumentError, Prefiltering, Resizing, Sampler, Shape, Warping
from ._verbs import between_steps, run, run_separable

# The rule for positions, and the address mode of taps.
_MODES = {
    "constant": ("fill-beyond-centres", "mirror-at-centre"),
    "grid-constant": ("extend", "border"),
    "nearest": ("extend", "edge"),
    "mirror": ("extend", "mirror-at-centre"),
    "reflect": ("extend", "mirror"),
    "grid-mirror": ("extend", "mirror"),
    "wrap": ("wrap", "mirror-at-centre"),
    "grid-wrap": ("extend", "repeat"),
}


class Call(NamedTuple):
    """A call of one of SciPy's functions, apart from where it samples."""

    input: Array
    sampler: Sampler
    dtype: str
    out: Array
    prefilter: bool
    device: str | None

    @staticmethod
    def of(
        input: Any, output: Any, order: int, mode: str, cval: complex, prefilter: bool, device: str | None
    ) -> Call:
        """Checks the arguments of these names."""
        if order not in range(len(SPLINES)):
            raise ArgumentError(f"spline order not supported: {order!r} is not from 0 to 5")
        if not isinstance(mode, str) or mode not in _MODES:
            raise ArgumentError(f"boundary mode not supported: {mode!r} is not one of {', '.join(_MODES)}")
        input = accept(input)
        if not input.shape:
            raise ArgumentError("input and output rank must be > 0")
        source = dtype_of(input)
        out = output if hasattr(output, "shape") and not isinstance(output, (type, np.dtype)) else None
        dtype = source if output is None else dtype_name(output if out is None else out.dtype)
        if source.startswith("complex") and not dtype.startswith("complex"):
            if out is not None or isinstance(output, str):
                raise ArgumentError("output must have complex dtype")
            warnings.warn("promoting specified output dtype to complex", stacklevel=3)
            dtype = np.promote_types(dtype, np.complex64).name
        outside, address = _MODES[mode]
        # SciPy mirrors a position before it rounds it, which decides a tie.
        outside = "reflect" if order == 0 and outside == "extend" and "mirror" in address else outside
        precision = "exact" if dtype in ("float16", "bfloat16", "float32", "complex64") else "double"
        border = check.border_of("cval", cval, source)
        sampler = Sampler(SPLINES[int(order)], (address,), (outside,), border, precision, rounding="away")
        return Call(input, sampler, dtype, out, bool(prefilter) and order > 1, device)

    def expect(self, shape: Sequence[int]) -> None:
        """Checks that an output that was given has the result's shape."""
        if self.out is not None and tuple(self.out.shape) != tuple(shape):
            raise ArgumentError(
                f"output shape not correct: it is {tuple(self.out.shape)}, not {tuple(shape)}"
            )

    def affine(self, rows: Sequence[Sequence[float]], shape: Shape) -> Array:
        """Follows a matrix with its offset. Axes that it does not mix with others need not be among a warp's three."""
        every = range(len(rows))
        if not all(math.isfinite(value) for row in rows for value in row):
            raise ArgumentError("the affine matrix is not finite")
        if len(rows) != len(shape):
            if max(len(rows), len(shape)) > MOST_AXES:
                raise too_many_axes(max(len(rows), len(shape)))
            return self.warp(tuple(every), rows, shape)

        scale, offset = [rows[axis][axis] for axis in every], [row[-1] for row in rows]
        mixed = [a for a in every if any(rows[a][b] != 0 or rows[b][a] != 0 for b in every if b != a)]
        if not mixed:
            return self.separable(scale, offset, shape)
        if len(mixed) > MOST_AXES:
            raise too_many_axes(len(mixed))
        call, alone = self, [axis for axis in self._moving(scale, offset, shape) if axis not in mixed]
        axes = sorted(mixed + alone)
        if len(axes) > MOST_AXES:
            step = self._resizing(alone, scale, offset, shape)
            step = step._replace(dtype=between_steps(dtype_of(self.input), step))
            call, axes = (
                self._replace(input=accept(run_separable(self.input, step, device=self.device))),
                mixed,
            )
        rows = [[rows[row][column] for column in (*axes, -1)] for row in axes]
        return call.warp(tuple(axes), rows, tuple([shape[axis] for axis in axes]))

    def warp(self, axes: Shape, rows: Sequence[Sequence[float]], shape: Shape) -> Array:
        """Follows a matrix with its offset, on one to three axes."""
        matrix = tuple([tuple([float(value) for value in row]) for row in rows])
        how = Warping(axes, self.sampler, self.dtype, shape, prefilter=self.prefilter, matrices=(matrix,))
        return run(self.input, how, None, None, out=self.out, device=self.device)

    def separable(self, scale: Sequence[float], offset: Sequence[float], shape: Shape) -> Array:
        """Gives index `i` of each axis the input's value at `scale * i + offset`."""
        self.expect(shape)
        how = self._resizing(self._moving(scale, offset, shape) or [len(shape) - 1], scale, offset, shape)
        return run_separable(self.input, how, out=self.out, device=self.device)

    def _moving(self, scale: Sequence[float], offset: Sequence[float], shape: Shape) -> list[int]:
        """The axes that are not left alone. A B-spline without its prefilter smooths even those that stay."""
        smooths = check.needs_prefilter(self.sampler.filter) and not self.prefilter
        stays = [
            s == 1 and o == 0 and n == old for s, o, n, old in zip(scale, offset, shape, self.input.shape)
        ]
        return [axis for axis in range(len(shape)) if smooths or not stays[axis]]

    def _resizing(
        self, axes: list[int], scale: Sequence[float], offset: Sequence[float], shape: Shape
    ) -> Resizing:
        return Resizing(
            tuple(axes),
            self.sampler,
            self.dtype,
            tuple([shape[axis] for axis in axes]),
            tuple([scale[axis] for axis in axes]),
            tuple([offset[axis] + (1 - scale[axis]) / 2 for axis in axes]),
            antialias=False,
            prefilter=self.prefilter,
        )

    def spline(self, axes: Shape) -> Array:
        """The spline's coefficients along some axes. They have no padding, so the modes that need it mirror."""
        self.expect(self.input.shape)
        (address,) = self.sampler.address
        sampler = self.sampler._replace(
            address=({"edge": "mirror", "border": "mirror-at-centre"}.get(address, address),)
        )
        how = Prefiltering(axes, sampler, self.dtype, tuple([self.input.shape[axis] for axis in axes]))
        return run_separable(self.input, how, out=self.out, device=self.device)


def each_axis(name: str, values: Any, count: int) -> list[float]:
    """One number for all axes, or one for each, as floats."""
    items = [check.real(name, item) for item in ([values] * count if check.is_single(values) else values)]
    if len(items) != count:
        raise ArgumentError(f"{name} has {len(items)} values, and the input has {count} axes")
    if not all(math.isfinite(item) for item in items):
        raise ArgumentError(f"{name} {items} is not finite")
    return items


def too_many_axes(count: int) -> ArgumentError:
    """The error for a map that no sequence of calls can follow."""
    return ArgumentError(
        f"this map interpolates along {count} axes together, and Texelle's limit is {MOST_AXES}"
    )
