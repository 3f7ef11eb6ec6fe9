"""Proved rounding errors: each value carries a range, an absolute bound and a relative bound.

This is the combined arithmetic of Lauter and Volkova, on whole arrays. Each bound is passed on by
its own rule and then tightened by the other. Where it is affordable, substitution tightens the
absolute bound further, since errors that meet with opposite signs cancel.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lutnet.numerics import graph as g
from lutnet.numerics import intervals
from lutnet.numerics.evaluate import gather, spread_bias, weigh
from lutnet.numerics.intervals import EPS, TINY, Interval, growth, slack, up
from lutnet.numerics.linear import Step, each_element, substitute
from lutnet.numerics.ranges import (
    Ranges,
    Weighted,
    averaging,
    cancels,
    fan_in,
    pooled,
    sure_winners,
)


class Local(NamedTuple):
    """What a dot product adds to the error, before its result is rounded: centre +- radius."""

    centre: np.ndarray | float
    radius: np.ndarray
    relative: np.ndarray | float = math.inf
    """The relative error of each term, if that alone describes the error."""


class Arithmetic(Protocol):
    """Rounding `value` v errs by at most `unit` |v| + `floor(value)`."""

    @property
    def unit(self) -> float: ...

    @property
    def largest(self) -> float:
        """Anything greater overflows."""

    def floor(self, value: int) -> float: ...

    def constant(self, value: int, number: float) -> float:
        """The error of a clip's limit or a pad's fill."""

    def summing(self, terms: int) -> float:
        """The error of a sum, relative to the sum of its terms' magnitudes."""

    def dot(
        self, value: int, op: Weighted, x: Interval, size: np.ndarray, reach: np.ndarray
    ) -> Local:
        """A dot product's error, for inputs in `x` up to `size`. `reach` is |weight| `size`."""


class Error(NamedTuple):
    absolute: np.ndarray
    relative: np.ndarray


@dataclass(frozen=True, eq=False)
class Errors:
    ranges: Ranges
    values: list[Error]
    steps: list[Step]
    overflow: np.ndarray
    """For each region, whether something may overflow. Its bounds are then infinite."""

    def of_rows(self, value: int, rows: np.ndarray) -> np.ndarray:
        """Bounds the error of each row's product with the value."""
        with np.errstate(all="ignore"):
            bound = substitute(self.ranges.study.graph, self.steps, value, rows).magnitude
        return np.where(self.overflow[:, None], np.inf, bound)


def propagate(
    ranges: Ranges, arithmetic: Arithmetic, stop: int | None = None, *, refine_last: bool = True
) -> Errors:
    """The errors of the values up to `stop`."""
    study = ranges.study
    stop = len(study.graph.ops) if stop is None else stop
    refined = [n for n in study.refined(ranges.points) if n < stop or refine_last]
    walk = _Walk(ranges, arithmetic)
    with np.errstate(all="ignore"):
        zero = np.zeros_like(ranges.values[0].low)
        walk.keep(0, *walk.rounded(0, Error(zero, zero), Step(0.0, zero)))
        for number, op in enumerate(study.graph.ops[:stop], 1):
            error, step = walk.through(number, op)
            if number in refined:
                tight = each_element(study.graph, [*walk.steps, step], number).magnitude
                error = Error(np.fmin(error.absolute, tight), error.relative)
            walk.keep(number, error, step)
    for error in walk.errors:
        error.absolute[walk.overflow] = error.relative[walk.overflow] = np.inf
    return Errors(ranges, walk.errors, walk.steps, walk.overflow)


def _compound(*relatives: np.ndarray | float) -> np.ndarray:
    """(1 + a)(1 + b)... - 1, without the cancellation."""
    total = np.asarray(relatives[0])
    for more in relatives[1:]:
        total = np.where(np.isinf(total + more), np.inf, total + more + total * more)
    return up(total)


