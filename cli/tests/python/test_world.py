"""Scans are resampled in the world as SimpleITK does it."""

from pathlib import Path
from typing import Any

import nrrd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, ndimage
from scipy.spatial.transform import Rotation

from .conftest import (
    Array,
    assert_same_grid,
    itk_values,
    nib,
    noise,
    output,
    sitk,
    texelle,
)

# Values span 100, and a grid in NIfTI is rounded to f32.
TOLERANCE = 2e-3


def placed(values: Array, spacing: list[float], turn: float, vector: bool = False) -> Any:
    """An image whose grid is turned by this angle, and centred near (10, 20, 30)."""
    image = sitk.GetImageFromArray(values, isVector=vector)
    axes = image.GetDimension()
    directions = Rotation.from_rotvec(
        turn * np.array([0.3, -0.5, 0.8] if axes == 3 else [0, 0, 1])
    ).as_matrix()[:axes, :axes]
    image.SetSpacing(spacing)
    image.SetDirection(directions.ravel())
    image.SetOrigin([10.01, 20.02, 30.03][:axes] - directions @ (np.array(image.GetSize()) * spacing / 2))
    return image


def saved(image: Any, name: str) -> Any:
    """The image as it reads back from this file."""
    sitk.WriteImage(image, name)
    return sitk.ReadImage(name)


def moving(name: str = "moving.nii") -> Any:
    return saved(placed(noise("f4", 9, 14, 12), [1, 0.8, 2], 0.2), name)


def fixed() -> Any:
    return saved(placed(np.zeros((8, 9, 11), "u1"), [1.3, 1.1, 2.1], -0.4), "fixed.nrrd")


def assert_resampled(
    source: Any, grid: Any, transform: Any, interpolator: int = sitk.sitkLinear, border: int = 0
) -> None:
    wanted = sitk.GetArrayFromImage(sitk.Resample(source, grid, transform, interpolator, border))
    assert 0.1 < np.mean(wanted != border)
    assert_allclose(itk_values("out.nrrd"), wanted, atol=TOLERANCE)
    assert_same_grid("out.nrrd", grid)


@pytest.mark.parametrize(("spacing", "size"), [("0.7", (17, 16, 26)), ("2,1.6,3", (6, 7, 6))])
def test_spacing_is_exact(spacing: str, size: tuple[int, ...]) -> None:
    source = moving()
    texelle("warp", "moving.nii", "out.nrrd", "--spacing", spacing, "--no-antialias")
    grid = sitk.ReadImage("out.nrrd")
    assert grid.GetSize() == size
    assert_allclose(grid.GetSpacing(), np.resize(np.array(spacing.split(","), "f8"), 3), rtol=1e-14)
    assert_resampled(source, grid, sitk.Transform())


@pytest.mark.parametrize(
    ("name", "interpolator"),
    [("nearest", sitk.sitkNearestNeighbor), ("linear", sitk.sitkLinear), ("cubic", sitk.sitkBSpline)],
)
@pytest.mark.parametrize("border", [0, -1000])
def test_like_gives_the_border_beyond_the_source(name: str, interpolator: int, border: int) -> None:
    source, grid = moving(), fixed()
    options = [
        "--like",
        "fixed.nrrd",
        "--no-antialias",
        "--filter",
        name,
        *["--border", border] * bool(border),
    ]
    texelle("warp", "moving.nii", "out.nrrd", *options)
    assert_resampled(source, grid, sitk.Transform(), interpolator, border)


CENTRE, SHIFT = (9, 21, 28), (1, -0.5, 0.7)
AFFINE = sitk.AffineTransform([1.1, 0.1, 0, -0.05, 0.9, 0.2, 0, 0.1, 1], SHIFT, CENTRE)
EULER = sitk.Euler3DTransform(CENTRE, 0.1, -0.2, 0.3, SHIFT)
ZYX = sitk.Euler3DTransform(EULER)
ZYX.SetComputeZYX(True)
LINEAR = {
    "affine": AFFINE,
    "euler": EULER,
    "zyx": ZYX,
    "versor": sitk.VersorRigid3DTransform((1, 2, 3), 0.3, SHIFT, CENTRE),
    "similarity": sitk.Similarity3DTransform(1.2, (3, 2, 1), -0.2, SHIFT, CENTRE),
    "translation": sitk.TranslationTransform(3, SHIFT),
}
VERSOR, SCALES, SKEWS = (0.05, -0.1, 0.15), (1.1, 0.9, 1.2), (0.1, -0.05, 0.07, 0.02, -0.12, 0.04)
for title, transform, parameters in [
    ("quaternion", sitk.Transform(3, sitk.sitkQuaternionRigid), (*VERSOR, -(0.965**0.5), *SHIFT)),
    ("scaled", sitk.ScaleVersor3DTransform(), VERSOR + SHIFT + SCALES),
    ("skewed", sitk.ScaleSkewVersor3DTransform(), VERSOR + SHIFT + SCALES + SKEWS),
    ("composed", sitk.ComposeScaleSkewVersor3DTransform(), VERSOR + SHIFT + SCALES + SKEWS[:3]),
]:
    transform.SetFixedParameters(CENTRE)
    transform.SetParameters(parameters)
    LINEAR[title] = transform


