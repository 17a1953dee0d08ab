"""`sample`, `warp`, `resize`, `prefilter` and `pyramid` on the host's arrays."""

import functools
import pickle
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.ndimage
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

import texelle
from texelle import _descriptions, _verbs

TURN = [[0.9, 0.3, -1.0], [-0.2, 1.1, 0.5]]
CALLS: dict[str, Callable[..., Any]] = {
    "sample": lambda array, **options: texelle.sample(array, [[0.5, 1.25], [3.1, 2.2]], "cubic", **options),
    "warp": lambda array, **options: texelle.warp(array, TURN, **options),
    "resize": lambda array, **options: texelle.resize(array, (4, 11, *array.shape[2:]), "lanczos", **options),
    "prefilter": lambda array, **options: texelle.prefilter(array, axes=(0, 1), mode="edge", **options),
    "pyramid": lambda array, **options: texelle.pyramid(array, (2, 2, 1), 3, **options)[2],
}


def test_centres_are_integers_in_numpys_order() -> None:
    ramp = np.array([[0.0, 1, 2], [10, 11, 12]])
    assert_array_equal(
        texelle.sample(ramp, [[1, 2], [0.5, 0.25], [-0.5, 0], [-0.6, 0]], border=7), [12, 5.25, 0, 7]
    )
    assert_array_equal(texelle.sample(ramp, [0.5, 1], derivative=(1, 0)), 10)
    assert_array_equal(texelle.warp(ramp, [[0, 1, 0], [1, 0, 0]], (3, 2)), ramp.T)
    assert_array_equal(texelle.resize(ramp, (1, 6)), [[5, 5.25, 5.75, 6.25, 6.75, 7]])


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [("fill", 9), ("edge", 1), ("border", 9), ("repeat", 3.5), ("mirror", 1.5), ("mirror-at-centre", 2.5)],
)
def test_modes(mode: Any, wanted: float) -> None:
    assert texelle.sample([1.0, 2, 3, 4], [-1.5], mode=mode, border=9) == wanted


@pytest.mark.parametrize("axes", [(0, 1), (3, 4), (1, 3), (4, 0), (2,), (0, 2, 4)])
@pytest.mark.parametrize("shape", [(), (5,), (2, 3), (2, 1, 3, 2, 2)])
def test_sampling_whole_indices_is_indexing(
    axes: tuple[int, ...], shape: tuple[int, ...], random: Generator
) -> None:
    array = random.random((3, 4, 5, 6, 7))
    points = np.asfortranarray(random.integers(0, 3, (*shape, len(axes))).astype(float))
    picked = np.moveaxis(array, axes, range(len(axes)))[tuple(np.moveaxis(points.astype(int), -1, 0))]
    wanted = np.moveaxis(picked, range(len(shape)), range(min(axes), min(axes) + len(shape)))
    assert_array_equal(texelle.sample(array, points, axes=axes), wanted)


def test_entries_of_a_batch_have_their_own_positions(random: Generator) -> None:
    images, points = random.random((3, 2, 8, 9)), random.uniform(0, 7, (3, 5, 2))
    matrices, fields = random.uniform(-1, 1, (3, 2, 3)), random.uniform(-1, 1, (3, 8, 9, 2))
    for count in (3, 1):
        sampled = texelle.sample(images[:count], points, "cubic", axes=(2, 3), batched=True)
        warped = texelle.warp(images[:count], matrices, field=fields, axes=(2, 3))
        shared = texelle.warp(images[:count], matrices, field=fields[0], axes=(2, 3))
        for i in range(3):
            image = images[i % count]
            assert_array_equal(sampled[i], texelle.sample(image, points[i], "cubic", axes=(1, 2)))
            assert_array_equal(warped[i], texelle.warp(image, matrices[i], field=fields[i], axes=(1, 2)))
            assert_array_equal(shared[i], texelle.warp(image, matrices[i], field=fields[0], axes=(1, 2)))


def test_a_warp_is_a_sample_where_its_map_leads(random: Generator) -> None:
    image, field = random.random((12, 14, 3)), random.uniform(-1, 1, (6, 7, 2))
    indices = np.stack([*np.indices((6, 7)), np.ones((6, 7))], -1)
    moved = indices @ np.transpose(TURN) + 0.5 * field
    assert_allclose(
        texelle.warp(image, TURN, field=field, field_scale=0.5), texelle.sample(image, moved), atol=1e-9
    )
    homography = np.array([*TURN, [0.01, 0.02, 1]])
    seen = indices @ homography.T
    assert_allclose(
        texelle.warp(image, homography, (6, 7)),
        texelle.sample(image, seen[..., :2] / seen[..., 2:]),
        atol=1e-9,
    )
    fine = texelle.resize(field, (12, 14, 2))
    assert_allclose(
        texelle.warp(image, field=field, coarse="linear"), texelle.warp(image, field=fine), atol=1e-9
    )
    assert_array_equal(
        texelle.warp(image, [[1, 0, 0], [0, 0, 5], [0, 1, 0]], (12, 3), axes=(0, 1, 2)), image[:, 5]
    )


