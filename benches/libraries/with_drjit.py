"""Dr.Jit's textures: the hardware's, or for exact rows its software path. Tracing is left out of its times."""

from collections.abc import Iterator
from math import prod
from typing import Any

import drjit as dr
from drjit.cuda import Array3f, Float, Texture3f, UInt32

from .work import PERIOD, Array, Call, Run, Work

VERSION = dr.__version__


def finish() -> None:
    dr.sync_thread()


def seconds(run: Run, runs: int) -> float:
    with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
        for _ in range(runs):
            run()
    return float(sum(launch["execution_time"] for launch in dr.kernel_history())) / 1e3


def read(result: Any, flat: Array) -> Any:
    return dr.gather(Float, result, UInt32(flat.astype("uint32"))).numpy()


def indices(shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    flat = dr.arange(UInt32, prod(shape))
    return flat // (shape[1] * shape[2]), flat // shape[2] % shape[1], flat % shape[2]


def calls(work: Work) -> Iterator[Call]:
    if not work.is_volume or work.kind not in ("warp", "points"):
        return
    z, y, x = (index % PERIOD for index in indices(work.shape))
    texture = Texture3f(work.shape, 1, use_accel=not work.exact)
    texture.set_value(dr.gather(Float, Float(work.tile.ravel()), x + PERIOD * (y + PERIOD * z)))
    points = [Float(axis) for axis in work.points] if work.kind == "points" else []
    dr.eval(texture.value(), points)
    sample = texture.eval if work.order == 1 else texture.eval_cubic

    def run() -> Any:
        positions = points
        if work.kind == "warp":
            z, y, x = map(Float, indices(work.output_shape))
            positions = [dr.fma(a, z, dr.fma(b, y, dr.fma(c, x, d))) for a, b, c, d in work.matrix.tolist()]
        # Positions run from 0 to 1, x first.
        result = sample(
            Array3f([dr.fma(p, 1 / n, 0.5 / n) for p, n in zip(positions, work.shape, strict=True)][::-1])
        )[0]
        dr.eval(result)
        return result

    yield Call(f"Texture3f, use_accel={not work.exact}", run, read)
