"""`sample`, `resize`, `prefilter` and `pyramid`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from . import _arguments as check
from ._arguments import Filter, Mode, Precision
from ._arrays import Array, Resident, accept, dtype_of, is_float, is_lazy
from ._descriptions import Prefiltering, Resizing, Sampling, Shape
from ._verbs import run, run_separable


def sample(
    array: Array,
    points: Array,
    filter: Filter = "linear",
    *,
    axes: int | Sequence[int] | None = None,
    batched: bool = False,
    mode: Mode | Sequence[Mode] = "fill",
    border: complex = 0.0,
    derivative: Sequence[int] | None = None,
    prefiltered: bool = False,
    lod: float | None = 0.0,
    precision: Precision = "exact",
    dtype: Any = None,
    out: Array = None,
    device: str | None = None,
    max_displacement: float | None = None,
) -> Array:
    """Interpolates an array at points, as `array[i, j]` would if indices could be fractions.

    Args:
        array: A NumPy, PyTorch, CuPy or other DLPack array, or a `Texture`. The result is of the same kind.
        points: `(..., n)`, with one to three indices each. In the result, `...` replaces the sampled axes.
        filter: How elements are blended; `docs/python.md` lists the filters.
        axes: The `n` axes that are sampled, by default the first. The others are carried along.
        batched: Whether the first axis of the array and of the points is a batch, whose entries go together.
        mode: What lies beyond the ends, for all sampled axes or for each.
        border: The value there, in the modes `fill` and `border`.
        derivative: The order of a derivative along each sampled axis, to return in place of the value.
        prefiltered: Whether the array is what `prefilter` gave for the same filter and mode.
        lod: A texture's level of detail. With `None`, each point has its own before its indices.
        precision: `exact` and `double` have the same bits on every device; `hardware` uses the texture units.
        dtype: The result's type. By default it is the array's, and a float for a derivative.
        out: An array to put the result in.
        device: Where to compute on the host's arrays, such as `"cuda"` or `"opencl"`. The default is the CPU.
        max_displacement: For lazy points in a Dask array that is not a Zarr store's: how far each is from its own index
            at most, along any axis. In `warp` it bounds a lazy field. A task that finds more raises.

    Raises:
        ValueError, TypeError: An argument is wrong. Nothing has been written.
    """
    array, points, batched = accept(array), check.positions("points", points), bool(batched)
    lod = None if lod is None else check.real("lod", lod)
    if len(points.shape) < 1 + batched:
        raise ValueError(f"points of shape {tuple(points.shape)} have too few axes")
    if lod != 0 and not isinstance(array, Resident):
        raise ValueError("lod needs a Texture with mips")
    chosen = check.sampled_axes(array, axes, points.shape[-1] - (lod is None), batched)
    orders = () if derivative is None else check.integers("derivative", derivative)
    if derivative is not None and (len(orders) != len(chosen) or min(orders) < 0 or max(orders) > 255):
        raise ValueError(
            f"derivative {orders} is not an order from 0 to 255 for each of the {len(chosen)} axes"
        )
    source = dtype_of(array)
    whole = not is_float(source) and not source.startswith("complex")
    result = check.result_type(array, dtype, out, "float32" if any(orders) and whole else source)
    sampler = check.sampler(filter, mode, border, precision, len(chosen), result)
    how = Sampling(
        chosen,
        sampler,
        result,
        shape=tuple(points.shape[batched:-1]),
        batch=check.common_batch([array.shape[0], points.shape[0]]) if batched else None,
        prefilter=check.needs_prefilter(filter) and not prefiltered,
        image=check.image_of(array, chosen, sampler) if prefiltered else None,
        orders=orders,
        lod=lod,
    )
    return run(array, how, points, out=out, device=device, max_displacement=max_displacement)


def resize(
    array: Array,
    shape: Sequence[int],
    filter: Filter = "linear",
    antialias: bool = True,
    *,
    mode: Mode | Sequence[Mode] = "edge",
    border: complex = 0.0,
    precision: Precision = "exact",
    dtype: Any = None,
    out: Array = None,
    device: str | None = None,
) -> Array:
    """Stretches an array to a shape, edge to edge, and keeps its type.

    Args:
        shape: A length for every axis. An axis that keeps its length is left alone.
        antialias: Whether the filter widens on axes that shrink, and takes nothing from beyond the ends.
        mode: One for all axes, or one for every axis.

    The other arguments, and the errors, are as in `sample`.
    """
    array, lengths = accept(array), check.lengths("shape", shape)
    if len(lengths) != len(array.shape) or not lengths:
        raise ValueError(f"shape {lengths} is not a length for each axis of the array, {tuple(array.shape)}")
    axes = _changed(array, [length != old for length, old in zip(lengths, array.shape)])
    result = check.result_type(array, dtype, out)
    sampler = check.sampler(filter, mode, border, precision, len(lengths), result).along(axes)
    shape = tuple([lengths[axis] for axis in axes])
    smooths = filter == "bspline" and lengths != tuple(array.shape)
    how = Resizing(axes, sampler, result, shape, antialias=bool(antialias), prefilter=not smooths)
    return run_separable(array, how, out=out, device=device)


def _changed(array: Array, changes: Sequence[bool]) -> Shape:
    """The axes that a resize works along. With none it would not copy, and a texture's are fixed."""
    if isinstance(array, Resident):
        if any(changes[array._dimensions :]):
            raise ValueError("a texture's channels cannot be resized")
        return tuple(range(array._dimensions))
    return tuple([axis for axis, changed in enumerate(changes) if changed]) or (len(changes) - 1,)


