"""Floating-point error bounds, and the least precision that cannot change the class."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from lutnet.numerics import graph as g
from lutnet.numerics.evaluate import Accumulation, spread_bias
from lutnet.numerics.intervals import EPS, Interval, up
from lutnet.numerics.linear import substitute
from lutnet.numerics.propagate import Errors, Local, propagate
from lutnet.numerics.ranges import Ranges, Weighted, fan_in

LEAST_PRECISION, MOST_PRECISION = 2, 53
NEVER = MOST_PRECISION + 1
_GUESSES, _NEAR = 4, 5
_LEVELS_OFF = 8
"""With no more bits than this, a bound may stop growing, as its activations saturate."""


@dataclass(frozen=True)
class Floating:
    """Rounds to nearest at `precision` significant bits, at the same points as `evaluate`.

    Nothing here depends on how a particular number rounds, so a bound holds at any higher precision
    too. Without `exponent` bits, nothing overflows or underflows.
    """

    precision: int
    accumulate: Accumulation = "running"
    exponent: int | None = None

    @property
    def unit(self) -> float:
        """The unit roundoff: the greatest relative error of one rounding."""
        return 2.0**-self.precision

    @property
    def largest(self) -> float:
        if self.exponent is None:
            return 2.0**1000
        return math.ldexp(2 - 2 * self.unit, 2 ** (self.exponent - 1) - 1)

    def floor(self, value: int) -> float:
        """Half of the least subnormal, but at least 2^-400, to keep float64 products normal."""
        if self.exponent is None:
            return 0.0
        return 2.0 ** max(2 - 2 ** (self.exponent - 1) - self.precision, -400)

    def constant(self, value: int, number: float) -> float:
        steps = math.ldexp(math.frexp(number)[0], self.precision)
        if not number or (steps.is_integer() and self.unit * abs(number) >= self.floor(value)):
            return 0.0
        return max(self.unit * abs(number), self.floor(value))

    def summing(self, terms: int) -> float:
        """The relative error of a sum: at most n - 1 units in any order (Jeannerod and Rump)."""
        if self.accumulate == "exact":
            return 0.0
        depth = (terms - 1).bit_length() if self.accumulate == "tree" else terms - 1
        if depth == terms - 1 or depth * self.unit >= 1:
            return (terms - 1) * self.unit
        return min(terms - 1, depth / (1 - depth * self.unit) * (1 + 4 * EPS)) * self.unit

    def dot(
        self, value: int, op: Weighted, x: Interval, size: np.ndarray, reach: np.ndarray
    ) -> Local:
        unit, floor, inputs = self.unit, self.floor(value), fan_in(op)
        relative: np.ndarray | float = unit
        if self.accumulate != "exact":
            # Adding a zero is exact.
            terms = (size > 0).sum(-1, keepdims=True) if isinstance(op, g.Dense) else inputs
            summing = np.minimum(np.maximum(terms - 1, 0) * unit, self.summing(inputs))
            relative = up(summing + (1 + summing) * unit * (2 + unit))
        radius = relative * reach + unit * np.abs(spread_bias(op))
        if not floor:
            return Local(0.0, up(radius), relative)
        # Each weight, each product and the bias may underflow.
        largest = size.max(tuple(range(1, size.ndim)), keepdims=True)
        return Local(0.0, up(radius + floor * (1 + relative) * (inputs * (largest + 1) + 1)))


def least_by_margin(
    ranges: Ranges, arithmetic: Floating, logits: int, known: Errors | None = None
) -> np.ndarray:
    """For each region, the least precision at which no logit can overtake the greatest, or NEVER.

    `logits` is the number of the value that holds the logits. A single logit must keep its sign.
    `known` is the errors in `arithmetic` itself, if they are already computed.
    """
    study, exact = ranges.study, ranges.values[logits]
    low, high = (end.reshape(len(ranges), -1) for end in exact)
    regions, classes = np.arange(len(ranges)), low.shape[1]
    top = (low + high).argmax(1)
    substituting = study.affords(logits, classes, ranges.points)

    def rows(chosen: np.ndarray) -> np.ndarray:
        eye = np.eye(classes)
        made = eye[top[chosen], None] - eye if classes > 1 else np.ones((1, 1, 1))
        return made.reshape(-1, classes, *exact.low.shape[1:])

    with np.errstate(all="ignore"):
        margins = low[regions, top, None] - high if classes > 1 else np.maximum(low, -high)
        if substituting and ranges.steps and classes > 1:
            margins = np.fmax(
                margins, substitute(study.graph, ranges.steps, logits, rows(regions)).low
            )
    margins = np.maximum(margins * (1 - EPS), 0)
    if classes > 1:
        margins[regions, top] = np.inf

    def excess(chosen: np.ndarray, precision: int) -> np.ndarray:
        errors = known
        if errors is None or precision != arithmetic.precision or len(chosen) < len(ranges):
            trial = replace(arithmetic, precision=precision)
            errors = propagate(ranges.take(chosen), trial, logits, refine_last=False)
        bound = errors.values[logits].absolute.reshape(len(chosen), -1)
        if classes > 1:
            bound = up(bound + bound[np.arange(len(chosen)), top[chosen], None])
        # A bound far below the margin only guides the next guess, so it need not be tightened.
        if substituting and not (bound < margins[chosen] * 2.0**-_NEAR).all():
            bound = np.fmin(bound, errors.of_rows(logits, rows(chosen)))
        return (bound / margins[chosen]).max(1)

    failing = np.where(margins.min(1) > 0, LEAST_PRECISION - 1, MOST_PRECISION)
    return _least(excess, failing, arithmetic.precision)


def least_by_confidence(
    ranges: Ranges,
    arithmetic: Floating,
    confidence: float,
    at_least: int = LEAST_PRECISION,
    guess: int = NEVER,
) -> int:
    """The least precision at which no input whose top probability is `confidence` changes class.

    The graph's output is the probabilities. Their absolute error must be under p* - 1/2, or their
    relative error under (2p* - 1)/(2p* + 1).
    """
    absolute, relative = confidence - 0.5, (2 * confidence - 1) / (2 * confidence + 1)

    def excess(chosen: np.ndarray, precision: int) -> np.ndarray:
        error = propagate(ranges.take(chosen), replace(arithmetic, precision=precision)).values[-1]
        worst = (each.reshape(len(chosen), -1).max(1) for each in error)
        return up(np.minimum(next(worst) / absolute, next(worst) / relative))

    first = at_least if at_least > LEAST_PRECISION else min(guess, arithmetic.precision)
    return int(_least(excess, np.full(len(ranges), at_least - 1), first).max())


def _least(
    excess: Callable[[np.ndarray, int], np.ndarray], failing: np.ndarray, first: int
) -> np.ndarray:
    """For each region, the least precision above `failing` whose excess is under 1.

    A small error halves with each bit, which predicts the next precision to try. Near an excess of
    1 it may change much faster, so there the search steps by one. After a few guesses it bisects. A
    precision passes only if it was tried.
    """
    passing, guess = np.full_like(failing, NEVER), np.full_like(failing, first)
    turns = count()
    while (open_ := passing - failing > 1).any():
        probes = np.clip(
            guess if next(turns) < _GUESSES else (failing + passing) // 2, failing + 1, passing - 1
        )
        for precision in np.unique(probes[open_]).tolist():
            chosen = np.flatnonzero(open_ & (probes == precision))
            with np.errstate(all="ignore"):
                found = excess(chosen, precision)
                bits = np.ceil(np.fmin(np.log2(found), NEVER)).clip(-NEVER)
            passing[chosen[found < 1]] = precision
            if precision > _LEVELS_OFF:
                # One bit fewer would double the excess to over 1, so it need not be tried.
                failing[chosen[found > 0.55]] = precision - 1
            failing[chosen[~(found < 1)]] = precision
            guess[chosen] = precision + np.where(abs(bits) > _NEAR, bits, np.sign(bits))
    return passing
