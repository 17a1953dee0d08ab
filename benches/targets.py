"""The speeds that Texelle must reach, and whether a run has."""

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

from report import NAMES, Row, Table, backend

# Finds the row of a workload on a backend, and raises KeyError if there is none.
Find = Callable[[str, str], Row]


class Target(NamedTuple):
    backend: str
    name: str
    measure: str
    value: Callable[[Row, Find], float]
    bound: float
    is_least: bool = False


def speed(name: str, baseline: str, least: float, on: str = "cuda") -> Target:
    measure = f"speed over {NAMES[baseline]}"
    return Target(on, name, measure, lambda row, _: row["against"][baseline] / row["seconds"], least, True)


def time(name: str, baseline: str, most: float) -> Target:
    measure = f"time over {NAMES[baseline]}"
    return Target("cuda", name, measure, lambda row, _: row["seconds"] / row["against"][baseline], most)


def added(name: str, unit: str, scale: float, most: float) -> Target:
    measure = f"{unit} more than the driver"
    return Target(
        "cuda", name, measure, lambda row, _: scale * (row["seconds"] - row["against"]["driver"]), most
    )


def opencl(name: str, least: float) -> Target:
    def value(row: Row, find: Find) -> float:
        cuda = find("cuda", name)
        if cuda["work"].split()[0] != row["work"].split()[0]:
            raise KeyError("a CPU runtime does smaller work")
        return float(cuda["seconds"] / row["seconds"])

    return Target("opencl", name, "speed over CUDA", value, least, True)


def growth(_: Row, find: Find) -> float:
    rows = [find("cuda", f"growth/{side}") for side in (256, 512, 1024)]
    each = [float(row["seconds"] / prod(row["size"])) for row in rows]
    return max(each) / min(each)


def tenfold(name: str, key: str, measure: str) -> Target:
    def value(row: Row, find: Find) -> float:
        return float(row[key] / find("cuda", f"python/{name}")[key])

    return Target("cuda", f"python/tenfold/{name}", f"{measure} over that of a tenth", value, 11)


def memory(name: str, key: str, measure: str) -> Target:
    return Target("cuda", name, measure, lambda row, _: row[key] / row["texel_bytes"], 1.05)


def of_python() -> Iterator[Target]:
    scattered = [name + layout for name in ("tri-plane", "grid") for layout in ("", "-channels-last")]
    grids = {"registration": (2.2, 1.2), "features": (1.3, 1.0)} | dict.fromkeys(scattered, (4.0, 2.5))
    for name, (forward, backward) in grids.items():
        yield speed(f"python/grid_sample/{name}", "torch", forward)
        yield speed(f"python/grid_sample/{name}/backward", "torch", backward)
    more = "µs more than PyTorch"
    yield Target(
        "cuda",
        "python/grid_sample/small",
        more,
        lambda r, _: 1e6 * (r["seconds"] - r["against"]["torch"]),
        25,
    )
    beside_torch = {
        "affine": 12,
        "affine/gradient": 100,
        "zoom/labels": 200,
        "shrink/4k": 1.5,
        "shrink/224": 1.5,
    }
    yield from (speed(f"python/{name}", "torch", least) for name, least in beside_torch.items())
    yield Target(
        "cuda",
        "python/affine/gradient",
        "memory over PyTorch's",
        lambda r, _: r["bytes"] / r["peer_bytes"],
        0.25,
    )
    yield speed("python/zoom/linear", "cupy", 1.8)
    yield speed("python/zoom/cubic", "cupy", 5)
    on_tensors = ["grid_sample/registration", "grid_sample/registration/backward", "shrink/4k"]
    yield from (tenfold(name, "seconds", "time") for name in [*on_tensors, "zoom/cubic"])
    yield from (tenfold(name, "bytes", "memory") for name in on_tensors)
    on_cpu = {
        "scipy": {"zoom/cubic": 25, "affine/linear": 8, "affine/cubic": 8},
        "simpleitk": {"onto-grid/linear": 3, "onto-grid/cubic": 3},
        "torch": {"grid_sample/registration": 3, "grid_sample/registration/backward": 3},
        "pillow": {"shrink/linear": 2},
        "opencv": {"shrink/area": 1, "rotate": 1},
    }
    for peer, bounds in on_cpu.items():
        yield from (speed(f"python/{name}", peer, least, on="cpu") for name, least in bounds.items())


