"""PyTorch's `grid_sample`, with its signature and results: `from texelle.torch import grid_sample`."""

from __future__ import annotations

import warnings

import torch
from torch import Tensor

from ._arguments import border_of, needs_prefilter
from ._descriptions import MOST_AXES, ArgumentError, Sampler
from ._torch import operators
from ._torch.home import NAMES

__all__ = ["grid_sample"]

_FILTERS = {name: name for name in ("nearest", "linear", "bicubic", "catmull-rom", "label")}
_FILTERS |= {name: name for name in ("quadratic", "cubic", "quartic", "quintic")}
_FILTERS |= {"bilinear": "linear", "trilinear": "linear", "bspline": "cubic"}
_PADDINGS = ("zeros", "border", "reflection", "wrap")
_NUMBERS = {dtype for dtype, name in NAMES.items() if name != "bool" and not dtype.is_complex}


def _sampler(mode: str, padding_mode: str, align_corners: bool) -> Sampler:
    mirror = "mirror-at-centre" if align_corners else "mirror"
    address = {"zeros": "border", "border": "edge", "reflection": mirror, "wrap": "repeat"}[padding_mode]
    # PyTorch brings the position inside for its two narrow filters, and each tap for its bicubic one.
    rules = (
        {"border": "clamp", "reflection": "reflect"}
        if _FILTERS[mode] in ("nearest", "linear", "label")
        else {}
    )
    return Sampler(_FILTERS[mode], (address,), (rules.get(padding_mode, "extend"),), ties="even")


_SAMPLERS = {
    (mode, padding, corners): operators.encode(_sampler(mode, padding, corners))
    for mode in _FILTERS
    for padding in _PADDINGS
    for corners in (False, True)
}


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
    *,
    fill: float = 0.0,
    dtype: torch.dtype | None = None,
    device: str | None = None,
) -> Tensor:
    """Samples `input` at the points of `grid`, as `torch.nn.functional.grid_sample` does.

    It is differentiable to any order. Results and gradients have the same bits in every run, on the CPU and the GPU.

    Args:
        input: `(N, C, W)`, `(N, C, H, W)` or `(N, C, D, H, W)`, of floats or integers.
        grid: `(N, *shape, n)`, with an axis in `shape` and a coordinate for each of the input's last axes, x first,
            from -1 to 1. Its floats need not be the input's.
        mode: `bilinear`, `nearest` or `bicubic`, in any dimension; the B-splines through the input, `quadratic`,
            `cubic`, `quartic` and `quintic`; `bspline`, which takes the input as cubic control points;
            `catmull-rom`; or `label`, for integers that name things.
        padding_mode: `zeros`, `border`, `reflection`, or `wrap`, in which the first element follows the last.
        align_corners: Whether -1 and 1 are the centres of the outer elements, rather than their outer edges.
        fill: The value beyond the input with the padding `zeros`.
        dtype: The result's type, by default the input's.
        device: Where to compute on CPU tensors, such as `"opencl"`.

    Raises:
        ValueError: An argument is wrong. Where PyTorch raises `RuntimeError`, it is that too.
        TypeError: A tensor is missing, or has a type that cannot be sampled.
    """
    if align_corners is None:
        warnings.warn(
            "align_corners is False by default; give it to silence this, as for PyTorch's", stacklevel=2
        )
    corners = bool(align_corners)
    text = _SAMPLERS.get((mode, padding_mode, corners))
    if text is None:
        raise ValueError(
            f"mode must be one of {', '.join(_FILTERS)}, and padding_mode one of {', '.join(_PADDINGS)}, "
            f"not {mode!r} and {padding_mode!r}"
        )
    _check(input, grid)
    if dtype is None:
        dtype = _autocast(input, grid) if input.dtype in (torch.float16, torch.bfloat16) else input.dtype
    elif dtype not in _NUMBERS:
        raise TypeError(f"dtype must be one of PyTorch's real numbers, not {dtype!r}")

    border, image = border_of("fill", fill, NAMES[dtype]), None
    if needs_prefilter(mode):
        sampler = _sampler(mode, padding_mode, corners)._replace(border=border)
        input, image = operators.spline(input, sampler, input.stride(1) == 1, device), list(input.shape[2:])
    coordinates = "signed-centres" if corners else "signed"
    options = (text, border[0], dtype, False, device, image, coordinates, False, ())
    return operators.sample((input, grid), options)  # type: ignore[no-any-return]


def _check(input: Tensor, grid: Tensor) -> None:
    if not isinstance(input, Tensor) or not isinstance(grid, Tensor):
        raise TypeError(
            f"input and grid must be tensors, not {type(input).__name__} and {type(grid).__name__}"
        )
    if input.dtype not in _NUMBERS or grid.dtype not in _NUMBERS or not grid.is_floating_point():
        raise TypeError(f"input must be real numbers and grid floats, not {input.dtype} and {grid.dtype}")
    shape, points = input.shape, grid.shape
    if not 3 <= len(shape) <= 2 + MOST_AXES or len(points) != len(shape):
        problem = "expected input and grid with the same number of dimensions, from 3 to 5"
    elif points[0] != shape[0]:
        problem = "expected grid and input to have same batch size"
    elif points[-1] != len(shape) - 2:
        problem = f"expected grid to have size {len(shape) - 2} in last dimension"
    elif 0 in shape[2:]:
        problem = "expected input to have non-empty spatial dimensions"
    else:
        return
    raise ArgumentError(f"grid_sample: {problem}, but got input {tuple(shape)} and grid {tuple(points)}")


def _autocast(input: Tensor, grid: Tensor) -> torch.dtype:
    """The type of PyTorch's result for half data. Nothing needs casting to get it."""
    if input.is_cuda and torch.is_autocast_enabled("cuda"):
        return torch.promote_types(input.dtype, grid.dtype)
    return torch.float32 if input.is_cpu and torch.is_autocast_enabled("cpu") else input.dtype
