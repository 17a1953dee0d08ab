"""The operators `torch.ops.texelle.*`, on tensors of the shape `(batch, channels, *image)`.

Points and fields are `(batch, *shape, numbers)`. A schema can hold no description, so each operator has its options
as a tuple, which starts with those of `Common`.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from .. import _native
from .._descriptions import Frame, Map, Resizing, Sampler
from .._strided import one_channel, records
from .home import NAMES, TYPES, gpu_of, queue_of
from .operator import Operator, Options, Tensors, place_of

if TYPE_CHECKING:
    from .._native import Query, Queue, Source, View

_Item = TypeVar("_Item")


class Common(NamedTuple):
    """The options that every operator has."""

    sampler: str
    """From `encode`."""
    border: float
    dtype: torch.dtype
    channels_last: bool
    device: str | None
    image: Sequence[int] | None
    """The shape of the image whose spline coefficients the source is; for `resize` and `prefilter`, the result's."""


_COMMON = "str sampler, float border, ScalarType dtype, bool channels_last, str? device, SymInt[]? image"
_REST = len(Common._fields)


def encode(sampler: Sampler) -> str:
    """A sampler, apart from its border, as text."""
    modes = [",".join(sampler.address), ",".join(sampler.outside)]
    return " ".join([sampler.filter, *modes, sampler.precision, sampler.ties, sampler.rounding])


@functools.lru_cache(256)
def _decode(text: str, border: float) -> _native.Sampler:
    filter, address, outside, precision, ties, rounding = text.split()
    modes = tuple(address.split(",")), tuple(outside.split(","))
    return _native.Sampler(Sampler(filter, *modes, (border,) * 4, precision, ties, rounding))


def _changed(options: Options, **common: Any) -> Options:
    return *Common(*options[:_REST])._replace(**common), *options[_REST:]


def _prepare(tensors: Tensors, options: Options) -> tuple[Queue, _native.Sampler]:
    """The queue that the tensors are computed on, and the sampler."""
    return queue_of(gpu_of(place_of(tensors)), options[4]), _decode(options[0], options[1])


def _view(tensor: Tensor) -> View:
    return tensor.data_ptr(), NAMES[tensor.dtype], tensor.shape, tensor.stride()


def _records(tensor: Tensor, x_last: bool = True) -> View:
    return records(tensor.data_ptr(), NAMES[tensor.dtype], tensor.shape, tensor.stride(), x_last)


def _source(tensor: Tensor, options: Options) -> Source:
    return _view(tensor), None if options[5] is None else Frame(options[5], spline=True)


def _result(tensors: Tensors, options: Options, shape: Sequence[int]) -> Tensor:
    source, dtype, channels_last = tensors[0], options[2], options[3]
    lengths = (_batch(tensors), source.shape[1], *shape)
    if not channels_last:
        return source.new_empty(size=lengths, dtype=dtype)  # type: ignore[no-any-return]
    return torch.empty_permuted(lengths, (0, *range(2, len(lengths)), 1), dtype=dtype, device=source.device)


def _batch(tensors: Tensors) -> Any:
    """The length that each tensor's batch has, unless that is 1."""
    for tensor in tensors:
        if tensor is not None and (length := tensor.shape[0]) != 1:
            return length
    return 1


class _Backward(Operator):
    """A backward pass. Its tensors start with the upstream gradient, and its options with the gradients wanted."""

    def allocate(self, tensors: Tensors, options: Options) -> Tensors:
        pairs = zip(tensors[1:], options[0])
        return tuple(
            [torch.empty_like(each) if wanted else tensors[0].new_empty(0) for each, wanted in pairs]
        )


