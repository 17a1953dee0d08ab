"""Sizes, matrices and points as people type and save them."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .conftest import noise, output, texelle

PICTURE = noise("f4", 6, 8)
FLIP = np.array([[-1.0, 0, 8], [0, 1, 0]])


@pytest.fixture(autouse=True)
def picture(in_scratch_folder: None) -> None:
    np.save("a.npy", PICTURE)


@pytest.mark.parametrize(
    ("size", "shape"),
    [("50%", (3, 4)), ("12x", (9, 12)), ("x2", (2, 3)), ("25%x200%", (12, 2)), ("1%", (1, 1))],
)
def test_a_size_may_keep_the_aspect(size: str, shape: tuple[int, int]) -> None:
    assert output("warp", "a.npy", "out.npy", "--size", size).shape == shape


@pytest.mark.parametrize(
    "text",
    [
        "-1,0,8,0,1,0",
        "-1 0 8 0 1 0",
        "[-1 0 8; 0 1 0]",
        "-1,0,8;0,1,0",
        "−1, 0, 8,  0, 1, 0",
        "1 0 -8; 0 -1 0; 0 0 -1",
        str(FLIP),
        repr(FLIP),
        str(FLIP.tolist()),
    ],
)
def test_a_matrix_is_typed_or_saved(text: str) -> None:
    Path("m.txt").write_text(f"# a flip\r\n{text}\r\n", encoding="utf-16")
    np.save("m.npy", FLIP)
    for matrix in [text, "m.txt", "m.npy"]:
        assert_array_equal(output("warp", "a.npy", "out.npy", "--matrix", matrix), PICTURE[:, ::-1])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,5 0 0; 0 0,5 1,5", "decimal points"),
        ("0,5;0;0;0;1;0", "decimal points"),
        ("1 0; 0 1; 3 4", "rows of 3"),
        ("1,0,(2);0,1,0", "as -0.5"),
        ("m.txt", "no such file"),
    ],
)
def test_a_doubtful_matrix_is_refused(text: str, words: str) -> None:
    assert words in texelle("warp", "a.npy", "out.npy", "--matrix", text, status=2)


@pytest.mark.parametrize(
    "text",
    [
        "0.5,1.5\n7.5,2.5",
        "\ufeffx,y\r\n0.5,1.5\r\n\r\n7.5,2.5\r\n,\r\n",
        "# x y\n5.0e-01   1.5\n 7.5 2.5 \n",
        'Landmarks\n"name";"Y (px)";"X (px)"\n"a;b";1,5;0,5\nc;2,5;7,5\n',
        ",x,y\n0,0.5,1.5\n1,7.5,2.5\n",
        "0.5\t1.5\t\n7.5\t2.5\t\n",
        "x (px) y (px) area\n0.5 1.5 4\n7.5 2.5 4\n",
        "x_error,x,y\npx,px,px\n4,0.5,1.5\n4,7.5,2.5\n",
        "x_px,y_px,name\n0.5,1.5,a\n7.5,2.5,b;c\n",
    ],
)
def test_points_are_a_table(text: str) -> None:
    Path("points.csv").write_text(text, encoding="utf-8")
    assert_array_equal(output("sample", "a.npy", "points.csv", "out.npy"), PICTURE[[1, 2], [0, 7]])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,5,1,5", "line 1 has 4 cells"),
        ("x,y\n1,2\n3,n/a", "line 3"),
        ("1,2\n3", "line 2"),
        ("1,two\n3,4", "line 1"),
        ("1,2\n#DIV/0!,3\n4,5", "line 2"),
        ("x,y\n", "no points"),
        ("x,y\n0,5,1,5", "4 cells under 2 titles"),
        ('"x" "y"\n"1" 0.5 1.5', "3 cells under 2 titles"),
        ("x_fixed,y_fixed,x_moving,y_moving\n1,2,3,4", "may both be x"),
        ("NA,NA\n1,2", "line 1"),
        ("name,x,y\nnose,,\near,1,2", "line 2"),
    ],
)
def test_a_doubtful_point_is_refused(text: str, words: str) -> None:
    Path("points.csv").write_text(text)
    assert words in texelle("sample", "a.npy", "points.csv", "out.npy", status=1)


def test_a_missing_point_has_no_value() -> None:
    Path("points.csv").write_text("nan,1.5\n0.5,1.5")
    assert_array_equal(output("sample", "a.npy", "points.csv", "out.npy"), [np.nan, PICTURE[1, 0]])


def test_a_border_has_one_value_or_one_for_each_channel() -> None:
    assert "write 0.5" in texelle("warp", "a.npy", "out.npy", "--border", "0,5", status=2)


def test_a_matrix_and_its_negation_are_one_map_in_3d() -> None:
    np.save("volume.npy", volume := noise("f4", 2, 3, 4))
    assert_array_equal(output("warp", "volume.npy", "out.npy", "--matrix", -np.eye(4)), volume)