def test_antialiasing_removes_stripes() -> None:
    stripes, shrink = np.tile([0.0, 1.0], (40, 20)), [[4, 0, 2], [0, 4, 2]]
    assert_array_equal(texelle.warp(stripes, shrink, (9, 9)), np.zeros((9, 9)))
    assert_allclose(texelle.warp(stripes, shrink, (9, 9), antialias=True)[:, 1:-2], 0.5)
    assert_allclose(texelle.resize(stripes, (40, 8), "linear")[:, 1:-1], 0.5, atol=0.021)
    assert set(texelle.resize(stripes, (40, 8), "linear", False).flat) == {0, 1}


@pytest.mark.parametrize("mode", ["fill", "edge", "border", "repeat"])
def test_a_prefiltered_array_gives_the_same_bits(mode: Any, random: Generator) -> None:
    image = random.integers(-999, 999, (9, 8, 2)).astype(np.int16)
    options: dict[str, Any] = {"filter": "quintic", "mode": mode, "border": 5}
    spline = texelle.prefilter(image, axes=(0, 1), **options)
    assert spline.dtype == np.float32
    assert_array_equal(
        texelle.warp(spline, TURN, prefiltered=True, **options),
        texelle.warp(image, TURN, dtype="float32", **options),
    )


def test_cubic_interpolates_and_bspline_smooths(random: Generator) -> None:
    image, points = random.random((9, 8)), random.uniform(0, 7, (20, 2))
    for filter, prefilter in (("cubic", True), ("bspline", False)):
        wanted = scipy.ndimage.map_coordinates(image, points.T, mode="reflect", prefilter=prefilter)
        assert_allclose(texelle.sample(image, points, filter, mode="mirror"), wanted, atol=1e-7)  # type: ignore[arg-type]


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdFD", ">i2", ">f8"])
def test_resize_keeps_the_type(dtype: str) -> None:
    blocks = np.kron(np.array([[1, 0], [0, 100]]), np.ones((3, 3), int)).astype(dtype)
    small = texelle.resize(blocks, (2, 2), "box")
    assert small.dtype == np.dtype(dtype).newbyteorder("=")
    assert_allclose(small, blocks[::3, ::3], rtol=1e-6)


def test_labels_keep_all_their_bits() -> None:
    labels = np.array([[2**63 + 1, 2**63 + 1], [2**63 + 1, 3]], np.uint64)
    assert texelle.resize(labels, (1, 1), "label").item() == 2**63 + 1


def test_resize_changes_any_number_of_axes(random: Generator) -> None:
    array = random.random((4, 6, 2, 8, 4))
    wanted = array.reshape(2, 2, 3, 2, 1, 2, 4, 2, 2, 2).mean((1, 3, 5, 7, 9))
    assert_allclose(texelle.resize(array, wanted.shape, "box"), wanted)


def test_each_axis_may_have_its_own_mode(random: Generator) -> None:
    array, shape = random.random((3, 2, 4, 5, 3)), (5, 2, 7, 6, 4)
    modes: Any = ["repeat", "border", "mirror", "border", "edge"]
    resized, spline = array, array
    for axis, mode in enumerate(modes):
        resized = texelle.resize(resized, (*shape[: axis + 1], *array.shape[axis + 1 :]), mode=mode)
        spline = texelle.prefilter(spline, axes=axis, mode=mode)
    assert_allclose(texelle.resize(array, shape, mode=modes), resized)
    assert_allclose(texelle.prefilter(array, mode=modes), spline, atol=1e-9)


def test_the_largest_label_can_be_the_border() -> None:
    largest = np.iinfo(np.uint64).max
    assert texelle.sample(np.ones(3, np.uint64), [-5], "label", border=largest) == largest


@pytest.mark.parametrize("factors", [range(2, 4), np.array([2, 3]), iter([2, 3])])
def test_factors_may_be_any_sequence(factors: Any) -> None:
    assert texelle.pyramid(np.ones((6, 6)), factors, 2)[1].shape == (3, 2)
    assert texelle.pyramid(np.ones((6, 6)), np.array(3), 2)[1].shape == (2, 2)  # type: ignore[arg-type]


