"""Draws our GEMM's speed beside the peers' as an SVG, and prints the times as a Markdown table.

Needs matplotlib. Every bar is relative to the cuBLASLt time in our own report.
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

# By the first part of a benchmark's name. The colours, and the grey, show on white and on dark pages.
SERIES = {"gpu": ("fp4check", "#2f81f7"), "marlin": ("Marlin", "#d98a00"), "humming": ("Humming", "#1fa888")}
GREY = "#7d8590"
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "fp4check", "font.size": 9} | dict.fromkeys(
    ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], GREY
)

Times = dict[str, dict[str, float]]  # Microseconds, by shape and then by series or "baseline".


def read(report: Path, peers: list[Path]) -> Times:
    ours = {row["name"]: row for row in json.loads(report.read_text())["benchmarks"]}
    rows = [json.loads(line) for path in peers for line in path.read_text().splitlines() if line.strip()]
    rows.sort(key=lambda row: (row["groups"], *map(int, row["shape"].split("x"))))
    times: Times = {}
    for row in rows:
        peer, name = row["name"].split("/")
        own = ours.get(f"gpu/{name}", {})
        if "us" not in own:
            raise SystemExit(f"{report} has no time for gpu/{name}")
        shape = row["shape"].replace("x", " x ") + (f", {row['groups']} groups" if row["groups"] > 1 else "")
        times.setdefault(shape, {"baseline": own["baseline_us"], "gpu": own["us"]})[peer] = row["us"]
    return times


def draw(times: Times, path: Path) -> None:
    plt.style.use(STYLE)
    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    for place, (series, (label, colour)) in enumerate(SERIES.items()):
        speeds = {x: us["baseline"] / us[series] for x, us in enumerate(times.values()) if series in us}
        places = [x + 0.29 * (place - 1) for x in speeds]
        bars = axes.bar(places, list(speeds.values()), 0.27, label=label, color=colour)
        axes.bar_label(bars, fmt="%.2f", fontsize=6.5, padding=1)
    axes.axhline(1, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
    axes.set_xticks(range(len(times)), [shape.replace(" x ", "\n").replace(", ", "\n") for shape in times])
    axes.set(xlabel="M, N, K", ylabel="speed relative to cuBLASLt in BF16", xmargin=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=len(SERIES), loc="upper center", bbox_to_anchor=(0.62, 1))
    figure.savefig(path, transparent=True, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, nargs="+", help="what peer_gemm.py printed")
    parser.add_argument("--report", type=Path, default=Path("reports/h100/bench.json"))
    parser.add_argument("--out", type=Path, required=True, help="the SVG to write")
    args = parser.parse_args()
    times = read(args.report, args.peers)
    draw(times, args.out)
    columns = {"baseline": "cuBLASLt in BF16"} | {series: label for series, (label, _) in SERIES.items()}
    print("| M x N x K |", " | ".join(f"{label}, µs" for label in columns.values()), "|")
    print("|---" * (1 + len(columns)) + "|")
    for shape, us in times.items():
        print(f"| {shape} |", " | ".join(f"{us[key]:.1f}" if key in us else "" for key in columns), "|")


if __name__ == "__main__":
    main()
