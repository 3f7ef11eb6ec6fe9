"""Whether a function is a threshold function or a BNN node, with its weights or a refutation."""

from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.table import TruthTable, column, first_row, true_rows
from lutnet.errors import LutnetError

MAX_THRESHOLD_INPUTS = 16
_FEW_ROWS = 64
_MOST_DENOMINATOR = 1 << 22
"""A bound on the determinant of a 0/1 matrix with a row for each input and the threshold."""


class Neuron(NamedTuple):
    """1 if the weighted sum of the input bits, each 0 or 1, is `at_least` or more."""

    weights: tuple[int, ...]
    at_least: int


class BnnNode(NamedTuple):
    """+1 if the weighted sum of the inputs, each -1 or +1, is `threshold` or more."""

    weights: tuple[int, ...]
    threshold: int

    @property
    def neuron(self) -> Neuron:
        """The same function as a neuron that reads bits."""
        return Neuron(self.weights, -(-(self.threshold + sum(self.weights)) // 2))


class Refutation(NamedTuple):
    """Equally many true and false rows, with each input set equally often in both lists.

    Any weights give the two lists the same total, so no threshold separates them.
    """

    true_rows: tuple[int, ...]
    false_rows: tuple[int, ...]


def threshold_function(table: TruthTable) -> Neuron | Refutation:
    """Integer weights of the least total size, or the proof that there are none."""
    if table.bits in (0, table.ones):
        return Neuron((0,) * table.inputs, int(not table.bits))
    negative = 0
    for position in range(table.inputs):
        rises, falls = table.edges(position)
        if rises and falls:
            up, down, bit = first_row(rises), first_row(falls), 1 << position
            return Refutation((up | bit, down), (up, down | bit))
        negative |= bool(falls) << position
    if table.inputs > MAX_THRESHOLD_INPUTS:
        raise LutnetError(
            f"Weights can be found for up to {MAX_THRESHOLD_INPUTS} inputs, not {table.inputs}."
        )
    found = _of_monotone(negate_inputs(table, negative))
    if isinstance(found, Refutation):
        return Refutation(*(tuple(row ^ negative for row in rows) for rows in found))
    weights = tuple(-w if negative >> i & 1 else w for i, w in enumerate(found.weights))
    return Neuron(weights, found.at_least + sum(weight for weight in weights if weight < 0))


def bnn_node(table: TruthTable, *, pruned: bool = False) -> BnnNode | None:
    """The node with weights of -1 and +1 that computes `table`; `pruned` allows weights of 0."""
    count = table.inputs
    if table.bits in (0, table.ones):
        return BnnNode((1,) * count, -count if table.bits else count + 1)
    weights = [bool(rises) - bool(falls) for rises, falls in map(table.edges, range(count))]
    if not (pruned or all(weights)):
        return None
    # Item k is the table of "at least k inputs agree with their weights".
    agreeing = [table.ones]
    for position, weight in enumerate(weights):
        if weight:
            agrees = column(position, count) ^ (table.ones if weight < 0 else 0)
            pairs = zip([*agreeing, 0], [0, *agreeing], strict=True)
            agreeing = [already | one_short & agrees for already, one_short in pairs]
    if table.bits not in agreeing:
        return None
    return BnnNode(tuple(weights), 2 * agreeing.index(table.bits) - len(agreeing) + 1)


def negate_inputs(table: TruthTable, mask: int) -> TruthTable:
    """The function of the inputs XOR `mask`."""
    bits = table.bits
    for position in range(table.inputs):
        if mask >> position & 1:
            upper, run = column(position, table.inputs), 1 << position
            bits = (bits & upper) >> run | bits << run & upper
    return TruthTable(table.inputs, bits)


@lru_cache(1 << 10)
def _of_monotone(table: TruthTable) -> Neuron | Refutation:
    """Two integer programmes, of which Farkas's lemma lets exactly one have a solution."""
    # With weights that are never negative, the least true and greatest false rows decide.
    least, greatest = table.bits, table.bits ^ table.ones
    for position in range(table.inputs):
        upper, rises = column(position, table.inputs), table.edges(position)[0]
        least &= ~upper | rises << (1 << position)
        greatest &= upper | rises
    true, false = true_rows(least), true_rows(greatest)
    is_false = np.arange(len(true) + len(false)) >= len(true)
    rows = np.array(true + false)
    bits = np.column_stack([rows[:, None] >> np.arange(table.inputs) & 1, -np.ones_like(rows)])
    signed = np.where(is_false[:, None], -bits, bits)
    weights = np.arange(table.inputs + 1) < table.inputs
    if (solution := _least_solution(weights, signed, is_false.astype(int))) is not None:
        return Neuron(tuple(solution[:-1].tolist()), int(solution[-1]))
    system = np.vstack([-signed.T, signed[:, -1], is_false])
    limits = np.arange(len(system)) == len(system) - 1
    # The shortest refutation is the easiest to read, but among many rows it takes hours to find.
    counts = _least_solution(np.ones(len(rows)), system, limits, whole=len(rows) <= _FEW_ROWS)
    assert counts is not None
    true, false = (np.repeat(rows[side], counts[side]).tolist() for side in (~is_false, is_false))
    # The true rows may set an input less often than the false ones; setting it keeps them true.
    for position, lacking in enumerate((-signed.T @ counts)[:-1]):
        for index in [i for i, row in enumerate(true) if not row >> position & 1][:lacking]:
            true[index] |= 1 << position
    return Refutation(tuple(true), tuple(false))


def _least_solution(
    costs: NDArray, matrix: NDArray, limits: NDArray, *, whole: bool = True
) -> NDArray[np.int64] | None:
    """The natural numbers of least cost with `matrix @ x >= limits`, checked in integers.

    If not `whole`, the fractional optimum is found and then scaled up to integers.
    """
    from scipy.optimize import LinearConstraint, milp

    result = milp(costs, integrality=int(whole), constraints=LinearConstraint(matrix, lb=limits))
    if result.x is None:
        return None
    fractions = (Fraction(x).limit_denominator(1 if whole else _MOST_DENOMINATOR) for x in result.x)
    solution = np.rint(result.x * lcm(*(each.denominator for each in fractions))).astype(np.int64)
    assert (matrix @ solution >= limits).all()
    return solution
