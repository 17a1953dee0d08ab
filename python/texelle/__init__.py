"""Sample, warp and resize NumPy, PyTorch, CuPy and other DLPack arrays, on a GPU or the CPU.

Axes are in NumPy's order, and element `i` has its centre at `i`. Results have the same bits on every device.
`texelle.ndimage` stands in for SciPy's resampling, and `texelle.torch` for PyTorch's `grid_sample`.
"""

from importlib import import_module
from types import ModuleType

from . import ndimage
from ._devices import devices, set_thread_count, thread_count
from ._functions import prefilter, pyramid, resize, sample
from ._kernel import Kernel
from ._native import __version__
from ._texture import Texture
from ._warp import warp

__all__ = [
    "Kernel",
    "Texture",
    "__version__",
    "devices",
    "ndimage",
    "prefilter",
    "pyramid",
    "resize",
    "sample",
    "set_thread_count",
    "thread_count",
    "warp",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `texelle.torch`, and so PyTorch, only when it is used."""
    if name != "torch":
        raise AttributeError(f"module 'texelle' has no attribute {name!r}")
    return import_module(".torch", __name__)
