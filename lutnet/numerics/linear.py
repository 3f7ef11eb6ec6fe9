"""Bounds by back-substitution, which keeps track of terms that cancel.

Each value is written as a linear function of the values that it reads, plus a remainder in an
interval. Substituting these into each other, from the last to the first, bounds any linear function
of a value by its remainders alone. This serves both for ranges over a box and for rounding errors.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lutnet.numerics import graph as g
from lutnet.numerics.intervals import TINY, Interval, slack, up


class Step(NamedTuple):
    """value = L(inputs) + centre +- radius, for each region.

    L is the operation's own linear map. For one that has none, it multiplies by `slope`, which for
    a pool has an entry for each tap. A softmax's L is zero. `reach` is at least |L| |inputs|.
    """

    centre: np.ndarray | float
    radius: np.ndarray
    reach: np.ndarray | float = 0.0
    slope: np.ndarray | None = None


def substitute(graph: g.Graph, steps: Sequence[Step], value: int, rows: np.ndarray) -> Interval:
    """Encloses each row's product with a value. `rows` is (regions or 1, rows, *shape)."""
    shapes, regions = graph.shapes, len(steps[0].radius)
    waiting = {value: rows}
    centre, radius = np.zeros((2, regions, rows.shape[1]))
    while waiting:
        number = max(waiting)
        rows, step, shape = waiting.pop(number), steps[number], shapes[number]
        # This covers the rounding of the sums here, and of the rows that are passed back.
        doubt = slack(math.prod(shape) + len(shapes))
        spread = step.radius + doubt * (step.reach + np.abs(step.centre) + step.radius)
        radius += _dot(np.abs(rows), spread, shape)
        if np.count_nonzero(step.centre):
            centre += _dot(rows, step.centre, shape)
        if number:
            op = graph.ops[number - 1]
            passed = _transposed(op, rows, step.slope, shapes[op.inputs[0]])
            for source, more in zip(op.inputs, passed, strict=False):
                waiting[source] = waiting[source] + more if source in waiting else more
    return Interval(centre, centre).widened(up(radius * (1 + slack(len(shapes)))) + TINY)


def each_element(graph: g.Graph, steps: Sequence[Step], value: int) -> Interval:
    shape = graph.shapes[value]
    found = substitute(graph, steps, value, np.eye(math.prod(shape)).reshape(1, -1, *shape))
    return Interval(*(end.reshape(-1, *shape) for end in found))


def _dot(rows: np.ndarray, x: np.ndarray | float, shape: g.Shape) -> np.ndarray:
    x = x + np.zeros((1, *shape))
    return (rows.reshape(*rows.shape[:2], -1) @ x.reshape(len(x), -1, 1))[..., 0]


def _transposed(
    op: g.Op, rows: np.ndarray, slope: np.ndarray | None, shape: g.Shape
) -> list[np.ndarray]:
    """Apply the transpose of L to `rows`, which gives rows for each input, of this `shape`."""
    lead = rows.shape[:2]
    match op:
        case g.Dense():
            return [(rows.reshape(-1, len(op.weight)) @ op.weight).reshape(*lead, *shape)]
        case g.Conv():
            kernels = op.weight.reshape(op.groups, -1, op.weight[0].size).swapaxes(1, 2)
            taps = kernels @ rows.reshape(*lead, op.groups, kernels.shape[2], -1)
            taps = taps.reshape(*lead, shape[0], *op.window.kernel, *op.shape[1:])
            rank = len(op.window.kernel)
            taps = np.moveaxis(taps, range(3, 3 + rank), range(-rank, 0))
            return [_scatter(op.window, taps, shape)]
        case g.Scale():
            return [rows * op.weight]
        case g.Add():
            return [rows, op.sign * rows]
        case g.Reshape():
            return [rows.reshape(*lead, *shape)]
        case g.Gather():
            total = np.zeros((math.prod(shape) + 1, *lead))
            np.add.at(total, op.index.ravel(), np.moveaxis(rows.reshape(*lead, -1), 2, 0))
            return [np.moveaxis(total[:-1], 0, 2).reshape(*lead, *shape)]
        case g.Softmax():
            return []
    assert slope is not None
    if isinstance(op, g.MaxPool | g.AveragePool):
        taps = rows.reshape(*rows.shape, *[1] * len(op.window.kernel)) * slope[:, None]
        return [_scatter(op.window, taps, shape)]
    return [rows * slope[:, None]]


def _scatter(window: g.SlidingWindow, taps: np.ndarray, shape: g.Shape) -> np.ndarray:
    """The transpose of `SlidingWindow.slide`."""
    rank = len(window.kernel)
    sizes, positions = shape[-rank:], taps.shape[-2 * rank : -rank]
    padded = [size + sum(pad) for size, pad in zip(sizes, window.padding, strict=True)]
    total: Any = np.zeros((*taps.shape[: -2 * rank], *padded))
    for tap in np.ndindex(window.kernel):
        axes = zip(tap, window.dilation, window.stride, positions, strict=True)
        place = [slice(t * d, t * d + stride * n, stride) for t, d, stride, n in axes]
        total[(..., *place)] += taps[(..., *tap)]
    inside = [slice(pad[0], pad[0] + n) for pad, n in zip(window.padding, sizes, strict=True)]
    return total[(..., *inside)]
