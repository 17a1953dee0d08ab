"""Times one peer on the rows that stdin holds, and prints a line of JSON for each that it has a call for."""

import importlib
import json
import statistics
import sys
import time
from types import ModuleType
from typing import Any

from .work import Call, Work

BATCH_SECONDS = 4e-3
TOTAL_SECONDS = 0.1


def measure(peer: ModuleType, work: Work, call: Call) -> dict[str, Any]:
    """Checks a call's first result, and then takes the median of its warm runs."""
    peer.finish()
    start = time.perf_counter()
    result = call.run()
    peer.finish()
    first = time.perf_counter() - start
    if call.read:
        work.check(call.read(result, work.spots))
    del result

    once = peer.seconds(call.run, 1)
    runs = min(max(int(BATCH_SECONDS / once), 1), 16)
    timings = min(max(int(TOTAL_SECONDS / once / runs), 3), 15)
    seconds = statistics.median(peer.seconds(call.run, runs) / runs for _ in range(timings))
    return {"seconds": seconds, "first_call_seconds": first, "call": call.name, "version": peer.VERSION}


def best(peer: ModuleType, work: Work) -> dict[str, Any]:
    results, errors = [], []
    try:
        for call in peer.calls(work):
            try:
                results.append(measure(peer, work, call))
            except Exception as error:  # noqa: BLE001 (the peer's other calls may still work)
                errors.append(f"{call.name}: {error!r}")
    except Exception as error:  # noqa: BLE001 (and so may its other workloads)
        errors.append(repr(error))
    if not results and not errors:
        return {}
    return min(results, key=lambda result: result["seconds"], default={}) | {"errors": errors}


def main(name: str) -> None:
    rows = json.load(sys.stdin)
    try:
        peer = importlib.import_module(f".with_{name}", __package__)
    except (ImportError, OSError) as error:
        sys.exit(f"cannot load {name}: {error}")
    for number, row in enumerate(rows):
        work = Work.of(row)
        if work and (result := best(peer, work)):
            print(json.dumps({"row": number} | result), flush=True)


main(sys.argv[1])
