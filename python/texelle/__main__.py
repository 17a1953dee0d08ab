"""The `texelle` command."""

import signal
import sys

from . import _native
from ._devices import find_nvrtc


def main() -> int:
    """Runs the command with this process's arguments, and returns its exit status."""
    # Python's own handler would act only when the command has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    find_nvrtc()
    return _native.command(["texelle", *sys.argv[1:]], (sys.executable, ["-P", "-m", "texelle"]))


if __name__ == "__main__":
    sys.exit(main())
