"""A JPEG has the same texels however libjpeg's jpegtran divides its coefficients into scans."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from .conftest import noise, read, texelle

pytestmark = pytest.mark.skipif(not shutil.which("jpegtran"), reason="libjpeg's tools are not installed")

# Each scan is its components, its range of coefficients, and the bits that are missing before and after it.
SCRIPTS = {
    "sequential": "0; 1 2;",
    "sequential-luma-last": "1 2; 0;",
    "refined": "0 1: 0 0 0 2; 2: 0 0 0 2; 0 1 2: 0 0 2 1; 2: 1 63 0 0; 0: 0 0 1 0; 1 2: 0 0 1 0;"
    "1: 1 63 0 0; 0: 1 63 0 0;",
}


def picture(width: int, height: int) -> Image.Image:
    """Black and white blocks, whose DC coefficients differ by the most, above noise."""
    texels = noise("u1", height, width, 3)
    y, x = np.indices((height // 2, width))
    texels[: height // 2] = 255 * ((x // 8 + y // 8) % 2)[..., None]
    return Image.fromarray(texels)


def rescan(script: str, *options: str) -> None:
    Path("scans.txt").write_text(SCRIPTS.get(script, ""))
    scans = ["-scans", "scans.txt"] if script in SCRIPTS else ["-progressive"]
    subprocess.run(["jpegtran", *scans, *options, "-outfile", "b.jpg", "a.jpg"], check=True)


def compress(sampling: str) -> None:
    subprocess.run(
        ["cjpeg", "-quality", "100", "-sample", sampling, "-outfile", "a.jpg", "a.ppm"], check=True
    )


@pytest.mark.parametrize("script", ["usual", *SCRIPTS])
@pytest.mark.parametrize(
    "sampling", ["1x1", "2x1", "1x2", "2x2", "2x2,2x2,1x1", "2x2,1x2,2x1", "4x1,2x1,2x1"]
)
def test_colour(script: str, sampling: str) -> None:
    narrow = [((width, 21), "0") for width in (1, 4, 5, 8, 9)]
    for size, restart in [((75, 61), "0"), ((17, 23), "2B"), ((40, 72), "1"), ((30, 1), "0"), *narrow]:
        picture(*size).save("a.ppm")
        compress(sampling)
        rescan(script, "-restart", restart)
        assert_array_equal(read("b.jpg"), read("a.jpg"), err_msg=f"{size} {restart}")


def test_a_shared_scan_of_several_hundred_kilobytes() -> None:
    picture(900, 800).save("a.ppm")
    compress("1x1")
    rescan("sequential")
    assert_array_equal(read("b.jpg"), read("a.jpg"))


def test_unusual_sampling_is_read_or_named() -> None:
    picture(75, 61).save("a.ppm")
    for sampling in ["1x4", "1x1,2x2,2x2", "2x3,1x1,1x3"]:
        compress(sampling)
        # Each decoder's inverse DCT is within 1 code, and turning YCbCr into RGB spreads that.
        assert_allclose(read("a.jpg"), np.asarray(Image.open("a.jpg")), atol=4, err_msg=sampling)
    for sampling in ["3x1", "1x1,1x2,4x1", "1x4,1x1,1x2"]:
        compress(sampling)
        assert "sampling factor" in texelle("convert", "a.jpg", "a.npy", status=1)


@pytest.mark.parametrize("subsampling", [0, 2])
@pytest.mark.parametrize("restart", ["0", "3B"])
def test_cmyk(subsampling: int, restart: str) -> None:
    Image.fromarray(noise("u1", 53, 41, 4), "CMYK").save("a.jpg", subsampling=subsampling)
    rescan("usual", "-restart", restart)
    assert_array_equal(read("b.jpg"), read("a.jpg"))


def test_a_scan_that_stops_early() -> None:
    picture(75, 61).save("a.jpg", subsampling=0)
    rescan("sequential")
    Path("cut.jpg").write_bytes(Path("b.jpg").read_bytes()[:-400] + b"\xff\xd9")
    assert "truncated" in texelle("convert", "cut.jpg", "a.npy", status=1)