class _Walk:
    def __init__(self, ranges: Ranges, arithmetic: Arithmetic) -> None:
        self.ranges, self.arithmetic = ranges, arithmetic
        self.errors: list[Error] = []
        self.steps: list[Step] = []
        self.overflow = np.zeros(len(ranges), bool)

    def keep(self, number: int, error: Error, step: Step) -> None:
        exact = self.ranges.values[number]
        size = exact.magnitude
        absolute = np.fmin(error.absolute, up(error.relative * size))
        relative = np.where(absolute == 0, 0, np.fmin(error.relative, up(absolute / exact.least)))
        self.watch(size + absolute)
        self.errors.append(Error(absolute, relative))
        if self.ranges.study.affords(number, 1, self.ranges.points):
            self.steps.append(step)

    def watch(self, size: np.ndarray) -> None:
        """Flag the regions where `size` may overflow. NaN counts as an overflow too."""
        self.overflow |= ~(up(size.reshape(len(size), -1).max(1)) <= self.arithmetic.largest)

    def rounded(self, number: int, error: Error, step: Step) -> tuple[Error, Step]:
        unit, floor = self.arithmetic.unit, self.arithmetic.floor(number)
        size = self.ranges.values[number].magnitude + error.absolute
        own = unit * size + floor * (size > 0)
        relative = np.full_like(own, np.inf) if floor else _compound(error.relative, unit)
        step = step._replace(radius=up(step.radius + own))
        return Error(up(error.absolute + own), relative), step

    def through(self, number: int, op: g.Op) -> tuple[Error, Step]:
        x, error = self.ranges.values[op.inputs[0]], self.errors[op.inputs[0]]
        zero = np.zeros(())
        match op:
            case g.Dense() | g.Conv() | g.Scale():
                return self.rounded(number, *self._weighted(number, op, x, error))
            case g.AveragePool():
                return self.rounded(number, *self._average(op, x, error))
            case g.Add():
                return self.rounded(number, *self._add(op, x, error))
            case g.Nonlinearity():
                return self.rounded(number, *self._curved(number, op, x, error))
            case g.Softmax():
                return self.rounded(number, *self._softmax(number, op, x, error))
            case g.Clip():
                return self._clip(number, op, x, error)
            case g.MaxPool():
                slope, sure = sure_winners(op.window, x.widened(error.absolute))
                worst, relative = (pooled(op.window, each, np.maximum) for each in error)
                taps = tuple(range(-len(op.window.kernel), 0))
                absolute = np.where(
                    sure, (slope * op.window.slide(error.absolute)).sum(taps), worst
                )
                # With a relative error of 1 or more, a value may change sign and reorder the taps.
                relative = np.where(relative < 1, relative, np.inf)
                return Error(absolute, relative), Step(0.0, ~sure * worst, absolute, slope)
            case g.Reshape():
                error = Error(*(each.reshape(-1, *op.shape) for each in error))
                return error, Step(0.0, zero, error.absolute)
            case g.Gather():
                fill = self.arithmetic.constant(number, op.fill)
                error = Error(gather(op, error.absolute, fill), gather(op, error.relative, np.inf))
                return error, Step(0.0, fill * (op.index < 0), error.absolute)
        raise TypeError(f"unknown operation {op!r}")

    def _weighted(self, number: int, op: Weighted, x: Interval, error: Error) -> tuple[Error, Step]:
        magnitudes, doubt = self.ranges.study.absolute[op], 1 + slack(fan_in(op))
        size = up(x.magnitude + error.absolute)
        both = weigh(op, np.concatenate([error.absolute, size]), magnitudes) * doubt + TINY
        carried, reach = both[: len(size)], both[len(size) :]
        local = self.arithmetic.dot(number, op, x.widened(error.absolute), size, reach)
        if self.arithmetic.unit:
            self.watch(reach + np.abs(spread_bias(op)) + local.radius)
            self.overflow |= self.ranges.study.heaviest[op] > self.arithmetic.largest
        absolute = up(carried + np.abs(local.centre) + local.radius)
        relative = np.full_like(absolute, np.inf)
        # A relative bound helps only over a box, and holds only if all terms have one sign.
        if not self.ranges.points and np.isfinite(local.relative).all():
            signs, bias = np.sign(op.weight), np.sign(spread_bias(op))
            known = (x.low >= 0) * 1.0 - (x.high <= 0)
            agree = np.abs(weigh(op, known, signs) + bias)
            terms = weigh(op, np.sign(size), np.abs(signs)) + np.abs(bias)
            worst = error.relative.max(tuple(range(1, size.ndim)), keepdims=True)
            relative = np.where(agree == terms, _compound(worst, local.relative), np.inf)
        return Error(absolute, relative), Step(local.centre, local.radius, carried)

    def _average(self, op: g.AveragePool, x: Interval, error: Error) -> tuple[Error, Step]:
        summing, doubt = self.arithmetic.summing(fan_in(op)), 1 + slack(fan_in(op))
        total = pooled(op.window, x.magnitude + error.absolute, np.add) * doubt
        self.watch(total * (1 + summing))
        carried = pooled(op.window, error.absolute, np.add) * doubt / op.divisor
        own = summing * total / op.divisor
        one_sign = (pooled(op.window, x.low, np.minimum) >= 0) | (
            pooled(op.window, x.high, np.maximum) <= 0
        )
        relative = _compound(pooled(op.window, error.relative, np.maximum), summing)
        result = Error(up(carried + own), np.where(one_sign, relative, np.inf))
        return result, Step(0.0, own, carried, averaging(op))

    def _add(self, op: g.Add, x: Interval, error: Error) -> tuple[Error, Step]:
        y, other = self.ranges.values[op.inputs[1]], self.errors[op.inputs[1]]
        carried, zero = up(error.absolute + other.absolute), np.zeros_like(x.low)
        step = Step(0.0, zero, carried)
        if cancels(op):
            return Error(zero, zero), step
        low, high = y if op.sign > 0 else (-y.high, -y.low)
        one_sign = ((x.low >= 0) & (low >= 0)) | ((x.high <= 0) & (high <= 0))
        relative = np.where(one_sign, np.maximum(error.relative, other.relative), np.inf)
        return Error(carried, relative), step

    def _curved(
        self, number: int, op: g.Clip | g.Nonlinearity, x: Interval, error: Error
    ) -> tuple[Error, Step]:
        reached, exact = x.widened(error.absolute), self.ranges.values[number]
        slope, computed = intervals.slopes(op, reached), intervals.image(op, reached)
        swing = np.maximum(computed.high - exact.low, exact.high - computed.low)
        absolute = up(np.minimum(slope.high * error.absolute, swing))
        rest = up(slope.radius * error.absolute)
        middle = slope.middle * (rest < absolute)
        step = Step(0.0, np.minimum(rest, absolute), middle * error.absolute, middle)
        if isinstance(op, g.Nonlinearity) and op.curve == "sigmoid":
            # The slope of its logarithm is at most 1.
            return Error(absolute, growth(error.absolute)), step
        # The other curves, if they pass through zero, are concave above it and convex below, so
        # they do not increase a relative error.
        low, high = intervals.limits(op)
        kept = (error.relative <= 1) & (low <= 0 <= high)
        return Error(absolute, np.where(kept, error.relative, np.inf)), step

    def _clip(self, number: int, op: g.Clip, x: Interval, error: Error) -> tuple[Error, Step]:
        error, step = self._curved(number, op, x, error)
        limits = [each for each in (op.low, op.high) if math.isfinite(each)]
        if own := max((self.arithmetic.constant(number, each) for each in limits), default=0):
            error = Error(up(error.absolute + own), np.full_like(error.relative, np.inf))
            step = step._replace(radius=up(step.radius + own))
        return error, step

    def _softmax(self, number: int, op: g.Softmax, x: Interval, error: Error) -> tuple[Error, Step]:
        """Logit errors of d give a probability p a relative error within (1 - p)(e^(2d) - 1)."""
        unit, floor = self.arithmetic.unit, self.arithmetic.floor(number)
        exact, terms = self.ranges.values[number], op.shape[op.axis]
        reached = x.widened(error.absolute)
        # Rounding x - max(x), and then its exponential, both amount to moving the logit.
        gap = reached.high.max(op.axis, keepdims=True) - reached.low
        self.watch(np.maximum(gap, terms * (1 + self.arithmetic.summing(terms))))
        moved = up(error.absolute + unit * gap + unit / (1 - unit))
        summing = self.arithmetic.summing(terms)
        dividing = up(np.array(summing / (1 - summing))) if summing < 1 else np.inf
        spread = moved + moved.max(op.axis, keepdims=True)
        if op.log:
            # The sum lies from 1 to about `terms`, so `terms` also bounds its logarithm.
            rounding = (unit * terms + (terms + 2) * floor) * (1 + dividing)
            absolute = up(spread + dividing + rounding)
            return Error(absolute, np.full_like(absolute, np.inf)), Step(0.0, absolute)
        # Each logit's error is weighted by its probability, so unlikely classes add little.
        own = growth(moved)
        others = (exact.high * own).sum(op.axis, keepdims=True) * (1 + slack(terms))
        rest = np.minimum(1, up(1 - exact.low + EPS))
        shift = np.fmin(rest * growth(spread), _compound(own, others))
        absolute = np.fmin(exact.high * shift, spread / 4)
        absolute = absolute + (exact.high + absolute) * dividing
        if unit and floor:
            # Exponentials may underflow. Their sum is at least 1, so dividing by it does not
            # enlarge that error.
            absolute = absolute + (terms + 1) * floor * (1 + dividing)
        absolute = up(np.fmin(absolute, np.maximum(exact.high, rest)))
        return Error(absolute, _compound(shift, dividing)), Step(0.0, absolute)
