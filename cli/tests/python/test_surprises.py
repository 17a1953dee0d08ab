"""Everyday jobs on which a plain reading of the file, or of the options, would give a wrong result."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from .conftest import Array, info, nib, noise, output, read, sitk, texelle

PLACE = np.array([[1.0, 0, 0, -5], [0, 2, 0, -10], [0, 0, 3, -12], [0, 0, 0, 1]])
SCAN = noise("i2", 12, 10, 8)


def save(name: str, values: Array, place: Array = PLACE) -> None:
    nib.save(nib.Nifti1Image(values, place), name)


def regions(dtype: str) -> Array:
    labels = np.zeros(SCAN.shape, dtype)
    labels[2:6, 2:8, 2:6], labels[6:10, 2:8, 2:6] = 17, 53
    return labels


def test_a_series_of_labels_may_begin_blank() -> None:
    labels = np.roll(regions("u1"), 1, 0)
    save("a.nii", np.stack([0 * labels, 0 * labels, labels], -1))
    for command, *options in [("warp", "--spacing", "0.7"), ("mips", "--level", "1")]:
        result = output(command, "a.nii", "out.npy", *options)
        assert not result[:2].any() and result[2].any()
        assert set(result.flat) <= {0, 17, 53}


def test_labels_may_be_floats_and_a_mask_of_floats_is_blended() -> None:
    labels = regions("f4")
    for values, blended in [(labels, False), (labels / 2, True), (np.sign(labels), True)]:
        save("a.nii", values)
        result = output("warp", "a.nii", "out.npy", "--spacing", 0.7)
        assert result.dtype == np.float32
        assert (set(result.flat) != set(values.flat)) == blended


@pytest.mark.parametrize("command", ["warp", "convert"])
def test_a_loss_in_a_later_frame_is_told_once(command: str) -> None:
    save("a.nii", np.ones((2, 2, 2, 3), "f4") * np.array([0, 1000, 2000], "f4"))
    assert texelle(command, "a.nii", "b.nii", "--format", "uint8").count("holds only 0 to 255") == 1


@pytest.mark.parametrize(
    "text",
    [
        "# CoordinateSystem = LPS\n# columns = id,x,y,z,label\n1,-2,-2,3,F-1,2,0\n",
        "# CoordinateSystem = 0\n# columns = id,x,y,z,label\n1,2,2,3,F-1\n",
        "label,l,p,s,defined\nF-1,-2,-2,3,1\n",
        "label,r,a,s,defined\nF-1,2,2,3,1\n",
    ],
)
def test_slicer_s_points_name_their_space(text: str) -> None:
    save("a.nii", SCAN)
    texelle("convert", "a.nii", "a.mha")
    Path("points.fcsv").write_text(text)
    for scan in ["a.nii", "a.mha"]:
        assert output("sample", scan, "points.fcsv", "out.npy", "--world") == [SCAN[7, 6, 5]]
    assert "give --world" in texelle("sample", "a.nii", "points.fcsv", "out.npy", status=2)


def test_what_misses_the_source_is_told() -> None:
    save("a.nii", SCAN)
    for shift, told in [(11, False), (12, True)]:
        save("far.nii", SCAN, PLACE + shift * np.eye(4, k=3))
        assert ("wholly outside" in texelle("warp", "a.nii", "b.nii", "--like", "far.nii")) == told
    Path("points.csv").write_text("0,0,0\n0,200,0")
    assert "1 of the 2 points" in texelle("sample", "a.nii", "points.csv", "out.npy", "--world")
    assert "not finite" in texelle("warp", "a.nii", "b.nii", "--rotate", 9, "--border", "nan")
    assert "does not scale" in texelle("warp", "a.nii", "b.nii", "--rotate", 9, "--size", "50%")


@pytest.mark.parametrize(
    ("entry", "text", "tool"),
    [
        ("descrip", "Deformation", "SPM"),
        ("intent_name", "Mapping", "SPM"),
        ("intent_name", "NREG_TRANS", "NiftyReg"),
    ],
)
def test_a_field_in_another_convention_is_refused(entry: str, text: str, tool: str) -> None:
    save("a.nii", SCAN)
    field = nib.Nifti1Image(noise("f4", 2, 2, 2, 1, 3), PLACE)
    field.header[entry] = text
    nib.save(field, "y.nii")
    assert tool in texelle("warp", "a.nii", "b.nii", "--transform", "y.nii", status=1)


def test_flirt_s_matrix_is_not_taken_as_texels() -> None:
    save("a.nii", SCAN)
    np.savetxt("flirt.mat", np.eye(4))
    assert "FSL" in texelle("warp", "a.nii", "b.nii", "--matrix", "flirt.mat", status=2)


def test_a_step_of_zero_is_not_passed_on() -> None:
    def with_sform(values: Array, steps: list[int]) -> None:
        save("a.nii", values)
        file = bytearray(Path("a.nii").read_bytes())
        file[280:328] = np.diag(steps)[:3].astype("<f4").tobytes()
        Path("a.nii").write_bytes(file)

    with_sform(SCAN, [0, 0, 0, 0])
    assert info("a.nii")["spacing"] == [1, 2, 3]
    with_sform(SCAN[..., :1], [4, 5, 0, 0])
    texelle("convert", "a.nii", "a.mha")
    assert sitk.ReadImage("a.mha").GetSpacing() == (4, 5, 1)
    with_sform(SCAN, [4, 5, 0, 0])
    assert "step of zero" in texelle("warp", "a.nii", "b.nii", "--like", "a.nii", status=1)


@pytest.mark.parametrize(
    "fields",
    ["spacings: 500 500 2\nunits", "space: RAS\nspace directions: (500,0,0) (0,500,0) (0,0,2)\nspace units"],
)
def test_each_axis_of_an_nrrd_may_have_its_own_unit(fields: str) -> None:
    start = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 1 1 2\nencoding: text"
    Path("a.nrrd").write_text(f'{start}\n{fields}: "nm" "nm" "um"\n\n1 2')
    assert_allclose(info("a.nrrd")["spacing"], [500, 500, 2000])


def test_an_integer_type_sets_a_picture_s_depth() -> None:
    Image.fromarray(photo := noise("u1", 6, 8, 3)).save("a.png")
    texelle("convert", "a.png", "deep.tif", "--format", "uint16")
    assert_allclose(read("deep.tif"), photo * 257.0, atol=1)
    for source in ["a.png", "deep.tif"]:
        texelle("warp", source, "b.png", "--format", "uint8")
        assert_array_equal(Image.open("b.png"), photo)
    assert "codes are kept" in texelle("convert", "a.png", "a.nii", "--format", "int16", status=2)
    assert "takes fractions" in texelle("convert", "a.png", "b.png", "--window", "20,200", status=2)

    np.save("a.npy", np.array([[0.0, 1, 5]]))
    assert_array_equal(read("a.npy", "--window", "0,5", "--format", "uint16"), [[0, 13107, 65535]])


def test_deep_grey_is_told_the_way_to_jpeg() -> None:
    grey = np.full((8, 8), 128 * 257, "u2")
    Image.fromarray(grey).save("a.png")
    Image.fromarray(grey).save("a.tif")
    assert "window" in texelle("convert", "a.tif", "a.jpg", status=1)
    assert "r8unorm" in texelle("convert", "a.png", "a.jpg", status=1)
    texelle("convert", "a.png", "a.jpg", "--format", "r8unorm")
    assert_array_equal(Image.open("a.jpg"), grey // 257)


def test_a_palette_s_indices_are_warped_when_bytes_are_asked_for() -> None:
    picture = Image.fromarray(indices := regions("u1")[..., 3])
    picture.putpalette(noise("u1", 768).tobytes())
    picture.save("a.png")
    turned = output("warp", "a.png", "out.npy", "--rotate", 90, "--format", "uint8")
    assert_array_equal(turned, np.rot90(indices))


def test_a_cubic_tells_that_it_spreads_nan() -> None:
    for value, told in [(0, False), (np.nan, True)]:
        np.save("a.npy", np.array([[1, value, 2]], "f4"))
        assert ("spreads far" in texelle("warp", "a.npy", "b.npy", "--filter", "cubic")) == told


def test_a_grid_is_not_moved_flat() -> None:
    save("a.nii", SCAN)
    flat = np.diag([1, 1, 0, 1])
    assert "inverse" in texelle("warp", "a.nii", "b.nii", "--matrix", flat, "--move-grid", status=2)
