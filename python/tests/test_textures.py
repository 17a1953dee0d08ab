"""`Texture` and `Kernel`."""

from typing import Any

import numpy as np
import pytest
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

import texelle

TURN = [[0.9, 0.3, -1.0], [-0.2, 1.1, 0.5]]


@pytest.fixture(
    params=["cpu", *(pytest.param(name, marks=pytest.mark.needs(name)) for name in ("opencl", "cuda"))]
)
def device(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.mark.parametrize(("shape", "dtype"), [((9, 8), "float32"), ((9, 8, 3), "uint8")])
def test_a_texture_gives_its_arrays_bits(shape: Any, dtype: str, device: str, random: Generator) -> None:
    array, points = (255 * random.random(shape)).astype(dtype)[::-1], random.uniform(-1, 9, (5, 2))
    texture = texelle.Texture(array, channels=len(shape) == 3, device=device)
    assert_array_equal(texture.read(), array)
    assert_array_equal(
        texture.sample(points, "cubic", border=3), texelle.sample(array, points, "cubic", border=3)
    )
    assert_array_equal(texture.warp(TURN), texelle.warp(array, TURN))
    assert_array_equal(texture.resize((4, 8, *shape[2:])), texelle.resize(array, (4, 8, *shape[2:])))


def test_mips_follow_each_write(device: str, random: Generator) -> None:
    texture = texelle.Texture(np.zeros((8, 16), np.float32), mips=True, device=device)
    array = random.random((8, 16), np.float32)
    texture.write(array)
    levels = texelle.pyramid(array, 2, 3)
    assert texture.levels == 5
    assert_allclose(texture.read(2), levels[2], rtol=1e-6)
    assert_allclose(texture.sample([[1.5, 5.5]], lod=2), levels[2][0, 1], rtol=1e-6)
    assert_allclose(
        texture.sample([[0, 3, 4], [1, 2.5, 4.5]], lod=None), [array[3, 4], levels[1][1, 2]], rtol=1e-6
    )
    assert_allclose(texture.warp([[4, 0, 1.5], [0, 4, 1.5]], (2, 4)), levels[2], rtol=1e-6)


def test_the_hardware_filter_is_near_the_exact_one(device: str, random: Generator) -> None:
    texture = texelle.Texture(random.integers(0, 256, (9, 8), np.uint8), encoding="unorm", device=device)
    points = random.uniform(0, 7, (50, 2)).astype(np.float32)
    exact = texture.sample(points, mode="edge")
    assert_allclose(exact, texelle.sample(texture.read() / 255, points), atol=1e-6)
    assert_allclose(texture.sample(points, mode="edge", precision="hardware"), exact, atol=2 / 256)


def test_what_a_texture_cannot_be() -> None:
    with pytest.raises(TypeError, match="not float64"):
        texelle.Texture(np.ones((2, 2)), device="cpu")
    with pytest.raises(ValueError, match="1 to 4 channels"):
        texelle.Texture(np.ones((2, 5), np.uint8), channels=True, device="cpu")
    texture = texelle.Texture(np.ones((2, 2), np.uint8), device="cpu")
    with pytest.raises(ValueError, match="its 2 axes"):
        texture.sample([[0]])
    with pytest.raises(ValueError, match="uint8 of shape"):
        texture.write(np.ones((2, 2), np.int8))


BRIGHTEN = """
    float2 p = make_float2(tx_id.x + 0.5f, tx_id.y + 0.5f) + step;
    tx_store(out, tx_id, gain * tx_sample(image, p));
    tx_atomic_add(counts, tx_id.y / ROWS, tx_get(weights, tx_id.x).y);
"""
BINDINGS = {"image": "sampled", "out": "output", "gain": "float", "step": "float2", "ROWS": "const int"}
BINDINGS |= {"counts": "int*", "weights": "const int2*"}


def arguments_for(image: Any, out: Any) -> dict[str, Any]:
    weights = np.arange(12, dtype=np.int32).reshape(6, 2)
    values = {"gain": 2, "step": (0.25, 1), "ROWS": 3}
    return {"image": image, "out": out, "counts": np.ones(2, np.int32), "weights": weights, **values}


def test_a_kernel_runs_on_textures_and_arrays(gpu: str, random: Generator) -> None:
    kernel, array = texelle.Kernel(BRIGHTEN, BINDINGS), random.random((4, 6, 2), np.float32)
    wanted = 2 * texelle.warp(array, [[1, 0, 1], [0, 1, 0.25]], mode="repeat")

    out = np.zeros_like(array)
    given = arguments_for(
        (texelle.Texture(array, channels=True, device=gpu), {"mode": "repeat"}), (out, {"channels": True})
    )
    kernel((4, 6), **given)
    assert_array_equal(out, wanted)
    assert_array_equal(given["counts"], [1 + 3 * 36, 1 + 36])

    texture = texelle.Texture(np.zeros_like(array), channels=True, mips=True, device=gpu)
    kernel((4, 6), **arguments_for((array, {"channels": True, "mode": "repeat"}), texture))
    assert_array_equal(texture.read(), wanted)
    assert_allclose(texture.read(1), texelle.resize(wanted, (2, 3, 2), "box"), rtol=1e-6)


def test_a_kernel_splats(gpu: str) -> None:
    sums = np.ones(3, np.float32)
    texelle.Kernel("tx_splat(sums, 0.75f, 4.0f);", {"sums": "splat"})(2, sums=sums, device=gpu)
    assert_array_equal(sums, [7, 3, 1])


def test_a_kernels_mistakes_are_named(gpu: str) -> None:
    kernel, image = texelle.Kernel(BRIGHTEN, BINDINGS), np.ones((4, 6), np.float32)
    mistakes: list[tuple[dict[str, Any], type[Exception], str]] = [
        ({"step": 1.0}, TypeError, "one float2"),
        ({"ROWS": 2**40}, ValueError, "cannot hold"),
        ({"counts": np.ones(2)}, TypeError, "array of int32"),
        ({"out": image}, ValueError, "shares memory with image"),
        ({"out": image.copy().T}, ValueError, "no gaps"),
        ({"extra": 1}, TypeError, "was given"),
    ]
    for change, kind, message in mistakes:
        with pytest.raises(kind, match=message):
            kernel((4, 6), device=gpu, **arguments_for(image, image.copy()) | change)
    with pytest.raises(ValueError, match="unheard_of"):
        texelle.Kernel("unheard_of();", {})(1, device=gpu)
    with pytest.raises(RuntimeError, match="runs no kernels"):
        texelle.Kernel("", {})(1, device="cpu")
