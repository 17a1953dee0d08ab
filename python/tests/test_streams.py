"""GPU arrays: the caller's stream and allocator, and CUDA graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import texelle
from texelle import ndimage

pytestmark = pytest.mark.needs("cuda")

RANDOM = np.random.default_rng(5)
IMAGE = RANDOM.random((3, 40, 50), np.float32)
FIELD = RANDOM.uniform(0, 30, (3, 40, 50, 2)).astype(np.float32)
MATRICES = RANDOM.uniform(-1, 1, (3, 2, 3)).astype(np.float32)
# Some seconds of the GPU's clock, which is far longer than queueing warm calls takes.
CYCLES = 2_000_000_000


def everything(image: Any, field: Any, matrices: Any) -> list[Any]:
    return [
        texelle.sample(image, field, "cubic", batched=True),
        texelle.warp(image, matrices, field=field),
        texelle.warp(image, MATRICES[0].tolist(), axes=(1, 2)),
        texelle.warp(image, MATRICES),
        texelle.resize(image, (2, 17, 90), "cubic"),
        texelle.pyramid(image, (1, 2, 2), 3)[2],
        ndimage.affine_transform(image[0], matrices[0, :, :2], (1, 2), order=1),
        ndimage.zoom(image, 1.3),
        ndimage.map_coordinates(image[0], [field[0, ..., 0], field[0, ..., 1]], order=1),
    ]


def check(results: list[Any], read: Callable[[Any], Any], image: Any = IMAGE) -> None:
    import torch

    # Tensors, because a float64 matrix that stays an array has its positions found in float64.
    for result, wanted in zip(results, everything(*map(torch.tensor, (image, FIELD, MATRICES)))):
        assert_array_equal(read(result), wanted.numpy())


def with_gradients(tensors: list[Any]) -> list[Any]:
    import torch

    results = everything(*tensors)
    return results + list(torch.autograd.grad(results, tensors, [result.detach() for result in results]))


def tensors_on_gpu() -> list[Any]:
    import torch

    return [torch.tensor(array, device="cuda", requires_grad=True) for array in (IMAGE, FIELD, MATRICES)]


def from_torch(tensor: Any) -> Any:
    return tensor.detach().cpu().numpy()


@pytest.mark.needs("torch")
def test_pytorchs_stream_orders_the_work_and_nothing_waits() -> None:
    import torch

    with torch.cuda.stream(stream := torch.cuda.Stream()):  # type: ignore[no-untyped-call]
        tensors = tensors_on_gpu()
        with_gradients(tensors)
        # Loading a kernel at its first use can wait for the GPU.
        tensors[0].data.mul_(1)
        torch.cuda._sleep(CYCLES)  # type: ignore[no-untyped-call]
        tensors[0].data.mul_(2)
        results = with_gradients(tensors)
        assert not stream.query()
        check(results, from_torch, 2 * IMAGE)


@pytest.mark.needs("torch")
def test_pytorch_captures_both_passes_in_a_graph() -> None:
    import torch

    with_gradients(tensors_on_gpu())
    tensors, graph = tensors_on_gpu(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = with_gradients(tensors)
    for _ in range(2):
        tensors[0].data.mul_(2)
        graph.replay()
    check(results, from_torch, 4 * IMAGE)
    assert all(
        map(torch.equal, results, with_gradients([tensor.detach().requires_grad_() for tensor in tensors]))
    )


@pytest.mark.needs("torch")
def test_scratch_is_pytorchs_and_goes_back_to_it() -> None:
    import torch

    volume = torch.ones(256, 256, 256, device="cuda", requires_grad=True)
    points = torch.rand(1 << 22, 3, device="cuda") * 255
    sampled = texelle.sample(volume, points)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    (gradient,) = torch.autograd.grad(sampled, volume, sampled.detach(), retain_graph=True)
    assert torch.cuda.memory_allocated() == before + gradient.nbytes
    assert torch.cuda.max_memory_allocated() > before + 2 * gradient.nbytes

    # With room for the gradient alone, the allocator's own error comes through, and the next call works.
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 1.5 * gradient.nbytes
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(torch.OutOfMemoryError):
            torch.autograd.grad(sampled, volume, sampled.detach(), retain_graph=True)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.equal(torch.autograd.grad(sampled, volume, sampled.detach())[0], gradient)


@pytest.mark.needs("cupy")
@pytest.mark.needs("torch")
def test_cupys_stream_orders_the_work_and_nothing_waits() -> None:
    import cupy

    spin = cupy.RawKernel(
        f'extern "C" __global__ void spin() {{ for (auto t = clock64(); clock64() - t < {CYCLES};) {{}} }}',
        "spin",
    )
    spin.compile()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        arrays = [cupy.asarray(array) for array in (IMAGE, FIELD, MATRICES)]
        arrays[0] *= 2
        everything(*arrays)
        before = cupy.get_default_memory_pool().used_bytes()
        spin((1,), (1,), ())
        arrays[0] *= 2
        results = everything(*arrays)
        assert not stream.done
        assert all(isinstance(result, cupy.ndarray) for result in results)
        check(results, cupy.asnumpy, 4 * IMAGE)
        del results
        assert cupy.get_default_memory_pool().used_bytes() == before


@pytest.mark.needs("cupy")
@pytest.mark.needs("torch")
def test_cupy_captures_a_graph() -> None:
    import cupy

    with cupy.cuda.Stream(non_blocking=True) as stream:
        arrays = [cupy.asarray(array) for array in (IMAGE, FIELD, MATRICES)]
        everything(*arrays)
        stream.begin_capture()
        results = everything(*arrays)
        graph = stream.end_capture()
        arrays[0] *= 2
        graph.launch()
        check(results, cupy.asnumpy, 2 * IMAGE)


@pytest.mark.needs("cupy")
def test_cupys_views_types_and_short_lived_streams() -> None:
    import cupy

    for array in (IMAGE + 1j * IMAGE[::-1], IMAGE > 0.5, (IMAGE * 999).astype(np.int16)):
        turned = ndimage.rotate(cupy.asarray(array)[::-1, ::2].T, 20, order=1)
        assert_array_equal(turned.get(), ndimage.rotate(array[::-1, ::2].T, 20, order=1))
    texture, wanted = texelle.Texture(cupy.asarray(IMAGE)), texelle.resize(IMAGE, (2, 9, 9))
    for _ in range(300):
        with cupy.cuda.Stream():
            assert_array_equal(texture.resize((2, 9, 9)).get(), wanted)


@pytest.mark.needs("jax")
def test_jax_arrays_stay_on_the_gpu(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    image, field = jax.numpy.asarray(IMAGE), jax.numpy.asarray(FIELD)
    result = texelle.sample(image, field, "cubic", batched=True)
    assert isinstance(result, jax.Array) and result.device == image.device
    assert_array_equal(result, texelle.sample(IMAGE, FIELD, "cubic", batched=True))


@pytest.mark.needs("torch")
def test_textures_and_kernels_take_tensors_in_place_and_in_a_graph() -> None:
    import torch

    body = "tx_set(out, tx_id.x, tx_sample(image, tx_get(points, tx_id.x)).x + tx_load(plain, make_int2(0, 0)).x);"
    kernel = texelle.Kernel(
        body, {"image": "sampled", "plain": "sampled", "points": "const float2*", "out": "float*"}
    )
    image, points = torch.tensor(IMAGE[0], device="cuda"), torch.tensor(FIELD[0, 0].round(2), device="cuda")
    texture, out = texelle.Texture(image, mips=True), torch.zeros(50, device="cuda")

    def run() -> Any:
        kernel(
            50, image=texture, plain=(image, {"precision": "hardware"}), points=points.flip(-1) + 0.5, out=out
        )
        return texture.sample(points, mode="edge")

    run()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):  # type: ignore[no-untyped-call]
        run()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
        sampled = run()
    out.zero_()
    graph.replay()
    torch.testing.assert_close(sampled, texelle.sample(image, points, mode="edge"))
    torch.testing.assert_close(out, sampled + image[0, 0])
    with pytest.raises(ValueError, match="move them first"):
        texelle.resize(image, (2, 2), device="cpu")
    with pytest.raises(ValueError, match="no gradient"):
        texture.sample(points.clone().requires_grad_())
