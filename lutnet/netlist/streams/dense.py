"""Layers of sums as dense Convolution layers, which can be folded."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from lutnet.errors import LutnetError
from lutnet.netlist.check import check
from lutnet.netlist.layers import Convolution, Layer
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import Lut, Sum, Threshold
from lutnet.netlist.passes import simplify
from lutnet.netlist.window import Window

_MOST_COPIES = 4
"""The largest weight. A weight of `n` is built by reading its source `n` times."""


def with_dense_layers(network: Network, *, serial: bool = True) -> Network:
    """The same function with dense layers, or `network` itself if it slides or cannot convert.

    It cannot convert if a connection skips over a dense layer. If `serial`, a layer that reads
    one-bit inputs takes them as a stream, one per beat.
    """
    if network.has_maps:
        return network
    simple = simplify(network)
    builder = NetworkBuilder(simple.inputs)
    new = {number: number for number in range(builder.size)}
    reads = Counter(source for _, _, node in simple.numbered() for source in node.sources)
    reads.update(simple.results)
    layers, start = simple.parallel_layers(), builder.size
    while layers:
        layer = layers.pop(0)
        own = range(start, start := start + len(layer.nodes))
        sums = [node for node in layer.nodes if isinstance(node, Sum)]
        signs = [node for each in layers[:1] for node in each.nodes if isinstance(node, Threshold)]
        if not _has_small_weights(sums):
            numbers = builder.add(layer.rewired(new.__getitem__))
        elif _only(signs, own, reads):
            sums = [sums[node.sources[0] - own.start] for node in signs]
            limits = [node.at_least for node in signs]
            numbers = _add_dense(builder, layers.pop(0), sums, new, limits, serial)
            own = range(start, start := start + len(limits))
        else:
            numbers = _add_dense(builder, layer, sums, new, None, serial)
        new |= zip(own, numbers, strict=True)
    dense = simple.rewired(builder.layers, new.__getitem__)
    try:
        check(dense)
    except LutnetError:
        return network
    return dense if dense.has_maps else network


def _only(signs: Sequence[Threshold], sums: range, reads: Counter[int]) -> bool:
    """Whether these thresholds read these sums, and nothing else does."""
    return Counter(node.sources[0] for node in signs) == {each: reads[each] for each in sums}


def _has_small_weights(sums: Sequence[Sum]) -> bool:
    sizes = {abs(weight) for node in sums for weight in node.weights}
    return 0 < max(sizes, default=0) <= _MOST_COPIES


def _add_dense(
    builder: NetworkBuilder,
    named: Layer,
    sums: Sequence[Sum],
    new: dict[int, int],
    limits: Sequence[int] | None,
    serial: bool,
) -> range:
    sources = sorted({new[source] for node in sums for source in node.sources})
    last = builder.layers[-1] if builder.layers else None
    if last is None and {word.bits for word in builder.inputs} == {1}:
        offered = range(builder.size)
        shape = (1, 1, builder.size) if serial else (builder.size, 1, 1)
    elif last and last.window:
        offered, shape = range(builder.size - last.channels, builder.size), last.shape
    else:
        offered, shape = range(0), (0, 1, 1)
    columns = {source: column for column, source in enumerate(sorted({*sources, *offered}))}
    weights = np.zeros((len(sums), len(columns)), np.int64)
    for row, node in zip(weights, sums, strict=True):
        np.add.at(row, [columns[new[source]] for source in node.sources], node.weights)
    biases = np.array([node.bias for node in sums]) - (limits or 0)
    if bipolar := not (weights % 2).any():
        weights //= 2
        biases += weights.sum(axis=1)
    copies = np.abs(weights).max(axis=0)
    if len(columns) != len(offered) or copies.max() > 1:
        wires = [Lut(sources=(s,), table=0b10) for s in np.repeat(list(columns), copies).tolist()]
        builder.add_nodes(f"{named.name}_inputs", wires, named.part)
        rank = np.concatenate([np.arange(count) for count in copies])
        weights = np.repeat(weights, copies, axis=1)
        weights, shape = np.sign(weights) * (np.abs(weights) > rank), (len(wires), 1, 1)
    fields = {"name": named.name, "part": named.part, "window": Window.whole(shape)}
    sign = limits is not None
    return builder.add(Convolution.of(weights, biases, bipolar=bipolar, sign=sign, **fields))
