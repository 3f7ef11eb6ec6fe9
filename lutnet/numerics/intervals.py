"""Interval arithmetic in float64 that allows for its own rounding.

It relies on IEEE 754 addition, multiplication and division alone: exp and tanh are computed here,
since NumPy promises no accuracy for its own.
"""

import math
from typing import NamedTuple

import numpy as np

from lutnet.numerics import graph as g

EPS = 2.0**-52
TINY = 2.0**-400
"""Covers underflow in the analysis, yet is large enough that products with it stay normal."""
CURVE_ERROR = 2.0**-45
"""A bound on the relative error of `exp`, `expm1` and `curve`: 128 EPS. Under 40 can occur."""

# ln 2 in two parts. The first has 32 bits, so that its product with any exponent is exact.
_LN2 = float.fromhex("0x1.62e42fee00000p-1"), float.fromhex("0x1.a39ef35793c76p-33")
# On |r| < 0.35 the rest of the series is under 2^-60 of its sum.
_SERIES = [1 / math.factorial(n) for n in range(14, 0, -1)]
_WIDEST = 700.0


class Interval(NamedTuple):
    low: np.ndarray
    high: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> np.ndarray:
        """Reaches both ends from `middle`, and is zero for a point."""
        middle = self.middle
        return up(np.maximum(self.high - middle, middle - self.low))

    @property
    def magnitude(self) -> np.ndarray:
        return up(np.maximum(-self.low, self.high))

    @property
    def least(self) -> np.ndarray:
        """The least absolute value."""
        return np.maximum(np.maximum(self.low, -self.high), 0)

    def widened(self, by: np.ndarray) -> "Interval":
        by = up(by + EPS * np.maximum(-self.low, self.high))
        return Interval(self.low - by, self.high + by)

    def meet(self, other: "Interval") -> "Interval":
        return Interval(np.fmax(self.low, other.low), np.fmin(self.high, other.high))


def up(x: np.ndarray) -> np.ndarray:
    """An upper bound on the true value of `x`, after up to 30 roundings without cancellation.

    `x` is not negative, and zero stays zero.
    """
    return x * (1 + 16 * EPS) + TINY * (x > 0)


def slack(terms: int) -> float:
    """Twice the relative error of a float64 dot product in any order, plus a few more roundings."""
    return (terms + 8) * EPS


def _reduced(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, e^r - 1), where x = n ln 2 + r."""
    x = np.clip(x, -_WIDEST, _WIDEST)
    n = np.rint(np.nan_to_num(x) / _LN2[0])
    r = x - n * _LN2[0] - n * _LN2[1]
    series = np.zeros_like(r)
    for coefficient in _SERIES:
        series = (series + coefficient) * r
    return n.astype(np.int32), series


def exp(x: np.ndarray) -> np.ndarray:
    """An approximation of e^x for x up to 700, whose error is within CURVE_ERROR and TINY."""
    n, series = _reduced(x)
    return np.ldexp(1 + series, n)


def expm1(x: np.ndarray) -> np.ndarray:
    n, series = _reduced(x)
    return np.where(n == 0, series, np.ldexp(1 + series, n) - 1)


def growth(x: np.ndarray) -> np.ndarray:
    """An upper bound on e^x - 1, for x that is not negative."""
    return np.where(x > _WIDEST, np.inf, up(expm1(up(x)) * (1 + CURVE_ERROR)))


def curve(op: g.Nonlinearity, x: np.ndarray) -> np.ndarray:
    if op.curve == "elu":
        return np.where(x > 0, x, op.alpha * expm1(np.minimum(x, 0)))
    if op.curve == "tanh":
        below = expm1(-2 * np.abs(x))
        return np.copysign(below / (2 + below), x)
    small = exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def limits(op: g.Clip | g.Nonlinearity) -> tuple[float, float]:
    if isinstance(op, g.Clip):
        return op.low, op.high
    return {"elu": (-op.alpha, math.inf), "sigmoid": (0.0, 1.0), "tanh": (-1.0, 1.0)}[op.curve]


def at(op: g.Clip | g.Nonlinearity, x: np.ndarray) -> Interval:
    """Encloses the function's value at each point."""
    if isinstance(op, g.Clip):
        return Interval(*[np.clip(x, op.low, op.high)] * 2)
    value = curve(op, x)
    doubt = 2 * CURVE_ERROR * np.abs(value) + TINY * (x != 0)
    return Interval(np.clip(value - doubt, *limits(op)), np.clip(value + doubt, *limits(op)))


def image(op: g.Clip | g.Nonlinearity, x: Interval) -> Interval:
    """The range of the function over `x`, from its ends: all these functions are monotonic."""
    return Interval(at(op, x.low).low, at(op, x.high).high)


def slopes(op: g.Clip | g.Nonlinearity, x: Interval) -> Interval:
    """Encloses the slope of every chord within `x`."""
    if isinstance(op, g.Clip):
        inside = (x.low >= op.low) & (x.high <= op.high)
        return Interval(1.0 * inside, 1.0 * (inside | ((x.high > op.low) & (x.low < op.high))))
    if op.curve == "elu":
        left, right = (op.alpha * exp(np.minimum(end, 0)) for end in x)
        low = np.minimum(np.where(x.low <= 0, left, np.inf), np.where(x.high > 0, 1, np.inf))
        high = np.maximum(np.where(x.low <= 0, right, 0), x.high > 0)
    else:
        # Both slopes are bell-shaped, and tanh'(x) = 4 sigmoid'(2x).
        stretch = 2 if op.curve == "tanh" else 1
        smalls = (exp(-stretch * distance) for distance in (x.magnitude, x.least))
        low, high = (stretch**2 * small / (1 + small) ** 2 for small in smalls)
    return Interval(
        np.maximum(low * (1 - 4 * CURVE_ERROR) - TINY, 0), up(high * (1 + 4 * CURVE_ERROR))
    )


def softmax(x: Interval, axis: int) -> Interval:
    """Each probability is least when its own logit is low and all the others are high."""
    top = x.high.max(axis, keepdims=True)
    shifted = Interval(x.low - top, x.high - top).widened(np.zeros(()))
    low = np.maximum(exp(shifted.low) * (1 - 2 * CURVE_ERROR) - TINY, 0)
    high = up(exp(shifted.high) * (1 + 2 * CURVE_ERROR))
    doubt = slack(x.low.shape[axis])
    return Interval(
        low / (low + _others(high, axis) + TINY) * (1 - doubt),
        np.minimum(high / (high + _others(low, axis)) * (1 + doubt), 1),
    )


def log_softmax(x: Interval, axis: int) -> Interval:
    """Uses the bound max(x) <= log(sum(exp(x))) <= max(x) + log(n)."""
    spread = up(np.array(math.log(x.low.shape[axis])))
    low = x.low - x.high.max(axis, keepdims=True) - spread
    high = np.minimum(x.high - x.low.max(axis, keepdims=True), 0)
    return Interval(low, high).widened(np.zeros(()))


def _others(x: np.ndarray, axis: int) -> np.ndarray:
    """For each element, the sum of the others. Subtracting from the total would lose precision."""
    x = np.moveaxis(x, axis, -1)
    total = np.zeros_like(x)
    total[..., 1:] += np.cumsum(x[..., :-1], -1)
    total[..., :-1] += np.cumsum(x[..., :0:-1], -1)[..., ::-1]
    return np.moveaxis(total, -1, axis)
