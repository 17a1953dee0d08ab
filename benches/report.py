"""Tables and a chart of saved times."""

from html import escape
from typing import Any

Row = dict[str, Any]
# The first line is the heading.
Table = list[list[str]]

NAMES = {
    "copy": "device copy",
    "driver": "driver",
    "cupy": "CuPy",
    "torch": "PyTorch",
    "drjit": "Dr.Jit",
    "npp": "NPP",
    "scipy": "SciPy",
    "opencv": "OpenCV",
    "simpleitk": "SimpleITK",
    "pillow": "Pillow",
}


def devices(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(row["device"] for row in rows))


def backend(device: str) -> str:
    return device.partition(":")[0]


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    value = seconds * scale
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def times(rows: list[Row], device: str) -> Table:
    """A device's times, and each baseline's with its multiple of Texelle's."""
    rows = [row for row in rows if row["device"] == device]
    baselines = [name for name in NAMES if any(name in row["against"] for row in rows)]
    table = [[device, "work", "Texelle", "first call", *(NAMES[name] for name in baselines)]]
    for row in rows:
        own, first = row["seconds"], row.get("first_call_seconds")
        cells = ["failed" if "error" in row else duration(own), duration(first) if first else ""]
        for name in baselines:
            theirs = row["against"].get(name)
            absent = "failed" if name in row.get("peers", {}) else ""
            cells.append(f"{duration(theirs)} ({theirs / own:.2f}×)" if theirs and own else absent)
        table.append([row["name"], row.get("work", ""), *cells])
    return table


def text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in table)


def markdown(table: Table) -> str:
    lines = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "".join(
        "| " + " | ".join(escape(c, quote=False).replace("|", r"\|") for c in line) + " |\n" for line in lines
    )


def chart(rows: list[Row]) -> str:
    """Bars of time for the first device's workloads that a peer ran too, each workload to its own scale."""
    width, left, longest, pitch = 860, 440, 340, 17
    colors = {"Texelle": "#d9480f", NAMES["copy"]: "#ced4da"}
    shown = [
        row
        for row in rows
        if row["device"] == rows[0]["device"]
        and "error" not in row
        and row["against"].keys() - {"copy", "driver"}
    ]
    if not shown:
        raise ValueError("no peer ran on the first device, so there is nothing to draw")

    def label(x: float, y: int, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y + 11}" {style}>{escape(words)}</text>'

    parts, y = [label(12, 10, f"Time on {rows[0]['device']}; shorter is better", 'font-size="15"')], 40
    for row in shown:
        bars = {"Texelle": row["seconds"]} | {NAMES.get(name, name): s for name, s in row["against"].items()}
        parts.append(label(12, y, row["name"], 'font-weight="bold"'))
        parts.append(label(12, y + pitch, row.get("work", "")))
        for name, seconds in sorted(bars.items(), key=lambda bar: bar[1]):
            length = longest * seconds / max(bars.values())
            parts += [
                label(left - 6, y, name, 'text-anchor="end"'),
                f'<rect x="{left}" y="{y}" width="{length:.1f}" height="13" fill="{colors.get(name, "#748fab")}"/>',
                label(left + length + 6, y, duration(seconds)),
            ]
            y += pitch
        y += 12
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {y}" font-family="sans-serif" font-size="11">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
