"""Comparing a circuit with a reference: a proof, a counterexample, or where they diverge."""

import random
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lutnet.boolean.circuit import ONE, ZERO, Circuit
from lutnet.boolean.graph import GateGraph
from lutnet.boolean.sweep import Sweep, nets_of
from lutnet.boolean.table import compose
from lutnet.boolean.windows import Formula, Pair, Values, window

_PROVOCATIONS = 8

Bits = tuple[int, ...]
"""A value for each input."""


class Comparison(NamedTuple):
    equal: bool | None
    """Whether the circuits are equal, or None if time ran out."""
    matches: int
    """Gates of the circuit that were replaced by the reference's."""
    counterexample: Bits = ()
    lost: int | None = None
    """The first expected variable that the circuit lacks, in the cone of a suspect output."""


def compare(
    circuit: Circuit,
    graph: GateGraph,
    inputs: Sequence[int],
    outputs: Sequence[int],
    samples: Values,
    landmarks: Collection[int],
    deadline: float,
) -> Comparison:
    """Whether `circuit`, on the variables `inputs`, always gives the literals `outputs`.

    `samples` has values for `inputs`. `landmarks` are variables of the reference for which the
    circuit is expected to have an equal gate. Both only guide the search.
    """
    sweep = Sweep(graph, inputs, outputs, samples, deadline)
    outputs = [sweep.renamed[output] for output in outputs]
    origins = {abs(sweep.renamed[each]): each for each in landmarks if each in sweep.renamed}
    seen = _simulated_difference(circuit, inputs, outputs, samples)
    if seen is not None and not landmarks:
        return Comparison(False, 0, seen)
    while True:
        pairs = [(a, b) for a, b in zip(sweep.run(circuit), outputs, strict=True) if a != b]
        unmatched = window(graph, [(wanted, wanted) for _, wanted in pairs], sweep.matched).gates
        lost = next((g for g in unmatched if g in origins and not sweep.has_twin(g)), None)
        result = Comparison(
            None, len(sweep.matched) - len(inputs), lost=origins[lost] if lost else None
        )
        if seen is not None:
            return result._replace(equal=False, counterexample=seen)
        if all(sweep.proves(pair) for pair in pairs):
            return result._replace(equal=True, lost=None)
        suspect = sweep.nearest(lost) if lost else None
        # A gate may differ only on values that its sources never take.
        if not (suspect and sweep.merge_by_whole_cones(suspect)):
            break

    if suspect and (seen := _provoke(graph, suspect, pairs, inputs, samples, deadline)):
        return result._replace(equal=False, counterexample=seen)
    formula = Formula(graph, window(graph, [*pairs, *([suspect] if suspect else [])]))
    solver = formula.solver
    solver.require(*map(formula.difference, pairs))
    found = None
    if suspect:
        found = solver.solve([formula.difference(suspect)], (deadline - time.monotonic()) / 2)
    if found := found or solver.solve([], deadline - time.monotonic()):
        bits = tuple(solver.value(formula[variable]) for variable in inputs)
        return result._replace(equal=False, counterexample=bits)
    return result if found is None else result._replace(equal=True, lost=None)


def _provoke(
    graph: GateGraph,
    suspect: Pair,
    pairs: Sequence[Pair],
    inputs: Sequence[int],
    samples: Values,
    deadline: float,
) -> Bits | None:
    """Seek a counterexample: set inputs that make `suspect` differ, and sample the rest."""
    near, whole = window(graph, [suspect]), window(graph, pairs)
    formula, rng = Formula(graph, near), random.Random(0)
    formula.solver.require(formula.difference(suspect))
    for _ in range(_PROVOCATIONS):
        if not formula.solver.solve([], (deadline - time.monotonic()) / _PROVOCATIONS):
            break
        forced = {leaf: formula.solver.value(formula[leaf]) for leaf in near.leaves}
        given = [forced[v] * samples.ones if v in forced else samples[v] for v in inputs]
        values = Values(graph, zip(inputs, given, strict=True), samples.ones.bit_length())
        values.evaluate(whole.gates)
        for got, wanted in pairs:
            if lanes := values[got] ^ values[wanted]:
                return _first_lane(given, lanes)
        # Exclude this pattern, so that the next one differs.
        half = rng.sample(near.leaves, -(-len(near.leaves) // 2))
        formula.solver.require(*(formula[-leaf if forced[leaf] else leaf] for leaf in half))
    return None


def _simulated_difference(
    circuit: Circuit, inputs: Sequence[int], outputs: Sequence[int], samples: Values
) -> Bits | None:
    given = [samples[variable] for variable in inputs]
    values = {ZERO: 0, ONE: samples.ones, **dict(zip(nets_of(circuit.inputs), given, strict=True))}
    for net, sources, table in circuit.gates:
        values[net] = compose(table, [values[source] for source in sources], samples.ones)
    for net, wanted in zip(nets_of(circuit.outputs), outputs, strict=True):
        if lanes := values[net] ^ samples[wanted]:
            return _first_lane(given, lanes)
    return None


def _first_lane(values: Sequence[int], lanes: int) -> Bits:
    lane = (lanes & -lanes).bit_length() - 1
    return tuple(bits >> lane & 1 for bits in values)
