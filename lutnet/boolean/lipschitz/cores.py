"""An upper bound on a weighted count of nets, lowered by each conflict found among them.

This is core-guided MaxSAT (OLL). Asking about the total makes a SAT solver count, which it does
badly. But it can quickly find a few nets that are never all 1, and each such core lowers the bound.
"""

import time
from collections import Counter
from collections.abc import Sequence

from lutnet.boolean.circuit import Circuit
from lutnet.boolean.sat import FALSE, TRUE, Solver

_SHRINK_SECONDS = 0.002


class Count:
    """`offset` plus the weights of the circuit's `terms` that are 1, where `allowed` is 1."""

    def __init__(self, circuit: Circuit, weights: Sequence[int], offset: int) -> None:
        self._solver = Solver()
        ports = self._solver.copy(circuit)
        self._inputs = {
            net: literal
            for name, nets in circuit.inputs.items()
            for net, literal in zip(nets, ports[name], strict=True)
        }
        self._solver.require(*ports["allowed"])
        self._wanted: Counter[int] = Counter()
        self._waiting: Counter[int] = Counter()
        for literal, weight in zip(ports["terms"], weights, strict=True):
            self._wanted[literal] += weight
        self.high = offset + sum(weights) - self._wanted.pop(FALSE, 0)
        self._wanted.pop(TRUE, 0)

    def descend(self, floor: int, deadline: float) -> set[int] | None:
        """Lower `high` towards `floor`. If an input attains `high`, return its nets that are 1."""
        solver = self._solver
        while self.high > floor:
            found = solver.solve(self._wanted, deadline - time.monotonic())
            if found is None:
                break
            if not found:
                self._relax(self._shrunk(solver.core(self._wanted), deadline))
            elif self._waiting:
                # Disjoint cores are the easiest to find, so the literals that relax earlier cores
                # are added only now.
                self._wanted, self._waiting = self._wanted + self._waiting, Counter()
            else:
                return {net for net, literal in self._inputs.items() if solver.value(literal)}
        return None

    def _shrunk(self, core: list[int], deadline: float) -> list[int]:
        for literal in tuple(core):
            if literal in core and len(core) > 1 and time.monotonic() < deadline:
                rest = [other for other in core if other != literal]
                if self._solver.solve(rest, _SHRINK_SECONDS) is False:
                    core = self._solver.core(rest)
        return core

    def _relax(self, core: list[int]) -> None:
        """One of `core` must be 0. Subtract that from `high`, and charge only for further 0s."""
        weight = min(self._wanted[literal] for literal in core)
        self.high -= weight
        self._wanted -= Counter(dict.fromkeys(core, weight))
        misses = [-literal for literal in core]
        self._solver.require(*misses)
        for more in self._solver.at_least(misses, len(misses))[1:]:
            self._waiting[-more] += weight
