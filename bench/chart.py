"""Draw docs/performance.svg from the table of speed-ups in docs/performance.md."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parent.parent / "docs"
# A suite, then its speed-ups at 1 and at 2 threads.
ROW = re.compile(r"^\| (`.+?) \|.*?\| ([\d.]+)x \([\d.]+\) \| ([\d.]+)x \([\d.]+\) \|$", re.M)


def main() -> None:
    rows = ROW.findall((DOCS / "performance.md").read_text("utf-8"))
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for column, label in enumerate(["1 thread", "2 threads"]):
        places = [i + 0.4 * column - 0.2 for i in range(len(rows))]
        bars = axes.barh(places, [float(row[1 + column]) for row in rows], 0.4, label=label)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [row[0].replace("`", "") for row in rows])
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("Speed-up over the fastest of NumPy, PyTorch and TBLIS")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "einloom"}):
        figure.savefig(DOCS / "performance.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
