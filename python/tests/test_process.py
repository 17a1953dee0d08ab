"""The package in a process: its imports, its threads, and the command."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import texelle


def python(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_it_imports_no_peer() -> None:
    script = "import sys, texelle; texelle.ndimage.rotate([[1.0, 2]], 30); print({'scipy', 'torch'} & {*sys.modules})"
    assert python("-c", script).stdout == "set()\n"


def test_other_threads_run_during_a_call() -> None:
    source, out = np.ones((2000, 2000)), np.zeros((2000, 2000))
    call = threading.Thread(
        target=lambda: texelle.warp(source, np.eye(2, 3) * 0.9, filter="bspline", out=out)
    )
    # With so long an interval, this thread gets the GIL back only when the other lets go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        call.start()
        unfinished = out[-1, -1] == 0
        call.join()
    finally:
        sys.setswitchinterval(interval)
    assert unfinished and out[-1, -1] > 0


def test_the_thread_count_changes_no_bit(random: np.random.Generator) -> None:
    array, results = random.random((600, 600), np.float32), []
    for count in (1, 3):
        texelle.set_thread_count(count)
        assert texelle.thread_count() == count
        results.append(texelle.ndimage.rotate(array, 10))
    texelle.set_thread_count(0)
    assert_array_equal(*results)


def test_the_command_converts_files_and_starts_its_workers(tmp_path: Path) -> None:
    np.save(tmp_path / "in.npy", np.arange(12, dtype=np.float32).reshape(3, 4))
    assert (
        python("-m", "texelle", "convert", str(tmp_path / "in.npy"), str(tmp_path / "out.nrrd")).returncode
        == 0
    )
    assert (tmp_path / "out.nrrd").read_bytes().startswith(b"NRRD")
    assert python("-m", "texelle", "--version").stdout == f"texelle {texelle.__version__}\n"
    assert python("-m", "texelle", "info", str(tmp_path / "absent.png")).returncode == 1
    assert python("-m", "texelle", "unheard-of").returncode == 2
    report = python("-m", "texelle", "conform", "--device", "cpu", "--jobs", "2", "mips/worked/")
    assert report.returncode == 0 and "passed" in report.stdout, report.stderr