def test_a_pyramid_starts_with_the_array_and_cuts_nothing_off(random: Generator) -> None:
    array = random.random((3, 8, 13))
    levels = texelle.pyramid(array, factors=(1, 2, 2), levels=4)
    assert levels[0] is array
    assert [level.shape for level in levels] == [(3, 8, 13), (3, 4, 7), (3, 2, 4), (3, 1, 2)]
    assert_allclose(
        levels[1], np.pad(array, [(0, 0), (0, 0), (0, 1)], "edge").reshape(3, 4, 2, 7, 2).mean((2, 4))
    )
    assert_array_equal(texelle.pyramid(np.array([[7, 1, 9, 9], [7, 3, 5, 9]]), 2, 2, "label")[1], [[7, 9]])


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_layout_changes_no_bit(call: Callable[..., Any], random: Generator) -> None:
    array = random.random((7, 6, 3), np.float32)
    unaligned = np.zeros(array.shape, [("flag", "u1"), ("value", "f4")])["value"]
    unaligned[...] = array
    frozen = array.copy()
    frozen.flags.writeable = False
    flipped = np.flip(np.flip(array).copy())
    for same in (
        np.asfortranarray(array),
        flipped,
        array.repeat(2, 1)[:, ::2],
        array.astype(">f4"),
        unaligned,
        frozen,
    ):
        assert_array_equal(call(same), call(array))
    assert_array_equal(call(np.broadcast_to(array[:1], array.shape)), call(array[:1].repeat(7, 0)))


