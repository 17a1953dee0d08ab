"""Turns an OME-Zarr image of any size in its last two axes, and writes it with a pyramid.

pip install texelle dask[array] ome-zarr
python ome_zarr_turn.py scan.zarr turned.zarr --degrees 30
"""

import argparse
from typing import Any

import dask.array as da
import numpy as np
import zarr
from dask.diagnostics.progress import ProgressBar
from ome_zarr.writer import write_multiscales_metadata

import texelle


def turn(source: str, target: str, degrees: float, levels: int, filter: Any, device: str | None) -> None:
    """Writes `target`, which must not exist."""
    group: Any = zarr.open_group(source, mode="r")
    about = group.attrs.get("ome", group.attrs)["multiscales"][0]
    finest, axes = about["datasets"][0], about["axes"]
    image = group[finest["path"]]
    scale, corner = np.ones(image.ndim), np.zeros(image.ndim)
    for step in finest["coordinateTransformations"] + about.get("coordinateTransformations", []):
        factor = step.get("scale", 1)
        scale, corner = scale * factor, corner * factor + step.get("translation", 0)

    # The turn is one in the world, where pixels need not be square.
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.array([[cos, sin], [-sin, cos]]) * scale[-2:] / scale[-2:, None]
    centre = (np.array(image.shape[-2:]) - 1) / 2
    rows = np.column_stack([matrix, centre - matrix @ centre])
    turned = texelle.warp(image, rows, filter=filter, axes=(-2, -1), device=device)

    factors = np.array([2 if axis.get("type") == "space" else 1 for axis in axes])
    pyramid = texelle.pyramid(
        turned, factors.tolist(), levels, "label" if filter == "label" else "box", device=device
    )
    result = zarr.open_group(target, mode="w-")
    names = [axis["name"] for axis in axes]
    stores, datasets = [], []
    for number, level in enumerate(pyramid):
        layout = {
            "shape": level.shape,
            "chunks": level.chunksize,
            "dtype": level.dtype,
            "dimension_names": names,
        }
        stores.append(result.create_array(str(number), **layout))
        # A translation is the centre of the first element, which moves in as elements grow.
        spacing = scale * factors**number
        placing = [
            {"type": "scale", "scale": spacing.tolist()},
            {"type": "translation", "translation": (corner + (spacing - scale) / 2).tolist()},
        ]
        datasets.append({"path": str(number), "coordinateTransformations": placing})

    # One graph for all levels, so that each chunk is turned once. The metadata comes last, and marks it complete.
    with ProgressBar():
        da.store(pyramid, stores, lock=False)
    write_multiscales_metadata(result, datasets, axes=axes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source")
    parser.add_argument("target")
    parser.add_argument("--degrees", type=float, default=30)
    parser.add_argument("--levels", type=int, default=4)
    parser.add_argument("--filter", default="linear", help="`label` for a segmentation")
    parser.add_argument("--device", help="`auto` takes a GPU if there is one")
    turn(**vars(parser.parse_args()))
