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
    keys = ("output", "footprint", "depth", "luts", "sites", "seconds")
    rows = [(f"`{n}`", quality(results[n]), *(results[n][key] for key in keys)) for n in names]
    return markdown(f"Row, {header}, Output, Footprint, Depth, LUTs, Sites, Seconds", rows)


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


def area(row: dict[str, Any]) -> int:
    return row.get("footprint", row["luts"])


def tables(results: Results, peers: pd.DataFrame) -> str:
    rows, means = [], []
    for data, group in peers.query("data not in ('mnist', 'jets')").groupby("data"):
        leads = []
        for peer in group.itertuples():
            if row := results.get(f"{data}-{peer.luts // 2}"):
                leads.append(100 * (row["accuracy"] - peer.accuracy))
                own = (f"{row['accuracy']:.2%}", area(row), f"{leads[-1]:+.2f}", row["seconds"])
                rows.append((data, f"{peer.accuracy:.2%}", peer.luts, *own))
        if leads:
            means.append(f"{data} {sum(leads) / len(leads):+.2f}")
    text = markdown("Data, TreeLUT, Its LUTs, lutnet, Its LUTs, Lead in points, Seconds", rows)
    text += f"\n\nMean lead in points: {', '.join(means)}."
    if row := results.get("houses-1500"):
        text += (
            f"\n\nCalifornia housing with `--luts 1500`: R² {row['r2']:.3f} in {row['luts']} "
            f"LUTs and {row['seconds']} s. scikit-learn's\n`HistGradientBoostingRegressor`, with "
            f"its defaults, gives {row['boosting_r2']:.3f}."
        )
    return text


def plot(results: Results, peers: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    panels = figure.subplot_mosaic(
        [["mnist", "letter", "phoneme"], ["mnist", "adult", "unsw"]], width_ratios=(2, 1, 1)
    )
    for data, panel in panels.items():
        rows = (row for name, row in results.items() if re.fullmatch(rf"{data}-\d+", name))
        points = sorted((area(row), 100 * row["accuracy"]) for row in rows)
        panel.plot([x for x, _ in points], [y for _, y in points], "o-", c="black", label="lutnet")
        for peer, group in peers[peers.data == data].groupby("peer"):
            colour = f"C{sorted(set(peers.peer)).index(peer)}"
            panel.plot(group.luts, 100 * group.accuracy, "s--", c=colour, label=peer, ms=5)
        panel.set(xscale="log", title=data, xlabel="LUTs", ylabel="test accuracy, %")
        panel.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        panel.grid(alpha=0.3)
    panels["mnist"].legend()
    figure.supxlabel(
        "lutnet: whole design with its argmax, no registers, counted by Yosys (on MNIST, the "
        "footprint), trained with augmentation.\nMNIST peers: published Vivado counts, without "
        "encoder. Tables: TreeLUT on the same splits, counted by Yosys.",
        fontsize=9,
    )
    return figure