def test_a_view_is_not_copied() -> None:
    view = np.zeros((6, 200, 5, 200, 3), np.float32)[::-1, :, ::2].transpose(0, 3, 2, 1, 4)
    tracemalloc.start()
    texelle.resize(view, (6, 2, 3, 2, 3))
    texelle.sample(view, [[1.5, 2.5]], axes=(1, 3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < view.nbytes / 100


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_another_device_gives_the_same_bits(call: Callable[..., Any], gpu: str, random: Generator) -> None:
    array = random.random((7, 6, 3), np.float32)
    for given in (array, array[::-1, ::2]):
        assert_array_equal(call(given, device=gpu), call(given))


def test_another_device_leaves_the_gaps_of_an_output_alone(gpu: str, random: Generator) -> None:
    array, canvas = random.random((7, 6, 3), np.float32), np.full((7, 12, 3), -1, np.float32)
    texelle.warp(array, TURN, out=canvas[:, ::2], device=gpu)
    assert_array_equal(canvas[:, ::2], texelle.warp(array, TURN))
    assert (canvas[:, 1::2] == -1).all()


class Opaque:
    """An array of a library that has DLPack and nothing else."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, stream: None = None) -> Any:
        return self.array.__dlpack__()

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()

    @staticmethod
    def from_dlpack(array: Any) -> "Opaque":
        return Opaque(np.array(np.from_dlpack(array)))


@pytest.mark.parametrize("dtype", ["int16", "complex64"])
def test_any_dlpack_array_comes_back_as_its_own_kind(dtype: str, random: Generator) -> None:
    array = (100 * random.random((7, 6, 3))).astype(dtype)[::-1, ::2]
    turn = functools.partial(texelle.ndimage.rotate, angle=30)
    for call in (CALLS["sample"], CALLS["warp"], CALLS["pyramid"], turn):
        result = call(Opaque(array))
        assert isinstance(result, Opaque)
        assert_array_equal(result.array, call(array))


def test_a_dlpack_array_is_never_written() -> None:
    source, out = Opaque(np.ones(4)), Opaque(np.zeros(2))
    out.shape, out.dtype = (2,), np.float64  # type: ignore[attr-defined]
    with pytest.raises(TypeError, match="may be read-only"):
        texelle.resize(source, (2,), out=out)
    with pytest.raises(TypeError, match="source is a NumPy array"):
        texelle.resize(source.array, (2,), out=out)
    assert not out.array.any()


def test_positions_may_be_of_another_kind(random: Generator) -> None:
    array, points = random.random((7, 6)), np.array([[1, 2], [3, 4]])
    assert_array_equal(texelle.sample(array, Opaque(points)), array[[1, 3], [2, 4]])
    assert_array_equal(texelle.sample(Opaque(array), points).array, array[[1, 3], [2, 4]])
    assert_array_equal(texelle.warp(array, Opaque(np.array(TURN))), texelle.warp(array, TURN))


def test_empty_results() -> None:
    assert texelle.sample(np.ones((3, 3)), np.empty((0, 2))).shape == (0,)
    assert texelle.resize(np.ones((0, 3)), (0, 5)).shape == (0, 5)


def test_a_pickled_description_computes_a_tile_with_the_bits_of_the_whole(random: Generator) -> None:
    array = random.random((40, 50), np.float32)
    how = pickle.loads(
        pickle.dumps(_descriptions.Resizing((0, 1), _descriptions.Sampler(), "float32", (20, 25)))
    )
    tile = _descriptions.Tile((10, 5), (4, 6), _descriptions.Frame((40, 50), (15, 5)))
    assert_array_equal(_verbs.run(array[15:35, 5:30], how, tile=tile), _verbs.run(array, how)[10:14, 5:11])


IMAGE = np.ones((4, 5), np.float32)
MISTAKES: list[tuple[Callable[[], Any], type[Exception], str]] = [
    (lambda: texelle.resize(IMAGE, (4,)), ValueError, "a length for each axis"),
    (lambda: texelle.resize(IMAGE, (4, -1)), ValueError, "outside the limits"),
    (lambda: texelle.resize(IMAGE, (4, 2**40)), ValueError, "outside the limits"),
    (lambda: texelle.resize(IMAGE, (4, 2.5)), TypeError, "must be integers"),  # type: ignore[arg-type]
    (lambda: texelle.resize(IMAGE, (2, 2), "area"), ValueError, "filter must be one of"),  # type: ignore[arg-type]
    (lambda: texelle.resize(IMAGE, (2, 2), "label"), ValueError, "not an integer"),
    (lambda: texelle.resize(IMAGE[:0], (2, 2)), ValueError, "empty"),
    (lambda: texelle.resize(IMAGE.astype(str), (2, 2)), TypeError, "not a type of number"),
    (lambda: texelle.resize(None, ()), ValueError, "a length for each axis"),
    (lambda: texelle.resize(IMAGE, (2, 2), device="gpu"), ValueError, "is not auto, cpu"),
    (lambda: texelle.resize(IMAGE, (2, 2), out=IMAGE), ValueError, "the result is float32 of shape"),
    (lambda: texelle.resize(IMAGE, (4, 5), out=np.broadcast_to(IMAGE, (4, 5))), ValueError, "read-only"),
    (lambda: texelle.resize(IMAGE, (2, 2), border="white"), TypeError, "border must be a real number"),  # type: ignore[arg-type]
    (lambda: texelle.resize(IMAGE, (2, 2), border=10**400), ValueError, "too large for a float"),
    (lambda: texelle.resize(IMAGE, (2, 2), border=2**60 + 1, dtype=int), ValueError, "would be rounded"),
    (lambda: texelle.resize(IMAGE, (2, 2), dtype=float, out=[]), TypeError, "out must be an array"),
    (lambda: texelle.ndimage.zoom(IMAGE, "22"), TypeError, "zoom must be a real number"),  # type: ignore[arg-type]
    (lambda: texelle.ndimage.zoom(IMAGE, 1e308), ValueError, "over the limit"),
    (
        lambda: texelle.ndimage.shift(texelle.Texture(IMAGE, device="cpu"), (0, 1)),
        ValueError,
        "all its 2 axes",
    ),
    (lambda: texelle.warp(IMAGE, TURN, anisotropy=2.5), TypeError, "anisotropy must be"),  # type: ignore[arg-type]
    (lambda: texelle.sample(IMAGE, [[0, 0, 0]]), ValueError, "an array with 3 axes"),
    (lambda: texelle.sample(IMAGE, [[0, 0]], axes=(1, -1)), ValueError, "an axis twice"),
    (lambda: texelle.sample(IMAGE, [[0, 0]], "lanczos"), ValueError, "only for `resize`"),
    (lambda: texelle.sample(IMAGE, [[1j, 0]]), TypeError, "real numbers"),
    (lambda: texelle.sample(IMAGE, np.zeros((3, 1)), batched=True), ValueError, "different lengths"),
    (lambda: texelle.sample(IMAGE, [[0, 0]], "cubic", mode="edge", prefiltered=True), ValueError, "padding"),
    (lambda: texelle.warp(IMAGE), TypeError, "a matrix, a field or both"),
    (lambda: texelle.warp(IMAGE, np.eye(2)), ValueError, "ambiguous"),
    (lambda: texelle.warp(IMAGE, np.ones((2, 4))), ValueError, "does not fit"),
    (lambda: texelle.warp(IMAGE, np.full((2, 3), np.nan)), ValueError, "not finite"),
    (lambda: texelle.warp(IMAGE, shape=(4, 5), field=np.zeros((2, 2, 2))), ValueError, "give `coarse`"),
    (lambda: texelle.pyramid(IMAGE, (2, 0)), ValueError, "positive integer"),
    (lambda: texelle.set_thread_count(-1), ValueError, "negative"),
]


@pytest.mark.parametrize(("call", "kind", "message"), MISTAKES, ids=[mistake[2] for mistake in MISTAKES])
def test_a_bad_argument_names_its_cause(call: Callable[[], Any], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        call()
