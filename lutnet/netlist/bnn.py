"""Binarised networks are functionally complete: any function, compiled into three kinds of node.

The nodes are from G. A. Constantinides, "Rethinking Deep Learning: Architectures and Algorithms".
"""

from collections import defaultdict
from collections.abc import Sequence

from lutnet.boolean.circuit import ONE, ZERO, Circuit, Nets
from lutnet.boolean.stateless import gates_only
from lutnet.boolean.table import TruthTable
from lutnet.boolean.threshold import BnnNode
from lutnet.data.quantisers import MAX_WORD_BITS, Range
from lutnet.data.targets import Classes, Value
from lutnet.errors import LutnetError
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import MAX_VALUE_BITS, Bit, Sum, Threshold

AND, OR, NOT = BnnNode((+1, +1), +2), BnnNode((+1, +1), 0), BnnNode((-1,), +1)
MAX_NODES = 100_000


def compile_bnn(function: TruthTable | Circuit, *, bits: slice = slice(None)) -> Network:
    """A Network of AND, OR and NOT nodes, each an XNOR-popcount and a threshold.

    Port `x` is the input ports in order, the first in the lowest bits, and `y` is the output ports
    likewise. A table's inputs are `x0`, `x1` and so on. `y` has up to 62 bits: `bits` picks some of
    the outputs, so that a wider circuit becomes several networks.
    """
    graph = _Graph()
    if isinstance(function, TruthTable):
        ports = {f"x{position}": graph.inputs(1) for position in range(function.inputs)}
        outputs = [graph.table(function.bits, tuple(nets[0] for nets in ports.values()))]
    else:
        function = gates_only(function)
        ports = {name: graph.inputs(len(nets)) for name, nets in function.inputs.items()}
        signals = {ZERO: ZERO, ONE: ONE}
        for name, nets in function.inputs.items():
            signals.update(zip(nets, ports[name], strict=True))
        for net, sources, table in function.gates:
            signals[net] = graph.table(table, tuple(signals[source] for source in sources))
        outputs = [signals[net] for nets in function.outputs.values() for net in nets]
    outputs = outputs[bits]
    if not 1 <= len(outputs) <= MAX_VALUE_BITS:
        raise LutnetError(
            f"A network puts out 1 to {MAX_VALUE_BITS} bits, not {len(outputs)}: "
            "compile a range of the output bits at a time."
        )
    ports = {name: nets for name, nets in ports.items() if nets} or {"x0": graph.inputs(1)}
    first = next(iter(ports.values()))[0]
    return _lay_out(graph, ports, [graph.as_node(signal, first) for signal in outputs])


class _Graph:
    """Numbered signals: the two constants, the inputs, and then nodes."""

    def __init__(self) -> None:
        self.depths = [0, 0]
        self.nodes: dict[int, tuple[BnnNode, Nets]] = {}
        self._known: dict[tuple[BnnNode | int, Nets], int] = {}

    def inputs(self, count: int) -> Nets:
        self.depths += [0] * count
        return tuple(range(len(self.depths) - count, len(self.depths)))

    def node(self, kind: BnnNode, *sources: int) -> int:
        key = kind, tuple(sorted(sources))
        if key not in self._known:
            if len(self.nodes) == MAX_NODES:
                raise LutnetError(f"The network would have over {MAX_NODES:,} nodes.")
            self._known[key] = len(self.depths)
            self.nodes[len(self.depths)] = key
            self.depths.append(1 + max(self.depths[source] for source in sources))
        return self._known[key]

    def fold(self, kind: BnnNode, *sources: int) -> int:
        """A node, unless constants or a double negation make it needless."""
        if kind == NOT:
            if sources[0] <= ONE:
                return ZERO if sources[0] == ONE else ONE
            inner, inputs = self.nodes.get(sources[0], (None, ()))
            return inputs[0] if inner == NOT else self.node(NOT, *sources)
        deciding, neutral = (ZERO, ONE) if kind == AND else (ONE, ZERO)
        rest = set(sources) - {neutral}
        if deciding in rest:
            return deciding
        return self.node(kind, *rest) if len(rest) == 2 else max(rest, default=neutral)

    def table(self, table: int, sources: Nets) -> int:
        """Shannon's expansion on the last source: two nodes if the table is unate in it."""
        if table in (0, (1 << (1 << len(sources))) - 1):
            return ONE if table else ZERO
        if (table, sources) not in self._known:
            half, others, select = 1 << len(sources) - 1, sources[:-1], sources[-1]
            if_low, if_high = table & (1 << half) - 1, table >> half
            low, high = self.table(if_low, others), self.table(if_high, others)
            if if_high & ~if_low:
                high = self.fold(AND, high, select)
            if if_low & ~if_high:
                low = self.fold(AND, low, self.fold(NOT, select))
            self._known[table, sources] = self.fold(OR, low, high)
        return self._known[table, sources]

    def as_node(self, signal: int, an_input: int) -> int:
        """A node equal to `signal`. One is added if `signal` is a constant or an input."""
        if signal <= ONE:
            return self.node(OR if signal == ONE else AND, an_input, self.node(NOT, an_input))
        return signal if signal in self.nodes else self.node(AND, signal, signal)


def _lay_out(graph: _Graph, ports: dict[str, Nets], outputs: Sequence[int]) -> Network:
    words: dict[str, Nets] = {}
    for name, nets in ports.items():
        for first in range(0, len(nets), MAX_WORD_BITS):
            part = nets[first : first + MAX_WORD_BITS]
            words[name if part == nets else f"{name}[{first + len(part) - 1}:{first}]"] = part
    builder = NetworkBuilder([Range(name=n, bits=len(w), low=0, step=1) for n, w in words.items()])
    values = {nets[0]: word for word, nets in enumerate(words.values()) if len(nets) == 1}
    picks = {
        net: Bit(sources=(word,), position=position)
        for word, nets in enumerate(words.values())
        for position, net in enumerate(nets)
        if net not in values
    }
    values.update(zip(picks, builder.add_nodes("wires", picks.values(), "encoder"), strict=True))

    live, levels = set(outputs), defaultdict(list)
    for signal, (_, sources) in reversed(graph.nodes.items()):
        if signal in live:
            live.update(sources)
            levels[graph.depths[signal]].append(signal)
    for depth, signals in sorted(levels.items()):
        nodes = [graph.nodes[signal] for signal in signals]
        counts = tuple(
            Sum(
                sources=tuple(values[source] for source in sources),
                weights=kind.weights,
                bias=kind.weights.count(-1),
            )
            for kind, sources in nodes
        )
        numbers = builder.add_nodes(f"counts{depth}", counts)
        signs = tuple(
            Threshold(sources=(number,), at_least=kind.neuron.at_least + count.bias)
            for number, (kind, _), count in zip(numbers, nodes, counts, strict=True)
        )
        numbers = builder.add_nodes(f"signs{depth}", signs)
        values.update(zip(signals, numbers, strict=True))

    if len(outputs) == 1:
        return builder.finish(output=values[outputs[0]], target=Classes(labels=("0", "1")))
    # Weights that are distinct powers of two are wires: no bit is added to another.
    word = Sum(
        sources=tuple(values[signal] for signal in outputs),
        weights=tuple(1 << position for position in range(len(outputs))),
    )
    [output] = builder.add_nodes("word", [word], "head")
    return builder.finish(output=output, target=Value())
