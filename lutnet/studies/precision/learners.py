"""The perceptron, the averaged perceptron and the SVM, with every operation rounded.

They follow Salvia and Rakamarić's "Exploring floating-point trade-offs in ML". Many trainings run
side by side, one in each SIMD lane, and lanes differ in precision or in hyper-parameters. Samples
lie in [-1, 1] and end in a constant 1. Two classes have one output, and more have one each.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numba import njit

from lutnet.jit import cached_jit
from lutnet.numerics import scalar
from lutnet.numerics.formats import Float
from lutnet.numerics.rounding import to_float

Learner = Literal["perceptron", "averaged-perceptron", "svm"]
LEARNERS: tuple[Learner, ...] = get_args(Learner)
DOUBLE = 52
# Up to this width, double rounding is harmless: rounding a float64 sum, product or quotient again
# gives the correctly rounded result.
MOST_NARROW_BITS = 24

_AVERAGED, _SVM = LEARNERS.index("averaged-perceptron"), LEARNERS.index("svm")
_VECTOR = 16


@dataclass(frozen=True)
class Task:
    x: np.ndarray
    classes: np.ndarray
    seed: int = 0
    exponent: int = 10

    @property
    def outputs(self) -> int:
        count = int(self.classes.max()) + 1
        return count if count > 2 else 1

    @property
    def binades(self) -> tuple[float, float]:
        widest = Float(self.exponent, DOUBLE)
        return widest.smallest_normal, 2.0**widest.bias


class Trainings:
    """A grid of trainings, as [model, lane]. Model m learns from the samples in `members[m]`.

    `read` and `train` give each lane's mantissa bits; `rates` and `costs` are [model, lane].
    """

    def __init__(
        self,
        task: Task,
        learner: Learner,
        members: np.ndarray,
        *,
        rates: Any,
        costs: Any,
        read: Any = DOUBLE,
        train: Any = DOUBLE,
    ) -> None:
        self.task, self.learner, self.members = task, LEARNERS.index(learner), members
        settings = np.broadcast_arrays(rates, costs, read, train, np.zeros((len(members), 1)))
        self.lanes = settings[0].shape[1]
        spare = (0, 0), (0, -self.lanes % _VECTOR)
        rates, costs, read, train, _ = (np.pad(s * 1.0, spare, "edge") for s in settings)
        self._read, self._unit = 2.0 ** -read[0], 2.0 ** -train[0]
        self._rates, self._costs = self._round(rates), self._round(costs)
        shape = len(members), task.outputs, task.x.shape[1], len(self._unit)
        self._w, self._u = np.zeros(shape), np.zeros(shape)
        self._counts = np.ones(len(members))
        positives = np.arange(task.outputs) + (task.outputs == 1)
        self._signs = np.where(task.classes[:, None] == positives, 1.0, -1.0)
        # NumPy keeps this generator's stream fixed.
        self._orders = np.random.RandomState(task.seed % 2**32)

    def _round(self, x: np.ndarray) -> np.ndarray:
        low, high = self.task.binades
        with np.errstate(all="ignore"):
            return to_float(x, (self._unit, low, high, (2 - self._unit) * high, math.inf), np)

    def epoch(self, active: Any = True) -> None:
        """One pass, in a new order, for the models that are `active`."""
        _epoch(
            self.learner,
            self.task.x,
            self._signs,
            self._orders.permutation(len(self.task.x)),
            self.members & np.reshape(active, (-1, 1)),
            (self._rates, self._costs),
            (self._read, self._unit, self.task.binades),
            self._w,
            self._u,
            self._counts,
        )

    def weights(self, model: int) -> np.ndarray:
        """[output, feature, lane], with spare lanes at the end."""
        if self.learner != _AVERAGED:
            return self._w[model]
        with np.errstate(all="ignore"):
            mean = self._round(self._u[model] / self._round(self._counts[model, None]))
            return self._round(self._w[model] - mean)

    def correct(self, model: int, samples: np.ndarray, test: int = DOUBLE) -> np.ndarray:
        """For each lane, how many of `samples` it gets right with `test` mantissa bits."""
        x, classes = self.task.x[samples], self.task.classes[samples]
        formats = self._read, np.full_like(self._read, 2.0**-test), self.task.binades
        return _correct(x, classes, self.weights(model), formats)[: self.lanes]


@njit(forceinline=True, error_model="numpy")
def _to(x: float, unit: float, binades: Any) -> float:
    low, high = binades
    return to_float(x, (unit, low, high, (2 - unit) * high, math.inf), scalar)


@cached_jit(error_model="numpy")
def _fetch(sample: np.ndarray, formats: Any, x: np.ndarray) -> None:
    """Store the sample at the reading precision, then convert it to the working one."""
    read, unit, binades = formats
    for j in range(len(sample)):
        for lane in range(len(unit)):
            x[j, lane] = _to(_to(sample[j], read[lane], binades), unit[lane], binades)


@cached_jit(error_model="numpy")
def _dot(w: np.ndarray, x: np.ndarray, formats: Any, total: np.ndarray) -> None:
    _, unit, binades = formats
    total[:] = 0
    for j in range(len(x)):
        for lane in range(len(unit)):
            product = _to(w[j, lane] * x[j, lane], unit[lane], binades)
            total[lane] = _to(total[lane] + product, unit[lane], binades)


@cached_jit(error_model="numpy")
def _add(w: np.ndarray, factor: np.ndarray, x: np.ndarray, formats: Any) -> None:
    _, unit, binades = formats
    for j in range(len(x)):
        for lane in range(len(unit)):
            product = _to(factor[lane] * x[j, lane], unit[lane], binades)
            w[j, lane] = _to(w[j, lane] + product, unit[lane], binades)


@cached_jit(error_model="numpy")
def _shrink(w: np.ndarray, factor: np.ndarray, formats: Any) -> None:
    _, unit, binades = formats
    for j in range(len(w)):
        for lane in range(len(unit)):
            w[j, lane] = _to(factor[lane] * w[j, lane], unit[lane], binades)


@cached_jit(nogil=True, error_model="numpy")
def _epoch(
    learner: int,
    samples: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    members: np.ndarray,
    settings: Any,
    formats: Any,
    w: np.ndarray,
    u: np.ndarray,
    counts: np.ndarray,
) -> None:
    (rates, costs), (_, unit, binades) = settings, formats
    lanes, starts = len(unit), counts.copy()
    x = np.empty((samples.shape[1], lanes))
    score, step, keep, factor = np.empty(lanes), np.empty(lanes), np.empty(lanes), np.empty(lanes)
    margin = 1.0 if learner == _SVM else 0.0
    for i in order:
        _fetch(samples[i], formats, x)
        for m in range(len(members)):
            if not members[m, i]:
                continue
            for lane in range(lanes):
                step[lane] = rates[m, lane]
            if learner == _SVM:
                for lane in range(lanes):
                    rate, cost, own = rates[m, lane], costs[m, lane], unit[lane]
                    elapsed = _to(rate * _to(counts[m] - starts[m], own, binades), own, binades)
                    slowing = _to(1 + _to(elapsed / cost, own, binades), own, binades)
                    gamma = _to(rate / slowing, own, binades)
                    keep[lane] = _to(1 - gamma, own, binades)
                    step[lane] = _to(gamma * cost, own, binades)
            for out in range(signs.shape[1]):
                y, updates = signs[i, out], False
                _dot(w[m, out], x, formats, score)
                for lane in range(lanes):
                    # A lane that needs no update adds zero, which changes nothing.
                    factor[lane] = y * step[lane] if y * score[lane] <= margin else 0.0
                    updates |= factor[lane] != 0
                if learner == _SVM:
                    _shrink(w[m, out], keep, formats)
                if updates:
                    _add(w[m, out], factor, x, formats)
                if updates and learner == _AVERAGED:
                    for lane in range(lanes):
                        count = _to(counts[m], unit[lane], binades)
                        weighted = _to(factor[lane] * count, unit[lane], binades)
                        factor[lane] = weighted if factor[lane] else 0.0
                    _add(u[m, out], factor, x, formats)
            counts[m] += 1


@cached_jit(nogil=True, error_model="numpy")
def _correct(samples: np.ndarray, classes: np.ndarray, weights: np.ndarray, formats: Any) -> Any:
    outputs, features, lanes = weights.shape
    w = weights.copy()
    for out in range(outputs):
        _shrink(w[out], np.ones(lanes), formats)  # Converts them to the testing precision.
    x, scores = np.empty((features, lanes)), np.zeros((max(2, outputs), lanes))
    right = np.zeros(lanes, np.int64)
    for i in range(len(samples)):
        _fetch(samples[i], formats, x)
        # A lone output is the score of class 1, against a zero for class 0.
        for out in range(outputs):
            _dot(w[out], x, formats, scores[out + (outputs == 1)])
        truth = classes[i]
        for lane in range(lanes):
            wins = True
            for other in range(len(scores)):
                own, rival = scores[truth, lane], scores[other, lane]
                wins &= own > rival if other < truth else own >= rival
            right[lane] += wins
    return right
