"""Merging a circuit into a reference that is built much like it, gate by gate.

Simulation suggests which gate of the reference each gate of the circuit equals, and a window proves
it. The gate is then replaced, so that in equal designs the outputs end up as the same literals.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence

from lutnet.boolean.circuit import ONE, ZERO, Circuit, Nets
from lutnet.boolean.graph import FALSE, TRUE, GateGraph
from lutnet.boolean.windows import Pair, Values, equal, window

_CANDIDATES = 6
_NEARBY_LEVELS = 3
_MOST_MISSES = 8
"""A gate after this many failed matches is downstream of a real difference, and is skipped."""
_SHORT_CHAIN, _LONG_CHAIN = 6, 150
"""How many matched gates a window may extend past. A look-ahead carry skips a ripple's gates."""
_TWIN_GATES = 24
_ROUNDS = 5
_RARE = 4
"""A signal that is 1, or 0, in fewer samples than this is too hard to tell from others."""
_LARGEST_WINDOW = 1000
_WINDOW_SECONDS = 5


class Sweep:
    """Adds circuits to `graph`, where `outputs` of the variables `inputs` are the reference."""

    def __init__(
        self,
        graph: GateGraph,
        inputs: Sequence[int],
        outputs: Sequence[int],
        samples: Values,
        deadline: float,
    ) -> None:
        self._graph, self._inputs, self._samples, self._deadline = graph, inputs, samples, deadline
        self._halfway = (time.monotonic() + deadline) / 2
        self._classes: dict[int, list[int]] = defaultdict(list)
        self._near: dict[int, dict[int, list[int]]] = {}
        """For each large class of look-alike gates: its members just after each variable."""
        self.matched = set(inputs)
        """The variables of the reference that the circuit has too."""
        self._merged: dict[int, int] = {}
        self._misses: dict[int, int] = {}
        """For each gate that only the circuit has: the most failed matches on a path to it."""
        self._reference = set(inputs)
        self.renamed = self._reduce(outputs)
        """What each literal of the reference became, once its equal gates were merged."""

    def _reduce(self, outputs: Sequence[int]) -> dict[int, int]:
        """Merge the reference's own equal gates, which would otherwise confuse matching."""
        renamed = {sign * each: sign * each for each in (TRUE, *self._inputs) for sign in (1, -1)}
        for variable in self._inputs:
            self._classes[self._signature(variable)].append(variable)
        for old in window(self._graph, zip(outputs, outputs, strict=True)).gates:
            sources, table = self._graph.definitions[old]
            literal = self._graph.gate([renamed[source] for source in sources], table)
            if (gate := abs(literal)) not in self._samples.of:
                self._samples.evaluate([gate])
                self._reference.add(gate)
                members = self._classes[self._signature(gate)]
                ones = min(self._samples[gate].bit_count(), self._samples[-gate].bit_count())
                if members and ones >= _RARE:
                    twin = self._aligned(members[0], gate)
                    if self.proves((gate, twin), _TWIN_GATES, _ROUNDS, self._reference):
                        self._merged |= {gate: twin, -gate: -twin}
                members.append(gate)
            renamed[old] = self._merged.get(literal, literal)
            renamed[-old] = -renamed[old]
        return renamed

    def run(self, circuit: Circuit) -> list[int]:
        """The literals of the circuit's outputs."""
        nets = nets_of(circuit.inputs)
        literals = {ZERO: FALSE, ONE: TRUE, **dict(zip(nets, self._inputs, strict=True))}
        for net, sources, table in circuit.gates:
            literal = self._graph.gate([literals[source] for source in sources], table)
            if abs(literal) not in self._samples.of:
                self._match(abs(literal))
            literals[net] = self._merged.get(literal, literal)
            if abs(literals[net]) in self._reference:
                self.matched.add(abs(literals[net]))
        return [literals[net] for net in nets_of(circuit.outputs)]

    def proves(
        self, pair: Pair, reopen: int = _LONG_CHAIN, rounds: int = 1, cut: Container[int] = ()
    ) -> bool:
        """Try to prove `pair` equal within a window of nearby gates.

        Each further round extends the window past the last one's leaves, which may depend on each
        other.
        """
        opened: set[int] = set()
        for _ in range(rounds):
            within = window(self._graph, [pair], _Without(cut or self.matched, opened), reopen)
            if len(within.gates) > _LARGEST_WINDOW:
                break
            deadline = min(self._deadline, time.monotonic() + _WINDOW_SECONDS)
            if (result := equal(self._graph, [pair], within, deadline)) is not False:
                return bool(result)
            opened.update(within.leaves)
        return False

    def has_twin(self, gate: int) -> bool:
        """Whether the circuit has an equivalent of reference `gate`, under another variable."""
        twins = [each for each in self._candidates(gate) if abs(each) in self.matched]
        return any(self.proves((gate, twin), rounds=_ROUNDS) for twin in (*twins, FALSE, TRUE))

    def nearest(self, lost: int) -> Pair | None:
        """Pair reference variable `lost` with the unmatched literal of the circuit most like it."""
        wanted, near = self._samples[lost], self._ancestors(lost)

        def unlikeness(literal: int) -> tuple[int, int]:
            shared = near.intersection(self._graph.definitions[abs(literal)][0])
            return (self._samples[literal] ^ wanted).bit_count(), -len(shared)

        own = [sign * gate for gate in self._misses for sign in (1, -1)]
        return (min(own, key=unlikeness), lost) if own else None

    def merge_by_whole_cones(self, pair: Pair) -> bool:
        if self._samples[pair[0]] != self._samples[pair[1]]:
            return False
        deadline = (3 * time.monotonic() + self._deadline) / 4
        if proved := bool(equal(self._graph, [pair], window(self._graph, [pair]), deadline)):
            del self._misses[abs(pair[0])]
            self._merge(*pair)
        return proved

    def _match(self, gate: int) -> None:
        self._samples.evaluate([gate])
        misses = max(self._misses.get(source, 0) for source in self._graph.definitions[gate][0])
        # Gates after a failed match get only half of the time, to leave some for finding a
        # counterexample.
        limit = self._halfway if misses else self._deadline
        worthwhile = misses < _MOST_MISSES and time.monotonic() < limit
        candidates = self._candidates(gate) if worthwhile else []
        fresh = [
            each for each in candidates if abs(self._merged.get(each, each)) not in self.matched
        ]
        likeliest = (fresh or candidates)[:1] if misses < _MOST_MISSES // 2 else []
        attempts = [
            *((each, _SHORT_CHAIN, 1) for each in candidates),
            *((each, _LONG_CHAIN, 1) for each in fresh[:2]),
            *((each, _SHORT_CHAIN, _ROUNDS) for each in likeliest),
        ]
        for candidate, reopen, rounds in attempts:
            if self.proves((gate, candidate), reopen, rounds):
                self._merge(gate, candidate)
                return
        self._misses[gate] = misses + bool(candidates)

    def _merge(self, literal: int, reference: int) -> None:
        reference = self._merged.get(reference, reference)
        self._merged |= {literal: reference, -literal: -reference}

    def _candidates(self, gate: int) -> list[int]:
        """Literals of the reference that agree with `gate` on every sample, the likeliest first."""
        signature = self._signature(gate)
        members = self._classes.get(signature, [])
        if len(members) > 2:
            # Signals that are rarely 1 all look alike in simulation, so rank them by their shared
            # ancestors.
            if signature not in self._near:
                self._near[signature] = defaultdict(list)
                for member in members:
                    for ancestor in self._ancestors(member):
                        self._near[signature][ancestor].append(member)
            leaves = window(self._graph, [(gate, gate)], self.matched).leaves
            shared = Counter(each for leaf in leaves for each in self._near[signature][leaf])
            members = sorted(shared, key=lambda each: (-shared[each], each))[:_CANDIDATES]
        return [self._aligned(member, gate) for member in members]

    def _aligned(self, member: int, gate: int) -> int:
        return member if self._samples[member] == self._samples[gate] else -member

    def _ancestors(self, variable: int) -> set[int]:
        found = {variable}
        for _ in range(_NEARBY_LEVELS):
            gates = found & self._graph.definitions.keys()
            found.update(source for gate in gates for source in self._graph.definitions[gate][0])
        return found

    def _signature(self, variable: int) -> int:
        """A key for the simulated values, which is the same for a literal and its complement."""
        return min(self._samples[variable], self._samples[-variable])


class _Without(Container[int]):
    """The difference of two sets, without copying either."""

    def __init__(self, whole: Container[int], part: Container[int]) -> None:
        self._whole, self._part = whole, part

    def __contains__(self, item: object) -> bool:
        return item in self._whole and item not in self._part


def nets_of(ports: Mapping[str, Nets]) -> list[int]:
    return [net for nets in ports.values() for net in nets]
