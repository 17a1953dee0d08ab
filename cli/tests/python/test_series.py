"""Series, many channels, 64-bit data and headers go through whole, as nibabel, pynrrd and ITK see them."""

from pathlib import Path

import nrrd
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from .conftest import (
    OBLIQUE,
    assert_same_grid,
    info,
    itk_values,
    nib,
    noise,
    output,
    read,
    sitk,
    texelle,
)


def save_series() -> None:
    image = nib.Nifti1Image(noise("i2", 6, 4, 2, 5), OBLIQUE)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 720
    image.to_filename("bold.nii.gz")


@pytest.mark.parametrize("kind", ["nii", "nii.gz", "nrrd", "mha", "mhd"])
def test_a_series_keeps_its_frames_and_time_step(kind: str) -> None:
    save_series()
    texelle("convert", "bold.nii.gz", f"a.{kind}", "--compress")
    assert_array_equal(itk_values(f"a.{kind}"), itk_values("bold.nii.gz"), strict=True)
    assert_same_grid(f"a.{kind}", sitk.ReadImage("bold.nii.gz"))
    sitk.WriteImage(sitk.ReadImage("bold.nii.gz"), f"itk.{kind}")
    texelle("convert", f"itk.{kind}", "b.nii")
    assert_array_equal(itk_values("b.nii"), itk_values("bold.nii.gz"))
    assert_same_grid("b.nii", sitk.ReadImage("bold.nii.gz"))


@pytest.mark.parametrize("how", ["--size 3x2x2", "--rotate 20 --filter cubic"])
def test_each_frame_of_a_series_is_warped_alike(how: str) -> None:
    save_series()
    texelle("warp", "bold.nii.gz", "a.nii", *how.split())
    whole = nib.load("a.nii")
    assert (whole.shape[3], whole.header["pixdim"][4], whole.header.get_xyzt_units()) == (
        5,
        720,
        ("mm", "msec"),
    )
    for frame in [0, 4]:
        assert_array_equal(
            output("warp", "bold.nii.gz", "out.npy", "--frame", frame, *how.split()).T,
            whole.dataobj[..., frame],
        )
    assert "5 frames" in texelle("convert", "bold.nii.gz", "a.ktx2", status=1)


def test_a_diffusion_scan_keeps_its_axes_and_gradients() -> None:
    pairs = {"modality": "DWMRI", "DWMRI_gradient_0000": "0 0 1", "measurement frame": np.diag([1.0, -1, 1])}
    place = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([np.full(3, np.nan), np.eye(3)]),
    }
    nrrd.write(
        "a.nrrd", volume := noise("i2", 7, 4, 3, 2), {"kinds": ["list", *["domain"] * 3], **place, **pairs}
    )
    texelle("convert", "a.nrrd", "b.nrrd")
    values, header = nrrd.read("b.nrrd")
    assert_array_equal(values, volume)
    for key, value in (pairs | place).items():
        assert_array_equal(header[key], value)
    assert "DWMRI_gradient" in texelle("convert", "a.nrrd", "b.nii")
    assert_array_equal(nib.load("b.nii").dataobj, np.moveaxis(volume, 0, -1))


@pytest.mark.parametrize("kind", ["nii", "nrrd", "mha"])
def test_channels_beyond_four(kind: str) -> None:
    sitk.WriteImage(sitk.GetImageFromArray(features := noise("f4", 4, 6, 8, 7), isVector=True), f"a.{kind}")
    assert_array_equal(read(f"a.{kind}"), features)
    for how in ["--size 50%", "--rotate 30 --filter cubic"]:
        texelle("warp", f"a.{kind}", f"b.{kind}", *how.split())
        np.save("last.npy", features[..., 6])
        assert_allclose(
            itk_values(f"b.{kind}")[..., 6], output("warp", "last.npy", "out.npy", *how.split()), atol=1e-4
        )
    np.save("points.npy", [[0.5, 1.5, 2.5]])
    assert_array_equal(output("sample", f"a.{kind}", "points.npy", "out.npy"), [features[2, 1, 0]])


def test_64_bits_keep_their_type_and_digits() -> None:
    np.save("doubles.npy", doubles := 1 + noise("f8", 4, 6) * 1e-12)
    halved = output("warp", "doubles.npy", "out.npy", "--size", "50%", "--filter", "box")
    assert_allclose(halved, doubles.reshape(2, 2, 3, 2).mean(axis=(1, 3)), rtol=1e-15, strict=True)
    np.save("points.npy", [[0.5, 1.5]])
    assert_array_equal(output("sample", "doubles.npy", "points.npy", "out.npy"), doubles[1, :1], strict=True)
    np.save("ids.npy", ids := noise("u8", 4, 6))
    for name in ["nearest", "label"]:
        assert_array_equal(
            output("warp", "ids.npy", "out.npy", "--rotate", 90, "--filter", name), np.rot90(ids), strict=True
        )
    texelle("convert", "ids.npy", "a.tif")
    assert_array_equal(tifffile.imread("a.tif"), ids, strict=True)
    assert "float32" in texelle("convert", "doubles.npy", "a.exr")


