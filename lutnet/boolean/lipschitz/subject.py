"""The circuit whose Lipschitz constant is sought, and how far each move of its inputs reaches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from lutnet.boolean.arithmetic import columns_of
from lutnet.boolean.circuit import ONE, ZERO, Circuit, Gate, reachable
from lutnet.boolean.lipschitz.metric import Space, Word
from lutnet.boolean.lipschitz.moves import Move, moves
from lutnet.boolean.simulate import simulate
from lutnet.boolean.table import compose, true_rows

_MOST_RANKS, _MOST_CASES = 1 << 16, 256

Codes = tuple[int, ...]
"""A pattern for each word of a Space."""


class Subject:
    """A combinational circuit, with what its input words mean and where each move reaches.

    An input net that is in no word stands for an undefined value.
    """

    def __init__(self, circuit: Circuit, inputs: Space) -> None:
        if circuit.registers or circuit.memories:
            raise ValueError("a subject has gates alone: see stateless.gates_only")
        self.circuit, self.inputs = circuit, inputs
        self.word_of = {net: word for word in inputs.words for net in word.nets}
        self.undefined = [n for p in circuit.inputs.values() for n in p if n not in self.word_of]
        self._places = {gate.net: place for place, gate in enumerate(circuit.gates)}
        self._reads = {gate.net: gate.sources for gate in circuit.gates}
        encoders, mixing = self._part_gates()
        read = {net for gate in mixing for net in gate.sources}.union(*circuit.outputs.values())
        self.moves: list[Move] = []
        self.reach = [0] * circuit.size
        """For each net, bit m is set if move m can change it."""
        for whole in moves(inputs):
            gates = [gate for word in whole.words for gate in encoders[word]]
            for move, changed in _cases(whole, gates, read):
                for net in changed:
                    self.reach[net] |= 1 << len(self.moves)
                self.moves.append(move)
        for net, sources, _ in mixing:
            for source in sources:
                self.reach[net] |= self.reach[source]
        self._evaluate = lru_cache(4)(self._evaluate_afresh)

    def _part_gates(self) -> tuple[dict[Word, list[Gate]], list[Gate]]:
        """The gates that depend on one word alone, by word, and the others."""
        owners, encoders, mixing = dict(self.word_of), defaultdict(list), []
        for gate in self.circuit.gates:
            words = {owners.get(source) for source in gate.sources if source > ONE}
            if len(words) == 1 and (word := words.pop()):
                owners[gate.net] = word
                encoders[word].append(gate)
            else:
                mixing.append(gate)
        return encoders, mixing

    def cone(self, nets: Iterable[int]) -> tuple[list[int], set[int]]:
        """The places of the gates that `nets` depend on, in order, and all the nets involved."""
        seen = reachable(nets, self._reads)
        return sorted(self._places[net] for net in seen if net in self._places), seen

    def outputs(self, inputs: Codes, space: Space) -> Codes:
        """The patterns of `space`, whose nets are among the circuit's outputs."""
        bits = self._evaluate(inputs)
        return tuple(sum(bits[n] << i for i, n in enumerate(word.nets)) for word in space.words)

    def _evaluate_afresh(self, inputs: Codes) -> dict[int, int]:
        bits = np.zeros((1, self.circuit.size), np.uint8)
        for word, code in zip(self.inputs.words, inputs, strict=True):
            bits[0, list(word.nets)] = [code >> position & 1 for position in range(len(word.nets))]
        ports = {name: bits[:, list(nets)] for name, nets in self.circuit.inputs.items()}
        return {
            net: bit
            for name, rows in simulate(self.circuit, ports).items()
            for net, bit in zip(self.circuit.outputs[name], rows[0].tolist(), strict=True)
        }


def _cases(move: Move, gates: list[Gate], read: set[int]) -> Iterator[tuple[Move, list[int]]]:
    """Split a move into cases, each with the nets that change among its words and their `gates`.

    A step crosses at most one of a word's many comparators. Grouping the steps by which nets in
    `read` they change gives far smaller cones than that of the word as a whole.
    """
    word = move.words[0]
    if move.kind == "step" and gates and (count := word.coding.count) <= _MOST_RANKS:
        ones, codes = (1 << count) - 1, [word.coding.code(rank) for rank in range(count)]
        tables = {ZERO: 0, ONE: ones}
        tables.update(zip(word.nets, columns_of(codes, len(word.nets)), strict=True))
        for net, sources, table in gates:
            tables[net] = compose(table, [tables[source] for source in sources], ones)
        changes = {net: table ^ table >> 1 for net, table in tables.items()}
        cases = [ones >> 1]
        for net in read.intersection(changes):
            halves = (case & side for case in cases for side in (changes[net], ~changes[net]))
            if len(cases := [half for half in halves if half]) > _MOST_CASES:
                break
        else:
            for case in cases:
                changed = [net for net, steps in changes.items() if steps & case]
                yield move._replace(ranks=tuple(true_rows(case))), changed
            return
    reached = set(move.nets)
    for net, sources, _ in gates:
        if not reached.isdisjoint(sources):
            reached.add(net)
    yield move, list(reached)