class _Sample(Operator):
    name, tensors = "sample", "Tensor source, Tensor points"
    options = f"{_COMMON}, str coordinates, bool x_last, int[] orders"

    def allocate(self, tensors: Tensors, options: Options) -> Tensor:
        return _result(tensors, options, tensors[1].shape[1:-1])

    def compute(self, tensors: Tensors, options: Options) -> Tensor:
        (queue, sampler), result = _prepare(tensors, options), self.allocate(tensors, options)
        queue.sample(_source(tensors[0], options), sampler, _query(tensors[1], options), _view(result))
        return result

    def backward(
        self, tensors: Tensors, options: Options, needed: Sequence[bool], upstream: Tensors
    ) -> Tensors:
        return sample_backward((*upstream, *tensors), (list(needed), *options))  # type: ignore[no-any-return]

    def tangent(self, tensors: Tensors, options: Options, tangents: Tensors) -> Any:
        points, (d_source, d_points) = tensors[1], tangents
        terms = [] if d_source is None else [sample((d_source, points), _changed(options, border=0.0))]
        if d_points is not None:
            terms += [step * sample(tensors, slope) for step, slope in _slopes(d_points, options)]
        return functools.reduce(torch.add, terms).to(options[2])


def _query(points: Tensor, options: Options) -> Query:
    coordinates, x_last, orders = options[_REST:]
    return _records(points, x_last), coordinates, orders, 0.0


def _slopes(steps: Tensor, options: Options) -> list[tuple[Tensor, Options]]:
    """For each coordinate, its part of `steps` for all channels, and the options of one more derivative along it."""
    *_, x_last, orders = options
    count = steps.shape[-1]
    slopes = []
    for index in range(count):
        raised = list(orders) or [0] * count
        raised[index if x_last else count - 1 - index] += 1
        slopes.append((steps[..., index].unsqueeze(1), (*options[:-1], raised)))
    return slopes


class _SampleBackward(_Backward):
    name, tensors, gradients = "sample_backward", f"Tensor upstream, {_Sample.tensors}", 2
    options = f"bool[] wanted, {_Sample.options}"

    def compute(self, tensors: Tensors, options: Options) -> Tensors:
        (upstream, source, points), (by_source, by_points), forward = tensors, options[0], options[1:]
        (queue, sampler), results = _prepare(tensors, forward), self.allocate(tensors, options)
        to = (
            _view(results[0]) if by_source else None,
            _records(results[1], forward[-2]) if by_points else None,
        )
        queue.sample_backward(_source(source, forward), sampler, _query(points, forward), _view(upstream), to)
        return results

    def backward(
        self, tensors: Tensors, options: Options, needed: Sequence[bool], upstream: Tensors
    ) -> Tensors:
        # This pass is the gradient of `<outer, sample(source, points)>`. Its product with `upstream` is therefore
        # `<outer, tangent>`, which is a sum of more samples, and each of those has a backward pass like this one.
        (outer, source, points), wanted, forward = tensors, options[0], options[1:]
        d_source, d_points = (step if want else None for step, want in zip(upstream, wanted))
        by_outer = sample.tangent((source, points), forward, (d_source, d_points)) if needed[0] else None
        terms: list[list[Tensor]] = [[], []]
        if d_source is not None and needed[2]:
            linear = ([False, True], *_changed(forward, border=0.0))
            terms[1].append(sample_backward((outer, d_source, points), linear)[1])
        if d_points is not None and (needed[1] or needed[2]):
            for step, slope in _slopes(d_points, forward):
                for index, term in enumerate(
                    sample_backward((outer * step, source, points), ([*needed[1:]], *slope))
                ):
                    terms[index].append(term)
        return by_outer, *(functools.reduce(torch.add, each) if each else None for each in terms)


class _Warp(Operator):
    """Matrices that are no tensor are `count` of them in `numbers`, which repeat along the batch."""

    name, tensors = "warp", "Tensor source, Tensor? matrices, Tensor? field"
    options = f"{_COMMON}, SymInt[] shape, float[] numbers, int count, float field_scale, str? coarse, float[] to_field"

    def allocate(self, tensors: Tensors, options: Options) -> Tensor:
        return _result(tensors, options, options[_REST])

    def compute(self, tensors: Tensors, options: Options) -> Tensor:
        (queue, sampler), result = _prepare(tensors, options), self.allocate(tensors, options)
        queue.warp(_source(tensors[0], options), sampler, _map(tensors, options), _view(result))
        return result

    def backward(
        self, tensors: Tensors, options: Options, needed: Sequence[bool], upstream: Tensors
    ) -> Tensors:
        return warp_backward((*upstream, *tensors), (list(needed), *options))  # type: ignore[no-any-return]


