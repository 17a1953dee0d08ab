"""Streams a volume of ten times the workers' memory from Zarr to Zarr, beside dask-image and ngff-zarr.

    python3 benches/cluster.py FOLDER [--megabytes 400] [--workers 2]

Each job gets a fresh cluster on this machine. The stores are not compressed, so that resampling sets the pace, and
take twice the volume's size in FOLDER.
"""

import argparse
import resource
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
from distributed import Client, LocalCluster

import report

CHUNKS = (64, 256, 256)
SIDE = 2048


def rotation(module: Any, source: Any) -> list[Any]:
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    matrix, centre = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]), (np.array(source.shape) - 1) / 2
    # A tilt makes it a rotation in three dimensions.
    matrix = matrix @ np.array([[np.cos(0.05), np.sin(0.05), 0], [-np.sin(0.05), np.cos(0.05), 0], [0, 0, 1]])
    chunks = {} if module is texelle.ndimage else {"output_chunks": CHUNKS}
    return [module.affine_transform(source, matrix, centre - matrix @ centre, order=1, **chunks)]


def jobs() -> dict[tuple[str, str], Callable[[Any], list[Any]]]:
    import ngff_zarr
    from dask_image import ndinterp

    def their_pyramid(source: Any) -> list[Any]:
        image = ngff_zarr.to_ngff_image(source, dims=("z", "y", "x"))
        method = ngff_zarr.Methods.ITKWASM_BIN_SHRINK
        levels = ngff_zarr.to_multiscales(image, [2, 4, 8], method, CHUNKS, cache=False)
        return [level.data for level in levels.images[1:]]

    return {
        ("rotation", "Texelle"): lambda source: rotation(texelle.ndimage, source),
        ("rotation", "dask-image"): lambda source: rotation(ndinterp, source),
        ("pyramid", "Texelle"): lambda source: texelle.pyramid(source, 2, 4)[1:],
        ("pyramid", "ngff-zarr"): their_pyramid,
    }


def store(arrays: list[Any], folder: Path) -> None:
    def create(number: int, array: Any) -> Any:
        layout = {"shape": array.shape, "chunks": array.chunksize, "dtype": array.dtype, "compressors": None}
        return zarr.create_array(folder / str(number), **layout)

    da.store(arrays, [create(number, array) for number, array in enumerate(arrays)], lock=False)


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where the stores go for a while")
    parser.add_argument("--megabytes", type=int, default=400, help="each worker's limit on memory")
    parser.add_argument("--workers", type=int, default=2, help="processes, of one thread each")
    parser.add_argument("--times", type=float, default=10, help="the volume over all workers' memory")
    options = parser.parse_args()
    limit = options.megabytes * 10**6
    shape = (
        int(np.ceil(options.times * options.workers * limit / (2 * SIDE * SIDE * CHUNKS[0]))) * CHUNKS[0],
        SIDE,
        SIDE,
    )
    size = 2 * np.prod(shape)

    table = [
        [f"{'×'.join(map(str, shape))} uint16, {size / 1e9:.1f} GB", "by", "time", "rate", "a worker's peak"]
    ]
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder, noise = Path(name), np.random.default_rng(0).integers(0, 4096, CHUNKS, np.uint16)
        store([da.tile(da.from_array(noise), np.floor_divide(shape, CHUNKS).tolist())], folder / "source")
        for (job, library), make in jobs().items():
            cluster = LocalCluster(
                n_workers=options.workers, threads_per_worker=1, memory_limit=limit, dashboard_address=None
            )
            with cluster, Client(cluster) as client:
                client.run(texelle.set_thread_count, 1)
                start = time.perf_counter()
                try:
                    store(make(da.from_zarr(folder / "source" / "0")), folder / "result")
                except Exception as error:  # noqa: BLE001 (a worker that runs out of memory is a result)
                    table.append([job, library, f"failed: {type(error).__name__}", "", ""])
                else:
                    took, peak = time.perf_counter() - start, max(client.run(peak_bytes).values())
                    table.append(
                        [
                            job,
                            library,
                            report.duration(took),
                            f"{size / took / 1e6:.0f} MB/s",
                            f"{peak / 1e6:.0f} MB",
                        ]
                    )
            shutil.rmtree(folder / "result", ignore_errors=True)
            print(*table[-1], flush=True)
    print(report.markdown(table))


if __name__ == "__main__":
    main()
