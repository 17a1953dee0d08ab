"""PyTorch's `grid_sample`, with its grid made beforehand, and its pooling."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .work import Array, Call, Run, Work, queue_between

VERSION = torch.__version__


def finish() -> None:
    torch.cuda.synchronize()


def seconds(run: Run, runs: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    queue_between(start, end, run, runs)
    return float(start.elapsed_time(end)) / 1e3


def to_device(array: Array) -> Any:
    return torch.from_numpy(array).cuda()


def read(result: Any, flat: Array) -> Any:
    return result.reshape(-1)[to_device(flat)].cpu().numpy()


def pyramid(level: Any) -> Any:
    """Pools down to one texel, and returns level 1."""
    level = first = functional.avg_pool3d(level, 2)
    while level.shape[-1] > 1:
        level = functional.avg_pool3d(level, 2)
    return first


def calls(work: Work) -> Iterator[Call]:
    if not work.is_volume or work.kind == "prefilter" or work.order != 1:
        return
    source = work.source(to_device).contiguous()[None, None]
    if work.kind == "mips":
        yield Call("avg_pool3d", partial(pyramid, source), read)
        return

    if work.kind == "points":
        positions = list(to_device(work.points)[:, None, None])
    else:
        z, y, x = (torch.arange(n, dtype=torch.float32, device="cuda") for n in work.output_shape)
        positions = [a * z[:, None, None] + b * y[:, None] + c * x + d for a, b, c, d in work.matrix.tolist()]
    # The grid runs from -1 to 1, x first.
    grid = torch.stack(
        [(2 * p + 1) / n - 1 for p, n in zip(positions, work.shape, strict=True)][::-1], dim=-1
    )[None]
    run = partial(functional.grid_sample, source, grid, padding_mode="border", align_corners=False)
    yield Call("grid_sample", run, read)
