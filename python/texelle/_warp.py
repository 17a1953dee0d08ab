"""`warp`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from . import _arguments as check
from . import _native
from ._arguments import Filter, Mode, Precision
from ._arrays import Array, accept, dtype_of
from ._descriptions import MOST_AXES, PICKING, Resizing, Rows, Shape, Warping
from ._verbs import run


def warp(
    array: Array,
    matrix: Array = None,
    shape: Sequence[int] | None = None,
    filter: Filter = "linear",
    *,
    field: Array = None,
    field_scale: float = 1.0,
    coarse: Literal["linear", "bspline"] | None = None,
    axes: int | Sequence[int] | None = None,
    mode: Mode | Sequence[Mode] = "fill",
    border: complex = 0.0,
    antialias: bool = False,
    prefiltered: bool = False,
    anisotropy: int = 1,
    precision: Precision = "exact",
    dtype: Any = None,
    out: Array = None,
    device: str | None = None,
    max_displacement: float | None = None,
) -> Array:
    """Gives index `i` of the result the array's value at `matrix @ (*i, 1) + field_scale * field[i]`.

    If the matrix or the field has one more axis in front, that and the array's first axis are a batch.

    Args:
        matrix: From the result's indices to the array's, with the translation in the last column. It is `(n, n + 1)`,
            or `(n + 1, n + 1)` with a row that divides. With fewer columns, give `shape`, and it cuts a slice.
        shape: The lengths that replace the sampled axes. By default they are the field's, or else stay.
        field: Displacements in elements, `(*shape, n)`.
        coarse: Stretches a field of another shape over the result. `bspline` takes it as control points.
        antialias: Whether to filter first where an affine matrix on the host shrinks.
        anisotropy: The most samples, from 1 to 16, along a footprint in a texture with mips.

    The other arguments, and the errors, are as in `sample`.
    """
    array = accept(array)
    if matrix is None and field is None:
        raise TypeError("warp needs a matrix, a field or both")
    layout, numbers = (None, None) if matrix is None else check.matrix(matrix)
    matrix = None if matrix is None or numbers is not None else accept(matrix)
    field = None if field is None else check.positions("field", field)
    given = None if shape is None else check.lengths("shape", shape)
    sampled, count = _dimensions(layout, field, given, axes)
    batches = _batches(layout, field, count)
    chosen = check.sampled_axes(array, axes, sampled, bool(batches))
    # A turn of a volume that lacks its translation looks like the homography of a picture with channels.
    square = layout is not None and layout[-2] == len(array.shape) - bool(batches) > sampled
    if square and field is None and axes is None and array.shape[-1] > 4:
        raise ValueError(
            f"a matrix of shape {layout} is ambiguous for an array of shape {tuple(array.shape)}: "
            "add a column for the translation, or name the `axes` that a homogeneous matrix is for"
        )
    result = check.result_type(array, dtype, out)
    sampler = check.sampler(filter, mode, border, precision, sampled, result)
    (anisotropy,) = check.integers("anisotropy", [anisotropy])
    if not 1 <= anisotropy <= 16:
        raise ValueError(f"anisotropy {anisotropy} is outside the limits of 1 to 16")
    image = check.image_of(array, chosen, sampler) if prefiltered else None

    grid = None if field is None else tuple(field.shape[-1 - count : -1])
    if given is None:
        stays = image or tuple([array.shape[axis] for axis in chosen])
        given = stays if grid is None or coarse is not None else grid
    if len(given) != count:
        raise ValueError(f"shape {given} does not have the {count} axes that the matrix takes")
    how = Warping(
        chosen,
        sampler._replace(anisotropy=anisotropy),
        result,
        given,
        batch=check.common_batch([array.shape[0], *batches]) if batches else None,
        prefilter=check.needs_prefilter(filter) and not prefiltered,
        image=image,
        matrices=() if layout is None or numbers is None else numbers if len(layout) == 3 else (numbers,),
        field_scale=check.real("field_scale", field_scale),
        coarse=_coarse(coarse, grid, given),
    )
    if batches:
        matrix, field = _with_batch(matrix, 3), _with_batch(field, count + 2)
    if antialias:
        if len(how.matrices) != 1 or field is not None or prefiltered:
            raise ValueError(
                "antialias takes one matrix as a list or NumPy array, no field, and no prefiltered array"
            )
        array, how = _shrunk(array, how, device)
    return run(array, how, matrix, field, out=out, device=device, max_displacement=max_displacement)


def _with_batch(operand: Array, axes: int) -> Array:
    return operand if operand is None or len(operand.shape) == axes else accept(operand[None])


def _dimensions(layout: Shape | None, field: Array, shape: Shape | None, axes: Any) -> tuple[int, int]:
    """How many axes a warp samples, and how many take their place. `layout` is the matrix's shape."""
    if field is not None and len(field.shape) < 2:
        raise ValueError(f"a field of shape {tuple(field.shape)} has too few axes")
    if layout is None:
        return field.shape[-1], field.shape[-1]
    if len(layout) not in (2, 3):
        raise ValueError(f"the matrix must have two axes, or three for a batch, not the shape {layout}")
    rows, count = layout[-2], layout[-1] - 1
    if field is not None:
        sampled = field.shape[-1]
    elif axes is not None:
        sampled = len(check.integers("axes", axes))
    else:
        sampled = count if rows == count + 1 else min(rows, MOST_AXES)
    if (
        rows not in (sampled, sampled + 1)
        or not 1 <= count <= MOST_AXES
        or (shape is None and count != sampled)
    ):
        raise ValueError(
            f"a matrix of shape {layout} does not fit: it has a row for each sampled axis, and a column "
            f"for each of the result's 1 to {MOST_AXES} axes, and then one for the translation"
        )
    return sampled, count


