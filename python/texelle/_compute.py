"""Runs a description on arrays of real numbers in memory, as one native call wherever a view can express them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _native
from ._arrays import Array, Home, Resident, temporary
from ._descriptions import (
    Description,
    Frame,
    Map,
    Prefiltering,
    Resizing,
    Sampling,
    Tile,
    Warping,
    batch_of,
    result_axes,
)
from ._strided import (
    Run,
    Strided,
    at_most_three,
    longest,
    merged,
    offsets,
    one_channel,
    packed_strides,
    records,
    view,
)

if TYPE_CHECKING:
    from ._native import Operand, Queue, Source, View


def compute(
    home: Home,
    array: Array,
    how: Description,
    operands: Sequence[Array],
    out: Array,
    device: str | None,
    tile: Tile,
) -> None:
    """Fills `out`, which is not empty and shares no memory with the others. All but a texture are `home`'s."""
    queue, target, batched = home.queue(device), home.strided(out), batch_of(how) is not None
    given = [None if operand is None else _with_batch(home.strided(operand), batched) for operand in operands]
    source = _layout_of(array) if isinstance(array, Resident) else home.strided(array)
    sampler = _native.Sampler(how.sampler)
    points = given[0] if isinstance(how, Sampling) else None
    (batch, channels), spatial, loops = _fold(source, target, how, points)

    image = [source.shape[axis] for axis in how.axes]
    image_strides = [source.strides[axis] for axis in how.axes]
    # A sample or a warp shares a source of one entry by itself, and then prefilters it once.
    entries = 1 if batched and source.shape[0] == 1 else batch.length
    shape = [run.length for run in spatial]
    for at_source, at_points, at_target in offsets(loops, 3):
        strides = (batch.strides[0], channels.strides[0], *image_strides)
        piece = view(source, at_source, (entries, channels.length, *image), strides)
        strides = tuple([run.strides[2] for run in (batch, channels, *spatial)])
        to = view(target, at_target, (batch.length, channels.length, *shape), strides)
        held: Operand = array._texels if isinstance(array, Resident) else piece
        if isinstance(how, Resizing):
            queue.resize((held, tile.source), sampler, how, to, tile.origin)
        elif isinstance(how, Prefiltering):
            queue.prefilter((held, tile.source), sampler, to, tile.origin)
        else:
            sampled, _kept = _sampled(home, queue, device, held, piece, how, tile)
            if isinstance(how, Warping):
                queue.warp(sampled, sampler, _map(how, given[0], given[1], tile), to)
            elif points is not None:
                lengths = (points.shape[0], *shape, points.shape[-1])
                strides = (points.strides[0], *(run.strides[1] for run in spatial), points.strides[-1])
                places = records(*view(points, at_points, lengths, strides), x_last=True)
                queue.sample(sampled, sampler, (places, "indices", how.orders, how.lod), to)


def _with_batch(array: Strided, batched: bool) -> Strided:
    return array if batched else array._replace(shape=(1, *array.shape), strides=(0, *array.strides))


def _layout_of(texture: Resident) -> Strided:
    """A texture's axes as those of an array, which has no address."""
    return Strided(0, texture.dtype, texture.shape, packed_strides(texture.shape))


def _fold(
    source: Strided, target: Strided, how: Description, points: Strided | None
) -> tuple[list[Run], list[Run], list[Run]]:
    """The batch and the channels; the target's own axes; and the axes that are left to a loop.

    Each has its strides in the source, the points and the target.
    """
    places = result_axes(how)
    left_alone = [axis for axis in range(len(source.shape)) if axis not in how.axes]
    kept = [axis for axis in range(len(target.shape)) if axis not in places]
    others = [
        Run(target.shape[b], (source.strides[a], 0, target.strides[b])) for a, b in zip(left_alone, kept)
    ]
    batch = [] if batch_of(how) is None else [others.pop(0)]
    planes, loops = longest(merged(others), 2 - len(batch), 3)

    steps = points.strides[1:] if points else (0,) * len(places)
    spatial = [Run(target.shape[axis], (0, step, target.strides[axis])) for axis, step in zip(places, steps)]
    spatial, more_loops = at_most_three(spatial, 3)
    return batch + planes, spatial, loops + more_loops


def _sampled(
    home: Home,
    queue: Queue,
    device: str | None,
    held: Operand,
    like: View,
    how: Sampling | Warping,
    tile: Tile,
) -> tuple[Source, object]:
    """What a sample or a warp reads, which may be the source's spline, and what keeps that alive."""
    if tile.source is not None or not how.prefilter:
        return (held, tile.source or (Frame(how.image, spline=True) if how.image else None)), None
    _, dtype, (batch, channels, *image), strides = like
    shape = (batch, channels, *how.sampler.spline_shape(image))
    coefficients, owner = temporary(home, device, (0, how.sampler.float_type(dtype), shape, strides))
    queue.prefilter((held, None), _native.Sampler(how.sampler), coefficients, None)
    return (coefficients, Frame(tuple(image), spline=True)), owner


def _map(how: Warping, matrices: Strided | None, field: Strided | None, tile: Tile) -> Map:
    planes = None if matrices is None else one_channel(*matrices)
    displacements = None if field is None else (records(*field, x_last=True), tile.field)
    return Map(
        len(how.axes), how.matrices, planes, displacements, how.field_scale, how.coarse, tile.origin or ()
    )
