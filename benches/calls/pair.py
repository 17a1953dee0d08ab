"""A call of Texelle's and a peer's, and how the two are compared."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from report import Row

Run = Callable[[], Any]

BATCH_SECONDS = 5e-3
TURNS = 9


@dataclass
class Pair:
    """Both calls return an array, or a tuple of them, with the same values."""

    work: str
    peer: str
    ours: Run
    theirs: Run
    # The mean difference that they may have, as a share of the mean magnitude. Peers round their positions.
    tolerance: float = 1e-3
    # Gives the most bytes that a call holds at once.
    peak: Callable[[Run], int] | None = None

    def row(self, finish: Run) -> Row:
        """Checks that the two agree, and times them. `finish` waits for the device."""
        for ours, theirs in zip(*(_arrays(run()) for run in (self.ours, self.theirs)), strict=True):
            difference = float(abs(_floats(ours) - _floats(theirs)).mean() / abs(_floats(theirs)).mean())
            if not difference <= self.tolerance:
                raise ValueError(f"the results differ by {difference:.2g} of their size")
        own, peers = seconds((self.ours, self.theirs), finish)
        row: Row = {"work": self.work, "seconds": own, "against": {self.peer: peers}}
        if self.peak:
            row["bytes"], row["peer_bytes"] = self.peak(self.ours), self.peak(self.theirs)
        return row


def _arrays(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _floats(array: Any) -> Any:
    return array.detach().float() if hasattr(array, "detach") else array.astype("float32")


def seconds(calls: tuple[Run, ...], finish: Run) -> list[float]:
    """The median time of each warm call on the host's clock, with its overhead, among calls that follow one another.

    They take turns, so that a machine whose speed drifts slows them alike.
    """

    def batch(run: Run, runs: int) -> float:
        # The other's turn has left the host's caches cold, which shows in a short call.
        if runs > 1:
            run()
        finish()
        start = time.perf_counter()
        for _ in range(runs):
            run()
        finish()
        return (time.perf_counter() - start) / runs

    times = [[batch(run, 1)] for run in calls]
    for _ in range(TURNS):
        for run, own in zip(calls, times, strict=True):
            own.append(batch(run, min(max(int(BATCH_SECONDS / min(own)), 1), 200)))
    return [statistics.median(own[1:]) for own in times]
