"""Checks the arguments that the functions share, and turns them into descriptions."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ._arrays import Array, Resident, accept, dtype_name, dtype_of, home_of, is_tensor, refuse_gradient
from ._descriptions import MOST_AXES, MOST_LENGTH, SPLINE_PADDING, SPLINES, Sampler, Shape

Filter: TypeAlias = Literal[
    "nearest",
    "linear",
    "quadratic",
    "cubic",
    "quartic",
    "quintic",
    "bspline",
    "catmull-rom",
    "bicubic",
    "label",
    "box",
    "lanczos",
]
Mode: TypeAlias = Literal["fill", "edge", "border", "repeat", "mirror", "mirror-at-centre"]
Precision: TypeAlias = Literal["exact", "double", "hardware"]

_FILTERS, _MODES, _PRECISIONS = get_args(Filter), get_args(Mode), get_args(Precision)


def one_of(name: str, value: object, known: Sequence[str]) -> str:
    """The value, if it is one of those that are known."""
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    return value


def is_single(values: Any) -> bool:
    """Whether it is one value, and no sequence of them."""
    return not hasattr(values, "__iter__") or isinstance(values, str) or getattr(values, "ndim", 1) == 0


def integers(name: str, values: Any) -> Shape:
    """An integer or a sequence of them, as a tuple."""
    items = values if isinstance(values, (tuple, list)) or not is_single(values) else [values]
    try:
        # A length that a compiler keeps symbolic counts as an `int`, and must stay symbolic.
        return tuple([item if isinstance(item, int) else operator.index(item) for item in items])
    except TypeError:
        raise TypeError(f"{name} must be integers, not {values!r}") from None


def real(name: str, value: Any) -> float:
    """A real number of any library."""
    if not isinstance(value, (int, float)):
        refuse_gradient(name, value)
        if not is_single(value) or not hasattr(value, "__float__") or _is_complex(value):
            raise TypeError(f"{name} must be a real number, not {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float") from None


def _is_complex(value: Any) -> bool:
    return isinstance(value, complex) or "complex" in str(getattr(value, "dtype", ""))


def lengths(name: str, values: Any) -> Shape:
    """A shape."""
    shape = integers(name, values)
    if any(length < 0 or length > MOST_LENGTH for length in shape):
        raise ValueError(f"{name} {shape} has a length outside the limits of 0 to {MOST_LENGTH}")
    return shape


def positions(name: str, values: Any) -> Array:
    """Points, a field or a matrix as an array."""
    array = accept(values)
    if isinstance(array, Resident) or dtype_of(array).startswith("complex"):
        raise TypeError(f"{name} must be an array of real numbers")
    return array


def matrix(values: Any) -> tuple[Shape, Any]:
    """A matrix's shape, and its numbers as nested tuples of floats, unless it is to stay an array.

    Reading a GPU's array would wait for it, and reading a tensor would cut it off from its gradient.
    """
    if isinstance(values, (int, float)):
        return (), real("matrix", values)
    # Lists do not go through NumPy, so that `torch.compile` sees constants.
    if isinstance(values, (list, tuple)) and values:
        items = [matrix(item) for item in values]
        if any(shape != items[0][0] or numbers is None for shape, numbers in items):
            raise ValueError("a matrix in lists must have rows of one length, of plain numbers")
        return (len(items), *items[0][0]), tuple([numbers for _, numbers in items])
    array = positions("matrix", values)
    if is_tensor(array) or home_of(array).gpu is not None or 0 in array.shape:
        return tuple(array.shape), None
    return matrix(np.asarray(array).tolist())


def needs_prefilter(filter: str) -> bool:
    """Whether a filter passes through the elements only after a prefilter."""
    return filter in SPLINES[2:]


def sampler(
    filter: str, mode: str | Sequence[str], border: complex, precision: str, axes: int, dtype: str
) -> Sampler:
    """The sampler for so many axes, and a result of this type."""
    filter = "cubic" if one_of("filter", filter, _FILTERS) == "bspline" else filter
    modes = [one_of("mode", each, _MODES) for each in (mode if isinstance(mode, (list, tuple)) else [mode])]
    if len(modes) not in (1, axes):
        raise ValueError(f"there are {len(modes)} modes for {axes} axes")
    filling = "mirror-at-centre" if needs_prefilter(filter) else "edge"
    address = tuple([filling if each == "fill" else each for each in modes])
    outside = tuple(["fill" if each == "fill" else "extend" for each in modes])
    precision = one_of("precision", precision, _PRECISIONS)
    return Sampler(filter, address, outside, border_of("border", border, dtype), precision)


def border_of(name: str, value: Any, dtype: str) -> tuple[complex, ...]:
    """A border for all channels of a result of this type."""
    if isinstance(value, float):
        return (float(value),) * 4
    if dtype.startswith("complex") and _is_complex(value):
        return (complex(real(name, value.real), real(name, value.imag)),) * 4
    number = real(name, value)
    # The largest integer of a type rounds up, and then saturates to itself.
    is_wide = dtype in ("int64", "uint64") and isinstance(value, (int, np.integer))
    if is_wide and int(value) not in (number, np.iinfo(dtype).max):
        raise ValueError(f"{name} {value} would be rounded, because it is kept as a float64")
    return (number,) * 4


def result_type(array: Array, dtype: Any, out: Array, usual: str | None = None) -> str:
    """The type that was asked for, or else the output's, or else the `usual` one or the array's."""
    if out is not None and not (hasattr(out, "dtype") and hasattr(out, "shape")):
        raise TypeError(f"out must be an array, not a {type(out).__name__}")
    if dtype is not None:
        return dtype_name(dtype)
    return dtype_of(out) if out is not None else usual or dtype_of(array)


def sampled_axes(array: Array, axes: Any, count: int, batched: bool) -> Shape:
    """The `count` axes that positions have: those that were named, or else the first after the batch."""
    total, first = len(array.shape), int(batched)
    if not 1 <= count <= MOST_AXES:
        raise ValueError(
            f"positions have {count} coordinates, and Texelle interpolates along 1 to {MOST_AXES} axes"
        )
    if isinstance(array, Resident) and (batched or axes is not None or count != array._dimensions):
        raise ValueError(f"the texture has no batch, and is sampled along its {array._dimensions} axes")
    if total < first + count:
        needed = f"a batch axis and {count} more" if batched else f"{count} axes"
        raise ValueError(f"the positions need an array with {needed}, and its shape is {tuple(array.shape)}")
    chosen = tuple(range(first, first + count)) if axes is None else axes_of(array, axes)
    if len(chosen) != count or min(chosen) < first:
        after = ", after the batch" if batched else ""
        raise ValueError(f"axes {chosen} are not one for each of the {count} coordinates{after}")
    return chosen


def axes_of(array: Array, axes: Any) -> Shape:
    """Distinct axes of an array, counted from 0."""
    total, given = len(array.shape), integers("axes", axes)
    if given and (min(given) < -total or max(given) >= total):
        raise ValueError(f"axes {given} are not all among the {total} of the array")
    chosen = tuple([axis % total for axis in given])
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"axes {given} name an axis twice")
    return chosen


def common_batch(sizes: Sequence[int]) -> int:
    """The length of the batch, which each of the sizes is unless it is 1."""
    others = [size for size in sizes if size != 1]
    if any(size != others[0] for size in others):
        raise ValueError(f"the batches, along the first axes, have different lengths: {tuple(sizes)}")
    return others[0] if others else 1


def image_of(coefficients: Array, axes: Shape, sampler: Sampler) -> Shape:
    """The shape of the image that an array from `prefilter` was made of."""
    if not needs_prefilter(sampler.filter):
        raise ValueError(f"the filter {sampler.filter} takes no prefiltered array")
    padded = [coefficients.shape[axis] for axis in axes]
    image = tuple([length - 2 * padding for length, padding in zip(padded, sampler.padding(padded))])
    if any(n < 2 and n != length for n, length in zip(image, padded)):
        raise ValueError(
            f"the array lacks the {SPLINE_PADDING} elements of padding that `prefilter` adds in this mode"
        )
    return image