@pytest.mark.parametrize("kind", ["tfm", "txt", "mat"])
@pytest.mark.parametrize("name", LINEAR)
def test_linear_transforms(name: str, kind: str) -> None:
    source, grid = moving(), fixed()
    sitk.WriteTransform(LINEAR[name], f"t.{kind}")
    texelle(
        "warp", "moving.nii", "out.nrrd", "--like", "fixed.nrrd", "--transform", f"t.{kind}", "--no-antialias"
    )
    assert_resampled(source, grid, LINEAR[name])


def test_an_affine_of_ants_in_single_precision() -> None:
    source = moving()
    variables = {"AffineTransform_float_3_3": AFFINE.GetParameters(), "fixed": AFFINE.GetFixedParameters()}
    io.savemat(
        "a.mat",
        {name: np.array(values, "f4") for name, values in variables.items()},
        format="4",
        oned_as="column",
    )
    texelle("warp", "moving.nii", "out.nrrd", "--transform", "a.mat")
    assert_resampled(source, source, AFFINE)


def test_a_composite_an_inverse_and_the_source_s_own_grid() -> None:
    source = moving()
    sitk.WriteTransform(both := sitk.CompositeTransform([AFFINE, EULER]), "both.tfm")
    texelle("warp", "moving.nii", "out.nrrd", "--transform", "both.tfm")
    assert_resampled(source, source, both)
    sitk.WriteTransform(AFFINE, "a.mat")
    texelle("warp", "moving.nii", "out.nrrd", "--transform", "[a.mat,1]")
    assert_resampled(source, source, AFFINE.GetInverse())


@pytest.mark.parametrize("kind", ["nii.gz", "nrrd", "mha", "1006.nii"])
@pytest.mark.parametrize("order", ["f", "fa", "af", "faf"])
def test_fields_on_any_grid_in_the_order_of_ants(kind: str, order: str) -> None:
    source, grid = moving(), fixed()
    # It covers only part of the scans.
    saved(placed(noise("f8", 4, 5, 3, 3) / 50 - 1, [3, 2.5, 3.5], 0.9, vector=True), name := f"field.{kind}")
    if "1006" in kind:
        image = nib.load(name, mmap=False)
        image.header.set_intent(1006)
        nib.Nifti1Image(image.get_fdata(), None, image.header).to_filename(name)
    sitk.WriteTransform(AFFINE, "a.mat")
    steps = {"f": sitk.DisplacementFieldTransform(sitk.ReadImage(name)), "a": AFFINE}
    options = [word for step in order for word in ["--transform", {"f": name, "a": "a.mat"}[step]]]
    texelle("warp", "moving.nii", "out.nrrd", "--like", "fixed.nrrd", "--no-antialias", *options)
    # ITK applies the last of a composite to a point first, and ANTs the first that it is given.
    assert_resampled(source, grid, sitk.CompositeTransform([steps[step] for step in reversed(order)]))


@pytest.mark.parametrize("kind", ["nii", "mha"])
def test_a_registration_in_2d(kind: str) -> None:
    source = saved(placed(noise("f8", 14, 12), [1, 0.8], 0.2), f"moving.{kind}")
    field = saved(placed(noise("f8", 5, 4, 2) / 50 - 1, [3, 2.5], 0.9, vector=True), f"field.{kind}")
    sitk.WriteTransform(turn := sitk.Similarity2DTransform(1.1, 0.3, SHIFT[:2], CENTRE[:2]), "t.tfm")
    texelle("warp", f"moving.{kind}", "out.nrrd", "--transform", f"field.{kind}", "--transform", "t.tfm")
    assert_resampled(source, source, sitk.CompositeTransform([turn, sitk.DisplacementFieldTransform(field)]))


