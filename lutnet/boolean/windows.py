"""Proving two literals of a GateGraph equal from the few gates nearest to them.

A window's leaves are free to take any values, so what holds in a window holds in the whole graph.
Literals that differ in a window may still be equal in the whole graph.
"""

import heapq
import random
import time
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from lutnet.boolean.graph import FALSE, TRUE, GateGraph
from lutnet.boolean.sat import Solver
from lutnet.boolean.table import column, compose

Pair = tuple[int, int]

_ENUMERATED_LEAVES = 14
_RANDOM_LANES = 512
_LEFT, _RIGHT, _BOTH = 1, 2, 3


class Cone(NamedTuple):
    gates: list[int]
    """The gates' variables, in topological order."""
    leaves: list[int]


def window(
    graph: GateGraph, pairs: Iterable[Pair], cut: Container[int] = (), reopen: int = 0
) -> Cone:
    """The gates between `pairs` and the variables in `cut`.

    Up to `reopen` variables of the cut are passed through if only one side of the pairs reads them,
    since the other side may compute the same from their sources.
    """
    sides: dict[int, int] = {}
    pending: list[int] = []

    def reach(variable: int, side: int) -> None:
        if variable not in sides:
            heapq.heappush(pending, -variable)
        sides[variable] = sides.get(variable, 0) | side

    for left, right in pairs:
        reach(abs(left), _LEFT)
        reach(abs(right), _RIGHT)
    gates, leaves = [], []
    while pending:
        variable = -heapq.heappop(pending)
        inside = variable in graph.definitions
        if inside and variable in cut:
            inside = reopen > 0 and sides[variable] != _BOTH
            reopen -= inside
        if inside:
            gates.append(variable)
            for source in graph.definitions[variable][0]:
                reach(source, sides[variable])
        elif variable != TRUE:
            leaves.append(variable)
    return Cone(gates[::-1], leaves)


def equal(graph: GateGraph, pairs: Sequence[Pair], within: Cone, deadline: float) -> bool | None:
    """Whether each pair is equal whatever the leaves are, or None at the (monotonic) deadline."""
    count = len(within.leaves)
    if count <= _ENUMERATED_LEAVES:
        lanes, columns = 1 << count, [column(position, count) for position in range(count)]
    else:
        rng = random.Random(0)
        lanes, columns = _RANDOM_LANES, [rng.getrandbits(_RANDOM_LANES) for _ in range(count)]
    values = Values(graph, zip(within.leaves, columns, strict=True), lanes)
    values.evaluate(within.gates)
    if any(values[left] != values[right] for left, right in pairs):
        return False
    if count <= _ENUMERATED_LEAVES:
        return True
    formula = Formula(graph, within)
    for pair in pairs:
        difference = formula.difference(pair)
        found = formula.solver.solve([difference], deadline - time.monotonic())
        if found is not False:
            return None if found is None else False
        formula.solver.require(-difference)
    return True


class Values:
    """The value of literals in many lanes at once, each as the bits of one integer."""

    def __init__(self, graph: GateGraph, leaves: Iterable[tuple[int, int]], lanes: int) -> None:
        self.ones = (1 << lanes) - 1
        self.of = {TRUE: self.ones, **dict(leaves)}
        """The value of each variable."""
        self._graph = graph

    def evaluate(self, gates: Iterable[int]) -> None:
        for gate in gates:
            sources, table = self._graph.definitions[gate]
            self.of[gate] = compose(table, [self.of[source] for source in sources], self.ones)

    def __getitem__(self, literal: int) -> int:
        return self.of[literal] if literal > 0 else self.of[-literal] ^ self.ones


class Formula:
    """A window in a solver of its own. Indexing gives the solver's literal for the graph's."""

    def __init__(self, graph: GateGraph, within: Cone) -> None:
        self.solver = Solver()
        leaves = self.solver.variables(len(within.leaves))
        self._literals = {TRUE: TRUE, **dict(zip(within.leaves, leaves, strict=True))}
        for gate in within.gates:
            sources, table = graph.definitions[gate]
            self._literals[gate] = self.solver.gate([self[source] for source in sources], table)

    def __getitem__(self, literal: int) -> int:
        """A variable outside the window has no effect on it, and counts as 0."""
        inner = self._literals.get(abs(literal), FALSE)
        return inner if literal > 0 else -inner

    def difference(self, pair: Pair) -> int:
        return self.solver.xor(self[pair[0]], self[pair[1]])
