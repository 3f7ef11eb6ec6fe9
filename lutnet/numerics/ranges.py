"""The range of every value in exact arithmetic, over many points or boxes at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from lutnet.numerics import graph as g
from lutnet.numerics import intervals
from lutnet.numerics.evaluate import gather, spread_bias, weigh
from lutnet.numerics.intervals import EPS, TINY, Interval, slack, up
from lutnet.numerics.linear import Step, each_element

Weighted = g.Dense | g.Conv | g.Scale

# The multiplications that substitution may spend on one value, for each region.
_POINT_EFFORT, _BOX_EFFORT = 3e7, 1e9
# The cost of one elementwise operation, relative to one multiplication in a matrix product.
_ELEMENT_COST = 40
_MOST_PARTS = 1 << 12
_MOST_SPLIT_INPUTS = 16
_SPLIT_EFFORT = 4e8
_BATCH_VALUES = 1 << 20


class Study:
    """A graph, with the facts about it that do not depend on the input region."""

    def __init__(self, graph: g.Graph) -> None:
        self.graph = graph
        self.sizes = [math.prod(shape) for shape in graph.shapes]
        self.absolute = {op: np.abs(op.weight) for op in graph.ops if isinstance(op, Weighted)}
        self.heaviest = {op: weights.max() for op, weights in self.absolute.items()}
        self._held = [self.sizes[0], *map(_held, graph.ops)]
        work = (
            size * fan_in(op) + held * _ELEMENT_COST
            for op, size, held in zip(graph.ops, self.sizes[1:], self._held[1:], strict=True)
        )
        self.costs = list(accumulate(work, initial=_ELEMENT_COST * self.sizes[0]))
        """For each value, the work of one pass from the input up to it."""

    def affords(self, value: int, rows: int, points: bool) -> bool:
        return rows * self.costs[value] <= (_POINT_EFFORT if points else _BOX_EFFORT)

    def refined(self, points: bool) -> list[int]:
        """The values worth tightening by substitution: sums of sums that no Scale reads."""
        ops = self.graph.ops
        sums = [n for n, op in enumerate(ops, 1) if isinstance(op, g.Dense | g.Conv | g.Add)]
        linear = [
            n for n, op in enumerate(ops, 1) if isinstance(op, Weighted | g.Add | g.AveragePool)
        ]
        scaled = {op.inputs[0] for op in ops if isinstance(op, g.Scale)}
        return [
            n
            for n in linear
            if any(first < n or isinstance(ops[n - 1], g.Add) for first in sums)
            if n not in scaled and self.affords(n, self.sizes[n], points)
        ]

    def batch(self, points: bool) -> int:
        """How many regions to take at once."""
        values = [n for n in range(len(self.sizes)) if self.affords(n, self.sizes[n], points)]
        wanted = {*self.refined(points), len(self.sizes) - 1}.intersection(values)
        rows = max((self.sizes[n] * max(self._held[: n + 1]) for n in wanted), default=0)
        return max(1, _BATCH_VALUES // max(sum(self._held), rows))

    def parts(self, low: np.ndarray, high: np.ndarray) -> int:
        """How many parts each of these boxes is worth splitting into."""
        free = (high > low).reshape(len(low), -1).sum(1).max()
        if not 0 < free <= _MOST_SPLIT_INPUTS:
            return 1
        cost = self.costs[-1] + sum(self.sizes[n] * self.costs[n] for n in self.refined(False))
        return int(np.clip(_SPLIT_EFFORT / cost / len(low), 1, _MOST_PARTS))


@dataclass(frozen=True, eq=False)
class Ranges:
    """Every array has the region as its first axis."""

    study: Study
    values: list[Interval]
    steps: list[Step]
    """The linear form of each operation. Points need no substitution, and so have none."""
    points: bool

    def __len__(self) -> int:
        return len(self.values[0].low)

    def take(self, regions: np.ndarray) -> "Ranges":
        if len(regions) == len(self):
            return self
        values = [Interval(low[regions], high[regions]) for low, high in self.values]
        return Ranges(self.study, values, [], self.points)


def fan_in(op: g.Op) -> int:
    if isinstance(op, g.Dense | g.Conv):
        return op.weight[0].size
    return math.prod(op.window.kernel) if isinstance(op, g.MaxPool | g.AveragePool) else 1


def _held(op: g.Op) -> int:
    """The size of the largest array that the operation makes."""
    if isinstance(op, g.Conv):
        return math.prod(op.shape[1:]) * max(op.shape[0], op.groups * fan_in(op))
    return math.prod(op.shape) * (1 if isinstance(op, g.Dense) else fan_in(op))


def split(low: np.ndarray, high: np.ndarray, parts: int) -> Interval:
    """Halve each box along its sides in turn, into at most `parts`. A box's parts are adjacent."""
    shape = low.shape[1:]
    low, high = (end.reshape(len(end), -1) for end in (low, high))
    sides = np.flatnonzero((high > low).any(0))
    for turn in range(parts.bit_length() - 1 if len(sides) else 0):
        side = sides[turn % len(sides)]
        middle = (low[:, side] + high[:, side]) / 2
        low, high = low.repeat(2, 0), high.repeat(2, 0)
        high[::2, side] = low[1::2, side] = middle
    return Interval(low.reshape(-1, *shape), high.reshape(-1, *shape))


