"""Dask and Zarr arrays give the bits of the same call in memory, and tasks read only what they need."""

import contextlib
import os
import runpy
import signal
from collections import Counter
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest

import texelle
from texelle import ndimage

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
zarr = pytest.importorskip("zarr")

SCIPY_MODES = [
    "constant",
    "grid-constant",
    "nearest",
    "mirror",
    "reflect",
    "grid-mirror",
    "wrap",
    "grid-wrap",
]
TURN = np.array([[1.1, 0.35, -14.2], [-0.3, 0.95, 9.7]])


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def noise(shape, dtype="float32", seed=0):
    return (np.random.default_rng(seed).random(shape) * 200).astype(dtype)


class Counted(zarr.storage.MemoryStore):
    """Counts the reads of each chunk."""

    reads: ClassVar = Counter()

    async def get(self, key, *arguments, **options):
        Counted.reads[key] += key.startswith("c/")
        return await super().get(key, *arguments, **options)

    def get_sync(self, key, *arguments, **options):
        Counted.reads[key] += key.startswith("c/")
        return super().get_sync(key, *arguments, **options)


def stored(array, chunks):
    result = zarr.create_array(Counted(), data=array, chunks=chunks, compressors=None)
    Counted.reads.clear()
    return result


def agrees(call, array, chunks, kinds=(stored, da.from_array)):
    wanted = call(array)
    for kind in kinds:
        result = call(kind(array, chunks))
        assert isinstance(result, da.Array)
        found = result.compute()
        assert (found.shape, found.dtype, result.dtype) == (wanted.shape, wanted.dtype, wanted.dtype)
        assert found.tobytes() == wanted.tobytes()


@pytest.mark.parametrize("mode", SCIPY_MODES)
@pytest.mark.parametrize("order", range(6))
def test_every_order_and_mode(order, mode):
    image = noise((131, 150), ["float32", "int16", "float64"][order % 3])
    options = {"order": order, "mode": mode, "cval": -3.5}
    kind = [[stored], [da.from_array]][(order + SCIPY_MODES.index(mode)) % 2]
    agrees(
        lambda a: ndimage.affine_transform(a, TURN, output_shape=(100, 170), **options), image, (40, 50), kind
    )
    agrees(
        lambda a: ndimage.shift(ndimage.zoom(a, (1.3, 0.6), **options), (-30.5, 7), **options),
        image,
        (70, 50),
        kind,
    )


@pytest.mark.parametrize(
    "filter", ["nearest", "linear", "cubic", "bspline", "bicubic", "label", "box", "lanczos"]
)
def test_every_filter_with_axes_that_are_carried(filter):
    volume = noise((3, 41, 50, 37), "uint8")
    agrees(lambda a: texelle.resize(a, (3, 17, 64, 37), filter), volume, (2, 16, 32, 20))
    if filter not in ("box", "lanczos"):
        agrees(
            lambda a: texelle.warp(a, TURN, (30, 60), filter, axes=(1, 3), mode="repeat"),
            volume,
            (2, 16, 32, 20),
        )


def test_the_other_functions():
    image = noise((60, 70))
    agrees(lambda a: ndimage.rotate(a, 33), image, (25, 30))
    agrees(lambda a: ndimage.spline_filter(a, 4), image, (25, 30))
    agrees(lambda a: ndimage.zoom(a, 1.4, order=3), image + 1j * image[::-1], (25, 30))
    agrees(lambda a: ndimage.zoom(a, 1.4, order=1), image > 100, (25, 30))
    agrees(lambda a: texelle.warp(a, TURN * 3, antialias=True), image, (25, 30))
    agrees(lambda a: texelle.warp(a, [[1, 0.1, 0], [0, 1, 3], [0.02, -0.03, 1]]), image, (25, 30))
    agrees(lambda a: texelle.warp(a, np.stack([TURN, TURN * 0.5]), filter="cubic"), image[None], (1, 25, 30))
    agrees(
        lambda a: texelle.warp(
            texelle.prefilter(a, mode="edge"), TURN, None, "cubic", mode="edge", prefiltered=True
        ),
        image,
        (25, 30),
    )
    agrees(lambda a: texelle.resize(a, (0, 5)), image, (25, 30))


@pytest.mark.parametrize("filter", ["linear", "cubic"])
@pytest.mark.parametrize("coarse", [None, "linear", "bspline"])
def test_fields(filter, coarse):
    image, field = noise((90, 80, 2)), noise((9, 11, 2) if coarse else (90, 80, 2), seed=1) / 25 - 4
    options = {"filter": filter, "coarse": coarse, "field_scale": 1.5}
    wanted = texelle.warp(image, TURN, field=field, **options)
    for source, displacements, bound in [
        (stored(image, (32, 32, 1)), stored(field, (7, 30, 2)), None),
        (da.from_array(image, 32), da.from_array(field, (40, 5, 1)), 6),
        (da.from_array(image, 32), field, None),
        (image, da.from_array(field, 40), None),
    ]:
        found = texelle.warp(source, TURN, field=displacements, max_displacement=bound, **options)
        assert found.compute().tobytes() == wanted.tobytes()


