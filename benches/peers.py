"""Times other libraries on the work of `texelle bench`, in the same run, and compares them.

    python3 benches/peers.py --device cuda --device opencl:gpu --device cpu --json times.json
    python3 benches/peers.py --load times.json --markdown table.md --chart chart.svg

CUDA rows are set beside CuPy, PyTorch, Dr.Jit and NPP, and the CPU backend's beside SciPy and OpenCV.
Rows named `python/…` are whole calls of the Python package, if that is installed.
Each peer runs in a process of its own; one that is missing or fails is reported, and the rest go on.
The exit status is 1 if a workload of Texelle's failed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import report
import targets
from report import Row

HERE = Path(__file__).resolve().parent
PEERS = {"cuda": ["cupy", "torch", "drjit", "npp"], "cpu": ["scipy", "opencv"]}
PEER_SECONDS = 60


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr, flush=True)


def bench(command: str, device: str, prefixes: list[str], **environment: str) -> tuple[list[Row], bool]:
    """The rows of `texelle bench`, and whether all went well. Its table goes to stdout."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.json")
        arguments = [command, "bench", "--device", device, "--json", str(path), "--", *prefixes]
        done = subprocess.run(arguments, env=os.environ | environment, check=False)
        return json.loads(path.read_text()) if path.exists() else [], done.returncode == 0


def bench_all(command: str, devices: list[str], prefixes: list[str]) -> tuple[list[Row], bool]:
    runs = [bench(command, device, prefixes) for device in devices]
    rows = [row for found, _ in runs for row in found]
    for row in rows:
        if (row["device"], row["name"]) == ("cpu", "rotate3d/linear"):
            print("With one thread, as SciPy has:", flush=True)
            runs.append(bench(command, "cpu", ["rotate3d/linear"], RAYON_NUM_THREADS="1"))
            row["one_thread_seconds"] = next((alone["seconds"] for alone in runs[-1][0]), None)
    return rows, all(passed for _, passed in runs)


def calls(device: str, prefixes: list[str]) -> list[Row]:
    """The Python package's calls on a device, each with its peer's time."""
    arguments = [sys.executable, "-m", "calls", device, *prefixes]
    done = subprocess.run(arguments, cwd=HERE, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        note(f"the Python package is missing, or failed on {device} (status {done.returncode})")
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def add_peer(peer: str, rows: list[Row]) -> None:
    """Adds a peer's times to the rows that it has a call for."""
    arguments = [sys.executable, "-m", "libraries", peer]
    with subprocess.Popen(
        arguments, cwd=HERE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            output, _ = process.communicate(json.dumps(rows), timeout=PEER_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            output, _ = process.communicate()
    if process.returncode != 0:
        note(f"{peer} is missing, failed or took over {PEER_SECONDS} s (status {process.returncode})")
    for line in output.splitlines():
        if not line.startswith("{"):
            note(f"{peer}: {line}")
            continue
        result = json.loads(line)
        row = rows[result.pop("row")]
        row.setdefault("peers", {})[peer] = result
        if "seconds" in result:
            row["against"][peer] = result["seconds"]
        for error in result["errors"]:
            note(f"{peer} on {row['name']}: {error}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("prefixes", nargs="*", metavar="PREFIX", help="only the workloads whose names start like this")
    add(
        "--texelle",
        default=os.environ.get("TEXELLE_COMMAND", "texelle"),
        help="the command [$TEXELLE_COMMAND]",
    )
    add("--device", action="append", help="a device for Texelle; may be repeated [auto]")
    add(
        "--peer",
        action="append",
        choices=[p for ps in PEERS.values() for p in ps],
        help="only this peer; likewise",
    )
    saved = parser.add_mutually_exclusive_group().add_argument
    saved(
        "--bench",
        action="append",
        type=Path,
        metavar="FILE",
        help="take Texelle's times from its JSON; likewise",
    )
    saved("--load", type=Path, metavar="FILE", help="take all times from this script's JSON, and run nothing")
    add("--json", type=Path, metavar="FILE", help="write all times")
    add("--markdown", type=Path, metavar="FILE", help="write the tables")
    add("--chart", type=Path, metavar="FILE", help="draw the first device's times beside the peers', as SVG")
    return parser.parse_args()


def main() -> bool:
    options = parse_arguments()
    if options.load or options.bench:
        rows = [row for path in options.bench or [options.load] for row in json.loads(path.read_text())]
        rows = [row for row in rows if row["name"].startswith(tuple(options.prefixes or [""]))]
        passed = not any("error" in row for row in rows)
    else:
        devices = options.device or ["auto"]
        of_python = [prefix for prefix in options.prefixes if prefix.startswith("python")]
        others = [prefix for prefix in options.prefixes if prefix not in of_python]
        rows, passed = bench_all(options.texelle, devices, others) if others or not of_python else ([], True)
        for device in report.devices(rows) or devices if of_python or not others else []:
            rows += calls(device, of_python) if report.backend(device) in PEERS else []
        passed = passed and not any("error" in row for row in rows)

    for device in [] if options.load else report.devices(rows):
        own = [row for row in rows if row["device"] == device and "size" in row]
        for peer in PEERS.get(report.backend(device), []):
            if own and peer in (options.peer or [peer]):
                add_peer(peer, own)

    tables = [*(report.times(rows, device) for device in report.devices(rows)), targets.table(rows)]
    print(*(f"\n{report.text(table)}" for table in tables), sep="\n")
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
    if options.markdown:
        options.markdown.write_text("\n".join(map(report.markdown, tables)), encoding="utf-8")
    if options.chart:
        options.chart.write_text(report.chart(rows), encoding="utf-8")
    return passed


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