@pytest.mark.parametrize("how", ["convert", "warp --size 2x2x2"])
def test_a_qform_and_an_sform_are_both_kept(how: str) -> None:
    image = nib.Nifti1Image(noise("f4", 4, 4, 4), None)
    image.set_qform(OBLIQUE, "scanner")
    image.set_sform(aligned := np.array([[2, 0.3, 0, 5], [0, 2, 0, 6], [0, 0, 2, 7], [0, 0, 0, 1]]), "mni")
    image.to_filename("a.nii")
    verb, *options = how.split()
    texelle(verb, "a.nii", "b.nii", *options)
    written, step = nib.load("b.nii"), np.eye(4)
    if options:
        step[:3] = np.c_[2 * np.eye(3), [0.5] * 3]
    for (affine, code), wanted in [
        (written.get_qform(True), (OBLIQUE, 1)),
        (written.get_sform(True), (aligned, 4)),
    ]:
        assert_allclose(affine, wanted[0] @ step, atol=1e-4)
        assert code == wanted[1]


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize("how", ["convert", "warp"])
def test_a_field_keeps_its_intent_description_and_extensions(endian: str, how: str) -> None:
    image = nib.Nifti1Image(noise("f4", 4, 3, 2, 1, 3), OBLIQUE, nib.Nifti1Header(endianness=endian))
    image.header.set_intent(1006, name="warp")
    image.header["descrip"] = b"TE=30"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"made by a test"))
    image.to_filename("a.nii")
    texelle(how, "a.nii", "b.nii.gz")
    header = nib.load("b.nii.gz").header
    assert (header["intent_code"], header["intent_name"], header["descrip"]) == (1006, b"warp", b"TE=30")
    assert [(found.get_code(), found.content) for found in header.extensions] == [(6, b"made by a test")]
    for name in ["b.nii.gz", "b.nrrd", "b.mha"]:
        texelle(how, "a.nii", name)
        assert_array_equal(itk_values(name), itk_values("a.nii"))


@pytest.mark.parametrize("kind", ["nrrd", "mha"])
def test_a_2d_scan_opens_in_itk(kind: str) -> None:
    image = sitk.GetImageFromArray(noise("i2", 3, 5))
    image.SetSpacing([0.5, 2])
    image.SetOrigin([3, 4])
    image.SetDirection([0.6, -0.8, 0.8, 0.6])
    sitk.WriteImage(image, "a.nii")
    texelle("convert", "a.nii", f"b.{kind}")
    texelle("convert", f"b.{kind}", "b.nii")
    assert_same_grid(f"b.{kind}", image)
    assert_same_grid("b.nii", image)
    # A slice that lies askew in space is a volume of one.
    nib.Nifti1Image(noise("i2", 5, 3, 4), OBLIQUE).to_filename("volume.nii")
    texelle("convert", "volume.nii", f"slice.{kind}", "--slice", 2)
    found, volume = sitk.ReadImage(f"slice.{kind}"), sitk.ReadImage("volume.nii")
    assert_allclose(
        found.TransformIndexToPhysicalPoint([4, 2, 0]),
        volume.TransformIndexToPhysicalPoint([4, 2, 2]),
        atol=1e-4,
    )


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f8"])
@pytest.mark.parametrize(("kind", "compress"), [("mha", False), ("mha", True), ("mhd", False), ("mhd", True)])
def test_meta_image(dtype: str, kind: str, compress: bool) -> None:
    nib.Nifti1Image(noise(dtype, 5, 3, 4), OBLIQUE, dtype=dtype).to_filename("a.nii")
    image = sitk.ReadImage("a.nii")
    sitk.WriteImage(image, f"itk.{kind}", compress)
    texelle("convert", f"itk.{kind}", "b.nii")
    for _ in range(2):
        texelle("convert", "a.nii", f"b.{kind}", *["--compress"] * compress)
    for name in ["b.nii", f"b.{kind}"]:
        assert_array_equal(itk_values(name), itk_values("a.nii"), strict=True)
        assert_same_grid(name, image)


def test_a_meta_image_header_as_people_write_it() -> None:
    Path("a b.dat").write_bytes(b"skip" + np.arange(6, dtype=">u2").tobytes())
    lines = "Comment = by hand|NDims=2|DimSize = 3 2|ElementSize = 0.5 2|ElementType = MET_USHORT|"
    lines += "ElementByteOrderMSB = True|HeaderSize = -1|ElementDataFile = a b.dat"
    Path("a.mhd").write_text(lines.replace("|", "\r\n"))
    assert_array_equal(read("a.mhd"), np.arange(6).reshape(2, 3))
    assert info("a.mhd")["spacing"] == [0.5, 2]
    Path("a.mhd").write_text(lines.replace("|", "\n").replace("0.5", "0,5"))
    assert "points for decimals" in texelle("info", "a.mhd", status=1)