def test_a_list_of_lazy_coordinates_stays_lazy():
    image, points = noise((40, 40)), noise((2, 30), seed=1) / 5
    found = ndimage.map_coordinates(stored(image, (16, 16)), [stored(axis, (10,)) for axis in points])
    assert sum(Counted.reads.values()) == 0
    assert np.array_equal(found.compute(), ndimage.map_coordinates(image, points))


@pytest.mark.needs("torch")
def test_positions_may_be_tensors_but_a_tensor_has_no_lazy_ones():
    import torch

    image, field = noise((40, 40)), noise((40, 40, 2), seed=1) / 50
    agrees(lambda a: texelle.warp(a, field=torch.from_numpy(field)), image, (16, 16))
    with pytest.raises(TypeError, match="Dask or Zarr"):
        texelle.warp(torch.from_numpy(image), field=da.from_array(field))


def test_max_displacement_is_needed_and_checked():
    image, field = da.from_array(noise((64, 64)), 16), da.full((64, 64, 2), 5.0, chunks=(32, 32, 2))
    with pytest.raises(ValueError, match="max_displacement"):
        texelle.warp(image, field=field)
    with pytest.raises(ValueError, match=r"5\.0 is over max_displacement, 4"):
        texelle.warp(image, field=field, max_displacement=4).compute()
    points = np.indices((64, 64)) + 2.5
    found = ndimage.map_coordinates(image, da.from_array(points, 30), max_displacement=2.5)
    assert np.array_equal(found.compute(), ndimage.map_coordinates(image.compute(), points))
    with pytest.raises(ValueError, match="over max_displacement"):
        ndimage.map_coordinates(image, da.from_array(points, 30), max_displacement=2).compute()


@pytest.mark.parametrize("mode", ["fill", "edge", "repeat"])
def test_scattered_positions_are_read_in_pieces(mode):
    image, points = noise((400, 500)), noise((3, 4, 2), seed=2) * 3 - 50
    points[0, 0] = np.nan, 1e10
    agrees(lambda a: texelle.sample(a, points, "cubic", mode=mode), image, (50, 50))
    agrees(lambda a: texelle.warp(a, field=points, mode=mode), image, (50, 50), [stored])
    assert sum(Counted.reads.values()) < 60, "the image has 80 chunks, and 12 results need few of them"
    agrees(lambda a: texelle.sample(a, points, batched=True, mode=mode), np.stack([image] * 3), (2, 50, 50))
    wanted = texelle.sample(image, points, mode=mode)
    assert (
        texelle.sample(stored(image, (50, 50)), da.from_array(points, 2), mode=mode).compute().tobytes()
        == wanted.tobytes()
    )


def test_a_large_footprint_is_cut(monkeypatch):
    from texelle._lazy import job, reading

    monkeypatch.setattr(job, "MOST_BYTES", 0)
    sizes, read = [], reading.Reader.read
    monkeypatch.setattr(
        reading.Reader, "read", lambda *given: (data := read(*given), sizes.append(data.size))[0]
    )
    agrees(lambda a: texelle.resize(a, (20, 20)), noise((400, 400)), (40, 40))
    assert 0 < max(sizes) <= 9 * 40 * 40
    small = texelle.resize(da.zeros((400, 400), chunks=40), (20, 20))
    assert max(len(keys) for _, keys in small.dask.layers[small.name].values()) <= 16


def test_a_graph_reads_nothing_and_a_task_only_its_chunks():
    source = stored(noise((128, 128)), (16, 16))
    shifted = ndimage.shift(source, (3.5, 3.5), order=1)
    assert sum(Counted.reads.values()) == 0
    shifted.blocks[4, 4].compute()
    assert sorted(+Counted.reads) == ["c/3/3", "c/3/4", "c/4/3", "c/4/4"]


@pytest.mark.parametrize("filter", ["box", "label"])
def test_a_pyramid_reads_its_source_once(filter):
    volume = noise((5, 101, 90), "uint8") // 50
    levels = texelle.pyramid(stored(volume, (2, 16, 16)), (1, 2, 2), 4, filter)
    found = dask.compute(*levels)
    assert set((+Counted.reads).values()) == {1}
    assert all(
        np.array_equal(a, b)
        for a, b in zip(found, texelle.pyramid(volume, (1, 2, 2), 4, filter), strict=True)
    )
    # Nor does a chunk wait for its neighbours, which would keep whole planes of them in memory.
    tasks = [
        task for name, layer in levels[1].dask.layers.items() if "texelle" in name for task in layer.values()
    ]
    assert {len(keys) for _, keys in tasks} == {1}
    assert levels[1].chunksize == (2, 16, 16)


