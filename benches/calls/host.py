"""Work on NumPy's arrays. SciPy and Pillow have one thread, so every library gets one."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import texelle

from .pair import Pair

SCAN, PHOTO, THUMBNAIL = (181, 217, 181), (3024, 4032, 3), (756, 1008, 3)
SCAN_NAME, PHOTO_NAME = "181×217×181 float32", "4032×3024 RGB8"


def scan() -> Any:
    return np.random.default_rng(0).random(SCAN, np.float32)


def photo() -> Any:
    return texelle.resize(np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8), PHOTO)


def turn() -> tuple[Any, Any]:
    """A matrix that turns a scan off every axis, and the offset that keeps its centre."""
    from scipy.spatial.transform import Rotation

    matrix = Rotation.from_rotvec(np.radians(30) * np.array([1, 2, 3]) / np.sqrt(14)).as_matrix()
    centre = (np.array(SCAN) - 1) / 2
    return matrix, centre - matrix @ centre


def beside_scipy(function: str, order: int) -> Pair:
    from scipy import ndimage

    arguments = (scan(), (1.5, 0.8, 0.8)) if function == "zoom" else (scan(), *turn())
    ours, theirs = (
        partial(getattr(module, function), *arguments, order=order, mode="mirror")
        for module in (texelle.ndimage, ndimage)
    )
    return Pair(SCAN_NAME, "scipy", ours, theirs)


def onto_another_grid(filter: Any) -> Pair:
    import SimpleITK as sitk

    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    values, (matrix, offset) = scan(), turn()
    moving, fixed = sitk.GetImageFromArray(values), sitk.Image(SCAN[::-1], sitk.sitkFloat32)
    fixed.SetDirection(matrix[::-1, ::-1].ravel().tolist())
    fixed.SetOrigin(offset[::-1].tolist())
    interpolator = sitk.sitkLinear if filter == "linear" else sitk.sitkBSpline

    def theirs() -> Any:
        return sitk.GetArrayFromImage(sitk.Resample(moving, fixed, sitk.Transform(), interpolator))

    return Pair(
        SCAN_NAME,
        "simpleitk",
        partial(texelle.warp, values, np.column_stack([matrix, offset]), filter=filter),
        theirs,
    )


def registration(backward: bool) -> Pair:
    import torch

    from .tensors import grid_sample

    torch.set_num_threads(1)
    return grid_sample("cpu", (1, 1, 96, 112, 128), 0, False, backward)


def shrink_beside_pillow() -> Pair:
    from PIL import Image

    pixels = photo()
    picture = Image.fromarray(pixels)

    def theirs() -> Any:
        return np.asarray(picture.resize(THUMBNAIL[1::-1], Image.Resampling.BILINEAR))

    return Pair(
        f"{PHOTO_NAME} to a quarter", "pillow", partial(texelle.resize, pixels, THUMBNAIL), theirs, 5e-3
    )


def beside_opencv(rotate: bool) -> Pair:
    import cv2

    cv2.setNumThreads(1)
    pixels = photo()
    if not rotate:
        theirs = partial(cv2.resize, pixels, THUMBNAIL[1::-1], interpolation=cv2.INTER_AREA)
        return Pair(
            f"{PHOTO_NAME} to a quarter",
            "opencv",
            partial(texelle.resize, pixels, THUMBNAIL, "box"),
            theirs,
            5e-3,
        )
    matrix = cv2.getRotationMatrix2D((PHOTO[1] / 2, PHOTO[0] / 2), 30, 1)
    ours = partial(texelle.warp, pixels, matrix[::-1, [1, 0, 2]], mode="border")
    theirs = partial(
        cv2.warpAffine, pixels, matrix, PHOTO[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return Pair(PHOTO_NAME, "opencv", ours, theirs, 5e-3)


def on_cpu() -> dict[str, Callable[[], Pair]]:
    texelle.set_thread_count(1)
    return {
        "zoom/cubic": partial(beside_scipy, "zoom", 3),
        "affine/linear": partial(beside_scipy, "affine_transform", 1),
        "affine/cubic": partial(beside_scipy, "affine_transform", 3),
        "onto-grid/linear": partial(onto_another_grid, "linear"),
        "onto-grid/cubic": partial(onto_another_grid, "cubic"),
        "grid_sample/registration": partial(registration, False),
        "grid_sample/registration/backward": partial(registration, True),
        "shrink/linear": shrink_beside_pillow,
        "shrink/area": partial(beside_opencv, False),
        "rotate": partial(beside_opencv, True),
    }
