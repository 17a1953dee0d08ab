"""Times cone-beam back-projection by ASTRA 2.5 and by the `ct` example, in the same run.

    cargo build --release --example ct --features files
    python3 benches/astra.py target/release/examples/ct --device cuda --device opencl:gpu

It needs the packages astra-toolbox and cupy. Both sides start from views in the GPU's linear memory and end
with the cube there, and each time is the median of seven. The exit status is 1 if ASTRA is ever the quicker.
"""

import argparse
import importlib.metadata
import os
import re
import statistics
import subprocess
import sys

# The example's geometry: the source's distance in sides of the cube, and a pixel's width at the axis.
ORBIT = 3.0
PITCH = 1.05


def time_astra(size: int, views: int) -> float:
    """ASTRA's time in milliseconds."""
    # This folder leads the search path, and `import astra` would find this script there.
    del sys.path[0]
    astra, cupy = importlib.import_module("astra"), importlib.import_module("cupy")

    angles = cupy.linspace(0, 2 * cupy.pi, views, endpoint=False).get()
    # A detector as far behind the axis as the source is before it has pixels of twice the width.
    distance, pixel = ORBIT * size, 2 * PITCH
    beam = astra.create_proj_geom("cone", pixel, pixel, size, size, angles, distance, distance)
    projector = astra.create_projector("cuda3d", beam, astra.create_vol_geom(size, size, size))
    projections = cupy.linspace(1, 2, size * views * size, dtype=cupy.float32).reshape(size, views, size)
    cube = cupy.zeros((size, size, size), dtype=cupy.float32)

    def once() -> float:
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        cupy.cuda.Device().synchronize()
        start.record()
        astra.projector3d.direct_BP(projector, projections, out=cube)
        # ASTRA works on streams of its own.
        cupy.cuda.Device().synchronize()
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end))

    once()
    if not cube[size // 2, size // 2, size // 2] > 0:
        sys.exit("ASTRA left the cube empty")
    return statistics.median(once() for _ in range(7))


def time_example(binary: str, device: str, size: int, views: int) -> float:
    """The example's time in milliseconds. It checks its own reconstruction."""
    command = [binary, "--time", f"--size={size}", f"--views={views}"]
    environment = os.environ | {"TEXELLE_DEVICE": device}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, end="")
    found = re.search(r"back-projection: ([\d.]+) ms", done.stdout)
    if done.returncode != 0 or not found:
        sys.exit(f"the example failed on {device}")
    return float(found[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", help="the built `ct` example")
    parser.add_argument("--device", action="append", help="a device for the example (default: cuda)")
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--views", type=int, default=512)
    options = parser.parse_args()
    size, views = options.size, options.views

    ours = {name: time_example(options.binary, name, size, views) for name in options.device or ["cuda"]}
    theirs = time_astra(size, views)
    peer = f"ASTRA {importlib.metadata.version('astra-toolbox')}"
    print(f"\n{views} views of {size}² into {size}³\n{'':20}{'ms':>8}{'G updates/s':>14}{'speed-up':>10}")
    for name, time in [(peer, theirs), *((f"Texelle {name}", time) for name, time in ours.items())]:
        print(f"{name:20}{time:8.1f}{size**3 * views / time / 1e6:14.0f}{theirs / time:10.2f}")
    return int(max(ours.values()) >= theirs)


if __name__ == "__main__":
    sys.exit(main())
