"""Texelle agrees with Pillow, tifffile and OpenEXR."""

import io
import os
import re
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
import OpenEXR
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from .conftest import Array, noise, output, outside, read, texelle


def exr(path: object) -> Array:
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    return np.dstack([channels[name].pixels for name in "RGBYA" if name in channels])


def radiance(path: Path) -> Array:
    """Decodes both kinds of run lengths, since no common library reads the older."""
    stream = io.BytesIO(path.read_bytes().split(b"\n\n", 1)[1])
    height, width = map(int, stream.readline().split()[1::2])
    rows = []
    for _ in range(height):
        row, shift, texel = b"", 0, stream.read(4)
        if texel[:2] == b"\2\2":
            while len(row) < 4 * width:
                count = stream.read(1)[0]
                row += stream.read(1) * (count - 128) if count > 128 else stream.read(count)
            rows.append(np.frombuffer(row, "u1").reshape(4, width).T)
            continue
        stream.seek(-4, io.SEEK_CUR)
        while len(row) < 4 * width:
            texel = stream.read(4)
            repeats = texel[:3] == b"\1\1\1"
            row += row[-4:] * (texel[3] << shift) if repeats else texel
            shift = shift + 8 if repeats else 0
        rows.append(np.frombuffer(row, "u1").reshape(width, 4))
    codes = np.array(rows, "f8")
    return np.where(codes[..., 3:] == 0, 0, codes[..., :3] * 2 ** (codes[..., 3:] - 136))


@outside("**/*.png", "**/*.pgm", "**/*.ppm")
def test_outside_pictures(path: Path) -> None:
    image: Image.Image = Image.open(path)
    values = read(path)
    if image.mode == "P":
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    # Pillow keeps the high byte of 16-bit colour.
    assert_array_equal(values >> 8 if values.dtype == "u2" and values.ndim == 3 else values, image)


@outside("**/*.exr")
def test_outside_exr(path: Path) -> None:
    expected = exr(path)
    assert np.atleast_3d(read(path)).tobytes() == expected.tobytes()
    texelle("convert", path, "a.exr")
    assert exr("a.exr").tobytes() == expected.tobytes()


@pytest.mark.parametrize("codec", ["RLE", "ZIP", "PXR24", "B44A", "PIZ", "DWAB"])
def test_exr_that_is_one_block(codec: str) -> None:
    waves = np.sin(np.arange(3 * 40003).reshape(3, 40003) / 50).clip(0)
    types = {"R": "f2", "G": "f4", "B": "f2", "A": "f4", "back.Y": "f2", "id": "u4"}
    channels = {name: (waves * (n + 1)).astype(dtype) for n, (name, dtype) in enumerate(types.items())}
    header = {"compression": getattr(OpenEXR, f"{codec}_COMPRESSION")}
    OpenEXR.File(dict(header), dict(channels)).write("a.exr")
    if codec == "DWAB":
        # OpenEXR's inverse DCT rounds otherwise, but small tiles have the same coefficients.
        tiles = OpenEXR.TileDescription()
        tiles.xSize = tiles.ySize = 1024
        OpenEXR.File(header | {"type": OpenEXR.tiledimage, "tiles": tiles}, channels).write("tiles.exr")
    assert_array_equal(read("a.exr"), read("tiles.exr") if codec == "DWAB" else exr("a.exr"))


@outside("**/*.hdr")
def test_outside_radiance(path: Path) -> None:
    assert_array_equal(read(path), radiance(path))


