"""`texelle.torch.grid_sample` against PyTorch's."""

import functools
import inspect
import itertools
from typing import Any

import pytest

torch = pytest.importorskip("torch")

from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close

import texelle
from texelle.torch import grid_sample

pytestmark = pytest.mark.filterwarnings("ignore:.*align_corners")


def given(dimensions: int, place: str = "cpu", dtype: Any = torch.float64) -> tuple[Any, Any]:
    """An input and a grid that reaches beyond it."""
    generator = torch.Generator().manual_seed(dimensions)
    input = torch.rand(2, 2, *(4, 3, 5)[:dimensions], generator=generator, dtype=torch.float64)
    grid = (
        3 * torch.rand(2, *(3, 2, 1)[:dimensions], dimensions, generator=generator, dtype=torch.float64) - 1.5
    )
    return input.to(place, dtype).requires_grad_(), grid.to(place, dtype).requires_grad_()


def with_gradients(function: Any, input: Any, grid: Any, *arguments: Any, **options: Any) -> tuple[Any, ...]:
    grid = grid if grid.requires_grad else grid.detach().requires_grad_()
    result = function(input, grid, *arguments, **options)
    upstream = torch.rand(result.shape, generator=torch.Generator().manual_seed(1)).to(result)
    return result, *torch.autograd.grad(result, (input, grid), upstream)


@pytest.fixture(scope="module")
def opinfo() -> Any:
    from torch.testing._internal.common_methods_invocations import op_db

    return next(info for info in op_db if info.name == "nn.functional.grid_sample")


def test_the_signature_is_pytorchs_and_then_keywords() -> None:
    ours, theirs = (
        [
            (p.name, p.default)
            for p in inspect.signature(function).parameters.values()
            if p.kind != p.KEYWORD_ONLY
        ]
        for function in (grid_sample, functional.grid_sample)
    )
    assert ours == theirs


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_pytorchs_own_samples_give_its_results_and_gradients(opinfo: Any, dtype: Any, place: str) -> None:
    cases = list(opinfo.sample_inputs(place, dtype, requires_grad=True))
    cases += opinfo.reference_inputs(place, dtype, requires_grad=True) if dtype == torch.float64 else []
    assert len(cases) >= 30
    for case in cases:
        ours = with_gradients(grid_sample, case.input, *case.args, **case.kwargs)
        doubles = (case.input.double(), case.args[0].double(), *case.args[1:])
        truth = with_gradients(functional.grid_sample, *doubles, **case.kwargs)
        for got, wanted in zip(ours, truth):
            assert got.dtype == dtype
            error = (1e-5 if dtype == torch.float32 else 1e-11) * float(wanted.detach().abs().max())
            assert_close(got.double(), wanted, rtol=0, atol=error, msg=f"{case.kwargs}: {{}}".format)


def test_pytorchs_own_samples_pass_gradcheck_and_gradgradcheck(opinfo: Any, place: str) -> None:
    for case in opinfo.sample_inputs(place, torch.float64, requires_grad=True):
        function, tensors = functools.partial(grid_sample, **case.kwargs), (case.input, *case.args)
        assert gradcheck(function, tensors, fast_mode=True, check_forward_ad=True, check_batched_grad=True)
        assert gradgradcheck(function, tensors, fast_mode=True, check_batched_grad=True)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_ties_edges_and_single_elements_are_pytorchs(mode: str, padding: str, corners: bool) -> None:
    steps = torch.arange(-40, 41, dtype=torch.float64) / 8
    grid = torch.cartesian_prod(steps, steps[::5])[None, None].requires_grad_()
    for shape in [(5, 4), (1, 2)]:
        input = torch.rand(1, 2, *shape, dtype=torch.float64, requires_grad=True)
        options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        ours, theirs = (
            with_gradients(f, input, grid, **options) for f in (grid_sample, functional.grid_sample)
        )
        # On a centre the linear filter has two slopes, and in a mirror either may be taken.
        count = 2 if (mode, padding) == ("bilinear", "reflection") else 3
        assert_close(ours[:count], theirs[:count])


@pytest.mark.parametrize(
    ("dimensions", "mode", "padding"),
    [(1, "bilinear", "wrap"), (3, "bicubic", "reflection"), (2, "cubic", "zeros"), (1, "quintic", "border")],
)
def test_what_pytorch_lacks_is_differentiable_to_the_third_order(
    dimensions: int, mode: str, padding: str, place: str
) -> None:
    def function(input: Any, grid: Any) -> Any:
        return grid_sample(input, grid, mode, padding, False, fill=0.7)

    def gradients(*tensors: Any) -> Any:
        return torch.autograd.grad(function(*tensors).square().sum(), tensors, create_graph=True)

    tensors = given(dimensions, place)
    assert gradcheck(function, tensors, fast_mode=True)
    assert gradgradcheck(function, tensors, fast_mode=True)
    assert gradgradcheck(gradients, tensors, fast_mode=True)


def test_one_and_three_dimensions_agree_with_two() -> None:
    input, grid = given(2)
    flat = functional.grid_sample(input, grid, "bicubic", "border")
    deep = grid_sample(input[:, :, None], functional.pad(grid, (0, 1))[:, None], "bicubic", "border")
    assert_close(deep[:, :, 0], flat)
    row = functional.grid_sample(input[:, :, :1], grid, "bicubic", "border")
    assert_close(grid_sample(input[:, :, 0], grid[:, 0, :, :1], "bicubic", "border"), row[:, :, 0])


