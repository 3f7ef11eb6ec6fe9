"""Simplification of a Network, whatever the family. The result has the same ports and outputs."""

from lutnet.boolean.functions import FALSE, TRUE, Catalogue, Function, apply, literal
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import BIT, Bit, BitSlice, Delay, Lut, MovingSum, Node, Sum, Threshold


def simplify(network: Network) -> Network:
    """Remove constant, duplicate, complementary and dead nodes, buffers, inverters and unused pins.

    Nodes stay in their layers, and a layer that is left empty goes.
    """
    simple = remove_dead(fold(network))
    # A sum may have been left unsimplified to keep the range of another sum that is now removed.
    if simple != network and network.has_word_nodes:
        return simplify(simple)
    return simple


def fold(network: Network) -> Network:
    """Rewire each node to the earliest equivalent of each source, leaving duplicates dead."""
    folder = _Folder(network)
    nodes: dict[int, Node] = {}
    for layer in network.parallel_layers():
        start = len(network.inputs) + len(nodes)
        for number, node in enumerate(layer.nodes, start):
            nodes[number] = folder.fold(number, node, start)
    return _rebuilt(network, nodes)


def remove_dead(network: Network) -> Network:
    """Drop the nodes on which no output or score depends."""
    live = set(network.results)
    kept = {}
    for number, _, node in reversed(list(network.numbered())):
        if number in live:
            live.update(node.sources)
            kept[number] = node
    return _rebuilt(network, kept)


class _Folder:
    def __init__(self, network: Network) -> None:
        self._declared = network.ranges
        # These values must keep their width and sign: ports and Bit nodes depend on them.
        self._coded = set(network.results)
        self._fixed: set[int] = set()
        """Values that must keep their exact range, since that of a `_coded` value depends on it."""
        for number, _, node in reversed(list(network.numbered())):
            if isinstance(node, Bit):
                self._coded.update(node.sources)
            elif isinstance(node, Sum | BitSlice | Delay | MovingSum) and (
                number in self._coded or number in self._fixed
            ):
                self._fixed.update(node.sources)
        self._ranges = list(network.ranges)
        self._bits: dict[int, Function] = {}
        """Bit values that are constant, or equal to an earlier value or to its complement."""
        self._catalogue = Catalogue()
        self._first: dict[Node, int] = {}
        self._same: dict[int, int] = {}

    def fold(self, number: int, node: Node, layer_start: int) -> Node:
        if isinstance(node, Lut):
            function = apply(node.table, [self._bit(source) for source in node.sources])
            shared = function
            if len(function.inputs) > 1:
                shared = self._catalogue.share(function, number)
            self._bits[number] = shared
            # A duplicate may stay in use, as the output for example, and must not read a node of
            # its own layer.
            if all(value < layer_start for value in shared.inputs):
                function = shared
            if function == (node.sources, node.table):
                return node
            return Lut(sources=function.inputs, table=function.table)

        node = self._fold_sum(number, node) if isinstance(node, Sum) else node.rewired(self._value)
        self._ranges[number] = node.value_range([self._ranges[each] for each in node.sources])
        if (bit := self._as_bit(node)) is not None:
            self._bits[number] = bit
        elif (first := self._first.setdefault(node, number)) != number:
            self._same[number] = first
        return node

    def _fold_sum(self, number: int, node: Sum) -> Sum:
        weights: dict[int, int] = {}
        bias = node.bias
        for source, weight in zip(node.sources, node.weights, strict=True):
            values: tuple[int, ...] = (self._value(source),)
            if BIT.holds(self._ranges[source]):
                values, table = self._bit(source)
                if table & 1:
                    bias, weight = bias + weight, -weight
            for value in values:
                weights[value] = weights.get(value, 0) + weight
        weights = {value: weight for value, weight in weights.items() if weight}
        folded = Sum(sources=tuple(weights), weights=tuple(weights.values()), bias=bias)
        value_range = folded.value_range([self._ranges[each] for each in weights])
        declared = self._declared[number]
        if number in self._fixed:
            return folded if value_range == declared else node
        keeps_coding = (value_range.width, value_range.signed) == (declared.width, declared.signed)
        return folded if keeps_coding or number not in self._coded else node

    def _as_bit(self, node: Node) -> Function | None:
        """The constant or earlier bit that a comparison or a bit selection comes to, if any."""
        if not isinstance(node, Threshold | Bit):
            return None
        low, high = self._ranges[node.sources[0]]
        if isinstance(node, Threshold) and not low < node.at_least <= high:
            return TRUE if node.at_least <= low else FALSE
        if isinstance(node, Bit) and low >> node.position == high >> node.position:
            return TRUE if low >> node.position & 1 else FALSE
        return self._bit(node.sources[0]) if (low, high) == BIT else None

    def _value(self, number: int) -> int:
        if (bit := self._bits.get(number)) and bit.inputs and bit.is_wire:
            return bit.inputs[0]
        return self._same.get(number, number)

    def _bit(self, number: int) -> Function:
        low, high = self._ranges[number]
        if low == high:
            return TRUE if low else FALSE
        return self._bits.get(number) or literal(self._same.get(number, number))


def _rebuilt(network: Network, nodes: dict[int, Node]) -> Network:
    """`network` with only `nodes`, which are keyed and wired by their old numbers."""
    new = {old: place for place, old in enumerate([*range(len(network.inputs)), *sorted(nodes)])}
    layers, start = [], len(network.inputs)
    for layer in network.layers:
        numbers = range(start, start := start + layer.size)
        if kept := tuple(nodes[n].rewired(new.__getitem__) for n in numbers if n in nodes):
            layers.append(layer.model_copy(update={"nodes": kept}))
    return network.rewired(layers, new.__getitem__)
