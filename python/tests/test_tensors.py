"""All the functions on PyTorch's tensors: gradients, transforms and the compiler."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import texelle
from texelle import ndimage
from texelle.torch import grid_sample

IMAGE, POINTS, MATRICES = (2, 5, 4, 3), (2, 3, 2, 2), (2, 2, 3)

# Each call, and the shapes of its tensors.
Call = tuple[Callable[..., Any], list[tuple[int, ...]]]
ANY_ORDER: dict[str, Call] = {
    "sample": (
        lambda a, p: texelle.sample(a, 3 * p, "cubic", axes=(2, 1), mode="border", border=2),
        [IMAGE, POINTS],
    ),
    "batched": (
        lambda a, p: texelle.sample(a, 3 * p, "bicubic", batched=True, derivative=(0, 1)),
        [IMAGE, POINTS],
    ),
    "shared": (lambda a, p: texelle.sample(a, 3 * p, batched=True), [(1, 5, 4), POINTS]),
    "resize": (lambda a: texelle.resize(a, (2, 3, 7, 3), "lanczos"), [IMAGE]),
    "four axes": (lambda a: texelle.resize(a, (3, 2, 5, 2), "cubic"), [IMAGE]),
    "prefilter": (lambda a: texelle.prefilter(a, axes=(1, 3), mode="border", border=1), [IMAGE]),
    "pyramid": (lambda a: texelle.pyramid(a, (1, 2, 2, 1), 3)[2], [IMAGE]),
    "zoom": (lambda a: ndimage.zoom(a, (1, 1.5, 0.7, 1)), [IMAGE]),
    "shift": (lambda a: ndimage.shift(a, 0.4, cval=3), [(5, 4)]),
    "map_coordinates": (lambda a, p: ndimage.map_coordinates(a, 3 * p), [(5, 4), POINTS]),
    "listed": (lambda a, y, x: ndimage.map_coordinates(a, [3 * y, 3 * x]), [(5, 4), (6,), (6,)]),
    "planar": (lambda a, p: texelle.sample(a, 2 * p, axes=(2, 3), batched=True), [IMAGE, POINTS]),
    "spline_filter": (lambda a: ndimage.spline_filter(a, output=a.dtype), [(5, 4)]),
}
FIRST_ORDER: dict[str, Call] = {
    "warp": (lambda a, m, f: texelle.warp(a, m, filter="cubic", field=f), [IMAGE, MATRICES, POINTS]),
    "stack": (lambda a, m: texelle.warp(a, m, axes=(2, 3)), [IMAGE, MATRICES]),
    "coarse": (lambda a, f: texelle.warp(a, field=f, coarse="bspline", axes=(1, 2)), [IMAGE, (3, 2, 2)]),
    "constant": (lambda a: texelle.warp(a, [[0.9, 0.2, 0], [0, 1, 0.5]], axes=(1, 2)), [IMAGE]),
    "constants": (lambda a: texelle.warp(a, [[[0.9, 0.2]], [[1.1, -0.5]]]), [(1, 5, 4)]),
    "shear": (lambda a: ndimage.affine_transform(a, [[1, 0.3], [0, 1]], 0.2), [(5, 4)]),
    "rotate": (lambda a: ndimage.rotate(a, 20, (1, 3)), [IMAGE]),
    "affine_transform": (lambda a, m, o: ndimage.affine_transform(a, m, o), [(5, 4), (2, 2), (2,)]),
}
GRID_SAMPLE: Call = (lambda a, g: grid_sample(a, 2 * g - 1, "cubic", align_corners=False), [IMAGE, POINTS])
ON_ARRAYS = ANY_ORDER | FIRST_ORDER
CALLS = ON_ARRAYS | {"grid_sample": GRID_SAMPLE}


def tensors_for(
    name: str, place: str = "cpu", dtype: Any = torch.float64, front: tuple[int, ...] = ()
) -> list[Any]:
    torch.manual_seed(3)
    return [torch.rand(*front, *shape, dtype=dtype).to(place).requires_grad_() for shape in CALLS[name][1]]


def with_gradients(function: Callable[..., Any], tensors: list[Any]) -> list[Any]:
    result = function(*tensors)
    return [result, *torch.autograd.grad(result, tensors, result.detach())]


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_tensors_give_numpys_bits(name: str, place: str) -> None:
    function, tensors = CALLS[name][0], tensors_for(name, place, torch.float32)
    result = function(*tensors)
    assert result.device == tensors[0].device
    assert torch.equal(
        result.cpu(), torch.from_numpy(function(*[tensor.detach().cpu().numpy() for tensor in tensors]))
    )


@pytest.mark.needs("cuda")
@pytest.mark.parametrize("name", CALLS)
def test_the_cpu_and_the_gpu_give_the_same_gradients(name: str) -> None:
    here, there = (
        with_gradients(CALLS[name][0], tensors_for(name, place, torch.float32)) for place in ("cpu", "cuda")
    )
    assert all(torch.equal(a, b.cpu()) for a, b in zip(here, there))


@pytest.mark.parametrize("name", ON_ARRAYS)
def test_gradients(name: str) -> None:
    function, tensors = CALLS[name][0], tensors_for(name)
    assert gradcheck(function, tensors, fast_mode=True, check_forward_ad=name in ANY_ORDER)
    if name in ANY_ORDER:
        assert gradgradcheck(function, tensors, fast_mode=True)


def test_a_warp_says_that_it_has_no_second_derivative() -> None:
    tensors = tensors_for("warp")
    gradients = torch.autograd.grad(CALLS["warp"][0](*tensors).sum(), tensors, create_graph=True)
    with pytest.raises(NotImplementedError, match="use `sample`"):
        gradients[1].sum().backward()


def test_no_gradient_is_dropped_in_silence() -> None:
    image, number = torch.rand(4, 5), torch.tensor(0.5, requires_grad=True)
    calls: list[Callable[[], Any]] = [
        lambda: ndimage.rotate(image, number),
        lambda: ndimage.shift(image, number.expand(2)),
        lambda: ndimage.zoom(image, [number, 1]),
        lambda: texelle.sample(image, [[1, 1]], border=number),
        lambda: texelle.warp(image, field=torch.ones(4, 5, 2), field_scale=number),
        lambda: texelle.sample(image.numpy(), number.expand(3, 2)),
        lambda: grid_sample(image[None], image[None, 0, :, None], align_corners=True, fill=number),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="can have no gradient"):
            call()
        with torch.no_grad():
            call()


def test_tensors_on_two_devices_are_refused() -> None:
    with pytest.raises(ValueError, match="same device"):
        texelle.sample(torch.rand(4, 5), torch.rand(3, 2, device="meta"))


@pytest.mark.parametrize("name", CALLS)
def test_vmap_of_results_and_gradients(name: str, place: str) -> None:
    function, stacks = CALLS[name][0], tensors_for(name, place, front=(3,))
    gradients = torch.func.grad_and_value(lambda *a: function(*a).square().sum(), tuple(range(len(stacks))))
    # First each tensor alone is mapped, and then all are.
    for mapped in [*[[index] for index in range(len(stacks) - 1, 0, -1)], [0], range(len(stacks))]:
        axes = tuple(-1 if index in mapped else None for index in range(len(stacks)))
        tensors = [stack.movedim(0, -1) if axis else stack[0] for stack, axis in zip(stacks, axes)]
        entries = [[stack[entry if axis else 0] for stack, axis in zip(stacks, axes)] for entry in range(3)]
        assert torch.equal(
            torch.vmap(function, axes)(*tensors), torch.stack([function(*each) for each in entries])
        )
        wanted = [
            torch.stack(each) for each in zip(*[with_gradients(function, each)[1:] for each in entries])
        ]
        assert_close(list(torch.vmap(gradients, axes)(*tensors)[0]), [2 * each for each in wanted])


@pytest.mark.parametrize("name", CALLS)
def test_the_compiler_takes_it_whole(name: str, place: str) -> None:
    torch.compiler.reset()
    function, tensors = CALLS[name][0], tensors_for(name, place, torch.float32)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert all(map(torch.equal, with_gradients(compiled, tensors), with_gradients(function, tensors)))


def test_one_compiled_program_serves_all_sizes(place: str) -> None:
    def function(image: Any, grid: Any) -> Any:
        doubled = texelle.resize(image, (*image.shape[:3], 2 * image.shape[3]))
        return grid_sample(doubled, grid, "cubic", align_corners=True)

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for size in (7, 12):
        tensors = [
            torch.rand(shape, device=place, requires_grad=True)
            for shape in [(2, 3, 5, size), (2, size, 6, 2)]
        ]
        with torch.compiler.set_stance("default" if size == 7 else "fail_on_recompile"):
            assert all(map(torch.equal, with_gradients(compiled, tensors), with_gradients(function, tensors)))


class Recorder(TorchDispatchMode):
    """Keeps a call of each of Texelle's operators."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: dict[Any, Any] = {}

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if operator.namespace == "texelle":
            self.calls[operator] = arguments
        return operator(*arguments, **(options or {}))