def enclose(study: Study, box: Interval) -> Ranges:
    points = np.array_equal(box.low, box.high)
    refined = [] if points else study.refined(points)
    values, steps = [box], [Step(box.middle, box.radius)]
    with np.errstate(all="ignore"):
        for number, op in enumerate(study.graph.ops, 1):
            inputs = [values[source] for source in op.inputs]
            values.append(_range(study, op, inputs))
            if not points:
                steps.append(_step(study, op, inputs, values[-1]))
            if number in refined:
                values[-1] = values[-1].meet(each_element(study.graph, steps, number))
    return Ranges(study, values, [] if points else steps, points)


def cancels(op: g.Op) -> bool:
    """Whether the operation is x - x, which is zero whatever the error in x."""
    return isinstance(op, g.Add) and op.sign < 0 and op.inputs[0] == op.inputs[1]


def pooled(window: g.SlidingWindow, x: np.ndarray, how: np.ufunc, fill: float = 0) -> np.ndarray:
    return how.reduce(window.slide(x, fill), tuple(range(-len(window.kernel), 0)))


def sure_winners(window: g.SlidingWindow, x: Interval) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the tap that is its window's maximum throughout `x`, and whether one exists."""
    low, high = (window.slide(end, -np.inf) for end in x)
    shape = low.shape
    low, high = (end.reshape(*shape[: -len(window.kernel)], -1) for end in (low, high))
    best = np.arange(low.shape[-1]) == low.argmax(-1)[..., None]
    sure = low.max(-1) >= np.where(best, -np.inf, high).max(-1)
    return (1.0 * (best & sure[..., None])).reshape(shape), sure


def averaging(op: g.AveragePool) -> np.ndarray:
    """The coefficient of each tap in an average pool."""
    shares = (1 / op.divisor).reshape(*op.divisor.shape, *[1] * len(op.window.kernel))
    return np.broadcast_to(shares, (1, *op.shape, *op.window.kernel))


def _range(study: Study, op: g.Op, inputs: Sequence[Interval]) -> Interval:
    x = inputs[0]
    match op:
        case g.Dense() | g.Conv() | g.Scale():
            middle, bias, doubt = x.middle, spread_bias(op), slack(fan_in(op))
            centre = weigh(op, middle, op.weight) + bias
            spread = weigh(op, x.radius + doubt * np.abs(middle), study.absolute[op])
            radius = spread * (1 + doubt) + (doubt * np.abs(bias) + TINY)
            return Interval(centre - radius, centre + radius)
        case g.MaxPool():
            return Interval(*(pooled(op.window, end, np.maximum, -np.inf) for end in x))
        case g.AveragePool():
            low, high, size = (
                pooled(op.window, end, np.add) / op.divisor for end in (*x, x.magnitude)
            )
            return Interval(low, high).widened(slack(fan_in(op)) * size)
        case g.Add() if cancels(op):
            return Interval(*[np.zeros_like(x.low)] * 2)
        case g.Add():
            low, high = inputs[1] if op.sign > 0 else (-inputs[1].high, -inputs[1].low)
            low, high = x.low + low, x.high + high
            return Interval(low - EPS * np.abs(low), high + EPS * np.abs(high))
        case g.Reshape():
            return Interval(*(end.reshape(-1, *op.shape) for end in x))
        case g.Gather():
            return Interval(*(gather(op, end, op.fill) for end in x))
        case g.Clip() | g.Nonlinearity():
            return intervals.image(op, x)
        case g.Softmax():
            return (intervals.log_softmax if op.log else intervals.softmax)(x, op.axis)
    raise TypeError(f"unknown operation {op!r}")


def _step(study: Study, op: g.Op, inputs: Sequence[Interval], result: Interval) -> Step:
    x, none = inputs[0], np.zeros(())
    match op:
        case g.Dense() | g.Conv() | g.Scale():
            return Step(spread_bias(op), none, weigh(op, x.magnitude, study.absolute[op]))
        case g.MaxPool():
            slope, sure = sure_winners(op.window, x)
            return Step(~sure * result.middle, ~sure * result.radius, result.magnitude, slope)
        case g.AveragePool():
            reach = pooled(op.window, x.magnitude, np.add) / op.divisor
            return Step(0.0, none, reach, averaging(op))
        case g.Add():
            return Step(0.0, none, x.magnitude + inputs[1].magnitude)
        case g.Reshape():
            return Step(0.0, none, result.magnitude)
        case g.Gather():
            return Step(op.fill * (op.index < 0), none, result.magnitude)
        case g.Clip() | g.Nonlinearity():
            return _relaxed(op, x, result)
    return Step(result.middle, result.radius)


def _relaxed(op: g.Clip | g.Nonlinearity, x: Interval, result: Interval) -> Step:
    """A linear relaxation. At these slopes, f(x) - slope x peaks at an end or a clip's corner."""
    if isinstance(op, g.Clip):
        slope = np.clip(np.nan_to_num((result.high - result.low) / (x.high - x.low)), 0, 1)
        places = [*x, np.clip(op.low, *x), np.clip(op.high, *x)]
    else:
        slope, places = intervals.slopes(op, x).low, list(x)
    stacked = np.stack(places)
    value, line = intervals.at(op, stacked), slope * stacked
    rest = Interval((value.low - line).min(0), (value.high - line).max(0))
    # The slack on `reach` covers the rounding of `line` too.
    return Step(rest.middle, up(rest.radius), slope * x.magnitude, slope)
