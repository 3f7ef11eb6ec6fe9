"""Which bits a Network stores, and the Network that they make when some are flipped.

They are numbered layer by layer and node by node: a table's entries from index 0 up, and the sign
of each weight, 1 for plus. A multi-bit entry is stored as its offset from the table's least entry.
Thresholds, biases, delays and the counting of votes are wiring, not storage. A convolution's tables
and weights are stored once, and shared by all its window positions.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from lutnet.netlist.hex_bits import from_hex, to_hex
from lutnet.netlist.layers import AnyLayer, Convolution, Layer, Tiled
from lutnet.netlist.network import Block, Netlist, Network, channel_ranges
from lutnet.netlist.nodes import BIT, Lut, Node, Sum, ValueRange, WordTable
from lutnet.record import Record
from lutnet.studies.faults.chips import Bits

R = TypeVar("R", bound=Record)


def stored_bits(network: Network) -> dict[str, Bits]:
    """The stored bits of each layer that has any, by the layer's name."""
    walk = _StoredBitWalk(None)
    ends = [walk.count for _ in walk.layers(network)]
    parts = np.split(np.concatenate(walk.seen), ends)
    return {
        layer.name: bits for layer, bits in zip(network.layers, parts, strict=False) if len(bits)
    }


def flipped(network: Network, flips: Bits) -> Network:
    """`network` with each stored bit that is marked in `flips` inverted."""
    return network.replace(layers=tuple(_StoredBitWalk(flips).layers(network)))


def weight_masks(netlist: Netlist) -> dict[str, Bits]:
    """For each layer of sums, which of its terms are stored weights, and not tables' votes."""
    masks, tables, first = {}, dict[int, str](), len(netlist.input_ranges)
    for layer in netlist.layers:
        if _holds_tables(layer):
            tables |= dict.fromkeys(range(first, first + layer.size), layer.name)
        elif layer.kind == Sum.kind:
            masks[layer.name] = _weight_mask(layer, tables, netlist.ranges)
        first += layer.size
    return masks


class _StoredBitWalk:
    """Visits the stored bits in order, collecting them and rebuilding what `flips` changes."""

    def __init__(self, flips: Bits | None) -> None:
        self._flips = flips
        self.seen: list[Bits] = [np.zeros(0, bool)]
        self.count = 0

    def layers(self, netlist: Netlist) -> Iterator[AnyLayer]:
        masks, ranges = weight_masks(netlist), netlist.input_ranges
        for layer in netlist.layers:
            yield self._layer(layer, masks, ranges)
            ranges += netlist.ranges[len(ranges) : len(ranges) + layer.size]

    def _layer(
        self, layer: AnyLayer, masks: Mapping[str, Bits], ranges: Sequence[ValueRange]
    ) -> AnyLayer:
        match layer:
            case Layer() if layer.window:
                steps = self.layers(Block.of_kernel(layer, channel_ranges(layer.window, ranges)))
                return _with(layer, nodes=tuple(node for step in steps for node in step.nodes))
            case Layer() if _holds_tables(layer):
                return _with(layer, nodes=tuple(map(self._table, layer.nodes)))
            case Layer(kind=Sum.kind):
                ends = np.cumsum([len(node.sources) for node in layer.nodes], dtype=int)
                pairs = zip(_sums(layer), np.split(masks[layer.name], ends), strict=False)
                return _with(layer, nodes=tuple(self._weights(*pair, ranges) for pair in pairs))
            case Convolution():
                signs, kept = layer.weights > 0, layer.weights != 0
                signs[kept] = self._read(signs[kept])
                rows = zip(layer.filters, signs, strict=True)
                return _with(layer, filters=tuple(_with(f, signs=to_hex(row)) for f, row in rows))
            case Tiled():
                units = [_with(u, nodes=tuple(map(self._table, u.nodes))) for u in layer.units]
                words = zip(layer.neurons, layer.bits.astype(bool), strict=True)
                neurons = [_with(n, bits=to_hex(self._read(row.ravel()))) for n, row in words]
                return _with(layer, units=tuple(units), neurons=tuple(neurons))
        return layer

    def _read(self, bits: Bits) -> Bits:
        self.seen.append(bits)
        start, self.count = self.count, self.count + len(bits)
        return bits if self._flips is None else bits ^ self._flips[start : self.count]

    def _table(self, node: Node) -> Node:
        if isinstance(node, WordTable):
            low, high = node.value_range(())
            places = np.arange(ValueRange(0, high - low).width)
            stored = (np.array(node.entries)[:, None] - low >> places & 1).astype(bool)
            read = self._read(stored.ravel()).reshape(stored.shape)
            return _with(node, entries=tuple((read @ (1 << places) + low).tolist()))
        assert isinstance(node, Lut)
        entries = from_hex(f"{node.table:x}", 1 << len(node.sources)).astype(bool)
        return _with(node, table=int(to_hex(self._read(entries)), 16))

    def _weights(self, node: Sum, stored: Bits, ranges: Sequence[ValueRange]) -> Sum:
        """Flipping a weight negates it. On a one-bit input, it then counts a 0 instead of a 1."""
        weights = np.array(node.weights, np.int64)
        flips = stored.copy()
        flips[stored] = self._read(weights[stored] > 0) != (weights[stored] > 0)
        if not flips.any():
            return node
        of_bits = [i for i in np.flatnonzero(flips) if BIT.holds(ranges[node.sources[i]])]
        bias = node.bias + int(weights[of_bits].sum())
        return _with(node, weights=tuple(np.where(flips, -weights, weights).tolist()), bias=bias)


def _with(record: R, **changes: Any) -> R:
    return record.model_copy(update=changes)


def _sums(layer: AnyLayer) -> list[Sum]:
    return [node for node in layer.nodes if isinstance(node, Sum)]


def _holds_tables(layer: AnyLayer) -> bool:
    """A layer of plain copies only gathers bits, and is wiring."""
    return layer.kind in (Lut.kind, WordTable.kind) and not all(
        isinstance(node, Lut) and (len(node.sources), node.table) == (1, 0b10)
        for node in layer.nodes
    )


def _weight_mask(layer: AnyLayer, tables: Mapping[int, str], ranges: Sequence[ValueRange]) -> Bits:
    """Which terms of a layer of sums are stored weights, as opposed to votes in a popcount.

    A model file does not record that, so it is inferred from the patterns that export produces.

    `tables` gives the layer of each value that comes from a table.
    """
    weights = np.array([weight for node in _sums(layer) for weight in node.weights], np.int64)
    if not all(BIT.holds(ranges[source]) for node in layer.nodes for source in node.sources):
        # A sum of one word is only a shift, and table outputs are only added. Neither has a weight.
        terms = ((node, source) for node in layer.nodes for source in node.sources)
        return np.array([len(node.sources) > 1 and source not in tables for node, source in terms])
    read = [tables.get(source) for node in layer.nodes for source in node.sources]
    # A LUTNet layer sums the outputs of its own tables, which have no weights. A table that was
    # pruned to one input has become an XNOR weight again.
    if (own := f"{layer.name}_tables") in read:
        return np.array([name != own for name in read])
    negative = int((weights < 0).sum())
    if layer.part == "head":
        # Weights that are all even come from an XNOR head. A few negative weights may still be
        # votes, since simplification turns an inverted vote into a negative weight.
        votes = any(weights % 2) and negative <= (len(weights) / 3 if any(read) else 0)
    else:
        votes = any(read) and not negative
    return np.full(len(weights), not votes)