def test_wrap_fill_and_splines() -> None:
    input, grid = given(2)
    assert_close(
        grid_sample(input, grid, padding_mode="wrap"), functional.grid_sample(input.tile(3, 3), grid / 3)
    )
    assert_close(grid_sample(input, grid, fill=5), functional.grid_sample(input - 5, grid) + 5)
    centres = functional.affine_grid(torch.eye(2, 3).expand(2, 2, 3).double(), list(input.shape))
    for mode in ("quadratic", "cubic", "quartic", "quintic"):
        assert_close(grid_sample(input, centres, mode, "reflection"), input)


def test_integers_and_halves_take_a_float_grid(place: str) -> None:
    input, grid = (tensor.detach() for tensor in given(2, place, torch.float32))
    for dtype in (torch.uint8, torch.int16, torch.float16, torch.bfloat16):
        data = (200 * input).to(dtype)
        floats = grid_sample(data.float(), grid)
        assert torch.equal(
            grid_sample(data, grid), (floats if dtype.is_floating_point else floats.round()).to(dtype)
        )
    labels = (input > 0.5) * (2**60 + 1)
    assert set(grid_sample(labels, grid, "label").flatten().tolist()) == {0, 2**60 + 1}
    _, by_input, by_grid = with_gradients(grid_sample, input.half().requires_grad_(), grid.requires_grad_())
    assert (by_input.dtype, by_grid.dtype) == (torch.float16, torch.float32)


def test_layout_changes_no_bit(place: str) -> None:
    input, grid = given(2, place, torch.float32)
    wanted = with_gradients(grid_sample, input, grid)
    last, planar = (
        input.contiguous(memory_format=torch.channels_last),
        grid.movedim(-1, 0).contiguous().movedim(0, -1),
    )
    for tensors in [(last, planar), (torch._neg_view(-input), grid)]:
        got = with_gradients(grid_sample, *tensors)
        assert got[0].is_contiguous() and all(map(torch.equal, got, wanted))


def test_empty_batches_and_grids(place: str) -> None:
    input, grid = given(2, place)
    assert with_gradients(grid_sample, input[:0], grid[:0])[0].shape == (0, 2, 3, 2)
    result, by_input, _ = with_gradients(grid_sample, input, grid[:, :0])
    assert result.shape == (2, 2, 0, 2) and not by_input.any()


@pytest.mark.needs("cuda")
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_the_cpu_and_the_gpu_give_the_same_bits(dtype: Any) -> None:
    for shape, mode in itertools.product([(33, 47), (9, 12, 17)], ["bilinear", "cubic"]):
        input, grid = torch.randn(2, 5, *shape).to(dtype), torch.randn(2, *shape, len(shape)).to(dtype)
        results = [
            with_gradients(
                grid_sample, input.to(place).requires_grad_(), grid.to(place).requires_grad_(), mode=mode
            )
            for place in ("cpu", "cuda")
        ]
        assert all(torch.equal(a, b.cpu()) for a, b in zip(*results)), (shape, mode)


def test_another_device_gives_the_same_bits_for_cpu_tensors(gpu: str) -> None:
    tensors = given(2, dtype=torch.float32)
    here, there = (with_gradients(grid_sample, *tensors, device=device) for device in (None, gpu))
    assert all(map(torch.equal, here, there))


def test_it_is_deterministic(place: str) -> None:
    input, grid = torch.randn(1, 4, 3, 3, device=place), torch.rand(1, 300, 300, 2, device=place)
    runs = []
    torch.use_deterministic_algorithms(True)
    try:
        for threads in (1, 3, 0):
            texelle.set_thread_count(threads)
            runs.append(with_gradients(grid_sample, input.requires_grad_(), grid.requires_grad_()))
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(torch.equal(a, b) for run in runs for a, b in zip(run, runs[0]))


def test_autocast_gives_pytorchs_type(place: str) -> None:
    input, grid = given(2, place, torch.float32)
    with torch.autocast(place, torch.bfloat16):
        for tensors in [
            (input.bfloat16(), grid),
            (input.bfloat16(), grid.bfloat16()),
            (input, grid.bfloat16()),
        ]:
            assert_close(grid_sample(*tensors), functional.grid_sample(*tensors), rtol=0.02, atol=0.02)


@pytest.mark.parametrize(
    ("input", "grid", "message"),
    [
        ((2, 2), (2, 2), "same number of dimensions"),
        ((1, 1, 2, 2), (1, 1, 2), "same number of dimensions"),
        ((1, 1, 2, 2), (2, 1, 1, 2), "same batch size"),
        ((1, 1, 2, 2), (1, 1, 1, 3), "size 2 in last dimension"),
        ((1, 1, 0, 2), (1, 1, 1, 2), "non-empty"),
    ],
)
def test_a_bad_shape_raises_pytorchs_error_and_a_value_error(input: Any, grid: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message) as caught:
        grid_sample(torch.zeros(input), torch.zeros(grid))
    assert isinstance(caught.value, RuntimeError)


def test_other_bad_arguments() -> None:
    input, grid = given(2)
    with pytest.raises(ValueError, match="padding_mode"):
        grid_sample(input, grid, padding_mode="circular")
    with pytest.raises(TypeError, match="grid floats"):
        grid_sample(input, grid.long())
    with pytest.raises(TypeError, match="must be tensors"):
        grid_sample(input.detach().numpy(), grid)
