"""Fixed-point error bounds, top bits, and the word lengths that meet a requested error.

Inputs run from -1 to 1 (see `rewrite.normalised`), and a word of b bits stands for the middle of
one of 2^b equal steps, so that no word lies outside the box. Weights are rounded to nearest. A dot
product with its bias, an average, a sum or an activation is exact until one rounding, half up
(but see MOST_NEAREST_FRACTION). Clips, max pools and rearrangements keep their input's step.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from lutnet.errors import LutnetError
from lutnet.numerics import graph as g
from lutnet.numerics.evaluate import weigh
from lutnet.numerics.intervals import CURVE_ERROR, EPS, TINY, Interval, limits, slack
from lutnet.numerics.propagate import Local, propagate
from lutnet.numerics.ranges import Ranges, Weighted, fan_in

LEAST_WORD, MOST_WORD, MOST_INPUT_BITS = 4, 48, 32
MOST_NEAREST_FRACTION = 8
"""An activation with more fraction bits may round up or down, so that its table can be split."""

Word = tuple[Literal["value", "weights"], int]
"""A value by its number, or the weights that give it."""

_UNROUNDED = g.Clip | g.MaxPool | g.Reshape | g.Gather
# If one pass over every word takes more work than this, all words get the same length.
_SEARCH_EFFORT = 3e10
# The cost of one more bit, relative to a bit on a wire, in a multiplier's operand, a table's
# address and a table's entry.
_PRODUCT_COST, _ADDRESS_COST, _ENTRY_COST, _MOST_COST_RATIO = 3, 20, 10, 30


def in_steps(x: np.ndarray | float, fraction: int) -> np.ndarray:
    """`x` in units of 2^-fraction, rounded to the nearest whole number, half up."""
    steps = np.ldexp(x, fraction)
    whole = np.floor(steps)
    return whole + (steps - whole >= 0.5)


def rounded(x: np.ndarray | float, fraction: int) -> np.ndarray:
    return np.ldexp(in_steps(x, fraction), -fraction)


@dataclass(frozen=True, eq=False)
class FixedPoint:
    """The fraction bits of each word. For the input, those are all its bits."""

    graph: g.Graph
    fractions: Mapping[Word, int]
    unit = 0.0
    largest = 2.0**500

    def fraction(self, value: int) -> int:
        while ("value", value) not in self.fractions:
            value = self.graph.ops[value - 1].inputs[0]
        return self.fractions["value", value]

    def changed(self, fractions: Mapping[Word, int]) -> "FixedPoint":
        return FixedPoint(self.graph, {**self.fractions, **fractions})

    def floor(self, value: int) -> float:
        fraction = self.fraction(value)
        if not value:
            # The quantiser works in float64.
            return 2.0**-fraction + 8 * EPS
        op = self.graph.ops[value - 1]
        if isinstance(op, g.Add) and fraction >= max(map(self.fraction, op.inputs)):
            return 0.0
        if isinstance(op, g.Nonlinearity):
            nearest = fraction <= MOST_NEAREST_FRACTION
            return 2.0 ** -(fraction + nearest) + CURVE_ERROR * max(1, op.alpha)
        return 2.0 ** -(fraction + 1)

    def constant(self, value: int, number: float) -> float:
        return abs(float(rounded(number, self.fraction(value))) - number)

    def summing(self, terms: int) -> float:
        return 0.0

    def dot(
        self, value: int, op: Weighted, x: Interval, size: np.ndarray, reach: np.ndarray
    ) -> Local:
        """Each weight's error is known, with its sign. The bias joins the result's rounding."""
        off = rounded(op.weight, self.fractions["weights", value]) - op.weight
        middle, doubt = x.middle, slack(fan_in(op))
        radius = weigh(op, x.radius + doubt * np.abs(middle), np.abs(off)) * (1 + doubt) + TINY
        return Local(weigh(op, middle, off), radius)


class Extent(NamedTuple):
    """The least and the greatest value of a word, in units of its last bit."""

    low: int
    high: int

    @property
    def bits(self) -> int:
        if self.low < 0:
            return 1 + max(~self.low, self.high).bit_length()
        return max(1, self.high.bit_length())

    @classmethod
    def of(cls, steps: Interval) -> "Extent":
        return cls(int(steps.low.min()), int(steps.high.max()))


@dataclass(frozen=True, eq=False)
class Fit:
    """The ranges and errors that are proved for some word lengths, over all regions together."""

    point: FixedPoint
    steps: list[Interval]
    """The range of each element of each value, in units of its last bit."""
    errors: list[float]

    def extent(self, word: Word) -> Extent:
        kind, value = word
        if kind == "value":
            return Extent.of(self.steps[value])
        op = self.point.graph.ops[value - 1]
        assert isinstance(op, Weighted)
        return _weights_extent(op, self.point.fractions[word])


def fit(ranges: Ranges, point: FixedPoint) -> Fit:
    errors = propagate(ranges, point)
    if errors.overflow.any():
        raise LutnetError("The bounds on this model's values grow past any word length.")
    largest = 2.0 ** point.fraction(0) - 1
    steps = [Interval(*(np.full(point.graph.input_shape, end) for end in (-largest, largest)))]
    for number, op in enumerate(point.graph.ops, 1):
        fraction = point.fraction(number)
        reached = ranges.values[number].widened(errors.values[number].absolute)
        low = np.ceil(np.ldexp(reached.low.min(0), fraction))
        high = np.floor(np.ldexp(reached.high.max(0), fraction))
        steps.append(Interval(*np.clip([low, high], *_limits(op, steps[op.inputs[0]], fraction))))
    return Fit(point, steps, [float(error.absolute.max()) for error in errors.values])


def with_word(ranges: Ranges, bits: int) -> Fit:
    """Words of `bits` bits throughout, each with the most fraction bits that avoid overflow."""
    graph = ranges.study.graph
    fractions: dict[Word, int] = {("value", 0): min(bits, MOST_INPUT_BITS)}
    for number, op in enumerate(graph.ops, 1):
        if not isinstance(op, _UNROUNDED):
            fractions["value", number] = _roughly(ranges.values[number], bits)
        if isinstance(op, Weighted):
            fraction = _roughly(Interval(op.weight, op.weight), bits)
            fractions["weights", number] = fraction - (_weights_extent(op, fraction).bits > bits)
    point = FixedPoint(graph, fractions)
    # Errors widen the ranges, and coarser steps then add to the errors.
    while True:
        found = fit(ranges, point)
        values = [word for word in fractions if word[0] == "value" and word[1]]
        over = {word: found.extent(word).bits - bits for word in values}
        if max(over.values(), default=0) <= 0:
            return found
        point = point.changed({w: point.fractions[w] - max(0, over[w]) for w in values})


def for_error(ranges: Ranges, error: float) -> Fit:
    """Short words whose proved error at the output is at most `error`.

    Each word gets a share of the error in proportion to what its bits cost in hardware, which is
    the cheapest split where error halves with each bit. Any slack is then used to shorten the words
    one bit at a time.
    """
    finest = with_word(ranges, MOST_WORD)
    if finest.errors[-1] > error:
        raise LutnetError(
            f"No word lengths are proved to give an error of {error:g}: "
            f"at {MOST_WORD} bits the bound is {finest.errors[-1]:.3g}."
        )
    fine = finest.point
    if len(fine.fractions) * len(ranges) * ranges.study.costs[-1] > _SEARCH_EFFORT:
        bits = _least(LEAST_WORD, MOST_WORD, lambda n: with_word(ranges, n).errors[-1] <= error)
        return with_word(ranges, bits)

    def meets(point: FixedPoint, allowed: float = error) -> bool:
        return bool(propagate(ranges, point).values[-1].absolute.max() <= allowed)

    def shortest(word: Word) -> int:
        share = costs[word] / sum(costs.values())
        allowed = finest.errors[-1] + (error - finest.errors[-1]) * share
        return _least(
            coarsest[word], fine.fractions[word], lambda n: meets(fine.changed({word: n}), allowed)
        )

    costs = _costs(fine)
    coarsest = {word: fraction - MOST_WORD + 1 for word, fraction in fine.fractions.items()}
    coarsest["value", 0] = 1
    point = fine.changed({word: shortest(word) for word in costs})
    while not meets(point):
        point = point.changed(
            {w: min(n + 1, fine.fractions[w]) for w, n in point.fractions.items()}
        )
    trying = sorted(costs, key=costs.__getitem__, reverse=True)
    while trying:
        word = trying.pop(0)
        shorter = point.changed({word: point.fractions[word] - 1})
        if point.fractions[word] > coarsest[word] and meets(shorter):
            point = shorter
            trying.append(word)
    return fit(ranges, point)


def _least(low: int, high: int, passes: Callable[[int], bool]) -> int:
    """The least number from `low` to `high` that passes. `high` is known to pass."""
    return low + bisect_left(range(low, high), True, key=passes)


def _costs(point: FixedPoint) -> dict[Word, float]:
    graph = point.graph
    costs = {word: float(math.prod(graph.shapes[word[1]])) for word in point.fractions}
    for number, op in enumerate(graph.ops, 1):
        source = op.inputs[0]
        while ("value", source) not in costs:
            source = graph.ops[source - 1].inputs[0]
        if isinstance(op, Weighted):
            costs["weights", number] = _PRODUCT_COST * fan_in(op) * math.prod(op.shape)
            costs["value", source] += costs["weights", number]
        elif isinstance(op, g.Nonlinearity):
            costs["value", source] += _ADDRESS_COST * math.prod(op.shape)
            costs["value", number] += _ENTRY_COST * math.prod(op.shape)
    # A cheap word must not grow without limit to save a costly word a fraction of a bit.
    least = max(costs.values()) / _MOST_COST_RATIO
    return {word: max(cost, least) for word, cost in costs.items()}


def _roughly(x: Interval, bits: int) -> int:
    """The most fraction bits with which `x` fits in `bits` bits, before any rounding."""
    largest = float(x.magnitude.max())
    if not largest < FixedPoint.largest:
        raise LutnetError("The bounds on this model's values grow past any word length.")
    top = math.frexp(largest)[1] if largest > math.sqrt(TINY) else 0
    return bits - top - bool(x.low.min() < 0)


def _weights_extent(op: Weighted, fraction: int) -> Extent:
    return Extent(*(int(in_steps(end, fraction)) for end in (op.weight.min(), op.weight.max())))


def _limits(op: g.Op, source: Interval, fraction: int) -> tuple[float, float]:
    """What the operation cannot exceed, whatever the errors before it."""
    if isinstance(op, g.Softmax) and op.log:
        return -math.inf, 0
    if isinstance(op, g.Nonlinearity | g.Softmax):
        low, high = np.ldexp((0.0, 1.0) if isinstance(op, g.Softmax) else limits(op), fraction)
        return np.floor(low), np.ceil(high)
    if not isinstance(op, _UNROUNDED):
        return -math.inf, math.inf
    reached = [source.low.min(), source.high.max()]
    if isinstance(op, g.Clip):
        low, high = (end if math.isinf(end) else in_steps(end, fraction) for end in limits(op))
        reached = np.clip(reached, low, high).tolist()
    if isinstance(op, g.Gather) and (op.index < 0).any():
        reached.append(in_steps(op.fill, fraction))
    return min(reached), max(reached)