@outside("**/Bucky.raw")
def test_outside_raw(path: Path) -> None:
    assert_array_equal(read(path, "--raw", "32x32x32:r8unorm"), np.fromfile(path, "u1").reshape(32, 32, 32))


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u1", 2), ("u1", 3), ("u1", 4), ("u2", 1)])
def test_pillow_reads_png(dtype: str, channels: int) -> None:
    np.save("a.npy", picture := noise(dtype, 5, 7, channels))
    texelle("convert", "a.npy", "a.png", "--channels")
    assert_array_equal(np.atleast_3d(np.asarray(Image.open("a.png"))), picture)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_is_read_whole_or_refused(mode: str, progressive: bool) -> None:
    picture = Image.fromarray(noise("u1", 5, 6, 3)).resize((75, 61)).convert(mode)
    picture.save("a.JPG", progressive=progressive, subsampling=0)
    # Each decoder's inverse DCT is within 1 code, and turning YCbCr into RGB spreads that.
    assert_allclose(
        read("a.JPG"), np.asarray(Image.open("a.JPG").convert("L" if mode == "L" else "RGB")), atol=4
    )
    whole = Path("a.JPG").read_bytes()
    for length in [100, len(whole) * 2 // 3, len(whole) - 40, len(whole) - 5]:
        Path("cut.jpg").write_bytes(whole[:length])
        assert "truncated" in texelle("info", "cut.jpg", "--stats", status=1)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib", "tile": (16, 16)}, {"bigtiff": True, "byteorder": ">"}]
)
def test_tiff_stacks(dtype: str, options: dict[str, Any]) -> None:
    tifffile.imwrite("a.tif", stack := noise(dtype, 5, 20, 18), **options)
    assert_array_equal(read("a.tif"), stack, strict=True)


def test_tiff_planes_bits_and_lzw() -> None:
    picture = Image.fromarray(noise("u1", 6, 11, 3))
    tifffile.imwrite(
        "a.tif", np.moveaxis(np.asarray(picture), 2, 0), photometric="rgb", planarconfig="separate"
    )
    assert_array_equal(read("a.tif"), picture)
    for mode, compression in [("RGBA", "tiff_lzw"), ("LA", "packbits"), ("1", "raw"), ("1", "group4")]:
        converted = picture.convert(mode)
        converted.save("a.tif", compression=compression)
        assert_array_equal(read("a.tif"), converted.convert("L") if mode == "1" else converted)


def test_imagej_spacing() -> None:
    metadata = {"spacing": 2.5, "unit": "um", "axes": "ZYX"}
    tifffile.imwrite("a.tif", noise("u2", 5, 6, 7), imagej=True, resolution=(4, 2), metadata=metadata)
    texelle("convert", "a.tif", "a.nrrd")
    header = nrrd.read_header("a.nrrd")
    assert (list(header["spacings"]), header["units"]) == ([0.25, 0.5, 2.5], ["um"] * 3)


@outside("image-dds/bc/*.dds", "image-dds/other/*.dds", "image-dds/uncompressed/*.dds")
def test_outside_dds_samples_as_its_decoding(path: Path) -> None:
    expected = np.atleast_3d(np.asarray(Image.open(path.with_suffix(".png"))))
    np.save("centres.npy", np.stack(list(np.indices(expected.shape[:2]))[::-1], axis=-1) + 0.5)
    values = np.atleast_3d(output("sample", path, "centres.npy", "out.npy", "--linear"))
    codes = (values + 1) * 127.5 if "SNORM" in path.name else values.clip(0, 1) * 255
    channels = min(codes.shape[2], expected.shape[2])
    # NVIDIA's texture units decode BC1 to BC5 their own way; docs/sampling.md has the figures.
    own_way = os.environ.get("TEXELLE_DEVICE", "").startswith("cuda") and re.search("BC[1-5]_", path.name)
    assert_allclose(codes.round()[..., :channels], expected[..., :channels], atol=8 if own_way else 1)


@pytest.mark.parametrize(
    ("name", "mode"),
    [(f"a.{kind}", mode) for kind in ["png", "tif"] for mode in ["L", "P", "LA"]]
    + [("a.dds", "L"), ("a.dds", "LA"), ("a.pgm", "L")],
)
def test_grey_is_grey_however_it_is_saved(name: str, mode: str) -> None:
    picture = Image.fromarray(noise("u1", 5, 7, 4)).convert("LA" if mode == "LA" else "L")
    picture.convert(mode).save(name)
    assert_array_equal(read(name), picture)
    assert_array_equal(read(name, "--format", "rgba8unorm"), picture.convert("RGBA"))
    assert texelle("convert", name, "b.exr") == ""
    names = OpenEXR.File("b.exr", separate_channels=True).channels()
    assert set(names) == set(picture.mode.replace("L", "Y"))
