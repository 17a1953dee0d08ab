"""Prints a line of JSON for each pair of calls: `python -m calls DEVICE [PREFIX...]`."""

import json
import sys

from report import Row, backend


def main(device: str, *prefixes: str) -> None:
    if backend(device) == "cuda":
        import torch

        from .tensors import on_gpu

        torch.cuda.set_device(int(device.partition(":")[2] or 0))
        torch.manual_seed(0)
        pairs, finish = on_gpu(), torch.cuda.synchronize
    else:
        from .host import on_cpu

        pairs, finish = on_cpu(), int
    for name, make in pairs.items():
        row: Row = {"device": device, "name": f"python/{name}", "seconds": None, "against": {}}
        if not row["name"].startswith(prefixes or ""):
            continue
        try:
            row |= make().row(finish)
        except ImportError as error:
            print(f"note: {row['name']} is left out: {error}", file=sys.stderr)
            continue
        except Exception as error:  # noqa: BLE001 (the other pairs may still work)
            row["error"] = repr(error)
            print(f"note: {row['name']}: {error!r}", file=sys.stderr)
        print(json.dumps(row), flush=True)


main(*sys.argv[1:])