def _map(tensors: Tensors, options: Options) -> Map:
    source, matrices, field = tensors
    shape, numbers, count, field_scale, coarse, to_field = options[_REST:]
    rows = _grouped(numbers, len(shape) + 1)
    each = _grouped(rows, len(rows) // count) if count else ()
    return Map(
        source.dim() - 2,
        # Under `vmap` the batch is several of the caller's, one after the other.
        each * (_batch(tensors) // count) if count > 1 else each,
        None if matrices is None else one_channel(*_view(matrices)),
        None if field is None else (_records(field), None),
        field_scale,
        None if coarse is None else (coarse, _grouped(to_field, len(shape) + 1)),
    )


def _grouped(items: Sequence[_Item], size: int) -> tuple[tuple[_Item, ...], ...]:
    return tuple([tuple(items[start : start + size]) for start in range(0, len(items), size)])


class _WarpBackward(_Backward):
    name, tensors, gradients = "warp_backward", f"Tensor upstream, {_Warp.tensors}", 3
    options = f"bool[] wanted, {_Warp.options}"

    def compute(self, tensors: Tensors, options: Options) -> Tensors:
        (upstream, source, *_), wanted, forward = tensors, options[0], options[1:]
        (queue, sampler), results = _prepare(tensors, forward), self.allocate(tensors, options)
        to = (
            _view(results[0]) if wanted[0] else None,
            one_channel(*_view(results[1])) if wanted[1] else None,
            _records(results[2]) if wanted[2] else None,
        )
        queue.warp_backward(
            _source(source, forward), sampler, _map(tensors[1:], forward), _view(upstream), to
        )
        return results


class _Separable(Operator):
    """A matrix along each axis. Its last option transposes them, which makes it its own backward pass."""

    tensors, is_linear = "Tensor source", True

    def allocate(self, tensors: Tensors, options: Options) -> Tensor:
        return _result(tensors, options, options[5])

    def backward(
        self, tensors: Tensors, options: Options, needed: Sequence[bool], upstream: Tensors
    ) -> Tensors:
        back = _changed(options, border=0.0, dtype=tensors[0].dtype, image=list(tensors[0].shape[2:]))
        return (self(upstream, (*back[:-1], not options[-1])),)

    def tangent(self, tensors: Tensors, options: Options, tangents: Tensors) -> Any:
        return self(tangents, _changed(options, border=0.0))


class _Resize(_Separable):
    name = "resize"
    options = f"{_COMMON}, float[]? scale, float[] offset, bool antialias, bool prefilter, bool transposed"

    def compute(self, tensors: Tensors, options: Options) -> Tensor:
        (queue, sampler), result = _prepare(tensors, options), self.allocate(tensors, options)
        how = Resizing((), Sampler(), "", (), *options[_REST:-1])
        if options[-1]:
            queue.resize_backward(_view(tensors[0]), sampler, how, _view(result))
        else:
            queue.resize((_view(tensors[0]), None), sampler, how, _view(result), None)
        return result


class _Prefilter(_Separable):
    name, options = "prefilter", f"{_COMMON}, bool transposed"

    def compute(self, tensors: Tensors, options: Options) -> Tensor:
        (queue, sampler), result = _prepare(tensors, options), self.allocate(tensors, options)
        if options[-1]:
            queue.prefilter_backward(_view(tensors[0]), sampler, _view(result))
        else:
            queue.prefilter((_view(tensors[0]), None), sampler, _view(result), None)
        return result


sample, sample_backward = _Sample(), _SampleBackward()
warp, warp_backward = _Warp(), _WarpBackward()
resize, prefilter = _Resize(), _Prefilter()


def spline(source: Tensor, sampler: Sampler, channels_last: bool, device: str | None) -> Tensor:
    """The coefficients of a source's spline."""
    dtype, shape = TYPES[sampler.float_type(NAMES[source.dtype])], sampler.spline_shape(source.shape[2:])
    options = (encode(sampler), sampler.border[0], dtype, channels_last, device, list(shape), False)
    return prefilter((source,), options)  # type: ignore[no-any-return]
