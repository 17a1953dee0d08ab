"""Nothing is lost: no input is replaced, no stranger's header reaches afar, and no failure leaves a file."""

import gzip
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from .conftest import COMMAND, info, nib, noise, read, sitk, texelle

NHDR = "NRRD0004\ntype: uint8\ndimension: 1\nsizes: 4\nencoding: raw\ndata file: {}\n"
MHD = "NDims = 1\nDimSize = 4\nElementType = MET_UCHAR\nElementDataFile = {}\n"


def contents() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "warp bold.nii bold.nii --size 50%",
        "convert bold.nii sub/../bold.nii",
        "convert bold.nii soft.nii",
        "convert soft.nii bold.nii",
        "convert hard.nii bold.nii",
        "mips bold.nii bold.nii --level 1",
        "convert a.nhdr a.raw",
        "convert a.nhdr a.mhd",
        "warp bold.nii field.nii --like field.nii",
        "warp bold.nii field.nii --transform field.nii",
        "warp picture.npy matrix.npy --matrix matrix.npy",
        "warp picture.npy flow.npy --field flow.npy",
        "sample picture.npy flow.npy flow.npy",
        "sample picture.npy flow.npy picture.npy",
    ],
)
def test_no_file_that_is_read_is_replaced(line: str) -> None:
    nib.Nifti1Image(noise("i2", 4, 4, 4, 20), np.eye(4)).to_filename("bold.nii")
    sitk.WriteImage(sitk.Image([4, 4, 4], sitk.sitkVectorFloat32), "field.nii")
    Path("sub").mkdir()
    Path("soft.nii").symlink_to("bold.nii")
    Path("hard.nii").hardlink_to("bold.nii")
    Path("a.nhdr").write_text(NHDR.format("a.raw"))
    Path("a.raw").write_bytes(b"data")
    for name, array in {
        "picture": noise("f4", 4, 4),
        "matrix": np.eye(3),
        "flow": np.zeros((4, 4, 2)),
    }.items():
        np.save(name, array)
    before = contents()
    assert "would replace" in texelle(*line.split(), status=1)
    assert contents() == before


@pytest.mark.parametrize(("name", "header"), [("a.nhdr", NHDR), ("a.mhd", MHD)])
def test_a_detached_header_reads_only_below_its_folder(name: str, header: str) -> None:
    Path("scan/data").mkdir(parents=True)
    Path("notes.txt").write_text("mine")
    Path("scan/data/a.raw").write_text("data")
    Path("scan/link.raw").symlink_to("../notes.txt")
    path = Path("scan", name)
    for outside in ["../notes.txt", Path("notes.txt").resolve(), "link.raw", "data/../../notes.txt"]:
        path.write_text(header.format(outside))
        assert "--any-data-file" in texelle("convert", path, "copy.npy", status=1)
        assert not Path("copy.npy").exists()
        assert read(path, "--any-data-file").tobytes() == b"mine"
    for inside in ["data/a.raw", Path("scan/data/a.raw").resolve()]:
        path.write_text(header.format(inside))
        assert read(path).tobytes() == b"data"


def start_a_long_write(*launcher: str) -> subprocess.Popen[bytes]:
    """Gives the process once its hidden file has data in it."""
    np.save("a.npy", noise("u1", 24, 256, 1024))
    process = subprocess.Popen(
        [*launcher, COMMAND, "convert", "a.npy", "out.nii.gz"], stdout=subprocess.DEVNULL
    )
    while not any(path.stat().st_size for path in Path().glob(".texelle-*")):
        assert process.poll() is None
        time.sleep(0.001)
    return process


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM])
def test_a_signal_leaves_no_partial_file(stop: signal.Signals) -> None:
    process = start_a_long_write()
    # A terminal that closes sends its signal twice.
    process.send_signal(stop)
    process.send_signal(stop)
    assert process.wait() == 128 + stop
    assert os.listdir() == ["a.npy"]


def test_nohup_is_heeded() -> None:
    process = start_a_long_write("nohup")
    process.send_signal(signal.SIGHUP)
    assert process.wait() == 0


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "exr", "ktx2", "nii.gz", "nrrd", "mha", "mhd", "npy"])
def test_a_file_that_cannot_grow_is_told_so_and_removed(kind: str) -> None:
    np.save("a.npy", noise("u1", 500, 500))
    done = subprocess.run(
        [COMMAND, "convert", "a.npy", f"out.{kind}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1 and "too large" in done.stderr and "damaged" not in done.stderr
    assert os.listdir() == ["a.npy"]


def test_info_decodes_no_texels_without_stats() -> None:
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000, 9))
    Path("a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    assert [info("a.nii.gz")[fact] for fact in ["size", "frames"]] == [[2000] * 3, 9]
    assert "--limit" in texelle("info", "a.nii.gz", "--stats", status=1)
