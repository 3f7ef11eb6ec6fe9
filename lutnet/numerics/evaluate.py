"""Run a Graph in float64, or in an emulated format with every operation rounded.

The input, the weights and each product, sum and quotient are rounded once, and an activation is
rounded once as a whole. A dot product adds its products in order ("running") or in pairs ("tree"),
and then its bias; "exact" keeps all of that in float64 and rounds only the result.
"""

import math
from collections.abc import Callable, Mapping
from typing import Literal, get_args

import numpy as np

from lutnet.numerics import graph as g

Rounding = Callable[[np.ndarray], np.ndarray]
Accumulation = Literal["running", "tree", "exact"]
ACCUMULATIONS: tuple[Accumulation, ...] = get_args(Accumulation)

_BATCH_VALUES = 1 << 17  # Few enough to stay in the cache.


def evaluate(
    graph: g.Graph,
    x: np.ndarray,
    rounding: Rounding | None = None,
    accumulate: Accumulation = "exact",
    curves: Mapping[str, Rounding] | None = None,
    tick: Callable[[int], None] = lambda _: None,
) -> np.ndarray:
    """The output for a batch `x`, whose samples may be flat.

    `rounding` takes a float64 array to the nearest values of the format. `curves` replaces
    activations by name: {"elu": f}. `tick` is told how many samples are done.
    """
    x = np.asarray(x, float).reshape(len(x), *graph.input_shape)
    step = max(1, _BATCH_VALUES // max(map(math.prod, graph.shapes)))
    machine, outputs = Emulator(rounding, accumulate, curves), []
    for start in range(0, len(x), step):
        tick(start)
        outputs.append(machine.run(graph, x[start : start + step])[-1])
    return np.concatenate(outputs)


def curve(op: g.Nonlinearity, x: np.ndarray) -> np.ndarray:
    if op.curve == "tanh":
        return np.tanh(x)
    if op.curve == "elu":
        return np.where(x > 0, x, op.alpha * np.expm1(np.minimum(x, 0)))
    small = np.exp(-np.abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def gather(op: g.Gather, x: np.ndarray, fill: float) -> np.ndarray:
    filler = np.full((len(x), 1), fill, x.dtype)
    return np.concatenate([x.reshape(len(x), -1), filler], 1)[:, op.index]


def pool_terms(window: g.SlidingWindow, x: np.ndarray, fill: float) -> list[np.ndarray]:
    view = window.slide(x, fill)
    return [view[(..., *tap)] for tap in np.ndindex(window.kernel)]


def patches(op: g.Conv, x: np.ndarray) -> np.ndarray:
    """The input under each window position, as (batch, groups, fan-in, positions)."""
    rank = len(op.window.kernel)
    view = np.moveaxis(op.window.slide(x), range(-rank, 0), range(2, 2 + rank))
    return view.reshape(len(x), op.groups, op.weight[0].size, -1)


def weigh(op: g.Dense | g.Conv | g.Scale, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The operation in float64 with other weights, and without its bias."""
    if isinstance(op, g.Scale):
        return x * weight
    if isinstance(op, g.Dense):
        return x @ weight.T
    kernels = weight.reshape(op.groups, -1, weight[0].size)
    return (kernels @ patches(op, x)).reshape(len(x), *op.shape)


def spread_bias(op: g.Dense | g.Conv | g.Scale) -> np.ndarray:
    """The bias, shaped to add to the result."""
    if isinstance(op, g.Conv):
        return op.bias.reshape(-1, *[1] * len(op.window.kernel))
    return op.bias


class Emulator:
    """Runs graphs with a given rounding and accumulation. `run` gives every intermediate value."""

    def __init__(
        self,
        rounding: Rounding | None = None,
        accumulate: Accumulation = "exact",
        curves: Mapping[str, Rounding] | None = None,
    ) -> None:
        if accumulate not in ACCUMULATIONS:
            raise ValueError(f"accumulate must be one of {ACCUMULATIONS}, not {accumulate!r}")
        self.round: Rounding = rounding or (lambda x: x)
        self.accumulate = accumulate if rounding else "exact"
        self.curves = curves or {}
        self._weights: dict[g.Op, tuple[np.ndarray, np.ndarray]] = {}

    def run(self, graph: g.Graph, x: np.ndarray) -> list[np.ndarray]:
        values = [self.round(x)]
        for op in graph.ops:
            values.append(self.apply(op, *(values[value] for value in op.inputs)))
        return values

    def apply(self, op: g.Op, x: np.ndarray, *others: np.ndarray) -> np.ndarray:
        match op:
            case g.Dense() | g.Conv() | g.Scale():
                return self._weighted(op, x)
            case g.MaxPool():
                return np.maximum.reduce(pool_terms(op.window, x, -np.inf))
            case g.AveragePool():
                terms = pool_terms(op.window, x, 0)
                return self.round(self._sum(terms.__getitem__, len(terms)) / op.divisor)
            case g.Add():
                return self.round(x + op.sign * others[0])
            case g.Reshape():
                return x.reshape(len(x), *op.shape)
            case g.Gather():
                return gather(op, x, self.round(np.array([op.fill]))[0])
            case g.Clip():
                return self.round(np.clip(x, op.low, op.high))
            case g.Nonlinearity():
                own = self.curves.get(op.curve)
                return self.round(own(x) if own else curve(op, x))
            case g.Softmax():
                gaps = self.round(x - x.max(op.axis, keepdims=True))
                powers = self.round(np.exp(gaps))
                total = self._sum(lambda i: powers.take([i], op.axis), x.shape[op.axis])
                return self.round(gaps - self.round(np.log(total)) if op.log else powers / total)
        raise TypeError(f"unknown operation {op!r}")

    def _weighted(self, op: g.Dense | g.Conv | g.Scale, x: np.ndarray) -> np.ndarray:
        if op not in self._weights:
            self._weights[op] = self.round(op.weight), self.round(spread_bias(op))
        weight, bias = self._weights[op]
        if self.accumulate == "exact":
            total = weigh(op, x, weight)
        elif isinstance(op, g.Scale):
            total = self.round(x * weight)
        elif isinstance(op, g.Dense):
            total = self._sum(lambda i: self.round(x[..., i, None] * weight[:, i]), x.shape[-1])
        else:
            taps, kernels = patches(op, x), weight.reshape(op.groups, -1, weight[0].size)
            total = self._sum(
                lambda i: self.round(kernels[..., i, None] * taps[:, :, None, i]), weight[0].size
            ).reshape(len(x), *op.shape)
        return self.round(total + bias)

    def _sum(self, term: Callable[[int], np.ndarray], stop: int, start: int = 0) -> np.ndarray:
        if self.accumulate == "tree" and stop - start > 1:
            middle = start + (1 << (stop - start - 1).bit_length() - 1)
            return self.round(self._sum(term, middle, start) + self._sum(term, stop, middle))
        total = term(start)
        for index in range(start + 1, stop):
            total = total + term(index)
            if self.accumulate == "running":
                total = self.round(total)
        return total
