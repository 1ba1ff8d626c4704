"""Stores the figures, and turns them into the tables and plots of docs/performance.md."""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import common

PAGE = common.BENCH.parent / "docs/performance.md"
FOLDER = PAGE.with_suffix("") / "calls"
MARK = "<!-- bench/run calls writes the rest of this page. -->"
DEVICES = {"cuda": "CUDA", "vulkan": "Vulkan", "cpu": "The CPU"}
INTERFACES = {"c++": "C++", "python": "Python", "javascript": "JavaScript", "command": "Command line"}
SIZES = ["tiny", "middle", "large"]

Row = dict[str, Any]
Table = list[list[str]]


def store(kind: str, figures: dict[str, Any]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    # One line for each row keeps the differences between two runs readable.
    (FOLDER / f"{kind}.json").write_text(json.dumps(figures).replace('{"group"', '\n{"group"') + "\n")


def speed_up(row: Row, interface: str) -> float | None:
    """A command is a whole process, which no peer's call is compared with."""
    seconds = row["seconds"]
    is_compared = interface != "command" and {interface, "peer"} <= seconds.keys()
    return seconds["peer"] / seconds[interface] if is_compared else None


def cell(row: Row, interface: str) -> str:
    if interface not in row["seconds"]:
        return ""
    time: str = common.time_text(row["seconds"][interface])
    if (ratio := speed_up(row, interface)) is None:
        return time
    text = f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2f}×"
    return f"{time}, **{text}**" if ratio < 0.995 else f"{time}, {text}"


def table(rows: list[Row]) -> Table:
    interfaces = [name for name in INTERFACES if any(name in row["seconds"] for row in rows)]
    lines = [["Call", "Size", "Peer", *(INTERFACES[name] for name in interfaces)]]
    for call, own in groupby(rows, itemgetter("call")):
        for index, row in enumerate(own):
            peer = f"{row['peer']} {common.time_text(row['seconds']['peer'])}" if "peer" in row["seconds"] else ""
            lines.append(["" if index else call, f"{row['size']:,}", peer, *(cell(row, name) for name in interfaces)])
    return lines


def by_size(rows: list[Row], interface: str) -> list[dict[str, float]]:
    """Each call's speed-up, at each of the sizes."""
    found: list[dict[str, float]] = [{} for _ in SIZES]
    for call, own in groupby(rows, itemgetter("call")):
        for ratios, row in zip(found, own, strict=False):
            if ratio := speed_up(row, interface):
                ratios[call] = ratio
    return found


def summary(devices: dict[str, dict[str, Any]]) -> Table:
    lines = [["Geomean over the peers, and calls that lose", *(size.capitalize() for size in SIZES)]]
    for kind, figures in devices.items():
        for interface, title in INTERFACES.items():
            if all(sizes := [ratios.values() for ratios in by_size(figures["rows"], interface)]):
                cells = (f"{common.geomean(s):.1f}×; {sum(ratio < 0.995 for ratio in s)} of {len(s)}" for s in sizes)
                lines.append([f"{DEVICES[kind]}, from {title}", *cells])
    return lines


def plot(rows: list[Row], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    calls = list(by_size(rows, "python")[0])
    figure = Figure(figsize=(9, 0.8 + 0.2 * len(calls)), layout="constrained")
    panels = figure.subplots(1, len(SIZES), sharex=True, sharey=True)
    for interface, marker in (("c++", "o"), ("python", "x"), ("javascript", "^")):
        for panel, ratios in zip(panels, by_size(rows, interface), strict=True):
            if ratios:
                panel.plot(list(ratios.values()), list(map(calls.index, ratios)), marker, label=INTERFACES[interface])
    for panel, size in zip(panels, SIZES, strict=True):
        panel.set(xscale="log", title=size.capitalize(), yticks=range(len(calls)), ylim=(len(calls), -1))
        panel.xaxis.set_major_formatter("{x:g}×")
        panel.axvline(1, color="black", linewidth=1)
        panel.grid(color="0.92")
    panels[0].set_yticklabels(calls)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=3)
    figure.supxlabel("Speed-up over the peer", fontsize="medium")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": path.name}):
        figure.savefig(path, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))


def paragraphs(devices: dict[str, dict[str, Any]]) -> Iterator[str]:
    yield common.table_text(summary(devices))
    for kind, figures in devices.items():
        yield f"## {DEVICES[kind]}"
        yield f"{figures['hardware']}, on {figures['date']}. Peers: {figures['peers']}."
        yield f"![Speed-up of each call over its peer]({FOLDER.relative_to(PAGE.parent)}/{kind}.svg)"
        for group, rows in groupby(figures["rows"], itemgetter("group")):
            yield f"<details><summary>{group}</summary>\n\n{common.table_text(table(list(rows)))}\n\n</details>"


def write() -> None:
    devices = {kind: json.loads(path.read_text()) for kind in DEVICES if (path := FOLDER / f"{kind}.json").exists()}
    for kind, figures in devices.items():
        plot(figures["rows"], FOLDER / f"{kind}.svg")
    PAGE.write_text("\n\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *paragraphs(devices)]) + "\n")
    print(f"wrote {PAGE}")