def test_the_operators_pass_pytorchs_checks(place: str) -> None:
    with Recorder() as recorder:
        for name in ("sample", "resize", "warp"):
            with_gradients(CALLS[name][0], tensors_for(name, place))
    assert len(recorder.calls) == 6
    for operator, arguments in recorder.calls.items():
        differentiable = "warp_backward" not in str(operator)
        leaves = [
            a.detach().requires_grad_(differentiable) if isinstance(a, torch.Tensor) else a for a in arguments
        ]
        torch.library.opcheck(operator, leaves)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.float16, torch.complex64])
def test_other_types_give_numpys_bits(dtype: Any, place: str) -> None:
    array = (3 * torch.randn(6, 7, dtype=torch.complex64 if dtype.is_complex else None)).abs().to(dtype)
    array = (array * (1 + 2j)).conj() if dtype.is_complex else array
    for filter in ("nearest", "lanczos"):
        wanted = texelle.resize(array.resolve_conj().numpy(), (9, 4), filter)
        assert torch.equal(texelle.resize(array.to(place), (9, 4), filter).cpu(), torch.from_numpy(wanted))


@pytest.mark.parametrize("shape", [(2, 3, 3, 3), (2, 8, 5, 5)])
def test_a_view_is_not_copied_and_the_result_is_contiguous(shape: tuple[int, ...]) -> None:
    view = torch.rand(4, 9, 8, 6)[::2, 1:, :, ::2]
    with Recorder() as recorder:
        assert texelle.resize(view, shape).is_contiguous()
    assert recorder.calls[torch.ops.texelle.resize.default][0].data_ptr() == view.data_ptr()


def test_points_may_be_numpys(place: str) -> None:
    array, points = torch.rand(5, 6, device=place), np.array([[2, 1], [4, 3]], ">i2")[:, ::-1]
    assert torch.equal(texelle.sample(array, points), array[[1, 3], [2, 4]])


class Thumbnails(torch.utils.data.Dataset):  # type: ignore[name-defined,misc]
    images = torch.rand(3, 700, 700)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        return texelle.resize(self.images[index], (300, 300), "cubic")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_resample_after_their_parent_has() -> None:
    texelle.set_thread_count(3)
    try:
        dataset = Thumbnails()
        wanted = torch.stack([dataset[index] for index in range(3)])
        loader = torch.utils.data.DataLoader(
            dataset, num_workers=2, multiprocessing_context="fork", timeout=120
        )
        assert torch.equal(torch.cat(list(loader)), wanted)
    finally:
        texelle.set_thread_count(0)
