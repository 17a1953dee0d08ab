"""Pictures keep their orientation, colours and alpha, as Pillow, Little CMS and OpenEXR see them."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from .conftest import Array, noise, output, read, texelle

SMOOTH = Image.fromarray(noise("u1", 3, 4, 3)).resize((32, 24))


def light(codes: Array) -> Array:
    values = np.asarray(codes) / 255
    return np.asarray(np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4))


def exr(path: str) -> Array:
    channels = OpenEXR.File(path, separate_channels=True).channels()
    return np.dstack([channels[name].pixels for name in "RGBYA" if name in channels])


@pytest.mark.parametrize("kind", ["jpg", "tif", "png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_upright(kind: str, orientation: int) -> None:
    exif = Image.Exif()
    exif[0x0112] = orientation
    SMOOTH.save(f"a.{kind}", exif=exif, subsampling=0)
    assert_allclose(
        read(f"a.{kind}"),
        np.asarray(ImageOps.exif_transpose(Image.open(f"a.{kind}"))),
        atol=4 * (kind == "jpg"),
    )


def test_a_quarter_turn_turns_the_canvas() -> None:
    SMOOTH.save("a.png")
    for degrees in [90, -90, 180, 270]:
        assert_array_equal(
            output("warp", "a.png", "out.npy", "--rotate", degrees), SMOOTH.rotate(degrees, expand=True)
        )


def test_beyond_a_turned_picture_is_black_as_in_pillow() -> None:
    Image.fromarray(noise("u1", 20, 30) | 128).save("a.png")
    turned = Image.open("a.png").rotate(30, Image.Resampling.BILINEAR)
    assert_allclose(output("warp", "a.png", "out.npy", "--rotate", 30), np.asarray(turned), atol=1)


def profile(
    space: bytes, tags: dict[bytes, bytes], kind: bytes = b"mntr", connection: bytes = b"XYZ "
) -> bytes:
    """An ICC profile of version 2 with these tags."""
    tags = tags | {b"wtpt": xyz(0.9642, 1, 0.8249)}
    table, data, start = b"", b"", 132 + 12 * len(tags)
    for name, content in tags.items():
        table += name + struct.pack(">II", start + len(data), len(content))
        data += content + bytes(-len(content) % 4)
    header = struct.pack(
        ">I4xI4s4s4s6H4s28x",
        start + len(data),
        0x02100000,
        kind,
        space,
        connection,
        2020,
        1,
        1,
        0,
        0,
        0,
        b"acsp",
    )
    return (header + tags[b"wtpt"][8:]).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def xyz(*values: float) -> bytes:
    return b"XYZ " + struct.pack(">4x3i", *(round(value * 65536) for value in values))


GAMMA = b"curv" + struct.pack(">4xIH", 1, round(1.8 * 256))
PRIMARIES = {
    b"rXYZ": xyz(0.6097, 0.3111, 0.0195),
    b"gXYZ": xyz(0.2053, 0.6257, 0.0609),
    b"bXYZ": xyz(0.1492, 0.0632, 0.7446),
}
PROFILES = {
    "RGB": profile(b"RGB ", PRIMARIES | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], GAMMA)),
    "L": profile(b"GRAY", {b"kTRC": GAMMA}),
}


def in_srgb(name: str) -> Array:
    picture = Image.open(name)
    source = ImageCms.ImageCmsProfile(io.BytesIO(picture.info["icc_profile"]))
    # Little CMS would add its compensation for the black point to the perceptual intent.
    intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
    return np.asarray(
        ImageCms.profileToProfile(picture, source, ImageCms.createProfile("sRGB"), intent, "RGB")
    )


@pytest.mark.parametrize("mode", PROFILES)
@pytest.mark.parametrize("source", ["a.png", "a.jpg", "a.tif"])
def test_a_profile_is_carried_over_or_applied(mode: str, source: str) -> None:
    SMOOTH.convert(mode).save(source, icc_profile=PROFILES[mode])
    for name in ["b.jpg", "b.tif", "b.png"]:
        texelle("warp", source, name, "--size", "50%")
        assert Image.open(name).info["icc_profile"] == PROFILES[mode] and "srgb" not in Image.open(name).info
    texelle("convert", "b.png", "b.exr")
    texelle("convert", "b.png", "b.ktx2")
    texelle("convert", "b.ktx2", "c.exr")
    # A code of sRGB is up to 0.009 of the light, and either library may be one off.
    for name in ["b.exr", "c.exr"]:
        assert_allclose(exr(name), light(in_srgb("b.png"))[..., : len(mode)], atol=0.018)


@pytest.mark.parametrize("gamma", [1.0, 1.8])
def test_a_gamma_keeps_its_meaning(gamma: float) -> None:
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(1e5 / gamma)))
    SMOOTH.save("a.png", pnginfo=chunks)
    texelle("convert", "a.png", "b.tif")
    assert_array_equal(Image.open("b.tif"), SMOOTH)
    for found in [
        light(in_srgb("b.tif")),
        read("a.png", "--format", "float32"),
        read("b.tif", "--format", "float32"),
    ]:
        assert_allclose(found, (np.asarray(SMOOTH) / 255) ** gamma, atol=0.01)


def test_colours_that_cannot_be_converted_are_named() -> None:
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([9, 16, 0, 1]))
    SMOOTH.save("a.png", pnginfo=chunks)
    assert "cICP" in texelle("convert", "a.png", "b.png", status=1)
    assert_array_equal(read("a.png", "--linear"), SMOOTH)


def test_a_cmyk_profile_is_applied() -> None:
    inks = np.indices((2,) * 4).reshape(4, -1).T
    lab = np.c_[240 - inks @ [40, 50, 10, 90], 128 + inks @ [-15, 20, 0, 0], 128 + inks @ [-15, 0, 25, 0]]
    ramp, identity = bytes(range(256)), (np.eye(3) * 65536).astype(">i4").tobytes()
    table = (
        b"mft1"
        + bytes([0, 0, 0, 0, 4, 3, 2, 0])
        + identity
        + ramp * 4
        + lab.astype("u1").tobytes()
        + ramp * 3
    )
    icc = profile(b"CMYK", {b"A2B0": table}, b"prtr", b"Lab ")
    Image.fromarray(noise("u1", 3, 4, 4), "CMYK").resize((32, 24)).save("a.jpg", icc_profile=icc)
    assert_allclose(read("a.jpg"), in_srgb("a.jpg"), atol=4)


def test_deep_colour_and_marked_grey_are_srgb() -> None:
    codes = np.tile(np.array([128, 0], "u1"), (2, 1))
    Path("deep.png").write_bytes(imagecodecs.png_encode(np.dstack([codes * np.uint16(257)] * 3)))
    tifffile.imwrite("deep.tif", np.dstack([codes * np.uint16(257)] * 3), photometric="rgb")
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"sRGB", b"\0")
    Image.fromarray(codes).save("grey.png", pnginfo=chunks)
    Image.fromarray(codes).convert("RGB").save("plain.png")
    np.save("points.npy", [[0.5, 0.5]])
    for name, unit in [("deep.png", 257), ("deep.tif", 257), ("grey.png", 1), ("plain.png", 1)]:
        assert_allclose(output("sample", name, "points.npy", "out.npy"), 0.21586, atol=1e-5)
        assert_allclose(read(name, "--format", "float32")[0, 0], 0.21586, atol=1e-5)
        assert_array_equal(read(name, "--format", "rgb8unormsrgb")[0, 0], 128)
        for verb, *options in [["warp", "--size", "1x1"], ["mips", "--level", "1"]]:
            texelle(verb, name, "b.png", *options)
            # Half of the light has the code 92.4.
            assert_allclose(imagecodecs.png_decode(Path("b.png").read_bytes()) / unit, 92.4, atol=0.5)
            assert_allclose(output("sample", "b.png", "points.npy", "out.npy"), 0.108, atol=1e-3)
    texelle("convert", "plain.png", "b.png", "--format", "rgb16unorm")
    assert_array_equal(read("b.png"), read("deep.png"))


def test_alpha_keeps_its_meaning_between_png_and_exr() -> None:
    Image.fromarray(straight := noise("u1", 5, 6, 4) | np.array([0, 0, 0, 16], "u1")).save("a.png")
    alpha = straight[..., 3:] / 255
    for options in [[], ["--format", "rgba16float"]]:
        texelle("convert", "a.png", "a.exr", *options)
        assert_allclose(
            exr("a.exr"), np.dstack([light(straight[..., :3]) * alpha, alpha]), rtol=1e-3, atol=1e-7
        )
        texelle("convert", "a.exr", "a.ktx2")
        texelle("convert", "a.exr", "a.tif")
        assert tifffile.TiffFile("a.tif").pages.first.extrasamples == (1,)
        for verb, name in [
            ("convert", "a.exr"),
            ("warp", "a.exr"),
            ("convert", "a.ktx2"),
            ("convert", "a.tif"),
        ]:
            texelle(verb, name, "b.png", "--format", "rgba8unormsrgb")
            assert_array_equal(Image.open("b.png"), straight)


def test_tiff_s_premultiplied_alpha_is_undone_as_in_pillow() -> None:
    premultiplied = np.asarray(Image.fromarray(noise("u1", 20, 30, 4)).convert("RGBa"))
    tifffile.imwrite("a.tif", premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert_array_equal(read("a.tif"), Image.open("a.tif"))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize(
    "how", ["warp --size 4x1", "warp --size 1x1", "warp --matrix 1,0,0.5,0,1,0 --size 1x1", "mips --level 1"]
)
def test_alpha_weights_the_colours(mode: str, how: str) -> None:
    Image.fromarray(np.array([[[255] * 4, [0] * 4]], "u1")).convert(mode).save("a.png")
    verb, *options = how.split()
    result = output(verb, "a.png", "out.npy", *options)[0]
    assert result[-1, -1] < 255
    assert_array_equal(result[result[:, -1] > 0, :-1], 255)
    assert output(verb, "a.png", "out.npy", *options, "--alpha", "none")[0, :3, 0].min() < 255


@pytest.mark.parametrize("bits", [2, 8])
@pytest.mark.parametrize("how", ["warp --size 170%", "warp --rotate 30", "mips --level 1", "convert"])
def test_a_palette_of_labels_keeps_its_indices(bits: int, how: str) -> None:
    mask = Image.fromarray((noise("u1", 4, 5) % 2 * 2 + 1).repeat(5, 0).repeat(5, 1))
    mask.putpalette(palette := [0, 0, 0, 200, 0, 0, 0, 200, 0, 0, 0, 200])
    mask.save("a.png", bits=bits, transparency=0)
    verb, *options = how.split()
    assert ("taken as labels" in texelle(verb, "a.png", "b.png", *options)) == (verb != "convert")
    result = Image.open("b.png")
    assert (result.mode, (result.getpalette() or [])[:12], result.info["transparency"]) == ("P", palette, 0)
    assert {1, 3} <= set(np.asarray(result).flat) <= {0, 1, 3}
    assert_array_equal(output(verb, "a.png", "out.npy", *options), result.convert("RGBA"))
    assert_array_equal(read("a.png", "--format", "uint8"), mask)


def test_a_dithered_palette_picture_is_blended() -> None:
    SMOOTH.convert("P").save("a.png")
    assert texelle("warp", "a.png", "b.png", "--size", "50%") == ""
    assert Image.open("b.png").mode == "RGB"


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_is_written_as_well_as_by_pillow(mode: str) -> None:
    (picture := SMOOTH.convert(mode)).save("a.png")
    for quality in [95, 60]:
        texelle("convert", "a.png", "ours.jpg", *["--quality", quality] * (quality != 95))
        picture.save("theirs.jpg", quality=quality, subsampling=0 if quality == 95 else 2)
        ours, theirs = (
            abs(np.asarray(Image.open(name), "f8") - picture).mean() for name in ["ours.jpg", "theirs.jpg"]
        )
        assert 0.5 * theirs < ours < 1.25 * theirs
    SMOOTH.convert("RGBA").save("a.png")
    assert "PNG and TIFF can" in texelle("convert", "a.png", "b.jpg", status=1)
