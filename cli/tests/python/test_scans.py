"""Texelle agrees with NumPy, nibabel and pynrrd on values and geometry, in both directions."""

from pathlib import Path
from typing import Any

import nibabel
import nrrd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from .conftest import OBLIQUE, Array, noise, outside, read, texelle

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "u8", "i8", "f8"]


def nifti(path: object) -> Any:
    return nibabel.load(str(path))


def save_scan(volume: Array, spacing: tuple[int, ...], affine: Array | None = None) -> None:
    """Writes a.nii, which without an affine has no orientation."""
    kind: Any = nibabel.Nifti1Image
    scan = kind(volume, affine)
    scan.header.set_zooms(spacing)
    scan.to_filename("a.nii")


def nrrd_affine(header: dict[str, Any]) -> Array:
    """From indices to RAS, as nibabel has it."""
    affine = np.eye(4)
    affine[:3, :3] = header["space directions"][:3].T
    affine[:3, 3] = header.get("space origin", 0)
    if header.get("space") == "left-posterior-superior":
        affine[:2] *= -1
    return affine


@pytest.mark.parametrize("dtype", [*TYPES, "f2"])
def test_what_numpy_saves_reads_back_in_all_three(dtype: str) -> None:
    volume = noise(dtype, 2, 3, 5)
    np.save("a.npy", np.asfortranarray(volume.astype(">" + dtype)))
    assert_array_equal(read("a.npy"), volume, strict=True)
    texelle("convert", "a.npy", "a.nii.gz")
    texelle("convert", "a.npy", "a.nrrd", "--compress")
    assert_array_equal(np.asarray(nifti("a.nii.gz").dataobj).T, volume)
    assert_array_equal(nrrd.read("a.nrrd")[0].T, volume)


def test_channels_are_vectors_or_colours() -> None:
    np.save("field.npy", field := noise("f4", 2, 3, 5, 3))
    np.save("colour.npy", colour := noise("u1", 2, 3, 5, 3))
    for source, target in [("field.npy", "a.nii"), ("field.npy", "a.nrrd"), ("colour.npy", "colour.nii")]:
        texelle("convert", source, target, "--channels")
    assert_array_equal(nifti("a.nii").get_fdata()[:, :, :, 0].transpose(2, 1, 0, 3), field)
    assert_array_equal(nrrd.read("a.nrrd")[0].T, field)
    assert_array_equal(np.asarray(nifti("colour.nii").dataobj)["G"].T, colour[..., 1])


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_quaternion_alone_places_a_scan(name: str, version: int) -> None:
    kind: Any = getattr(nibabel, f"Nifti{version}{'Pair' if name == 'a.hdr' else 'Image'}")
    image = kind(volume := noise("i2", 4, 3, 2), None)
    image.set_qform(OBLIQUE, code="mni")
    image.to_filename(name)
    texelle("convert", name, "b.nii")
    texelle("convert", name, "b.nrrd")
    written = nifti("b.nii")
    assert_array_equal(written.get_fdata(), volume)
    assert written.header["sform_code"] == written.header["qform_code"] == 4
    for affine in [written.get_sform(), written.get_qform(), nrrd_affine(nrrd.read_header("b.nrrd"))]:
        assert_allclose(affine, OBLIQUE, atol=1e-5)


@pytest.mark.parametrize(
    "command",
    [
        "warp --size 5x9x4 --no-antialias",
        "warp --spacing 1,3,4 --no-antialias",
        "warp --rotate 20 --axis 1,2,3 --size 4x4x2 --move-grid",
        "warp --matrix 1,0.2,0,2,0,2,0,1,0,0,-1,6 --size 4x4x4 --move-grid",
        "mips --level 2",
    ],
)
def test_a_resampled_scan_stays_where_it_was(command: str) -> None:
    """Each voxel holds a linear function of its place in the world, and still does afterwards."""

    def measure(affine: Array, shape: tuple[int, ...]) -> Array:
        result: Array = np.tensordot([1, 2, -3, 0] @ affine, [*np.indices(shape), np.ones(shape)], 1)
        return result

    volume = measure(OBLIQUE, (16, 12, 8)).astype("f4")
    nrrd.write(
        "a.nrrd",
        volume,
        {"space": "RAS", "space directions": OBLIQUE[:3, :3].T, "space origin": OBLIQUE[:3, 3]},
    )
    verb, *options = command.split()
    texelle(verb, "a.nrrd", "b.nii", *options)
    texelle(verb, "a.nrrd", "b.nrrd", *options)
    values, header = nrrd.read("b.nrrd")
    assert_allclose(values, measure(nrrd_affine(header), values.shape), atol=1e-3)
    assert_allclose(nifti("b.nii").get_fdata(), measure(nifti("b.nii").affine, values.shape), atol=1e-3)


