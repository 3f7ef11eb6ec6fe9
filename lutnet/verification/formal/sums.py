"""Following a sum through its counters, to show that they conserve the weights of its bits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from lutnet.boolean.circuit import Circuit, CircuitBuilder
from lutnet.boolean.graph import FALSE, TRUE, GateGraph, Literals
from lutnet.netlist.nodes import Node, Sum, Threshold, ValueRange
from lutnet.netlist.plain import build_node

Weighted = Sequence[tuple[int, int]]
"""Literals with their weights."""


class Heap:
    """A number, held at every step as exactly `constant` plus the weights of the true literals."""

    def __init__(self, terms: Weighted, constant: int) -> None:
        self.weights: Counter[int] = Counter()
        """The weight of each literal, which is never negative."""
        self.constant = constant
        self.add(terms)
        self._greatest = self.constant + self.weights.total()

    def add(self, terms: Iterable[tuple[int, int]]) -> None:
        for literal, weight in terms:
            if abs(literal) == TRUE:
                self.constant += weight * (literal == TRUE)
                continue
            self.weights[literal] += weight
            if (excess := -self.weights[literal]) > 0:
                # A bit and its complement add up to 1.
                self.weights[literal] = 0
                self.weights[-literal] += excess
                self.constant -= excess

    def exchange(self, taken: Weighted, given: Weighted, unbuilt: Weighted) -> None:
        """Replace `taken` by `given` and `unbuilt`, which together have the same weighted sum."""
        self.add((literal, -weight) for literal, weight in taken)
        self.add(given)
        # A bit whose weight exceeds the heap's greatest total is always 0.
        room = self._greatest - self.constant
        self.add((literal, weight) for literal, weight in unbuilt if weight <= room)

    def terms(self, modulus: int | None = None) -> Weighted:
        terms = self.weights.items()
        if modulus:
            return [(literal, weight % modulus) for literal, weight in terms if weight % modulus]
        return [(literal, weight) for literal, weight in terms if weight]


def define(graph: GateGraph, node: Node, sources: Sequence[Sequence[int]]) -> Literals:
    """The bits of `node` by its plain definition, given the bits of its unsigned sources."""
    circuit = _plain(node, tuple(map(len, sources)))
    return graph.copy(circuit, {str(index): bits for index, bits in enumerate(sources)})["bits"]


def add_up(graph: GateGraph, terms: Weighted, constant: int, width: int | None = None) -> Literals:
    """The bits of `constant` plus the weights, modulo `2**width` if a width is given."""
    weights = tuple(weight for _, weight in terms)
    bias = constant if width is None else constant % (1 << width)
    assert min((bias, *weights)) >= 0
    node = Sum(sources=tuple(range(len(terms))), weights=weights, bias=bias)
    bits = define(graph, node, [(literal,) for literal, _ in terms])
    return bits if width is None else (*bits, *[FALSE] * width)[:width]


def reaches(graph: GateGraph, bits: Sequence[int], threshold: int) -> int:
    """Whether `bits`, as an unsigned number, are `threshold` or more."""
    return define(graph, Threshold(sources=(0,), at_least=threshold), [bits])[0]


@lru_cache(1 << 12)
def _plain(node: Node, widths: tuple[int, ...]) -> Circuit:
    builder = CircuitBuilder()
    sources = [builder.input(str(index), width) for index, width in enumerate(widths)]
    ranges = [ValueRange(0, (1 << width) - 1) for width in widths]
    return builder.finish({"bits": build_node(builder, node, sources, ranges)})