def _batches(layout: Shape | None, field: Array, count: int) -> list[int]:
    """The lengths of the batches that the matrix and the field have."""
    if field is not None and len(field.shape) not in (count + 1, count + 2):
        raise ValueError(
            f"a field of shape {tuple(field.shape)} does not have {count} axes before its displacements"
        )
    matrices = [layout[0]] if layout is not None and len(layout) == 3 else []
    return matrices + ([field.shape[0]] if field is not None and len(field.shape) == count + 2 else [])


def _coarse(filter: str | None, grid: Shape | None, shape: Shape) -> tuple[str, Rows] | None:
    """The filter of a coarse field, and the matrix that stretches it over the result."""
    if filter is None:
        if grid is not None and grid != shape:
            raise ValueError(
                f"the field covers {grid}, and the result is {shape}: give `coarse` to stretch it"
            )
        return None
    if grid is None:
        raise ValueError("coarse needs a field")
    scales = [cells / max(length, 1) for cells, length in zip(grid, shape)]
    rows = [
        (*[s if i == axis else 0.0 for i in range(len(shape))], (s - 1) / 2) for axis, s in enumerate(scales)
    ]
    is_linear = check.one_of("coarse", filter, ("linear", "bspline")) == "linear"
    return "linear" if is_linear else "cubic", tuple(rows)


def _shrunk(array: Array, how: Warping, device: str | None) -> tuple[Array, Warping]:
    """The array resized so that the warp no longer shrinks it, and the warp from that."""
    image = [array.shape[axis] for axis in how.axes]
    smaller = _native.before_warp(image, how.matrices[0])
    if smaller is None or how.sampler.filter in PICKING:
        return array, how
    step = Resizing(how.axes, how.sampler, how.sampler.float_type(dtype_of(array)), tuple(smaller))
    rows = []
    for (*steps, offset), length, shorter in zip(how.matrices[0], image, smaller):
        scale = shorter / length
        rows.append((*[scale * step for step in steps], scale * (offset + 0.5) - 0.5))
    return accept(run(array, step, device=device)), how._replace(matrices=(tuple(rows),))