@outside("**/*.nii", "**/*.nii.gz")
def test_outside_nifti(path: Path) -> None:
    image = nifti(path)
    frames = image.get_fdata().reshape(*image.shape[:3], -1).astype(read(path).dtype)
    last = frames.shape[3] - 1
    assert_array_equal(read(path).T.reshape(frames.shape), frames)
    texelle("convert", path, "a.nii", "--frame", last)
    texelle("convert", path, "a.nrrd", "--frame", last)
    values, header = nrrd.read("a.nrrd")
    assert_array_equal(values, frames[..., last])
    assert_array_equal(nifti("a.nii").get_fdata(), frames[..., last])
    assert_allclose(nrrd_affine(header), image.affine, atol=1e-5)
    assert_allclose(nifti("a.nii").affine, image.affine, atol=1e-5)


@outside("**/*.nrrd", "**/*.nhdr")
def test_outside_nrrd(path: Path) -> None:
    try:
        values, header = nrrd.read(str(path))
    except nrrd.NRRDError:
        assert path.name in texelle("convert", path, "a.nrrd", status=1)
        return
    texelle("convert", path, "a.nrrd")
    written, written_header = nrrd.read("a.nrrd")
    assert_array_equal(written.squeeze(), values.squeeze())
    for field in {"space", "space origin", "space units", "space directions", "spacings"} & header.keys():
        assert_array_equal(written_header[field], header[field][: None if field == "space" else 3])
    if "space" in header:
        texelle("convert", path, "a.nii")
        assert_allclose(nifti("a.nii").affine, nrrd_affine(header), atol=1e-6)


@outside("nibabel/anatomical.nii")
def test_a_warp_matches_spm(path: Path) -> None:
    rows = np.array(
        [
            [1.9503407, -0.3075840, 0.6373803, 4.8450915],
            [0.1956868, 1.8894050, 1.2519673, -2.9846635],
            [-0.3973387, -0.5792590, 3.7451735, 14.9118204],
        ]
    )
    rows[:, 3] += 0.5 - rows[:, :3].sum(axis=1) / 2
    options = ["--size", "17x21x3", "--format", "r32float", "--address", "border", "--border", "nan"]
    texelle("warp", path, "a.nii", "--matrix", ",".join(map(str, rows.flat)), *options)
    difference = nifti("a.nii").get_fdata() - nifti(path.with_name("resampled_anat_moved.nii")).get_fdata()
    # Weights in f64 come within 0.014. Positions in f32 add 4e-6 texels, on slopes of up to 1e4 a texel.
    assert np.isfinite(difference).sum() == 916
    assert np.nanmax(abs(difference)) < 0.014 + 0.04


@pytest.mark.parametrize("how", [["warp", "--size", "4x2x8"], ["mips", "--level", "1"]])
def test_a_scan_with_no_orientation_gains_none_when_it_shrinks(how: list[str]) -> None:
    save_scan(noise("f4", 8, 8, 8), (2, 3, 4))
    texelle(how[0], "a.nii", "b.nii", *how[1:])
    before, after = nifti("a.nii"), nifti("b.nii")
    assert after.header["sform_code"] == after.header["qform_code"] == 0
    corner = [-0.5, -0.5, -0.5, 1]
    assert_allclose(after.affine @ corner, before.affine @ corner)


@pytest.mark.parametrize("source", ["a.nii", "a.nrrd"])
@pytest.mark.parametrize(
    "how", ["convert", "mips --level 1", "warp --rotate 1 --move-grid", "warp --rotate 0 --size 4x4x2"]
)
def test_a_scan_with_no_orientation_is_never_mirrored(source: str, how: str) -> None:
    save_scan(volume := noise("f4", 8, 8, 8), (2, 3, 4))
    nrrd.write("a.nrrd", volume, {"spacings": [2, 3, 4]})
    verb, *options = how.split()
    messages = texelle(verb, source, "b.nii", *options)
    assert_array_equal(np.sign(nifti("b.nii").affine[:3, :3]), np.sign(nifti("a.nii").affine[:3, :3]))
    moved = verb == "warp" or (verb, source) == ("mips", "a.nrrd")
    assert ("spacing alone" in messages) == moved


@pytest.mark.parametrize("axis", ["1,0,0", "1,2,3"])
def test_a_turn_is_rigid_whatever_the_spacing(axis: str) -> None:
    x, y, z = np.indices((31, 31, 11)) - np.reshape([15, 15, 5], (3, 1, 1, 1))
    ball = np.exp(-(x**2 + y**2 + (3 * z) ** 2) / 50).astype("f4")
    save_scan(ball, (1, 1, 3), np.diag([1, 1, 3, 1]))
    texelle(
        "warp", "a.nii", "b.nii", "--rotate", 90, "--axis", axis, "--filter", "cubic", "--address", "edge"
    )
    # The ball is cut off at 0.011.
    assert_allclose(nifti("b.nii").get_fdata(), ball, atol=0.012)
    texelle("warp", "a.nii", "b.nii", "--rotate", 40, "--axis", axis, "--move-grid")
    steps = nifti("b.nii").affine[:3, :3]
    assert_allclose(steps.T @ steps, np.diag([1, 1, 9]), atol=1e-5)