@pytest.mark.parametrize("filter", ["box", "nearest", "linear"])
@pytest.mark.parametrize("chunks", [(6, 6), (7, 9), ((6, 0, 12, 5), (9, 3, 8))])
def test_a_pyramid_takes_any_chunks(filter, chunks):
    agrees(lambda a: texelle.pyramid(a, (2, 3), 3, filter)[2], noise((23, 20)), chunks, [da.from_array])


def test_bad_arguments_raise_before_any_task():
    image = da.zeros((64, 64), chunks=16)
    with pytest.raises(ValueError, match="label"):
        texelle.resize(image, (8, 8), "label")
    with pytest.raises(TypeError, match="store"):
        texelle.resize(image, (8, 8), out=np.zeros((8, 8)))
    with pytest.raises(ValueError, match="unknown"):
        texelle.resize(image[image[:, 0] > 0], (8, 8))


def turned_and_shrunk(array, **options):
    turned = texelle.warp(array, TURN, filter="cubic", **options)
    return texelle.pyramid(texelle.resize(turned, (56, 80), **options), 2, 2, **options)[1]


def test_another_device_gives_the_same_bits(gpu):
    image = noise((64, 64))
    for kind in (stored, da.from_array):
        found = turned_and_shrunk(kind(image, (32, 32)), device=gpu).compute()
        assert found.tobytes() == turned_and_shrunk(image).tobytes()


@pytest.mark.needs("cuda", "cupy")
def test_cupys_chunks_stay_on_the_gpu():
    import cupy

    image, points = noise((64, 64)), noise((9, 2), seed=1) / 4
    chunks = da.from_array(image, 32).map_blocks(cupy.asarray, meta=cupy.empty((0, 0), "float32"))
    for call in (turned_and_shrunk, lambda array: texelle.sample(array, points)):
        found = call(chunks).compute()
        assert isinstance(found, cupy.ndarray)
        assert found.get().tobytes() == call(image).tobytes()


@contextlib.contextmanager
def two_workers():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def test_each_worker_picks_its_own_device(gpu):
    def prefer(device):
        os.environ["TEXELLE_DEVICE"] = device
        return texelle.Texture(np.zeros(1, "float32")).device

    image = noise((64, 64))
    result = turned_and_shrunk(da.from_array(image, 32), device="auto")
    with two_workers() as client:
        halves = []
        for worker, device, half in zip(
            client.nthreads(), ("cpu", gpu), (result[:14], result[14:]), strict=True
        ):
            assert client.run(prefer, device, workers=[worker])[worker].startswith(device)
            halves.append(client.compute(half, workers=[worker], sync=True))
    assert np.concatenate(halves).tobytes() == turned_and_shrunk(image).tobytes()


def kill_once(block, mark, block_id=None):
    if block_id == (2, 1, 1) and not os.path.exists(mark):
        Path(mark).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return block


def test_a_killed_worker_changes_no_bit(tmp_path):
    volume, matrix = noise((80, 60, 70), "int16"), [[1, 0.1, 0, -3], [-0.1, 1, 0.2, 2], [0, -0.2, 1, 5]]
    source = zarr.create_array(tmp_path / "source", data=volume, chunks=(16, 24, 24))
    mark = str(tmp_path / "killed")
    with two_workers() as client:
        turned = texelle.warp(source, matrix, filter="cubic", device="auto")
        found = client.compute(
            texelle.pyramid(turned.map_blocks(kill_once, mark, meta=turned._meta), 2, 3), sync=True
        )
    assert os.path.exists(mark)
    wanted = texelle.pyramid(texelle.warp(volume, matrix, filter="cubic"), 2, 3)
    assert all(np.array_equal(a, b) for a, b in zip(found, wanted, strict=True))


def test_the_ome_zarr_example(tmp_path):
    writer = pytest.importorskip("ome_zarr.writer")
    image, group = noise((2, 9, 40, 40), "uint16"), zarr.open_group(tmp_path / "in", mode="w")
    group.create_array("0", data=image, chunks=(1, 4, 16, 16))
    axes = [{"name": "c", "type": "channel"}] + [{"name": name, "type": "space"} for name in "zyx"]
    placing = [
        {"type": "scale", "scale": [1, 2, 0.5, 0.5]},
        {"type": "translation", "translation": [0, 10, 20, 30]},
    ]
    writer.write_multiscales_metadata(group, [{"path": "0", "coordinateTransformations": placing}], axes=axes)

    example = runpy.run_path(str(Path(__file__).parents[1] / "examples/ome_zarr_turn.py"))
    example["turn"](str(tmp_path / "in"), str(tmp_path / "out"), 90, 3, "linear", None)
    result = zarr.open_group(tmp_path / "out", mode="r")
    assert np.array_equal(result["0"][...], np.rot90(image, axes=(2, 3)))
    assert result["2"].shape == (2, 3, 10, 10)
    scale, shift = result.attrs["ome"]["multiscales"][0]["datasets"][2]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([1, 8, 2, 2], [0, 13, 20.75, 30.75])
