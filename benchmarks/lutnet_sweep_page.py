"""The pruning sweep's tables and plot."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from compare_pages import Results, markdown
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from lutnet.files import write_atomically

Points = list[tuple[int, float]]
"""Footprint and accuracy in percent, smallest first."""

TITLES = {"mlp": "MNIST MLP: the whole design", "convolution": "One 3x3 convolution layer"}
ACCURACIES = {"mlp": (97.0, 97.5), "convolution": (96.0, 96.5)}


def redraw(results: Results, comparison: Results, out: Path) -> None:
    studies: dict[str, dict[str, Points]] = {study: defaultdict(list) for study in TITLES}
    for name, row in results.items():
        study, method, _ = name.split("/")
        studies[study][method].append((row["footprint"], 100 * row["accuracy"]))
    studies["mlp"]["pure LUTs"] = [
        (row["footprint"], 100 * row["accuracy"])
        for name, row in comparison.items()
        if re.fullmatch(r"mnist-\d+", name)
    ]
    sections = (
        f"## {TITLES[study]}\n\n{table(methods, ACCURACIES[study])}\n"
        for study, methods in studies.items()
    )
    write_atomically(out / "tables.md", "\n".join(sections))
    plot(studies).savefig(out / "plot.png", dpi=110)


def front(points: Points) -> Points:
    best: Points = []
    for luts, accuracy in sorted(points):
        if not best or accuracy > best[-1][1]:
            best.append((luts, accuracy))
    return best


def luts_at(points: Points, accuracy: float) -> str:
    """Interpolated along the front, on a log scale, and never beyond its ends."""
    luts, accuracies = zip(*front(points), strict=True)
    if accuracy > accuracies[-1]:
        return "not reached"
    if accuracy < accuracies[0]:
        return f"under {luts[0]:,}"
    return f"{np.exp(np.interp(accuracy, accuracies, np.log(luts))):,.0f}"


def table(methods: dict[str, Points], accuracies: tuple[float, ...]) -> str:
    header = ", ".join(["Method", *(f"Footprint at {each}%" for each in accuracies), "Points"])
    rows = (
        (
            method,
            *(luts_at(points, each) for each in accuracies),
            "; ".join(f"{accuracy:.2f}% in {luts:,}" for luts, accuracy in sorted(points)),
        )
        for method, points in sorted(methods.items(), key=lambda item: "fixed" in item[0])
    )
    return markdown(header, rows)


def plot(studies: dict[str, dict[str, Points]]) -> Figure:
    figure = Figure(figsize=(11, 5), layout="constrained")
    kinds = sorted({method.removesuffix(", fixed") for each in studies.values() for method in each})
    for panel, (study, methods) in zip(figure.subplots(1, 2), studies.items(), strict=True):
        for method, points in sorted(methods.items()):
            kind = method.removesuffix(", fixed")
            colour = "black" if kind == "pure LUTs" else f"C{kinds.index(kind)}"
            style, marker = ("-", "o") if kind == method else ("--", "x")
            panel.plot(*zip(*front(points), strict=True), style + marker, c=colour, label=method)
            panel.plot(*zip(*points, strict=True), marker, c=colour, alpha=0.4)
        panel.set(xscale="log", title=TITLES[study], xlabel="footprint", ylabel="test accuracy, %")
        panel.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)),
            major_formatter=ScalarFormatter(),
            minor_formatter=NullFormatter(),
        )
        panel.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right upper")
    figure.supxlabel(
        "Counted by Yosys for Xilinx. Dashed: fixed wiring, as published. Equal training steps "
        "within a panel,\nexcept where marked, and for the MLP's pure-LUT front.",
        fontsize=9,
    )
    return figure
