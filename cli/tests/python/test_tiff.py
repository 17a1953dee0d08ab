"""TIFF has the values, axes and spacing that tifffile, ImageJ and ITK give it."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from .conftest import info, nib, noise, output, read, sitk, texelle


def overwrite(tag: str, value: object) -> None:
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages.first.tags[tag].overwrite(value)


def test_deep_grey_is_counts() -> None:
    tifffile.imwrite("a.tif", np.full((4, 5), 3000, "u2"))
    np.save("points.npy", [[1.0, 1.0]])
    assert output("sample", "a.tif", "points.npy", "out.npy") == 3000
    texelle("convert", "a.tif", "a.png", "--window", "100,4000")
    assert_array_equal(Image.open("a.png"), np.full((4, 5), 190, "u1"), strict=True)


def test_imagej_s_calibration() -> None:
    codes = noise("u2", 3, 4, 5)
    for terms, values in [
        ((-32768.0, 1.0), (codes.astype("i4") - 32768).astype("i2")),
        ((5, 0.5), (codes / 2 + 5).astype("f4")),
    ]:
        tifffile.imwrite(
            "a.tif", codes, imagej=True, metadata={"axes": "ZYX", "cf": 0, "c0": terms[0], "c1": terms[1]}
        )
        assert_array_equal(read("a.tif"), values, strict=True)
    tifffile.imwrite("a.tif", codes, imagej=True, metadata={"cf": 7, "c0": 1})
    assert "calibration is function 7" in texelle("info", "a.tif", status=1)


def test_each_axis_may_have_its_own_unit() -> None:
    stack = noise("u2", 3, 4, 5)
    tifffile.imwrite(
        "a.tif",
        stack,
        imagej=True,
        resolution=(4, 2),
        metadata={"axes": "ZYX", "unit": "micron", "zunit": "nm", "spacing": 300},
    )
    sizes = {
        "PhysicalSizeX": 0.25,
        "PhysicalSizeY": 0.0005,
        "PhysicalSizeYUnit": "mm",
        "PhysicalSizeZ": 300,
        "PhysicalSizeZUnit": "nm",
    }
    tifffile.imwrite("a.ome.tif", stack, photometric="minisblack", metadata={"axes": "ZYX", **sizes})
    for name in ["a.tif", "a.ome.tif"]:
        texelle("convert", name, "a.nii")
        assert_allclose(nib.load("a.nii").header.get_zooms(), [0.25, 0.5, 0.3])
        assert nib.load("a.nii").header.get_xyzt_units()[0] == "micron"


def test_itk_s_spacing() -> None:
    image = sitk.GetImageFromArray(noise("u1", 3, 4, 5))
    image.SetSpacing([0.35, 2, 1])
    sitk.WriteImage(image, "a.tif")
    assert_allclose(info("a.tif")["spacing"], sitk.ReadImage("a.tif").GetSpacing(), rtol=1e-6)
    Image.new("RGB", (2, 2)).save("photo.tif", dpi=(300, 300))
    assert "spacing" not in info("photo.tif")


@pytest.mark.parametrize("flavour", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("axes", ["TYX", "CYX", "ZYX", "TCYX", "ZCYX", "TZYX", "TZCYX"])
def test_stacks_have_tifffile_s_shape_and_order(axes: str, flavour: dict[str, Any]) -> None:
    lengths = {axis: {"T": 3, "Z": 2, "C": 5, "Y": 6, "X": 8}[axis] for axis in axes}
    metadata = (
        {"axes": axes, "finterval": 0.5} if "imagej" in flavour else {"axes": axes, "TimeIncrement": 0.5}
    )
    tifffile.imwrite(
        "a.tif",
        stack := noise("u2", *lengths.values()),
        photometric="minisblack",
        metadata=metadata,
        **flavour,
    )
    facts = info("a.tif")
    assert (facts["frames"], facts["channels"], len(facts["size"])) == (
        lengths.get("T", 1),
        lengths.get("C", 1),
        2 + ("Z" in axes),
    )
    assert_array_equal(read("a.tif"), np.moveaxis(stack, axes.index("C"), -1) if "C" in axes else stack)
    texelle("convert", "a.tif", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        assert file.series[0].axes == axes and file.series[0].dataoffset is not None
        assert_array_equal(file.asarray(), stack, strict=True)
        assert (file.imagej_metadata or {}).get("finterval") == (0.5 if flavour and "T" in axes else None)


@pytest.mark.parametrize("ome", [True, False])
def test_each_series_is_an_image_of_its_own(ome: bool) -> None:
    with tifffile.TiffWriter("a.tif", ome=ome) as file:
        for shift in range(2):
            file.write(noise("u2", 5, 6, 7) + shift, metadata={"axes": "ZYX"})
        file.write(noise("u1", 9, 8, 3), metadata={"Name": "label"})
    assert "image 0 of 3; --part" in texelle("info", "a.tif")
    for part in range(3):
        assert_array_equal(read("a.tif", "--part", part), tifffile.imread("a.tif", series=part), strict=True)


def test_ome_planes_lie_on_any_pages() -> None:
    tifffile.imwrite(
        "a.tif",
        stack := noise("u2", 3, 2, 6, 7),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "ZCYX"},
    )
    runs = "".join(
        f'<TiffData IFD="{page}" FirstZ="{2 - page % 3}" FirstC="{page // 3}"/>' for page in range(6)
    )
    overwrite("ImageDescription", re.sub("<TiffData[^>]*>", runs, str(tifffile.tiffcomment("a.tif"))))
    wanted = tifffile.imread("a.tif")
    assert not np.array_equal(wanted, stack)
    assert_array_equal(read("a.tif"), np.moveaxis(wanted, 1, -1))


@pytest.mark.parametrize("compression", [None, "zlib", "jpeg"])
@pytest.mark.parametrize("nothing", [[], [(42113, "s", 0, "77", True)]])
def test_empty_tiles(compression: str | None, nothing: list[Any]) -> None:
    tiles = (np.full((16, 16), 200, "u1") if n in (0, 4) else None for n in range(6))
    tifffile.imwrite(
        "a.tif", tiles, shape=(30, 40), dtype="u1", tile=(16, 16), compression=compression, extratags=nothing
    )
    assert_array_equal(read("a.tif"), tifffile.imread("a.tif"))


@pytest.mark.parametrize(
    ("mode", "compression"), [("1", "raw"), ("L", "raw"), ("1", "group4"), ("L", "tiff_lzw")]
)
def test_bits_may_fill_a_byte_from_the_lowest(mode: str, compression: str) -> None:
    Image.fromarray(noise("u1", 6, 11)).convert(mode).save(
        "a.tif", compression=compression, tiffinfo={266: 2}
    )
    assert tifffile.TiffFile("a.tif").pages.first.fillorder == 2
    assert_array_equal(read("a.tif"), Image.open("a.tif").convert("L"))


def test_thumbnails_and_masks_are_no_slices() -> None:
    with tifffile.TiffWriter("a.tif") as file:
        file.write(noise("u1", 3, 4, 3), subfiletype=1, metadata=None)
        file.write(picture := noise("u1", 6, 8), metadata=None)
        file.write(picture > 9, subfiletype=4, photometric="mask", metadata=None)
    assert_array_equal(read("a.tif"), picture)


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zstd"},
        {"compression": "lzma"},
        {"compression": "zlib", "predictor": 2},
        {"bitspersample": 12},
        {"volumetric": True},
        {"photometric": "cielab"},
    ],
)
def test_a_valid_file_that_is_not_read_is_named(options: dict[str, Any]) -> None:
    options = {"photometric": "minisblack"} | options
    tifffile.imwrite("a.tif", noise("u2", 5, 16, 3) >> 4, **options)
    if "predictor" in options:
        # One of DNG's, which tifffile does not write.
        overwrite("Predictor", 34892)
    message = texelle("convert", "a.tif", "a.npy", status=1)
    assert "Texelle" in message and not re.search("damaged|truncated", message)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_a_scan_is_written_with_imagej_s_spacing(dtype: str) -> None:
    image = nib.Nifti1Image(volume := noise(dtype, 5, 3, 7), np.diag([0.65, 2, 3, 1]))
    image.header.set_xyzt_units("micron")
    image.to_filename("a.nii")
    texelle("convert", "a.nii", "a.tif")
    with tifffile.TiffFile("a.tif") as file:
        assert_array_equal(file.asarray(), volume.T, strict=True)
        assert_allclose(file.pages.first.resolution, [1 / 0.65, 0.5], rtol=1e-7)
        assert [(file.imagej_metadata or {})[key] for key in ["spacing", "unit"]] == [3, "um"]


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_pillow_reads_a_picture(mode: str) -> None:
    (picture := Image.fromarray(noise("u1", 5, 7, 4)).convert(mode)).save("a.png")
    assert texelle("convert", "a.png", "a.tif") == ""
    assert Image.open(Path("a.tif")).mode == mode
    assert_array_equal(Image.open("a.tif"), picture)


def test_a_stack_of_8_bit_labels_is_not_blended() -> None:
    tifffile.imwrite("a.tif", (noise("u1", 3, 3, 3) % 2 * 90).repeat(4, 0).repeat(4, 1).repeat(4, 2))
    assert set(output("warp", "a.tif", "out.npy", "--rotate", 30, "--border", 255).flat) == {0, 90, 255}


def test_a_stack_of_8_bits_is_counts() -> None:
    tifffile.imwrite("a.tif", stack := noise("u1", 5, 6, 7))
    assert_array_equal(read("a.tif", "--format", "float32"), stack)
    assert_array_equal(read("a.tif", "--frame", 2, "--format", "uint16"), stack[2])
    assert_array_equal(read("a.tif", "--window", "0,255"), stack)


@pytest.mark.parametrize("name", ["a.nef", "a.DNG", "a.tif"])
def test_a_camera_s_preview_does_not_stand_in_for_its_picture(name: str) -> None:
    with tifffile.TiffWriter(name) as file:
        file.write(noise("u1", 4, 6, 3), subfiletype=1, subifds=1, metadata=None)
        file.write(noise("u2", 40, 60), metadata=None)
    assert "camera's raw" in texelle("convert", name, "a.png", status=1)