def test_a_transform_takes_the_form_that_itk_does() -> None:
    moving()
    image = nib.load("moving.nii", mmap=False)
    image.set_sform(np.diag([2, 2, 2, 1]), "aligned")
    image.to_filename("two.nii")
    sitk.WriteTransform(AFFINE, "a.mat")
    grid = fixed()
    texelle("warp", "two.nii", "out.nrrd", "--like", "fixed.nrrd", "--transform", "a.mat", "--no-antialias")
    assert_resampled(source := sitk.ReadImage("two.nii"), grid, AFFINE)
    texelle("warp", "two.nii", "out.nrrd", "--transform", "a.mat")
    assert_resampled(source, source, AFFINE)


def test_other_tools_transforms_are_refused_by_name() -> None:
    source = moving()
    np.savetxt("flirt.mat", np.eye(4))
    sitk.WriteTransform(AFFINE, "a.h5")
    sitk.WriteTransform(sitk.BSplineTransformInitializer(source, [1, 1, 1]), "spline.tfm")
    sitk.WriteTransform(sitk.Euler2DTransform(), "flat.tfm")
    nib.Nifti1Image(np.zeros((2, 2, 2, 3), "f4"), np.eye(4)).to_filename("fnirt.nii")
    for name, words in {
        "flirt.mat": "FSL",
        "a.h5": "HDF5",
        "spline.tfm": "BSplineTransform",
        "fnirt.nii": "FSL",
        "moving.nii": "no field",
    }.items():
        assert words in texelle("warp", "moving.nii", "out.nii", "--transform", name, status=1)
    assert "in 2D" in texelle("warp", "moving.nii", "out.nii", "--transform", "flat.tfm", status=2)


def test_a_matrix_moves_the_anatomy_and_keeps_the_grid() -> None:
    dot = np.zeros((9, 9, 9), "f4")
    dot[2, 4, 4] = 1
    nib.Nifti1Image(dot, np.diag([2, 2, 2, 1])).to_filename("a.nii")

    def where(*options: object) -> Array:
        texelle("warp", "a.nii", "b.nii", *options)
        image = nib.load("b.nii")
        result: Array = nib.affines.apply_affine(image.affine, ndimage.center_of_mass(image.get_fdata()))
        return result

    shift = ["--matrix", "1 0 0 -2; 0 1 0 0; 0 0 1 0"]
    assert_allclose([where(*shift), where(*shift, "--move-grid")], [[8, 8, 8], [4, 8, 8]])
    assert_allclose([where("--rotate", 180), where("--rotate", 180, "--size", "7x5x3")], [[12, 8, 8]] * 2)
    texelle("warp", "a.nii", "b.nii", "--matrix", "1 0.5 0 0; 0 1 0 0; 0 0 1 0")
    assert_same_grid("b.nii", sitk.ReadImage("a.nii"))


def test_which_options_antialias() -> None:
    stripes = np.tile(np.array([0, 255, 0], "f4"), (6, 6, 8))
    saved(sitk.GetImageFromArray(stripes), "a.nrrd")
    texelle("warp", "a.nrrd", "coarse.nrrd", "--size", "8x6x6")
    sitk.WriteTransform(sitk.TranslationTransform(3), "still.tfm")
    saved(sitk.Image([2, 2, 2], sitk.sitkVectorFloat32), "still.nrrd")
    matrix = "--size 8x6x6 --matrix 3,0,0,0,0,1,0,0,0,0,1,0"
    like = "--like coarse.nrrd"
    by_grid = [
        "--size 8x6x6",
        "--spacing 3,1,1",
        like,
        f"{like} --transform still.tfm",
        f"{like} --transform still.nrrd",
    ]
    cases = {**dict.fromkeys(by_grid, 85), **{f"{how} --no-antialias": 255 for how in by_grid}}
    for how, value in (cases | {matrix: 255, f"{matrix} --antialias": 85, "--size 8x6x6 --mips": 85}).items():
        assert_allclose(
            output("warp", "a.nrrd", "out.npy", *how.split())[..., 1:-1], value, atol=1e-3, err_msg=how
        )


def regions(dtype: str) -> Array:
    result: Array = (
        np.array([0, 17, 53], dtype)[noise("u1", 3, 3, 3) % 3].repeat(4, 0).repeat(4, 1).repeat(4, 2)
    )
    return result


