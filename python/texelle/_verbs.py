"""Runs a description on an array of any library and any type. Every function of the package ends here."""

from __future__ import annotations

from collections.abc import Sequence

from ._arrays import Array, Home, Resident, accept, dtype_of, home_of, is_lazy, is_tensor
from ._compute import compute
from ._descriptions import (
    MOST_AXES,
    PICKING,
    Description,
    Prefiltering,
    Resizing,
    Sampling,
    Tile,
    result_shape,
)
from ._devices import full_name

WHOLE = Tile()


def run(
    array: Array,
    how: Description,
    *operands: Array,
    out: Array = None,
    device: str | None = None,
    tile: Tile = WHOLE,
    max_displacement: float | None = None,
) -> Array:
    """Returns the result, which is `out` if that is given. `array` and the operands come from `accept`."""
    shape = result_shape(how, array.shape, tile.shape)
    if out is not None and (tuple(out.shape) != shape or dtype_of(out) != how.dtype):
        given = f"{dtype_of(out)} of shape {tuple(out.shape)}"
        raise ValueError(f"the output is {given}, and the result is {how.dtype} of shape {shape}")
    if dtype_of(array).startswith("complex") and not how.dtype.startswith("complex"):
        raise TypeError(f"the source is complex, and the result's type, {how.dtype}, is not")
    if is_tensor(array):
        from ._torch import verbs

        return verbs.run(array, how, operands, out, device)

    if not isinstance(array, Resident) and any(map(is_lazy, (array, *operands))):
        from . import _lazy

        if out is not None:
            raise TypeError("a lazy result takes no output: write it with its `store` or `to_zarr`")
        return _lazy.run(array, how, operands, device, max_displacement)

    if isinstance(array, Resident):
        if how.axes != tuple(range(array._dimensions)):
            raise ValueError(
                f"a texture is sampled along all its {array._dimensions} axes, not along {how.axes}"
            )
        if device is not None and full_name(device) != array.device:
            raise ValueError(f"the texture is on {array.device}, so it cannot be sampled on {device}")
        home = next((home_of(operand) for operand in operands if operand is not None), array._home)
        device = array.device
    else:
        home = home_of(array)
        array = home.take(array)
    operands = tuple(None if operand is None else home.take_floats(operand) for operand in operands)

    in_place = out is not None and home.writes_in_place(accept(out))
    if in_place:
        arrays = [
            given for given in (array, *operands) if given is not None and not isinstance(given, Resident)
        ]
        in_place = not any(home.strided(out).overlaps(home.strided(given)) for given in arrays)
    result = accept(out) if in_place else home.empty(shape, how.dtype)
    if 0 not in shape:
        _fill(home, array, how, operands, result, device, tile)
    result = home.hand_over(result)
    if out is not None and not in_place:
        out[...] = result
    return result if out is None else out


def _fill(
    home: Home,
    array: Array,
    how: Description,
    operands: Sequence[Array],
    out: Array,
    device: str | None,
    tile: Tile,
) -> None:
    """As `compute`, for complex numbers and truth values too."""
    source = dtype_of(array)
    if how.dtype.startswith("complex"):
        real, imaginary = parts(how)
        if source.startswith("complex"):
            compute(home, array.imag, imaginary, operands, out.imag, device, tile)
            array = array.real
        else:
            out.imag[...] = 0
        compute(home, array, real, operands, out.real, device, tile)
    elif needs_threshold(source, how):
        if not hasattr(out, "__setitem__"):
            raise TypeError("bool from DLPack takes only the filters nearest and label: convert it to uint8")
        floats = home.empty(out.shape, how.sampler.float_type(source))
        compute(home, array, how, operands, floats, device, tile)
        out[...] = thresholded(floats, how)
    else:
        compute(home, array, how, operands, out, device, tile)


def parts(how: Description) -> tuple[Description, Description]:
    """The descriptions of the real and the imaginary part of a complex result."""
    dtype, border = "float64" if how.dtype == "complex128" else "float32", how.sampler.border
    real = how.sampler._replace(border=tuple([value.real for value in border]))
    imaginary = how.sampler._replace(border=tuple([value.imag for value in border]))
    return how._replace(dtype=dtype, sampler=real), how._replace(dtype=dtype, sampler=imaginary)


def needs_threshold(source: str, how: Description) -> bool:
    """Whether the result is of truth values, and could get other bytes than 0 and 1 if it were stored as integers."""
    moves = source == "bool" and how.sampler.filter in PICKING and how.sampler.border[0] in (0, 1)
    return how.dtype == "bool" and not (moves and not (isinstance(how, Sampling) and any(how.orders)))


def thresholded(values: Array, how: Description) -> Array:
    """Floats as truth values: the nearer of 0 and 1; or as in SciPy, true from 1 on, but for an error of rounding."""
    return values > 0.5 if how.sampler.rounding == "even" else abs(values) > 1 - 1e-6


def run_separable(
    array: Array, how: Resizing | Prefiltering, *, out: Array = None, device: str | None = None
) -> Array:
    """As `run`, along any number of axes: three at a time, with floats in between."""
    if len(how.axes) <= MOST_AXES:
        return run(array, how, out=out, device=device)
    if how.sampler.filter == "label":
        raise ValueError(f"the label filter changes at most {MOST_AXES} axes at once, not {len(how.axes)}")
    first = _along(how, slice(-MOST_AXES, None))._replace(dtype=between_steps(dtype_of(array), how))
    array = accept(run(array, first, device=device))
    return run_separable(array, _along(how, slice(None, -MOST_AXES)), out=out, device=device)


def between_steps(source: str, how: Description) -> str:
    """The type that loses nothing of the source or the border between two steps of a call."""
    moves = how.sampler.filter == "nearest" and (how.dtype == source or how.sampler.border[0] == 0)
    return source if moves else how.sampler.float_type(source)


def _along(how: Resizing | Prefiltering, axes: slice) -> Resizing | Prefiltering:
    sampler = how.sampler.along(list(range(len(how.axes)))[axes])
    how = how._replace(axes=how.axes[axes], sampler=sampler, shape=how.shape[axes])
    if isinstance(how, Resizing):
        return how._replace(scale=how.scale and how.scale[axes], offset=how.offset[axes])
    return how
