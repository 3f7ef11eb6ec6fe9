"""One SAT formula for all samples: an input within the radius, and its class.

The sample and its class are assumptions, so the solver keeps what it learns from one to the next.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.arithmetic import MAJORITY
from lutnet.boolean.circuit import CircuitBuilder
from lutnet.boolean.graph import FALSE, TRUE, Literals
from lutnet.boolean.sat import Solver
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import BIT, Argmax, Node, Sum, Threshold, ValueRange
from lutnet.netlist.plain import build_network

_UNARY_CLAUSES = 1_000_000

Row = NDArray[np.int64]
"""The words of one input."""


class _Formula:
    def __init__(self, network: Network) -> None:
        nodes = {number: node for number, _, node in network.numbered()}
        features = range(len(network.inputs))
        self._thresholds = {
            number: node
            for number, node in nodes.items()
            if isinstance(node, Threshold) and node.sources[0] in features
        }
        head = nodes.get(network.output)
        sums = _short_sums(head, nodes, network.ranges)
        ends = [vote for each in sums for vote in each.sources] if sums else [network.output]
        shown = (*features, *self._thresholds, *ends)

        builder = CircuitBuilder()
        x = builder.input("x", sum(word.bits for word in network.inputs))
        values = build_network(builder, network, x)
        self._solver = Solver()
        ports = self._solver.copy(builder.finish({str(number): values[number] for number in shown}))
        self._values = {number: ports[str(number)] for number in shown}
        self._least = np.array(network.input_ranges)[:, 0]
        self._words = [
            (*self._values[n][:-1], self._values[n][-1] * (-1 if word.signed else 1))
            for n, word in enumerate(network.inputs)
        ]
        """Each word's bits in offset binary, so that words compare as unsigned numbers."""
        self._x = ports["x"]
        self._head, self._scores = head, list(map(self._unary, sums))
        self._score_ranges = [each.range_on_bits for each in sums]
        self._output = self._values.get(network.output, ())
        self._changed = cache(self._changed_from)

    def _unary(self, node: Sum) -> Callable[[int], int]:
        """For any number, the literal that says that the sum reaches it."""
        votes = [
            self._values[source][0] * (1 if weight > 0 else -1)
            for source, weight in zip(node.sources, node.weights, strict=True)
            for _ in range(abs(weight))
        ]
        levels = TRUE, *self._solver.at_least(votes, len(votes)), FALSE
        low = node.range_on_bits.low
        return lambda number: levels[min(max(number - low, 0), len(levels) - 1)]

    def _changed_from(self, output: int) -> int:
        """A literal that can be true exactly when the class is not `output`."""
        solver = self._solver
        if not self._scores:
            return solver.any(-bit for bit in _spell(self._output, output))
        if isinstance(self._head, Threshold):
            return self._scores[0](self._head.at_least) * (-1 if output else 1)
        low, high = self._score_ranges[output]
        wins: list[int] = []
        for rival, reaches in enumerate(self._scores):
            if rival != output:
                wins += solver.variables(1)
                for level in range(low, high + 1):
                    ahead = reaches(level + (rival > output))
                    solver.require(-wins[-1], -self._scores[output](level), ahead)
        return solver.any(wins)

    def _solve(self, assumptions: list[int], output: int, seconds: float) -> Row | None:
        found = self._solver.solve([*assumptions, self._changed(output)], seconds)
        if found is None:
            raise TimeoutError
        return self._least + list(map(self._solver.number, self._words)) if found else None


class FlipFormula(_Formula):
    """A formula for at most `radius` flips among the bits of port `x` at the positions `used`."""

    def __init__(self, network: Network, used: Sequence[int], radius: int) -> None:
        super().__init__(network)
        solver = self._solver
        self._sample = list(self._x)
        for position in used:
            (self._sample[position],) = solver.variables(1)
        if radius < len(used):
            flips = [solver.xor(self._sample[position], self._x[position]) for position in used]
            solver.require(-solver.at_least(flips, radius + 1)[radius])

    def search(self, bits: NDArray, output: int, seconds: float) -> Row | None:
        """An input with another output, if there is one. Raises TimeoutError after `seconds`."""
        return self._solve((np.where(bits, 1, -1) * self._sample).tolist(), output, seconds)


class BoxFormula(_Formula):
    """A formula for inputs in which each word lies between two limits."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._lows = [self._solver.variables(len(word)) for word in self._words]
        self._highs = [self._solver.variables(len(word)) for word in self._words]
        for low, word, high in zip(self._lows, self._words, self._highs, strict=True):
            self._require_ordered(low, word)
            self._require_ordered(word, high)

    def search(self, low: Row, high: Row, output: int, seconds: float) -> Row | None:
        """An input with another output, if there is one. Raises TimeoutError after `seconds`."""
        lows, highs = low.tolist(), high.tolist()
        above_least = np.ravel([low - self._least, high - self._least]).tolist()
        limits = zip((*self._lows, *self._highs), above_least, strict=True)
        assumptions = [bit for word, limit in limits for bit in _spell(word, limit)]
        # The limits imply these thresholds' values, but the solver would need a search to find
        # that.
        for number, node in self._thresholds.items():
            (feature,), (literal,) = node.sources, self._values[number]
            if not lows[feature] < node.at_least <= highs[feature]:
                assumptions.append(literal if node.at_least <= lows[feature] else -literal)
        return self._solve(assumptions, output, seconds)

    def _require_ordered(self, lesser: Literals, greater: Literals) -> None:
        holds = TRUE
        for less, more in zip(lesser, greater, strict=True):
            holds = self._solver.gate((-less, more, holds), MAJORITY)
        self._solver.require(holds)


def _short_sums(
    head: Node | None, nodes: Mapping[int, Node], ranges: Sequence[ValueRange]
) -> list[Sum]:
    """The class scores, if they are small enough to encode in unary, which suits SAT best."""
    if not isinstance(head, Argmax | Threshold):
        return []
    sums = [node for source in head.sources if isinstance(node := nodes.get(source), Sum)]
    if not all(BIT.holds(ranges[vote]) for each in sums for vote in each.sources):
        return []
    size = sum(sum(map(abs, each.weights)) ** 2 for each in sums)
    return sums if len(sums) == len(head.sources) and size <= _UNARY_CLAUSES else []


def _spell(word: Literals, number: int) -> list[int]:
    return [bit if number >> place & 1 else -bit for place, bit in enumerate(word)]