@pytest.mark.parametrize(
    "how", ["warp --size 170%", "warp --size 7x5x5", "warp --rotate 25", "mips --level 3"]
)
def test_labels_are_never_blended(how: str) -> None:
    speckle = np.array([0, 17, 53])[noise("u1", 12, 12, 12) % 3]
    for name, dtype in [("intent.nii", "i2"), ("floats.nii", "f4")]:
        image = nib.Nifti1Image(speckle.astype(dtype), np.eye(4))
        image.header.set_intent("label")
        image.to_filename(name)
    nrrd.write("a.seg.nrrd", speckle.astype("u1"), {"Segment0_ID": "liver"})
    nib.Nifti1Image(regions("u2"), np.eye(4)).to_filename("plain.nii")
    verb, *options = how.split()
    for name in ["intent.nii", "floats.nii", "a.seg.nrrd", "plain.nii"]:
        assert ("taken as labels" in texelle(verb, name, "out.npy", *options)) == (name == "plain.nii")
        assert set(np.load("out.npy").flat) <= {0, 17, 53}, name


def test_the_label_filter_is_itk_s_and_a_measurement_is_blended() -> None:
    source, grid = saved(placed(regions("i2"), [1, 1, 1.5], 0.2), "a.nrrd"), fixed()
    texelle("warp", "a.nrrd", "out.nrrd", "--like", "fixed.nrrd")
    assert_resampled(source, grid, sitk.Transform(), sitk.sitkLabelLinear)
    assert len(set(output("warp", "a.nrrd", "out.npy", "--size", "170%", "--filter", "linear").flat)) > 3
    np.save("ct.npy", np.pad(noise("i2", 6, 6, 6), 6))
    assert texelle("warp", "ct.npy", "out.npy", "--size", "170%") == ""


def test_a_segmentation_keeps_its_layers_and_names() -> None:
    pairs = {"Segment0_Name": "liver", "Segment0_Extent": "1 2 1 2 1 2"}
    place = {"space": "LPS", "space directions": np.vstack([np.full(3, np.nan), np.eye(3)])}
    nrrd.write(
        "a.seg.nrrd", np.stack([regions("u1")] * 2), {"kinds": ["list", *["domain"] * 3], **place, **pairs}
    )
    texelle("warp", "a.seg.nrrd", "b.seg.nrrd", "--size", "200%")
    values, header = nrrd.read("b.seg.nrrd")
    assert (values.shape, set(values.flat), header["kinds"][0]) == ((2, 24, 24, 24), {0, 17, 53}, "list")
    assert (header["Segment0_Name"], header["Segment0_Extent"]) == ("liver", "0 23 0 23 0 23")


@pytest.mark.parametrize(
    ("name", "space"), [("a.nii", "lps"), ("a.nrrd", None), ("a.nii", None), ("a.nrrd", "ras")]
)
def test_points_in_the_world(name: str, space: str | None) -> None:
    source, points = moving(name), noise("f8", 9, 3) / 25 + [8, 18, 28]
    is_ras = space == "ras" or (name, space) == ("a.nii", None)
    signs = np.array([-1, -1, 1] if is_ras else [1, 1, 1])
    rows = [",".join(map(str, [*point * signs, 0, "tip"])) for point in points]
    Path("points.csv").write_text("\n".join(["x,y,z,t,label", *rows]))
    command = ["sample", name, "points.csv", "out.npy", "--world", *[space] * bool(space)]
    value = np.vectorize(source.EvaluateAtPhysicalPoint, signature="(3)->()")
    assert_allclose(output(*command), value(points), atol=TOLERANCE)
    slopes = (value(points[:, None] + 1e-5 * np.eye(3)) - value(points[:, None] - 1e-5 * np.eye(3))) / 2e-5
    assert_allclose(output(*command, "--gradient"), slopes * signs, atol=TOLERANCE)


def test_a_border_alone_takes_effect_in_sample() -> None:
    np.save("a.npy", np.array([10, 20], "f4"))
    np.save("points.npy", [-0.1, 0.1, 1.9, 2.1])
    assert_array_equal(output("sample", "a.npy", "points.npy", "out.npy", "--border", -5), [-5, 10, 20, -5])


@pytest.mark.parametrize("turn", [0.1, 0.2, 0.3, 0.4, 0.5])
def test_nifti_records_the_spacing_that_was_asked_for(turn: float) -> None:
    sitk.WriteImage(placed(noise("f4", 4, 4, 4), [0.9375, 1.1, 3.3], turn), "a.nii")
    texelle("warp", "a.nii", "b.nii", "--spacing", 1)
    assert nib.load("b.nii").header.get_zooms() == (1, 1, 1)