def targets() -> Iterator[Target]:
    yield from of_python()
    yield from (speed(f"rotate/{scan}-exact", "drjit", 1.3) for scan in ("template", "mri", "ct"))
    yield time("rotate3d/linear", "copy", 2.1)
    yield speed("rotate3d/linear", "cupy", 3.3)
    yield speed("rotate3d/linear", "drjit", 1)
    yield speed("rotate3d/linear-exact", "cupy", 2)
    yield speed("rotate3d/cubic", "drjit", 1)
    yield speed("rotate3d/cubic-exact", "cupy", 1.1)
    yield speed("prefilter", "cupy", 4)
    for peer in ("cupy", "torch"):
        yield speed("points/linear", peer, 1.5)
        yield speed("points/linear-exact", peer, 1.3)
    yield speed("rotate2d/linear", "npp", 2.2)
    yield speed("rotate2d/linear-exact", "npp", 1)
    mips = {"16384": 0.7, "4096": 0.6, "4095": 0.4, "4096-srgb": 0.4}
    yield from (speed(f"mips/{size}", "copy", least) for size, least in mips.items())
    yield speed("mips/3d", "torch", 2)
    yield Target("cuda", "growth/1024", "spread of time per texel", growth, 1.5)

    yield from (
        speed(f"copy/{way}-texture-{axes}", "copy", 0.9) for way in ("to", "from") for axes in ("2d", "3d")
    )
    yield from (speed(f"{verb}/thin-box", "driver", 5) for verb in ("copy", "fill"))
    for way in ("upload", "download"):
        yield speed(f"{way}/pageable", "driver", 3)
        yield speed(f"{way}/pinned", "driver", 0.95)
    yield time("upload/small", "driver", 1.2)
    yield speed("kernel/ray-march", "driver", 0.97)
    yield added("kernel/launch", "µs", 1e6, 1.5)
    yield added("start", "ms", 1e3, 50)
    for kind in ("2d", "3d", "3d-whole-tiles", "3d-thin", "3d-small", "mips"):
        yield memory(f"memory/{kind}", "bytes", "bytes over texels'")
        yield memory(f"memory/{kind}", "tight_bytes", "bytes over texels', if tight")

    for name in ("rotate3d/linear", "rotate3d/cubic", "rotate2d/linear", "points/linear"):
        yield from (opencl(name + precision, 0.85) for precision in ("", "-exact"))
    ordinary = [f"rotate/{what}-exact" for what in ("template", "mri", "ct", "frame", "photo")]
    yield from (opencl(name, 0.8) for name in [*ordinary, "resize/ct", "gradient/mri", "prefilter"])
    yield opencl("kernel/smooth-lod", 0.75)
    yield opencl("kernel/ray-march", 0.9)
    yield from (opencl(f"mips/{size}", 0.5) for size in [*mips, "3d"])

    alone = "one thread's speed over SciPy"
    yield Target(
        "cpu", "rotate3d/linear", alone, lambda r, _: r["against"]["scipy"] / r["one_thread_seconds"], 5, True
    )
    yield speed("rotate2d/linear", "opencv", 0.7, on="cpu")


def table(rows: list[Row]) -> Table:
    """A line for each target whose workload was run."""
    first = {(backend(row["device"]), row["name"]): row for row in reversed(rows)}
    lines = [["backend", "workload", "measure", "found", "must be", ""]]
    for target in targets():
        row = first.get((target.backend, target.name))
        if row is None:
            continue
        try:
            value = target.value(row, lambda on, name: first[on, name])
            met = value >= target.bound if target.is_least else value <= target.bound
            found, verdict = f"{value:.2f}", "met" if met else "SHORT"
        except (KeyError, TypeError):
            found, verdict = "", "not measured"
        bound = f"{'≥' if target.is_least else '≤'} {target.bound:g}"
        lines.append(
            [
                target.backend,
                target.name,
                target.measure,
                found,
                bound,
                "FAILED" if "error" in row else verdict,
            ]
        )
    return lines
