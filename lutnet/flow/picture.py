"""Where to draw a Network: a column of dots for each layer, and lines for what they read."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from lutnet.netlist.network import Network

_MOST_DOTS = 20
_MOST_COLUMNS = 9
_MOST_LINES = 700
_PITCH, _SPACING = 18, 104
_KINDS = {
    "bits": "bit",
    "thresholds": "comparator",
    "luts": "LUT",
    "argmaxes": "argmax",
}


class Dot(NamedTuple):
    x: float
    y: float
    nodes: int
    label: str = ""


def picture(network: Network, importance: Mapping[str, float]) -> dict[str, Any]:
    """The `dots`, `lines` and `columns` to draw. In a large layer, a dot stands for several nodes.

    The inputs that are read come first, in the order of their `importance`.
    """
    if network.has_maps:
        return _chain(network)
    sources = {number: node.sources for number, _, node in network.numbered()}
    read = {source for each in sources.values() for source in each}
    inputs = sorted(
        read & set(range(len(network.inputs))),
        key=lambda number: -importance.get(network.inputs[number].name, 0),
    )
    columns = _columns(network)
    height = _PITCH * min(_MOST_DOTS, max(len(inputs), *(len(nodes) for _, nodes in columns)))
    places: dict[int, Dot] = {}

    def place(column: int, shares: list[Any], labels: Mapping[int, str]) -> None:
        for row, share in enumerate(shares):
            label = (
                labels.get(share[0], "")
                if len(share) == 1 or not labels
                else f"{len(share):,} more"
            )
            y = round(height * (row + 0.5) / len(shares), 1)
            places.update(dict.fromkeys(share, Dot(column * _SPACING, y, len(share), label)))

    named = len(inputs) if len(inputs) <= _MOST_DOTS else _MOST_DOTS - 1
    shares = [[number] for number in inputs[:named]] + [inputs[named:]]
    place(0, list(filter(None, shares)), {n: network.inputs[n].name for n in inputs})
    for column, (_, nodes) in enumerate(columns, 1):
        # Sort nodes by the mean height of their sources, so that few lines cross.
        nodes.sort(key=lambda n: np.mean([places[s].y for s in sources[n] if s in places] or [0]))
        place(column, [a.tolist() for a in np.array_split(nodes, min(_MOST_DOTS, len(nodes)))], {})
    wires = Counter(
        (places[source], places[number])
        for number, each in sources.items()
        for source in each
        if places[source].x < places[number].x
    )
    outputs = [
        (places[each.value], each.target.name) for each in network.outputs if each.value in places
    ]
    titles = [("inputs", f"{len(inputs):,} read")] + [title for title, _ in columns]
    return _drawing(height, titles, list(dict.fromkeys(places.values())), wires, outputs)


def _columns(network: Network) -> list[tuple[tuple[str, str], list[int]]]:
    """The title and the nodes of each column.

    The whole encoder is one column, and the matching layers of several heads share one.
    """
    layers = network.parallel_layers()
    stride = -(-sum(layer.part != "encoder" for layer in layers) // _MOST_COLUMNS) or 1
    columns: dict[object, list[Any]] = {}
    numbered = groupby(network.numbered(), key=lambda each: each[1].name)
    for index, (name, group) in enumerate(numbered):
        layer = layers[index]
        own = name.rstrip("0123456789").rstrip("_") if layer.part == "head" else name
        key = "encoder" if layer.part == "encoder" else own if stride == 1 else index // stride
        columns.setdefault(key, []).extend((number, own, layer.kind) for number, _, _ in group)
    found = []
    for key, nodes in columns.items():
        numbers, names, kinds = zip(*nodes, strict=True)
        kind = _KINDS.get(kinds[0], kinds[0].removesuffix("s")) if len(set(kinds)) == 1 else "node"
        count = f"{len(numbers):,} {kind}" + "s" * (len(numbers) > 1 and kind != "argmax")
        found.append(((key if isinstance(key, str) else f"{names[0]}…", count), list(numbers)))
    return found


def _chain(network: Network) -> dict[str, Any]:
    """Draw a convolutional network, with one dot for each layer."""
    sizes = [("inputs", len(network.inputs)), *((each.name, each.size) for each in network.layers)]
    dots = [Dot(column * _SPACING, _PITCH, size) for column, (_, size) in enumerate(sizes)]
    titles = [(name, f"{size:,} value" + "s" * (size > 1)) for name, size in sizes]
    outputs = [(dots[-1], network.target.name)]
    return _drawing(2 * _PITCH, titles, dots, Counter(pairwise(dots)), outputs)


def _drawing(
    height: int,
    titles: list[tuple[str, str]],
    dots: list[Dot],
    wires: Counter[tuple[Dot, Dot]],
    outputs: list[tuple[Dot, str]],
) -> dict[str, Any]:
    most = max(wires.values(), default=1)
    faint = min(1, 12 / len(wires) ** 0.5) if wires else 1
    lines = [
        (*pair, round(faint * (0.15 + 0.6 * (count / most) ** 0.5), 2))
        for pair, count in wires.most_common(_MOST_LINES)
    ]
    columns = [(index * _SPACING, *title) for index, title in enumerate(titles)]
    parts = {"columns": columns, "dots": dots, "lines": lines, "outputs": outputs}
    return {"width": columns[-1][0], "height": height, **parts}