def prefilter(
    array: Array,
    filter: Literal["quadratic", "cubic", "quartic", "quintic"] = "cubic",
    *,
    axes: int | Sequence[int] | None = None,
    mode: Mode | Sequence[Mode] = "fill",
    border: complex = 0.0,
    precision: Precision = "exact",
    dtype: Any = None,
    out: Array = None,
    device: str | None = None,
) -> Array:
    """Returns the coefficients of the B-spline through an array, for many calls with `prefiltered=True`.

    They are floats. In the modes `edge` and `border`, an axis of more than one element gains 12 at each end.

    Args:
        axes: The axes that will be sampled, by default all.

    The other arguments, and the errors, are as in `sample`.
    """
    array = accept(array)
    if not check.needs_prefilter(filter):
        raise ValueError(f"filter must be one of quadratic, cubic, quartic, quintic, not {filter!r}")
    total = array._dimensions if isinstance(array, Resident) else len(array.shape)
    chosen = tuple(range(total)) if axes is None else check.axes_of(array, axes)
    if not chosen or isinstance(array, Resident) and axes is not None:
        raise ValueError("prefilter needs at least one axis, and takes all those of a texture")
    sampler = check.sampler(filter, mode, border, precision, len(chosen), dtype_of(array))
    result = check.result_type(array, dtype, out, sampler.float_type(dtype_of(array)))
    shape = sampler.spline_shape([array.shape[axis] for axis in chosen])
    return run_separable(array, Prefiltering(chosen, sampler, result, shape), out=out, device=device)


def pyramid(
    array: Array,
    factors: int | Sequence[int] = 2,
    levels: int = 4,
    filter: Filter = "box",
    *,
    device: str | None = None,
) -> list[Array]:
    """Returns `levels` arrays: the array, and then each shrunk from the one before it.

    An element of a level covers exactly `factors` elements of the one before, from the same corner. Lengths round up,
    so that nothing is cut off.

    Args:
        factors: One for all axes, or one for each; 1 leaves an axis alone.
        filter: `box` takes the mean, and `label` the commonest integer among the two nearest on each axis.

    The other arguments, and the errors, are as in `sample`.
    """
    last, steps = accept(array), check.integers("factors", factors)
    steps = steps * len(last.shape) if check.is_single(factors) else steps
    if len(steps) != len(last.shape) or not steps or min(steps) < 1:
        raise ValueError(
            f"factors {steps} are not a positive integer for each axis of the array, {tuple(last.shape)}"
        )
    if not 1 <= check.integers("levels", [levels])[0] <= 64:
        raise ValueError(f"levels {levels} is outside the limits of 1 to 64")
    sampler = check.sampler(filter, "edge", 0.0, "exact", 1, dtype_of(last))
    arrays = [array if hasattr(array, "shape") and not is_lazy(array) else last]
    if is_lazy(last):
        from ._lazy import read_once

        last = read_once(last)
    for _ in range(levels - 1):
        axes = _changed(last, [step > 1 for step in steps])
        shape = tuple([(last.shape[axis] + steps[axis] - 1) // steps[axis] for axis in axes])
        scale = tuple([float(steps[axis]) for axis in axes])
        how = Resizing(axes, sampler, dtype_of(last), shape, scale, prefilter=filter != "bspline")
        arrays.append(run_separable(last, how, device=device))
        last = accept(arrays[-1])
    return arrays
