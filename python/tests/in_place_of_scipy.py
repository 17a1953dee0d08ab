"""A plugin for pytest that puts Texelle's functions in the place of SciPy's, so that SciPy's own tests run them."""

from collections.abc import Callable
from typing import Any

import scipy.ndimage
from scipy._lib._array_api import xp_capabilities_table

from texelle import ndimage

calls = dict.fromkeys(ndimage.__all__, 0)


def counted(name: str) -> Callable[..., Any]:
    def function(*arguments: Any, **options: Any) -> Any:
        calls[name] += 1
        return getattr(ndimage, name)(*arguments, **options)

    function.__name__ = name
    return function


for name in calls:
    function = counted(name)
    # The tests look up which array libraries each function takes.
    xp_capabilities_table[function] = xp_capabilities_table[getattr(scipy.ndimage, name)]
    setattr(scipy.ndimage, name, function)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    terminalreporter.write_line(
        f"Texelle's functions that ran: {sorted(name for name in calls if calls[name])}"
    )
