"""Proving an argmax against a plain tournament with the same bracket.

Any bracket of neighbours gives the argmax if the earlier entrant wins each tie. The hardware's own
bracket is used only so that the two are alike enough to compare gate by gate.
"""

import random
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import and_

from lutnet.boolean.arithmetic import AND, CHOOSE, OR
from lutnet.boolean.circuit import Circuit, Gate
from lutnet.boolean.equivalence import compare
from lutnet.boolean.graph import FALSE, TRUE, GateGraph, Literals
from lutnet.boolean.windows import Values, window
from lutnet.netlist.mapping.argmax import sides
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.nodes import Argmax, ValueRange
from lutnet.targets.families import Family
from lutnet.verification.formal.sums import define

_LANES, _DENSITIES = 512, 8


def tournament(
    graph: GateGraph, scores: Sequence[Literals], family: Family, strategy: Strategy
) -> Literals:
    """The index of the greatest of some unsigned numbers of one width."""
    width = ValueRange(0, len(scores) - 1).width
    if strategy.all_pairs:
        return tuple(_index_bit(graph, scores, place, family) for place in range(width))
    entrants = [
        (*(TRUE if index >> place & 1 else FALSE for place in range(width)), *score)
        for index, score in enumerate(scores)
    ]
    while (count := len(entrants)) > 1:
        size = family.lut_inputs // 2
        groups = 1 if count <= size + 1 else -(-count // size)
        starts = [-(-count * group // groups) for group in range(groups)]
        bounds = [*(range(0, count, 2) if strategy.goal == "area" else starts), count]
        entrants = [_winner(graph, entrants[start:end], width) for start, end in pairwise(bounds)]
    return entrants[0][:width]


def _index_bit(graph: GateGraph, scores: Sequence[Literals], place: int, family: Family) -> int:
    """Bit `place` of the winner: it is 1 if some index with that bit beats all those without."""
    hint = sides(len(scores), place, family.lut_inputs)[0][0] >> place & 1
    ours = [index for index in range(len(scores)) if index >> place & 1 == hint]
    wins = FALSE
    for one in ours:
        beats_all = TRUE
        for other in sorted(set(range(len(scores))).difference(ours)):
            pair = [scores[min(one, other)], scores[max(one, other)]]
            (later,) = define(graph, Argmax(sources=(0, 1)), pair)
            beats_all = graph.gate((beats_all, later if one > other else -later), AND)
        wins = graph.gate((wins, beats_all), OR)
    return wins if hint else -wins


def _winner(graph: GateGraph, group: Sequence[Literals], width: int) -> Literals:
    """Each entrant in turn takes the lead if it beats the leader. Scores follow `width` bits."""
    takes_lead = [TRUE]
    for place, rival in enumerate(group[1:], 1):
        beats = [
            define(graph, Argmax(sources=(0, 1)), [earlier[width:], rival[width:]])[0]
            for earlier in group[:place]
        ]
        takes_lead.append(_of_leader(graph, beats, takes_lead))
    return tuple(_of_leader(graph, bits, takes_lead) for bits in zip(*group, strict=True))


def _of_leader(graph: GateGraph, bits: Sequence[int], takes_lead: Sequence[int]) -> int:
    """The bit of the last entrant that took the lead."""
    chosen = FALSE
    for bit, takes in zip(bits, takes_lead, strict=True):
        chosen = graph.gate((chosen, bit, takes), CHOOSE)
    return chosen


def same_above(
    graph: GateGraph,
    got: Sequence[int],
    wanted: Sequence[int],
    bits: Sequence[int],
    deadline: float,
) -> bool:
    """Whether two words of `graph` are equal, whatever values the scores' `bits` take."""
    cut = set(map(abs, bits))
    ours, theirs = (window(graph, zip(word, word, strict=True), cut) for word in (got, wanted))
    leaves = tuple(sorted({*cut, *ours.leaves, *theirs.leaves} - {TRUE}))

    def circuit(gates: Sequence[int], word: Sequence[int]) -> Circuit:
        outputs = {"word": tuple(map(abs, word))}
        listed = tuple(Gate(gate, *graph.definitions[gate]) for gate in gates)
        return Circuit(max((TRUE, *leaves, *gates)) + 1, {"leaves": leaves}, outputs, listed)

    inner = GateGraph()
    ports = inner.copy(circuit(theirs.gates, wanted))
    signs = [1 if a * b > 0 else -1 for a, b in zip(got, wanted, strict=True)]
    outputs = [sign * literal for sign, literal in zip(signs, ports["word"], strict=True)]
    rng, inverted = random.Random(0), {-bit for bit in bits}
    lanes = [_sparse(rng) for _ in leaves]
    samples = Values(inner, (), _LANES * _DENSITIES)
    for leaf, variable, ones in zip(leaves, ports["leaves"], lanes, strict=True):
        samples.of[variable] = ones ^ samples.ones if leaf in inverted else ones
    result = compare(
        circuit(ours.gates, got), inner, ports["leaves"], outputs, samples, (), deadline
    )
    return bool(result.equal)


def _sparse(rng: random.Random) -> int:
    """Random lanes with fewer and fewer ones, as the maximum of uniform scores is always large."""
    return sum(
        reduce(and_, (rng.getrandbits(_LANES) for _ in range(block + 1))) << block * _LANES
        for block in range(_DENSITIES)
    )
