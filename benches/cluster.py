"""Streams a volume of ten times the workers' memory from Zarr to Zarr, beside dask-image and ngff-zarr.

    python3 benches/cluster.py FOLDER [--megabytes 500] [--workers 2]

Each job gets a fresh cluster on this machine, which must run Linux. The stores are not compressed, so that no codec sets
the pace, and take twice the volume's size in FOLDER.
"""

import argparse
import logging
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import texelle
import zarr
from distributed import Client, KilledWorker, LocalCluster

import report

CHUNKS = (64, 256, 256)
SIDE = 2048
OUT_OF_MEMORY = "out of memory"

Job = Callable[[Any], list[Any]]


def rotation(source: Any) -> Any:
    """A turn of 30° about the centre, with a tilt that makes it one in three dimensions. Its last column is the offset."""
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    tilt = np.array([[np.cos(0.05), np.sin(0.05), 0], [-np.sin(0.05), np.cos(0.05), 0], [0, 0, 1]])
    matrix, centre = (
        np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) @ tilt,
        (np.array(source.shape) - 1) / 2,
    )
    return np.column_stack([matrix, centre - matrix @ centre])


def jobs(order: int) -> dict[tuple[str, str], Job]:
    import ngff_zarr
    from dask_image import ndinterp

    def their_pyramid(source: Any) -> list[Any]:
        image = ngff_zarr.to_ngff_image(source, dims=("z", "y", "x"))
        # The quicker of its two means by area that need no further package.
        method = ngff_zarr.Methods.ITKWASM_BIN_SHRINK
        levels = ngff_zarr.to_multiscales(image, [2, 4, 8], method, CHUNKS, cache=False)
        return [level.data for level in levels.images[1:]]

    return {
        ("rotation", "Texelle"): lambda source: [
            # By default dask-image has no prefilter, and with one it needs more memory than the workers have.
            texelle.ndimage.affine_transform(source, rotation(source), order=order, prefilter=False)
        ],
        ("rotation", "dask-image"): lambda source: [
            ndinterp.affine_transform(source, rotation(source), order=order, output_chunks=CHUNKS)
        ],
        ("pyramid", "Texelle"): lambda source: texelle.pyramid(source, 2, 4)[1:],
        ("pyramid", "ngff-zarr"): their_pyramid,
        # What the least reads and writes of those two take by themselves.
        ("copy", "Dask"): lambda source: [source],
        ("half-size copy", "Dask"): lambda source: [source[::2, ::2, ::2]],
    }


def store(arrays: list[Any], folder: Path) -> None:
    def create(number: int, array: Any) -> Any:
        layout = {"shape": array.shape, "chunks": array.chunksize, "dtype": array.dtype, "compressors": None}
        return zarr.create_array(folder / str(number), **layout)

    da.store(arrays, [create(number, array) for number, array in enumerate(arrays)], lock=False)


def usage() -> tuple[int, float, int]:
    """A worker's process, its seconds on a processor, and the most bytes that it has held."""
    # The peak of `getrusage` would count the parent's.
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return os.getpid(), time.process_time(), 1024 * int(kilobytes)


def measure(job: Job, folder: Path, workers: int, limit: int) -> list[str]:
    """Streams the source to `result`. Gives the time, the workers' time on processors, and the highest of their peaks."""
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=limit,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster) as client:
        client.run(texelle.set_thread_count, 1)
        before, start = client.run(usage).values(), time.perf_counter()
        try:
            store(job(da.from_zarr(folder / "source/0")), folder / "result")
        except KilledWorker:
            return [OUT_OF_MEMORY, "", ""]
        took, after = time.perf_counter() - start, client.run(usage).values()
    if {each[0] for each in before} != {each[0] for each in after}:
        return [report.duration(took), "a worker was restarted", ""]
    busy = sum(each[1] for each in after) - sum(each[1] for each in before)
    return [report.duration(took), report.duration(busy), f"{max(each[2] for each in after) / 1e6:.0f} MB"]


def middle_chunk(path: Path) -> Any:
    array = da.from_zarr(path)
    return array.blocks[tuple(count // 2 for count in array.numblocks)].compute().astype(int)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the stores go for a while")
    parser.add_argument("--megabytes", type=int, default=500, help="each worker's limit on memory")
    parser.add_argument("--workers", type=int, default=2, help="processes, of one thread each")
    parser.add_argument("--times", type=float, default=10, help="the volume over all workers' memory")
    parser.add_argument("--order", type=int, default=1, help="of the rotation's spline")
    parser.add_argument("--only", default="", help="a regular expression for the jobs or libraries to run")
    options = parser.parse_args()
    limit, slab = options.megabytes * 10**6, 2 * SIDE * SIDE * CHUNKS[0]
    slabs = math.ceil(options.times * options.workers * limit / slab)
    shape = (slabs * CHUNKS[0], SIDE, SIDE)

    volume = f"{'×'.join(map(str, shape))} uint16, {slabs * slab / 1e9:.1f} GB"
    table = [[volume, "by", "time", "workers' CPU time", "a worker's peak"]]
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder, noise = Path(name), np.random.default_rng(0).integers(0, 4096, CHUNKS, np.uint16)
        store([da.tile(da.from_array(noise), np.floor_divide(shape, CHUNKS).tolist())], folder / "source")
        first: dict[str, Any] = {}
        for (work, library), job in jobs(options.order).items():
            if not re.search(options.only, f"{work} {library}"):
                continue
            table.append([work, library, *measure(job, folder, options.workers, limit)])
            print(*table[-1], sep="  ", flush=True)
            # The libraries round in different ways.
            chunk = middle_chunk(folder / "result/0")
            if table[-1][2] != OUT_OF_MEMORY and abs(first.setdefault(work, chunk) - chunk).max() > 1:
                table[-1][1] += ", with another result"
            shutil.rmtree(folder / "result")
    print(report.markdown(table))


if __name__ == "__main__":
    main()
