"""The comparison's tables and plot, written into the docs."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from lutnet.files import write_atomically

Results = dict[str, dict[str, Any]]
ACCURACY = ("accuracy", 100, "test accuracy, %")
SHALLOW = 10
"""The depth at which each table is run a second time."""


def table_peers(peers: pd.DataFrame) -> pd.DataFrame:
    """The peers' rows on tables, each with the `budget` that lutnet gets against it."""
    return peers.query("data not in ('mnist', 'jets')").assign(budget=lambda rows: rows.luts // 3)


def redraw(results: Results, peers: pd.DataFrame, docs: Path) -> None:
    page = (docs / "benchmarks/accuracy.md").read_text()
    for name, write in {"images": images, "jets": jets, "tables": tables}.items():
        text = write(results, peers)
        page = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{text}\n\2", page)
    write_atomically(docs / "benchmarks/accuracy.md", page)
    plot(results, peers).savefig(docs / "benchmarks/comparison.png", dpi=110)


def markdown(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [header.split(", "), ["---"] * len(header.split(", ")), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def ours(results: Results, prefix: str, header: str, quality: Callable[[Any], str]) -> str:
    names = sorted((name for name in results if name.startswith(prefix)), key=natural)
    keys = ("output", "footprint", "depth", "luts", "seconds")
    rows = [(f"`{n}`", quality(results[n]), *(results[n][key] for key in keys)) for n in names]
    return markdown(f"Row, {header}, Output, Footprint, Depth, LUTs, Seconds", rows)


def natural(name: str) -> tuple[int, str]:
    return int(name.split("-")[1]), name


def images(results: Results, peers: pd.DataFrame) -> str:
    text = ours(results, "mnist", "Test accuracy", lambda row: f"{row['accuracy']:.2%}")
    if row := results.get("fashion-3000"):
        text += (
            f"\n\nOn Fashion-MNIST, `fashion-3000` has {row['accuracy']:.2%} in {row['luts']} LUTs."
        )
    published = peers.query("data == 'mnist'").fillna("").itertuples()
    rows = [(peer.peer, f"{100 * peer.accuracy:g}%", peer.luts, peer.ns) for peer in published]
    return text + "\n\n" + markdown("Published on MNIST, Test accuracy, LUTs, ns", rows)


def jets(results: Results, peers: pd.DataFrame) -> str:
    text = ours(results, "jets", "Regret", lambda row: f"{row['regret']:.2f}")
    rows = [
        (peer.peer, f"{peer.accuracy:.1%}", f"{peer.regret:.2f}", peer.luts, int(peer.depth))
        for peer in peers.query("data == 'jets'").itertuples()
    ]
    return text + "\n\n" + markdown("Peer, On the full set, Regret, Footprint, Depth", rows)


def tables(results: Results, peers: pd.DataFrame) -> str:
    rows, means = [], []
    for data, group in table_peers(peers).groupby("data"):
        leads: dict[str, list[float]] = {"": [], f"-depth{SHALLOW}": []}
        for peer in group.itertuples():
            cells = []
            for suffix, own in leads.items():
                if row := results.get(f"{data}-{peer.budget}{suffix}"):
                    own.append(100 * (row["accuracy"] - peer.accuracy))
                    size = f"{row['footprint']}, {row['depth']}"
                    cells += [f"{row['accuracy']:.2%}", size, row["seconds"]]
                else:
                    cells += ["not run", "", ""]
            rows.append((data, f"{peer.accuracy:.2%}", peer.luts, peer.budget, *cells))
        means.append((data, *(mean_lead(own, len(group)) for own in leads.values())))
    header = "Data, TreeLUT, Its LUTs, Budget, lutnet, Footprint and depth, Seconds"
    text = markdown(f"{header}, With `--depth {SHALLOW}`, Footprint and depth, Seconds", rows)
    text += "\n\n" + markdown(f"Data, Mean lead in points, With `--depth {SHALLOW}`", means)
    if row := results.get("houses-1500"):
        text += (
            f"\n\nCalifornia housing with `--luts 1500`: R² {row['r2']:.3f} in {row['luts']} "
            f"LUTs and {row['seconds']} s. scikit-learn's\n`HistGradientBoostingRegressor`, with "
            f"its defaults, gives {row['boosting_r2']:.3f}."
        )
    return text


def mean_lead(leads: list[float], rows: int) -> str:
    part = f" ({len(leads)} of {rows} rows)" if len(leads) < rows else ""
    return f"{sum(leads) / len(leads):+.2f}{part}" if leads else "not run"


def front(points: Iterable[tuple[int, float]]) -> list[tuple[int, float]]:
    """The (area, merit) of each design that no smaller one beats."""
    kept: list[tuple[int, float]] = []
    for point in sorted(points):
        if not kept or point[1] > kept[-1][1]:
            kept.append(point)
    return kept


def plot(results: Results, peers: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(13, 5.2), layout="constrained")
    panels = figure.subplot_mosaic(
        [["mnist", "jets", "letter", "phoneme"], ["mnist", "jets", "adult", "unsw"]],
        width_ratios=(1.8, 1.2, 1, 1),
    )
    for data, panel in panels.items():
        key, factor, label = ("regret", 1, "regret") if data == "jets" else ACCURACY
        sign = -1 if data == "jets" else 1
        rows = (row for name, row in results.items() if name.startswith(f"{data}-"))
        points = front((row["footprint"], sign * factor * row[key]) for row in rows)
        areas, values = [x for x, _ in points], [sign * y for _, y in points]
        panel.plot(areas, values, "o-", c="black", label="lutnet")
        for peer, group in peers[peers.data == data].groupby("peer"):
            colour = f"C{sorted(set(peers.peer)).index(peer)}"
            panel.plot(group.luts, factor * group[key], "s--", c=colour, label=peer, ms=5)
        panel.set(xscale="log", title=data, xlabel="footprint, LUTs", ylabel=label)
        panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panel.yaxis.set_inverted(sign < 0)
        panel.grid(alpha=0.3)
    for data in "mnist", "jets", "letter":
        panels[data].legend()
    figure.supxlabel(
        "lutnet: the designs that no smaller one beats, with no registers, counted by Yosys. MNIST "
        "peers: published Vivado counts.\nJets (a stand-in for the real set) and tables: peers "
        "counted by Yosys, which overcounts them.",
        fontsize=9,
    )
    return figure
