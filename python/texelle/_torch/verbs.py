"""Runs a description on tensors, by steps that PyTorch can differentiate and compile."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from .._arrays import NUMPY, Array, home_of
from .._descriptions import (
    MOST_AXES,
    Description,
    Prefiltering,
    Resizing,
    Rows,
    Sampling,
    Warping,
    batch_of,
    result_axes,
)
from .._verbs import needs_threshold, parts, thresholded
from . import operators
from .home import NAMES, TYPES


def run(array: Tensor, how: Description, operands: Sequence[Any], out: Any, device: str | None) -> Tensor:
    """As `_verbs.run`."""
    if out is not None and not isinstance(out, Tensor):
        raise TypeError(f"the output is a {type(out).__name__}, and the source is a tensor")
    result: Tensor = _any_type(array, how, [_floats(operand, array) for operand in operands], device)
    return result if out is None else out.copy_(result)


def _floats(operand: Any, source: Tensor) -> Any:
    if operand is None:
        return None
    tensor = operand
    if not isinstance(operand, Tensor):
        on_host = home_of(operand).gpu is None
        tensor = from_dlpack(NUMPY.take(operand).copy() if on_host else operand).to(source.device)
    return tensor if tensor.is_floating_point() else tensor.double()


def _any_type(array: Tensor, how: Description, operands: Sequence[Any], device: str | None) -> Array:
    source = NAMES[array.dtype]
    if how.dtype.startswith("complex"):
        real, imaginary = parts(how)
        if not array.is_complex():
            return _any_type(array, real, operands, device).to(TYPES[how.dtype])
        return torch.complex(
            _real(array.real, real, operands, device), _real(array.imag, imaginary, operands, device)
        )
    array = array.view(torch.uint8) if source == "bool" else array
    if needs_threshold(source, how):
        floats = how._replace(dtype=how.sampler.float_type(source))
        return thresholded(_real(array, floats, operands, device), how)
    if how.dtype == "bool":
        return _real(array, how._replace(dtype="uint8"), operands, device).view(torch.bool)
    return _real(array, how, operands, device)


def _real(array: Tensor, how: Description, operands: Sequence[Any], device: str | None) -> Array:
    """Folds the axes that are left alone into a batch and channels, runs the operator, and unfolds its result."""
    batched = batch_of(how) is not None
    operands = [operand if operand is None or batched else operand[None] for operand in operands]
    if how.axes == tuple(range(2, array.dim())) and 1 <= len(how.shape) <= MOST_AXES:
        # There is nothing to fold, and each view would take time in both passes.
        return _operate(array, how, operands, False, device)

    others = [axis for axis in range(array.dim()) if axis not in how.axes]
    before = [axis for axis in others if axis < min(how.axes)]
    channels_last = len(before) < len(others)
    split = 1 if batched else len(before) if channels_last else int(len(before) > 1)
    lengths, image = [array.shape[axis] for axis in others], [array.shape[axis] for axis in how.axes]
    source = array.permute(*others, *how.axes).reshape(
        math.prod(lengths[:split]), math.prod(lengths[split:]), *image
    )
    result = _operate(source, how, operands, channels_last, device)
    result = result.reshape(*([result.shape[0], *lengths[1:]] if batched else lengths), *how.shape)
    return result.movedim(tuple(range(len(others), result.dim())), result_axes(how))


def _operate(
    source: Tensor, how: Description, operands: Sequence[Any], channels_last: bool, device: str | None
) -> Array:
    common = (operators.encode(how.sampler), how.sampler.border[0], TYPES[how.dtype], channels_last, device)
    if isinstance(how, Prefiltering):
        return operators.prefilter((source,), (*common, list(how.shape), False))
    if isinstance(how, Resizing):
        options = (how.scale and list(how.scale), list(how.offset), how.antialias, how.prefilter, False)
        return operators.resize((source,), (*common, list(how.shape), *options))

    image = list(source.shape[2:]) if how.prefilter else how.image and list(how.image)
    if how.prefilter:
        source = operators.spline(source, how.sampler, channels_last, device)
    if isinstance(how, Sampling):
        points = operands[0] if how.shape else operands[0][:, None]
        points = points.flatten(1, -1 - MOST_AXES) if len(how.shape) > MOST_AXES else points
        return operators.sample((source, points), (*common, image, "indices", True, list(how.orders)))
    return _warp(source, how, operands, (*common, image))


def _warp(source: Tensor, how: Warping, operands: Sequence[Any], common: tuple[Any, ...]) -> Any:
    coarse, to_field = how.coarse or (None, ())
    options = (_numbers(how.matrices), len(how.matrices), how.field_scale, coarse, _numbers([to_field]))
    # The result has the longest batch among the tensors.
    source = source.expand(len(how.matrices), *source.shape[1:]) if len(how.matrices) > 1 else source
    return operators.warp((source, *operands), (*common, list(how.shape), *options))


def _numbers(matrices: Sequence[Rows]) -> list[float]:
    return [value for matrix in matrices for row in matrix for value in row]
